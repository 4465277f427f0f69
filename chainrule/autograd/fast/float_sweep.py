"""`backward.sweep` once more, arranged for graphs of a great many Values.

The rules of compact nodes (see `compact_values`) are written out in its loop. And an input that
was made just before its consumer needs no place in the heap, since it must be the next in turn.
"""

from heapq import heappop, heappush
from itertools import filterfalse, repeat
from math import isfinite, isnan
from operator import mul
from typing import Any

from ..modes import any_mode_on, state
from ..node import History, Node
from ..ops.elementwise import one
from ..ops.operands import Data, Scattered, has_nan, written_out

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
    held: Any = None  # In `s + w*x`, s waits here for the one step of the product.
    to_held = 0.0
    edges: Any

    while True:
        left = node._saved
        if (kind := type(left)) is History or kind is tuple:
            if kind is History:
                upstream = written_out(upstream) if type(upstream) is Scattered else upstream
                node._set_grad(upstream)
                edges = node._pull(upstream)
            elif upstream or not isfinite(node._right_seen):
                node.grad, partials = upstream, node.op.each(node._left_seen, node._right_seen)
                edges = zip(left, map(mul, repeat(upstream), partials))  # noqa: B905
            else:  # Zero changes no total, and behind a ReLU half of all gradients are zero.
                node.grad, edges = 0.0, zip(filterfalse(has_total, left), ZEROS)  # noqa: B905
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
            if right is None:
                right, to_right = left, upstream * rules[0](node._left_seen, node._data)
            elif type(right) is float:
                if rules[0] is not one:
                    to_right = upstream * rules[0](node._left_seen, right, node._data)
                right = left
            else:
                if rules[1] is not one:
                    to_right = upstream * rules[1](node._left_seen, node._right_seen, node._data)
                if type(left) is not float:
                    if rules[0] is not one:
                        to_left = upstream * rules[0](node._left_seen, node._right_seen, node._data)
                    if left in totals:
                        if to_left:
                            totals[left] += to_left
                    elif left.op is None:
                        totals[left] = to_left
                    elif (
                        held is None
                        and left._time + 2 == right._time + 1 == node._time
                        and right.op is not None
                        and right not in totals
                    ):
                        held, to_held, node, upstream = left, to_left, right, to_right
                        continue
                    else:
                        totals[left] = to_left
                        waiting[key := -left._time] = left
                        heappush(heap, key)
            if right in totals:
                if to_right:
                    totals[right] += to_right
            elif right.op is None:
                totals[right] = to_right
            elif held is None and right._time + 1 == node._time:
                node, upstream = right, to_right
                continue
            else:
                totals[right] = to_right
                waiting[key := -right._time] = right
                heappush(heap, key)

        if held is not None:
            node, upstream, held = held, to_held, None
            if node not in totals:
                continue
            totals[node] += upstream  # The product used it too, so it is on top of the heap.
        if not heap:
            break
        node = waiting.pop(heappop(heap))
        upstream = totals.pop(node)

    found = {leaf: total for leaf, total in totals.items() if not leaf._frozen}
    if type(seed) is float:
        return None if isnan(sum(found.values())) else found
    for leaf, total in found.items():
        if type(total) is Scattered:
            found[leaf] = total = written_out(total)
        if has_nan(total):
            return None
    return found
