"""Putting scalar instructions in an order that the machine runs quickly.

Choosing the next instruction costs more than doing it. So instructions are sorted by depth in
the graph, and within a depth by kind, and the machine chooses once for each run of one kind.
A chain of additions, such as a neuron's, becomes one *sum*, whose partial results need no cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...autograd.ops.operands import Array
from ..runtime import machine
from ..runtime.arithmetic import CODES
from ..runtime.tape_kernels import SUM
from ..trace.recording import Trace
from .scalar_code import TapeBuilder


class Section(NamedTuple):
    """The forward or the backward half of a tape."""

    cells: Array
    #: A row for each: its code, its first cell, and the cell after its last. Then, for sums, the
    #: number of terms in each, and the row of `factors` at which they start.
    runs: Array
    factors: Array  # A row for each term of a sum: the two cells to multiply.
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
        one = builder.cells(1.0)[0]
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
        inner = np.zeros(total, bool)
        live = machine.levels(operands, kept, first, inner) >= 0
        members, lasts = _chain(codes, operands, kept, live, backward, numbers[one])
        inner[members] = members != lasts
        terms = np.bincount(lasts, minlength=total)
        codes[lasts] = SUM
        depths = machine.levels(operands, kept, first, inner)
        begins = ~inner[operands[members, 2]]
        operands[lasts[begins], 2] = operands[members[begins], 2]

        live = np.flatnonzero(live & ~inner)
        order = live[np.lexsort((terms[live], codes[live], depths[live], backward[live]))]
        places = np.zeros(total, int)
        places[order] = np.arange(len(order))
        members = members[np.argsort(places[lasts], kind="stable")]
        factors = np.ascontiguousarray(places[operands[members, :2]], np.uint32)

        codes, backward, terms = codes[order], backward[order], terms[order]
        # Sums are added up side by side, so a run of them must not hold one that another needs.
        sums = (codes[1:] == SUM) & (np.diff(depths[order]) != 0)
        starts = np.flatnonzero(np.diff(codes) | np.diff(backward) | np.diff(terms) | sums) + 1
        stops, pairs = np.append(starts, len(order))[1:], np.cumsum(terms) - terms
        runs = np.stack([codes[starts], starts, stops, terms[starts], pairs[starts]], axis=1)
        self.cells = np.zeros(len(order))
        constants = range(first - len(builder.values), first)
        self.cells[constants] = list(builder.values.values())
        self.results, self.gradients = np.split(places[kept], [len(ends)])
        names = dict(enumerate(inputs.values()))
        names |= {cell: f"{self.cells[cell]:g}" for cell in constants}
        table = np.ascontiguousarray(places[operands[order]].T, np.uint32)
        self.forward, self.backward = (
            Section(self.cells, runs[chosen].astype(np.uint32), factors, table, names)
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


def _chain(
    codes: Array, operands: Array, kept: Array, live: Array, backward: Array, one: int
) -> tuple[Array, Array]:
    """The cells of all chains of additions, in order, and for each the last cell of its chain.

    Each of them is given the form a·b + c, where c is the total so far.
    """
    uses = np.bincount(np.concatenate([operands[live].ravel(), kept]), minlength=len(codes))
    plain = live & (codes == CODES["add"])
    adding = plain | (live & (codes == CODES["multiply_add"]))
    passed_on = adding & (uses == 1)
    side = np.where(plain, ~passed_on[operands[:, 0]], 2)
    cells = np.arange(len(codes))
    before = operands[cells, side]
    continuing = np.flatnonzero(adding & passed_on[before] & (backward[before] == backward))
    following = cells.copy()
    following[before[continuing]] = continuing
    chained = following != cells
    chained[continuing] = True
    rewritten = np.flatnonzero(chained & plain)
    terms = operands[rewritten, 1 - side[rewritten]]
    operands[rewritten] = np.stack([terms, np.full_like(terms, one), before[rewritten]], axis=1)
    members = np.flatnonzero(chained)
    return members, _resolved(following, len(codes))[members]
