"""The blocks of a Jacobian, from sweeps that each carry as many rows as fit in memory.

In reverse mode a row belongs to one element of the output. In forward mode it belongs to one
element of the input, and is a column of the Jacobian.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._support.allocator import keep_freed_memory
from ..graph import made_since
from ..modes import state
from ..node import Node
from ..ops import Multilinear, Op, arrays
from ..ops.operands import dtype_of, shape_of
from ..ops.shapes import shaped
from ..singular.careful import holds_nan
from .many_rows import Rows, bare, stack_of
from .sweeps import pull_back, push_forward

#: The numbers that one sweep may hold, over all of its rows and nodes: 16 MB in float64.
MOST_NUMBERS = 2**21
#: With fewer rows than this, a sweep for each is quicker.
FEWEST_ROWS = 4

#: From a seed, to one derivative for each node at the other end of the graph.
Sweep = Callable[[Any], list[Any]]


def reverse_blocks(output: Any, variables: Sequence[Node], record: bool) -> list[Any]:
    """∂output/∂variable for each variable, shaped as the output and then the variable."""

    def sweep(seed: Any) -> list[Any]:
        return pull_back([(output, seed)], variables, record)

    stacks = _stacks(sweep, output, variables, _rows_that_fit(variables, [output]))
    return [
        shaped(stack, (*shape_of(output), *shape_of(node)))
        for stack, node in zip(stacks, variables, strict=True)
    ]


def forward_blocks(outputs: Sequence[Any], variable: Node, record: bool) -> list[Any]:
    """The same blocks, for each output and one variable."""

    def sweep(seed: Any) -> list[Any]:
        return push_forward({variable: seed}, outputs, record)

    blocks, stacks = [], _stacks(sweep, variable, outputs, _rows_that_fit([variable], outputs))
    for stack, output in zip(stacks, outputs, strict=True):
        if shape_of(variable) and (ndim := len(shape_of(output))):
            stack = arrays.transpose(stack, axes=(*range(1, ndim + 1), 0))
            stack = stack if isinstance(stack, Node) else np.ascontiguousarray(stack)
        blocks.append(shaped(stack, (*shape_of(output), *shape_of(variable))))
    return blocks


def _rows_that_fit(variables: Sequence[Node], outputs: Sequence[Any]) -> int:
    if state.lines is not None:  # `detect_anomaly` reports on one row.
        return 1
    oldest, numbers = min((node._time for node in variables), default=0), 1
    for node in made_since(variables, (item for item in outputs if isinstance(item, Node))):
        if node._time >= oldest:
            numbers += math.prod(shape_of(node))
            if type(node.op) in (Multilinear, Op):
                numbers += _before_adding(node, oldest)
    return MOST_NUMBERS // numbers


def _before_adding(node: Node, oldest: int) -> int:
    """A matrix or vector that a batch shares has a gradient per member, before they are added."""
    batch = max(math.prod(shape_of(value)[:-2]) for value in node._history().seen)
    sizes = [math.prod(shape_of(x)[-2:]) for x in node.inputs if x._time >= oldest]
    return batch * sum(sizes) if batch > 1 else 0


def _stacks(sweep: Sweep, start: Any, ends: Sequence[Any], most: int) -> list[Any]:
    """Seed each element of `start` with 1 in turn, and stack what arrives at each of `ends`."""
    shape, dtype = shape_of(start), dtype_of([start])
    if not shape:
        return sweep(np.ones((), dtype) if hasattr(start, "dtype") else 1.0)
    if not (size := math.prod(shape)):
        return [np.zeros((0, *shape_of(end)), dtype_of([end])) for end in ends]
    chunks, step = [], math.ceil(size / math.ceil(size / max(most, 1)))  # Chunks of equal size.
    if size > most // 8:  # Large arrays will come and go.
        keep_freed_memory()
    for first in range(0, size, step):
        count = min(step, size - first)
        chunks.append(_chunk(sweep, np.eye(count, size, first, dtype).reshape(count, *shape)))
    if len(chunks) == 1:
        return chunks[0]
    starts = (*range(0, size, step), size)
    return [
        arrays.concatenate(*parts, axis=0, starts=starts) for parts in zip(*chunks, strict=True)
    ]


def _chunk(sweep: Sweep, seeds: Any) -> list[Any]:
    if len(seeds) >= FEWEST_ROWS:
        found = sweep(Rows(seeds))
        # A nan may be a 0 × ∞ that a careful sweep would settle, and that takes a single row.
        # A trace has no careful sweeps: the compiler falls back on eager code.
        if state.tracer or not holds_nan(map(bare, found)):
            return [stack_of(item, len(seeds)) for item in found]
    return [arrays.stack(*rows, axis=0) for rows in zip(*map(sweep, seeds), strict=True)]
