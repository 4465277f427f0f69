"""Writing machine code in Python.

A kernel is a Python function that runs once, while numba compiles the machine. Its arguments are
`Number`s and `Memory`, whose operators compute nothing: each one writes an instruction for LLVM.
Loops and branches are in `control_flow`.

A *line* is as many floats as one vector register holds. Each of them is a *lane*.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from .host import LINE

INTEGER, INDEX, BYTE = ir.IntType(64), ir.IntType(32), ir.IntType(8)
FLOATS = {4: ir.FloatType(), 8: ir.DoubleType()}  # By their size in bytes.
Method = Callable[["Number", "Number | float"], "Number"]


def _operator(on_floats: str, on_integers: str, *sign: str, reflected: bool = False) -> Method:
    def method(self: "Number", other: "Number | float") -> "Number":
        write = getattr(self.builder, on_floats if self.is_float else on_integers)
        pair = self.value, self.like(other).value
        return self.new(write(*sign, *(pair[::-1] if reflected else pair)))

    return method


def _comparison(sign: str) -> Method:
    return _operator("fcmp_unordered" if sign == "!=" else "fcmp_ordered", "icmp_signed", sign)


class Number:
    """An integer, a float or a truth value that the machine will hold; or a line of them."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value
        self.lanes: int = getattr(value.type, "count", 1)
        self.kind = getattr(value.type, "element", value.type)
        self.is_float = self.kind in FLOATS.values()

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", reflected=True)
    __and__, __or__ = _operator("", "and_"), _operator("", "or_")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __neg__(self) -> "Number":
        return self.new(self.builder.fneg(self.value))

    def __abs__(self) -> "Number":
        return self.intrinsic("fabs")

    def __bool__(self) -> bool:
        raise TypeError("a kernel branches with `when` or `where`, and not with `if`")

    @property
    def limits(self) -> "np.finfo[Any]":
        return np.finfo(np.float32 if self.kind == FLOATS[4] else np.float64)

    def new(self, value: ir.Value) -> "Number":
        return Number(self.builder, value)

    def like(self, other: "Number | float") -> "Number":
        """`other`; a Python number is given this one's type."""
        if isinstance(other, Number):
            return other
        one = self.kind(float(other) if self.is_float else other)
        return self.new(self.value.type([one] * self.lanes) if self.lanes > 1 else one)

    def cast(self, how: str, kind: ir.Type) -> "Number":
        """Each lane as a `kind`, by the LLVM instruction `how`."""
        return self.new(getattr(self.builder, how)(self.value, _line_of(kind, self.lanes)))

    def as_float(self, size: int) -> "Number":
        how = "sitofp" if not self.is_float else "fpext" if size == 8 else "fptrunc"
        return self.cast(how, FLOATS[size])

    def bits(self) -> "Number":
        return self.cast("bitcast", ir.IntType(self.limits.bits))

    def with_bits(self, bits: "Number") -> "Number":
        """The float of this one's type that `bits` spell."""
        return bits.cast("bitcast", self.kind)

    def call(self, name: str, *others: "Number | float") -> "Number":
        values = [self.value, *(self.like(other).value for other in others)]
        return self.new(_call(self.builder, name, self.value.type, values))

    def intrinsic(self, name: str, *others: "Number | float") -> "Number":
        return self.call(f"llvm.{name}.{_suffix(self.value.type)}", *others)

    def times_plus(self, factor: "Number | float", term: "Number | float") -> "Number":
        """self·factor + term, with a single rounding where the processor can do that."""
        return self.intrinsic("fmuladd", factor, term)

    def shuffled(self, other: "Number", lanes: Sequence[int]) -> "Number":
        """The chosen lanes, out of this line's followed by the other's."""
        chosen = ir.VectorType(INDEX, len(lanes))(list(lanes))
        return self.new(self.builder.shuffle_vector(self.value, other.value, chosen))

    def spread(self, lanes: int) -> "Number":
        """This number in every lane of a line."""
        if lanes == 1:
            return self
        empty = _line_of(self.kind, lanes)(ir.Undefined)
        line = self.new(self.builder.insert_element(empty, self.value, INDEX(0)))
        return line.shuffled(line, [0] * lanes)

    def lane(self, index: int) -> "Number":
        return self.new(self.builder.extract_element(self.value, INDEX(index)))

    def anywhere(self) -> "Number":
        """Whether any lane is true."""
        return self.new(self.builder.bitcast(self.value, ir.IntType(self.lanes))).differs(0)


