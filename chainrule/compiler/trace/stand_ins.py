"""Nodes that stand in for plain numbers and arrays while a function is traced.

The arguments of a step change from call to call, and so does a comparison of nodes. Ops on them
must be seen, so they have to be nodes, but they must act as they do when the function runs eagerly.
A program computes with floats only. Where Python or NumPy would raise an error or overflow, and a
float would not, a stand-in adds a check that runs in every call.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._support import trees
from ...autograd.effects import require
from ...autograd.modes import no_grad, state
from ...autograd.node import Node
from ...autograd.ops import Op, arrays, elementwise, linalg
from ...autograd.ops.operands import Options, dtype_of
from ...autograd.ops.roles import MOVES
from ...autograd.tensor import Tensor
from ...autograd.value import Value
from ..errors import CompileError, error_here
from ..guards.arguments import MAX_EXACT_INTEGER
from . import indexing
from .recording import Trace

Function = Callable[..., Any]


def stand_in(data: Any, from_numpy: bool = False) -> Any:
    """A new stand-in for an array, or for a float that is Python's or else one of NumPy's."""
    if type(data) is not float:
        return ArrayStandIn._make(data)
    return (NumpyFloatStandIn if from_numpy else FloatStandIn)(data, requires_grad=False)


def _tracer() -> Any:
    return state.tracer or StandInTrace()


def _no_real_nodes(operands: Sequence[Any]) -> bool:
    return all(getattr(item, "_stands_in", True) for item in operands)


def _as_stand_in(result: Any, operands: Sequence[Any] = (), dtype: Any = None) -> Any:
    """Turn a new node into a stand-in, unless one of its operands was a real node."""
    if not _no_real_nodes(operands):
        return result
    if not isinstance(result, Value):
        result.__class__ = ArrayStandIn
        result._data = result._data.astype(result.dtype if dtype is None else dtype, copy=False)
    elif any(isinstance(item, NumpyFloatStandIn) for item in operands):
        result.__class__ = NumpyBoolStandIn if dtype is bool else NumpyFloatStandIn
    else:
        result.__class__ = BoolStandIn if dtype is bool else FloatStandIn
    return result


def _for_graph(operands: Sequence[Any]) -> Sequence[Any]:
    return operands if _no_real_nodes(operands) else list(map(_tracer().ordinary, operands))


def _hash(node: Node) -> int:
    """A lookup in a dict or a set depends on the number, so it counts as reading it."""
    if not node.shape:  # type: ignore[attr-defined]
        node._read()
    return object.__hash__(node)


def _make_real_node(node: Any, wanted: bool) -> None:
    """`grad`, `jacobian` and `hessian` make a variable by asking for its gradient."""
    node.__class__ = Value if isinstance(node, Value) else Tensor
    node.requires_grad = wanted


def _check(holds: Function, problem: str, *operands: Any) -> None:
    """Raise `problem` now or in any later call, unless `holds`. It names the user's line."""
    message = str(error_here(problem))
    try:
        require(holds, lambda *_: CompileError(message), *operands)
    except CompileError:
        _tracer().refuse(problem)


def _check_divisor(divisor: Any) -> None:
    _check(lambda x: x != 0.0, "the function divides a plain number by zero", divisor)


def _reflected(method: Function) -> Function:
    return lambda self, other: method(other, self)


# % and //, which only plain numbers have. The machine leaves them to NumPy.

REMAINDER = Op("remainder", np.remainder, elementwise.zero, elementwise.zero, table=indexing.ROWS)
FLOOR_DIVIDE = Op("floor_divide", np.floor_divide, *REMAINDER.rules, table=indexing.ROWS)


def _floor_op(op: Op) -> Function:
    def divide(a: Any, b: Any) -> Any:
        if not _no_real_nodes((a, b)):
            raise TypeError(f"{op.name} is not an op")
        _check_divisor(b)
        return op(a, b)

    return divide


# Numbers


def _divide(a: Any, b: Any) -> Any:
    if _are_python_numbers(a, b):
        _check_divisor(b)
    return elementwise.divide(a, b)


