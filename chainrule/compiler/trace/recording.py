"""Tracing: run a function once, and write down every op that it applies.

Each node gets a number, its *slot*. Tensor ops are few, and become `Event`s. There can be tens of
thousands of Value ops, so they go into flat lists that NumPy can process in bulk.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..._support import trees
from ...autograd.node import Node, clock
from ...autograd.ops import Op
from ...autograd.ops.elementwise import equal
from ...autograd.ops.operands import Options, Shape
from ...autograd.singular.careful import holds_nan
from ...autograd.tracing import Tracer
from ...autograd.value import Value
from ..eager import plain_copy
from ..errors import CompileError, NotFinite, error_here


class Event(NamedTuple):
    """Something that happened to Tensors. An operand is a slot, a float or a constant array."""

    kind: str  # "op", "draw", "check" or "assign"
    action: Any  # The op, the source of random numbers, (holds, error), or the buffer.
    operands: Sequence[Any]
    options: Options
    slot: int = -1
    shape: Shape = ()
    dtype: Any = None


class Trace(Tracer):
    """The record of one run."""

    def __init__(self) -> None:
        self.began = next(clock)
        self.slots: dict[int, int] = {}  # By the node's id.
        self.loss: Any = None  # As an operand.
        #: What is returned beside the loss, in a list if there is any; and for each of its leaves
        #: a slot, or None for a constant.
        self.aux: list[Any] = []
        self.aux_slots: list[int | None] = []
        self.refusal: CompileError | None = None
        #: Whether a derivative inside the function was nan, where eager code may find a number.
        self.met_nan = False

        # One entry per slot.
        self.nodes: list[Any] = []
        self.data: list[Any] = []
        self.tracked: list[bool] = []  # Whether gradients pass through it, to its operands.
        self.ops: list[Op | None] = []  # None unless it is the result of an op on Values.
        self.ends: list[int] = []  # Where its operands end in `links`.

        #: The operands of the ops on Values: a slot, or ~i for the constant `numbers[i]`.
        self.links: list[int] = []
        self.numbers: list[float] = []
        #: The floats that stand-ins gave to new Values, by id: the stand-in's slot, and the float.
        self.stand_in_floats: dict[int, list[Any]] = {}
        self.events: list[Event] = []
        #: The slots that are filled again on every call: arguments, and nodes from outside.
        self.inputs: list[int] = []
        #: For a Value that is one element of an array, the slot of that element.
        self.elements: dict[int, int] = {}
        #: The Tensors that depend on no Value, and so can be computed before all of those.
        self.early: set[int] = set()

    def refuse(self, problem: str) -> NoReturn:
        # It is kept as well as raised, in case the function catches exceptions.
        self.refusal = error_here(problem)
        raise self.refusal

    def add_slot(self, node: Any, tracked: bool = False, op: Op | None = None) -> int:
        """Give `node` the next slot."""
        self.slots[id(node)] = slot = len(self.nodes)
        self.nodes.append(node)
        self.data.append(node._data)
        self.tracked.append(tracked)
        self.ops.append(op)
        self.ends.append(len(self.links))
        return slot

    def add_input(self, node: Node) -> int:
        """Take a node from outside the function as an input."""
        if node.op is not None:
            self.refuse(
                f"the function uses the result of {node.op} from a graph that was recorded outside "
                "it, which would go stale. Compute it inside the function, or use its .detach()."
            )
        self.inputs.append(slot := self.add_slot(node))
        if not isinstance(node, Value):
            self.early.add(slot)
        return slot

    def is_constant(self, node: Node) -> bool:
        """Whether the function made this leaf itself, from plain numbers."""
        if id(node) in self.slots or id(node._data) in self.stand_in_floats:
            return False
        return node._time > self.began and node.op is None

    def operand(self, item: Any) -> Any:
        """A slot, or a constant that nobody can write to."""
        if isinstance(item, Node):
            if id(item) in self.slots:
                return self.slots[id(item)]
            if id(item._data) in self.stand_in_floats:
                return self.stand_in_floats[id(item._data)][0]
            if not self.is_constant(item):
                return self.add_input(item)
            if not getattr(item, "_exposed", False):
                return item._data
            item = item._data
        return item if type(item) is float else np.array(item)

    def saw(self, op: Op, operands: Sequence[Any], options: Options, result: Node) -> None:
        if isinstance(result, Value):
            links = []
            for item in operands:
                link: Any = self.slots.get(id(item))
                if link is None:
                    link = item if type(item) is float else self.operand(item)
                    if type(link) is float:
                        self.numbers.append(link)
                        link = -len(self.numbers)
                links.append(link)
            self.links += links
            self.add_slot(result, result.op is not None, op)
        else:
            self.add_event("op", op, list(map(self.operand, operands)), options, result)

    def add_event(
        self, kind: str, action: Any, operands: list[Any], options: Options, new: Any
    ) -> None:
        slot = self.add_slot(new, new.op is not None)
        self.events.append(Event(kind, action, operands, options, slot, new.shape, new.dtype))
        if all(item in self.early for item in operands if type(item) is int):
            self.early.add(slot)

    def note_aux(self, aux: Any) -> None:
        leaves = trees.leaves(aux)
        operands = [self.operand(item) if isinstance(item, Node) else None for item in leaves]
        self.aux_slots = [item if type(item) is int else None for item in operands]
        constants = (plain_copy(x) if s is None else None for x, s in zip(leaves, self.aux_slots))  # noqa: B905
        self.aux = [trees.refill(aux, constants)]

    def drew(self, generator: Callable[[], np.random.Generator], result: Node) -> None:
        self.add_event("draw", generator, [], {}, result)

    def required(self, holds: Any, error: Any, operands: Sequence[Any]) -> None:
        if any(isinstance(item, Node) for item in operands):
            slots = list(map(self.operand, operands))
            self.events.append(Event("check", (holds, error), slots, {}))

    def differentiated(self, derivatives: Sequence[Any]) -> None:
        self.met_nan |= holds_nan(derivatives)
        for derivative in derivatives:
            self.required(lambda x: equal(x, x), NotFinite, [derivative])

    def assigned(self, buffer: Any, value: Node) -> None:
        # The buffer gets a new slot, so that whatever uses it from now on sees the new value.
        self.operand(buffer)
        self.add_event("assign", buffer, [self.operand(value)], {}, buffer)

    def read(self, node: Node) -> None:
        if not self.is_constant(node):
            self.refuse(
                "the function reads a number that can change from call to call (by `if`, max(), "
                ".data, .item(), float(), np.asarray() or similar), and a compiled step would "
                "keep the old one. Choose with cr.where or cr.maximum, cut a gradient with "
                ".detach(), and prepare arrays before the call or wrap them in cr.Tensor."
            )

    def overwrote_data(self) -> bool:
        """Whether the function wrote to the `.data` of a node that it used."""
        buffers = {id(event.action) for event in self.events if event.kind == "assign"}
        return any(
            node._data is not data and not node._stands_in and id(node) not in buffers
            for node, data in zip(self.nodes, self.data, strict=True)
        )

    def uses_any(self, nodes: Iterable[Node]) -> bool:
        slots = {self.slots[id(node)] for node in nodes}
        operands = (item for event in self.events for item in event.operands if type(item) is int)
        return not slots.isdisjoint(chain([self.loss], self.links, operands))

    def passing_gradients(self, outputs: Iterable[int]) -> list[bool]:
        """For each slot, whether it is a Value that a gradient from `outputs` passes through."""
        reached = set(outputs)
        for slot in reversed(range(1, len(self.ops))):
            if slot in reached and self.tracked[slot]:
                reached.update(self.links[self.ends[slot - 1] : self.ends[slot]])
        return [tracked and slot in reached for slot, tracked in enumerate(self.tracked)]

    def outline(self) -> tuple[Any, Any]:
        """The program of this run, without the graph that it made."""
        nodes = [self.nodes[slot] for slot in self.inputs]
        outside = [id(node) for node in nodes if node._time < self.began]
        # The functions of a check or a draw are made again in each run.
        events = [event[2:] if event.kind in ("check", "draw") else event for event in self.events]
        structure = self.ops, self.links, self.ends, self.tracked, self.elements, self.inputs
        return structure, (
            outside,
            np.array(self.numbers),
            events,
            self.loss,
            self.aux,
            self.aux_slots,
        )

    def matches(self, outline: tuple[Any, Any]) -> bool:
        structure, details = self.outline()
        return structure == outline[0] and _same(details, outline[1])


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b) or isinstance(a, Node):
        return a is b
    if isinstance(a, dict):
        return _same(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, np.ndarray | float):
        return np.array_equal(a, b, equal_nan=True)
    return bool(a == b)
