"""Values: the behaviour that users rely on, and inputs that break other engines."""

import gc
import itertools
import math
import operator
import random
import weakref
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

import chainrule as cr
from chainrule import Value


def gradients(f, *numbers):
    values = [Value(number) for number in numbers]
    f(*values).backward()
    return [value.grad for value in values]


@pytest.mark.parametrize(
    ("f", "point", "expected"),
    [
        (lambda x: (u := x**2) ** 2 + u, [3], [114]),
        (lambda x: sum([x, x**2]), [2], [5]),
        (max, [1, 2], [0, 1]),
        (abs, [-3], [-1]),
        (abs, [3], [1]),
        (operator.pow, [3, 2], [6, 9.8875106]),
        (operator.pow, [0, 2], [0, 0]),
        (lambda x: x**0, [0], [0]),
        (lambda x: 2**x, [3], [5.5451774]),
        (cr.tanh, [800], [0]),
        (cr.sigmoid, [-800], [0]),
        (lambda x: x.relu().sqrt(), [-1], [0]),
        (lambda x: cr.where(x > 0, x.sqrt(), 2 * x), [-9], [2]),
        (lambda x: cr.maximum(x, x), [1], [1]),
        (lambda x: np.float64(2) * x, [1], [2]),
        (lambda x: np.int64(2) * x, [1], [2]),
        (lambda x: x * np.float32(2) + True - Fraction(1, 2) * x, [1], [1.5]),
        (lambda x: sum(np.array([1, 2]) * x), [1], [3]),
        (lambda x: x**2 / 4, [3], [1.5]),
        (lambda x: 1 - x + 6 / x, [2], [-2.5]),
        (lambda x: np.exp(x), [0], [1]),
        (lambda x, y: np.mean([x, y]), [1, 2], [0.5, 0.5]),
        (lambda w, x: cr.weighted_sum([w, 2], [x, x], w), [3, 5], [6, 5]),
        (lambda w: cr.weighted_sum([w], [math.inf]) * 0, [3], [0]),
        (lambda w: cr.weighted_sum([w], [0]).sqrt(), [3], [0]),
        # Kinks
        (cr.relu, [0], [0]),
        (lambda x: x.leaky_relu(0.2), [0], [0.2]),
        (abs, [0], [0]),
        (cr.minimum, [1, 1], [0.5, 0.5]),
        (lambda x: x.clip(0, 1), [1], [1]),
        (lambda x: x.clip(0, 1), [0], [1]),
        (lambda x: x.clip(max=1), [2], [0]),
        (cr.step, [0], [0]),
    ],
)
def test_gradient(f, point, expected):
    found = gradients(f, *point)
    assert found == approx(expected)
    assert all(type(gradient) is float for gradient in found)


def test_the_sigmoid_neuron_from_cs231n():
    w, b = [Value(2), Value(-3)], Value(-3)
    y = cr.weighted_sum(w, [-1, -2], b).sigmoid()
    y.backward()
    expected = [0.731059, -0.196612, -0.393224, 0.196612]
    assert [y.data, w[0].grad, w[1].grad, b.grad] == approx(expected, abs=1e-6)


SPECIAL = [-math.inf, -1000.0, -8.0, -1.0, -0.0, 0.0, 1 / 3, 2.0, 1000.0, math.inf, math.nan]
OF_ONE = "exp log log1p expm1 sqrt sin cos tan tanh sigmoid softplus relu leaky_relu elu gelu abs"
OF_TWO = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, cr.maximum]


@pytest.mark.parametrize(
    ("f", "count"),
    [(getattr(cr, name), 1) for name in [*OF_ONE.split(), "step", "sign"]]
    + [(operator.methodcaller(name), 1) for name in OF_ONE.split()]
    + [(f, 2) for f in [*OF_TWO, cr.minimum]],
    ids=lambda item: getattr(item, "__name__", None) or str(item),
)
def test_values_give_the_ieee_results_of_tensors(f, count):
    for point in itertools.product(SPECIAL, repeat=count):
        found = []
        for nodes in ([Value(x) for x in point], [cr.Tensor([x]) for x in point]):
            y = f(*nodes)
            y.backward()
            found.append(np.ravel([y.data, *(node.grad for node in nodes)]))
        np.testing.assert_allclose(*found, rtol=1e-12, err_msg=f"at {point}")


def test_ieee_results():
    assert Value(0).log().data == -math.inf
    assert Value(1000).exp().data == (1 / Value(0)).data == math.inf
    assert math.isnan((Value(-8) ** (1 / 3)).data)
    assert [Value(800).tanh().data, Value(-800).sigmoid().data, Value(0).step().data] == [1, 0, 1]


