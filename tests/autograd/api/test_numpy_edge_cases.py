"""NumPy's functions on nodes give NumPy's results on awkward arguments, and true gradients."""

import math

import numpy as np
import pytest
from scipy import special

import chainrule as cr
from chainrule import expressions
from tests.compiler.agreement import assert_agrees

CALLS = {
    "take": lambda x: np.take(x, [0, -1, 0]),
    "take one": lambda x: np.take(x, 0, axis=-1),
    "take booleans": lambda x: np.take(x, [True, False]),
    "take clipped": lambda x: np.take(x, [-4, 9], axis=0, mode="clip"),
    "take nothing": lambda x: np.take(x, [], axis=0),
    "take_along_axis": lambda x: np.take_along_axis(x, np.array([0, 0]), None),
    "tile": lambda x: np.tile(x, (2, 0, 1)),
    "tile twice": lambda x: np.tile(x, 2),
    "repeat": lambda x: x.repeat(2),
    "repeat along": lambda x: np.repeat(x, 3, axis=-1),
    "roll": lambda x: np.roll(x, -7),
    "roll along": lambda x: np.roll(x, (1, 1), axis=0),
    "moveaxis": lambda x: np.moveaxis(x, [0, 1], [-1, 0]),
    "tril": lambda x: np.tril(x, 1),
    "triu": lambda x: np.triu(x, k=-1),
    "diff": lambda x: np.diff(x, 4, axis=0),
    "diff with ends": lambda x: np.diff(x, prepend=0, append=x),
    "sort": np.sort,
    "sort all": lambda x: np.sort(x, axis=None, kind="stable"),
    "cumprod": np.cumprod,
    "cumprod along": lambda x: x.cumprod(-1),
    "tensordot": lambda x: np.tensordot(x, x, 0),
    "tensordot along": lambda x: np.tensordot(x, x, (-1, -1)),
}


@pytest.mark.parametrize("shape", [(), (0,), (1,), (4,), (2, 0), (2, 3), (3, 1, 2)])
@pytest.mark.parametrize("name", CALLS)
def test_every_shape_gives_numpys_result_or_an_error(name, shape):
    array = np.asarray(np.random.default_rng(0).normal(size=shape))
    x = cr.Tensor(array)
    try:
        expected = CALLS[name](array)
    except (ValueError, IndexError, TypeError):
        with pytest.raises((ValueError, IndexError)):
            CALLS[name](x)
        return
    result = CALLS[name](x)
    np.testing.assert_allclose(result.data, expected, strict=True)
    result.sum().backward()
    assert x.grad.shape == shape


def test_scipys_erf_and_arrays_of_values_record():
    v = cr.Value(0.5)
    (special.erf(v) + np.arctan(np.array([v]))[0]).backward()
    assert v.grad == pytest.approx(2 / math.sqrt(math.pi) * math.exp(-0.25) + 0.8)


def test_typed_expressions_have_the_new_functions():
    result = expressions.parse("atan(x) + hypot(x, 4) + log2(8)").build({"x": 3.0})
    assert result.data == pytest.approx(math.atan(3) + 8)


@pytest.mark.parametrize(
    ("function", "x", "gradient"),
    [
        (lambda x: cr.sort(x) @ [1.0, 2.0, 3.0], [5, 1, 5], [2, 1, 3]),
        (lambda x: cr.sort(x.sqrt())[1], [4, -1, 0], [0.25, 0, 0]),
        (lambda x: cr.tril(x.log()).sum(), [[1, 0], [2, 4]], [[1, 0], [0.5, 0.25]]),
        (lambda x: x.cumprod()[1], [2, 3, np.inf], [3, 2, 0]),
        (lambda x: x.cumprod().sum(), [2, 0, 3, 0], [1, 8, 0, 0]),
        (lambda x: cr.hypot(x[0], x[1]), [0, 0], [0, 0]),
        (lambda x: cr.hypot(x[0], x[1]), [3e300, 4e300], [0.6, 0.8]),
        (lambda x: cr.arcsin(x).sum(), [1, -1], [np.inf, np.inf]),
        (lambda x: cr.where(x < 1, x.arccos(), x).sum(), [1, 5], [1, 1]),
        (lambda x: cr.logaddexp(cr.logaddexp(*(x - np.inf)), x[0]), [1, 2], [1, 0]),
        (lambda x: cr.slogdet(x)[1][1], [[[0]], [[-4]]], [[[0]], [[-0.25]]]),
    ],
)
def test_gradients_at_ties_zeros_and_ends(function, x, gradient):
    x = np.array(x, float)
    np.testing.assert_allclose(cr.grad(function)(x), gradient)
    tangent = cr.jvp(function, (x,), (np.ones_like(x),))[1]
    np.testing.assert_allclose(tangent, np.sum(gradient))


def test_a_compiled_step_takes_new_indices_and_sorts_new_data():
    w = cr.Tensor([[1.0, -2.0, 3.0], [0.5, 4.0, -1.0]])

    def loss(x, i):
        picked = np.take_along_axis(w, i[:, None], 1) * cr.take(w, i + 3, axis=1, mode="wrap")
        return picked.sum() + (np.sort(w * x)[:, 0] * np.sort(x)[0]).sum() * i.cumprod()[-1]

    batches = [
        (np.array([1.0, 2, 3]), np.array([1, 2])),
        (np.array([3.0, -1, -2]), np.array([2, 2])),
    ]
    assert assert_agrees(loss, [w], *batches).compilations == 1
