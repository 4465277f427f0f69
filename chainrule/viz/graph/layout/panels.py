"""The panel behind a layer: a rectangle, or several if other boxes stand in the way."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ... import style
from ..scene import Cluster
from ..text import LINE_HEIGHT, Span
from .geometry import Area, bounds
from .slots import Slot

PADDING = 5


class Panel(NamedTuple):
    area: Area
    name: Span
    #: Where the name goes, if there is room for it.
    heading: Area | None


def _name(cluster: Cluster) -> Span:
    return Span(cluster.name, style.MUTED, bold=True)


def _heading_size(cluster: Cluster, down: bool) -> tuple[float, float]:
    width, height = _name(cluster).width + 14, LINE_HEIGHT + 6
    return (height, width) if down else (width, height)


def reach(slot: Slot, down: bool) -> Area:
    """All that a slot covers, together with its panel if it is at the edge of one."""
    left, top, right, bottom = area = bounds(slot.areas)
    if not slot.cluster:
        return area
    heading = _heading_size(slot.cluster, down)[1]
    return Area(left - PADDING, top - heading, right + PADDING, bottom + PADDING)


def panels(slots: Sequence[Slot], wires: Sequence[Area], down: bool) -> list[Panel]:
    """The panels for placed slots, which come column by column. Names keep clear of `wires`."""
    members = defaultdict(list)
    for slot in slots:
        if slot.cluster and not slot.is_wire:
            members[slot.cluster].append(slot)
    taken = [(s, area.moved(s.x, s.y)) for s in slots if not s.is_wire for area in s.areas]
    found: list[Panel] = []
    for cluster, own in members.items():
        others = [area for slot, area in taken if slot.cluster is not cluster]
        others += [panel.area for panel in found]
        # Leave room for the panels that come later, or one between two others would get none.
        rivals = (s for other, theirs in members.items() if other is not cluster for s in theirs)
        kept_free = [reach(s, down).moved(s.x, s.y) for s in rivals]
        runs: list[Area] = []
        for _, column in groupby(own, lambda slot: slot.column):
            area = bounds(reach(slot, down).moved(slot.x, slot.y) for slot in column)
            in_the_way = others + kept_free + runs[:-1]
            if runs and not any(map(bounds([runs[-1], area]).meets, in_the_way)):
                runs[-1] = bounds([runs[-1], area])
            elif not any(map(area.meets, others + runs)):
                runs.append(area)
        boxes = [area.moved(s.x, s.y) for s in own for area in s.frames.values()]
        for run in runs:
            if any(map(run.meets, boxes)):
                obstacles = [*wires, *(area for _, area in taken)]
                heading = _free_corner(run, *_heading_size(cluster, down), obstacles)
                found.append(Panel(run, _name(cluster), heading))
    return found


def _free_corner(panel: Area, width: float, height: float, taken: Sequence[Area]) -> Area | None:
    """The first place along the panel's top edge that is free."""
    place = Area(panel.left, panel.top, panel.left + width, panel.top + height - 1)
    for area in sorted(filter(place.level_with, taken)):
        if area.meets(place):
            place = place.moved(area.right - place.left, 0)
    return place if place.right <= panel.right else None
