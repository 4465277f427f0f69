"""Steps in reverse topological order equal `backward()`."""

import numpy as np
import pytest

import chainrule as cr

PROGRAMS = [
    (lambda x: (x * x + x).tanh() * x, 0.5),
    (lambda x: cr.weighted_sum([x, 2.0], [x, x], x).exp(), 0.3),
    (lambda x: (x[0] * x[1] + cr.softmax(x @ np.eye(2) + x)[0]) * x.sum(), [1.0, 2.0]),
    (lambda x: cr.where(x > 0, x.sqrt(), 2 * x).sum(), [-9.0, 0.0, 4.0]),
    (lambda x: (x * x).sqrt() + x, 0.0),
    (lambda x: x.sqrt().cos(), 0.0),
]


@pytest.mark.parametrize(("f", "x"), PROGRAMS)
def test_steps_equal_backward(f, x):
    kind = cr.Value if isinstance(x, float) else cr.Tensor
    whole, stepped = (cr.explain(f(kind(x))).nodes for _ in range(2))
    whole[-1].backward()
    stepped[-1].grad = 1.0
    for node in reversed(stepped):
        node.backward_step()
    for expected, node in zip(whole, stepped, strict=True):
        np.testing.assert_allclose(node.grad, expected.grad)


def test_a_step_before_any_gradient_says_where_to_start():
    with pytest.raises(ValueError, match=r"out\.grad = 1"):
        cr.Tensor([1.0]).exp().backward_step()
