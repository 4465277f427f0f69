"""Instructions for ops on Values: the *tape*.

Each number lives in a cell, and each instruction fills one cell from up to three others. A graph
has many nodes but few kinds of op. So all of the nodes of one kind are lined up in a `Column`,
and the op's forward function and its rules run once, on the whole column.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...autograd.ops import Op, arrays, elementwise
from ...autograd.ops.operands import Array, Options, Shape
from ...autograd.ops.shapes import keep_axes
from ..errors import CompileError
from ..runtime.arithmetic import CODES
from ..trace.recording import Trace
from .symbolic import Builder, Symbolic, pull


class Column(Symbolic):
    """The same quantity in many nodes. The last axis of `cells` runs over the nodes."""

    __slots__ = ("cells",)
    dtype = None  # Like floats, columns do not affect a result's type.

    def __init__(self, builder: Builder, cells: Array) -> None:
        self.builder, self.cells = builder, cells

    @property
    def shape(self) -> Shape:
        return self.cells.shape[:-1]


class TapeBuilder(Builder):
    """Writes the forward and backward instructions for the Values of a trace, in no order.

    Cell s is the trace's slot s, and cell `slots + s` is its gradient. Each of these is only
    another name for a later cell, and `aliases` says which.
    """

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.slots = len(trace.ops)
        self.count = 2 * self.slots
        self.aliases = np.arange(self.count)
        self.constants: dict[bytes, int] = {}
        self.values: dict[int, float] = {}  # Of the constant cells.
        #: Blocks of instructions. The rows are: code, time, result, and three operands.
        self.blocks = [np.zeros((6, 0), np.int64)]
        #: When the instructions now being written can run, for each node of the column.
        self.times: Any = 0
        self.zero = int(self.cells(0.0)[0])
        self.aliases[:] = self.zero
        self.groups = list(self._groups(trace))

    def _groups(self, trace: Trace) -> Iterator[tuple[Op, Array, Array]]:
        """Each kind of op, the slots of its nodes, and their operands' cells (a row for each)."""
        links, ends = np.array(trace.links, np.int64), np.array(trace.ends, np.int64)
        if trace.numbers:
            links[links < 0] = self.cells(np.array(trace.numbers))[~links[links < 0], 0]
        counts = np.diff(ends, prepend=0)
        kinds = {op: kind for kind, op in enumerate(dict.fromkeys(trace.ops))}
        keys = np.fromiter(map(kinds.__getitem__, trace.ops), np.int64) + len(kinds) * counts
        for key in np.unique(keys[counts > 0]):
            nodes = np.flatnonzero(keys == key)
            op: Any = trace.ops[nodes[0]]
            operands = links[ends[nodes] + np.arange(-counts[nodes[0]], 0)[:, None]]
            # Squares go in a column of their own, where they can become products.
            apart = (operands[-1] == self.cells(2.0)) & (op is elementwise.power)
            yield from ((op, nodes[c], operands[:, c]) for c in (apart, ~apart) if c.any())

    def new(self, count: int) -> Array:
        self.count += count
        return np.arange(self.count - count, self.count)

    def cells(self, x: Any) -> Array:
        """The cells of a column, or of a constant."""
        if isinstance(x, Column):
            return x.cells
        bits, places = np.unique(np.array(x, float).view(np.int64), return_inverse=True)
        for number in bits.view(float):
            if number.tobytes() not in self.constants:
                self.constants[number.tobytes()] = self.count
                self.values[self.count] = float(number)
                self.count += 1
        found = np.array([self.constants[number.tobytes()] for number in bits])
        return found[places].reshape(*np.shape(x), 1)

    def column(self, cells: Array) -> Any:
        """A column; or a float, if it would hold one constant throughout."""
        if cells[0] in self.values and (cells == cells[0]).all():
            return self.values[cells[0]]
        return Column(self, cells)

    def apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        return operands[0] if op is arrays.astype else super().apply(op, operands, options)

    def arithmetic(self, name: str, operands: Sequence[Any]) -> Any:
        three: list[Any] = [*map(self.cells, operands), *[self.zero] * (3 - len(operands))]
        shape = np.broadcast(self.times, *three).shape
        result = self.new(math.prod(shape)).reshape(shape)
        block = np.empty((6, *shape), np.int64)
        rows: list[Any] = [CODES[name], self.times, result, *three]
        for row, entries in enumerate(rows):
            block[row] = entries
        self.blocks.append(block.reshape(6, -1))
        return Column(self, result)

    def move(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """Run the op on positions, as for arrays; position 0 is the zero of padding."""
        width = len(self.times)
        rows, positions = [np.full((1, width), self.zero)], []
        for cells in map(self.cells, operands):
            start, shape = sum(map(len, rows)), cells.shape[:-1]
            rows.append(np.broadcast_to(cells, (*shape, width)).reshape(-1, width))
            positions.append(np.arange(start, start + len(rows[-1])).reshape(shape))
        return Column(self, np.concatenate(rows)[op.evaluate(positions, options)])

    def reduce(self, name: str, x: Any, axes: tuple[int, ...]) -> Any:
        parts = np.moveaxis(x.cells, axes, range(len(axes)))
        columns = (Column(self, cells) for cells in parts.reshape(-1, *parts.shape[len(axes) :]))
        result = reduce(lambda a, b: self.arithmetic(name, (a, b)), columns)
        return keep_axes(result, x.shape, axes) if result.shape else result[(None,) * x.ndim]

    def fall_back(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        raise CompileError(f"the op {op.name!r} cannot be compiled for Values; use Tensors")

    def forward(self) -> None:
        for op, nodes, operands in self.groups:
            self.times = nodes
            self.aliases[nodes] = self.cells(op(*map(self.column, operands)))

    def backward(self, seeded: Array, seeds: Array, passing: Array, parameters: Array) -> None:
        """Send the gradients in the cells `seeds` back from the slots `seeded`.

        `passing` marks the slots that they pass through, on their way to `parameters`.
        """
        wanted = np.zeros(self.count, bool)
        wanted[: self.slots] = passing
        wanted[parameters] = True
        sent = [np.stack([seeded, np.full(len(seeded), self.slots), seeds])]
        for op, nodes, operands in self.groups:
            nodes, operands = nodes[passing[nodes]], operands[:, passing[nodes]]
            if indices := np.flatnonzero(wanted[operands].any(axis=1)).tolist():
                self.times = 2 * self.slots - nodes
                upstream, output = Column(self, self.slots + nodes), Column(self, nodes)
                pulled = pull(op, indices, upstream, list(map(self.column, operands)), output, {})
                for index, gradient in zip(indices, pulled, strict=True):
                    edges = np.broadcast_arrays(operands[index], self.times, self.cells(gradient))
                    sent.append(np.stack(edges)[:, wanted[operands[index]]])
        self._add_up(*np.concatenate(sent, axis=1))

    def _add_up(self, targets: Array, times: Array, gradients: Array) -> None:
        """A node's gradient is the running total of what its consumers send."""
        order = np.argsort(targets * (2 * self.slots + 1) + times, kind="stable")
        targets, times, totals = targets[order], times[order], gradients[order]
        later = np.flatnonzero(targets[1:] == targets[:-1]) + 1
        arriving, totals[later] = totals[later], self.new(len(later))
        add: Any = CODES["add"]
        rows = add, times[later], totals[later], totals[later - 1], arriving, self.zero
        self.blocks.append(np.stack(np.broadcast_arrays(*rows)))
        last = np.flatnonzero(np.diff(targets, append=-1))
        self.aliases[self.slots + targets[last]] = totals[last]
