"""Networks with one Value per weight: small enough to draw, and to follow edge by edge.

Signatures and initialisation are micrograd's, so the same `random.seed` gives the same weights.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..autograd import functions
from ..autograd.node import Node
from ..autograd.notation import subscript
from ..autograd.ops import elementwise
from ..autograd.value import Value
from .module import Module

Activation = Callable[[Any], Any]

ACTIVATIONS: dict[str, Activation | None] = {
    "linear": None,
    "relu": elementwise.relu,
    "leaky_relu": functions.leaky_relu,
    "elu": functions.elu,
    "gelu": elementwise.gelu,
    "softplus": elementwise.softplus,
    "sigmoid": elementwise.sigmoid,
    "tanh": elementwise.tanh,
    "step": elementwise.step,
    "sign": elementwise.sign,
}


def find_activation(activation: str | Activation | None) -> Activation | None:
    """The function for a name in `ACTIVATIONS`; a function, or None for linear, as it is."""
    if activation is None or callable(activation):
        return activation
    if str(activation).lower() not in ACTIVATIONS:
        raise ValueError(
            f"unknown activation {activation!r}; give a function or one of {', '.join(ACTIVATIONS)}"
        )
    return ACTIVATIONS[activation.lower()]


def _inputs(x: Any, expected: int, taker: Module) -> tuple[Any, ...]:
    inputs = tuple(x) if isinstance(x, Iterable) else (x,)
    if len(inputs) != expected:
        raise ValueError(
            f"this {type(taker).__name__} takes one example of {expected} inputs, got {len(inputs)}"
        )
    return inputs


class Neuron(Module):
    """activation(w·x + b). `nonlin=False` leaves the activation out."""

    depth, hidden_layers = 1, 0

    def __init__(
        self, nin: int, nonlin: bool = True, activation: str | Activation | None = "relu"
    ) -> None:
        if nin < 1:
            raise ValueError(f"a neuron needs at least one input, got nin={nin}")
        self.activation = find_activation(activation) if nonlin else None
        self.w = [Value(random.uniform(-1, 1)) for _ in range(nin)]
        self.b = Value(0.0)
        self.number()

    @property
    def nonlin(self) -> bool:
        return self.activation is not None

    def number(self, *place: int) -> None:
        """Label this unit by its place: w₁₂₃ is layer 1, unit 2, input 3."""
        suffix = subscript(*place) if place else ""
        self.b.label, self._labels = f"b{suffix}", (f"z{suffix}", f"h{suffix}")
        for position, weight in enumerate(self.w, 1):
            weight.label = f"w{subscript(*place, position)}"

    def forward(self, x: Any) -> Any:
        z = elementwise.weighted_sum(*self.w, *_inputs(x, len(self.w), self), self.b)
        h = z if self.activation is None else self.activation(z)
        if isinstance(h, Node):
            h._label = self._labels[1]
        z._label = self._labels[0]
        return h

    def __repr__(self) -> str:
        name = getattr(self.activation, "__name__", None) or str(self.activation or "linear")
        return f"{'ReLU' if name == 'relu' else name.title().replace('_', '')}Neuron({len(self.w)})"


class Layer(Module):
    """`nout` neurons on the same inputs. It returns a list, or the Value itself if there is one."""

    depth, hidden_layers = 1, 0

    def __init__(
        self, nin: int, nout: int, nonlin: bool = True, activation: str | Activation | None = "relu"
    ) -> None:
        if nout < 1:
            raise ValueError(f"a layer needs at least one neuron, got nout={nout}")
        self.neurons = [Neuron(nin, nonlin, activation) for _ in range(nout)]
        self.number()

    def number(self, *place: int) -> None:
        for position, neuron in enumerate(self.neurons, 1):
            neuron.number(*place, position)

    def forward(self, x: Any) -> Any:
        inputs = _inputs(x, len(self.neurons[0].w), self)
        outputs = [neuron(inputs) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Layer of [{', '.join(map(str, self.neurons))}]"


class MLP(Module):
    """Layers of the widths in `nouts`. The last is linear, and the others use `activation`."""

    def __init__(
        self, nin: int, nouts: Sequence[int], activation: str | Activation | None = "relu"
    ) -> None:
        if not isinstance(nouts, Iterable) or not len(nouts):
            raise ValueError(f"nouts lists the width of each layer, as in [4, 1]; got {nouts!r}")
        widths = [nin, *nouts]
        self.layers = [
            Layer(widths[i], widths[i + 1], i < len(nouts) - 1, activation)
            for i in range(len(nouts))
        ]
        for position, layer in enumerate(self.layers, 1):
            layer.number(position)

    @property
    def depth(self) -> int:
        """Layers of units on the longest path. A network is called deep above 2."""
        return len(self.layers)

    @property
    def hidden_layers(self) -> int:
        return self.depth - 1

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(str, self.layers))}]"
