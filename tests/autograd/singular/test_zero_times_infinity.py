"""A zero wins against inf or nan only where it would still be zero after a nudge, or at a kink."""

import math

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn

INF = math.inf


def gradients(f, x):
    """By backward, by both modes, and by both modes while they record."""
    node = cr.Value(x) if isinstance(x, float) else cr.Tensor(x)
    f(node).backward()
    found = [node.grad, cr.explain(f(node)).gradient(node)]
    for mode in ("reverse", "forward"):
        found += [cr.jacobian(f, mode=mode)(x), cr.jacobian(f, mode=mode)(node).data]
    return found


def hessians(f, x):
    modes = ("reverse", "forward")
    return [cr.jacobian(cr.jacobian(f, mode=a), mode=b)(x) for a in modes for b in modes]


def distances(points):
    return cr.sqrt(((points[:, None] - points[None]) ** 2).sum(-1))


@pytest.mark.parametrize(
    ("f", "x", "limit"),
    [
        (lambda x: cr.sqrt(x) ** 2, 0.0, 1),
        (lambda x: cr.sqrt(x) * cr.sqrt(x), 0.0, 1),
        (lambda x: cr.cos(cr.sqrt(x)), 0.0, -0.5),
        (lambda x: cr.exp(cr.log(x)), 0.0, 1),
        (lambda x: 1 / (1 / x), 0.0, 1),
        (lambda x: x * cr.sqrt(x), 0.0, 0),
        (lambda x: (x**3) ** (1 / 3), 0.0, 1),
        (lambda x: (x * x * x) ** (1 / 3), 0.0, 1),
        (lambda x: cr.sqrt(x**1.5), 0.0, INF),
        (lambda x: cr.sqrt(cr.sqrt(x) ** 4), 0.0, 1),
        (lambda x: cr.abs(cr.sqrt(x)) ** 2, 0.0, 1),
        (lambda x: cr.relu(cr.sqrt(x)), 0.0, INF),
        (lambda x: cr.sigmoid(cr.log(x)), 0.0, 1),
        (lambda x: cr.softmax([cr.log(x), 0.0])[0], 0.0, 1),
        (lambda x: cr.logsumexp([cr.log(x), 0.0]), 0.0, 1),
        (lambda x: cr.log(cr.exp(x)), -1000.0, 1),
        (lambda x: cr.log(1 + cr.exp(x)), 1000.0, 1),
        (lambda x: cr.log(1 / (1 + cr.exp(-x))), -1000.0, 1),
        (lambda x: cr.log(cr.softmax([x, 0.0]))[0], -1000.0, 1),
        (lambda x: cr.sqrt(x) @ cr.sqrt(x), np.array([0.0, 4.0]), [1, 1]),
        (lambda x: cr.prod(cr.stack([x, x]).sqrt()), 0.0, 1),
        (lambda x: cr.norm(cr.sqrt(x)) ** 2, np.zeros(2), [1, 1]),
        (lambda x: cr.det(cr.diag(cr.stack([x, x]).sqrt())), 0.0, 1),
    ],
)
def test_no_slope_is_made_up(f, x, limit):
    for found in gradients(f, x):
        assert np.all(np.isnan(found) | np.isclose(found, limit))


@pytest.mark.parametrize(
    ("f", "x", "limit"),
    [
        (lambda x: cr.exp(-(cr.norm(x) ** 2)), np.zeros(2), -2 * np.eye(2)),
        (lambda x: cr.exp(-(cr.sqrt((x * x).sum()) ** 2)), np.zeros(2), -2 * np.eye(2)),
        (lambda x: cr.cos(cr.sqrt(x * x)), 0.0, -1),
        (lambda x: cr.std(x) ** 2, np.ones(2), [[0.5, -0.5], [-0.5, 0.5]]),
        (lambda x: cr.sqrt(x**4), 0.0, 2),
        (lambda x: cr.sqrt(x) ** 4, 0.0, 2),
    ],
)
def test_no_second_derivative_is_made_up(f, x, limit):
    for found in hessians(f, x):
        assert np.all(np.isnan(found) | np.isclose(found, limit))


