"""A part is a set of nodes that is drawn as one box. Every kind of folding merges parts."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import numpy as np

from ....autograd.node import Node

if TYPE_CHECKING:
    from .sections import Section


class Kind(Enum):
    __hash__ = object.__hash__  # An Enum's own is slow, and a kind is in the key of every part.

    SINGLE = auto()
    REPEAT = auto()  # The same step, taken for many examples.
    PENALTY = auto()  # The same step, taken for many parameters. Its wires are left out.
    SUM = auto()  # A long run of additions.
    MODULE = auto()  # A call of a module, or of a function of the user's own.
    OTHER_CALLS = auto()  # The calls that stay closed when only the last one is opened.
    DERIVATIVE = auto()  # What `grad` added to the graph.
    DIFFERENTIATED = auto()  # What `grad` ran first, where only its derivative is used.
    STATEMENT = auto()  # A few operations, of which only the last has a name or another use.
    STEP = auto()  # One time step of a loop, or several.
    LAYER = auto()  # One round of a loop that gives each round its own weights, or several.
    SHARED = auto()  # The weights that every step of a loop uses.
    PARAMETERS = auto()
    INPUTS = auto()
    STRETCH = auto()  # The middle of a long chain.
    CROWD = auto()  # Many boxes at one depth.


#: Kinds of part that hold only what the drawing starts from.
LEAVES = (Kind.PARAMETERS, Kind.SHARED, Kind.INPUTS)


@dataclass(eq=False, slots=True)
class Part:
    nodes: list[Node]
    #: The node that represents the rest: the first of some repeats, or the last of a run.
    node: Node
    #: In order, and each one once.
    inputs: dict["Part", None]
    kind: Kind = Kind.SINGLE
    #: The `id` of its module, if it has one.
    module: int = 0
    #: The section of the program that it draws, in an outline.
    section: "Section | None" = None

    @property
    def is_leaf(self) -> bool:
        return self.node.op is None and not self.inputs

    @property
    def arrays(self) -> list[tuple[Node, int]]:
        """Its plain arrays that get boxes, each as a node and the position of its operand.

        A fold shows them only where the data enters: a formula all, and a call or a layer one.
        """
        section = self.section
        if self.kind is Kind.SINGLE:
            return [(node, i) for node in reversed(self.nodes) for i in constants(node)]
        if not section or any(source.node.op for source in self.inputs):
            return []
        if section.is_one_formula:
            return [(node, i) for node in reversed(self.nodes) for i in constants(node)]
        if self.kind in (Kind.MODULE, Kind.LAYER) and section.repeats == 1:
            return [(section.start, i) for i in constants(section.start)][:1]
        return []


def constants(node: Node) -> dict[int, Any]:
    """The plain arrays among a node's operands, by position."""
    operands = enumerate(node._history().operands)
    return {i: x for i, x in operands if isinstance(x, np.ndarray) and x.ndim}


#: Parts with equal keys merge. A key starts with the kind of the new part, and then its module if
#: it has one. A part whose key is None stays as it is.
Key = tuple[Any, ...] | None


def merge(parts: list[Part], keys: Sequence[Key]) -> list[Part]:
    """Merged parts, each in the place of its last member. That must leave inputs before users."""
    if not any(keys):
        return parts
    groups: dict[Any, list[Part]] = {}
    for part, key in zip(parts, keys, strict=True):
        members = groups.pop(key or part, [])
        members.append(part)
        groups[key or part] = members

    merged: dict[Part, Part] = {}
    result = []
    for name, members in groups.items():
        last = members[-1]
        if len(members) == 1 and (name is last or name[0] is not Kind.MODULE):
            whole = replace(last, inputs={})
        else:
            whole = Part([node for part in members for node in part.nodes], last.node, {}, name[0])
            whole.module = name[1] if name[0] in (Kind.MODULE, Kind.PARAMETERS) else 0
        merged.update(dict.fromkeys(members, whole))
        whole.inputs = dict.fromkeys(merged[source] for part in members for source in part.inputs)
        whole.inputs.pop(whole, None)
        result.append(whole)
    return result


def only(parts: Sequence[Part], kept: Container[Node]) -> list[Part]:
    """The parts with just these nodes. Where none is left, a part's users take its inputs."""
    dropped = set()
    for part in parts:
        part.nodes = list(filter(kept.__contains__, part.nodes))
        part.inputs = {y: None for x in part.inputs for y in (x.inputs if x in dropped else [x])}
        if not part.nodes:
            dropped.add(part)
        elif part.node not in kept:
            part.node = part.nodes[-1]
    return [part for part in parts if part not in dropped]


def users(parts: Sequence[Part]) -> dict[Part, list[Part]]:
    """For each part, the parts that take it as an input, in order."""
    found: dict[Part, list[Part]] = defaultdict(list)
    for part in parts:
        for source in part.inputs:
            found[source].append(part)
    return found


def depths(parts: Sequence[Part]) -> dict[Part, int]:
    found: dict[Part, int] = {}
    for part in parts:
        found[part] = max(map(found.__getitem__, part.inputs), default=-1) + 1
    return found
