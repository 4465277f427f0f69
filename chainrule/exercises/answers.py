"""Answers as people type them: the number, and the working and remarks around it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._support.typed_maths import FRACTIONS, INVISIBLE, MAX_LENGTH, plain
from ..autograd.effects import data_of
from ..autograd.ops.operands import Array, Shape, real_array
from ..expressions import CONSTANTS, FUNCTIONS, SYNONYMS, parse_values

MOST_CELLS = 10
BLANK = re.compile(r"[\s_?.…−–—-]*|n/?a|nan|none|null", re.IGNORECASE)
SIMPLE = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(\d\d){1,2}|\d\d?[-. ]+[a-z]{3}")
#: Words after a number, with or without brackets.
REMARK = re.compile(
    r"(?<![*/^+=(-])(?<![*/^+=-] )[(\[][^\W\d_][^()\[\]]*[)\]]"
    r"|(?<=[\d)\]½¼¾])[.,;!?]* +(?:[-–—<←/]+ *)?(?:[Ii] |[^\W\d_]{2}).*"
)
#: Signs around an answer that say nothing about the number.
DECORATION = re.compile(
    r"^(?i:about|approx\w*\.?|roughly|i think) |\(\?+\)|:-?[()]|[✓✔☺-☻🌀-🫿\ufe0f$]"
)
#: In working, a number that is followed by another label or by words: "3, b = 4", "3 as b = 4".
SECOND_ANSWER = re.compile(
    r"[\d)\]](?:[,;]\s*[^\W\d]|[,;]?\s[∂∇]|\s\s[^\W\d]|\s+[^\W\d_]{2}(?:[^\W\d_]+\b(?!\()| \w))"
)
#: After a number these change its meaning, so they are not remarks.
NUMBER_WORDS = (
    "squared cubed percent hundred thousand million half halves third thirds quarter quarters "
    "negative minus plus times over"
)
MATHEMATICS = {*FUNCTIONS, *SYNONYMS, *CONSTANTS, *NUMBER_WORDS.split()}
#: 1,234.5 or 1.234,5: with both marks, the last is the decimal one.
GROUPED = re.compile(r"([-+]?\d{1,3}([ ,.'])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)")
DECIMAL = re.compile(r"\(?[-+]?\s*(\d*)\.?(\d*)\s*(?:e[-+]?\d+|\*\s*10\s*\^[-+()\d]+)?\)?")


@dataclass(frozen=True, eq=False)
class Answer:
    numbers: Array
    #: For each number, how many significant figures it was written to.
    figures: Array

    @cached_property
    def span(self) -> tuple[Array, Array]:
        """The smallest and largest numbers that round to these."""
        figures = np.maximum(self.figures, np.where(self.numbers % 1, 2, 3))
        half = _units(self.numbers, figures) / 2
        return self.numbers - half, self.numbers + half

    @cached_property
    def _accepted(self) -> tuple[Any, Any]:
        """The smallest and largest true answers for which these are right.

        An answer is held to two figures at least. From three on, the last may be cut off.
        """
        size, figures = np.abs(self.numbers), np.maximum(self.figures, 2)
        unit, noise = _units(size, figures), 1e-12 + 1e-5 * size.max(initial=0)  # Of float32.
        # Just below a power of ten the figures are finer: 0.96 does not round to 1.0.
        least = size - _units(size * (1 - 1e-12), figures) / 2 - noise
        most = size + np.maximum(0.999 * unit * (figures > 2), unit / 2 + noise)
        negative = self.numbers < 0
        return np.where(negative, -most, least)[()], np.where(negative, -least, most)[()]

    def agrees(self, candidates: Sequence[Any]) -> bool:
        """Whether this is a rounding of something between the least and the greatest candidate."""
        low, high = self._accepted
        if not self.numbers.ndim and all(isinstance(x, float) for x in candidates):
            finite = all(map(math.isfinite, candidates))  # The same as below, but much quicker.
            return bool(finite and low <= max(candidates) and min(candidates) <= high)
        if np.squeeze(self.numbers).shape != np.squeeze(candidates[0]).shape:
            return False
        expected = np.reshape(candidates, (len(candidates), *self.numbers.shape))
        within = (low <= expected.max(axis=0)) & (expected.min(axis=0) <= high)
        return bool(within.all() and np.isfinite(expected).all())


class Unreadable(NamedTuple):
    """Stands for an answer that a form gives in a way that has more than one reading."""

    reason: str


def _exponents(numbers: Any) -> Any:
    return np.floor(np.log10(np.where(np.isfinite(numbers) & (numbers != 0), abs(numbers), 1)))


def _units(numbers: Any, figures: Any) -> Any:
    """The size of the last figure. A zero is exact."""
    return 10.0 ** (_exponents(numbers) + 1 - figures) * (numbers != 0)


def rounded(numbers: Any, figures: int) -> Any:
    unit = 10.0 ** np.maximum(_exponents(numbers) + 1 - figures, -300)
    return np.round(numbers / unit) * unit


def read_answer(answer: Any, shape: Shape) -> Answer | None:
    """None for a blank. What cannot be read is a ValueError or a TypeError."""
    if isinstance(answer, Unreadable):
        raise ValueError(answer.reason)
    if isinstance(answer, str):
        if (text := _result(split_remarks(answer)[0])) is None:
            return None
        if not shape and "[" not in text:
            return _single(text)
        answer = _cells(text)
    elif answer is None or (isinstance(answer, float) and np.isnan(answer)):
        return None  # An empty cell of a spreadsheet comes as nan.

    if np.asarray(data_of(answer)).dtype.kind in "UO":
        cells = np.asarray(answer, object)
        pairs = np.reshape([_read_number(str(cell)) for cell in cells.flat], (*cells.shape, 2))
        numbers, figures = pairs[..., 0], pairs[..., 1]
    else:
        numbers = real_array(data_of(answer)).astype(float)
        figures = _fewest_figures(numbers)
    # A row for a column, or an extra axis from keepdims, is accepted.
    if numbers.squeeze().shape == tuple(size for size in shape if size != 1):
        return Answer(numbers.reshape(shape), np.reshape(figures, shape))
    return Answer(numbers, figures)


@lru_cache(maxsize=4096)  # A class writes the same few numbers again and again.
def _single(text: str) -> Answer:
    number, figures = _read_number(text)
    return Answer(np.asarray(number), np.asarray(figures))


def readable(answer: Any, shape: Shape) -> list[float] | None:
    """The numbers of an answer, if it has any."""
    try:
        read = read_answer(answer, shape)
    except (ValueError, TypeError):
        return None
    return None if read is None else list(read.numbers.ravel())


def split_remarks(text: str) -> tuple[str, str]:
    """An answer such as "3 (I think)" in two parts: the mathematics, and the words."""
    remarks = []

    def removed(match: re.Match[str]) -> str:
        remark = match[0].strip(" .,;!?")
        words = re.findall(r"[^\W\d_]{2,}", remark.lower())
        called = text[: match.start()][-1:].isalpha() and remark[0] in "(["
        has_number = re.search(r"\d", remark) and (remark[0] not in "([" or "or" in words)
        if called or has_number or not words or words[0] in MATHEMATICS:
            return match[0]
        remarks.append(remark)
        return " "

    if len(text) <= MAX_LENGTH:
        return REMARK.sub(removed, text).strip(), " ".join(remarks)
    return text, ""


def answer_in_cells(cells: Sequence[str], delimiter: str, shape: Shape) -> tuple[Any, str]:
    """The answer that follows a label, or None for a blank; and any words beside it."""
    if len(cells) == 1 and SIMPLE.fullmatch(cells[0]):
        return cells[0], ""
    cells = [cell.strip(' \t"').rstrip(' ,;\t"') for cell in cells]
    if not delimiter and cells and re.fullmatch(r",\d+", cells[0]):
        return Unreadable(f"{cells[0]} could be {cells[0][1:]} or 0.{cells[0][1:]}"), ""
    if cells[1:] and cells[0] in ("-", "−") and cells[1][:1].isdigit():
        return Unreadable(f"{cells[0]} and {cells[1]:.20} are in two cells; give one"), ""
    cells = [text for cell in cells if not BLANK.fullmatch(text := _without_delimiters(cell))]
    if shape or "[" in "".join(cells[:1]):
        cells = [(", " if delimiter == "\t" else delimiter).join(cells)] * bool(cells)
    if len(cells) < 2:
        return (cells[0], split_remarks(cells[0])[1]) if cells else (None, "")

    if len(cells) > MOST_CELLS:
        return Unreadable(f"its row has {len(cells):,} cells; give one answer"), ""
    numbers = {cell: found for cell in cells if (found := readable(cell, shape)) is not None}
    if not numbers:
        return cells[0], ""
    answer, *others = numbers
    rest = [cell for cell in cells if cell not in numbers]
    # A cell such as "or 4" is a second answer too.
    rivals = [cell for cell in others if numbers[cell] != numbers[answer]]
    rivals += [x for x in rest if re.fullmatch(r"(or +)?[-+−(]?\d.*", x)]
    if rivals:
        return Unreadable(f"{answer!r:.20} and {rivals[0]!r:.20} are in two cells; give one"), ""
    return answer, " ".join([split_remarks(answer)[1], *rest]).strip()


def _without_delimiters(cell: str) -> str:
    """A cell without the separators and the = sign before it. A decimal comma stays."""
    return re.sub(r"^(?:[\s;=:]|,(?!\d))+", "", cell).strip('"')


def _result(text: str) -> str | None:
    """The end of working such as "2*3 = 6". None for a blank."""
    *working, result = re.split("[=≈]", INVISIBLE.sub("", text).rstrip(" ="))
    if any(SECOND_ANSWER.search(re.sub(r"\([^()]*\)", "()", step)) for step in working):
        raise ValueError(f"{text!r:.40} has more than one answer; give each a line")
    result = DECORATION.sub("", result.strip()).strip(" \t~\"'‘’“”!?*")
    return None if BLANK.fullmatch(result) else result


def _fewest_figures(numbers: Array) -> Any:
    """A float does not know how it was typed, so take its shortest spelling."""
    figures = np.full(numbers.shape, 17)
    for count in range(6, 0, -1):
        figures[np.abs(rounded(numbers, count) - numbers) <= 1e-13 * np.abs(numbers)] = count
    return np.maximum(figures, np.minimum(_exponents(numbers) + 1, 3))


def _cells(text: str) -> list[list[str]]:
    """[[1, 2], [3, 4]] or [1 2; 3 4]. If spaces separate numbers, a comma may be decimal."""
    rows = [row.strip("[]() \t,") for row in re.split(r"\]\s*,?\s*\[|[;\n]", text)]
    cells = [re.split(r"\s*,?\s+" if " " in row else ",", row) for row in rows if row]
    if len(set(map(len, cells))) != 1:
        raise ValueError(f"the rows of {text!r:.60} are not all of one length")
    return cells


def _read_number(written: str) -> tuple[float, int]:
    text = _tidied(written)
    try:
        number = float(text) if SIMPLE.fullmatch(text) else parse_values(f"answer={text}")["answer"]
    except ValueError as error:
        reason = str(error).removeprefix("answer=")
        raise ValueError(
            reason if "could be" in reason else f"{written!r:.40} is not a number"
        ) from None
    if not (decimal := DECIMAL.fullmatch(text)):
        return number, 17  # A fraction is exact.
    digits = "".join(decimal.groups()).lstrip("0")
    if decimal[2]:
        return number, len(digits)
    return number, max(len(digits.rstrip("0")), min(len(digits), 3))


def _tidied(written: str) -> str:
    """A number in the spelling that `parse_values` reads. Two readings are a ValueError."""
    text = plain(re.sub(rf"(?<=\d)(?=[{FRACTIONS}])", " ", written)).strip().lower().rstrip(".")
    if DATE.fullmatch(text.partition(" 00:00")[0]):
        raise ValueError(f"{written!r:.40} is a date; a spreadsheet may have changed a fraction")
    if bracketed := re.fullmatch(r"\(\s*([\d.,]*[1-9][\d.,]*)\s*\)", written.strip()):
        raise ValueError(f"{bracketed[0]} could be {bracketed[1]} or -{bracketed[1]}")
    if re.fullmatch(r"[\d.,]+ ?-", text):
        raise ValueError(f"{written} has its sign last; write -{text[:-1].strip()}")
    text = re.sub(r"(?<![a-z])x(?![a-z])", "*", text)
    if grouped := GROUPED.fullmatch(text):
        text = re.sub("[ ,.']", "", grouped[1]) + "." + grouped[3]
    elif not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):  # 1,234 is ambiguous.
        text = re.sub(r"^([-+( ]*\d*),(?=\d)", r"\1.", text)
    if mixed := re.fullmatch(r"([-+]?)(\d+) +\(?(\d+/\d+)\)?", text):
        text = "{}({}+{})".format(*mixed.groups())
    return text
