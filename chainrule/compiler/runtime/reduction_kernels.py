"""Kernels that reduce the rows, or the columns, of a dense matrix."""

import math
from functools import reduce

from .arithmetic import ARITHMETIC
from .control_flow import ABREAST, first_lanes, groups_of_lines, lines, loop
from .staging import Memory, Number, Variable, at_most, scratch, where

#: The instructions that a reduction can repeat, and the number that each one leaves out.
NEUTRAL = {"add": 0.0, "multiply": 1.0, "maximum": -math.inf, "minimum": math.inf}
VARIANTS = [(name,) for name in NEUTRAL]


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
    for i in loop(rows):
        total = Variable(neutral)
        for start, number, mask in groups_of_lines(count, out.lanes, ABREAST):
            parts = (a + i * count + start + j * out.lanes for j in range(number))
            group = reduce(combine, (part.load(mask, fill=NEUTRAL[name]) for part in parts))
            total.set(combine(total.get(), group.as_float(8)))
        out[i] = _across(name, [total.get()]).lane(0).as_float(out.size)


def columns(arrays: list[Memory], settings: Memory, name: str) -> None:
    """Rows are taken in order, as NumPy takes them, and a band at a time, which suits the cache."""
    (out, a, *_), (rows, count) = arrays, settings.first(2)
    for start, mask in lines(count, out.lanes):
        (out + start).store(out.filled(NEUTRAL[name]), mask)
    for top in loop(rows, band := where(count > 8 * out.lanes, 8, rows)):
        for left, number, mask in groups_of_lines(count, out.lanes, ABREAST):
            starts = [left + j * out.lanes for j in range(number)]
            totals = [Variable((out + start).load(mask)) for start in starts]
            for row in loop(at_most(top + band, rows), start=top):
                for start, total in zip(starts, totals, strict=True):
                    total.set(ARITHMETIC[name](total.get(), (a + row * count + start).load(mask)))
            for start, total in zip(starts, totals, strict=True):
                (out + start).store(total.get(), mask)
