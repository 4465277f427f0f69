"""The three things that a layer or a loss may do besides applying ops.

Library code goes through these, and not straight to the data, so that the compiler can see them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .modes import any_mode_on, state
from .node import Node
from .ops.operands import Shape
from .tensor import Tensor


def data_of(item: Any) -> Any:
    """A node's data, not to be written to; anything else as it is."""
    return item._read() if isinstance(item, Node) else item


def require(holds: Callable[..., Any], error: Callable[..., Exception], *operands: Any) -> None:
    """Raise `error(*data)` unless `holds(*data)` is true everywhere. Write `holds` with ops."""
    values = [operand._data if isinstance(operand, Node) else operand for operand in operands]
    verdict = holds(*values)
    if not (verdict.all() if isinstance(verdict, np.ndarray) else verdict):
        raise error(*values)
    if any_mode_on and state.tracer:
        state.tracer.required(holds, error, operands)


def uniform(generator: Callable[[], np.random.Generator], shape: Shape, dtype: Any) -> Tensor:
    """Fresh numbers from [0, 1), drawn from whichever generator `generator()` gives."""
    source = generator()
    if state.undo is not None:
        state.undo.callback(setattr, source.bit_generator, "state", source.bit_generator.state)
    result = Tensor._make(np.asarray(source.random(shape), dtype))
    if any_mode_on and state.tracer:
        state.tracer.drew(generator, result)
    return result


def untracked(node: Node) -> Any:
    """For working out a buffer: the bare data, which is quicker, unless a tracer must follow."""
    return node if any_mode_on and state.tracer else node._data


def assign(buffer: Tensor, value: Any) -> None:
    """Give a buffer, such as a running mean, a newly computed value."""
    if state.undo is not None:
        state.undo.callback(setattr, buffer, "_exposed", buffer._exposed)
        state.undo.callback(buffer._set_data, buffer._data)
    buffer._set_data(np.array(value._data if isinstance(value, Node) else value, buffer.dtype))
    if any_mode_on and state.tracer:
        state.tracer.assigned(buffer, value)
