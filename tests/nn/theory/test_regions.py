"""Exact regions, checked against the network itself, dense grids and exact fractions."""

from fractions import Fraction
from itertools import pairwise
from math import cos, sin

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import chainrule as cr
from chainrule import nn
from chainrule.nn.theory.folding import random_network, sawtooth, shallow
from chainrule.nn.theory.regions.op_reader import NotPiecewiseLinear
from tests.catalogue import CASES

LINE, SQUARE = [(-2, 2)], [(-2, 2), (-1.5, 2.5)]


def grid(bounds, count):
    """Points that are shifted by irrational amounts, so that none lies on a border."""
    ticks = [
        low + (high - low) * (np.arange(count) + shift) / count
        for (low, high), shift in zip(bounds, (2**-0.5, np.pi / 7), strict=False)
    ]
    return np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, len(bounds))


def contains(region, points):
    vertices = region.vertices
    if vertices.shape[1] == 1:
        return (points[:, 0] > vertices[0, 0]) & (points[:, 0] < vertices[1, 0])
    edges, spokes = np.roll(vertices, -1, axis=0) - vertices, points[:, None] - vertices
    return (edges[:, 0] * spokes[..., 1] - edges[:, 1] * spokes[..., 0] > 0).all(axis=1)


def patterns_by_hand(model, points):
    states, x = [], points
    for layer in model:
        if isinstance(layer, nn.Activation):
            states.append(x > 0)
        x = layer(x).data
    return np.hstack(states)


def check(model, bounds, function=None, tolerance=1e-9, **options):
    """The regions tile the box, and each one's map is the network throughout it."""
    regions = nn.linear_regions(model, bounds, **options)
    points = grid(bounds, 1000 if len(bounds) == 1 else 40)
    expected = np.reshape((function or (lambda x: nn.predict(model, x)))(points), (len(points), -1))
    covered = np.zeros(len(points), int)
    for region in regions:
        inside = contains(region, points)
        covered += inside
        assert np.allclose(region(points[inside]), expected[inside], tolerance, tolerance)
    assert (covered == 1).all()
    assert regions.sizes.min() > 0
    assert regions.sizes.sum() == pytest.approx(np.prod(np.diff(bounds)), rel=1e-12)
    assert len(np.unique(regions.patterns, axis=0)) == len(regions)
    return regions


def from_matrices(*layers):
    model = nn.Sequential()
    for matrix in layers:
        linear = nn.Linear(matrix.shape[1] - 1, len(matrix))
        linear.load_state_dict({"weight": matrix[:, 1:], "bias": matrix[:, 0]})
        model.append(linear).append(nn.ReLU())
    return model[:-1]


class Skipping(nn.Module):
    """A user's module, with concatenation, indexing and weights used twice."""

    def __init__(self, inputs):
        self.first, self.second = nn.Linear(inputs, 4), nn.Linear(4 + inputs, 4)
        self.scale = cr.Tensor([1.0, -2.0, 0.5, 3.0])

    def forward(self, x):
        h = self.first(x).relu()
        for _ in range(2):
            h = abs(self.second(cr.concatenate([h, x], axis=1))) * self.scale / 2 - h
        return h.mean(axis=1) + x[:, 0]


def batch_normed(inputs):
    model = nn.Sequential(
        nn.Linear(inputs, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(0.5), nn.Linear(6, 2)
    )
    model(np.random.default_rng(0).normal(1, 2, (20, inputs)))
    return model


def block():
    return nn.Residual(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 4))


def two_layers(activation):
    return lambda n: nn.Sequential(
        nn.Linear(n, 6), activation(), nn.Linear(6, 6), activation(), nn.Linear(6, 3)
    )


