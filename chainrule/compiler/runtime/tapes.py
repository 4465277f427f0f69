"""The kernel for scalar arithmetic."""

from .arithmetic import ARITHMETIC, NAMES, OPERAND_COUNTS
from .staging import INDEX, INTEGER, Memory, cases, loop


def tape(arrays: list[Memory], settings: Memory) -> None:
    """Cell i is made from the cells a[i], b[i] and c[i], in runs of one kind of instruction."""
    cells, (count, *addresses) = arrays[0], settings.first(5)
    runs, *operands = (Memory(address, INDEX) for address in addresses)
    for run in loop(count):
        code, start, stop = (x.cast("zext", INTEGER) for x in (runs + 3 * run).first(3))
        for case in cases(code, len(NAMES)):
            used = operands[: OPERAND_COUNTS[NAMES[case]]]
            for i in loop(stop, start=start):
                cells[i] = ARITHMETIC[NAMES[case]](
                    *(cells[x[i].cast("zext", INTEGER)] for x in used)
                )
