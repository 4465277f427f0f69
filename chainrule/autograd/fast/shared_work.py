"""Ops whose rules would repeat the hard part of the forward pass.

Each function here gives an op's result, and the arrays worth keeping. The node keeps those, and
`array_sweep` hands them to the op's rules as keywords. Without them, a rule works them out again.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ..ops import Op, elementwise, statistics, windows
from ..ops.elementwise import masked_product
from ..ops.operands import Array, Axis, Options
from . import window_kernels
from .kernels import all_within
from .normal import normal_cdf_and_pdf, suits
from .reducing import add_up

#: Between −35 and 35, no exp, no sum of them and no ratio of two leaves the range of float32.
MODERATE = 35.0


def _gelu(x: Array) -> tuple[Any, Options]:
    if suits(x):
        cdf, pdf = normal_cdf_and_pdf(x)
        return masked_product.forward(x, cdf), {"cdf": cdf, "pdf": pdf}
    cdf = elementwise.normal_cdf.forward(x)
    return masked_product.forward(x, cdf), {"cdf": cdf}


def _normalise(x: Array, axis: Axis, eps: float) -> tuple[Any, Options]:
    offsets, deviation = statistics.offsets_and_deviation(x, axis, eps)
    offsets /= deviation
    return offsets, {"axis": axis, "eps": eps, "deviation": deviation}


SHARING: dict[Op, Callable[..., tuple[Any, Options]]] = {
    elementwise.gelu: _gelu,
    statistics.normalise: _normalise,
    windows.conv2d: window_kernels.conv2d,
    windows.max_pool2d: window_kernels.max_pool2d,
}


@lru_cache(maxsize=8)
def _row_starts(rows: int, columns: int) -> Array:
    return np.arange(0, rows * columns, columns)


def class_losses(z: Array, classes: Array) -> tuple[Array, Array, Array] | None:
    """For a matrix of logits and a class per row: the losses, the one-hot targets, the softmax.

    None if a class is out of range, or a logit is so large that the maximum must be subtracted.
    """
    if not (all_within(classes, 0, z.shape[1]) and all_within(z, -MODERATE, MODERATE)):
        return None
    places = _row_starts(*z.shape) + classes
    weights = np.exp(z)
    own = weights.take(places)
    weights.put(places, 0)
    others = add_up(weights, 1, False)
    weights.put(places, own)
    weights /= (own + others)[:, None]
    one_hot = np.zeros(z.shape, z.dtype)
    one_hot.put(places, 1)
    return np.log1p(others / own), one_hot, weights  # With log1p, a tiny loss keeps its digits.
