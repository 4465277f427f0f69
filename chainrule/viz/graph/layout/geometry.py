"""Plane geometry for wires and panels. The y axis points down."""

from collections.abc import Sequence
from itertools import accumulate

Point = tuple[float, float]
#: A start, and then straight pieces (one point) and cubic Bézier curves (three points).
Path = list[tuple[Point, ...]]
Rectangle = tuple[float, float, float, float]  # Left, top, width, height.

CORNER = 10


def bend(start: Point, end: Point) -> Path:
    """An S-curve that is horizontal at both ends."""
    middle = (start[0] + end[0]) / 2
    return [(start,), ((middle, start[1]), (middle, end[1]), end)]


def rounded(points: Sequence[Point]) -> Path:
    """The rounded corners of a line of horizontal and vertical parts, without its ends."""

    def near(corner: Point, towards: Point) -> Point:
        pairs = zip(corner, towards, strict=True)
        x, y = (a + max(-CORNER, min(CORNER, (b - a) / 2)) for a, b in pairs)
        return x, y

    path: Path = []
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path += [(near(corner, before),), (corner, corner, near(corner, after))]
    return path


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
