"""The machine's own exp, log and their relatives, against mpmath and NumPy."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special

from chainrule.autograd.ops import TABLE
from chainrule.compiler.lower import thresholds
from tests.compiler.bare import in_machine

#: The exact function, NumPy's or SciPy's, and the error allowed in units in the last place.
FUNCTIONS = {
    "exp": (mpmath.exp, np.exp, 1.5),
    "expm1": (mpmath.expm1, np.expm1, 2.5),
    "log": (mpmath.log, np.log, 1.5),
    "log1p": (mpmath.log1p, np.log1p, 2),
    "tanh": (mpmath.tanh, np.tanh, 3),
    "sigmoid": (lambda x: 1 / (1 + mpmath.exp(-x)), TABLE["sigmoid"].forward, 3),
    "sech_squared": (lambda x: mpmath.sech(x) ** 2, lambda x: np.cosh(x) ** -2.0, 4),
    "erf": (mpmath.erf, special.erf, 4),
    "normal_cdf": (mpmath.ncdf, special.ndtr, 8),
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(autouse=True)
def never_by_numpy(monkeypatch):
    monkeypatch.setattr(thresholds, "BY_NUMPY", {})


def points(dtype, count):
    """Every magnitude, the usual range, and where results overflow or become subnormal."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    low, high = math.log(info.smallest_subnormal), math.log(info.max)
    sizes = [
        np.exp(random.uniform(low, high, count)),
        *(random.uniform(0, top, count) for top in (1, 4, 40, -low)),
        1 + random.normal(size=count) * 1e-3,
        *(random.normal(edge, 1, count // 4) for edge in (low, high, low / 2, (-2 * low) ** 0.5)),
    ]
    return np.concatenate([*sizes, *map(np.negative, sizes)]).astype(dtype)


def units_off(found, exact, dtype):
    spacing = np.spacing(np.abs(np.array(exact, float)).astype(dtype)).tolist()
    return np.array([float(abs(a - b) / c) for a, b, c in zip(found, exact, spacing, strict=True)])


@each_function
@each_dtype
def test_a_few_units_in_the_last_place(name, dtype):
    exact, usual, allowed = FUNCTIONS[name]
    x = points(dtype, 150)
    with np.errstate(all="ignore"):
        # Eager code's 1 / (1 + exp(−x)) is 0 once exp overflows, and so is ours.
        x = x[np.isfinite(usual(x)) & ((name != "sigmoid") | (usual(x) > 0))]
    x = x if name.startswith("log") else x[abs(x) < 1e4]
    with mpmath.workdps(40):
        expected = [exact(mpmath.mpf(each)) for each in x.tolist()]
        errors = units_off(in_machine(TABLE[name], x).tolist(), expected, dtype)
    assert errors.max() <= allowed, x[errors.argmax()]


@each_function
def test_float32_all_along_the_number_line(name):
    _, usual, allowed = FUNCTIONS[name]
    x = np.arange(0, 2**32, 4099, dtype=np.int64).astype(np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        found, exact = in_machine(TABLE[name], x), usual(x.astype(float))
        rounded = exact.astype(np.float32)
        errors = abs(found - exact) / np.spacing(abs(rounded))
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    assert errors[finite & ((name != "sigmoid") | (x > -88.7))].max() <= allowed


@each_function
@each_dtype
def test_zeros_subnormals_infinities_and_nan(name, dtype):
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.smallest_normal, info.max, np.inf], dtype)
    x = np.concatenate([sizes, -sizes, np.array([np.nan, -1e4, 1e4], dtype)])
    x = np.append(x, np.array([1, -1], dtype)) if name.startswith("log") else x
    with np.errstate(all="ignore"):
        found, expected = in_machine(TABLE[name], x), FUNCTIONS[name][1](x)
    np.testing.assert_allclose(found, expected, rtol=2 * info.eps)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


@each_dtype
@pytest.mark.parametrize("name", ["exp", "expm1"])
def test_overflow_begins_at_the_same_number(name, dtype):
    edge = np.log(np.finfo(dtype).max)
    x = edge + np.spacing(edge) * np.arange(-8, 9, dtype=dtype)
    with np.errstate(over="ignore"):
        assert (np.isinf(in_machine(TABLE[name], x)) == np.isinf(FUNCTIONS[name][1](x))).all()
