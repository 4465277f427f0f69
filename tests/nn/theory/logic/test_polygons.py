import numpy as np
import pytest
from matplotlib.path import Path

from chainrule.nn import logic

SQUARE = [(0, 0), (2, 0), (2, 2), (0, 2)]


def on_a_circle(angles):
    return np.column_stack([np.cos(angles), np.sin(angles)])


def test_a_half_plane_includes_its_line():
    assert logic.half_plane([1, -2], 1)([(1, 0), (3, 1), (0, 0), (5, 0)]).tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_random_polygons_at_any_scale_agree_with_matplotlib(seed):
    rng = np.random.default_rng(seed)
    corners = on_a_circle(np.sort(rng.uniform(0, 2 * np.pi, 3 + seed % 6)))[:: (-1) ** seed]
    points = rng.uniform(-1, 1, (500, 2))
    scale, shift = 10.0 ** rng.integers(-12, 12, 2), rng.uniform(-100, 100, 2)
    placed = (corners + shift) * scale
    model = logic.polygon(placed)
    assert (
        model((points + shift) * scale).tolist() == Path(corners).contains_points(points).tolist()
    )
    assert model(placed).data.all()
    assert model((placed + np.roll(placed, 1, axis=0)) / 2).data.all()
    assert (model.hidden_units, model.depth) == (len(corners), 2)


def test_repeated_closing_and_straight_vertices_change_nothing():
    points = np.mgrid[-1:3:17j, -1:3:17j].reshape(2, -1).T
    inside = ((points >= 0) & (points <= 2)).all(axis=1).tolist()
    for corners in (SQUARE, [*SQUARE, (0, 0)], [(0, 0), (0, 0), (1, 0), *SQUARE[1:]]):
        assert logic.polygon(corners)(points).tolist() == inside
    assert logic.polygon(on_a_circle(np.linspace(0, 2 * np.pi, 7))).hidden_units == 6


def test_unions_and_intersections():
    triangle = [(1, 1), (4, 1), (1, 4)]
    points = np.random.default_rng(0).uniform(-1, 5, (800, 2))
    a, b = (Path(corners).contains_points(points) for corners in (SQUARE, triangle))
    square = logic.polygon(SQUARE)
    for union in (logic.union(square, triangle), logic.union([SQUARE, triangle])):
        assert union(points).tolist() == (a | b).tolist()
        assert (union.depth, union.units) == (3, 10)
    assert logic.union(SQUARE)(points).tolist() == a.tolist()
    assert logic.intersection(square, triangle)(points).tolist() == (a & b).tolist()
    assert not set(union.parameters()) & set(square.parameters())
    assert np.mean((union.smooth(300)(points).data > 0.5) == (a | b)) > 0.99


@pytest.mark.parametrize(
    ("corners", "message"),
    [
        ([(0, 0), (4, 0), (1, 1), (0, 4)], "convex"),
        ([(0, 0), (2, 2), (2, 0), (0, 2)], "convex"),
        (on_a_circle(np.arange(5) * 4 * np.pi / 5), "convex"),
        ([(0, 0), (1, 1), (2, 2)], "line|convex"),
        ([(0.1, 0.3), (0.2, 0.6), (0.7, 2.1)], "line|convex"),
        ([(0, 0), (1, 0)], "at least 3"),
        ([(0, 0, 0)] * 3, "shape"),
        ([(0, 0), (1, 0), (0, float("nan"))], "finite"),
    ],
)
def test_what_is_not_a_convex_polygon_is_refused(corners, message):
    with pytest.raises(ValueError, match=message):
        logic.polygon(corners)
