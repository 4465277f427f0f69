"""What a Value and a Tensor have in common: a place in the graph.

A node points to its inputs and never to its consumers, and holds no closure. So a graph has no
reference cycles, and is freed the moment that its output is dropped.
"""

import itertools
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

from . import anomaly, copying
from .arithmetic import Arithmetic
from .modes import state, switch, switched
from .ops import Op
from .ops.arrays import like
from .ops.elementwise import identity
from .ops.operands import Options, as_operand, real_number

#: Counts down, so that an older node has the greater age.
clock = itertools.count(0, -1)

#: Pairs of an input and the downstream gradient that it is sent.
Edges = Iterable[tuple["Node", Any]]

#: Several threads may add to one leaf's gradient.
GRADIENT_LOCK = threading.Lock()


def checked_label(label: str) -> str:
    if not isinstance(label, str):
        raise TypeError(
            f"a label is text, got {label!r:.40}. A node takes its data and then a label: for an "
            "array of some shape or type write cr.Tensor(np.zeros((3, 4), dtype)), and for a new "
            "operation use cr.define_op"
        )
    return str(label)


def in_place(sign: str) -> Callable[[Any, Any], Any]:
    """`a += b` makes a new node. Under `no_grad` it would leave a parameter as it was: refuse."""

    def method(self: "Node", other: Any) -> Any:
        if switched and not state.recording and self.op is None and self.requires_grad:
            # Two uses are no updates: a sum that starts from 0, and a model's own forward pass.
            blank = getattr(self._data, "size", 1) == 1 and not (
                self.label or self._data or self.peek_grad()
            )
            running_sum = blank and sign in "+-" and isinstance(other, Node)
            if not running_sum and (state.module_start is None or state.no_grad_in_module):
                raise TypeError(
                    f"`p {sign}= x` makes a new node, and leaves the parameter p as it was. Write "
                    f"`p.data {sign}= x` to change the parameter, or `p = p {sign} x` for a result"
                )
        return NotImplemented

    return method


class History(NamedTuple):
    """What an op saw when it ran. Later writes to `.data` do not reach it."""

    operands: Sequence[Any]  # Nodes and constants, in order.
    seen: Sequence[Any]  # Their data at the time.
    output: Any
    options: Options


