"""Answers as people type them: the numbers, and the names of the questions."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from .._support.notation import without_marks
from .._support.typed_maths import plain
from ..autograd.effects import data_of
from ..autograd.node import Node
from ..autograd.ops.operands import Array, Shape, real_array
from ..expressions import parse_values
from .questions import Question

LONGEST_TEXT = 1_000_000

SEPARATORS = ' ,;\t"'
BLANK = re.compile(r"[\s_?.…-]*|n/?a", re.IGNORECASE)
#: 1,234.5 or 1.234,5: with both marks, the last is the decimal one.
GROUPED = re.compile(r"([-+]?\d{1,3}([ ,.'])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)")
DECIMAL = re.compile(r"\(?[-+]?\s*(\d*)\.?(\d*)\s*(?:e[-+]?\d+|\*\s*10\s*\^[-+()\d]+)?\)?")


class Answer(NamedTuple):
    numbers: Array
    #: For each number, how many significant figures it was written to.
    figures: Array

    def span(self) -> tuple[Array, Array]:
        """The smallest and largest numbers that round to these."""
        figures = np.maximum(self.figures, np.where(self.numbers % 1, 2, 3))
        half = _units(self.numbers, figures) / 2
        return self.numbers - half, self.numbers + half

    def agrees(self, candidates: Sequence[Any]) -> bool:
        """Whether this is a rounding of something between the least and the greatest candidate.

        It is held to two figures at least. From three on, the last may be cut off, not rounded.
        """
        if np.squeeze(self.numbers).shape != np.squeeze(candidates[0]).shape:
            return False
        numbers, figures = self.numbers.ravel(), np.maximum(self.figures.ravel(), 2)
        expected = np.reshape(candidates, (len(candidates), -1))
        miss = np.maximum(expected.min(axis=0) - numbers, numbers - expected.max(axis=0))
        unit = _units(numbers, figures)
        noise = 1e-12 + 1e-5 * np.abs(expected[0]).max(initial=0)  # Float32 rounding error.
        cut_off = (figures > 2) & (abs(numbers) <= abs(expected).max(axis=0))
        allowed = np.maximum(np.where(cut_off, 0.999 * unit, 0), unit / 2 + noise)
        return bool((miss <= allowed).all() and np.isfinite(expected).all())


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
    if isinstance(answer, str):
        # Read only the final result.
        text = answer.rpartition("=")[2].rpartition("≈")[2].strip(" \t~\"'")
        text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
        if BLANK.fullmatch(text.translate(dict.fromkeys(map(ord, "−–—")))):
            return None
        answer = _cells(text) if shape or "[" in text else text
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
    text = plain(written).strip().lower().replace("x", "*").rstrip(".")
    if grouped := GROUPED.fullmatch(text):
        text = re.sub("[ ,.']", "", grouped[1]) + "." + grouped[3]
    elif not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):  # 1,234 is ambiguous.
        text = re.sub(r"^([-+( ]*\d*),(?=\d)", r"\1.", text)
    if mixed := re.fullmatch(r"([-+]?)(\d+) +\(?(\d+/\d+)\)?", text):
        text = "{}({}+{})".format(*mixed.groups())
    try:
        (number,) = parse_values(f"answer={text}").values()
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


def _normalised(name: str) -> str:
    name = unicodedata.normalize("NFKC", without_marks(name)).replace("∂", "d")
    return re.sub(r"[-−–—=]*>|[→⟶⇒➔]|\bto\b", ">", name).translate(dict.fromkeys(b" \t\"'"))


class Names:
    """Finds a question by any of the ways that people write its name."""

    def __init__(self, questions: Sequence[Question], output: str) -> None:
        self.asked = [question.name for question in questions if not question.given]
        self.spellings: dict[Any, set[Question]] = defaultdict(set)
        for question in questions:
            keys: list[Any] = [question.name, *[question.node] * (question.kind == "gradient")]
            for spelling in map(_normalised, [question.name, *self._others(question, output)]):
                keys += [("tidy", spelling), ("any case", spelling.casefold())]
            for key in keys:
                self.spellings[key].add(question)

    @staticmethod
    def _others(question: Question, output: str) -> list[str]:
        place = question.place
        if question.kind == "value":
            return [place, f"{place}.data"]
        if question.kind == "gradient":
            prefixes = ["", "d", "∇", "grad ", "grad_", f"d{output}/d", "dL/d"]
            return [f"{place}.grad", *(prefix + place for prefix in prefixes)]
        sender, _, receiver = place.partition("→")
        backwards = f"{receiver}→{sender}"
        if question.kind == "downstream":
            return [place, backwards, f"downstream {backwards}"]
        partial = f"d{sender}/d{receiver}"  # For the output, that spelling means the gradient.
        label = question.edge.rule_parts.left if question.edge else ""
        marked = [label] * label.endswith(
            ("factor)", "term)", "use)", "(direct)")
        )  # As on the sheet.
        return [f"local {backwards}", f"local {partial}", *[partial] * (sender != output), *marked]

    def find(self, key: Any) -> Question | None:
        """The question; or None for a number that is printed on the sheet."""
        keys: list[Any] = [key]
        if isinstance(key, str):
            keys += [("tidy", _normalised(key)), ("any case", _normalised(key).casefold())]
        if known := next((self.spellings[k] for k in keys if k in self.spellings), None):
            found = [question for question in known if not question.given]
            if len(found) > 1:
                either = " or ".join(sorted(repr(question.name) for question in found))
                raise ValueError(f"{key!r} could be {either}; write one of those")
            return next(iter(found), None)
        names = self.asked
        near = [] if isinstance(key, Node) else get_close_matches(str(key)[:99], names, cutoff=0.3)
        examples = ", ".join(map(repr, near or names[:3]))
        raise ValueError(f"this problem has no question {key!r:.60}; try {examples}")


def read_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """The number, name and answer of each line: `name = answer`, `name: answer`, or a CSV row."""
    if len(text) > LONGEST_TEXT:
        raise ValueError(
            f"the answers have {len(text):,} characters; the limit is {LONGEST_TEXT:,}"
        )
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        line = re.sub(r"(^|\s)#(?!\d).*|^```.*", "", line).strip()
        if not line.strip(SEPARATORS):
            continue
        if len(parts := re.split(r"=(?!>)|[:≈＝：]", line, maxsplit=1)) == 2:
            yield number, parts[0].strip(SEPARATORS), parts[1].strip(' \t"').rstrip(SEPARATORS)
        elif separator := re.search(r"[,;\t]", line):
            name, *cells = next(csv.reader([line], delimiter=separator[0], skipinitialspace=True))
            yield number, name.strip(), separator[0].join(cells).strip(separator[0])
        else:
            raise ValueError(f"line {number}: expected name = answer, got {line!r:.60}")
