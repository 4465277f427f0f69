"""Arithmetic on a step's arguments follows Python's and NumPy's rules, or raises."""

import collections

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from tests.compiler.agreement import assert_agrees


@pytest.fixture
def w():
    return cr.Value(1.5)


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (lambda k: 1 / k, 0.0),
        (lambda k: k / (k - 1), 1.0),
        (lambda k: k**-1, 0.0),
        (lambda k: k**0.5, -1.0),
        (lambda k: 10.0**k, 400.0),
        (lambda k: 7 % k, 0.0),
        (lambda k: 7 // k, 0.0),
    ],
)
def test_what_python_refuses_raises_in_any_call(w, function, bad):
    step = assert_agrees(lambda k: w * function(k), [w], (2.0,), (3.0,))
    with pytest.raises(cr.CompileError, match="plain number"):
        step(bad)
    assert step.compilations == 1


def test_numpy_numbers_and_nodes_divide_by_zero(w):
    step = cr.compile(lambda x, k: w * (1 / x[0]) + w / k, params=[w])
    with np.errstate(divide="ignore"):
        assert (step(np.ones(1), 1.0), step(np.zeros(1), 0.0)) == (3.0, np.inf)


ON_BOOLEANS = {
    "matmul": lambda a: a @ a,
    "dot": lambda a: a.dot(a) + np.dot(a, a),
    "einsum": lambda a: np.einsum("ij,jk", a, a),
    "max": lambda a: a.max(0) + np.maximum(a, a.T),
    "stack": lambda a: np.stack([a, a]) + a,
    "sum": lambda a: a.sum(0) + a.sum(1),
    "numbers": lambda a: ((a * 1.0)[0, 0] > 0) + ((a * 1.0)[0, 1] > 0),
}


@pytest.mark.parametrize("name", ON_BOOLEANS)
def test_booleans(name):
    w, function = cr.Tensor([1.0, 2.0]), ON_BOOLEANS[name]
    batches = (np.zeros((2, 2), bool),), (np.eye(2, dtype=bool),), (np.ones((2, 2), bool),)
    assert assert_agrees(lambda a: (w * function(a)).sum(), [w], *batches).compilations == 1


@pytest.mark.parametrize(("dtype", "large"), [(np.uint8, 200), (np.int16, 200), (np.int32, 50000)])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x,
        lambda x: x**2,
        np.square,
        lambda x: x @ x,
        lambda x: np.outer(x, x),
        lambda x: x.max() * x.max(),
    ],
)
def test_integers_that_overflow_raise(w, function, dtype, large):
    step = assert_agrees(lambda x: cr.sum(w * function(x)), [w], (np.array([2, 3], dtype),))
    with pytest.raises(cr.CompileError, match=r"out of range.*astype\(float\)"):
        step(np.array([large, 3], dtype))


@pytest.mark.parametrize(
    "function",
    [
        lambda w, y: (w * (y % 2)).sum(),
        lambda w, y: (w * (y // 2) + np.mod(y, -3)).sum(),
        lambda w, y: nn.cross_entropy(w[:, None] * np.arange(2), y % 2),
        lambda w, y: w[y % 3].prod() * (y[0] % 2),
        lambda w, y: (w @ nn.data.one_hot(y % 2, 2)).prod(),
    ],
)
def test_arithmetic_on_labels(function):
    w, batches = cr.Tensor([0.5, 2.0, -1.0]), [(np.array(y),) for y in ([0, 1, 4], [7, -3, 2])]
    assert assert_agrees(lambda y: function(w, y), [w], *batches).compilations == 1


def test_one_hot_checks_its_labels_in_every_call(w):
    step = cr.compile(lambda y: (w * nn.data.one_hot(y, 2))[:, 1].sum(), params=[w])
    assert (step([0, 1]), step([1, 1]), step.compilations) == (1.5, 3.0, 1)
    with pytest.raises(ValueError, match="classes 0 to 1, got 2"):
        step([0, 2])


def test_label_smoothing_as_an_argument():
    z, y = cr.Tensor([[1.0, 2.0], [0.5, -1.0]]), np.array([0, 1])
    step = assert_agrees(
        lambda s: nn.cross_entropy(z, y, label_smoothing=s), [z], (0.0,), (0.1,), (1.0,)
    )
    assert step.compilations == 1
    with pytest.raises(ValueError, match="label_smoothing"):
        step(1.5)


def test_integers_that_index_a_python_list():
    table = [cr.Value(float(k)) for k in range(1, 4)]
    batches = ([0, 2],), ([1, 1],), ([0, 2],), ([np.int64(2), -1],)
    step = assert_agrees(lambda ids: sum(table[i] ** 2 for i in ids), table, *batches)
    assert step.compilations == 3


@pytest.mark.parametrize(
    "function",
    [lambda x: {5.0: 2}.get(x.sum(), 1), lambda x: collections.ChainMap({5.0: 2}).get(x[0], 1)],
)
def test_a_lookup_by_a_number_is_refused(w, function):
    with pytest.raises(cr.CompileError, match="reads a number"):
        cr.compile(lambda x: w * function(x), params=[w])(np.ones(1))


def test_numbers_inside_a_derivative(w):
    def loss(k, x):
        return cr.grad(lambda v: cr.sin(v * k) * x[0] + x.sum() * v * v)(w) ** 2

    assert assert_agrees(loss, [w], (2.0, np.ones(2)), (3.0, np.arange(2.0))).compilations == 1


@pytest.mark.parametrize("part", [0, 1])
def test_grad_of_a_function_that_returns_only_an_argument_of_the_step(w, part):
    def loss(k):
        return w * (cr.value_and_grad(lambda y: k)(1.0)[part] + k)

    assert assert_agrees(loss, [w], (3.0,), (4.0,)).compilations == 1


@pytest.mark.parametrize("first", [True, False])
def test_an_argument_as_a_gradient_meets_the_gradient_of_a_slice(first):
    w = cr.Tensor([1.0, 2.0, 3.0])

    def inner(z, c):
        terms = [lambda: (z[:2] ** 2).sum(), lambda: (z * c).sum()]
        return sum(term() for term in terms[:: 1 if first else -1])

    assert_agrees(lambda c: (cr.grad(inner)(w, c) ** 2).sum(), [w], (np.arange(3.0),))


def test_a_nan_among_constants_gives_no_warning():
    w, empty = cr.Tensor([1.0, 2.0]), cr.Tensor(np.ones((0, 2)))
    assert np.isnan(cr.compile(lambda: (w * empty.var(0)).sum(), params=[w, empty])())
