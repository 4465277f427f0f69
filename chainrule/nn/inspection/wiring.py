"""A network as a textbook sees it, in units and wires, read off the graph of one example.

Each weighted sum that the reader finds is a *group* of units, one per element. So is any other op,
unless it only moves numbers about and hands their units on. The ops that follow a group, with
nothing branching in or out, are drawn as part of it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from ..._support.notation import subscript
from ...autograd import module_calls
from ...autograd.backward import gradients
from ...autograd.graph import ancestors
from ...autograd.modes import switch
from ...autograd.node import Node
from ...autograd.ops import Elementwise
from ...autograd.ops.arrays import reshape
from ...autograd.ops.elementwise import step
from ...autograd.ops.operands import Array, in_type_of, shape_of, written_out
from ...autograd.ops.roles import COPIES, MOVES, Product
from ...autograd.tensor import Tensor
from ...autograd.value import Value
from ..evaluation import made_of_values
from ..module import Module
from ..scalar import Neuron
from ..theory.limits import finite
from .layer_reader import read_layers, run_after
from .one_example import blank_example, run
from .weighted_sums import Graph


@dataclass(eq=False)
class Group:
    """The units that one op made. They are numbered on from those of earlier groups."""

    units: range
    #: The op's node, and the node that holds the units' outputs.
    node: Any
    head: Node
    #: The groups that it reads; none for the inputs.
    sources: list["Group"] = field(default_factory=list)
    weighted: bool = False
    biases: Array | None = None
    #: Its activations in order, after its own op if that has no weights.
    steps: list[str] = field(default_factory=list)
    #: Whether its activation begins with a step, so that minus a bias is a threshold.
    thresholded: bool = False
    #: The groups on the longest path from an input.
    column: int = 0
    #: The number of its layer, or of the last layer before it.
    depth: int = 0


class Wiring:
    """The units of `model`, from a run on the one example `x`, or on zeros.

    The model runs in eval mode, and is left as it was.
    """

    def __init__(self, model: Module, x: Any = None) -> None:
        if not isinstance(model, Module):
            raise TypeError(
                f"expected a network (an nn.Module), got {type(model).__name__}; "
                "to draw the result of a computation, use viz.draw"
            )
        inputs, self.result, self._ends = _run(model, x)
        self.groups: list[Group] = []
        #: For each node that depends on the input, the unit behind each of its elements.
        self._units: dict[Node, Array] = {}
        for node in inputs:
            self._add(node, node)
        count = self.groups[-1].units.stop
        named = getattr(model, "names", None)
        self.names = [f"x{subscript(i + 1)}" for i in range(count)]
        if isinstance(named, tuple) and len(named) == count:
            self.names = list(map(str, named))

        nodes = ancestors(self._ends)
        self._live = set(inputs)  # The nodes that depend on the input.
        self._live.update(node for node in nodes if not self._live.isdisjoint(node.inputs))
        if self._live.isdisjoint(self._ends):
            raise ValueError(
                f"expected Values or Tensors that depend on the input, got {self.result!r:.60}; "
                "forward must not take .data or detach, and must look up indices with nn.Embedding"
            )
        self._graph, self._scopes = (
            Graph(nodes, model.parameters(), inputs),
            module_calls.scopes(nodes),
        )
        layers = read_layers(self._graph)
        self._sums = {part: found for layer in layers for found in layer for part in found.parts}
        absorbed = {part for part, found in self._sums.items() if part is not found.node}
        for node in self._graph.reads:
            if node in self._live and node not in absorbed:
                absorbed.update(self._place(node))
        ends = (self._units[end].flat for end in dict.fromkeys(self._ends) if end in self._units)
        #: The units that the model returns.
        self.outputs = [int(unit) for units in ends for unit in units if unit >= 0]

    def group_of(self, unit: int) -> Group:
        return self.groups[bisect_right(self.groups, unit, key=lambda g: g.units.start) - 1]

    def value(self, unit: int) -> float:
        group = self.group_of(unit)
        return float(np.ravel(group.head._read())[unit - group.units.start])

    def gradients(self, loss: Callable[[Any], Any] | None = None) -> Array:
        """By unit, the gradient of `loss(output)`, or of the one output. `.grad` is left alone."""
        if loss is None and len(self.outputs) != 1:
            raise ValueError(
                f"a gradient starts from one number, but this network has {len(self.outputs)} "
                "outputs; add loss=, a function of the output such as lambda out: out[0]"
            )
        with switch(recording=True):
            end = next(filter(self._placed, self._ends)) if loss is None else loss(self.result)
        if not isinstance(end, Value | Tensor) or end.size != 1:
            raise ValueError(f"loss must give one number, as a Value or Tensor; got {end!r:.60}")
        found = gradients(end)
        return np.concatenate(
            [np.ravel(found.get(group.head, np.zeros(len(group.units)))) for group in self.groups]
        )

    def wires(self, unit: int) -> dict[int, float | None]:
        """The units that this one reads, each with its weight, or None if its op has none."""
        group = self.group_of(unit)
        found, element = self._sums.get(group.node), unit - group.units.start
        weights: dict[int, float] = defaultdict(float)
        plain = []
        for node in found.parts if found else [group.node]:
            op: Any = node.op
            operands, seen, output, options = node._history()
            live = [i for i, item in enumerate(operands) if self._placed(item)]
            sources = [self._units[operands[i]] for i in live]
            if found and not found.terms[0].inputs:  # An embedding's unit reads one index.
                plain += [units.flat[element // found.width % units.size] for units in sources]
            elif isinstance(op, Elementwise) and not found:
                plain += [np.broadcast_to(units, node.shape).flat[element] for units in sources]
            elif live:
                # The weights into a unit are its slopes, whichever way round the op takes them.
                only_this = np.eye(1, node.size, element % node.size).reshape(node.shape)
                slopes = op.pull(live, in_type_of(output, only_this), seen, output, options)
                for units, slope in zip(sources, map(written_out, slopes), strict=True):
                    for source, weight in zip(units.flat, np.ravel(slope), strict=True):
                        weights[int(source)] += float(weight)
        if not group.weighted:
            plain, weights = plain + [source for source in weights if weights[source]], {}
        wires = dict.fromkeys(map(int, plain)) | weights
        return {source: weight for source, weight in wires.items() if source >= 0}

    def _placed(self, operand: Any) -> bool:
        return isinstance(operand, Node) and operand in self._units

    def _add(self, node: Node, head: Node) -> Group:
        first = self.groups[-1].units.stop if self.groups else 0
        self.groups.append(Group(range(first, first + np.size(node._read())), node, head))
        self._units[head] = np.reshape(self.groups[-1].units, shape_of(head))
        return self.groups[-1]

    def _place(self, node: Any) -> list[Node]:
        """Give a node its units, and return the later nodes that became their activation."""
        operands, seen, _, options = node._history()
        op, found = node.op, self._sums.get(node)
        if op.role in (MOVES, COPIES) and not found:
            numbers = [  # Counted from 1 here, so that padding with 0 gives no unit.
                self._units[item] + 1 if self._placed(item) else np.zeros(shape_of(value), int)
                for item, value in zip(operands, seen, strict=True)
            ]
            moved = numbers[0] if op.role is COPIES else op.forward(*numbers, **options)
            self._units[node] = np.asarray(moved).astype(int) - 1
            return []
        if found and found.terms[0].inputs and node.size != found.width:
            raise ValueError(
                f"a diagram shows one example with one sum per unit, but a layer gave shape "
                f"{node.shape}; pass one row, as in x[0]. For a convolution or a sequence, use "
                "viz.draw(model(x)), which shows it layer by layer"
            )
        activation = run_after(node, self._graph, self._is_activation)
        parts = found.parts if found else [node]
        reads = list(dict.fromkeys(x for part in parts for x in part.inputs if self._placed(x)))
        group = self._add(node, [node, *activation][-1])
        read = np.unique(np.concatenate([self._units[source].ravel() for source in reads]))
        group.sources = list(dict.fromkeys(map(self.group_of, read[read >= 0].tolist())))
        # A product with a constant matrix is no layer, but its wires do have weights.
        group.weighted = bool(found) or (isinstance(op.role, Product) and len(reads) == 1)
        group.column = 1 + max((source.column for source in group.sources), default=0)
        group.depth = found.depth if found else max((x.depth for x in group.sources), default=0)

        steps = [later for later in activation if not _keeps_order(later)]
        if group.weighted:
            bias = sum(map(np.ravel, found.biases if found else ()), np.zeros(1))
            group.biases = np.resize(bias, len(group.units))
            group.thresholded = bool(steps) and steps[0].op is step
        names = dict(self._name(later, group) for later in [node] * (not group.weighted) + steps)
        group.steps = list(names.values())
        return activation

    def _is_activation(self, node: Any, run: set[Node]) -> bool:
        moves = node.op.role is MOVES and not _keeps_order(node)
        if moves or node in self._sums or isinstance(node.op.role, Product):
            return False
        return run.isdisjoint(self._ends) and self._live.intersection(node.inputs) <= run

    def _name(self, node: Node, group: Group) -> tuple[Any, str]:
        """What a node is part of, and its name: the layer that made it if any, else its own op."""
        calls: Sequence[module_calls.Call] = self._scopes[node]
        module = calls[-1].module if calls else None
        if isinstance(module, Neuron):
            function = module.activation
            return module, getattr(function, "__name__", "") or str(function)
        inner_layer = module is not None and len(calls) > 1 and len(module.modules()) == 1
        if inner_layer and not (group.weighted and calls[-1].made(group.node)):
            return calls[-1].start, type(module).__name__
        return node, str(node.op)


def _keeps_order(node: Any) -> bool:
    return node.op is reshape or node.op.role is COPIES


def _run(model: Module, x: Any) -> tuple[list[Node], Any, list[Node]]:
    example = blank_example(model)[0] if x is None else np.atleast_1d(finite(x, "the example"))
    if made_of_values(model):
        if example.size != example.shape[-1]:
            raise ValueError(f"a diagram shows one example, got shape {example.shape}; pass x[0]")
        return run(model, example.ravel())
    try:
        return run(model, example)
    except (ValueError, IndexError) as error:
        try:  # Some models take only batches.
            inputs, _, (batch, *_) = run(model, example[None])
            with switch(recording=True):
                row = cast(Tensor, batch)[0]
            return inputs, row, [row]
        except (ValueError, IndexError):
            error.add_note("To choose the input, pass one example: viz.network(model, x).")
            raise error from None
