"""The shortcuts for Tensors give the numbers and the graph that the plain engine gives."""

import itertools
import math
import operator
from contextlib import contextmanager

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chainrule as cr
from chainrule import nn
from chainrule.autograd import backward, modes
from chainrule.autograd.fast import reducing
from chainrule.autograd.graph import ancestors
from chainrule.autograd.ops import TABLE, learning, linalg
from tests.catalogue import CASES

both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@contextmanager
def plain_engine():
    with pytest.MonkeyPatch.context() as patch:
        for op in TABLE.values():
            patch.setattr(op, "kernel", op.forward)
        for module in linalg, learning:
            patch.setattr(module, "product", operator.matmul)
        patch.setattr(reducing, "_as_matrix", lambda *_: None)
        patch.setattr(backward, "tuned_sweep", lambda output, seed: None)
        modes.any_mode_on.append(None)
        try:
            yield
        finally:
            modes.any_mode_on.pop()


def outcome(function, arrays):
    """The shape of the graph, and the data and gradient of every node."""
    with np.errstate(all="raise"):
        out = function(*map(cr.Tensor, arrays))
        out.backward(np.linspace(1, 2, out.size).reshape(out.shape))
    nodes = ancestors([out])
    places = {node: place for place, node in enumerate(nodes)}
    shape = [(node.op, type(node), [places[x] for x in node.inputs]) for node in nodes]
    return shape, [x for node in nodes for x in (node.data, node.grad) if x is not None]


def assert_same(function, *arrays):
    fast = outcome(function, arrays)
    with plain_engine():
        plain = outcome(function, arrays)
    assert fast[0] == plain[0]
    tolerance = 2e-5 if any(array.dtype == np.float32 for array in arrays) else 1e-11
    for found, expected in zip(fast[1], plain[1], strict=True):
        scale = np.max(np.abs(expected), where=np.isfinite(expected), initial=1)
        np.testing.assert_allclose(found, expected, tolerance, tolerance * scale, strict=True)


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_catalogue(case):
    assert_same(case.call, *case.sample())


def convolved(images, weights, bias):
    return TABLE["conv2d"](
        images, weights.reshape(14, 14, 2, 2), bias, stride=(1, 1), padding=(1, 1)
    )


