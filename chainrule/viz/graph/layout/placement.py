"""From a scene to the final place of every box, label and wire."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..scene import GATE_SIZE, Box, Scene, Wire
from ..text import Line
from .geometry import (
    ARROW,
    Area,
    Path,
    Point,
    around,
    bend,
    between,
    bounds,
    rounded,
    shifted,
    spread,
    transposed,
)
from .grid import Grid, arrange
from .leaves import ABOVE, attach, side_wires
from .narrowing import narrowed
from .panels import Panel, panels, reach
from .positions import Columns, level, row_starts, set_heights, set_positions
from .slots import Label, Slot, size_of, with_stack

#: Around the wire that leads from the end of one row to the start of the next.
TURN = 14
#: Between the graph and a band or a chart.
OUTSIDE = 10
#: A scene with more boxes is slow to lay out, so fewer arrangements are tried.
MANY_BOXES = 150


class Arrangement(NamedTuple):
    down: bool = False
    #: Extra room between columns.
    air: float = 12
    #: The width at which to wrap onto another row.
    wrap: float | None = None
    #: Longer lines of text are broken.
    line_width: float = math.inf
    #: Repeat the source of each skip connection by name, which frees more places to wrap.
    name_skips: bool = False
    #: The most boxes in one column. Parallel branches then follow each other.
    abreast: float = math.inf


@dataclass
class Layout:
    #: A wire's frame is the name of its source, repeated.
    frames: dict[Box | Wire, Area] = field(default_factory=dict)
    labels: dict[Box | Wire, tuple[Point, Label]] = field(default_factory=dict)
    #: Each ends at the base of its arrowhead.
    paths: dict[Box | Wire, Path] = field(default_factory=dict)
    #: Where the wires from a gate part.
    forks: dict[Box, Point] = field(default_factory=dict)
    panels: list[Panel] = field(default_factory=list)
    extent: Area = Area(0, 0, 0, 0)  # noqa: RUF009
    rows: int = 1
    #: What each box says, with the line breaks that it was laid out for.
    lines: dict[Box, list[Line]] = field(default_factory=dict)

    @property
    def size(self) -> Point:
        return self.extent.right - self.extent.left, self.extent.bottom - self.extent.top


def lay_out(scene: Scene, arrangement: Arrangement) -> Layout:
    with narrowed(scene, arrangement.line_width, arrangement.down):
        layout = _lay_out(scene, arrangement)
        layout.lines = {box: box.lines for box in scene.boxes}
    return layout


def _lay_out(scene: Scene, arrangement: Arrangement) -> Layout:
    down, wrap = arrangement.down, arrangement.wrap
    beside = side_wires(scene, arrangement.name_skips)
    charts = [box for box in scene.boxes if box.place == "below"]
    in_flow = {wire.source for wire in set(scene.wires).difference(beside)}
    aside = {*beside, *(wire.source for wire in beside), *charts} - in_flow
    grid = arrange(
        [box for box in scene.boxes if box not in aside],
        [wire for wire in scene.wires if wire not in aside],
        down,
        arrangement.abreast,
        skips_below=any(box.place == "above" for box in scene.boxes),
    )
    bands = attach(grid, beside, down, bands=not wrap)
    placer = _Placer(grid, arrangement)
    placer.place([0])
    if wrap and len(starts := row_starts(grid.columns, wrap - 4 * TURN)) > 1:
        placer.place(starts)
    layout = placer.layout()
    for band, side in bands.items():
        _add_band(layout, grid, band, side, down)
    if down:
        _transpose(layout)
    _add_charts(layout, charts, [] if down else list(bands))
    return layout


class _Placer:
    def __init__(self, grid: Grid, arrangement: Arrangement) -> None:
        self.grid, self.down, self.air = grid, arrangement.down, arrangement.air
        self.arriving: dict[Slot, list[Wire]] = defaultdict(list)
        for wire, route in grid.routes.items():
            self.arriving[route[-1]].append(wire)

    def place(self, starts: list[int]) -> None:
        """Place the slots, in rows that start at these columns."""
        columns = self.grid.columns
        #: For each column, where the wires bend before it.
        self.zones: list[tuple[float, float]] = []
        #: For the last slot of a row, the corners on the way to the next row.
        self.turns: dict[Slot, list[Point]] = {}
        #: Where each wire enters its box, from the box's middle.
        self.ports: dict[Wire, float] = {}
        self.rows: list[Area] = []
        for first, stop in pairwise([*starts, len(columns)]):
            self._place_row(columns[first:stop], columns[first - 1] if first else [])

    def _place_row(self, row: Columns, previous: list[Slot]) -> None:
        slots = [slot for column in row for slot in column]
        set_heights(row, self.down)
        top = self.rows[-1].bottom + 2 * TURN if self.rows else 0
        shift = top - min(reach(slot, self.down).top + slot.y for slot in slots)
        for slot in slots:
            slot.y += shift
        for slot in previous:
            if slot.after:
                x, y = self.rows[-1].right + TURN, top - TURN
                self.turns[slot] = [(x, slot.y), (x, y), (-TURN, y), (-TURN, level(slot.after))]

        zones = set_positions(row, [self._bends(column) for column in row], self.air, self.down)
        whole = bounds(reach(slot, self.down).moved(slot.x, slot.y) for slot in slots)
        shift = max(0, -whole.left) if previous else -whole.left
        for slot in slots:
            slot.x += shift
        self.zones += [(start + shift, end + shift) for start, end in zones]
        self.rows.append(whole.moved(shift, 0))

    def _height(self, slot: Slot) -> float:
        """The height at which a slot's wires go on."""
        return self.turns[slot][-1][1] if slot in self.turns else slot.y

    def _bends(self, column: Sequence[Slot]) -> list[Area]:
        """Choose the ports of a column. Returns the heights that wires sweep on their way in."""
        links = []
        for slot in column:
            if not (wires := self.arriving.get(slot)):
                links += [(self._height(source), slot.y) for source in slot.before]
                continue
            sources = {wire: self.grid.routes[wire][-2] for wire in wires}
            # Wires that have joined on the way share one arrowhead.
            joined = {sources[wire]: wire for wire in wires if len(sources[wire].before) > 1}
            followers = {w: joined[s] for w, s in sources.items() if s.is_wire and s in joined}
            wires = [wire for wire in wires if followers.get(wire, wire) is wire]
            wires.sort(key=lambda wire: sources[wire].y)
            heights = [self._height(sources[wire]) for wire in wires]
            box = wires[0].target
            half = slot.frames[box].bottom
            ports = spread(
                [height - slot.y for height in heights],
                [sources[wire].priority for wire in wires],
                half - 8 if not box.gate or self.down else (half + 11) * (len(wires) > 1),
            )
            self.ports.update(zip(wires, ports, strict=True))
            self.ports.update({wire: self.ports[first] for wire, first in followers.items()})
            links += [(y, slot.y + port) for y, port in zip(heights, ports, strict=True)]
        return [between((0, a), (0, b)) for a, b in links if abs(a - b) > 0.5]

    def layout(self) -> Layout:
        layout = Layout(rows=len(self.rows))
        slots = [slot for column in self.grid.columns for slot in column]
        for slot in slots:
            x, y = slot.x, slot.y
            layout.frames |= {owner: area.moved(x, y) for owner, area in slot.frames.items()}
            layout.paths |= {owner: shifted(path, x, y) for owner, path in slot.paths.items()}
            for owner, ((dx, dy), text) in slot.labels.items():
                layout.labels[owner] = (x + dx, y + dy), text
        for wire, route in self.grid.routes.items():
            layout.paths[wire] = self._path(wire, route)
        for box, slot in self.grid.boxes.items():
            if box.gate and (fork := self._fork(slot)):
                layout.forks[box] = fork
        pieces = [
            between(before[-1], *piece)
            for path in layout.paths.values()
            for before, piece in pairwise(path)
        ]
        drops = [area.moved(slot.x, slot.y) for slot in slots for area in slot.drops.values()]
        layout.panels = panels(slots, pieces + drops, self.down)
        layout.extent = bounds(self.rows + pieces)
        return layout

    def _fork(self, slot: Slot) -> Point | None:
        while len(slot.after) == 1 and slot.after[0].is_wire:
            slot = slot.after[0]
        parts = len(slot.after) > 1
        return (self.zones[slot.column + 1][0], self._height(slot)) if parts else None

    def _path(self, wire: Wire, route: list[Slot]) -> Path:
        first, last = route[0], route[-1]
        path: Path = [((first.x + first.frames[wire.source].right, first.y),)]
        port, edge = self.ports[wire], last.x + last.frames[wire.target].left
        is_slanted = wire.target.gate and not self.down and abs(port) >= 0.5
        middle = edge + GATE_SIZE / 2, last.y
        for start, end in pairwise(route):
            left, right = self.zones[end.column]
            leave, arrive = (left, self._height(start)), (right, end.y + port * (end is last))
            if corners := self.turns.get(start):
                path += rounded([path[-1][-1], *corners, leave])
            if is_slanted and end is last and abs(leave[1] - last.y) < 2 * (middle[0] - left):
                return path + _into_gate(leave, middle)  # It is not steep, so it needs no bend.
            if abs(leave[1] - arrive[1]) > 0.5:
                path += bend(leave, arrive)
        if is_slanted:
            return path + _into_gate((edge - GATE_SIZE / 3, last.y + port), middle)
        return [*path, ((edge - ARROW, last.y + port),)]


