"""`diagnose`: one backward pass of its own, and every check on what it finds."""

from operator import attrgetter
from typing import Any

import numpy as np

from ....autograd.backward import gradients
from ....autograd.node import Node
from ....autograd.tensor import Tensor
from ...module import Module
from ..whole_network import read_network
from .checks import check_layers
from .findings import Diagnosis
from .layer_numbers import LayerStatistics, statistics, tables
from .measurements import measure
from .non_finite import non_finite
from .scale_faults import unscaled_inputs
from .unreached import disconnected, unexamined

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


@np.errstate(all="ignore")
def layer_statistics(loss: Node, model: Module | None = None) -> list[LayerStatistics]:
    """The `.layers` of `diagnose` alone. They hold no node, so keeping them keeps no graph."""
    nodes, found = _backward(loss, model)
    return statistics(measure(read_network(nodes, model), found))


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
    network = read_network(nodes, model)
    graph, parameters, layers = network.graph, network.parameters, measure(network, found)
    blocks = [block for layer in layers for block in layer]
    broken = non_finite(nodes, found, blocks)  # After a nan, no statistic means anything.
    findings = [
        disconnected(loss, found, [] if model is None else parameters, blocks),
        *([broken] if broken or not blocks else check_layers(loss, layers, graph, found)),
    ]
    if broken:  # The inputs are still worth a look: large ones make an exp overflow.
        findings += [unscaled_inputs(block) for block in blocks if not block.before]
    return Diagnosis(
        [finding for finding in findings if finding],
        statistics(layers),
        *tables(layers),
        unexamined(blocks, found, parameters) + [GUESSED] * (graph.ranks.guessed and bool(blocks)),
    )
