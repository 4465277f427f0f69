"""The gradient of one entry of an array, as a sum of upstream × local.

An edge between arrays stands for many small edges, each from one entry of the input to one entry
of the output. We call them *terms*. There are too many to list, so they are given as a grid: each
point of the grid is one term, and an `Index` says which entry of an array belongs to that point.
For Y = X·W the grid has the axes (i, j, k), and a point joins W[j, k] to Y[i, k] with the local
gradient X[i, j].

No derivative is written here. The kind and the role of an op say how its terms lie.
"""

import math
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..node import Node
from ..ops import Affine, Elementwise, Op, Reduction
from ..ops.operands import Array, Axis, Data, Shape, shape_of
from ..ops.roles import COPIES, MOVES, Coupling, Product, Weighs
from ..ops.shapes import axes_of
from .edges import Edge
from .explanation import Explanation
from .probing import NoTerms, Prober, check_sums

#: The most entries that are numbered to see where an op moves them.
MOST_MOVED = 20_000_000

#: The names of an array's axes. Axes with one name run together, as in einsum.
Axes = Sequence[Hashable]


class Index(NamedTuple):
    """From a point of the grid to an entry of a flattened array: Σ stride × coordinate."""

    strides: tuple[int, ...]
    #: If there is one, the sum is looked up in it. −1 means that this point is no term.
    table: Array | None = None


#: One entry from each of these arrays, multiplied. With no array, that is 1.
Factors = list[tuple[Data, Index]]


class Terms(NamedTuple):
    sizes: Shape
    output: Index
    #: By position, for the edge's own input and for every operand that its local gradient reads.
    operands: dict[int, Index]
    #: The local gradient.
    factors: Factors
    #: The positions of the operands that those factors are, if the op is a product.
    multiplied: Sequence[int] = ()
    #: If there are any, their sum is the local gradient between two entries at different places.
    across: Sequence[Factors] = ()


def local_gradients(explanation: Explanation, node: Node) -> dict[int, float]:
    """For an elementwise op on single numbers: the local gradient of each edge, by position.

    It is what `edges_from` finds, at a fraction of the cost where the pass was a plain one.
    """
    if explanation.stored or explanation._pass.careful:
        return {edge.position: edge.local for edge in explanation.edges_from(node)}  # type: ignore[misc]
    if node not in explanation._gradients:
        return {}
    assert isinstance(node.op, Elementwise)
    positions, (_, seen, output, _) = node._tracked_inputs(), node._history()
    return dict(zip(positions, node.op.locals(positions, seen, output), strict=True))


