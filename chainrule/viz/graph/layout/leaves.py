"""Leaves that stay off the spine, so that only the data runs along it.

A parameter or a constant stands beside the op that uses it. One that is used in many places
stands once in a band along the graph, or else beside its first use, and by name at the others.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise

from ... import style
from ..scene import Box, Scene, Wire
from ..text import Span, line
from .geometry import ARROW, Area, Path, around, bend, spread, transposed
from .grid import Grid, ranks_of
from .slots import Slot, label, size_of, with_stack

#: The most leaves on one side of a box. A box with more than twice as many takes them in a column.
MOST_BESIDE = 3
#: An input is repeated by name if its uses are more columns apart than the first of these, or
#: than the second where it is the only one that skips.
FAR, FAR_ALONE = 2, 6
ABOVE, BELOW = -1, 1
#: Between two leaves; from a leaf's corner to its wire; and the shortest wire.
APART, INSET, SHORTEST = 7, 12, 12


def side_wires(scene: Scene, name_skips: bool) -> list[Wire]:
    """The wires that enter their box from the side."""
    ranks = ranks_of(scene.boxes, scene.wires)
    entering, leaving = defaultdict(list), defaultdict(list)
    for wire in scene.wires:
        entering[wire.target].append(wire)
        leaving[wire.source].append(wire)

    leaves = [box for box in leaving if box not in entering and not box.gate]
    uses = {leaf: {ranks[wire.target] for wire in leaving[leaf]} for leaf in leaves}
    skipping = sum(len(columns) > 1 for columns in uses.values())

    def is_shared(leaf: Box) -> bool:
        if leaf.place == "above":
            return True
        if len({wire.target for wire in leaving[leaf]}) == 1:
            return False
        far = max(uses[leaf]) - min(uses[leaf]) > (FAR if skipping > 1 else FAR_ALONE)
        return leaf.fill == style.PARAMETER or len(uses[leaf]) > 2 or far

    def is_named_skip(wire: Wire) -> bool:
        return name_skips and not wire.source.gate and ranks[wire.target] - ranks[wire.source] > 1

    shared = set(filter(is_shared, leaves))
    own = {box for box in leaves if len({w.target for w in leaving[box]}) == 1} - shared
    found = []
    for wires in entering.values():
        beside = [wire for wire in wires if wire.source in own]
        named = [wire for wire in wires if wire.source in shared or is_named_skip(wire)]
        if len(beside) + len(named) == len(wires):  # The spine starts here, with the data.
            lightest = min((_weight_likeness(wire.source) for wire in beside), default=0)
            beside = [wire for wire in beside if _weight_likeness(wire.source) > min(lightest, 1)]
        kept = {*named, *beside} if len(beside) <= 2 * MOST_BESIDE else {*named}
        found += [wire for wire in wires if wire in kept]
    return found


def _weight_likeness(leaf: Box) -> int:
    """0 for plain data, 1 for any other input, and 2 for a parameter."""
    return 2 if leaf.fill == style.PARAMETER else any(node.requires_grad for node in leaf.nodes)


def name_tag(leaf: Box) -> Box:
    """What stands for a leaf whose own box is elsewhere."""
    return Box(leaf.name, [line(Span(leaf.name, bold=True))], fill=leaf.fill)


def attach(grid: Grid, wires: Sequence[Wire], down: bool, bands: bool) -> dict[Box, int]:
    """Add the side wires and their leaves to the slots. Returns the side of each band."""
    wires = sorted(wires, key=lambda wire: grid.boxes[wire.target].column)
    entering, leaving = defaultdict(list), defaultdict(list)
    for wire in wires:
        entering[wire.target].append(wire)
        leaving[wire.source].append(wire)

    solid = [[slot for slot in column if not slot.is_wire] for column in grid.columns]

    def is_outermost(wire: Wire, side: int) -> bool:
        slot = grid.boxes[wire.target]
        return slot is solid[slot.column][0 if side == ABOVE else -1]

    sides: dict[Box, int] = {}
    for leaf, uses in leaving.items():
        reached = {
            side: len({wire.target for wire in uses if is_outermost(wire, side)})
            for side in (ABOVE, BELOW)
            if bands
            and leaf.place == "above"
            and leaf not in grid.boxes
            and side not in sides.values()
        }
        if max(reached.values(), default=0) > 1:
            sides[leaf] = max(reached, key=reached.__getitem__)

    for target, arriving in entering.items():
        slot = grid.boxes[target]
        rows: dict[int, list[tuple[Wire, Box | None]]] = {ABOVE: [], BELOW: []}
        rest: list[tuple[Wire, Box | None]] = []
        for wire in arriving:
            leaf = wire.source
            if leaf in sides and is_outermost(wire, sides[leaf]):
                rows[sides[leaf]].append((wire, None))
            else:
                first = leaf not in sides and leaf not in grid.boxes and wire is leaving[leaf][0]
                rest.append((wire, leaf if first else name_tag(leaf)))
        column = grid.columns[slot.column]
        lower = 2 * column.index(slot) >= len(column)
        side = BELOW if (lower or rows[ABOVE]) and not rows[BELOW] else ABOVE
        # Both sides are used if one would be crowded. Running down, that also saves height.
        split = len(rest) > (1 if down and len(column) == 1 and not sides else MOST_BESIDE)
        count = math.ceil(len(rest) / 2) if split else len(rest)
        rows[side] += rest[:count]
        rows[-side] += rest[count:]
        for side, row in rows.items():
            if row:
                _add_row(slot, target, row, side, down)
    return sides


def _add_row(
    slot: Slot, target: Box, row: Sequence[tuple[Wire, Box | None]], side: int, down: bool
) -> None:
    """Stand these leaves side by side, each on a short wire. A wire with none leads to a band."""
    cells = []  # For each wire: its label, where its leaf's middle is, and the room on each side.
    for index, (wire, leaf) in enumerate(row):
        outward = -1 if 2 * index + 1 < len(row) else 1
        text = label(wire.above, wire.below, not down, outward)
        half = size_of(leaf, down)[0] / 2 if leaf else 4
        # The wire leaves near a corner, so that its label fits under the leaf.
        offset = 0 if down or len(row) == 1 else outward * max(half - INSET, 0)
        if not down and len(row) > 2 and not wire.labelled:
            offset = 0
        cells.append(
            (text, offset, max(text.before, half - offset), max(text.after, half + offset))
        )
    xs = [0, *accumulate(a[3] + APART + b[2] for a, b in pairwise(cells))]
    xs = [x - xs[-1] / 2 for x in xs]
    frame = slot.frames[target]
    ports = spread(xs, [1] * len(xs), 0 if target.gate else frame.right - 8)
    swerve = max(abs(x - port) for x, port in zip(xs, ports, strict=True))

    # Distances from the spine: the arrowheads, the end of the bends, and the leaves.
    tip = frame.bottom if side == ABOVE else with_stack(frame, target).bottom
    base = tip + ARROW
    clear = max(base, side * (slot.core.top if side == ABOVE else slot.core.bottom))
    straight = clear + (min(12 + swerve / 6, 36) if swerve > 0.5 else 0)
    far = straight + max(SHORTEST, *(text.length + 5 for text, *_ in cells))

    def area(left: float, right: float, near: float, far: float) -> Area:
        return Area(left, min(side * near, side * far), right, max(side * near, side * far))

    slot.areas.append(area(min(xs[0], ports[0]) - 4, max(xs[-1], ports[-1]) + 4, tip, straight))
    for (wire, leaf), (text, offset, _, _), x, port in zip(row, cells, xs, ports, strict=True):
        path: Path = [((x, side * far),)]
        if abs(x - port) > 0.5:
            path += transposed(bend((side * straight, x), (side * (clear + 1), port)))
        slot.paths[wire] = [*path, ((port, side * base),)]
        slot.labels[wire] = (x, side * (straight + far - 2) / 2), text
        slot.areas.append(area(x - max(text.before, 2), x + max(text.after, 2), straight, far))
        if leaf:
            width, height = size_of(leaf, down)
            place = around(x + offset, side * (far + height / 2), width, height)
            slot.frames[leaf if leaf is wire.source else wire] = place
            slot.areas.append(with_stack(place, leaf))
        else:
            slot.drops[wire] = area(x - 2, x + 2, far, math.inf)
