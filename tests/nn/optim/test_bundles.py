"""Updating small parameters together gives what updating them one by one gives."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.nn.optim import bundles

OPTIMIZERS = {
    "momentum": lambda params: nn.SGD(params, 0.1, 0.9, weight_decay=0.1, nesterov=True),
    "RMSprop": lambda params: nn.RMSprop(params, momentum=0.5),
    "Adam": nn.Adam,
    "AdamW": nn.AdamW,
}


def freeze_one(params, step):
    params[1].requires_grad = step % 2 == 0


def leave_one_out(params, step):
    if step == 1:
        params[0].grad = None  # From here on, its count of steps is behind.


def overflow(params, step):
    if step == 1:
        params[2].grad = 1e30


def write(params, step):
    params[0].data[...] = step
    params[1].grad[...] = step


def trained(make, event, dtypes):
    random = np.random.default_rng(0)
    shapes = [(3, 2), (4,), (), (2, 1, 2), (0,), (80, 80)]
    params = [cr.Tensor(random.normal(size=s).astype(dtypes[len(s) % 2])) for s in shapes]
    params.append(cr.Value(1.0))
    optimizer = make(params)
    for step in range(4):
        for p in params:
            p.grad = random.normal(size=p.shape[::-1]).T if p.shape else random.normal()
        event(params, step)
        optimizer.step()
    return [*(p.data for p in params), *optimizer.state_dict().values()]


@pytest.mark.parametrize("dtypes", ["ff", "dd", "fd"])
@pytest.mark.parametrize("event", [lambda *_: None, freeze_one, leave_one_out, overflow, write])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_together_equals_one_by_one(name, event, dtypes, monkeypatch):
    together = trained(OPTIMIZERS[name], event, dtypes)
    monkeypatch.setattr(bundles, "SMALL", -1)
    for found, expected in zip(together, trained(OPTIMIZERS[name], event, dtypes), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)


def test_a_users_update_gets_each_parameter_alone():
    class Normalised(nn.Adam):
        def update(self, parameter, gradient, state, lr):
            return parameter - lr * gradient / np.linalg.norm(gradient), state

    params = [cr.Tensor([0.0, 0.0]) for _ in range(4)]
    for p in params:
        p.grad = [3.0, 4.0]
    Normalised(params, lr=1.0).step()
    np.testing.assert_allclose([p.data for p in params], [[-0.6, -0.8]] * 4)
