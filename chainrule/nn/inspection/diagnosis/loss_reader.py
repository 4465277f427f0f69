"""Reading the ops after the last layer: which of them take logits, and what they are given."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....autograd.node import Node
from ....autograd.ops import elementwise as ops
from ....autograd.ops import learning
from ....autograd.ops.arrays import total
from ....autograd.ops.reductions import largest, log_softmax, logsumexp, softmax
from ....autograd.ops.roles import COPIES, MOVES
from ..weighted_sums import Graph
from ..written_out import is_softmax, sigmoid_input
from .measurements import Block, norm

LOGARITHMS = {ops.log, ops.log1p, learning.binary_cross_entropy}
#: Ops that take logits. The second set gives probabilities, and a loss takes their logarithm.
LOSSES = {
    learning.cross_entropy, learning.example_cross_entropy, log_softmax, logsumexp,
    learning.binary_cross_entropy_with_logits, ops.softplus,
}  # fmt: skip
SQUASHES = {softmax, ops.sigmoid, ops.exp}
BINARY = {learning.binary_cross_entropy_with_logits, ops.softplus, ops.sigmoid}
#: A graph of Values has such ops for each example, and a few of them tell as much as all.
MOST_READS = 4


class LogitRead(NamedTuple):
    """An op that takes logits, and the node that made them."""

    node: Any
    source: Any
    #: What the source is multiplied by on the way, and whether its elements are rearranged.
    scale: float
    moved: bool
    #: Whether each logit stands alone. If not, the axes of the classes, where they are known.
    binary: bool
    axes: tuple[int, ...]
    #: Whether a logarithm of the probabilities is taken.
    in_loss: bool


def logit_reads(graph: Graph) -> list[LogitRead]:
    """In forward order."""
    logged: set[Node] = set()  # The ops that a logarithm is computed from.
    nodes, takers = [], LOSSES | SQUASHES
    for node in graph.loss_ops:
        if node in logged or node.op in LOGARITHMS:
            logged.update(graph.reads[node])
        if node.op in takers:
            nodes.append(node)
    nodes.reverse()
    nodes[MOST_READS:-MOST_READS] = []
    return [_read(node, graph, node in logged) for node in nodes]


def _read(node: Any, graph: Graph, logged: bool) -> LogitRead:
    operands, _, _, options = node._history()
    binary, summed = node.op in BINARY, options
    if node.op is ops.exp:
        readers = graph.readers[node]
        binary = any(x.op in (ops.add, ops.log1p) and len(x.inputs) == 1 for x in readers)
        binary &= len(readers) == 1 or node.ndim > 0  # Python's sum starts with 0 + exp(z).
        summed = next((x._history().options for x in readers if x.op is total), {})
    axis = summed.get("axis", ())
    axes = range(operands[0].ndim) if axis is None else [axis] if isinstance(axis, int) else axis
    in_loss = logged or node.op in LOSSES
    return LogitRead(node, *_trace(operands[0], graph), binary, tuple(axes), in_loss)


def _trace(node: Any, graph: Graph) -> tuple[Any, float, bool]:
    """Go back through the ops that only move, shift or scale logits."""
    scale, moved = 1.0, False
    while node.op and node not in graph.sums:
        operands, seen, _, _ = node._history()
        reads = [x for x in graph.reads.get(node, ()) if x.op is not largest]
        if not reads or is_softmax(node) or sigmoid_input(node) is not None:
            break
        if node.op.role in (MOVES, COPIES):
            moved = True
        elif len(reads) > 1:
            break
        elif node.op is ops.multiply or (node.op is ops.divide and operands[0] is reads[0]):
            factor = abs(np.max(seen[operands[0] is reads[0]]))
            scale *= factor if node.op is ops.multiply else 1 / factor
        elif node.op not in (ops.add, ops.subtract, ops.negative, ops.where):
            break
        node = reads[0]
    return node, float(scale), moved


class Score(NamedTuple):
    """The mean cross-entropy of a classifier's batch."""

    loss: float
    classes: int
    examples: int


def score(last: Block, reads: list[LogitRead], graph: Graph) -> Score | None:
    """It is computed from the logits, so a penalty or a sum over examples does not change it."""
    read = next((x for x in reads if x.in_loss and x.source in graph.sums), None)
    if read is None or graph.sums[read.source].depth != last.number:
        return None
    z, gradient = last.z if last.activation else last.h, last.gradient
    z = z if read.scale == 1 else read.scale * z
    # Small logits give a loss near ln K, which tells nothing. This spares the passes below.
    if norm(z) < min(0.6 * math.log(2 if read.binary else max(last.width, 2)), 2) * math.sqrt(
        len(z)
    ):
        return None
    # The gradient, probability − target, is negative only at the target.
    if read.binary:
        losses = np.logaddexp(0, z * np.sign(gradient))[gradient != 0]
        return Score(float(losses.sum()) / z.size, 2, z.size)
    shape = read.node.inputs[0].shape
    if last.width < 2 or (read.axes and math.prod(shape[i] for i in read.axes) != last.width):
        return None
    z, rows, targets = np.ascontiguousarray(z.T), np.arange(len(z)), gradient.argmin(1)
    z = z - z.max(0)
    losses = np.log(np.exp(z).sum(0)) - z[targets, rows]
    counted = gradient[rows, targets] < 0  # The others are ignored, or are exactly right.
    if (count := int(np.count_nonzero(counted | (z.min(0) < -15)))) == 0:
        return None
    return Score(float(losses[counted].sum()) / count, last.width, count)


def fits_batch(last: Block, found: Score | None, graph: Graph) -> bool:
    """Whether the outputs are far better than a guess, which shows that the network has learnt."""
    if found:
        return found.examples >= 8 and found.loss < 0.4 * math.log(found.classes)
    pairs = list(_predictions_and_targets(last, graph))
    if not pairs:
        return False
    outputs, targets = (
        np.concatenate([np.ravel(x) for x in side]) for side in zip(*pairs, strict=True)
    )
    return len(targets) >= 8 and norm(outputs - targets) < 0.4 * norm(targets - targets.mean())


def _predictions_and_targets(last: Block, graph: Graph) -> Iterator[Any]:
    for found in last.sums[:32]:
        for node in graph.readers[found.h]:
            if node.op is ops.subtract and len(graph.reads[node]) == 1:
                operands, seen, _, _ = node._history()
                if np.shape(seen[0]) == np.shape(seen[1]):
                    yield seen if operands[0] is found.h else seen[::-1]
