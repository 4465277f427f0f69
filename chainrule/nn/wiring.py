"""A network as a textbook sees it, in units and wires, read off the graph of one example.

Nothing here knows how a model is arranged inside, so it serves hand-written modules as well. An op
that only moves numbers about hands their units on. Any other op starts a *group* of units, one per
element, and the ops that follow it with nothing branching in or out are that group's activation.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..autograd import origins
from ..autograd.backward import gradients
from ..autograd.graph import ancestors
from ..autograd.modes import switch
from ..autograd.node import Node
from ..autograd.notation import subscript
from ..autograd.ops import Elementwise
from ..autograd.ops.arrays import like, settle
from ..autograd.ops.operands import Array, as_operand, shape_of
from ..autograd.tensor import Tensor
from ..autograd.value import Value
from .evaluation import evaluating, made_of_values
from .logic.checks import finite
from .module import Module
from .scalar import Neuron
from .summaries import blank_example

WEIGHING = {"weighted_sum", "linear", "matmul", "einsum"}
KEEPING_ORDER = {"identity", "astype", "reshape"}
MOVING = {*KEEPING_ORDER, "index", "stack", "concatenate", "transpose", "flip", "broadcast_to"}


@dataclass(eq=False)
class Group:
    """The units that one op made. They are numbered on from those of earlier groups."""

    units: range
    #: The op's node, and the node that holds the units' outputs.
    node: Node
    head: Node
    #: The groups that it reads; none for the inputs.
    sources: list["Group"] = field(default_factory=list)
    weighted: bool = False
    biases: Array | None = None
    #: Its activations in order, after its own op if that has no weights.
    steps: list[str] = field(default_factory=list)
    #: Whether its activation begins with a step, so that minus a bias is a threshold.
    thresholded: bool = False
    #: On the longest path from an input: the groups, and only those with weights.
    column: int = 0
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
        with switch(recording=True), evaluating(model):
            inputs, self.result = _run(model, x)
        listed = self.result if isinstance(self.result, list | tuple) else [self.result]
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

        self._ends = dict.fromkeys(item for item in listed if isinstance(item, Node))
        nodes = ancestors(self._ends)
        self._scopes = origins.scopes(nodes)
        self._readers: dict[Node, list[Node]] = defaultdict(list)
        self._order = {node: place for place, node in enumerate(inputs)}
        for node in nodes:
            for source in dict.fromkeys(self._reads(node)):
                self._readers[source].append(node)
                self._order.setdefault(node, len(self._order))
        if not any(end in self._order for end in self._ends):
            raise ValueError(
                f"expected Values or Tensors that depend on the input, got {self.result!r:.60}; "
                "forward must not take .data or detach"
            )
        absorbed: set[Node] = set()
        for node in list(self._order)[len(inputs) :]:
            if node not in absorbed:
                absorbed.update(self._place(node))
        ends = (self._units[end].flat for end in self._ends if end in self._units)
        #: The units that the model returns.
        self.outputs = [int(unit) for units in ends for unit in units if unit >= 0]

    def group_of(self, unit: int) -> Group:
        return self.groups[bisect_right(self.groups, unit, key=lambda g: g.units.start) - 1]

    def value(self, unit: int) -> float:
        group = self.group_of(unit)
        return float(np.ravel(group.head.peek())[unit - group.units.start])

    def gradients(self, loss: Callable[[Any], Any] | None = None) -> Array:
        """By unit, the gradient of `loss(output)`, or of the one output. `.grad` is left alone."""
        if loss is None and len(self.outputs) != 1:
            raise ValueError(
                f"a gradient starts from one number, but this network has {len(self.outputs)} "
                "outputs; add loss=, a function of the output such as lambda out: out[0]"
            )
        with switch(recording=True):
            end = next(filter(self._depends, self._ends)) if loss is None else loss(self.result)
        if not isinstance(end, Value | Tensor) or end.size != 1:
            raise ValueError(f"loss must give one number, as a Value or Tensor; got {end!r:.60}")
        found = gradients(end, end.seed(None) if isinstance(end, Tensor) else 1.0)
        return np.concatenate(
            [np.ravel(found.get(group.head, np.zeros(len(group.units)))) for group in self.groups]
        )

    def wires(self, unit: int) -> dict[int, float | None]:
        """The units that this one reads, each with its weight, or None if its op has none."""
        group = self.group_of(unit)
        op: Any = group.node.op
        operands, seen, output, options = group.node.history()
        live = [i for i, item in enumerate(operands) if self._depends(item)]
        element = unit - group.units.start
        if isinstance(op, Elementwise) and not group.weighted:
            spread = (np.broadcast_to(self._units[operands[i]], shape_of(output)) for i in live)
            return {int(units.flat[element]): None for units in spread if units.flat[element] >= 0}
        if not live:
            return {}
        # The weights into a unit are its slopes, whichever way round the op takes its matrix.
        only_this = like(output, np.eye(1, len(group.units), element).reshape(shape_of(output)))
        weights: dict[int, float] = defaultdict(float)
        for i, slopes in zip(live, op.pull(live, only_this, seen, output, options), strict=True):
            pairs = zip(self._units[operands[i]].flat, np.ravel(settle(slopes)), strict=True)
            for source, slope in pairs:
                if source >= 0 and (slope or group.weighted):
                    weights[int(source)] += float(slope)
        return {source: weight if group.weighted else None for source, weight in weights.items()}

    def _depends(self, operand: Any) -> bool:
        return isinstance(operand, Node) and operand in self._order

    def _reads(self, node: Node) -> list[Node]:
        return [source for source in node.inputs if source in self._order]

    def _add(self, node: Node, head: Node) -> Group:
        first = self.groups[-1].units.stop if self.groups else 0
        self.groups.append(Group(range(first, first + np.size(node.peek())), node, head))
        self._units[head] = np.reshape(self.groups[-1].units, shape_of(head))
        return self.groups[-1]

    def _place(self, node: Node) -> list[Node]:
        """Give a node its units, and return the later nodes that became their activation."""
        op: Any = node.op
        operands, seen, _, options = node.history()
        if op.name in MOVING:
            numbers = [
                self._units[item] if self._depends(item) else np.full(shape_of(value), -1)
                for item, value in zip(operands, seen, strict=True)
            ]
            moved = numbers[0] if op.name == "astype" else op.forward(*numbers, **options)
            self._units[node] = np.asarray(moved)
            return []
        if op.name == "conv2d":
            raise ValueError(
                "a convolution shares its weights among too many wires for a diagram of units; "
                "use viz.draw(model(x)), which shows it layer by layer"
            )
        if op.name == "linear" and np.size(seen[0]) != shape_of(seen[0])[-1]:
            raise ValueError(
                f"a diagram shows one example, but a Linear layer got shape {shape_of(seen[0])}; "
                "pass one row, as in x[0]"
            )
        activation = self._activation(node)
        reads = self._reads(node)
        group = self._add(node, [node, *activation][-1])
        read = np.unique(np.concatenate([self._units[source].ravel() for source in reads]))
        group.sources = list(dict.fromkeys(map(self.group_of, read[read >= 0].tolist())))
        group.weighted = op.name == "weighted_sum" or (op.name in WEIGHING and len(reads) == 1)
        group.column = 1 + max((source.column for source in group.sources), default=0)
        group.depth = group.weighted + max((source.depth for source in group.sources), default=0)

        steps = [later for later in activation if str(later.op) not in KEEPING_ORDER]
        if group.weighted:
            bias = seen[-1] if op.name in ("weighted_sum", "linear") else 0.0
            if steps and str(steps[0].op) == "add" and len(self._reads(steps[0])) == 1:
                added = steps.pop(0).history()  # A bias written out, as in x @ W + b.
                bias = bias + added.seen[self._depends(added.operands[0])]
            group.biases = np.broadcast_to(np.ravel(bias), len(group.units))
            group.thresholded = bool(steps) and str(steps[0].op) == "step"
        names = dict(self._name(step, group) for step in [node] * (not group.weighted) + steps)
        group.steps = list(names.values())
        return activation

    def _activation(self, start: Node) -> list[Node]:
        """The nodes after `start`, up to the last one through which all of its effect passes."""
        run, length = [start], 1
        upcoming = set(self._readers[start])
        while upcoming and run[-1] not in self._ends:
            node = min(upcoming, key=self._order.__getitem__)
            rewires = str(node.op) in (WEIGHING | MOVING | {"conv2d"}) - KEEPING_ORDER
            if rewires or not set(self._reads(node)) <= set(run):
                break
            upcoming.remove(node)
            run.append(node)
            if not upcoming and np.size(node.peek()) == np.size(start.peek()):
                length = len(run)
            upcoming.update(self._readers[node])
        return run[1:length]

    def _name(self, node: Node, group: Group) -> tuple[Any, str]:
        """What a node is part of, and its name: the layer that made it if any, else its own op."""
        calls: Sequence[origins.Call] = self._scopes[node]
        module = calls[-1].module if calls else None
        if isinstance(module, Neuron):
            function = module.activation
            return module, getattr(function, "__name__", "") or str(function)
        inner_layer = module is not None and len(calls) > 1 and len(module.modules()) == 1
        if inner_layer and not (group.weighted and calls[-1].made(group.node)):
            return calls[-1].start, type(module).__name__
        return node, str(node.op)


def _run(model: Module, x: Any) -> tuple[list[Node], Any]:
    """The input nodes, and what the model makes of them."""
    example = blank_example(model)[0] if x is None else np.atleast_1d(finite(x, "the example"))
    if made_of_values(model):
        if example.size != example.shape[-1]:
            raise ValueError(f"a diagram shows one example, got shape {example.shape}; pass x[0]")
        values: list[Node] = [Value(number) for number in example.flat]
        return values, model(values)
    tensor = Tensor(example)
    try:
        return [tensor], model(tensor)
    except (ValueError, IndexError) as error:
        try:  # Some models take only batches.
            return [tensor], as_operand(model(tensor[None]))[0]
        except (ValueError, IndexError):
            error.add_note("To choose the input, pass one example: viz.network(model, x).")
            raise error from None
