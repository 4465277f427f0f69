"""`Value`: one number that remembers how it was computed.

Its operators are in `api/operators.py`: each picks an op from `ops/elementwise.py` and calls
`_apply`. The new node is made in `node.py`, and gradients are found in `backward.py`.
"""

from collections.abc import Sequence
from typing import Any

from .backward import backward
from .by_hand import backward_step
from .fast.compact_values import made_fast
from .node import History, Node
from .ops import Elementwise, Op
from .ops.operands import Data, Options, real_number
from .tensor import Tensor


@made_fast  # Shortcuts with the same results. Remove this line to step through the plain code.
class Value(Node):
    """A number that records what is done with it.

    Args:
        data: The number.
        label: Its name in tables and drawings.
        requires_grad: False makes it a constant, which gets no gradient.

    >>> x = Value(3.0, label="x")
    >>> y = x * x + 1
    >>> y.backward()
    >>> y.data, x.grad
    (10.0, 6.0)
    """

    __slots__ = ("grad",)

    #: ∂output/∂self. A leaf adds up every backward pass; an inner node holds the latest.
    grad: float
    _data: float

    shape, ndim, size = (), 0, 1
    _priority = 1

    def __init__(self, data: float, label: str = "", *, requires_grad: bool = True) -> None:
        self._start(real_number(data), None, None)
        self._frozen = not requires_grad
        self.label = label

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> "Value | Tensor":
        """Compute an op, and record it. `a * b` comes here as `multiply` and `(a, b)`."""
        seen = [item._data if isinstance(item, Value) else item for item in operands]
        if not isinstance(op, Elementwise) or any(type(x) is not float for x in seen):
            return Tensor._apply(op, operands, options)  # The result may be an array.
        return Value._record(op, History(operands, seen, op.evaluate(seen, options), options))

    def backward(self, upstream: float = 1.0) -> None:
        """Find ∂self/∂node for every node that led here, and put it in that node's `.grad`."""
        backward(self, self._seed(upstream))

    def backward_step(self) -> None:
        """Apply this node's rules alone: add its `.grad` × local to the `.grad` of each input."""
        backward_step(self)

    @property
    def data(self) -> float:
        """The number. Writing to it does not change a graph that is already recorded."""
        return self._read()  # type: ignore[return-value]

    @data.setter
    def data(self, data: float) -> None:
        self._set_data(real_number(data))

    def item(self) -> float:
        """The data as a plain float."""
        return self.data

    def __eq__(self, other: object) -> Any:
        """Two Values are equal only if they are the same node, so `p in parameters` is right."""
        return self is other if isinstance(other, Value) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return self is not other if isinstance(other, Value) else super().__ne__(other)

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"

    # The same steps as a Tensor has, so that the rest of the library can treat both alike.

    def _set_data(self, data: Data) -> None:
        self._data = float(data)

    def _read_grad(self) -> float:
        return self.grad

    def _set_grad(self, gradient: Data) -> None:
        self.grad = gradient  # type: ignore[assignment]

    def _clear_grad(self) -> None:
        self.grad = 0.0

    def _seed(self, upstream: float | None = None) -> float:
        return 1.0 if upstream is None else real_number(upstream)
