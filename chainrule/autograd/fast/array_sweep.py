"""`backward.sweep` once more, arranged for graphs of Tensors.

For the nodes that `tensor_ops` made, `Node._pull` and the op's `pull` are written out in its loop,
so that an edge costs one call of its rule. On large arrays it also writes into its own temporary
arrays, where that is safe.
"""

from heapq import heappop, heappush
from typing import Any

import numpy as np
from numpy import ndarray

from ..._support.allocator import keep_freed_memory
from ..node import Node
from ..ops import Elementwise
from ..ops.elementwise import one
from ..ops.operands import Data, Scattered, written_out
from ..ops.shapes import unbroadcast
from .shared_weights import Postponed, postpone, postponed_gradients

#: From this many elements on, a new array costs more than the checks that avoid it.
LARGE = 4096


def array_backward(output: Node, seed: Data, oldest: int, store: bool) -> dict[Node, Data]:
    """The gradients of the trainable leaves, and of the Values that went into Tensors."""
    keep_freed_memory()
    totals: dict[Any, Any] = {}
    waiting: dict[int, Any] = {}  # The inner nodes in `totals`, by minus their time.
    heap: list[int] = []  # The keys of `waiting`.
    uses: Postponed = {}
    node: Any = output
    upstream: Any = seed

    while True:
        if type(upstream) is Scattered:
            upstream = written_out(upstream)
        options = node._rule_options
        if options is None:
            if store:
                node._set_grad(upstream)
            for source, downstream in node._pull(upstream):
                if source in totals:
                    totals[source] = totals[source] + downstream
                elif source._time >= oldest:
                    totals[source] = downstream
                    if source.op is not None and type(source._data) is not float:
                        waiting[key := -source._time] = source
                        heappush(heap, key)
        else:
            if store:
                node._grad, node._grad_exposed = upstream, False
            operands, seen, result, _ = node._saved
            op, time, position = node.op, node._time, -1
            is_elementwise = type(op) is Elementwise
            for source in operands:
                position += 1
                if not isinstance(source, Node) or source._frozen:
                    continue
                if not oldest <= source._unfrozen_at < time:
                    continue
                rule = op.rules[position]
                if rule is one:
                    downstream = upstream
                else:
                    if not is_elementwise:
                        is_shared = source.op is None and source in totals
                        if is_shared and postpone(uses, source, op, position, upstream, seen):
                            continue
                        downstream = rule(upstream, *seen, result, **options)
                    elif result.size < LARGE:
                        downstream = upstream * rule(*seen, result, **options)
                    else:
                        local = rule(*seen, result, **options)
                        downstream, is_new = _times(upstream, local, (*seen, result))
                        del local
                        if is_new and _is_like(totals.get(source), downstream):
                            totals[source] = np.add(totals[source], downstream, downstream)
                            continue
                    if type(downstream) is not Scattered and (
                        type(downstream) is not ndarray or downstream.dtype is not result.dtype
                    ):
                        downstream = np.asarray(downstream, result.dtype)
                if is_elementwise and downstream.shape != seen[position].shape:
                    downstream = unbroadcast(downstream, seen[position].shape)

                if source in totals:
                    totals[source] = totals[source] + downstream
                else:
                    totals[source] = downstream
                    if source.op is not None:
                        waiting[key := -source._time] = source
                        heappush(heap, key)

        if not heap:
            break
        node = waiting.pop(heappop(heap))
        upstream = totals.pop(node)

    for leaf, gradient in postponed_gradients(uses) if uses else ():
        totals[leaf] = totals[leaf] + gradient
    for leaf, total in totals.items():
        if type(total) is Scattered:
            totals[leaf] = written_out(total)
    return totals


def _is_like(item: Any, array: Any) -> bool:
    return type(item) is ndarray and item.shape == array.shape and item.dtype is array.dtype


def _times(upstream: Any, local: Any, stored: tuple[Any, ...]) -> tuple[Any, bool]:
    """upstream × local, and whether that is a new array, which nothing else holds.

    A partial gives one of the `stored` arrays, or a view, or else an array that it has just made.
    """
    if not _is_like(local, upstream):
        return upstream * local, True
    is_new = local.base is None and id(local) not in map(id, stored)
    if not any(upstream.strides) and upstream.item(0) == 1:  # What a final `sum` sends.
        return local, is_new
    return np.multiply(upstream, local, local if is_new else None), True
