"""Memory for a program's buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd.ops.operands import Array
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
    memory = np.empty(size + CACHE_LINE, dtype)
    skipped = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[skipped : skipped + size]
