import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from tests.nn.examples import OPTIMIZERS

every_optimizer = pytest.mark.parametrize(("name", "settings"), OPTIMIZERS)


def descend(optimizer, loss, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


@every_optimizer
def test_values_move_as_a_tensor_does_and_a_repeat_moves_once(name, settings):
    a, b, t = cr.Value(1.0), cr.Value(-2.0), cr.Tensor([1.0, -2.0])
    descend(getattr(nn, name)([a, b, a], **settings), lambda: a.sin() + b.sin(), 20)
    descend(getattr(nn, name)(t, **settings), lambda: t.sin().sum(), 20)
    assert_allclose([a.data, b.data], t.data, 1e-12)
    assert type(a.data) is float
    assert a.data < 0.99


@every_optimizer
def test_frozen_and_unreached_parameters_stay(name, settings):
    frozen, unreached = cr.Value(1.0), cr.Tensor([1.0])
    frozen.grad, frozen.requires_grad = 5.0, False
    getattr(nn, name)([frozen, unreached], **settings).step()
    assert (frozen.data, unreached.item()) == (1, 1)


def test_a_gradient_set_by_hand():
    value, tensor = cr.Value(1.0), cr.Tensor([1.0, 2.0])
    optimizer = nn.SGD([value, tensor], 0.5)
    value.grad = tensor.grad = 0
    optimizer.step()
    tensor.grad[1], value.grad = 2, 1
    optimizer.step()
    assert (value.data, tensor.tolist()) == (0.5, [1, 1])


def test_adams_first_step_is_the_learning_rate():
    t = cr.Tensor([0.0, 0.0])
    descend(nn.Adam([t], 0.1), lambda: (t * [1e3, -1e-2]).sum(), 1)
    assert_allclose(t.data, [-0.1, 0.1], 1e-5)


def test_a_step_leaves_an_earlier_graph_alone():
    t = cr.Tensor([3.0])
    earlier = (t * t).sum()
    descend(nn.SGD([t], 1.0), t.sum, 1)
    t.grad = None
    earlier.backward()
    assert t.grad.tolist() == [6]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda t: nn.SGD([], 0.1), "no parameters"),
        (lambda t: nn.SGD([t * 0.1], 0.1), "leaf"),
        (lambda t: nn.SGD([t.data], 0.1), "Value or a Tensor"),
        (lambda t: nn.SGD(nn.ReLU().parameters, 0.1), r"parameters\(\)"),
        (lambda t: nn.SGD([t], -0.1), "lr"),
        (lambda t: nn.SGD([t], np.nan), "lr"),
        (lambda t: nn.SGD([t], 0.1, nesterov=True), "momentum"),
        (lambda t: nn.Adam([t], betas=(0.9, 1)), "betas"),
    ],
)
def test_bad_settings_are_refused(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(cr.Tensor([1.0]))


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda optimizer: nn.StepLR(optimizer, 2, 0.5), [1, 1, 0.5, 0.5, 0.25]),
        (lambda optimizer: nn.CosineAnnealingLR(optimizer, 2, 0.2), [1, 0.6, 0.2, 0.2]),
        (lambda optimizer: nn.Warmup(optimizer, 3), [0.25, 0.5, 0.75, 1, 1]),
        (lambda optimizer: nn.CosineAnnealingLR(optimizer, 2, warmup=1), [0.5, 1, 0.5, 0]),
    ],
)
def test_schedules(build, expected):
    optimizer = nn.SGD([cr.Value(0.0)], 1.0)
    schedule = build(optimizer)
    for rate in expected:
        assert optimizer.lr == pytest.approx(rate)
        schedule.step()


@pytest.mark.parametrize(
    ("scale", "dtype"), [(1, "float64"), (1e30, "float32"), (1e200, "float64")]
)
def test_clipping_keeps_the_direction_however_large_the_gradient(scale, dtype):
    value, tensor = cr.Value(0.0), cr.Tensor(np.zeros(2, dtype))
    value.grad, tensor.grad = 3 * scale, [0, -4 * scale]
    assert nn.clip_grad_norm_([value, tensor, value, cr.Tensor(1.0)], 1) == pytest.approx(5 * scale)
    assert nn.clip_grad_norm_([value, tensor], 2) == pytest.approx(1)
    assert_allclose([value.grad, *tensor.grad], [0.6, 0, -0.8], 1e-6)
    assert tensor.grad.dtype == dtype


def test_clipping_a_zero_gradient():
    assert nn.clip_grad_norm_(nn.MLP(1, [1]), 1) == 0
