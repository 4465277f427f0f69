"""Checking saved numbers against the model or optimiser that is to take them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..autograd.effects import data_of
from ..autograd.ops.operands import Array, Shape, real_array

MOST_NAMES = 6


def _listed(names: Iterable[Any]) -> str:
    names = list(names)
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return ", ".join(f"{name!r:.80}" for name in names[:MOST_NAMES]) + more


def fitted(state: Mapping[str, Any], wanted: Mapping[str, tuple[Shape, Any]]) -> dict[str, Array]:
    """Copies of `state`'s arrays, which must have exactly the `wanted` names and shapes."""
    missing = [name for name in wanted if name not in state]
    unexpected = [name for name in state if name not in wanted]
    if missing or unexpected:
        found = [("missing", missing), ("unexpected", unexpected)]
        faults = "; ".join(f"{kind} {_listed(names)}" for kind, names in found if names)
        raise ValueError(f"the keys do not match: {faults}. Build it as it was when it was saved")
    arrays = {}
    for name, (shape, dtype) in wanted.items():
        try:
            array = real_array(data_of(state[name]))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name!r}: {error}") from None
        if array.shape != shape:
            raise ValueError(
                f"{name!r} must have shape {shape}, but the saved one is {array.shape}"
            )
        with np.errstate(over="ignore"):
            arrays[name] = array.astype(dtype)
        if np.isinf(arrays[name]).sum() > np.isinf(array).sum():
            raise ValueError(f"{name!r} is too large for {dtype}; use model.astype('float64')")
    return arrays