class TermFinder:
    """Finds the terms of edges. It raises `NoTerms` where they would cost too much."""

    def __init__(self, most_work: int) -> None:
        self._prober = Prober(most_work)
        self._numbers = np.arange(1.0)

    @np.errstate(all="ignore")
    def terms(self, edges: Sequence[Edge], most: int) -> list[Terms | NoTerms]:
        """For the edges from one node. No table that is made for one has over `most` entries."""
        node = edges[0].output
        assert node.op is not None
        if isinstance(node.op, Elementwise) or node.op.role is COPIES:
            return list(_elementwise(edges))
        if node.op.role is MOVES:
            _, seen, _, _ = node._history()
            if sum(map(np.size, seen)) > MOST_MOVED:
                return [NoTerms.too_many()] * len(edges)
            moved = self._moved(node, node.op, range(len(seen)))
            return [moved[edge.position] for edge in edges]
        found: list[Terms | NoTerms] = []
        for edge in edges:
            try:
                found.append(self._terms(edge, node.op, most))
            except NoTerms as reason:
                found.append(reason)
        return found

    def _terms(self, edge: Edge, op: Op, most: int) -> Terms:
        _, seen, output, options = edge.output._history()
        position, shape = edge.position, shape_of(output)
        if isinstance(op, Reduction):
            x, reduced = seen[0], axes_of(options["axis"], np.ndim(seen[0]))
            grid, slope = _Grid([(_last_axes(x), shape_of(x))]), op.slope(x, output, options)
            kept = tuple(1 if i in reduced else size for i, size in enumerate(shape_of(x)))
            result = grid.index(_last_axes(x), kept)
            return Terms(
                grid.sizes, result, {0: grid.broadcast(x)}, [(slope, grid.broadcast(slope))]
            )
        if op.coupling:
            return _coupled(op.coupling(seen[0], output, **options), shape, options["axis"])
        if isinstance(op.role, Product):
            letters, result_letters = op.role.letters(*seen, **options)
            named = list(zip(letters, map(shape_of, seen), strict=True))
            grid = _Grid(named)
            operands = {i: grid.index(*pair) for i, pair in enumerate(named)}
            return _product(grid, grid.index(result_letters, shape), operands, seen, position)
        if isinstance(op, Affine) and isinstance(op.role, Weighs) and op.role.weight_axis == 0:
            return self._layer(edge, op, op.role, most)
        if isinstance(op.role, Weighs) and position == op.role.weight and op.role.bias is None:
            return self._looked_up(edge, op)
        inputs, outputs, local = self._prober.terms(edge, most)
        operands = {position: Index((1,), inputs)}
        return Terms((len(local),), Index((1,), outputs), operands, [(local, Index((1,)))])

    def _moved(self, node: Node, op: Op, positions: Container[int]) -> dict[int, Terms]:
        """Move the numbers 1, 2, 3, … in place of the entries, and see where each one lands."""
        _, seen, _, options = node._history()
        starts = np.cumsum([0, *map(np.size, seen)])
        numbered = [
            self._numbered(x, starts[i]) if i in positions else x for i, x in enumerate(seen)
        ]
        landed = np.ravel(op.on_arrays(numbered, options)).astype(np.intp) - 1
        owners = starts.searchsorted(landed, "right") - 1
        order = owners.argsort(kind="stable")
        cuts = owners[order].searchsorted(np.arange(len(seen) + 1))
        found = {}
        for position in range(len(seen)):
            outputs = order[cuts[position] : cuts[position + 1]]
            inputs = _listed(landed[outputs] - starts[position])
            found[position] = Terms((len(outputs),), _listed(outputs), {position: inputs}, [])
        return found

    def _looked_up(self, edge: Edge, op: Op) -> Terms:
        """A layer with no product and no bias only picks among its weights."""
        terms = self._moved(edge.output, op, [edge.position])[edge.position]
        inputs, outputs = (
            np.arange(terms.sizes[0]) if index.table is None else index.table
            for index in (terms.operands[edge.position], terms.output)
        )
        check_sums(edge, inputs, np.ravel(edge.upstream)[outputs], np.ones(len(inputs)))
        return terms

    def _numbered(self, value: Data, start: int = 0) -> Array:
        """start + 1, start + 2, … in the shape of `value`. A loop of picks makes them only once."""
        stop = start + np.size(value) + 1
        if len(self._numbers) < stop:
            self._numbers = np.arange(float(stop))
        return self._numbers[start + 1 : stop].reshape(shape_of(value))

    def _layer(self, edge: Edge, op: Op, role: Weighs, most: int) -> Terms:
        """Each unit has a row of weights, which meets one patch of the input at each place."""
        _, seen, output, options = edge.output._history()
        axes, shape, position = list(_last_axes(output)), shape_of(output), edge.position
        if position == role.bias:
            grid, bias = _Grid([(axes, shape)]), seen[position]
            own = [role.axis] if np.ndim(bias) == 1 else _last_axes(bias)
            operands = {position: grid.index(own, shape_of(bias))}
            return Terms(grid.sizes, grid.broadcast(output), operands, [])

        (data,) = set(range(len(seen))) - {role.weight, role.bias}
        weights = seen[role.weight]
        length = math.prod(weights.shape[1:])
        rows = [role.axis, "weight"], (len(weights), length)
        grid, sizes = _Grid([(axes, shape), rows]), list(shape)
        result = grid.index(axes, shape)
        axes[role.axis], sizes[role.axis] = "weight", length
        patches = grid.index(axes, tuple(sizes))
        if weights.ndim > 2:
            # A unit whose one weight is 1 gives the number of the entry which that weight meets.
            if max(length * length // 4, math.prod(sizes)) > most:
                raise NoTerms.too_many()
            probes = {data: self._numbered(seen[data])}
            probes[role.weight] = np.eye(length).reshape(length, *weights.shape[1:])
            met = op.on_arrays([probes.get(i, 0.0) for i in range(len(seen))], options)
            patches = Index(patches.strides, np.ravel(met).astype(np.intp) - 1)
        operands = {data: patches, role.weight: grid.index(*rows)}
        return _product(grid, result, operands, seen, position)


class _Grid:
    """One axis for each name. An axis of length 1 is broadcast, and so has the stride 0."""

    def __init__(self, arrays: Sequence[tuple[Axes, Shape]]) -> None:
        self._sizes = {
            axis: size
            for axes, shape in arrays
            for axis, size in zip(axes, shape, strict=True)
            if size != 1
        }
        self.sizes = tuple(self._sizes.values())

    def index(self, axes: Axes, shape: Shape) -> Index:
        strides: dict[Hashable, int] = defaultdict(int)
        for place, (axis, size) in enumerate(zip(axes, shape, strict=True)):
            strides[axis] += math.prod(shape[place + 1 :]) * (size != 1)
        return Index(tuple(strides[axis] for axis in self._sizes))

    def broadcast(self, value: Data) -> Index:
        return self.index(_last_axes(value), shape_of(value))


def _elementwise(edges: Sequence[Edge]) -> Iterator[Terms]:
    _, seen, output, _ = edges[0].output._history()
    grid = _Grid([(_last_axes(output), shape_of(output))])
    operands = {position: grid.broadcast(value) for position, value in enumerate(seen)}
    for edge in edges:
        local = [] if edge.local is None else [(edge.local, grid.broadcast(edge.local))]
        yield Terms(grid.sizes, grid.broadcast(output), operands, local)


def _coupled(coupling: Coupling, shape: Shape, axis: Axis) -> Terms:
    """The output has axes of its own for those that the op mixes, and shares the others."""
    mixed, inputs = axes_of(axis, len(shape)), range(len(shape))
    outputs = [("output", i) if i in mixed else i for i in inputs]
    grid = _Grid([(inputs, shape), (outputs, shape)])

    def factor(numbers: Data, axes: Axes) -> tuple[Data, Index]:
        return numbers, grid.index(axes[: np.ndim(numbers)], np.shape(numbers))

    across = [[factor(a, outputs), factor(b, inputs)] for a, b in coupling.pairs]
    own, operands = [factor(coupling.own, inputs)], {0: grid.index(inputs, shape)}
    return Terms(grid.sizes, grid.index(outputs, shape), operands, own, across=across)


def _last_axes(value: Data) -> Axes:
    """Axes counted from the end, which is how broadcasting lines them up."""
    return range(-len(shape_of(value)), 0)


def _listed(entries: Array) -> Index:
    return Index((1,), None if np.array_equal(entries, np.arange(len(entries))) else entries)


def _product(
    grid: _Grid, output: Index, operands: dict[int, Index], seen: Sequence[Data], position: int
) -> Terms:
    others = [i for i in operands if i != position]
    return Terms(grid.sizes, output, operands, [(seen[i], operands[i]) for i in others], others)
