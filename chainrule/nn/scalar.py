"""Networks with one Value per weight: small enough to draw, and to follow edge by edge.

Signatures and initialisation are micrograd's, so the same `random.seed` gives the same weights.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from .._support.argument_checks import whole
from .._support.notation import subscript
from ..autograd.api import functions
from ..autograd.fast.layer_loop import record_units
from ..autograd.ops import elementwise
from ..autograd.ops.operands import Input, Result
from ..autograd.value import Value
from .module import Module, overridable
from .randomness import Rng, generator

Activation = Callable[[Any], Any]
Choice = str | Activation | None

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


def find_activation(activation: Choice) -> Activation | None:
    """The function for a name in `ACTIVATIONS`; a function, or None for linear, as it is."""
    if activation is None or callable(activation):
        return activation
    if str(activation).lower() not in ACTIVATIONS:
        raise ValueError(
            f"unknown activation {activation!r}; give a function or one of {', '.join(ACTIVATIONS)}"
        )
    return ACTIVATIONS[activation.lower()]


def _inputs(x: Any, expected: int, module: Module) -> tuple[Any, ...]:
    kind = type(module).__name__
    ndim = 2 if type(x) is list and x and type(x[0]) is list else getattr(x, "ndim", 1)
    if ndim > 1:
        raise ValueError(
            f"this {kind} takes one example, got a batch of {len(x)}; "
            "write [model(row) for row in x], or nn.predict(model, x) for plain numbers"
        )
    inputs = tuple(x) if type(x) is tuple or (ndim and isinstance(x, Iterable)) else (x,)
    if len(inputs) != expected:
        raise ValueError(f"this {kind} takes one example of {expected} inputs, got {len(inputs)}")
    return inputs


class Neuron(Module):
    """activation(w·x + b). `nonlin=False` leaves the activation out."""

    depth = 1

    def __init__(
        self, nin: int, nonlin: bool = True, activation: Choice = "relu", *, rng: Rng = None
    ) -> None:
        draw: Any = random.uniform if rng is None else generator(rng).uniform
        weights = [draw(-1, 1) for _ in range(whole("nin", nin))]
        self._start(weights, 0.0, activation if nonlin else None)

    @classmethod
    def from_weights(
        cls, weights: Iterable[float], bias: float = 0.0, activation: Choice = "relu"
    ) -> Self:
        """A neuron with the numbers given."""
        neuron = cls.__new__(cls)
        neuron._start(weights, bias, activation)
        return neuron

    def _start(self, weights: Iterable[float], bias: float, activation: Choice) -> None:
        self.activation = find_activation(activation)
        self.w = [Value(weight) for weight in weights]
        if not self.w:
            raise ValueError("a neuron needs at least one weight, got none")
        self.b = Value(bias)
        self.number()

    @property
    def nonlin(self) -> bool:
        return self.activation is not None

    def number(self, *place: int) -> None:
        """Label this unit by its place: w₁₂₃ is layer 1, unit 2, input 3."""
        suffix = subscript(*place) if place else ""
        self.b.label, self.labels = f"b{suffix}", (f"z{suffix}", f"h{suffix}")
        for position, weight in enumerate(self.w, 1):
            weight.label = f"w{subscript(*place, position)}"

    def forward(self, x: Input) -> Result:
        operands = (*self.w, *_inputs(x, len(self.w), self), self.b)
        return self.activate(elementwise.weighted_sum(*operands))

    def activate(self, z: Any) -> Any:
        h = z if self.activation is None else self.activation(z)
        h.label = self.labels[1]
        z.label = self.labels[0]
        return h

    def __repr__(self) -> str:
        name = getattr(self.activation, "__name__", None) or str(self.activation or "linear")
        return f"{'ReLU' if name == 'relu' else name.title().replace('_', '')}Neuron({len(self.w)})"


class Layer(Module):
    """`nout` neurons on the same inputs. It returns a list, or the Value itself if there is one."""

    depth = 1

    def __init__(
        self,
        nin: int,
        nout: int,
        nonlin: bool = True,
        activation: Choice = "relu",
        *,
        rng: Rng = None,
    ) -> None:
        rng = None if rng is None else generator(rng)
        self.neurons = [
            Neuron(nin, nonlin, activation, rng=rng) for _ in range(whole("nout", nout))
        ]
        self.number()

    def number(self, *place: int) -> None:
        for position, neuron in enumerate(self.neurons, 1):
            neuron.number(*place, position)

    def forward(self, x: Input) -> Result:
        inputs = _inputs(x, len(self.neurons[0].w), self)
        plain = set(map(type, self.neurons)) == {Neuron}  # A subclass may have its own forward.
        outputs = record_units(self.neurons, inputs) if plain else None
        outputs = outputs or [neuron(inputs) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Layer of [{', '.join(map(str, self.neurons))}]"


class MLP(Module):
    """A network with one Value for each weight, as in micrograd. It takes one example at a time.

    Args:
        nin: The number of inputs.
        nouts: The number of neurons in each layer.
        activation: A function, or a name such as "tanh". The last layer is linear.
        rng: A seed or a NumPy generator for the first weights. By default it follows `nn.seed`.
    """

    def __init__(
        self, nin: int, nouts: Sequence[int], activation: Choice = "relu", *, rng: Rng = None
    ) -> None:
        if not isinstance(nouts, Iterable) or not len(nouts):
            raise ValueError(f"nouts lists the width of each layer, as in [4, 1]; got {nouts!r}")
        widths, rng = [nin, *nouts], None if rng is None else generator(rng)
        self.layers = [
            Layer(widths[i], widths[i + 1], i < len(nouts) - 1, activation, rng=rng)
            for i in range(len(nouts))
        ]
        for position, layer in enumerate(self.layers, 1):
            layer.number(position)

    @overridable
    def depth(self) -> int:
        return len(self.layers)

    def forward(self, x: Input) -> Result:
        for layer in self.layers:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(str, self.layers))}]"
