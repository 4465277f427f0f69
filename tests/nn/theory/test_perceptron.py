import itertools

import numpy as np
import pandas as pd
import pytest

import chainrule as cr
from chainrule import nn

CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_the_rule_worked_by_hand():
    history = nn.Perceptron(2).fit([(2, 1), (1, 3)], [1, -1], lr=0.5)
    assert history.updates == [
        (1, 0, (1, 0.5), 0.5),
        (1, 1, (0.5, -1), 0),
        (2, 0, (1.5, -0.5), 0.5),
        (2, 1, (1, -2), 0),
        (3, 0, (2, -1.5), 0.5),
    ]
    assert history.mistakes == [2, 2, 1, 0]
    assert repr(history).startswith("Converged after 5 updates in 4 epochs")


@pytest.mark.parametrize("seed", range(10))
def test_it_converges_on_separable_data_within_novikoffs_bound(seed):
    rng = np.random.default_rng(seed)
    x, plane = rng.normal(size=(80, 3)), rng.normal(size=4)
    margins = (x @ plane[:3] + plane[3]) / np.linalg.norm(plane)
    x, y = x[abs(margins) > 0.1], np.sign(margins[abs(margins) > 0.1])
    model = nn.Perceptron(3)
    history = model.fit(x, y, epochs=10_000, lr=0.3)
    assert history.converged
    assert model.predict(x).tolist() == y.tolist()
    assert len(history.updates) <= (1 + (x**2).sum(axis=1).max()) / 0.1**2
    assert history.updates[-1][2:] == (tuple(w.data for w in model.w), model.b.data)


def test_it_learns_the_14_separable_functions_and_says_why_it_fails_on_the_others():
    for labels in itertools.product((-1, 1), repeat=4):
        history = nn.Perceptron(2).fit(CORNERS, labels, epochs=25)
        assert history.converged == (labels not in [(-1, 1, 1, -1), (1, -1, -1, 1)])
        if not history.converged:
            assert history.epochs == 25
            assert "Did not converge" in repr(history)
            assert "not linearly separable" in repr(history)


def test_stopping_too_early_is_told_apart_and_training_can_go_on():
    model = nn.Perceptron(2)
    assert "raise epochs" in model.fit(CORNERS, [0, 0, 0, 1], epochs=1).message
    assert model.fit(CORNERS, [0, 0, 0, 1]).converged
    assert model.fit(CORNERS, [0, 0, 0, 1]).updates == []
    assert nn.Perceptron(1).fit([1, -1], [1, -1], epochs=1).converged


@pytest.mark.parametrize("labels", [[0, 1, 1, 1], [-1, 1, 1, 1], [False, True, True, True]])
def test_it_answers_in_the_labels_that_it_was_taught(labels):
    model = nn.Perceptron(2)
    model.fit(pd.DataFrame(CORNERS, index=[9, 8, 7, 6]), pd.Series(labels))
    assert model.predict(CORNERS).tolist() == [model(point).data for point in CORNERS] == labels


@pytest.mark.parametrize("lr", [0.1, 0.3, 1e-3, 7])
def test_from_zero_weights_the_rate_changes_no_decision(lr):
    for labels in ([0, 0, 0, 1], [0, 1, 1, 1], [1, 0, 1, 1], [1, 1, 1, 0]):
        histories = [nn.Perceptron(2).fit(CORNERS, labels, lr=rate) for rate in (1, lr)]
        assert histories[0].log.tolist() == histories[1].log.tolist()


def test_a_matrix_is_read_by_rows_even_when_it_is_square():
    model = nn.Perceptron.from_weights([1, -2])
    assert model(np.array([[1, 1], [0, 0]])).tolist() == [-1, 1]
    assert model.predict([1, 1]).tolist() == [-1]


def test_the_threshold_and_affine_forms_make_the_same_decisions():
    points = np.array(list(itertools.product(range(-3, 4), repeat=2)))
    fires = points @ [2, -1] >= 3
    by_threshold = nn.Perceptron.from_threshold([2, -1], 3)
    affine = nn.Perceptron.from_weights([2, -1], bias=-3)
    assert by_threshold.predict(points).tolist() == affine.predict(points).tolist()
    assert affine.predict(points).tolist() == np.where(fires, 1, -1).tolist()
    assert (by_threshold.b.data, affine.threshold) == (-3, 3)
    for activation in ("step", "sigmoid"):
        swapped = nn.Perceptron.from_threshold([2, -1], 3, activation)
        assert (swapped.predict(points) >= 0.5).tolist() == fires.tolist()


def test_why_not_sign_and_why_not_sigmoid():
    z = np.linspace(-8, 8, 1601).round(2)

    def slopes(activation):
        unit = nn.Perceptron.from_weights([1], 0, activation)
        return np.array([cr.grad(unit)(point) for point in z.tolist()])

    assert not slopes(nn.Perceptron(1).activation).any()
    assert slopes("sigmoid").max() == 0.25
    assert slopes("relu").tolist() == (z > 0).tolist()


@pytest.mark.parametrize(
    ("points", "labels", "message"),
    [
        (CORNERS, [0, 1, 2, 1], "labels are"),
        (CORNERS, [-1, 0, 1, 1], "labels are"),
        (CORNERS, [0, 1], "a label for each"),
        ([], [], "one or more"),
        ([(1, 2, 3)], [1], "takes 2 inputs, got 3"),
        ([(1, float("nan"))], [1], "finite"),
        ([(1e200, 1e200), (1e200, -1e200)], [1, -1], "overflowed"),
    ],
)
def test_bad_data_is_refused_and_changes_nothing(points, labels, message):
    model = nn.Perceptron.from_weights([1, -2], 3)
    with pytest.raises((ValueError, OverflowError), match=message):
        model.fit(points, labels)
    assert [parameter.data for parameter in model.parameters()] == [1, -2, 3]
