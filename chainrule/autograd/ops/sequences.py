"""Ops that depend on the order of the elements along an axis: sorting and running products."""

from typing import Any

import numpy as np

from . import arrays
from .kinds import Op, Values
from .operands import Array, dtype_of, shape_of

# Sorting is two steps: find the order, and then move the elements. The order is an operand, in
# floats like any other, so that a compiled step finds it again in each call. It is a constant.


def _argsort(x: Array, axis: int) -> Array:
    return np.asarray(x).argsort(axis, kind="stable").astype(x.dtype)


def _reorder(x: Array, order: Array, axis: int) -> Array:
    return np.take_along_axis(np.asarray(x), np.asarray(order).astype(np.intp), axis)


def _put_back(position: int, g: Any, values: Values, axis: int) -> Any:
    """Sorting an order gives the order that undoes it."""
    return reorder(g, argsort(values[1], axis=axis), axis=axis)


def _tied(x: Array, order: Array, axis: int) -> Any:
    return (np.diff(_reorder(x, order, axis), axis=axis) == 0).any()


argsort = Op("argsort", _argsort, lambda g, x, y, axis: np.zeros(shape_of(x), dtype_of([x])))
reorder: Op = Op("reorder", _reorder, each=_put_back)
sort = Op("sort", _reorder, each=_put_back, kink=_tied, piecewise=True)


# Running products


def _shifted(x: Any, distance: int, axis: int, fill: float) -> Any:
    """x moved along `axis`, towards the start if `distance` is negative. `fill` enters the gap."""
    length = x.shape[axis]
    count = min(abs(distance), length)
    gap = np.full((*x.shape[:axis], count, *x.shape[axis + 1 :]), fill, dtype_of([x]))
    if distance > 0:
        parts = gap, x[arrays.along(axis, slice(length - count))]
    else:
        parts = x[arrays.along(axis, slice(count, None))], gap
    return arrays.concatenate(*parts, axis=axis, starts=(0, parts[0].shape[axis], length))


def _uncumprod(g: Any, x: Any, y: Any, axis: int) -> Any:
    """The textbook's rule without its division by x, which fails at a zero.

    Element i gets the product of all before it, times gᵢ + xᵢ₊₁·gᵢ₊₁ + xᵢ₊₁·xᵢ₊₂·gᵢ₊₂ + …
    Each round doubles the number of terms in that sum.
    """
    total, factor, reach = g, _shifted(x, -1, axis, 1.0), 1
    while reach < x.shape[axis]:
        total = total + factor * _shifted(total, -reach, axis, 0.0)
        factor, reach = factor * _shifted(factor, -reach, axis, 1.0), 2 * reach
    return _shifted(y, 1, axis, 1.0) * total


def _uncumprod_as_taught(g: Any, x: Any, y: Any, axis: int) -> Any:
    return arrays.cumsum.rules[0](g * y, x, y, axis=axis) / x


cumprod = Op("cumprod", np.cumprod, _uncumprod, textbook=[_uncumprod_as_taught])
