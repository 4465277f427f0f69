"""Layers for images, of shape (batch, channels, height, width)."""

import math
from typing import Any, ClassVar

from ..._support.argument_checks import whole
from ...autograd.api import array_functions
from ...autograd.ops import Op, windows
from ...autograd.ops.operands import Input, Result
from ...autograd.ops.windows import Pair
from ..inputs import cast
from ..module import Module
from ..randomness import Rng
from .dense import Affine

Size = int | Pair


def _pair(name: str, size: Any, least: int = 1) -> Pair:
    both = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    return whole(name, both[0], least), whole(name, both[1], least)


def _images(layer: Module, x: Any, dtype: Any = None) -> Any:
    x = cast(x, dtype)
    if x.ndim != 4:
        raise ValueError(
            f"{layer!r} takes shape (batch, channels, height, width), got {x.shape}; "
            "x[:, None] gives grey images a channel, and x[None] makes a batch of one image"
        )
    return x


def _check_fit(layer: Any, x: Any) -> None:
    if min(windows.positions(x.shape, layer.kernel_size, layer.stride, layer.padding)) < 1:
        raise ValueError(
            f"the window of {layer!r} is larger than its {x.shape[2]}×{x.shape[3]} input; "
            "add padding, or pool less before it"
        )


def _describe(layer: Any) -> str:
    pairs = {name: getattr(layer, name) for name in ("kernel_size", "stride", "padding")}
    return ", ".join(f"{name}={a if a == b else (a, b)}" for name, (a, b) in pairs.items())


class Conv2d(Affine):
    """Slides filters over each image.

    `.weight` has shape (out_channels, in_channels, kernel height, kernel width).

    Args:
        in_channels: The channels of the input, which has shape (batch, channels, height, width).
        out_channels: The number of filters.
        kernel_size: The side of a filter, or (height, width).
        stride: How far a filter moves each time: one number, or (down, across).
        padding: The zeros to add on each side, in the same form; or "same" or "valid".
        bias: False leaves the biases out.
        rng: A seed or a NumPy generator for the first weights. By default it follows `nn.seed`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        *,
        bias: bool = True,
        rng: Rng = None,
    ) -> None:
        self.in_channels = whole("in_channels", in_channels)
        self.out_channels = whole("out_channels", out_channels)
        self.kernel_size = height, width = _pair("kernel_size", kernel_size)
        self.stride = _pair("stride", stride)
        if padding == "same":
            if self.stride != (1, 1) or not height % 2 == width % 2 == 1:
                raise ValueError("padding='same' needs stride 1 and an odd kernel_size")
            padding = (height // 2, width // 2)
        self.padding = _pair("padding", 0 if padding == "valid" else padding, least=0)
        super().__init__((out_channels, in_channels, height, width), bias, rng)

    def forward(self, x: Input) -> Result:
        x = _images(self, x, self.weight.dtype)
        if x.shape[1] != self.in_channels:
            raise ValueError(
                f"{self!r} takes {self.in_channels} channel(s) on axis 1, got shape {x.shape}; "
                "if the channels come last, use x.transpose(0, 3, 1, 2)"
            )
        _check_fit(self, x)
        bias = 0.0 if self.bias is None else self.bias
        return windows.conv2d(x, self.weight, bias, stride=self.stride, padding=self.padding)

    def _settings(self) -> str:
        bias = ", bias=False" * (self.bias is None)
        return f"{self.in_channels}, {self.out_channels}, {_describe(self)}{bias}"


class Pool2d(Module):
    """One number for each window. The stride is the window's size, unless it is given."""

    depth = 0
    op: ClassVar[Op]
    border: ClassVar[float]

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        self.kernel_size = _pair("kernel_size", kernel_size)
        self.stride = self.kernel_size if stride is None else _pair("stride", stride)
        self.padding = _pair("padding", padding, least=0)
        if any(2 * pad > size for pad, size in zip(self.padding, self.kernel_size, strict=True)):
            raise ValueError(f"padding must be at most half of kernel_size, got {_describe(self)}")

    def forward(self, x: Input) -> Result:
        x = _images(self, x)
        _check_fit(self, x)
        if any(self.padding):
            widths = [(pad, pad) for pad in (0, 0, *self.padding)]
            x = array_functions.pad(x, widths, constant_values=self.border)
        return self.op(x, size=self.kernel_size, stride=self.stride)

    def _settings(self) -> str:
        return _describe(self)


class MaxPool2d(Pool2d):
    """The largest number in each window. A tie splits the gradient evenly.

    Args:
        kernel_size: The side of a window, or (height, width).
        stride: How far the window moves each time. By default, its own size.
        padding: How far the window may reach past each edge.
    """

    op, border = windows.max_pool2d, -math.inf


class AvgPool2d(Pool2d):
    """The mean of each window, with the arguments of `MaxPool2d`. Padding counts as zeros."""

    op, border = windows.avg_pool2d, 0.0


class GlobalAvgPool2d(Module):
    """The mean of each channel: (batch, channels, height, width) becomes (batch, channels)."""

    depth = 0

    def forward(self, x: Input) -> Result:
        return array_functions.mean(_images(self, x), axis=(2, 3))
