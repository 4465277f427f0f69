"""A program connected to its parameters: it gathers their data, runs, and hands back the results.

The program only reads its inputs, and writes to new arrays. Nothing is handed back until it has
finished, so a failed check changes nothing, and graphs recorded earlier keep their numbers.
"""

import struct
from collections.abc import Sequence
from functools import partial
from itertools import chain, compress
from operator import attrgetter
from typing import Any

import numpy as np

from .._support import trees
from ..autograd.node import Node
from ..autograd.ops import arrays
from ..autograd.ops.operands import FLOAT64, Shape, dtype_of, shape_of
from ..autograd.ops.shapes import shaped, spread
from ..autograd.value import Value
from .eager import Optimizer, Transform, plain_copy
from .errors import CompileError, NotFinite, on_symbols
from .guards.arguments import FLOATS, Arguments
from .lower.instructions import Buffer, Call, View
from .lower.lowering import Lowering
from .lower.program import Program
from .runtime import machine
from .runtime.object_checks import layout_table
from .trace.recording import Trace
from .trace.stand_ins import BoolStandIn

NUMBERS = {float, int}
layout_of = attrgetter("shape", "dtype")
#: One Tensor, or all of the Values, and the symbol for their gradient.
Group = tuple[list[Any], Any]


class Results:
    """Collects what a program must give back: arrays, and one vector of plain numbers.

    A *place* counts from the front for a number, and from the back for an array.
    """

    def __init__(self) -> None:
        self.arrays: list[tuple[Any, Any, str]] = []
        self.numbers: list[Any] = []
        self.count = 0

    def array(self, symbol: Any, dtype: Any, name: str) -> int:
        self.arrays.append((symbol, dtype, name))
        return -len(self.arrays)

    def floats(self, vector: Any) -> range:
        self.numbers.append(shaped(vector, (-1,)))
        start, self.count = self.count, self.count + self.numbers[-1].size
        return range(start, self.count)


