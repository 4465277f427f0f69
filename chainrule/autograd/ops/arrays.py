"""Linear ops: they add, copy and move elements. The gradient of each is its transpose.

Transposes come in pairs: summing and broadcasting, picking and scattering, joining and splitting.
A rule takes the upstream gradient `g`, the input, the output, and the op's options.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .kinds import Linear, Values
from .operands import Array, Axis, Key, Scattered, Shape, all_finite, dtype_of, shape_of
from .roles import COPIES, MOVES
from .shapes import count_along, keep_axes, shaped, spread, unbroadcast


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


def along(axis: int, part: int | slice | Array) -> Key:
    """The key that takes `part` of one axis, and everything of the others."""
    return (slice(None),) * axis + (part,) if axis >= 0 else (..., part) + (slice(None),) * ~axis


def _picks_once(part: Any) -> bool:
    return type(part) is not np.ndarray or part.dtype == bool


def _scatter(*pieces: Array, keys: Sequence[Key], shape: Shape) -> Array:
    result = np.zeros(shape, dtype_of(pieces))
    for key, piece in zip(keys, pieces, strict=True):
        if np.ndarray in map(type, key) and not all(map(_picks_once, key)):
            np.add.at(result, key, piece)  # `+=` would count a repeated index only once.
        else:
            result[key] += piece
    return result


@lru_cache
def _inverse(axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(axes.index, range(len(axes))))


def _unconcatenate(position: int, g: Any, values: Values, axis: int, starts: Sequence[int]) -> Any:
    return g[along(axis, slice(starts[position], starts[position + 1]))]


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
    lambda g, x, y, axes: transpose(g, axes=_inverse(axes)), role=MOVES)
flip: Linear = Linear("flip", np.flip, lambda g, x, y, axis: flip(g, axis=axis), role=MOVES)
roll: Linear = Linear(
    "roll", np.roll,
    lambda g, x, y, shift, axis: roll(g, shift=tuple(-n for n in shift), axis=axis), role=MOVES)
tril: Linear = Linear("tril", np.tril, lambda g, x, y, k: tril(g, k=k), role=MOVES)
triu: Linear = Linear("triu", np.triu, lambda g, x, y, k: triu(g, k=k), role=MOVES)
pad = Linear("pad", lambda x, widths: np.pad(x, widths or 0), _unpad, role=MOVES)
astype: Linear = Linear(
    "astype", lambda x, dtype: x.astype(dtype),
    lambda g, x, y, dtype: astype(g, dtype=dtype_of([x])), role=COPIES)

index: Linear = Linear(
    "index", lambda x, key: x[key], lambda g, x, y, key: Scattered(g, key, shape_of(x), scatter),
    role=MOVES)
scatter: Linear = Linear(
    "scatter", _scatter, each=lambda i, g, values, keys, shape: index(g, key=keys[i]))
stack = Linear(
    "stack", lambda *parts, axis=0: np.stack(parts, axis),
    each=lambda i, g, values, axis=0: index(g, key=along(axis, i)), role=MOVES)
concatenate = Linear(
    "concatenate", lambda *parts, axis, starts: np.concatenate(parts, axis), each=_unconcatenate,
    role=MOVES)
