"""Backpropagation one node at a time, as a lecturer does it at the board."""

from weakref import WeakValueDictionary

import numpy as np

from .backward import GRADIENT_LOCK, backward_pass
from .node import Node
from .ops.operands import written_out

#: For each node that a step has reached, by its time: the output where those steps began.
_outputs: WeakValueDictionary[int, Node] = WeakValueDictionary()


@np.errstate(all="ignore")
def backward_step(node: Node) -> None:
    if node.op is None:
        return
    upstream, output = node._read_grad(), _outputs.get(node._time, node)
    if upstream is None:
        raise ValueError(
            "this node has no gradient yet. Start at the output with `out.grad = 1`, and take a "
            "node's step after those of all the nodes that use it"
        )
    edges = [(source, written_out(sent)) for source, sent in node._pull(upstream)]
    seed = output._read_grad()
    if seed is not None and not all(np.isfinite(sent).all() for _, sent in edges):
        # Whether a zero beats an infinity depends on the rest of the graph.
        pull = backward_pass({output: seed}).pull
        edges = [(source, written_out(sent)) for source, sent in pull(node, upstream)]
    with GRADIENT_LOCK:
        for source, downstream in edges:
            earlier = source._read_grad()
            source._set_grad(downstream if earlier is None else earlier + downstream)
            _outputs[source._time] = output


def was_reached(node: Node) -> bool:
    """Whether a step has sent anything to this node, even a zero."""
    return node._time in _outputs
