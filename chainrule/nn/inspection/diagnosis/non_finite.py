"""The first op that made a nan or an infinity, in the forward or the backward pass."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._support.notation import one_line
from ....autograd.anomaly import ZERO_TIMES_INFINITY
from ....autograd.backward import backward_pass
from ....autograd.checking.gradient_report import call_text
from ....autograd.graph import ancestors
from ....autograd.node import Node
from ....autograd.ops import Elementwise
from ....autograd.ops.elementwise import clip
from ....autograd.ops.operands import written_out
from .findings import Finding
from .measurements import Block

OVERFLOW = "Numbers have grown out of range: lower the learning rate, or scale the inputs down."


def _finite(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    flat = value.ravel("K")
    return math.isfinite(flat.dot(flat)) or bool(np.isfinite(flat).all())


def _nan_or_infinity(value: Any) -> str:
    return "nan" if np.isnan(value).any() else "an infinity"


def _found(node: Any, layers: Sequence[Block], direction: str, evidence: str, fix: str) -> Finding:
    where = node.op.name + (f" '{one_line(node.label)}'" if node.label else "")
    home = next((layer for layer in layers if layer.holds(node)), None)
    where += f" in {home.name}" if home else ""
    numbers = (home.number,) if home else ()
    return Finding("non-finite", f"{where}, {direction}", evidence, fix, [node], numbers)


def _call(node: Any, affected: Any) -> str:
    """The op with its inputs; for an elementwise one, at the first element that went wrong."""
    _, seen, output, _ = node._history()
    if isinstance(node.op, Elementwise) and np.shape(affected) == np.shape(output):
        place = np.argmin(np.isfinite(affected))
        seen = [float(np.broadcast_to(x, np.shape(output)).flat[place]) for x in seen]
    return call_text(node.op, seen)


def non_finite(
    nodes: Sequence[Node], gradients: dict[Node, Any], layers: Sequence[Block]
) -> Finding | None:
    """The first op that produced nan or inf, if that reaches the loss or a gradient."""
    loss = nodes[-1]
    if not _finite(loss._history().output):
        return _forward(loss, layers)
    affected = {x for x in nodes if x.op is None and x in gradients and not _finite(gradients[x])}
    origin, pull = None, backward_pass({loss: gradients[loss]}).pull if affected else Node._pull
    for node in nodes if affected else ():
        if not affected.isdisjoint(node.inputs):
            if not _finite(gradients[node]):
                affected.add(node)
                continue
            for source, sent in pull(node, gradients[node]):
                if source in affected and not _finite(written_out(sent)):
                    origin = node, written_out(sent)  # The last one is the first in backward order.
    if origin is None:
        if not affected:
            return None
        evidence = "Finite gradients add up to an infinity."
        return Finding(
            "non-finite", "a sum of gradients, backward", evidence, OVERFLOW, [*affected]
        )
    node, sent = origin
    evidence = (
        f"The loss is finite, but the gradient of {_call(node, sent)} holds "
        f"{_nan_or_infinity(sent)}, which spreads from there to the parameters."
    )
    fix = (node.op and node.op.advice) or OVERFLOW
    if any(np.isnan(gradients[leaf]).any() for leaf in affected):
        evidence, fix = f"{evidence} The nan is 0 × ∞.", f"{fix} {ZERO_TIMES_INFINITY}"
    return _found(node, layers, "backward", evidence, fix)


def _forward(loss: Node, layers: Sequence[Block]) -> Finding:
    def non_finite_inputs(node: Node) -> list[Node]:
        return [x for x in node.inputs if x.op is not None and not _finite(x._history().output)]

    node = ancestors([loss], inputs_of=non_finite_inputs)[0]
    operands, seen, output, _ = node._history()
    if node.op is None:
        evidence = f"The loss is {node.item()}, and has no graph to trace that through."
        return Finding("non-finite", "the loss", evidence, "Compute it with a graph.", [node])
    for operand, value in zip(operands, seen, strict=True):
        if not _finite(value) and (node.op is not clip or operand is operands[0]):
            label = one_line(getattr(operand, "label", ""))
            which = f"Its input '{label}'" if label else "One of its inputs"
            evidence = f"{which} already holds {_nan_or_infinity(value)}, which reaches the loss."
            fix = (
                "If that is data, drop or fill the missing values. If it is a parameter, an "
                "earlier step made it so: start again with a lower learning rate."
            )
            return _found(node, layers, "forward", evidence, fix)
    evidence = (
        f"{_call(node, output)} gives {_nan_or_infinity(output)} from finite inputs, "
        "which spreads from there to the loss."
    )
    return _found(node, layers, "forward", evidence, node.op.advice or OVERFLOW)