NETWORKS = {
    "relu": lambda n: random_network(6, 3, n),
    "leaky": two_layers(lambda: nn.LeakyReLU(0.2)),
    "prelu": two_layers(lambda: nn.PReLU(6, -0.5)),
    "step": two_layers(lambda: cr.step),
    "sign": two_layers(lambda: cr.sign),
    "hard tanh": two_layers(lambda: lambda x: cr.clip(4 * x, -1, 1)),
    "one-sided clip": two_layers(lambda: lambda x: cr.clip(x, None, 0.1)),
    "where": two_layers(lambda: lambda x: cr.where(x > 0.2, x, 0.1 * x)),
    "mask": two_layers(lambda: lambda x: x * (x <= 0)),
    "maxout": two_layers(lambda: lambda x: cr.maximum(x, x[:, ::-1] / 2)),
    "pooled": lambda n: nn.Sequential(nn.Linear(n, 6), lambda x: x.reshape(-1, 2, 3).min(axis=2)),
    "detached": two_layers(lambda: lambda x: x.relu().detach() + x),
    "residual": lambda n: nn.Sequential(nn.Linear(n, 4), block(), block(), nn.Linear(4, 1)),
    "batch norm": batch_normed,
    "user's module": Skipping,
    "scalar": lambda n: nn.MLP(n, [4, 4, 2]),
    "neuron": nn.Neuron,
    "no hidden layer": lambda n: nn.Linear(n, 2),
}


@pytest.mark.parametrize("bounds", [LINE, SQUARE], ids=["line", "square"])
@pytest.mark.parametrize("name", NETWORKS)
def test_regions_tile_the_box_and_equal_the_network(name, bounds):
    nn.seed(1)
    regions = check(NETWORKS[name](len(bounds)), bounds)
    assert (len(regions) == 1) == (name == "no hidden layer")


@pytest.mark.parametrize("bounds", [LINE, SQUARE], ids=["line", "square"])
@pytest.mark.parametrize("seed", range(3))
def test_a_dense_grid_finds_no_missing_pattern(seed, bounds):
    model = random_network(12, 3, len(bounds), rng=seed)
    regions = nn.linear_regions(model, bounds)
    sampled = patterns_by_hand(model, grid(bounds, 40_000 if len(bounds) == 1 else 200))
    assert set(map(bytes, sampled)) <= set(map(bytes, regions.patterns))
    assert (patterns_by_hand(model, regions.centres) == regions.patterns).all()
    assert (regions[-1].pattern == regions.patterns[-1]).all()


def exact_count(layers, bounds):
    """Clip one polygon at a time in fractions, where degenerate cases need no tolerance."""
    (left, right), (bottom, top) = bounds = [tuple(map(Fraction, pair)) for pair in bounds]
    cells = [[(p, p) for p in [(left, bottom), (right, bottom), (right, top), (left, top)]]]
    for matrix in layers:
        rows = [list(map(Fraction, row)) for row in matrix.tolist()]
        cells = [
            [(p, [row[0] + np.dot(row[1:], h) for row in rows]) for p, h in cell] for cell in cells
        ]
        for unit in range(len(rows)):
            cells = [part for cell in cells for part in exact_parts(cell, unit)]
        cells = [[(p, [max(value, 0) for value in z]) for p, z in cell] for cell in cells]
    return len(cells)


def exact_parts(cell, unit):
    if not min(z[unit] for _, z in cell) < 0 < max(z[unit] for _, z in cell):
        return [cell]
    ring = []
    for a, b in pairwise([*cell, cell[0]]):
        ring.append(a)
        if a[1][unit] * b[1][unit] < 0:
            share = a[1][unit] / (a[1][unit] - b[1][unit])
            ring.append([np.add(u, share * np.subtract(v, u)) for u, v in zip(a, b, strict=True)])
    return [[v for v in ring if sign * v[1][unit] >= 0] for sign in (1, -1)]


def small_integers(*shape):
    return arrays(int, shape, elements=st.integers(-2, 2), fill=st.nothing())


@given(small_integers(5, 3), small_integers(4, 6), small_integers(3, 5), st.sampled_from([1, 0.1]))
def test_degenerate_networks_match_exact_arithmetic(first, second, third, scale):
    """Small integers make units duplicate, parallel, concurrent and dead. Tenths add rounding."""
    scaled = [first * scale, second * [scale**2, *[scale] * 5], third * [scale**2, *[1] * 4]]
    regions = check(from_matrices(*scaled, np.ones((1, 4))), SQUARE)
    assert len(regions) == exact_count([first, second, third], SQUARE)


