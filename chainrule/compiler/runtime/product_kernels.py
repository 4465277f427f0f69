"""The kernel for a small matrix product, where BLAS would take longer to set up than to work."""

from .control_flow import first_lanes, loop
from .host import LINE
from .staging import Memory, Variable, at_most

#: For each width of a block in lines, its height in rows. A block's sums must fit in the registers.
HEIGHTS = {64: {1: 8, 2: 8, 3: 8}, 32: {1: 8, 2: 6, 3: 4}, 16: {1: 8, 2: 4, 3: 3}}[LINE]
#: Lower blocks take the rows that are left over.
LOW = (2, 4)
VARIANTS = [
    (height, width, ragged)
    for width, tall in HEIGHTS.items()
    for height in (*(low for low in LOW if low < tall), tall)
    for ragged in (False, True)
]


def product(arrays: list[Memory], settings: Memory, height: int, width: int, ragged: bool) -> None:
    """a @ b + c, a block at a time. In all but `a`, the numbers of a row lie side by side.

    The columns are a multiple of `width` lines. If `ragged`, they are one block with a short line.
    """
    out, a, b, c = arrays
    rows, inner, columns, out_down, a_down, a_across, b_down, c_down = settings.first(8)
    starts = range(0, width * out.lanes, out.lanes)
    last = first_lanes(columns - starts[-1], out.lanes) if ragged else None
    parts = [(start, last if start == starts[-1] else None) for start in starts]
    for left in loop(columns, width * out.lanes):
        for top in loop(rows, height):
            block = [at_most(top + i, rows - 1) for i in range(height)]  # The last row repeats.
            a_rows = [a + row * a_down for row in block]
            sums = [[Variable(out.filled(0.0)) for _ in parts] for _ in block]
            for k in loop(inner):
                b_row = [(b + left + k * b_down + start).load(mask) for start, mask in parts]
                for a_row, totals in zip(a_rows, sums, strict=True):
                    factor = a_row[k * a_across].spread(out.lanes)
                    for line, total in zip(b_row, totals, strict=True):
                        total.set(factor.times_plus(line, total.get()))
            for row, totals in zip(block, sums, strict=True):
                for (start, mask), total in zip(parts, totals, strict=True):
                    term = (c + row * c_down + left + start).load(mask)
                    (out + row * out_down + left + start).store(total.get() + term, mask)