ROWS = np.random.default_rng(0).integers(-70, 70, (40, 3))
CLASSES = np.arange(70) % 64
#: Each takes a matrix of 70×64, which is large enough for every shortcut.
PROGRAMS = {
    "activations": lambda x: x.relu() * x.sigmoid() + x.tanh() * x.gelu() - x.exp(),
    "final sum": lambda x: (x * x + x.exp() * x.tanh() + x).sum(),
    "powers": lambda x: x**2 + x**3 - x**4.0 + 2**x + x**5 + (x + 9) ** -3,
    "numbers": lambda x: (1 - x) / 3 + np.float64(2) * x + True / (x * x + 1),
    "sums": lambda x: x.sum(1, keepdims=True) * x.mean(0) + x.reshape(70, 8, 8).mean(-1).sum(),
    "one long row": lambda x: (x.ravel() - x.mean()) * x.reshape(1, -1).max(1) + x[:1, :1],
    "channels": lambda x: x.reshape(5, 14, 64).T * x[0, :14, None] + x.reshape(64, 14, 5),
    "maxima": lambda x: x.max(1, keepdims=True) + x.reshape(70, 8, 8).max(-1) + x.max(0)[:8],
    "softmax": lambda x: x.softmax() * x.reshape(-1, 16).log_softmax().reshape(70, 64),
    "softmax down columns": lambda x: (3 * x).softmax(0) * x.T.softmax().T,
    "masks": lambda x: cr.where(np.tri(70, 64, dtype=bool), 5 * x, -math.inf).softmax(),
    "batches": lambda x: (y := x.reshape(5, 14, 64)) @ y.swapaxes(1, 2) @ (y @ x.T),
    "thin products": lambda x: x[:, :1] @ x[:1] + x[:, :1] @ x[:1, :1],
    "rows": lambda x: x[ROWS] * x[ROWS[:, 0]][:, None] + x[ROWS[0]],
    "rows of a long table": lambda x: x.reshape(-1, 2)[ROWS] + x.ravel()[ROWS][..., None],
    "rows and slices": lambda x: x[ROWS[:, 0]] + x[:40] + x[30:, ::-1],
    "parts": lambda x: math.prod(cr.split(x, 4, 1)) + (y := -x)[:, :16] * y[:, 16:32],
    "parts that overlap": lambda x: x[:, :32] * x[:, 16:48] * x[:, 32:] + x[()][:, :1],
    "parts of two axes": lambda x: x[:35].sum() * x[:, 35:].sum() + x[:35, :32] * x[35:, 32:],
    "embedding": lambda x: TABLE["lookup"](x, abs(ROWS) % 70),
    "linear": lambda x: TABLE["linear"](x.reshape(5, 14, 64), x[:9], x[9, :9]),
    "layer norm": nn.LayerNorm(64, elementwise_affine=False),
    "convolution": lambda x: convolved(x.reshape(5, 14, 8, 8), x[:14, :56], x[20, :14]),
    "max pool with ties": lambda x: nn.MaxPool2d(2)(x.reshape(5, 14, 8, 8).relu()),
    "overlapping pools": lambda x: nn.MaxPool2d(3, 2)(x.reshape(5, 14, 8, 8).relu()),
    "one large pool": lambda x: nn.MaxPool2d(16)(x[None, None, :16, :32].relu() * 0),
    "average pool": lambda x: nn.AvgPool2d((2, 4))(x.reshape(5, 14, 8, 8)),
    "batch norm": lambda x: nn.BatchNorm2d(14).astype(x.dtype)(x.reshape(5, 14, 8, 8)),
    "mean loss": lambda x: nn.cross_entropy(x, CLASSES),
    "summed loss": lambda x: nn.cross_entropy(x.T, CLASSES[:64], "sum"),
    "each loss": lambda x: nn.cross_entropy(x[:, :2], CLASSES % 2, "none"),
    "learnt targets": lambda x: TABLE["cross_entropy"](
        x, cr.Tensor(np.eye(64, dtype=x.dtype)[CLASSES]), axis=1, mean=True
    ),
    "ignored classes": lambda x: nn.cross_entropy(x, CLASSES, ignore_index=3),
    "ignored padding": lambda x: nn.cross_entropy(x, np.where(CLASSES % 3, CLASSES, -100), "none"),
    "soft targets": lambda x: (
        nn.cross_entropy(x[:, :4], np.full((70, 4), 0.25), "none")[:, None]
        + nn.cross_entropy(x[:68, :4], np.full((68, 4), 0.25))
    ),
    "loss of large logits": lambda x: nn.cross_entropy(x * 100, CLASSES),
    "Values": lambda x: x * cr.Value(2.0).exp() + cr.stack([cr.Value(1.0) * 3] * 64),
    "two dtypes": lambda x: x.astype("float32") * x.astype("float64") + np.ones(64, np.float32),
    "a loop": lambda x: sum((x[t : t + 5] @ x[:64] + x[0]).tanh() for t in range(12)),
}


@both_dtypes
@pytest.mark.parametrize("special", [None, 0.0, math.inf, -math.inf, math.nan])
@pytest.mark.parametrize("name", PROGRAMS)
def test_large_arrays(name, special, dtype):
    x = normal(70, 64, dtype=dtype)
    if special is not None:
        x[0, 0] = x[ROWS[0, 0], 5] = special
    assert_same(PROGRAMS[name], x)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (4, 4), (2, 4, 4)])