def _power(a: Any, b: Any) -> Any:
    result = elementwise.power(a, b)
    if _are_python_numbers(a, b):
        _check(
            lambda a, b, y: (abs(y) < np.inf) >= (abs(a) < np.inf) * (abs(b) < np.inf),
            "a power of plain numbers is not a finite real number, as with 0 ** -1 or (-1) ** 0.5",
            *(a, b, result),
        )
    return result


def _are_python_numbers(*operands: Any) -> bool:
    """Python raises an error where NumPy, and an op on nodes, give inf or nan."""
    return all(type(item) in (FloatStandIn, BoolStandIn, float, int, bool) for item in operands)


class FloatStandIn(Value):
    """Stands in for a Python number."""

    __slots__ = ()
    _priority, _stands_in = 2.5, True  # type: ignore[assignment]  # Between Tensors and arrays.
    requires_grad = property(lambda self: False, _make_real_node)
    __eq__, __ne__, __hash__ = Tensor.__eq__, Tensor.__ne__, _hash

    __truediv__, __rtruediv__ = _divide, _reflected(_divide)
    __pow__, __rpow__ = _power, _reflected(_power)
    __mod__, __floordiv__ = _floor_op(REMAINDER), _floor_op(FLOOR_DIVIDE)
    __rmod__, __rfloordiv__ = _reflected(__mod__), _reflected(__floordiv__)

    def _as_number(self) -> float:
        """For `cr.Value(x)`. The trace knows the new Value by this float, which is a new object."""
        number, trace = self._data * 1.0, _tracer()
        trace.stand_in_floats[id(number)] = [trace.operand(self), number]
        return number

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if not _no_real_nodes(operands):
            return Value._apply(self, op, _for_graph(operands), options)
        with no_grad():
            return _as_stand_in(Value._apply(self, op, operands, options), operands)


class NumpyFloatStandIn(FloatStandIn):
    """Stands in for one of NumPy's numbers, such as an element of an array."""

    __slots__ = ()


def _logic(op: Op) -> Any:
    def method(self: "BoolStandIn", other: Any) -> Any:
        if isinstance(other, BoolStandIn | bool | np.bool_):
            return _as_stand_in(op(self, other), (self, other), bool)
        return NotImplemented

    return method


def _are_numpy_booleans(a: Any, b: Any) -> bool:
    """Python adds and multiplies booleans as numbers, but for NumPy these mean "or" and "and"."""
    from_numpy = any(isinstance(x, NumpyBoolStandIn | np.bool_) for x in (a, b))
    return from_numpy and isinstance(b, BoolStandIn | bool | np.bool_)


class BoolStandIn(FloatStandIn):
    """Stands in for True or False."""

    __slots__ = ()
    __and__ = __rand__ = _logic(elementwise.multiply)
    __or__ = __ror__ = _logic(elementwise.maximum)

    def __add__(self, other: Any) -> Any:
        return self | other if _are_numpy_booleans(self, other) else elementwise.add(self, other)

    def __mul__(self, other: Any) -> Any:
        if _are_numpy_booleans(self, other):
            return self & other
        return elementwise.multiply(self, other)

    __radd__, __rmul__ = __add__, __mul__


class NumpyBoolStandIn(BoolStandIn, NumpyFloatStandIn):
    """Stands in for one of NumPy's booleans."""

    __slots__ = ()


# Arrays


