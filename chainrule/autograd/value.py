"""`Value`: one number that remembers how it was computed.

Each operator does two things. It computes its result, and it notes the op, the inputs and the
numbers that it saw. The derivatives are not here: `backward` looks them up in the op table.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

from numpy import ndarray

from .arithmetic import binary
from .backward import backward
from .fast.float_sweep import NOT_COMPACT
from .modes import state, switched
from .node import History, Node, checked_label, clock
from .ops import Elementwise, Op, elementwise
from .ops.operands import Options, as_operands, real_number
from .tensor import Tensor

new = object.__new__
NO_OPTIONS: Options = {}


def operator(op: Elementwise) -> Callable[[Any, Any], Any]:
    """The method for `a + b` and its kin. Unusual cases go the long way, through `_apply`."""
    compute, the_long_way = op.on_floats, binary(op)

    def method(left: Any, right: Any) -> Any:
        if switched:
            return the_long_way(left, right)
        if type(right) is Value:
            b = right._data
            right._uses += 1
        elif isinstance(right, (float, int)):  # NumPy's float64 is a float too.
            b = right = float(right)
        else:
            return the_long_way(left, right)
        if type(left) is float:
            a = left
        else:
            a = left._data
            left._uses += 1

        node = new(Value)
        try:
            node._data = compute(a, b)
        except (ArithmeticError, ValueError):
            node._data = op(a, b)  # inf or nan
        node.op = op
        node._left = left
        node._right = right
        node._left_seen = a
        node._right_seen = b
        node.grad = 0.0
        node._uses = 0
        node._age = next(clock)
        return node

    return method


def reflected(op: Elementwise) -> Callable[[Any, Any], Any]:
    """The method for `2 + b` and its kin."""
    method, the_long_way = operator(op), binary(op, reflected=True)

    def reflected_method(right: Any, left: Any) -> Any:
        if isinstance(left, (float, int)):
            return method(float(left), right)
        return the_long_way(right, left)

    return reflected_method


class Value(Node):
    """A number that records what is done with it.

    >>> x = Value(3.0, label="x")
    >>> y = x * x + 1
    >>> y.backward()
    >>> y.data, x.grad
    (10.0, 6.0)
    """

    # A node with one or two inputs is *compact*: it keeps them in its own slots, because every
    # extra tuple is more work for Python's cycle collector. Any other keeps all of its inputs in
    # `_left`, their numbers in `_left_seen`, and its result in `_right_seen`.
    __slots__ = ("_left", "_left_seen", "_right", "_right_seen", "grad")

    #: ∂output/∂self. A leaf adds up every backward pass; an inner node holds the latest.
    grad: float
    _left: Any
    _left_seen: Any
    _right_seen: float

    _priority = 1
    shape, ndim, size = (), 0, 1

    def __init__(self, data: float, label: str = "", *, requires_grad: bool = True) -> None:
        self._data = data if type(data) is float else self._number(data)
        self.grad = 0.0
        self._notes = label if type(label) is str else checked_label(label)
        self._frozen = not requires_grad  # type: ignore[misc]
        self.op = None
        self._right = NOT_COMPACT
        self._uses = 0
        self._age = next(clock)

    __add__, __radd__ = operator(elementwise.add), reflected(elementwise.add)
    __sub__, __rsub__ = operator(elementwise.subtract), reflected(elementwise.subtract)
    __mul__, __rmul__ = operator(elementwise.multiply), reflected(elementwise.multiply)
    __truediv__, __rtruediv__ = operator(elementwise.divide), reflected(elementwise.divide)
    __pow__, __rpow__ = operator(elementwise.power), reflected(elementwise.power)

    def _unary(self, op: Op) -> Any:
        """An op of one input, such as `tanh`."""
        if switched:
            return self._apply(op, (self,), NO_OPTIONS)
        self._uses += 1
        node = new(Value)
        node._left_seen = x = self._data
        try:
            node._data = float(op.on_floats(x))  # type: ignore[attr-defined]
        except (ArithmeticError, ValueError):
            node._data = op(x)
        node.op = op
        node._left = self
        node._right = None
        node.grad = 0.0
        node._uses = 0
        node._age = next(clock)
        return node

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """Any op on any operands: the general form of what `operator` does."""
        if options or not isinstance(op, Elementwise):
            return Tensor._apply(op, operands, options)
        seen = []
        for operand in operands:
            if isinstance(operand, Value):
                seen.append(operand._data)
                operand._uses += 1
            elif type(operand) is float:
                seen.append(operand)
            elif isinstance(operand, (Tensor, ndarray)):
                return Tensor._apply(op, as_operands(operands), options)
            else:
                return op(*as_operands(operands))
        try:
            data = float(op.on_floats(*seen))
        except (ArithmeticError, ValueError):
            data = op(*seen)
        if switched and not state.recording:
            node = Value(data, requires_grad=False)
        else:
            node = Value._make(data, op, (operands, seen, data, options))
        if switched:
            node._notify(op, operands, seen, options)
        return node

    @classmethod
    def _make(cls, data: Any, op: Op | None, history: Any) -> Self:
        if op is None:
            return cls(data, requires_grad=False)
        node = new(cls)
        operands, seen, output, _ = history
        if op.each or len(operands) > 2:
            node._left, node._right = operands, NOT_COMPACT
            node._left_seen, node._right_seen = seen, output
        elif len(operands) == 2:
            node._left, node._right = operands
            node._left_seen, node._right_seen = seen
        else:
            node._left, node._right = operands[0], None
            node._left_seen = seen[0]
        node._data, node.op, node.grad = output, op, 0.0
        node._uses, node._age, node._notes = 0, next(clock), ""
        return node

    def history(self) -> History:
        if self.op is None:
            return History((), (), self._data, NO_OPTIONS)
        if self._right is NOT_COMPACT:
            return History(self._left, self._left_seen, self._right_seen, NO_OPTIONS)
        if self._right is None:
            return History((self._left,), (self._left_seen,), self._data, NO_OPTIONS)
        operands, seen = (self._left, self._right), (self._left_seen, self._right_seen)
        return History(operands, seen, self._data, NO_OPTIONS)

    def rewire(self, operands: Sequence[Any]) -> None:
        """Point at other nodes, which hold the same numbers. The caller counts their uses."""
        _, self._left_seen, self._right_seen, _ = self.history()
        self._left, self._right = operands, NOT_COMPACT

    def backward(self, upstream: float = 1.0) -> None:
        """Find ∂self/∂node for every node that led here, and put it in that node's `.grad`."""
        backward(self, real_number(upstream))

    @property
    def data(self) -> float:
        """The number. Writing to it does not change a graph that is already recorded."""
        return self.peek()  # type: ignore[no-any-return]

    @data.setter
    def data(self, data: float) -> None:
        self.rebind(real_number(data))

    def rebind(self, data: Any) -> None:
        if self._right is not NOT_COMPACT and data != self._data:
            self.rewire(self.history().operands)  # Its rules must go on seeing the old result.
        self._data = float(data)

    def item(self) -> float:
        return self.data

    def peek_grad(self) -> Any:
        return self.grad

    def rebind_grad(self, gradient: Any) -> None:
        self.grad = gradient

    def __eq__(self, other: object) -> Any:
        """Two Values are equal only if they are the same node, so `p in parameters` is right."""
        return self is other if isinstance(other, Value) else self._equals(other)

    def __ne__(self, other: object) -> Any:
        return self is not other if isinstance(other, Value) else self._differs(other)

    _equals, _differs = Tensor.__eq__, Tensor.__ne__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"


# A leaf has no inputs, so one of their slots is free to say whether it is frozen.
Value._frozen = Value._left  # type: ignore[misc]
