"""Which module call made which node.

Operators note nothing. A module notes the clock before and after its `forward`, and hangs that
on its outputs. A node belongs to the call if its age lies between the two readings.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .node import Node, clock

#: Stands in place of the module, on a gradient that is part of a graph.
DERIVATIVE = object()


class Call(NamedTuple):
    """One call of a module."""

    module: Any
    start: int
    end: int

    def made(self, node: Node) -> bool:
        return self.start > node._age > self.end


def mark(result: Any, module: Any, start: int, end: int | None = None) -> None:
    """Note that `module` returned `result`, from a call that began at `start = next(clock)`."""
    if end is None:
        end = next(clock)
    if isinstance(result, Node):
        outputs: Any = (result,)
    elif isinstance(result, (list, tuple)):
        outputs = result
    else:
        outputs = result.values() if isinstance(result, dict) else ()
    for output in outputs:
        if not isinstance(output, Node):
            mark(output, module, start, end)
        elif output._age < start and output.op is not None:
            notes = getattr(output, "_notes", "")
            label = notes if type(notes) is str else notes[0]
            output._notes = (label, module, start, end, notes)


def mark_derivative(gradient: Any, start: int) -> None:
    """Note that a sweep which began at `start` made this node, and no layer did."""
    if isinstance(gradient, Node) and not is_derivative(gradient):
        mark(gradient, DERIVATIVE, start)


def is_derivative(node: Node) -> bool:
    notes = getattr(node, "_notes", "")
    return type(notes) is tuple and notes[1] is DERIVATIVE


def calls_returning(node: Node) -> list[Call]:
    """The calls that had this node as an output, outermost first."""
    calls, notes = [], getattr(node, "_notes", "")
    while not isinstance(notes, str):
        _, module, start, end, notes = notes
        if module is not DERIVATIVE:
            calls.append(Call(module, start, end))
    return calls


def scopes(nodes: Sequence[Node]) -> dict[Node, tuple[Call, ...]]:
    """For nodes in forward order: the calls that each one was made in, outermost first."""
    calls = {call.start: call for node in nodes for call in calls_returning(node)}
    upcoming = [calls[start] for start in sorted(calls)]  # The earliest is last.
    scope: tuple[Call, ...] = ()
    found = {}
    for node in nodes:
        while scope and not scope[-1].made(node):
            scope = scope[:-1]
        while upcoming and upcoming[-1].start > node._age:
            call = upcoming.pop()
            if call.made(node):
                scope = (*scope, call)
        found[node] = scope
    return found