def _in_numpy_type(original: Function, traced: Function, *args: Any, **keywords: Any) -> Any:
    """`traced(*args)`, which computes with floats, in the type that NumPy's `original` gives."""
    operands = trees.leaves((args, keywords))
    kinds = {item.dtype.kind for item in operands if isinstance(item, ArrayStandIn)}
    if kinds <= {"f"} or not _no_real_nodes(operands):
        return traced(*args, **keywords)
    data, options = trees.map_leaves(lambda x: getattr(x, "_data", x), (args, keywords))
    with np.errstate(all="ignore"):
        expected = original(*data, **options)
    result, dtype = traced(*args, **keywords), getattr(expected, "dtype", None)
    if not isinstance(result, Tensor) or dtype in (None, result.dtype, np.float32, np.float64):
        return result
    if dtype.kind == "b":
        return result != 0
    name = original.__name__
    fix = "and a compiled step computes with floats. Convert with .astype(float) first."
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low, high = max(limits.min, -MAX_EXACT_INTEGER), min(limits.max, MAX_EXACT_INTEGER)
        _check(
            lambda x: (x >= float(low)) * (x <= float(high)),
            f"{name} gives a result that is out of range for {dtype}, or above 2**53, {fix}",
            result,
        )
    if dtype.kind not in "iu" or original is np.reciprocal:
        _tracer().refuse(f"NumPy rounds the result of {name} to {dtype}, {fix}")
    return _as_stand_in(elementwise.identity(result), dtype=dtype)


def _operator(original: Function, traced: Function) -> Function:
    return lambda *args, **keywords: _in_numpy_type(original, traced, *args, **keywords)


def _both_ways(original: Function, traced: Function) -> tuple[Any, Any]:
    def method(a: Any, b: Any) -> Any:
        if getattr(b, "__array_ufunc__", True) is None:  # As for an array: b's own method decides.
            return NotImplemented
        return _in_numpy_type(original, traced, a, b)

    return method, _reflected(method)


def _is_boolean(item: Any) -> bool:
    return isinstance(item, BoolStandIn | bool) or getattr(item, "dtype", None) == np.bool_


def _on_booleans(op: Function) -> Function:
    def logic(*operands: Any) -> Any:
        if _no_real_nodes(operands) and not all(map(_is_boolean, operands)):
            _tracer().refuse("&, |, ^ and ~ compile only for booleans; write y % 2 for y & 1")
        return op(*operands)

    return logic


def _integer_power(a: Any, b: Any) -> Any:
    is_integer = _no_real_nodes([a]) and np.asarray(getattr(a, "_data", a)).dtype.kind != "f"
    if is_integer and isinstance(b, ArrayStandIn) and b.dtype.kind == "i":
        _check(lambda b: b >= 0.0, "NumPy has no negative powers of integers", b)
    return elementwise.power(a, b)


