"""Jacobians whose rows share a sweep, against one `vjp` or `jvp` per row."""

import random
import tracemalloc

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.autograd.transforms import blocks
from tests.autograd.singular.test_random_singular_points import evaluate, formula
from tests.catalogue import CASES

both_modes = pytest.mark.parametrize("mode", ["reverse", "forward"])


@pytest.fixture(autouse=True)
def even_two_rows_share_a_sweep(monkeypatch):
    monkeypatch.setattr(blocks, "FEWEST_ROWS", 2)


def units(x):
    return np.eye(np.size(x), dtype=getattr(x, "dtype", float)).reshape(-1, *np.shape(x))


def row_by_row(f, mode="reverse"):
    def jacobian(x):
        y, pull = cr.vjp(f, x)
        if mode == "reverse":
            found = cr.stack([pull(unit)[0] for unit in units(y)])
        else:
            found = cr.stack([cr.jvp(f, (x,), (unit,))[1] for unit in units(x)], -1)
        return found.reshape(np.shape(y) + np.shape(x))

    return jacobian


def assert_same(found, expected, tolerance=1e-10):
    found, expected = (x.data if isinstance(x, cr.Tensor) else x for x in (found, expected))
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1.0)
    np.testing.assert_allclose(found, expected, tolerance, tolerance * scale, strict=True)


def assert_agrees(f, x, mode, tolerance=1e-10):
    assert_same(cr.jacobian(f, mode=mode)(x), row_by_row(f, mode)(x), tolerance)


def of_one_vector(case, dtype=np.float64):
    """The case as a function of all of its inputs in a row, with at least two results."""
    arrays = case.sample(dtype=dtype)
    ends = np.cumsum([array.size for array in arrays])[:-1]

    def f(x):
        parts = zip(cr.split(x, ends), arrays, strict=True)
        y = case.call(*(part.reshape(array.shape) for part, array in parts))
        return y if y.size > 1 else cr.stack([y, y * y])

    return f, np.concatenate([array.ravel() for array in arrays])


def gradient_of(f):
    return cr.grad(lambda x: cr.sin(f(x)).sum())


@both_modes
@pytest.mark.parametrize("case", CASES, ids=repr)
def test_every_op(case, mode):
    f, x = of_one_vector(case)
    assert_agrees(f, x, mode)
    assert_agrees(*of_one_vector(case, np.float32), mode, 1e-4)


@both_modes
@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_hessian_of_every_op(case, mode):
    f, x = of_one_vector(case)
    direction = np.cos(np.arange(len(x)))
    hessian = cr.jacobian(gradient_of(f), mode=mode)(x)
    assert_same(hessian @ direction, cr.jvp(gradient_of(f), x, direction)[1], 1e-9)


@both_modes
@pytest.mark.parametrize("case", CASES, ids=repr)
def test_a_recorded_jacobian_of_every_op_can_be_differentiated(case, mode):
    f, x = of_one_vector(case)
    direction = np.cos(np.arange(len(x)))
    weights = np.random.default_rng(0).normal(size=np.shape(f(x)))
    found = cr.grad(lambda x: (cr.jacobian(f, mode=mode)(x) @ direction * weights).sum())(x)
    assert_same(found, cr.hvp(lambda x: (f(x) * weights).sum(), x, direction), 1e-9)


MATRIX = np.random.default_rng(1).normal(size=(2, 3, 4))
PICKS = np.array([1, 0, 1])
SHAPES = {
    "arrays apart": lambda x: x[PICKS, :, PICKS],
    "a number apart from an array": lambda x: x[0, :, PICKS],
    "apart by an empty ellipsis": lambda x: x[:, PICKS, ..., PICKS],
    "arrays together": lambda x: x[:, PICKS, PICKS[:, None]],
    "numbers apart": lambda x: x[0, :, 1],
    "a mask": lambda x: x[MATRIX[..., 0] > 0, None, ::-1],
    "true": lambda x: x[True, :, 0],
    "a sum of a scalar": lambda x: x * x[0, 0, 0].sum(0).mean(-1),
    "a running sum of a scalar": lambda x: x * x[0, 0, 0].cumsum(0),
    "flips and rolls": lambda x: cr.roll(cr.flip(x), 5) * cr.roll(x, (1, 2), (0, -1)),
    "a scalar padded and flipped": lambda x: x * cr.flip(cr.pad(x[0, 0, 0], 1)),
    "vector times batch": lambda x: x[0, :, 0] @ x,
    "batch times vector": lambda x: x @ x[0, 0],
    "batches that broadcast": lambda x: x[:, None] @ x.swapaxes(1, 2),
    "two types": lambda x: x.astype("float32") * 2 + x[0].astype("float32").sum(),
    "nothing picked": lambda x: x + (x[:, :0] @ x[0].T).sum(),
    "a constant": lambda x: MATRIX,
    "the input": lambda x: x,
}