#: The only lanes that may be touched, or None for all.
Mask = Number | None


class Memory:
    """The numbers that start at an address."""

    def __init__(self, address: Number, kind: ir.Type) -> None:
        self.builder, self.kind = address.builder, kind
        self.address = address
        self.size: int = {FLOATS[4]: 4, FLOATS[8]: 8}.get(kind) or kind.width // 8
        self.lanes = LINE // self.size

    def __add__(self, offset: Number | int) -> "Memory":
        offset = offset.value if isinstance(offset, Number) else INTEGER(offset)
        moved = self.builder.gep(self.pointer(), [offset])
        return Memory(Number(self.builder, moved), self.kind)

    def __getitem__(self, index: Number | int) -> Number:
        return (self + index).load(lanes=1)

    def __setitem__(self, index: Number | int, number: Number) -> None:
        (self + index).store(number)

    def first(self, count: int) -> list[Number]:
        return [self[index] for index in range(count)]

    def of(self, kind: ir.Type) -> "Memory":
        return Memory(self.address, kind)

    def filled(self, number: float, lanes: int = 0) -> Number:
        """A line of this memory's type, with `number` in every lane."""
        return Number(self.builder, self.kind(number)).spread(lanes or self.lanes)

    def load(self, mask: Mask = None, lanes: int = 0, fill: float = 0) -> Number:
        lanes = mask.lanes if mask is not None else lanes or self.lanes
        pointer, line = self.pointer(lanes), _line_of(self.kind, lanes)
        if mask is None:
            return Number(self.builder, self.builder.load(pointer, align=1))
        values = [pointer, INDEX(1), mask.value, line([self.kind(fill)] * lanes)]
        name = f"llvm.masked.load.{_suffix(line)}.p0{_suffix(line)}"
        return mask.new(_call(self.builder, name, line, values))

    def store(self, line: Number, mask: Mask = None) -> None:
        pointer, suffix = self.pointer(line.lanes), _suffix(line.value.type)
        if mask is None:
            self.builder.store(line.value, pointer, align=1)
        else:
            values = [line.value, pointer, INDEX(1), mask.value]
            _call(self.builder, f"llvm.masked.store.{suffix}.p0{suffix}", ir.VoidType(), values)

    def pointer(self, lanes: int = 1) -> ir.Value:
        cast = self.builder.inttoptr if self.address.kind == INTEGER else self.builder.bitcast
        return cast(self.address.value, _line_of(self.kind, lanes).as_pointer())


class Variable:
    """A number that a loop or a branch changes."""

    def __init__(self, first: Number) -> None:
        self.builder = first.builder
        self.place = cgutils.alloca_once(self.builder, first.value.type)
        self.set(first)

    def get(self) -> Number:
        return Number(self.builder, self.builder.load(self.place))

    def set(self, number: Number) -> None:
        self.builder.store(number.value, self.place)


def scratch(like: Memory, lines: int) -> Memory:
    """Lines of zeros that last until the kernel returns."""
    block = ir.ArrayType(_line_of(like.kind, like.lanes), lines)
    place = cgutils.alloca_once_value(like.builder, block(None))
    return Memory(Number(like.builder, place), like.kind)


def where(test: Number, a: Number | float, b: Number | float) -> Number:
    """`a` where the test holds, else `b`. One of them may be a Python number."""
    typed = a if isinstance(a, Number) else b
    assert isinstance(typed, Number)
    return test.new(test.builder.select(test.value, typed.like(a).value, typed.like(b).value))


def at_most(x: Number, limit: Number | float) -> Number:
    """A nan stays a nan."""
    return where(x > limit, limit, x)


def call_c(builder: ir.IRBuilder, name: str, *arguments: Number) -> Number:
    """A function of C that takes addresses and integers, and gives one or nothing."""
    values = [
        x.value if x.kind == INTEGER else builder.ptrtoint(x.value, INTEGER) for x in arguments
    ]
    return Number(builder, _call(builder, name, INTEGER, values))


def _line_of(kind: ir.Type, lanes: int) -> ir.Type:
    return ir.VectorType(kind, lanes) if lanes > 1 else kind


def _suffix(kind: ir.Type) -> str:
    """How the name of an LLVM intrinsic spells a type."""
    is_line = isinstance(kind, ir.VectorType)
    return f"v{kind.count}{kind.element.intrinsic_name}" if is_line else str(kind.intrinsic_name)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, values: Sequence[ir.Value]) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)
