"""A small virtual machine, compiled by numba once and then cached on disk.

A program is data for this machine, so no graph ever waits for LLVM. The machine knows arithmetic,
and nothing of ops or derivatives.
"""

# mypy: allow-untyped-decorators, allow-untyped-calls

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import elementwise, moves, products, reductions, tapes
from .host import cached_njit, check_layout
from .staging import BYTE, FLOATS, INTEGER, Memory, Number, Variable, loop, when

Kernel = Callable[..., Number | None]
#: Each kernel, and the variants of it that are compiled. It takes its result and three operands,
#: its settings, and the variant. If it returns true, the machine stops.
VARIANTS: dict[Kernel, list[Any]] = {
    elementwise.by_lines: list(elementwise.line_variants()),
    elementwise.by_numbers: elementwise.NUMBER_VARIANTS,
    elementwise.convert: [()],
    elementwise.check: [(kind,) for kind in elementwise.CHECKS],
    products.product: products.VARIANTS,
    reductions.short_rows: reductions.VARIANTS,
    reductions.long_rows: reductions.VARIANTS,
    reductions.columns: reductions.VARIANTS,
    moves.transpose: [()],
    moves.take: [(False,), (True,)],
    moves.put: [(False,), (True,)],
}
KERNELS = [
    *((kernel, size, x) for kernel in VARIANTS for x in VARIANTS[kernel] for size in FLOATS),
    (tapes.tape, 8, ()),
]
#: By the kernel, the bytes per number, and the variant.
CODES = {kernel: code for code, kernel in enumerate(KERNELS)}
STOP = -1

#: An instruction is a row of integers. First come its code, how often it repeats, and the address
#: of a table that says how far each array has moved in each repeat. Then come an (array, offset)
#: pair for the result and for each of three operands, and the kernel's settings.
ARRAYS, SETTINGS, WIDTH = 3, 11, 21

#: Where a tuple keeps its items, and where an array keeps the address of its numbers (as NumPy's
#: C interface specifies). Asking Python for each address would take longer than a small step does.
ITEMS_FIELD, DATA_FIELD = tuple.__basicsize__, object.__basicsize__
check_layout(ITEMS_FIELD, DATA_FIELD)

FIRST_USE = "chainrule is building its compiler for this computer. This takes some seconds, once."
SIGNATURE = ir.FunctionType(ir.IntType(1), [cgutils.voidptr_t] * 5)


def _written(module: ir.Module, kernel: Kernel, size: int, variant: tuple[Any, ...]) -> ir.Function:
    """One variant of a kernel, as a function in LLVM's language."""
    name = "_".join(map(str, [kernel.__name__, *variant, size]))
    function = ir.Function(module, SIGNATURE, "".join(x for x in name if x.isalnum() or x == "_"))
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    *arrays, settings = (Number(builder, argument) for argument in function.args)
    stops = kernel([Memory(x, FLOATS[size]) for x in arrays], Memory(settings, INTEGER), *variant)
    builder.ret(cgutils.false_bit if stops is None else stops.value)
    return function


def _locate(arrays: Memory, number: Number, offset: Number) -> Number:
    """An address: within one of the arrays of this call, or for number −1 the offset itself."""
    address = Variable(offset)
    with when(number >= 0):
        address.set(Memory(arrays[number] + DATA_FIELD, INTEGER)[0] + offset)
    return address.get()


def _interpret(program: Number, first: Number, tuple_id: Number) -> Number:
    builder, arrays = program.builder, Memory(tuple_id + ITEMS_FIELD, INTEGER)
    kernels = ir.Constant.literal_array([_written(builder.module, *kernel) for kernel in KERNELS])
    table = cgutils.global_constant(builder.module, "kernels", kernels)
    last = Variable(first.like(sys.maxsize))
    done = builder.append_basic_block()

    def stop_if(test: Number, position: Number) -> None:
        with when(test):
            last.set(position)
            builder.branch(done)

    for position in loop(last.get(), start=first):
        row = Memory(program, INTEGER) + position * WIDTH
        code, repeats, moved = row.first(ARRAYS)
        stop_if(code.equals(STOP), position)
        kernel = builder.load(builder.gep(table, [INTEGER(0), code.value]))
        starts = [_locate(arrays, *(row + ARRAYS + 2 * i).first(2)) for i in range(4)]
        for repeat in loop(repeats):
            shifts = (Memory(moved, INTEGER) + 4 * repeat).first(4)
            given = [Memory(x + shift, BYTE) for x, shift in zip(starts, shifts, strict=True)]
            pointers = [memory.of(BYTE).pointer() for memory in (*given, row + SETTINGS)]
            stop_if(position.new(builder.call(kernel, pointers)), position)
    builder.unreachable()
    builder.position_at_end(done)
    return last.get()


@intrinsic
def _machine(typing: Any, program: Any, first: Any, tuple_id: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        print(FIRST_USE, file=sys.stderr, flush=True)  # With a cache, numba never gets here.
        return _interpret(*(Number(builder, value) for value in values)).value

    return types.int64(types.int64, types.int64, types.int64), write


@cached_njit("int64(int64, int64, int64)")
def run(program: int, position: int, tuple_id: int) -> Any:
    """Run from `position` up to a call to Python or a failed check, and say where that is.

    `tuple_id` is the `id` of a tuple of the arrays that go into and out of this call.
    """
    return _machine(program, position, tuple_id)  # type: ignore[call-arg]


@cached_njit("int64[::1](int64[:, ::1], int64[::1], int64)")
def levels(operands: Any, wanted: Any, first: int) -> Any:
    """For cells in an order that can run: each one's depth, or −1 if no wanted cell needs it.

    The cells before `first` are given, and have depth 0.
    """
    depth = np.empty(len(operands), np.int64)
    for cell in range(len(operands)):
        depth[cell] = 0 if cell < first else -1
    for cell in wanted:
        depth[cell] = 0
    for cell in range(len(operands) - 1, first - 1, -1):
        if depth[cell] == 0:
            for k in range(3):
                depth[operands[cell, k]] = 0
    for cell in range(first, len(operands)):
        if depth[cell] == 0:
            for k in range(3):
                depth[cell] = max(depth[cell], depth[operands[cell, k]] + 1)
    return depth
