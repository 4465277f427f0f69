"""Breaking the lines in boxes and labels, which trades width for height."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...._support.notation import balanced
from ..scene import Scene
from ..text import Line, Span, extent

#: The width of the text in a band that runs down the page.
UPRIGHT_BAND = 130
BREAKS = re.compile(
    r" (?=[=≈+−×⊙→] |\+= )"  # Before a sign.
    r"|(?<=[,:;]) (?!\w\W*$)"  # After a comma, but not before one last letter.
    r"|(?<=[^\W\d]{2})(?<!\bup) (?!to |of )(?=[^\W\d]{2})"  # Between words; a number stays.
)
SHORT_BRACKETS = re.compile(r"\([^()]{,14}\)|\[[^][]{,14}\]")
#: Text in a box is never broken to less than this, and a short name stays with its formula.
NARROWEST_BOX, SHORT_NAME = 76, 2

Piece = list[Span]


@contextmanager
def narrowed(scene: Scene, width: float, down: bool) -> Iterator[None]:
    """Inside this block, the scene's lines are broken to about `width`."""
    band = UPRIGHT_BAND if down else math.inf
    widths = {"flow": max(width, NARROWEST_BOX), "above": band, "below": math.inf}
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
    """These lines, broken where they are wider than `width`."""
    if all(whole.width <= width for whole in lines):
        return lines
    cut = list(map(_pieces, lines))
    # What cannot be broken sets the width of them all, so a break below that would gain nothing.
    for whole, pieces in zip(lines, cut, strict=True):
        unbroken = [Line(_trimmed(piece)) for piece in pieces] or [whole]
        width = max(width, extent(unbroken)[0])
    found = []
    for whole, pieces in zip(lines, cut, strict=True):
        if whole.width <= width:
            found.append(whole)
            continue
        rows: list[Piece] = []
        for piece in pieces:
            if rows and Line([*rows[-1], *piece]).width <= width:
                rows[-1] += piece
            else:
                rows.append(_trimmed(piece))
        found += [Line([replace(span, text=balanced(span.text)) for span in r]) for r in rows]
    return found


def _trimmed(piece: Piece) -> Piece:
    return [replace(piece[0], text=piece[0].text.lstrip()), *piece[1:]]


def _pieces(whole: Line) -> list[Piece]:
    """A line's spans, cut at each place where it may break. A map or a matrix has no pieces."""
    if whole.tiles or whole.drafts or any(span.room for span in whole.spans):
        return []
    breaks = {match.start() for match in BREAKS.finditer(whole.text, SHORT_NAME + 1)}
    breaks.difference_update(*(range(*x.span()) for x in SHORT_BRACKETS.finditer(whole.text)))
    pieces: list[Piece] = [[]]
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
