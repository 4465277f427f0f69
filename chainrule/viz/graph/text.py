"""Lines of coloured text, measured in the font that matplotlib ships.

Every machine has that font, so the same graph is laid out alike everywhere.
"""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import style

#: In pixels. There is one size, so no text is harder to read than the rest.
SIZE = 13
LINE_HEIGHT = 16
#: The room that a blank leaves for handwriting.
BLANK_WIDTH = 50

#: A formula may break before one of these signs, or after a comma.
IN_FORMULAS = re.compile(r" (?=[=+−⊙→] |if |else )|(?<=,) ")
IN_PROSE = re.compile(" ")


@dataclass(frozen=True)
class Span:
    text: str
    colour: str = style.INK
    #: The event that reveals it in the stepper. With None it is there from the start.
    cue: Hashable = None
    #: Set in a frame, as on a worksheet.
    framed: bool = False
    bold: bool = False

    @property
    def ink_width(self) -> float:
        return sum(_advance(character, self.bold) for character in self.text)

    @property
    def width(self) -> float:
        return max(self.ink_width + 8, BLANK_WIDTH) if self.framed else self.ink_width


@dataclass(frozen=True)
class Line:
    spans: Sequence[Span]
    #: What the stepper shows here, one after another, until the line itself is revealed.
    drafts: Sequence[Span] = ()

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def width(self) -> float:
        return max([sum(span.width for span in self.spans), *(d.width for d in self.drafts)])

    @property
    def height(self) -> float:
        return LINE_HEIGHT + 8 * any(span.framed for span in self.spans)


def line(*spans: Span) -> Line:
    return Line(spans)


def extent(lines: Sequence[Line]) -> tuple[float, float]:
    """The width and height of a stack of lines."""
    return max((each.width for each in lines), default=0), sum(each.height for each in lines)


def wrapped(span: Span, width: float, breaks: re.Pattern[str] = IN_FORMULAS) -> list[Line]:
    """The span on as many lines as it takes to stay within `width`, where it has breaks."""
    rows: list[str] = []
    for piece in breaks.split(span.text):
        if rows and Span(f"{rows[-1]} {piece}", bold=span.bold).width <= width:
            rows[-1] += f" {piece}"
        else:
            rows.append(piece)
    return [line(Span(row, span.colour, span.cue, span.framed, span.bold)) for row in rows]


def shortened(text: str, most: int) -> str:
    """Both ends of a text that is too long, since names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most - 7]}…{text[-6:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@cache
def _advance(character: str, bold: bool) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return SIZE * 1.1  # Another font will supply it.
    return float(_font(bold).getlength(character)) * SIZE / 1000


@cache
def _font(bold: bool) -> Any:
    from PIL import ImageFont

    # Importing matplotlib just to ask for this folder would take longer than the whole drawing.
    package: Any = find_spec("matplotlib")
    fonts = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(fonts / f"DejaVuSans{'-Bold' if bold else ''}.ttf", 1000)
