"""Where the units, wires and numbers of a network diagram go, in inches.

A wire that skips columns must not seem to join the units that it passes. So it gets a *lane*
above or below each of those columns, which every wire from the same unit shares.
"""

import itertools
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ...autograd.ops.operands import Array
from ...nn.inspection.wiring import Group, Wiring

RADIUS = 0.25
LANE = 0.09
LABEL = (0.52, 0.2)
#: Between two columns, more wires than this are not given numbers unless the caller insists.
MOST_LABELS = 12
MOST_FORCED_LABELS = 200
MOST_BANDS = 3
MOST_COLUMNS = 40
MOST_WIRES = 20_000


class Wire(NamedTuple):
    source: int
    target: int
    weight: float | None
    #: The target's column.
    column: int
    #: Points along the lanes, if it skips columns; and then across the last gap.
    approach: Array
    path: Array


class Band(NamedTuple):
    """Units of one kind that stand together in a column, and are shortened together."""

    groups: list[Group]
    size: int
    shown: list[int]

    @property
    def shortened(self) -> bool:
        return len(self.shown) < self.size


class Layout:
    """`notes_above` and `notes_below` make room for a line of text beside every unit.

    `numbers` says whether to label the wires; None means if all of the labels fit.
    """

    def __init__(
        self,
        wiring: Wiring,
        most_units: int,
        notes_above: bool,
        notes_below: bool,
        numbers: bool | None,
    ) -> None:
        last = max(group.column for group in wiring.groups)
        if last >= MOST_COLUMNS:
            raise ValueError(
                f"this network needs {last + 1:,} columns, and the limit is {MOST_COLUMNS}; draw "
                "a part of it, or use viz.draw(model(x)), which folds layers together"
            )
        read = {source for group in wiring.groups for source in group.sources}
        columns: list[list[Group]] = [[] for _ in range(last + 1)]
        for group in wiring.groups:  # Outputs that nothing reads go to the far end.
            columns[last if group.column and group not in read else group.column].append(group)
        self.columns = [_bands(groups, most_units) for groups in columns]
        self.shown = [[unit for band in bands for unit in band.shown] for bands in self.columns]
        column_of = {unit: column for column, shown in enumerate(self.shown) for unit in shown}

        links = []
        for target in column_of:
            wires = wiring.wires(target).items()
            links += [(source, target, weight) for source, weight in wires if source in column_of]
            if len(links) > MOST_WIRES:
                raise ValueError(f"there are over {MOST_WIRES:,} wires to draw; lower most_units")

        crowd = max(Counter(column_of[target] for _, target, _ in links).values(), default=0)
        if numbers and crowd > MOST_FORCED_LABELS:
            raise ValueError(
                f"{crowd:,} wires between two columns are too many to number, and the limit is "
                f"{MOST_FORCED_LABELS}; lower most_units"
            )
        numbered = crowd <= MOST_LABELS if numbers is None else numbers
        self.spacing = float(np.clip(9.0 / max(last, 1), 1.25, 2.0 + 0.05 * min(crowd, 12)))
        pitch = 0.6 + 0.2 * (notes_above or numbered) + 0.22 * notes_below
        pitch = max(pitch, min(1.2, 4.0 / max(map(len, self.shown))))
        #: Each shown unit's column, x and y; and the places of the dots that stand for the rest.
        self.places: dict[int, tuple[int, float, float]] = {}
        self.gaps: list[tuple[float, float]] = []
        halves = []
        for column, shown in enumerate(self.shown):
            after_gaps = [band.shown[-1] for band in self.columns[column] if band.shortened]
            heights = -np.cumsum([pitch + 0.35 * (unit in after_gaps) for unit in shown])
            heights -= (heights[0] + heights[-1]) / 2
            halves.append(heights[0] + RADIUS + 0.22)
            for unit, y in zip(shown, heights.tolist(), strict=True):
                self.places[unit] = (column, column * self.spacing, y)
                if unit in after_gaps:
                    self.gaps.append((column * self.spacing, y + (pitch + 0.35) / 2))

        lanes = self._lanes(links, halves)
        self.top = max([*halves, *lanes.values()]) + 0.12
        self.bottom = -max([*halves, *(-y for y in lanes.values())])
        self.wires = []
        for source, target, weight in links:
            (first, *start), (column, *end) = self.places[source], self.places[target]
            stops = [
                start,
                *([c * self.spacing, lanes[source, c]] for c in range(first + 1, column)),
            ]
            approach = [_curve(a, b) for a, b in itertools.pairwise(stops)]
            path = _curve(stops[-1], end) if approach else np.linspace(start, end, 33)
            self.wires.append(
                Wire(source, target, weight, column, np.reshape(approach, (-1, 2)), path)
            )

        #: Each numbered wire, and where its number goes.
        self.labels: list[tuple[Wire, Array]] = []
        gaps = itertools.groupby(self.wires if numbered else [], key=lambda wire: wire.column)
        placed = [_label_places(list(wires)) for _, wires in gaps]
        if numbers or all(fits for _, fits in placed):
            self.labels = [label for labels, _ in placed for label in labels]

    def _lanes(
        self, links: list[tuple[int, int, float | None]], halves: list[float]
    ) -> dict[tuple[int, int], float]:
        """The height at which each unit's skipping wires pass each column."""
        reach: dict[int, int] = {}
        for source, target, _ in links:
            reach[source] = max(reach.get(source, 0), self.places[target][0])
        lanes = {}
        for column, half in enumerate(halves):
            passing = [unit for unit in reach if self.places[unit][0] < column < reach[unit]]
            for side in (1, -1):
                here = [unit for unit in passing if (self.places[unit][2] >= 0) == (side > 0)]
                here.sort(key=lambda unit: (-self.places[unit][0], abs(self.places[unit][2])))
                for rank, unit in enumerate(here):
                    lanes[unit, column] = side * (half + 0.1 + LANE * rank)
        return lanes


