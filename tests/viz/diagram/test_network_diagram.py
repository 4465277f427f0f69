import itertools
import random

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import chainrule as cr
from chainrule import nn, viz
from chainrule.nn import logic
from chainrule.nn.inspection.wiring import Wiring
from chainrule.viz import style
from chainrule.viz.diagram.unit_layout import RADIUS


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    nn.seed(0)


def texts(ax, gid=None):
    return [text.get_text() for text in ax.texts if text.get_text() and text.get_gid() == gid]


def numbers(ax, gid):
    return [float(text.replace("−", "-").lstrip("∇")) for text in texts(ax, gid)]


def wires(ax):
    return next(lines for lines in ax.collections if lines.get_gid() == "wires")


def circles(ax):
    return np.array([patch.center for patch in ax.patches if hasattr(patch, "center")])


def matrix(wiring, group):
    return [list(wiring.wires(unit).values()) for unit in group.units]


class Handwritten(nn.Module):
    """It takes only batches, joins its input to a hidden layer, and has a bare matrix."""

    def __init__(self):
        self.first = nn.Linear(3, 2)
        self.weight, self.bias = cr.Tensor(np.arange(5.0).reshape(5, 1)), cr.Tensor([7.0])

    def forward(self, x):
        h = self.first(x)
        return cr.concatenate([h * h.sigmoid(), x], axis=1) @ self.weight + self.bias


def residual():
    block = nn.Residual(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 3))
    return nn.Sequential(nn.Linear(2, 3), nn.Tanh(), block, nn.Linear(3, 1))


def test_scalar_and_matrix_forms_have_the_same_units_values_and_gradients():
    mlp, x = nn.MLP(2, [3, 2, 1], "tanh"), [0.5, -1.0]
    layers = nn.to_matrix(mlp)
    scalar, dense = Wiring(mlp, x), Wiring(layers, x)
    w1, w2, w3 = (layers[i].weight.data for i in (0, 2, 4))
    h1 = np.tanh(w1 @ x)
    h2 = np.tanh(w2 @ h1)
    g1 = (w3[0] * (1 - h2**2)) @ w2
    for wiring in (scalar, dense):
        assert [wiring.group_of(unit).column for unit in range(8)] == [0, 0, 1, 1, 1, 2, 2, 3]
        assert [wiring.value(u) for u in range(8)] == pytest.approx([*x, *h1, *h2, *(w3 @ h2)])
        assert wiring.gradients() == pytest.approx([*((g1 * (1 - h1**2)) @ w1), *g1, *w3[0], 1])
        assert wiring.wires(5) == dict(zip([2, 3, 4], w2[0], strict=True))


def test_a_residual_block_adds_its_input_unit_by_unit():
    wiring = Wiring(residual())
    assert [group.steps for group in wiring.groups] == [[], ["Tanh"], ["ReLU"], [], ["add"], []]
    assert [group.depth for group in wiring.groups] == [0, 1, 2, 3, 3, 4]
    _, skipped, _, body, sums, _ = wiring.groups
    for unit, a, b in zip(sums.units, skipped.units, body.units, strict=True):
        assert wiring.wires(unit) == {a: None, b: None}


def test_a_handwritten_module():
    model = Handwritten()
    wiring = Wiring(model, [1, 2, 3])
    _, hidden, output = wiring.groups
    assert matrix(wiring, hidden) == model.first.weight.tolist()
    assert wiring.wires(5) == {3: 0, 4: 1, 0: 2, 1: 3, 2: 4}
    assert (output.biases.tolist(), wiring.outputs) == ([7], [5])
    assert wiring.value(5) == model([[1, 2, 3]]).item()


def test_an_activation_on_only_one_branch_has_a_column_of_its_own():
    model = nn.Sequential(nn.Linear(2, 2), nn.Residual(nn.ReLU(), nn.Linear(2, 2)))
    assert [group.steps for group in Wiring(model).groups] == [[], [], ["ReLU"], [], ["add"]]


def test_a_layer_used_twice_is_drawn_twice_and_a_permutation_is_followed():
    layer = nn.Linear(2, 2)
    wiring = Wiring(nn.Sequential(layer, lambda h: h[::-1], layer))
    assert wiring.wires(4) == dict(zip([3, 2], layer.weight.data[0], strict=True))


def test_colour_and_width_follow_the_weights():
    ax = viz.network(nn.Neuron.from_weights([2, -1, 0.5, 0], 3))
    lines = wires(ax)
    colours = [to_hex(colour).upper() for colour in lines.get_colors()]
    assert colours == [style.MUTED, style.POSITIVE, style.NEGATIVE, style.POSITIVE]
    assert np.diff(lines.get_linewidths()[1:]).min() > 0
    assert (numbers(ax, "weight"), texts(ax, "bias")) == ([2, -1, 0.5, 0], ["b=3"])


