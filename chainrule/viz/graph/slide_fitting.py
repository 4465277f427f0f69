"""`fit="slide"`: the most detailed picture whose text can be read on a 16:9 slide.

What gives way, in order: the length of lines, the formulas, the lesser text in boxes, the single
row, and last the number of boxes.
"""

import math
import re
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from ..._support.notation import balanced
from .collapse.detail_levels import FEWEST_BOXES
from .compose import Composer
from .layout.placement import Arrangement, lay_out
from .options import Options
from .render.picture import MARGIN, Picture, centred, paint
from .scene import Scene
from .text import SIZE, Line, Span

#: In points: the slide, the smallest text, the smallest for a short circuit, and the largest.
SLIDE_WIDTH, SLIDE_HEIGHT = 960, 540
READABLE, READABLE_IN_A_CIRCUIT, LARGEST = 12, 15, 26
SHORT_CIRCUIT = 8
#: No slide has room for more boxes.
MOST_BOXES = 60
#: In pixels. Lines are broken to each of these in turn.
LINE_WIDTHS = (math.inf, 110, 80, 56)
BREAKS = re.compile(r" (?=[=≈+−×⊙→] |\+= |to )|(?<=[,:]) |(?<=[^\W\d]{2}) (?=[^\W\d]{2})")

Compose = Callable[[Options], tuple[Composer, Scene]]


class Fit(NamedTuple):
    points: float
    picture: Picture
    composer: Composer
    scene: Scene


def text_size(picture: Picture, reserved: float = 0) -> float:
    """The size of the usual text, in points, when the picture fills a slide."""
    return SIZE * min(SLIDE_WIDTH / picture.width, SLIDE_HEIGHT / (picture.height + reserved))


def on_a_slide(picture: Picture, reserved: float = 0) -> Picture:
    """The picture with margins that make it 16:9, once `reserved` pixels are added below it."""
    unit = SLIDE_WIDTH * SIZE / min(text_size(picture, reserved), LARGEST) / 16
    return centred(picture, round(16 * unit, 2), round(9 * unit - reserved, 2))


def fit_slide(compose: Compose, options: Options, reserved: float = 0) -> Fit:
    """The first picture that is readable, or else the most readable one."""
    fallbacks = []
    limit = options.limit if options.blanks else min(options.limit, MOST_BOXES)
    while True:
        variants = _variants(replace(options, limit=limit))
        # Composing is slow for a large graph, so only the leanest is tried until one fits.
        composer, scene = compose(variants[-1])
        last = limit <= FEWEST_BOXES or bool(options.blanks)
        whole = not any(box.folded for box in scene.boxes)
        short = options.style == "circuit" and composer.explanation.depth <= SHORT_CIRCUIT
        for goal in [READABLE_IN_A_CIRCUIT] * (short and whole) + [READABLE]:
            for wrap in [False, True] if whole or last else [False]:
                leanest = _best(composer, scene, goal, wrap, reserved)
                if leanest.points >= goal:
                    richer = (_best(*compose(v), goal, wrap, reserved) for v in variants[:-1])
                    return next((fit for fit in richer if fit.points >= goal), leanest)
                fallbacks.append(leanest)
        if last:
            return max(fallbacks, key=lambda fit: fit.points)
        limit = max(FEWEST_BOXES, min(len(scene.boxes) - 1, limit * 3 // 4))


def _variants(options: Options) -> list[Options]:
    """From the most text to the least."""
    if options.blanks:  # What is left out could not be filled in.
        return [options]
    if options.style == "circuit":
        digits = 2 if options.digits == Options.digits else options.digits
        return [options, replace(options, brief=True), replace(options, brief=True, digits=digits)]
    formulas = dict.fromkeys([options.formulas, False])
    return [
        replace(options, brief=brief, formulas=each) for brief in (False, True) for each in formulas
    ]


def _best(composer: Composer, scene: Scene, goal: float, wrap: bool, reserved: float) -> Fit:
    """The first way to set this scene whose text is `goal` points, or else the nearest."""
    fits = []
    with closing(_pictures(scene, composer.options.direction, goal, wrap, reserved)) as pictures:
        for picture in pictures:
            fits.append(Fit(text_size(picture, reserved), picture, composer, scene))
            if fits[-1].points >= goal:
                break
    return max(fits, key=lambda fit: fit.points)


def _pictures(
    scene: Scene, direction: str | None, goal: float, wrap: bool, reserved: float
) -> Generator[Picture, None, None]:
    widest = SLIDE_WIDTH * SIZE / goal - 2 * MARGIN
    across = [Arrangement(air=air, wrap=widest if wrap else None) for air in (12, 0)]
    down = [Arrangement(down=True, air=4)]
    arrangements = {"right": across, "down": down, None: across + down * (not wrap)}[direction]
    boxes = {box: box.lines for box in scene.boxes if box.place == "flow"}
    wires = {wire: (wire.above, wire.below) for wire in scene.wires}
    try:
        for width in LINE_WIDTHS:
            for box, lines in boxes.items():
                box.lines = _narrowed(lines, width)
            for wire, (above, below) in wires.items():
                wire.above, wire.below = _narrowed(above, width), _narrowed(below, width)
            for arrangement in arrangements:
                layout = lay_out(scene, arrangement)
                filling = (layout.size[1] + reserved + 60) * SLIDE_WIDTH / SLIDE_HEIGHT
                yield paint(scene, layout, min(max(filling, 460), widest - 1))
    finally:  # The picture has the broken lines. The scene keeps them whole.
        for box, lines in boxes.items():
            box.lines = lines
        for wire, (above, below) in wires.items():
            wire.above, wire.below = above, below


def _narrowed(lines: list[Line], width: float) -> list[Line]:
    """These lines, broken before a sign or between words where they are wider than `width`."""
    found = []
    for whole in lines:
        fixed = whole.tiles or whole.drafts or any(span.room for span in whole.spans)
        if fixed or whole.width <= width:
            found.append(whole)
            continue
        rows: list[list[Span]] = []
        for piece in _pieces(whole):
            if rows and Line([*rows[-1], *piece]).width <= width:
                rows[-1] += piece
            else:
                rows.append([replace(piece[0], text=piece[0].text.lstrip()), *piece[1:]])
        found += [Line([replace(span, text=balanced(span.text)) for span in r]) for r in rows]
    return found


def _pieces(whole: Line) -> list[list[Span]]:
    """A line's spans, cut at each place where it may break."""
    breaks = {match.start() for match in BREAKS.finditer(whole.text)}
    pieces: list[list[Span]] = [[]]
    offset = 0
    for span in whole.spans:
        start = 0
        for index in range(0 if span.framed else len(span.text)):
            if offset + index in breaks and (pieces[-1] or index):
                pieces[-1] += [replace(span, text=span.text[start:index])] * (index > start)
                pieces.append([])
                start = index
        pieces[-1].append(replace(span, text=span.text[start:]))
        offset += len(span.text)
    return pieces
