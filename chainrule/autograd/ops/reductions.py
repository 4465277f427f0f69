"""Reductions that are not linear, and the softmax family, which is built on them."""

import math
from typing import Any

import numpy as np

from ..fast.reducing import largest_along
from . import arrays
from .elementwise import absolute, equal, exp, where
from .kinds import Op, Reduction, chain
from .linalg import diag, outer
from .operands import Axis, Operand, dtype_of, shape_of
from .roles import Coupling
from .shapes import axes_of, count_along, shaped, sum_along


def _share_of_ties(x: Any, y: Any, axis: Axis) -> Any:
    winners = equal(x, y) if isinstance(x, Operand) else (x == y).astype(x.dtype)
    return winners / sum_along(winners, axis)


def _tied(extreme: Any) -> Any:
    return lambda x, axis, keepdims: (x == extreme(x, axis, keepdims=True)).sum(axis) > 1


def _product_of_others(x: Any, y: Any, axis: Axis) -> Any:
    """y/x without the division, which fails at a zero: all to the left times all to the right."""
    shape = shape_of(x)
    axes = axes_of(axis, len(shape))
    order = (*(i for i in range(len(shape)) if i not in axes), *axes)
    moved = arrays.transpose(x, axes=order)
    rows = shaped(moved, (*moved.shape[: len(shape) - len(axes)], count_along(shape, axis)))
    right = arrays.flip(_product_to_the_left(arrays.flip(rows, axis=-1)), axis=-1)
    others = shaped(_product_to_the_left(rows) * right, moved.shape)
    return arrays.transpose(others, axes=tuple(map(order.index, range(len(order)))))


def _product_to_the_left(rows: Any) -> Any:
    length = rows.shape[-1]

    def shifted(x: Any, distance: int) -> Any:
        ones = np.ones((*x.shape[:-1], distance), dtype_of([x]))
        kept = x[..., : length - distance]
        return arrays.concatenate(ones, kept, axis=-1, starts=(0, distance, length))

    # Each round doubles the stretch that has been multiplied in.
    product, reach = shifted(rows, min(1, length)), 1
    while reach < length:
        product, reach = product * shifted(product, reach), 2 * reach
    return product


def _largest(x: Any, axis: Axis) -> Any:
    """The maximum, to subtract so that exp cannot overflow; −inf where there are no elements."""
    if x.size == 0:
        return sum_along(x, axis) - math.inf
    return largest_along(x, axis) if type(x) is np.ndarray else x.max(axis, keepdims=True)


def _log_of_sum(shifted: Any, axis: Axis) -> Any:
    """log Σ exp(shifted), where the largest is 0. log1p keeps the small terms next to its 1."""
    top = (shifted == 0.0).astype(shifted.dtype)
    rest = sum_along(np.exp(shifted) - top, axis)
    return np.log1p(rest + (sum_along(top, axis) - 1.0))


def _logsumexp(x: Any, axis: Axis, keepdims: bool) -> Any:
    top = _largest(x, axis)
    result = where(absolute(top) < math.inf, top + _log_of_sum(x - top, axis), top)
    return result if keepdims else arrays.total(result, axis=axis, keepdims=False)


def _softmax(x: Any, axis: Axis) -> Any:
    weights = np.exp(x - _largest(x, axis))
    weights /= sum_along(weights, axis)  # An array is not copied; a node makes a new node.
    return weights


def _masked(x: Any, axis: Axis) -> Any:
    return _softmax(x, axis) == 0


def _log_softmax(x: Any, axis: Axis) -> Any:
    shifted = x - _largest(x, axis)
    return shifted - _log_of_sum(shifted, axis)


def balanced(gradient: Any, probabilities: Any, axis: Axis) -> Any:
    """Correct a new gradient of the logits, whose entries add up to zero.

    Where one class has nearly all of the probability, its entry is a difference of two nearly
    equal numbers. Minus the sum of the other entries is the same thing, and loses no digits.
    """
    dominant = probabilities > 0.5
    if type(gradient) is type(dominant) is np.ndarray:  # The same steps, without two new arrays.
        np.copyto(gradient, 0, where=dominant)
        np.copyto(gradient, -sum_along(gradient, axis), where=dominant)
        return gradient
    others = where(dominant, 0.0, gradient)
    return where(dominant, -sum_along(others, axis), others)


def _unsoftmax(g: Any, x: Any, y: Any, axis: Axis) -> Any:
    return chain(y, g - sum_along(chain(g, y), axis))


def _unlog_softmax(g: Any, probabilities: Any, axis: Axis) -> Any:
    return g - chain(probabilities, sum_along(g, axis))


def _rest(p: Any, axis: Axis) -> Any:
    """1 − p, for probabilities. Where p is nearly 1, adding up the others loses no digits."""
    return np.where(p > 0.5, np.where(p > 0.5, 0, p).sum(axis, keepdims=True), 1 - p)


# fmt: off

largest: Reduction = Reduction(
    "max", np.maximum.reduce, _share_of_ties, kink=_tied(np.max), piecewise=True)
smallest = Reduction("min", np.minimum.reduce, _share_of_ties, kink=_tied(np.min), piecewise=True)
prod = Reduction(
    "prod", np.multiply.reduce, _product_of_others, textbook=[lambda x, y, axis: y / x])
logsumexp = Reduction("logsumexp", _logsumexp, lambda x, y, axis: softmax(x, axis=axis))

softmax: Op = Op(
    "softmax", _softmax, lambda g, x, y, axis: balanced(_unsoftmax(g, x, y, axis), y, axis),
    textbook=[_unsoftmax], jacobian=lambda x, y: diag(y) - outer(y, y), ignores=_masked,
    coupling=lambda x, y, axis: Coupling(y * _rest(y, axis), [(y, -y)]))
log_softmax = Op(
    "log_softmax", _log_softmax,
    lambda g, x, y, axis: balanced(_unlog_softmax(g, p := exp(y), axis), p, axis),
    textbook=[lambda g, x, y, axis: _unlog_softmax(g, exp(y), axis)], ignores=_masked,
    coupling=lambda x, y, axis: Coupling(_rest(exp(y), axis), [(1.0, -exp(y))]))
