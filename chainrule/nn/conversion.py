"""The same network in its two forms: one Value per weight, or one Tensor per matrix."""

from typing import Any, TypeVar

from ..autograd.api import functions
from ..autograd.ops import Elementwise, elementwise
from .layers import (
    ELU,
    GELU,
    Activation,
    LeakyReLU,
    Linear,
    ReLU,
    Sequential,
    Sigmoid,
    Softplus,
    Tanh,
)
from .module import Module
from .scalar import MLP, Layer, Neuron

Copy = TypeVar("Copy", bound=Module)

MODULES: dict[Any, Any] = {
    elementwise.relu: ReLU,
    elementwise.tanh: Tanh,
    elementwise.sigmoid: Sigmoid,
    elementwise.gelu: GELU,
    elementwise.softplus: Softplus,
    functions.leaky_relu: LeakyReLU,
    functions.elu: ELU,
}


def to_matrix(model: MLP | Layer | Neuron) -> Sequential:
    """A copy of a scalar network as Linear layers and activations, to train at size.

    >>> mlp = nn.MLP(2, [3, 1])
    >>> bool(np.isclose(nn.to_matrix(mlp)([1, 2]).item(), mlp([1, 2]).data))
    True
    """
    if not isinstance(model, MLP | Layer | Neuron):
        raise TypeError(f"to_matrix takes an MLP, a Layer or a Neuron, got {type(model).__name__}")
    _refuse_shared(model)
    result = Sequential()
    for layer in model.layers if isinstance(model, MLP) else [model]:
        neurons = layer.neurons if isinstance(layer, Layer) else [layer]
        linear: Any = Linear(len(neurons[0].w), len(neurons), rng=0)  # Leaves `nn.seed` alone.
        linear.weight.data = [[w.data for w in neuron.w] for neuron in neurons]
        linear.bias.data = [neuron.b.data for neuron in neurons]
        flags = [w.requires_grad for neuron in neurons for w in neuron.w]
        linear.weight.requires_grad = _common(flags, "be frozen or not")
        flags = [neuron.b.requires_grad for neuron in neurons]
        linear.bias.requires_grad = _common(flags, "be frozen or not")
        result.append(linear)
        if function := _common([neuron.activation for neuron in neurons], "have one activation"):
            result.append(MODULES[function]() if function in MODULES else Activation(function))
    return _with_columns(result, model)


def to_scalar(model: Sequential | Linear) -> MLP:
    """A copy of Linear layers and activations as an `MLP`, to draw weight by weight."""
    _refuse_shared(model)
    stages: list[list[Any]] = []  # A Linear, and the activation after it.
    for layer in model if isinstance(model, Sequential) else [model]:
        if isinstance(layer, Linear):
            stages.append([layer, None])
        elif stages and stages[-1][1] is None and _is_fixed_activation(layer):
            stages[-1][1] = getattr(layer, "function", layer)
        else:
            raise ValueError(
                "to_scalar takes Linear layers, each followed by at most one activation "
                f"without parameters; got {layer!r:.60}"
            )
    widths = [linear.out_features for linear, _ in stages]
    mlp = MLP(stages[0][0].in_features if stages else 0, widths, rng=0)
    for layer, (linear, function) in zip(mlp.layers, stages, strict=True):
        if len(layer.neurons[0].w) != linear.in_features:
            raise ValueError(f"{linear!r} comes after {len(layer.neurons[0].w)} outputs")
        for unit, neuron in enumerate(layer.neurons):
            neuron.activation = function
            for weight, number in zip(neuron.w, linear.weight._read()[unit], strict=True):
                weight.data, weight.requires_grad = number, linear.weight.requires_grad
            neuron.b.data = 0.0 if linear.bias is None else linear.bias._read()[unit]
            neuron.b.requires_grad = linear.bias is not None and linear.bias.requires_grad
    return _with_columns(mlp, model)


def _with_columns(copy: Copy, model: Module) -> Copy:
    copy.input_columns, copy.target_columns = model._expected_columns(), model.target_columns
    return copy


def _is_fixed_activation(layer: Any) -> bool:
    if isinstance(layer, Activation):
        return not layer.parameters()
    return layer in MODULES or isinstance(layer, Elementwise)


def _refuse_shared(model: Any) -> None:
    if isinstance(model, Module) and len(set(nodes := list(model._state().values()))) < len(nodes):
        raise ValueError(
            "this model shares a parameter between places, which a copy would split in two"
        )


def _common(items: list[Any], what: str) -> Any:
    if any(item != items[0] for item in items):
        raise ValueError(f"to become one matrix, the units of a layer must all {what}")
    return items[0]
