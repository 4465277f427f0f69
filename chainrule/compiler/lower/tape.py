"""Putting scalar instructions in an order that the machine runs quickly.

Choosing the next instruction costs more than doing it. So instructions are sorted by depth in
the graph, and within a depth by kind, and the machine chooses once for each run of one kind.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...autograd.ops.operands import Array
from ..runtime import machine
from ..runtime.arithmetic import CODES
from ..trace.recording import Trace
from .scalar_code import TapeBuilder


class Section(NamedTuple):
    """The forward or the backward half of a tape."""

    cells: Array
    runs: Array  # A row for each: its code, its first cell, and the cell after its last.
    operands: Array  # Three rows, with an entry for every cell.
    names: dict[int, str]  # Of the cells that are filled before the tape runs.


class Tape:
    """All of a trace's ops on Values.

    The first cells take the values of the slots in `inputs`, which also names them. The next take
    the gradients of the slots in `outputs`. `results` and `gradients` say which cells will hold
    `outputs`, and the gradients of `parameters`.
    """

    def __init__(
        self,
        trace: Trace,
        inputs: dict[int, str],
        outputs: Sequence[int],
        parameters: Sequence[int],
    ) -> None:
        leaves, ends, wanted = (np.fromiter(x, int) for x in (inputs, outputs, parameters))
        builder = TapeBuilder(trace)
        given = builder.new(len(leaves) + len(ends))
        builder.aliases[leaves] = given[: len(leaves)]
        builder.forward()
        passing = np.array(trace.passing_gradients(outputs), bool)
        builder.backward(ends, given[len(leaves) :], passing, wanted)
        given = np.concatenate([given, list(builder.values)])

        # Number the cells again: the given ones, and then the rest in an order that can run.
        rows = np.concatenate(builder.blocks, axis=1)
        rows = rows[:, np.argsort(rows[1], kind="stable")]
        first, total = len(given), len(given) + rows.shape[1]
        numbers = np.zeros(builder.count, int)
        numbers[np.concatenate([given, rows[2]])] = np.arange(total)
        numbers = numbers[_resolved(builder.aliases, builder.count)]
        kept = numbers[np.concatenate([ends, builder.slots + wanted])]
        codes = np.concatenate([np.full(first, -1), rows[0]])
        backward = np.concatenate([np.zeros(first, bool), rows[1] >= builder.slots])
        operands = np.zeros((total, 3), np.int64)
        operands[first:] = numbers[rows[3:]].T

        _fuse(codes, operands, kept)
        depths = machine.levels(operands, kept, first)
        live = np.flatnonzero(depths >= 0)
        kinds = ((backward * (depths.max() + 1) + depths) * len(CODES) + codes)[live]
        order = live[np.argsort(kinds, kind="stable")]
        places = np.zeros(total, int)
        places[order] = np.arange(len(order))

        codes, backward = codes[order], backward[order]
        starts = np.flatnonzero(np.diff(codes) | np.diff(backward)) + 1
        runs = np.stack([codes[starts], starts, np.append(starts, len(order))[1:]], axis=1)
        self.cells = np.zeros(len(order))
        constants = range(first - len(builder.values), first)
        self.cells[constants] = list(builder.values.values())
        self.results, self.gradients = np.split(places[kept], [len(ends)])
        names = dict(enumerate(inputs.values()))
        names |= {cell: f"{self.cells[cell]:g}" for cell in constants}
        table = np.ascontiguousarray(places[operands[order]].T, np.uint32)
        self.forward, self.backward = (
            Section(self.cells, runs[chosen].astype(np.uint32), table, names)
            for chosen in (~backward[starts], backward[starts])
        )


def _resolved(aliases: Array, count: int) -> Array:
    """For every cell, the one at the end of its chain of aliases. Each round halves the chains."""
    targets = np.concatenate([aliases, np.arange(len(aliases), count)])
    while not np.array_equal(further := targets[targets], targets):
        targets = further
    return targets


def _fuse(codes: Array, operands: Array, kept: Array) -> None:
    """Turn a·b + c into one instruction. It still rounds twice, so no result changes."""
    uses = np.bincount(np.concatenate([operands.ravel(), kept]), minlength=len(codes))
    fused = CODES["multiply_add"]
    for side in (1, 0):
        terms = operands[:, side]
        sums = np.flatnonzero(
            (codes == CODES["add"]) & (codes[terms] == CODES["multiply"]) & (uses[terms] == 1)
        )
        factors, others = operands[terms[sums], :2], operands[sums, 1 - side]
        codes[sums], operands[sums, :2], operands[sums, 2] = fused, factors, others
