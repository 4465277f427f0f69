"""A finished program: code for the machine, which reads arrays and fills new ones."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...autograd.ops.kinds import IEEE
from ...autograd.ops.operands import Array, Shape
from ..runtime import machine
from . import passes
from .encoding import Encoder
from .instructions import Buffer, Instruction
from .memory import memory_for
from .merging import merged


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
        shorter = passes.in_pairs(passes.without_dead_code(instructions, wanted))
        #: The instructions as they are listed, before they are cut into tiles.
        self.instructions = merged(passes.without_dead_code(shorter, wanted))
        self.output_shapes = dict(outputs)
        self.allocated = 0  # The number of arrays that NumPy makes while the program runs.
        for step in self.instructions:
            if getattr(step.settings, "allocates", False) and step.out.buffer.port is None:
                step.out.buffer.port = ports + self.allocated
                self.allocated += 1
        steps = list(passes.with_unit_steps(passes.fused(self.instructions)))
        self.memory = memory_for(steps)
        self.shapes, self.dtypes = [shape for _, shape in outputs], [b.dtype for b, _ in outputs]
        self.encoder = Encoder(self.memory)
        #: What Python does wherever the machine stops.
        self.calls: dict[int, Callable[[list[Any]], None]] = {}
        for step in steps:
            if step.name in ("call", "check"):
                self.calls[len(self.encoder.rows)] = self._call(step)
            self.encoder.add(step)
        self.end, self.code = len(self.encoder.rows), self.encoder.finish()

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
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
