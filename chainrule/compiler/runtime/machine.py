"""A small virtual machine, compiled by numba once and then cached on disk.

A program is data for this machine, so no graph ever waits for LLVM. The machine knows arithmetic,
and nothing of ops or derivatives. All jitted code stays in this one file and depends on no other,
because numba renews its cache only when the file that defines a function changes.
"""

# ruff: noqa: E701
# mypy: allow-untyped-decorators, allow-untyped-calls

import math
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .host import cached_njit, check_layout

# fmt: off
#: The instructions that work element by element, named after the ops that they carry out.
ARITHMETIC = (
    "add", "subtract", "multiply", "divide", "masked_product", "multiply_add", "negative",
    "abs", "sqrt", "sign", "step", "maximum", "minimum", "where",
    "less", "less_equal", "greater", "greater_equal", "equal", "not_equal",
    "power", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh", "arctan2", "erf",
    "normal_cdf",
)
NAMES = (*ARITHMETIC, "copy", "convert", "take", "put", "reduce", "matmul", "tape", "check", "call")
(
    ADD, SUBTRACT, MULTIPLY, DIVIDE, MASKED_PRODUCT, MULTIPLY_ADD, NEGATIVE,
    ABS, SQRT, SIGN, STEP, MAXIMUM, MINIMUM, WHERE,
    LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, NOT_EQUAL,
    POWER, EXP, EXPM1, LOG, LOG1P, SIN, COS, TAN, TANH, ARCTAN2, ERF, NORMAL_CDF,
    COPY, CONVERT, TAKE, PUT, REDUCE, MATMUL, TAPE, CHECK, CALL,
) = range(len(NAMES))
# fmt: on
CODES = {name: code for code, name in enumerate(NAMES)}

#: An instruction is a row of integers: its code, the bytes per number, an (array, offset) pair for
#: the result and for each of three operands, and then the settings of that kind of instruction.
SETTINGS, WIDTH = 10, 19
LINE = 64  # Bytes in a cache line.

#: Where a tuple keeps its items, and where an array keeps the address of its numbers (as NumPy's
#: C interface specifies). Asking Python for each address would take longer than a small step does.
ITEMS_FIELD, DATA_FIELD = tuple.__basicsize__, object.__basicsize__
check_layout(ITEMS_FIELD, DATA_FIELD)

OPTIONS: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
function: Any = njit(**OPTIONS)
inlined: Any = njit(**OPTIONS, forceinline=True)
low_level: Any = intrinsic


# Low-level operations that Python cannot express.


@low_level
def pointer(typing: Any, address: Any, example: Any) -> Any:
    """The memory at `address`, as numbers of the same type as `example`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(example)(types.int64, example), build


@low_level
def for_code(typing: Any, loop: Any, code: Any, arguments: Any) -> Any:
    """`loop(code, *arguments)`, with a copy of the loop for each code.

    In each copy the code is a constant, so the tests in `compute` vanish and the loop vectorises.
    """
    inner = typing.resolve_function_type(loop, (types.int64, *arguments), {})

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        unpacked, done = cgutils.unpack_tuple(builder, values[2]), builder.append_basic_block()
        cases = builder.switch(values[1], done)
        for known in map(values[1].type, range(len(ARITHMETIC))):
            cases.add_case(known, block := builder.append_basic_block())
            builder.position_at_end(block)
            context.get_function(loop, inner)(builder, [known, *unpacked])
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(loop, types.int64, arguments), build


class Line(types.Type):
    """One cache line of floats, which the processor holds in its vector registers."""

    def __init__(self, number: Any) -> None:
        super().__init__(f"Line({number})")
        scalar = ir.FloatType() if number == types.float32 else ir.DoubleType()
        self.vector = ir.VectorType(scalar, 8 * LINE // number.bitwidth)


register_model(Line)(lambda owner, line: models.PrimitiveModel(owner, line, line.vector))


@low_level
def load(typing: Any, numbers: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        line = signature.return_type.vector.as_pointer()
        return builder.load(builder.bitcast(builder.gep(values[0], values[1:]), line), align=1)

    return Line(numbers.dtype)(numbers, types.int64), build


@low_level
def store(typing: Any, line: Any, numbers: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = builder.bitcast(builder.gep(values[1], values[2:]), line.vector.as_pointer())
        builder.store(values[0], place, align=1)

    return types.void(line, numbers, types.int64), build


@low_level
def add_multiple(typing: Any, total: Any, number: Any, line: Any) -> Any:
    """total + number × line."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        repeated, fusing = line.vector(None), ["contract"]
        for lane in range(line.vector.count):
            repeated = builder.insert_element(repeated, values[1], cgutils.int32_t(lane))
        return builder.fadd(
            values[0], builder.fmul(repeated, values[2], flags=fusing), flags=fusing
        )

    return line(line, number, line), build


