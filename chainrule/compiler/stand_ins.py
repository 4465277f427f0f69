"""Nodes that stand in for plain numbers and arrays while a function is traced.

The arguments of a step change from call to call, and so does a comparison of nodes. Ops on them
must be seen, so they have to be nodes; yet they must act as they do when the function runs eagerly.
"""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..autograd.modes import no_grad, state
from ..autograd.node import Node
from ..autograd.ops import Op, arrays, elementwise
from ..autograd.ops.operands import Options, dtype_of
from ..autograd.tensor import Tensor
from ..autograd.value import Value
from . import indexing
from .errors import is_library
from .symbolic import MOVEMENTS
from .tracing import Trace


def stand_in(data: Any) -> Any:
    """A new stand-in for a float or an array."""
    return (
        Number(data, requires_grad=False) if type(data) is float else Plain._make(data, None, None)
    )


def _all_plain(operands: Sequence[Any]) -> bool:
    return all(getattr(item, "_stands_in", True) for item in operands)


def _as_plain(result: Any, operands: Sequence[Any] = (), dtype: Any = None) -> Any:
    """Turn a new node into a stand-in, unless one of its operands was a real node."""
    if _all_plain(operands):
        if isinstance(result, Value):
            result.__class__ = Truth if dtype is bool else Number
        else:
            result.__class__ = Plain
            result._data = result._data.astype(result.dtype if dtype is None else dtype, copy=False)
    return result


def _become_real(node: Any, wanted: bool) -> None:
    """`grad` and its kin make a variable by asking for its gradient."""
    node.__class__ = Value if isinstance(node, Value) else Tensor
    node.requires_grad = wanted


def _tracer() -> Any:
    return state.tracer or Trace()


class Number(Value):
    """Stands in for a float."""

    __slots__ = ()
    _priority, _stands_in = 1, True
    requires_grad = property(lambda self: False, _become_real)
    __eq__, __ne__ = Tensor.__eq__, Tensor.__ne__

    def __hash__(self) -> int:
        if not is_library(sys._getframe(1).f_globals.get("__name__")):
            self.peek()  # To look a number up in a dict or a set is to be steered by it.
        return object.__hash__(self)

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if not _all_plain(operands):
            return Value._apply(self, op, operands, options)
        with no_grad():
            return _as_plain(Value._apply(self, op, operands, options))


def _logic(op: Op) -> Any:
    def method(self: "Truth", other: Any) -> Any:
        if isinstance(other, Truth | bool | np.bool_):
            return _as_plain(op(self, other), dtype=bool)
        return NotImplemented

    return method


class Truth(Number):
    """Stands in for True or False."""

    __slots__ = ()
    __and__ = __rand__ = _logic(elementwise.multiply)
    __or__ = __ror__ = _logic(elementwise.maximum)


def _like_numpy(function: Callable[..., Any], op: Op, reflected: bool = False) -> Any:
    """An operator that keeps NumPy's rules for integers and booleans."""

    def method(self: "Plain", *other: Any) -> Any:
        operands = (*other, self) if reflected else (self, *other)
        if not _all_plain(operands):
            return op(*operands)
        with np.errstate(all="ignore"):
            dtype = function(*(getattr(item, "_data", item) for item in operands)).dtype
        if dtype.kind == "f":
            return op(*operands)
        if dtype.kind == "b":
            return _as_plain(LOGIC[function](*operands), dtype=dtype)
        if dtype.kind == "u" or dtype.itemsize < 4 or function not in WHOLE:
            _tracer().refuse(
                f"{function.__name__} on {dtype} cannot be compiled, since a compiled step "
                "computes with floats. Convert with .astype(float) first."
            )
        return _as_plain(op(*operands), dtype=dtype)

    return method


