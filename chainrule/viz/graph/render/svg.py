"""A picture as SVG. It uses plain attributes and no style sheet, so slide editors can read it."""

import base64
from collections.abc import Callable, Hashable, Iterable, Mapping
from html import escape
from itertools import zip_longest

from ... import style
from ..layout.geometry import Path, Point
from ..scene import Box
from ..text import SIZE, Reading, Span
from .picture import Arrow, Frame, Picture, Words

#: For the stepper: the number of the step at which each cue comes.
Timeline = Mapping[Hashable, int]
#: For the stepper's "what if": it gives each reading the number by which the page knows it.
Numbering = Callable[[Reading], int] | None
RESULTS = style.VALUE, style.LOCAL, style.DOWNSTREAM


def as_svg(picture: Picture, timeline: Timeline | None = None, numbering: Numbering = None) -> str:
    width, height = picture.width, picture.height
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" style="max-width:100%;height:auto" role="img" '
        f'aria-label="{escape(picture.description)}" xml:space="preserve" text-anchor="middle" '
        # Verdana has the same widths, and is there on Windows and macOS.
        f'font-family="{style.FONT},Verdana,sans-serif" font-size="{SIZE}" fill="{style.INK}">',
        f'<rect width="{width}" height="{height}" rx="6" fill="{style.PAPER}"/>',
    ]
    for owner, marks in picture.marks.items():
        kind = "rest" if owner is None else "node" if isinstance(owner, Box) else "edge"
        # Lines that stand over each other share the width of the widest.
        stacked = [mark for mark in marks if isinstance(mark, Words)] if numbering else []
        rooms = {words.x: words.line.width for words in sorted(stacked, key=lambda w: w.line.width)}
        content = "".join(
            _words(mark, timeline or {}, numbering, rooms.get(mark.x, 0))
            if isinstance(mark, Words)
            else _shape(mark, timeline or {})
            for mark in marks
        )
        parts.append(f'<g class="{kind}">{content}</g>')
    return "\n".join([*parts, "</svg>\n"])


def as_image(picture: Picture, css: str = "") -> str:
    """An HTML image that fits its notebook cell, and shows even if the notebook is not trusted."""
    data = base64.b64encode(as_svg(picture).encode()).decode()
    return (
        f'<img src="data:image/svg+xml;base64,{data}" alt="{escape(picture.description)}" '
        f'style="max-width:100%;height:auto;{css}">'
    )


def _n(number: float) -> str:
    return f"{round(number, 1):g}"


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{_n(x)},{_n(y)}" for x, y in points)


def _path(path: Path) -> str:
    pieces = (("C" if len(piece) == 3 else "L") + _points(piece) for piece in path[1:])
    return f"M{_points(path[0])}{''.join(pieces)}"


def _shape(mark: Frame | Arrow, timeline: Timeline) -> str:
    if isinstance(mark, Frame):
        x, y, width, height = map(_n, mark.rectangle)
        cue = f' data-from="{timeline[mark.cue]}" data-result' if mark.cue in timeline else ""
        return (
            f'<rect{cue} x="{x}" y="{y}" width="{width}" height="{height}" rx="{mark.radius}" '
            f'fill="{mark.fill}" stroke="{mark.stroke}" stroke-width="{mark.thickness}"/>'
        )
    dashes = ' stroke-dasharray="5 3"' * mark.dashed
    return (
        f'<path d="{_path(mark.path)}" fill="none" stroke="{mark.colour}" '
        f'stroke-width="{_n(mark.thickness)}"{dashes}/>'
        f'<polygon points="{_points(mark.head)}" fill="{mark.colour}"/>'
    )


def _words(words: Words, timeline: Timeline, numbering: Numbering, room: float) -> str:
    def text(x: float, content: str) -> str:
        size = f' font-size="{words.size}"' * (words.size != SIZE)
        anchor = ' text-anchor="start"' * (not words.centred)
        live = f' data-room="{room:.0f}"' * bool(numbering and any(s.reading for s in spans))
        return f'<text x="{_n(x)}" y="{_n(words.y)}"{size}{anchor}{live}>{content}</text>'

    def tspan(span: Span, replaced_by: Span | None = None) -> str:
        attributes = f' fill="{span.colour}"' * (span.colour != style.INK)
        attributes += ' font-weight="bold"' * span.bold
        if span.cue in timeline:
            attributes += f' data-from="{timeline[span.cue]}"'
            attributes += " data-result" * (span.colour in RESULTS)
        if numbering and span.reading:
            attributes += f' data-reading="{numbering(span.reading)}"'
        if replaced_by:
            attributes += f' data-until="{timeline[replaced_by.cue]}" visibility="hidden"'
        content = escape(span.text, quote=False)
        return f"<tspan{attributes}>{content}</tspan>" if attributes else content

    spans, drafts = words.line.spans, words.line.drafts if timeline else ()
    if any(span.framed or span.room for span in spans):
        placed = [(x, tspan(span)) for x, span in words.placed() if span.text]
    else:
        placed = [(words.x, "".join(map(tspan, spans)))]
    earlier = zip_longest(drafts, drafts[1:], fillvalue=spans[-1])
    placed += [(words.x, tspan(*pair)) for pair in earlier]
    return "".join(text(x, content) for x, content in placed)