class Plan:
    """One compiled form of a step: for certain shapes, frozen parameters and optimiser state."""

    def __init__(
        self,
        trace: Trace,
        arguments: int,
        parameters: list[Any],
        optimizer: Optimizer | None,
        transform: Transform | None,
    ) -> None:
        self.parameters, self.optimizer = parameters, optimizer
        self.frozen = [node._frozen for node in parameters]
        outside = [trace.nodes[slot] for slot in trace.inputs[arguments:]]
        self.values = [node for node in outside if isinstance(node, Value)]
        self.tensors = [node for node in outside if not isinstance(node, Value)]

        lowering, results = Lowering(trace, parameters), Results()
        self.draws = [(event.action, event.shape) for event in lowering.draws]
        results.floats(lowering.loss)
        #: Nodes, with the places of their new gradients and of their new data.
        self.new_gradients: list[tuple[Node, int]] = []
        self.new_value_gradients: list[tuple[Value, int]] = []
        self.new_data: list[tuple[Node, int]] = []
        #: Positions in the optimiser, with the places of the entries of their new states.
        self.new_states: list[tuple[int, list[tuple[str, int]]]] = []
        for event in trace.events:
            if event.kind == "assign":
                place = results.array(lowering.symbols[event.slot], event.dtype, "buffer")
                self.new_data.append((event.action, place))

        #: For each leaf of what is returned beside the loss: its place and type, or None.
        self.aux, self.aux_places = (
            trace.aux,
            [
                None if slot is None else _aux_place(lowering, slot, results)
                for slot in trace.aux_slots
            ],
        )
        groups = self._add_gradients(lowering, transform, results)
        reached = {node for nodes, _ in groups for node in nodes}
        self.unreached = [p for p in parameters if p not in reached]
        if optimizer is not None:
            self._add_update(optimizer, lowering, groups, results)
        first = self.first_draw = len(trace.early.intersection(trace.inputs))
        self.layout = lowering.layout[:first] + lowering.layout[first + len(self.draws) :]
        self.layout_table = layout_table(self.layout)
        self.layout_address = self.layout_table.ctypes.data
        self.program = self._make_program(lowering, results)

    def _add_gradients(
        self, lowering: Lowering, transform: Transform | None, results: Results
    ) -> list[Group]:
        """Each Tensor that has a gradient, and all of the Values together, with that gradient."""
        groups, gradients = [[node] for node in lowering.gradients], [*lowering.gradients.values()]
        if values := [p for p in self.parameters if isinstance(p, Value) and p.requires_grad]:
            groups.append(values)
            gradients.append(lowering.value_gradients)
        if transform is not None:
            lowering.builder.origin = ("update", "transform")
            shapes = list(map(shape_of, gradients))
            with on_symbols("the transform"):
                gradients = list(transform(gradients))
            if (found := list(map(shape_of, gradients))) != shapes:
                raise CompileError(f"the transform must give shapes {shapes}, but gave {found}")
        for nodes, gradient in zip(groups, gradients, strict=True):
            places = _places(nodes, gradient, f"∂{lowering.name(nodes[0])}", results)
            of_values = isinstance(nodes[0], Value)
            pairs: list[Any] = self.new_value_gradients if of_values else self.new_gradients
            pairs += zip(nodes, places, strict=True)
        return list(zip(groups, gradients, strict=True))

    def _add_update(
        self, optimizer: Optimizer, lowering: Lowering, groups: list[Group], results: Results
    ) -> None:
        """Run the optimiser's own `update` on symbols."""
        builder, rate = lowering.builder, lowering.number("lr")
        builder.origin = ("update", type(optimizer).__name__)
        self.keys, entries = _flattened(optimizer.state)
        self.types = list(map(type, entries))
        self.is_number = [kind in NUMBERS for kind in self.types]
        self.is_array = [not number for number in self.is_number]
        positions = {node: position for position, node in enumerate(self.parameters)}
        states = [
            {key: _state_symbol(lowering, key, x) for key, x in state.items()}
            for state in optimizer.state
        ]
        for nodes, gradient in groups:
            places = [positions[node] for node in nodes]
            old, name = [states[place] for place in places], lowering.name(nodes[0])
            data, state = _updated(optimizer, lowering, nodes, gradient, old, rate)
            self.new_data += zip(nodes, _places(nodes, data, f"new {name}", results), strict=True)
            columns = [
                _places(nodes, entry, f"new {key} of {name}", results, own_type=True)
                for key, entry in state.items()
            ]
            if old[0] or state:
                for place, *row in zip(places, *columns, strict=True):
                    self.new_states.append((place, list(zip(state, row, strict=True))))

    def _make_program(self, lowering: Lowering, results: Results) -> Program:
        builder, ports = lowering.builder, len(lowering.layout)
        builder.origin = ("results", "")
        given = lowering.numbers.data = np.zeros(lowering.numbers.size)
        self.write_numbers = partial(struct.Struct(f"{given.size}d").pack_into, given.data, 0)
        self.numbers_out = np.zeros(results.count)
        numbers = Buffer(results.count, FLOAT64, "returned", self.numbers_out, labels={0: "loss"})
        builder.joined(results.numbers, FLOAT64, into=View(builder, numbers, (numbers.size,)))
        outputs: list[tuple[Buffer, Shape]] = []
        for symbol, dtype, name in reversed(results.arrays):
            buffer = builder.output(symbol, dtype, name, ports + len(outputs))
            outputs.append((buffer, shape_of(symbol)))
        builder.origin = ("checks", "")
        parameters = {place for node, place in self.new_data if node.requires_grad}
        for place, (buffer, _) in enumerate([*outputs, (numbers, ())], -len(outputs)):
            if place >= 0 or place not in parameters:  # Their gradients are checked already.
                whole = View(builder, buffer, (buffer.size,))
                builder.append("check", None, [whole], Call("finite", NotFinite, may_raise=True))
        return Program(builder.instructions, outputs, numbers, ports + len(outputs))

    def run(self, arguments: Arguments) -> Any:
        """Take one step and return its loss; or None, if this plan no longer fits."""
        if [node._frozen for node in self.parameters] != self.frozen:
            return None
        arrays, numbers = [node._data for node in self.tensors], arguments.numbers.copy()
        if self.values:
            numbers += [node._data for node in self.values]
        if (optimizer := self.optimizer) is not None:
            numbers.append(optimizer.lr)
            if self.types or any(optimizer.state):
                keys, entries = _flattened(optimizer.state)
                if keys != self.keys or list(map(type, entries)) != self.types:
                    return None
                numbers += compress(entries, self.is_number)
                arrays += compress(entries, self.is_array)
        # The machine trusts these shapes, so this test is also what keeps it within each array.
        inputs = (*arguments.arrays, *arrays)
        if machine.arrays_differ(id(inputs), self.layout_address):
            if list(map(layout_of, inputs)) != self.layout:
                return None
            inputs = tuple(map(np.ascontiguousarray, inputs))
        self.write_numbers(*numbers)
        if self.draws:  # Only now, so that a plan which does not fit uses up no random numbers.
            bits = [source().bit_generator for source, _ in self.draws]
            before = [(generator, generator.state) for generator in set(bits)]
            drawn = [np.asarray(source().random(size)) for source, size in self.draws]
            inputs = (*inputs[: self.first_draw], *drawn, *inputs[self.first_draw :])
        try:
            outputs = self.program(inputs)
        except NotFinite:
            for generator, state in before if self.draws else ():
                generator.state = state  # The eager step will draw the same numbers.
            raise
        results: list[Any] = self.numbers_out.tolist() + outputs
        for node, place in self.new_gradients:
            node._set_grad(results[place])
        for value, place in self.new_value_gradients:
            value.grad = results[place]
        for node in self.unreached:
            node._clear_grad()
        for node, place in self.new_data:
            node._set_data(results[place])
        if optimizer is not None:
            for position, places in self.new_states:
                optimizer.state[position] = {key: results[place] for key, place in places}
        return (results[0], self._aux(results)) if self.aux else results[0]

    def _aux(self, results: list[Any]) -> Any:
        leaves = zip(trees.leaves(self.aux), self.aux_places, strict=True)
        found = (x if at is None else np.asarray(results[at[0]], at[1]) for x, at in leaves)
        return trees.refill(self.aux, map(plain_copy, found))[0]


