"""`fit="slide"`: the most detailed picture whose text can be read on a 16:9 slide.

What gives way, in order: the length of lines, the text in boxes and on wires, and then
the number of boxes. A graph wraps if that saves it from being folded, or from being folded too far.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

from ...autograd.module_calls import UserFunction
from .collapse.detail_levels import FEWEST_BOXES
from .collapse.parts import Kind
from .compose import Composer
from .layout.geometry import Point
from .layout.placement import Arrangement, Layout, lay_out
from .options import Options
from .render.picture import MARGIN, Picture, centred, paint
from .scene import Scene
from .text import SIZE

#: In points: the slide, the smallest text, the smallest for a short circuit, and the largest.
SLIDE_WIDTH, SLIDE_HEIGHT = 960, 540
READABLE, READABLE_IN_A_CIRCUIT, LARGEST = 12, 15, 26
SHORT_CIRCUIT = 8
#: No slide has room for more boxes.
MOST_BOXES = 60
#: In pixels. Lines are broken to each of these in turn.
LINE_WIDTHS = (math.inf, 110, 80, 56)

Compose = Callable[[Options], tuple[Composer, Scene]]


class Fit(NamedTuple):
    points: float
    rows: int
    picture: Picture
    composer: Composer
    scene: Scene


class Attempt(NamedTuple):
    variants: list[Options]
    composer: Composer
    scene: Scene
    #: Whether to wrap onto more rows, in the order to try.
    wrap: list[bool]


def text_size(picture: Picture, reserved: float = 0) -> float:
    """The size of the usual text, in points, when the picture fills a slide."""
    return _points((picture.width, picture.height), reserved)


def _points(size: Point, reserved: float) -> float:
    return SIZE * min(SLIDE_WIDTH / size[0], SLIDE_HEIGHT / (size[1] + reserved))


def on_a_slide(picture: Picture, reserved: float = 0) -> Picture:
    """The picture with margins that make it 16:9, once `reserved` pixels are added below it."""
    unit = SLIDE_WIDTH * SIZE / min(text_size(picture, reserved), LARGEST) / 16
    return centred(picture, round(16 * unit, 2), round(9 * unit - reserved, 2))


def fit_slide(compose: Compose, options: Options, reserved: float = 0) -> Fit:
    """The first picture that is readable, or else the most readable one."""
    fallbacks = []
    for variants, composer, scene, wrap in _attempts(compose, options):
        whole = not any(box.folded for box in scene.boxes)
        short = options.style == "circuit" and composer.explanation.depth <= SHORT_CIRCUIT
        for goal in [READABLE_IN_A_CIRCUIT] * (short and whole) + [READABLE]:
            for wraps in wrap:
                leanest = _best(composer, scene, goal, wraps, reserved)
                if leanest.points >= goal:
                    richer = (_best(*compose(v), goal, wraps, reserved) for v in variants[:-1])
                    good = (f for f in richer if f.points >= goal and f.rows <= leanest.rows)
                    return next(good, leanest)
                fallbacks.append(leanest)
    return max(fallbacks, key=lambda fit: fit.points)


def _attempts(compose: Compose, options: Options) -> Iterator[Attempt]:
    """Ever fewer boxes. Two rows are better than one that hides the program in a single box."""
    unwrapped: list[Attempt] = []
    limit = options.limit if options.blanks else min(options.limit, MOST_BOXES)
    while True:
        # Composing is slow for a large graph, so only the leanest is tried until one fits.
        composer, scene = compose(_variants(replace(options, limit=limit))[-1])
        whole = not any(box.folded for box in scene.boxes)
        variants = _variants(replace(options, limit=limit), composer.has_large_arrays, whole)
        last = limit <= FEWEST_BOXES or bool(options.blanks)
        if composer.hides_program:
            yield from (attempt._replace(wrap=[True]) for attempt in unwrapped)
            unwrapped.clear()
        attempt = Attempt(variants, composer, scene, [False])
        if last or (whole and not _has_structure(composer)):
            yield attempt._replace(wrap=[False, True])
        else:
            unwrapped.append(attempt)
            if not _splits_statements(composer):
                yield attempt
            elif variants[:-1]:  # Single operations are worth their room if their wires have rules.
                yield Attempt(variants[:-1], *compose(variants[-2]), [False])
        if last:
            return
        count = min(limit, sum(box.place != "below" for box in scene.boxes))
        limit = max(FEWEST_BOXES, count - 1 - max(0, count - 16) // 2)  # One by one, near a fit.


def _has_structure(composer: Composer) -> bool:
    """Whether it has calls, steps or statements, which say as much as operations in less room."""
    outline = composer.selection.outline
    if composer.options.style == "circuit" or not outline:
        return False
    return composer.survey.has_functions or outline.most_steps > 0 or _splits_statements(composer)


def _splits_statements(composer: Composer) -> bool:
    """Whether several boxes show results in the middle of a line, under names that we made up."""
    survey = composer.survey
    if composer.options.style == "circuit" or not survey.is_watched:
        return False
    singles = {part.node for part in composer.parts if part.kind is Kind.SINGLE and part.node.op}
    inner = [
        node
        for node in singles
        if not node.label
        and survey.uses[node] == 1
        and survey.explanation.consumers[node][0] in singles
        and all(isinstance(call.module, UserFunction) for call in survey.scopes[node])
    ]
    return len(inner) > 1


def _variants(options: Options, has_heat_maps: bool = False, whole: bool = False) -> list[Options]:
    """From the most text to the least."""
    if options.blanks:  # What is left out could not be filled in.
        return [options]
    brief = replace(options, brief=True)
    digits = 2 if options.digits == Options.digits else options.digits
    if options.style == "circuit":
        return [options, brief, replace(brief, digits=digits)]
    # For an array the rule is all that a wire says. For a number, upstream × local says more.
    if has_heat_maps:
        return [options, *[brief] * options.formulas, replace(brief, formulas=False)]
    numbers = replace(options, formulas=False)
    between = [numbers] * options.formulas + [replace(numbers, digits=digits)] * whole
    return [options, *between, replace(brief, formulas=False)]


def _best(composer: Composer, scene: Scene, goal: float, wrap: bool, reserved: float) -> Fit:
    """The first way to set this scene whose text is `goal` points, or else the nearest."""
    widest = SLIDE_WIDTH * SIZE / goal - 2 * MARGIN
    across = [Arrangement(air=air, wrap=widest if wrap else None) for air in (12, 0)]
    across += [across[-1]._replace(name_skips=True)] * wrap
    down = [Arrangement(down=True, air=4)]
    choices: dict[str | None, list[list[Arrangement]]]
    choices = {"right": [across], "down": [down], None: [across, down * (not wrap)]}
    layouts = []
    # Beside a heat map, the lesser text is better left out than broken.
    crowded = composer.has_large_arrays and not composer.options.brief
    widths = LINE_WIDTHS[:1] if crowded and not composer.options.blanks else LINE_WIDTHS
    ways = (product(widths, each) for each in choices[composer.options.direction])
    for lines, arrangement in chain.from_iterable(ways):
        layouts.append(layout := lay_out(scene, arrangement._replace(line_width=lines)))
        if _points(layout.size, reserved) >= goal:
            fit = _painted(composer, scene, layout, widest, reserved)
            if fit.points >= goal:
                return fit
    nearest = max(layouts, key=lambda layout: _points(layout.size, reserved + 80))
    return _painted(composer, scene, nearest, widest, reserved)


def _painted(
    composer: Composer, scene: Scene, layout: Layout, widest: float, reserved: float
) -> Fit:
    """The footer is set as wide as the slide will be, so that it takes few lines."""
    width = (layout.size[1] + reserved + 80) * SLIDE_WIDTH / SLIDE_HEIGHT
    picture = paint(scene, layout, min(max(width, 460), widest - 1))
    if text_size(picture, reserved) < text_size(wide := paint(scene, layout, widest - 1), reserved):
        picture = wide
    return Fit(text_size(picture, reserved), layout.rows, picture, composer, scene)
