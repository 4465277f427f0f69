"""The ways to get plain numbers out of a node. Those that would lose a gradient raise an error."""

import re
import sys
from collections.abc import Callable
from typing import Any

from .. import copying
from ..modes import any_mode_on, state
from ..ops import Op
from ..ops.operands import Operand, as_operand
from .operators import Arithmetic
from .spellings import OtherSpellings, instead_of, math_function_called_by

#: No call returns a leaf, so its `_calls` is free to say that a model or an optimiser holds it.
PARAMETER = ()


def _in_place(sign: str) -> Callable[[Any, Any], Any]:
    """`a += b` makes a new node. Refuse it where it was meant to change a parameter."""

    def method(self: Any, other: Any) -> Any:
        if self.op is None and self.requires_grad:
            # Two uses are no updates: a sum that starts from 0, and a model's own forward pass.
            in_forward = state.module_start is not None and not state.no_grad_in_module
            is_plain = not isinstance(other, Operand)
            if state.recording:
                is_update = is_plain and getattr(self, "_calls", None) == PARAMETER
            else:
                blank = self.size == 1 and not (self.label or self._data or self._read_grad())
                is_update = is_plain or not (blank and sign in "+-")
            if is_update and not in_forward:
                raise TypeError(
                    f"`p {sign}= x` makes a new node, and leaves the parameter p as it was. Write "
                    f"`p.data {sign}= x` to change the parameter, or `p = p {sign} x` for a result"
                )
        return NotImplemented

    return method


def _way_round(what: str) -> str:
    """What to write in place of `what`, which starts with the name of a function."""
    function, _, arguments = what.partition(" with ")
    if arguments:
        return "It records without those arguments. For the plain numbers, use x.data."
    if "()" in function:  # A conversion, which a plotting library may have asked for.
        return (
            "To stay in the graph, use a chainrule function or method, such as x.exp(), and "
            "cr.stack([a, b]) to join nodes. For the plain numbers use x.data, as in "
            "plt.plot(x.data) or plt.plot([v.data for v in losses])."
        )
    name = re.sub(r"^(np\.linalg|np|math|scipy\.special)\.", "", function)
    nearest = instead_of(name) or "It has no rule here, but cr.define_op can add one."
    return nearest if "x.data" in nearest else f"{nearest} For the plain numbers, use x.data."


class Guarded(Arithmetic, OtherSpellings):
    """The part of a node that guards its graph. `Node` has the attributes that it uses."""

    __slots__ = ()

    #: True if this node only stands in for a plain number or array, while a function is traced.
    _stands_in = False

    __iadd__, __isub__, __imul__ = _in_place("+"), _in_place("-"), _in_place("*")
    __itruediv__, __ipow__, __imatmul__ = _in_place("/"), _in_place("**"), _in_place("@")

    def item(self) -> float:
        """The data as a plain float."""
        raise NotImplementedError

    def _release(self: Any, what: str, harmless: bool = False) -> Any:
        if self.requires_grad and not harmless:
            raise TypeError(
                f"{what} would cut this {type(self).__name__} out of its graph. {_way_round(what)} "
                "cr.grad gives plain numbers under cr.no_grad()."
            )
        return self._read() if harmless else self.data

    def _compare(self, op: Op, left: Any, right: Any) -> Any:
        if any_mode_on and state.tracer:
            return state.tracer.compare(op, left, right)
        result = op(*(getattr(item, "_data", item) for item in map(as_operand, (left, right))))
        return bool(result) if type(result) is float else result

    def __float__(self: Any) -> float:
        name = self.requires_grad and math_function_called_by(sys._getframe().f_back)
        self._release(f"math.{name}" if name else "float() or a math function")
        return float(self.item())

    def __int__(self) -> int:
        self._release("int()")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> float:
        """A plain number. Rounding has a slope of 0, so no gradient is lost."""
        return round(self.item(), digits)

    def __bool__(self: Any) -> bool:
        return bool(self._read())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else repr(self)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        if any(self is variable for variable in state.variables):
            raise TypeError(
                "a copy of this node would be cut out of the graph that is being differentiated. "
                "Use the node itself, since no op changes it; or x.detach() to cut it on purpose"
            )
        return copying.reduce(self)
