"""One row of columns: the height of each slot, and then how far along each column stands."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from ..scene import GATE_SIZE, Box, Cluster
from .geometry import ARROW, Area, bounds, spaced
from .panels import reach
from .slots import PASSING, Slot

Columns = Sequence[Sequence[Slot]]

#: Between two slots of a column, and between anything else that would touch.
SPACING = 6


def set_heights(row: Columns, down: bool) -> None:
    """From right to left, put each slot level with what it feeds."""
    gaps = [[_gap(a, b, down) for a, b in pairwise(column)] for column in row]

    def move(index: int, wanted: Sequence[float]) -> None:
        weights = [slot.priority for slot in row[index]]
        for slot, y in zip(row[index], spaced(wanted, weights, gaps[index]), strict=True):
            slot.y = round(y, 1)

    for index in reversed(range(len(row))):
        wanted: list[float] = []
        for slot in row[index]:
            after = slot.after if index + 1 < len(row) else []
            if slot.priority == PASSING:
                after = [following for following in after if following.is_wire] or after
            wanted.append(level(after) if after else wanted[-1] if wanted else 0)
        move(index, wanted)

    # Then let labels and passing wires follow what was moved before them, to run straight.
    for index in range(1, len(row)):
        move(index, [_leader(slot).y for slot in row[index]])


def level(slots: Sequence[Slot]) -> float:
    """The height of the most important of these slots, or the middle of several."""
    first = max(slot.priority for slot in slots)
    return fmean(slot.y for slot in slots if slot.priority == first)


def _leader(slot: Slot) -> Slot:
    """The slot with which this one should be level, which may be itself."""
    for source in () if slot.frames else slot.before:
        if source.after == [slot] or (source.is_wire and slot.is_wire):
            return source
    return slot


def _gap(upper: Slot, lower: Slot, down: bool) -> float:
    if upper.cluster is lower.cluster:
        return bounds(upper.areas).bottom + SPACING - bounds(lower.areas).top
    return reach(upper, down).bottom + SPACING - reach(lower, down).top


def set_positions(
    row: Columns, bends: Sequence[Sequence[Area]], air: float, down: bool
) -> list[tuple[float, float]]:
    """Push each column as far left as it goes. Returns where the wires bend before each.

    `bends` has the heights that those wires sweep. A leaf beside a box may hang over the columns
    on either side, where nothing else is at its height.
    """
    members: dict[Cluster, list[Slot]] = defaultdict(list)
    for slot in (slot for column in row for slot in column):
        if slot.cluster:
            members[slot.cluster].append(slot)
    panel_starts: dict[Cluster, float] = {}
    taken: list[Area] = []

    def first_free(areas: Sequence[Area], x: float) -> float:
        leftmost = x + min((area.left for area in areas), default=0) - SPACING
        near = [other for other in taken if other.right > leftmost]
        clashes = ((a, b) for b in near for a in areas if a.level_with(b, 2))
        return max([x, *(other.right + SPACING / 2 - area.left for area, other in clashes)])

    zones, end = [], 0.0
    for column, swept in zip(row, bends, strict=True):
        climb = max((area.bottom - area.top for area in swept), default=0)
        width = min(8 + (0.1 + air / 80) * climb + len(swept) / 3, 30 + 6 * air) if swept else 0
        start = first_free(swept, end + air / 2)
        taken += [area._replace(left=start, right=start + width) for area in swept]
        zones.append((start, start + width))

        x = start + width + air / 2 + max(_lead(slot) - slot.core.left for slot in column)
        areas = [a.moved(0, s.y) for s in column for a in (*s.areas, *s.drops.values())]
        x = first_free(areas, x)
        for slot in column:
            if cluster := slot.cluster:
                if cluster not in panel_starts:
                    whole = bounds(reach(s, down).moved(0, s.y) for s in members[cluster])
                    before = (area.right for area in taken if area.level_with(whole))
                    panel_starts[cluster] = max(before, default=-1e9) + SPACING
                x = max(x, panel_starts[cluster] - reach(slot, down).left)
        taken += [area.moved(x, 0) for area in areas]
        for slot in column:
            slot.x = x
        for slot in column:
            if slot.cluster and slot is members[slot.cluster][-1]:
                whole = bounds(reach(s, down).moved(s.x, s.y) for s in members[slot.cluster])
                taken.append(whole)
        end = x + max(slot.core.right for slot in column)
    return zones


def _lead(slot: Slot) -> float:
    """The room before a slot: for arrowheads, and at a gate for wires that come in at a slant."""
    if not slot.frames or not slot.before:
        return 3
    if any(isinstance(owner, Box) and owner.gate for owner in slot.frames):
        return GATE_SIZE / 3 if len(slot.before) > 1 else ARROW + 1
    return ARROW + (3 if slot.before[0].labels else 9)


def row_starts(columns: Columns, width: float) -> list[int]:
    """Where to break placed columns into the fewest rows that fit, of about equal length.

    A row ends only where a single wire goes on, and never inside a layer.
    """
    spans = [bounds(a.moved(s.x, 0) for s in column for a in s.areas) for column in columns]
    last = {slot.cluster: slot.column for column in columns for slot in column}
    cuts, open_until = [], 0
    for index, column in enumerate(columns[:-1]):
        open_until = max([open_until, *(last[s.cluster] for s in column if s.cluster)])
        leaving = [slot for slot in column if slot.after]
        if len(leaving) == 1 and leaving[0].frames and leaving[0].before and open_until <= index:
            cuts.append(index + 1)

    def filled(width: float) -> list[int]:
        starts = [0]
        for cut, following in pairwise([*cuts, len(columns)]):
            whole = bounds(spans[starts[-1] : following])
            starts += [cut] * (whole.right - whole.left > width)
        return starts

    fewest = len(filled(width))
    shares = (share / 20 for share in range(10, 21))
    return next(starts for share in shares if len(starts := filled(share * width)) <= fewest)
