"""Checks on the arguments of the constructions, and the limit on their size."""

from numbers import Integral
from typing import Any

import numpy as np

from ..._support.argument_checks import whole
from ...autograd.node import Node
from ...autograd.ops.operands import Array, Input, real_array
from ..inputs import refuse_lost_gradient

#: Each weight is a Value of its own, so this many already take a while to make.
MOST_WEIGHTS = 2_000_000


class TooLarge(ValueError):
    """The work asked for is past a stated limit."""


def check_size(weights: int, what: str, fix: str) -> None:
    """Refuse a network before any of it is built."""
    if weights > MOST_WEIGHTS:
        raise TooLarge(f"{what}, and the limit is {MOST_WEIGHTS:,} weights; {fix}")


def positions(values: Any, count: int, name: str) -> set[int]:
    """Positions among `count` things, from 0. A single one needs no list."""
    listed = [values] if isinstance(values, Integral) else values
    found = {whole(f"each of {name}", value, least=0) for value in listed}
    if found and max(found) >= count:
        raise ValueError(f"{name} count from 0 and must be below {count}, got {max(found)}")
    return found


def finite(values: Input, name: str) -> Array:
    refuse_lost_gradient(values, name)
    array = real_array(values._read() if isinstance(values, Node) else values).astype(float)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, got {array[~np.isfinite(array)].flat[0]}")
    return array


def finite_number(value: Input, name: str) -> float:
    array = finite(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be one number, got shape {array.shape}")
    return float(array)
