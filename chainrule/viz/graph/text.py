"""Lines of coloured text, measured in DejaVu Sans.

The package holds that font's widths, so the same graph is laid out alike everywhere.
"""

import json
import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib.resources import files

from ..._support.notation import balanced
from .. import style

#: In pixels. There is one size, so no text is harder to read than the rest.
SIZE = 13
LINE_HEIGHT = 16
#: The room that a blank leaves for handwriting.
BLANK_WIDTH = 50

#: A formula may break before one of these signs, or after a comma.
BREAKS = re.compile(r" (?=[=≈+−⊙→] |\+= |if |else |\(\d+\w\w \w+\) )|(?<=,) ")
#: A break is worth this many pixels of extra width; one inside brackets is worth more.
BREAK_COST, BRACKET_COST = 35, 45

#: What a text stands for, so that the stepper's page can write it again for other inputs. Each
#: part is plain text, or names a method in page/what_if/readings.js: ("∇ ", ("gradient", node)).
Reading = tuple[object, ...]


@dataclass(frozen=True)
class Span:
    text: str
    colour: str = style.INK
    #: The event that reveals it in the stepper. With None it is there from the start.
    cue: Hashable = field(default=None, repr=False)
    #: Set in a frame, as on a worksheet.
    framed: bool = False
    bold: bool = False
    #: A width to be centred in, which lines the columns of a matrix up.
    room: float = 0
    #: Every span with a number that depends on the inputs has one.
    reading: Reading = field(default=(), repr=False, compare=False)
    #: Width that its line keeps free, for a longer number.
    spare: float = 0

    def reads(self, *parts: object) -> "Span":
        return replace(self, reading=parts)

    @property
    def ink_width(self) -> float:
        return _text_width(self.text, self.bold)

    @property
    def width(self) -> float:
        return max(self.ink_width + 8, BLANK_WIDTH) if self.framed else self.room or self.ink_width


#: (x, y, width, height), from the top left corner; a colour; and a cue.
Tile = tuple[tuple[float, float, float, float], str, Hashable]


@dataclass(frozen=True)
class Tiles:
    """Coloured rectangles that take the place of text in a line: a heat map, or bars."""

    width: float
    height: float
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Line:
    spans: Sequence[Span]
    #: What the stepper shows here, one after another, until the line itself is revealed.
    drafts: Sequence[Span] = ()
    #: Drawn behind the spans, which may be none. Both are centred in the line.
    tiles: Tiles | None = None

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def width(self) -> float:
        widths = [sum(s.width + s.spare for s in self.spans), *(d.width for d in self.drafts)]
        return max(*widths, self.tiles.width if self.tiles else 0)

    @property
    def height(self) -> float:
        text = LINE_HEIGHT + 8 * any(span.framed for span in self.spans)
        return max(text, self.tiles.height + 4) if self.tiles else text


def line(*spans: Span) -> Line:
    return Line(spans)


def extent(lines: Sequence[Line]) -> tuple[float, float]:
    """The width and height of a stack of lines."""
    return max((each.width for each in lines), default=0), sum(each.height for each in lines)


def wrapped(span: Span, width: float) -> list[Line]:
    """A formula on lines of about `width`, broken where it reads best."""
    pieces = BREAKS.split(span.text)
    best: list[tuple[float, list[str]]] = [(0, [])]  # For each number of pieces set so far.
    for stop in range(1, len(pieces) + 1):
        options = []
        for start in range(stop):
            before, row = "".join(pieces[:start]), " ".join(pieces[start:stop])
            depth = sum(map(before.count, "([")) - sum(map(before.count, ")]"))
            cost = BREAK_COST + BRACKET_COST * depth + max(0, replace(span, text=row).width - width)
            # Prefer to break at "=", unless that would leave a short name alone on its line.
            cost += (-25 if len(before) > 4 else BREAK_COST) * row.startswith(("= ", "+= "))
            options.append((best[start][0] + cost, [*best[start][1], row]))
        best.append(min(options))
    return [line(replace(span, text=balanced(row))) for row in best[-1][1]]


def paragraph(spans: Sequence[Span], width: float) -> list[Line]:
    """Prose on lines no wider than `width`."""
    rows: list[list[Span]] = []
    room = 0.0
    for span in spans:
        for word in re.findall(r"[^ ]{1,24} *| +", span.text):
            piece = replace(span, text=word)
            if not rows or (piece.width > room and word[0] not in ",.: "):
                rows.append([])
                room = width
            room -= piece.width
            if rows[-1] and replace(rows[-1][-1], text=word) == piece:
                piece = replace(piece, text=rows[-1].pop().text + word)
            rows[-1].append(piece)
    for row in rows:
        row[-1] = replace(row[-1], text=row[-1].text.rstrip())
    return [line(*(replace(span, text=balanced(span.text)) for span in row)) for row in rows]


def shortened(text: str, most: int) -> str:
    """Both ends of a text that is too long, since names often differ only at the end."""
    return text if len(text) <= most else balanced(f"{text[: most - 7]}…{text[-6:]}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun[-1] == 'x' else 's'}"


@lru_cache(maxsize=4096)
def _text_width(text: str, bold: bool) -> float:
    return sum(_advance(character, bold) for character in text)


@cache
def _advance(character: str, bold: bool) -> float:
    if unicodedata.category(character) == "Cf":
        return 0  # An invisible mark.
    if unicodedata.east_asian_width(character) in "WF":
        return SIZE * 1.1  # Another font will supply it.
    widths, missing = _widths("bold" if bold else "regular")
    return widths.get(ord(character), missing) * SIZE / 1000


@cache
def _widths(weight: str) -> tuple[dict[int, int], int]:
    """In thousandths of the font size: the width of each code point, and that of any other."""
    font = json.loads((files(__package__) / "character_widths.json").read_bytes())[weight]
    runs = (enumerate(run, int(start)) for start, run in font["runs"].items())
    return {code: width for run in runs for code, width in run}, font["missing"]
