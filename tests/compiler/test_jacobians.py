"""A Jacobian or a Hessian inside a compiled step, where its rows share a sweep."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from tests.compiler.agreement import assert_agrees

POINTS = [(x,) for x in np.random.default_rng(0).normal(size=(2, 5))]
both_modes = pytest.mark.parametrize("mode", ["reverse", "forward"])


def network(kind):
    nn.seed(0)
    if kind == "Values":
        return nn.MLP(5, [3, 4], activation="tanh")
    return nn.Sequential(nn.Linear(5, 6), nn.Tanh(), nn.Linear(6, 4), nn.Softmax())


@both_modes
@pytest.mark.parametrize("kind", ["Tensors", "Values"])
def test_a_penalty_on_a_jacobian(kind, mode):
    model = network(kind)
    jacobian = cr.jacobian(model, mode=mode)
    assert_agrees(lambda x: (jacobian(x) ** 2).sum(), model.parameters(), *POINTS)


def test_a_laplacian():
    model = network("Tensors")
    hessian = cr.hessian(lambda x: model(x)[0])
    assert_agrees(lambda x: hessian(x).trace() ** 2, model.parameters(), *POINTS)


@both_modes
def test_indices_that_change_from_call_to_call(mode):
    w = cr.Tensor(POINTS[0][0])

    def loss(picks):
        return cr.sin(cr.jacobian(lambda w: w[picks] * w[0], mode=mode)(w)).sum()

    assert_agrees(loss, [w], (np.array([0, 1, 1, 4]),), (np.array([3, 2, 0, 0]),))


@both_modes
def test_zero_times_infinity_in_a_later_call(mode):
    w = cr.Tensor(np.ones(4))

    def loss(x):
        return cr.jacobian(lambda x: cr.where(x > 0, w * cr.sqrt(x), w * x), mode=mode)(x).sum()

    assert_agrees(loss, [w], (np.array([1.0, 2, 3, 4]),), (np.array([1.0, 0, -3, 4]),))