@both_modes
@pytest.mark.parametrize("name", SHAPES)
def test_awkward_shapes(name, mode):
    assert_agrees(SHAPES[name], MATRIX, mode, 1e-6)


@both_modes
def test_no_elements(mode):
    assert cr.jacobian(lambda x: x[:0], mode=mode)(np.ones(5)).shape == (0, 5)
    assert cr.jacobian(lambda x: x.sum() + np.ones(5), mode=mode)(np.ones(0)).shape == (5, 0)


@both_modes
@pytest.mark.parametrize("seed", range(3))
def test_singular_points(seed, mode):
    draw, x = random.Random(seed), np.array([0.0, 1.0, -1.0, 0.7])
    for tree in [formula(draw, 3) for _ in range(15)]:

        def f(x, tree=tree):
            return evaluate(tree, x) + 0.0 * x

        assert_agrees(f, x, mode)
        assert_agrees(cr.grad(lambda x: f(x)[::3].sum()), x, mode)


@both_modes
def test_zero_times_infinity_stays_in_its_own_row(mode):
    found = cr.jacobian(cr.sqrt, mode=mode)(np.array([0.0, 1.0, 4.0, 16.0]))
    assert_same(found, np.diag([np.inf, 0.5, 0.25, 0.125]))


@both_modes
def test_chunks_of_any_size_give_the_same(mode, monkeypatch):
    def f(x):
        return cr.softmax(x @ MATRIX[0].T) * x[:, :1]

    for numbers in (0, 150, 400, 700):
        monkeypatch.setattr(blocks, "MOST_NUMBERS", numbers)
        assert_agrees(f, MATRIX.reshape(6, 4), mode)
        assert_agrees(f, cr.Tensor(MATRIX.reshape(6, 4)), mode)


@both_modes
def test_a_rule_runs_once_for_all_rows(mode):
    calls = []
    cube = cr.define_op("cube", lambda x: x**3, lambda x, y: calls.append(x) or 3 * x**2)
    x = np.arange(50.0)
    assert_same(cr.jacobian(lambda x: cube(x)[::-1], mode=mode)(x), np.diag(3 * x**2)[::-1])
    assert len(calls) == 1


def test_a_users_vjp_gets_one_real_gradient_at_a_time():
    def vjp(g, x, y):
        return np.convolve(g, [2.0, 1.0], "valid")  # This works on arrays alone.

    smear = cr.define_op("smear", lambda x: np.convolve(x, [1.0, 2.0]), vjps=vjp)
    assert_same(cr.jacobian(smear)(np.ones(5)), np.eye(6, 5) + 2 * np.eye(6, 5, -1))


@both_modes
def test_a_users_vjps_nest(mode):
    times = cr.define_op(
        "times", np.matmul, vjps=[lambda g, a, b, y: g @ b.T, lambda g, a, b, y: a.T @ g]
    )
    found = cr.jacobian(gradient_of(lambda x: times(x, x.T)), mode=mode)(MATRIX[0])
    assert_same(found, row_by_row(gradient_of(lambda x: x @ x.T))(MATRIX[0]))


def networks():
    nn.seed(0)
    layers = nn.Sequential(nn.Linear(4, 6), nn.LayerNorm(6), nn.Tanh(), nn.Linear(6, 5))
    return {"Tensors": layers, "Values": nn.MLP(4, [6, 5], activation="tanh")}


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return np.hstack([np.ravel(0.0 if p.grad is None else p.grad) for p in model.parameters()])


@both_modes
@pytest.mark.parametrize("kind", ["Tensors", "Values"])
def test_a_penalty_on_the_jacobian_trains_the_weights(kind, mode):
    model, x = networks()[kind], MATRIX[0, 0]
    found, expected = (
        gradients(model, (jacobian(x) ** 2).sum())
        for jacobian in (cr.jacobian(model, mode=mode), row_by_row(model))
    )
    assert np.abs(expected).max() > 0.01
    assert_same(found, expected)


WIDE = {
    "a large inner array": lambda x: cr.tanh(cr.outer(x[:10], x)).sum(0),
    "a matrix that a batch shares": lambda x: cr.solve(
        x[:100].reshape(10, 10) + 9 * np.eye(10), np.ones((60, 10, 1))
    ).sum(1),
    "a vector that a batch shares": lambda x: np.ones((100, 1, 200)) @ x,
}


@both_modes
@pytest.mark.parametrize("name", WIDE)
def test_memory_is_bounded(name, mode, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_NUMBERS", 50_000)
    jacobian = cr.jacobian(WIDE[name], mode=mode)
    jacobian(x := np.linspace(-1, 1, 200))  # The first call imports.
    tracemalloc.start()
    jacobian(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5e6  # A result takes up to 0.3 MB, and all rows at once would take 3 to 16 MB.
