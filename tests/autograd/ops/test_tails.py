"""Activations and their slopes keep their relative accuracy far from zero."""

import mpmath as mp
import numpy as np
import pytest

import chainrule as cr

FAR = [-300.0, -100.0, -37.0, -20.0, -1e-9, 1e-9, 20.0, 37.0, 100.0, 300.0]
NEAR_ENDS = [-1 + 1e-12, 1e-9, 1 - 1e-12]
FUNCTIONS = {
    "tanh": (cr.tanh, mp.tanh, FAR),
    "sigmoid": (cr.sigmoid, lambda x: 1 / (1 + mp.exp(-x)), FAR),
    "softplus": (cr.softplus, lambda x: mp.log1p(mp.exp(x)), FAR),
    "elu": (cr.elu, mp.expm1, FAR[:5]),
    "expm1": (cr.expm1, mp.expm1, FAR),
    "gelu": (cr.gelu, lambda x: x * mp.ncdf(x), [-35.0, -20.0, -8.0, -1e-9, 8.0, 20.0]),
    "log1p": (cr.log1p, mp.log1p, [-1 + 1e-12, -1e-15, 1e-15, 1e100]),
    "log": (cr.log, mp.log, [1e-100, 1 + 1e-12, 1e100]),
    "log2": (cr.log2, lambda x: mp.log(x, 2), [1e-100, 1 + 1e-12, 1e100]),
    "log10": (cr.log10, mp.log10, [1e-100, 1 + 1e-12, 1e100]),
    "exp2": (cr.exp2, lambda x: 2**x, FAR),
    "sinh": (cr.sinh, mp.sinh, [*FAR, 710.0]),
    "cosh": (cr.cosh, mp.cosh, [*FAR, -710.0]),
    "arcsin": (cr.arcsin, mp.asin, NEAR_ENDS),
    "arccos": (cr.arccos, mp.acos, NEAR_ENDS),
    "arctanh": (cr.arctanh, mp.atanh, NEAR_ENDS),
    "arctan": (cr.arctan, mp.atan, [*FAR, 1e50]),
    "arcsinh": (cr.arcsinh, mp.asinh, [*FAR, -1e100]),
    "arccosh": (cr.arccosh, mp.acosh, [1 + 1e-12, 3.0, 1e100]),
    "erf": (cr.erf, mp.erf, [-20.0, -1e-9, 6.0]),
    "hypot": (lambda x: cr.hypot(x, 2.0), lambda x: mp.hypot(x, 2), [-1e-9, 1.0, 20.0]),
    "arctan2": (lambda x: cr.arctan2(x, -2.0), lambda x: mp.atan2(x, -2), FAR),
    "logaddexp": (lambda x: cr.logaddexp(x, 0.0), lambda x: mp.log1p(mp.exp(x)), FAR),
    "logsumexp": (lambda x: cr.logsumexp([x, 0.0]), lambda x: mp.log1p(mp.exp(x)), FAR),
    "softmax": (lambda x: cr.softmax([x, 0.0])[0], lambda x: 1 / (1 + mp.exp(-x)), FAR),
    "log_softmax": (lambda x: cr.log_softmax([x, 0.0])[0], lambda x: -mp.log1p(mp.exp(-x)), FAR),
}


def exact(function, x, order):
    with mp.workdps(400):
        return float(mp.diff(function, mp.mpf(x), order, h=mp.mpf(10) ** -50 * abs(x)))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("kind", [float, np.array])
def test_value_and_two_slopes_against_mpmath(name, kind):
    ours, theirs, points = FUNCTIONS[name]
    for x in points:
        value, slope = cr.value_and_grad(ours)(kind(x))
        expected = [exact(theirs, x, order) for order in (0, 1, 1)]
        found = [value, slope, cr.jvp(ours, (kind(x),), (1.0,))[1]]
        if abs(x) > 1e-3:  # Near 0 a second slope may cross zero, and has no relative accuracy.
            expected.append(exact(theirs, x, 2))
            found.append(cr.hessian(ours)(kind(x)))
        np.testing.assert_allclose(found, expected, rtol=1e-11, err_msg=f"at {x}")


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "softplus", "softmax", "log_softmax"])
@pytest.mark.parametrize("x", [-30.0, -10.0, 10.0, 30.0])
def test_float32_tails(name, x):
    ours, theirs, _ = FUNCTIONS[name]
    found = cr.value_and_grad(ours)(np.array(x, np.float32))
    np.testing.assert_allclose(found, [exact(theirs, x, 0), exact(theirs, x, 1)], rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "x", "value", "slope"),
    [
        (cr.tanh, 800, 1, 0),
        (cr.sigmoid, -800, 0, 0),
        (cr.sigmoid, 800, 1, 0),
        (cr.softplus, 800, 800, 1),
        (cr.elu, 800, 800, 1),
        (cr.gelu, -np.inf, 0, 0),
        (cr.gelu, np.inf, np.inf, 1),
    ],
)
def test_beyond_overflow(function, x, value, slope):
    assert cr.value_and_grad(function)(np.array(x, float)) == (value, slope)
    assert cr.hessian(function)(np.array(x, float)) == 0


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if "softmax" not in name])
def test_compiled_values_keep_that_accuracy(name):
    ours, theirs, points = FUNCTIONS[name]
    v = cr.Value(points[0])
    step = cr.compile(lambda: ours(v), params=[v])
    for v.data in points:
        expected = [exact(theirs, v.data, order) for order in (0, 1)]
        np.testing.assert_allclose([step(), v.grad], expected, rtol=1e-11)