class ArrayStandIn(Tensor):
    """Stands in for an array, which may hold integers or booleans."""

    __slots__ = ()
    _priority, _stands_in = 3, True
    requires_grad = property(lambda self: False, _make_real_node)
    __hash__ = _hash

    __add__, __radd__ = _both_ways(operator.add, elementwise.add)
    __sub__, __rsub__ = _both_ways(operator.sub, elementwise.subtract)
    __mul__, __rmul__ = _both_ways(operator.mul, elementwise.multiply)
    __pow__, __rpow__ = _both_ways(operator.pow, _integer_power)
    __mod__, __rmod__ = _both_ways(operator.mod, _floor_op(REMAINDER))
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv, _floor_op(FLOOR_DIVIDE))
    __matmul__, __rmatmul__ = _both_ways(operator.matmul, linalg.matmul)
    __and__, __rand__ = _both_ways(operator.and_, _on_booleans(elementwise.multiply))
    __or__, __ror__ = _both_ways(operator.or_, _on_booleans(elementwise.maximum))
    __xor__, __rxor__ = _both_ways(operator.xor, _on_booleans(elementwise.not_equal))
    __invert__ = _operator(operator.invert, _on_booleans(lambda x: elementwise.equal(x, 0.0)))
    __neg__ = _operator(operator.neg, elementwise.negative)
    __abs__ = _operator(operator.abs, elementwise.absolute)
    sum, prod, cumsum, cumprod, max, min, dot, trace, clip = (
        _operator(getattr(np.ndarray, name), getattr(Tensor, name))
        for name in ("sum", "prod", "cumsum", "cumprod", "max", "min", "dot", "trace", "clip")
    )

    @staticmethod
    def _apply(op: Op, operands: Sequence[Any], options: Options) -> Any:
        if op is arrays.astype or (op.role is MOVES and len(operands) == 1):
            kept = None if op is arrays.astype else operands[0].dtype
            return _as_stand_in(Tensor._apply(op, operands, options), operands, kept)
        # As in any op, integers and booleans take the float type of the other operands.
        to_floats = {"dtype": dtype_of(operands)}
        floats = [
            Tensor._apply(arrays.astype, (item,), to_floats)
            if isinstance(item, ArrayStandIn) and item.dtype.kind != "f"
            else item
            for item in operands
        ]
        return _as_stand_in(Tensor._apply(op, _for_graph(floats), options), operands)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """`array + stand_in` comes here, and must mean the same as the other way round."""
        if method != "__call__" or keywords:
            return super().__array_ufunc__(ufunc, method, *inputs, **keywords)
        if ufunc in OPERATORS:
            return getattr(ArrayStandIn, OPERATORS[ufunc])(*inputs)
        traced = partial(super().__array_ufunc__, ufunc, method)
        return _in_numpy_type(ufunc, traced, *inputs)

    def __array_function__(self, function: Function, types: Any, args: Any, keywords: Any) -> Any:
        def traced(*args: Any, **keywords: Any) -> Any:
            return Tensor.__array_function__(self, function, types, args, keywords)

        return _in_numpy_type(function, traced, *args, **keywords)

    def __getitem__(self, key: Any) -> Any:
        return _tracer().as_number(super().__getitem__(key))

    def astype(self, dtype: Any) -> Any:
        if np.dtype(dtype) == bool:
            return self != 0
        if np.dtype(dtype).kind != "f" and np.can_cast(self.dtype, dtype):
            return _as_stand_in(elementwise.identity(self), dtype=dtype)
        return super().astype(dtype)

    def copy(self) -> "ArrayStandIn":
        return self


OPERATORS: dict[Any, str] = {
    np.power: "__pow__", np.remainder: "__mod__", np.floor_divide: "__floordiv__",
    np.bitwise_and: "__and__", np.bitwise_or: "__or__", np.bitwise_xor: "__xor__",
}  # fmt: skip


class StandInTrace(Trace):
    """A trace in which whatever would be a plain number or array is a stand-in."""

    def __init__(self) -> None:
        super().__init__()
        self.ordinary_nodes: dict[int, Node] = {}  # By slot.

    def ordinary(self, item: Any) -> Any:
        """`item`; or if it stands in for a single number, an ordinary node with the same slot.

        The engine keeps a graph's nodes in sets and dicts, and such a stand-in cannot be hashed.
        """
        if not getattr(item, "_stands_in", False) or item.shape:
            return item
        slot = self.operand(item)
        if slot not in self.ordinary_nodes:
            kind = Value if isinstance(item, Value) else Tensor
            self.ordinary_nodes[slot] = node = kind._make(item._data)
            self.slots[id(node)] = slot
        return self.ordinary_nodes[slot]

    def as_number(self, item: Any) -> Any:
        """One element of an array as a number, so that a graph of Values stays one.

        Booleans and small integers stay arrays, which know their type and where it overflows.
        """
        slot, dtype = self.slots.get(id(item)), item.dtype
        if item.shape or slot not in self.early or dtype.kind in "bu" or dtype.itemsize < 4:
            return item
        element = stand_in(float(item._data), from_numpy=True)
        self.elements[self.add_slot(element)] = slot
        return element

    def compare(self, op: Op, left: Any, right: Any) -> Any:
        result = op(left, right)
        operands = (left, right) if _no_real_nodes((left, right)) else ()
        return _as_stand_in(result if result.op is None else result.detach(), operands, bool)

    def released(self, item: Node) -> Any:
        return _as_stand_in(item.detach())

    def pick(self, x: Any, key: tuple[Any, ...]) -> Any:
        picked = indexing.pick(x, key, self)
        if picked is None or not isinstance(x, ArrayStandIn):
            return picked
        return _as_stand_in(picked, dtype=x.dtype)