@pytest.mark.parametrize(
    ("units", "count"),
    [
        ([(0.1, 1, 1), (0.1, 1, 1), (0.3, 3, 3), (-0.1, -1, -1)], 2),  # Duplicates.
        ([(b, 1, 0.3) for b in np.linspace(-1, 1, 50)], 51),  # Parallel.
        ([(-0.3 * cos(t) - 0.7 * sin(t), cos(t), sin(t)) for t in range(9)], 18),  # Concurrent.
        ([(-9, 1, 1), (9, 1, 1), (0, 0, 0), (1, 0, 0)], 1),  # Dead, always on, and constant.
        ([(2, 1, 0), (-4.5, 1, 1)], 1),  # Along an edge, and through a corner.
    ],
)
def test_special_arrangements(units, count):
    assert len(check(shallow(units, np.ones(len(units) + 1)), SQUARE)) == count


def test_networks_with_no_biases_are_fans_around_the_origin():
    nn.seed(0)
    regions = nn.linear_regions(nn.MLP(2, [16, 16, 16, 1]), SQUARE)
    assert len(regions) > 40
    assert all(np.abs(region.vertices).sum(axis=1).min() < 1e-12 for region in regions)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_of_weights_or_inputs_does_not_matter(scale):
    model = random_network(8, 2, 2, rng=0)
    count = len(nn.linear_regions(model, SQUARE))
    stretched = nn.Sequential(lambda x: x / scale, model)
    assert len(nn.linear_regions(stretched, np.multiply(SQUARE, scale))) == count
    for parameter in (model[0].weight, model[0].bias, model[2].bias):
        parameter.data *= scale
    assert len(nn.linear_regions(model, SQUARE)) == count


def test_very_thin_regions_are_found():
    model = shallow([(-0.5, 1), (-0.5 - 1e-10, 1)], (0, 1, 1))
    assert nn.linear_regions(model, (0, 1)).joints.tolist() == [0.5, 0.5 + 1e-10]


@pytest.mark.parametrize("activation", [cr.relu, cr.step, cr.leaky_relu])
def test_a_wide_layer_on_one_input(activation):
    nn.seed(0)
    wide = nn.Residual(nn.Linear(2, 900), activation, nn.Linear(900, 2))
    model = nn.Sequential(nn.Linear(1, 2), nn.LeakyReLU(0.5), wide, nn.ReLU(), nn.Linear(2, 1))
    assert len(check(model, [(-9, 9)])) > 700


def test_a_hundred_thousand_units_on_one_input():
    knots = np.linspace(0, 1, 100_001)[:-1]
    model = shallow(np.column_stack([-knots, np.ones(len(knots))]), np.ones(len(knots) + 1))
    regions = nn.linear_regions(model, (0, 1))
    assert (regions.weights.ravel() == np.arange(1, 100_001)).all()
    assert regions[41].pattern.sum() == 42
    with pytest.raises(ValueError, match="100,000 regions by 100,000 units"):
        _ = regions.patterns


def test_a_thousand_layers():
    assert nn.linear_regions(nn.Sequential(*[nn.LeakyReLU(0.999)] * 1000), LINE).joints == [0]


def test_scalar_and_matrix_forms_agree():
    matrix = random_network(5, 2, 2, rng=0)
    first, second = (nn.linear_regions(m, SQUARE) for m in (matrix, nn.to_scalar(matrix)))
    assert (first.patterns == second.patterns).all()
    np.testing.assert_allclose(first.vertices, second.vertices, atol=1e-12)
    np.testing.assert_allclose(first.weights, second.weights, atol=1e-12)


def test_float32():
    check(random_network(6, 2, 2, rng=0).astype("float32"), SQUARE, tolerance=1e-5)


@pytest.mark.parametrize("bounds", [LINE, SQUARE], ids=["line", "plane"])
def test_a_slice_through_images(bounds):
    nn.seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, padding=1),
        nn.Conv2d(2, 3, 1),
        nn.BatchNorm2d(3),
        nn.ReLU(),
        nn.GlobalAvgPool2d(),
    )
    a, *others = through = np.random.default_rng(0).normal(size=(len(bounds) + 1, 1, 4, 4))

    def on_slice(t):
        return nn.predict(model, a + np.tensordot(t, others - a, 1))

    assert len(check(model, bounds, on_slice, through=through)) > 10


def test_plain_functions():
    def function(x):
        return np.array([[1.0, 2.0], [3.0, -1.0]]) @ cr.relu(x) + abs(x[0] - x[1])

    assert len(check(function, SQUARE, lambda points: list(map(function, points)))) == 6
    (constant,) = nn.linear_regions(lambda x: 3.0, LINE)
    assert (constant.weight.tolist(), constant.bias.tolist()) == ([[0.0]], [3.0])
    assert len(nn.linear_regions(lambda x: (x.relu(), x)[1], LINE)) == 1


