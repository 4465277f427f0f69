"""Values that take far less time and memory than plain ones.

A plain node keeps a `History`, which is three tuples, and each tuple is more work for Python's
cycle collector. A *compact* node has one or two inputs, and keeps them in its own slots.
A neuron's sum from `layer_loop` keeps its operands, their numbers and its result in those slots.
The operators do all of their work in one call.
"""

# The subclass is made at run time, so mypy cannot see its slots.
# mypy: disable-error-code="misc"

from collections.abc import Callable, Iterator
from itertools import repeat, starmap
from typing import Any, TypeVar

from ..modes import any_mode_on
from ..node import Edges, History, Node, clock
from ..ops import Elementwise, Op, elementwise
from ..ops.operands import NO_OPTIONS

Class = TypeVar("Class", bound=type[Node])
Method = Callable[[Any, Any], Any]

OPERATORS = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "truediv": elementwise.divide,
    "pow": elementwise.power,
}
NUMBERS = (float, int)  # NumPy's float64 is a float too.
new, new_tuple = object.__new__, tuple.__new__  # Quicker than calling the classes.


def made_fast(plain: Class) -> Class:
    """A subclass of the plain Value, with the same name, to use in its place."""
    base: Any = plain

    class Value(base):
        __slots__ = ("_right", "_right_seen", "_total")
        __doc__, __module__, __qualname__ = plain.__doc__, plain.__module__, plain.__qualname__

        op: Any
        _saved: Any
        _total: float | None  # For `float_sweep`.

        # A compact node has no History and cannot be frozen, so it uses those two slots too.
        _left, _left_seen = base._saved, base._frozen

        def __init__(self, data: float, label: str = "", *, requires_grad: bool = True) -> None:
            if type(data) is not float or type(label) is not str:
                base.__init__(self, data, label, requires_grad=requires_grad)
                return
            self._data, self.grad, self._label = data, 0.0, label
            self.op = self._saved = self._total = None
            self._frozen = not requires_grad
            self._time = next(clock)

        def _start(self, data: float, op: Op | None, history: History | None) -> None:
            self._data, self.op, self._saved, self._frozen = data, op, history, op is None
            self.grad, self._total, self._time = 0.0, None, next(clock)

        def _history(self) -> History:
            left = self._left
            fields: tuple[Any, ...]
            if type(left) is History:
                return left
            if type(left) is tuple:
                fields = left, self._left_seen, self._right_seen, NO_OPTIONS
            elif left is None:
                fields = (), (), self._data, NO_OPTIONS
            elif self._right is None:
                fields = (left,), (self._left_seen,), self._data, NO_OPTIONS
            else:
                seen = (self._left_seen, self._right_seen)
                fields = (left, self._right), seen, self._data, NO_OPTIONS
            return new_tuple(History, fields)

        @property
        def inputs(self) -> tuple[Any, ...]:
            left = self._left
            if left is None:
                return ()
            if type(left) is not tuple:
                left = left.operands if type(left) is History else (left, self._right)
            return tuple([x for x in left if type(x) is not float and isinstance(x, Node)])

        def _pull(self, upstream: float) -> Edges:
            if self.op is None:
                return []
            operands, seen, output, _ = self._history()
            op: Any = self.op
            everything = range(len(seen))
            partials = op.each(seen, output) if op.each else op.locals(everything, seen, output)
            return [
                (source, upstream * local)
                for source, local in zip(operands, partials)  # noqa: B905
                if type(source) is not float and (source.op is not None or not source._frozen)
            ]

        @property
        def data(self) -> float:
            return self._read() if any_mode_on else self._data

        @data.setter
        def data(self, data: float) -> None:
            if type(data) is float and self.op is None:
                self._data = data
            else:
                base.data.fset(self, data)

        def _set_data(self, data: float) -> None:
            if self.op is not None:
                self._saved = self._history()  # Its rules must go on seeing the old result.
            self._data = float(data)

        def _unary(self, op: Any) -> Any:
            if any_mode_on:
                return self._apply(op, (self,), NO_OPTIONS)
            node = next(blanks)
            node._left_seen = x = self._data
            try:
                node._data = float(op.on_floats(x))
            except (ArithmeticError, ValueError):
                node._data = op(x)  # inf or nan
            node.op = op
            node._left = self
            node._right = node._total = None
            node.grad = 0.0
            node._time = next(clock)
            return node

        def _apply(self, op: Op, operands: Any, options: Any) -> Any:
            """`cr.exp(x)` and `cr.maximum(a, b)` make compact nodes, as the operators do."""
            if any_mode_on or type(op) is not Elementwise or not 0 < len(op.rules) < 3:
                return base._apply(self, op, operands, options)
            if len(operands) == 1:
                return self._unary(op)
            left, right = operands
            a = left._data if type(left) is Value else left
            b = right._data if type(right) is Value else right
            if type(a) is not float or type(b) is not float:
                return base._apply(self, op, operands, options)
            return _filled(next(blanks), op, left, right, a, b)

    blanks, Value.data.__doc__ = _blanks(Value), base.data.__doc__
    for name, op in OPERATORS.items():
        method = _operator(Value, op, getattr(plain, f"__{name}__"))
        setattr(Value, f"__{name}__", method)
        setattr(Value, f"__r{name}__", _reflected(Value, op, getattr(plain, f"__r{name}__")))
    return Value  # type: ignore[return-value]


def _blanks(kind: Any) -> Iterator[Any]:
    """New objects with empty slots. Taking one from here is quicker than calling `new`."""
    return starmap(new, repeat((kind,)))


def _operator(kind: Any, op: Elementwise, plain: Method) -> Method:
    """The method for `a + b`. It leaves unusual cases to `plain`."""
    compute, blanks = op.on_floats, _blanks(kind)

    def method(left: Any, right: Any) -> Any:
        if type(right) is kind and not any_mode_on:
            b = right._data
        elif isinstance(right, NUMBERS) and not any_mode_on:
            b = right = float(right)
        else:
            return plain(left, right)
        node = next(blanks)
        node._left_seen = a = left._data
        try:
            node._data = compute(a, b)
        except (ArithmeticError, ValueError):
            node._data = op(a, b)  # inf or nan
        node.op = op
        node._left = left
        node._right = right
        node._right_seen = b
        node._total = None
        node.grad = 0.0
        node._time = next(clock)
        return node

    return method


def _reflected(kind: Any, op: Elementwise, plain: Method) -> Method:
    """The method for `2 + b`."""
    blanks = _blanks(kind)

    def method(right: Any, left: Any) -> Any:
        if any_mode_on or not isinstance(left, NUMBERS):
            return plain(right, left)
        return _filled(next(blanks), op, a := float(left), right, a, right._data)

    return method


def _filled(node: Any, op: Elementwise, left: Any, right: Any, a: float, b: float) -> Any:
    """A blank node as the result of `op` on two inputs. `_operator` has this written out."""
    try:
        node._data = float(op.on_floats(a, b))
    except (ArithmeticError, ValueError):
        node._data = op(a, b)  # inf or nan
    node.op, node._left, node._right = op, left, right
    node._left_seen, node._right_seen = a, b
    node.grad, node._total, node._time = 0.0, None, next(clock)
    return node
