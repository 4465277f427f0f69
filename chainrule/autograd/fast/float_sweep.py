"""`backward.sweep` once more, arranged for graphs of a great many Values.

It has the rules of compact nodes (see `compact_values`) written out in its loop, keeps leaves out
of the heap, and goes straight on to an input that was made just before its consumer.
"""

from heapq import heappop, heappush
from itertools import filterfalse, repeat
from math import isfinite
from operator import mul
from typing import Any

from ..modes import any_mode_on, state
from ..node import History, Node
from ..ops.elementwise import one
from ..ops.operands import Data, Scattered, has_nan, written_out
from ..ops.roles import WEIGHS_PAIRS

ZEROS = repeat(0.0)


def quick_backward(output: Node, seed: Data) -> dict[Node, Data] | None:
    """Set `.grad` on every inner node, and return the gradients of the trainable leaves.

    None means that the plain sweep must do the work: there is a nan, or `detect_anomaly` is on.
    """
    if output.op is None or (any_mode_on and state.lines is not None):
        return None
    totals: dict[Any, Any] = {}
    waiting: dict[int, Any] = {}  # The inner nodes in `totals`, by minus their time.
    heap: list[int] = []  # The keys of `waiting`.
    has_total = totals.__contains__
    node: Any = output
    upstream: Any = seed

    while True:
        left = node._saved
        if type(left) is History:
            edges: Any
            if type(upstream) is not float or node.op.role is not WEIGHS_PAIRS:
                upstream = written_out(upstream) if type(upstream) is Scattered else upstream
                node._set_grad(upstream)
                edges = node._pull(upstream)
            elif upstream or not isfinite(left.output):
                node.grad, partials = upstream, node.op.each(left.seen, left.output)
                edges = zip(left.operands, map(mul, repeat(upstream), partials))  # noqa: B905
            else:  # Zero changes no total, and behind a ReLU half of all gradients are zero.
                node.grad, edges = 0.0, zip(filterfalse(has_total, left.operands), ZEROS)  # noqa: B905
            for source, downstream in edges:
                if source in totals:
                    totals[source] = totals[source] + downstream
                elif type(source) is not float:
                    totals[source] = downstream
                    if source.op is not None:
                        waiting[key := -source._time] = source
                        heappush(heap, key)
        else:
            node.grad = to_left = to_right = upstream
            right, rules = node._right, node.op.rules
            if right is None or type(right) is float:
                if right is None:
                    to_left = upstream * rules[0](node._left_seen, node._data)
                elif rules[0] is not one:
                    to_left = upstream * rules[0](node._left_seen, right, node._data)
                right, to_right = left, to_left
            else:
                if rules[1] is not one:
                    to_right = upstream * rules[1](node._left_seen, node._right_seen, node._data)
                if type(left) is not float:
                    if rules[0] is not one:
                        to_left = upstream * rules[0](node._left_seen, node._right_seen, node._data)
                    if left in totals:
                        totals[left] += to_left
                    else:
                        totals[left] = to_left
                        if left.op is not None:
                            waiting[key := -left._time] = left
                            heappush(heap, key)
            if right in totals:
                totals[right] += to_right
            elif right.op is None:
                totals[right] = to_right
            elif right._time + 1 == node._time:  # No other node can be newer, and still wait.
                node, upstream = right, to_right
                continue
            else:
                totals[right] = to_right
                waiting[key := -right._time] = right
                heappush(heap, key)
        if not heap:
            break
        node = waiting.pop(heappop(heap))
        upstream = totals.pop(node)

    found = {leaf: written_out(total) for leaf, total in totals.items() if not leaf._frozen}
    return None if any(map(has_nan, found.values())) else found
