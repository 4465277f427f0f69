"""Tensors as a user meets them: NumPy's results, the conventions, and bad input."""

import copy
import gc
import pickle
import tracemalloc
import warnings
import weakref

import numpy as np
import pytest
from scipy import special

import chainrule as cr
from chainrule import Tensor, Value

SHAPES = [(), (0,), (3,), (0, 3), (2, 0), (3, 3), (2, 3, 2)]
SPELLINGS = [
    *(
        f"np.{name}(x, axis={axis}, keepdims={axis != 0})"
        for name in ["sum", "prod", "max", "min"]
        for axis in [None, 0, (0, -1), ()]
    ),
    *"""
    x.mean() | x.var() | x.std(ddof=1) | np.var(x[None], -1, keepdims=True) | np.linalg.norm(x)
    np.linalg.norm(x[None], -1, 0) | x.cumsum() | np.cumsum(x, -1) | x.T | x.reshape(-1)
    x.flatten() | np.squeeze(x) | np.expand_dims(x, -1) | np.broadcast_to(x, (2, *x.shape))
    np.flip(x) | np.swapaxes(x, 0, -1) | np.pad(x, 1) | np.pad(x, (1, 2), 'edge')
    np.pad(x, 1, constant_values=(1, 2)) | np.concatenate([x, x], None) | np.concatenate(x)
    np.concatenate([x, x], -1) | np.stack([x, np.ones_like(x)], -1) | np.hstack([x, x])
    np.vstack([x, x]) | np.split(x, [1, 5])[2] | np.split(x, [2, 1])[2] | np.split(x, [-1], -1)[1]
    x[()] | x[None] | x[-1] | x[[]] | x[x > 0] | x[True] | x[::-1] | x[[0, 0]] | x[np.array(0)]
    x[[[0], [0]], [0]] | x[range(1)] | x[[0], ..., [0]] | x[0, :, [0, 0]] | x @ x | x.T @ x
    np.dot(x, x.T) | np.outer(x, x) | np.einsum('...i->...', x) | np.einsum('i...,i...', x, x)
    np.einsum('ii', x) | np.einsum('aB', x) | np.trace(x, -1) | np.trace(x, axis1=-1, axis2=0)
    np.diag(x) | np.diag(x, -4) | np.linalg.inv(x) | np.linalg.det(x) | np.linalg.solve(x, x.T)
    2**x | x / 3 - 1 | +x | np.positive(x) | abs(x) | np.float32(2) * x | x * (x > 0)
    np.ones_like(x) - x | np.square(x) | np.clip(x, None, 1) | np.where(x > 0, 1, x)
    np.maximum(x, 0) | np.tanh(x) | special.expit(x) | x.astype('float32') | x.astype(float)
    """.strip()
    .replace("\n    ", " | ")
    .split(" | "),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_numpys_result_for_every_shape_and_type(spelling):
    f = eval(f"lambda x: {spelling}", {"np": np, "special": special})
    random = np.random.default_rng(0)
    for shape in SHAPES:
        for dtype in (np.float64, np.float32):
            array = random.normal(size=shape).astype(dtype)
            x = Tensor(array)
            try:
                with warnings.catch_warnings(action="ignore"):
                    expected = np.asarray(f(array))
            except (ValueError, IndexError, TypeError):
                with pytest.raises((ValueError, IndexError, TypeError)):
                    f(x)
                continue
            y = f(x)
            np.testing.assert_allclose(y.data, expected, rtol=1e-4, atol=1e-6, strict=True)

            # The two modes are each other's transpose: u·(J·v) = (uᵀ·J)·v.
            upstream, direction = random.normal(size=y.shape), random.normal(size=shape)
            y.backward(upstream)
            assert (x.grad.shape, x.grad.dtype) == (shape, dtype)
            pushed = cr.jvp(f, (array,), (direction,))[1]
            assert np.shape(pushed) == y.shape
            both = np.sum(upstream * pushed), np.sum(x.grad * direction)
            if np.isfinite(expected).all():
                np.testing.assert_allclose(*both, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (2, 0)])
def test_the_softmax_family_on_scalars_and_empty_arrays(name, shape):
    x = Tensor(np.ones(shape))
    y = getattr(cr, name)(x, axis=-1)
    y.sum().backward()
    assert y.shape == (shape[:-1] if name == "logsumexp" else shape)
    assert x.grad.shape == shape


