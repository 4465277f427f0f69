"""Numbers, arrays and indices as a textbook prints them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")

#: Arrays up to this many elements are written out in full.
SMALL_ARRAY = 12


def number(value: Any, digits: int = 4) -> str:
    """`value` to so many significant digits, with a real minus sign: −0.7864, 1200, 4.5e−5."""
    rounded = float(f"{float(value):.{digits}g}") + 0.0  # Adding zero turns −0 into 0.
    text = f"{value + 0.0:.0f}" if 10**digits <= abs(rounded) < 1e6 else f"{rounded:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def subscript(*indices: int) -> str:
    """₁₂ for (1, 2), and ₁,₁₂ where digits alone would be ambiguous."""
    separator = "," if max(indices) > 9 else ""
    return separator.join(map(str, indices)).translate(SUBSCRIPTS)


def shape_text(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape)) if shape else "scalar"


def summary(value: Any, digits: int = 4, most: int = SMALL_ARRAY) -> str:
    """A number, a small array in full, or a large array's shape and range."""
    array = np.asarray(value)
    if array.ndim == 0:
        return number(array.item(), digits)
    if array.size == 0:
        return f"empty {shape_text(array.shape)}"
    if array.size <= most:
        return "[" + ", ".join(summary(row, digits, most) for row in array) + "]"
    low, high = number(array.min(), digits), number(array.max(), digits)
    return f"{shape_text(array.shape)} values in [{low}, {high}]"


def one_line(label: str) -> str:
    """A user's label with control characters made visible, so that it cannot break a layout."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in label)


def sum_text(terms: Sequence[Any]) -> str:
    """Numbers written as a sum: 2 − 7.99 + 6.77."""
    return " + ".join(number(term) for term in terms).replace("+ −", "− ")
