"""Final places. A graph too wide for a notebook or a slide wraps onto more rows, as text does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean

from ..scene import Box, Scene, Wire
from .geometry import Path, Point, bend, rounded, spaced
from .grid import LEAF, MAIN, PASSING, Grid, Slot, arrange
from .panels import PADDING, Panel, panels, reach

Columns = Sequence[Sequence[Slot]]

ARROW = 7
#: Between wires that run side by side from the end of one row to the start of the next.
LANE = 7
#: The least room between two columns, and what is added to it where there is width to spare.
GAP, AIR = 11, 8
#: Between two slots of a column.
SPACING = 5


@dataclass
class Layout:
    size: Point
    #: The centre of each box, and the point on its wire at the middle of each label.
    centres: dict[Box | Wire, Point]
    #: Each ends at the base of its arrowhead.
    paths: dict[Wire, Path]
    panels: list[Panel]


def lay_out(scene: Scene, width: float) -> Layout:
    grid = arrange(scene)
    columns = grid.columns
    widths = [max(slot.width for slot in column) for column in columns]
    with_arrows = {slot.column for slot in grid.boxes.values() if slot.before}
    gaps = [
        GAP + ARROW * (index in with_arrows) + min(sum(len(s.before) for s in column) / 3, 50)
        for index, column in enumerate(columns)
    ]
    starts = _row_starts(grid, [a + b for a, b in zip(widths, gaps, strict=True)], width)

    found: list[Panel] = []
    turns: dict[Slot, list[Point]] = {}  # The corners on the way from a slot to the next row.
    top = right = 0.0
    for first, stop in pairwise([*starts, len(columns)]):
        row = columns[first:stop]
        top = _set_heights(row, top)
        left = _lanes_width(columns, first) + PADDING + (ARROW if first else 0)
        room = width - left - PADDING - _lanes_width(columns, stop)
        x = _set_positions(row, widths[first:stop], gaps[first + 1 : stop], left, room) + PADDING
        found += panels(row)
        # The lowest wire takes the innermost lane, so that none crosses another.
        for lane, slot in enumerate(reversed(_leaving(columns, stop))):
            x, top = x + LANE, top + (LANE if lane else 12)
            turns[slot] = [(x, slot.y), (x, top), (LANE * lane + 1, top)]
        top += 12 * (stop < len(columns))
        right = max(right, x)

    centres: dict[Box | Wire, Point] = {box: (s.x, s.y) for box, s in grid.boxes.items()}
    centres |= {wire: (r[-2].x, r[-2].y) for wire, r in grid.routes.items() if wire.labelled}
    ports = _ports(grid)
    paths = {wire: _path(route, ports[wire], widths, turns) for wire, route in grid.routes.items()}
    return Layout((right, top), centres, paths, found)


def _leaving(columns: Columns, cut: int) -> list[Slot]:
    """The slots whose wires would have to turn if a row began at column `cut`."""
    return [slot for slot in columns[cut - 1] if slot.after] if cut else []


def _lanes_width(columns: Columns, cut: int) -> float:
    return LANE * len(_leaving(columns, cut))


def _row_starts(grid: Grid, lengths: Sequence[float], width: float) -> list[int]:
    """The cheapest way to break the columns into rows, by dynamic programming.

    Each row costs its height, and each wire or panel that a break cuts costs something too.
    So does each pixel that a row is too wide.
    """
    columns = grid.columns
    cuts = sorted({0, len(columns), *(s.column + 1 for s in grid.boxes.values() if s.before)})
    ends = [0, *accumulate(lengths)]
    heights = [sum(slot.up + slot.down + SPACING for slot in column) for column in columns]
    lanes = {cut: _lanes_width(columns, cut) for cut in cuts}
    best: dict[int, tuple[float, list[int]]] = {0: (0, [])}
    for index, stop in enumerate(cuts[1:], 1):
        leaving = _leaving(columns, stop)
        splits = any(s.cluster and s.cluster is t.cluster for s in leaving for t in s.after)
        wires = sum(len(slot.after) + 2 * (slot.priority == LEAF) for slot in leaving)
        options, height = [], 0.0
        for first, following in reversed(list(pairwise(cuts[: index + 1]))):
            height = max(height, *heights[first:following])
            spare = 1 - (ends[stop] - ends[first] + lanes[first] + lanes[stop]) / width
            fit = (100 if leaving else 50) * spare**2 if spare >= 0 else 400 - 5000 * spare
            cost = 100 + height + 25 * wires + 60 * splits + fit
            options.append((best[first][0] + cost, first))
        cost, first = min(options)
        best[stop] = cost, [*best[first][1], first]
    return best[len(columns)][1]


def _set_heights(row: Columns, top: float) -> float:
    """From right to left, put each slot level with what it feeds. Returns the row's bottom."""
    for column in reversed(row):
        wanted: list[float] = []
        for slot in column:
            after = [] if column is row[-1] else slot.after
            if slot.priority == PASSING:
                after = [following for following in after if not following.width] or after
            first = max((following.priority for following in after), default=MAIN)
            levels = [following.y for following in after if following.priority == first]
            wanted.append(fmean(levels or wanted[-1:] or [0]))
        _move(column, _nearest(column, wanted))
    slots = [slot for column in row for slot in column]
    highest, lowest = _extent(slots, [slot.y for slot in slots])

    # Then let labels and passing wires follow boxes that were moved, if the row has room.
    for column in row[1:]:
        wanted = [s.before[0].y if _follows(s) else s.y for s in column]
        upper, lower = _extent(column, heights := _nearest(column, wanted))
        if highest - 1 < upper and lower < lowest + 1:
            _move(column, heights)
    _move(slots, [slot.y + top - highest for slot in slots])
    return top + lowest - highest


