"""`backward.sweep` once more, arranged for graphs of a great many Values.

The steps for compact nodes (see `compact_values`) are written out in its loop. A Value's gradient
adds up in its own slot `_total`, which is None at all other times. And an input that was made just
before its consumer needs no place in the heap, since it must be the next in turn.
"""

import threading
from collections.abc import Iterable
from heapq import heappop, heappush
from math import isfinite, isnan
from typing import Any

from ..modes import any_mode_on, state
from ..node import History, Node
from ..ops.elementwise import add, multiply, one
from ..ops.kinds import Op
from ..ops.operands import Data, has_nan, written_out

#: The slots serve one sweep at a time. Any other takes the plain way meanwhile.
LOCK = threading.Lock()
#: The leaves that have a total, and by minus their time the inner nodes that have been in the heap.
#: A sweep that is interrupted leaves them here, for the next one to clear.
LEAVES: list[Any] = []
INNER: dict[int, Any] = {}


def _rules_if_they_give(op: Op, *partials: object) -> object:
    return op.rules if tuple(rule("a", "b", "y") for rule in op.rules) == partials else None


# These rules compute nothing, so the table is asked once, here, and not at every node.
BOTH_ONE = _rules_if_they_give(add, 1.0, 1.0)
EACH_THE_OTHER = _rules_if_they_give(multiply, "b", "a")


def quick_backward(
    output: Node, seed: Data, oldest: int = 0, store: bool = True
) -> dict[Node, Data] | None:
    """The gradients of the trainable leaves. With `store`, set `.grad` on every inner node.

    The sweep stops at the time `oldest`.
    None means that the plain sweep must do the work, as with a nan or under `detect_anomaly`.
    """
    if output.op is None or (any_mode_on and state.lines is not None) or not LOCK.acquire(False):
        return None
    try:
        if LEAVES or INNER:
            _clear(INNER.values())
        heap: list[int] = []  # The keys of the inner nodes that wait.
        others = _sweep(output, seed, heap, oldest, store)
        found = {leaf: leaf._total for leaf in LEAVES if not leaf._frozen}
        _clear(map(INNER.get, heap))
    finally:
        LOCK.release()
    if isnan(sum(found.values())):
        return None
    for leaf, total in others.items():
        found[leaf] = total = written_out(total)
        if has_nan(total):
            return None
    return found


def _clear(waiting: Iterable[Any]) -> None:
    for leaf in LEAVES:
        leaf._total = None
    for node in waiting:
        if hasattr(node, "_total"):
            node._total = None
    LEAVES.clear()
    INNER.clear()


def _sweep(node: Any, upstream: Any, heap: list[int], oldest: int, store: bool) -> dict[Node, Data]:
    """Leave the leaves' gradients in their slots, and return those of leaves that have no slot."""
    others: dict[Any, Any] = {}  # The totals of Tensors.
    leaves, inner = LEAVES, INNER
    held: Any = None  # In `s + w*x`, s waits here for the one step of the product.
    to_left = to_held = 0.0

    while True:
        left = node._saved
        if (kind := type(left)) is History:
            upstream = written_out(upstream)
            if store:
                node._set_grad(upstream)
            _general_step(node, upstream, heap, others)
        elif kind is tuple:
            if store:
                node.grad = upstream
            _neuron_step(node, upstream, heap)
        else:
            if store:
                node.grad = upstream
            right, rules = node._right, node.op.rules
            if rules is BOTH_ONE:
                to_left = upstream
            elif rules is EACH_THE_OTHER:
                to_left = upstream * node._right_seen
                upstream *= node._left_seen
            elif right is None:
                to_left = upstream * rules[0](node._left_seen, node._data)
                right = 0.0
            else:
                a, b, to_left = node._left_seen, node._right_seen, upstream
                if kind is not float and rules[0] is not one:
                    to_left *= rules[0](a, b, node._data)
                if type(right) is not float:
                    upstream *= rules[1](a, b, node._data)

            # From here on, `upstream` is what goes to the right input, or to the only one.
            if type(right) is float:
                right, upstream = left, to_left
            elif kind is not float:
                if (total := left._total) is not None:
                    left._total = total + to_left
                elif (
                    held is None
                    and node._time - left._time == 2
                    and node._time - right._time == 1
                    and right._total is None
                    and left.op is not None
                    and right.op is not None
                ):
                    held, to_held, node = left, to_left, right
                    continue
                else:
                    _first_arrival(left, to_left, heap)
            if (total := right._total) is not None:
                right._total = total + upstream
            elif right.op is None:
                leaves.append(right)
                right._total = upstream
            elif held is None and node._time - right._time == 1:
                node = right
                continue
            else:
                inner[key := -right._time] = right
                heappush(heap, key)
                right._total = upstream

        if held is not None:
            node, upstream, held = held, to_held, None
            if node._total is None:
                continue
            node._total += upstream  # The product used it too, so it is on top of the heap.
        if not heap or (oldest and -heap[0] < oldest):
            return others
        node = inner[heappop(heap)]
        try:
            upstream, node._total = node._total, None
        except AttributeError:
            upstream = others.pop(node)


def _first_arrival(source: Any, downstream: float, heap: list[int]) -> None:
    if source.op is None:
        LEAVES.append(source)
    else:
        INNER[key := -source._time] = source
        heappush(heap, key)
    source._total = downstream


def _neuron_step(node: Any, upstream: float, heap: list[int]) -> None:
    """The step for a sum from `layer_loop`."""
    if not upstream and isfinite(node._right_seen):
        # Zero changes no total, and behind a ReLU half of all gradients are zero.
        for source in node._saved:
            if type(source) is not float and source._total is None:
                _first_arrival(source, 0.0, heap)
        return
    for source, local in zip(node._saved, node.op.each(node._left_seen, node._right_seen)):  # noqa: B905
        if type(source) is not float:
            if (total := source._total) is not None:
                source._total = total + upstream * local
            else:
                _first_arrival(source, upstream * local, heap)


def _general_step(node: Any, upstream: Any, heap: list[int], others: dict[Any, Any]) -> None:
    """The step for a node with a History, which may be a Tensor."""
    for source, downstream in node._pull(upstream):
        if not hasattr(source, "_total"):
            if source in others:
                downstream = others[source] + downstream
            elif source.op is not None:
                INNER[key := -source._time] = source
                heappush(heap, key)
            others[source] = downstream
        elif source._total is not None:
            source._total += downstream
        else:
            _first_arrival(source, downstream, heap)
