"""Threshold units on real inputs. One is a half-plane, an AND of them is a convex polygon, and an
OR of polygons is any shape with straight sides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....autograd.ops.operands import Input
from ..limits import finite
from .circuit import Circuit
from .gates import AND, OR, threshold_unit

#: A corner that bends the wrong way by less than this many radians is taken to be straight.
STRAIGHT = 1e-9


def half_plane(weights: Sequence[float], threshold: float) -> Circuit:
    """1 where Σ weight × input ≥ threshold, for any number of real inputs."""
    return threshold_unit(weights, threshold, bits=False)


def polygon(vertices: Input) -> Circuit:
    """1 inside a convex polygon and on its edge: a half-plane per side, and their AND.

    The vertices go round it in either direction.

    >>> triangle = nn.logic.polygon([(0, 0), (4, 0), (0, 3)])
    >>> triangle([1, 1]).data, triangle([3, 3]).data
    (1.0, 0.0)
    """
    corners = finite(vertices, "the vertices")
    if corners.ndim != 2 or corners.shape[1] != 2:
        raise ValueError(f"expected a list of (x, y) vertices, got shape {corners.shape}")
    # Whole numbers compute exactly. Others round, and that must not put the edge outside.
    whole = (corners == corners.round()).all() and np.abs(corners).max(initial=0) < 2**24
    rounding = 0.0 if whole else 8 * np.finfo(float).eps * np.abs(corners).max(axis=0)
    corners = corners[(np.abs(corners - np.roll(corners, 1, axis=0)) > rounding).any(axis=1)]
    sides = np.roll(corners, -1, axis=0) - corners
    if len(corners) < 3 or not np.ptp(corners, axis=0).all():
        raise ValueError("a polygon needs at least 3 vertices that are not on one line")

    headings = np.arctan2(*(sides / np.ptp(corners, axis=0)).T[::-1])
    turns = (headings - np.roll(headings, 1) + np.pi) % (2 * np.pi) - np.pi
    direction = np.sign(turns.sum())
    once_round = abs(abs(turns.sum()) - 2 * np.pi) < 1
    if not once_round or (direction * turns < -STRAIGHT).any() or (np.abs(turns) == np.pi).any():
        raise ValueError(
            "these vertices do not go once round a convex polygon; list them in order, or cut "
            "the shape into convex pieces and take their nn.logic.union"
        )
    inward = direction * sides[:, ::-1] * [-1, 1] + 0.0
    thresholds = (inward * corners - np.abs(inward) * rounding).sum(axis=1)
    circuit = intersection(*map(half_plane, inward, thresholds))
    circuit.bounds = _around(corners)
    return circuit


def intersection(*shapes: Any) -> Circuit:
    """1 where all of the shapes are. Each is a Circuit, or the vertices of a convex polygon."""
    return _joined(shapes, AND)


def union(*shapes: Any) -> Circuit:
    """1 where any of the shapes is. Each is a Circuit, or the vertices of a convex polygon."""
    return _joined(shapes, OR)


def _joined(shapes: Sequence[Any], gate: Any) -> Circuit:
    if len(shapes) == 1 and _holds_shapes(shapes[0]):
        shapes = shapes[0]
    parts = [shape if isinstance(shape, Circuit) else polygon(shape) for shape in shapes]
    if len(counts := {part.nin for part in parts}) != 1:
        raise ValueError(
            f"expected one or more shapes with the same number of inputs, got {sorted(counts)}"
        )
    circuit = Circuit(parts[0].names, bits=any(part.bits for part in parts))
    outputs = [circuit.include(part, range(circuit.nin)) for part in parts]
    circuit.include(gate(len(parts)), outputs)
    if known := [part.bounds.T for part in parts if part.bounds is not None]:
        circuit.bounds = _around(np.vstack(known))
    return circuit


def _around(points: Any) -> Any:
    return np.column_stack([points.min(axis=0), points.max(axis=0)])


def _holds_shapes(item: Any) -> bool:
    """Whether this is a list of shapes, and not a list of vertices."""
    if isinstance(item, Circuit) or not len(item):
        return False
    return isinstance(item[0], Circuit) or np.ndim(item[0]) == 2
