import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize

import chainrule as cr
from chainrule import Tensor, Value

X = np.array([0.3, -1.2, 0.8])
MODES = {
    "grad": cr.grad,
    "jvp": lambda f: lambda x: cr.jvp(f, (x,), (1.0,))[1],
    "vjp": lambda f: lambda x: cr.vjp(f, x)[1](1.0)[0],
    "forward jacobian": lambda f: cr.jacobian(f, mode="forward"),
}


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def through_tensors(x):
    return cr.softmax([x * x, cr.sin(x)])[0] * cr.det([[x, 1.0], [2.0, cr.exp(x)]])


@pytest.mark.parametrize("modes", list(itertools.product(MODES, repeat=3)), ids=" of ".join)
def test_every_mix_of_modes_gives_the_third_derivative(modes):
    f = through_tensors
    for mode in modes:
        f = MODES[mode](f)
    exact = mp.diff(lambda x: (x * mp.exp(x) - 2) / (1 + mp.exp(mp.sin(x) - x * x)), 0.7, 3)
    assert f(0.7) == pytest.approx(float(exact), rel=1e-10)


@pytest.mark.parametrize("outer", MODES.values(), ids=MODES)
@pytest.mark.parametrize("inner", MODES.values(), ids=MODES)
@pytest.mark.parametrize("kind", [float, np.array])
def test_an_inner_variable_is_never_confused_with_an_outer_one(outer, inner, kind):
    assert outer(lambda x: x * inner(lambda y: x + y)(kind(1.0)))(kind(1.0)) == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(x))(kind(3.0)) == 6
    assert outer(lambda x: inner(lambda y: x * x)(x))(kind(3.0)) == 0


def test_sixth_order():
    f = cr.tanh
    for _ in range(6):
        f = cr.grad(f)
    assert f(0.4) == pytest.approx(float(mp.diff(mp.tanh, 0.4, 6)))


def test_a_zero_factor_keeps_its_higher_orders():
    assert cr.hessian(lambda x: x * cr.sin(x))(0.0) == 2
    assert cr.hessian(lambda x: (x * x).sum() ** 1)([0.0]).tolist() == [[2]]
    assert cr.hessian(cr.prod)([0, 0, 3]).tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
    assert cr.hessian(cr.power, (0, 1))(2.0, 0.0)[0] == (0, 0.5)


def test_rosenbrock_against_scipy():
    value, gradient = cr.value_and_grad(rosenbrock)(X)
    assert type(value) is float and value == pytest.approx(optimize.rosen(X))
    np.testing.assert_allclose(gradient, optimize.rosen_der(X), strict=True)
    np.testing.assert_allclose(cr.hessian(rosenbrock)(X), optimize.rosen_hess(X), strict=True)
    for arguments in [((X,), (X,)), (X, X)]:
        np.testing.assert_allclose(cr.hvp(rosenbrock, *arguments), optimize.rosen_hess_prod(X, X))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "BFGS"},
        {"method": "trust-exact", "hess": cr.hessian(rosenbrock)},
        {"method": "trust-ncg", "hessp": lambda x, p: cr.hvp(rosenbrock, x, p)},
        {"method": "L-BFGS-B", "fun": cr.value_and_grad(rosenbrock), "jac": True},
    ],
)
def test_scipy_minimises_with_them(options):
    found = optimize.minimize(x0=X, **{"fun": rosenbrock, "jac": cr.grad(rosenbrock), **options})
    np.testing.assert_allclose(found.x, 1, atol=1e-3)


@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_a_jacobian_is_shaped_as_output_then_input(mode):
    matrix = np.arange(6.0).reshape(2, 3)
    by_matrix, by_vector = cr.jacobian(cr.matmul, (0, 1), mode)(matrix, X)
    np.testing.assert_array_equal(by_matrix, np.einsum("ik,j->ikj", np.eye(2), X))
    np.testing.assert_array_equal(by_vector, matrix)
    listed = cr.jacobian(lambda x: [x[0] * x[1], x[0], 5.0], mode=mode)([1, 2])
    assert listed.tolist() == [[2, 1], [1, 0], [0, 0]]
    assert cr.jacobian(cr.sin, mode=mode)(np.zeros((0, 2))).shape == (0, 2, 0, 2)
    assert cr.jacobian(cr.sin, mode=mode)(np.float32(X)).dtype == np.float32


def test_forward_mode_is_a_forward_sweep(monkeypatch):
    monkeypatch.setattr("chainrule.autograd.backward.sweep", None)
    assert cr.jvp(rosenbrock, (X,), (X,))[1] == pytest.approx(optimize.rosen_der(X) @ X)


def test_nested_arguments_keep_their_nesting():
    def f(p, scale, *, shift):
        return scale * p["a"] * p["b"][0].sum() + shift

    gradients = cr.grad(f, argnums=(0, -1))({"a": 2, "b": ([1, 2], 7.0)}, 10, shift=1)
    np.testing.assert_equal(gradients, ({"a": 30, "b": ([20, 20], 0)}, 6))
    assert cr.grad(lambda x, y: x * y, np.int64(1))(3, 4) == 3


