"""Checking saved numbers against the model or optimiser that is to take them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..autograd import modes
from ..autograd.effects import data_of
from ..autograd.node import Node
from ..autograd.ops.operands import Array, Shape, dtype_of, real_array
from .inputs import in_derivative

MOST_NAMES = 6


def _listed(names: Iterable[Any]) -> str:
    names = list(names)
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return ", ".join(f"{name!r:.80}" for name in names[:MOST_NAMES]) + more


def _refuse_tracked(name: str, item: Any) -> None:
    """Loading copies numbers. That is fine for another model's parameter, but not for a result."""
    if not (isinstance(item, Node) and item.requires_grad and modes.state.recording):
        return
    if item.op is not None or in_derivative():
        raise TypeError(
            f"loading copies the numbers of {name!r}, so no gradient would reach what they came "
            "from. To differentiate, compute with the weights directly, as in x @ w.T + b; "
            "to copy them, load under cr.no_grad()"
        )


def check_keys(state: Collection[str], wanted: Collection[str]) -> None:
    missing = [name for name in wanted if name not in state]
    unexpected = [name for name in state if name not in wanted]
    if missing or unexpected:
        found = [("missing", missing), ("unexpected", unexpected)]
        faults = "; ".join(f"{kind} {_listed(names)}" for kind, names in found if names)
        raise ValueError(f"the keys do not match: {faults}. Build it as it was when it was saved")


def check_settings(saved: Mapping[str, Array], settings: Mapping[str, Array], what: str) -> None:
    for name, setting in settings.items():
        if not np.array_equal(saved[name], setting):
            raise ValueError(
                f"it was saved with {name} = {saved[name]}, and this one has {setting}; "
                f"make the {what} as it was, and change the setting after loading"
            )


def checked_arrays(
    state: Mapping[str, Any], wanted: Mapping[str, tuple[Shape, Any]]
) -> dict[str, Array]:
    """Copies of `state`'s arrays, which must have exactly the `wanted` names and shapes."""
    check_keys(state, wanted)
    arrays = {}
    for name, (shape, dtype) in wanted.items():
        _refuse_tracked(name, state[name])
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


def matched_nodes(nodes: dict[str, Any], state: Mapping[str, Any]) -> list[tuple[Node, Array]]:
    """Each of a model's named `nodes`, once, with its checked data from `state`."""
    # A shared parameter may have been saved under only some of its names.
    saved = {node for name, node in nodes.items() if name in state}
    nodes = {name: node for name, node in nodes.items() if name in state or node not in saved}
    arrays = checked_arrays(state, {name: (n.shape, dtype_of([n])) for name, n in nodes.items()})
    first: dict[Node, str] = {}
    for name, node in nodes.items():
        other = first.setdefault(node, name)
        if other != name and not np.array_equal(arrays[other], arrays[name], equal_nan=True):
            raise ValueError(
                f"{other!r} and {name!r} are one shared parameter in this model, "
                "but they were saved with different values"
            )
    return [(node, arrays[name]) for node, name in first.items()]
