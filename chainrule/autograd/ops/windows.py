"""Convolution and pooling: ops on windows that slide over images of shape (N, C, H, W).

`unfold` lays each window out, after which a convolution is a matrix product and pooling is a
reduction. Its transpose, `fold`, adds the windows back where they came from.
`size`, `stride` and `padding` are each a pair, for height and width.

Windows have the axes (output row, window row, window column, C, output column, N), and images
lie in memory as (H, C, W, N). With the batch last, NumPy works on long runs of memory however
small the images are.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from . import arrays
from .elementwise import masked_product
from .kinds import Affine, Linear, Multilinear, Op
from .operands import Array, Operand, Shape
from .reductions import largest
from .roles import MOVES, Weighs
from .shapes import spread, sum_along, unbroadcast

Pair = tuple[int, int]

#: The axes that run over one window.
WINDOW = (1, 2)


def swap(x: Any) -> Any:
    """(N, C, H, W) as (H, C, W, N)."""
    return x.transpose(2, 1, 3, 0)


def unswap(x: Any) -> Any:
    return x.transpose(3, 1, 0, 2)


def positions(shape: Shape, size: Shape, stride: Pair, padding: Pair) -> Shape:
    """How many windows fit down and across."""
    spans = zip(shape[2:], size, stride, padding, strict=True)
    return tuple((length + 2 * pad - span) // step + 1 for length, span, step, pad in spans)


def padded_zeros(shape: Shape, padding: Pair, dtype: Any) -> tuple[Array, Array]:
    """Padded images of zeros, and the view of them that leaves the padding out."""
    (count, channels, height, width), (top, left) = shape, padding
    canvas = np.zeros((height + 2 * top, channels, width + 2 * left, count), dtype)
    return canvas, canvas[top : top + height, :, left : left + width]


def _unfold(x: Array, size: Pair, stride: Pair, padding: Pair) -> Array:
    canvas = swap(x)
    if any(padding) or not canvas.flags.c_contiguous:
        canvas, inside = padded_zeros(x.shape, padding, x.dtype)
        inside[...] = swap(x)
    down, across = positions(x.shape, size, stride, padding)
    # One shifted copy for each window column. Window rows need none: a view can overlap itself.
    shifted = np.empty((len(canvas), size[1], x.shape[1], across, len(x)), x.dtype)
    for j in range(size[1]):
        shifted[:, j] = canvas[:, :, j :: stride[1]][:, :, :across]
    shape, steps = (down, size[0], *shifted.shape[1:]), shifted.strides
    return as_strided(shifted, shape, (stride[0] * steps[0], *steps), writeable=False)


def _fold(windows: Array, shape: Shape, stride: Pair, padding: Pair) -> Any:
    canvas, inside = padded_zeros(shape, padding, windows.dtype)
    down, rows, columns, _, across, _ = windows.shape
    for i in range(rows):
        for j in range(columns):
            canvas[i :: stride[0], :, j :: stride[1]][:down, :, :across] += windows[:, i, j]
    return unswap(inside)


unfold: Linear = Linear(
    "unfold", _unfold, lambda g, x, y, size, **slide: fold(g, shape=x.shape, **slide), role=MOVES
)
fold: Linear = Linear(
    "fold", _fold, lambda g, x, y, shape, **slide: unfold(g, size=x.shape[1:3], **slide)
)


# Convolution ties three arrays together: images X, filters W and outputs Y. Each of the three ops
# below makes one of them from the other two, so they are each other's transposes.


def _matrices(x: Any) -> Any:
    """One matrix for each output row, whose columns run over (output column, N)."""
    return x.reshape(len(x), math.prod(x.shape[1:-2]), math.prod(x.shape[-2:]))


def _filter_rows(weight: Any) -> Any:
    return weight.transpose(0, 2, 3, 1).reshape(len(weight), -1)


def filtered(windows: Any, weight: Any, bias: Any) -> Any:
    y = _filter_rows(weight) @ _matrices(windows)
    if np.ndim(bias):
        y += bias.reshape(-1, 1)
    elif isinstance(bias, Operand) or bias:
        y += bias
    return unswap(y.reshape(len(y), len(weight), *windows.shape[-2:]))


def _conv2d(x: Any, weight: Any, bias: Any, **slide: Pair) -> Any:
    return filtered(unfold(x, size=weight.shape[2:], **slide), weight, bias)


def _images(g: Any, weight: Any, shape: Shape, stride: Pair, padding: Pair) -> Any:
    (_, channels, rows, columns), (top, left) = weight.shape, padding
    if stride == (1, 1) and top < rows and left < columns:
        # This is itself a convolution, with the filters turned round; that spares the `fold`.
        turned = weight[:, :, ::-1, ::-1].transpose(1, 0, 2, 3)
        return conv2d(g, turned, 0.0, stride=stride, padding=(rows - 1 - top, columns - 1 - left))
    windows = _filter_rows(weight).T @ _matrices(swap(g))
    windows = windows.reshape(len(windows), rows, columns, channels, g.shape[3], len(g))
    return fold(windows, shape=shape, stride=stride, padding=padding)


def _filters(g: Any, windows: Any) -> Any:
    products = _matrices(windows) @ _matrices(swap(g)).transpose(0, 2, 1)
    return products.sum(0).reshape(*windows.shape[1:4], g.shape[1]).transpose(3, 2, 0, 1)


def _to_filters(g: Any, x: Any, w: Any, b: Any, y: Any, *, parts: Any = None, **slide: Pair) -> Any:
    """The forward pass may have kept the windows of x, as `parts`."""
    return correlate(g, x, size=w.shape[2:], **slide) if parts is None else _filters(g, parts)


# fmt: off

conv2d: Affine = Affine(
    "conv2d", _conv2d,
    lambda g, x, w, b, y, *, parts=None, **slide: conv2d_transpose(g, w, shape=x.shape, **slide),
    _to_filters,
    lambda g, x, w, b, y, **_: unbroadcast(sum_along(g, (0, 2, 3), keepdims=False), b.shape),
    role=Weighs(weight=1, bias=2, axis=-3))
conv2d_transpose: Multilinear = Multilinear(
    "conv2d_transpose", _images,
    lambda g, a, w, y, shape, **slide: conv2d(g, w, 0.0, **slide),
    lambda g, a, w, y, shape, **slide: correlate(a, g, size=w.shape[2:], **slide))
correlate: Multilinear = Multilinear(
    "correlate", lambda g, x, **window: _filters(g, unfold(x, **window)),
    lambda g, a, x, y, size, **slide: conv2d(x, g, 0.0, **slide),
    lambda g, a, x, y, size, **slide: conv2d_transpose(a, g, shape=x.shape, **slide))

# fmt: on


# Pooling takes no padding, because a maximum and a mean need different ones.


def _windows(x: Any, size: Pair, stride: Pair) -> Any:
    return unfold(x, size=size, stride=stride, padding=(0, 0))


def _reduced(reduction: Op, windows: Any) -> Any:
    return unswap(reduction(windows, axis=WINDOW, keepdims=False))


def _repeat(y: Any, size: Pair) -> Any:
    """Each number of an image, repeated to fill a window."""
    single = _windows(y, (1, 1), (1, 1))
    return spread(single, (len(single), *size, *single.shape[3:]))


def _winners(x: Any, size: Pair, stride: Pair) -> Any:
    """1 for the largest in each window, shared in a tie, and 0 for the rest."""
    windows = _windows(x, size, stride)
    shares = (windows == windows.max(WINDOW, keepdims=True)).astype(x.dtype)
    shares /= shares.sum(WINDOW, keepdims=True)
    return shares


def _tied(x: Any, size: Pair, stride: Pair) -> Any:
    return _reduced(largest, _winners(x, size, stride)) < 1


def _unpool(g: Any, shares: Any, x: Any, size: Pair, stride: Pair) -> Any:
    repeated = repeat(g, size=size)
    windows = repeated if shares is None else masked_product(repeated, shares)
    return fold(windows, shape=x.shape, stride=stride, padding=(0, 0))


def _unpool_largest(g: Any, x: Any, y: Any, *, shares: Any = None, **window: Pair) -> Any:
    """The forward pass may have kept the winners, as `shares`."""
    return _unpool(g, winners(x, **window) if shares is None else shares, x, **window)


# fmt: off

repeat = Linear("repeat", _repeat, lambda g, x, y, size: _reduced(arrays.total, g))
winners = Op("winners", _winners, lambda g, x, y, **window: np.zeros(x.shape, g.dtype))
max_pool2d = Op(
    "max_pool2d", lambda x, **window: _reduced(largest, _windows(x, **window)),
    _unpool_largest, kink=_tied, piecewise=True)
avg_pool2d = Linear(
    "avg_pool2d", lambda x, **window: _reduced(arrays.mean, _windows(x, **window)),
    lambda g, x, y, size, stride: _unpool(g / math.prod(size), None, x, size, stride))
