"""The network behind some nodes, in the layers that its author would count."""

from collections.abc import Sequence
from typing import NamedTuple

from ...autograd.node import Node
from ..module import Module
from .derivative_outputs import with_unused_output
from .fused_gates import split_gates
from .layer_reader import read_layers
from .places import Places, outermost_modules
from .time_steps import fold_loops
from .value_embeddings import with_value_embedding
from .weighted_sums import Graph, WeightedSum


class Network(NamedTuple):
    graph: Graph
    layers: list[list[WeightedSum]]
    places: Places
    #: The model's parameters, with their paths. There are none if there is no one model.
    parameters: list[tuple[str, Node]]


def counted_layers(graph: Graph) -> list[list[WeightedSum]]:
    layers = fold_loops(graph, read_layers(graph))
    layers = with_unused_output(graph, with_value_embedding(graph, layers))
    return [split_gates(layer, graph) for layer in layers]


def read_network(nodes: Sequence[Node], model: Module | None = None) -> Network:
    """`nodes` are in forward order. With no `model`, the modules that made them stand for it."""
    modules = outermost_modules(nodes) if model is None else [model]
    parameters = [pair for module in modules for pair in module.named_parameters()]
    graph = Graph(nodes, [parameter for _, parameter in parameters])
    layers, named = counted_layers(graph), parameters if len(modules) == 1 else []
    return Network(graph, layers, Places(graph, layers, named), named)
