"""Many intervals, or many convex polygons, and how to cut them all at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....autograd.ops.operands import Array
from .stages import evaluate


class Cells:
    """The vertices of all cells in one array: an interval's two ends, or a polygon anticlockwise.

    `sides` tells what the edge that leaves each vertex lies on: 2·cut for the positive side of a
    cut, 2·cut + 1 for its negative side, and −1 for the box. It is used to find neighbours.
    """

    def __init__(self, points: Array, counts: Array, sides: Array) -> None:
        self.points, self.counts, self.sides = points, counts, sides
        self.starts = np.cumsum(counts) - counts

    @classmethod
    def box(cls, bounds: Array) -> "Cells":
        corners = [[0], [1]] if len(bounds) == 1 else [[0, 0], [1, 0], [1, 1], [0, 1]]
        points = bounds[np.arange(len(bounds)), corners]
        return cls(points, np.array([len(points)]), np.full(len(points), -1))

    @classmethod
    def join(cls, parts: Sequence["Cells"]) -> "Cells":
        fields = zip(*((part.points, part.counts, part.sides) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, cells: Array) -> "Cells":
        counts = self.counts[cells]
        shifts = self.starts[cells] - (np.cumsum(counts) - counts)
        vertices = np.repeat(shifts, counts) + np.arange(counts.sum())
        return Cells(self.points.take(vertices, axis=0), counts, self.sides[vertices])

    def each_vertex(self, per_cell: Array) -> Array:
        return np.repeat(per_cell, self.counts, axis=0)

    @cached_property
    def following(self) -> Array:
        """For each vertex, the next one round its cell."""
        following = np.arange(1, len(self.points) + 1)
        following[self.starts + self.counts - 1] = self.starts
        return following

    @cached_property
    def centres(self) -> Array:
        """A point inside each cell: the mean of its vertices."""
        return np.add.reduceat(self.points, self.starts) / self.counts[:, None]

    @cached_property
    def sizes(self) -> Array:
        """Lengths or areas."""
        spokes = self.points - self.each_vertex(self.points[self.starts])
        if spokes.shape[1] == 1:
            return spokes[1::2, 0]
        (x, y), (next_x, next_y) = spokes.T, spokes[self.following].T
        return np.add.reduceat(x * next_y - y * next_x, self.starts) / 2

    def crossed(self, maps: Array, tolerances: Array) -> Array:
        """For each cell and each of its maps: whether the map takes both signs there."""
        values = evaluate(self.each_vertex(maps), self.points)
        margins = self.each_vertex(tolerances)
        above = np.logical_or.reduceat(values > margins, self.starts)
        return above & np.logical_or.reduceat(values < -margins, self.starts)


class Borders(NamedTuple):
    """Where two regions meet: in a point on one input, and in a segment on two."""

    #: The indices of the two regions, shape (borders, 2).
    regions: Array
    #: Shape (borders, 1, 1) for points, and (borders, 2, 2) for the ends of segments.
    vertices: Array
    #: The layer of the unit that switches there, from 1.
    layers: Array


class Cutter:
    """Cuts cells, remembers each cut, and stops at a limit on the number of cells."""

    def __init__(self, limit: int) -> None:
        self.limit, self.count = limit, 0
        self.vertices: list[Array] = []
        self.layers: list[Array] = []

    def cut(self, cells: Cells, maps: Array, tolerances: Array, layer: int) -> tuple[Cells, Array]:
        """Cut each cell along the zeros of its maps. Gives the parts, and the cell of each."""
        cell, unit = np.nonzero(cells.crossed(maps, tolerances))
        method = self._intervals if cells.points.shape[1] == 1 else self._polygons
        return method(cells, cell, maps[cell, :, unit], tolerances[cell, unit], layer)

    def _note(self, vertices: Array, layer: int, ahead: int = 0) -> None:
        self.vertices.append(vertices)
        self.layers.append(np.full(len(vertices), layer))
        self.count += len(vertices)
        # Each line that has yet to cut a polygon will add a region, unless it is a duplicate.
        if self.count >= self.limit or ahead > self.limit + 100_000:
            raise ValueError(
                f"this network has more than {self.limit:,} regions on these bounds: the search "
                f"stopped at {self.count + 1:,}, in layer {layer}. Narrow them, or raise limit="
            )

    def _intervals(
        self, cells: Cells, cell: Array, lines: Array, tolerances: Array, layer: int
    ) -> tuple[Cells, Array]:
        roots, blur = -lines[:, 1] / lines[:, 0] + 0.0, tolerances / np.abs(lines[:, 0])
        order = np.argsort(roots, kind="stable")  # The cells are in order too.
        roots, blur, cell = roots[order], blur[order], cell[order]
        distinct = np.ones(len(roots), bool)
        distinct[1:] = (np.diff(roots) > np.maximum(blur[1:], blur[:-1])) | (np.diff(cell) > 0)
        roots, cell = roots[distinct], cell[distinct]
        self._note(roots[:, None, None], layer)

        ends = np.insert(cells.points[:, 0], np.repeat(2 * cell + 1, 2), np.repeat(roots, 2))
        parents = np.repeat(np.arange(len(cells)), 1 + np.bincount(cell, minlength=len(cells)))
        return Cells(ends[:, None], np.full(len(parents), 2), np.full(len(ends), -1)), parents

    def _polygons(
        self, cells: Cells, cell: Array, lines: Array, tolerances: Array, layer: int
    ) -> tuple[Cells, Array]:
        """In each round, every polygon that lines still cross is split by one of them."""
        parents, line = np.arange(len(cells)), np.arange(len(cell))
        finished, origins = [], []
        while True:
            waiting = np.bincount(cell, minlength=len(cells))
            whole, busy = np.flatnonzero(waiting == 0), np.flatnonzero(waiting)
            finished.append(cells.take(whole))
            origins.append(parents[whole])
            if not len(busy):
                return Cells.join(finished), np.concatenate(origins)

            # The middle line, so that parallel lines in order take few rounds.
            waiting = waiting[busy]
            chosen = np.cumsum(waiting) - 1 - waiting // 2
            cutting = line[chosen]
            cells, chords = _split(
                cells.take(busy), lines[cutting], tolerances[cutting], self.count
            )
            self._note(chords, layer, ahead=len(line))

            parents, line = np.tile(parents[busy], 2), np.tile(np.delete(line, chosen), 2)
            cell = np.repeat(np.arange(len(cells)), np.tile(waiting - 1, 2))
            crossed = cells.take(cell).crossed(lines[line, :, None], tolerances[line, None])[:, 0]
            cell, line = cell[crossed], line[crossed]

    def borders(self, cells: Cells) -> Borders:
        """Which of the finished cells meet, and where."""
        inputs = cells.points.shape[1]
        cuts = np.concatenate([np.empty((0, inputs, inputs)), *self.vertices])
        layers = np.concatenate([np.empty(0, int), *self.layers])
        if inputs == 1:
            order = np.argsort(cuts[:, 0, 0])
            return Borders(np.arange(len(cuts))[:, None] + [0, 1], cuts[order], layers[order])

        # The edges on each side of a cut line up from one end of it to the other. Place cut c on
        # [2c, 2c + 1] of one number line, and find which two edges cover each stretch.
        edges = np.flatnonzero(cells.sides >= 0)
        cut, side = np.divmod(cells.sides[edges], 2)
        origins, spans = cuts[:, 0], cuts[:, 1] - cuts[:, 0]
        ends = cells.points[np.stack([edges, cells.following[edges]])] - origins[cut]
        along = (ends * spans[cut]).sum(axis=-1).min(axis=0) / (spans**2).sum(axis=-1)[cut]
        starts = 2 * cut + np.where(along < 1e-8, 0.0, np.minimum(along, 1.0))
        marks = np.sort(np.concatenate([starts, 2 * np.arange(len(cuts)) + 1.0]))
        stretches = np.column_stack([marks[:-1], marks[1:]])
        middles = stretches.mean(axis=1)
        real = (np.diff(marks) > 1e-8) & (middles % 2 < 1)
        stretches, middles = stretches[real], middles[real]

        owners, meeting = cells.each_vertex(np.arange(len(cells)))[edges], []
        for on_side in (side == 0, side == 1):
            order = np.argsort(starts[on_side])
            covering = np.searchsorted(starts[on_side][order], middles) - 1
            meeting.append(owners[on_side][order[covering]])
        cut = (middles // 2).astype(int)
        vertices = origins[cut, None] + (stretches - 2 * cut[:, None])[..., None] * spans[cut, None]
        return Borders(np.column_stack(meeting), vertices, layers[cut])


def _split(cells: Cells, lines: Array, tolerances: Array, first_cut: int) -> tuple[Cells, Array]:
    """Each polygon's part on the positive side of its line, then the others; and the chords."""
    points, following = cells.points, cells.following
    values = evaluate(cells.each_vertex(lines)[:, :, None], points)[:, 0]
    signs = np.sign(values) * (np.abs(values) > cells.each_vertex(tolerances))
    crosses = signs * signs[following] < 0
    share = np.divide(values, values - values[following], np.zeros(len(values)), where=crosses)

    # Each vertex is followed by the point where its edge crosses the line. A part keeps some.
    crossings = points + share[:, None] * (points.take(following, axis=0) - points)
    candidates = np.hstack([points, crossings]).reshape(-1, 2)
    cut = cells.each_vertex(2 * (first_cut + np.arange(len(cells))))
    parts = []
    for side, inside in enumerate((signs, -signs)):
        kept = np.column_stack([inside >= 0, crosses]).ravel()
        leaves = np.column_stack([inside == 0, crosses]) & (inside[following] < 0)[:, None]
        sides = np.where(leaves, (cut + side)[:, None], cells.sides[:, None]).ravel()
        counts = np.add.reduceat(kept, 2 * cells.starts, dtype=int)
        parts.append(Cells(candidates.compress(kept, axis=0), counts, sides[kept]))
    chords = np.flatnonzero(parts[0].sides >= 2 * first_cut)
    return Cells.join(parts), parts[0].points[np.column_stack([chords, parts[0].following[chords]])]
