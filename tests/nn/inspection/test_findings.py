import random
from itertools import pairwise

import numpy as np
import pytest

import chainrule as cr
from benchmarks import patients
from chainrule import nn

X, Y = nn.data.moons(64, rng=0)


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)


def network(*widths, activation=nn.ReLU):
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def findings(model, x=X, y=Y):
    return nn.diagnose(nn.cross_entropy(model(x), y), model).findings


def places(found):
    return [(finding.kind, *finding.layers) for finding in found]


@pytest.mark.parametrize("seed", range(33))
@pytest.mark.parametrize("make", [patients.broken, patients.healthy])
def test_a_planted_fault_is_found_in_its_place_and_nothing_else(make, seed):
    patient = make(seed)
    form = patient.forms()[seed % 7 % len(patient.forms())]
    assert patient.verdict(nn.diagnose(patient.loss(form)).findings) == (True, [])


def blocks(count, zeroed=False):
    stack = [nn.Residual(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 16)) for _ in range(count)]
    model = nn.init.kaiming(nn.Sequential(*stack, nn.Linear(16, 2)))
    return nn.init.zero_residuals(model) if zeroed else model


def convolutional():
    return nn.Sequential(
        nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 16, 3), nn.MaxPool2d(2),
        nn.ReLU(), nn.Conv2d(16, 16, 3), nn.ReLU(), nn.GlobalAvgPool2d(), nn.Flatten(),
        nn.Linear(16, 2),
    )  # fmt: skip


def zero_head():
    model = network(2, 16, 2)
    nn.init.zeros(model[2])
    return model


def around(*middle):
    return nn.Sequential(nn.Linear(2, 8), *middle, nn.Linear(8, 2))


NOISE = np.random.default_rng(0).normal(size=(64, 16))
IMAGES = np.random.default_rng(0).random((64, 1, 20, 20))
HEALTHY = {
    "zeroed residual blocks": lambda: (blocks(20, zeroed=True), NOISE),
    "zeroed last layer": lambda: (zero_head(), X),
    "images with global pooling": lambda: (convolutional(), IMAGES),
    "batch norm on uncentred data": lambda: (around(nn.BatchNorm1d(8), nn.ReLU()), X + 9),
    "dropout": lambda: (around(nn.PReLU(), nn.Dropout()), X),
    "a frozen layer": lambda: (around(nn.Tanh(), nn.Linear(8, 8).freeze(), nn.Tanh()), X),
    "embedding": lambda: (nn.Sequential(nn.Embedding(2, 4), nn.Linear(4, 2)), Y),
    "float32": lambda: (network(2, 16, 16, 2).astype("float32"), X),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_sound_practice_raises_no_alarm(name):
    assert findings(*HEALTHY[name]()) == []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_micrograds_demo_is_healthy_and_its_hinge_is_no_dead_layer(seed, activation):
    random.seed(seed)
    model = nn.MLP(2, [16, 16, 1], activation)
    scores = [model([cr.Value(a), cr.Value(b)]) for a, b in X[:20]]
    margins = [(1 + -(2 * y - 1) * score).relu() for y, score in zip(Y, scores, strict=False)]
    report = nn.diagnose(sum(margins) / 20 + 1e-4 * sum(p * p for p in model.parameters()))
    assert report.findings == []
    assert [layer.activation for layer in report.layers] == [activation, activation, "linear"]


def test_a_loss_that_is_satisfied_has_no_vanishing_gradient():
    model = network(2, 8, 1)
    scores = 1e6 * model(X)
    assert nn.diagnose(nn.hinge(scores, np.sign(scores.data))).findings == []


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.Sigmoid])
def test_zero_weights_are_symmetric_and_that_is_all(activation):
    model = nn.init.zeros(network(2, 8, 8, 2, activation=activation))
    assert places(findings(model)) == [("symmetric", 1), ("symmetric", 2)]


def test_equal_units_that_the_next_layer_tells_apart_are_not_symmetric():
    model = network(2, 8, 2, activation=nn.Tanh)
    model[0].weight.data[:], model[0].bias.data[:] = 0.3, 0
    assert findings(model) == []


def test_the_factors_are_the_slopes_and_weights_of_a_chain():
    h, weights, slopes = 1.0, [0.5, 0.7, -0.6, 0.8, 0.9], []
    for weight in weights:
        h = cr.sigmoid(cr.Value(weight) * h)
        slopes.append(h.data * (1 - h.data))
    (finding,) = nn.diagnose(h).findings
    expected = zip(range(1, 6), [*slopes[:-1], 1], np.abs([1, *weights[1:]]), strict=True)
    assert finding.kind == "vanishing"
    np.testing.assert_allclose(finding.factors[::-1], list(expected))


@pytest.mark.parametrize("x", [cr.Value(0.5), cr.Tensor([0.5, 1.0])])
def test_a_chain_of_bare_sigmoids_vanishes(x):
    for _ in range(20):
        x = x.sigmoid()
    assert [finding.kind for finding in nn.diagnose(cr.sum(x)).findings] == ["vanishing"]


def test_a_gradient_vanishes_through_time():
    u, w, h = cr.Tensor(NOISE[:2, :8]), cr.Tensor(0.05 * NOISE[:8, :8]), np.zeros((64, 8))
    for _ in range(12):
        h = cr.tanh(X @ u + h @ w)
    (finding,) = nn.diagnose((h**2).mean()).findings
    assert finding.kind == "vanishing"
    assert len(finding.factors) == 12


