"""The facts of the lecture on how deep networks fold space."""

import numpy as np
import pytest

from chainrule import nn
from chainrule.nn import folding

X = np.linspace(-1, 1, 501)[:, None]


def relu(x):
    return np.maximum(x, 0)


def count(model, bounds=(-1, 1)):
    return len(nn.linear_regions(model, bounds))


@pytest.fixture
def pair():
    """The weights are from Prince, Understanding Deep Learning, notebook 4.1."""
    first = folding.shallow([(0, -1), (0, 1), (-0.67, 1)], (1, -2, -3, 9.3))
    second = folding.shallow([(-0.6, -1), (0.2, 1), (-0.5, 1)], (0.5, -1, -1.5, 2))
    return first, second


def test_three_regions_and_four_compose_to_twelve(pair):
    assert [*map(count, pair), count(folding.compose(*pair))] == [3, 4, 12]


@pytest.mark.parametrize("form", [lambda network: network, nn.to_scalar], ids=["matrix", "scalar"])
def test_a_composition_is_one_deep_network_with_a_middle_matrix_of_rank_one(pair, form):
    y = 1 - 2 * relu(-X) - 3 * relu(X) + 9.3 * relu(X - 0.67)
    expected = 0.5 - relu(-0.6 - y) - 1.5 * relu(0.2 + y) + 2 * relu(y - 0.5)
    composed, deep = folding.compose(*map(form, pair)), folding.merge(*map(form, pair))
    np.testing.assert_allclose(nn.predict(composed, X).ravel(), expected.ravel(), atol=1e-12)
    np.testing.assert_allclose(nn.predict(deep, X), expected, atol=1e-12)
    assert (deep.hidden_layers, deep[2].weight.shape) == (2, (3, 3))
    assert np.linalg.matrix_rank(deep[2].weight.data) == 1
    assert count(deep) == count(composed) == 12


def test_compose_shares_parameters_and_merge_copies_them(pair):
    assert folding.compose(*pair).parameters()[0] is pair[0][0].weight
    assert not set(folding.merge(*pair).parameters()) & set(folding.compose(*pair).parameters())


def test_merge_keeps_other_layers_and_float32():
    first = nn.Sequential(nn.Linear(1, 3), nn.Tanh(), nn.Linear(3, 2, bias=False)).astype("float32")
    second = nn.Sequential(nn.Linear(2, 3), nn.PReLU(), nn.Linear(3, 1)).astype("float32")
    deep = folding.merge(first, second)
    assert (len(deep), deep[2].weight.dtype) == (5, np.float32)
    np.testing.assert_allclose(deep(X).data, second(first(X)).data, atol=1e-6)


def test_pre_activations_share_their_joints_and_clipping_adds_more():
    model = folding.random_network(4, 2, rng=4)
    hidden = nn.linear_regions(model[:2], (-1, 1)).joints
    assert len(hidden) >= 2
    for unit in range(4):
        own = nn.linear_regions(nn.Sequential(model[:3], lambda z, i=unit: z[:, i]), (-1, 1))
        assert own.piece_count == len(own)
        np.testing.assert_array_equal(own.joints, hidden)
    regions = nn.linear_regions(model, (-1, 1))
    added = regions.joints[regions.borders.layers == 2]
    assert len(added) and sorted([*hidden, *added]) == regions.joints.tolist()
    assert np.abs(model[:3](added[:, None]).data).min(axis=1).max() < 1e-12


def test_the_lectures_sawtooth():
    x = (X + 1) / 2
    expected = 4 - 12 * relu(x - 1 / 6) + 9 * relu(x - 1 / 3) - 6 * relu(2 / 3 - x)
    np.testing.assert_allclose(folding.sawtooth()(x).data, expected, atol=1e-12)
    counts = [count(folding.compose(*[folding.sawtooth()] * k), (0, 1)) for k in (1, 2, 3, 4)]
    assert counts == [4, 16, 64, 256]


@pytest.mark.parametrize(("width", "layers"), [(3, 8), (4, 3), (5, 2), (7, 1), (10, 5), (300, 2)])
def test_the_sawtooth_attains_the_bound(width, layers):
    model = folding.sawtooth(width, layers)
    regions = nn.linear_regions(model, (0, 1))
    assert len(regions) == regions.piece_count == (width + 1) ** layers
    assert len(regions) == folding.most_regions(width, layers)
    corners = nn.predict(model, regions.joints[:500, None]).ravel()
    np.testing.assert_allclose(corners, 1 - np.arange(len(corners)) % 2, atol=1e-6)


def test_counts_and_bounds():
    assert (folding.most_regions(10, 5), folding.parameter_count(10, 5)) == (161_051, 471)
    assert (folding.most_regions(7), folding.parameter_count(7)) == (8, 22)
    assert folding.most_regions(3, inputs=50) == 8
    for shape in [(1, 1, 1, 1), (10, 5, 1, 1), (4, 3, 2, 6)]:
        built = sum(parameter.size for parameter in folding.random_network(*shape).parameters())
        assert built == folding.parameter_count(*shape)


def test_random_networks_stay_far_below_the_bound():
    counts = [count(folding.random_network(10, 5, rng=seed), (-100, 100)) for seed in range(20)]
    assert 20 < np.mean(counts) < 70
    assert max(counts) < 100


@pytest.mark.parametrize("lines", range(1, 13))
def test_lines_in_general_position(lines):
    tangents = [(t * t, -2 * t, 1) for t in np.linspace(-1, 1, lines)]  # To the parabola y = x².
    found = count(folding.shallow(tangents, np.ones(lines + 1)), [(-2, 2), (-2, 2)])
    assert found == 1 + lines + lines * (lines - 1) // 2 == folding.most_regions(lines, inputs=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: folding.sawtooth(2, 2), "3 or more"),
        (lambda: folding.sawtooth(10**6, 2), "1,000,004,000,001 parameters"),
        (lambda: folding.random_network(2, 10**9), "1,000,000,000 hidden layers"),
        (lambda: folding.most_regions(9, 10**12), "1,000,000,000,000 digits"),
        (lambda: folding.parameter_count(0), "whole number"),
        (lambda: folding.shallow([1, 2], (0, 1)), "bias, slope"),
        (lambda: folding.shallow([(0, 1)], (0, 1, 2)), "a bias and 1 weights"),
        (lambda: folding.merge(nn.Linear(1, 2), nn.Linear(3, 1)), "gives 2 numbers"),
        (lambda: folding.compose(nn.MLP(1, [1]), nn.Linear(1, 1)), "to_matrix"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
