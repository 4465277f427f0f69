"""Kernels for convolution and pooling. `ops/windows.py` describes the axes."""

from typing import Any

import numpy as np

from ..ops import windows
from ..ops.operands import Array, Options, Shape
from ..ops.windows import WINDOW, Pair
from .kernels import kernel_of


def _copied(x: Array) -> Array:
    """`x.copy()`. NumPy copies faster if it sees each run along the last axis as one item."""
    if not x.size or x.strides[-1] != x.itemsize:
        return x.copy()
    return x.view(f"V{x.shape[-1] * x.itemsize}").copy().view(x.dtype)


@kernel_of(windows.unfold)
def unfold(x: Array, size: Pair, stride: Pair, padding: Pair) -> Any:
    count, channels, height, width = x.shape
    (rows, columns), (top, left) = size, padding
    if size == stride and not (top or left or height % rows or width % columns):  # They tile.
        shape = height // rows, rows, channels, width // columns, columns, count
        return _copied(windows.swap(x).reshape(shape).transpose(0, 1, 4, 2, 3, 5))
    down, across = height + 2 * top - rows + 1, width + 2 * left - columns + 1
    if stride != (1, 1) or min(down, across - left, width - columns + left + 1, x.size) < 1:
        return windows.unfold.forward(x, size, stride, padding)
    # As the op does it, but without a padded copy of the images on the way.
    images = np.ascontiguousarray(windows.swap(x))
    shifted = np.empty((height + 2 * top, columns, channels, across, count), x.dtype)
    shifted[:top] = shifted[top + height :] = 0
    for j, part in enumerate(shifted[top : top + height].swapaxes(0, 1)):
        start, end = max(left - j, 0), min(width + left - j, across)
        part[:, :, start:end] = images[:, :, start + j - left : end + j - left]
        if start:
            part[:, :, :start] = 0
        if end < across:
            part[:, :, end:] = 0
    steps = shifted.strides
    view = np.ndarray((down, rows, *shifted.shape[1:]), x.dtype, shifted, 0, (steps[0], *steps))
    view.flags.writeable = False
    return view


@kernel_of(windows.fold)
def fold(parts: Array, shape: Shape, stride: Pair, padding: Pair) -> Any:
    """Windows that tile the image need no adding up, only moving."""
    down, rows, columns, channels, across, count = parts.shape
    if any(padding) or stride != (rows, columns) or shape[2:] != (down * rows, across * columns):
        return windows.fold.forward(parts, shape, stride, padding)
    tiles = _copied(parts.transpose(0, 1, 3, 4, 2, 5))
    return windows.unswap(tiles.reshape(shape[2], channels, shape[3], count))


@kernel_of(windows.conv2d_transpose)
def conv2d_transpose(g: Array, weight: Array, shape: Shape, stride: Pair, padding: Pair) -> Any:
    """With more filters than channels, shifting the results moves less than shifting `g` would."""
    (filters, channels, rows, columns), (count, _, height, width) = weight.shape, shape
    border = rows - 1 - padding[0], columns - 1 - padding[1]
    if stride != (1, 1) or filters <= channels or min(border) < 0 or not (g.size and weight.size):
        return windows.conv2d_transpose.forward(g, weight, shape, stride, padding)
    canvas, inside = windows.padded_zeros(g.shape, border, g.dtype)
    inside[...] = windows.swap(g)
    # For each row of the result, the rows of `g` that reach it. The view overlaps itself.
    steps = canvas.strides[0], canvas.strides[1], canvas.itemsize
    bands = np.ndarray((height, rows * filters, canvas[0, 0].size), g.dtype, canvas, 0, steps)
    turned = weight[:, :, ::-1, ::-1].transpose(3, 1, 2, 0).reshape(columns * channels, -1)
    parts = (turned @ bands).reshape(height, columns, channels, -1, count)
    total = parts[:, 0, :, :width].copy()
    for j in range(1, columns):
        total += parts[:, j, :, j : j + width]
    return windows.unswap(total)


def conv2d(x: Array, weight: Any, bias: Any, stride: Pair, padding: Pair) -> tuple[Any, Options]:
    slide = {"stride": stride, "padding": padding}
    parts = unfold(x, weight.shape[2:], stride, padding)
    return windows.filtered(parts, weight, bias), {**slide, "parts": parts}


def max_pool2d(x: Array, size: Pair, stride: Pair) -> tuple[Any, Options]:
    parts = unfold(x, size, stride, (0, 0))
    largest = np.maximum.reduce(parts, WINDOW, keepdims=True)
    won = parts == largest
    # Counting in single bytes is the quickest, where they are enough.
    counter = np.min_scalar_type(size[0] * size[1])
    ties = np.add.reduce(won.view(np.uint8), WINDOW, counter, keepdims=True)
    shares = won.astype(x.dtype)
    shares /= ties.astype(x.dtype)
    return windows.unswap(largest[:, 0, 0]), {"size": size, "stride": stride, "shares": shares}