def _bands(groups: list[Group], most_units: int) -> list[Band]:
    def kind(group: Group) -> Any:
        return group if len(group.units) > 1 else (group.weighted, group.steps)

    runs = [list(run) for _, run in itertools.groupby(groups, kind)]
    bands = []
    for run in runs if len(runs) <= MOST_BANDS else [groups]:
        units = [unit for group in run for unit in group.units]
        shown = units if len(units) <= most_units else units[: most_units - 1] + units[-1:]
        bands.append(Band(run, len(units), shown))
    return bands


def _curve(start: list[float], end: list[float]) -> Array:
    """From one point to another, level at both."""
    t = np.linspace(0, 1, 33)
    return np.add(start, np.column_stack([t, t * t * (3 - 2 * t)]) * np.subtract(end, start))


def _label_places(wires: list[Wire]) -> tuple[list[tuple[Wire, Array]], bool]:
    """A point on each weighted wire of one gap, and whether their labels all fit.

    Each label in turn moves to be clear of the others, and as far as it can of other wires.
    """
    places: dict[int, Array] = {}
    weighted = [i for i, wire in enumerate(wires) if wire.weight is not None]
    for i in weighted * 3:
        path = wires[i].path
        inside = np.abs(path[:, 0] - path[:, 0].mean()) < np.ptp(path[:, 0]) / 2 - RADIUS - 0.2
        spots = path[inside]
        labels = [place for j, place in places.items() if j != i]
        crossing = [wire.path for j, wire in enumerate(wires) if j != i]
        score = 5 * _clearance(spots, labels) + _clearance(spots, crossing)
        places[i] = spots[np.argmax(score - 0.1 * np.abs(spots[:, 0] - spots[:, 0].mean()))]
    spots = np.array(list(places.values()))
    fits = all(_clearance(spots[i : i + 1], spots[:i])[0] > 0.9 for i in range(len(spots)))
    return [(wires[i], place) for i, place in places.items()], fits


def _clearance(spots: Array, points: Any) -> Array:
    """How far each spot is from the nearest of `points`, in labels, up to 1."""
    distances = np.abs(spots[:, None] - np.reshape(points, (-1, 2))) / LABEL
    return distances.max(axis=2).min(axis=1, initial=1.0)  # type: ignore[no-any-return]
