"""Embeddings that are lists of Values. Picking a row records no op, so they are found by use."""

import math
from itertools import pairwise
from typing import Any

from ...autograd.ops.elementwise import add, multiply
from ...autograd.ops.roles import WEIGHS_PAIRS
from ...autograd.value import Value
from .table_rows import in_order
from .weighted_sums import Graph, Term, WeightedSum


def with_value_embedding(graph: Graph, layers: list[list[WeightedSum]]) -> list[list[WeightedSum]]:
    """The layers, after a new first one if their inputs are rows of a table of Values."""
    if not layers or type(layers[0][0].node) is not Value or not layers[0][0].weights:
        return layers
    first = layers[0][0]
    entries, width = _added_rows(graph, first) or _direct_rows(graph, layers[0])
    if width < 2:
        return layers
    embedding = []
    for unit in range(width):
        column = list(dict.fromkeys(entries[unit::width]))
        leaves = list(dict.fromkeys(x for node in column for x in node.inputs or [node]))
        terms = [Term(leaves, [leaf._read() for leaf in leaves], ())]
        embedding += [
            WeightedSum(x, [x], terms, leaf=leaves[0], single=True, z=x, h=x, hidden=True)
            for x in column
        ]
    for layer in layers:
        for found in layer:
            found.depth, found.before = found.depth + 1, found.before or embedding[0]
    return [embedding, *layers]


def _is_weight(x: Any) -> bool:
    return type(x) is Value and x.op is None and not x._frozen


def _row_length(leaves: list[Any], most: int) -> int:
    """The entries of one row were made one after another."""
    starts = [i for i, (a, b) in enumerate(pairwise(leaves), 1) if b._time != a._time + 1]
    return math.gcd(most, len(leaves), *starts)


def _added_rows(graph: Graph, first: WeightedSum) -> tuple[list[Any], int] | None:
    """Rows that are added to others, as token + position."""

    def adds_weights(node: Any) -> bool:
        return node.op is add and all(map(_is_weight, node._history().operands))

    if not adds_weights(next(iter(graph.reads))):
        return None
    entries = [x for x, reads in graph.reads.items() if not reads and adds_weights(x)]
    sides = zip(*(x._history().operands for x in entries), strict=True)
    return entries, math.gcd(*(_row_length(list(side), len(first.weights)) for side in sides))


def _direct_rows(graph: Graph, layer: list[WeightedSum]) -> tuple[list[Any], int]:
    """Rows that go straight into the first layer."""
    if not (inputs := _leaf_inputs(layer[0])):
        return [], 0
    entries = [x for use in layer if use.leaf is layer[0].leaf for x in _leaf_inputs(use)]
    width = _row_length(entries, len(inputs))
    is_data = in_order([x._time for x in entries]) and inputs[0] not in graph.ranks.parameters
    return entries, 0 if is_data or inputs[0] in graph.inputs else width


def _leaf_inputs(found: WeightedSum) -> list[Any]:
    """The trainable leaves that its weights multiply. Zeros are the first state of a loop."""
    weights, factors = set(map(id, found.weights)), list[Any]()
    for part in found.parts:
        if part.op is multiply:
            factors += part._history().operands
        elif part.op.role is WEIGHS_PAIRS:
            factors += part._history().operands[:-1]
    return [x for x in factors if id(x) not in weights and _is_weight(x) and x._read()]
