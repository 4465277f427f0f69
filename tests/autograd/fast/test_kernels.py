"""Each kernel equals its op's forward function, on any shape and any layout in memory."""

import math

import numpy as np
import pytest

from chainrule.autograd.fast.reducing import add_up
from chainrule.autograd.ops import TABLE, windows
from chainrule.autograd.ops.shapes import unbroadcast

LENGTHS = [0, 1, 1, 2, 3, 8, 33, 70]


def shape(random, least=0):
    return tuple(random.choice(LENGTHS, random.integers(least, 4)).tolist())


def array(random, shape, dtype):
    """Small whole numbers, so that every order of adding gives the same sum."""
    order = random.permutation(len(shape)) if random.random() < 0.3 else np.arange(len(shape))
    x = np.array(random.integers(-3, 4, [shape[i] for i in order]), dtype)
    if x.size and random.random() < 0.3:
        x.flat[random.integers(x.size)] = random.choice([math.inf, -math.inf, math.nan])
    x = x.transpose(np.argsort(order))
    if x.ndim and x.size and random.random() < 0.2:
        x = x[::-1] if random.random() < 0.5 else np.broadcast_to(x[:1], shape)
    x.flags.writeable = False
    return x


def axes(random, ndim):
    some = [i - ndim * int(random.integers(2)) for i in range(ndim) if random.random() < 0.5]
    return some[0] if len(some) == 1 else tuple(some) if random.random() < 0.8 else None


def reduction(random, dtype):
    x = array(random, shape(random), dtype)
    return [x], {"axis": axes(random, x.ndim), "keepdims": random.random() < 0.5}


def unary(random, dtype):
    return [array(random, shape(random), dtype)], {}


def power(random, dtype):
    return [array(random, shape(random), dtype), float(random.integers(-4, 8))], {}


def matmul(random, dtype):
    a = array(random, shape(random, 1), dtype)
    batch = a.shape[:-2] if random.random() < 0.5 else ()
    return [a, array(random, (*batch, a.shape[-1], *shape(random)[:1]), dtype)], {}


def linear(random, dtype):
    x, units = array(random, shape(random, 1), dtype), int(random.choice(LENGTHS))
    bias = array(random, (units,)[: random.integers(2)], dtype)
    return [x, array(random, (units, x.shape[-1]), dtype), bias], {}


def rows(random, count):
    return (np.array(random.integers(-count, count, shape(random)[:2])),)


def index(random, dtype):
    x = array(random, (5, *shape(random)[:2]), dtype)
    return [x], {"key": rows(random, 5)}


def scatter(random, dtype):
    whole = (int(random.choice([1, 5, 200])), *shape(random)[:1])
    keys = [rows(random, whole[0]) for _ in range(random.integers(1, 4))]
    pieces = [array(random, key[0].shape + whole[1:], dtype) for key in keys]
    return pieces, {"keys": keys, "shape": whole}


DRAWS = {
    **dict.fromkeys(["sum", "mean", "max"], reduction),
    **dict.fromkeys(["relu", "sigmoid", "sech_squared", "normal_cdf"], unary),
    **{draw.__name__: draw for draw in (power, matmul, linear, index, scatter)},
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", DRAWS)
@np.errstate(all="ignore")
def test_random_operands(name, dtype):
    op, random = TABLE[name], np.random.default_rng(0)
    for _ in range(150):
        values, options = DRAWS[name](random, dtype)
        try:
            expected = op.forward(*values, **options)
        except ValueError:
            with pytest.raises(ValueError):
                op.kernel(*values, **options)
        else:
            np.testing.assert_allclose(op.kernel(*values, **options), expected, 1e-6, strict=True)


@np.errstate(all="ignore")
def test_sums_inside_rules():
    random = np.random.default_rng(0)
    for _ in range(300):
        [x], options = reduction(random, np.float32)
        np.testing.assert_array_equal(add_up(x, **options), x.sum(**options), strict=True)
        if x.ndim:
            np.testing.assert_array_equal(unbroadcast(x, x.shape[1:]), x.sum(0), strict=True)


@pytest.mark.parametrize("seed", range(40))
def test_the_gradient_of_a_convolutions_images_equals_the_plain_one(seed):
    rng = np.random.default_rng(seed)
    count, channels, filters, rows, columns = map(int, rng.integers(1, 5, 5))
    padding = tuple(map(int, rng.integers(0, 3, 2)))
    shape = count, channels, rows + int(rng.integers(3)), columns + int(rng.integers(3))
    weight = rng.normal(size=(filters + 1, channels, rows, columns))
    places = windows.positions(shape, (rows, columns), (1, 1), padding)
    arguments = rng.normal(size=(count, filters + 1, *places)), weight, shape, (1, 1), padding
    op = windows.conv2d_transpose
    np.testing.assert_allclose(op.kernel(*arguments), op.forward(*arguments), atol=1e-12)
