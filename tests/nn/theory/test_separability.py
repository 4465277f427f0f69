import itertools
from fractions import Fraction

import numpy as np
import pytest

from chainrule import nn
from chainrule.nn.theory import separability


def proved(points, labels):
    """The answer, once its proof has been checked in fractions."""
    found = nn.separability(points, labels)
    exact = np.array([[Fraction(x) for x in point] for point in np.array(points, object)])
    ones = np.array(labels) == 1
    if found:
        z = exact @ np.array(found.weights) + found.bias
        assert (z[ones] > 0).all() and (z[~ones] < 0).all()
    else:
        for side in (True, False):
            shares = {row: share for row, share in found.shares.items() if ones[row] == side}
            assert min(shares.values()) > 0 and sum(shares.values()) == 1
            assert tuple(sum(exact[row] * s for row, s in shares.items())) == found.common_point
    return bool(found)


@pytest.fixture(params=["with a guess", "by the simplex method alone"])
def either_way(request, monkeypatch):
    if request.param != "with a guess":
        nothing = np.array([], int)
        monkeypatch.setattr(
            separability, "_guess", lambda rows, _: (np.zeros(rows.shape[1]), nothing)
        )


@pytest.mark.parametrize(("n", "count"), [(1, 4), (2, 14), (3, 104)])
def test_how_many_boolean_functions_one_unit_computes(n, count, either_way):
    corners = list(itertools.product((0, 1), repeat=n))
    tables = itertools.product((0, 1), repeat=2**n)
    failures = [table for table in tables if not proved(corners, table)]
    assert 2**2**n - len(failures) == count
    assert n != 2 or failures == [(0, 1, 1, 0), (1, 0, 0, 1)]


@pytest.mark.parametrize("seed", range(25))
def test_badly_scaled_data_has_the_answer_of_the_same_data_well_scaled(seed, either_way):
    rng = np.random.default_rng(seed)
    points = rng.integers(-4, 5, (8, 1 + seed % 4))
    labels = rng.integers(0, 2, len(points))
    scale = 2.0 ** rng.integers(-900, 900, points.shape[1])
    assert proved((points + 2.0**48) * scale, labels) == proved(points, labels)


def test_a_gap_of_one_float_is_a_gap_and_none_is_none(either_way):
    for x in (1 / 3, 1e300 / 3, 1e-300 / 3):
        up, down = np.nextafter(x, np.inf), np.nextafter(x, 0)
        for height, separable in ((up, True), (x, False), (down, False)):
            points = [(0, 0), (2 * x, 2 * x), (2 * x, 0), (x, height)]
            assert proved(points, [0, 0, 0, 1]) == separable


def test_one_feature_of_wildly_mixed_sizes(either_way):
    points = [[-1e308 / 3], [5e-324], [1e-323], [1e308 / 3]]
    assert proved(points, [0, 0, 1, 1])
    assert not proved(points, [0, 1, 0, 1])


def test_typed_decimals_large_integers_and_fractions_are_taken_at_their_word():
    for a, b in itertools.combinations(range(1, 10), 2):
        on_a_line = [(0, b / 10), (a / 10, (b - a) / 10), (b / 10, 0)]
        assert not nn.is_separable(on_a_line, [1, 0, 1])
    assert proved([[2**60], [2**60 + 1]], [0, 1])
    assert not proved([(0, 0), (Fraction(1, 3), Fraction(1, 7)), (7, 3)], [1, 0, 1])


@pytest.mark.parametrize(("count", "features"), [(3000, 2), (300, 12), (5, 30)])
def test_larger_data(count, features):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count, features))
    labels = points @ rng.normal(size=features) > 0.1
    assert proved(points, labels)
    labels[:30] = rng.integers(0, 2, len(labels[:30]))
    assert proved(points, labels) == (count < features)


def test_one_class_and_one_point_in_both():
    assert proved([[1, 2], [3, 4]], [1, 1]) and proved([[0, 0]], [-1])
    assert not proved([[1, 2], [1, 2]], [-1, 1])


def test_too_much_arithmetic_is_stopped():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="300 points with 60 features"):
        nn.is_separable(rng.normal(size=(300, 60)), rng.integers(0, 2, 300), seconds=1e-3)
