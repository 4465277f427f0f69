"""`backward.sweep` once more, arranged for graphs of a great many Values.

A node with a single consumer is ready as soon as that consumer has sent its gradient, so it
needs no place in the heap. Only a node with several consumers collects a total and waits.
"""

from heapq import heappop, heappush
from itertools import filterfalse, repeat
from math import isfinite
from operator import mul
from typing import Any

import numpy as np

from ..node import Node
from ..ops.arrays import Scattered, settle
from ..ops.elementwise import one
from ..ops.roles import WEIGHS_PAIRS

#: Stands in `node._right` unless the node is a Value with its one or two inputs in its own slots.
NOT_COMPACT: Any = object()

ZEROS = repeat(0.0)


@np.errstate(all="ignore")
def leaf_gradients(output: Node, seed: Any) -> dict[Node, Any]:
    """Set `.grad` on every inner node, and return the gradients of the trainable leaves."""
    ready: list[tuple[Any, Any]] = [(output, seed)]
    waiting: dict[int, Any] = {}
    ages: list[int] = []  # The keys of `waiting` as a heap, with the youngest on top.
    totals: dict[Any, Any] = {}
    has_total = totals.__contains__
    edges: Any

    def start_total(node: Any, gradient: Any) -> None:
        totals[node] = gradient
        if node.op is not None:  # Leaves stay in `totals` until the end.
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
        if right is NOT_COMPACT:
            op: Any = node.op
            if op is None:
                totals[node] = totals[node] + upstream if node in totals else upstream
                continue
            if type(upstream) is not float or op.role is not WEIGHS_PAIRS:
                upstream = settle(upstream) if type(upstream) is Scattered else upstream
                node.rebind_grad(upstream)
                edges = node.pull(upstream)
            elif upstream or not isfinite(node._right_seen):
                partials = op.each(node._left_seen, node._right_seen)
                node.grad, edges = upstream, zip(node._left, map(mul, repeat(upstream), partials))  # noqa: B905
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
        if right is None:
            to_left = upstream * rules[0](node._left_seen, node._data)
        else:
            if rules[0] is not one and type(left) is not float:
                to_left = upstream * rules[0](node._left_seen, node._right_seen, node._data)
            if rules[1] is not one and type(right) is not float:
                to_right = upstream * rules[1](node._left_seen, node._right_seen, node._data)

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

    return {leaf: settle(total) for leaf, total in totals.items() if not leaf._frozen}
