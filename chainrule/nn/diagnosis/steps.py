"""Finding the network in a graph: which nodes are weighted sums, and which their activations.

Only ops are looked at, so `nn.Linear`, `x @ W + b`, `nn.Neuron` and `w1*x1 + w2*x2 + b` are all
recognised, and nothing has to be set up before the forward pass.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from ...autograd.node import Node
from ...autograd.ops import Elementwise
from ...autograd.ops.elementwise import add, multiply, subtract
from ...autograd.value import Value

#: Activations that flatten out on both sides. Each counts as a layer even with no weights.
SQUASHING = ("sigmoid", "tanh")
FLAT = ("step", "sign")
ACTIVATIONS = {*SQUASHING, *FLAT, "relu", "leaky_relu", "elu", "gelu", "softplus"}
#: A weight is still a weight after one of these, as in W.T or 0.01 * W.
VIEWS = {"transpose", "reshape", "identity", "astype", "multiply", "divide"}
CUSTOM = "custom"


@dataclass(eq=False, slots=True)
class Step:
    """One use of some weights: a whole layer on a batch, or a single unit on an example."""

    sum: Any
    #: The weight operands, and their numbers. A single unit has one per input; a layer, a matrix.
    weights: Sequence[Any] = ()
    weight_values: Sequence[Any] = ()
    input_values: Sequence[Any] = ()
    #: Which axis of the sum, and which of the matrix, runs over the units. None: there is one unit.
    axis: int | None = None
    weight_axis: int = 0
    #: Whether this is a single unit, with a Value for each weight.
    single: bool = True
    #: Where the sum took several ops: their nodes, and for a single unit what those took in.
    parts: Sequence[Node] = ()
    feeds: Sequence[Any] = ()

    #: What the activation took, which is the sum unless something such as batch norm came between.
    z: Any = None
    h: Any = None
    activation: str | None = None
    before: "Step | None" = None
    depth: int = 1
    hidden: bool = False


def source(operand: Any) -> Any:
    """The leaf that this operand is, or is a view of; None if there is none."""
    while isinstance(operand, Node):
        if operand.op is None:
            return operand
        if operand.op.name not in VIEWS:
            break
        varying = [item for item in operand.history().operands if type(item) is not float]
        operand = varying[0] if len(varying) == 1 else None
    return None


class Search:
    """The steps of one graph. `parameters`, if known, settle which leaves are weights."""

    def __init__(self, nodes: Sequence[Node], parameters: Collection[Node] = ()) -> None:
        self.nodes, self.parameters = nodes, parameters
        #: The graph without its leaves, and with each written-out sum as one node.
        self.inner: dict[Node, list[Node]] = {}
        self.consumers: dict[Node, list[Node]] = defaultdict(list)
        self._terms: set[Node] = set()  # Additions that are known not to end a unit's sum.
        self._habits: dict[str, int] = {}

    def _sums(self) -> dict[Node, Step]:
        """Going backwards, the last addition of a sum is met before its terms."""
        sums, absorbed = {}, set[Node]()
        for node in reversed(self.nodes):
            if node.op is None or node in absorbed:
                continue
            operands = node.history().operands
            if step := self._weighted(node):
                sums[node] = step
                if step.single and step.parts:
                    absorbed.update(step.parts)
                    operands = step.feeds
            self.inner[node] = [x for x in operands if getattr(x, "op", None)]
            for operand in self.inner[node]:
                self.consumers[operand].append(node)
        return sums

    def steps(self) -> list[Step]:
        """Every step, in the order of the forward pass."""
        sums = self._sums()
        found: dict[Node, Step] = {}
        latest: dict[Node, Step | None] = {}  # The deepest step that each node comes from.
        depth: dict[Node, int] = {}
        for node, inner in reversed(self.inner.items()):
            before = latest[max(inner, key=depth.__getitem__)] if inner else None
            step = sums.get(node) or self._activated(node, before)
            if step:
                step.before, step.depth = before, before.depth + 1 if before else 1
                found[node] = step
            latest[node] = step = step or before
            depth[node] = step.depth if step else 0

        feeding: set[Node] = set()
        for node, inner in self.inner.items():
            if node in feeding or node in found:
                feeding.update(inner)
        for node, step in found.items():
            step.hidden = node in feeding
            self._settle(step, feeding)
        return list(found.values())

    def _weighted(self, node: Any) -> Step | None:
        name = node.op.name
        if name == "weighted_sum":
            operands, seen, _, _ = node.history()
            count = len(seen) // 2
            # A mean has constants for weights, and a penalty multiplies weights by themselves.
            learnt = source(operands[0]) is not None and operands[0] is not operands[count]
            if count and node.ndim <= 1 and (learnt or self._is_activated(node)):
                return Step(node, operands[:count], seen[:count], seen[count:-1])
        elif name in ("linear", "conv2d"):
            operands, seen, _, _ = node.history()
            axis = -1 if name == "linear" else -3
            return Step(node, operands[1:2], seen[1:2], seen[:1], axis, single=False)
        elif name == "matmul":
            return self._matrix_product(node)
        elif name in ("add", "subtract", "multiply") and node.ndim <= 1 and node not in self._terms:
            return self._written_out(node)
        return None

    def _matrix_product(self, node: Any) -> Step | None:
        operands, seen, _, _ = node.history()
        side = self._weight_side(node, operands)
        if side is None:
            return None
        weight, x = seen[side], seen[1 - side]
        if weight.ndim > 2:
            return None
        columns = side == 0 and x.ndim > 1  # W @ X has one example in each column.
        axis = None if weight.ndim == 1 else -2 if columns else -1
        inputs = [x.swapaxes(-1, -2) if columns else x]
        step = Step(node, [operands[side]], [weight], inputs, axis, side, single=False)
        following: Any = self.consumers[node]
        if len(following) == 1 and following[0].op.name == "add":
            operands, _, output, _ = following[0].history()
            other = operands[0] is node
            if source(operands[other]) is not None and output.shape == node.shape:
                step.sum, step.parts = following[0], [node]
        return step

    def _written_out(self, node: Any) -> Step | None:
        """w1*x1 + w2*x2 + b on Values, if this node is the last addition of one."""
        parts, feeds, weights, values, inputs, biases = [], [], [], [], [], 0
        terms: list[Any] = [node]
        while terms:
            term = terms.pop()
            if not isinstance(term, Node):
                continue
            if term.op is None:
                biases += type(term) is Value
                continue
            operands, seen, _, _ = term.history()
            own = term is node or term._uses == 1
            if own and (term.op is add or (term is node and _takes_threshold(term, operands))):
                parts.append(term)
                terms += operands
                continue
            side = self._weight_side(term, operands) if own and term.op is multiply else None
            if side is None or type(operands[side]) is not Value:
                feeds.append(term)
                continue
            parts.append(term)
            feeds.append(operands[1 - side])
            weights.append(operands[side])
            values.append(seen[side])
            inputs.append(seen[1 - side])
        if weights and biases and _has_constant(node):
            # A plain number added to a whole unit belongs to a loss, as in 1 + z.
            self._terms.update(takewhile(_has_constant, parts))
            return None
        if weights and (len(weights) + biases > 1 or self._is_activated(node)):
            return Step(node, weights[::-1], values[::-1], inputs[::-1], parts=parts, feeds=feeds)
        self._terms.update(parts)  # So that a long sum is not searched again from each addition.
        return None

    def _is_activated(self, node: Node) -> bool:
        return any(str(consumer.op) in ACTIVATIONS for consumer in self.consumers[node])

    def _preference(self, a: Any, b: Any) -> int | None:
        """Above 0 if b looks more like a weight than a does; None if neither is one."""
        a, b = source(a), source(b)
        return None if a is b else self._claim(b) - self._claim(a)  # w * w is a penalty.

    def _claim(self, leaf: Any) -> int:
        if leaf is None:
            return 0
        if leaf in self.parameters:
            return 4
        return 1 if not leaf.requires_grad else 3 if leaf.label[:1] in ("w", "W") else 2

    def _weight_side(self, node: Any, operands: Sequence[Any]) -> int | None:
        """Which factor is the weight. Data can be a leaf too; then the other layers show how."""
        preference = self._preference(*operands)
        if preference != 0:
            return None if preference is None else int(preference > 0)
        name = node.op.name
        if name not in self._habits:
            products = (other.history().operands for other in self.nodes if other.op is node.op)
            votes = sum(np.sign([self._preference(*factors) or 0 for factors in products]))
            self._habits[name] = int(votes > 0 if votes else name == "matmul")  # X @ W, but w * x.
        return self._habits[name]

    def _activated(self, node: Any, step: Step | None) -> Step | None:
        """Give an activation to the step before it, or else make it a step of its own."""
        name = node.op.name
        if name not in ACTIVATIONS and name != "maximum":
            return None
        operands = node.history().operands
        z = operands[0]
        if name == "maximum":
            z, floor = operands[::-1] if type(z) is float else operands
            if type(floor) is not float or floor:
                return None
            name = "relu"
        if not isinstance(z, Node):
            return None
        if step and step.h is None and (z is step.sum or _same_units(step, node)):
            step.z, step.h, step.activation = z, node, name
        elif name in SQUASHING:
            axis = -1 if node.ndim else None
            return Step(z, axis=axis, single=not node.ndim, z=z, h=node, activation=name)
        return None

    def _settle(self, step: Step, feeding: set[Node]) -> None:
        """Drop an activation that belongs to the loss, and find one that was written by hand."""
        if step.h not in feeding and step.z is not step.sum and step.activation not in SQUASHING:
            step.h = step.activation = None
        start = step.sum if step.h is None else step.z
        if step.hidden and (step.h is None or len(self.consumers[start]) > 1):
            end = self._function_of(start)
            if end is not None and end is not step.h:
                step.z, step.h, step.activation = start, end, CUSTOM
        if step.h is None:
            step.z = step.h = step.sum

    def _function_of(self, z: Node) -> Node | None:
        """The one result of all the elementwise ops that depend on nothing but `z`."""
        region, pending = {z}, [z]
        while pending:
            for node in self.consumers[pending.pop()]:
                if node not in region and isinstance(node.op, Elementwise):
                    operands = node.history().operands
                    if all(
                        type(x) is float or (isinstance(x, Node) and x in region) for x in operands
                    ):
                        region.add(node)
                        pending.append(node)
        ends = [node for node in region if not region.issuperset(self.consumers[node])]
        return ends[0] if len(ends) == 1 and ends[0] is not z else None


def _has_constant(node: Node) -> bool:
    return len(node.inputs) < 2


def _takes_threshold(node: Any, operands: Sequence[Any]) -> bool:
    """w * x - 1. A subtraction of anything but a plain number is the start of a loss."""
    return node.op is subtract and type(operands[1]) is float


def _same_units(step: Step, node: Any) -> bool:
    shape = step.sum.shape
    if step.axis is None or node.ndim != len(shape):
        return not step.single and node.shape == shape
    return bool(node.shape[step.axis] == shape[step.axis])
