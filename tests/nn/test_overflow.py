"""Statistics of huge, tiny and constant numbers."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from chainrule.nn.optim.clipping import clipped


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("max_norm", [1e-6, 1e30])
@pytest.mark.parametrize(("size", "dtype"), [(3e38, "float32"), (1.7e308, "float64")])
def test_clipping_a_gradient_whose_norm_does_not_fit(size, dtype, max_norm, compile):
    w, slope = cr.Tensor(np.zeros(4, dtype)), np.array([size, -size] * 2, dtype)
    optimizer = nn.SGD([w], 1.0)
    if compile:
        transform = lambda gradients: clipped(gradients, max_norm)  # noqa: E731
        cr.compile(lambda x: (w * x).sum(), optimizer=optimizer, transform=transform)(slope)
    else:
        w.grad = slope
        assert nn.clip_grad_norm_([w], max_norm) == pytest.approx(2 * size)
        optimizer.step()
    assert_allclose(w.data, np.array([-0.5, 0.5] * 2) * max_norm, 1e-6)


def test_the_norm_of_tiny_and_of_mixed_gradients():
    value, tensor = cr.Value(0.0), cr.Tensor(np.zeros(1, "float32"))
    value.grad = 1e-200
    assert nn.clip_grad_norm_([value], 1) == 1e-200
    value.grad, tensor.grad = 4e38, [3e38]
    assert nn.clip_grad_norm_([value, tensor], 1) == pytest.approx(5e38)
    assert_allclose([value.grad, *tensor.grad], [0.8, 0.6], 1e-6)


@pytest.mark.parametrize("kind", [nn.Adam, nn.AdamW, nn.RMSprop])
def test_a_float32_gradient_whose_square_does_not_fit(kind, tmp_path):
    def run(dtype):
        model = nn.Linear(2, 1, bias=False, rng=0).astype(dtype)
        optimizer = kind(model, 0.1)
        for gradient in [1, 1], [3e19, 2], [-3e38, 1], [1e30, -1]:
            model.weight.grad = [gradient]
            optimizer.step()
            nn.save(model, tmp_path / "run", optimizer)
            nn.load(model, tmp_path / "run", optimizer := kind(model, 0.1))
        return model.weight.data

    assert run("float32").dtype == "float32"
    assert_allclose(run("float32"), run("float64"), atol=1e-6)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("make", [lambda: cr.Value(1.0), lambda: cr.Tensor([1.0])])
def test_a_square_that_fits_nowhere_gives_nan_and_not_a_parameter_that_stops(make, compile):
    def loss(slope):
        return cr.sum(w * slope)

    w = make()
    optimizer = nn.Adam([w])
    if compile:
        cr.compile(loss, optimizer=optimizer)(1e200)
    else:
        loss(1e200).backward()
        optimizer.step()
    assert math.isnan(w.item())


@pytest.mark.parametrize("kind", [nn.Adam, nn.AdamW, nn.RMSprop])
def test_a_compiled_step_equals_an_eager_one_when_a_square_overflows(kind):
    eager, compiled = (cr.Tensor(np.ones(2, "float32")) for _ in range(2))
    optimizer = kind([eager], 0.1)
    step = cr.compile(lambda x: (compiled * x).sum(), optimizer=kind([compiled], 0.1))
    for gradient in np.array([[1, 1], [3e19, 2], [-3e30, 1], [1, -1]], "float32"):
        eager.grad = gradient
        optimizer.step()
        step(gradient)
        assert_allclose(compiled.data, eager.data, 1e-6, equal_nan=False)


def test_a_penalty_that_fits_although_its_sum_does_not():
    w = cr.Tensor(np.array([3e19, 4e19], "float32"))
    penalty = nn.l2_penalty(w, 1e-4)
    penalty.backward()
    assert_allclose([penalty.item(), *w.grad], [25e34, 6e15, 8e15], 1e-6)
    assert nn.elastic_net(w, 1, 0).item() == pytest.approx(7e19)
    assert nn.l1_penalty([cr.Value(1e308), cr.Value(-1e308)], 0.1).item() == pytest.approx(2e307)
    assert nn.l1_penalty(cr.Tensor([1e308] * 2), 0.1).item() == pytest.approx(2e307)


@pytest.mark.parametrize("momentum", [0.1, 1.0, None])
@pytest.mark.parametrize("constant", [2023.7, -1.7e9, 3e38])
@pytest.mark.parametrize("shape", [(37, 1), (3, 1, 5, 7)])
def test_batch_norm_of_a_constant_feature_is_zero_in_eval_mode(shape, constant, momentum):
    kind = nn.BatchNorm1d if len(shape) == 2 else nn.BatchNorm2d
    layer, x = kind(1, momentum=momentum).astype("float32"), np.full(shape, constant, "float32")
    for _ in range(200):
        layer(x)
    assert not nn.predict(layer, x).any()


def test_a_compiled_step_brings_the_running_mean_to_a_constant_feature():
    layer, x = nn.BatchNorm1d(1).astype("float32"), np.full((37, 1), 2023.7, "float32")
    step = cr.compile(lambda x: layer(x).sum(), optimizer=nn.SGD(layer, 0.0))
    for _ in range(200):
        step(x)
    assert not nn.predict(layer, x).any()


@pytest.mark.parametrize("compile", [False, True])
def test_a_running_variance_that_only_just_fits(compile):
    layer = nn.BatchNorm1d(1, momentum=1.0).astype("float32")
    x = np.array([[1e19], [-1e19]] * 50, "float32")
    run = cr.compile(lambda x: layer(x).sum(), optimizer=nn.SGD(layer, 0.0)) if compile else layer
    run(x)
    assert_allclose(layer.running_var.data, x.astype(float).var(ddof=1), 1e-5)


def test_a_momentum_of_zero_leaves_the_running_mean():
    layer = nn.BatchNorm1d(1, momentum=0)
    layer(np.full((4, 1), 5.0))
    assert layer.running_mean.item() == 0


@pytest.mark.parametrize("unit", [1e-200, 1e200, 1e307])
def test_preprocessing_at_any_scale(unit):
    x = np.random.default_rng(0).uniform(1, 9, (50, 3))
    for kind in nn.data.Standardise, nn.data.Whiten:
        assert_allclose(kind(x * unit)(x * unit), kind(x)(x), atol=1e-9)
    assert_allclose(nn.data.PCA(x * unit).explained, nn.data.PCA(x).explained)


def test_update_ratios_of_huge_float32_weights():
    model = nn.Linear(2, 1, bias=False).astype("float32")
    model.weight.data = [[3e19, 4e19]]
    settings = {"epochs": 1, "statistics": True, "progress": False}
    optimizer = nn.SGD(model, 0.25, weight_decay=1.0)
    history = nn.fit(model, [[0, 0]], [[0]], nn.mse, optimizer, **settings)
    assert history.update_ratios[1]["weight"] == pytest.approx(0.25)
