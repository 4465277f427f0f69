"""Every op, compiled, against the same op run eagerly."""

import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chainrule as cr
from chainrule import nn, testing
from chainrule.autograd.ops import TABLE, Elementwise
from chainrule.compiler.lower import thresholds
from tests.catalogue import CASES
from tests.compiler.agreement import assert_agrees

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 800.0, -800.0, math.inf, -math.inf, math.nan]
ELEMENTWISE = [op for op in TABLE.values() if isinstance(op, Elementwise) and not op.each]


def weighted(result):
    """One number that depends on every element, each in its own way."""
    weights = np.cos(np.arange(result.size, dtype=result.dtype)).reshape(result.shape)
    return (result * weights).sum()


def check_case(case, function, dtype=np.float64, tolerance=1e-10):
    inputs = [cr.Tensor(array) for array in case.sample(0, dtype)]
    closeness = {"tolerance": tolerance, "floor": tolerance / 100}
    step = assert_agrees(lambda: function(*inputs), inputs, **closeness)
    for tensor, array in zip(inputs, case.sample(1, dtype), strict=True):
        tensor.data = array
    assert_agrees(lambda: function(*inputs), inputs, step=step, **closeness)
    assert step.compilations == 1


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_catalogue(case):
    check_case(case, lambda *inputs: weighted(case.call(*inputs)))


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_catalogue_in_float32_and_by_the_paths_for_large_arrays(case, monkeypatch):
    for name, size in {"TILE": 2, "LARGE": 1, "SMALL_PRODUCT": 1, "LONG_ROW": 0}.items():
        monkeypatch.setattr(thresholds, name, size)
    monkeypatch.setattr(thresholds, "BY_NUMPY", dict.fromkeys([*thresholds.BY_NUMPY, "exp"], 1))
    check_case(case, lambda *inputs: weighted(case.call(*inputs)), np.float32, 2e-4)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_catalogue_to_second_order(case):
    def penalty(*inputs):
        slopes = cr.grad(lambda *xs: weighted(case.call(*xs) ** 2), range(len(inputs)))(*inputs)
        return sum(weighted(slope * x) for slope, x in zip(slopes, inputs, strict=True))

    check_case(case, penalty, tolerance=1e-8)


@settings(max_examples=100)
@given(testing.expressions(3, max_steps=20), st.tuples(*[testing.values()] * 3))
def test_random_scalar_programs(expression, inputs):
    a, b, c = inputs
    batches = [(c.data,), (0.75,)]
    assert_agrees(lambda x: expression(a, b, x) + a, [a, b], *batches, tolerance=1e-7, floor=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_sums_of_values_that_share_their_terms_and_their_partial_results(seed):
    """Additions keep their order on the tape, so the loss is the same to the last bit."""
    weights = [cr.Value(x) for x in np.random.default_rng(seed).normal(size=6).tolist()]
    plans = np.random.default_rng(seed).integers(0, 1000, (40, 9, 3)).tolist()

    def function():
        pool = list(weights)
        for plan in plans:
            total = pool[plan[0][0] % len(pool)]
            for a, b, how in plan[: 1 + plan[0][1] % 9 if seed % 2 else 3]:
                term = pool[a % len(pool)] * weights[b % 6] if how % 3 else pool[a % len(pool)]
                total = total + term if how % 2 else term + total
                pool += [total] * (how % 11 == 0) + [term] * (how % 13 == 0)
            pool.append(total * 0.25 if how % 5 else total)
        return sum(pool[-20:])

    assert assert_agrees(function, weights)() == function().data


REARRANGEMENTS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: cr.flip(x),
    lambda x: x.ravel()[::2],
    lambda x: x.ravel()[[0, -1, 0]],
    lambda x: x[None].max(axis=-1),
    lambda x: x[None].mean(axis=0, keepdims=True),
    lambda x: cr.stack([x, 2 * x], axis=-1).softmax(),
    lambda x: cr.pad(x[None], 1),
    lambda x: x.reshape(1, -1).T @ x.reshape(1, -1),
    lambda x: x.cumsum(),
]


@settings(max_examples=100)
@given(
    testing.expressions(2),
    st.tuples(*testing.broadcastable_tensors(2)),
    st.lists(st.sampled_from(REARRANGEMENTS), max_size=2),
    testing.expressions(2, max_steps=4),
)
def test_random_tensor_programs(first, inputs, rearrangements, second):
    def function():
        h = first(*inputs)
        for rearrange in rearrangements:
            h = rearrange(h)
        return weighted(second(h, inputs[0].sum()))

    assert_agrees(function, list(inputs), tolerance=1e-7, floor=1e-9)


