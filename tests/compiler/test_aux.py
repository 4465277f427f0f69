"""`has_aux`: what a function returns beside its loss comes back as plain numbers."""

from types import SimpleNamespace

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn


def test_grad_and_value_and_grad_follow_jax():
    def f(x):
        return (x * x).sum(), {"double": 2 * x, "name": "f", "count": 3}

    (value, aux), gradient = cr.value_and_grad(f, has_aux=True)(np.array([1.0, 2.0]))
    assert (value, gradient.tolist(), aux["double"].tolist()) == (5, [2, 4], [2, 4])
    assert (aux["name"], aux["count"]) == ("f", 3)
    with pytest.raises(TypeError, match=r"must return \(loss, anything else"):
        cr.grad(cr.sin, has_aux=True)(1.0)


def test_an_aux_keeps_its_gradient():
    w = cr.Value(3.0)
    slope, scaled = cr.grad(lambda x: (x * x, w * x), has_aux=True)(2.0)
    scaled.backward()
    assert (slope, w.grad) == (4, 2)
    assert cr.grad(lambda y: cr.grad(lambda x: (x, x * y), has_aux=True)(y)[1])(5.0) == 10


@pytest.mark.parametrize("x", [4.0, -4.0])  # The second is run again as eager code.
def test_a_step_returns_plain_numbers_in_the_same_nesting(x):
    pytest.importorskip("numba")
    v, w = cr.Value(1.0), cr.Tensor(np.ones(2, np.float32))

    def f(x, labels):
        z = w * x * v
        loss = cr.where(z > 0, z.sqrt(), z).sum()
        return loss, {"z": z, "rest": [v * x, z > 0, labels + 1, z.sum(), w, np.ones(1), None]}

    step = cr.compile(f, nn.SGD([v, w], 0.0), has_aux=True)
    step(1.0, np.array([0]))[1]["rest"][5][0] = 7  # A constant is the caller's own copy too.
    loss, aux = step(x, np.array([2]))
    product, mask, labels, total, weights, ones, nothing = aux["rest"]
    assert (loss, product, total, nothing) == (4 if x > 0 else -8, x, 2 * x, None)
    assert [a.tolist() for a in (aux["z"], mask, labels, ones)] == [[x, x], [x > 0] * 2, [3], [1]]
    assert [a.dtype for a in (aux["z"], mask, labels)] == [np.float32, bool, int]
    weights[:] = 0
    assert (w.tolist(), step.compilations) == ([1, 1], 1)


def test_a_step_refuses_what_it_could_not_fill_in():
    pytest.importorskip("numba")
    w = cr.Value(1.0)
    with pytest.raises(cr.CompileError, match="SimpleNamespace beside the loss"):
        cr.compile(lambda: (w * w, SimpleNamespace(w=w * 2)), params=[w], has_aux=True)()
    with pytest.raises(cr.CompileError, match="has_aux=True"):
        cr.compile(lambda: (w * w, w), params=[w])()


def test_a_comparison_comes_back_as_true_or_false():
    pytest.importorskip("numba")
    w = cr.Value(1.0)
    step = cr.compile(lambda x: (w * x, x > 1), params=[w], has_aux=True)
    assert step(2.0)[1] is True
    assert step(0.5)[1] is False
