"""The first op that made a nan or an infinity, in the forward or the backward pass."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....autograd.checking.report import call_text
from ....autograd.graph import ancestors
from ....autograd.node import Node
from ....autograd.notation import one_line
from ....autograd.ops import Elementwise
from ....autograd.ops.arrays import settle
from ....autograd.ops.elementwise import clip
from .findings import Finding
from .measurements import Block

OVERFLOW = "Numbers have grown out of range: lower the learning rate, or scale the inputs down."


def _finite(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    flat = value.ravel("K")
    return math.isfinite(flat.dot(flat)) or bool(np.isfinite(flat).all())


def _spoilt_by(value: Any) -> str:
    return "nan" if np.isnan(value).any() else "an infinity"


def _found(node: Any, layers: Sequence[Block], direction: str, evidence: str, fix: str) -> Finding:
    where = node.op.name + (f" {one_line(node.label)!r}" if node.label else "")
    home = next((layer for layer in layers if layer.holds(node)), None)
    where += f" in {home.name}" if home else ""
    numbers = (home.number,) if home else ()
    return Finding("non-finite", f"{where}, {direction}", evidence, fix, [node], numbers)


def _call(node: Any, spoilt: Any) -> str:
    """The op with its inputs; for an elementwise one, at the first element that went wrong."""
    _, seen, output, _ = node.history()
    if isinstance(node.op, Elementwise) and np.shape(spoilt) == np.shape(output):
        place = np.argmin(np.isfinite(spoilt))
        seen = [float(np.broadcast_to(x, np.shape(output)).flat[place]) for x in seen]
    return call_text(node.op, seen)


def non_finite(
    nodes: Sequence[Node], gradients: dict[Node, Any], layers: Sequence[Block]
) -> Finding | None:
    """The first op behind a spoilt loss or gradient. A mask's −inf harms nothing, and is let be."""
    loss = nodes[-1]
    if not _finite(loss.history().output):
        return _forward(loss, layers)
    spoilt = {x for x in nodes if x.op is None and x in gradients and not _finite(gradients[x])}
    origin = None
    for node in nodes if spoilt else ():
        if not spoilt.isdisjoint(node.inputs):
            if not _finite(gradients[node]):
                spoilt.add(node)
                continue
            for source, sent in node.pull(gradients[node]):
                if source in spoilt and not _finite(settle(sent)):
                    origin = node, settle(sent)  # The last one is the first in backward order.
    if origin is None:
        if not spoilt:
            return None
        evidence = "Finite gradients add up to an infinity."
        return Finding("non-finite", "a sum of gradients, backward", evidence, OVERFLOW, [*spoilt])
    node, sent = origin
    evidence = (
        f"The loss is finite, but the gradient of {_call(node, sent)} holds {_spoilt_by(sent)}, "
        "which spreads from there to the parameters."
    )
    return _found(node, layers, "backward", evidence, (node.op and node.op.advice) or OVERFLOW)


def _forward(loss: Node, layers: Sequence[Block]) -> Finding:
    def spoilt_inputs(node: Node) -> list[Node]:
        return [x for x in node.inputs if x.op is not None and not _finite(x.history().output)]

    node = ancestors([loss], inputs_of=spoilt_inputs)[0]
    operands, seen, output, _ = node.history()
    if node.op is None:
        evidence = f"The loss is {node.item()}, and has no graph to trace that through."
        return Finding("non-finite", "the loss", evidence, "Compute it with a graph.", [node])
    for operand, value in zip(operands, seen, strict=True):
        if not _finite(value) and (node.op is not clip or operand is operands[0]):
            label = one_line(getattr(operand, "label", ""))
            evidence = (
                f"{f'Its input {label!r}' if label else 'One of its inputs'} already holds "
                f"{_spoilt_by(value)}, which spreads from here to the loss."
            )
            fix = (
                "If that is data, drop or fill the missing values. If it is a parameter, an "
                "earlier step spoilt it: start again with a lower learning rate."
            )
            return _found(node, layers, "forward", evidence, fix)
    evidence = (
        f"{_call(node, output)} gives {_spoilt_by(output)} from finite inputs, "
        "which spreads from there to the loss."
    )
    return _found(node, layers, "forward", evidence, node.op.advice or OVERFLOW)
