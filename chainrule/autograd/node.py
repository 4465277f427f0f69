"""What a Value and a Tensor have in common: a place in the graph.

A node points to its inputs and never to its consumers, and holds no closure. So a graph has no
reference cycles, and is freed as soon as its output is dropped.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from . import tracing
from .api.leaving import Guarded
from .modes import any_mode_on, state, switch  # The modes are `no_grad` and the like.
from .ops import Op, elementwise
from .ops.operands import Data, Options, in_type_of

#: Every new node reads this clock, so a result is always newer than its inputs.
clock = itertools.count()

#: Each input of a node, with the downstream gradient that the node sends to it.
Edges = list[tuple["Node", Data]]


class History(NamedTuple):
    """What an op saw when it ran. Later writes to `.data` do not change it."""

    operands: Sequence[Any]  # Nodes, plain numbers and arrays, in order.
    seen: Sequence[Data]  # The numbers that they held at the time.
    output: Data
    options: Options  # Such as the axis of a sum.


class Node(Guarded):
    """A result in a computation, which remembers how it was made.

    Its operators come from `Arithmetic` in `api/operators.py`, by way of `Guarded`.
    """

    __slots__ = ("__weakref__", "_calls", "_data", "_frozen", "_label", "_saved", "_time", "op")

    #: The op that made this node. None for a leaf.
    op: Op | None
    _data: Data
    _saved: History | None
    _time: int
    _frozen: bool  # A frozen leaf is a constant: it takes no gradient.
    _unfrozen_at = 0  # Ops from before this time send it no gradient. Only a Tensor sets it.
    _rule_options: Options | None = None  # Only for the shortcuts in `fast/tensor_ops.py`.
    _label: str
    _calls: Any  # The module calls that returned this node. See `module_calls`.

    # Forward

    def _start(self, data: Data, op: Op | None, history: History | None) -> None:
        self._data, self.op, self._saved = data, op, history
        self._frozen = op is None
        self._time = next(clock)
        self._clear_grad()

    @classmethod
    def _make(cls, data: Data, op: Op | None = None, history: History | None = None) -> Self:
        """A node with this history. With none, it is a constant."""
        node = object.__new__(cls)
        node._start(data, op, history)
        return node

    @classmethod
    def _record(cls, op: Op, history: History, tracked: bool = True) -> Self:
        """The node for the result of an op. Under `no_grad` it is a constant."""
        node = object.__new__(cls)
        if tracked and (not any_mode_on or state.recording):
            node._start(history.output, op, history)
        else:
            node._start(history.output, None, None)
        if any_mode_on:
            tracing.after_op(node, op, history)
        return node

    # Backward

    def _history(self) -> History:
        return self._saved or History((), (), self._data, {})

    def _tracked_inputs(self) -> list[int]:
        """The positions of the operands that take a gradient from this node."""
        positions = []
        for position, operand in enumerate(self._history().operands):
            if isinstance(operand, Node) and (
                operand.op is not None
                or (not operand._frozen and operand._unfrozen_at < self._time)
            ):
                positions.append(position)
        return positions

    def _pull(self, upstream: Data) -> Edges:
        """One step of backpropagation: what each input is sent.

        `upstream` is ∂result/∂this node, and each downstream gradient is a part of ∂result/∂input.
        """
        edges: Edges = []
        if self.op is not None:
            operands, seen, output, options = self._history()
            positions = self._tracked_inputs()
            downstreams = self.op.pull(positions, upstream, seen, output, options)
            for position, downstream in zip(positions, downstreams):  # noqa: B905
                edges.append((operands[position], in_type_of(seen[position], downstream)))
        return edges

    # For users

    @property
    def label(self) -> str:
        """The name shown in tables and drawings."""
        return getattr(self, "_label", "")

    @label.setter
    def label(self, label: str) -> None:
        if not isinstance(label, str):
            raise TypeError(
                f"a label is text, got {label!r:.40}. A node takes its data and then a label. For "
                "an array of some shape write cr.Tensor(np.zeros((3, 4))); for a new op, use "
                "cr.define_op"
            )
        self._label = label

    @property
    def inputs(self) -> tuple["Node", ...]:
        """The nodes that the op took, in order. Plain numbers and arrays are left out."""
        return tuple([item for item in self._history().operands if isinstance(item, Node)])

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow to this node. Set it to False to freeze a leaf."""
        return self.op is not None or not self._frozen

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if self.op is None:
            self._freeze(not wanted)
        elif not wanted:
            raise ValueError(f"only a leaf can be frozen; for this {self.op} node use .detach()")

    def _freeze(self, frozen: bool) -> None:
        self._frozen = frozen

    def detach(self) -> Self:
        """The same data with no history, as a constant: no gradient flows through it."""
        with switch(recording=False):
            result: Self = elementwise.identity(self)
        result.label = self.label
        return result

    # For the library. These make no copies, so nobody may write to what they take or give.

    def _read(self) -> Data:
        if any_mode_on:
            tracing.before_read(self)
        return self._data

    def _set_data(self, data: Data) -> None:
        raise NotImplementedError

    def _read_grad(self) -> Data | None:
        raise NotImplementedError

    def _set_grad(self, gradient: Data) -> None:
        raise NotImplementedError

    def _clear_grad(self) -> None:
        raise NotImplementedError

    def _seed(self, upstream: Any = None) -> Data:
        """The gradient that a backward pass from this node starts with. None stands for 1."""
        raise NotImplementedError