@pytest.mark.parametrize("op", ELEMENTWISE, ids=repr)
@pytest.mark.parametrize("kind", ["Value", "float64", "float32"])
def test_ieee_results_kinks_and_zero_factors(op, kind):
    """Each op on each mix of awkward numbers, with an upstream gradient of 1, 0 and inf."""
    numbers = SPECIAL if len(op.rules) < 3 else [0.0, 1.0, math.inf, math.nan]
    make = cr.Value if kind == "Value" else lambda x: cr.Tensor(np.array([x], kind))
    inputs = [make(1.0) for _ in op.rules]

    def function(upstream):
        return op(*inputs) * upstream

    step = cr.compile(function, params=inputs)
    for point in itertools.product(numbers, repeat=len(inputs)):
        for node, number in zip(inputs, point, strict=True):
            node.data = number if kind == "Value" else [number]
        upstreams = [(1.0,), (0.0,), (math.inf,)] if len(inputs) == 1 else [(1.0,)]
        tolerance = 1e-5 if kind == "float32" else 1e-12
        assert_agrees(function, inputs, *upstreams, step=step, tolerance=tolerance)
    assert step.compilations == 1


def test_an_unused_branch_poisons_nothing():
    x = cr.Tensor([-9.0, 4.0])
    cr.compile(lambda: cr.where(x > 0, x.sqrt(), 2 * x).sum(), params=[x])()
    assert x.grad.tolist() == [2.0, 0.25]
    v = cr.Value(-1.0)
    cr.compile(lambda: v.relu().sqrt(), params=[v])()
    assert v.grad == 0.0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_arrays_in_every_layout(dtype):
    random, shapes = np.random.default_rng(0), [(90, 130), (130,), (130, 90)]
    a, b, c = (cr.Tensor(random.normal(size=shape).astype(dtype)) for shape in shapes)

    def function():
        h = (a * b + c.T).tanh() * a[::-1] - a.max(axis=1, keepdims=True)
        joined = cr.concatenate([h, (h @ c).relu() / 9], axis=1)
        return weighted(joined.softmax(axis=0)) + (joined[:, ::2] ** 2).mean() + h[[3, 3, 7]].std()

    assert_agrees(function, [a, b, c], tolerance=1e-4 if dtype is np.float32 else 1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_of_every_awkward_size(dtype):
    """The machine works in blocks of 4 rows and 8 or 16 columns."""
    random = np.random.default_rng(0)
    for rows, inner, columns in itertools.product([1, 4, 7, 18], [1, 5], [1, 2, 8, 16, 35]):
        shapes = [(rows, inner), (inner, columns)]
        a, b = (cr.Tensor(random.normal(size=shape).astype(dtype)) for shape in shapes)

        def function(a=a, b=b):
            return weighted((a @ b).tanh() + a[::-1] @ b[:, ::-1])

        assert_agrees(function, [a, b], tolerance=1e-4 if dtype is np.float32 else 1e-11)


def test_empty_arrays():
    w = cr.Tensor(np.ones((3, 2)))
    batches = [(np.ones((0, 3)),), (np.ones((2, 3)),)]
    assert_agrees(lambda x: (x @ w).exp().sum() + w[:0].sum() + w.sum(), [w], *batches)
    assert_agrees(lambda x: (x @ w).sum(), [w], *batches)


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 3)])
def test_empty_lookups_joins_and_products(shape):
    table, none = nn.Embedding(4, 3), np.zeros(shape, int)

    def function(labels):
        w = table.weight
        picked = [table(none), table(labels), w[none], w[labels], w[:, :0][labels.size :]]
        products = [w[:, :0] @ w[:0], cr.einsum("ij,jk->ik", w[:, :0], w[:0]), w[None][:0] @ w.T]
        joined = cr.concatenate([w[:0], w, w[:0]]).exp()
        return sum(x.sum(0).sum() for x in [*picked, *products, joined])

    assert_agrees(function, [table.weight], (none,))


@pytest.mark.parametrize(
    "pick",
    [lambda w, i: w[i], lambda w, i: w[i, :], lambda w, i: w[i, ...], lambda w, i: w.T[:, i]],
)
def test_repeated_negative_and_stray_indices(pick):
    w = cr.Tensor(np.arange(15.0).reshape(5, 3))
    batches = [(np.array(rows),) for rows in ([[0, 4], [4, 4]], [[-1, -5], [4, 0]])]
    step = assert_agrees(lambda rows: weighted(pick(w, rows) ** 2), [w], *batches)
    for stray in 5, -6, 2**40, -(2**62):
        with pytest.raises(IndexError, match=f"index {stray} is out of bounds"):
            step(np.array([[0, 1], [stray, 2]]))
    assert step.compilations == 1


