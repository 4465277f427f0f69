"""Backpropagation: the chain rule, applied to each node in turn from the output to the leaves."""

import threading
from collections.abc import Callable, Container, Iterable, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from . import anomaly
from .fast.tuned_sweep import tuned_sweep
from .node import Node
from .ops.operands import Data, written_out
from .singular.careful import Careful, OperandsOf, careful_attempts, holds_nan

#: Given a node and its gradient, the gradient that it sends to each of its inputs.
Pull = Callable[[Node, Data], Iterable[tuple[Node, Data]]]
Gradients = dict[Node, Data]

#: Several threads may add to one leaf's gradient.
GRADIENT_LOCK = threading.Lock()


def sweep(seeds: Gradients, pull: Pull, keep: Container[Node] | None = None) -> Gradients:
    """Given the gradients of some outputs, find the gradient of every node that led to them.

    A node's gradient is the sum of what its consumers send, so it must wait for all of them.
    Consumers are newer than their inputs, so the newest node that waits is always ready.
    With `keep`, only those nodes keep their gradients, which saves memory.
    """
    gradients = dict(seeds)
    waiting = sorted([(-node._time, node) for node in seeds])  # A heap, with the newest on top.
    while waiting:
        _, node = heappop(waiting)
        # The gradient of `x[key]` is kept in a short form until now. Any other stays as it is.
        gradients[node] = upstream = written_out(gradients[node])
        if keep is not None and node not in keep:
            del gradients[node]
        for source, downstream in pull(node, upstream):
            if source in gradients:
                gradients[source] = gradients[source] + downstream
            else:
                gradients[source] = downstream
                heappush(waiting, (-source._time, source))
    return gradients


@np.errstate(all="ignore")
def backward(output: Node, seed: Data) -> None:
    """Set `.grad` on every inner node, and add to it on every leaf."""
    found = tuned_sweep(output, seed)  # A quicker copy of `sweep`. It gives None to step aside.
    if not found or (type(seed) is not float and holds_nan(found.values())):
        found = backward_pass({output: seed}, check=True).gradients
        if not any(node.op is None and node.requires_grad for node in found):
            raise RuntimeError(
                "backward() found nothing to differentiate: this result was computed under "
                "cr.no_grad(), or only from detached nodes and ones with requires_grad=False"
            )
    # Leaves change last, so a rule that raises, or Ctrl-C, leaves their gradients as they were.
    with GRADIENT_LOCK:
        for node, gradient in found.items():
            earlier = node._read_grad() if node.op is None else None
            node._set_grad(gradient if earlier is None else earlier + gradient)


def gradients(output: Node) -> Gradients:
    """∂output/∂node for every node that has a gradient. No `.grad` changes."""
    return backward_pass({output: output._seed()}).gradients if output.requires_grad else {}


class BackwardPass(NamedTuple):
    gradients: Gradients
    pull: Pull  # The step that was taken at each node.
    careful: Careful | None


@np.errstate(all="ignore")
def backward_pass(
    seeds: Gradients,
    pull: Pull = lambda node, upstream: node._pull(upstream),
    variables: Sequence[Node] | None = None,
    operands_of: OperandsOf | None = None,
    check: bool = False,
) -> BackwardPass:
    """Sweep back to `variables`, or to every leaf. With `check`, `detect_anomaly` looks too."""
    found, step, careful = sweep(seeds, pull), pull, None
    # Skip the rest on a first reading. 0 × inf is nan, even in a branch that is not used; so if
    # there is a nan, we sweep again with the slower steps of `singular/`.
    if variables is None:
        variables = [node for node in found if node.op is None and node.requires_grad]
    if holds_nan(map(found.get, variables)):
        for careful in careful_attempts(seeds, list(seeds), variables, operands_of):
            step = careful.instead_of(pull)
            found = sweep(seeds, step)
            if not holds_nan(map(found.get, variables)):
                break
    if check:
        anomaly.check_backward(found, step)
    return BackwardPass(found, step, careful)
