import math
import pickle

import numpy as np
import pytest

import chainrule as cr

cube = cr.define_op("cube", lambda x: x**3, [lambda x, y: 3 * x**2])
hypot = cr.define_op("hypot", np.hypot, [lambda a, b, y: a / y, lambda a, b, y: b / y])
my_softmax = cr.define_op(
    "my_softmax",
    lambda x: np.exp(x) / np.exp(x).sum(),
    vjps=lambda g, x, y: y * (g - (g * y).sum()),
)
X = np.array([0.5, -1.0, 2.0])


def test_partials_serve_numbers_arrays_values_and_tensors():
    assert cube(2) == 8.0
    assert cube([1, 2]).tolist() == [1, 8]
    value, tensor = cr.Value(2.0), cr.Tensor(X.astype(np.float32))
    (cube(value) + cube(tensor)).sum().backward()
    assert value.grad == 36
    np.testing.assert_array_equal(tensor.grad, np.float32(3 * X**2), strict=True)


def test_partials_nest_and_broadcast():
    assert cr.grad(cr.grad(cr.grad(cube)))(2.0) == 6
    assert cr.jvp(hypot, (3.0, 4.0), (1.0, 0.0)) == (5.0, 0.6)
    assert cr.gradcheck(hypot, X[:, None], X).elements == 6


def test_vjps_give_both_modes_and_higher_orders():
    for mode in ("reverse", "forward"):
        np.testing.assert_allclose(
            cr.jacobian(my_softmax, mode=mode)(X), cr.jacobian(cr.softmax)(X)
        )
    mine, built_in = (cr.hessian(lambda x, f=f: f(x)[0])(X) for f in (my_softmax, cr.softmax))
    np.testing.assert_allclose(mine, built_in)


def test_vjps_take_options_and_zero_for_no_gradient():
    rules = [lambda g, x, like, y, by: g * by, lambda g, x, like, y, by: 0]
    scale = cr.define_op("scale", lambda x, like, by: x * by, vjps=rules)
    x, like = cr.Tensor(X), cr.Tensor(np.ones((2, 2)))
    scale(x, like, by=3).sum().backward()
    assert x.grad.tolist() == [3, 3, 3] and like.grad.tolist() == [[0, 0], [0, 0]]


def test_formulas_and_pickles():
    x = cr.Value(2.0, label="x")
    assert cr.explain(cube(x)).edges[0].formula == "∂y/∂x = 3x²"
    op = cr.define_op("stored", np.exp, lambda x, y: y)
    assert pickle.loads(pickle.dumps(op(x))).op is op


def test_results_are_ieee_and_a_zero_factor_wins():
    inverse = cr.define_op("inverse", lambda x: 1 / x, lambda x, y: -1 / x**2)
    assert cr.value_and_grad(inverse)(0.0) == (math.inf, -math.inf)
    assert cr.grad(lambda x: inverse(x)[1])([0.0, 1.0]).tolist() == [0, -1]


def test_a_function_that_reuses_its_buffer_does_not_change_the_graph():
    buffer = np.zeros(2)
    op = cr.define_op("buffered", lambda x: np.exp(x, out=buffer), lambda x, y: y)
    x = cr.Tensor([0.0, 0.0])
    y = op(x)
    op(cr.Tensor([1.0, 1.0]))
    y.sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_a_rule_cannot_overwrite_what_the_graph_saw():
    def doubled_in_place(g, x, y):
        g *= 2
        return g

    op = cr.define_op("in_place", lambda x: 2 * x, vjps=doubled_in_place)
    with pytest.raises(ValueError, match="read-only"):
        op(cr.Tensor(X)).backward(X)


@pytest.mark.parametrize(
    ("forward", "rules", "error", "message"),
    [
        (np.sum, {"partials": lambda x, y: 1.0}, TypeError, r"one result per element.*vjps"),
        (np.exp, {"partials": lambda x, y: np.eye(3)}, ValueError, r"\(3, 3\).*one slope per"),
        (np.exp, {"vjps": lambda g, x, y: g.sum()}, ValueError, r"gave shape \(\).*\(3,\)"),
        (np.exp, {"partials": lambda x: x}, TypeError, "the inputs and then the output"),
        (np.exp, {"partials": lambda x, y: None}, TypeError, "got NoneType"),
        (math.exp, {"partials": lambda x, y: y}, TypeError, "in place of math"),
        (lambda x: x * cr.Value(2), {"partials": lambda x, y: 2}, TypeError, "make that node an"),
        (np.exp, {}, TypeError, "either partials or vjps"),
        (np.exp, {"partials": [2.0]}, TypeError, "one function per input"),
    ],
)
def test_mistakes_are_named(forward, rules, error, message):
    with pytest.raises(error, match=message):
        cr.define_op("mistaken", forward, **rules)(cr.Tensor(X)).sum().backward()