def _follows(slot: Slot) -> bool:
    return not slot.width or (slot.box is not None and slot.before[0].after == [slot])


def _nearest(column: Sequence[Slot], wanted: Sequence[float]) -> list[float]:
    gaps = [
        SPACING + (a.down + b.up if a.cluster is b.cluster else reach(a)[1] + reach(b)[0] + 1)
        for a, b in pairwise(column)
    ]
    return spaced(wanted, [slot.priority for slot in column], gaps)


def _move(slots: Sequence[Slot], heights: Sequence[float]) -> None:
    for slot, y in zip(slots, heights, strict=True):
        slot.y = y


def _extent(slots: Sequence[Slot], heights: Sequence[float]) -> tuple[float, float]:
    spans = [(y - reach(s)[0], y + reach(s)[1]) for s, y in zip(slots, heights, strict=True)]
    return min(top for top, _ in spans), max(bottom for _, bottom in spans)


def _set_positions(
    row: Columns, widths: Sequence[float], gaps: Sequence[float], left: float, room: float
) -> float:
    """Spare room goes to the gaps in which wires have far to climb. Returns the row's right end."""
    climbs = [max((abs(s.y - t.y) for s in c for t in s.after), default=0) for c in row[:-1]]
    wishes = [AIR + min(climb / 4, 100) for climb in climbs]
    share = min(1, max(0, room - sum(widths) - sum(gaps)) / (sum(wishes) or 1))
    x = left
    for column, width, gap, wish in zip(row, widths, [0, *gaps], [0, *wishes], strict=True):
        x += gap + share * wish + width
        for slot in column:
            slot.x = x - width / 2
    return x


def _ports(grid: Grid) -> dict[Wire, float]:
    """The height at which each wire enters its box. Many wires share one arrowhead."""
    arriving = defaultdict(list)
    for wire, route in grid.routes.items():
        arriving[route[-1]].append((route[-2], wire))
    ports: dict[Wire, float] = {}
    for slot, pairs in arriving.items():
        pairs.sort(key=lambda pair: pair[0].y)
        half = slot.up - 9
        pitch = min(13, 2 * half / len(pairs))
        levels = [slot.y] * len(pairs)
        if pitch >= 6 and len(pairs) > 1:
            weights = [start.priority for start, _ in pairs]
            levels = spaced(levels, weights, [pitch] * (len(pairs) - 1))
            inward = max(0, slot.y - half - levels[0]) - max(0, levels[-1] - slot.y - half)
            levels = [level + inward for level in levels]
        ports.update(zip((wire for _, wire in pairs), levels, strict=True))
    return ports


def _path(
    route: list[Slot], port: float, widths: list[float], turns: dict[Slot, list[Point]]
) -> Path:
    path: Path = [((route[0].x + route[0].width / 2, route[0].y),)]
    for start, end in pairwise(route):
        last = end is route[-1]
        leave = start.x + widths[start.column] / 2, start.y
        arrive = end.x - widths[end.column] / 2 - ARROW * last, port if last else end.y
        if corners := turns.get(start):
            path += rounded([leave, *corners, (corners[-1][0], arrive[1]), arrive])
        elif abs(leave[1] - arrive[1]) > 0.5:
            path += bend(leave, arrive)
    return [*path, ((route[-1].x - route[-1].width / 2 - ARROW, port),)]
