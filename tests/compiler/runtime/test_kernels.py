"""Each kernel against NumPy, at the sizes where lines and blocks run out."""

import itertools

import numpy as np
import pytest

import chainrule as cr
from chainrule.autograd.ops import TABLE, arrays, learning, windows
from chainrule.compiler.lower import thresholds
from chainrule.compiler.runtime import element_kernels
from chainrule.compiler.runtime.arithmetic import ONE_AT_A_TIME, PAIRS
from chainrule.compiler.trace import indexing
from tests.compiler.bare import in_machine, program_of

SIZES = [1, 2, 3, 4, 5, 8, 15, 16, 17, 33]


@pytest.fixture(params=[np.float32, np.float64])
def numbers(request):
    """Small whole numbers, so that sums are exact in any order."""
    random = np.random.default_rng(0)
    return lambda *shape: random.integers(-4, 5, shape).astype(request.param)


def check(function, *inputs, reference=None):
    """The result is NumPy's, and the machine never leaves for Python."""
    with np.errstate(all="ignore"):
        expected = np.asarray((reference or function)(*inputs), inputs[0].dtype)
    found = in_machine(function, *inputs)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, rtol=16 * np.finfo(found.dtype).eps)
    assert "call" not in [step.name for step in program_of(function, *inputs).instructions]


@pytest.mark.parametrize(
    "name, steps",
    [x for x in element_kernels.line_variants() if x[0] != "copy"]
    + [(name, (1,) * len(TABLE[name].rules)) for name in ONE_AT_A_TIME],
)
def test_arithmetic_with_each_operand_broadcast(name, steps, numbers):
    first, second = map(TABLE.get, PAIRS.get(name, (name, None)))
    op = (lambda a, b, c: second(first(a, b), c)) if second else first
    for count in 1, 7, 16, 85:
        check(op, *(numbers(3, count if step else 1) for step in steps))


def test_broadcasting_at_a_high_rank(numbers):
    check(lambda a, b: a * b - a, numbers(2, 1, 3, 1, 2, 1, 5), numbers(3, 1, 2, 1, 4, 5))
    check(lambda a, b: a[::-1, :, ::2] + b.T, numbers(4, 6, 9), numbers(5, 1, 4))
    check(lambda a: cr.exp(cr.broadcast_to(a, (4, 3, 5))), numbers(3, 1))


def test_copies_of_every_order_of_axes(numbers):
    for order in itertools.permutations(range(4)):
        check(lambda x, order=order: x.transpose(order), numbers(3, 17, 2, 5))
    check(lambda x: x.transpose(5, 0, 3, 1, 4, 2)[:, ::-1, :, 1:], numbers(2, 3, 4, 2, 3, 5))
    for rows, columns in itertools.product(SIZES, repeat=2):
        check(lambda x: x.T, numbers(rows, columns))


@pytest.mark.parametrize("name", ["sum", "max", "min", "prod"])
def test_reductions(name, numbers):
    shapes = [*itertools.product([1, 3, 16, 35], [*SIZES, 70, 300, 1029]), (3, 4, 5), (2, 3, 2, 19)]
    for shape in shapes:
        x = numbers(*shape)
        x = np.where(x < 0, -1, 1).astype(x.dtype) if name == "prod" else x
        for axis in 0, -1, None, *[1, (0, 2)] * (len(shape) > 2):
            check(lambda x, axis=axis: getattr(x, name)(axis), x)


@pytest.mark.parametrize("name", ["sum", "max", "min"])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_a_reduction_sees_a_special_number_in_any_place(name, special, numbers):
    for count in 5, 37, 300:
        x = numbers(count, count)
        np.fill_diagonal(x[1:], special)
        for axis in 0, 1:
            check(lambda x, axis=axis: getattr(x, name)(axis), x)


def test_a_long_sum_keeps_its_digits():
    x = np.full(3_000_001, 0.1, np.float32)
    assert in_machine(lambda x: x.sum(), x) == pytest.approx(x.sum(dtype=float), rel=2e-7)


def test_products_of_every_width(numbers, monkeypatch):
    monkeypatch.setattr(thresholds, "SMALL_PRODUCT", 2**30)
    for columns in [*range(1, 36), *range(39, 150, 8), 48, 64, 80, 96, 128, 144]:
        for rows, inner in (1, 3), (2, 1), (7, 5), (17, 2):
            inputs = numbers(rows, inner), numbers(inner, columns), numbers(columns)
            check(lambda a, b, c: a @ b + c, *inputs)


@pytest.mark.parametrize(
    "left, right",
    [
        ((2, 3, 5, 4), (2, 3, 4, 19)),
        ((2, 1, 5, 4), (3, 4, 7)),
        ((6, 5, 4), (4, 7)),
        ((6, 5, 4), (1, 1, 4, 7)),
        ((5, 4), (6, 4, 7)),
        ((6, 5, 4), (6, 4, 1)),
        ((6, 1, 4), (6, 4, 1)),
        ((4,), (6, 4, 7)),
        ((6, 5, 4), (4,)),
        ((4,), (4,)),
        ((20, 4), (4, 2)),
    ],
)
def test_batches_of_products(left, right, numbers):
    a, b = numbers(*left), numbers(*right)
    check(lambda a, b: a @ b, a, b)
    check(lambda a, b: cr.flip(a) @ cr.flip(b), a, b)
    check(lambda a, b: a.T @ b.T, a.T.copy(), b.T.copy())
    check(lambda a, b, c: c + a @ b, a, b, numbers(*(a @ b).shape))
    for axes in range((a @ b).ndim):
        check(lambda a, b, axes=axes: (a @ b).sum(tuple(range(axes + 1))), a, b)