# What the instructions mean.


# fmt: off
@inlined
def compute(code: int, a: Any, b: Any, c: Any) -> Any:
    zero, one = type(a)(0), type(a)(1)  # Bare literals would turn float32 into float64.
    if code == ADD: return a + b
    if code == SUBTRACT: return a - b
    if code == MULTIPLY: return a * b
    if code == DIVIDE: return a / b
    if code == MASKED_PRODUCT: return a * b if (a != zero) & (b != zero) else zero
    if code == MULTIPLY_ADD: return a * b + c
    if code == NEGATIVE: return -a
    if code == ABS: return abs(a)
    if code == SQRT: return math.sqrt(a)
    if code == SIGN: return one if a > zero else -one if a < zero else abs(a)
    if code == STEP: return one if a >= zero else zero if a < zero else a
    if code == MAXIMUM: return a if (a > b) | (a != a) else b
    if code == MINIMUM: return a if (a < b) | (a != a) else b
    if code == WHERE: return b if a != zero else c
    if code == LESS: return one if a < b else zero
    if code == LESS_EQUAL: return one if a <= b else zero
    if code == GREATER: return one if a > b else zero
    if code == GREATER_EQUAL: return one if a >= b else zero
    if code == EQUAL: return one if a == b else zero
    if code == NOT_EQUAL: return one if a != b else zero
    if code == POWER: return a**b
    if code == EXP: return math.exp(a)
    if code == EXPM1: return math.expm1(a)
    if code == LOG: return math.log(a)
    if code == LOG1P: return math.log1p(a)
    if code == SIN: return math.sin(a)
    if code == COS: return math.cos(a)
    if code == TAN: return math.tan(a)
    if code == TANH: return math.tanh(a)
    if code == ARCTAN2: return math.atan2(a, b)
    if code == ERF: return math.erf(a)
    return type(a)(0.5 * math.erfc(-a / math.sqrt(2.0)))
# fmt: on


@inlined
def each_element(code: int, count: int, out: Any, a: Any, b: Any, c: Any) -> None:
    for i in range(count):
        out[i] = compute(code, a[i], b[i], c[i])


@inlined
def each_cell(code: int, start: int, stop: int, cells: Any, a: Any, b: Any, c: Any) -> None:
    for i in range(start, stop):
        cells[i] = compute(code, cells[a[i]], cells[b[i]], cells[c[i]])


@function
def tape(settings: Any) -> None:
    """Scalar arithmetic. Cell i is made from the cells a[i], b[i] and c[i], in runs of one code."""
    index = np.uint32(0)
    cells, runs = pointer(settings[0], 0.0), pointer(settings[1], index)
    a, b, c = pointer(settings[2], index), pointer(settings[3], index), pointer(settings[4], index)
    for run in range(settings[5]):
        start, stop = np.int64(runs[3 * run + 1]), np.int64(runs[3 * run + 2])
        for_code(each_cell, np.int64(runs[3 * run]), (start, stop, cells, a, b, c))


@inlined
def copy(out: Any, a: Any, settings: Any) -> None:
    """Lay out a strided view of up to three axes as a dense array."""
    rows, count, stride = settings[1], settings[2], settings[5]
    for i in range(settings[0]):
        for j in range(rows):
            target, source = (i * rows + j) * count, i * settings[3] + j * settings[4]
            if stride == 0:
                repeated = a[source]
                for k in range(count):
                    out[target + k] = repeated
            elif stride == 1:
                for k in range(count):
                    out[target + k] = a[source + k]
            else:
                for k in range(count):
                    out[target + k] = a[source + k * stride]


@inlined
def fold(code: int, out: Any, a: Any, before: int, length: int, after: int) -> None:
    """Reduce the middle axis of a (before, length, after) array."""
    for i in range(before):
        start = i * length * after
        if after == 1:
            total = np.float64(a[start])
            for j in range(1, length):
                total = compute(code, total, np.float64(a[start + j]), total)
            out[i] = total
            continue
        for k in range(after):
            out[i * after + k] = a[start + k]
        for j in range(1, length):
            for k in range(after):
                value = a[start + j * after + k]
                out[i * after + k] = compute(code, out[i * after + k], value, value)


