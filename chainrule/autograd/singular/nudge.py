"""How every element of a graph moves when one of its variables is nudged.

An element's order (see `slopes`) is stored as its *movement*: TINY to the power of the order.
Sums and products of movements then give the movements of sums and products.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..node import Node
from ..ops import Affine, Elementwise, Linear, Multilinear, Reduction, arrays
from ..ops.operands import Array, dtype_of, has_nan, shape_of, written_out
from .slopes import STEADY, WILD, Slopes, classify

TINY = 2.0**-64
#: Each variable is one bit of an integer. Past this many, some share a bit, to bound the memory.
MOST_BITS = 8192

PRODUCTS = (Linear, Multilinear, Affine)


class Nudge:
    """The movement of each node."""

    def __init__(self) -> None:
        self.movements: dict[Node, Array] = {}
        #: The variables that each node depends on, as the bits of an integer.
        self.sources: dict[Node, int] = {}
        #: For each inner node, the positions of the operands that are in `movements`.
        self.positions: dict[Node, list[int]] = {}
        self.slopes: dict[Node, Slopes] = {}

    @classmethod
    def complete(cls, nodes: Sequence[Node], variables: Sequence[Node], together: bool) -> Self:
        """For a whole graph. The variables are nudged one by one, or else `together`."""
        nudge = cls()
        for number, variable in enumerate(variables):
            nudge.sources[variable] = 1 if together else 1 << number % MOST_BITS
            nudge.movements[variable] = np.full(shape_of(variable), TINY)
        for node in nodes:
            if node.op is not None and node not in nudge.movements:
                nudge._add(node)
        return nudge

    @classmethod
    def partial(cls, nodes: Sequence[Node], variables: Sequence[Node]) -> Self:
        """For the last part of a graph. All that comes before it is taken to move together."""
        known = set(variables)
        before = {
            source for node in nodes for source in node.inputs if source.op or source in known
        }
        return cls.complete(nodes, list(before.difference(nodes)), together=True)

    def factors(self, node: Node, position: int) -> list[Array]:
        """The operands of a product, as 1 where they are not zero, and else as their movement."""
        operands, seen, _, _ = node._history()
        factors = []
        for other, value in enumerate(seen):
            movement: Any = 0.0
            if other in self.positions[node] and (
                self.sources[operands[other]] & self.sources[operands[position]]
            ):
                movement = self.movements[operands[other]]
            factors.append(np.where(value != 0, 1.0, movement))
        return factors

    def ignored(self, node: Node) -> Any:
        """The elements of the first input that have no weight, as under a mask in a softmax."""
        op: Any = node.op
        operands, seen, _, options = node._history()
        if op.ignores is None or 0 not in self.positions[node]:
            return np.False_
        at_pole = np.isinf(seen[0]) & (self.movements[operands[0]] > 1)
        return op.ignores(*seen, **options) & ~at_pole

    def _add(self, node: Node) -> None:
        op: Any = node.op
        operands, seen, output, options = node._history()
        self.positions[node] = [p for p in node._tracked_inputs() if operands[p] in self.movements]
        inputs = {p: self.movements[operands[p]] for p in self.positions[node]}
        sources = {p: self.sources[operands[p]] for p in inputs}
        order: Any
        if not inputs:
            order = STEADY
        elif isinstance(op, Elementwise | Reduction):
            orders = {p: _order(movement) for p, movement in inputs.items()}
            self.slopes[node] = classify(node, orders, sources)
            order = _whole(self.slopes[node].order).min(0)
            if isinstance(op, Reduction):
                order = order.min(options["axis"], keepdims=options["keepdims"], initial=STEADY)
        elif op is arrays.astype:
            order = _order(inputs[0])
        elif isinstance(op, Linear):
            order = _order(op.push(inputs, seen, np.float64(), options))
        elif isinstance(op, PRODUCTS):
            terms = [({p: inputs[p]}, self.factors(node, p)) for p in inputs]
            order = _order(sum(op.push(*term, output, options) for term in terms))
        else:
            wild = reached_outputs(node, {p: movement > 1 for p, movement in inputs.items()})
            moves = reached_outputs(node, {p: movement > 0 for p, movement in inputs.items()})
            order = np.select([wild, moves], [WILD, 1.0], STEADY)
            if shape_of(output) == shape_of(seen[0]):
                order = np.where(self.ignored(node) & (output == 0), STEADY, order)
        # An infinity that no pole made, such as an overflow or a mask, stays after a nudge.
        order = np.where(np.isinf(output) & (order != WILD), STEADY, _whole(order))
        self.movements[node] = TINY**order
        self.sources[node] = 0
        for bits in sources.values():
            self.sources[node] |= bits


def after_singular_points(nodes: Sequence[Node], variables: Sequence[Node]) -> list[Node]:
    """The nodes whose value or slope is not finite, and all that were computed from them."""
    found: dict[Node, None] = {}
    known = set(variables)
    for node in nodes:
        if node.op is None or node in known:
            continue
        if not found.keys().isdisjoint(node.inputs) or _is_singular(node):
            found[node] = None
    return list(found)


def _is_singular(node: Node) -> bool:
    _, seen, output, options = node._history()
    results = [output]
    if node.op and not isinstance(node.op, PRODUCTS):
        ones = 1.0 if type(output) is float else np.ones_like(output)
        results += node.op.pull(node._tracked_inputs(), ones, seen, output, options)
    if type(output) is float:
        return not math.isfinite(sum(results))
    return not all(np.isfinite(result).all() for result in results)


def _order(movement: Any) -> Any:
    return np.rint(np.log(movement) / np.log(TINY))


def _whole(order: Any) -> Any:
    """Orders as 1 to 5, STEADY or WILD. Of a higher one, only odd or even matters."""
    whole = np.rint(order)
    smooth = (whole >= 1) & (abs(order - whole) < 0.05)
    small = np.where(whole > 5, 4 + whole % 2, whole)
    return np.where(order == STEADY, STEADY, np.where(smooth, small, WILD))


# Of any other op, such as softmax or solve, we ask which elements meet. A nan marks the way.


def reached_inputs(node: Node, position: int, outputs: Any) -> Any:
    """The elements of one input on which the marked outputs depend."""
    op: Any = node.op
    _, seen, output, options = node._history()
    marks, values = np.where(outputs, np.nan, np.zeros_like(output)), list(map(_harmless, seen))

    def pull() -> Any:
        # A rule may count on a result that its op can give, such as probabilities that add up to 1.
        result = op.evaluate(values, options) if has_nan(output) else output
        return op.pull([position], marks, values, _harmless(result), options)[0]

    return _marked(pull)


def reached_outputs(node: Node, inputs: dict[int, Any]) -> Any:
    """The elements of the output that depend on the marked elements of the inputs."""
    op: Any = node.op
    _, seen, _, options = node._history()
    values = list(map(_harmless, seen))
    for position, marks in inputs.items():
        if np.any(marks):
            marks = marks & reached_inputs(node, position, True)
            values[position] = np.where(marks, np.nan, values[position])
    return _marked(lambda: op.evaluate(values, options))


def filler(value: Any) -> Any:
    """Numbers near 1 in the shape of `value`. They differ, so that a matrix of them is regular."""
    count = np.arange(np.size(value), dtype=dtype_of([value])).reshape(shape_of(value))
    return 1 + np.sin(count * count) / 2


def _harmless(value: Any) -> Any:
    return np.where(np.isfinite(value), value, filler(value))


def _marked(compute: Callable[[], Any]) -> Any:
    try:
        return np.isnan(written_out(compute()))
    except ValueError:  # The op refuses a nan, so we must assume that all elements meet.
        return np.True_