class Node(Arithmetic):
    """A result in a computation, which remembers how it was made."""

    __slots__ = ("__weakref__", "_age", "_data", "_notes", "_uses", "op")

    #: The op that made this node; None for a leaf.
    op: Op | None
    _age: int
    _uses: int  # How many times a recorded op has taken this node as an input.
    _data: Any
    _frozen: bool  # Only leaves have it.
    _thawed: float = math.inf  # The clock's reading when a Tensor was last unfrozen.
    # The label; or, once a module has returned this node, a tuple that starts with the label (see
    # `origins`). It is unset until it is needed: memory and time go up with every slot in use.
    _notes: Any
    _right: Any

    @property
    def label(self) -> str:
        """The name shown in tables and drawings."""
        notes = getattr(self, "_notes", "")
        return notes if isinstance(notes, str) else notes[0]

    @label.setter
    def label(self, label: str) -> None:
        notes = getattr(self, "_notes", "")
        label = checked_label(label)
        self._notes = label if isinstance(notes, str) else (label, *notes[1:])

    @property
    def inputs(self) -> tuple["Node", ...]:
        """The nodes that the op took, in order. Constants are not nodes, and are left out."""
        return tuple(operand for operand in self.history().operands if isinstance(operand, Node))

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow to this node. Set it to False to freeze a leaf."""
        return self.op is not None or not self._frozen

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if self.op is not None and not wanted:
            raise ValueError(f"only a leaf can be frozen; for this {self.op} node use .detach()")
        if self.op is None:
            self._freeze(not wanted)

    def _freeze(self, frozen: bool) -> None:
        self._frozen = frozen  # type: ignore[misc]

    __iadd__, __isub__, __imul__ = in_place("+"), in_place("-"), in_place("*")
    __itruediv__, __ipow__, __imatmul__ = in_place("/"), in_place("**"), in_place("@")

    def detach(self) -> Self:
        """The same data with no history, as a constant: no gradient flows through it."""
        with switch(recording=False):
            result: Self = identity(self)
        result.label = self.label
        return result

    # For the engine and the libraries on it. These skip the copies that protect users' `.data`.

    def history(self) -> History:
        raise NotImplementedError

    def tracked_inputs(self) -> list[int]:
        """The positions of the operands that this node sends a gradient to."""
        return [
            position
            for position, operand in enumerate(self.history().operands)
            if isinstance(operand, Node)
            and (operand.op is not None or (not operand._frozen and self._age < operand._thawed))
        ]

    def pull(self, upstream: Any) -> Edges:
        """One step of backpropagation on plain numbers: each input, and what it is sent."""
        if self.op is None:
            return ()
        operands, seen, output, options = self.history()
        positions = self.tracked_inputs()
        sent = self.op.pull(positions, upstream, seen, output, options)
        return [(operands[i], like(seen[i], gradient)) for i, gradient in zip(positions, sent)]  # noqa: B905

    def as_nodes(self) -> tuple[list[Any], "Node"]:
        """The inputs and the output, as nodes that still hold the numbers which the op saw."""

        def as_seen(operand: Any, seen: Any) -> Any:
            if not isinstance(operand, Node):
                return seen
            if operand._data is seen or state.tracer:
                return operand
            if not operand.requires_grad:
                return seen
            operand._uses += 1
            return operand._make(seen, identity, History((operand,), (seen,), seen, {}))

        operands, seen, output, _ = self.history()
        return list(map(as_seen, operands, seen)), as_seen(self, output)

    def peek(self) -> Any:
        """The data, to be read at once and never written to."""
        if switched and state.tracer:
            state.tracer.read(self)
        return self._data

    def rebind(self, data: Any) -> None:
        """Take over `data`, which nobody may write to afterwards."""
        raise NotImplementedError

    def peek_grad(self) -> Any:
        raise NotImplementedError

    def rebind_grad(self, gradient: Any) -> None:
        raise NotImplementedError

    @classmethod
    def _make(cls, data: Any, op: Op | None, history: History | None) -> Self:
        """A node with this history, or else a leaf that takes no gradient."""
        raise NotImplementedError

    def _notify(
        self, op: Op, operands: Sequence[Any], seen: Sequence[Any], options: Options
    ) -> None:
        """Show a new result to the modes that are watching."""
        if state.lines is not None:
            state.lines[self._age] = line = anomaly.users_line()
            anomaly.check_forward(op.name, seen, self._data, line)
        if state.tracer:
            state.tracer.saw(op, operands, options, self)

    #: True if this node only stands in for a plain number or array, while a function is traced.
    _stands_in = False

    def _number(self, data: Any) -> float:
        """The number that a new Value starts from."""
        if isinstance(data, type(self)) and data._stands_in and state.tracer:
            self.op, self._data = None, real_number(data._data)
            state.tracer.saw(identity, (data,), {}, self)
            data = self._data
        return real_number(data)

    # The ways out of the graph. Those that would lose a gradient unnoticed are shut.

    def _release(self, what: str, harmless: bool = False) -> Any:
        if self.requires_grad and not harmless:
            raise TypeError(
                f"{what} would cut this {type(self).__name__} out of its graph. Use a chainrule "
                "function or method, such as cr.exp(x) or x.exp(), cr.stack([a, b]) to join nodes, "
                "or x.data for the plain number. cr.grad gives plain numbers under cr.no_grad()."
            )
        return self.peek() if harmless else self.data  # type: ignore[attr-defined]

    def _compare(self, op: Op, left: Any, right: Any) -> Any:
        if switched and state.tracer:
            return state.tracer.compare(op, left, right)
        operands = map(as_operand, (left, right))
        result = op(*(item._data if isinstance(item, Node) else item for item in operands))
        return bool(result) if type(result) is float else result

    def __float__(self) -> float:
        self._release("float() or a math function")
        return self.item()

    def __int__(self) -> int:
        self._release("int()")
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.peek())

    def item(self) -> float:
        """The data as a plain float."""
        raise NotImplementedError

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if any(self is variable for variable in state.variables):
            raise TypeError(
                "a copy of this node would be cut out of the graph that is being differentiated. "
                "Use the node itself, since no op changes it; or x.detach() to cut it on purpose"
            )
        self.peek()  # A copy takes the data with it, which a tracer must hear of.
        return copying.reduce(self)
