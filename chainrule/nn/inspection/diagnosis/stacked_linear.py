"""Linear layers with no activation between them, which are worth no more than one."""

from typing import Any

import numpy as np

from ....autograd.ops.elementwise import add, multiply
from ....autograd.ops.roles import COPIES, MOVES
from ....autograd.ops.statistics import normalise
from ..weighted_sums import Graph
from .findings import Finding
from .flow_faults import span
from .measurements import Block


def no_activation(blocks: list[Block], graph: Graph) -> Finding | None:
    pairs: dict[Block, Block] = {}  # From the first layer of each pair to the second.
    for second in blocks:
        first = second.before
        if not first or not _is_plain(first) or _has_other_inputs(second):
            continue
        # After attention, or any other mixing of linear layers, a projection is usual.
        projects = first.before and _is_plain(first.before) and first.before not in pairs
        projects = projects and first.before and not _feeds_only(first.before, first, graph)
        # So is a narrow layer between two wide ones: a low-rank matrix, or an autoencoder's code.
        narrow = 2 * first.width <= min(first.weights.shape[1], second.width)
        if (
            not (projects or narrow)
            and _feeds_only(first, second, graph)
            and not _takes_one_hot(first)
        ):
            pairs[first] = second
    if not pairs:
        return None
    layers = list({layer: None for pair in pairs.items() for layer in pair})
    first, second = next(iter(pairs.items()))
    evidence = (
        f"The sums of {first.name} go into {second.name} with no activation between them. A linear "
        "map of a linear map is linear, so together they can do no more than one layer."
    )
    fix = "Put an activation, such as nn.ReLU() or cr.tanh, after each hidden layer."
    nodes = [found.node for layer in pairs for found in layer.sums]
    numbers = tuple(sorted({layer.number for layer in layers}))
    return Finding("no-activation", span(layers), evidence, fix, nodes, numbers)


def _has_other_inputs(layer: Block) -> bool:
    """Such as a state, or the main path beside a low-rank branch."""
    return layer.first.recurrent or (not layer.first.single and len(layer.first.terms) > 1)


def _is_plain(layer: Block) -> bool:
    """Whether it is linear, and no embedding."""
    return not layer.activation and all(term.inputs for term in layer.first.terms)


def _takes_one_hot(layer: Block) -> bool:
    """Then it is an embedding too."""
    x = layer.inputs
    return bool(np.isin(x, (0, 1)).all() and (x.sum(1) == 1).all())


def _feeds_only(first: Block, second: Block, graph: Graph) -> bool:
    """Whether only `second` reads `first`, perhaps through a reshape, dropout or batch norm."""
    parts = {part for unit in second.units for part in unit[0].parts}
    waiting: list[Any] = list(graph.readers[first.first.node])
    while waiting:
        if (node := waiting.pop()) not in parts:
            keeps = node.op.role in (MOVES, COPIES) or node.op in (add, multiply)
            if node.op is normalise:  # Batch norm only shifts and scales each unit.
                keeps = 0 in np.atleast_1d(node._history().options["axis"])
            if not keeps or len(graph.reads[node]) > 1 or not graph.readers[node]:
                return False
            if _adds_data(node):
                return False
            waiting += graph.readers[node]
    return True


def _adds_data(node: Any) -> bool:
    """A skip connection, or a position code, is something between the layers."""
    return node.op is add and min(map(np.ndim, node._history().seen)) > 1
