"""Finding loops. Uses of the same weights that feed each other are the time steps of one layer.

Only the weights are looked at, so it does not matter whether the loop's body is a function.
"""

from collections import defaultdict
from collections.abc import Hashable

from ...autograd.node import Node
from ...autograd.ops.elementwise import multiply, sigmoid
from ...autograd.ops.roles import MOVES
from .weighted_sums import Graph, WeightedSum

Layers = list[list[WeightedSum]]
#: For each sum, the first sum that has the same weights.
FirstUses = dict[WeightedSum, WeightedSum]


def fold_loops(graph: Graph, layers: Layers) -> Layers:
    """One layer for all the steps of a loop, in place of one for each. Sums get their `step`."""
    if not _shares_weights(graph):
        return layers
    firsts = _first_uses(graph)
    depths, counts = _count_steps(graph, firsts)
    looped = {first for found, first in firsts.items() if counts[found][depths[first]] > 1}
    if not looped:
        return layers

    # A layer around a loop, such as an embedding or a readout, takes the step that it serves.
    loop_depths = sorted({depths[first] for first in looped}, reverse=True)
    for found, first in firsts.items():
        found.recurrent = first in looped
        own = depths[first]
        around = (counts[found].get(depth) for depth in loop_depths if depth != own)
        found.step = counts[found][own] if found.recurrent else next(filter(None, around), None)
    _number_inputs(graph)

    hidden = {first for found, first in firsts.items() if found.hidden}
    last, steps = max(depths.values()), defaultdict(set)
    for found, first in firsts.items():
        steps[first].add(found.step)
    folded: Layers = [[] for _ in range(last)]
    for found, first in firsts.items():
        found.hidden, found.before = first in hidden, first.before
        found.depth = depths[first] if found.hidden else last
        found.step = found.step if len(steps[first]) > 1 else None
        folded[found.depth - 1].append(found)
    return folded


def _shares_weights(graph: Graph) -> bool:
    """Whether some weights are used at two depths. This spares most networks the work above."""
    depths: dict[Node | None, int] = {}
    return any(
        depths.setdefault(found.leaf, found.depth) != found.depth and found.leaf is not None
        for found in graph.sums.values()
    )


def _first_uses(graph: Graph) -> FirstUses:
    known: dict[Hashable, WeightedSum] = {}
    firsts = {}
    for found in filter(None, map(graph.sums.get, graph.reads)):
        keys = _weight_keys(found, graph)
        firsts[found] = first = next((known[key] for key in keys if key in known), found)
        known.update(dict.fromkeys(keys, first))
    return firsts


def _weight_keys(found: WeightedSum, graph: Graph) -> list[Hashable]:
    """W and W.T get different keys, since tied weights are no loop. So do two slices of a leaf."""
    if found.single or found.leaf is None:
        return [found if found.leaf is None else found.leaf]
    keys: list[Hashable] = []
    for (weight, *_), (value, *_), inputs, axes, _ in found.terms:
        leaf, op = graph.ranks.of(weight)[1], getattr(weight, "op", None)
        part = op and str(weight._history().options)
        keys.append((id(leaf), op, part, axes, value.shape, len(inputs)))
    return keys


def _count_steps(
    graph: Graph, firsts: FirstUses
) -> tuple[dict[WeightedSum, int], dict[WeightedSum, dict[int, int]]]:
    """The depth of each first use; and for each sum, how often each depth has run on its way."""
    depths, counts, runs = dict[WeightedSum, int](), {}, dict[Node, dict[int, int]]()
    for node, reads in graph.reads.items():
        so_far: dict[int, int] = {}
        for other in map(runs.__getitem__, reads):
            if not so_far:
                so_far = other
            elif other is not so_far and other != so_far:
                so_far = so_far | {d: n for d, n in other.items() if n > so_far.get(d, 0)}
        if found := graph.sums.get(node):
            first, deepest = firsts[found], max(so_far, default=0)
            gated = _is_gated(found, graph)
            depth = depths.setdefault(first, deepest if gated else deepest + 1)
            counts[found] = so_far = so_far | {depth: so_far.get(depth, 0) + (not gated)}
        runs[node] = so_far
    return depths, counts


def _is_gated(found: WeightedSum, graph: Graph) -> bool:
    """Whether it reads gate × state, as a GRU's candidate does. It is in the gate's layer then."""
    gate = found.before
    if not gate or gate.role is not sigmoid.role or found.role in (None, sigmoid.role):
        return False
    products = [x for x in graph.readers[gate.h] if x.op is multiply]
    if found.width != gate.width or len(products) != 1:
        return False
    readers = set(graph.readers[products[0]])
    readers |= {y for x in readers if x.op and x.op.role is MOVES for y in graph.readers[x]}
    # A state has other readers, which the tanh(c) behind an LSTM's output gate does not.
    state = [x for x in graph.reads[products[0]] if x is not gate.h]
    return not readers.isdisjoint(found.parts) and all(len(graph.readers[x]) > 1 for x in state)


def _number_inputs(graph: Graph) -> None:
    """Give each sum before a loop the earliest step that reads it."""
    earliest: dict[Node, int] = {}
    for node, reads in reversed(graph.reads.items()):
        step = earliest.get(node)
        if found := graph.sums.get(node):
            step = found.step = found.step or step
        for source in reads if step else ():
            earliest[source] = min(earliest.get(source, step or 0), step or 0)
