"""Checks for weights that the user means to train, and that `fit` would leave as they are."""

import gc

from ..._support import trees
from ...autograd import module_calls
from ...autograd.graph import ancestors
from ...autograd.node import Node
from ...autograd.ops.operands import Input, as_operand
from ..layers import Embedding, PReLU
from ..layers.dense import Affine
from ..layers.regularisers import Norm
from ..module import Module
from ..optim.optimizers import Optimizer
from ..scalar import Neuron

WEIGHTED_LAYERS = (Affine, Embedding, Norm, PReLU, Neuron)


def check_optimizer(model: Module, optimizer: Optimizer) -> None:
    """Training only some layers is fine. Holding other layers in their place is a mistake."""
    held, own = set(optimizer.params), set(model.parameters())
    left_out = [name for name, p in model.named_parameters() if p.requires_grad and p not in held]
    if held - own and (left_out or not held & own):
        lacks = f"lacks {left_out[0]!r}" if held & own else "holds none of this model's parameters"
        raise ValueError(
            f"the optimiser {lacks}; after building a model or a layer again, "
            "build its optimiser again too"
        )


def check_data(x: Input, y: Input, model: Module, optimizer: Optimizer) -> None:
    """`fit` takes its data as plain numbers, so no gradient reaches the weights that made it."""
    trained = {p for p in optimizer.params if p.requires_grad}
    # Targets may come from the model itself, as its own earlier predictions do.
    for name, data, weights in ("x", x, trained), ("y", y, trained - set(model.parameters())):
        if isinstance(node := as_operand(data), Node) and weights.intersection(ancestors([node])):
            raise ValueError(
                f"{name} was computed from weights that the optimiser holds, but fit takes {name} "
                "as fixed numbers, so no gradient would reach them. Put that computation in the "
                f"model, as in nn.Sequential(encoder, head), or pass {name}.detach()"
            )


def check_layers(output: object, loss: Node, model: Module, optimizer: Optimizer) -> None:
    """Every layer that has trainable weights in the graph of `loss` must be held by someone."""
    nodes = ancestors([loss]) if isinstance(loss, Node) else []
    loose = {node for node in nodes if node.op is None and node.requires_grad}
    loose -= {*model.parameters(), *optimizer.params}
    if not loose:
        return
    # A loose leaf that belongs to no layer is a constant, such as a Tensor of class weights.
    layers = {id(c.module): c.module for node in nodes for c in module_calls.calls_returning(node)}
    if loose.intersection(ancestors(x for x in trees.leaves(output) if isinstance(x, Node))):
        # `x @ layer.weight.T` never calls its layer, and a weight does not know its owner.
        layers |= {id(x): x for x in gc.get_objects() if issubclass(type(x), WEIGHTED_LAYERS)}
    for layer in layers.values():
        if isinstance(layer, Module) and loose.intersection(layer.parameters()):
            raise ValueError(
                f"the loss uses the weights of a {type(layer).__name__} that neither the model "
                "nor the optimiser holds, so they would be neither trained nor saved. Make the "
                "layer an attribute of the model or an item of its Sequential (a lambda hides "
                "it), or call its freeze()"
            )
