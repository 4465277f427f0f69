"""What stands at one place in a column: a box, a label, or a wire that passes by.

The layout always works from left to right. A graph that runs down is laid out with every width
and height swapped, and is transposed at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..scene import STACK, Box, Cluster, Wire
from ..text import Line, extent
from .geometry import ARROW, Area, Path, Point, around, bounds

#: Between a wire and the text above and below it, and the text beside it.
CLEARANCE, BESIDE = 3, 6
#: From the base of the last arrowhead in a circuit to the output's name.
END = ARROW + 4

# Which slot stays straight when two need the same place: the longest chain, then any other, then
# a wire that passes by, and last a leaf.
SPINE, MAIN, PASSING, LEAF = 1e9, 1e6, 1e3, 1.0


class Label(NamedTuple):
    """Text on a straight piece of wire."""

    #: Its size along the wire, and how far it reaches to either side.
    length: float
    before: float
    after: float
    #: Stacks of lines. Each has the middle of its top edge, from the label's point on the wire.
    stacks: list[tuple[Point, Sequence[Line]]]


def label(above: Sequence[Line], below: Sequence[Line], vertical: bool, side: int = 1) -> Label:
    """Above and below a horizontal wire; to the right of a vertical one, or with -1 the left."""
    width, height = extent([*above, *below])
    if vertical:
        reach = width + BESIDE * bool(height)
        top = side * (BESIDE + width / 2), -height / 2
        return Label(height, reach * (side < 0), reach * (side > 0), [(top, [*above, *below])])
    up, down = extent(above)[1] + CLEARANCE, extent(below)[1] + CLEARANCE
    return Label(width, up, down, [((0, -up), above), ((0, CLEARANCE), below)])


@dataclass(eq=False)
class Slot:
    """Its shapes are measured from (x, y), a point on the line along which its wires run."""

    #: What it takes of its column. Leaves that stand beside a box may reach out further.
    core: Area
    cluster: Cluster | None
    #: For a label, the box that it stands next to. The labels of one box stay together.
    box: Box | None = None
    #: All the room that it takes.
    areas: list[Area] = field(default_factory=list)
    #: A wire's frame is the name of its source, repeated.
    frames: dict[Box | Wire, Area] = field(default_factory=dict)
    labels: dict[Box | Wire, tuple[Point, Label]] = field(default_factory=dict)
    paths: dict[Box | Wire, Path] = field(default_factory=dict)
    #: Wires that come straight from a band, each with the room that it needs on the way.
    drops: dict[Wire, Area] = field(default_factory=dict)
    column: int = 0
    priority: float = 0
    before: list["Slot"] = field(default_factory=list)
    after: list["Slot"] = field(default_factory=list)
    x: float = 0
    y: float = 0

    @property
    def is_wire(self) -> bool:
        return not self.frames and not self.labels


def size_of(box: Box, down: bool) -> Point:
    width, height = box.size
    return (height, width) if down else (width, height)


def with_stack(frame: Area, box: Box) -> Area:
    """The room for a box, with the card that shows behind a fold."""
    extra = STACK * box.folded
    return frame._replace(right=frame.right + extra, bottom=frame.bottom + extra)


def passing_slot(cluster: Cluster | None) -> Slot:
    area = Area(0, -3, 0, 3)
    return Slot(area, cluster, areas=[area])


def label_slot(wire: Wire, down: bool) -> Slot:
    text = label(wire.above, wire.below, vertical=down)
    area = Area(-text.length / 2, -max(text.before, 3), text.length / 2, text.after)
    near = wire.target
    if wire.source.gate:  # A branch's gradient must be nearer to its own wire than to the next.
        near, area = wire.source, area._replace(bottom=area.bottom + BESIDE)
    return Slot(area, near.cluster, near, [area], labels={wire: ((0, 0), text)})


def box_slot(box: Box, down: bool) -> Slot:
    frame = around(0, 0, *size_of(box, down))
    slot = Slot(with_stack(frame, box), box.cluster, frames={box: frame})
    if gate := box.gate:
        text = label(gate.above, gate.below, vertical=down)
        end = frame.right + text.length + 3
        slot.labels[box] = (end + 1 - text.length / 2, 0), text
        slot.core = bounds([frame, Area(frame.right, -text.before, end, text.after)])
        if gate.end:
            slot.paths[box] = [((frame.right, 0),), ((end, 0),)]
            size = (gate.end.height, gate.end.width) if down else (gate.end.width, gate.end.height)
            slot.core = bounds([slot.core, around(end + END + size[0] / 2, 0, *size)])
    slot.areas.append(slot.core)
    return slot
