"""Memory for a program's buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd.ops.operands import Array
from ..runtime.arithmetic import ARITHMETIC
from ..runtime.host import CACHE_LINE
from .instructions import Buffer, Instruction


def memory_for(instructions: Sequence[Instruction]) -> dict[Buffer, Array]:
    """Memory for every buffer but those with a port. A temporary's is reused after its last use."""
    touched = [
        dict.fromkeys(view.buffer for view in (*step.inputs, step.out) if view is not None)
        for step in instructions
    ]
    last = {buffer: position for position, buffers in enumerate(touched) for buffer in buffers}
    memory = {buffer: buffer.data for buffer in last if buffer.data is not None}
    free: dict[tuple[int, object], list[Array]] = {}
    for position, (step, buffers) in enumerate(zip(instructions, touched, strict=True)):
        temporaries = [b for b in buffers if b.is_temporary]
        ending = [b for b in temporaries if last[b] == position]
        for buffer in temporaries:
            if buffer in memory:
                continue
            if old := next((b for b in ending if _can_overwrite(step, b)), None):
                memory[buffer] = memory[old]  # It is in the cache already.
                ending.remove(old)
            else:
                spare = free.get((buffer.size, buffer.dtype))
                memory[buffer] = spare.pop() if spare else aligned(buffer.size, buffer.dtype)
        for buffer in ending:
            free.setdefault((buffer.size, buffer.dtype), []).append(memory[buffer])
    return memory


def _can_overwrite(step: Instruction, old: Buffer) -> bool:
    """Whether each number of the result would replace only the one that it was made from."""
    if step.name not in ARITHMETIC or old is step.out.buffer or old.size != step.out.buffer.size:
        return False
    place = step.out.offset, step.out.loops()
    return all((x.offset, x.loops()) == place for x in step.inputs if x.buffer is old)


def aligned(size: int, dtype: Any) -> Array:
    """Memory that starts on a cache line, so that no vector of numbers straddles two."""
    memory = np.empty(size + CACHE_LINE, dtype)
    skipped = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[skipped : skipped + size]
