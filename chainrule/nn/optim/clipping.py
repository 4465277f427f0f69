"""Gradient clipping: keep the direction of the whole gradient, and limit its length."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..._support.argument_checks import within
from ...autograd.ops.elementwise import maximum, sqrt, where
from ...autograd.ops.operands import FLOAT64, dtype_of, shape_of
from ...autograd.parameters import leaves
from ..inputs import cast

#: Gradients above this are first divided by it. It is a power of 2, so that rounds nothing.
HUGE = 2.0**60


def clip_grad_norm_(parameters: Any, max_norm: float) -> float:
    """Scale the gradients so that together their norm is at most `max_norm`.

    Call it between `backward()` and `step()`. It returns the norm from before.
    """
    max_norm = within("max_norm", max_norm, ends="(]")
    moving = [p for p in leaves(parameters) if p.requires_grad and p._read_grad() is not None]
    if not moving:
        return 0.0
    with np.errstate(all="ignore"):
        gradients = [p._read_grad() for p in moving]
        size, unit = map(float, _norm_in_units(gradients))
        if size * unit > max_norm:
            shorter = _shortened(gradients, max_norm, size, unit)
            for parameter, gradient in zip(moving, shorter, strict=True):
                parameter._set_grad(gradient)
    return size * unit


def clipped(gradients: Sequence[Any], max_norm: float) -> list[Any]:
    """The gradients scaled down to `max_norm`, if they are longer. It can be compiled."""
    return _shortened(gradients, max_norm, *_norm_in_units(gradients))


def total_norm(arrays: Sequence[Any]) -> float:
    """The length of all of the floats and arrays as one vector."""
    size, unit = _norm_in_units(arrays)
    return float(size) * float(unit)


def _norm_in_units(gradients: Sequence[Any]) -> tuple[Any, Any]:
    """The norm as size × unit, because it can overflow where the clipped gradients do not."""
    if len({dtype_of([g]) for g in gradients}) > 1:
        gradients = [cast(g, FLOAT64) if hasattr(g, "dtype") else g for g in gradients]
    largest = reduce(maximum, (abs(g).max() if shape_of(g) else abs(g) for g in gradients))
    # Divide by the largest before squaring, so that the squares neither overflow nor vanish.
    divisor = where(largest, largest, 1.0)
    squares = ((g / divisor) ** 2 for g in gradients)
    root = sqrt(sum(square.sum() if shape_of(square) else square for square in squares))
    unit = where(largest > HUGE, HUGE, 1.0)
    return largest / unit * root, unit


def _shortened(gradients: Sequence[Any], max_norm: float, size: Any, unit: Any) -> list[Any]:
    factor = max_norm / maximum(size, max_norm / unit)
    if type(unit) is not float or unit != 1:
        gradients = [_times(g, 1.0 / unit) for g in gradients]
    return [_times(g, factor) for g in gradients]


def _times(gradient: Any, factor: Any) -> Any:
    product = gradient * factor
    return cast(product, dtype_of([gradient])) if hasattr(gradient, "dtype") else product
