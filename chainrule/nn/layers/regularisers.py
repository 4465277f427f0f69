"""Dropout, and the layers that normalise their input."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..._support.argument_checks import whole, within
from ...autograd import effects
from ...autograd.fast.kernels import all_within
from ...autograd.modes import any_mode_on, no_grad
from ...autograd.ops import elementwise, statistics
from ...autograd.ops.operands import FLOAT64, Input, Result, Shape, all_finite
from ...autograd.ops.shapes import shaped, sum_along
from ...autograd.tensor import Tensor
from ..inputs import cast, holds_values
from ..module import Buffer, Counter, Module
from ..randomness import Rng, generator


class Dropout(Module):
    """In training, zeroes each number with probability `p` and scales the rest by 1/(1 − p).

    So the expected output equals the input, and after `eval()` the layer does nothing.
    """

    _watched = ("training",)

    depth = 0

    def __init__(self, p: float = 0.5, *, rng: Rng = None) -> None:
        self.p = within("p", p, 0, 1, "[]")
        self.rng = None if rng is None else generator(rng)

    def _generator(self) -> np.random.Generator:
        return generator(self.rng)

    def _mask(self, shape: Shape, dtype: Any) -> Any:
        kept = cast(effects.uniform(self._generator, shape, dtype) >= self.p, dtype)
        return kept / (1.0 - self.p) if self.p < 1 else kept

    def forward(self, x: Input) -> Result:
        if not self.training or not self.p:
            return x
        if not holds_values(x):
            x = cast(x)
            return x * self._mask(x.shape, x.dtype)
        if isinstance(x, list | tuple | np.ndarray):
            return [self.forward(item) for item in x]
        return x * self._mask((1,), FLOAT64)[0]

    def _settings(self) -> str:
        return f"{self.p:g}"


class Norm(Module):
    """Normalises, then applies a learnt scale `.weight` (γ) and shift `.bias` (β)."""

    depth = 0

    def __init__(self, shape: Shape, eps: float, affine: bool) -> None:
        self.eps = within("eps", eps, ends="()")
        self.weight = Tensor(np.ones(shape), "γ") if affine else None
        self.bias = Tensor(np.zeros(shape), "β") if affine else None

    def _rescaled(self, x: Any, shape: Shape) -> Any:
        if self.weight is None:
            return x
        return x * shaped(self.weight, shape) + shaped(self.bias, shape)


def _mean_and_variance(x: Any, axis: Shape) -> tuple[Any, Any, bool]:
    """For each feature; and whether all of them are known to be neither constant nor huge.

    The variance is unbiased, unlike the one that training divides by.
    """
    if not isinstance(x, Tensor):  # A compiled step cannot choose, so it takes the careful way.
        n = x.size // x.shape[1]
        mean = sum_along(x, axis) / n
        squares = x - mean
        squares *= squares
        mean, variance = mean.ravel(), sum_along(squares, axis, keepdims=False) / (n - 1)
        if all_within(mean * mean / variance, 0, 1e3) and all_finite(variance):
            return mean, variance, True
    # A sum overflowed, or its rounding error may be as large as the feature's spread.
    first = (0, slice(None), *[0] * (x.ndim - 2))
    mean = x[first] - statistics.centred(x, axis)[first]
    return mean, statistics.variance(x, axis=axis, keepdims=False, ddof=1), False


class BatchNorm(Norm):
    """Gives each feature (axis 1) mean 0 and variance 1 over the batch.

    After `eval()` it uses the running statistics. `momentum` is the weight of each new batch in
    them, and None weighs all batches equally.
    """

    _watched = ("training",)

    #: The inputs that it takes, by their number of axes.
    layouts: ClassVar[dict[int, str]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
    ) -> None:
        self.num_features = whole("num_features", num_features)
        self.momentum = None if momentum is None else within("momentum", momentum, 0, 1, "[]")
        super().__init__((num_features,), eps, affine)
        self.running_mean = Buffer(np.zeros(num_features), "μ")
        self.running_var = Buffer(np.ones(num_features), "σ²")
        self.num_batches_tracked = Counter(0.0)

    def forward(self, x: Input) -> Result:
        x = cast(x, self.running_mean.dtype)
        if x.ndim not in self.layouts or x.shape[1] != self.num_features:
            layouts = " or ".join(self.layouts.values()).format(self.num_features)
            raise ValueError(f"{self!r} takes shape {layouts}, got {x.shape}")
        shape, axis = (self.num_features, *[1] * (x.ndim - 2)), (0, *range(2, x.ndim))
        if not self.training:
            mean, variance = (shaped(b, shape) for b in (self.running_mean, self.running_var))
            return self._rescaled((x - mean) / elementwise.sqrt(variance + self.eps), shape)
        if x.size < 2 * self.num_features:
            raise ValueError(
                f"in training, {self!r} needs more than one number per feature, got shape "
                f"{x.shape}; call model.eval() to predict, or drop a last batch of one example"
            )
        track = no_grad(self._track) if any_mode_on else self._track  # Only a tracer gets nodes.
        track(x, axis)
        return self._rescaled(statistics.normalise(x, axis=axis, eps=self.eps), shape)

    @np.errstate(all="ignore")
    def _track(self, x: Any, axis: Shape) -> None:
        x = effects.untracked(x) if isinstance(x, Tensor) else x
        count = effects.untracked(self.num_batches_tracked) + 1.0
        rate = 1.0 / count if self.momentum is None else self.momentum
        mean, variance, is_ordinary = _mean_and_variance(x, axis)
        old_mean, old_variance = map(effects.untracked, (self.running_mean, self.running_var))
        new_mean = old_mean + (mean - old_mean) * rate
        if self.momentum != 0 and not is_ordinary:
            # Rounding stops the running mean just short of a constant feature. In eval mode that
            # gap would be divided by √eps, so close it.
            new_mean = elementwise.where((new_mean == old_mean) * (variance == 0), mean, new_mean)
        effects.assign(self.running_mean, new_mean)
        effects.assign(self.running_var, old_variance + (variance - old_variance) * rate)
        effects.assign(self.num_batches_tracked, count)

    def _settings(self) -> str:
        return str(self.num_features)


class BatchNorm1d(BatchNorm):
    """Batch norm for shape (batch, features) or (batch, features, length).

    Args:
        num_features: The length of axis 1.
        eps: Added to the variance, so that nothing is divided by 0.
        momentum: The weight of each new batch in the running statistics, which are used after
            `eval()`. None weighs all batches equally.
        affine: False leaves out the learnt scale γ and shift β.
    """

    layouts: ClassVar = {2: "(batch, {0})", 3: "(batch, {0}, length)"}


class BatchNorm2d(BatchNorm):
    """Batch norm for images, with a mean and a variance per channel. See `BatchNorm1d`."""

    layouts: ClassVar = {4: "(batch, {0}, height, width)"}


class LayerNorm(Norm):
    """Gives each example mean 0 and variance 1 over its last axes, in training and after it.

    Args:
        normalized_shape: The length of the last axis, or the shape of the last few.
        eps: Added to the variance, so that nothing is divided by 0.
        elementwise_affine: False leaves out the learnt scale γ and shift β.
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
    ) -> None:
        sizes = normalized_shape if isinstance(normalized_shape, Sequence) else [normalized_shape]
        self.normalized_shape = tuple(whole("normalized_shape", size) for size in sizes)
        if math.prod(self.normalized_shape) < 2:
            raise ValueError(f"LayerNorm needs two or more numbers, got {normalized_shape}")
        super().__init__(self.normalized_shape, eps, elementwise_affine)

    def forward(self, x: Input) -> Result:
        x, shape = cast(x, getattr(self.weight, "dtype", None)), self.normalized_shape
        if x.shape[-len(shape) :] != shape:
            raise ValueError(f"{self!r} takes a shape that ends in {shape}, got {x.shape}")
        axis = tuple(range(x.ndim - len(shape), x.ndim))
        return self._rescaled(statistics.normalise(x, axis=axis, eps=self.eps), shape)

    def _settings(self) -> str:
        return str(list(self.normalized_shape))
