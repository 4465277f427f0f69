"""Activations as modules. They take Tensors, and also the lists of Values that a `Layer` gives."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._support.argument_checks import whole, within
from ...autograd.api import array_functions
from ...autograd.ops import elementwise
from ...autograd.ops.operands import Input, Result
from ...autograd.ops.shapes import shaped
from ...autograd.tensor import Tensor
from ..inputs import cast, holds_values
from ..module import Module


class Activation(Module):
    """Any function of one number, applied to each element: `Activation(cr.sin)`.

    It is the base class of the other activations. `.function` also takes numbers and arrays.
    """

    depth = 0

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def forward(self, x: Input) -> Result:
        if isinstance(x, (list, tuple)) and holds_values(x):
            return [self.forward(item) for item in x]
        return self.function(x)

    def _settings(self) -> str:
        named = getattr(self.function, "__name__", self.function)
        return str(named) if type(self) is Activation else ""


class Sigmoid(Activation):
    """1 / (1 + exp(−x))."""

    def __init__(self) -> None:
        super().__init__(elementwise.sigmoid)


class Tanh(Activation):
    """The hyperbolic tangent."""

    def __init__(self) -> None:
        super().__init__(elementwise.tanh)


class ReLU(Activation):
    """max(x, 0)."""

    def __init__(self) -> None:
        super().__init__(elementwise.relu)


class GELU(Activation):
    """x·Φ(x), where Φ is the standard normal distribution function."""

    def __init__(self) -> None:
        super().__init__(elementwise.gelu)


class Softplus(Activation):
    """log(1 + exp(x))."""

    def __init__(self) -> None:
        super().__init__(elementwise.softplus)


class LeakyReLU(Activation):
    """x where x > 0, else `negative_slope`·x."""

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = within("negative_slope", negative_slope, -math.inf, ends="()")

    def function(self, x: Input) -> Result:
        return elementwise.leaky_relu(x, self.negative_slope)

    def _settings(self) -> str:
        return f"{self.negative_slope:g}"


class ELU(Activation):
    """x where x > 0, else alpha·(exp(x) − 1)."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = within("alpha", alpha, -math.inf, ends="()")

    def function(self, x: Input) -> Result:
        return elementwise.elu(x, self.alpha)

    def _settings(self) -> str:
        return f"{self.alpha:g}"


class PReLU(Activation):
    """A leaky ReLU that learns its slope: one for all units, or one per channel (axis 1)."""

    def __init__(self, num_parameters: int = 1, init: float = 0.25) -> None:
        self.weight = Tensor(np.full(whole("num_parameters", num_parameters), float(init)), "α")

    def function(self, x: Input) -> Result:
        x, count = cast(x, self.weight.dtype), self.weight.size
        if count > 1 and x.shape[:2][-1:] != (count,):
            raise ValueError(f"this PReLU takes shape (batch, {count}, …), got {x.shape}")
        shape = (count, *[1] * (x.ndim - 2)) if x.ndim else ()
        return elementwise.leaky_relu(x, shaped(self.weight, shape))

    def forward(self, x: Input) -> Result:
        return self.function(x)

    def _settings(self) -> str:
        return str(self.weight.size)


class Softmax(Module):
    """Logits to probabilities, along the last axis. Leave it out before `cross_entropy`."""

    depth = 0

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, x: Input) -> Result:
        return array_functions.softmax(x, self.dim)

    def _settings(self) -> str:
        return f"dim={self.dim}"
