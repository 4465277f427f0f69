"""The chain rule for a sweep that met nan: a zero wins only if a nudge would leave it at zero.

Beside each gradient or tangent goes a mask of its *live* elements. The others are certain to be
zero: they belong to an unused branch, lie under a mask, or were left out by an index.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..graph import made_since
from ..modes import state
from ..node import Edges, Node
from ..ops import Elementwise, Linear, Reduction, arrays
from ..ops.elementwise import masked_product, where
from ..ops.kinds import chain
from ..ops.operands import Array, has_nan, in_type_of, shape_of, written_out
from ..ops.shapes import spread, unbroadcast
from .nudge import PRODUCTS, Nudge, after_singular_points, filler, reached_inputs, reached_outputs
from .slopes import beside_inputs, local_gradients, stacked

#: Gives the inputs and the output of a node as nodes, so that its rules add to the graph.
OperandsOf = Callable[[Node], tuple[Sequence[Any], Any]]

#: Stands for an infinity or a nan in a product of masks. Unlike them, it gives 0 when times 0.
HUGE = 2.0**100


def _data(item: Any) -> Any:
    return item._data if isinstance(item, Node) else item


def holds_nan(gradients: Iterable[Any]) -> bool:
    """Whether a plain sweep must be done again. A gradient is a float, an array or a node."""
    for gradient in gradients:
        if gradient != gradient if type(gradient) is float else has_nan(_data(gradient)):
            return True
    return False


def careful_attempts(
    seeds: dict[Node, Any],
    outputs: Collection[Node],
    variables: Sequence[Node],
    operands_of: OperandsOf | None,
    forward: bool = False,
) -> Iterator["Careful"]:
    """The careful sweeps to try, from the quickest to the most thorough."""
    if state.tracer:
        return  # A trace must be the same for all numbers. The compiler falls back on eager code.
    if holds_nan(variables) and all(np.isnan(node._data).all() for node in outputs):
        return  # Training has diverged, and there is nothing left to save.
    nodes = made_since(variables, outputs)
    # Mostly it is enough to follow what comes after the singular points, which is much quicker.
    after = after_singular_points(nodes, variables)
    if len(after) < sum(node.op is not None for node in nodes):
        yield Careful(seeds, Nudge.partial(after, variables), operands_of)
    yield Careful(seeds, Nudge.complete(nodes, variables, together=forward), operands_of)


class Careful:
    """One careful sweep, from `seeds`. With `operands_of`, its steps add to the graph."""

    def __init__(
        self, seeds: dict[Node, Any], nudge: Nudge, operands_of: OperandsOf | None
    ) -> None:
        self.nudge, self.operands_of = nudge, operands_of
        #: Above 0 where a node's gradient, or tangent, is live.
        self.live: dict[Node, Any] = {
            node: np.where(isinstance(seed, Node) | (_data(seed) != 0), 1.0, 0.0)
            for node, seed in seeds.items()
        }

    def covers(self, node: Node) -> bool:
        """Whether this node needs a careful step. The others take the plain one."""
        return bool(self.nudge.positions.get(node))

    def instead_of(self, plain: Callable[..., Any]) -> Callable[..., Any]:
        return lambda node, upstream: (self.pull if self.covers(node) else plain)(node, upstream)

    def pull(self, node: Node, upstream: Any) -> Edges:
        """Reverse mode: what `node` sends to each of its inputs."""
        op: Any = node.op
        positions = self.nudge.positions[node]
        operands, seen, _, options = node._history()
        values, output = self._operands(node)
        live = self._live(node)
        sent: list[tuple[Any, Any]]
        if isinstance(op, Elementwise | Reduction):
            slopes, count = self.nudge.slopes[node], len(positions)
            arriving = [beside_inputs(node, upstream)] * count, [beside_inputs(node, live)] * count
            terms = self._times_locals(node, slopes.beats_outer, slopes.beats_inner, *arriving)
            sent = [
                (unbroadcast(term, shape), unbroadcast(mask, shape))
                for (term, mask), position in zip(terms, positions, strict=True)
                for shape in [shape_of(seen[position])]
            ]
        elif isinstance(op, Linear):
            gradients = op.pull(positions, upstream, values, output, options)
            masks = op.pull(positions, np.asarray(live, float), seen, output, options)
            sent = list(zip(gradients, masks, strict=True))
        elif isinstance(op, PRODUCTS):

            def send(position: int, gradient: Any, factors: Sequence[Any]) -> Any:
                return op.pull([position], gradient, factors, output, options)[0]

            sent = [self._product(node, p, upstream, live, send) for p in positions]
        else:
            sent = self._pull_other(node, upstream, live)
        edges = []
        for position, (gradient, mask) in zip(positions, sent, strict=True):
            source = operands[position]
            self.live[source] = self.live[source] + mask if source in self.live else mask
            edges.append(
                (source, gradient if self.operands_of else in_type_of(seen[position], gradient))
            )
        return edges

    def push(self, node: Node, tangents: dict[int, Any], plainly: Callable[..., Any]) -> Any:
        """Forward mode: the node's tangent. `plainly(tangents, values, output)` is its own rule."""
        op: Any = node.op
        operands, seen, result, options = node._history()
        values, output = self._operands(node)
        live = {p: self._live(operands[p]) for p in tangents}
        if isinstance(op, Elementwise | Reduction):
            slopes, positions = self.nudge.slopes[node], self.nudge.positions[node]
            arriving = [[found.get(p, 0.0) for p in positions] for found in (tangents, live)]
            terms = self._times_locals(node, slopes.beats_inner, slopes.beats_outer, *arriving)
            tangent, mask = _sums(terms)
            if isinstance(op, Reduction):
                kept = {"axis": options["axis"], "keepdims": options["keepdims"]}
                tangent, mask = arrays.total(tangent, **kept), arrays.total(mask, **kept)
            tangent = spread(tangent, shape_of(result))
        elif isinstance(op, Linear):
            tangent = plainly(tangents, values, output)
            mask = plainly({p: np.asarray(live[p], float) for p in live}, seen, result)
        elif isinstance(op, PRODUCTS):

            def send(position: int, tangent: Any, factors: Sequence[Any]) -> Any:
                return plainly({position: tangent}, factors, output)

            tangent, mask = _sums(self._product(node, p, tangents[p], live[p], send) for p in live)
        else:
            mask, lost = reached_outputs(node, live) & ~self._masked(node), np.False_
            if 0 in tangents:
                lost = self.nudge.ignored(node) & ~np.isfinite(_data(tangents[0]))
                tangents = tangents | {0: where(lost, 0.0, tangents[0])}
            tangent = where(mask, plainly(tangents, values, output), 0.0)
            if shape_of(lost) == shape_of(result):  # log_softmax still follows a masked input.
                tangent = tangent + np.where(lost & (result != 0), math.nan, 0.0)
        self.live[node] = np.broadcast_to(mask, shape_of(result))
        return tangent

    def local_gradients(self, node: Node) -> list[Any]:
        """The node's local gradients, with 0 at the tip of a kink."""
        positions, (_, seen, _, options) = self.nudge.positions[node], node._history()
        values, output = self._operands(node)
        found = list(local_gradients(node.op, positions, values, output, options))
        tips = self.nudge.slopes[node].tip
        for row, position in enumerate(positions if tips.any() else ()):
            # This is 0 too, but its own slope is infinite, so no second derivative is made up.
            at_tip = masked_product(values[position] - seen[position], found[row])
            found[row] = where(tips[row], at_tip, found[row])
        return found

    def at_tip(self, node: Node, position: int) -> bool:
        slopes = self.nudge.slopes.get(node)
        return bool(slopes and slopes.tip[self.nudge.positions[node].index(position)].any())

    def _operands(self, node: Node) -> tuple[Sequence[Any], Any]:
        return self.operands_of(node) if self.operands_of else node._history()[1:3]

    def _masked(self, node: Node) -> Any:
        """Where a softmax is exactly 0, and not only rounded to 0: under a mask of −inf."""
        _, seen, result, _ = node._history()
        if shape_of(seen[0]) != shape_of(result):
            return np.False_
        return self.nudge.ignored(node) & np.isinf(seen[0]) & (result == 0)

    def _live(self, node: Node) -> Any:
        if node not in self.live:
            return np.ones(shape_of(node), bool)
        self.live[node] = written_out(self.live[node])
        return self.live[node] > 0

    def _times_locals(
        self, node: Node, beats: Array, stops: Array, arriving: Sequence[Any], live: Sequence[Any]
    ) -> Iterable[tuple[Any, Any]]:
        """Each arriving factor times its local gradient, and where that product is live.

        `beats` marks the zeros that win against what arrives, and `stops` against what follows.
        """
        is_live = stacked(node, live) > 0
        products = []
        for row, local in enumerate(self.local_gradients(node)):
            product = chain(arriving[row], local)
            if has_nan(_data(product)):
                undefined = np.isnan(_data(product)) & is_live[row] & ~beats[row]
                product = masked_product(arriving[row], local)
                if undefined.any():
                    product = product * where(undefined, math.nan, 1.0)
            products.append(product)
        finite = np.isfinite(stacked(node, list(map(_data, arriving))))
        return zip(products, (is_live & ~(stops & (beats | finite))) * 1.0, strict=True)

    def _product(
        self, node: Node, position: int, arriving: Any, live: Any, send: Callable[..., Any]
    ) -> tuple[Any, Any]:
        """A sum of products, such as a matrix product, without the terms that are surely zero."""
        values, seen = self._operands(node)[0], node._history().seen
        factors = [factor > 0 for factor in self.nudge.factors(node, position)]
        mask = send(position, _weights(_data(arriving), live), list(map(_weights, seen, factors)))
        result = send(position, arriving, values)
        if has_nan(_data(result)):
            of_finite_terms = send(position, _finite(arriving), list(map(_finite, values)))
            result = where(mask > HUGE**0.5, result, of_finite_terms)
        return result, np.sign(mask)

    def _pull_other(self, node: Node, upstream: Any, live: Any) -> list[tuple[Any, Any]]:
        """Run the op's own rule with harmless numbers in the places that are not used."""
        op: Any = node.op
        positions, (_, seen, result, options) = self.nudge.positions[node], node._history()
        values, output = self._operands(node)
        used = [reached_inputs(node, position, live) for position in range(len(seen))]
        values = [
            _replaced(value, ~np.isfinite(data) & ~is_used, filler(data))
            for value, data, is_used in zip(values, seen, used, strict=True)
        ]
        output = _replaced(output, np.isnan(result) & ~live, 1.0)
        upstream = _replaced(upstream, self._masked(node), 0.0)
        gradients = op.pull(positions, upstream, values, output, options)
        sent = []
        for position, gradient in zip(positions, map(written_out, gradients), strict=True):
            mask = np.broadcast_to(used[position], shape_of(seen[position]))
            if position == 0:
                mask = mask & ~(self.nudge.ignored(node) & (_data(gradient) == 0))
            sent.append((_replaced(gradient, ~mask & (_data(gradient) != 0), 0.0), mask * 1.0))
        return sent


def _sums(pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
    return [reduce(add, column) for column in zip(*pairs, strict=True)]


def _weights(value: Any, live: Any) -> Array:
    return np.where(live, np.where(np.isfinite(value), 1.0, HUGE), 0.0)


def _replaced(value: Any, places: Any, number: Any) -> Any:
    return where(places, number, value) if np.any(places) else value


def _finite(value: Any) -> Any:
    return _replaced(value, ~np.isfinite(_data(value)), 0.0)
