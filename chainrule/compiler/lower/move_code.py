"""Instructions for the ops that move elements. A function gives None to leave its op to NumPy."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd.ops import Op, arrays, learning
from ...autograd.ops.operands import FLOAT64, Key, Options, Shape, dtype_of, shape_of, written_out
from ..trace.indexing import common_row
from . import thresholds
from .instructions import View, temporary

if TYPE_CHECKING:
    from .array_code import TensorBuilder


def take(builder: "TensorBuilder", x: Any, positions: Any) -> Any:
    """The rows of `x` at `positions`, and zeros for a position of −1."""
    x, shape = builder.view(x), (*shape_of(positions), *shape_of(x)[1:])
    if isinstance(positions, np.ndarray) and np.array_equal(positions.ravel(), np.arange(len(x))):
        return builder.reshaped(x, shape)
    inputs = [builder.dense(x), builder.dense(builder.view(positions, FLOAT64))]
    return builder.emit("take", shape, x.buffer.dtype, inputs, math.prod(x.shape[1:]))


def put(builder: "TensorBuilder", x: Any, positions: Any, size: int) -> Any:
    """`size` rows of zeros, with each row of `x` added at its position."""
    x, row = builder.view(x), shape_of(x)[len(shape_of(positions)) :]
    inputs = [builder.dense(x), builder.dense(builder.view(positions, FLOAT64))]
    return builder.emit("put", (size, *row), x.buffer.dtype, inputs, math.prod(row))


def lookup(builder: "TensorBuilder", table: Any, indices: Any) -> Any:
    _require_rows(builder, indices, len(table))
    return take(builder, table, indices)


def add_rows(builder: "TensorBuilder", rows: Any, indices: Any, count: int) -> Any:
    return put(builder, rows, indices, count)  # `lookup` has checked the indices.


def _require_rows(builder: "TensorBuilder", indices: Any, count: int) -> None:
    if isinstance(indices, View):
        exact = builder.view(indices, FLOAT64)
        whole = (exact + 2.0**52) - 2.0**52 == exact  # That sum has no room for a fraction.
        refuse = partial(learning.lookup.forward, np.empty((count, 0)))  # It raises the op's error.
        builder.require((exact >= 0.0) & (exact < float(count)) & whole, refuse, [indices])


def scatter(builder: "TensorBuilder", *pieces: Any, keys: Sequence[Key], shape: Shape) -> Any:
    dtype, size = dtype_of(pieces), math.prod(shape)
    out = temporary(builder, shape, dtype)
    filled = [(key, x) for key, x in zip(keys, pieces, strict=True) if math.prod(shape_of(x))]
    # A slice costs an instruction, and a table of positions a number for each element.
    if 0 < 8 * len(filled) <= size:
        places = [as_view(arrays.index, out, {"key": key}) for key, _ in filled]
        if not any(place is None for place in places):
            return written(builder, out, places, [x for _, x in filled])
    row = common_row(keys, shape)
    count = math.prod(shape[: len(shape) - len(row)])
    if not filled or count > thresholds.LARGE:
        return None
    numbers = np.arange(count).reshape(shape[: len(shape) - len(row)])
    positions = np.concatenate([np.ravel(numbers[key]) for key in keys])
    rows = builder.joined(pieces, dtype) if len(pieces) > 1 else builder.view(pieces[0], dtype)
    return put(builder, builder.reshaped(rows, (len(positions), *row)), positions, count).reshaped(
        shape
    )


def written(builder: "TensorBuilder", out: View, places: Sequence[View], pieces: Any) -> View:
    """`out` as zeros, with each piece added to its place."""
    covered = np.zeros(out.size, bool)
    for place in places:
        place.within(covered)[...] = True
    exactly_once = covered.all() and sum(place.size for place in places) == out.size
    if not exactly_once:
        builder.append("copy", out, [builder.view(0.0, out.dtype).broadcast(out.shape)])
    for place, piece in zip(places, pieces, strict=True):
        piece = builder.view(piece, out.dtype).broadcast(place.shape)
        if exactly_once:
            builder.append("copy", place, [piece])
        else:
            builder.append("add", place, [place, piece])
    return out


def move(builder: "TensorBuilder", op: Op, operands: Sequence[Any], options: Options) -> Any:
    # A plain number has no say in the result's type.
    views = [builder.view(x, dtype_of([x] if shape_of(x) else operands)) for x in operands]
    if op is arrays.reshape:
        shape = op.forward(np.broadcast_to(0, views[0].shape), **options).shape
        return builder.reshaped(views[0], shape)
    if len(views) == 1 and (seen := as_view(op, views[0], options)) is not None:
        return seen
    if op.each and sum(view.size for view in views) >= 8 * len(views):
        return _joined(builder, op, views, options)
    if op is arrays.index and (row := common_row([options["key"]], views[0].shape)):
        front = views[0].shape[: -len(row)]
        positions = np.arange(math.prod(front)).reshape(front)[options["key"]]
        return take(builder, builder.reshaped(views[0], (math.prod(front), *row)), positions)
    return _by_positions(builder, op, views, options)


def as_view(op: Op, x: View, options: Options) -> Any:
    """The result as another view of the same buffer, if NumPy can make it one."""
    if op is arrays.index and not any(part is ... for part in options["key"]):
        options = {"key": (*options["key"], ...)}  # Even one element then comes as a view.
    memory = np.empty(x.buffer.size, np.int8)
    result = op.forward(x.within(memory), **options)
    if not np.may_share_memory(result, memory):
        return None
    offset = result.__array_interface__["data"][0] - memory.__array_interface__["data"][0]
    return View(x.builder, x.buffer, result.shape, offset, result.strides)


def _joined(builder: "TensorBuilder", op: Op, views: Sequence[View], options: Options) -> View:
    """The transpose of joining is splitting, so the op's rule says where each part belongs."""
    shape = op.forward(*(np.empty(view.shape, np.int8) for view in views), **options).shape
    out = temporary(builder, shape, dtype_of(views))
    indices = [index for index, view in enumerate(views) if view.size]
    places = list(map(written_out, op.pull(indices, out, views, out, options)))
    return written(builder, out, places, [views[index] for index in indices])


def _by_positions(builder: "TensorBuilder", op: Op, views: Sequence[View], options: Options) -> Any:
    """Run the op on the positions of the elements, to learn where each one goes."""
    dtype, buffers = dtype_of(views), list(dict.fromkeys(view.buffer for view in views))
    copied = sum(buffer.size for buffer in buffers) * (len(buffers) > 1)
    if max(copied, *(view.size for view in views)) > max(thresholds.LARGE, 4 * len(views)):
        return None
    wholes = [View(builder, buffer, (buffer.size,)) for buffer in buffers]
    source = builder.joined(wholes, dtype) if copied else wholes[0]
    # Positions count from 1 here, so that the zeros of padding stand out.
    starts = dict(zip(buffers, accumulate((b.size for b in buffers), initial=1), strict=False))
    moved = op.evaluate([view.positions() + starts[view.buffer] for view in views], options)
    if np.size(moved) > max(2 * thresholds.LARGE, len(views)):
        return None
    taken = take(builder, source, np.asarray(moved - 1))
    return builder.view(taken, dtype) if isinstance(taken, View) else taken.astype(dtype)
