"""Kernels that reduce the rows, or the columns, of a dense matrix."""

import math

from .arithmetic import ARITHMETIC
from .staging import Memory, Number, Variable, at_most, first_lanes, lines, loop, scratch

#: The instructions that a reduction can repeat, and the number that each one leaves out.
NEUTRAL = {"add": 0.0, "multiply": 1.0, "maximum": -math.inf, "minimum": math.inf}
VARIANTS = [(name,) for name in NEUTRAL]
#: How many lines are worked on side by side, so that none waits for the one before.
ABREAST = 4


def _across(name: str, rows: list[Number]) -> Number:
    """A line whose lane i is the reduction of the line `rows[i]`. Each round joins neighbours."""
    lanes = rows[0].lanes
    evens, odds = range(0, 2 * lanes, 2), range(1, 2 * lanes, 2)
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(rows[::2], rows[1::2] or rows, strict=True)
        rows = [ARITHMETIC[name](a.shuffled(b, evens), a.shuffled(b, odds)) for a, b in pairs]
    return rows[0]


def short_rows(arrays: list[Memory], settings: Memory, name: str) -> None:
    """Each row is first reduced to one line, and then many such lines are reduced together."""
    (out, a, *_), (rows, count), combine = arrays, settings.first(2), ARITHMETIC[name]
    lanes, partial = out.lanes, scratch(out, out.lanes)
    last = (count - 1) & -lanes
    mask = first_lanes(count - last, lanes)
    for top in loop(rows, lanes):
        height = at_most(rows - top, lanes)
        for i in loop(height):
            row = a + (top + i) * count
            total = Variable((row + last).load(mask, fill=NEUTRAL[name]))
            for start in loop(last, lanes):
                total.set(combine(total.get(), (row + start).load()))
            (partial + i * lanes).store(total.get())
        results = _across(name, [(partial + i * lanes).load() for i in range(lanes)])
        (out + top).store(results, first_lanes(height, lanes))


def long_rows(arrays: list[Memory], settings: Memory, name: str) -> None:
    """The totals are kept in float64, as a long sum in float32 would lose digits."""
    (out, a, *_), (rows, count), combine = arrays, settings.first(2), ARITHMETIC[name]
    neutral = out.filled(NEUTRAL[name]).as_float(8)
    whole = count & -(ABREAST * out.lanes)
    for i in loop(rows):
        row, total = a + i * count, Variable(neutral)
        for start in loop(whole, ABREAST * out.lanes):
            w, x, y, z = ((row + start + j * out.lanes).load() for j in range(ABREAST))
            total.set(combine(total.get(), combine(combine(w, x), combine(y, z)).as_float(8)))
        for start, mask in lines(count, out.lanes, whole):
            line = (row + start).load(mask, fill=NEUTRAL[name])
            total.set(combine(total.get(), line.as_float(8)))
        out[i] = _across(name, [total.get()]).lane(0).as_float(out.size)


def columns(arrays: list[Memory], settings: Memory, name: str) -> None:
    """Rows are taken in order, as NumPy takes them."""
    (out, a, *_), (rows, count) = arrays, settings.first(2)

    def reduce(starts: list[Number], mask: Number | None) -> None:
        totals = [Variable((a + start).load(mask)) for start in starts]
        for row in loop(rows, start=1):
            for start, total in zip(starts, totals, strict=True):
                total.set(ARITHMETIC[name](total.get(), (a + row * count + start).load(mask)))
        for start, total in zip(starts, totals, strict=True):
            (out + start).store(total.get(), mask)

    whole = count & -(ABREAST * out.lanes)
    for left in loop(whole, ABREAST * out.lanes):
        reduce([left + j * out.lanes for j in range(ABREAST)], None)
    for left, mask in lines(count, out.lanes, whole):
        reduce([left], mask)
