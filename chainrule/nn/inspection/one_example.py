"""Running one example through a model, so that its layers can be read off the graph."""

from typing import Any

import numpy as np

from ..._support import trees
from ...autograd.modes import switch
from ...autograd.node import Node
from ...autograd.ops.operands import Array, as_operand
from ...autograd.tensor import Tensor
from ...autograd.value import Value
from ..evaluation import evaluating, made_of_values
from ..layers import Linear
from ..module import Module
from ..scalar import Neuron


def blank_example(model: Module) -> Array:
    """A batch of one example of zeros, if the model's first layer tells how many it takes."""
    for module in model.modules():
        if isinstance(module, Linear | Neuron):
            count = module.in_features if isinstance(module, Linear) else len(module.w)
            return np.zeros((1, count))
        if isinstance(nin := getattr(module, "nin", None), int):
            return np.zeros((1, nin))
        if len(module.modules()) == 1 and module.parameters():
            break
    raise ValueError("this model needs a batch, `x`, for its shapes to be found")


def run(model: Module, x: Array) -> tuple[list[Node], Any, list[Node]]:
    """The input nodes, the model's result in eval mode, and the nodes in that result.

    The input is tracked, so that frozen layers record a graph too.
    """
    with evaluating(model), switch(recording=True):
        if made_of_values(model):
            values = np.asarray(np.frompyfunc(Value, 1, 1)(x), object)
            inputs, result = list(values.flat), model(values.tolist())
        else:
            inputs = [Tensor(x)]
            try:
                result = model(inputs[0])
            except (TypeError, IndexError):
                if (x % 1).any():
                    raise
                result = model(x.astype(int))  # The model uses its input as indices.
        ends = [as_operand(y) if isinstance(y, np.ndarray) else y for y in trees.leaves(result)]
    return inputs, result, [end for end in ends if isinstance(end, Node)]
