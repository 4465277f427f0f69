"""What a program is made of: instructions that read and write views of buffers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...autograd.ops.operands import Array, Shape
from .symbolic import Symbolic

Loops = tuple[tuple[int, int], ...]


@dataclass(eq=False)
class Buffer:
    """A block of numbers."""

    size: int
    dtype: np.dtype[Any]
    name: str = ""
    data: Array | None = None  # Memory that lasts from call to call.
    constant: bool = False
    port: int | None = None  # Its place among the arrays that go into and out of each call.
    labels: dict[int, str] = field(default_factory=dict)  # Names of single elements, by offset.

    @property
    def is_temporary(self) -> bool:
        return self.data is None and self.port is None


class View(Symbolic):
    """Part of a buffer, seen as an array. Offset and strides count elements.

    A *weak* view is a plain number: like a Python float, it does not affect a result's type.
    """

    __slots__ = ("_loops", "buffer", "offset", "shape", "strides", "weak")
    shape: Shape

    def __init__(
        self,
        builder: Any,
        buffer: Buffer,
        shape: Shape,
        offset: int = 0,
        strides: Shape | None = None,
        weak: bool = False,
    ) -> None:
        self.builder, self.buffer, self.shape, self.offset = builder, buffer, shape, offset
        self.strides = dense_strides(shape) if strides is None else strides
        self.weak = weak
        self._loops: Loops | None = None

    @property
    def dtype(self) -> Any:
        return None if self.weak else self.buffer.dtype

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for views of the same elements in the same arrangement."""
        return self.buffer, self.offset, self.shape, self.loops()

    @property
    def dense(self) -> bool:
        """Whether the elements lie side by side, in order."""
        loops = self.loops()
        return not loops or (len(loops) == 1 and loops[0][1] == 1)

    @property
    def order(self) -> list[int]:
        """The axes as they lie in memory, from the outermost. Size-1 and broadcast axes stay."""
        spans = [axis for axis, size in enumerate(self.shape) if size > 1 and self.strides[axis]]
        moved = dict(zip(spans, sorted(spans, key=lambda a: -abs(self.strides[a])), strict=True))
        return [moved.get(axis, axis) for axis in range(len(self.shape))]

    def transposed(self, order: Sequence[int]) -> "View":
        shape, strides = (tuple(x[axis] for axis in order) for x in (self.shape, self.strides))
        return View(self.builder, self.buffer, shape, self.offset, strides, self.weak)

    def broadcast(self, shape: Shape) -> "View":
        if shape == self.shape and not self.weak:
            return self
        own = [stride * (size > 1) for size, stride in zip(self.shape, self.strides, strict=True)]
        strides = (*[0] * (len(shape) - len(own)), *own)
        return View(self.builder, self.buffer, shape, self.offset, strides)

    def distinct(self) -> "View":
        """Without broadcasting: an axis along which the elements repeat gets length 1."""
        shape = tuple(n if step else 1 for n, step in zip(self.shape, self.strides, strict=True))
        return self.resized(shape)

    def resized(self, shape: Shape) -> "View":
        return View(self.builder, self.buffer, shape, self.offset, self.strides)

    def reshaped(self, shape: Shape) -> Any:
        """The same elements in another shape; or None, if that would need a copy."""
        if shape == self.shape:
            return self
        loops, strides = list(self.loops()), []
        for size in reversed(shape):
            count, stride = loops.pop() if size > 1 else (1, 0)
            if count % size:
                return None
            loops += [(count // size, stride * size)] * (count > size)
            strides.append(stride)
        return View(self.builder, self.buffer, shape, self.offset, tuple(strides[::-1]))

    def last_stride(self) -> int:
        """The stride of the last axis that has more than one element."""
        spans = zip(self.shape[::-1], self.strides[::-1], strict=True)
        return next((stride for size, stride in spans if size > 1), 1)

    def loops(self) -> Loops:
        """The fewest nested loops that visit the elements, as (count, stride), outermost first."""
        if self._loops is None:
            loops: list[tuple[int, int]] = []
            for count, stride in zip(self.shape, self.strides, strict=True):
                if count > 1:
                    merges = loops and loops[-1][1] == count * stride
                    loops.append((count * loops.pop()[0] if merges else count, stride))
            self._loops = tuple(loops)
        return self._loops

    def positions(self) -> Array:
        """Where each element lies in the buffer."""
        positions = np.array(float(self.offset))
        for count, stride in zip(self.shape, self.strides, strict=True):
            positions = positions[..., None] + stride * np.arange(count)
        return positions

    def within(self, memory: Array) -> Array:
        """This view of the memory that holds its buffer, as a NumPy array."""
        size = memory.itemsize
        strides = [size * stride for stride in self.strides]
        return np.ndarray(self.shape, memory.dtype, memory, size * self.offset, strides)

    def rows(self, axis: int, start: int, stop: int) -> "View":
        shape = (*self.shape[:axis], stop - start, *self.shape[axis:][1:])
        offset = self.offset + start * self.strides[axis]
        return View(self.builder, self.buffer, shape, offset, self.strides)


def inverse(order: Sequence[int]) -> list[int]:
    """The order of axes that undoes `order`."""
    return sorted(range(len(order)), key=order.__getitem__)


def dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def temporary(builder: Any, shape: Shape, dtype: Any, weak: bool = False) -> View:
    """A new buffer, seen whole."""
    return View(builder, Buffer(math.prod(shape), np.dtype(dtype)), shape, weak=weak)


def constant(builder: Any, value: Any, dtype: Any) -> View:
    """A buffer that holds `value`."""
    data = np.array(value, dtype, order="C")
    buffer = Buffer(data.size, data.dtype, data=data.reshape(-1), constant=True)
    return View(builder, buffer, data.shape)


class Instruction(NamedTuple):
    """One step of a program. `out` is None for a check."""

    name: str  # An elementwise instruction, or one of the other kinds in `encoding`.
    out: Any
    inputs: tuple[View, ...]
    settings: Any = None
    origin: tuple[str, str] = ("", "")  # The phase and the op that it serves, for the listing.


class Call(NamedTuple):
    """The settings of an instruction that NumPy carries out, as `function(*inputs, out=out)`.

    One that `allocates` takes no `out`, and returns its result.
    """

    name: str
    function: Any
    may_raise: bool = False  # Then it runs even if nothing uses its result.
    allocates: bool = False
