"""Rewrites that make a list of instructions quicker, and leave its results as they are."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...autograd.ops.operands import Array
from ..runtime.machine import ARITHMETIC, LINE
from .instructions import Buffer, Instruction, View, constant, temporary

#: How many elements of each array a fused run takes at a time, so that they stay in the cache.
TILE = 4096


def without_dead_code(
    instructions: Sequence[Instruction], outputs: set[Buffer]
) -> list[Instruction]:
    """Only the instructions that can raise, and whatever they and the outputs depend on."""
    needed, kept = set(outputs), []
    for instruction in reversed(instructions):
        if getattr(instruction.settings, "may_raise", False) or instruction.out.buffer in needed:
            needed.update(view.buffer for view in instruction.inputs)
            kept.append(instruction)
    return kept[::-1]


def with_products_in_sums(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Turn a·b + c into one instruction. It still rounds twice, so no result changes."""
    reads = Counter(view.buffer for step in instructions for view in step.inputs)
    products: dict[tuple[object, ...], Instruction] = {}
    result = []
    for step in instructions:
        if step.name == "multiply" and reads[step.out.buffer] == 1 and step.out.buffer.port is None:
            products[step.out.key] = step
        elif step.name == "add":
            for term, other in step.inputs, step.inputs[::-1]:
                if term.key in products:
                    factors = products[term.key].inputs
                    step = step._replace(name="multiply_add", inputs=(*factors, other))
                    break
        result.append(step)
    return result


def fused(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    """Work through each run of large elementwise instructions a tile at a time.

    The results that only the run itself reads then never need more memory than one tile.
    """
    reads = Counter(view.buffer for step in instructions for view in step.inputs)
    run: list[Instruction] = []
    made: dict[Buffer, View] = {}
    for step in instructions:
        large = step.name in ARITHMETIC and step.out.size > TILE
        from_run = [view for view in step.inputs if view.buffer in made]
        if not large and not from_run:
            yield step  # It can go ahead of the run.
            continue
        aligned = all(view.key == made[view.buffer].key for view in from_run)
        if run and not (large and aligned and step.out.shape == run[0].out.shape):
            yield from _tiled(run, reads)
            run, made = [], {}
        if large:
            run.append(step)
            made[step.out.buffer] = step.out
        else:
            yield step
    if run:
        yield from _tiled(run, reads)


def _tiled(run: Sequence[Instruction], reads: Counter[Buffer]) -> Iterator[Instruction]:
    inside = Counter(view.buffer for step in run for view in step.inputs)
    whole = run[0].out
    axis = next(axis for axis, size in enumerate(whole.shape) if size > 1)
    length = whole.shape[axis]
    height = max(1, TILE * length // whole.size)
    for start in range(0, length, height):
        stop = min(start + height, length)
        local: dict[Buffer, View] = {}
        for step in run:
            inputs = [
                local[v.buffer] if v.buffer in local else v.rows(axis, start, stop)
                for v in step.inputs
            ]
            out, buffer = step.out.rows(axis, start, stop), step.out.buffer
            if buffer.port is None and inside[buffer] == reads[buffer]:
                out = local[buffer] = temporary(None, out.shape, buffer.dtype)
            yield step._replace(out=out, inputs=tuple(inputs))


def with_dense_operands(instructions: Iterator[Instruction]) -> Iterator[Instruction]:
    """The machine's arithmetic takes dense arrays only, so lay out the other operands first."""
    copies: dict[tuple[object, ...], View] = {}
    for step in instructions:
        if step.name in ARITHMETIC and not all(view.dense for view in step.inputs):
            for view in step.inputs:
                if view.dense or view.key in copies:
                    continue
                buffer = view.buffer
                if buffer.constant and buffer.data is not None:
                    copies[view.key] = constant(None, view.within(buffer.data), buffer.dtype)
                else:
                    copies[view.key] = temporary(None, view.shape, buffer.dtype)
                    yield Instruction("copy", copies[view.key], (view,))
            step = step._replace(inputs=tuple(copies.get(view.key, view) for view in step.inputs))
        yield step


def memory_for(instructions: Sequence[Instruction]) -> dict[Buffer, Array]:
    """Memory for every buffer but those with a port. A temporary's is reused after its last use."""
    touched = [
        dict.fromkeys(view.buffer for view in (*step.inputs, step.out) if view is not None)
        for step in instructions
    ]
    last = {buffer: position for position, buffers in enumerate(touched) for buffer in buffers}
    memory = {buffer: buffer.data for buffer in last if buffer.data is not None}
    free: dict[tuple[int, object], list[Array]] = {}
    for position, buffers in enumerate(touched):
        temporaries = [b for b in buffers if b.is_temporary]
        for buffer in temporaries:
            if buffer not in memory:
                spare = free.setdefault((buffer.size, buffer.dtype), [])
                memory[buffer] = spare.pop() if spare else aligned(buffer.size, buffer.dtype)
        for buffer in temporaries:
            if last[buffer] == position:
                free[buffer.size, buffer.dtype].append(memory[buffer])
    return memory


def aligned(size: int, dtype: Any) -> Array:
    """Memory that starts on a cache line, so that no vector of numbers straddles two."""
    memory = np.empty(size + LINE, dtype)
    skipped = -memory.ctypes.data % LINE // memory.itemsize
    return memory[skipped : skipped + size]