def test_the_model_is_left_as_it_was():
    model = batch_normed(2)
    before = model.state_dict()
    regions = nn.linear_regions(model, SQUARE)
    assert all(module.training for module in model.modules())
    assert all(parameter.grad is None for parameter in model.parameters())
    np.testing.assert_equal(model.state_dict(), before)

    patterns = nn.linear_regions(model, SQUARE).patterns
    model[0].weight.data[...] = 0
    assert (regions.patterns == patterns).all()


# Patterns and pieces


def test_units_that_change_nothing_make_patterns_but_not_pieces():
    identity = shallow([(0, 1), (0, -1), (-1, 1), (-1.5, 0.1 + 0.9)], (0, 1, -1, 0, 2))
    regions = nn.linear_regions(identity, LINE)
    assert [(piece.size, piece.weight.item()) for piece in regions.pieces] == [(3.5, 1), (0.5, 3)]
    assert repr(regions) == (
        "4 regions on [−2, 2], counting activation patterns; 2 distinct linear pieces"
    )


def test_pieces_join_along_edges_and_not_at_corners_or_at_a_distance():
    assert nn.linear_regions(lambda x: cr.relu(cr.minimum(x[0], x[1])), SQUARE).piece_count == 3
    assert nn.linear_regions(lambda x: cr.relu(1 - abs(x[0])), SQUARE).piece_count == 4
    checkerboard = nn.linear_regions(lambda x: abs(cr.step(x[0]) - cr.step(x[1])), SQUARE)
    assert checkerboard.piece_count == 4


