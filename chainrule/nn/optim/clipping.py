"""Gradient clipping: keep the direction of the whole gradient, and limit its length."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..._support.argument_checks import within
from ...autograd.ops.elementwise import maximum, sqrt, where
from ...autograd.ops.operands import FLOAT64, Data, dtype_of, shape_of
from ...autograd.parameters import leaves
from ..inputs import cast
from ..module import Parameters


@np.errstate(all="ignore")
def clip_grad_norm_(parameters: Parameters, max_norm: float) -> float:
    """Scale the gradients so that together their norm is at most `max_norm`.

    Call it between `backward()` and `step()`. It returns the norm from before.
    """
    max_norm = within("max_norm", max_norm, ends="(]")
    moving = [p for p in leaves(parameters) if p.requires_grad and p._read_grad() is not None]
    if not moving:
        return 0.0
    gradients = [p._read_grad() for p in moving]
    largest, ratio = _norm_factors(gradients)
    norm = float(largest) * float(ratio)
    if norm > max_norm:
        shorter = _rescaled(gradients, largest, max_norm / ratio)
        for parameter, gradient in zip(moving, shorter, strict=True):
            parameter._set_grad(gradient)
    return norm


def clipped(gradients: Sequence[Data], max_norm: float) -> list[Data]:
    """The gradients scaled down to `max_norm`, if they are longer. It can be compiled."""
    largest, ratio = _norm_factors(gradients)
    too_long = largest * ratio > max_norm
    old, new = where(too_long, largest, 1.0), where(too_long, max_norm / maximum(ratio, 1.0), 1.0)
    return _rescaled(gradients, old, new)


def total_norm(arrays: Sequence[Data]) -> float:
    """The length of all of the floats and arrays as one vector."""
    largest, ratio = _norm_factors(arrays)
    return float(largest) * float(ratio)


def _norm_factors(gradients: Sequence[Data]) -> tuple[Data, Data]:
    """The largest size and norm/largest. Both of these fit, even where the norm overflows."""
    gradients = _in_one_dtype(gradients)
    largest = reduce(maximum, (abs(g).max() if shape_of(g) else abs(g) for g in gradients))
    divisor = where(largest, largest, 1.0)
    squares = ((g / divisor) ** 2 for g in gradients)
    return largest, sqrt(sum(square.sum() if shape_of(square) else square for square in squares))


def _rescaled(gradients: Sequence[Data], old: Data, new: Data) -> list[Data]:
    """Each gradient/old·new, in its own dtype. The single factor new/old could underflow."""
    scaled = (g / old * new for g in _in_one_dtype(gradients))
    pairs = zip(scaled, gradients, strict=True)
    return [cast(x, g.dtype) if hasattr(g, "dtype") else float(x) for x, g in pairs]


def _in_one_dtype(gradients: Sequence[Data]) -> Sequence[Data]:
    if len({dtype_of([g]) for g in gradients}) == 1:
        return gradients
    return [cast(g, FLOAT64) if hasattr(g, "dtype") else g for g in gradients]