def _into_gate(turn: Point, middle: Point) -> Path:
    """The end of a wire, which turns and points at the middle of a gate's circle."""
    share = (GATE_SIZE / 2 + ARROW) / math.dist(turn, middle)
    x, y = (b + share * (a - b) for a, b in zip(turn, middle, strict=True))
    return [(turn,), ((x, y),)]


def _add_band(layout: Layout, grid: Grid, band: Box, side: int, down: bool) -> None:
    """Stretch a box along the boxes that it feeds, and lead their wires up to it."""
    wires = [w for slot in grid.boxes.values() for w in slot.drops if w.source is band]
    fed = bounds(layout.frames[wire.target] for wire in wires)
    starts = [layout.paths[wire][0][0][0] for wire in wires]
    left, right = min(fed.left, min(starts) - 10), max(fed.right, max(starts) + 10)
    width, height = size_of(band, down)
    edge = layout.extent.top if side == ABOVE else layout.extent.bottom
    edge += side * OUTSIDE / 2
    frame = around((left + right) / 2, edge + side * height / 2, max(width, right - left), height)
    layout.frames[band] = frame
    layout.extent = bounds([layout.extent, with_stack(frame, band)])
    for wire, x in zip(wires, starts, strict=True):
        layout.paths[wire][0] = ((x, edge),)


