"""Kernels that work element by element, on rows of numbers."""

from collections.abc import Iterator
from itertools import product

from .arithmetic import ARITHMETIC, ONE_AT_A_TIME, OPERAND_COUNTS, SERIES, Formula
from .control_flow import ABREAST, groups_of_lines, lines, loop, return_if
from .host import CACHE_LINE, LINE
from .staging import FLOATS, INTEGER, Memory, Variable

FORMULAS = {**ARITHMETIC, "copy": lambda x: x}


def by_lines(arrays: list[Memory], settings: Memory, name: str, steps: tuple[int, ...]) -> None:
    """Along a row, each operand takes a step of 1, or of 0 if it is broadcast."""
    rows, count, *downs = settings.first(6)
    # A long formula takes several lines at once, so that each step has others to overlap with.
    # A short one takes a cache line, so that counting does not take longer than the arithmetic.
    abreast = ABREAST if name in SERIES else CACHE_LINE // LINE
    for row in loop(rows):
        out, *inputs = (array + row * down for array, down in zip(arrays, downs, strict=True))
        fixed = {i: inputs[i][0] for i, step in enumerate(steps) if not step}
        for start, number, mask in groups_of_lines(count, out.lanes, abreast):
            lanes = number * out.lanes
            values = [
                (inputs[i] + start).load(mask, lanes) if step else fixed[i].spread(lanes)
                for i, step in enumerate(steps)
            ]
            (out + start).store(FORMULAS[name](*values), mask)


def by_numbers(arrays: list[Memory], settings: Memory, name: str) -> None:
    """One number at a time, so each array can take any step."""
    rows, count, *strides = settings.first(10)
    for row in loop(rows):
        for column in loop(count):
            out, *inputs = (
                array + row * strides[i] + column * strides[4 + i] for i, array in enumerate(arrays)
            )
            out[0] = FORMULAS[name](*(x[0] for x in inputs[: OPERAND_COUNTS.get(name, 1)]))


def line_variants() -> Iterator[tuple[str, tuple[int, ...]]]:
    for name in FORMULAS:
        for steps in product((0, 1), repeat=OPERAND_COUNTS.get(name, 1)):
            if name not in ONE_AT_A_TIME and (any(steps) or name == "copy"):
                yield name, steps


NUMBER_VARIANTS = [(name,) for name in (*ONE_AT_A_TIME, "copy", "add")]


def convert(arrays: list[Memory], settings: Memory, from_integers: bool) -> None:
    """From int64, or from the other kind of float."""
    out = arrays[0]
    source = arrays[1].of(INTEGER if from_integers else FLOATS[12 - out.size])
    lanes = min(out.lanes, source.lanes)
    for start, mask in lines(settings[0], lanes):
        (out + start).store((source + start).load(mask, lanes).as_float(out.size), mask)


#: For each kind of check: what is wrong with a number, and one that passes.
CHECKS: dict[str, tuple[Formula, float]] = {
    "true": (lambda x: x.equals(0.0), 1.0),
    "finite": (lambda x: (x - x).differs(0.0), 0.0),
}


def check(arrays: list[Memory], settings: Memory, kind: str) -> None:
    """Stop the machine if any number fails."""
    numbers, (is_wrong, harmless) = arrays[1], CHECKS[kind]
    lanes = CACHE_LINE // numbers.size
    failed = Variable(numbers.filled(0.0, lanes).differs(0.0))
    for start, mask in lines(settings[0], lanes):
        failed.set(failed.get() | is_wrong((numbers + start).load(mask, lanes, harmless)))
    return_if(failed.get().anywhere())
