"""Sums and maxima along axes. NumPy starts its inner loop again for each row, which is slow."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

#: Along longer rows NumPy is quick, and its pairwise sum is the more accurate.
LONG_ROW = 512
MOST_ROWS = 2**14

numpy_sum: Any = np.add.reduce  # `sum` and `max` only add a call around these.
numpy_max: Any = np.maximum.reduce


@lru_cache(maxsize=64)
def _ones(count: int, dtype: np.dtype[Any]) -> Any:
    return np.ones(count, dtype)


@lru_cache(maxsize=128, typed=True)
def _as_matrix(shape: tuple[int, ...], axis: Any, keepdims: bool, dtype: np.dtype[Any]) -> Any:
    """How to see a reduction as one along the rows, or down the columns, of a matrix.

    The matrix's shape, whether it is along the rows, a 1 for each term, and the result's shape.
    None if the axes are neither the first nor the last ones, or NumPy's own way is better.
    """
    ndim, given = len(shape), axis if type(axis) is tuple else (axis,)
    if dtype.kind != "f" or not all(type(i) is int and -ndim <= i < ndim for i in given):
        return None
    axes, count = sorted([i % ndim for i in given]), len(given)
    terms, size = math.prod([shape[i] for i in axes]), math.prod(shape)
    along_rows = axes == list(range(ndim - count, ndim))
    if not along_rows and axes != list(range(count)):
        return None
    if not 1 < terms < size or terms > (LONG_ROW if along_rows else MOST_ROWS):
        return None
    result = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
    matrix = (size // terms, terms) if along_rows else (terms, size // terms)
    return matrix, along_rows, _ones(terms, dtype), tuple(result)


def add_up(x: Any, axis: Any, keepdims: bool = True) -> Any:
    """`x.sum(axis)`, as a product with ones. The order of the additions is up to BLAS."""
    plan = _as_matrix(x.shape, axis, keepdims, x.dtype)
    if plan is None or not (x.ndim == 2 or x.flags.c_contiguous):
        if x.size >= 4096 and x.ndim > 2 and type(axis) is tuple and axis == (0, *range(2, x.ndim)):
            return _add_up_channels(x, axis, keepdims)
        return numpy_sum(x, axis, keepdims=keepdims)
    shape, along_rows, ones, result = plan
    matrix = x if x.ndim == 2 else x.reshape(shape)
    total = matrix.dot(ones) if along_rows else ones.dot(matrix)
    return total if len(result) == 1 else total.reshape(result)


def _add_up_channels(x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    """The sum over every axis but axis 1, in whichever order the axes lie in memory."""
    order = sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True)
    stored, channels = x.transpose(order), x.shape[1]
    run = math.prod(stored.shape[order.index(1) + 1 :])
    if not stored.flags.c_contiguous or not 1 < run <= MOST_ROWS or x.dtype.kind != "f":
        return numpy_sum(x, axis, keepdims=keepdims)
    total = add_up_rows(stored.reshape(-1, run).dot(_ones(run, x.dtype)).reshape(-1, channels))
    return total.reshape(1, channels, *[1] * (x.ndim - 2)) if keepdims else total


def add_up_rows(x: Any) -> Any:
    """`x.sum(0)` for a vector or a matrix of floats."""
    return _ones(len(x), x.dtype).dot(x) if len(x) <= MOST_ROWS else numpy_sum(x)


def add_up_alike(x: Any, axis: Any, keepdims: bool) -> Any:
    """`x.sum(axis)` with the same steps in every row, so that equal rows give equal sums."""
    if type(x) is ndarray and x.size >= 2048 and type(axis) is int and x.flags.c_contiguous:
        plan = _as_matrix(x.shape, axis, keepdims, x.dtype)
        if plan and plan[1] and plan[0][1] <= 128:
            return np.einsum("ij->i", x.reshape(plan[0])).reshape(plan[3])
    return numpy_sum(x, axis, keepdims=keepdims)


def largest_along(x: Any, axis: Any, keepdims: bool = True) -> Any:
    """`x.max(axis)`."""
    plan = _as_matrix(x.shape, axis, keepdims, x.dtype) if type(x) is ndarray else None
    if not plan or not plan[1] or plan[0][0] < 32 or not x.flags.c_contiguous:
        return numpy_max(x, axis, keepdims=keepdims)
    rows = x.reshape(plan[0])
    if rows.shape[1] < 32:
        return numpy_max(rows.T.copy(), 0).reshape(plan[3])
    # `argmax` is the quicker, and it too stops at a nan.
    return rows.take(rows.argmax(1) + np.arange(0, x.size, rows.shape[1])).reshape(plan[3])
