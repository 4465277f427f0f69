"""Backpropagation: the chain rule, applied to each node in turn from the output to the leaves.

A node's gradient is the sum of what its consumers send it, so it must wait for all of them:

* A node with one consumer is *ready* as soon as that consumer has sent its gradient.
* A node with several collects a total and *waits*. Every consumer is younger than its inputs, so
  when nothing is ready, the youngest waiting node has heard from all of its consumers.

That is a topological order, found with no recursion and no separate walk of the graph.
"""

from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import filterfalse, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from . import anomaly
from .modes import state
from .ops.arrays import Scattered, settle
from .ops.elementwise import add, one

if TYPE_CHECKING:
    from .node import Node

#: Pairs of an input and the downstream gradient that it is sent. A float among them is ignored.
Edges = Iterable[tuple[Any, Any]]

#: Stands in `node._right` unless the node is a Value with its one or two inputs in its own slots.
NOT_COMPACT: Any = object()

ZEROS = repeat(0.0)


@np.errstate(all="ignore")
def sweep(
    output: "Node", seed: Any, visit: Callable[[Any, Any], Edges], quick: bool = False
) -> None:
    """Call `visit(node, gradient)` once per node, consumers first, and route what it returns.

    With `quick`, inner Values skip `visit`: they get their `.grad`, and apply their rules, here.
    """
    ready: list[tuple[Any, Any]] = [(output, seed)]
    waiting: dict[int, Any] = {}
    ages: list[int] = []  # The keys of `waiting` as a heap, with the youngest on top.
    totals: dict[Any, Any] = {}
    has_total = totals.__contains__

    def start_total(node: Any, gradient: Any) -> None:
        totals[node] = gradient
        if node.op is not None:  # Nothing waits for a leaf, so leaves come last of all.
            waiting[node._age] = node
            heappush(ages, node._age)

    while True:
        if ready:
            node, upstream = ready.pop()
        elif ages:
            node = waiting.pop(heappop(ages))
            upstream = totals.pop(node)
        else:
            break

        right = node._right
        if right is NOT_COMPACT or not quick:
            if not quick or type(upstream) is not float or node.op is None:
                edges = visit(node, upstream)
            elif upstream:
                node.grad, edges = upstream, node.pull(upstream)
            else:  # Zero changes no total, and behind a ReLU half of all gradients are zero.
                node.grad, edges = 0.0, zip(filterfalse(has_total, node._left), ZEROS)  # noqa: B905
            for source, downstream in edges:
                if source in totals:
                    totals[source] = totals[source] + downstream
                elif type(source) is float:
                    continue
                elif source._uses == 1:
                    ready.append((source, downstream))
                else:
                    start_total(source, downstream)
            continue

        # The same steps, written out for one or two floats. Most graphs are made of little else,
        # and a call and a loop per node would double the time of the whole pass.
        node.grad = to_left = to_right = upstream
        left, rules = node._left, node.op.rules
        if not upstream:
            pass
        elif right is None:
            local = rules[0](node._left_seen, node._data)
            to_left = upstream * local if local else 0.0
        else:
            if rules[0] is not one and type(left) is not float:
                local = rules[0](node._left_seen, node._right_seen, node._data)
                to_left = upstream * local if local else 0.0
            if rules[1] is not one and type(right) is not float:
                local = rules[1](node._left_seen, node._right_seen, node._data)
                to_right = upstream * local if local else 0.0

        if type(left) is not float:
            if left._uses == 1:
                ready.append((left, to_left))
            elif left not in totals:
                start_total(left, to_left)
            elif to_left:
                totals[left] += to_left
        if right is not None and type(right) is not float:
            if right._uses == 1:
                ready.append((right, to_right))
            elif right not in totals:
                start_total(right, to_right)
            elif to_right:
                totals[right] += to_right

    for leaf, total in totals.items():
        visit(leaf, total)


def backward(output: "Node", seed: Any) -> None:
    """Set `.grad` on every inner node, and add to it on every leaf."""
    leaves = []
    lines = state.lines

    def visit(node: "Node", upstream: Any) -> Edges:
        if type(upstream) is Scattered:
            upstream = settle(upstream)
        if node.op is None:
            if node.requires_grad:
                leaves.append((node, upstream))
            return ()
        node.rebind_grad(upstream)
        edges = node.pull(upstream)
        if lines is not None:
            edges = [(source, settle(downstream)) for source, downstream in edges]
            seen, line = node.history().seen, lines.get(node._age)
            for source, downstream in edges:
                if type(source) is not float and source.requires_grad:
                    anomaly.check_backward(node.op.name, seen, upstream, downstream, line)
        return edges

    sweep(output, seed, visit, quick=lines is None)
    if not leaves:
        raise RuntimeError(
            "backward() found nothing to differentiate: this result was computed under "
            "cr.no_grad(), or only from detached nodes and ones with requires_grad=False"
        )
    # Leaves change last, so a rule that raises or a Ctrl-C leaves their gradients as they were.
    for leaf, gradient in leaves:
        earlier = leaf.peek_grad()
        if earlier is not None:
            gradient = earlier + gradient if type(gradient) is float else add(earlier, gradient)
        leaf.rebind_grad(gradient)


def gradients(output: "Node", seed: Any) -> dict["Node", Any]:
    """The gradient of every node that has one, leaving `.grad` alone."""
    found = {}

    def visit(node: "Node", upstream: Any) -> Edges:
        if node.requires_grad:
            found[node] = upstream = settle(upstream)
        return () if node.op is None else node.pull(upstream)

    sweep(output, seed, visit)
    return found
