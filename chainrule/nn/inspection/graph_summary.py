"""The rows of a summary where there is no Module: one for each layer that the graph shows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...autograd.graph import ancestors
from ...autograd.node import Node
from ...autograd.ops.elementwise import add, subtract
from ...autograd.ops.operands import Shape
from ...autograd.ops.roles import MOVES, WEIGHS_PAIRS, Weighs
from .weighted_sums import WeightedSum
from .whole_network import Network


class Row(NamedTuple):
    name: str
    layer: str
    #: Of its output, for one example. None if it added nothing to the graph.
    shape: Shape | None
    parameters: int


def units_in(layer: list[WeightedSum]) -> int:
    """Each unit counts once, however many examples and time steps use it."""
    widths = {
        (id(x.leaf), x.units, *[v.flat[:1].tobytes() for v in x.values if not x.single]): (
            len(x.units) if x.units else x.width
        )
        for x in layer
        if x.step in (None, layer[-1].step)
    }
    return sum(widths.values())


def graph_rows(network: Network) -> tuple[list[Row], set[Any]]:
    """The rows, and the leaves that they count. A shared leaf is counted in its first row."""
    rows, counted, data = [], set[Any](), set[Any]()
    for layer in network.layers:
        firsts = list({(id(x.leaf), x.units): x for x in layer}.values())
        held = {leaf for found in layer for leaf in _parameters(found)}
        data.update(x for found in layer for part in found.parts for x in part.inputs)
        places = [place for found in firsts for place in network.places.of(found)]
        kinds = (
            x.activation or ("linear" if x.terms[0].inputs or x.unused else "embedding")
            for x in firsts
        )
        steps = max(found.step or 0 for found in layer)
        text = ", ".join(dict.fromkeys(kinds)) + f", {steps} time steps" * bool(steps)
        text += " (shared)" * (not held.isdisjoint(counted))
        name, size = (
            network.places.name(layer[0].depth, places),
            sum(x.size for x in held - counted),
        )
        rows.append(Row(name, text, (units_in(layer),), size))
        counted |= held
    leaves: set[Any] = {x for x in network.graph.ranks.nodes if x.op is None and x.requires_grad}
    data.update([y for x in data if x.op and x.op.role is MOVES for y in x.inputs])
    if others := leaves - counted - data:  # Such as the gains of a normalisation.
        rows.append(Row("in no layer", "", None, sum(x.size for x in others)))
    return rows, counted | others


def _parameters(found: WeightedSum) -> Iterator[Any]:
    """The leaves behind its weights and its biases."""
    operands = list(found.weights)
    for part in () if found.unused else found.parts:
        role, own = part.op and part.op.role, part._history().operands
        if part.op is add or part.op is subtract:
            operands += [x for x in part.inputs if x.op is None]
        elif role is WEIGHS_PAIRS or (isinstance(role, Weighs) and role.bias):
            operands.append(own[-1])
    for operand in operands:
        if isinstance(operand, Node):
            yield from (x for x in ancestors([operand]) if not x.op) if operand.op else [operand]
