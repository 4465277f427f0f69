"""A finished program: a pure function from arrays to new arrays, run by the machine."""

import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from ..autograd.ops.operands import Array, Shape
from . import machine, passes
from .instructions import Buffer, Call, Instruction, View

#: The machine's copy has three loops; a view that needs more goes to NumPy.
COPY_BY_NUMPY = Call("copy", lambda x, out: np.copyto(out, x))


class Program:
    """`program(inputs)` gives the outputs. Each input must be dense, and as it was declared."""

    def __init__(
        self,
        instructions: Sequence[Instruction],
        outputs: Sequence[tuple[Buffer, Shape]],
        ports: int,
    ) -> None:
        #: The instructions as they are listed, before they are cut into tiles.
        self.instructions = passes.without_dead_code(instructions, {b for b, _ in outputs})
        steps = list(passes.with_dense_operands(passes.fused(self.instructions)))
        self.memory = passes.memory_for(steps)
        self.starts = {buffer: memory.ctypes.data for buffer, memory in self.memory.items()}
        self.shapes, self.dtypes = [shape for _, shape in outputs], [b.dtype for b, _ in outputs]
        self.kept: list[Array] = []  # Whatever else the instructions hold the address of.
        #: What Python does wherever the machine stops.
        self.calls: dict[int, Callable[[list[Array]], None]] = {}
        rows = [self._encode(step, position) for position, step in enumerate(steps)]
        rows.append([machine.CALL, 0, *[-1, 0] * 4])
        self.code = self._address(
            np.array([row + [0] * (machine.WIDTH - len(row)) for row in rows], np.int64)
        )
        self.end = len(steps)
        self.ids: Any = np.zeros(ports, np.int64)
        self.write_ids = struct.Struct(f"{ports}q").pack_into
        self.ids_address = self._address(self.ids)

    def __call__(self, inputs: list[Array]) -> list[Array]:
        outputs = list(map(np.empty, self.shapes, self.dtypes))
        arrays = inputs + outputs
        self.write_ids(self.ids, 0, *map(id, arrays))
        position = machine.run(self.code, 0, self.ids_address)
        if position != self.end:
            self._finish(position, arrays)
        return outputs

    @np.errstate(all="ignore")
    def _finish(self, position: int, arrays: list[Array]) -> None:
        while position != self.end:
            self.calls[position](arrays)
            position = machine.run(self.code, position + 1, self.ids_address)

    def _address(self, array: Array) -> int:
        self.kept.append(array)
        return array.ctypes.data

    def _encode(self, step: Instruction, position: int) -> list[int]:
        """One row of the machine's code."""
        if step.name == "copy" and len(step.inputs[0].loops()) > 3:
            step = step._replace(name="call", settings=COPY_BY_NUMPY)
        if step.name in ("call", "check"):
            self.calls[position] = self._call(step)
        special = {"call": (), "check": step.inputs[:1] * 2}
        views = special.get(step.name, (step.out, *step.inputs))
        row = [machine.CODES[step.name], views[0].buffer.dtype.itemsize if views else 0]
        for view in views:
            buffer, offset = view.buffer, view.offset * view.buffer.dtype.itemsize
            row += (
                [-1, self.starts[buffer] + offset] if buffer.port is None else [buffer.port, offset]
            )
        return row + [-1, 0] * (4 - len(views)) + self._settings(step)

    def _settings(self, step: Instruction) -> list[int]:
        """The last part of the row: what `machine.execute` reads for this kind of instruction."""
        source = step.inputs[0]
        match step.name:
            case "call":
                return []
            case "check":
                return [source.size]
            case "copy":
                loops = [*[(1, 0)] * 3, *source.loops()][-3:]
                return [count for count, _ in loops] + [stride for _, stride in loops]
            case "convert":
                return [source.size, source.buffer.dtype.itemsize]
            case "take":
                return [step.out.size, source.size]
            case "put":
                return [source.size, step.out.size]
            case "reduce":
                return [*step.settings[1], machine.CODES[step.settings[0]]]
            case "matmul":
                return self._gemm(*step.inputs)
            case "tape":
                cells, runs, operands, _ = step.settings
                return [*map(self._address, (cells, runs, *operands)), len(runs)]
        return [step.out.size]

    def _gemm(self, a: View, b: View) -> list[int]:
        (rows, inner), columns = a.shape, b.shape[1]
        flips = [ord("N" if x.dense else "T") for x in (b, a)]
        steps = [x.shape[1 if x.dense else 0] for x in (b, a)]
        sizes = self._address(np.array([*flips, columns, rows, inner, *steps], np.intc))
        factors = (self._address(np.array(factor, a.buffer.dtype)) for factor in (1, 0))
        return [_blas("sgemm" if a.buffer.dtype.itemsize == 4 else "dgemm"), sizes, *factors]

    def _call(self, step: Instruction) -> Callable[[list[Array]], None]:
        function = step.settings.function
        views = [*step.inputs, step.out] if step.name == "call" else step.inputs
        fixed: list[Any] = [
            view.within(self.memory[view.buffer]) if view.buffer.port is None else None
            for view in views
        ]
        moving = [(place, view) for place, view in enumerate(views) if fixed[place] is None]

        def call(arrays: list[Any]) -> None:
            values = fixed.copy()
            for place, view in moving:
                values[place] = view.within(arrays[view.buffer.port])  # type: ignore[index]
            if step.name == "check":
                raise function(*values[1:])
            function(*values[:-1], out=values[-1])

        return call


@cache
def _blas(name: str) -> int:
    return int(get_cython_function_address("scipy.linalg.cython_blas", name))
