"""A picture as TikZ, to `\\input` in a LaTeX document. Its text takes the document's sans font."""

import re
from collections.abc import Iterable, Iterator

from ...._support import latex
from ... import style
from ..layout.geometry import Path, Point
from ..text import SIZE, Span
from .picture import Arrow, Frame, Mark, Picture, Words

#: Points to a pixel, unless a side would then be longer than this many points. TeX's limit is
#: four times that.
UNIT, LONGEST_SIDE = 0.75, 4000
#: TeX's fonts are narrower than the one that the layout was made for, so they are set larger.
#: A line that is then too wide for its place is shrunk to fit.
ENLARGEMENT = 1.1
#: The share of the page's height that a picture may take, which leaves room for a slide's title.
TALLEST = 0.85


def as_tikz(picture: Picture) -> bytes:
    unit = min(UNIT, LONGEST_SIDE / max(picture.width, picture.height))
    paper = Frame((0, 0, picture.width, picture.height), style.PAPER, style.PAPER, radius=0)
    marks = [paper, *(mark for group in picture.marks.values() for mark in group)]
    commands = [command for mark in marks for command in _commands(mark, unit)]
    colours = sorted(set(re.findall(r"\bchainrule([0-9A-F]{6})\b", "\n".join(commands))))
    return latex.as_file(
        [
            r"% Made by chainrule. Needs \usepackage{tikz,amssymb}.",
            r"\begingroup",
            latex.FIT,
            *(rf"\definecolor{{chainrule{colour}}}{{HTML}}{{{colour}}}%" for colour in colours),
            rf"\sbox0{{\begin{{tikzpicture}}[x={unit:.5f}pt, y=-{unit:.5f}pt,",
            r"  every node/.style={inner sep=0, outer sep=0, anchor=base,",
            r"    font=\normalfont\sffamily\fontsize{10}{12}\selectfont}]",
            rf"\useasboundingbox (0,0) rectangle {_point((picture.width, picture.height))};",
            *commands,
            r"\end{tikzpicture}}%",
            rf"\ifdim\ht0>{TALLEST}\textheight",
            rf"  \sbox0{{\resizebox{{!}}{{{TALLEST}\textheight}}{{\usebox0}}}}\fi",
            r"\noindent\chainrulefit{\linewidth}{\usebox0}%",
            r"\endgroup",
        ]
    )


def _commands(mark: Mark, unit: float) -> Iterator[str]:
    def length(pixels: float) -> str:
        return f"{pixels * unit:.2f}pt"

    if isinstance(mark, Frame):
        x, y, width, height = mark.rectangle
        pen = f"draw={_colour(mark.stroke)}, line width={length(mark.thickness)}"
        radius = min(mark.radius, width / 2, height / 2)
        yield (
            rf"\path[{pen}, fill={_colour(mark.fill)}, rounded corners={length(radius)}] "
            f"{_point((x, y))} rectangle {_point((x + width, y + height))};"
        )
    elif isinstance(mark, Arrow):
        pen = f"draw={_colour(mark.colour)}, line width={length(mark.thickness)}"
        dashes = f", dash pattern=on {length(5)} off {length(3)}" * mark.dashed
        yield rf"\path[{pen}{dashes}] {_path(mark.path)};"
        if mark.head:
            corners = " -- ".join(map(_point, mark.head))
            yield rf"\path[fill={_colour(mark.colour)}] {corners} -- cycle;"
    elif any(span.framed or span.room for span in mark.line.spans):
        for middle, span in mark.placed():
            if span.text.strip():
                yield _node(mark._replace(x=middle, centred=True), [span], unit)
    else:
        yield _node(mark, mark.line.spans, unit)


def _node(words: Words, spans: Iterable[Span], unit: float) -> str:
    content, width = "", 0.0
    for span in spans:
        bold = r"\bfseries\boldmath " * span.bold
        content += rf"\textcolor{{{_colour(span.colour)}}}{{{bold}{latex.text(span.text)}}}"
        width += span.ink_width
    # The text is set at 10 pt, which every font has, and then scaled.
    scale, room = ENLARGEMENT * words.size * unit / 10, width / SIZE * 10 / ENLARGEMENT
    anchor = ", anchor=base west" * (not words.centred)
    return (
        rf"\node[scale={scale:.4f}{anchor}] at {_point((words.x, words.y))} "
        rf"{{\chainrulefit{{{max(room, 1):.1f}pt}}{{{content}}}}};"
    )


def _colour(colour: str) -> str:
    return f"chainrule{colour.removeprefix('#').upper()}"


def _point(point: Point) -> str:
    return f"({point[0]:.1f},{point[1]:.1f})"


def _path(path: Path) -> str:
    text = _point(path[0][0])
    for piece in path[1:]:
        *controls, end = map(_point, piece)
        text += f" .. controls {' and '.join(controls)} .. {end}" if controls else f" -- {end}"
    return text
