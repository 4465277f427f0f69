"""`diagnose`: one backward pass of its own, and every check on what it finds."""

import math
from operator import attrgetter
from typing import Any

import numpy as np

from ...autograd.backward import gradients
from ...autograd.node import Node
from ...autograd.tensor import Tensor
from ..module import Module
from . import flow, units, wiring
from .layers import Layer, LayerStatistics, find_layers
from .report import Diagnosis, Finding

#: A network has learnt its batch once the gradient at each output is typically below this.
SMALL_ERROR = 0.3


def _backward(loss: Any, model: Any) -> tuple[list[Node], dict[Node, Any]]:
    """The nodes that have a gradient, in forward order, and their gradients."""
    if not isinstance(loss, Node):
        raise TypeError(
            f"expected a loss, as a Value or a Tensor, got {type(loss).__name__}; compute one "
            "first, as in nn.mse(model(x), y), and pass it and not its .data"
        )
    if model is not None and not isinstance(model, Module):
        raise TypeError(f"model must be the nn.Module behind the loss, got {type(model).__name__}")
    if isinstance(loss, Tensor) and loss.size != 1:
        raise ValueError(
            f"a loss is one number, but this has shape {loss.shape}; reduce it with .mean()"
        )
    found = gradients(loss, loss.seed(None) if isinstance(loss, Tensor) else 1.0)
    return sorted(found or [loss], key=attrgetter("_age"), reverse=True), found


@np.errstate(all="ignore")
def layer_statistics(loss: Node, model: Module | None = None) -> list[LayerStatistics]:
    """The `.layers` of `diagnose` alone. They hold no node, so keeping them keeps no graph."""
    return [layer.statistics() for layer in find_layers(*_backward(loss, model), model)]


@np.errstate(all="ignore")
def diagnose(loss: Node, model: Module | None = None) -> Diagnosis:
    """Look for reasons why the network behind `loss` would not learn. No `.grad` is touched.

    Give it the loss of a whole batch, since one example says little about a unit. With `model`,
    it also finds parameters that the loss does not reach.

    >>> x, y = nn.data.moons()
    >>> model = nn.init.zeros(nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2)))
    >>> [(f.kind, f.where) for f in nn.diagnose(nn.cross_entropy(model(x), y)).findings]
    [('symmetric', 'layer 1 (model[0])')]
    """
    nodes, found = _backward(loss, model)
    layers = find_layers(nodes, found, model)
    spoilt = wiring.non_finite(nodes, found, layers)  # After a nan, no statistic means anything.
    findings = [
        wiring.disconnected(loss, found, [] if model is None else model.named_parameters()),
        *([spoilt] if spoilt or not layers else _in_layers(layers)),
    ]
    return Diagnosis(
        [finding for finding in findings if finding],
        [layer.statistics() for layer in layers],
        [layer.h.copy() for layer in layers],
        [layer.gradient for layer in layers],
    )


def _in_layers(layers: list[Layer]) -> list[Finding | None]:
    """Causes, without their consequences: what follows a dead layer is bound to look odd too."""
    last = layers[-1]
    learnt = last.upstream_norm * math.sqrt(last.h.size) < SMALL_ERROR
    findings: list[Finding | None] = []
    blocking: set[int] = set()
    starved: set[Layer | None] = set()
    for layer in layers:
        finding = units.symmetric(layer)
        if layer.before in starved:
            starved.add(layer)
        else:
            finding = finding or units.dead(layer) or units.saturated(layer, learnt)
        if layer.dead.all():
            starved.add(layer)
        if finding or layer in starved:
            blocking.add(layer.number)
        if finding and finding.kind == "symmetric":
            blocking.add(layer.number + 1)
        findings.append(finding)
    across = flow.vanishing_or_exploding(last, blocking)
    # Equal weights can cancel a gradient outright. That belongs to the symmetry before them.
    copied = [(f.layers[0] + 1,) for f in findings if f and f.kind == "symmetric"]
    if across and across.kind == "vanishing" and across.layers in copied:
        across = None
    findings.append(across or flow.raw_inputs(layers[0]))
    if not learnt:
        findings += flow.same_sign([x for x in layers if not (x.before and x.number in blocking)])
    return findings
