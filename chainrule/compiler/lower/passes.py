"""Rewrites that make a list of instructions quicker, and leave its results as they are."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..runtime.arithmetic import ARITHMETIC, PAIRS
from . import thresholds
from .instructions import Buffer, Instruction, View, temporary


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


def in_pairs(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Join pairs such as a·b + c and a @ b + c. They still round twice, so no result changes."""
    reads = Counter(view.buffer for step in instructions for view in step.inputs)
    firsts: dict[Buffer, Instruction] = {}
    result = []
    for step in instructions:
        if step.name in ("add", "multiply") and step.out.size == step.out.buffer.size:
            for first, other in step.inputs, step.inputs[::-1]:
                if first.buffer in firsts and (
                    both := _pair(firsts[first.buffer], first, other, step)
                ):
                    step = both
                    break
        if step.out is not None and reads[step.out.buffer] == 1 and step.out.buffer.is_temporary:
            firsts[step.out.buffer] = step
        result.append(step)
    return result


def _pair(first: Instruction, result: View, other: View, second: Instruction) -> Any:
    """One instruction for two, where the second takes the first's `result` and `other`; or None."""
    name, shape, origin = f"{first.name}_{second.name}", first.out.shape, second.origin
    if not (result.dense and second.out.dense and result.size == first.out.size):
        return None
    if (other := other.reshaped(shape)) is None:
        return None
    # A product can store its last row twice, so it must not add to its own result.
    suits_product = len(first.inputs) == 2 and other.buffer is not second.out.buffer
    if name == "matmul_add" and suits_product and other.strides[-1] == 1:
        name, origin = first.name, first.origin
    elif name not in PAIRS:
        return None
    return Instruction(name, second.out.reshaped(shape), (*first.inputs, other), None, origin)


def fused(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    """Work through each run of large elementwise instructions a tile at a time.

    The results that only the run itself reads then never need more memory than one tile.
    """
    reads = Counter(view.buffer for step in instructions for view in step.inputs)
    run: list[Instruction] = []
    made: dict[Buffer, View] = {}
    for step in instructions:
        large = step.name in ARITHMETIC and step.out.size > thresholds.TILE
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
    height = max(1, thresholds.TILE * length // whole.size)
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


def with_unit_steps(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
    """Arithmetic on lines needs operands that lie side by side, or repeat; so copy the others."""
    copies: dict[tuple[object, ...], View] = {}
    for step in instructions:
        if step.name in ARITHMETIC and step.out.last_stride() == 1:
            inputs = list(step.inputs)
            for place, view in enumerate(inputs):
                if view.last_stride() not in (0, 1):
                    part = view.distinct()
                    if part.key not in copies:
                        copies[part.key] = temporary(None, part.shape, part.buffer.dtype)
                        yield Instruction("copy", copies[part.key], (part,))
                    inputs[place] = copies[part.key].broadcast(view.shape)
            step = step._replace(inputs=tuple(inputs))
        yield step
