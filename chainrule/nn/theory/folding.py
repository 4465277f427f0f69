"""Deep networks fold space: building them from shallow ones, and counting what they can make.

Throughout, `width` is the number D of units in each hidden layer, and `hidden_layers` is K.
"""

import copy
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..._support.argument_checks import whole
from ...autograd.ops.operands import Array, Input, real_array
from ...autograd.value import Value
from ..conversion import to_matrix
from ..layers import Linear, ReLU, Sequential
from ..module import Module
from ..randomness import Rng, generator

__all__ = [
    "compose",
    "merge",
    "most_regions",
    "parameter_count",
    "random_network",
    "sawtooth",
    "shallow",
]

MOST_PARAMETERS = 20_000_000
MOST_LAYERS = 10_000
MOST_DIGITS = 4_000


def _linear(weight: Array, bias: Array) -> Linear:
    layer = Linear(weight.shape[1], weight.shape[0], rng=0)  # Leaves the shared generator alone.
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def shallow(units: Input, output: Input) -> Sequential:
    """A ReLU network with one hidden layer, from numbers in the order that lectures write them.

    Each of `units` is (bias, slope), or (bias, weight, weight) for two inputs. `output` is the
    output's bias and then a weight for each unit.

    >>> tent = nn.folding.shallow([(0, 1), (-1, 1)], output=(0, 1, -2))
    >>> tent([[0.5], [1.0], [1.5]]).tolist()
    [[0.5], [1.0], [0.5]]
    """
    hidden, last = real_array(units).astype(float), np.atleast_2d(real_array(output)).astype(float)
    if hidden.ndim != 2 or hidden.shape[1] < 2:
        raise ValueError(f"units must be a list of (bias, slope), got {units!r:.60}")
    if last.shape[1:] != (len(hidden) + 1,):
        raise ValueError(
            f"output must be a bias and {len(hidden)} weights, one per unit; got {output!r:.60}"
        )
    return Sequential(
        _linear(hidden[:, 1:], hidden[:, 0]), ReLU(), _linear(last[:, 1:], last[:, 0])
    )


def _is_scalar(network: Any) -> bool:
    return isinstance(network, Module) and any(isinstance(p, Value) for p in network.parameters())


def compose(*networks: Any) -> Sequential:
    """The networks one after another: the first acts on the input. They keep their parameters."""
    if len({_is_scalar(n) for n in networks if isinstance(n, Module) and n.parameters()}) > 1:
        raise TypeError(
            "some of these networks hold Values and some Tensors; convert with nn.to_matrix first"
        )
    return Sequential(*networks)


def _layers(network: Any) -> Iterator[Any]:
    if isinstance(network, Sequential):
        for part in network:
            yield from _layers(part)
    else:
        yield from to_matrix(network) if _is_scalar(network) else [copy.deepcopy(network)]


def merge(*networks: Any) -> Sequential:
    """One deep network, with parameters of its own, that computes `compose(*networks)`.

    Where one Linear layer feeds another, the two become their product. If a single number passed
    between them, that matrix has rank 1: a composition is a special case of a deep network.
    """
    merged: list[Any] = []
    for layer in _layers(Sequential(*networks)):
        if merged and isinstance(layer, Linear) and isinstance(merged[-1], Linear):
            before = merged.pop()
            if before.out_features != layer.in_features:
                raise ValueError(
                    f"{before!r} gives {before.out_features} numbers, "
                    f"but the {layer!r} after it takes {layer.in_features}"
                )
            weight = layer.weight._read() @ before.weight._read()
            bias = layer(before(np.zeros(before.in_features)))._read()
            layer = _linear(weight, bias).astype(weight.dtype)
        merged.append(layer)
    result = Sequential(*merged)
    result.input_columns = Sequential(*networks)._expected_columns()
    return result


