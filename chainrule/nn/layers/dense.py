"""The fully connected layer, and the layers that feed it."""

import math

from numpy.lib.array_utils import normalize_axis_index

from ..._support.argument_checks import whole
from ...autograd.fast.tensor_ops import quick_linear
from ...autograd.ops import learning
from ...autograd.ops.operands import Input, Result, Shape
from ...autograd.ops.shapes import shaped
from ...autograd.tensor import Tensor
from ..inputs import cast
from ..module import Module
from ..randomness import Rng, generator


class Affine(Module):
    """A layer of units, each with a row of weights and a bias.

    Both start uniform in ±1/√fan_in, as in PyTorch. `nn.init` has the other schemes.
    """

    depth = 1

    def __init__(self, shape: Shape, bias: bool, rng: Rng) -> None:
        bound, draw = math.prod(shape[1:]) ** -0.5, generator(rng).uniform
        self.weight = Tensor(draw(-bound, bound, shape), "W")
        self.bias = Tensor(draw(-bound, bound, shape[0]), "b") if bias else None


class Linear(Affine):
    """x·Wᵀ + b on the last axis of x. `.weight` has shape (out_features, in_features).

    Args:
        in_features: The number of inputs.
        out_features: The number of units.
        bias: False leaves b out.
        rng: A seed or a NumPy generator for the first weights. By default it follows `nn.seed`.
    """

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *, rng: Rng = None
    ) -> None:
        self.in_features = whole("in_features", in_features)
        self.out_features = whole("out_features", out_features)
        super().__init__((self.out_features, self.in_features), bias, rng)

    def forward(self, x: Input) -> Result:
        weight, bias = self.weight, self.bias
        if (y := quick_linear(x, weight, bias)) is not None:
            return y
        x = cast(x, weight.dtype)
        try:
            return learning.linear(x, weight, 0.0 if bias is None else bias)
        except ValueError:
            if x.shape[-1:] == self.weight.shape[1:]:
                raise
            raise ValueError(
                f"{self!r} takes {self.in_features} inputs along the last axis, got shape "
                f"{x.shape}; put one example in each row, as in x.reshape(len(x), -1)"
            ) from None

    def _settings(self) -> str:
        return f"{self.in_features}, {self.out_features}" + ", bias=False" * (self.bias is None)


class Embedding(Module):
    """A table with a learnt row for each index. Indices of shape (…) give (…, embedding_dim)."""

    depth = 1

    def __init__(self, num_embeddings: int, embedding_dim: int, *, rng: Rng = None) -> None:
        self.num_embeddings = whole("num_embeddings", num_embeddings)
        self.embedding_dim = whole("embedding_dim", embedding_dim)
        self.weight = Tensor(generator(rng).normal(size=(num_embeddings, embedding_dim)), "W")

    def forward(self, indices: Input) -> Result:
        if self.num_embeddings > 2**24 and self.weight.dtype == "float32":
            raise ValueError("float32 cannot number more than 2²⁴ rows; use astype('float64')")
        return learning.lookup(self.weight, cast(indices, self.weight.dtype))

    def _settings(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"


class Flatten(Module):
    """Each example as one row: (batch, a, b, …) becomes (batch, a·b·…)."""

    depth = 0

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Input) -> Result:
        x = cast(x)
        first, last = (normalize_axis_index(i, x.ndim) for i in (self.start_dim, self.end_dim))
        if first > last:
            raise ValueError(f"start_dim comes after end_dim for an input of shape {x.shape}")
        merged = math.prod(x.shape[first : last + 1])
        return shaped(x, (*x.shape[:first], merged, *x.shape[last + 1 :]))
