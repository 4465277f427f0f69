"""Columns, and the order within each: a layered layout, after Sugiyama.

Boxes stand in columns by depth, and a column of labels stands before each column of boxes. A wire
has a *slot* in every column that it crosses, so nothing is ever drawn over anything else. Wires
from one box share their slots until they part, as in a circuit diagram.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from statistics import fmean

from ..scene import STACK, Box, Cluster, Scene, Wire
from ..text import extent

#: Between a wire and the text above and below it.
CLEARANCE = 3
SWEEPS = 12

# Which slot stays straight when two need the same place: the main flow, then a wire that passes
# by, and last a leaf such as a weight.
MAIN, PASSING, LEAF = 1e6, 1e3, 1.0


@dataclass(eq=False)
class Slot:
    column: int
    width: float
    #: How far it reaches above and below the height at which wires meet it.
    up: float
    down: float
    priority: float
    cluster: Cluster | None
    #: For a label, the box that its wire enters. The labels of one box stay together.
    box: Box | None = None
    before: list["Slot"] = field(default_factory=list)
    after: list["Slot"] = field(default_factory=list)
    x: float = 0
    y: float = 0


@dataclass
class Grid:
    #: Each from top to bottom.
    columns: list[list[Slot]]
    boxes: dict[Box, Slot]
    #: From the source's slot to the target's. A label's slot is the last but one.
    routes: dict[Wire, list[Slot]]


def arrange(scene: Scene) -> Grid:
    grid = _slots(scene)
    grid.columns = _fewest_crossings(grid.columns)
    return grid


def _ranks(scene: Scene) -> dict[Box, float]:
    """Each box as far right as its consumers allow, which keeps a weight beside its unit."""
    targets = defaultdict(list)
    for wire in scene.wires:
        targets[wire.source].append(wire.target)
    ranks: dict[Box, float] = {}
    for box in reversed(scene.boxes):
        ranks[box] = min((ranks[target] for target in targets[box]), default=1) - 1
    return ranks


def _slots(scene: Scene) -> Grid:
    ranks = _ranks(scene)
    labelled = {ranks[wire.target] for wire in scene.wires if wire.labelled}
    fed = {wire.target for wire in scene.wires}
    # A leaf with nothing written on its wires, such as plain data, can stand among the labels.
    bare = set(scene.boxes) - fed - {wire.source for wire in scene.wires if wire.labelled}
    ranks |= {box: ranks[box] + 0.5 for box in bare if ranks[box] + 1 in labelled}
    in_use = sorted({*ranks.values(), *(rank - 0.5 for rank in labelled)})
    column_of = {rank: column for column, rank in enumerate(in_use)}
    grid = Grid([[] for _ in in_use], {}, {})

    def add(slot: Slot) -> Slot:
        grid.columns[slot.column].append(slot)
        return slot

    for box in scene.boxes:
        width, height = box.size
        priority = MAIN if box in fed else LEAF
        slot = Slot(
            column_of[ranks[box]],
            width,
            height / 2,
            height / 2 + STACK * box.folded,
            priority,
            box.cluster,
        )
        grid.boxes[box] = add(slot)

    trunks: dict[tuple[Box, int], Slot] = {}
    for wire in scene.wires:
        start, end = grid.boxes[wire.source], grid.boxes[wire.target]
        route = [start]
        for column in range(start.column + 1, end.column - wire.labelled):
            if (wire.source, column) not in trunks:
                inside = start.cluster if start.cluster is end.cluster else None
                trunks[wire.source, column] = add(Slot(column, 0, 1, 1, PASSING, inside))
            route.append(trunks[wire.source, column])
        if wire.labelled:
            (upper, up), (lower, down) = extent(wire.above), extent(wire.below)
            size = max(upper, lower), up + CLEARANCE, down + CLEARANCE
            route.append(
                add(Slot(end.column - 1, *size, route[-1].priority, end.cluster, wire.target))
            )
        grid.routes[wire] = [*route, end]
    for start, end in dict.fromkeys(p for route in grid.routes.values() for p in pairwise(route)):
        start.after.append(end)
        end.before.append(start)
    return grid


def _fewest_crossings(columns: list[list[Slot]]) -> list[list[Slot]]:
    """Sweep back and forth, sorting slots by their neighbours' places. Keep the best order."""
    places = {slot: float(place) for column in columns for place, slot in enumerate(column)}
    best: list[list[Slot]] = []
    fewest = 0
    for sweep in range(SWEEPS):
        backwards = sweep % 2 == 0
        for column in reversed(columns) if backwards else columns:
            _sort(column, attrgetter("after" if backwards else "before"), places, sweep % 4 == 2)
        count = sum(crossings(column, places) for column in columns)
        if not best or count < fewest:
            best, fewest = [list(column) for column in columns], count
    return best


def _sort(
    column: list[Slot],
    neighbours: Callable[[Slot], list[Slot]],
    places: dict[Slot, float],
    swap_ties: bool,
) -> None:
    """With `swap_ties`, tied boxes swap places, which can escape a local minimum."""
    wanted = {
        slot: fmean(map(places.__getitem__, neighbours(slot)))
        for slot in column
        if neighbours(slot)
    }
    # A slot with no neighbour on that side stays with the one above it, or else at the top.
    level = -1.0
    for slot in column:
        level = wanted.setdefault(slot, level)

    groups: dict[Hashable, list[Slot]] = defaultdict(list)
    for slot in column:
        groups[slot.cluster or slot.box or slot].append(slot)
        if slot.cluster:
            groups[slot.box or slot].append(slot)
    keys = {
        group: (
            fmean(wanted[slot] for slot in slots),
            places[slots[0]] * (-1 if swap_ties and not slots[0].cluster else 1),
        )
        for group, slots in groups.items()
    }
    column.sort(key=lambda s: (keys[s.cluster or s.box or s], keys[s.box or s], wanted[s]))
    places.update((slot, place) for place, slot in enumerate(column))


def crossings(column: list[Slot], places: dict[Slot, float]) -> int:
    """How often the wires that leave a column cross each other."""
    count = 0
    ends: list[float] = []
    for slot in column:
        for end in sorted(places[following] for following in slot.after):
            index = bisect_right(ends, end)
            count += len(ends) - index
            ends.insert(index, end)
    return count
