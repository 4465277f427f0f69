"""Columns, and the order within each: a layered layout, after Sugiyama.

Boxes stand in columns by depth, and a column of labels stands before each column of boxes. A wire
has a *slot* in every column that it crosses, so nothing is ever drawn over anything else. Wires
from one box share their slots until they part, as in a circuit diagram.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from statistics import fmean

from ..scene import Box, Wire
from .slots import LEAF, MAIN, PASSING, SPINE, Slot, box_slot, label_slot, passing_slot

SWEEPS = 12


@dataclass
class Grid:
    #: Each from top to bottom.
    columns: list[list[Slot]]
    boxes: dict[Box, Slot]
    #: From the source's slot to the target's.
    routes: dict[Wire, list[Slot]]


def arrange(
    boxes: Sequence[Box], wires: Sequence[Wire], down: bool, abreast: float, skips_below: bool
) -> Grid:
    """A skip connection runs over the boxes that it skips, unless `skips_below`."""
    grid = _slots(boxes, wires, ranks_of(boxes, wires, abreast), down)
    for column in grid.columns:
        column.sort(key=lambda slot: (slot.priority == PASSING) == skips_below)
    grid.columns = _fewest_crossings(grid.columns)
    return grid


def ranks_of(
    boxes: Sequence[Box], wires: Sequence[Wire], abreast: float = math.inf
) -> dict[Box, float]:
    """Each box as far right as its consumers allow, with at most `abreast` in a column."""
    targets = defaultdict(list)
    for wire in wires:
        targets[wire.source].append(wire.target)
    ranks: dict[Box, float] = {}
    filled = Counter[float]()
    for box in reversed(boxes):
        rank = min((ranks[target] for target in targets[box]), default=1) - 1
        while filled[rank] >= abreast:
            rank -= 1
        ranks[box] = rank
        filled[rank] += 1
    return ranks


def _priorities(
    boxes: Sequence[Box], wires: Sequence[Wire], ranks: dict[Box, float]
) -> dict[Box, float]:
    """In each column, the box with the longest chain behind it is on the spine."""
    sources = defaultdict(list)
    for wire in wires:
        sources[wire.target].append(wire.source)
    depths: dict[Box, int] = {}
    deepest: dict[float, int] = defaultdict(int)
    for box in boxes:
        depths[box] = max((depths[source] + 1 for source in sources[box]), default=0)
        deepest[ranks[box]] = max(deepest[ranks[box]], depths[box])
    return {
        box: SPINE if depth == deepest[ranks[box]] else MAIN if depth else LEAF
        for box, depth in depths.items()
    }


def _buses(skips: Sequence[Wire]) -> set[Wire]:
    """Wires that join on their way to one box, such as each step's loss on its way to the sum."""
    leaving = Counter(wire.source for wire in skips)
    free = [w for w in skips if leaving[w.source] == 1 and not w.labelled and not w.target.gate]
    entering = Counter(wire.target for wire in free)
    return {wire for wire in free if entering[wire.target] > 2}


def _slots(
    boxes: Sequence[Box], wires: Sequence[Wire], ranks: dict[Box, float], down: bool
) -> Grid:
    priorities = _priorities(boxes, wires, ranks)
    # A label stands just before its target. At a fork in a circuit, the branches' stand together.
    label_ranks = {
        wire: ranks[wire.source] + 0.5 if wire.source.gate else ranks[wire.target] - 0.5
        for wire in wires
        if wire.labelled
    }
    labelled = set(label_ranks.values())
    # A leaf with nothing written on its wires, such as plain data, can stand among the labels.
    bare = set(boxes) - {w.target for w in wires} - {w.source for w in wires if w.labelled}
    ranks |= {box: ranks[box] + 0.5 for box in bare if ranks[box] + 0.5 in labelled}
    in_use = sorted({*ranks.values(), *labelled})
    column_of = {rank: column for column, rank in enumerate(in_use)}
    grid = Grid([[] for _ in in_use], {}, {})

    def add(slot: Slot, column: int, priority: float) -> Slot:
        slot.column, slot.priority = column, priority
        grid.columns[column].append(slot)
        return slot

    for box in boxes:
        grid.boxes[box] = add(box_slot(box, down), column_of[ranks[box]], priorities[box])

    skips = [wire for wire in wires if ranks[wire.target] - ranks[wire.source] > 1]
    buses = _buses(skips)
    trunks: dict[tuple[Slot, int], Slot] = {}
    for wire in wires:
        start, end = grid.boxes[wire.source], grid.boxes[wire.target]
        route = [start]
        priority = PASSING if ranks[wire.target] - ranks[wire.source] > 1 else start.priority
        for column in range(start.column + 1, end.column):
            key = end if wire in buses else route[-1], column
            if in_use[column] == label_ranks.get(wire):
                route.append(add(label_slot(wire, down), column, priority))
                continue
            if key not in trunks:
                inside = start.cluster if start.cluster is end.cluster else None
                trunks[key] = add(passing_slot(inside), column, priority)
            trunks[key].priority = max(trunks[key].priority, priority)
            route.append(trunks[key])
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