def test_backward_twice_adds_up_only_on_leaves():
    x = Value(1)
    inner = x * 3
    y = inner * 5
    y.backward()
    y.backward()
    assert (x.grad, inner.grad, y.grad) == (30, 5, 1)


def test_a_zero_gradient_replaces_an_inner_nodes_earlier_one():
    inner = Value(1) * 3
    z = cr.weighted_sum([Value(2)], [inner])
    z.backward()
    (z * 0).backward()
    assert inner.grad == 0


def test_every_node_of_a_random_graph_gets_its_sum_over_paths():
    generator = random.Random(0)
    for _ in range(100):
        nodes = [Value(generator.uniform(-1, 1)) for _ in range(3)]
        slopes = {node: [] for node in nodes}
        for _ in range(12):
            a, b, c = generator.choices(nodes, k=3)
            node, slopes[node] = generator.choice(
                [
                    (a + b, [(a, 1), (b, 1)]),
                    (a * b, [(a, b.data), (b, a.data)]),
                    (a.relu(), [(a, a.data > 0)]),
                    (cr.weighted_sum([a], [b], c), [(a, b.data), (b, a.data), (c, 1)]),
                ]
            )
            nodes.append(node)

        def over_paths(output, node, slopes=slopes):
            return output is node or sum(s * over_paths(x, node) for x, s in slopes[output])

        nodes[-1].backward()
        assert [node.grad for node in nodes] == approx([+over_paths(nodes[-1], n) for n in nodes])


def test_the_graph_remembers():
    x = Value(3)
    y, h = x**2, x.exp()
    z = h * 1
    x.data, h.data = 10, 0
    y.backward()
    assert x.grad == 6
    x.grad = 0
    z.backward()
    assert x.grad == approx(math.exp(3))
    assert (h + x).data == 10


def test_adding_in_place_makes_a_new_node():
    a = before = Value(1)
    a += 2
    assert (before.data, a.data, a.inputs, a.op.name) == (1, 3, (before,), "add")


@pytest.mark.parametrize("cut", [float, int, math.exp, math.floor, np.floor, np.float64])
def test_no_silent_cuts(cut):
    with pytest.raises(TypeError, match=r"out of its graph.*x\.data"):
        cut(Value(1.5) * 2)


def test_ways_out_that_lose_nothing():
    x = Value(1.23456, label="x")
    assert (f"{x:.3f}", x.item(), float(x.detach())) == ("1.235", 1.23456, 1.23456)
    assert f"{x}" == "Value(data=1.23456, grad=0.0, label='x')"
    (x * x.detach()).backward()
    assert x.grad == 1.23456


def test_comparisons():
    a, b, twin = Value(1), Value(2), Value(1)
    assert [a < b, a >= twin, b <= 1, b < 3, a == 1, a != 1, np.float64(1) == a] == [
        *(True, True, False, True, True, False, True)
    ]
    assert a != twin and a not in [b, twin] and a in [b, a] and len({a, twin}) == 2
    assert a != "a" and max(a, b) is b and not Value(0)


@pytest.mark.parametrize("bad", ["2", None, 1j, [1.0], np.ones(2), Value(1)])
def test_only_real_numbers_go_in(bad):
    with pytest.raises(TypeError, match="expected a real number"):
        Value(bad)
    with pytest.raises(TypeError, match="expected a real number"):
        Value(1).data = bad


@pytest.mark.parametrize("bad", ["2", None, 1j])
def test_bad_operands(bad):
    with pytest.raises(TypeError):
        Value(1) + bad


def test_weighted_sum_refuses_unequal_lengths():
    with pytest.raises(ValueError, match="2 weights and 1 inputs"):
        cr.weighted_sum([Value(1), Value(2)], [3])


def test_a_frozen_leaf_gets_no_gradient():
    a, b = Value(2), Value(3, requires_grad=False)
    (a * b).backward()
    assert (a.grad, b.grad) == (3, 0)


def test_a_rule_that_raises_leaves_the_leaves_alone():
    broken = cr.define_op("broken", lambda x: x, lambda x, y: [][0])
    a, b = Value(1), Value(2)
    with pytest.raises(IndexError):
        (broken(a) + b * 2).backward()
    assert (a.grad, b.grad) == (0, 0)


def test_a_graph_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        model = cr.nn.MLP(2, [2, 1])
        inner = Value(2) * 3
        y = model([inner, inner.tanh()]) * cr.Tensor(2.0)
        y.backward()
        watched = weakref.ref(inner)
        del inner, y
        assert watched() is None
    finally:
        gc.enable()


@pytest.mark.slow
def test_a_million_nodes():
    y = x = Value(0)
    for _ in range(1_000_000):
        y = y + 1
    y.backward()
    assert (x.grad, repr(y)) == (1, "Value(data=1000000.0, grad=1.0)")
    del y