#: What the operators mean on booleans, and the ones whose integer results floats can match.
LOGIC: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys([operator.add, operator.or_], elementwise.maximum),
    **dict.fromkeys([operator.mul, operator.and_], elementwise.multiply),
    operator.xor: elementwise.not_equal,
    operator.invert: lambda mask: elementwise.equal(mask, 0.0),
}
WHOLE = {operator.add, operator.sub, operator.mul, operator.neg, operator.pow}


def _both_ways(function: Callable[..., Any], op: Op) -> tuple[Any, Any]:
    return _like_numpy(function, op), _like_numpy(function, op, reflected=True)


class Plain(Tensor):
    """Stands in for an array, which may hold integers or booleans."""

    __slots__ = ()
    _priority, _stands_in = 3, True
    requires_grad = property(lambda self: False, _become_real)

    __add__, __radd__ = _both_ways(operator.add, elementwise.add)
    __sub__, __rsub__ = _both_ways(operator.sub, elementwise.subtract)
    __mul__, __rmul__ = _both_ways(operator.mul, elementwise.multiply)
    __pow__, __rpow__ = _both_ways(operator.pow, elementwise.power)
    __and__, __rand__ = _both_ways(operator.and_, elementwise.multiply)
    __or__, __ror__ = _both_ways(operator.or_, elementwise.maximum)
    __xor__, __rxor__ = _both_ways(operator.xor, elementwise.not_equal)
    __neg__ = _like_numpy(operator.neg, elementwise.negative)
    __invert__ = _like_numpy(operator.invert, elementwise.negative)

    @staticmethod
    def _apply(op: Op, operands: Sequence[Any], options: Options) -> Any:
        if op is arrays.astype or (op.name in MOVEMENTS and len(operands) == 1):
            kept = None if op is arrays.astype else operands[0].dtype
            return _as_plain(Tensor._apply(op, operands, options), operands, kept)
        # As in any op, integers and booleans take the float type of their company.
        to_floats = {"dtype": dtype_of(operands)}
        floats = [
            Tensor._apply(arrays.astype, (item,), to_floats)
            if isinstance(item, Plain) and item.dtype.kind != "f"
            else item
            for item in operands
        ]
        return _as_plain(Tensor._apply(op, floats, options), operands)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """`array + stand_in` comes here, and must mean the same as the other way round."""
        name = REFLECTED.get(ufunc)
        if name and method == "__call__" and not keywords:
            if inputs[0] is self:
                return getattr(self, f"__{name}__")(inputs[1])
            return getattr(self, f"__r{name}__")(inputs[0])
        return super().__array_ufunc__(ufunc, method, *inputs, **keywords)

    def __getitem__(self, key: Any) -> Any:
        """One element comes out as a number, so that a graph of Values stays one."""
        part, trace = super().__getitem__(key), _tracer()
        slot = trace.slots.get(id(part))
        if part.shape or slot not in trace.early or part.dtype == bool:
            return part
        element = stand_in(float(part._data))
        trace.elements[trace.number(element)] = slot
        return element

    def astype(self, dtype: Any) -> Any:
        if np.dtype(dtype) == bool:
            return self != 0
        if np.dtype(dtype).kind != "f" and np.can_cast(self.dtype, dtype):
            return _as_plain(elementwise.identity(self), dtype=dtype)
        return super().astype(dtype)

    def copy(self) -> "Plain":
        return self


REFLECTED: dict[Any, str] = {
    np.add: "add", np.subtract: "sub", np.multiply: "mul", np.power: "pow",
    np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor",
}  # fmt: skip


class StandInTrace(Trace):
    """A trace in which whatever would be a plain number or array is a stand-in."""

    def compare(self, op: Op, left: Any, right: Any) -> Any:
        result = op(left, right)
        return _as_plain(result if result.op is None else result.detach(), dtype=bool)

    def released(self, item: Node) -> Any:
        return _as_plain(item.detach())

    def pick(self, x: Any, key: tuple[Any, ...]) -> Any:
        picked = indexing.pick(x, key, self)
        if picked is None or not isinstance(x, Plain):
            return picked
        return _as_plain(picked, dtype=x.dtype)