@pytest.mark.parametrize(
    ("f", "x", "gradient"),
    [
        (lambda x: cr.where(x > 0, cr.sqrt(x), 2 * x).sum(), [-9, 4], [2, 0.25]),
        (lambda x: cr.sqrt(cr.relu(x)).sum(), [-1, 4], [0, 0.25]),
        (lambda x: cr.log(x)[1], [0, 2], [0, 0.5]),
        (lambda x: cr.var(x, axis=1)[1], [[np.nan, 1], [1, 2]], [[0, 0], [-0.5, 0.5]]),
        (lambda x: cr.norm(x) ** 2, [0, 0], [0, 0]),
        (cr.norm, [0, 0], [0, 0]),
        (cr.norm, [1e-200, 0], [1, 0]),
        (lambda x: cr.norm(x, 3), [0, 0], [0, 0]),
        (cr.std, [1, 1], [0, 0]),
        (lambda x: (x * [[1, 2, 3]]).sum(), [2], [6]),
        (lambda x: x[[2, 0, 2, 2]].sum(), [1, 2, 3], [1, 0, 3]),
        (lambda x: cr.maximum(x, x).sum(), [1, 2], [1, 1]),
        (lambda x: cr.minimum(x, 1).sum(), [0, 1, 2], [1, 0.5, 0]),
        (cr.max, [3, 1, 3], [0.5, 0, 0.5]),
        (lambda x: (cr.relu(x) + abs(x) + cr.step(x)).sum(), [0], [0]),
        (lambda x: cr.leaky_relu(x, 0.1).sum(), [0], [0.1]),
        (lambda x: cr.clip(x, 0, 1).sum(), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (cr.prod, [0, 2, 3], [6, 0, 0]),
        (cr.prod, [0, 0, 3], [0, 0, 0]),
        (cr.det, [[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
        (lambda x: -cr.log_softmax(x)[1], [900, 0], [1, -1]),
        (cr.logsumexp, [0, -np.inf], [1, 0]),
        (lambda x: cr.softmax(x)[0], [0, -np.inf], [0, 0]),
        (lambda x: (x**0 + 0 ** (x + 2)).sum(), [0], [0]),
        (lambda x: ((x - x) ** (x - x) + x).sum(), [3], [1]),
        (lambda x: (x**2 / 4).sum(), np.array([3]), [1.5]),
    ],
)
def test_hard_gradients_in_both_modes(f, x, gradient):
    tensor = Tensor(x)
    f(tensor).backward()
    for found in (tensor.grad, cr.grad(f)(x), cr.jacobian(f, mode="forward")(x)):
        np.testing.assert_allclose(found, np.array(gradient, float), atol=1e-14, strict=True)


def test_hard_values():
    assert cr.logsumexp(Tensor([-np.inf, -np.inf])).item() == -np.inf
    assert cr.softmax(Tensor([0, -np.inf])).tolist() == [1, 0]
    assert cr.log_softmax(Tensor([900, 0])).tolist() == [0, -900]
    results = [Tensor(0).log(), Tensor(1000).exp(), Tensor(-8) ** (1 / 3), 1 / Tensor(0)]
    np.testing.assert_equal([x.item() for x in results], [-np.inf, np.inf, np.nan, np.inf])


def test_values_and_tensors_share_a_graph():
    a, b, t = Value(2.0), Value(3.0), Tensor(np.float32([1, 10]))
    assert (t * a).dtype == np.float32
    total = (
        (cr.stack([a, b]) * t).sum()
        + Tensor([[a, 1], [b, b]]).prod()
        + (np.array([1, 2]) * a).sum()
    )
    (total * b).backward()
    assert (a.grad, b.grad, t.grad.tolist()) == (39.0, 56.0 + 66.0, [6, 9])
    assert type(a.grad) is float


def test_leaves_accumulate_and_inner_nodes_hold_the_latest():
    x = Tensor([1.0])
    inner = x * 3
    y = (inner * 5).sum()
    assert x.grad is None
    y.backward()
    y.backward()
    assert (x.grad.tolist(), inner.grad.tolist()) == ([30], [5])


def test_the_graph_remembers_arrays_and_indices_that_were_passed_in():
    x, constant, index, mask = (
        Tensor([1.0, 2.0]),
        np.array([3.0, 4.0]),
        np.array([0]),
        np.ones(2, bool),
    )
    y = (x * constant).sum() + x[index].sum() + cr.where(mask, x, 0).sum()
    constant[:], index[:], mask[:] = 0, 1, False
    y.backward()
    assert x.grad.tolist() == [5, 5]


def test_the_usual_updates():
    p = Tensor([1.0, 2.0])
    (p * p).sum().backward()
    p.data -= 0.25 * p.grad
    p.data[0] += 1
    p.grad = 0
    assert (p.tolist(), p.grad.tolist()) == ([1.5, 1], [0, 0])
    total = p
    total += 1
    assert total is not p and p.tolist() == [1.5, 1]


def test_comparisons_are_elementwise_and_hashing_is_by_identity():
    a, b = Tensor([1, 2]), Tensor([1, 3])
    assert (a == b).tolist() == [True, False] and (np.array([2, 2]) > a).tolist() == [True, False]
    assert len({a, b, Tensor([1, 2])}) == 3


def test_constants_get_no_gradient_and_may_leave_the_graph():
    x, frozen = Tensor([1.0]), Tensor([2.0], requires_grad=False)
    (x * frozen * x.detach()).sum().backward()
    assert x.grad.tolist() == [2] and frozen.grad is None
    assert np.unique(frozen).tolist() == [2] and np.argmax(x) == 0


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_deep_graph_is_copied_whole(clone):
    y = x = Tensor([2.0])
    for _ in range(2000):
        y = y[::-1]
    new_x, new_y = clone((x, 3 * y**2))
    new_y.backward()
    assert new_x.grad.tolist() == [12] and x.grad is None


def test_a_graph_is_freed_without_the_collector():
    gc.disable()
    try:
        y = (inner := cr.softmax(Tensor([1.0, 2.0])))[0]
        y.backward()
        reference = weakref.ref(inner)
        del y, inner
        assert reference() is None
    finally:
        gc.enable()


def test_picking_elements_costs_no_full_array_per_pick(monkeypatch):
    x = Tensor(np.ones(200_000))
    x.data[0] = 1.0  # Once its data is handed out, an op must not copy it for each pick either.
    scatter, calls = cr.autograd.ops.TABLE["scatter"], []
    forward = scatter.forward
    monkeypatch.setattr(scatter, "forward", lambda *a, **k: calls.append(0) or forward(*a, **k))
    tracemalloc.start()
    sum(x[i] for i in range(100)).backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.grad.sum() == 100 and len(calls) == 1 and peak < 3 * x.data.nbytes


def test_an_edge_shows_the_matrix_rule_and_the_sum_that_undoes_a_broadcast():
    x, w, b = (Tensor(np.ones(s), n) for n, s in [("X", (4, 3)), ("W", (2, 3)), ("b", (2,))])
    loss = (x @ w.T + b).sum()
    loss.label = "L"
    formulas = {edge.formula for edge in cr.explain(loss).edges}
    assert {"∂L/∂b = sum(G, axis=0)", "∂L/∂W = Gᵀ"} <= formulas


def test_softmax_has_its_textbook_jacobian():
    y = cr.softmax(Tensor([1.0, 2.0, 3.0]))
    edge = cr.explain(y, np.ones(3)).edges[0]
    np.testing.assert_allclose(edge.jacobian(), np.diag(y.data) - np.outer(y.data, y.data))
    assert edge.jacobian_formula.endswith("diag(y) − y·yᵀ")


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda t: Tensor([[1, 2], [3]]), ValueError, "ragged.*pad or trim"),
        (lambda t: Tensor(["1"]), TypeError, "strings.*convert"),
        (lambda t: Tensor([1j]), TypeError, "complex.*convert"),
        (lambda t: Tensor([1, None]), TypeError, "None"),
        (lambda t: t * 1j, TypeError, "complex"),
        (lambda t: t + np.ones(3), ValueError, r"add.*\(2,\) and \(3,\).*reshape"),
        (lambda t: t @ np.ones(3), ValueError, r"matmul.*\(2,\) and \(3,\)"),
        (lambda t: t.backward(), ValueError, r"shape \(2,\).*sum\(\).*upstream"),
        (lambda t: t.backward([1]), ValueError, r"shape \(2,\), got \(1,\)"),
        (lambda t: t.__setitem__(0, 1), TypeError, "where"),
        (lambda t: t[t], IndexError, "integers or booleans"),
        (lambda t: t.astype(int), TypeError, "float32 or float64"),
        (lambda t: float(t[0]), TypeError, r"\.data"),
        (np.asarray, TypeError, r"np.asarray.*\.data"),
        (np.median, TypeError, "np.median"),
        (np.cbrt, TypeError, "np.cbrt"),
        (np.fft.fft, TypeError, "np.fft.fft"),
        (np.add.reduce, TypeError, "np.add.reduce"),
        (lambda t: np.sum(t, where=[True, False]), TypeError, "np.sum.*where="),
        (lambda t: np.ones(2).__iadd__(t), TypeError, r"array = array \+ node"),
        (lambda t: cr.einsum("i,i", t, np.ones(3)), ValueError, "unequal length"),
        (lambda t: cr.norm(cr.outer(t, t), 2), ValueError, "ord=2 over 2 axes"),
        (lambda t: cr.pad(t, 1, "mean"), ValueError, "'mean' is not one of"),
        (lambda t: cr.inv(cr.outer(t, t)), np.linalg.LinAlgError, "Singular"),
    ],
)
def test_bad_input_says_what_came_and_what_to_do(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(Tensor([1.0, 2.0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_element_that_is_used_twice_keeps_the_type_of_the_gradient(dtype):
    t = Tensor(np.array([3, 5], dtype))
    first = t[0]
    (first * first).backward()
    assert (t.grad.dtype, t.grad.tolist()) == (dtype, [6, 0])
