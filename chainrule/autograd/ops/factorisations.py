"""The Cholesky factor and the logarithm of a determinant, which Gaussian models need."""

import math
from typing import Any

import numpy as np

from .elementwise import where
from .kinds import Op, chain
from .linalg import inv, solve, swapped
from .operands import dtype_of, shape_of
from .shapes import keep_axes


def _lower_half(matrices: Any) -> Any:
    """The lower triangle, with half of the diagonal."""
    size, dtype = matrices.shape[-1], dtype_of([matrices])
    return matrices * (np.tri(size, dtype=dtype) - 0.5 * np.eye(size, dtype=dtype))


def _uncholesky(g: Any, a: Any, y: Any) -> Any:
    """From A = L·Lᵀ. Only A's lower triangle is read, so it also gets its mirror's gradient."""
    upper = swapped(y)
    both_sides = solve(upper, swapped(solve(upper, _lower_half(upper @ g))))
    return _lower_half(both_sides + swapped(both_sides))


def _unlog_det(g: Any, a: Any, y: Any) -> Any:
    return chain(keep_axes(g, a.shape, (-2, -1)), swapped(inv(a)))


def _unlog_det_or_nan(g: Any, a: Any, y: Any) -> Any:
    """A singular matrix is a pole. It gets nan, and the others of its batch are not harmed."""
    singular = keep_axes(y, a.shape, (-2, -1)) == -math.inf
    invertible = where(singular, np.eye(a.shape[-1], dtype=dtype_of([a])), a)
    pulled = _unlog_det(g, invertible, y)
    return where(singular, math.nan, pulled)


# fmt: off

cholesky = Op(
    "cholesky", np.linalg.cholesky, _uncholesky,
    advice="Keep the matrix positive definite, as in a + 1e-6 * np.eye(len(a)).")
log_abs_det = Op(
    "log_abs_det", lambda a: np.linalg.slogdet(np.asarray(a)).logabsdet, _unlog_det_or_nan,
    textbook=[_unlog_det],
    advice="Keep the matrix invertible, as in a + 1e-6 * np.eye(len(a)).")
det_sign = Op(
    "det_sign", lambda a: np.linalg.slogdet(np.asarray(a)).sign,
    lambda g, a, y: np.zeros(shape_of(a), dtype_of([a])))
