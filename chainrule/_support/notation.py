"""Numbers, arrays and indices as a textbook prints them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")

#: Unicode's invisible brackets. Text between them does not affect the order of the text outside.
ISOLATE, END_ISOLATE = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"
DIRECTION_MARKS = ISOLATE + END_ISOLATE + "\N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}"
#: The isolates, and the blocks of Unicode that hold the right-to-left scripts.
MAY_NEED_ISOLATING = re.compile("[\u0590-\u08ff\u200f\u2068\u2069\ufb1d-\U0001efff]")
#: These are invisible too, but are part of the spelling of Persian and Indic words.
JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"

#: Arrays up to this many elements are written out in full.
SMALL_ARRAY = 12


def number(value: Any, digits: int = 4, decimals: int | None = None) -> str:
    """`value` to so many significant digits or decimal places: −0.7864, 1200, 4.5e−5."""
    if decimals is not None and abs(value) < 1e9:
        return f"{float(value):z.{decimals}f}".replace("-", "−")
    rounded = float(f"{float(value):.{digits}g}") + 0.0  # Adding zero turns −0 into 0.
    text = f"{value + 0.0:.0f}" if 10**digits <= abs(rounded) < 1e6 else f"{rounded:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def subscript(*indices: int) -> str:
    """₁₂ for (1, 2), and ₁,₁₂ where digits alone would be ambiguous."""
    separator = "," if max(indices) > 9 else ""
    return separator.join(map(str, indices)).translate(SUBSCRIPTS)


def shape_text(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape)) if shape else "scalar"


def summary(
    value: Any, digits: int = 4, most: int = SMALL_ARRAY, decimals: int | None = None
) -> str:
    """A number, a small array in full, or a large array's shape and range."""
    array = np.asarray(value)
    if array.ndim == 0:
        return number(array.item(), digits, decimals)
    if array.size == 0:
        return f"empty {shape_text(array.shape)}"
    if array.size <= most:
        return "[" + ", ".join(summary(row, digits, most, decimals) for row in array) + "]"
    low, high = (number(end, digits, decimals) for end in (array.min(), array.max()))
    return f"{shape_text(array.shape)} values in [{low}, {high}]"


def one_line(label: str) -> str:
    """A user's text, in a form that cannot break or reorder the line that it is put in."""
    return isolated(escaped(label))


def escaped(text: str) -> str:
    """`text` with its control characters made visible."""
    if text.isprintable():
        return text
    kept = DIRECTION_MARKS + JOINERS
    return "".join(c if c.isprintable() or c in kept else ascii(c)[1:-1] for c in text)


def is_right_to_left(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL", "AN")


def isolated(text: str) -> str:
    """Isolate Hebrew or Arabic text. Otherwise ∂y/∂a = b is shown with a and b swapped."""
    if not MAY_NEED_ISOLATING.search(text):
        return text
    text = balanced(text)
    outside = re.sub(f"{ISOLATE}.*?{END_ISOLATE}", "", text)
    return ISOLATE + text + END_ISOLATE if any(map(is_right_to_left, outside)) else text


def balanced(text: str) -> str:
    """Complete any isolate that was cut in two when `text` was shortened or wrapped."""
    depth = lowest = 0
    for mark in re.findall(f"[{ISOLATE}{END_ISOLATE}]", text):
        depth += 1 if mark == ISOLATE else -1
        lowest = min(lowest, depth)
    return ISOLATE * -lowest + text + END_ISOLATE * (depth - lowest)


def without_marks(text: str) -> str:
    """`text` as a user would type it, for comparing names."""
    return text if text.isprintable() else re.sub(f"[{DIRECTION_MARKS}]", "", text)


def sum_text(terms: Sequence[str]) -> str:
    """Numbers written as a sum: 2 − 7.99 + 6.77."""
    return " + ".join(terms).replace("+ −", "− ")
