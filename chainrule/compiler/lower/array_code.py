"""Instructions for ops on arrays.

Reshaping, transposing and slicing cost nothing: they only make another view of a buffer. Work on
constants alone never gets here, as the ops compute it at once, and repeated work is done once.
"""

import math
import operator
import pickle
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, product
from typing import Any

import numpy as np

from ...autograd.ops import TABLE, Linear, Op
from ...autograd.ops.elementwise import sqrt, where
from ...autograd.ops.operands import FLOAT64, Options, Shape, dtype_of, shape_of
from ..trace import indexing
from . import move_code, product_code, thresholds, window_code
from .instructions import Buffer, Call, Instruction, View, constant, inverse, temporary
from .symbolic import Builder, common_shape, single_number

#: The ops that the machine has a kernel for, apart from arithmetic and reductions. Each function
#: takes the builder, the operands and the options, and gives None to leave the op to NumPy.
KERNELS: dict[str, Any] = {
    "astype": lambda builder, x, dtype: builder.view(x, dtype),
    "matmul": product_code.matmul,
    "outer": product_code.outer,
    "einsum": product_code.einsum,
    "take": move_code.take,
    "put": move_code.put,
    "lookup": move_code.lookup,
    "add_rows": move_code.add_rows,
    "scatter": move_code.scatter,
    "unfold": window_code.unfold,
    "fold": window_code.fold,
}


