"""Gradient clipping: keep the direction of the whole gradient, and limit its length."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..autograd.ops.elementwise import maximum, sqrt
from ..autograd.ops.operands import dtype_of, shape_of
from ..autograd.parameters import leaves
from .checks import cast, within

__all__ = ["clip_grad_norm_"]


def clip_grad_norm_(parameters: Any, max_norm: float) -> float:
    """Scale the gradients so that together their norm is at most `max_norm`.

    Call it between `backward()` and `step()`. It returns the norm from before.
    """
    max_norm = within("max_norm", max_norm, ends="(]")
    moving = [p for p in leaves(parameters) if p.requires_grad and p.peek_grad() is not None]
    if not moving:
        return 0.0
    with np.errstate(all="ignore"):
        gradients = [p.peek_grad() for p in moving]
        norm = float(total_norm(gradients))
        if norm > max_norm:
            for parameter, gradient in zip(moving, clipped(gradients, max_norm, norm), strict=True):
                parameter.rebind_grad(gradient)
    return norm


def total_norm(gradients: Sequence[Any]) -> Any:
    """The length of all of the gradients as one vector: floats, arrays or nodes."""
    # Squares are taken relative to the largest, since it is huge gradients that need clipping.
    largest = reduce(maximum, (abs(g).max() if shape_of(g) else abs(g) for g in gradients), 1e-30)
    squares = ((g / largest) ** 2 for g in gradients)
    return largest * sqrt(sum(square.sum() if shape_of(square) else square for square in squares))


def clipped(gradients: Sequence[Any], max_norm: float, norm: Any = None) -> list[Any]:
    """The gradients scaled down to `max_norm`, if they are longer. It can be compiled."""
    factor = max_norm / maximum(total_norm(gradients) if norm is None else norm, max_norm)
    return [
        cast(g * factor, dtype_of([g])) if hasattr(g, "dtype") else g * factor for g in gradients
    ]