def sawtooth(width: int = 3, hidden_layers: int = 1) -> Sequential:
    """A network on [0, 1] with (width + 1) ** hidden_layers regions, which is the most possible.

    One layer sweeps from 0 to 1 or back on each of its regions, so the next layer's whole pattern
    is repeated in every one of them. With 3 units, it is
    4 − 12·relu(x − 1/6) + 9·relu(x − 1/3) − 6·relu(2/3 − x). Fewer cannot sweep on every region.

    >>> len(nn.linear_regions(nn.folding.sawtooth(3, 4), [(0, 1)]))
    256
    """
    _check_size(whole("width", width, least=3), hidden_layers, 1, 1)
    # A unit is flat on one side, but no region may be flat. So the third unit faces left, and sets
    # the first slope. For its joint to turn the slope round, the first two regions are half width.
    joints = np.append(0.5, np.arange(1, width)) / width
    slopes = width * (-1.0) ** np.arange(width + 1) * np.where(np.arange(width + 1) < 2, 2, 1)
    facing = np.where(np.arange(width) == 2, -1.0, 1.0)
    fold = shallow(np.column_stack([-facing * joints, facing]), [4.0, *np.diff(slopes)])
    return merge(*[fold] * hidden_layers)


def random_network(
    width: int, hidden_layers: int = 1, inputs: int = 1, outputs: int = 1, *, rng: Rng = None
) -> Sequential:
    """A ReLU network with weights from N(0, 2/fan_in), and biases from N(0, 1/4)."""
    _check_size(width, hidden_layers, inputs, outputs)
    draw, layers = generator(rng).normal, []
    for fan_in, units in pairwise([inputs, *[width] * hidden_layers, outputs]):
        weight = draw(0, math.sqrt(2 / fan_in), (units, fan_in))
        layers += [_linear(weight, draw(0, 0.5, units)), ReLU()]
    return Sequential(*layers[:-1])


def parameter_count(width: int, hidden_layers: int = 1, inputs: int = 1, outputs: int = 1) -> int:
    """Weights and biases. With one input and one output, it is 3D + 1 + (K − 1)·D·(D + 1).

    >>> nn.folding.parameter_count(10, 5)
    471
    """
    width, between = whole("width", width), whole("hidden_layers", hidden_layers) - 1
    first, last = (whole("inputs", inputs) + 1) * width, (width + 1) * whole("outputs", outputs)
    return first + between * width * (width + 1) + last


def most_regions(width: int, hidden_layers: int = 1, inputs: int = 1) -> int:
    """An upper bound on the regions of a ReLU network. On one input, it is (D + 1)^K.

    A layer cuts each region into at most Σ C(D, j) parts, for j up to the number of inputs:
    1 + D + D(D − 1)/2 on two. One hidden layer attains the bound, and so does `sawtooth`. With
    several layers and several inputs, or under 3 units a layer, the true maximum can be lower.

    >>> nn.folding.most_regions(10, 5), nn.folding.most_regions(10, inputs=2)
    (161051, 56)
    """
    width, hidden_layers = whole("width", width), whole("hidden_layers", hidden_layers)
    parts = term = 1
    for j in range(min(whole("inputs", inputs), width)):
        term = term * (width - j) // (j + 1)
        parts += term
        if (digits := hidden_layers * math.log10(parts)) > MOST_DIGITS:
            raise ValueError(
                f"this bound has at least {digits:,.0f} digits, and the limit is {MOST_DIGITS:,}"
            )
    return int(parts**hidden_layers)


def _check_size(width: int, hidden_layers: int, inputs: int, outputs: int) -> None:
    count = parameter_count(width, hidden_layers, inputs, outputs)
    if count > MOST_PARAMETERS or hidden_layers > MOST_LAYERS:
        raise ValueError(
            f"this network would have {count:,} parameters in {hidden_layers:,} hidden layers; "
            f"the limits are {MOST_PARAMETERS:,} and {MOST_LAYERS:,}"
        )
