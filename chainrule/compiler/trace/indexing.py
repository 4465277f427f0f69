"""`x[key]` where the key changes from call to call, as in `logits[np.arange(n), labels]`.

The table's `index` op holds its key as a fixed option. Here the key is turned into arithmetic on
positions in the flattened array, and two ops take those positions as an input.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd.effects import require
from ...autograd.node import Node
from ...autograd.ops import Op, arrays, elementwise
from ...autograd.ops.operands import FLOAT64, Shape, as_operand, holds_operands, shape_of
from ...autograd.ops.shapes import shaped
from .recording import Trace

#: Ops that only the compiler uses, which stay out of the main table.
ROWS: dict[str, Op] = {}


def _put(rows: Any, positions: Any, size: int) -> Any:
    shape = (size, *rows.shape[positions.ndim :])
    return arrays.scatter.forward(rows, keys=[(positions.astype(np.intp),)], shape=shape)


def _take(x: Any, positions: Any) -> Any:
    return x[positions.astype(np.intp)]


def _zero_gradient(*inputs: Any, **options: Any) -> Any:
    return np.zeros(shape_of(inputs[2]))


# Each is the other's transpose.
take: Op = Op(
    "take", _take, lambda g, x, at, y: put(g, at, size=len(x)), _zero_gradient, table=ROWS
)
put: Op = Op("put", _put, lambda g, x, at, y, size: take(g, at), _zero_gradient, table=ROWS)


def pick(x: Any, key: tuple[Any, ...], trace: Trace) -> Any:
    """`x[key]`, or None if the key is constant."""
    parts = [as_operand(part) if holds_operands(part) else part for part in key]
    traced = {place: part for place, part in enumerate(parts) if isinstance(part, Node)}
    if not traced:
        return None
    if not any(part is ... for part in parts[:-1]):  # `x[rows, :]` is `x[rows]`.
        while parts[-1] is ... or (type(parts[-1]) is slice and parts[-1] == slice(None)):
            parts.pop()
    if any(getattr(part, "dtype", None) == np.bool_ for part in traced.values()):
        trace.refuse(
            "a mask that changes from call to call picks a changing number of elements, and a "
            "compiled step has fixed shapes. Use cr.where(mask, x, 0) in place of x[mask]."
        )
    # NumPy works out the shape, and where each element lies if every traced index is 0.
    shape, row = (
        shape_of(x),
        common_row([[0 if i in traced else p for i, p in enumerate(parts)]], shape_of(x)),
    )
    shape = shape[: len(shape) - len(row)]  # Whole rows are picked, and need only one position.
    zeros = [np.zeros(p.shape, np.intp) if i in traced else p for i, p in enumerate(parts)]
    positions: Any = np.arange(np.prod(shape), dtype=FLOAT64).reshape(shape)[tuple(zeros)]
    for place, part in traced.items():
        axis = _axis_at(place, zeros, len(shape))
        indices = _in_range(arrays.astype(part, dtype=FLOAT64), axis, shape[axis])
        stride = float(np.prod(shape[axis + 1 :]))
        sources = _index_positions(zeros, place, axis, shape)
        positions = positions + arrays.index(indices.ravel() * stride, key=(sources,))
    picked = take(shaped(x, (math.prod(shape), *row)), positions)
    return arrays.astype(picked, dtype=x.dtype if x.dtype.kind == "f" else FLOAT64)


def common_row(keys: Sequence[Sequence[Any]], shape: Shape) -> Shape:
    """The last axes, if the keys leave them whole and pick by numbers and slices only."""
    parts = [part for key in keys for part in key]
    if any(x is None or x is ... or np.asarray(x).dtype == bool for x in parts):
        return ()
    return shape[max(map(len, keys)) :]


def _axis_at(place: int, key: list[Any], ndim: int) -> int:
    """The axis that one part of a key applies to."""

    def axes(parts: list[Any]) -> int:
        taking = [np.asarray(part) for part in parts if part is not None]
        return sum(part.ndim if part.dtype == bool else 1 for part in taking)

    if any(part is ... for part in key[:place]):
        return ndim - axes(key[place:])
    return axes(key[:place])


def _in_range(indices: Any, axis: int, length: int) -> Any:
    """The indices checked as NumPy checks them, with the negative ones counted from the end."""

    def holds(indices: Any) -> Any:
        return (indices >= -length) * (indices < length)

    def error(indices: Any) -> IndexError:
        wrong = int(indices[~holds(indices)].flat[0])
        return IndexError(f"index {wrong} is out of bounds for axis {axis} with size {length}")

    require(holds, error, indices)
    return elementwise.where(indices < 0.0, indices + float(length), indices)


def _index_positions(key: list[Any], place: int, axis: int, shape: tuple[int, ...]) -> Any:
    """For each element of the result, which element of the index at `place` picks it."""
    counted = np.arange(key[place].size)
    along = counted.reshape(-1, *[1] * (len(shape) - axis - 1))
    grid = np.broadcast_to(along, (*shape[:axis], counted.size, *shape[axis + 1 :]))
    return np.asarray(grid[(*key[:place], counted.reshape(key[place].shape), *key[place + 1 :])])
