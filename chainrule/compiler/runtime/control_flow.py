"""Loops and branches for kernels.

`for i in loop(n)` and `with when(test)` are a loop and a branch in the machine. Python's own `for`
and `if` only decide what is written.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager

from llvmlite import ir

from .staging import INDEX, INTEGER, Mask, Number, Variable

#: How many lines or sums a kernel works on side by side, so that none waits for the one before.
ABREAST = 4


def when(test: Number) -> AbstractContextManager[None]:
    branch: AbstractContextManager[None] = test.builder.if_then(test.value)
    return branch


def return_if(test: Number, result: Number | int = 1) -> None:
    with when(test):
        test.builder.ret(result.value if isinstance(result, Number) else INTEGER(result))


def loop(stop: Number, step: Number | int = 1, start: Number | int = 0) -> Iterator[Number]:
    """`range(start, stop, step)`. LLVM is asked to leave it as written, which compiles sooner."""
    builder, module = stop.builder, stop.builder.module
    counter, test = Variable(stop.like(start)), builder.append_basic_block()
    builder.branch(test)
    builder.position_at_end(test)
    with when((index := counter.get()) < stop):
        yield index
        counter.set(index + step)
        hints = ["llvm.loop.unroll.disable"], ["llvm.loop.isvectorized", INDEX(1)]
        settings = module.add_metadata([f"{builder.function.name} {test.name}"])
        settings.operands = (settings, *map(module.add_metadata, hints))  # LLVM's form for these.
        builder.branch(test).set_metadata("llvm.loop", settings)


def cases(choice: Number, count: int) -> Iterator[int]:
    """A branch for each number below `count`. The machine takes the one that `choice` holds."""
    builder = choice.builder
    done = builder.append_basic_block()
    switch = builder.switch(choice.value, done)
    for case in range(count):
        switch.add_case(case, block := builder.append_basic_block())
        builder.position_at_end(block)
        yield case
        builder.branch(done)
    builder.position_at_end(done)


def first_lanes(count: Number, lanes: int) -> Number:
    """The mask of the first `count` lanes."""
    places = count.new(ir.VectorType(INDEX, lanes)(list(range(lanes))))
    return places < count.cast("trunc", INDEX).spread(lanes)


def lines(count: Number, lanes: int, start: Number | int = 0) -> Iterator[tuple[Number, Mask]]:
    """The start of each whole line among `count` numbers, and then of the rest, with its mask."""
    whole = count & -lanes
    for index in loop(whole, lanes, start):
        yield index, None
    if lanes > 1:
        with when(whole < count):
            yield whole, first_lanes(count - whole, lanes)


def groups_of_lines(count: Number, lanes: int, most: int) -> Iterator[tuple[Number, int, Mask]]:
    """As `lines`, but `most` lines at a time while there are so many. Says how many each time."""
    grouped = count & -(most * lanes) if most > 1 else count.like(0)
    for start in loop(grouped, most * lanes) if most > 1 else ():
        yield start, most, None
    for start, mask in lines(count, lanes, grouped):
        yield start, 1, mask
