"""`diagnose`: one backward pass of its own, and every check on what it finds."""

import math
from operator import attrgetter
from typing import Any

import numpy as np

from ....autograd import module_calls
from ....autograd.backward import gradients
from ....autograd.node import Node
from ....autograd.tensor import Tensor
from ...module import Module
from ..layer_reader import read_layers
from ..weighted_sums import Graph
from . import flow_faults, unit_faults
from .findings import Diagnosis, Finding
from .measurements import Block, LayerStatistics, measure, side_by_side, statistics
from .non_finite import non_finite
from .unreached import disconnected, unexamined

#: A network has learnt its batch once the gradient at each output is typically below this.
SMALL_ERROR = 0.3
GUESSED = (
    "Both factors of a product could be weights, so one of them was taken for the data. To settle "
    "it, pass the model, or keep the data in plain numbers."
)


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
    found = gradients(loss)
    return sorted(found or [loss], key=attrgetter("_time")), found


def _read(
    nodes: list[Node], found: dict[Node, Any], model: Module | None
) -> tuple[list[list[Block]], Graph, list[tuple[str, Node]]]:
    """The layers, and the model's parameters. The model is the last module called, if not given."""
    if model is None:
        called = (call.module for x in reversed(nodes) for call in module_calls.calls_returning(x))
        model = next((module for module in called if isinstance(module, Module)), Module())
    parameters = model.named_parameters()
    graph = Graph(nodes, [parameter for _, parameter in parameters])
    return measure(read_layers(graph), found, parameters), graph, parameters


@np.errstate(all="ignore")
def layer_statistics(loss: Node, model: Module | None = None) -> list[LayerStatistics]:
    """The `.layers` of `diagnose` alone. They hold no node, so keeping them keeps no graph."""
    return statistics(_read(*_backward(loss, model), model)[0])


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
    layers, graph, parameters = _read(nodes, found, model)
    blocks = [block for layer in layers for block in layer]
    broken = non_finite(nodes, found, blocks)  # After a nan, no statistic means anything.
    findings = [
        disconnected(loss, found, [] if model is None else parameters),
        *([broken] if broken or not blocks else _in_layers(blocks)),
    ]
    return Diagnosis(
        [finding for finding in findings if finding],
        statistics(layers),
        [side_by_side([block.h for block in layer]).copy() for layer in layers],
        [side_by_side([block.gradient for block in layer], "constant") for layer in layers],
        unexamined(blocks, found, parameters) + [GUESSED] * (graph.ranks.guessed and bool(blocks)),
    )


def _in_layers(layers: list[Block]) -> list[Finding | None]:
    """Causes, without their consequences: what follows a dead layer is bound to look odd too."""
    last = layers[-1]
    learnt = last.upstream_norm * math.sqrt(last.h.size) < SMALL_ERROR
    findings: list[Finding | None] = []
    blocking: set[int] = set()
    starved: set[Block | None] = set()
    for layer in layers:
        finding = unit_faults.symmetric(layer)
        if layer.before in starved:
            starved.add(layer)
        else:
            finding = finding or unit_faults.dead(layer) or unit_faults.saturated(layer, learnt)
        if layer.dead.all():
            starved.add(layer)
        if finding or layer in starved:
            blocking.add(layer.number)
        if finding and finding.kind == "symmetric":
            blocking.add(layer.number + 1)
        findings.append(finding)
    # Equal weights can cancel a gradient outright. That belongs to the symmetry before them.
    copied = [(f.layers[0] + 1,) for f in findings if f and f.kind == "symmetric"]
    for path in flow_faults.paths(layers):
        across = flow_faults.vanishing_or_exploding(path, blocking)
        if across and across.kind == "vanishing" and across.layers in copied:
            across = None
        if finding := across or flow_faults.raw_inputs(path[-1]):
            findings.append(finding)
            break
    if not learnt:
        findings += flow_faults.same_sign(
            [x for x in layers if not (x.before and x.number in blocking)]
        )
    return findings
