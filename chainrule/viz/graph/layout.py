"""Final places. A graph too wide for a notebook or a slide wraps onto more rows, as text does."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from .grid import Grid, Slot, arrange
from .scene import Box, Cluster, Scene, Wire

Point = tuple[float, float]
#: A start, and then straight pieces (one point) and cubic Bézier curves (three points).
Path = list[tuple[Point, ...]]
Rectangle = tuple[float, float, float, float]  # Left, top, width, height.

PANEL_PADDING, PANEL_HEADING = 6, 22
#: Between wires that run side by side from the end of one row to the start of the next.
LANE = 7
ARROW = 8


@dataclass
class Layout:
    size: Point
    #: The centre of each box, and the point on its wire at the middle of each label.
    centres: dict[Box | Wire, Point]
    #: Each ends at the base of its arrowhead.
    paths: dict[Wire, Path]
    panels: list[tuple[Cluster, Rectangle]]


def lay_out(scene: Scene, width: float) -> Layout:
    grid = arrange(scene)
    widths = [max(slot.width for slot in column) for column in grid.columns]
    links: list[list[tuple[Slot, Slot]]] = [[] for _ in widths]  # By the column that they enter.
    for start, end in grid.links():
        links[end.column].append((start, end))
    gaps = _gaps(grid, links)
    starts = _row_starts(grid, links, widths, gaps, width)

    panels: list[tuple[Cluster, Rectangle]] = []
    turns: dict[Slot, list[Point]] = {}  # The corners on the way from a slot to the next row.
    margin = max((LANE * len(dict(links[start])) + 10 for start in starts[1:]), default=0)
    top = right = 0.0
    for first, stop in pairwise([*starts, len(widths)]):
        x = margin + PANEL_PADDING + (gaps[first] if first else 0)
        for column in range(first, stop):
            x += gaps[column] if column > first else 0
            for slot in grid.columns[column]:
                slot.x = x + widths[column] / 2
            x += widths[column]
        slots = [slot for column in grid.columns[first:stop] for slot in column]
        shift = top - min(s.y - s.up - PANEL_HEADING * bool(s.cluster) for s in slots)
        for slot in slots:
            slot.y += shift
        panels += _panels(slots)
        top = max(s.y + s.down + PANEL_PADDING * bool(s.cluster) for s in slots)
        x += PANEL_PADDING
        if stop < len(widths):
            # The lowest wire takes the innermost lane, so that none crosses another.
            leaving = sorted(dict(links[stop]), key=lambda slot: -slot.y)
            x, top = x + 6, top + 6
            for lane, slot in enumerate(leaving):
                x, top = x + LANE, top + LANE
                turns[slot] = [(x, slot.y), (x, top), (LANE * lane + 1, top)]
            top += 14
        right = max(right, x)

    centres: dict[Box | Wire, Point] = {box: (s.x, s.y) for box, s in grid.boxes.items()}
    centres |= {wire: (r[-2].x, r[-2].y) for wire, r in grid.routes.items() if wire.labelled}
    ports = _ports(grid)
    paths = {w: _path(route, ports[w], widths, turns, margin) for w, route in grid.routes.items()}
    return Layout((right, top), centres, paths, panels)


def _gaps(grid: Grid, links: list[list[tuple[Slot, Slot]]]) -> list[float]:
    """The room before each column: more where wires have far to climb."""
    with_arrows = {slot.column for slot in grid.boxes.values()}
    gaps = []
    for column, entering in enumerate(links):
        climb = max((abs(start.y - end.y) for start, end in entering), default=0)
        crowd = min(len(entering) / 3, 70)
        gaps.append(14 + min(climb / 9, 60) + crowd + ARROW * (column in with_arrows))
    return gaps


def _row_starts(
    grid: Grid,
    links: list[list[tuple[Slot, Slot]]],
    widths: list[float],
    gaps: list[float],
    width: float,
) -> list[int]:
    """The cheapest way to break the columns into rows, by dynamic programming.

    Each row costs something, as does each wire or panel that a break cuts, and each pixel too many.
    """
    after_boxes = sorted({0, *(slot.column + 1 for slot in grid.boxes.values())})
    best: dict[int, tuple[float, list[int]]] = {0: (0, [])}
    for index, stop in enumerate(after_boxes[1:], 1):
        cut = links[stop] if stop < len(links) else []
        lanes = len(dict(cut))
        splits = any(start.cluster and start.cluster is end.cluster for start, end in cut)
        options = []
        for first in after_boxes[:index]:
            length = sum(widths[first:stop]) + sum(gaps[first + (not first) : stop]) + 12
            length += (2 * LANE * max(lanes, 1) + 16) * bool(first or cut)
            spare = (width - length) / width
            cost = 10 + lanes**2 + 3 * splits + (2 * spare**2 if spare >= 0 else 15 - 200 * spare)
            options.append((best[first][0] + cost, [*best[first][1], first]))
        best[stop] = min(options)
    return best[len(widths)][1]


def _panels(slots: list[Slot]) -> list[tuple[Cluster, Rectangle]]:
    members = defaultdict(list)
    for slot in slots:
        if slot.cluster and slot.width:
            members[slot.cluster].append(slot)
    panels = []
    for cluster, inside in members.items():
        left = min(slot.x - slot.width / 2 for slot in inside) - PANEL_PADDING
        right = max(slot.x + slot.width / 2 for slot in inside) + PANEL_PADDING
        top = min(slot.y - slot.up for slot in inside) - PANEL_HEADING
        bottom = max(slot.y + slot.down for slot in inside) + PANEL_PADDING
        panels.append((cluster, (left, top, right - left, bottom - top)))
    return panels


def _ports(grid: Grid) -> dict[Wire, float]:
    """The height at which each wire arrives: spread along its box, in the order they come in."""
    arriving = defaultdict(list)
    for wire, route in grid.routes.items():
        arriving[route[-1]].append(wire)
    ports = {}
    for slot, wires in arriving.items():
        wires.sort(key=lambda wire: grid.routes[wire][-2].y)
        pitch = min(14, (2 * slot.up - 10) / len(wires)) if len(wires) <= 8 else 0
        for index, wire in enumerate(wires):
            ports[wire] = slot.y + pitch * (index - (len(wires) - 1) / 2)
        level = grid.routes[wires[0]][-2].y
        if len(wires) == 1 and abs(level - slot.y) < slot.up - 8:
            ports[wires[0]] = level  # A straight wire is better than a centred one.
    return ports


def _path(
    route: list[Slot], port: float, widths: list[float], turns: dict[Slot, list[Point]], left: float
) -> Path:
    path: Path = [((route[0].x + route[0].width / 2, route[0].y),)]
    for start, end in pairwise(route):
        last = end is route[-1]
        x, y = start.x + widths[start.column] / 2, start.y
        to_x, to_y = end.x - widths[end.column] / 2 - ARROW * last, port if last else end.y
        if start in turns:
            corners = turns[start]
            path += _rounded([(x, y), *corners, (corners[-1][0], to_y), (left, to_y)])
        elif abs(y - to_y) > 0.5:
            middle = (x + to_x) / 2
            path += [((x, y),), ((middle, y), (middle, to_y), (to_x, to_y))]
    return [*path, ((route[-1].x - route[-1].width / 2 - ARROW, port),)]


def _rounded(points: list[Point]) -> Path:
    """A line through `points`, which are level or upright in turn, with its corners rounded."""

    def near(corner: Point, towards: Point) -> Point:
        x, y = (a + max(-8, min(8, (b - a) / 2)) for a, b in zip(corner, towards, strict=True))
        return x, y

    path: Path = []
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path += [(near(corner, before),), (corner, corner, near(corner, after))]
    return path
