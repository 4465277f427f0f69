"""Breaking the lines in boxes and labels, which trades width for height."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...._support.notation import balanced
from ..scene import Scene
from ..text import Line, Span

#: The width of the text in a band that runs down the page.
UPRIGHT_BAND = 130
BREAKS = re.compile(r" (?=[=≈+−×⊙→] |\+= |to )|(?<=[,:;]) |(?<=[^\W\d]{2}) (?=\w)")


@contextmanager
def narrowed(scene: Scene, width: float, down: bool) -> Iterator[None]:
    """Inside this block, the scene's lines are broken to about `width`."""
    widths = {"flow": width, "above": UPRIGHT_BAND if down else math.inf, "below": math.inf}
    boxes = {box: box.lines for box in scene.boxes}
    wires = {wire: (wire.above, wire.below) for wire in scene.wires}
    try:
        for box, lines in boxes.items():
            box.lines = _broken(lines, widths[box.place])
        for wire, (above, below) in wires.items():
            wire.above, wire.below = _broken(above, width), _broken(below, width)
        yield
    finally:
        for box, lines in boxes.items():
            box.lines = lines
        for wire, (above, below) in wires.items():
            wire.above, wire.below = above, below


def _broken(lines: list[Line], width: float) -> list[Line]:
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
