"""Linear ops: they add, copy and move elements. The gradient of each is its transpose.

Transposes come in pairs: summing and broadcasting, picking and scattering, joining and splitting.
A rule takes the upstream gradient `g`, the input, the output, and the op's options.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .kinds import Linear, Values
from .operands import Array, Shape, all_finite, dtype_of, shape_of
from .roles import COPIES, MOVES

Axis = int | tuple[int, ...] | None
Key = tuple[Any, ...]


def axes_of(axis: Axis, ndim: int) -> tuple[int, ...]:
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    if axis is None or (ndim == 0 and axis in (0, -1)):  # NumPy lets a scalar have that axis.
        return tuple(range(ndim))
    return normalize_axis_tuple(axis, ndim)


def count_along(shape: Shape, axis: Axis) -> int:
    """How many elements a reduction along `axis` puts into each result."""
    if axis is None:
        return math.prod(shape)
    return math.prod(shape[position] for position in axes_of(axis, len(shape)))


def shaped(x: Any, shape: Shape) -> Any:
    """Reshape, with no new node if there is nothing to do."""
    if type(x) is np.ndarray:
        return x.reshape(shape)
    return x if shape_of(x) == shape else reshape(x, shape=shape)


def spread(x: Any, shape: Shape) -> Any:
    """Broadcast, with no new node if there is nothing to do."""
    if shape_of(x) == shape:
        return x
    if isinstance(x, (np.ndarray, np.floating)) and math.prod(shape) <= 4096:
        full = np.empty(shape, x.dtype)  # Filling a small array is quicker than making a view.
        full[...] = x
        return full
    return broadcast_to(x, shape=shape)


def keep_axes(reduced: Any, shape: Shape, axis: Axis) -> Any:
    """Make the result of a reduction broadcast against its input, which had `shape`."""
    if shape_of(reduced) == ():
        return reduced
    axes = axes_of(axis, len(shape))
    return shaped(reduced, tuple(1 if i in axes else size for i, size in enumerate(shape)))


def unbroadcast(gradient: Any, shape: Shape) -> Any:
    """Undo broadcasting. An element that was used many times collects all of their gradients."""
    full = shape_of(gradient)
    if full == shape:
        return gradient
    add_up: Any = total.forward if type(gradient) is np.ndarray else total
    added = len(full) - len(shape)
    if added:
        gradient = add_up(gradient, axis=tuple(range(added)), keepdims=False)
    stretched = tuple(i for i, size in enumerate(shape) if size != full[added + i])
    return add_up(gradient, axis=stretched, keepdims=True) if stretched else gradient


def _unsum(g: Any, x: Any, y: Any, axis: Axis, keepdims: bool) -> Any:
    return spread(keep_axes(g, shape_of(x), axis), shape_of(x))


def _mean(x: Any, axis: Axis, keepdims: bool) -> Any:
    count = count_along(x.shape, axis)
    result = total.forward(x, axis=axis, keepdims=keepdims) / count
    if not all_finite(result):  # The sum may have overflowed where the mean does not.
        result = total.forward(x / count, axis=axis, keepdims=keepdims) if count else result
    return result


def _unmean(g: Any, x: Any, y: Any, axis: Axis, keepdims: bool) -> Any:
    return _unsum(g / max(count_along(shape_of(x), axis), 1), x, y, axis, keepdims)


def _unpad(g: Any, x: Any, y: Any, widths: Sequence[tuple[int, int]]) -> Any:
    spans = zip(widths, shape_of(x), strict=True)
    return index(g, key=tuple(slice(before, before + size) for (before, _), size in spans))


def along(axis: int, part: int | slice) -> Key:
    """The key that takes `part` of one axis, and everything of the others."""
    return (*[slice(None)] * axis, part) if axis >= 0 else (..., part, *[slice(None)] * ~axis)


def _scatter(*pieces: Array, keys: Sequence[Key], shape: Shape) -> Array:
    result = np.zeros(shape, dtype_of(pieces))
    for key, piece in zip(keys, pieces, strict=True):
        if any(type(part) is np.ndarray and part.dtype != bool for part in key):
            np.add.at(result, key, piece)  # `+=` would count a repeated index only once.
        else:
            result[key] += piece
    return result


class Scattered:
    """The gradient of `x[key]`, before it is written into an array the size of `x`.

    A loop that picks elements one by one would otherwise pay for a whole array per pick.
    These add up by keeping a list, and `settle` writes the list out once.
    """

    __array_ufunc__ = None  # So that `array + self` comes to `__radd__`.

    def __init__(self, piece: Any, key: Key, shape: Shape) -> None:
        self.pieces, self.keys, self.shape = [piece], [key], shape
        self.dense: Any = None

    def __add__(self, other: Any) -> "Scattered":
        if isinstance(other, Scattered):
            self.pieces += other.pieces
            self.keys += other.keys
            other = other.dense
        if other is not None:
            self.dense = other if self.dense is None else self.dense + other
        return self

    __radd__ = __add__


def settle(gradient: Any) -> Any:
    """A gradient as a plain number, array or node."""
    if type(gradient) is not Scattered:
        return gradient
    plain = all(type(piece) is np.ndarray for piece in gradient.pieces)
    write: Any = scatter.forward if plain else scatter
    result = write(*gradient.pieces, keys=tuple(gradient.keys), shape=gradient.shape)
    return result if gradient.dense is None else result + gradient.dense


def like(value: Any, gradient: Any) -> Any:
    """`gradient` in the type of `value`: a float for a float, and float32 for float32."""
    if type(gradient) is type(value) and (type(value) is float or gradient.dtype is value.dtype):
        return gradient
    if type(value) is float:
        return float(settle(gradient))
    return gradient if type(gradient) is Scattered else np.asarray(gradient, value.dtype)


def _unconcatenate(position: int, g: Any, values: Values, axis: int, starts: Sequence[int]) -> Any:
    return index(g, key=along(axis, slice(starts[position], starts[position + 1])))


# fmt: off

total: Linear = Linear("sum", np.add.reduce, _unsum)
mean = Linear("mean", _mean, _unmean)
broadcast_to: Linear = Linear(
    "broadcast_to", np.broadcast_to, lambda g, x, y, shape: unbroadcast(g, shape_of(x)), role=MOVES)
cumsum: Linear = Linear(
    "cumsum", np.cumsum,
    lambda g, x, y, axis: flip(cumsum(flip(g, axis=axis), axis=axis), axis=axis))

reshape: Linear = Linear(
    "reshape", lambda x, shape: x.reshape(shape), lambda g, x, y, shape: shaped(g, shape_of(x)),
    role=MOVES)
transpose: Linear = Linear(
    "transpose", lambda x, axes: x.transpose(axes),
    lambda g, x, y, axes: transpose(g, axes=tuple(map(axes.index, range(len(axes))))), role=MOVES)
flip: Linear = Linear("flip", np.flip, lambda g, x, y, axis: flip(g, axis=axis), role=MOVES)
pad = Linear("pad", lambda x, widths: np.pad(x, widths or 0), _unpad, role=MOVES)
astype: Linear = Linear(
    "astype", lambda x, dtype: x.astype(dtype),
    lambda g, x, y, dtype: astype(g, dtype=dtype_of([x])), role=COPIES)

index: Linear = Linear(
    "index", lambda x, key: x[key], lambda g, x, y, key: Scattered(g, key, shape_of(x)), role=MOVES)
scatter = Linear(
    "scatter", _scatter, each=lambda i, g, values, keys, shape: index(g, key=keys[i]))
stack = Linear(
    "stack", lambda *parts, axis=0: np.stack(parts, axis),
    each=lambda i, g, values, axis=0: index(g, key=along(axis, i)), role=MOVES)
concatenate = Linear(
    "concatenate", lambda *parts, axis, starts: np.concatenate(parts, axis), each=_unconcatenate,
    role=MOVES)
