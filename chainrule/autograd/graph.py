"""The shape of a graph: which nodes it has, in what order, and how deep each one lies."""

from collections.abc import Callable, Container, Iterable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .node import Node


def ancestors(
    outputs: Iterable["Node"],
    skip: Container["Node"] = (),
    inputs_of: Callable[["Node"], Iterable["Node"]] = attrgetter("inputs"),
) -> list["Node"]:
    """The outputs and all that they came from, in the order of the forward pass.

    The walk does not enter the nodes in `skip`.
    """
    found = {node for node in outputs if node not in skip}
    stack = list(found)
    while stack:
        for source in inputs_of(stack.pop()):
            if source not in found and source not in skip:
                found.add(source)
                stack.append(source)
    return sorted(found, key=attrgetter("_time"))


def made_since(variables: Iterable["Node"], outputs: Iterable["Node"]) -> list["Node"]:
    """The graph of `outputs` in forward order, going back no further than the oldest variable."""
    oldest = min((node._time for node in variables), default=0)
    return ancestors(outputs, inputs_of=lambda node: node.inputs if node._time > oldest else ())


def depths(
    nodes: Sequence["Node"], inputs_of: Callable[["Node"], Iterable["Node"]] = attrgetter("inputs")
) -> dict["Node", int]:
    """For nodes in forward order: the number of operations on the longest path to each."""
    depth: dict[Node, int] = {}
    for node in nodes:
        deepest = -1
        for source in inputs_of(node):
            if depth[source] > deepest:
                deepest = depth[source]
        depth[node] = deepest + 1
    return depth
