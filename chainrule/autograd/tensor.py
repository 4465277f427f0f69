"""`Tensor`: an array that remembers how it was computed.

A graph must remember the numbers it saw, and arrays can be written to. Copying each one would be
slow, so a Tensor shares its array with the graph until a user asks for `.data`. Then it hands out
a copy, and is *exposed*: from then on it is the graph that takes copies. `.grad` works alike.
"""

from collections.abc import Sequence
from typing import Any, Never, NoReturn

import numpy as np
from numpy import ndarray

from .api.numpy_protocols import make_pandas_defer
from .api.operators import ArrayArithmetic
from .api.spellings import Size, refuse_keywords
from .backward import GRADIENT_LOCK, backward
from .by_hand import backward_step
from .fast.tensor_ops import with_shortcuts
from .modes import any_mode_on, state
from .node import History, Node, clock
from .ops import Linear, Op, arrays, elementwise
from .ops.operands import (
    Array,
    Input,
    Options,
    Result,
    Shape,
    as_operand,
    dtype_of,
    holds_operands,
    real_array,
)
from .ops.shapes import spread
from .tracing import after_op

#: Linear rules read only shapes, so a large input is not worth copying for the sake of pictures.
LARGEST_SNAPSHOT = 1024


def float_copy(data: Any, dtype: Any = None) -> Array:
    array = real_array(data)
    return np.array(array, dtype=dtype or dtype_of([array]))


def _snapshot(op: Op, operands: Sequence[Any], seen: list[Any], writable: Sequence[int]) -> Any:
    """Put copies in `seen` for the arrays that could change, and return the operands to keep."""
    kept = list(operands)
    for position in writable:
        if not isinstance(op, Linear) or seen[position].size <= LARGEST_SNAPSHOT:
            seen[position] = seen[position].copy(order="K")
        if not isinstance(kept[position], Node):
            kept[position] = seen[position]
    return kept