def _add_charts(layout: Layout, charts: list[Box], bands: list[Box]) -> None:
    """Side by side under the graph, in line with its bands if it has any."""
    graph = layout.extent
    over = bounds([layout.frames[band] for band in bands] or [graph])
    x = (over.left + over.right - sum(chart.size[0] + OUTSIDE for chart in charts) + OUTSIDE) / 2
    for chart in charts:
        width, height = chart.size
        top = graph.bottom + OUTSIDE
        layout.frames[chart] = Area(x, top, x + width, top + height)
        layout.extent = bounds([layout.extent, layout.frames[chart]])
        x += width + OUTSIDE


def _transpose(layout: Layout) -> None:
    def turned(area: Area) -> Area:
        return Area(area.top, area.left, area.bottom, area.right)

    layout.frames = {owner: turned(area) for owner, area in layout.frames.items()}
    layout.labels = {owner: ((y, x), text) for owner, ((x, y), text) in layout.labels.items()}
    layout.paths = {owner: transposed(path) for owner, path in layout.paths.items()}
    layout.forks = {box: (y, x) for box, (x, y) in layout.forks.items()}
    layout.panels = [
        Panel(turned(area), name, heading and turned(heading))
        for area, name, heading in layout.panels
    ]
    layout.extent = turned(layout.extent)


def for_width(scene: Scene, width: float, direction: str | None) -> Layout:
    """The first layout that is no wider than `width`, or else the narrowest."""
    one_row = [Arrangement(), Arrangement(air=4)]
    down = [
        Arrangement(down=True, line_width=lines, abreast=abreast)
        for lines, abreast in [(math.inf, math.inf), (80, math.inf), (110, 2), (80, 2), (80, 1)]
    ]
    wrapped = [
        Arrangement(wrap=width),
        Arrangement(air=4, wrap=width, name_skips=True),
        *(Arrangement(air=0, wrap=width, name_skips=True, line_width=w) for w in (120, 80)),
    ]
    if len(scene.boxes) > MANY_BOXES:
        one_row, down, wrapped = one_row[:1], down[:2], wrapped[:1]
    choices = {"right": one_row + wrapped, "down": down, None: one_row + down + wrapped}
    tried = []
    for arrangement in choices[direction]:
        tried.append(layout := lay_out(scene, arrangement))
        if layout.size[0] <= width:
            return layout
    return min(tried, key=lambda layout: layout.size[0])
