"""Arguments act in a compiled function as they do in an eager one."""

import collections

import numpy as np
import pandas as pd
import pytest

import chainrule as cr
from chainrule import nn
from tests.compiler.agreement import assert_agrees

RANDOM = np.random.default_rng(0)
ROWS = np.arange(4)


@pytest.fixture
def w():
    return cr.Tensor(np.sin(np.arange(1.0, 13.0)).reshape(4, 3))


def batches(low=0, count=4):
    return [(RANDOM.normal(size=(4, 3)), RANDOM.integers(low, 3, 4)) for _ in range(count)]


FUNCTIONS = {
    "labels pick logits": lambda w, x, y: (w * x).log_softmax()[ROWS, y].mean(),
    "labels pick rows": lambda w, x, y: (w[y] * x).sum(),
    "labels pick columns": lambda w, x, y: (w[..., y[:3]] * x).sum() + w[1:, None, y].std(),
    "two traced indices": lambda w, x, y: (w[y[:, None], y[None, :2]] ** 2).sum(),
    "one label": lambda w, x, y: w[y[0]].sum() * w[y[1], y[2]],
    "computed labels": lambda w, x, y: w.ravel()[ROWS * 2 + y].prod(),
    "labels pick from data": lambda w, x, y: (x[ROWS, y] * w[:, 0]).sum(),
    "second order": lambda w, x, y: (cr.grad(lambda v: (v[y] ** 3).sum())(w) * x).sum(),
    "masks": lambda w, x, y: (w * ((x > 0) & ~(w > 0.5) | (x < -1) ^ (w < 0))).sum(),
    "masks add as logic": lambda w, x, y: (w * ((x > 0) + (w > 0)) + (x > 0) * 2).sum(),
    "picked masks": lambda w, x, y: (w * ((x > 0)[y] + (x > -1)[y])).sum(),
    "logic on numbers": lambda w, x, y: w.sum() * ((x[0, 0] > 0) & (y[0] < 1) | (x[1, 1] > 0)),
    "a constant mask": lambda w, x, y: (w * (np.eye(4, 3, dtype=bool) + (x > 0))).sum(),
    "counting": lambda w, x, y: w.sum() * (x > 0).sum() + (y == 1).mean(),
    "one-hot": lambda w, x, y: (w * (y[:, None] == np.arange(3)).astype(float)).sum(),
    "mask to labels": lambda w, x, y: w[(x[:, 0] > 0).astype(int)].sum(),
    "NumPy functions": lambda w, x, y: np.sum(np.where(x > 0, np.exp(x), 0) * w / np.std(x)),
    "elements": lambda w, x, y: w.sum() * (x[0, 0] * x[1][1] + (y[0] == y[1]) - y[2] / 2),
    "wrapped": lambda w, x, y: (cr.Tensor(x.copy()) * w).sum() * cr.Value(x[0, 0]),
    "detached": lambda w, x, y: (w * (w * x).detach()).sum(),
    "numbers in, numbers out": lambda w, x, y: (w * cr.grad(lambda v: (v * v * w).sum())(x)).sum(),
    "nodes in, nodes out": lambda w, x, y: cr.grad(lambda v: (v * v * w).sum())(cr.Tensor(x)).std(),
    "forward mode": lambda w, x, y: cr.jvp(lambda v: v.tanh().sum(0), (w,), (x,))[1].prod(),
    "a Hessian": lambda w, x, y: cr.hessian(lambda v: (v * x[0]).logsumexp())(w[0]).trace(),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_arrays(w, name):
    function = FUNCTIONS[name]
    step = assert_agrees(lambda x, y: function(w, x, y), [w], *batches(low=-3))
    assert step.compilations == 1


@pytest.mark.parametrize("label", [3, -4, 2**40, -(2**62)])
def test_an_index_out_of_range_raises(w, label):
    step = cr.compile(lambda y: w[ROWS, y].sum(), params=[w])
    step(np.zeros(4, int))
    with pytest.raises(IndexError, match=f"index {label} is out of bounds for axis 1 with size 3"):
        step(np.array([0, 0, label, 0]))


def test_integers_do_not_widen_float32():
    w = cr.Tensor(np.float32([0.1, 0.2, 0.3]))
    step = assert_agrees(lambda y: (w * (2 * y - 1))[0], [w], (np.arange(3),), tolerance=0)
    assert step(np.array([2, 0, 0])) == float(np.float32(0.1) * np.float32(3))


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=0)[::-2],
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.float16),
        lambda x: (10 * abs(x)).astype(np.uint8),
        lambda x: x > 0,
        lambda x: x.tolist(),
        lambda x: cr.Tensor(x, requires_grad=False),
        cr.Tensor,
        pd.DataFrame,
    ],
)
def test_any_form_of_array(w, convert):
    data = [(convert(x),) for x, _ in batches(count=2)]
    step = assert_agrees(lambda x: nn.mse(w, x), [w], *data)
    assert step.compilations == 1


def test_a_list_of_labels_is_data(w):
    step = assert_agrees(lambda y: nn.cross_entropy(w, y), [w], ([0, 1, 2, 0],), ([2, 2, 1, 0],))
    assert step.compilations == 1


def test_floats_are_data_and_other_things_are_settings():
    v = cr.Value(2.0)

    def function(x, power, *, kind="plain", finish=abs):
        return finish(sum(v * x for _ in range(power)) * (-1 if kind == "plain" else 10))

    step = cr.compile(function, params=v)
    assert [step(1.0, 1), step(2.5, 1), step(float("inf"), 1)] == [2.0, 5.0, float("inf")]
    assert step.compilations == 1
    assert step(1.0, 3) == 6.0
    assert step(1.0, 3, kind="other") == 60.0
    assert step(1.0, 3, finish=cr.sign) == -1.0
    assert step(power=2, x=np.float32(0.5)) == 2.0


def test_nested_arguments(w):
    Batch = collections.namedtuple("Batch", "x extras")
    data = [(Batch(x, {"y": y, "scale": x[0, 0], "name": "a"}),) for x, y in batches()]

    def function(batch):
        return batch.extras["scale"] * nn.cross_entropy(w * batch.x, batch.extras["y"])

    assert assert_agrees(function, [w], *data).compilations == 1


def test_a_parameter_or_a_model_as_an_argument():
    a, b = cr.Value(2.0), cr.Value(3.0)
    assert_agrees(lambda p, q: p * p * q, [a, b], (a, b), (b, a), (a, cr.Value(5.0)))
    first, second = nn.Linear(2, 1, rng=0), nn.Linear(2, 1, rng=1)
    data = [(first, np.ones(2)), (second, np.ones(2))]
    assert_agrees(lambda m, x: m(x).sum(), [*first.parameters(), *second.parameters()], *data)


def test_arguments_are_neither_changed_nor_kept(w):
    x = np.ones((4, 3))
    cr.compile(lambda x: (w * x).sum(), params=[w])(x)
    x += 1
    assert (w.grad == 1).all()
