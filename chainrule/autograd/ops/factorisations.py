"""The Cholesky factor and the logarithm of a determinant, which Gaussian models need."""

import math
from typing import Any

import numpy as np

from .elementwise import where
from .kinds import Linear, Op, chain
from .linalg import inv, solve, swapped
from .operands import dtype_of, shape_of
from .shapes import keep_axes


def _lower_half(matrices: Any) -> Any:
    """The lower triangle, with half of the diagonal."""
    return 0.5 * (np.tril(matrices) + np.tril(matrices, -1))


def _uncholesky(g: Any, a: Any, y: Any) -> Any:
    """From A = L·Lᵀ. Only A's lower triangle is read, so it also gets its mirror's gradient."""
    upper = swapped(y)
    both_sides = solve(upper, swapped(solve(upper, lower_half(upper @ g))))
    return lower_half(both_sides + swapped(both_sides))


def _uncholesky_as_taught(g: Any, a: Any, y: Any) -> Any:
    middle = lower_half(swapped(y) @ g)
    return lower_half(swapped(inv(y)) @ (middle + swapped(middle)) @ inv(y))


def _unlog_det(g: Any, a: Any, y: Any) -> Any:
    return chain(keep_axes(g, a.shape, (-2, -1)), swapped(inv(a)))


def _unlog_det_or_nan(g: Any, a: Any, y: Any) -> Any:
    """A singular matrix is a pole. It gets nan, and the others of its batch are not harmed."""
    singular, pole = (keep_axes(x, a.shape, (-2, -1)) for x in (det_sign(a) == 0, y == -math.inf))
    invertible = where(singular, np.eye(a.shape[-1], dtype=dtype_of([a])), a)
    pulled = _unlog_det(g, invertible, y)
    return pulled * where(pole, np.array(math.nan, dtype_of([a])), 1.0)


# fmt: off

lower_half: Linear = Linear("lower_half", _lower_half, lambda g, x, y: lower_half(g))
cholesky = Op(
    "cholesky", np.linalg.cholesky, _uncholesky, textbook=[_uncholesky_as_taught],
    advice="Keep the matrix positive definite, as in a + 1e-6 * np.eye(len(a)).")
log_abs_det = Op(
    "log_abs_det", lambda a: np.linalg.slogdet(np.asarray(a)).logabsdet, _unlog_det_or_nan,
    textbook=[_unlog_det],
    advice="Keep the matrix invertible, as in a + 1e-6 * np.eye(len(a)).")
det_sign: Op = Op(
    "det_sign", lambda a: np.linalg.slogdet(np.asarray(a)).sign,
    lambda g, a, y: np.zeros(shape_of(a), dtype_of([a])))
