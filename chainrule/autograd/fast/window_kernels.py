"""Kernels for convolution and pooling. `ops/windows.py` describes the axes."""

from typing import Any

import numpy as np

from ..ops import windows
from ..ops.operands import Array, Options, Shape
from ..ops.windows import WINDOW, Pair
from .kernels import kernel_of


@kernel_of(windows.fold)
def fold(parts: Array, shape: Shape, stride: Pair, padding: Pair) -> Any:
    """Windows that tile the image need no adding up, only moving."""
    down, rows, columns, channels, across, count = parts.shape
    if any(padding) or stride != (rows, columns) or shape[2:] != (down * rows, across * columns):
        return windows.fold.forward(parts, shape, stride, padding)
    tiles = parts.transpose(0, 1, 3, 4, 2, 5)
    return windows.unswap(tiles.reshape(shape[2], channels, shape[3], count))


def conv2d(x: Array, weight: Array, bias: Any, stride: Pair, padding: Pair) -> tuple[Any, Options]:
    slide = {"stride": stride, "padding": padding}
    parts = windows.unfold(x, size=weight.shape[2:], **slide)
    return windows.filtered(parts, weight, bias), {**slide, "parts": parts}


def max_pool2d(x: Array, size: Pair, stride: Pair) -> tuple[Any, Options]:
    parts = windows.unfold(x, size=size, stride=stride, padding=(0, 0))
    largest = np.maximum.reduce(parts, WINDOW, keepdims=True)
    won = parts == largest
    # Counting in single bytes is the quickest, where they are enough.
    counter = np.min_scalar_type(size[0] * size[1])
    ties = np.add.reduce(won.view(np.uint8), WINDOW, counter, keepdims=True)
    shares = won.astype(x.dtype)
    shares /= ties.astype(x.dtype)
    return windows.unswap(largest[:, 0, 0]), {"size": size, "stride": stride, "shares": shares}
