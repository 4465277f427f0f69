"""The panel behind a layer: a rectangle, with notches where other things stand in its columns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ... import style
from ..scene import Cluster
from ..text import Span
from .geometry import Path, Point, rounded
from .grid import Slot

PADDING, HEADING = 5, 22
#: Between a panel and anything outside it.
APART = 6


class Panel(NamedTuple):
    outline: Path
    name: Span
    #: The start of the name's baseline, if there is room for it.
    corner: Point | None


class Strip(NamedTuple):
    """A panel's share of one column."""

    left: float
    right: float
    top: float
    bottom: float


def reach(slot: Slot) -> tuple[float, float]:
    """How far a slot reaches up and down, together with its panel if it is at the edge of one."""
    return (slot.up + HEADING, slot.down + PADDING) if slot.cluster else (slot.up, slot.down)


def panels(columns: Sequence[Sequence[Slot]]) -> list[Panel]:
    """The panels for one row of placed columns."""
    taken = [
        {slot: (slot.y - reach(slot)[0], slot.y + reach(slot)[1]) for slot in column}
        for column in columns
    ]
    found = []
    for cluster in dict.fromkeys(s.cluster for c in columns for s in c if s.cluster and s.width):
        runs: list[list[Strip]] = []
        previous = None
        for strip in _strips(cluster, taken):
            if strip:
                joined = previous and previous.top < strip.bottom and strip.top < previous.bottom
                runs += [] if joined else [[]]
                runs[-1].append(strip)
            previous = strip
        found += [_panel(cluster.name, run) for run in runs]
    return found


def _strips(cluster: Cluster, taken: list[dict[Slot, tuple[float, float]]]) -> list[Strip | None]:
    """In each column, as much of the cluster's whole height as is free. That is then taken."""
    spans = [span for column in taken for slot, span in column.items() if slot.cluster is cluster]
    highest, lowest = min(top for top, _ in spans), max(bottom for _, bottom in spans)
    strips: list[Strip | None] = []
    for column in taken:
        own = [slot for slot in column if slot.cluster is cluster]
        if not own:
            strips.append(None)
            continue
        others = [span for slot, span in column.items() if slot.cluster is not cluster]
        top = max([highest, *(end + APART for _, end in others if end < own[0].y)])
        bottom = min([lowest, *(start - APART for start, _ in others if start > own[0].y)])
        column[own[0]] = top, bottom
        half = max(slot.width for slot in column) / 2 + PADDING
        strips.append(Strip(own[0].x - half, own[0].x + half, top, bottom))
    return strips


def _panel(name: str, strips: Sequence[Strip]) -> Panel:
    first, last = strips[0], strips[-1]
    upper, lower = [(first.left, first.top)], [(first.left, first.bottom)]
    for a, b in pairwise(strips):
        if a.top != b.top:
            x = b.left if b.top < a.top else a.right
            upper += [(x, a.top), (x, b.top)]
        if a.bottom != b.bottom:
            x = b.left if b.bottom > a.bottom else a.right
            lower += [(x, a.bottom), (x, b.bottom)]
    upper.append((last.right, last.top))
    corners = [*upper, (last.right, last.bottom), *reversed(lower)]

    span = Span(name, style.MUTED, bold=True)
    edges = zip(upper[::2], upper[1::2], strict=True)
    roomy = [(x + 8, y + 16) for (x, y), (end, _) in edges if end - x > span.width + 10]
    outline = rounded([corners[-1], *corners, corners[0]])
    return Panel([*outline, outline[0]], span, min(roomy, key=lambda p: p[1], default=None))
