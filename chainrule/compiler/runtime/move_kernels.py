"""Kernels that move numbers: transposing, and taking or putting rows by their numbers.

Row numbers are float64. Each one is tested, so that no input can reach stray memory.
"""

from collections.abc import Iterator

from .control_flow import lines, loop, when
from .staging import FLOATS, INTEGER, Memory, Number, Variable, at_most


def transpose(arrays: list[Memory], settings: Memory) -> None:
    """out[j, i] = a[i, j], in square blocks that are turned round within the registers."""
    (out, a, *_), (rows, count, a_down, out_down) = arrays, settings.first(4)
    lanes = out.lanes
    zipped = [lane + side for lane in range(lanes) for side in (0, lanes)]
    for left, across in lines(count, lanes):
        for top, down in lines(rows, lanes):
            # Where the rows or the columns run out, the last one repeats.
            sources = [
                top + i if down is None else at_most(top + i, rows - 1) for i in range(lanes)
            ]
            block = [(a + row * a_down + left).load(across) for row in sources]
            for _ in range(lanes.bit_length() - 1):
                pairs = zip(block[: lanes // 2], block[lanes // 2 :], strict=True)
                halves = zipped[:lanes], zipped[lanes:]
                block = [x.shuffled(y, half) for x, y in pairs for half in halves]
            for j in reversed(range(lanes)):  # So that the true last column is stored last.
                column = left + j if across is None else at_most(left + j, count - 1)
                (out + column * out_down + top).store(block[j], down)


def _rows(
    positions: Memory, count: Number, limit: Number
) -> Iterator[tuple[Number, Number, Number]]:
    """Each place among the positions, whether it holds a row's number, and that number."""
    for i in loop(count):
        position = positions.of(FLOATS[8])[i]
        inside = (position >= 0.0) & (position < limit.as_float(8))
        yield i, inside, position.cast("fptosi", INTEGER)


def take(arrays: list[Memory], settings: Memory, single: bool) -> None:
    """out[i] = a[positions[i]], or zeros if there is no such row. A `single` row is one number."""
    (out, a, positions, _), (count, limit, width) = arrays, settings.first(3)
    width, lanes = (width.like(1), 1) if single else (width, out.lanes)
    for i, inside, row in _rows(positions, count, limit):
        for start, mask in lines(width, lanes):
            line = Variable(out.filled(0.0, lanes))
            with when(inside):
                line.set((a + row * width + start).load(mask, lanes))
            (out + i * width + start).store(line.get(), mask)


def put(arrays: list[Memory], settings: Memory, single: bool) -> None:
    """Zeros, and then out[positions[i]] += a[i], if there is such a row."""
    (out, a, positions, _), (count, limit, width) = arrays, settings.first(3)
    width, lanes = (width.like(1), 1) if single else (width, out.lanes)
    for start, mask in lines(limit * width, out.lanes):
        (out + start).store(out.filled(0.0), mask)
    for i, inside, row in _rows(positions, count, limit):
        with when(inside):
            for start, mask in lines(width, lanes):
                target, term = out + row * width + start, (a + i * width + start).load(mask, lanes)
                target.store(target.load(mask, lanes) + term, mask)
