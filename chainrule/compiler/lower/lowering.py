"""Lowering: from a trace to the instructions for its forward and backward passes.

Ops on Tensors become instructions one by one, and all of the ops on Values become one tape:

    Tensors that need no Value  →  the tape  →  the other Tensors  →  loss  →  and back again

This is the same walk as `backward`, but symbols flow along the edges. So each rule of the op table
produces instructions in place of numbers.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd.node import Node
from ...autograd.ops import arrays
from ...autograd.ops.operands import FLOAT64, Scattered, Shape, dtype_of, written_out
from ...autograd.ops.shapes import spread
from ...autograd.value import Value
from ..guards.arguments import TAKEN
from ..trace.recording import Event, Trace
from . import listing
from .array_code import TensorBuilder
from .instructions import Buffer, View
from .move_code import take
from .symbolic import pull
from .tape import Tape


class Lowering:
    """The instructions that compute a trace's loss, and its gradients for `parameters`.

    The program's inputs are the trace's input Tensors, and then its random draws. Plain numbers
    go in through the one buffer `numbers`, which starts with the trace's input Values.
    """

    def __init__(self, trace: Trace, parameters: Sequence[Node]) -> None:
        self.trace, self.builder = trace, TensorBuilder()
        self.layout: list[tuple[Shape, Any]] = []  # Of each input array.
        self.numbers = Buffer(0, FLOAT64, "numbers")
        self.symbols: dict[int, Any] = {}  # By slot.

        scalars = [slot for slot in trace.inputs if slot not in trace.early]
        self.numbers.size = len(scalars)
        self.places = {slot: place for place, slot in enumerate(scalars)}  # In `numbers`.
        self.names = names = listing.input_names(trace)
        for slot in trace.inputs:
            if slot in trace.early:
                data = trace.data[slot]
                given = data.dtype if data.dtype in TAKEN else FLOAT64
                self.symbols[slot] = self.input(data.shape, given, names[slot])
        self.draws = [event for event in trace.events if event.kind == "draw"]
        for event in self.draws:
            self.symbols[event.slot] = self.input(event.shape, FLOAT64, "random")

        learning = [trace.slots[id(node)] for node in parameters if node.requires_grad]
        self.wanted = set(learning)  # The slots whose gradients lead to a parameter.
        late = []
        for event in trace.events:
            if all(item in trace.early for item in event.operands if type(item) is int):
                self._forward(event)
            else:
                late.append(event)
        used = [item for event in late for item in event.operands] + [trace.loss, *trace.aux_slots]
        crossing = sorted({item for item in used if type(item) is int and self._is_value(item)})
        values = [slot for slot in learning if self._is_value(slot)]
        inputs = {slot: names.get(slot, "") for slot in [*scalars, *trace.elements]}
        tape = Tape(trace, inputs, crossing, values)
        cells = self._tape_forward(tape, crossing)
        for event in late:
            self._forward(event)
        self.loss = self.symbols[trace.loss]

        gradients = {trace.loss: np.ones_like(trace.data[trace.loss])}
        for event in reversed(trace.events):
            self._backward(event, gradients)
        finished = {slot: self._in_type_of(found, slot) for slot, found in gradients.items()}
        seeds = [finished.get(slot, 0.0) for slot in crossing]
        #: The gradient of each Tensor parameter that has one, and a vector of those of the Values.
        self.gradients = {
            trace.nodes[s]: finished[s] for s in learning if s in finished and s not in self.places
        }
        self.value_gradients = self._tape_backward(tape, cells, seeds)

    def input(self, shape: Shape, dtype: Any, name: str) -> Any:
        """One more array that each call is given."""
        self.layout.append((shape, dtype))
        buffer = Buffer(math.prod(shape), dtype, name, port=len(self.layout) - 1)
        floats = dtype_of([buffer])
        if not buffer.size:
            return np.zeros(shape, floats)
        return self.builder.view(View(self.builder, buffer, shape), floats)

    def number(self, name: str) -> Any:
        """One more plain number that each call is given."""
        self.numbers.labels[self.numbers.size] = name
        self.numbers.size += 1
        return View(self.builder, self.numbers, (), self.numbers.size - 1, weak=True)

    def data(self, nodes: Sequence[Node]) -> Any:
        """The symbol for one input Tensor, or for a vector of input Values."""
        slots = [self.trace.slots[id(node)] for node in nodes]
        if slots[0] not in self.places:
            return self.symbols[slots[0]]
        vector = View(self.builder, self.numbers, (len(self.places),))
        return take(self.builder, vector, np.array([self.places[slot] for slot in slots]))

    def name(self, node: Node) -> str:
        return self.names[self.trace.slots[id(node)]]

    def _is_value(self, slot: int) -> bool:
        return isinstance(self.trace.nodes[slot], Value)

    def _operands(self, event: Event) -> list[Any]:
        return [self.symbols[item] if type(item) is int else item for item in event.operands]

    def _in_type_of(self, symbol: Any, slot: int) -> Any:
        """A result or a gradient, in the type of the node that it belongs to."""
        symbol, dtype = written_out(symbol), dtype_of([self.trace.data[slot]])
        if isinstance(symbol, View):
            return self.builder.view(symbol, dtype)
        return np.asarray(symbol, dtype)

    def _forward(self, event: Event) -> None:
        operands = self._operands(event)
        self.builder.origin = ("forward", event.action.name if event.kind == "op" else event.kind)
        if event.kind == "check":
            holds, error = event.action
            self.builder.require(holds(*operands), error, operands)
        elif event.kind == "draw":
            self.symbols[event.slot] = self._in_type_of(self.symbols[event.slot], event.slot)
        elif event.kind == "assign":
            self.symbols[event.slot] = self._in_type_of(operands[0], event.slot)
        else:
            result = event.action(*operands, **event.options)
            self.symbols[event.slot] = self._in_type_of(spread(result, event.shape), event.slot)
            if self.trace.tracked[event.slot] and self._needing_gradients(event):
                self.wanted.add(event.slot)

    def _needing_gradients(self, event: Event) -> list[int]:
        return [i for i, x in enumerate(event.operands) if type(x) is int and x in self.wanted]

    def _backward(self, event: Event, gradients: dict[int, Any]) -> None:
        if event.slot not in self.wanted or event.slot not in gradients:
            return
        self.builder.origin = ("backward", event.action.name)
        upstream = self._in_type_of(gradients.pop(event.slot), event.slot)
        indices, output = self._needing_gradients(event), self.symbols[event.slot]
        pulled = pull(event.action, indices, upstream, self._operands(event), output, event.options)
        for index, gradient in zip(indices, pulled, strict=True):
            slot = event.operands[index]
            if type(gradient) is not Scattered:
                gradient = self._in_type_of(gradient, slot)
            gradients[slot] = gradients[slot] + gradient if slot in gradients else gradient

    def _tape_forward(self, tape: Tape, crossing: Sequence[int]) -> View:
        """Fill the tape's first cells and run it. The Values in `crossing` become symbols."""
        builder, size = self.builder, len(tape.cells)
        builder.origin = ("forward", "Values")
        cells = View(builder, Buffer(size, FLOAT64, "cells", tape.cells), (size,))
        elements = [self.symbols[slot] for slot in self.trace.elements.values()]
        numbers = View(builder, self.numbers, (len(self.places),))
        given = [numbers, arrays.stack(*elements)] if elements else [numbers]
        builder.joined(given, FLOAT64, into=cells)
        builder.append("tape", cells, [cells], tape.forward)
        results = take(builder, cells, tape.results)
        for place, slot in enumerate(crossing):
            self.symbols[slot] = View(builder, results.buffer, (), place, weak=True)
            if self.trace.tracked[slot]:
                self.wanted.add(slot)
        return cells

    def _tape_backward(self, tape: Tape, cells: View, seeds: Sequence[Any]) -> Any:
        self.builder.origin = ("backward", "Values")
        if seeds:
            start = len(self.places) + len(self.trace.elements)
            self.builder.joined([arrays.stack(*seeds)], FLOAT64, into=cells[start:])
        self.builder.append("tape", cells, [cells], tape.backward)
        return take(self.builder, cells, tape.gradients)
