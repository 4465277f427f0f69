"""Instructions for ops on arrays.

Reshaping, transposing and slicing cost nothing: they only make another view of a buffer. Work on
constants alone never gets here, as the ops compute it at once, and repeated work is done once.
"""

import math
import pickle
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from ...autograd.ops import TABLE, Linear, Op, arrays
from ...autograd.ops.operands import FLOAT64, Options, Shape, dtype_of, shape_of
from ...autograd.ops.shapes import shaped
from ..runtime.machine import LINE
from ..trace import indexing
from .instructions import Buffer, Call, Instruction, View, constant, inverse, temporary
from .symbolic import Builder

#: Above this many elements, NumPy's loops save more time than a return to Python costs.
LARGE = 8192
#: NumPy reduces rows of this length faster, and the machine is faster for shorter ones.
LONG_ROW = 64
#: NumPy has vector code for these functions, where the machine takes one element at a time.
VECTORISED = {"power", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh", "arctan2"}
WORTH_VECTORISING = 400
#: The machine does products of up to this many multiplications, and NumPy's BLAS the rest.
SMALL_PRODUCT = 64**3


class TensorBuilder(Builder):
    """Collects the instructions of a program, in the order in which they run."""

    def __init__(self) -> None:
        super().__init__()
        self.instructions: list[Instruction] = []
        self.origin = ("forward", "")
        self.known: dict[Any, View] = {}
        self.calls: dict[Any, Call] = {}

    def append(self, name: str, out: Any, inputs: Sequence[View], settings: Any = None) -> Any:
        self.instructions.append(Instruction(name, out, tuple(inputs), settings, self.origin))
        return out

    def emit(
        self, name: str, shape: Shape, dtype: Any, inputs: Sequence[View], settings: Any = None
    ) -> Any:
        """The result of an instruction, which is added unless the program has it already."""
        if 0 in shape:
            return np.zeros(shape, dtype)
        key = (name, shape, dtype, settings, *(view.key for view in inputs))
        if key not in self.known:
            out = temporary(self, shape, dtype or FLOAT64, weak=dtype is None)
            self.known[key] = self.append(name, out, inputs, settings)
        return self.known[key]

    def view(self, x: Any, dtype: Any = None) -> View:
        """Any operand as a view, converted to `dtype` if there is one."""
        if not isinstance(x, View):
            dtype, x = dtype or dtype_of([x]), np.asarray(x)
            distinct = x[(*(slice(None if stride else 1) for stride in x.strides), ...)]
            key = (dtype, distinct.shape, distinct.astype(dtype).tobytes())
            if key not in self.known:
                self.known[key] = constant(self, distinct, dtype)
            return self.broadcast(self.known[key], x.shape)
        if dtype is None or (x.dtype == dtype and not x.weak):
            return x
        if x.buffer.dtype == dtype:
            return View(self, x.buffer, x.shape, x.offset, x.strides)
        return self.emit("convert", x.shape, dtype, [self.dense(x)])  # type: ignore[no-any-return]

    def dense(self, x: View) -> View:
        return x if x.dense else self.emit("copy", x.shape, x.buffer.dtype, [x])

    def broadcast(self, x: View, shape: Shape) -> View:
        """`x` broadcast to `shape`."""
        own = [stride * (size > 1) for size, stride in zip(x.shape, x.strides, strict=True)]
        strides = (*[0] * (len(shape) - len(own)), *own)
        return View(self, x.buffer, shape, x.offset, strides)

    def joined(self, parts: Sequence[Any], dtype: Any, into: View | None = None) -> View:
        """All of the elements of `parts` in one vector."""
        views = [self.view(part, dtype) for part in parts if math.prod(shape_of(part))]
        starts = list(accumulate((view.size for view in views), initial=0))
        out = temporary(self, (starts[-1],), dtype) if into is None else into
        for start, view in zip(starts, views, strict=False):
            self.append("copy", View(self, out.buffer, view.shape, out.offset + start), [view])
        return out

    def apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        name = op.name if op.table is TABLE or op.table is indexing.ROWS else None
        if name == "astype":
            return self.view(operands[0], options["dtype"])
        if name == "matmul" and not all(x.size for x in operands):
            return op(*(np.zeros(x.shape, x.dtype) for x in operands))
        if name == "matmul":
            return self.matmul(*(self.view(x, dtype_of(operands)) for x in operands))
        if name == "outer":
            return shaped(operands[0], (*operands[0].shape, 1)) * operands[1]
        if name == "take":
            return self.take(self.view(operands[0]), operands[1])
        if name == "put":
            return self.put(self.view(operands[0]), operands[1], (options["size"],))
        if name == "scatter" and math.prod(options["shape"]) <= LARGE:
            places = np.arange(math.prod(options["shape"])).reshape(options["shape"])
            positions = np.concatenate([np.ravel(places[key]) for key in options["keys"]])
            return self.put(self.joined(operands, dtype_of(operands)), positions, options["shape"])
        return super().apply(op, operands, options)

    def arithmetic(self, name: str, operands: Sequence[Any]) -> Any:
        shape, dtype = np.broadcast_shapes(*map(shape_of, operands)), dtype_of(operands)
        if 0 in shape:
            return np.zeros(shape, dtype)
        inputs = [self.broadcast(self.view(x, dtype), shape) for x in operands]
        usual = range(len(shape))[:: -1 if _is_narrow(shape) else 1]
        # As in NumPy, the result is laid out like the operands, so transposed ones need no copy.
        order = next((x.order for x in inputs if x.transposed(x.order).dense), usual)
        inputs = [x.transposed(order) for x in inputs]
        if name in VECTORISED and math.prod(shape) >= WORTH_VECTORISING:
            out = self.emit("call", inputs[0].shape, dtype, inputs, Call(name, getattr(np, name)))
        else:
            weak = all(getattr(x, "dtype", None) is None for x in operands)
            out = self.emit(name, inputs[0].shape, None if weak else dtype, inputs)
        return out.transposed(inverse(order))

    def reduce(self, name: str, x: Any, axes: tuple[int, ...]) -> Any:
        order, dtype = x.order, dtype_of([x])
        x, axes = self.view(x, dtype).transposed(order), tuple(sorted(map(order.index, axes)))
        while axes:  # Neighbouring axes go together.
            first = last = axes[-1]
            while first - 1 in axes:
                first -= 1
            before, middle, after = x.shape[:first], x.shape[first : last + 1], x.shape[last + 1 :]
            sizes = (math.prod(before), math.prod(middle), math.prod(after))
            shape, together = (*before, *[1] * len(middle), *after), tuple(range(first, last + 1))
            if x.size > LARGE and sizes[1] >= LONG_ROW and sizes[2] == 1:
                x = self.emit("call", shape, dtype, [x], _long_reduction(name, together))
            elif sizes[1] > 1:
                x = self.emit("reduce", shape, dtype, [self.dense(x)], (name, sizes))
            axes = axes[: -len(together)]
        return x.transposed(inverse(order))

    def matmul(self, a: Any, b: Any) -> Any:
        if b.ndim == 1:
            return (a @ b[:, None])[..., 0]
        if a.ndim == 1:
            return (a[None] @ b)[..., 0, :]
        shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
        # The machine works in blocks, so a thin matrix takes as long as a thicker one.
        work = max(shape[-2], 4) * a.shape[-1] * max(shape[-1], LINE // a.dtype.itemsize)
        if len(shape) == 2 and work <= SMALL_PRODUCT:
            if _is_narrow(shape):
                return self.emit("matmul", shape[::-1], a.dtype, [b.T, a.T]).T
            return self.emit("matmul", shape, a.dtype, [a, b])
        a, b = (x if _suits_blas(x) else self.dense(x) for x in (a, b))
        return self.emit("call", shape, a.dtype, [a, b], Call("matmul", np.matmul))

    def take(self, x: View, positions: Any) -> Any:
        """The elements at `positions` in the flattened `x`, and zero for a position of −1."""
        inputs = [self.dense(x), self.dense(self.view(positions, FLOAT64))]
        return self.emit("take", shape_of(positions), x.buffer.dtype, inputs)

    def put(self, x: View, positions: Any, shape: Shape) -> Any:
        """Zeros, with each element of `x` added at its position."""
        inputs = [self.dense(x), self.dense(self.view(positions, FLOAT64))]
        return self.emit("put", shape, x.buffer.dtype, inputs)

    def move(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """Run the op on the positions of the elements, to learn where each one goes."""
        dtype = dtype_of(operands)
        views = [self.view(x) for x in operands]
        if op is arrays.reshape:
            views = [self.dense(views[0])]
        if len(views) == 1 and (seen := self.as_view(op, views[0], options)) is not None:
            return seen
        buffers = list(dict.fromkeys(view.buffer for view in views))
        copied = sum(buffer.size for buffer in buffers) * (len(buffers) > 1)
        if max(copied, *(view.size for view in views)) > max(LARGE, 4 * len(views)):
            return self.fall_back(op, operands, options)
        wholes = [View(self, buffer, (buffer.size,)) for buffer in buffers]
        source = self.joined(wholes, dtype) if copied else wholes[0]
        # Positions count from 1 here, so that the zeros of padding stand out.
        starts = dict(zip(buffers, accumulate((b.size for b in buffers), initial=1), strict=False))
        moved = op.evaluate([view.positions() + starts[view.buffer] for view in views], options)
        if np.size(moved) > max(2 * LARGE, len(views)):
            return self.fall_back(op, operands, options)
        taken = self.take(source, np.asarray(moved - 1))
        return self.view(taken, dtype) if isinstance(taken, View) else taken.astype(dtype)

    def as_view(self, op: Op, x: View, options: Options) -> Any:
        """The result as another view of the same buffer, if NumPy can make it one."""
        if op is arrays.index and not any(part is ... for part in options["key"]):
            options = {"key": (*options["key"], ...)}  # Even one element then comes as a view.
        memory = np.empty(x.buffer.size, np.int8)
        result = op.forward(x.within(memory), **options)
        if not np.may_share_memory(result, memory):
            return None
        offset = result.__array_interface__["data"][0] - memory.__array_interface__["data"][0]
        return View(self, x.buffer, result.shape, offset, result.strides)

    def fall_back(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """Have NumPy run the op's forward function, as it does for a Tensor."""

        def function(*values: Any) -> Any:
            return np.transpose(op.forward(*values, **options), order)

        sample = np.asarray(op.evaluate([_sample(x, op) for x in operands], options))
        order = sorted(range(sample.ndim), key=lambda axis: -abs(sample.strides[axis]))
        key = (op, pickle.dumps(options), *order)  # So that repeated work is recognised.
        call = Call(op.name, function, may_raise=not isinstance(op, Linear), allocates=True)
        call = self.calls.setdefault(key, call)
        inputs = list(map(self.view, operands))
        out = self.emit("call", sample.transpose(order).shape, dtype_of(operands), inputs, call)
        return out.transpose(inverse(order))

    def output(self, x: Any, dtype: Any, name: str, port: int) -> Buffer:
        """A buffer that holds just `x`, and is a new array in each call."""
        x = self.view(x, dtype)
        buffer: Buffer = x.buffer
        if not x.dense or x.size != buffer.size or not buffer.is_temporary:
            buffer = self.joined([x], dtype).buffer
        buffer.name, buffer.port = name, port
        return buffer


def _is_narrow(shape: Shape) -> bool:
    """Such a matrix, like a batch of two logits, is best kept by columns: long loops are quick."""
    return len(shape) == 2 and shape[1] <= 4 and shape[0] >= 16


def _suits_blas(x: View) -> bool:
    """Whether the rows or the columns are dense. Otherwise NumPy falls back on a slow loop."""
    strides = [step for size, step in zip(x.shape[-2:], x.strides[-2:], strict=True) if size > 1]
    return min(strides, default=1) == 1


def _sample(x: Any, op: Op) -> Any:
    """An input that any op accepts: zeros are valid indices, and an identity has an inverse."""
    if not isinstance(x, View):
        return x
    zeros = np.zeros(x.shape, x.buffer.dtype)
    if op.name in ("solve", "inv", "cholesky") and x.ndim > 1:
        return zeros + np.eye(x.shape[-2], x.shape[-1])
    return zeros


@cache
def _long_reduction(name: str, axes: tuple[int, ...]) -> Call:
    reduce = getattr(np, name).reduce
    return Call(f"reduce_{name}", lambda x, out: reduce(x, axes, out=out, keepdims=True))
