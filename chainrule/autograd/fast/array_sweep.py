"""`backward.sweep` once more, arranged for graphs of Tensors.

`Node._pull` and `Elementwise.pull` are written out in its loop, so that a node costs one call of
each rule. On large arrays it also writes into its own temporary arrays, where that is safe.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Any

import numpy as np
from numpy import ndarray

from ..modes import any_mode_on, state
from ..node import Node
from ..ops import Elementwise, Reduction
from ..ops.elementwise import one
from ..ops.operands import Data, Scattered, in_type_of, written_out
from ..ops.shapes import unbroadcast

#: From this many elements on, a new array costs more than the checks that avoid it.
LARGE = 4096
BOOL = np.dtype(bool)


def array_backward(
    output: Node, seed: Data, oldest: int = 0, store: bool = True
) -> dict[Node, Data] | None:
    """The gradients of the trainable leaves. With `store`, set `.grad` on every inner node.

    Nodes from before the time `oldest` count as constants. None means that another sweep must do
    the work: `detect_anomaly` is on, or most of the nodes are Values.
    """
    if output.op is None or (any_mode_on and state.lines is not None):
        return None
    totals: dict[Any, Any] = {}
    waiting: dict[int, Any] = {}  # The inner nodes in `totals`, by minus their time.
    heap: list[int] = []  # The keys of `waiting`.
    node: Any = output
    upstream: Any = seed
    tensors_ahead = 8  # How many more Tensors than Values there have been, with a head start.
    downstream: Any

    while True:
        if type(upstream) is Scattered:
            upstream = written_out(upstream)
        if type(node._data) is ndarray:
            operands, seen, result, options = node._saved
            options = node._kept or options
            tensors_ahead += 1
            if store:
                node._grad, node._grad_exposed = upstream, False
        else:
            if (tensors_ahead := tensors_ahead - 1) < 0:
                return None
            operands, seen, result, options = node._history()
            upstream = float(upstream)
            if store:
                node.grad = upstream
        op, position = node.op, -1
        kind, rules = type(op), op.rules
        partials = op.each(seen, result) if kind is Elementwise and not rules else None

        for source in operands:
            position += 1
            if type(source) is float or type(source) is ndarray or source._time < oldest:
                continue
            if source.op is None and (source._frozen or source._unfrozen_at >= node._time):
                continue
            value, is_new = seen[position], False

            if kind is Elementwise:
                downstream = upstream
                if partials is not None or rules[position] is not one:
                    if partials is not None:
                        local = partials[position]
                    elif options:
                        local = rules[position](*seen, result, **options)
                    else:
                        local = rules[position](*seen, result)
                    if type(local) is ndarray and local.size >= LARGE:
                        downstream, is_new = _times(upstream, local, (*seen, result))
                    elif type(local) is ndarray and local.dtype is BOOL:
                        downstream = upstream * local.astype(upstream.dtype)
                    else:
                        downstream = upstream * local
                if type(value) is float:
                    downstream = unbroadcast(downstream, ())
                elif downstream.shape != value.shape:
                    downstream = unbroadcast(downstream, value.shape)
            elif kind is Reduction or not rules:
                downstream = op.pull((position,), upstream, seen, result, options)[0]
            elif options:
                downstream = rules[position](upstream, *seen, result, **options)
            else:
                downstream = rules[position](upstream, *seen, result)
            if (
                type(downstream) is not ndarray
                or type(value) is float
                or downstream.dtype is not value.dtype
            ):
                downstream = in_type_of(value, downstream)

            if source not in totals:
                totals[source] = downstream
                if source.op is not None:
                    waiting[key := -source._time] = source
                    heappush(heap, key)
            elif is_new and type(downstream) is ndarray is type(totals[source]):
                totals[source] = np.add(totals[source], downstream, downstream)
            else:
                totals[source] = totals[source] + downstream

        if not heap:
            break
        node = waiting.pop(heappop(heap))
        upstream = totals.pop(node)

    for leaf, total in totals.items():
        if type(total) is Scattered:
            totals[leaf] = written_out(total)
    return totals


def array_gradients(seeds: dict[Node, Any], variables: Sequence[Node]) -> dict[Node, Data] | None:
    """The same sweep for `grad`, if it starts from one array and ends at trainable leaves."""
    if len(seeds) != 1 or not variables or any(v.op is not None or v._frozen for v in variables):
        return None
    [(output, seed)] = seeds.items()
    if type(seed) is not ndarray or seed.dtype is not getattr(output, "dtype", None):
        return None
    return array_backward(output, seed, min([v._time for v in variables]), store=False)


def _times(upstream: Any, local: Any, stored: tuple[Any, ...]) -> tuple[Any, bool]:
    """upstream × local, and whether that is a new array, which nothing else holds.

    A partial gives one of the `stored` arrays, or a view, or else an array that it has just made.
    """
    if local.shape != upstream.shape or local.dtype is not upstream.dtype:
        return upstream * local, True
    is_new = local.base is None and id(local) not in map(id, stored)
    if not any(upstream.strides) and upstream.item(0) == 1:  # What a final `sum` sends.
        return local, is_new
    return np.multiply(upstream, local, local if is_new else None), True
