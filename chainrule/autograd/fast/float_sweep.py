"""`backward.sweep` once more, arranged for graphs of a great many Values.

The steps for compact nodes (see `compact_values`) are written out in its loop. A Value's gradient
adds up in its own slot `_total`, which is None at all other times. And an input that was made just
before its consumer needs no place in the heap, since it must be the next in turn.
"""

import threading
from heapq import heappop, heappush
from math import isfinite, isnan
from typing import Any

from ..node import History, Node
from ..ops.elementwise import add, multiply, one
from ..ops.kinds import Op
from ..ops.operands import Data

#: The slots serve one sweep at a time. Any other takes the plain way meanwhile.
LOCK = threading.Lock()
#: The leaves that have a total, and by minus their time the inner nodes that have one.
#: A sweep that is interrupted leaves them here, for the next one to clear.
LEAVES: list[Any] = []
INNER: dict[int, Any] = {}


def _rules_if_they_give(op: Op, *partials: object) -> object:
    return op.rules if tuple(rule("a", "b", "y") for rule in op.rules) == partials else None


# These rules compute nothing, so the table is asked once, here, and not at every node.
BOTH_ONE = _rules_if_they_give(add, 1.0, 1.0)
EACH_THE_OTHER = _rules_if_they_give(multiply, "b", "a")


def float_backward(seeds: dict[Any, Any], oldest: int, store: bool) -> dict[Node, Data] | None:
    """The gradients of the trainable leaves, given those of some Values. None if there is a nan."""
    # The slot is missing if a reader has taken `made_fast` off.
    if not hasattr(next(iter(seeds)), "_total") or not LOCK.acquire(False):
        return None
    try:
        if LEAVES or INNER:
            _clear()
        heap: list[int] = []  # The keys of the inner nodes that wait.
        for node, seed in seeds.items():
            _first_arrival(node, seed, heap)
        _sweep(heap, oldest, store)
        found = {leaf: leaf._total for leaf in LEAVES if not leaf._frozen}
        _clear()
    finally:
        LOCK.release()
    return None if isnan(sum(found.values())) else found


def _clear() -> None:
    for node in (*LEAVES, *INNER.values()):
        node._total = None
    LEAVES.clear()
    INNER.clear()


def _sweep(heap: list[int], oldest: int, store: bool) -> None:
    """Leave the leaves' gradients in their slots."""
    leaves, inner = LEAVES, INNER
    held: Any = None  # In `s + w*x`, s waits here for the one step of the product.
    to_left = to_held = 0.0

    while heap and not (oldest and -heap[0] < oldest):
        node = inner[key := heappop(heap)]
        upstream, node._total = node._total, None
        del inner[key]  # Only now, so that Ctrl-C cannot leave a total that nobody knows of.
        while True:
            if store:
                node.grad = upstream
            left = node._saved
            if (kind := type(left)) is History or kind is tuple:
                (_general_step if kind is History else _neuron_step)(node, upstream, heap)
            else:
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

            if held is None:
                break
            node, upstream, held = held, to_held, None
            if node._total is not None:  # The product used it too, so it is on top of the heap.
                node._total += upstream
                break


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


def _general_step(node: Any, upstream: float, heap: list[int]) -> None:
    """The step for a node with a History."""
    for source, downstream in node._pull(upstream):
        if source._total is not None:
            source._total += downstream
        else:
            _first_arrival(source, downstream, heap)
