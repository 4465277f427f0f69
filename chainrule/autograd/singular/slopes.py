"""What kind of zero, or of infinity, each local gradient of one node is.

The *order* of an element says how it moves when a variable is nudged by a tiny ε: by about
ε to that power. So x has order 1, and x·x at 0 has order 2.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..node import Node
from ..ops import TABLE, Reduction
from ..ops.operands import Array, Options, dtype_of, shape_of
from ..ops.shapes import keep_axes

#: The order of an element that does not move at all.
STEADY = math.inf
#: The order of one that has no finite slope, such as √x at 0. Products with it stay below 1.
WILD = -6.0


class Slopes(NamedTuple):
    """Each field is an array with one entry for each of the node's moving inputs."""

    #: The order that the output gets through this input.
    order: Array
    #: A zero that beats an infinity from the ops after this one, as in √|x| at 0.
    beats_outer: Array
    #: A zero that beats an infinity from the ops before this one, as in 0·√x.
    beats_inner: Array
    #: An infinite slope at the tip of a kink, as in √(x·x) at 0. It counts as 0.
    tip: Array


def local_gradients(
    op: Any, positions: Sequence[int], values: Sequence[Any], output: Any, options: Options
) -> Sequence[Any]:
    if isinstance(op, Reduction):
        return [op.slope(values[0], output, options)]
    return op.locals(positions, values, output)  # type: ignore[no-any-return]


def beside_inputs(node: Node, array: Any) -> Any:
    """An array in the shape of the node, made to broadcast against the node's inputs."""
    _, seen, _, options = node._history()
    if isinstance(node.op, Reduction):
        return keep_axes(array, shape_of(seen[0]), options["axis"])
    return array


def stacked(node: Node, items: Sequence[Any]) -> Array:
    """One array per input, each broadcast to the shape of the node's local gradients."""
    shape = shape_of(node._history().seen[0] if isinstance(node.op, Reduction) else node)
    if not shape:
        return np.array(items, float)
    return np.array([np.broadcast_to(item, shape) for item in items], float)


def classify(node: Node, orders: dict[int, Array], sources: dict[int, int]) -> Slopes:
    """`orders` and `sources` say how each moving input moves, and with which variables."""
    op: Any = node.op
    _, seen, output, options = node._history()
    positions = list(orders)
    local = stacked(node, local_gradients(op, positions, seen, output, options))
    order = stacked(node, list(orders.values()))
    zero, infinite = local == 0, np.isinf(local)
    order = np.where(np.isnan(local) & (order != STEADY), WILD, order)
    values = stacked(node, seen)
    moving = np.zeros(values.shape, bool)
    moving[positions] = order != STEADY
    # Nothing moves an infinity that comes from a mask, as in x − inf.
    masked = np.isinf(beside_inputs(node, output)) & (np.isinf(values) & ~moving).any(0)
    at_kink = zero & (beside_inputs(node, op.kink(*seen, **options)) if op.kink else False)
    if not (infinite.any() or (at_kink if op.piecewise else zero).any()):
        return Slopes(np.where(zero | masked, STEADY, order), zero, zero, infinite)

    right, left, further = (_nudged(node, orders, positions, step) for step in (1, -1, 2))
    stays = zero & (right == 0) & (left == 0)
    kink = at_kink & ~stays

    # Flat: the zero is exact, and nothing that moves together with this input can change it.
    steady_zeros = (values == 0) & ~moving
    if isinstance(op, Reduction):
        has_zero_factor = steady_zeros[0].any(options["axis"], keepdims=True)
    else:
        has_zero_factor = steady_zeros.sum(0) > steady_zeros[positions]
    flat = zero & ~kink if op.piecewise else stays & (has_zero_factor | (op.table is not TABLE))
    for row, position in enumerate(positions):
        if (zero[row] & ~stays[row]).any():
            group = [other for other in positions if sources[other] & sources[position]]
            if len(group) < len(positions):
                sides = (_nudged(node, orders, group, step)[row] for step in (1, -1))
                flat[row] |= zero[row] & (next(sides) == 0) & (next(sides) == 0)

    # Saturated: it was rounded to zero, as the slope of 1/u is when u has overflowed.
    finite = np.isfinite(beside_inputs(node, output))
    from_pole = (np.isinf(values[positions]) & (order == WILD)).any(0)
    saturated = stays & finite & ~from_pole
    overflowed = infinite & np.isinf(right) & np.isinf(left) & (values[positions] != 0)

    # An input of even order turns back at this point, so a root of it has a kink and no pole.
    even = (order == STEADY) | ((order > 0) & (order % 2 == 0))
    tip = infinite & ~overflowed & finite & even & np.isfinite(values).all(0)
    if isinstance(op, Reduction):  # Single slopes can be too near 0 to measure.
        further, right = (abs(x[0]).sum(options["axis"], keepdims=True) for x in (further, right))
    growth = np.log2(further / right)  # The local gradient grows as the nudge to this power.
    fastest = np.where(order == STEADY, 1.0, order).max(0)
    order_out = np.select(
        [flat | saturated | masked | (order == STEADY), kink | overflowed, tip, infinite, zero],
        [STEADY, order, order * (1 + growth), WILD, order + growth * fastest],
        order,
    )
    one_sided = zero & ~flat & np.isnan(left) & ~even
    return Slopes(np.where(one_sided, WILD, order_out), flat | kink | tip, flat | saturated, tip)


def _nudged(node: Node, orders: dict[int, Array], chosen: Collection[int], step: int) -> Array:
    """The node's local gradients, after a small step of the chosen inputs."""
    op: Any = node.op
    _, seen, _, options = node._history()
    values = list(seen)
    for position in chosen:
        x, precision = seen[position], np.finfo(dtype_of([seen[position]])).eps
        # Elements move by different amounts, so that equal ones do not stay equal.
        uneven = 2 + np.sin(np.arange(np.size(x)).reshape(shape_of(x)) + position)
        distance = step * uneven * np.where(x == 0, precision**0.5, 1024 * precision * abs(x))
        moved = np.where(orders[position] == STEADY, x, x + distance)
        values[position] = float(moved) if type(x) is float else moved.astype(x.dtype)
    try:
        output = op.evaluate(values, options)
        return stacked(node, local_gradients(op, list(orders), values, output, options))
    except (ArithmeticError, ValueError):  # A user's rule may refuse points outside its domain.
        return stacked(node, [math.nan] * len(orders))
