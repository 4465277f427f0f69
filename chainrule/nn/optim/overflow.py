"""What an optimiser does when its update overflows, as the square of a large gradient can."""

import math
from collections.abc import Callable
from contextvars import Context

import numpy as np

from ...autograd.ops.operands import FLOAT32, FLOAT64, Data
from .optimizer_state import State

#: In a copy of this context, NumPy raises an error on overflow. It is a faster `np.errstate`.
RAISING = Context()
RAISING.run(np.seterr, all="ignore", over="raise")


@np.errstate(all="ignore")
def retry(
    update: Callable[..., tuple[Data, State]], old: Data, gradient: Data, state: State, lr: float
) -> tuple[Data, State]:
    """Update again in float64, where the square of any float32 gradient fits.

    Where that overflows too, the parameter becomes nan. Dividing by inf would silently stop it.
    """
    if type(old) is float:  # A Value is float64 already.
        return math.nan, state
    state = {key: _widened(x) for key, x in state.items()}
    new, state = update(_widened(old), _widened(gradient), state, lr)
    return np.where(np.isinf(state.get("square", 0.0)), np.nan, new), state


def _widened(x: Data) -> Data:
    return x.astype(FLOAT64) if getattr(x, "dtype", None) == FLOAT32 else x
