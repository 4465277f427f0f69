"""Quicker forward functions for plain arrays. Importing this file gives each to its op.

A kernel takes the usual cases, and leaves the others, and every error, to the op's `forward`.
Rules call ops too, so the backward pass gains as much as the forward pass does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..ops import Op, arrays, elementwise, learning, linalg, reductions
from ..ops.kinds import Rule
from ..ops.operands import FLOAT32, FLOAT64, Array, Axis, Key, Shape, all_finite, has_nan
from ..ops.shapes import count_along
from .matrix_products import product
from .normal import normal_cdf_and_pdf, suits
from .reducing import add_up_alike, largest_along

#: NumPy converts a Python number in each call, which takes as long as a small op.
ONE = {dtype: np.ones((), dtype) for dtype in (FLOAT32, FLOAT64)}
INTP = np.dtype(np.intp)


def kernel_of(op: Op) -> Callable[[Rule], Rule]:
    def give(kernel: Rule) -> Rule:
        op.kernel = kernel
        return kernel

    return give


# Elementwise. These write into their own temporary arrays, so they need an array with an axis.


@kernel_of(elementwise.relu)
def relu(x: Any) -> Any:
    """NumPy has vector code for the maximum of two whole arrays, but not for an array and 0."""
    if type(x) is not ndarray or not x.ndim:
        return elementwise.relu.forward(x)
    zeros = np.zeros(x.shape, x.dtype) if x.flags.c_contiguous else np.zeros_like(x)
    return np.maximum(x, zeros, out=zeros)


@kernel_of(elementwise.sigmoid)
def sigmoid(x: Any) -> Any:
    if type(x) is not ndarray or not x.ndim:
        return elementwise.sigmoid.forward(x)
    y = np.exp(-x)
    y += (one := ONE[y.dtype])
    return np.divide(one, y, y)


@kernel_of(elementwise.sech_squared)
def sech_squared(x: Any) -> Any:
    if type(x) is not ndarray or not x.ndim:
        return elementwise.sech_squared.forward(x)
    y = np.cosh(x)
    np.divide(ONE[y.dtype], y, y)
    y *= y
    return y


@kernel_of(elementwise.power)
def power(base: Any, exponent: Any) -> Any:
    """On a negative base, NumPy's power takes many times as long."""
    is_whole = type(exponent) is float and exponent.is_integer()
    if not is_whole or type(base) is not ndarray or exponent in (0.0, 1.0):
        return np.power(base, exponent)
    if exponent in (2.0, 3.0, 4.0):
        result = base * base
        if exponent != 2.0:
            result *= base if exponent == 3.0 else result
        return result
    result = np.power(np.abs(base), exponent)
    return np.copysign(result, base) if exponent % 2 else result


@kernel_of(elementwise.normal_cdf)
def normal_cdf(x: Any) -> Any:
    return normal_cdf_and_pdf(x)[0] if suits(x) else elementwise.normal_cdf.forward(x)


# Reductions

kernel_of(arrays.total)(add_up_alike)
kernel_of(reductions.largest)(largest_along)


@kernel_of(arrays.mean)
def mean(x: Any, axis: Axis, keepdims: bool) -> Any:
    count = float(count_along(x.shape, axis))
    result = add_up_alike(x, axis, keepdims) / count
    return result if all_finite(result) else arrays.mean.forward(x, axis, keepdims)


# Products


kernel_of(linalg.matmul)(product)


@kernel_of(learning.linear)
def linear(x: Any, weight: Any, bias: Any) -> Any:
    if bias.ndim > 1:
        return learning.linear.forward(x, weight, bias)
    y = product(x, weight.T)
    if bias.ndim or bias:
        y += bias
    return y


# Picking rows, and adding them back


def _picks_rows(key: Key) -> bool:
    return len(key) == 1 and type(key[0]) is ndarray and key[0].dtype is INTP


@kernel_of(arrays.index)
def index(x: Any, key: Key) -> Any:
    if len(key) == 1 and _picks_rows(key) and x.ndim > 1 and x.flags.c_contiguous:
        return x.take(key[0], 0)
    return x[key]


def _added_rows(rows: Array, numbers: Array, shape: Shape) -> Any:
    """Zeros of `shape`, with each of `rows` added to the row that its number names."""
    count, width = shape[0], rows.size // numbers.size
    if count <= 128 and width >= 8:
        chosen = np.zeros((count, len(numbers)), rows.dtype)
        chosen[numbers, np.arange(len(numbers))] = 1
        result = chosen.dot(rows.reshape(-1, width))
        if not has_nan(result):  # Else a 0 may have met an infinity.
            return result.reshape(shape)
    result = np.zeros(count * width, rows.dtype)
    places = numbers if width == 1 else numbers[:, None] * width + np.arange(width)
    np.add.at(result, places.ravel(), rows.ravel())  # It is quick only along a single axis.
    return result.reshape(shape)


def _side_by_side(pieces: Sequence[Array], keys: Sequence[Key], shape: Shape) -> Any:
    """The pieces joined, if their keys cut one axis into parts, in order, as `split` does."""
    axis, end = len(keys[0]) - 1, 0
    before = (slice(None),) * axis
    for key, piece in zip(keys, pieces, strict=True):
        if not key or type(key[-1]) is not slice or ndarray in map(type, key) or key[:-1] != before:
            return None
        if key[-1].step is not None or (key[-1].start or 0) != end:
            return None
        end += piece.shape[axis]
    return np.concatenate(pieces, axis) if end == shape[axis] else None


@kernel_of(arrays.scatter)
def scatter(*pieces: Any, keys: Sequence[Key], shape: Shape) -> Any:
    # A sweep meets the last part first.
    if len(keys) > 1 and (joined := _side_by_side(pieces[::-1], keys[::-1], shape)) is not None:
        return joined
    for key, piece in zip(keys, pieces, strict=True):
        if not (_picks_rows(key) and piece.size and piece.shape == key[0].shape + shape[1:]):
            return arrays.scatter.forward(*pieces, keys=keys, shape=shape)
    if len(pieces) == 1:
        return _added_rows(pieces[0], keys[0][0].ravel(), shape)
    numbers = np.concatenate([key[0] for key in keys], axis=None)
    return _added_rows(np.concatenate(pieces, axis=None), numbers, shape)


def _whole_numbers(indices: Array, count: int) -> Any:
    """`indices` as integers; or None, unless each is a whole number from 0 to `count` − 1."""
    numbers = indices.astype(INTP)
    if not numbers.size or np.count_nonzero(numbers != indices):
        return None
    return numbers if all_within(numbers, 0, count) else None


def all_within(x: Array, low: float, high: float) -> bool:
    """Whether low ≤ x < high everywhere. `argmin` is a much quicker call than `min`."""
    return bool(low <= x.item(x.argmin()) and x.item(x.argmax()) < high)


@kernel_of(learning.lookup)
def lookup(table: Array, indices: Array) -> Any:
    numbers = _whole_numbers(indices, len(table))
    return learning.lookup.forward(table, indices) if numbers is None else index(table, (numbers,))


@kernel_of(learning.add_rows)
def add_rows(rows: Array, indices: Array, count: int) -> Any:
    numbers = _whole_numbers(indices, count)
    if numbers is None:
        return learning.add_rows.forward(rows, indices, count)
    return scatter(rows, keys=[(numbers,)], shape=(count, rows.shape[-1]))
