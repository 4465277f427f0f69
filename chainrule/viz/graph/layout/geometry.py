"""Plane geometry for wires and panels. The y axis points down."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

Point = tuple[float, float]
#: A start, and then straight pieces (one point) and cubic Bézier curves (three points).
Path = list[tuple[Point, ...]]
Rectangle = tuple[float, float, float, float]  # Left, top, width, height.

CORNER = 10
#: The length of an arrowhead.
ARROW = 7


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def moved(self, dx: float, dy: float) -> "Area":
        return Area(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)

    def level_with(self, other: "Area", margin: float = 0) -> bool:
        return self.top < other.bottom + margin and other.top < self.bottom + margin

    def meets(self, other: "Area") -> bool:
        return self.level_with(other) and self.left < other.right and other.left < self.right


def around(x: float, y: float, width: float, height: float) -> Area:
    return Area(x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def between(*points: Point) -> Area:
    xs, ys = zip(*points, strict=True)
    return Area(min(xs), min(ys), max(xs), max(ys))


def bounds(areas: Iterable[Area]) -> Area:
    lefts, tops, rights, bottoms = zip(*areas, strict=True)
    return Area(min(lefts), min(tops), max(rights), max(bottoms))


def shifted(path: Path, dx: float, dy: float) -> Path:
    return [tuple((x + dx, y + dy) for x, y in piece) for piece in path]


def transposed(path: Path) -> Path:
    return [tuple((y, x) for x, y in piece) for piece in path]


def bend(start: Point, end: Point) -> Path:
    """An S-curve that is horizontal at both ends."""
    middle = (start[0] + end[0]) / 2
    return [(start,), ((middle, start[1]), (middle, end[1]), end)]


def rounded(points: Sequence[Point], radius: float = CORNER) -> Path:
    """The rounded corners of a line of horizontal and vertical parts, without its ends."""

    def near(corner: Point, towards: Point, share: float = 1) -> Point:
        pairs = zip(corner, towards, strict=True)
        x, y = (a + share * max(-radius, min(radius, (b - a) / 2)) for a, b in pairs)
        return x, y

    path: Path = []
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        handles = near(corner, before, 0.448), near(corner, after, 0.448)  # A quarter circle.
        path += [(near(corner, before),), (*handles, near(corner, after))]
    return path


def rounded_rectangle(rectangle: Rectangle, radius: float) -> Path:
    x, y, width, height = rectangle
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    path = rounded([corners[-1], *corners, corners[0]], radius)
    return [*path, path[0], path[1]]


def spaced(wanted: Sequence[float], weights: Sequence[float], gaps: Sequence[float]) -> list[float]:
    """Positions in this order, at least `gaps` apart, and as near to `wanted` as they can be.

    Things that would collide are pooled into a block, which sits at their weighted mean.
    """
    offsets = [0, *accumulate(gaps)]
    blocks: list[tuple[float, float, int]] = []  # Position, weight and number of members.
    for want, offset, weight in zip(wanted, offsets, weights, strict=True):
        position, size = want - offset, 1
        while blocks and blocks[-1][0] > position:
            other, its_weight, its_size = blocks.pop()
            position = (other * its_weight + position * weight) / (its_weight + weight)
            weight, size = weight + its_weight, size + its_size
        blocks.append((position, weight, size))
    positions = [position for position, _, size in blocks for _ in range(size)]
    return [position + offset for position, offset in zip(positions, offsets, strict=True)]


def spread(wanted: Sequence[float], weights: Sequence[float], reach: float) -> list[float]:
    """Places for arrowheads, in this order, within `reach` of 0. Too many share one place."""
    pitch = min(13, 2 * reach / max(len(wanted) - 1, 1))
    if pitch < 6:
        return [0.0] * len(wanted)
    near = [max(-reach, min(reach, want)) for want in wanted]
    places = spaced(near, weights, [pitch] * (len(wanted) - 1))
    return [
        max(-reach + pitch * index, min(reach - pitch * (len(places) - 1 - index), place))
        for index, place in enumerate(places)
    ]
