"""The one reader of layers. A layer is all the weighted sums at one depth, with their activations.

So parallel branches are one layer, and the sums that feed no other sum make up the last layer.
A loop is still unrolled here, as a diagram shows it. `time_steps` folds it.
"""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any, cast

from ...autograd.module_calls import is_derivative
from ...autograd.node import Node
from ...autograd.ops import Elementwise
from ...autograd.ops.elementwise import maximum, multiply, negative, relu, sigmoid
from ...autograd.ops.operands import shape_of
from ...autograd.ops.roles import Activation
from .weighted_sums import Graph, Term, WeightedSum
from .written_out import sigmoid_input

#: The name of an activation that was written by hand.
CUSTOM = "custom"


def read_layers(graph: Graph) -> list[list[WeightedSum]]:
    """The graph's layers, from the input on."""
    sums = graph.sums or ({} if graph.inputs else _bare_activations(graph))
    deepest: dict[Node, WeightedSum] = {}  # The deepest sum that each node comes from.
    for node, reads in graph.reads.items():
        before = None
        for earlier in map(deepest.get, reads):
            if earlier and (not before or earlier.depth > before.depth):
                before = earlier
        if found := sums.get(node):
            found.before, found.depth = before, before.depth + 1 if before else 1
            deepest[node] = found
        elif before:
            deepest[node] = before
            if before.h is None:
                _activate(before, node)

    feeding: set[Node] = set()  # The nodes that a later sum, or a derivative, is computed from.
    for node, reads in reversed(graph.reads.items()):
        if node in feeding or node in sums or is_derivative(node):
            feeding.update(reads)
        else:
            graph.loss_ops.append(node)

    last = max(map(attrgetter("depth"), sums.values()), default=0)
    layers: list[list[WeightedSum]] = [[] for _ in range(last)]
    for node, found in sums.items():
        found.hidden = node in feeding
        found.depth = found.depth if found.hidden else last
        _finish(found, graph, feeding)
        layers[found.depth - 1].append(found)
    return layers


def _squashes(role: object) -> bool:
    return isinstance(role, Activation) and role.flat == "at both ends"


def _bare_activations(graph: Graph) -> dict[Node, WeightedSum]:
    """With no weights anywhere, each sigmoid or tanh is a layer, since a chain of them can fail."""
    found = {}
    for node in graph.reads:
        if node.op and _squashes(node.op.role) and node.inputs[0].requires_grad:
            (z,), axes = node.inputs, (-1,) * bool(shape_of(node))
            found[node] = WeightedSum(z, [node], [Term((), (), ())], axes, single=not axes)
            _activate(found[node], node)
    return found


def _activate(found: WeightedSum, node: Any) -> None:
    """Take `node` as the sum's activation, if it is one and has the same units."""
    if node.op is not maximum and not isinstance(node.op.role, Activation):
        return
    op, (z, *others) = node.op, node._history().operands
    if op is maximum:
        z, floor = (others[0], z) if type(z) is float else (z, others[0])
        if type(floor) is not float or floor:
            return
        op = relu
    if z is not found.node:
        shape, axes = found.node.shape, found.axes
        if found.single or not hasattr(z, "op") or len(shape) != z.ndim:
            return
        if any(z.shape[axis] != shape[axis] for axis in axes or range(z.ndim)):
            return
    found.z, found.h, found.activation, found.role = z, node, op.name, op.role


def _finish(found: WeightedSum, graph: Graph, feeding: set[Node]) -> None:
    """Drop an activation that belongs to the loss, and find one that was written by hand."""
    in_loss = found.h is not None and found.h not in feeding and not _squashes(found.role)
    if in_loss and (found.z is not found.node or len(graph.readers[found.z]) > 1):
        found.h = found.activation = found.role = None
    z = found.node if found.h is None else found.z
    if found.hidden and (found.h is None or len(graph.readers[z]) > 1):
        by_hand = run_after(z, graph, _is_function_of)
        if by_hand and by_hand[-1] is not found.h:
            found.z, found.h, found.activation, found.role = z, by_hand[-1], CUSTOM, None
    if found.h is None and not found.hidden:
        _find_written_sigmoid(found, graph)
    if found.h is None:
        found.z = found.h = found.node


def _find_written_sigmoid(found: WeightedSum, graph: Graph) -> None:
    """After the last sums come the ops of the loss, so only this one function is looked for."""
    for node in graph.readers[found.node]:
        if node.op is negative or (node.op is multiply and len(graph.readers[node]) == 1):
            for _ in range(3):  # exp, add and divide.
                node = (graph.readers[node] or [node])[0]
            if sigmoid_input(node) is found.node:
                found.z, found.h, found.activation = found.node, node, sigmoid.name
                found.role = cast(Activation, sigmoid.role)


def _is_function_of(node: Node, run: set[Node]) -> bool:
    others = [x for x in node._history().operands if type(x) is not float]
    only_nodes = len(others) == len(node.inputs)
    return isinstance(node.op, Elementwise) and only_nodes and run.issuperset(others)


def run_after(start: Node, graph: Graph, joins: Callable[[Node, set[Node]], bool]) -> list[Node]:
    """The nodes after `start`, up to the last one through which all of its effect passes.

    The run ends before the first node for which `joins(node, run)` is false.
    """
    run, members, length, upcoming = [start], {start}, 1, set(graph.readers[start])
    while upcoming and joins(node := min(upcoming, key=attrgetter("_time")), members):
        upcoming.remove(node)
        run.append(node)
        members.add(node)
        if not upcoming and math.prod(shape_of(node)) == math.prod(shape_of(start)):
            length = len(run)
        upcoming.update(graph.readers[node])
    return run[1:length]
