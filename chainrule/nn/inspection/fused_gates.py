"""One wide sum that is cut into slices, each with its own activation, as an LSTM's gates are."""

from dataclasses import replace
from typing import Any

from ...autograd.node import Node
from ...autograd.ops.arrays import index
from ...autograd.ops.elementwise import add, multiply
from ...autograd.ops.roles import Activation
from .weighted_sums import Graph, WeightedSum

#: From a slice to its activation, as in tanh(from_input + reset * from_state).
MOST_OPS = 3


def split_gates(layer: list[WeightedSum], graph: Graph) -> list[WeightedSum]:
    """The layer, with a sum for each gate in place of the wide one."""
    if layer[0].single or all(found.activation for found in layer):
        return layer
    gates: dict[Node, WeightedSum] = {}
    for gate in (gate for found in layer for gate in _gates(found, graph)):
        first = gates.setdefault(gate.h, gate)
        if first is not gate and first.units == gate.units:  # Slices of two sums, added up.
            first.terms, first.parts = first.terms + gate.terms, first.parts + gate.parts
            first.recurrent |= gate.recurrent
        elif first is not gate:
            gates[gate.node] = gate
    return list(gates.values())


def _gates(found: WeightedSum, graph: Graph) -> list[WeightedSum]:
    if found.single or found.activation or len(found.axes) != 1:
        return [found]
    gates = []
    for part in graph.readers[found.node]:
        if (units := _units(part, found)) is None:
            return [found]
        gates.append(gate := replace(found, z=part, h=part, units=units))
        z: Any = part
        for _ in range(MOST_OPS):
            if len(graph.readers[z]) != 1:
                break
            h: Any = graph.readers[z][0]
            if isinstance(h.op.role, Activation):
                gate.z, gate.h, gate.activation, gate.role = z, h, h.op.name, h.op.role
            if h.op not in (add, multiply) or h.shape != z.shape:
                break
            z = h
    if not any(gate.activation for gate in gates):
        return [found]
    return sorted(gates, key=lambda gate: gate.units.start if gate.units else 0)


def _units(part: Any, found: WeightedSum) -> range | None:
    """The units that `part` picks, if it is a slice along the units and nothing else."""
    if part.op is not index or part.ndim != found.node.ndim:
        return None
    key, axis = part._history().options["key"], found.axes[0]
    cuts = [x for x in key if x is not ... and not (type(x) is slice and x == slice(None))]
    if len(cuts) != 1 or type(cuts[0]) is not slice or part.shape[axis] == found.width:
        return None
    return range(found.width)[cuts[0]]
