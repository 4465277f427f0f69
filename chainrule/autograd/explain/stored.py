"""Reading `.grad` as it stands, for `gradients="stored"`.

Nothing records how a `.grad` got its number: by `backward()`, by `backward_step()` or by hand. So
each node's `.grad` is compared with what its consumers would send it.
"""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..backward import Gradients, Pull
from ..by_hand import was_reached
from ..node import Node
from ..ops.operands import Data, Scattered, written_out

#: With up to this many consumers, every order of their steps is recognised. With more, only the
#: order of the backward pass is, and only while the sums to compare have this many elements.
FEW_CONSUMERS, MOST_COMPARED = 6, 10_000_000


class Stored(NamedTuple):
    #: The `.grad` of every node that a gradient has reached.
    gradients: Gradients
    #: Each pair (node, input) between which the gradient has been sent.
    sent: set[tuple[Node, Node]]
    #: What a `.grad` holds beyond the sum that its edges have sent.
    leftovers: Gradients


@np.errstate(all="ignore")
def read_stored(nodes: Sequence[Node], pull: Pull) -> Stored:
    """`nodes` are in forward order, and end with the output."""
    held: Gradients = {}
    offers: dict[Node, dict[Node, Data]] = defaultdict(dict)  # To a node, from each consumer.
    for node in reversed(nodes):
        if node.requires_grad and (gradient := node._read_grad()) is not None:
            held[node] = gradient.copy() if isinstance(gradient, np.ndarray) else float(gradient)
            for source, part in pull(node, held[node]):
                earlier = offers[source].get(node)
                offers[source][node] = part if earlier is None else earlier + part

    # The edges that the numbers prove to be sent, and the nodes that they prove to be waiting.
    proven: dict[tuple[Node, Node], bool] = {}
    for source, parts in offers.items():
        senders = _senders(held[source], parts) if source in held else set()
        if senders is not None:
            proven |= {(n, source): n in senders for n in parts if not _is_zero(parts[n])}
    waiting = {node for (node, _), is_sent in proven.items() if not is_sent}
    if waiting:  # The pass is unfinished, and a zero leaves no trace in the numbers.
        waiting |= {
            node
            for source, parts in offers.items()
            for node, part in parts.items()
            if _is_zero(part) and not was_reached(source)
        }

    stored = Stored({}, set(), {})
    for node in filter(held.__contains__, reversed(nodes)):
        arrived = {
            consumer: part
            for consumer, part in offers[node].items()
            if consumer in stored.gradients
            and proven.get((consumer, node), consumer not in waiting)
        }
        if arrived or not _is_zero(held[node]):  # A Value's `.grad` is 0 before it is reached.
            stored.gradients[node] = held[node]
            stored.sent.update((consumer, node) for consumer in arrived)
            if node is not nodes[-1] and not _adds_up(list(arrived.values()), held[node]):
                stored.leftovers[node] = held[node] - _total(list(arrived.values()))
    return stored


def _senders(held: Data, parts: dict[Node, Data]) -> set[Node] | None:
    """The consumers whose parts add up to `held`, or None if no choice of them does."""
    if _adds_up(list(parts.values()), held):
        return set(parts)
    if not np.any(held):
        return set()
    offering = [node for node, part in parts.items() if not _is_zero(part)]
    so_far: Data = 0.0
    for count, node in enumerate(offering[: MOST_COMPARED // max(1, np.size(held))], 1):
        so_far = so_far + written_out(parts[node])
        if _adds_up([so_far], held):
            return set(offering[:count])
    for count in range(1, len(offering) if len(offering) <= FEW_CONSUMERS else 0):
        for choice in combinations(offering, count):
            if _adds_up([parts[node] for node in choice], held):
                return set(choice)
    return None


def _is_zero(gradient: Data) -> bool:
    return isinstance(gradient, float) and gradient == 0


def _total(parts: Sequence[Data]) -> Data:
    total: Data = 0.0
    for part in parts:
        if isinstance(part, Scattered) and not isinstance(total, Scattered):
            part = copy(part)  # The sum is collected in it, and we need the original again.
            part.pieces, part.keys = list(part.pieces), list(part.keys)
        total = total + part
    return written_out(total)


def _adds_up(parts: Sequence[Data], held: Data) -> bool:
    """Whether the parts give `held`, apart from the rounding of a sum in another order."""
    total = _total(parts)
    if isinstance(held, float) and total == held:
        return True
    sizes = np.abs(parts if isinstance(held, float) else total)
    rounding = 100 * np.finfo(np.result_type(held)).eps
    scale = np.max(sizes, initial=0, where=np.isfinite(sizes))
    return np.allclose(total, held, rtol=rounding, atol=rounding * scale, equal_nan=True)
