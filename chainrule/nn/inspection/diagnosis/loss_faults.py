"""Faults between the last layer and the loss of a classifier."""

import math
from typing import Any

import numpy as np

from ...._support.notation import one_line
from ....autograd.ops.elementwise import add, exp, maximum, relu, sigmoid, softplus
from ....autograd.ops.operands import shape_of
from ....autograd.ops.reductions import softmax
from ....autograd.ops.roles import Product
from ..weighted_sums import Graph
from ..written_out import is_softmax, sigmoid_input
from .findings import Finding, number
from .loss_reader import LogitRead, Score
from .measurements import Block


def _after(last: Block, kind: str, what: str, node: Any, evidence: str, fix: str) -> Finding:
    label = f" '{one_line(node.label)}'" * bool(node.label)
    return Finding(kind, f"{what}{label} after {last.name}", evidence, fix, [node], (last.number,))


def wrong_logits(last: Block, reads: list[LogitRead], graph: Graph) -> Finding | None:
    for read in reads:
        if finding := _squashed(last, read) or _rectified(last, read) or _axis(last, read, graph):
            return finding
    return _axis_on_values(last, reads, graph) if last.first.single else None


def _squashed(last: Block, read: LogitRead) -> Finding | None:
    source = read.source
    if source.op is softmax or is_softmax(source):
        name = "softmax"
    elif source.op is sigmoid or sigmoid_input(source) is not None:
        name = "sigmoid"
    else:
        return None
    if not read.in_loss or read.scale > 2:  # A wider range is chosen on purpose.
        return None
    taker = read.node.op.name if read.node.op not in (exp, softplus) else "the loss"
    best = sigmoid.forward(1.0) if read.binary else math.e / (math.e + max(last.width, 2) - 1)
    evidence = (
        f"{name.capitalize()} gives numbers between 0 and 1, and {taker} takes them for logits and "
        f"squashes them again. So no class can get a probability above {number(best)}, and the "
        "gradient is weak."
    )
    fix = f"Remove this {name}, and give the loss the last layer's own outputs."
    return _after(last, "squashed-logits", name, source, evidence, fix)


def _rectified(last: Block, read: LogitRead) -> Finding | None:
    source = read.source
    is_relu = source.op is relu or (source.op is maximum and source is last.first.h)
    if not is_relu or not (read.in_loss or read.node.op is not exp):
        return None
    share = np.mean(last.h <= 0)
    evidence = (
        f"The logits pass through a ReLU, which sets {share:.0%} of them to 0. Those get no "
        "gradient, even where they belong to the right class."
    )
    fix = "Remove the activation from the last layer: logits must be free to be negative."
    return _after(last, "relu-on-logits", "relu", source, evidence, fix)


def _axis(last: Block, read: LogitRead, graph: Graph) -> Finding | None:
    found = graph.sums.get(read.source)
    if not found or not read.axes or found.width < 2:
        return None
    shape = read.node.inputs[0].shape
    units = {axis % len(shape) for axis in found.axes}
    if read.moved:
        units = {axis for axis, size in enumerate(shape) if size == found.width}
    wrong = [axis % len(shape) for axis in read.axes if axis % len(shape) not in units]
    wrong = [axis for axis in wrong if shape[axis] > 1 or len(read.axes) == 1]
    if not units or not wrong or any(_is_product(x) for x in graph.readers[read.node]):
        return None
    evidence = (
        f"The logits have shape {shape}, with the {found.width} classes along axis {max(units)}, "
        f"but they are normalised along axis {wrong[0]}. So the examples compete with each other, "
        "and an example's probabilities do not add up to 1."
    )
    fix = f"Normalise over the classes: use axis={max(units)}."
    name = "softmax" if read.node.op is exp else read.node.op.name
    return _after(last, "softmax-axis", name, read.node, evidence, fix)


def _axis_on_values(last: Block, reads: list[LogitRead], graph: Graph) -> Finding | None:
    """A softmax on Values has no axis. It is wrong if it adds up exps of one and the same unit."""
    if len(reads) < 2 or last.width < 2 or not reads[0].node.op is reads[1].node.op is exp:
        return None
    first, second = (graph.sums.get(read.source) for read in reads[:2])
    if not first or not second or first is second or first.leaf is not second.leaf:
        return None
    totals = {x for x in graph.readers[reads[0].node] if x.op is add}
    totals |= {y for x in totals for y in graph.readers[x] if y.op is add}
    if totals.isdisjoint(graph.readers[reads[1].node]):
        return None
    evidence = (
        "It normalises one unit's logits over the examples. So the examples compete with each "
        "other, and an example's probabilities do not add up to 1."
    )
    fix = "Apply the softmax to each example's own logits."
    return _after(last, "softmax-axis", "softmax", reads[0].node, evidence, fix)


def _is_product(node: Any) -> bool:
    return isinstance(node.op.role, Product)


def attention_axis(graph: Graph, blocks: list[Block]) -> Finding | None:
    """Shares must add up to 1 along the axis that the next product sums over."""
    for node in [node for node in graph.reads if node.op is softmax]:
        readers: list[Any] = graph.readers[node]
        axis = node._history().options["axis"]
        if len(readers) != 1 or not _is_product(readers[0]) or readers[0] in graph.sums:
            continue
        operands, seen, _, options = readers[0]._history()
        letters, result = readers[0].op.role.letters(*seen, **options)
        own = next(x for x, operand in zip(letters, operands, strict=True) if operand is node)
        summed = [i for i, letter in enumerate(own) if letter not in result]
        axes = range(len(own)) if axis is None else np.atleast_1d(axis) % len(own)
        earlier = [block for block in blocks if block.first.node._time < node._time]
        if (
            len(summed) == 1
            and summed[0] not in axes
            and earlier
            and len(graph.reads[readers[0]]) > 1
        ):
            evidence = (
                f"Its result has shape {shape_of(node)} and adds up to 1 along axis {axes[0]}, "
                f"but the next product sums along axis {summed[0]}. So that is no weighted mean."
            )
            fix = f"Use axis={summed[0] - len(own)}."
            return _after(earlier[-1], "softmax-axis", "softmax", node, evidence, fix)
    return None


def high_loss(last: Block, found: Score | None) -> Finding | None:
    """An untrained network should have no opinion, which gives a loss near ln K."""
    if not found:
        return None
    guess = math.log(found.classes)
    # Sound initial weights give logits of about 1 in size, and a small batch can be unlucky.
    if not found.loss > 1.5 * guess + 2 + 4 / math.sqrt(found.examples):
        return None
    evidence = (
        f"The cross-entropy is {number(found.loss)} per example, where an even guess among "
        f"{found.classes} classes gives ln {found.classes} = {number(guess)}. The logits have a "
        f"standard deviation of {number(last.z.std())}, so the network is sure, and wrong."
    )
    fix = (
        "If training has not begun, start the last layer from small weights, such as 0.01 times "
        "these, and a bias of 0. If it has, lower the learning rate."
    )
    return Finding(
        "high-loss", last.name, evidence, fix, [x.node for x in last.sums], (last.number,)
    )
