"""Checks on settings, with errors that name the setting."""

import math
from numbers import Integral, Real
from typing import Any


def whole(name: str, value: Any, least: int = 1) -> int:
    """A setting that counts something."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more; got {value!r:.60}")
    return int(value)


def within(
    name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "[)"
) -> float:
    """A setting in an interval, whose `ends` are closed "[" or open "(" as in mathematics."""
    if isinstance(value, Real):
        number = float(value)
        if (
            low < number < high
            or (number, ends[0]) == (low, "[")
            or (number, ends[1]) == (high, "]")
        ):
            return number
    interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
    raise ValueError(f"{name} must be a number in {interval}; got {value!r:.60}")
