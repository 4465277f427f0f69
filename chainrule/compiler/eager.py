"""The same step without a program, for the calls in which a number is not finite.

A program multiplies plainly and cannot branch. Eager code can look at a nan or an overflow, and
often finds the true number behind it, as it does for the unused branch of a `where`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ..autograd.backward import gradients
from ..autograd.node import Node
from ..autograd.ops.operands import Data, in_type_of
from ..autograd.value import Value

Transform = Callable[[list[Data]], Sequence[Data]]


class Optimizer(Protocol):
    """What a step needs of `nn.Optimizer`."""

    params: list[Any]
    lr: float
    state: list[dict[str, Data]]

    def update(self, parameter: Data, gradient: Data, state: dict[str, Data], lr: Data) -> Any: ...

    def step(self) -> None: ...


def plain_copy(item: Any) -> Any:
    """A node as a float or an array of the caller's own."""
    data = item._data if isinstance(item, Node) else item
    if not isinstance(data, np.ndarray):
        return data
    return data.copy() if data.ndim else data.item()


@np.errstate(all="ignore")
def eager_step(
    loss: Any, parameters: Sequence[Any], optimizer: Optimizer | None, transform: Transform | None
) -> float:
    found = gradients(loss)
    tensors = [p for p in parameters if p in found and not isinstance(p, Value)]
    values = [p for p in parameters if p.requires_grad and isinstance(p, Value)]
    if transform is not None:
        vector = [np.array([found.get(p, 0.0) for p in values])] if values else []
        changed = transform([found[p] for p in tensors] + vector)
        found.update(zip(tensors, changed, strict=False))
        found.update(zip(values, changed[-1] if values else (), strict=True))
    for p in parameters:
        p._clear_grad()
        if p in found:
            p._set_grad(in_type_of(p._read(), found[p]))
    if optimizer is not None:
        optimizer.step()
    return float(loss.item())