def test_dicts_are_matched_by_key_and_not_by_order():
    direction = {"b": 0.0, "a": 1.0}
    assert cr.jvp(lambda p: p["a"] - p["b"], ({"a": 1.0, "b": 2.0},), (direction,))[1] == 1
    assert cr.vjp(lambda x: {"a": x, "b": 2 * x}, 1.0)[1](direction) == (1.0,)


def test_outputs_that_feed_each_other_or_repeat():
    def f(x):
        square = x * x
        return square, square * x, square, x

    pull = cr.vjp(f, 2.0)[1]
    assert pull((1, 10, 100, 1000)) == (4 + 120 + 400 + 1000,)
    assert pull((1, 0, 0, 0)) == (4,)


def test_a_constant_function_has_zero_derivatives():
    assert cr.grad(lambda x: 3.0)([1, 2]).tolist() == [0, 0]
    assert cr.jvp(lambda x: 3.0, (1.0,), (1.0,)) == (3, 0)
    assert cr.hessian(cr.sum)([1, 2]).tolist() == [[0, 0], [0, 0]]


def test_grad_attributes_are_left_alone():
    w, x = Value(2.0), Tensor(X)
    for derive in (cr.grad, cr.hessian, cr.jacobian):
        derive(lambda x: (w * x * x).sum())(x)
    assert w.grad == 0 and x.grad is None


def test_they_work_under_no_grad():
    with cr.no_grad():
        assert cr.hessian(cr.exp)(0.0) == 1
        np.testing.assert_allclose(cr.jvp(cr.softmax, ([0, 0],), ([1, 0],))[1], [0.25, -0.25])


def test_results_belong_to_the_caller():
    x = X.copy()
    value, pull = cr.vjp(cr.exp, x)
    x[:], value[:] = 0, 0
    np.testing.assert_allclose(pull(np.ones(3))[0], np.exp(X))
    gradient = cr.grad(cr.sum)(X)
    gradient[0] = 5
    assert gradient.tolist() == [5, 1, 1]


def test_nodes_in_give_nodes_that_can_be_backpropagated():
    x, w = Tensor(X), Value(2.0)
    penalty = (cr.grad(lambda x, w: (w * x**2).sum())(x, w=w) ** 2).sum()
    x.data[:] = 0
    penalty.backward()
    np.testing.assert_allclose(x.grad, 32 * X)
    assert w.grad == pytest.approx(16 * X @ X)


def test_a_gradient_is_never_the_callers_own_node():
    w = Value(2.0)
    gradient = cr.grad(lambda x: w * x)(Value(1.0))
    w.data = 5.0
    gradient.backward()
    assert (gradient.data, w.grad) == (2, 1)


@pytest.mark.parametrize(
    ("derivative", "x", "ops"),
    [
        (cr.grad(lambda x: x**3), Value(2.0), ["power", "multiply"]),
        (cr.grad(cr.grad(cr.sin)), Value(2.0), ["sin", "negative"]),
        (cr.grad(lambda x: (x * x).sum()), Tensor(X), ["add"]),
        (cr.grad(lambda x: cr.exp(x).mean()), Tensor(X), ["exp", "multiply"]),
        (MODES["jvp"](cr.sin), Value(2.0), ["cos"]),
    ],
)
def test_a_gradients_graph_holds_only_what_a_textbook_would_write(derivative, x, ops):
    result = derivative(x)
    first, *rest = cr.explain(result, np.ones(result.shape)).nodes
    assert first is x and [node.op.name for node in rest] == ops


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: cr.grad(cr.sin)(X), ValueError, r"one number.*shape \(3,\).*jacobian"),
        (lambda: cr.grad(lambda x: (x, x))(1.0), ValueError, "one number"),
        (lambda: cr.grad(lambda x: None)(1.0), TypeError, "returned None"),
        (lambda: cr.grad(Value(1.0)), TypeError, "expected a function.*backward"),
        (lambda: cr.grad(cr.sin, 1)(1.0), TypeError, "argnums=1"),
        (lambda: cr.grad(cr.sin)("1"), TypeError, "strings"),
        (lambda: cr.jacobian(cr.sin, mode="back"), ValueError, "reverse"),
        (lambda: cr.jvp(cr.sin, (X,), (1.0,)), ValueError, r"\[\(3,\)\], got \[\(\)\]"),
        (lambda: cr.jvp(cr.sin, (X,), X), ValueError, "one tangent for each"),
        (lambda: cr.jvp(lambda p: p["a"], ({"a": 1},), ({"b": 1},)), ValueError, "keys"),
        (lambda: cr.vjp(cr.sin, X)[1]([1, 2]), ValueError, "upstream gradients of shapes"),
    ],
)
def test_bad_input(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_stochastic_descent_can_leave_a_poor_minimum_and_full_batch_descent_cannot():
    tilts = np.random.default_rng(0).normal(0, 5, 100)
    tilts -= tilts.mean()
    slope = cr.grad(lambda x, batch: (x**2 - 1) ** 2 + (0.4 + batch.mean()) * x)

    def ends_in_the_deep_valley(batch_size, seed):
        random, x = np.random.default_rng(seed), 1.6
        for rate in np.linspace(0.05, 0, 400):
            x -= rate * slope(x, random.choice(tilts, batch_size, replace=False))
        return x < 0

    assert not ends_in_the_deep_valley(100, seed=0)
    assert sum(ends_in_the_deep_valley(1, seed) for seed in range(10)) >= 5
