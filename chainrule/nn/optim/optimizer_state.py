"""An optimiser's state: how it starts, and how it is saved and loaded as named arrays."""

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from ..._support.argument_checks import within
from ...autograd.node import Node
from ...autograd.ops.operands import FLOAT64, Array, Data, Input, dtype_of, shape_of
from ..saved_state import check_settings, checked_arrays

if TYPE_CHECKING:
    from .optimizers import Optimizer

#: What an optimiser remembers of one parameter, such as its "velocity".
State = dict[str, Data]


def zeros_like(parameter: Node) -> Data:
    data = parameter._read()
    return 0.0 if type(data) is float else np.zeros_like(data)


def _settings(optimizer: "Optimizer") -> dict[str, Array]:
    """Its fixed numbers, under names such as "Adam.betas" that tell its kind too."""
    return {
        f"{type(optimizer).__name__}.{name}": np.array(x, float)
        for name, x in vars(optimizer).items()
        if name != "lr" and all(isinstance(n, Real) for n in (x if type(x) is tuple else [x]))
    }


def saved(optimizer: "Optimizer") -> dict[str, Array]:
    arrays = {"lr": np.array(float(optimizer.lr)), **_settings(optimizer)}
    for i, state in enumerate(optimizer.state):
        arrays |= {f"{i}.{key}": np.array(x, order="C") for key, x in state.items()}
    return arrays


def matched(optimizer: "Optimizer", given: Mapping[str, Input]) -> tuple[float, list[State]]:
    """The learning rate and the states in `given`, checked to fit this optimiser."""
    wanted = {name: (shape_of(x), FLOAT64) for name, x in saved(optimizer).items()}
    arrays = checked_arrays(given, wanted)
    check_settings(arrays, _settings(optimizer), "optimiser")
    states: list[State] = []
    for i, (parameter, old) in enumerate(zip(optimizer.params, optimizer.state, strict=True)):
        new, dtype = {key: arrays[f"{i}.{key}"] for key in old}, dtype_of([parameter])
        if any((abs(x) > np.finfo(dtype).max).any() for x in new.values()):
            dtype = FLOAT64  # As it was after an overflow.
        states.append(
            {k: float(x) if type(old[k]) is float else x.astype(dtype) for k, x in new.items()}
        )
    return within("lr", float(arrays["lr"])), states
