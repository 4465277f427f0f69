"""The points at which the engine tells the compiler, and `detect_anomaly`, what it is doing."""

from typing import TYPE_CHECKING, Any

from . import anomaly
from .modes import state
from .ops import Op
from .ops.operands import Options

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import numpy as np

    from .node import History, Node


class Tracer:
    """Watches one run of a function, as the compiler does. Override the hooks that you need."""

    def saw(self, op: Op, operands: "Sequence[Any]", options: Options, result: "Node") -> None:
        """An op was applied to nodes, whether or not it was recorded for gradients."""

    def read(self, node: "Node") -> None:
        """Python code took a node's data, so what it does next may depend on that data."""

    def compare(self, op: Op, left: Any, right: Any) -> Any:
        """The result of a comparison such as `left < right`: a node, so that `saw` hears of it."""
        return op(left, right)

    def pick(self, x: Any, key: tuple[Any, ...]) -> Any:
        """`x[key]`, if the key holds something that only this tracer understands; else None."""

    def differentiated(self, derivatives: "Sequence[Any]") -> None:
        """`grad` or another transform found these with a plain sweep, so a nan may be wrong."""

    def ordinary(self, item: Any) -> Any:
        """A result of a function that is being differentiated, in a form that can be hashed."""
        return item

    def released(self, item: "Node") -> Any:
        """What `grad` or another transform should return, where it would give plain numbers."""
        return item

    def required(self, holds: Any, error: Any, operands: "Sequence[Any]") -> None:
        """An input check passed. See `effects.require`."""

    def drew(self, generator: "Callable[[], np.random.Generator]", result: "Node") -> None:
        """`result` holds new random numbers. See `effects.uniform`."""

    def assigned(self, buffer: Any, value: "Node") -> None:
        """A buffer took a new value. See `effects.assign`."""


def after_op(node: "Node", op: Op, history: "History") -> None:
    if state.lines is not None:
        state.lines[node._time] = line = anomaly.users_line()
        anomaly.check_forward(op.name, history.seen, history.output, line)
    if state.tracer:
        state.tracer.saw(op, history.operands, history.options, node)


def before_read(node: "Node") -> None:
    if state.tracer:
        state.tracer.read(node)