def _aux_place(lowering: Lowering, slot: int, results: Results) -> tuple[int, Any]:
    symbol, node = lowering.symbols[slot], lowering.trace.nodes[slot]
    if isinstance(node, Value):
        return results.floats(symbol)[0], bool if isinstance(node, BoolStandIn) else float
    return results.array(symbol, dtype_of([node]), "aux"), node.dtype


def _updated(
    optimizer: Any, lowering: Lowering, nodes: list[Any], gradient: Any, states: Any, rate: Any
) -> Any:
    """The next data and state of one Tensor, or of all of the Values as a vector."""
    role, data = f"{type(optimizer).__name__}.update", lowering.data(nodes)
    if not isinstance(nodes[0], Value):
        with on_symbols(role):
            return optimizer.update(data, gradient, states[0], rate)
    if any(state.keys() != states[0].keys() for state in states):
        raise CompileError(f"{role} must keep the same keys in the state of every Value")
    together = {key: arrays.stack(*(state[key] for state in states)) for key in states[0]}
    start = len(lowering.builder.instructions)
    with on_symbols(role):
        result = optimizer.update(data, gradient, together, rate)
    for step in lowering.builder.instructions[start:]:
        if getattr(step.settings, "name", step.name).startswith(("reduce", "matmul")):
            raise CompileError(f"{role} must work element by element, to be compiled for Values")
    return result


def _flattened(states: Sequence[dict[str, Any]]) -> tuple[list[Any], list[Any]]:
    """The keys of each state, and the entries of them all."""
    return list(map(tuple, states)), list(chain.from_iterable(map(dict.values, states)))


def _state_symbol(lowering: Lowering, key: str, entry: Any) -> Any:
    if type(entry) in NUMBERS:
        return lowering.number(key)
    if isinstance(entry, np.ndarray | np.floating) and entry.dtype in FLOATS:
        return lowering.input(entry.shape, entry.dtype, key)
    raise CompileError(
        f"an optimiser's state must hold floats and arrays of floats, but {key!r} is {entry!r:.60}"
    )


def _places(
    nodes: list[Any], symbol: Any, name: str, results: Results, own_type: bool = False
) -> Sequence[int]:
    """Ask for `symbol` as a result, and say where each node's part of it will be."""
    node = nodes[0]
    if isinstance(node, Value):
        return results.floats(spread(symbol, (len(nodes),)))
    if own_type and getattr(symbol, "dtype", None) is None:
        return results.floats(symbol)
    dtype = dtype_of([symbol if own_type else node])
    return [results.array(symbol, dtype, name)]
