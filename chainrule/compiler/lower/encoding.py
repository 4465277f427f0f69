"""Instructions as the machine reads them: a kernel, addresses and sizes, in a row of integers.

A kernel has two loops, or three for a product. The machine repeats it for any other axes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...autograd.ops.operands import Array
from ..runtime import (
    element_kernels,
    machine,
    move_kernels,
    product_kernels,
    reduction_kernels,
    tape_kernels,
)
from ..runtime.arithmetic import ONE_AT_A_TIME
from ..runtime.host import LINE
from . import thresholds
from .instructions import Buffer, Instruction, View


class Loop(NamedTuple):
    """How often something is done, and how far the result and each operand move each time."""

    times: int
    strides: tuple[int, ...]


ONCE = Loop(1, (1, 1, 1, 1))


def nest(views: Sequence[View], axes: int | None = None) -> list[Loop]:
    """The fewest loops that go through the first `axes` axes of all of the views together."""
    loops: list[Loop] = []
    for axis, size in enumerate(views[0].shape[:axes]):
        if size > 1:
            strides = (*[view.strides[axis] for view in views], 0, 0, 0)[:4]
            merges = loops and loops[-1].strides == tuple([size * stride for stride in strides])
            loops.append(Loop(size * loops.pop().times if merges else size, strides))
    return loops


class Encoder:
    """Collects rows, and keeps alive whatever they hold the address of."""

    def __init__(self, memory: dict[Buffer, Array]) -> None:
        self.starts = {
            buffer: array.__array_interface__["data"][0] for buffer, array in memory.items()
        }
        self.rows: list[list[int]] = []
        self.kept: list[Array] = []
        self.tables: dict[Any, int] = {}
        self.zeros: dict[Any, View] = {}

    def finish(self) -> int:
        """The address of the code."""
        rows = [*self.rows, [machine.STOP]]
        return self._address(np.array([x + [0] * (machine.WIDTH - len(x)) for x in rows], np.int64))

    def add(self, step: Instruction) -> None:
        out, inputs = step.out, step.inputs
        views = (out, *inputs)
        match step.name:
            case "call":
                self.rows.append([machine.STOP])
            case "check":
                kind = "finite" if step.settings.name == "finite" else "true"
                self._row(element_kernels.check, (kind,), inputs[:1] * 2, [inputs[0].size])
            case "convert":
                self._row(
                    element_kernels.convert,
                    (inputs[0].buffer.dtype.kind == "i",),
                    views,
                    [out.size],
                )
            case "take" | "put":
                width, table = step.settings, inputs[0] if step.name == "take" else out
                settings = [inputs[1].size, table.size // width, width]
                self._row(getattr(move_kernels, step.name), (width == 1,), views, settings)
            case "reduce":
                self._reduce(views, step.settings[0], *step.settings[1])
            case "matmul":
                self._product(*views)
            case "tape":
                section = step.settings
                tables = section.runs, section.factors, *section.operands
                self._row(
                    tape_kernels.tape, (), views, [len(section.runs), *map(self._address, tables)]
                )
            case _:
                self._elementwise(step.name, views)

    def _elementwise(self, name: str, views: Sequence[View]) -> None:
        *outer, across = nest(views) or [ONCE]
        steps = across.strides[1 : len(views)]
        turned = [loop for loop in outer if loop.strides[1] == 1]
        if name == "copy" and across.strides[0] == 1 and steps[0] not in (0, 1) and turned:
            outer.remove(down := turned[0])
            settings = [across.times, down.times, steps[0], down.strides[0]]
            self._row(move_kernels.transpose, (), views, settings, outer)
            return
        down = outer.pop(outer.index(max(outer))) if outer else ONCE
        settings = [down.times, across.times, *down.strides, *across.strides]
        if name in ONE_AT_A_TIME or across.strides[0] != 1 or not {0, 1}.issuperset(steps):
            self._row(element_kernels.by_numbers, (name,), views, settings, outer)
        else:
            self._row(element_kernels.by_lines, (name, steps), views, settings, outer)

    def _reduce(
        self, views: Sequence[View], name: str, before: int, length: int, after: int
    ) -> None:
        if after > 1:
            outer = [Loop(before, (after, length * after, 0, 0))]
            self._row(reduction_kernels.columns, (name,), views, [length, after], outer)
        else:
            long = length * views[0].buffer.dtype.itemsize >= thresholds.LONG_ROW * LINE
            kernel = reduction_kernels.long_rows if long else reduction_kernels.short_rows
            self._row(kernel, (name,), views, [before, length])

    def _product(self, out: View, a: View, b: View, term: View | None = None) -> None:
        (rows, inner), columns, dtype = a.shape[-2:], b.shape[-1], out.buffer.dtype
        if term is None:
            if (columns, dtype) not in self.zeros:
                self.zeros[columns, dtype] = View(None, Buffer(columns, dtype), (columns,))
                address = self._address(np.zeros(columns, dtype))
                self.starts[self.zeros[columns, dtype].buffer] = address
            term = self.zeros[columns, dtype].broadcast(out.shape)
        outer, lanes = nest([out, a, b, term], -2), LINE // dtype.itemsize
        strides = [out.strides[-2], *a.strides[-2:], b.strides[-2], term.strides[-2]]
        for left, right, width in _panels(columns, lanes):
            for top, bottom, height in _bands(rows, product_kernels.HEIGHTS[width]):
                result, added = (x.rows(-2, top, bottom).rows(-1, left, right) for x in (out, term))
                views = result, a.rows(-2, top, bottom), b.rows(-1, left, right), added
                variant = height, width, bool((right - left) % lanes)
                settings = [bottom - top, inner, right - left, *strides]
                self._row(product_kernels.product, variant, views, settings, outer)

    def _row(
        self,
        kernel: machine.Kernel,
        variant: tuple[Any, ...],
        views: Sequence[View],
        settings: Sequence[int],
        outer: Sequence[Loop] = (),
    ) -> None:
        size, repeats = views[0].buffer.dtype.itemsize, 1
        for loop in outer:
            repeats *= loop.times
        row = [machine.CODES[kernel, size, variant], repeats, self._moves(tuple(outer), size)]
        for view in views:
            buffer, offset = view.buffer, view.offset * view.buffer.dtype.itemsize
            port = buffer.port
            row += [-1, self.starts[buffer] + offset] if port is None else [port, offset]
        self.rows.append([*row, *[-1, 0] * (4 - len(views)), *settings])

    def _moves(self, outer: tuple[Loop, ...], size: int) -> int:
        """The address of a table of how many bytes each array has moved, in each repeat."""
        if (outer, size) not in self.tables:
            table = np.zeros(4, np.int64)
            for times, strides in outer:
                table = table[..., None, :] + size * np.outer(np.arange(times), strides)
            self.tables[outer, size] = self._address(np.ascontiguousarray(table, np.int64))
        return self.tables[outer, size]

    def _address(self, array: Array) -> int:
        self.kept.append(array)
        return array.ctypes.data


def _panels(columns: int, lanes: int) -> list[tuple[int, int, int]]:
    """Ranges of a product's columns, each with the width in lines of the blocks that fill it."""
    count = -(-columns // lanes)
    if count == 1:
        return [(0, columns, 1)]
    last = 2 + count % 2  # Blocks of two lines are the quickest. An odd line joins the last one.
    split = columns if columns % (2 * lanes) == 0 else (count - last) * lanes
    return [x for x in [(0, split, 2), (split, columns, last)] if x[0] < x[1]]


def _bands(rows: int, tall: int) -> list[tuple[int, int, int]]:
    """Ranges of a product's rows, each with the height of the blocks that fill it."""
    low = next((low for low in product_kernels.LOW if 0 < rows % tall <= low < tall), None)
    split = rows - rows % tall
    return [(0, split, tall)] * (split > 0) + [(split, rows, low)] if low else [(0, rows, tall)]
