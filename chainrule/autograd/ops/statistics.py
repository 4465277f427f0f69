"""Ops built on a sum of squares: norm, variance, standard deviation, and normalising.

A square overflows or underflows long before these results do. Where that happens, the numbers
are scaled and the sum is taken again.
"""

import math
from typing import Any

import numpy as np

from . import arrays
from .elementwise import equal, masked_product, where
from .kinds import Op, Reduction
from .operands import Axis, Operand, all_finite
from .roles import Coupling
from .shapes import axes_of, count_along, sum_along


def _average(x: Any, axis: Axis) -> Any:
    total = sum_along(x, axis)
    return total / float(x.size // max(total.size, 1))


def centred(x: Any, axis: Axis) -> Any:
    """x − mean(x). Subtracting the first element first makes equal numbers give exactly 0."""
    axes = axes_of(axis, x.ndim)
    shifted = x - x[tuple([slice(1 if i in axes else None) for i in range(x.ndim)])]
    shifted -= _average(shifted, axis)  # An array is not copied; a node makes a new node.
    return shifted


def _mean_square(x: Any, axis: Axis, count: float, eps: float = 0.0) -> tuple[Any, Any]:
    """Σx²/count + eps as (m, scale), where the true result is m·scale². Mostly the scale is 1."""
    squares = sum_along(x * x, axis) / count + eps
    if isinstance(x, Operand):  # A compiled step cannot branch: a nan sends it to eager code.
        return squares + (squares - squares), 1.0
    too_small = eps == 0 and squares.min(initial=1) < np.finfo(x.dtype).tiny ** 0.5
    if all_finite(squares) and not too_small:
        return squares, 1.0
    largest = abs(x).max(axis, keepdims=True, initial=math.sqrt(eps))
    scale = np.ldexp(x.dtype.type(1), np.frexp(largest)[1] - 1)  # A power of 2 loses no digits.
    return sum_along((x / scale) ** 2, axis) / count + eps / scale / scale, scale


def _root_mean_square(x: Any, axis: Axis, count: float, eps: float = 0.0) -> Any:
    squares, scale = _mean_square(x, axis, count, eps)
    return np.sqrt(squares) if type(scale) is float else np.sqrt(squares) * scale


def _reduced(kept: Any, x: Any, axis: Axis, keepdims: bool) -> Any:
    axes = () if keepdims else axes_of(axis, x.ndim)
    return kept.reshape(tuple(size for i, size in enumerate(kept.shape) if i not in axes))


def _degrees(x: Any, axis: Axis, ddof: float) -> float:
    return float(max(count_along(x.shape, axis) - ddof, 0))


def _ratio(x: Any, y: Any) -> Any:
    """x/y. At the kink where both are 0 it is 0, and its own slope is infinite."""
    if not isinstance(y, Operand) and np.all(y):
        return x / y
    at_kink = equal(y, 0.0)
    return masked_product(x / where(at_kink, 1.0, y), where(at_kink, math.inf, 1.0))


def _norm(x: Any, axis: Axis, keepdims: bool) -> Any:
    return _reduced(_root_mean_square(x, axis, 1.0), x, axis, keepdims)


def _variance(x: Any, axis: Axis, keepdims: bool, ddof: float) -> Any:
    squares, scale = _mean_square(centred(x, axis), axis, _degrees(x, axis, ddof))
    return _reduced(squares * scale * scale, x, axis, keepdims)


def _standard_deviation(x: Any, axis: Axis, keepdims: bool, ddof: float) -> Any:
    spread = _root_mean_square(centred(x, axis), axis, _degrees(x, axis, ddof))
    return _reduced(spread, x, axis, keepdims)


# The heart of batch norm and layer norm: (x − mean)/√(variance + eps) along `axis`.


def offsets_and_deviation(x: Any, axis: Axis, eps: float) -> tuple[Any, Any]:
    offsets = centred(x, axis)
    return offsets, _root_mean_square(offsets, axis, _degrees(x, axis, 0), eps)


def _normalise(x: Any, axis: Axis, eps: float) -> Any:
    offsets, deviation = offsets_and_deviation(x, axis, eps)
    return offsets / deviation


def _unnormalise(g: Any, x: Any, y: Any, axis: Axis, eps: float, *, deviation: Any = None) -> Any:
    kept = g - _average(g, axis) - y * _average(g * y, axis)
    return kept / (offsets_and_deviation(x, axis, eps)[1] if deviation is None else deviation)


def _coupling(x: Any, y: Any, axis: Axis, eps: float) -> Coupling:
    """One entry reaches the others through the mean, and through the variance."""
    count = _degrees(x, axis, 0)
    share = 1 / (count * offsets_and_deviation(x, axis, eps)[1])
    return Coupling((count - 1 - y * y) * share, [(1.0, -share), (y, -y * share)])


def _as_taught(x: Any, axis: Axis) -> Any:
    return x - arrays.mean(x, axis=axis, keepdims=True)


def _unnormalise_as_taught(g: Any, x: Any, y: Any, axis: Axis, eps: float) -> Any:
    kept = _as_taught(g, axis) - y * arrays.mean(g * y, axis=axis, keepdims=True)
    return kept / np.sqrt(variance(x, axis=axis, keepdims=True, ddof=0) + eps)


# fmt: off

norm = Reduction(
    "norm", _norm, lambda x, y, axis: _ratio(x, y), textbook=[lambda x, y, axis: x / y],
    kink=lambda x, axis, keepdims: ~np.any(x, axis))
variance: Reduction = Reduction(
    "var", _variance, lambda x, y, axis, ddof: centred(x, axis) / (_degrees(x, axis, ddof) / 2),
    textbook=[lambda x, y, axis, ddof: 2.0 * _as_taught(x, axis) / _degrees(x, axis, ddof)])
standard_deviation = Reduction(
    "std", _standard_deviation,
    lambda x, y, axis, ddof: _ratio(centred(x, axis), y) / _degrees(x, axis, ddof),
    textbook=[lambda x, y, axis, ddof: _as_taught(x, axis) / (_degrees(x, axis, ddof) * y)],
    kink=lambda x, axis, keepdims, ddof: ~np.any(centred(x, axis), axis))
normalise = Op(
    "normalise", _normalise, _unnormalise, textbook=[_unnormalise_as_taught], coupling=_coupling)
