import itertools
import math

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.nn import approximation


def wave(x):
    return math.sin(2 * math.pi * x)


def test_a_pulse_is_two_threshold_units_and_includes_only_its_start():
    pulse = approximation.pulse(0.1, 0.3)
    x = [-5, np.nextafter(0.1, 0), 0.1, 0.2, np.nextafter(0.3, 0), 0.3, 5]
    assert [pulse(point).data for point in x] == pulse(x).tolist() == [0, 0, 1, 1, 1, 0, 0]
    assert pulse.hidden_units == 2
    assert approximation.pulse(0, 1, height=-2)([0.5]).data == -2


@pytest.mark.parametrize(("count", "error"), [(10, 0.309), (100, 0.0314), (1000, 0.00314)])
def test_the_worst_error_of_pulses_on_a_sine(count, error):
    model = approximation.pulses(wave, (0, 1), count)
    assert approximation.worst_error(model, wave, (0, 1)) == pytest.approx(error, rel=1e-3)
    x = np.linspace(0, 1, 777)
    found = np.abs(nn.predict(model, x, 777) - np.sin(2 * np.pi * x)).max()
    assert found == pytest.approx(error, rel=1e-3)
    assert (model.hidden_units, model.hidden_layers) == (2 * count, 1)


def test_pulses_cover_both_ends_and_heights_do_not_leak():
    model = approximation.pulses(lambda x: 10.0 ** (-20 * x), (-1, 1), 2)
    assert model([-1.1, -1, 0, 1, 1.1]).tolist() == [0, 1e10, 1e-10, 1e-10, 0]


def test_the_worst_error_finds_a_pulse_narrower_than_its_grid():
    spike = approximation.pulse(0.123456, 0.123457, 7)
    assert approximation.worst_error(spike, lambda x: 0, (0, 1), samples=5) == 7


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_a_box_in_n_dimensions(n):
    box = approximation.box([(0, 1)] * n)
    points = np.array(list(itertools.product([-0.5, 0, 0.5, 1, 1.5], repeat=n)))
    assert box(points).tolist() == ((points >= 0) & (points < 1)).all(axis=1).tolist()
    assert (box.hidden_units, box.depth) == (2 * n, 2)


def test_a_box_needs_a_second_threshold_layer():
    """No weighted sum of steps is a box, even with extra steps in other directions."""
    rng = np.random.default_rng(0)
    box, points = approximation.box([(0, 1), (0, 1)]), rng.uniform(-2, 3, (3000, 2))
    own = [signal.data for signal in box.signals(points)[2:-1]]
    extra = points @ rng.normal(size=(2, 60)) >= rng.normal(size=60)
    steps = np.column_stack([*own, extra, np.ones(len(points))])
    fitted = steps @ np.linalg.lstsq(steps, box(points).data)[0]
    assert np.abs(fitted - box(points).data).max() > 0.4
    cross = approximation.last_sum(box)
    assert cross([(0.5, 0.5), (0.5, 99), (99, 0.5), (99, 99)]).tolist() == [2, 1, 1, 0]


def test_boxes_take_the_value_at_each_centre():
    def f(x, y):
        return x + 10 * y

    model = approximation.boxes(f, [(0, 2), (0, 3)], [2, 3])
    points = [(0, 0), (1.2, 0.9), (0.1, 2.5), (2, 3), (2.1, 1)]
    assert model(points).tolist() == [5.5, 6.5, 25.5, 26.5, 0]
    assert (model.hidden_layers, model.hidden_units) == (2, 3 + 4 + 6)
    assert approximation.worst_error(model, f, [(0, 2), (0, 3)]) == 5.5


@pytest.mark.parametrize("seed", range(5))
def test_a_relu_network_through_points_is_linear_interpolation(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 12))
    model, order = approximation.relu_through(x, y), np.argsort(x)
    grid = np.concatenate([x, np.linspace(x.min() - 1, x.max(), 200)])
    np.testing.assert_allclose(model(grid).data, np.interp(grid, x[order], y[order]), atol=1e-9)
    assert model.hidden_units == 11


def test_relus_have_slopes_and_their_error_falls_with_the_square():
    assert cr.grad(approximation.relu_through([0, 1, 1, 3], [0, 2, 2, 1]))(2.0) == -0.5
    for count in (30, 300):
        error = approximation.worst_error(approximation.relus(wave, (0, 1), count), wave, (0, 1))
        assert error == pytest.approx((2 * math.pi / count) ** 2 / 8, rel=0.01)


@pytest.mark.parametrize("build", [approximation.pulses, approximation.relus])
def test_the_pieces_add_up_to_the_network(build):
    model, x = build(math.exp, (0, 1), 6), np.linspace(-1, 2, 50)
    parts, constant = approximation.pieces(model)
    assert len(parts) == 6
    np.testing.assert_allclose(sum(part(x).data for part in parts) + constant, model(x).data)


def test_smoothed_pulses_approach_the_steps():
    model, x = approximation.pulses(wave, (0, 1), 5), np.linspace(0.1, 0.9, 5)
    np.testing.assert_allclose(model.smooth(300)(x).data, model(x).data, atol=1e-9)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: approximation.pulse(2, 1), "low < high"),
        (lambda: approximation.pulses(wave, (0, math.inf), 3), "finite"),
        (lambda: approximation.pulses(wave, [(0, 1), (0, 1)], 3), "use boxes"),
        (lambda: approximation.pulses(wave, (0, 1), 10**9), "1,000,000,000 pulses"),
        (lambda: approximation.pulses(lambda x: math.nan, (0, 1), 1), r"f\(0.5\)"),
        (lambda: approximation.boxes(max, [(0, 1)] * 10, 10), "10,000,000,000 boxes"),
        (lambda: approximation.boxes(max, [(0, 1)] * 5000, 10), r"10\^5000 boxes"),
        (lambda: approximation.boxes(max, [(0, 1)] * 2, [3]), "a count for each"),
        (lambda: approximation.relu_through([0, 0, 1], [1, 2, 3]), "x = 0 has several"),
        (lambda: approximation.relu_through([0, 1], [1]), "one length"),
        (lambda: approximation.relu_through([0], [1]), "at least 2"),
        (lambda: approximation.pieces(approximation.box([(0, 1)])), "linear output"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
