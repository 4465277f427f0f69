"""A finished program: code for the machine, which reads arrays and fills new ones."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...autograd.ops.kinds import IEEE
from ...autograd.ops.operands import Array, Shape
from ..runtime import machine
from . import passes
from .instructions import Buffer, Call, Instruction, View

#: The machine's copy has three loops; a view that needs more goes to NumPy.
COPY_BY_NUMPY = Call("copy", lambda x, out: np.copyto(out, x))


class Program:
    """`program(inputs)` gives the outputs, and fills `numbers`.

    Each input must be dense and of the size that was declared: the machine does not check.
    """

    def __init__(
        self,
        instructions: Sequence[Instruction],
        outputs: Sequence[tuple[Buffer, Shape]],
        numbers: Buffer,
        ports: int,
    ) -> None:
        wanted = {numbers, *dict(outputs)}
        shorter = passes.with_products_in_sums(passes.without_dead_code(instructions, wanted))
        #: The instructions as they are listed, before they are cut into tiles.
        self.instructions = passes.without_dead_code(shorter, wanted)
        self.output_shapes = dict(outputs)
        self.allocated = 0  # The number of arrays that NumPy makes while the program runs.
        for step in self.instructions:
            if getattr(step.settings, "allocates", False) and step.out.buffer.port is None:
                step.out.buffer.port = ports + self.allocated
                self.allocated += 1
        steps = list(passes.with_dense_operands(passes.fused(self.instructions)))
        self.memory = passes.memory_for(steps)
        self.starts = {buffer: memory.ctypes.data for buffer, memory in self.memory.items()}
        self.shapes, self.dtypes = [shape for _, shape in outputs], [b.dtype for b, _ in outputs]
        self.kept: list[Array] = []  # Whatever else the instructions hold the address of.
        #: What Python does wherever the machine stops.
        self.calls: dict[int, Callable[[list[Any]], None]] = {}
        rows = [self._encode(step, position) for position, step in enumerate(steps)]
        rows.append([machine.CALL, 0, *[-1, 0] * 4])
        padded = [row + [0] * (machine.WIDTH - len(row)) for row in rows]
        self.code = self._address(np.array(padded, np.int64))
        self.end = len(steps)

    def __call__(self, inputs: list[Array]) -> list[Array]:
        outputs = list(map(np.empty, self.shapes, self.dtypes))
        arrays = (*inputs, *outputs)
        position = machine.run(self.code, 0, id(arrays))
        if position == self.end:
            return outputs
        current: list[Any] = [*arrays, *[None] * self.allocated]
        while position != self.end:
            IEEE.copy().run(self.calls[position], current)
            arrays = tuple(current)
            position = machine.run(self.code, position + 1, id(arrays))
        return list(arrays[len(inputs) : len(inputs) + len(outputs)])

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
            port = buffer.port
            row += [-1, self.starts[buffer] + offset] if port is None else [port, offset]
        return row + [-1, 0] * (4 - len(views)) + self._settings(step)

    def _settings(self, step: Instruction) -> list[int]:
        """The last part of the row: what `machine.execute` reads for this kind of instruction."""
        source = step.inputs[0]
        match step.name:
            case "call":
                return []
            case "check":
                return [source.size, step.settings.name == "finite"]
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
                return self._product(*step.inputs)
            case "tape":
                cells, runs, operands, _ = step.settings
                return [*map(self._address, (cells, runs, *operands)), len(runs)]
        return [step.out.size]

    def _product(self, a: View, b: View) -> list[int]:
        lanes = machine.LINE // a.buffer.dtype.itemsize
        spare = passes.aligned((5 + len(b)) * lanes, a.buffer.dtype)
        spare.fill(0)
        return [*a.shape, b.shape[1], lanes, *a.strides, *b.strides, self._address(spare)]

    def _call(self, step: Instruction) -> Callable[[list[Any]], None]:
        function, out = step.settings.function, step.out
        fills = step.name == "call" and not step.settings.allocates
        views = [*step.inputs, out] if fills else step.inputs
        fixed: list[Any] = [
            view.within(self.memory[view.buffer]) if view.buffer.port is None else None
            for view in views
        ]
        per_call: Any = [(i, view) for i, view in enumerate(views) if fixed[i] is None]
        shape = self.output_shapes.get(out.buffer, -1) if out is not None else None

        def call(arrays: list[Any]) -> None:
            values = fixed.copy()
            for place, view in per_call:
                values[place] = view.within(arrays[view.buffer.port])
            if fills:
                function(*values[:-1], out=values[-1])
            elif out is None:
                raise function(*values[1:])
            else:  # The new array becomes the buffer, which saves copying it.
                result = function(*values)
                shared = any(np.may_share_memory(result, value) for value in values)
                result = np.array(result, out.buffer.dtype, order="C", copy=shared or None)
                # The machine is about to trust this size.
                arrays[out.buffer.port] = result.reshape(out.size).reshape(shape)

        return call
