import gc
import weakref
from dataclasses import astuple

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

import chainrule as cr
from benchmarks import patients
from chainrule import nn

SMALL = {"inputs": [3], "width": [5], "depth": [2], "batch": [7]}
X, Y = nn.data.moons(20, rng=0)


def numbers(loss):
    return [astuple(layer)[3:] for layer in nn.layer_statistics(loss)]


@pytest.mark.parametrize("form", patients.FORMS)
def test_every_way_of_writing_a_network_gives_the_numbers_of_backpropagation_by_hand(form):
    patient = patients.healthy(0, SMALL)
    patient.activation = "tanh"
    w, h = patient.weights, [patient.x]
    for weight in w[:-1]:
        h.append(np.tanh(h[-1] @ weight.T))
    scores = np.exp(h[-1] @ w[-1].T)
    gradient = (scores / scores.sum(1, keepdims=True) - np.eye(len(w[-1]))[patient.y]) / 7

    report = nn.diagnose(patient.loss(form))
    assert [layer.width for layer in report.layers] == [len(weight) for weight in w]
    for index in (2, 1):
        layer, below, upstream = *report.layers[index::-1][:2], gradient @ w[index]
        assert_allclose(report.gradients[index], gradient)
        assert_allclose(layer.weight_gradient_norm, norm(gradient.T @ h[index]))
        assert_allclose(layer.weight_factor, norm(upstream) / norm(gradient))
        gradient = upstream * (1 - h[index] ** 2)
        assert_allclose(below.slope_factor, norm(gradient) / norm(upstream))
        assert_allclose(below.gradient_norm, norm(gradient))
        assert_allclose(
            [below.activation_mean, below.activation_std], [h[index].mean(), h[index].std()]
        )
        assert_allclose(below.weight_norm, norm(w[index - 1]))


def two_layers(f, x=X):
    first, second = (np.random.default_rng(0).normal(size=shape) for shape in [(2, 6), (6, 2)])
    return nn.cross_entropy(f(x @ cr.Tensor(first)) @ cr.Tensor(second), Y)


@pytest.mark.parametrize(
    ("built_in", "by_hand"),
    [
        (cr.relu, lambda z: cr.maximum(0, z)),
        (cr.relu, lambda z: (z + abs(z)) / 2),
        (cr.sigmoid, lambda z: 1 / (1 + cr.exp(-z))),
        (cr.tanh, lambda z: (cr.exp(2 * z) - 1) / (cr.exp(2 * z) + 1)),
        (cr.tanh, cr.define_op("my_tanh", np.tanh, [lambda x, y: 1 - y * y])),
    ],
)
def test_an_activation_written_by_hand_is_measured_like_the_built_in_one(built_in, by_hand):
    found, expected = (np.array(numbers(two_layers(f))) for f in (by_hand, built_in))
    assert_allclose(found[:, :8], expected[:, :8])


def test_data_held_in_a_tensor_is_not_taken_for_weights():
    assert_allclose(numbers(two_layers(cr.tanh, cr.Tensor(X))), numbers(two_layers(cr.tanh)))


def test_examples_fed_one_by_one_make_one_batch():
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
    apart, together = [model(x) for x in X], model(X)
    assert_allclose(numbers(nn.cross_entropy(apart, Y)), numbers(nn.cross_entropy(together, Y)))


def test_a_loss_may_pick_different_units_on_different_examples():
    model = nn.MLP(2, [4, 3], "tanh")
    picked = [model(x)[int(index > 4)] for index, x in enumerate(X)]
    last = nn.layer_statistics(sum(score**2 for score in picked))[-1]
    scores = np.array([score.data for score in picked])
    assert_allclose([last.gradient_norm, last.activation_mean], [norm(2 * scores), scores.mean()])


def test_channels_are_the_units_of_a_convolution():
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(36, 2))
    model[0].bias.data = [9, 9, 9, -9]
    first, _ = nn.layer_statistics(model(np.ones((3, 1, 5, 5))).sum())
    assert (first.width, first.dead) == (4, 0.25)


def test_it_changes_nothing_and_sees_what_the_forward_pass_saw():
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
    loss = nn.cross_entropy(model(X), Y)
    before = numbers(loss)
    report = nn.diagnose(loss)
    for table in report.activations + report.gradients:
        table[:] = 0
    assert all(p.grad is None for p in [loss, *model.parameters()])
    nn.init.zeros(model)
    assert_allclose(numbers(loss), before)


def test_a_healthy_report_keeps_no_graph_alive():
    gc.disable()
    try:
        loss = two_layers(cr.tanh)
        watched = weakref.ref(loss.inputs[0])
        report = nn.diagnose(loss)
        del loss
        assert report.layers
        assert watched() is None
    finally:
        gc.enable()


def test_names_say_where_to_find_the_layer():
    class Net(nn.Module):
        def __init__(self):
            self.body, self.head = nn.Sequential(nn.Linear(2, 4), nn.Tanh()), nn.Linear(4, 2)

        def forward(self, x):
            return self.head(self.body(x))

    names = [layer.name for layer in nn.layer_statistics(Net()(X).sum())]
    assert names == ["layer 1 (model.body[0])", "layer 2 (model.head)"]


def test_a_label_stays_text_in_the_report():
    report = nn.diagnose(cr.relu(X @ cr.Tensor(np.zeros((2, 3)), "<b>&")).sum())
    assert "dead: layer 1 (<b>&)" in str(report)
    assert "layer 1 (&lt;b&gt;&amp;)" in report._repr_html_()
    assert "<b>&" not in report._repr_html_()


def test_a_long_run_of_additions_is_searched_once():
    total = cr.Value(1, "w") * 2.0 + cr.Value(0)
    for _ in range(20_000):
        total = total + 1
    assert [layer.activation_mean for layer in nn.layer_statistics(total)] == [2]


def test_a_very_deep_report_stays_short():
    h = cr.Value(0.3)
    for _ in range(2000):
        h = (cr.Value(0.9) * h).tanh()
    report = nn.diagnose(h)
    assert len(report.layers) == 2000
    assert len(str(report).splitlines()) < 70


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0.3,), "not its .data"),
        ((nn.Linear(1, 1),), "compute one first"),
        ((cr.Tensor([1, 2]),), r"\.mean\(\)"),
        ((cr.Value(1), [cr.Value(1)]), "nn.Module"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nn.diagnose(*arguments)
