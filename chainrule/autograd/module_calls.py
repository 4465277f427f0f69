"""Which module call made which node.

Operators note nothing. A module reads the clock before and after its `forward`, and notes both
times on its outputs. A node belongs to the call if it was made between the two.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .node import Node, clock

#: Stands in place of the module, on a gradient that is part of a graph.
DERIVATIVE = object()


class UserFunction:
    """Stands in place of the module, for a function of the user's own that `watch` has seen."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name

    def parameters(self) -> list[Node]:
        return []

    def named_modules(self) -> list[tuple[str, Any]]:
        return []


class Call(NamedTuple):
    """One call of a module, or of a `UserFunction`."""

    module: Any
    start: int
    end: int

    def made(self, node: Node) -> bool:
        return self.start < node._time < self.end


def mark(result: object, module: object, start: int, end: int | None = None) -> None:
    """Note that `module` returned `result`, from a call that began at `start = next(clock)`."""
    if end is None:
        end = next(clock)
    if isinstance(result, Node):
        if result._time > start and result.op is not None:
            result._calls = (module, start, end, getattr(result, "_calls", None))
    elif isinstance(result, (list, tuple, dict)):
        for output in result.values() if isinstance(result, dict) else result:
            mark(output, module, start, end)


def mark_derivative(gradient: object, start: int) -> None:
    """Note that a sweep which began at `start` made this node, and no layer did."""
    if isinstance(gradient, Node) and not is_derivative(gradient):
        mark(gradient, DERIVATIVE, start)


def is_derivative(node: Node) -> bool:
    return (getattr(node, "_calls", None) or (None,))[0] is DERIVATIVE


def derivatives(nodes: Sequence[Node]) -> dict[Node, Call]:
    """For nodes in forward order: those that a sweep made, each with that sweep as a call."""
    ends: dict[int, int] = {}
    for node in nodes:
        note = getattr(node, "_calls", None)
        while note:
            module, start, end, note = note
            if module is DERIVATIVE:
                ends[start] = max(end, ends.get(start, 0))
    sweeps = sorted(ends, reverse=True)  # The earliest is last.
    found = {}
    for node in nodes if sweeps else ():
        while sweeps and ends[sweeps[-1]] <= node._time:
            sweeps.pop()
        if sweeps and sweeps[-1] < node._time:
            found[node] = Call(DERIVATIVE, sweeps[-1], ends[sweeps[-1]])
    return found


def calls_returning(node: Node) -> list[Call]:
    """The calls that had this node as an output, outermost first."""
    calls, note = [], getattr(node, "_calls", None)
    while note:
        module, start, end, note = note
        if module is not DERIVATIVE:
            calls.append(Call(module, start, end))
    return calls


def scopes(nodes: Sequence[Node]) -> dict[Node, tuple[Call, ...]]:
    """For nodes in forward order: the calls that each one was made in, outermost first."""
    calls = {call.start: call for node in nodes for call in calls_returning(node)}
    upcoming = [calls[start] for start in sorted(calls, reverse=True)]  # The earliest is last.
    scope: tuple[Call, ...] = ()
    found = {}
    for node in nodes:
        while scope and not scope[-1].made(node):
            scope = scope[:-1]
        while upcoming and upcoming[-1].start < node._time:
            call = upcoming.pop()
            if call.made(node):
                scope = (*scope, call)
        found[node] = scope
    return found
