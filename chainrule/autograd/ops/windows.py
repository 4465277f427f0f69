"""Convolution and pooling: ops on windows that slide over images of shape (N, C, H, W).

`unfold` copies each window out, after which a convolution is one matrix product and pooling is
a reduction. Its transpose, `fold`, adds the windows back where they came from.
`size`, `stride` and `padding` are each a pair, for height and width.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import arrays
from .elementwise import chain
from .kinds import Linear, Multilinear, Op
from .operands import Array, Shape
from .reductions import largest

Pair = tuple[int, int]

# Windows are laid out as (C, window row, window column, output row, output column, N). With the
# batch last, NumPy copies long runs of memory however small the images are.
WINDOW = (1, 2)


def _batch_last(x: Any) -> Any:
    return x.transpose(1, 2, 3, 0)


def _batch_first(x: Any) -> Any:
    return x.transpose(3, 0, 1, 2)


def positions(shape: Shape, size: Shape, stride: Pair, padding: Pair) -> Shape:
    """How many windows fit down and across."""
    spans = zip(shape[2:], size, stride, padding, strict=True)
    return tuple((length + 2 * pad - span) // step + 1 for length, span, step, pad in spans)


def _canvas(shape: Shape, padding: Pair, dtype: Any) -> tuple[Array, Array]:
    """Padded images of zeros, batch last, and the view of them that leaves the padding out."""
    (count, channels, height, width), (top, left) = shape, padding
    canvas = np.zeros((channels, height + 2 * top, width + 2 * left, count), dtype)
    return canvas, canvas[:, top : top + height, left : left + width]


def _overlaps(canvas: Array, windows: Array, stride: Pair) -> Iterator[tuple[Array, Array]]:
    """For each place in a window: the pixels that it passes over, and their part of `windows`."""
    _, rows, columns, down, across, _ = windows.shape
    for i in range(rows):
        for j in range(columns):
            yield canvas[:, i :: stride[0], j :: stride[1]][:, :down, :across], windows[:, i, j]


def _unfold(x: Array, size: Pair, stride: Pair, padding: Pair) -> Array:
    canvas = _batch_last(x)
    if any(padding) or not canvas.flags.c_contiguous:
        canvas, inside = _canvas(x.shape, padding, x.dtype)
        inside[...] = _batch_last(x)
    shape = (x.shape[1], *size, *positions(x.shape, size, stride, padding), len(x))
    windows = np.empty(shape, x.dtype)
    for pixels, part in _overlaps(canvas, windows, stride):
        part[...] = pixels
    return windows


def _fold(windows: Array, shape: Shape, stride: Pair, padding: Pair) -> Any:
    canvas, inside = _canvas(shape, padding, windows.dtype)
    for pixels, part in _overlaps(canvas, windows, stride):
        pixels += part
    return _batch_first(np.ascontiguousarray(inside))


unfold: Linear = Linear(
    "unfold", _unfold, lambda g, x, y, size, **slide: fold(g, shape=x.shape, **slide)
)
fold: Linear = Linear(
    "fold", _fold, lambda g, x, y, shape, **slide: unfold(g, size=x.shape[1:3], **slide)
)


# Convolution ties three arrays together: images X, filters W and outputs Y. Each of the three ops
# below makes one of them from the other two, so they are each other's transposes.


def _matrix(x: Any, row_axes: int) -> Any:
    return x.reshape(math.prod(x.shape[:row_axes]), math.prod(x.shape[row_axes:]))


def _conv2d(x: Any, weight: Any, bias: Any, **slide: Pair) -> Any:
    windows = unfold(x, size=weight.shape[2:], **slide)
    y = _matrix(weight, 1) @ _matrix(windows, 3)
    y += bias.reshape(-1, 1) if np.ndim(bias) else bias
    return _batch_first(y.reshape(len(weight), *windows.shape[3:]))


def _images(g: Any, weight: Any, shape: Shape, **slide: Pair) -> Any:
    g = _batch_last(g)
    windows = _matrix(weight, 1).T @ _matrix(g, 1)
    return fold(windows.reshape(*weight.shape[1:], *g.shape[1:]), shape=shape, **slide)


def _filters(g: Any, x: Any, size: Shape, **slide: Pair) -> Any:
    product = _matrix(_batch_last(g), 1) @ _matrix(unfold(x, size=size, **slide), 3).T
    return product.reshape(g.shape[1], x.shape[1], *size)


# fmt: off

conv2d: Op = Op(
    "conv2d", _conv2d,
    lambda g, x, w, b, y, **slide: conv2d_transpose(g, w, shape=x.shape, **slide),
    lambda g, x, w, b, y, **slide: correlate(g, x, size=w.shape[2:], **slide),
    lambda g, x, w, b, y, **slide: arrays.total(
        g, axis=(0, 2, 3) if np.ndim(b) else None, keepdims=False))
conv2d_transpose: Multilinear = Multilinear(
    "conv2d_transpose", _images,
    lambda g, a, w, y, shape, **slide: conv2d(g, w, 0.0, **slide),
    lambda g, a, w, y, shape, **slide: correlate(a, g, size=w.shape[2:], **slide))
correlate: Multilinear = Multilinear(
    "correlate", _filters,
    lambda g, a, x, y, size, **slide: conv2d(x, g, 0.0, **slide),
    lambda g, a, x, y, size, **slide: conv2d_transpose(a, g, shape=x.shape, **slide))

# fmt: on


# Pooling takes no padding, because a maximum and a mean need different ones.


def _windows(x: Any, size: Pair, stride: Pair) -> Any:
    return unfold(x, size=size, stride=stride, padding=(0, 0))


def _reduced(reduction: Op, windows: Any) -> Any:
    return _batch_first(reduction(windows, axis=WINDOW, keepdims=False))


def _repeat(y: Any, size: Pair) -> Any:
    """Each number of an image, repeated to fill a window."""
    y = _batch_last(y)
    return arrays.spread(y[:, None, None], (y.shape[0], *size, *y.shape[1:]))


def _winners(x: Any, size: Pair, stride: Pair) -> Any:
    """1 for the largest in each window, shared in a tie, and 0 for the rest."""
    windows = _windows(x, size, stride)
    return largest.slope(windows, largest(windows, axis=WINDOW, keepdims=True), WINDOW)


def _tied(x: Any, size: Pair, stride: Pair) -> Any:
    return _reduced(largest, _winners(x, size, stride)) < 1


def _unpool(g: Any, shares: Any, x: Any, size: Pair, stride: Pair) -> Any:
    return fold(chain(repeat(g, size=size), shares), shape=x.shape, stride=stride, padding=(0, 0))


# fmt: off

repeat = Linear("repeat", _repeat, lambda g, x, y, size: _reduced(arrays.total, g))
winners = Op("winners", _winners, lambda g, x, y, **window: np.zeros(x.shape, g.dtype))
max_pool2d = Op(
    "max_pool2d", lambda x, **window: _reduced(largest, _windows(x, **window)),
    lambda g, x, y, **window: _unpool(g, winners(x, **window), x, **window), kink=_tied)
avg_pool2d = Linear(
    "avg_pool2d", lambda x, **window: _reduced(arrays.mean, _windows(x, **window)),
    lambda g, x, y, size, stride: _unpool(g / math.prod(size), 1.0, x, size, stride))