MASK = np.array([-INF, 0, 0])
ZERO_ROW = np.array([[0.0, 1.0], [0.0, 2.0]])
own_relu = cr.define_op("own_relu", lambda x: np.maximum(x, 0), [lambda x, y: x > 0])


@pytest.mark.parametrize(
    ("f", "x", "slope"),
    [
        # The singular value is not used.
        (lambda x: cr.where(x > 0, cr.sqrt(x), 2 * x), 0.0, 2),
        (lambda x: cr.where(x > 0, cr.sqrt(x), 2 * x), -9.0, 2),
        (lambda x: 0 * cr.sqrt(x) + x, 0.0, 1),
        (lambda x: cr.Value(0.0) * cr.sqrt(x) + x, 0.0, 1),
        (lambda x: cr.weighted_sum([cr.Value(0.0), 3.0], [cr.sqrt(x), x]), 0.0, 3),
        (lambda x: cr.relu(x - 1) * cr.sqrt(x) + x, 0.0, 1),
        (lambda x: cr.maximum(cr.sqrt(x), 1) + x, 0.0, 1),
        (lambda x: cr.maximum(cr.sqrt(x), 1e-12) + x, 0.0, 1),
        (lambda x: cr.sqrt(x) ** 0 + x, 0.0, 1),
        (lambda x: cr.step(cr.sqrt(x)) + x, 0.0, 1),
        (lambda x: cr.sqrt(cr.relu(x)), -1.0, 0),
        (lambda x: cr.sqrt(own_relu(x)), -1.0, 0),
        (lambda x: cr.sqrt(0 / x), 2.0, 0),
        (lambda x: cr.log(x)[1], np.array([0.0, 2.0]), [0, 0.5]),
        (lambda x: cr.cumsum(cr.sqrt(x))[0], np.array([4.0, 0.0]), [0.25, 0]),
        (lambda x: ((x > 0) * cr.sqrt(x)).sum(), np.array([0.0, 4.0]), [0, 0.25]),
        (lambda x: (cr.Tensor([0, 1]) * cr.sqrt(x)).sum(), np.array([0.0, 4.0]), [0, 0.25]),
        (lambda x: (ZERO_ROW @ cr.sqrt(x)).sum(), np.array([0.0, 4.0]), [0, 0.75]),
        (lambda x: (cr.Tensor(ZERO_ROW) @ cr.sqrt(x)).sum(), np.array([0.0, 4.0]), [0, 0.75]),
        (lambda x: cr.einsum("ij,j->", ZERO_ROW, cr.sqrt(x)), np.array([0.0, 4.0]), [0, 0.75]),
        (lambda x: cr.sqrt(np.eye(2) @ x)[1], np.array([0.0, 4.0]), [0, 0.25]),
        (lambda x: cr.max(cr.sqrt(x)), np.array([0.0, 4.0, 4.0]), [0, 0.125, 0.125]),
        (lambda x: cr.prod(cr.stack([cr.sqrt(x), 0.0])) + x, 0.0, 1),
        (lambda x: cr.softmax(cr.sqrt(x) + MASK)[1], [0, 4, 4], [0, 1 / 16, -1 / 16]),
        (lambda x: cr.softmax(cr.sqrt(x) + MASK.clip(-1e9))[1], [0, 4, 4], [0, 1 / 16, -1 / 16]),
        (lambda x: cr.sqrt(cr.softmax(x + MASK)).sum(), [1, 2, 2], [0, 0, 0]),
        (lambda x: nn.cross_entropy(cr.sqrt(x) + MASK, 1), [0, 4, 4], [0, -1 / 8, 1 / 8]),
        (
            lambda x: nn.MaxPool2d(2)(x.sqrt().reshape(1, 1, 2, 2)).sum(),
            [0, 4, 0, 1],
            [0, 0.25, 0, 0],
        ),
        # Overflow and underflow.
        (lambda x: 1 / (1 + cr.exp(-x)), -1000.0, 0),
        (lambda x: (1 / (1 + cr.exp(-x))).sum(), np.array([-100, 0], np.float32), [0, 0.25]),
        (lambda x: cr.exp(-cr.exp(x)), 1000.0, 0),
        (lambda x: cr.tanh(cr.exp(x)), 1000.0, 0),
        (lambda x: cr.sqrt(cr.exp(x)), -1000.0, 0),
        # Kinks, like that of |x|.
        (lambda x: cr.sqrt(x * x), 0.0, 0),
        (lambda x: cr.sqrt(abs(x)), 0.0, 0),
        (lambda x: cr.sqrt(1 - cr.cos(x)), 0.0, 0),
        (lambda x: (x**4).sum() ** 0.25, np.zeros(2), [0, 0]),
        (lambda x: cr.sqrt(x @ x), np.zeros(2), [0, 0]),
        (lambda x: cr.sqrt(((x - 1) ** 2).mean()), np.ones(2, np.float32), [0, 0]),
        (lambda x: cr.sqrt(cr.var(x)), np.ones(3), [0, 0, 0]),
        (lambda x: cr.sqrt(cr.norm(x)), np.zeros(2), [0, 0]),
        (lambda x: cr.norm(x, 3), np.zeros(2), [0, 0]),
        (cr.std, np.full(3, 2023.7, np.float32), [0, 0, 0]),
        (lambda x: distances(x).sum(), np.array([[0, 0], [3, 4]]), [[-1.2, -1.6], [1.2, 1.6]]),
    ],
)
def test_a_zero_that_stays_zero_wins(f, x, slope):
    for found in gradients(f, x):
        np.testing.assert_allclose(found, slope, atol=1e-12)


