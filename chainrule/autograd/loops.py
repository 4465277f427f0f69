"""Finding loops: repeated calls of one function or module, each of which feeds the next."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .module_calls import Call
from .node import Node


@dataclass(eq=False)
class Loop:
    """The time steps of a loop. Calls with weights of their own, such as layers, are no loop."""

    steps: list[Call]
    #: The trainable leaves from outside that every step uses.
    shared: set[Node]
    #: For each step but the last, its nodes that the next step is computed from.
    states: list[list[Node]] = field(default_factory=list)


def find_loops(scopes: Mapping[Node, tuple[Call, ...]]) -> list[Loop]:
    """The loops of two or more steps, by their first steps. `scopes` is from `module_calls`."""
    members: dict[int, list[Node]] = defaultdict(list)  # By the start of each call.
    siblings: dict[tuple[int, int], dict[int, Call]] = defaultdict(dict)
    for node, scope in scopes.items():
        for depth, call in enumerate(scope):
            members[call.start].append(node)
            if len(members[call.start]) == 1:
                caller = scope[depth - 1].start if depth else -1
                siblings[caller, id(call.module)][call.start] = call

    loops: list[Loop] = []
    for calls in siblings.values():
        open_loops: list[Loop] = []
        for call in calls.values() if len(calls) > 1 else ():
            outside = {x for node in members[call.start] for x in node.inputs if not call.made(x)}
            weights = {x for x in outside if x.op is None and x.requires_grad}
            computed = [x for x in outside if x.op is not None]
            # Several loops can take turns, as linear(x, Wx) and linear(h, Wh) do.
            for loop in reversed(open_loops[-8:]):
                # With no weights to go by, a step must take only what the step before it made.
                last = loop.steps[-1]
                follows = loop.shared & weights if weights else all(map(last.made, computed))
                if follows and (state := _state(last, computed)):
                    loop.steps.append(call)
                    loop.states.append(state)
                    loop.shared &= weights
                    break
            else:
                open_loops.append(Loop([call], weights))
        loops += [loop for loop in open_loops if len(loop.steps) > 1]
    return sorted(loops, key=lambda loop: loop.steps[0].start)


def _state(step: Call, inputs: Sequence[Node]) -> list[Node]:
    """The nodes of `step` that `inputs` are, or were computed from."""
    nodes = [node for node in inputs if node._time > step.start]
    found = set(nodes)
    for node in nodes:  # The list grows as we go.
        for source in () if step.made(node) else node.inputs:
            if source._time > step.start and source not in found:
                found.add(source)
                nodes.append(source)
    return sorted(filter(step.made, nodes), key=lambda node: node._time)