@pytest.mark.parametrize(
    "cell",
    [
        lambda h, w, b: h @ w + b,
        lambda h, w, b: TABLE["linear"](h, w, b),
        lambda h, w, b: TABLE["linear"](h, w, 0.0) @ w + w[np.array(1)],
        lambda h, w, b: (w @ h.swapaxes(0, -1)).swapaxes(0, -1) if h.ndim < 3 else w @ h,
        lambda h, w, b: h * (h @ b).mean() + (b @ w) + (w @ w).sum(0),
    ],
)
def test_weights_that_a_loop_shares(cell, shape):
    def loop(h, w, b):
        for _ in range(4):
            h = cell(h, w, b).tanh()
        return h

    assert_same(loop, normal(*shape), normal(4, 4), normal(4))


def test_a_shared_weight_takes_nothing_from_before_it_was_unfrozen():
    w, h = cr.Tensor(normal(3, 3), requires_grad=False), cr.Tensor(normal(2, 3))
    early = h @ w @ w
    w.requires_grad = True
    (early @ w @ w @ w).sum().backward()
    expected = cr.grad(lambda w: (early.data @ w @ w @ w).sum())(w.data)
    np.testing.assert_allclose(w.grad, expected)


def test_windows_of_every_small_shape():
    unfold, fold = TABLE["unfold"], TABLE["fold"]
    for width, columns, step, left, count in itertools.product(
        *[range(1, 5)] * 3, range(5), (0, 1, 3)
    ):
        if columns > width + 2 * left:
            continue
        x = normal(count, 2, 4, width)
        slide = {"stride": (min(step, 2), step), "padding": (min(left, 1), left)}
        for images in x, np.asfortranarray(x):
            found = unfold(images, size=(2, columns), **slide)
            np.testing.assert_array_equal(
                found, unfold.forward(x, (2, columns), **slide), strict=True
            )
            folded = fold(found, shape=x.shape, **slide)
            np.testing.assert_array_equal(
                folded, fold.forward(found, x.shape, **slide), strict=True
            )


OPS = [
    *(operator.add, operator.sub, operator.mul),
    lambda a, b: a / (1 + b * b),
    lambda a, b: a.tanh() * b.mean(-1, keepdims=True),
    lambda a, b: a.relu().sqrt() + b.sum(0),
    lambda a, b: cr.where(a > 0, a.log(), b),
    lambda a, b: cr.weighted_sum([a, b], [b, 2.0], a),
    lambda a, b: a * b.detach(),
    lambda a, b: a.data * b,  # From here on, the graph must take copies of a.
]
STEPS = st.lists(st.tuples(st.sampled_from(OPS), st.integers(1, 6), st.integers(1, 6)), max_size=8)


@settings(max_examples=60)
@given(STEPS, st.sampled_from([3, 70]))
def test_random_programs(steps, size):
    def program(*nodes):
        nodes = list(nodes)
        for op, first, second in steps:
            nodes.append(op(nodes[-first % len(nodes)], nodes[-second % len(nodes)]))
        out = (nodes[-1] + nodes[0]).sum()
        for node in nodes:
            node.data[...] = 7.0  # The graph must go on seeing the old numbers.
        return out

    assert_same(program, normal(size, size), normal(size), normal(size, 1))


@both_dtypes
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_second_pass_sees_what_the_first_saw(name, dtype):
    x = cr.Tensor(normal(70, 64, dtype=dtype))
    out = PROGRAMS[name](x).sum()
    out.backward()
    first, x.grad = x.grad.copy(), None
    for node in ancestors([out]):
        if isinstance(node, cr.Tensor):
            node.data[...] = math.nan
            if node.grad is not None:
                node.grad[...] = math.nan
    out.backward()
    np.testing.assert_array_equal(x.grad, first)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_no_grad_gives_the_same_numbers_as_a_constant(case):
    inputs = [cr.Tensor(array) for array in case.sample(dtype=np.float32)]
    recorded = case.call(*inputs)
    with cr.no_grad():
        constant = case.call(*inputs)
    assert (constant.op, constant.requires_grad) == (None, False)
    np.testing.assert_array_equal(constant.data, recorded.data, strict=True)


