"""The kernel for scalar arithmetic."""

from .arithmetic import ARITHMETIC, NAMES, OPERAND_COUNTS
from .control_flow import ABREAST, cases, loop
from .staging import INDEX, INTEGER, Memory, Number, Variable

#: The code of a sum of products, after those of the arithmetic.
SUM = len(NAMES)


def tape(arrays: list[Memory], settings: Memory) -> None:
    """Cell i is made from the cells a[i], b[i] and c[i], in runs of one kind of instruction.

    A sum starts from the cell c[i], and adds the products of the next pairs of cells in `factors`.
    """
    cells, (count, *addresses) = arrays[0], settings.first(6)
    runs, factors, *operands = (Memory(address, INDEX) for address in addresses)

    def cell(table: Memory, index: Number | int) -> Number:
        return cells[table[index].cast("zext", INTEGER)]

    def add_up(first: Number, together: int, pairs: Memory, terms: Number) -> None:
        totals = [Variable(cell(operands[2], first + i)) for i in range(together)]
        for term in loop(terms):
            for i, total in enumerate(totals):
                both = pairs.of(INTEGER)[i * terms + term]  # One read, for two positions.
                product = cells[both & 0xFFFFFFFF] * cells[both >> 32]
                total.set(product + total.get())
        for i, total in enumerate(totals):
            cells[first + i] = total.get()

    for run in loop(count):
        code, start, stop, terms, pair = (
            x.cast("zext", INTEGER) for x in (runs + 5 * run).first(5)
        )
        for case in cases(code, SUM + 1):
            if case == SUM:
                split = stop - ((stop - start) & (ABREAST - 1))
                for begin, end, together in (start, split, ABREAST), (split, stop, 1):
                    for i in loop(end, together, begin):
                        add_up(i, together, factors + 2 * (pair + (i - start) * terms), terms)
            else:
                used = operands[: OPERAND_COUNTS[NAMES[case]]]
                for i in loop(stop, start=start):
                    cells[i] = ARITHMETIC[NAMES[case]](*(cell(table, i) for table in used))
