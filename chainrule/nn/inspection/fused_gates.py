"""One wide sum that is cut into slices, each with its own activation, as an LSTM's gates are."""

from dataclasses import replace
from typing import Any

from ...autograd.ops.arrays import index
from ...autograd.ops.elementwise import add
from ...autograd.ops.roles import Activation
from .weighted_sums import Graph, WeightedSum


def split_gates(found: WeightedSum, graph: Graph) -> list[WeightedSum]:
    """A sum for each gate, or just `found` if it has none."""
    if found.single or found.activation or len(found.axes) != 1:
        return [found]
    gates = []
    for part in graph.readers[found.node]:
        if (units := _units(part, found)) is None:
            return [found]
        z = part
        if (shifted := _only_reader(z, graph)) and shifted[0].op is add:
            z = shifted[0] if len(shifted[0].inputs) == 1 else z  # As in sigmoid(forget + 1).
        gate = replace(found, z=part, h=part, units=units)
        for h in _only_reader(z, graph):
            if isinstance(h.op.role, Activation):
                gate.z, gate.h, gate.activation, gate.role = z, h, h.op.name, h.op.role
        gates.append(gate)
    if not any(gate.activation for gate in gates):
        return [found]
    return sorted(gates, key=lambda gate: gate.units.start if gate.units else 0)


def _only_reader(node: Any, graph: Graph) -> list[Any]:
    return graph.readers[node] if len(graph.readers[node]) == 1 else []


def _units(part: Any, found: WeightedSum) -> range | None:
    """The units that `part` picks, if it is a slice along the units and nothing else."""
    if part.op is not index or part.ndim != found.node.ndim:
        return None
    key, axis = part._history().options["key"], found.axes[0]
    cuts = [x for x in key if x is not ... and not (type(x) is slice and x == slice(None))]
    if len(cuts) != 1 or type(cuts[0]) is not slice or part.shape[axis] == found.width:
        return None
    return range(found.width)[cuts[0]]