@both_dtypes
@pytest.mark.parametrize("mode", [cr.no_grad, cr.detect_anomaly])
@pytest.mark.parametrize("name", [name for name in PROGRAMS if name != "masks"])
def test_a_mode_changes_no_digit_of_the_forward_pass(name, mode, dtype):
    x = cr.Tensor(normal(70, 64, dtype=dtype))
    expected = PROGRAMS[name](x).data
    with mode():
        np.testing.assert_array_equal(PROGRAMS[name](x).data, expected)


def test_every_spelling_of_the_classes_gives_the_same_loss():
    z, classes = cr.Tensor(normal(70, 64)), CLASSES
    spellings = [classes, classes.tolist(), classes.astype(np.uint8), np.eye(64)[classes]]
    assert len({nn.cross_entropy(z, target).item() for target in spellings}) == 1


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x: x + x.T,
        lambda x: x @ x,
        lambda x: x @ 2,
        lambda x: x.sum(2),
        lambda x: x.mean((0, 0)),
        lambda x: x[np.array([70])],
        lambda x: TABLE["lookup"](x, np.array([-1.0])),
        lambda x: TABLE["lookup"](x, np.array([0.5])),
        lambda x: nn.cross_entropy(x, CLASSES + 1),
        lambda x: nn.cross_entropy(x, CLASSES - 1),
        lambda x: nn.cross_entropy(x, CLASSES[1:]),
    ],
)
def test_errors_are_the_same(wrong):
    x = cr.Tensor(normal(70, 64))
    with pytest.raises((ValueError, IndexError)) as fast:
        wrong(x)
    with plain_engine(), pytest.raises(fast.type) as plain:
        wrong(x)
    assert str(fast.value) == str(plain.value)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "var", "norm", "softmax", "logsumexp"])
@pytest.mark.parametrize("axis", [np.array(1), np.int64(-1), [1]], ids=repr)
def test_an_axis_need_not_be_a_plain_integer(name, axis):
    found, expected = (
        outcome(lambda x, a=a: getattr(cr, name)(x, axis=a), [normal(70, 64)])[1] for a in (axis, 1)
    )
    for pair in zip(found, expected, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-14)


@pytest.mark.parametrize("width", [3, 17, 100])
def test_equal_rows_have_equal_sums(width):
    x = cr.Tensor(np.tile(normal(width, dtype=np.float32), (1001, 1)))
    assert len(set(x.sum(1).tolist())) == len(set(x.mean(-1).tolist())) == 1


def test_float32_gelu_keeps_its_relative_accuracy():
    points = np.linspace(-12.5, 6, 2500, dtype=np.float32)
    x = cr.Tensor(points)
    y = x.gelu()
    y.sum().backward()
    for point, value, slope in list(zip(points.tolist(), y.data, x.grad, strict=True))[::7]:
        cdf, term = mp.ncdf(point), point * mp.npdf(point)
        allowed = 6e-7 * (1 + point**2 / 10)  # Rounding x itself costs x² times 6e-8.
        assert abs(value - point * cdf) <= allowed * abs(point * cdf)
        assert abs(slope - (cdf + term)) <= allowed * (cdf + abs(term))


@both_dtypes
@pytest.mark.parametrize("gap", [1e-3, 10.0, 30.0, 68.0])
def test_a_confident_loss_keeps_its_digits(gap, dtype):
    z = cr.Tensor(np.array([[gap / 2, -gap / 2]], dtype))
    loss = nn.cross_entropy(z, np.array([0]))
    loss.backward()
    other = math.exp(-gap) / (1 + math.exp(-gap))
    expected = [math.log1p(math.exp(-gap)), -other, other]
    np.testing.assert_allclose([loss.item(), *z.grad[0]], expected, rtol=8 * np.finfo(dtype).eps)