class TensorBuilder(Builder):
    """Collects the instructions of a program, in the order in which they run."""

    def __init__(self) -> None:
        super().__init__()
        self.instructions: list[Instruction] = []
        self.origin = ("forward", "")
        self.known: dict[Any, View] = {}
        self.calls: dict[Any, Call] = {}
        #: The instruction that fills each buffer, unless several do.
        self.makers: dict[Buffer, Instruction] = {}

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
            self.makers[out.buffer] = self.instructions[-1]
        return self.known[key]

    def require(self, verdict: Any, error: Any, operands: Sequence[Any]) -> None:
        """Raise `error(*operands)` unless the verdict is true everywhere."""
        if isinstance(verdict, View):  # A check of constants has passed already.
            inputs = [self.dense(verdict), *map(self.view, operands)]
            self.append("check", None, inputs, Call("check", error, may_raise=True))

    def constant(self, value: Any, dtype: Any) -> View:
        key = (dtype, np.shape(value), np.asarray(value, dtype).tobytes())
        if key not in self.known:
            self.known[key] = constant(self, value, dtype)
        return self.known[key]

    def view(self, x: Any, dtype: Any = None) -> View:
        """Any operand as a view, converted to `dtype` if there is one."""
        if not isinstance(x, View):
            dtype, x = dtype or dtype_of([x]), np.asarray(x)
            distinct = x[(*(slice(None if stride else 1) for stride in x.strides), ...)]
            number = single_number(distinct)
            return self.constant(distinct if number is None else number, dtype).broadcast(x.shape)
        if dtype is None or (x.dtype == dtype and not x.weak):
            return x
        if x.buffer.dtype == dtype:
            return x.resized(x.shape)
        part = self.dense(x.distinct())
        converted: View = self.emit("convert", part.shape, dtype, [part])
        return converted.broadcast(x.shape)

    def dense(self, x: View) -> View:
        if x.dense:
            return x
        if x.buffer.constant and x.buffer.data is not None:
            return self.constant(x.within(x.buffer.data), x.buffer.dtype)
        return self.emit("copy", x.shape, x.buffer.dtype, [x])  # type: ignore[no-any-return]

    def reshaped(self, x: View, shape: Shape) -> View:
        """A view if that is possible, and else a copy."""
        seen: View | None = x.reshaped(shape)
        return self.dense(x).reshaped(shape) if seen is None else seen

    def joined(self, parts: Sequence[Any], dtype: Any, into: View | None = None) -> View:
        """All of the elements of `parts` in one vector."""
        views = [self.view(part, dtype) for part in parts if math.prod(shape_of(part))]
        starts = list(accumulate((view.size for view in views), initial=0))
        out = temporary(self, (starts[-1],), dtype) if into is None else into
        for start, view in zip(starts, views, strict=False):
            self.append("copy", View(self, out.buffer, view.shape, out.offset + start), [view])
        return out

    def apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if (op.table is TABLE or op.table is indexing.ROWS) and op.name in KERNELS:
            result = KERNELS[op.name](self, *operands, **options)
            return self.fall_back(op, operands, options) if result is None else result
        return super().apply(op, operands, options)

    def arithmetic(self, name: str, operands: Sequence[Any]) -> Any:
        whole, dtype = common_shape(operands), dtype_of(operands)
        if 0 in whole:
            return np.zeros(whole, dtype)
        exponent = single_number(operands[1]) if name == "power" and whole else None
        if exponent and abs(exponent) <= 4 and (2 * exponent).is_integer():
            return _small_power(self.view(operands[0], dtype), exponent).broadcast(whole)
        inputs = [self.view(x, dtype).broadcast(whole) for x in operands]
        # Along an axis where every operand repeats, so does the result.
        moving = map(any, zip(*(x.strides for x in inputs), strict=True))
        shape = tuple([size if moves else 1 for size, moves in zip(whole, moving, strict=True)])
        inputs = inputs if shape == whole else [x.resized(shape) for x in inputs]
        usual, order = list(range(len(shape))), _layout(inputs)
        inputs = inputs if order == usual else [x.transposed(order) for x in inputs]
        if math.prod(shape) >= thresholds.BY_NUMPY.get(name, math.inf):
            out = self.by_numpy(TABLE[name], inputs)
        else:
            weak = all(getattr(x, "dtype", None) is None for x in operands)
            out = self.emit(name, inputs[0].shape, None if weak else dtype, inputs)
        out = out if order == usual else out.transposed(inverse(order))
        return out if shape == whole else out.broadcast(whole)

    def by_numpy(self, op: Op, inputs: Sequence[View]) -> Any:
        if not isinstance(op.forward, np.ufunc):
            return self.fall_back(op, inputs, {})
        return self.emit(
            "call", inputs[0].shape, inputs[0].dtype, inputs, Call(op.name, op.forward)
        )

    def reduce(self, name: str, x: Any, axes: tuple[int, ...]) -> Any:
        if name == "add" and (total := product_code.summed(self, x, axes)) is not None:
            return total
        order, dtype = x.order, dtype_of([x])
        x, axes = self.view(x, dtype).transposed(order), tuple(sorted(map(order.index, axes)))
        while axes:  # Neighbouring axes go together.
            first = last = axes[-1]
            while first - 1 in axes:
                first -= 1
            before, middle, after = x.shape[:first], x.shape[first : last + 1], x.shape[last + 1 :]
            sizes = (math.prod(before), math.prod(middle), math.prod(after))
            if 1 < sizes[1] <= thresholds.FEW_SLICES and not x.dense:  # It saves a copy.
                keys = product(*([slice(i, i + 1) for i in range(size)] for size in middle))
                parts = (x[(*[slice(None)] * first, *key)] for key in keys)
                x = reduce(lambda a, b: self.arithmetic(name, (a, b)), parts)
            elif sizes[1] > 1:
                shape = (*before, *[1] * len(middle), *after)
                x = self.emit("reduce", shape, dtype, [self.dense(x)], (name, sizes))
            axes = axes[: -len(middle)]
        return x.transposed(inverse(order))

    def move(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        moved = move_code.move(self, op, operands, options)
        return self.fall_back(op, operands, options) if moved is None else moved

    def fall_back(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """Have NumPy run the op's forward function, as it does for a Tensor."""

        def function(*values: Any) -> Any:
            return np.transpose(op.kernel(*values, **options), order)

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


def _layout(inputs: Sequence[View]) -> list[int]:
    """The order of a result's axes in memory. As in NumPy, it follows the operands if it can."""
    usual = list(range(len(inputs[0].shape)))
    if all(x.dense or not any(x.strides) for x in inputs):
        return usual
    if product_code.is_narrow(inputs[0].shape):
        return usual[::-1]
    return next((x.order for x in inputs if x.transposed(x.order).dense), usual)


def _small_power(x: Any, exponent: float) -> Any:
    """A whole or half power, as products: they take a line at a time, and C's power does not."""
    if not exponent.is_integer():
        x = where(x == -math.inf, math.inf, x) + 0.0  # For such a power, −∞ and −0 have no sign.
    factors = [x] * int(abs(exponent)) + [sqrt(x)] * (not exponent.is_integer())
    return reduce(operator.mul, [1.0 / factor for factor in factors] if exponent < 0 else factors)


def _sample(x: Any, op: Op) -> Any:
    """An input that any op accepts: zeros are valid indices, and an identity has an inverse."""
    if not isinstance(x, View):
        return x
    zeros = np.zeros(x.shape, x.buffer.dtype)
    if op.name in ("solve", "inv", "cholesky") and x.ndim > 1:
        return zeros + np.eye(x.shape[-2], x.shape[-1])
    return zeros