@function
def matmul(out: Any, a: Any, b: Any, spare: Any, settings: Any) -> None:
    """A small product, four rows by one line of columns at a time. BLAS takes longer to set up.

    `spare` holds a line of zeros, four lines for results, and a line for each row of `b`.
    """
    rows, inner, columns, lanes = settings[0], settings[1], settings[2], settings[3]
    a_down, a_across, b_down, b_across = settings[4], settings[5], settings[6], settings[7]
    for first in range(0, columns, lanes):
        width = min(lanes, columns - first)
        panel, start, step = b, first, b_down
        if width < lanes or b_across != 1:  # Copy these columns to where they fill whole lines.
            panel, start, step = spare, 5 * lanes, lanes
            for j in range(width):
                for k in range(inner):
                    panel[start + k * lanes + j] = b[k * b_down + (first + j) * b_across]
        for i in range(0, rows, 4):
            height = min(4, rows - i)  # If rows run out, the last one is repeated.
            a0, a1 = i * a_down, (i + min(1, height - 1)) * a_down
            a2, a3 = (i + min(2, height - 1)) * a_down, (i + height - 1) * a_down
            sum0 = sum1 = sum2 = sum3 = load(spare, 0)
            for k in range(inner):
                line = load(panel, start + k * step)
                sum0 = add_multiple(sum0, a[a0 + k * a_across], line)
                sum1 = add_multiple(sum1, a[a1 + k * a_across], line)
                sum2 = add_multiple(sum2, a[a2 + k * a_across], line)
                sum3 = add_multiple(sum3, a[a3 + k * a_across], line)
            corner, whole = i * columns + first, height == 4 and width == lanes
            target, at, gap = (out, corner, columns) if whole else (spare, lanes, lanes)
            store(sum0, target, at)
            store(sum1, target, at + gap)
            store(sum2, target, at + 2 * gap)
            store(sum3, target, at + 3 * gap)
            for j in range(0 if whole else width):
                for row in range(height):
                    out[corner + row * columns + j] = spare[(1 + row) * lanes + j]


@function
def execute(code: int, at: Any, settings: Any, zero: Any) -> bool:
    """One instruction, on numbers of the type of `zero`. False means that a check failed."""
    out, a, b = pointer(at[0], zero), pointer(at[1], zero), pointer(at[2], zero)
    count = settings[0]
    if code < COPY:
        for_code(each_element, code, (count, out, a, b, pointer(at[3], zero)))
    elif code == COPY:
        copy(out, a, settings)
    elif code == CONVERT:
        single, double = pointer(at[1], np.float32(0)), pointer(at[1], 0.0)
        for i in range(count):
            out[i] = single[i] if settings[1] == 4 else double[i]
    elif code == TAKE:  # Every position is tested, so that no input can reach stray memory.
        positions = pointer(at[2], 0.0)
        for i in range(count):
            out[i] = a[int(positions[i])] if 0 <= positions[i] < settings[1] else zero
    elif code == PUT:
        positions = pointer(at[2], 0.0)
        for i in range(settings[1]):
            out[i] = zero
        for i in range(count):
            if 0 <= positions[i] < settings[1]:
                out[int(positions[i])] += a[i]
    elif code == REDUCE:
        if settings[3] == ADD:
            fold(ADD, out, a, count, settings[1], settings[2])
        else:
            fold(settings[3] & 15, out, a, count, settings[1], settings[2])
    elif code == MATMUL:
        matmul(out, a, b, pointer(settings[8], zero), settings)
    elif code == CHECK and settings[1]:  # Is every number finite? One test at the end vectorises.
        finite = True
        for i in range(count):
            finite &= a[i] - a[i] == zero
        return finite
    elif code == CHECK:
        for i in range(count):
            if a[i] == zero:
                return False
    return True


@function
def locate(arrays: Any, number: int, offset: int) -> Any:
    """An address: within one of the arrays of this call, or for number −1 the offset itself."""
    return offset if number < 0 else pointer(arrays[number] + DATA_FIELD, offset)[0] + offset


@cached_njit("int64(int64, int64, int64)", error_model="numpy")
def run(program: int, position: int, tuple_id: int) -> int:
    """Run from `position` up to a call to Python or a failed check, and say where that is.

    `tuple_id` is the `id` of a tuple of the arrays that go into and out of this call.
    """
    arrays = pointer(tuple_id + ITEMS_FIELD, tuple_id)
    while True:
        start = program + 8 * WIDTH * position
        row, settings = pointer(start, start), pointer(start + 8 * SETTINGS, start)
        at = (
            locate(arrays, row[2], row[3]),
            locate(arrays, row[4], row[5]),
            locate(arrays, row[6], row[7]),
            locate(arrays, row[8], row[9]),
        )
        if row[0] == CALL:
            return position
        if row[0] == TAPE:
            tape(settings)
        elif row[1] == 4:
            if not execute(row[0], at, settings, np.float32(0)):
                return position
        elif not execute(row[0], at, settings, 0.0):
            return position
        position += 1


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
