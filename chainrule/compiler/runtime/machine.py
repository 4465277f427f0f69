"""A small virtual machine, compiled by numba once and then cached on disk.

A program is data for this machine, so no graph ever waits for LLVM. The machine knows arithmetic,
and nothing of ops or derivatives.
"""

# mypy: allow-untyped-decorators, allow-untyped-calls

import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import (
    element_kernels,
    move_kernels,
    object_checks,
    product_kernels,
    reduction_kernels,
    tape_kernels,
)
from .control_flow import loop, return_if, when
from .host import DATA, cached_njit, check_layout
from .staging import BYTE, FLOATS, INTEGER, Memory, Number, Variable

Kernel = Callable[..., None]
#: Each kernel, and the variants of it that are compiled. It takes its result and three operands,
#: its settings, and the variant. If it returns early, the machine stops.
VARIANTS: dict[Kernel, list[Any]] = {
    element_kernels.by_lines: list(element_kernels.line_variants()),
    element_kernels.by_numbers: element_kernels.NUMBER_VARIANTS,
    element_kernels.convert: [(False,), (True,)],
    element_kernels.check: [(kind,) for kind in element_kernels.CHECKS],
    product_kernels.product: product_kernels.VARIANTS,
    reduction_kernels.short_rows: reduction_kernels.VARIANTS,
    reduction_kernels.long_rows: reduction_kernels.VARIANTS,
    reduction_kernels.columns: reduction_kernels.VARIANTS,
    move_kernels.transpose: [()],
    move_kernels.take: [(False,), (True,)],
    move_kernels.put: [(False,), (True,)],
}
KERNELS = [
    *((kernel, size, x) for kernel in VARIANTS for x in VARIANTS[kernel] for size in FLOATS),
    (tape_kernels.tape, 8, ()),
]
#: By the kernel, the bytes per number, and the variant.
CODES = {kernel: code for code, kernel in enumerate(KERNELS)}
STOP = -1

#: An instruction is a row of integers. First come its code, how often it repeats, and the address
#: of a table that says how far each array has moved in each repeat. Then come an (array, offset)
#: pair for the result and for each of three operands, and the kernel's settings.
ARRAYS, SETTINGS, WIDTH = 3, 11, 21

FIRST_USE = "chainrule is building its compiler for this computer. This takes some seconds, once."

check_layout()


def _written(module: ir.Module, name: str, types: list[ir.Type], write: Kernel) -> ir.Function:
    """A function in LLVM's language. It returns 0, unless `write` has it return sooner."""
    function = ir.Function(module, ir.FunctionType(INTEGER, types), re.sub(r"\W", "", name))
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    write(*(Number(builder, argument) for argument in function.args))
    builder.ret(INTEGER(0))
    return function


def _kernel(module: ir.Module, kernel: Kernel, size: int, variant: tuple[Any, ...]) -> ir.Function:
    def write(*addresses: Number) -> None:
        arrays = [Memory(address, FLOATS[size]) for address in addresses[:4]]
        kernel(arrays, Memory(addresses[4], INTEGER), *variant)

    name = "_".join(map(str, [kernel.__name__, *variant, size]))
    return _written(module, name, [BYTE.as_pointer()] * 5, write)


def _locate(arrays: Number, number: Number, offset: Number) -> Number:
    """An address: within one of the arrays of this call, or for number −1 the offset itself."""
    address = Variable(offset)
    with when(number >= 0):
        address.set(object_checks.field(object_checks.item(arrays, number), DATA) + offset)
    return address.get()


def _interpret(program: Number, first: Number, arrays: Number) -> None:
    print(FIRST_USE, file=sys.stderr, flush=True)  # With a cache, numba never gets here.
    builder = program.builder
    kernels = ir.Constant.literal_array([_kernel(builder.module, *kernel) for kernel in KERNELS])
    table = cgutils.global_constant(builder.module, "kernels", kernels)
    for position in loop(first.like(sys.maxsize), start=first):
        row = Memory(program, INTEGER) + position * WIDTH
        code, repeats, moved = row.first(ARRAYS)
        return_if(code.equals(STOP), position)
        kernel = builder.load(builder.gep(table, [INTEGER(0), code.value]))
        starts = [_locate(arrays, *(row + ARRAYS + 2 * i).first(2)) for i in range(4)]
        for repeat in loop(repeats):
            shifts = (Memory(moved, INTEGER) + 4 * repeat).first(4)
            given = [Memory(x + shift, BYTE) for x, shift in zip(starts, shifts, strict=True)]
            pointers = [memory.of(BYTE).pointer() for memory in (*given, row + SETTINGS)]
            return_if(position.new(builder.call(kernel, pointers)).differs(0), position)


def _for_numba(write: Kernel) -> Any:
    """`write` as a function that numba can call, with a tuple of integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = cgutils.unpack_tuple(builder, values[0])
        function = _written(builder.module, write.__name__, [INTEGER] * len(integers), write)
        return builder.call(function, integers)

    return intrinsic(lambda typing, integers: (types.int64(integers), generate))


_run = _for_numba(_interpret)
_arrays_differ = _for_numba(object_checks.arrays_differ)
_places_differ = _for_numba(object_checks.places_differ)


@cached_njit("int64(int64, int64, int64)")
def run(program: int, position: int, tuple_id: int) -> Any:
    """Run from `position` up to a call to Python or a failed check, and say where that is.

    `tuple_id` is the `id` of a tuple of the arrays that go into and out of this call.
    """
    return _run((program, position, tuple_id))


@cached_njit("int64(int64, int64)")
def arrays_differ(tuple_id: int, layouts: int) -> Any:
    return _arrays_differ((tuple_id, layouts))


@cached_njit("int64(int64)")
def places_differ(snapshot_id: int) -> Any:
    return _places_differ((snapshot_id,))


@cached_njit("int64[::1](int64[:, ::1], int64[::1], int64, boolean[::1])")
def levels(operands: Any, wanted: Any, first: int, inner: Any) -> Any:
    """For cells in an order that can run: each one's depth, or −1 if no wanted cell needs it.

    The cells before `first` are given, and have depth 0. An `inner` cell is part of a later one,
    and adds no depth.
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
                depth[cell] = max(depth[cell], depth[operands[cell, k]] + (not inner[cell]))
    return depth
