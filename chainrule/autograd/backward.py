"""Backpropagation: the chain rule, applied to each node in turn from the output to the leaves."""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from . import anomaly
from .fast.float_sweep import leaf_gradients
from .modes import state
from .node import GRADIENT_LOCK, Edges, Node
from .ops.arrays import settle
from .singular.careful import Careful, attempts, holds_nan

Pull = Callable[[Node, Any], Edges]


def sweep(seeds: dict[Node, Any], pull: Pull) -> dict[Node, Any]:
    """The gradient of every node that led to the nodes in `seeds`, given the gradients of those.

    A node's gradient is the sum of what its consumers send, so it must wait for all of them.
    A consumer is always newer than its inputs, so we always take the newest waiting node.
    """
    gradients = dict(seeds)
    waiting = sorted((node._age, node) for node in seeds)
    while waiting:
        _, node = heappop(waiting)
        gradients[node] = upstream = settle(gradients[node])
        for source, downstream in pull(node, upstream):
            if source in gradients:
                gradients[source] = gradients[source] + downstream
            else:
                gradients[source] = downstream
                heappush(waiting, (source._age, source))
    return gradients


class Pass(NamedTuple):
    """The result of a backward pass, and the step that it took at each node."""

    gradients: dict[Node, Any]
    pull: Pull
    careful: Careful | None


@np.errstate(all="ignore")
def backward_pass(
    seeds: dict[Node, Any],
    pull: Pull = Node.pull,
    variables: Sequence[Node] | None = None,
    record: bool = False,
) -> Pass:
    """Sweep back to `variables`, or to every trainable leaf. No `.grad` changes."""
    found, careful = sweep(seeds, pull), None
    if variables is None:
        variables = [node for node in found if node.op is None and node.requires_grad]
    # A nan may come from 0 × inf in a branch that is not used. A slower sweep can tell.
    if not state.tracer and holds_nan(map(found.get, variables)):
        for careful in attempts(seeds, seeds, variables, record):
            found = sweep(seeds, careful.instead_of(pull))
            if not holds_nan(map(found.get, variables)):
                break
    return Pass(found, careful.instead_of(pull) if careful else pull, careful)


def gradients(output: Node, seed: Any) -> dict[Node, Any]:
    """The gradient of every node that has one. No `.grad` changes."""
    return backward_pass({output: seed}).gradients if output.requires_grad else {}


@np.errstate(all="ignore")
def backward(output: Node, seed: Any) -> None:
    """Set `.grad` on every inner node, and add to it on every leaf."""
    found = leaf_gradients(output, seed) if state.lines is None else None
    if found is None or holds_nan(found.values()):
        found, pull, _ = backward_pass({output: seed})
        anomaly.check_backward(found, pull)
    if not any(node.op is None and node.requires_grad for node in found):
        raise RuntimeError(
            "backward() found nothing to differentiate: this result was computed under "
            "cr.no_grad(), or only from detached nodes and ones with requires_grad=False"
        )
    # Leaves change last, so a rule that raises or a Ctrl-C leaves their gradients as they were.
    with GRADIENT_LOCK:
        for node, gradient in found.items():
            earlier = node.peek_grad() if node.op is None else None
            node.rebind_grad(gradient if earlier is None else earlier + gradient)
