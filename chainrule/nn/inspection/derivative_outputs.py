"""The output layer of a network whose loss uses only its derivatives.

Such a graph does not hold the outputs, but the derivative still multiplies by their weights.
"""

import numpy as np

from ...autograd.ops.operands import shape_of
from ...autograd.ops.roles import Product
from ...autograd.tensor import Tensor
from .weighted_sums import Graph, Term, WeightedSum


def with_unused_output(graph: Graph, layers: list[list[WeightedSum]]) -> list[list[WeightedSum]]:
    """The layers, and then that output layer if there is one. Its outputs are nan."""
    if not graph.derivatives or not layers:
        return layers
    used = {graph.ranks.of(x)[1] for found in graph.sums.values() for x in found.weights}
    outputs = []
    for node in graph.derivatives:
        found = graph.start_sum(node) if node.op and isinstance(node.op.role, Product) else None
        if found and found.leaf not in used and found.leaf is not None and shape_of(found.leaf):
            used.add(found.leaf)
            width = (
                np.size(found.leaf._read()) // found.width
            )  # On the way back, the units are summed over.
            z = Tensor(np.full((1, width), np.nan), requires_grad=False)
            found.terms = [Term([found.leaf], [found.leaf._read()], (), (0,))]
            found.node, found.z, found.h, found.axes = z, z, z, (-1,)
            found.before, found.depth, found.unused = layers[-1][0], len(layers) + 1, True
            outputs.append(found)
    return [*layers, outputs] if outputs else layers