@with_shortcuts  # They give the same nodes. Remove this line to step through the plain code.
class Tensor(Node, ArrayArithmetic):
    """An array that records what is done with it, in NumPy's spelling.

    Integers become float64, and float32 stays float32. A list of Values is stacked, and
    gradients reach them.

    Args:
        data: An array, a nested list or a number. It is copied.
        label: Its name in tables and drawings.
        requires_grad: False makes it a constant, which gets no gradient.

    >>> x = Tensor([1.0, 2.0, 3.0])
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4., 6.])
    """

    __slots__ = ("_exposed", "_grad", "_grad_exposed", "_rule_options", "_unfrozen_at")

    _data: Array
    _grad: Array | None
    _priority = 2

    def __init__(self, data: Input, label: str = "", requires_grad: bool = True) -> None:
        if isinstance(data, Node) or holds_operands(data):
            source = as_operand(data)
            seen = source.detach()._data
            history = History((source,), (seen,), np.asarray(seen), {})
            if requires_grad and source.requires_grad and state.recording:
                self._start(history.output, elementwise.identity, history)
            else:
                self._start(history.output, None, None)
            if any_mode_on:
                after_op(self, elementwise.identity, history)
        else:
            self._start(float_copy(data), None, None)
        self._frozen = not requires_grad
        self.label = label
        make_pandas_defer()

    def _start(self, data: Array, op: Op | None, history: History | None) -> None:
        self._data, self.op, self._saved = data, op, history
        self._frozen = op is None
        self._time = self._unfrozen_at = next(clock)
        self._grad = self._rule_options = None
        self._exposed = self._grad_exposed = False

    @staticmethod
    def _apply(op: Op, operands: Sequence[Any], options: Options) -> "Tensor":
        seen: list[Any] = []
        writable = []  # The positions of arrays that someone else could write to.
        tracked = False
        compute = op.on_arrays  # Plain floats need the care that `evaluate` takes.
        for operand in operands:
            value = operand
            if type(operand) is Tensor or isinstance(operand, Node):
                value = operand._data
                tracked = tracked or operand.op is not None or not operand._frozen
            if type(value) is float:
                compute = op.evaluate
            elif value is operand or operand._exposed:
                writable.append(len(seen))
            seen.append(value)

        data = compute(seen, options)
        if type(data) is not ndarray or data.dtype is not getattr(seen[0], "dtype", None):
            data = np.asarray(data, options["dtype"] if op is arrays.astype else dtype_of(seen))
        for position in writable:
            if data is seen[position] or (
                data.base is not None and np.may_share_memory(data, seen[position])
            ):
                data = data.copy()

        if writable and tracked and (not any_mode_on or state.recording):
            operands = _snapshot(op, operands, seen, writable)
        return Tensor._record(op, History(operands, seen, data, options), tracked)

    def _freeze(self, frozen: bool) -> None:
        # Some of what it did while frozen went unrecorded, so none of that may send a gradient.
        if self._frozen and not frozen:
            self._unfrozen_at = next(clock)
        self._frozen = frozen

    def backward(self, upstream: Input | None = None) -> None:
        """Find the gradient of every node that led here.

        A result with several elements needs `upstream`: the gradient that arrives at each one.
        """
        backward(self, self._seed(upstream))

    def backward_step(self) -> None:
        """Apply this node's rules alone: add its `.grad` × local to the `.grad` of each input."""
        backward_step(self)

    def _seed(self, upstream: Any = None) -> Array:
        """`upstream` as a gradient for this node; None stands for 1, if there is one element."""
        if upstream is None:
            if self._data.size != 1:
                raise ValueError(
                    f"a gradient starts from one number, but this result has shape {self.shape}; "
                    "reduce it with .sum() or .mean(), or pass an upstream gradient of that shape"
                )
            return np.array(1, self._data.dtype, ndmin=self._data.ndim)
        seed = float_copy(upstream._read() if isinstance(upstream, Node) else upstream, self.dtype)
        if seed.shape != self.shape:
            raise ValueError(
                f"upstream must have the result's shape {self.shape}, got {seed.shape}"
            )
        return seed

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._data.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._data.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return Size(self._data.size)

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64 or float32."""
        return self._data.dtype

    @property
    def data(self) -> Array:
        """The array. Writing to it does not change a graph that is already recorded."""
        data = self._read()
        if not self._exposed:
            self._data, self._exposed = data.copy(), True
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        if data is not self._data or not self._exposed:  # `t.data -= step` hands its own back.
            array = real_array(data)
            if array.shape != self.shape:
                raise ValueError(
                    f"new data must have this Tensor's shape {self.shape}, got {array.shape}; "
                    "to fill it write t.data[...] = value, and for another shape make a new Tensor"
                )
            self._set_data(float_copy(array, self.dtype))

    def _set_data(self, data: Any) -> None:
        self._data, self._exposed = np.asarray(data), False

    @property
    def grad(self) -> Array | None:
        """∂output/∂self, or None. A leaf adds up every pass; an inner node holds the latest."""
        with GRADIENT_LOCK:
            if self._grad is not None and not self._grad_exposed:
                self._grad, self._grad_exposed = np.array(self._grad), True
            return self._grad

    @grad.setter
    def grad(self, gradient: Any) -> None:
        if gradient is None:
            self._grad = None
        elif gradient is not self._grad or not self._grad_exposed:
            array = float_copy(gradient, self.dtype)
            if array.shape not in ((), self.shape):
                raise ValueError(f"a gradient must have shape {self.shape}, got {array.shape}")
            self._set_grad(spread(array, self.shape))

    def _read_grad(self) -> Any:
        return self._grad

    def _set_grad(self, gradient: Any) -> None:
        self._grad, self._grad_exposed = gradient, False

    def _clear_grad(self) -> None:
        self._grad = None

    def item(self) -> float:
        """The only element, as a plain float."""
        if self._data.size != 1:
            raise ValueError(
                f"expected one number, but this Tensor has shape {self.shape}; use .data"
            )
        return float(self._read().item())

    def copy(self) -> Result:
        """A new node with the same data, through which gradients flow; see also `detach`."""
        return elementwise.identity(self)

    def tolist(self) -> Any:
        """The data as nested lists of plain floats."""
        return self._read().tolist()

    def argmax(self, axis: int | None = None, **others: Never) -> Any:
        """Where the largest element is, as plain integers."""
        refuse_keywords("argmax", others)
        return self._read().argmax(axis)

    def argmin(self, axis: int | None = None, **others: Never) -> Any:
        """Where the smallest element is, as plain integers."""
        refuse_keywords("argmin", others)
        return self._read().argmin(axis)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._release("np.asarray() or np.array()"), dtype, copy=copy)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(
            "a Tensor cannot be changed in place, because its graph must remember it; use "
            "cr.where(mask, new, t) for a new Tensor, or t.data[key] = value to set a parameter"
        )

    def __repr__(self) -> str:
        extras = "" if self.dtype == np.float64 else f", dtype={self.dtype}"
        extras += f", label={self.label!r}" if self.label else ""
        extras += f", op={self.op}" if self.op else ""
        extras += "" if self.requires_grad else ", requires_grad=False"
        return f"Tensor({np.array2string(self._data, separator=', ', prefix='Tensor(')}{extras})"