def test_second_derivatives_pass_an_unused_branch():
    def f(x):
        return cr.where(x > 0, x * cr.log(x), x**3).sum()

    for found in hessians(f, np.array([-2.0, 0.0, 4.0])):
        np.testing.assert_allclose(found, np.diag([-12, 0, 0.25]))


def test_a_length_scale_has_two_derivatives_where_points_coincide():
    points = np.array([[0.0], [1.0]])

    def f(scale):
        gaps = (points[:, None] - points[None]) / scale
        return cr.exp(-cr.sqrt((gaps**2).sum(-1))).sum()  # 2 + 2·exp(−1/scale)

    np.testing.assert_allclose(gradients(f, 1.0), 2 / math.e)
    np.testing.assert_allclose(hessians(f, 1.0), -2 / math.e)


@pytest.mark.parametrize("masking", ["where", "add"])
@pytest.mark.parametrize("leaving_out", ["index", "where"])
def test_attention_with_a_row_that_is_masked_whole(masking, leaving_out):
    random = np.random.default_rng(0)
    x, weights = random.normal(size=(2, 4, 3)), random.normal(size=(4, 3, 3))
    real = np.array([True, True, True, False])

    def loss(weights, real):
        tokens = x[:, : len(real)]
        q, k, v = (tokens @ weights[i] for i in range(3))
        allowed, scores = real[:, None] & real[None], q @ k.swapaxes(1, 2)
        if masking == "where":
            scores = cr.where(allowed, scores, -INF)
        else:
            scores = scores + np.where(allowed, 0, -INF)
        mixed = nn.LayerNorm(3)(cr.softmax(scores) @ v + tokens)
        losses = -cr.log_softmax(cr.tanh(mixed) @ weights[3])[..., 0]
        return (losses[:, real] if leaving_out == "index" else cr.where(real, losses, 0)).sum()

    def padded(weights):
        return loss(weights, real)

    def without_the_row(weights):
        return loss(weights, real[:3])

    with cr.no_grad():
        expected = cr.grad(without_the_row)(weights)
        curvature = cr.hvp(without_the_row, weights, weights)
        np.testing.assert_allclose(cr.hvp(padded, weights, weights), curvature, atol=1e-9)
    for found in gradients(padded, weights):
        np.testing.assert_allclose(getattr(found, "data", found), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("make", "shape"),
    [(lambda: nn.Linear(3, 2), (4, 3)), (lambda: nn.Conv2d(1, 2, 2), (4, 1, 3, 3))],
)
def test_an_example_that_is_left_out_cannot_spoil_a_layer(make, shape):
    layer, x = make(), np.random.default_rng(0).normal(size=shape)
    cr.tanh(layer(x[:3])).sum().backward()
    expected = [parameter.grad for parameter in layer.parameters()]
    layer.zero_grad()
    x[3] = math.nan
    cr.tanh(layer(x))[:3].sum().backward()
    for parameter, gradient in zip(layer.parameters(), expected, strict=True):
        np.testing.assert_allclose(parameter.grad, gradient)


