import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import chainrule as cr
from chainrule import testing
from chainrule.autograd.ops import TABLE

# Its slope is right only for x ≤ 1.
huber = cr.define_op("huber", lambda x: cr.where(x > 1, 2 * x - 1, x * x), lambda x, y: 2 * x)


def failure(f, *strategies, **options):
    with pytest.raises(cr.GradientError) as caught:
        testing.check_gradients(f, *strategies, **options)
    return caught.value


def pasted(error):
    return str(error).partition("The smallest failing input:\n")[2]


def test_random_graphs_of_values():
    strategies = testing.expressions(inputs=3), *[testing.values()] * 3
    assert testing.check_gradients(*strategies, max_examples=40).passed == 40


def test_random_graphs_of_tensors_that_broadcast():
    strategies = testing.expressions(max_steps=5), *testing.broadcastable_tensors(2)
    assert testing.check_gradients(*strategies, max_examples=15).passed == 15


@settings(max_examples=100)
@given(testing.expressions(), testing.values(0.5, 2), testing.values(0.5, 2))
def test_backward_is_the_sweep_that_gradcheck_checks(f, a, b):
    f(a, b).backward()
    expected = cr.grad(f, (0, 1))(a.data, b.data)
    np.testing.assert_allclose([a.grad, b.grad], expected, rtol=1e-9, atol=1e-9)


def test_a_failure_shrinks_and_can_be_pasted():
    error = failure(huber, testing.tensors())
    assert pasted(error) == "cr.gradcheck(huber, np.array(2.0))"
    with pytest.raises(cr.GradientError, match="rule of huber"):
        exec(pasted(error))


def test_a_broken_rule_is_caught_in_a_random_graph(monkeypatch):
    monkeypatch.setattr(TABLE["sin"], "rules", (lambda x, y: -cr.cos(x),))
    error = failure(testing.expressions(inputs=1), testing.values(), order=1, max_examples=100)
    assert pasted(error).splitlines() == [
        "def f(x0):",
        "    t0 = cr.sin(x0)",
        "    return t0",
        "cr.gradcheck(f, 0.0, order=1)",
    ]


@given(testing.expressions(), testing.values(), testing.values())
def test_an_expression_prints_as_its_own_source(f, a, b):
    names = {"cr": cr}
    exec(repr(f), names)
    np.testing.assert_equal(names["f"](a, b).data, f(a, b).data)


def test_expressions_share_nodes_and_take_a_users_op():
    def shares_an_inner_node(f):
        inner = [i for _, operands in f.steps for i in operands if i >= f.inputs]
        return len(set(inner)) < len(inner)

    f = find(testing.expressions(ops=[huber, cr.maximum]), shares_an_inner_node)
    assert "cr.maximum(t0, t0)" in repr(f) and "huber(x" in repr(f)


@given(testing.broadcastable_shapes(3, min_side=0), st.data())
def test_shapes_broadcast_and_tensors_keep_to_their_bounds(shapes, data):
    a, b, c = (data.draw(testing.tensors(shape, 1, 2)) for shape in shapes)
    total = (a + b + c).data
    assert total.shape == np.broadcast_shapes(*shapes) and np.all((total >= 3) & (total <= 6))


def test_inputs_outside_the_domain_are_set_aside_but_are_no_pass():
    tally = testing.check_gradients(cr.log, testing.values(), max_examples=10)
    assert tally.passed == 10 and tally.undecided > 0
    error = failure(cr.log, testing.values(-2, -1), max_examples=5)
    assert error.undecided and "could be decided" in str(error)


def test_another_error_comes_with_its_input():
    with pytest.raises(IndexError, match=r"cr.gradcheck\(f, np.array\(0.0\)\)"):
        testing.check_gradients(lambda x: x[0], testing.tensors())


def test_a_number_is_not_a_strategy():
    with pytest.raises(TypeError, match="one strategy per argument"):
        testing.check_gradients(cr.sin, 1.0)
