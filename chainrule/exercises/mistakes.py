"""The usual mistakes, each as a wrong rule that a student may have used for the right one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..autograd.explain.edges import Edge
from ..autograd.ops import Elementwise, elementwise, learning, linalg
from ..autograd.ops.kinds import chain
from ..autograd.ops.shapes import unbroadcast
from .questions import Question, Rule, local_rule, operands

#: Each mistake's name, and what to tell the student.
ADVICE = {
    "sign": "the sign is wrong",
    "upstream forgotten": "that is the local gradient alone; multiply it by the upstream gradient",
    "overwritten": "a node that is used more than once adds up all of the gradients sent to it",
    "inputs swapped": "in a product, each input's local gradient is the other input",
    "broadcast not summed": "an input that was broadcast gets the sum over the repeated axes",
    "transposed": "a transpose is missing or extra; a gradient has the shape of its node",
    "local forgotten": "that is the upstream gradient alone; multiply it by the local gradient",
    "added": "upstream and local are multiplied, not added",
    "value for slope": "that is the node's value; the local gradient is its slope",
    "rounding": "close, but keep three significant figures",
    "shape": "a gradient has the shape of its node",
}


class Slip(NamedTuple):
    mistake: str
    rule: Rule
    edge: Edge | None


def possible_slips(question: Question) -> Iterator[Slip]:
    """The wrong rules for a question, likeliest first. They take its right rule's inputs."""
    right: Any = question.rule
    edge = question.edge
    if question.kind == "gradient":
        yield from _at_a_fan_out(question)
    yield Slip("sign", lambda *inputs: -right(*inputs), edge)
    if edge and question.kind == "local":
        if _is_product(edge):
            yield Slip("inputs swapped", lambda _, *values: _own(edge, values), edge)
        yield Slip("value for slope", lambda output, *_: output, edge)
    elif edge and question.kind == "downstream":
        yield Slip("upstream forgotten", lambda g, *rest: right(0 * g + 1.0, *rest), edge)
        if right is chain:
            yield Slip("local forgotten", lambda upstream, local: upstream, edge)
            yield Slip("added", lambda upstream, local: upstream + local, edge)
        else:
            yield from _on_arrays(edge, right)


def _at_a_fan_out(question: Question) -> Iterator[Slip]:
    """Only one term is kept, or one is dropped. The slip is reported at the first lost edge."""
    count = len(question.inputs)
    for i in range(count if count > 1 else 0):
        yield Slip("overwritten", lambda *terms, i=i: terms[i], question.inputs[i == 0].edge)
    for i in range(count if count > 2 else 0):
        edge = question.inputs[i].edge
        yield Slip("overwritten", lambda *terms, i=i: sum(terms) - terms[i], edge)


def _is_product(edge: Edge) -> bool:
    if edge.output.op is elementwise.weighted_sum:
        return edge.position < len(edge.output._history().operands) - 1
    return edge.output.op is elementwise.multiply


def _own(edge: Edge, values: Any) -> Any:
    return operands(edge.output, values)[edge.position]


def _on_arrays(edge: Edge, right: Rule) -> Iterator[Slip]:
    op: Any = edge.output.op
    shape, full = np.shape(edge.downstream), np.shape(edge.upstream)
    bias = op is learning.linear and edge.position == 2

    def unsummed(upstream: Any, *rest: Any) -> Any:
        return upstream if bias else upstream * local_rule(edge)(*rest)

    def swapped(upstream: Any, output: Any, *values: Any) -> Any:
        return unbroadcast(upstream * _own(edge, values), shape)

    def untransposed(upstream: Any, output: Any, *values: Any) -> Any:
        seen = operands(edge.output, values)
        seen[1 - edge.position] = np.transpose(seen[1 - edge.position])
        return op.pull([edge.position], upstream, seen, output, {})[0]

    if _is_product(edge):
        yield Slip("inputs swapped", swapped, edge)
    if (bias or isinstance(op, Elementwise)) and shape != full:
        first = (0,) * (len(full) - len(shape)) + tuple(slice(size) for size in shape)
        repeats = np.size(edge.upstream) / max(np.size(edge.downstream), 1)
        yield Slip("broadcast not summed", unsummed, edge)
        yield Slip("broadcast not summed", lambda *inputs: unsummed(*inputs)[first], edge)
        yield Slip("broadcast not summed", lambda *inputs: right(*inputs) / repeats, edge)
    if len(shape) == 2:
        yield Slip("transposed", lambda *inputs: right(*inputs).T, edge)
    if op in (linalg.matmul, learning.linear) and not bias:
        yield Slip("transposed", untransposed, edge)
    if shape == full:
        yield Slip("local forgotten", lambda upstream, *_: upstream, edge)