def test_a_matrix_of_nan_that_is_left_out_of_a_batch():
    batch = np.array([2 * np.eye(2), np.full((2, 2), math.nan)])
    for found in gradients(lambda a: cr.solve(a, np.ones((2, 2, 1)))[0].sum(), batch):
        np.testing.assert_allclose(found, [np.full((2, 2), -0.25), np.zeros((2, 2))])


def test_inner_nodes_get_the_careful_gradients_too():
    x = cr.Value(0.0)
    shifted = x + 0
    (0 * shifted.sqrt() + x).backward()
    assert (shifted.grad, x.grad) == (0, 1)


def test_a_zero_gradient_does_not_hide_an_infinite_slope_behind_a_neuron():
    x = cr.Value(0.0)
    (cr.weighted_sum([2.0], [x.sqrt()]) ** 2).backward()
    assert math.isnan(x.grad)


def test_explain_names_the_edge_and_the_way_out():
    x = cr.Value(0.0, "x")
    explanation = cr.explain(x.sqrt().cos())
    assert [edge.convention for edge in explanation.edges] == [None, "0 × ∞"]
    assert "Simplify the formula" in str(explanation)
    assert math.isnan(explanation.paths(x)[0].product)


def test_the_paths_add_up_where_a_zero_wins():
    x = cr.Value(0.0)
    assert sorted(path.product for path in cr.explain(0 * x.sqrt() + x).paths(x)) == [0, 1]


@pytest.mark.parametrize(
    "differentiate", [lambda f, x: f(cr.Value(x, "x")).backward(), lambda f, x: cr.grad(f)(x)]
)
def test_detect_anomaly_names_the_edge_and_the_way_out(differentiate):
    with cr.detect_anomaly():
        with pytest.raises(cr.AnomalyError, match=r"(?s)sqrt\(0\) is nan, from 0 × ∞.*Simplify"):
            differentiate(lambda x: x.sqrt().cos(), 0.0)
        differentiate(lambda x: 0 * x.sqrt() + x, 0.0)
        differentiate(lambda x: (x * x).sqrt(), 0.0)


def test_diagnose_names_the_edge_and_the_way_out():
    w = cr.Tensor([0.0, 4.0], "w")
    unused = cr.where(w > 0, w.log(), 0)
    (finding,) = nn.diagnose((w.sqrt().cos() + unused).sum()).findings
    assert finding.where == "sqrt, backward"
    assert "0 × ∞" in finding.evidence
    assert "Simplify the formula" in finding.fix


@pytest.mark.parametrize("function", [cr.softmax, cr.log_softmax])
def test_a_row_with_nan_gets_nan_and_leaves_the_other_rows_alone(function):
    x, clean = cr.Tensor([[0.0, 1.0], [np.nan, 1.0]]), cr.Tensor([0.0, 1.0])
    function(x, axis=1).backward(np.array([[1.0, 2.0], [1.0, 2.0]]))
    function(clean).backward(np.array([1.0, 2.0]))
    np.testing.assert_allclose(x.grad, [clean.grad, [np.nan, np.nan]])
