"""Columns, and each thing's height in its column.

Boxes stand in columns by depth, and a column of labels stands before each column of boxes. A wire
has a *slot* in every column that it crosses, so nothing is ever drawn over anything else. Wires
from one box share their slots until they part, as in a circuit diagram.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from . import engine
from .scene import Box, Cluster, Scene, Wire
from .text import extent

#: Between a wire and the text above and below it.
CLEARANCE = 3


@dataclass(eq=False)
class Slot:
    column: int
    width: float = 0
    #: How far it reaches above and below the height at which wires meet it.
    up: float = 0
    down: float = 0
    cluster: Cluster | None = None
    x: float = 0
    y: float = 0


@dataclass
class Grid:
    columns: list[list[Slot]]
    boxes: dict[Box, Slot]
    #: From the source's slot to the target's. A label's slot is the last but one.
    routes: dict[Wire, list[Slot]]

    def links(self) -> list[tuple[Slot, Slot]]:
        """The pairs of slots, in neighbouring columns, that a wire joins."""
        return list(dict.fromkeys(p for route in self.routes.values() for p in pairwise(route)))


def arrange(scene: Scene) -> Grid:
    grid = _slots(scene)
    names = {slot: f"s{i}" for i, slot in enumerate(s for c in grid.columns for s in c)}
    heights = engine.heights(_skeleton(grid, names))
    for slot, name in names.items():
        slot.y = heights[name] + (slot.up - slot.down) / 2
    return grid


def _ranks(scene: Scene) -> dict[Box, int]:
    """Each box as far right as its consumers allow, which keeps a weight beside its unit."""
    targets = defaultdict(list)
    for wire in scene.wires:
        targets[wire.source].append(wire.target)
    ranks: dict[Box, int] = {}
    for box in reversed(scene.boxes):
        ranks[box] = min((ranks[target] for target in targets[box]), default=1) - 1
    return ranks


def _slots(scene: Scene) -> Grid:
    ranks = _ranks(scene)
    labelled = {ranks[wire.target] for wire in scene.wires if wire.labelled}
    column_of, count = {}, 0
    for rank in sorted(set(ranks.values())):
        column_of[rank] = count + (rank in labelled)
        count = column_of[rank] + 1
    grid = Grid([[] for _ in range(count)], {}, {})

    def add(slot: Slot) -> Slot:
        grid.columns[slot.column].append(slot)
        return slot

    for box in scene.boxes:
        width, height = box.size
        slot = Slot(column_of[ranks[box]], width, height / 2, height / 2, box.cluster)
        grid.boxes[box] = add(slot)

    trunks: dict[tuple[Box, int], Slot] = {}
    for wire in scene.wires:
        start, end = grid.boxes[wire.source], grid.boxes[wire.target]
        route = [start]
        for column in range(start.column + 1, end.column - wire.labelled):
            if (wire.source, column) not in trunks:
                inside = start.cluster if start.cluster is end.cluster else None
                trunks[wire.source, column] = add(Slot(column, 0, 2, 2, inside))
            route.append(trunks[wire.source, column])
        if wire.labelled:
            (upper, up), (lower, down) = extent(wire.above), extent(wire.below)
            size = max(upper, lower), up + CLEARANCE, down + CLEARANCE
            route.append(add(Slot(end.column - 1, *size, end.cluster)))
        grid.routes[wire] = [*route, end]
    return grid


def _skeleton(grid: Grid, names: dict[Slot, str]) -> str:
    """The slots as a DOT graph with no text in it."""
    from graphviz import Digraph

    graph = Digraph(
        graph_attr={"rankdir": "LR", "newrank": "true", "nodesep": "0.11", "splines": "none"},
        node_attr={"shape": "box", "fixedsize": "true", "label": "", "width": "0.3"},
    )
    members = defaultdict(list)
    for slot, name in names.items():
        graph.node(name, height=f"{(slot.up + slot.down) / 72:.3f}")
        members[slot.cluster].append(name)
    for index, cluster in enumerate(filter(None, members)):
        # An empty table keeps room for the panel's name, whatever fonts Graphviz has.
        room = '<<table border="0"><tr><td height="10"></td></tr></table>>'
        with graph.subgraph(name=f"cluster{index}", graph_attr={"label": room}) as panel:
            for name in members[cluster]:
                panel.node(name)
    for start, end in grid.links():
        passing = not start.width and not end.width
        graph.edge(names[start], names[end], weight="4" if passing else "1")
    return str(graph.source)