@pytest.mark.parametrize(
    "formula",
    ["bhid,bhjd->bhij", "bij,jd->dbi", "i,j->ji", "bij,bij->b", "hij,d->j", "bij->jb", "i,i->"],
)
def test_einsum(formula, numbers):
    sizes = {"b": 2, "h": 3, "i": 5, "j": 17, "d": 4}
    inputs = [numbers(*map(sizes.get, term)) for term in formula.split("->")[0].split(",")]
    check(lambda *inputs: cr.einsum(formula, *inputs), *inputs)


@pytest.mark.parametrize("row", [(), (1,), (3,), (16,), (2, 19)])
def test_take_and_put_ignore_rows_that_do_not_exist(row, numbers):
    wild = [-1, 4, 1e9, -1e18, 1e300, np.inf, -np.inf, np.nan]
    positions, table = np.array([3, 0, 3, 3, *wild]), numbers(4, *row)
    rows = numbers(len(positions), *row)
    expected = np.concatenate([table[[3, 0, 3, 3]], 0 * rows[4:]])
    check(indexing.take, table, positions, reference=lambda *_: expected)
    expected = np.stack([rows[1], 0 * rows[1], 0 * rows[1], rows[0] + rows[2] + rows[3]])
    check(lambda x, at: indexing.put(x, at, size=4), rows, positions, reference=lambda *_: expected)


@pytest.mark.parametrize("wrong", [-1, 5, 0.5, 1e30, np.nan])
def test_a_lookup_raises_the_eager_error(wrong, numbers):
    table = numbers(5, 3)
    indices = np.array([[4, 0], [4, 2]], table.dtype)
    check(learning.lookup, table, indices)
    indices[1, 1] = wrong
    with pytest.raises(IndexError) as eager:
        learning.lookup(table, indices)
    with pytest.raises(IndexError) as compiled:
        in_machine(learning.lookup, table, indices)
    assert str(compiled.value) == str(eager.value)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_joining(axis, numbers):
    a, b = numbers(3, 5, 19), numbers(19, 5, 3)
    check(lambda a, b: cr.stack([a, b.T, a], axis), a, b)
    check(lambda a, b: cr.concatenate([a, b.T, a[arrays.along(axis, slice(0))], a], axis), a, b)


@pytest.mark.parametrize(
    "keys",
    [
        [np.s_[:, :7], np.s_[:, 7:]],
        [np.s_[:, :7], np.s_[:, 5:-2]],
        [np.s_[1:, ::2], np.s_[::-1, ::-3], np.s_[2, :], np.s_[:0, :]],
        [np.s_[None, ..., 3], np.s_[1, 2]],
        [(np.array([[0, -1], [0, 0]]),), (slice(2),)],
        [(np.array([0, 5, 0]), np.array([1, -1, 1]))],
        [(slice(None), np.array([1, 1]))],
        [(np.arange(6) % 2 == 0,)],
    ],
)
def test_indexing_and_scattering(keys, numbers):
    x = numbers(6, 20)
    keys = [key for key in keys if x[key].size]
    for key in keys:
        check(lambda x, key=key: x[key], x)
    pieces = [numbers(*x[key].shape) for key in keys]
    check(lambda *pieces: arrays.scatter(*pieces, keys=keys, shape=x.shape), *pieces)


@pytest.mark.parametrize("padding", [(0, 0), (1, 2)])
@pytest.mark.parametrize("stride", [(1, 1), (2, 2), (1, 3), (4, 1)])
@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 2)])
def test_windows(size, stride, padding, numbers):
    slide = {"stride": stride, "padding": padding}
    for x in numbers(1, 1, 4, 4), numbers(5, 2, 7, 6):
        check(lambda x: windows.unfold(x, size=size, **slide), x)
        pieces = numbers(*windows.unfold(x, size=size, **slide).shape)
        check(lambda pieces, shape=x.shape: windows.fold(pieces, shape=shape, **slide), pieces)
        check(lambda x: windows.max_pool2d(x, size=size, stride=stride), x)


@pytest.mark.parametrize("exponent", np.arange(-4, 4.5, 0.5).tolist())
def test_small_powers(exponent, numbers):
    info = np.finfo(numbers(1).dtype)
    sizes = np.array([0, 0.3, 1, 7, info.max**0.2, info.max**-0.2, np.inf, np.nan], info.dtype)
    x = np.append(sizes, -sizes)
    # NumPy has shortcuts for one exponent, whose results at −∞ depend on its version.
    check(lambda x: x**exponent, x, reference=lambda x: np.power(x, np.full_like(x, exponent)))


def test_a_product_that_is_added_to_a_scatter_counts_once(numbers):
    keys = [np.s_[1:, :], np.s_[:, :]]

    def function(x, a, b):
        return arrays.scatter(x, a @ b, keys=keys, shape=(7, 9))

    check(function, numbers(6, 9), numbers(7, 3), numbers(3, 9))


def test_conversions(numbers):
    for count in SIZES:
        whole = np.arange(-count, count, 2) * (2**40 + 1)
        found = in_machine(lambda x: x.builder.view(x, numbers(1).dtype), whole)
        np.testing.assert_array_equal(found, whole.astype(found.dtype))
        x = numbers(count) / 3
        other = np.float32 if x.dtype == np.float64 else np.float64
        np.testing.assert_array_equal(
            in_machine(lambda x, to=other: x.astype(to), x), x.astype(other)
        )
