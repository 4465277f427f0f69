"""Running every check on the layers, and keeping the causes without their consequences."""

import math
from dataclasses import replace
from typing import Any

from ....autograd.node import Node
from ..weighted_sums import Graph
from . import flow_faults, loss_faults, loss_reader, scale_faults, unit_faults
from .findings import Finding
from .measurements import Block
from .stacked_linear import no_activation
from .stale_gradients import stale_gradients
from .time_faults import through_time

#: A network is near its targets once the gradient at each output is typically below this.
SMALL_ERROR = 0.3
#: What each kind of fault brings with it, and so explains.
CONSEQUENCES = {
    "stale-gradients": {"vanishing", "exploding", "dead", "saturated", "high-loss", "same-sign"},
    "unscaled-inputs": {"vanishing", "exploding", "dead", "high-loss", "same-sign"},
    "exploding": {"high-loss"},
    "softmax-axis": {"high-loss"},
    "same-sign": {"high-loss"},
    "symmetric": {"shrinking", "high-loss"},
    "dead": {"shrinking"},
}


def check_layers(
    loss: Node, layers: list[list[Block]], graph: Graph, gradients: dict[Node, Any]
) -> list[Finding]:
    blocks = [block for layer in layers for block in layer if not block.first.unused]
    last, reads = blocks[-1], loss_reader.logit_reads(graph)
    score = loss_reader.score(last, reads, graph)
    fits = loss_reader.fits_batch(last, score, graph)
    learnt = fits or last.upstream_norm * math.sqrt(last.h.size) < SMALL_ERROR

    found = [
        stale_gradients(loss, blocks, gradients),
        loss_faults.wrong_logits(last, reads, graph),
        None if last.first.single else loss_faults.attention_axis(graph, blocks),
        no_activation(blocks, graph),
    ]
    in_units, blocking = _in_units(blocks, learnt, fits)
    found += in_units
    if not fits:  # A network that has learnt its batch has shown that its gradients get through.
        found += [scale_faults.unscaled_inputs(x) for x in blocks if not x.before]
        in_time = [through_time(x) for x in layers if x[-1].first.recurrent]
        found += in_time if any(in_time) else _across(blocks, blocking, in_units)
        found.append(loss_faults.high_loss(last, score))
    if not learnt:
        found += flow_faults.same_sign(
            [x for x in blocks if not (x.before and x.number in blocking)]
        )
    findings = [finding for finding in found if finding]
    explained = {kind for finding in findings for kind in CONSEQUENCES.get(finding.kind, ())}
    return [finding for finding in findings if finding.kind not in explained]


def _in_units(blocks: list[Block], learnt: bool, fits: bool) -> tuple[list[Finding], set[int]]:
    """The findings within layers, and the numbers of the layers that block the gradient."""
    findings: list[Finding] = []
    blocking: set[int] = set()
    starved: set[Block | None] = set()  # What follows a dead layer is bound to look odd too.
    for layer in blocks:
        finding = unit_faults.symmetric(layer)
        if layer.before in starved:
            starved.add(layer)
        else:
            finding = finding or unit_faults.dead(layer, fits)
            finding = finding or unit_faults.saturated(layer, learnt)
        if layer.dead.all():
            starved.add(layer)
        if finding or layer in starved:
            blocking.add(layer.number)
        if finding and finding.kind == "symmetric":
            blocking.add(layer.number + 1)
        findings += [finding] if finding else []
    return findings, blocking


def _across(blocks: list[Block], blocking: set[int], in_units: list[Finding]) -> list[Finding]:
    # Equal weights can cancel a gradient outright. That belongs to the symmetry before them.
    copied = [(f.layers[0] + 1,) for f in in_units if f.kind == "symmetric"]
    for path in flow_faults.paths(blocks):
        flow = flow_faults.vanishing_or_exploding(path, blocking)
        if flow and flow.kind == "vanishing" and flow.layers in copied:
            flow = None
        forward = scale_faults.shrinking(path)
        if flow and forward:  # Small weights do both.
            return [replace(flow, evidence=f"{flow.evidence} {forward.evidence}")]
        if finding := flow or forward:
            return [finding]
    return []
