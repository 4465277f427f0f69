"""What `linear_regions` returns."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from ....autograd.ops import elementwise
from ....autograd.ops.operands import Array, Input, real_array
from .cells import Borders, Cells, Cutter
from .stages import BATCH, RESOLUTION, Network, Sums, evaluate

#: The most entries in a table of regions by units.
LARGEST_TABLE = 200_000_000


@dataclass(frozen=True, eq=False)
class Region:
    """An interval or a convex polygon, on which the network is `weight @ x + bias`."""

    #: Shape (vertices, inputs): an interval's ends from the left, or a polygon anticlockwise.
    vertices: Array
    #: Shapes (outputs, inputs) and (outputs,).
    weight: Array
    bias: Array
    _whole: "Regions" = field(repr=False)
    _index: int = field(repr=False)

    @property
    def pattern(self) -> Array:
        """Whether each unit is active here, first layer first."""
        whole, index = self._whole, self._index
        if len(whole) * sum(whole.widths) > LARGEST_TABLE // 10:
            return whole._patterns(whole.centres[index : index + 1])[0]  # type: ignore[no-any-return]
        return whole.patterns[index]  # type: ignore[no-any-return]

    @property
    def centre(self) -> Array:
        """A point inside: the mean of the vertices."""
        return self._whole.centres[self._index]  # type: ignore[no-any-return]

    @property
    def size(self) -> float:
        """The length or the area."""
        return float(self._whole.sizes[self._index])

    def __call__(self, x: Input) -> Array:
        """This region's map, at one point or at each row."""
        return np.atleast_1d(real_array(x)) @ self.weight.T + self.bias  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Piece:
    """Regions that touch and have the same map. On two inputs it need not be convex."""

    regions: list[Region] = field(repr=False)
    weight: Array
    bias: Array
    size: float


class UnitValues(NamedTuple):
    """One layer's units at each region's vertices, in the order of `Regions.vertices`."""

    layer: int
    #: Shape (vertices, units), before and after the activation.
    before: Array
    after: Array
    #: For a layer that feeds the output: the weight of each unit in each output. Otherwise None.
    weights: Array | None


class Decisions(NamedTuple):
    """The regions, cut further so that each part has one predicted class."""

    polygons: list[Array]
    classes: Array
    #: The points or segments between different classes, shaped like `Borders.vertices`.
    boundary: Array


