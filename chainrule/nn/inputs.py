"""Checks and conversions of the data that layers and losses are given."""

from typing import Any

import numpy as np

from ..autograd.modes import state
from ..autograd.node import Node
from ..autograd.ops import arrays
from ..autograd.ops.operands import as_operand, dtype_of
from ..autograd.tensor import Tensor
from ..autograd.value import Value


def in_derivative() -> bool:
    """Whether `grad`, `jacobian` or the like is following this code."""
    return state.differentiating and state.recording


def refuse_lost_gradient(x: object, what: str) -> None:
    """Call this before taking the numbers out of `x`, if a derivative would end there."""
    if in_derivative() and isinstance(x, Node) and x.requires_grad:
        raise TypeError(
            f"no gradient can pass through {what}, so this derivative would be wrong. "
            "If these numbers are meant to be constant, use .detach() or cr.no_grad()"
        )


def cast(x: Any, dtype: Any = None) -> Any:
    """`x` as an array or a Tensor of `dtype`, so that float64 data suits a float32 model."""
    if (type(x) is Tensor and (dtype is None or x._data.dtype is dtype)) or (
        type(x) is np.ndarray and x.dtype is dtype
    ):
        return x
    if type(x) is not np.ndarray or x.dtype.kind not in "biuf":
        x = as_operand(x)
    dtype = dtype_of([x]) if dtype is None else dtype
    if isinstance(x, float | np.ndarray):
        return np.asarray(x, dtype)
    return x if hasattr(x, "dtype") and x.dtype == dtype else arrays.astype(x, dtype=dtype)


def holds_values(x: object) -> bool:
    """Whether this is a Value, or a (nested) list of them, as a scalar network returns."""
    if isinstance(x, np.ndarray):
        return x.dtype.hasobject and holds_values(x.tolist())
    if isinstance(x, list | tuple):
        return any(holds_values(item) for item in x if type(item) not in (float, int))
    return isinstance(x, Value)
