"""Where a program meets nan or an infinity, the step still equals eager code."""

import copy

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn

pytest.importorskip("numba")

SINGULAR = {
    "an unused branch": lambda x: cr.where(x > 0, cr.sqrt(x), 2 * x),
    "a zero factor": lambda x: 0 * cr.sqrt(abs(x) + x) + x,
    "a kink": lambda x: cr.sqrt(x * x) + x,
    "0 × ∞": lambda x: cr.cos(cr.sqrt(x)),
    "an overflow": lambda x: 1 / (1 + cr.exp(-1000 * x)),
    "a derivative": cr.grad(lambda x: cr.sum(cr.where(x > 0, x * cr.log(x), x**3))),
    "a hidden derivative": lambda x: x * (cr.grad(lambda x: cr.sum(x + 0 * cr.sqrt(x)))(x) > 0),
}


@pytest.mark.parametrize("kind", [cr.Value, lambda x: cr.Tensor([x, 2 * x])])
@pytest.mark.parametrize("inputs", [(1.0, 0.0, -1.0, 2.0), (0.0, 1.0)])
@pytest.mark.parametrize("f", SINGULAR.values(), ids=SINGULAR)
def test_singular_points(f, inputs, kind):
    w = kind(1.5)
    step = cr.compile(lambda x: cr.sum(f(w * x)) if w.shape else f(w * x), params=[w])
    for x in inputs:
        loss, slope = cr.value_and_grad(lambda w, x=x: cr.sum(f(w * x)))(w.data)
        np.testing.assert_allclose(step(x), loss)
        np.testing.assert_allclose(w.grad, slope)
    assert step.compilations == 1


def test_such_a_step_draws_clips_and_updates_as_eager_code_does():
    nn.seed(0)
    model = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 2))
    twin, x = copy.deepcopy(model), np.random.default_rng(0).normal(size=(16, 3))

    def loss(model, shift):
        out = model(x) + shift
        return cr.where(out > 0, out.sqrt(), out**2).mean()

    shifts = [50.0, 0.0, 50.0, 0.0]
    nn.seed(1)
    optimizer = nn.Adam(twin.parameters(), 0.1)
    for shift in shifts:
        optimizer.zero_grad()
        loss(twin, shift).backward()
        for p in twin.parameters():
            p.grad = p.grad.clip(-0.01, 0.01)
        optimizer.step()
    nn.seed(1)
    step = cr.compile(
        lambda shift: loss(model, shift),
        nn.Adam(model.parameters(), 0.1),
        transform=lambda gradients: [cr.clip(g, -0.01, 0.01) for g in gradients],
    )
    for shift in shifts:
        step(shift)
    for name, expected in twin.state_dict().items():
        np.testing.assert_allclose(model.state_dict()[name], expected, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("scale", [1e19, 1e-30])
@pytest.mark.parametrize("f", [cr.norm, cr.std, lambda x: (x / x.norm())[0]])
def test_statistics_keep_their_range(f, scale):
    w = cr.Tensor(np.array([3 * scale, 4 * scale], np.float32))
    loss, slope = cr.value_and_grad(f)(w.data)
    assert cr.compile(lambda: f(w), params=[w])() == pytest.approx(loss, rel=1e-5, abs=0)
    np.testing.assert_allclose(w.grad, slope, rtol=1e-5)
