"""Updating many small parameters as one long vector. It changes no result.

Adam makes a dozen calls of NumPy, and on a small array a call costs more than its arithmetic.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ...autograd.ops.operands import Data
from .optimizer_state import State

Update = Callable[..., tuple[Data, State]]
SomeUpdate = TypeVar("SomeUpdate", bound=Update)

#: A larger parameter would lose more by being copied than it would gain.
SMALL = 4096
#: The updates that treat each element alone. A user's may take a norm, so it is not among them.
ELEMENTWISE: set[Update] = set()


def elementwise(update: SomeUpdate) -> SomeUpdate:
    ELEMENTWISE.add(update)
    return update


def update_small(update: Update, params: Sequence[Any], states: list[State], lr: float) -> set[int]:
    """Move the small Tensors that can share one call of `update`, and return their positions."""
    if getattr(update, "__func__", None) not in ELEMENTWISE or type(params[0]._data) is float:
        return set()
    chosen = [
        i
        for i, p in enumerate(params)
        if type(p._data) is np.ndarray
        and p._data.size <= SMALL
        and p._grad is not None
        and not p._frozen
    ]
    if len(chosen) < 3 or len({len(states[i]) for i in chosen}) > 1:
        return set()
    try:
        data = _joined([params[i]._data for i in chosen])
        gradient = _joined([params[i]._grad for i in chosen])
        state = {key: _joined([states[i][key] for i in chosen]) for key in states[chosen[0]]}
        new, state = update(data, gradient, state, lr)
    except (TypeError, KeyError, ValueError, FloatingPointError, OverflowError):
        return set()  # They are not alike, or one overflows. Nothing has changed yet.
    if new.dtype is not data.dtype:
        return set()
    arrays = [(key, x) for key, x in state.items() if type(x) is np.ndarray]
    end = 0
    for i in chosen:
        old = params[i]._data
        span, shape = slice(end, end := end + old.size), old.shape
        params[i]._set_data(new[span].reshape(shape))
        states[i] = own = state.copy()
        for key, x in arrays:
            own[key] = x[span].reshape(shape)
    return set(chosen)


def _joined(parts: list[Any]) -> Any:
    """Arrays of one dtype as a vector, or equal numbers as one. Anything else is a TypeError."""
    if type(parts[0]) is not float:
        return np.concatenate(parts, axis=None, casting="no")
    if len(set(parts)) > 1:
        raise TypeError("these numbers differ")
    return parts[0]