def test_arguments_that_are_strided_or_were_pickled():
    w, x = cr.Tensor(np.arange(6.0).reshape(2, 3)), np.arange(24.0).reshape(4, 6)
    arrays = x[:2, :3], x[::-2, ::2], x.T[:2, :3], pickle.loads(pickle.dumps(x[2:, 3:]))
    assert assert_agrees(lambda x: weighted(w * x), [w], *zip(arrays)).compilations == 1


def test_mixed_precision_and_values_among_tensors():
    single, double = cr.Tensor(np.float32([1, 2, 3])), cr.Tensor([0.5, -1.0, 2.0])
    a, b = cr.Value(0.3), cr.Value(-2.0)

    def function():
        scaled = single * (a * b).tanh() + a
        return (scaled * double).sum() * b + cr.stack([a, a * a, 2.0]) @ double + scaled[1]

    assert_agrees(function, [single, double, a, b], tolerance=1e-6)


def test_a_singular_matrix_raises_as_it_does_eagerly():
    w = cr.Tensor([1.0, 2.0])
    step = cr.compile(lambda a: cr.solve(a, w).sum(), params=[w])
    assert step(np.eye(2)) == 3.0
    with pytest.raises(np.linalg.LinAlgError):
        step(np.ones((2, 2)))


class TestDefineOp:
    def test_elementwise(self):
        swish = cr.define_op(
            "swish",
            lambda x, k: x / (1 + np.exp(-k * x)),
            [
                lambda x, k, y: k * y + cr.sigmoid(k * x) * (1 - k * y),
                lambda x, k, y: y * (x - y),
            ],
        )
        x, k, v = cr.Tensor([-1.0, 0.0, 2.0]), cr.Value(1.5), cr.Value(0.7)
        assert_agrees(lambda: weighted(swish(x, k)) + swish(v, k) * swish(v, 2), [x, k, v])

    def test_with_vjps(self):
        def forward(z):
            e = np.exp(z - z.max(axis=-1, keepdims=True))
            return e / e.sum(axis=-1, keepdims=True)

        op = cr.define_op(
            "own_softmax", forward, vjps=lambda g, z, y: y * (g - (g * y).sum(-1, keepdims=True))
        )
        z = cr.Tensor(np.arange(6.0).reshape(2, 3) ** 0.5)
        assert_agrees(lambda: weighted(op(z)), [z])

    def test_its_own_rule_is_the_one_that_runs(self):
        straight_through = cr.define_op("straight_through", cr.sign, lambda x, y: 1.0)
        x = cr.Value(-3.0)
        assert cr.compile(lambda: straight_through(x) * 5, params=[x])() == -5.0
        assert x.grad == 5.0

    def test_a_built_in_name_does_not_make_it_the_built_in_op(self):
        impostor = cr.define_op("exp", lambda x: 3 * x, lambda x, y: 3.0)
        x, t = cr.Value(2.0), cr.Tensor([2.0])
        assert cr.compile(lambda: impostor(x) + impostor(t).sum(), params=[x, t])() == 12.0

    @pytest.mark.parametrize("make", [cr.Value, cr.Tensor])
    @pytest.mark.parametrize(
        "forward, partial",
        [
            (lambda x: np.vectorize(math.erf)(x), lambda x, y: x),
            (lambda x: x if x > 0 else -x, lambda x, y: x),
            (lambda x: x * x, lambda x, y: np.floor(x)),
        ],
    )
    def test_one_that_cannot_be_traced_is_refused_by_name(self, make, forward, partial):
        op, x = cr.define_op("awkward", forward, partial), make(0.5)
        with pytest.raises(cr.CompileError, match="'awkward'"):
            cr.compile(lambda: op(x), params=[x])()

    def test_a_number_that_it_captured_is_watched(self):
        knobs = {"scale": 2.0}
        op = cr.define_op("scaled", lambda x: knobs["scale"] * x, lambda x, y: knobs["scale"])
        x = cr.Value(1.0)
        step = cr.compile(lambda: op(x), params=[x])
        assert step() == 2.0
        knobs["scale"] = 3.0
        assert (step(), x.grad) == (3.0, 3.0)
