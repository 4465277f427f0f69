"""Facts about learning by backpropagation, and about training in practice."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)


def normal(*shape):
    return nn.randomness.generator().normal(size=shape)


def path(f, start, lr, steps):
    x, visited = cr.Value(start), []
    optimizer = nn.SGD([x], lr)
    for _ in range(steps):
        optimizer.zero_grad()
        f(x).backward()
        optimizer.step()
        visited.append(x.data)
    return visited


def test_step_size_on_a_parabola():
    assert abs(path(lambda x: x**2, 1.0, 0.1, 100)[-1]) < 1e-9
    assert path(lambda x: x**2, 1.0, 1.0, 4) == [-1, 1, -1, 1]
    assert_allclose(path(lambda x: x**2, 1.0, 1.1, 30), (-1.2) ** np.arange(1, 31))


def test_where_descent_ends_depends_on_the_start_unless_convex():
    ends = [path(lambda x: (x**2 - 1) ** 2, start, 0.05, 100)[-1] for start in (-0.1, 0.1)]
    assert_allclose(ends, [-1, 1])


def test_the_paths_products_add_up_to_the_gradient():
    x, model = cr.Value(0.3), nn.MLP(1, [3, 1], "tanh")
    model([x]).backward()
    paths = [
        out.data * (1 - unit([0.3]).data ** 2) * unit.w[0].data
        for unit, out in zip(model.layers[0].neurons, model.layers[1].neurons[0].w, strict=True)
    ]
    assert x.grad == pytest.approx(sum(paths))


def test_the_hand_formulas_of_each_layer():
    layers, target = [nn.Linear(3, 4), nn.Linear(4, 2)], normal(2)
    ys = [normal(3)]
    nn.half_squared_error(
        nn.Sequential(layers[0], cr.tanh, layers[1], cr.tanh)(ys[0]), target, "sum"
    ).backward()
    for layer in layers:
        ys.append(np.tanh(layer.weight.data @ ys[-1] + layer.bias.data))
    dy = ys[-1] - target
    for k in 1, 0:
        dz = (1 - ys[k + 1] ** 2) * dy
        assert_allclose(layers[k].weight.grad, np.outer(dz, ys[k]))
        assert_allclose(layers[k].bias.grad, dz)
        dy = layers[k].weight.data.T @ dz


def test_softmax_jacobian_and_one_hot_targets():
    z = normal(4)
    y = np.exp(z) / np.exp(z).sum()
    assert_allclose(cr.jacobian(nn.Softmax())(z), np.diag(y) - np.outer(y, y))
    for target in 2, [0, 0, 1, 0]:
        assert_allclose(cr.grad(nn.cross_entropy)(z, target), y - [0, 0, 1, 0])


def test_cross_entropy_against_squared_error():
    assert cr.grad(nn.binary_cross_entropy)(1.0, 1) == -1
    assert cr.grad(nn.half_squared_error)(1.0, 1) == 0
    assert cr.grad(nn.binary_cross_entropy_with_logits)(-10.0, 1) == pytest.approx(
        -0.99995, abs=1e-5
    )
    flat = cr.grad(lambda z: nn.half_squared_error(z.sigmoid(), 1))(-10.0)
    assert flat == pytest.approx(-4.5e-5, abs=1e-6)


def test_label_smoothing_is_k_times_epsilon():
    z, epsilon = normal(4), 0.02
    smoothed = nn.cross_entropy(z, 0, label_smoothing=4 * epsilon)
    assert smoothed == pytest.approx(nn.cross_entropy(z, [1 - 3 * epsilon, *[epsilon] * 3]))


def test_the_worked_example_of_cs231n():
    neuron = nn.Neuron.from_weights([2, -3], -3, "sigmoid")
    y = neuron([-1, -2])
    y.backward()
    found = [y.data, *(p.grad for p in neuron.parameters())]
    assert_allclose(found, [0.731059, -0.196612, -0.393224, 0.196612], atol=1e-6)


def test_downstream_is_local_times_upstream_on_every_edge():
    edges = cr.explain(nn.cross_entropy(nn.MLP(2, [3, 2], "tanh")([1.0, -2.0]), 0)).edges
    assert len(edges) > 20
    assert_allclose([e.downstream for e in edges], [e.local * e.upstream for e in edges])


@pytest.mark.parametrize(
    ("layer", "values", "slopes"),
    [
        (nn.Sigmoid, [0.268941, 0.731059], [0.196612, 0.196612]),
        (nn.Tanh, [-0.761594, 0.761594], [0.419974, 0.419974]),
        (nn.ReLU, [0, 1], [0, 1]),
        (nn.LeakyReLU, [-0.01, 1], [0.01, 1]),
        (nn.PReLU, [-0.25, 1], [0.25, 1]),
        (nn.ELU, [-0.632121, 1], [0.367879, 1]),
    ],
)
def test_activations_side_by_side(layer, values, slopes):
    x = cr.Tensor([-1.0, 1.0])
    y = layer()(x)
    y.sum().backward()
    assert_allclose([y.data, x.grad], [values, slopes], atol=1e-6)
    model = nn.Sequential(nn.Linear(2, 16), layer(), nn.Linear(16, 2))
    history = nn.fit(
        model, *nn.data.circles(64), optimizer=nn.Adam(model, 0.1), epochs=40, progress=False
    )
    assert history.accuracy[-1] > 0.95


def test_elu_is_smooth_at_zero_only_for_alpha_one():
    assert [round(cr.grad(nn.ELU(alpha))(-1e-9), 6) for alpha in (1, 2)] == [1, 2]


def test_saturation_kills_the_gradient():
    assert max(cr.grad(nn.Sigmoid())(10.0), cr.grad(nn.Tanh())(-10.0)) < 5e-5


def test_positive_inputs_give_one_sign_per_unit_until_examples_mix():
    def one_sign(x, y):
        layer.zero_grad()
        nn.mse(layer(x), y).backward()
        return abs(np.sign(layer.weight.grad).sum(1)) == 20

    layer, x, y = nn.init.zeros(nn.Linear(20, 30)), cr.sigmoid(3 * normal(16, 20)), normal(16, 30)
    assert one_sign(x[:1], y[:1]).all()
    assert one_sign(x, y).mean() < 0.7


def test_a_dead_relu_gets_no_gradient_and_a_positive_bias_wakes_it():
    x, alive = normal(50, 4), []
    for bias in -1, 0.1:
        layer = nn.init.normal(nn.Linear(4, 8), bias=bias)
        layer(x).relu().sum().backward()
        alive.append(layer.weight.grad.any(1).sum())
    assert alive == [0, 8]


@pytest.mark.parametrize(
    ("scheme", "activation", "first", "last"),
    [
        (nn.init.normal, cr.tanh, 0.49, 0.05),
        (nn.init.lecun, cr.tanh, 0.63, 0.29),
        (nn.init.lecun, cr.relu, 0.58, 0.10),
        (nn.init.kaiming, cr.relu, 0.83, 0.83),
    ],
)
@pytest.mark.slow
def test_spread_over_six_layers_of_width_4096(scheme, activation, first, last):
    # Drawing 17 million weights is slow, so the layers share them, with the units shuffled.
    weight, x, spreads = scheme(cr.Tensor(np.zeros((4096, 4096))))._read(), normal(16, 4096), []
    for _ in range(6):
        x = activation(x @ weight.T)[:, nn.randomness.generator().permutation(4096)]
        spreads.append(x.std())
    assert [spreads[0], spreads[-1]] == pytest.approx([first, last], rel=0.1)


def test_zeros_keep_hidden_units_identical():
    model = nn.init.zeros(nn.Sequential(nn.Linear(2, 4), nn.Sigmoid(), nn.Linear(4, 2)))
    nn.fit(model, *nn.data.moons(40), optimizer=nn.SGD(model, 1.0), progress=False)
    weights = model[0].weight.data
    assert weights.all()
    assert_allclose(weights, weights[[0] * 4])


def test_zeroing_the_last_layer_of_residual_blocks_holds_the_variance():
    blocks = (nn.Residual(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64)) for _ in range(8))
    model, x = nn.init.kaiming(nn.Sequential(*blocks)), normal(32, 64)
    assert model(x).data.var() > 100 * x.var()
    assert nn.init.zero_residuals(model)(x).data.var() == x.var()


def test_l1_zeroes_a_weak_weight_and_l2_only_shrinks_it():
    def best(l1, l2):
        return path(
            lambda w: nn.half_squared_error(w, 0.3) + nn.elastic_net([w], l1, l2), 1.0, 0.01, 1000
        )[-1]

    assert [best(0.5, 0), best(0, 0.5), best(0.1, 0.5)] == pytest.approx([0, 0.15, 0.1], abs=0.01)


def test_dropout_keeps_the_expectation_and_the_parameter_count():
    dropout, x = nn.Dropout(0.2), cr.Tensor(np.ones(20_000))
    y = dropout(x).data
    assert set(y) == {0, 1.25}
    assert y.mean() == pytest.approx(1, abs=0.01)
    assert dropout.eval()(x) is x
    assert dropout.parameters() == []
    assert not nn.Dropout(1)(x).data.any()


def test_batch_norm_and_its_running_statistics():
    norm = nn.BatchNorm1d(3)
    for _ in range(100):
        y = norm(5 + 2 * normal(256, 3)).data
    assert_allclose([y.mean(0), y.var(0)], [[0] * 3, [1] * 3], atol=1e-5)
    assert_allclose([norm.running_mean.data, norm.running_var.data], [[5] * 3, [4] * 3], 0.05)
    assert_allclose(norm.eval()([[7, 5, 3]]).data, [[1, 0, -1]], atol=0.1)
    assert nn.summary(norm, y).parameters == 6


def test_global_average_pooling_saves_parameters():
    x = normal(1, 16, 7, 7)
    dense = nn.Sequential(nn.Flatten(), nn.Linear(16 * 49, 10))
    pooled = nn.Sequential(nn.GlobalAvgPool2d(), nn.Linear(16, 10))
    assert [nn.summary(head, x).parameters for head in (dense, pooled)] == [7850, 170]
    assert_allclose(pooled[0](x), x.mean((2, 3)))


def test_a_convolutional_net_reads_shifted_digits_and_a_dense_one_does_not():
    from sklearn.datasets import load_digits

    digits = load_digits(n_class=3)
    x, y = (
        np.pad(digits.images[:120, None] / 16, [(0, 0), (0, 0), (0, 0), (3, 3)]),
        digits.target[:120],
    )
    features = [nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU(), nn.GlobalAvgPool2d()]
    scores = []
    for model in (
        nn.Sequential(*features, nn.Linear(8, 3)),
        nn.Sequential(nn.Flatten(), nn.Linear(112, 3)),
    ):
        nn.fit(model, x, y, optimizer=nn.Adam(model, 0.03), epochs=20, progress=False)
        scores += [nn.accuracy(nn.predict(model, np.roll(x, n, axis=3)), y) for n in (0, 2)]
    assert min(scores[:3]) > 0.9
    assert scores[3] < 0.6
