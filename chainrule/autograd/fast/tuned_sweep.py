"""The two quick sweeps, one after the other.

An op with a Tensor among its inputs gives a Tensor, so a Value is only ever made from Values.
All the Tensors can therefore go first, and the Values after them.
"""

from ..modes import any_mode_on, state
from ..node import Node
from ..ops.operands import Data
from .array_sweep import array_backward
from .float_sweep import float_backward


def tuned_sweep(
    output: Node, seed: Data, oldest: int = 0, store: bool = True
) -> dict[Node, Data] | None:
    """The gradients of the trainable leaves. With `store`, set `.grad` on every inner node.

    Nodes from before the time `oldest` count as constants. None means that the plain sweep must
    do the work, as under `detect_anomaly`. The gradient of a Tensor may hold nan.
    """
    if output.op is None or (any_mode_on and state.lines is not None):
        return None
    if type(seed) is float:
        return float_backward({output: seed}, oldest, store)
    found = array_backward(output, seed, oldest, store)
    values = {node: total for node, total in found.items() if type(total) is float}
    if not values:
        return found
    if (of_leaves := float_backward(values, oldest, store)) is None:
        return None
    return {node: total for node, total in found.items() if node not in values} | of_leaves