@pytest.mark.parametrize("seed", range(4))
def test_pieces_are_the_connected_patches_of_one_gradient(seed):
    units = [(0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (-1, 1, 0), (-1, 0, 1)]
    model = shallow(units, [0, *np.random.default_rng(seed).integers(-1, 2, 6)])
    x = cr.Tensor(grid(SQUARE, 40))
    model(x).sum().backward()
    kinds = np.unique(x.grad, axis=0, return_inverse=True)[1].reshape(40, 40)
    patches = sum(ndimage.label(kinds == kind)[1] for kind in np.unique(kinds))
    assert len(nn.linear_regions(model, SQUARE).pieces) == patches


def test_borders_join_regions_that_differ_in_one_unit_of_that_layer():
    regions = nn.linear_regions(random_network(8, 3, 2, rng=0), SQUARE)
    pairs, vertices, layers = regions.borders
    border, unit = np.nonzero(np.not_equal(*regions.patterns[pairs.T]))
    assert (border == np.arange(len(pairs))).all()
    assert (unit // 8 + 1 == layers).all()
    perimeters = [np.linalg.norm(r.vertices - np.roll(r.vertices, 1, 0), axis=1) for r in regions]
    inner = np.linalg.norm(vertices[:, 0] - vertices[:, 1], axis=1).sum()
    assert 2 * inner + 16 == pytest.approx(np.concatenate(perimeters).sum())


@pytest.mark.parametrize("bounds", [LINE, SQUARE], ids=["line", "square"])
@pytest.mark.parametrize("outputs", [1, 4])
def test_the_decision_boundary_is_exact(outputs, bounds):
    model = random_network(8, 2, len(bounds), outputs, rng=3)
    model[-1].bias.data -= np.median(nn.predict(model, grid(bounds, 9)), axis=0)

    def scores(points):
        found = nn.predict(model, points)
        return np.column_stack([np.full(len(found), 0.01), found]) if outputs == 1 else found

    polygons, classes, boundary = nn.linear_regions(model, bounds).decisions(0.01)
    assert (scores([polygon.mean(axis=0) for polygon in polygons]).argmax(1) == classes).all()
    best = np.sort(scores(boundary.reshape(-1, len(bounds))), axis=1)
    np.testing.assert_allclose(best[:, -1], best[:, -2], atol=1e-7)


def test_the_boundary_of_a_threshold_network_is_its_polygon():
    square = nn.linear_regions(lambda x: cr.step(cr.step(1 - abs(x)).sum() - 2), SQUARE)
    boundary = square.decisions().boundary
    assert np.linalg.norm(boundary[:, 0] - boundary[:, 1], axis=1).sum() == pytest.approx(8)


def test_the_constructions_of_the_other_lectures():
    triangle = nn.linear_regions(nn.logic.polygon([(0, 0), (1, 0), (0, 1)]), SQUARE)
    assert (len(triangle), triangle.piece_count) == (7, 2)
    assert triangle.sizes @ triangle.biases == pytest.approx(0.5)
    knots = np.linspace(0, 1, 11)
    parabola = nn.linear_regions(nn.approximation.relu_through(knots, knots**2), (0, 1))
    np.testing.assert_allclose(parabola.joints, knots[1:-1])


# Refusals


@pytest.mark.parametrize(
    ("activation", "named"),
    [
        (nn.Tanh(), "tanh"),
        (nn.ELU(), "elu"),
        (nn.GELU(), "gelu"),
        (nn.Softplus(), "softplus"),
        (nn.Sigmoid(), "sigmoid.*leave it out"),
        (nn.Softmax(), "softmax"),
        (lambda x: x * x, "multiply on two things"),
        (lambda x: x @ x.T, "matmul on two things"),
        (lambda x: 1 / x, "divide"),
        (lambda x: x**2, "power"),
        (lambda x: cr.where(x, x, 1.0), "where"),
        (lambda x: cr.leaky_relu(x, x), "leaky_relu on two things"),
        (cr.define_op("cube", lambda x: x**3, [lambda x, y: 3 * x**2]), "cube"),
        (lambda x: x if x[0, 0] > 0 else -x, "other branches"),
        (lambda x: max(x[0, 0], 0), "other branches"),
        (lambda x: np.maximum(x.data, 0), "other branches"),
        (lambda x: nn.Dropout()(x), "model.eval"),
        (lambda x: x * np.nan, "nan or inf"),
        (lambda x: (x * 1e300).relu() * 1e300, "overflow"),
    ],
)
def test_what_is_not_piecewise_linear_is_refused_by_name(activation, named):
    with pytest.raises(ValueError, match=named):
        nn.linear_regions(nn.Sequential(nn.Linear(1, 3), activation), LINE)


@pytest.mark.parametrize(
    ("bounds", "through", "message"),
    [
        ([(0, 1)] * 3, None, "through="),
        ([(1, 0)], None, "low < high"),
        ([(0, np.inf)], None, "finite"),
        ([(0, 1)], None, "takes 2 inputs"),
        ([(0, 1)], [[0, 0]], "2 finite examples"),
        ([(0, 1)], [[1, 2], [1, 2]], "different"),
        (SQUARE, [[0, 0], [1, 1], [2, 2]], "not on one line"),
    ],
)
def test_bad_bounds(bounds, through, message):
    with pytest.raises(ValueError, match=message):
        nn.linear_regions(nn.Linear(2, 1), bounds, through=through)


def test_the_search_stops_at_its_limit():
    assert len(nn.linear_regions(sawtooth(3, 3), (0, 1), limit=64)) == 64
    with pytest.raises(ValueError, match="more than 63 regions"):
        nn.linear_regions(sawtooth(3, 3), (0, 1), limit=63)
    with pytest.raises(ValueError, match="more than 50,000 regions"):
        nn.linear_regions(sawtooth(9, 9), (0, 1), limit=50_000)
    with pytest.raises(ValueError, match="more than 1,000 regions"):
        nn.linear_regions(random_network(3000, 1, 2, rng=0), SQUARE, limit=1000)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_every_op_is_either_exact_or_refused(case):
    """Each op of the table, with each of its inputs in turn moving along a line."""
    start, end = case.sample(0), case.sample(1)
    for position, (a, b) in enumerate(zip(start, end, strict=True)):

        def along(t, position=position, a=a, b=b):
            return case.call(*start[:position], a + t[0] * (b - a), *start[position + 1 :])

        try:
            regions = nn.linear_regions(along, (0, 1))
        except NotPiecewiseLinear:
            continue
        for region in regions:
            for t in region.vertices.T @ [[0.9, 0.5, 0.1], [0.1, 0.5, 0.9]]:
                expected = [np.ravel(along([point])) for point in t]
                np.testing.assert_allclose(region(t[:, None]), expected, atol=1e-6)
