"""Ways to initialise weights.

Each scheme takes a model, a layer or one weight Tensor, changes it in place and returns it. In a
model it sets every `Linear`, `Conv2d` and `Neuron`, and fills their biases with `bias`.

>>> model = nn.init.kaiming(nn.Sequential(nn.Linear(200, 200), nn.ReLU()), rng=0)
>>> round(model[0].weight.std().item(), 2)
0.1
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._support.argument_checks import within
from ..autograd.ops.operands import Array, Shape
from ..autograd.parameters import leaves
from ..autograd.tensor import Tensor
from .layers import Activation, Dropout, ReLU, Residual, Sequential
from .layers.dense import Affine
from .layers.regularisers import Norm
from .module import Module
from .randomness import Rng, generator
from .scalar import MLP, Layer, Neuron

__all__ = ["glorot", "kaiming", "lecun", "normal", "zero_residuals", "zeros"]

Target = TypeVar("Target", bound=Module | Tensor)


def zeros(target: Target, *, bias: float = 0.0) -> Target:
    """All zero. The hidden units of a layer then stay copies of each other forever."""
    return _fill(target, np.zeros, bias)


def normal(target: Target, std: float = 0.01, *, bias: float = 0.0, rng: Rng = None) -> Target:
    """Normal with a fixed `std`, whatever the layer's size."""
    std = within("std", std)
    return _scaled(target, lambda fan_in, fan_out: std**2, False, bias, rng)


def lecun(target: Target, *, uniform: bool = False, bias: float = 0.0, rng: Rng = None) -> Target:
    """Standard deviation 1/√fan_in, which many lectures call "Xavier". It suits tanh."""
    return _scaled(target, lambda fan_in, fan_out: 1 / fan_in, uniform, bias, rng)


def glorot(target: Target, *, uniform: bool = False, bias: float = 0.0, rng: Rng = None) -> Target:
    """Standard deviation √(2/(fan_in + fan_out)), which PyTorch calls "Xavier"."""
    return _scaled(target, lambda fan_in, fan_out: 2 / (fan_in + fan_out), uniform, bias, rng)


def kaiming(target: Target, *, uniform: bool = False, bias: float = 0.0, rng: Rng = None) -> Target:
    """Standard deviation √(2/fan_in). The 2 makes up for the half that ReLU drops."""
    return _scaled(target, lambda fan_in, fan_out: 2 / fan_in, uniform, bias, rng)


def zero_residuals(model: Target) -> Target:
    """Zero the last layer of every `Residual`, so that each block starts by adding nothing."""
    modules = model.modules() if isinstance(model, Module) else []
    last_layers = [_last_layer(block.body) for block in modules if isinstance(block, Residual)]
    if not last_layers:
        raise ValueError("zero_residuals found no nn.Residual in this model")
    for layer in last_layers:
        for parameter in layer.parameters():
            parameter.data = np.zeros(parameter.shape)
    return model


def _last_layer(body: Any) -> Module:
    for layer in reversed(body):
        if isinstance(layer, Sequential | MLP):
            return _last_layer(layer.layers if isinstance(layer, MLP) else layer)
        if isinstance(layer, Affine | Norm | Layer) and layer.parameters():
            return layer
        if isinstance(layer, ReLU):
            raise ValueError(
                "this block ends in a ReLU, whose slope at 0 is 0, so once zeroed it would never "
                "learn; put the ReLU before the last layer, or after the Residual"
            )
        if not isinstance(layer, Activation | Dropout | Norm):
            break
    raise ValueError("a block must end in a Linear, Conv2d or norm layer for it to be zeroed")


def _scaled(
    target: Target, variance: Callable[[int, int], float], uniform: bool, bias: float, rng: Rng
) -> Target:
    source = generator(rng)

    def draw(shape: Shape) -> Array:
        if len(shape) < 2:
            raise ValueError(f"expected weights of shape (out, in, …), got shape {shape}")
        std = math.sqrt(variance(math.prod(shape[1:]), shape[0] * math.prod(shape[2:])))
        bound = math.sqrt(3) * std
        return source.uniform(-bound, bound, shape) if uniform else source.normal(0, std, shape)

    return _fill(target, draw, bias)


def _fill(target: Target, draw: Callable[[Shape], Array], bias: float) -> Target:
    bias = within("bias", bias, -math.inf, ends="()")
    if isinstance(target, Tensor):
        leaves(target)[0].data = draw(target.shape)
        return target
    layers = list(_layers(target)) if isinstance(target, Module) else []
    if not layers:
        raise ValueError(
            f"expected a Tensor, or a model with a Linear, Conv2d or Neuron; got {target!r:.60}"
        )
    for layer in layers:
        if isinstance(layer, Affine):
            layer.weight.data = draw(layer.weight.shape)
            if layer.bias is not None:
                layer.bias.data = np.full(layer.bias.shape, bias)
            continue
        for neuron, row in zip(layer, draw((len(layer), len(layer[0].w))), strict=True):
            for parameter, number in zip([*neuron.w, neuron.b], [*row, bias], strict=True):
                parameter.data = number
    return target


def _layers(model: Module) -> Iterator[Affine | list[Neuron]]:
    """Each layer of units. Neurons come as a list, so that their fan-out is known."""
    grouped: set[Neuron] = set()
    for module in model.modules():
        if isinstance(module, Affine):
            yield module
        elif isinstance(module, Layer):
            grouped.update(module.neurons)
            yield module.neurons
        elif isinstance(module, Neuron) and module not in grouped:
            yield [module]
