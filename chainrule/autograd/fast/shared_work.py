"""Ops whose rules would repeat the hard part of the forward pass.

Each function here gives an op's result, and the arrays worth keeping. The node keeps those, and
`array_sweep` hands them to the op's rules as keywords. Without them, a rule works them out again.
"""

from collections.abc import Callable
from typing import Any

from ..ops import Op, elementwise, learning, statistics, windows
from ..ops.elementwise import masked_product
from ..ops.operands import Array, Axis, Options
from . import window_kernels
from .class_loss import loss_and_softmax
from .normal import normal_cdf_and_pdf, suits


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
    learning.cross_entropy: loss_and_softmax,
    statistics.normalise: _normalise,
    windows.conv2d: window_kernels.conv2d,
    windows.max_pool2d: window_kernels.max_pool2d,
}