def test_values_and_the_gradients_of_a_loss_are_written_on_the_units():
    unit = nn.Neuron.from_weights([2, -1], 1, None)
    ax = viz.network(unit, [3, 4], loss=lambda out: out * out)
    assert (numbers(ax, "unit"), numbers(ax, "gradient")) == ([3, 4, 3], [12, -6, 6])
    assert not texts(viz.network(unit, [3, 4], values=False), "unit")
    assert texts(viz.network(logic.XOR()), "unit") == ["≥1", "≥−1", "≥2"]


@pytest.mark.parametrize(
    "build", [lambda: logic.XOR(skip=True), lambda: logic.parity(5), residual, Handwritten]
)
def test_no_wire_crosses_a_unit_that_it_does_not_join(build):
    ax = viz.network(build())
    centres = circles(ax)
    for lines in ax.collections:
        for path in lines.get_segments():
            between = (path[0, 0] + 0.1 < centres[:, 0]) & (centres[:, 0] < path[-1, 0] - 0.1)
            distances = np.linalg.norm(centres[between, None] - path, axis=2)
            assert distances.min(initial=1) > RADIUS


@pytest.mark.parametrize(
    ("build", "x"),
    [
        (lambda: nn.Neuron(3), [1, 2, 3]),
        (lambda: nn.MLP(2, [2, 1]), [0.5, -1]),
        (lambda: nn.MLP(2, [3, 2, 1], "tanh"), [0.5, -1]),
        (lambda: logic.parity(4), [1, 0, 1, 1]),
        (residual, [1, 2]),
    ],
)
def test_no_text_overlaps_or_is_small_or_is_cut_off(build, x):
    ax = viz.network(build(), x, gradients=True)
    ax.figure.draw_without_rendering()
    written = [text for text in ax.texts if text.get_text()]
    boxes = [item.get_window_extent().padded(-1) for item in [*written, ax.get_legend()]]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert min(text.get_fontsize() for text in written) >= 8


def test_wide_layers_are_shortened_and_say_so():
    ax = viz.network(nn.Sequential(nn.Linear(784, 2000), nn.ReLU(), nn.Linear(2000, 10)))
    assert len(circles(ax)) == 30
    assert {"x₇₈₄", "input\n(10 of 784\nshown)", "layer 1\nReLU\n(10 of 2,000\nshown)"} < set(
        texts(ax)
    )
    assert texts(ax).count("⋮") == 2


def test_drawing_leaves_the_model_alone_and_works_frozen_and_without_recording():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Linear(3, 1))
    before = model.astype("float32").freeze().state_dict()
    with cr.no_grad():
        ax = viz.network(model, [1, 2], gradients=True)
    assert "layer 1\nBatchNorm1d" in texts(ax)
    assert len(texts(ax, "gradient")) == 6
    assert all(module.training for module in model.modules())
    assert all(parameter.grad is None for parameter in model.parameters())
    np.testing.assert_equal(model.state_dict(), before)


def test_odd_names_and_broken_weights_still_draw():
    circuit = logic.Circuit([r"$\bad$", "a\nb"], bits=False)
    circuit.add([0, 1], [1, 1], activation=None)
    circuit.neurons[0].w[0].data, circuit.neurons[0].w[1].data = float("nan"), float("inf")
    ax = viz.network(circuit, [1, 1], gradients=True)
    ax.figure.draw_without_rendering()
    assert {r"$\bad$", r"a\nb"} < set(texts(ax))
    assert texts(ax, "weight") == ["nan", "inf"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: viz.network(cr.Value(1)), "viz.draw"),
        (lambda: viz.network(nn.MLP(2, [1]), gradients=True), "one example"),
        (lambda: viz.network(nn.MLP(2, [1]), [1, 2, 3]), "2 inputs"),
        (lambda: viz.network(nn.MLP(2, [1]), np.ones((4, 2))), "one example"),
        (lambda: viz.network(nn.Linear(2, 1), np.ones((4, 2))), "one example"),
        (lambda: viz.network(nn.Linear(2, 2), [1, 2], gradients=True), "loss="),
        (lambda: viz.network(nn.Linear(2, 2), [1, 2], loss=lambda out: out), "one number"),
        (lambda: viz.network(nn.MLP(1, [1] * 50)), "51 columns"),
        (lambda: viz.network(nn.Conv2d(1, 1, 2), np.ones((1, 3, 3))), "viz.draw"),
        (lambda: viz.network(nn.Sequential(nn.Linear(1, 1), lambda h: h.data)), "depend on"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt()
    assert not pyplot.get_fignums()