class Regions(Sequence[Region]):
    """A network's regions, one for each activation pattern. On one input they run left to right.

    The arrays `weights`, `biases`, `centres`, `sizes` and `patterns` have a row per region.
    """

    def __init__(
        self,
        network: Network,
        bounds: Array,
        reach: Array,
        cells: Cells,
        cutter: Cutter,
        sums: Sums,
    ) -> None:
        self._network, self._reach, self._cells = network, reach, cells
        self._cutter, self._sums = cutter, sums
        self.bounds = bounds
        maps = sums.maps + 0.0  # Adding zero turns −0 into 0.
        self.weights, self.biases = maps[:, :-1].transpose(0, 2, 1), maps[:, -1]
        #: The number of units in each layer that can switch, in the order of a pattern.
        self.widths = [stage.size for stage in network.stages if stage.switches]

    def __len__(self) -> int:
        return len(self._cells)

    @overload
    def __getitem__(self, index: int) -> Region: ...
    @overload
    def __getitem__(self, index: slice) -> list[Region]: ...
    def __getitem__(self, index: int | slice) -> Region | list[Region]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        start = self._cells.starts[index]
        vertices = self.vertices[start : start + self._cells.counts[index]]
        return Region(vertices, self.weights[index], self.biases[index], self, index % len(self))

    def __repr__(self) -> str:
        box = " × ".join(f"[{low:g}, {high:g}]" for low, high in self.bounds).replace("-", "−")
        patterns, pieces = len(self), self.piece_count
        return (
            f"{patterns:,} region{'s' * (patterns > 1)} on {box}, counting activation patterns; "
            f"{pieces:,} distinct linear piece{'s' * (pieces > 1)}"
        )

    @property
    def vertices(self) -> Array:
        """The vertices of every region in turn, shape (vertices, inputs)."""
        return self._cells.points

    @property
    def outputs(self) -> Array:
        """The network at each of `vertices`, by the map of that vertex's own region."""
        return self._at_vertices(self._sums.maps)

    @property
    def centres(self) -> Array:
        return self._cells.centres

    @property
    def sizes(self) -> Array:
        return self._cells.sizes

    @cached_property
    def patterns(self) -> Array:
        self._check_table(len(self))
        batches = min(len(self) * sum(self.widths) // BATCH + 1, len(self))
        return np.concatenate([self._patterns(x) for x in np.array_split(self.centres, batches)])

    @cached_property
    def borders(self) -> Borders:
        """Where regions meet, and which layer made each border."""
        return self._cutter.borders(self._cells)

    @property
    def joints(self) -> Array:
        """On one input, the points between regions."""
        if len(self.bounds) != 1:
            raise ValueError("joints are points, on one input; for two inputs use .borders")
        return self.vertices[1:-1:2, 0]

    @cached_property
    def piece_labels(self) -> Array:
        """For each region, the index of its piece."""
        first, second = self.borders.regions.T
        maps, magnitudes = self._sums
        gaps = self._reach @ np.abs(maps[first] - maps[second])
        same = (gaps <= RESOLUTION * (magnitudes[first] + magnitudes[second])).all(axis=1)
        if len(self.bounds) == 1:
            return np.append(0, np.cumsum(~same))
        from scipy.sparse import coo_array, csgraph  # SciPy is slow to import.

        links = coo_array((np.ones(same.sum()), (first[same], second[same])), (len(self),) * 2)
        return csgraph.connected_components(links, directed=False)[1]  # type: ignore[no-any-return]

    @property
    def piece_count(self) -> int:
        return int(self.piece_labels.max()) + 1

    @cached_property
    def pieces(self) -> list[Piece]:
        """The distinct linear pieces. A unit may switch and change nothing, so there are fewer."""
        groups: list[list[Region]] = [[] for _ in range(self.piece_count)]
        for region, label in zip(self, self.piece_labels, strict=True):
            groups[label].append(region)
        sizes = np.bincount(self.piece_labels, self.sizes).tolist()
        return [
            Piece(group, group[0].weight, group[0].bias, size)
            for group, size in zip(groups, sizes, strict=True)
        ]

    def units(self) -> Iterator[UnitValues]:
        """Each layer's pre-activations and activations, which are affine on every region too."""
        self._check_table(8 * len(self.vertices))
        for stage, sums, maps in self._network.visit(self.centres, self._reach):
            weights = stage.onward.get(len(self._network.stages) - 1)
            before, after = self._at_vertices(sums.maps), self._at_vertices(maps)
            yield UnitValues(stage.layer, before, after, weights)

    def decisions(self, threshold: float = 0.0) -> Decisions:
        """The exact decision boundary: class 1 is above `threshold`, or the largest output wins."""
        maps, magnitudes = self._sums
        if maps.shape[2] == 1:
            level = np.zeros_like(maps)
            level[:, -1] = threshold
            maps, magnitudes = np.dstack([level, maps]), np.repeat(magnitudes, 2, axis=1)
        first, second = np.triu_indices(maps.shape[2], 1)
        self._check_table(8 * len(self.vertices), len(first))
        cutter = copy.deepcopy(self._cutter)
        cutter.limit = max(2 * cutter.limit, 1_000_000)
        tolerances = RESOLUTION * (magnitudes[:, first] + magnitudes[:, second])
        cells, parents = cutter.cut(
            self._cells, maps[..., first] - maps[..., second], tolerances, 0
        )
        classes = evaluate(maps[parents], cells.centres).argmax(axis=1)
        pairs, vertices, _ = cutter.borders(cells)
        boundary = vertices[classes[pairs[:, 0]] != classes[pairs[:, 1]]]
        return Decisions(np.split(cells.points, cells.starts[1:]), classes, boundary)

    def _at_vertices(self, maps: Array) -> Array:
        return evaluate(self._cells.each_vertex(maps), self.vertices)

    def _patterns(self, points: Array) -> Array:
        states = [np.empty((len(points), 0), bool)]
        for stage, sums, _ in self._network.visit(points, self._reach):
            values = stage.values(sums, points)
            states.append(values >= 0 if stage.op is elementwise.step else values > 0)
        return np.hstack(states)

    def _check_table(self, rows: int, columns: int | None = None) -> None:
        columns = sum(self.widths) if columns is None else columns
        if rows * columns > LARGEST_TABLE:
            raise ValueError(
                f"{len(self):,} regions by {columns:,} units is too large a table; "
                "narrow the bounds, or look at one region at a time"
            )