def test_unscaled_residual_blocks_explode():
    assert "exploding" in [finding.kind for finding in findings(blocks(30), NOISE)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_gradient_that_underflows_still_vanishes_and_blames_no_single_layer(dtype):
    model = nn.init.normal(network(2, *[8] * 30, 2, activation=nn.Tanh), 0.005).astype(dtype)
    (finding,) = findings(model)
    assert finding.kind == "vanishing"
    assert set(finding.layers) >= set(range(1, 28))


@pytest.mark.parametrize(
    "z",
    [
        lambda w, x: w * x + 1.5,
        lambda w, x: 1.5 + x * w,
        lambda w, x: w * x,
        lambda w, x: w * x - 1,
    ],
)
def test_one_unit_written_by_hand_is_a_layer(z):
    report = nn.diagnose(z(cr.Value(-3, "w"), cr.Value(2, "x")).relu())
    assert places(report.findings) == [("dead", 1)]
    assert report.layers[0].weight_norm == 3


def test_a_threshold_unit_passes_no_gradient():
    (finding,) = findings(network(2, 8, 2, activation=lambda: nn.Activation(cr.step)))
    assert (finding.kind, finding.layers) == ("vanishing", (1,))
    assert "threshold" in finding.fix
    perceptron = nn.Neuron(2, activation="sign")
    assert places(nn.diagnose((perceptron([1, -2]) - 3) ** 2).findings) == [("vanishing", 1)]


def test_inputs_in_the_thousands_are_unscaled():
    assert places(findings(network(2, 16, 2), 3000 * X)) == [("unscaled-inputs", 1)]


@pytest.mark.parametrize(
    ("loss", "wrong", "expected"),
    [
        (nn.mse, True, [("saturated", 1)]),
        (nn.mse, False, []),
        (nn.binary_cross_entropy, True, [("high-loss", 1)]),
    ],
)
def test_a_saturated_output_is_a_fault_only_if_wrong_and_stuck(loss, wrong, expected):
    p = cr.sigmoid(np.column_stack([2 * Y - 1, X[:, 0]]) @ cr.Tensor([9.0, 0.1]))
    assert places(nn.diagnose(loss(p, 1 - Y if wrong else Y)).findings) == expected


def test_a_vanishing_gradient_marks_the_op_that_loses_it():
    squeezed, flat = network(2, 8, 8, 2), network(2, *[8] * 8, 2, activation=nn.Sigmoid)
    squeezed[2].weight.data *= 1e-6
    for model, op in (squeezed, "linear"), (nn.init.lecun(flat), "sigmoid"):
        assert {node.op.name for node in findings(model)[0].nodes} == {op}


def test_findings_carry_the_nodes_of_the_units_at_fault():
    model = nn.MLP(2, [8, 1])
    for neuron in model.layers[0].neurons[:4]:
        neuron.b.data = -50
    (finding,) = nn.diagnose(nn.mse([model(x) for x in X], Y)).findings
    assert finding.where == "layer 1 (model.layers[0])"
    assert {node.label for node in finding.nodes} == {"h₁₁", "h₁₂", "h₁₃", "h₁₄"}


@pytest.mark.parametrize("kind", [cr.Value, lambda x: cr.Tensor([4.0, x])])
@pytest.mark.parametrize(
    ("f", "x", "where", "shown"),
    [
        (lambda x: cr.log(x) * 2 + 1, -3.0, "log, forward", "log(−3)"),
        (lambda x: cr.exp(x) / (1 + cr.exp(x)), 1000.0, "exp, forward", "exp(1000)"),
        (lambda x: cr.sqrt(x * 2) + 1, 0.0, "sqrt, backward", "sqrt(0)"),
        (lambda x: x * 2 + 1, np.nan, "multiply, forward", "already holds nan"),
    ],
)
def test_non_finite_names_the_first_op(kind, f, x, where, shown):
    (finding,) = nn.diagnose(cr.sum(f(kind(x)))).findings
    assert (finding.kind, finding.where) == ("non-finite", where)
    assert shown in finding.message


def test_masks_and_unused_branches_are_not_faults_and_take_no_blame():
    x = cr.Tensor([-9.0, 4.0])
    harmless = cr.where(x > 0, cr.sqrt(x), x).sum() + cr.softmax(x + np.array([0, -np.inf]))[0]
    assert nn.diagnose(harmless).findings == []
    assert nn.diagnose(harmless + cr.log(x).sum()).findings[0].where == "log, forward"


def test_an_infinite_bound_takes_no_blame():
    x = cr.Tensor([1000.0, 1.0])
    assert nn.diagnose(cr.clip(cr.exp(x), 0).sum()).findings[0].where == "exp, forward"


def test_parameters_behind_a_cut_are_disconnected_unless_frozen():
    model = nn.Sequential(nn.Linear(2, 4), lambda h: h.detach(), nn.Linear(4, 2))
    (finding,) = findings(model)
    assert (finding.kind, finding.where) == ("disconnected", "model[0].weight, model[0].bias")
    model[0].freeze()
    assert findings(model) == []


def test_a_loss_with_no_graph_is_disconnected():
    with cr.no_grad():
        assert [finding.where for finding in findings(network(2, 4, 2))] == ["the loss"]


def test_equal_weights_are_called_symmetric_and_nothing_else():
    model = nn.Sequential(
        nn.Linear(10, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 3)
    )
    for parameter in model.parameters():
        parameter.data[...] = 0.1
    x = np.random.default_rng(0).normal(size=(60, 10))
    findings = nn.diagnose(nn.cross_entropy(model(x), np.arange(60) % 3)).findings
    assert {finding.kind for finding in findings} == {"symmetric"}
