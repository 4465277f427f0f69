"""`Value`: one number that remembers how it was computed.

Each operator does two things. It computes its result, and it notes the op, the inputs and the
numbers that it saw. The derivatives are not here: `backward` looks them up in the op table.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

from .arithmetic import binary
from .backward import NOT_COMPACT, Edges, backward
from .modes import state, switched
from .node import History, Node, clock
from .ops import Elementwise, Op, elementwise
from .ops.operands import Options, real_number
from .tensor import Tensor

new = object.__new__
NO_OPTIONS: Options = {}


def operator(op: Elementwise, reflected: bool = False) -> Callable[["Value", Any], Any]:
    """The method for `a + b` and its kin. Unusual cases go the long way, through `_apply`."""
    compute, the_long_way = op.on_floats, binary(op, reflected)

    def method(self: "Value", other: Any) -> Any:
        if switched:
            return the_long_way(self, other)
        if type(other) is Value:
            number = other._data
            other._uses += 1
        elif type(other) is float or type(other) is int:
            number = other = float(other)
        else:
            return the_long_way(self, other)
        self._uses += 1

        node = new(Value)
        if reflected:
            node._left, node._left_seen = other, number
            node._right, node._right_seen = self, self._data
        else:
            node._left, node._left_seen = self, self._data
            node._right, node._right_seen = other, number
        try:
            node._data = compute(node._left_seen, node._right_seen)
        except (ArithmeticError, ValueError):
            node._data = op(node._left_seen, node._right_seen)  # inf or nan
        node.op = op
        node.grad = 0.0
        node._uses = 0
        node._age = next(clock)
        return node

    return method


class Value(Node):
    """A number that records what is done with it.

    >>> x = Value(3.0, label="x")
    >>> y = x * x + 1
    >>> y.backward()
    >>> y.data, x.grad
    (10.0, 6.0)
    """

    # A node with one or two inputs is *compact*: it keeps them in its own slots, because every
    # extra tuple is more work for Python's cycle collector. Any other keeps a History in `_left`.
    __slots__ = ("_left", "_left_seen", "_right", "_right_seen", "grad")

    #: ∂output/∂self. A leaf adds up every backward pass; an inner node holds the latest.
    grad: float
    _left: Any
    _left_seen: float
    _right_seen: float

    _priority = 1
    shape, ndim, size = (), 0, 1

    def __init__(self, data: float, label: str = "", *, requires_grad: bool = True) -> None:
        self._data = data if type(data) is float else real_number(data)
        self.grad = 0.0
        self._label = str(label)
        self._frozen = not requires_grad
        self.op = None
        self._right = NOT_COMPACT
        self._uses = 0
        self._age = next(clock)

    __add__, __radd__ = operator(elementwise.add), operator(elementwise.add, True)
    __sub__, __rsub__ = operator(elementwise.subtract), operator(elementwise.subtract, True)
    __mul__, __rmul__ = operator(elementwise.multiply), operator(elementwise.multiply, True)
    __truediv__, __rtruediv__ = operator(elementwise.divide), operator(elementwise.divide, True)
    __pow__, __rpow__ = operator(elementwise.power), operator(elementwise.power, True)

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if not isinstance(op, Elementwise):
            return Tensor._apply(op, operands, options)
        seen = []
        tracked = False
        for operand in operands:
            if type(operand) is float:
                seen.append(operand)
            elif isinstance(operand, Value):
                seen.append(operand._data)
                operand._uses += 1
                tracked = tracked or operand.requires_grad
            else:
                return Tensor._apply(op, operands, options)
        data = op.evaluate(seen, options)
        if tracked and (not switched or state.recording):
            node = Value._make(data, op, History(operands, seen, data, NO_OPTIONS))
        else:
            node = Value._make(data, None, None)
        if switched:
            node._notify(op, operands, seen, options)
        return node

    @classmethod
    def _make(cls, data: Any, op: Op | None, history: History | None) -> Self:
        if op is None or history is None:
            return cls(data, requires_grad=False)
        node = new(cls)
        operands, seen, node._data, _ = history
        if op.each or len(operands) > 2:
            node._left, node._right = history, NOT_COMPACT
        elif len(operands) == 2:
            (node._left, node._right), (node._left_seen, node._right_seen) = operands, seen
        else:
            node._left, node._left_seen, node._right = operands[0], seen[0], None
        node.op, node.grad, node._uses, node._age, node._call = op, 0.0, 0, next(clock), None
        return node

    def history(self) -> History:
        if self.op is None:
            return History((), (), self._data, NO_OPTIONS)
        if self._right is NOT_COMPACT:
            return self._left  # type: ignore[no-any-return]
        if self._right is None:
            return History((self._left,), (self._left_seen,), self._data, NO_OPTIONS)
        operands, seen = (self._left, self._right), (self._left_seen, self._right_seen)
        return History(operands, seen, self._data, NO_OPTIONS)

    def backward(self, upstream: float = 1.0) -> None:
        """Find ∂self/∂node for every node that led here, and put it in that node's `.grad`."""
        backward(self, real_number(upstream))

    def pull(self, upstream: Any) -> Edges:
        op: Any = self.op
        operands, seen, output, _ = self.history()
        partials = op.each(seen, output) if op.each else op.locals(range(len(seen)), seen, output)
        return [
            (operand, upstream * local if upstream and local else 0.0)
            for operand, local in zip(operands, partials, strict=True)
            if type(operand) is not float
        ]

    @property
    def data(self) -> float:
        """The number. Writing to it does not change a graph that is already recorded."""
        return self.peek()  # type: ignore[no-any-return]

    @data.setter
    def data(self, data: float) -> None:
        self.rebind(real_number(data))

    def rebind(self, data: Any) -> None:
        if self._right is not NOT_COMPACT:  # Its rules must go on seeing the old result.
            self._left, self._right = self.history(), NOT_COMPACT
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
