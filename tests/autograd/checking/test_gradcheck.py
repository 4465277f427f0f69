import math
import pickle

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn

X = np.random.default_rng(0).normal(size=(4, 3))
LABELS = np.array([0, 1, 1, 0])


def sine(factor):
    return cr.define_op("sine", np.sin, lambda x, y: factor * np.cos(x))


def sigmoids(x, count=20):
    for _ in range(count):
        x = cr.sigmoid(x)
    return x


def failure(f, *args, **options):
    with pytest.raises(cr.GradientError) as caught:
        cr.gradcheck(f, *args, **options)
    return caught.value


def test_a_failure_names_the_input_the_element_both_values_and_the_op():
    error = failure(lambda a, weights: a.sum() + sine(2)(weights[1, 2]), X, X)
    assert (error.input, error.element, error.op) == ("weights", (1, 2), "sine")
    assert error.numeric == pytest.approx(math.cos(X[1, 2]))
    assert error.analytic == pytest.approx(2 * math.cos(X[1, 2]))
    for part in ("weights[1, 2]", f"{error.analytic:.7g}", f"{error.numeric:.7g}", "ratio is 2"):
        assert part in str(error)
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)


@pytest.mark.parametrize("factor", [0.0, 0.99, 1.01])
@pytest.mark.parametrize(
    "hidden",
    [
        lambda op, x: sigmoids(op(x)),
        lambda op, x: sigmoids(op(sigmoids(x, 30)), 30),
        lambda op, x: 1e-13 * op(x),
        lambda op, x: x + 1e-13 * op(x),
        lambda op, x: 1e20 + op(x),
    ],
)
def test_a_wrong_rule_cannot_hide_behind_a_tiny_gradient(hidden, factor):
    error = failure(lambda x: hidden(sine(factor), x), 0.5)
    assert (error.op, error.input, error.undecided) == ("sine", "x", False)


def test_a_right_rule_passes_behind_a_tiny_gradient():
    assert 1e-14 < cr.grad(sigmoids)(0.5) < 1e-12
    assert cr.gradcheck(sigmoids, 0.5).confirmed_by_ops == ["x"]


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (cr.log, 1e-20),
        (cr.exp, 300.0),
        (cr.sin, 1e6),
        (cr.cos, math.pi),
        (cr.relu, 1e-9),
        (lambda x: x**3, 0.0),
        (lambda x: x**2, 1e-232),
        (lambda x: cr.sin(1e4 * x), 1.0),
        (lambda x: cr.exp(-((1000 * x) ** 2)), 5e-4),
        (lambda x: (1e8 + x) - 1e8, 1.0),
        (lambda x: 1 / (x - 1), 1 + 1e-6),
        (lambda x: cr.softmax(x).sum(), [1, 2, 3]),
        (lambda x: cr.logsumexp(x + np.array([0, 0, -np.inf])), [1, 2, 3]),
        (lambda x: x.astype("float32").tanh(), [0.5, 1.0]),
        (lambda x: cr.softmax(x - x.data.max())[0], [1, 2]),
        (cr.grad(cr.tanh), 0.5),
        (cr.sum, np.zeros((0, 2))),
    ],
)
def test_awkward_but_smooth_functions_pass(f, x):
    assert cr.gradcheck(f, x).conventions == []


@pytest.mark.parametrize(
    ("f", "x", "kind", "op"),
    [
        (cr.relu, 0.0, "kink", "relu"),
        (cr.abs, [0, 1], "kink", "abs"),
        (cr.step, 0.0, "kink", "step"),
        (cr.max, [1, 1, 1], "kink", "max"),
        (lambda x: cr.clip(x, 0, 1), [0, 1], "kink", "clip"),
        (lambda x: cr.norm(x) ** 2, [0, 0], "kink", "norm"),
        (lambda x: cr.relu(x) - cr.relu(-x), 0.0, "kink", "relu"),
        (lambda x: x if x > 0 else -x, 0.0, "kink", None),
        (cr.define_op("size", np.abs, lambda x, y: np.sign(x)), 0.0, "kink", "size"),
        (lambda x: 0 * cr.sqrt(x) + x, 0.0, "zero factor", "sqrt"),
        (lambda x: cr.where(x > 0, cr.sqrt(x), 2 * x), [-9, 4], "zero factor", "sqrt"),
    ],
)
def test_conventions_pass_and_are_reported(f, x, kind, op):
    report = cr.gradcheck(f, x)
    assert [(found.kind, found.op) for found in report.conventions] == [(kind, op)]
    assert f"{kind} at" in str(report)


@pytest.mark.parametrize("x", [0.0, 1e-25, 6e-16, 1e-13, 1e-10, 1e-7, 1e-4])
def test_an_op_that_loses_digits_near_its_minimum_is_not_blamed(x):
    versine = cr.define_op("versine", lambda x: 1 - np.cos(x), lambda x, y: np.sin(x))
    assert cr.gradcheck(versine, x).conventions == []


def test_a_kink_excuses_neither_a_wild_slope_nor_a_fault_beside_it():
    ramp = cr.define_op("ramp", cr.relu, lambda x, y: (x > 0) + 5.0 * (x == 0))
    assert failure(ramp, 0.0).op == "ramp"
    assert failure(lambda x: cr.relu(x) + sine(1.01)(x), 0.0).op == "sine"
    assert not failure(lambda x: cr.relu(x) + 3 * x.detach(), 0.0).undecided


@pytest.mark.parametrize(
    ("f", "x", "reason"),
    [
        (cr.tanh, 30.0, r"tanh\(30\)"),
        (lambda x: 1e20 + x, 1.0, "add"),
        (cr.log, -1.0, "value is nan"),
        (cr.sqrt, 0.0, "not finite"),
        (lambda x: x / x - x, 1e-55, "lost in rounding"),
        (lambda x: sigmoids(x * x.data, 60), 2.0, "outside the graph"),
        (lambda x: cr.Value(1.0) * 2, 1.0, "nothing to check"),
        (lambda x: x * np.random.default_rng().random(), 1.0, "not deterministic"),
    ],
)
def test_it_says_when_it_cannot_decide(f, x, reason):
    with pytest.raises(cr.GradientError, match=f"(?s)cannot decide.*{reason}") as caught:
        cr.gradcheck(f, x)
    assert caught.value.undecided and caught.value.op is None


@pytest.mark.parametrize("f", [lambda x: x * x.data, lambda x: x.item() ** 2])
def test_a_cut_graph_is_found_and_no_op_is_blamed(f):
    error = failure(f, 3.0)
    assert error.op is None and error.numeric == pytest.approx(6) and ".data" in str(error)


def test_a_vjp_that_forgets_its_upstream():
    op = cr.define_op("squares", lambda x: (x * x).sum(), vjps=lambda g, x, y: 2 * x)
    assert "upstream gradient that is not 1" in str(failure(op, [1, 2]))


def test_a_rule_that_cannot_be_differentiated_again():
    on_floats = cr.define_op("on_floats", math.sin, lambda x, y: math.cos(x))
    assert cr.gradcheck(on_floats, 1.0, order=1).checks == ["reverse mode", "forward mode"]
    assert "order=1" in str(failure(on_floats, 1.0))
    cut = cr.define_op("cut", np.exp, lambda x, y: y.detach() if hasattr(y, "detach") else y)
    error = failure(cut, 1.0)
    assert (error.op, error.order) == ("cut", 2)


def test_one_wrong_element_of_a_large_input_is_found_though_not_sampled():
    x = np.linspace(1, 2, 5000)
    error = failure(lambda x: (x * x).sum() + x.data[1234], x, elements=5)
    assert error.element == (1234,)
    assert "5 of them one by one" in str(cr.gradcheck(cr.tanh, x, elements=5))


def test_arguments_may_be_nodes_nested_or_constant():
    value, tensor = cr.Value(2.0, label="v"), cr.Tensor(np.float32(X))
    frozen = cr.Tensor(X, requires_grad=False)

    def f(p, mask, constant, word):
        return p["a"][0] * p["a"][1] * cr.where(mask, p["b"], constant) * len(word)

    report = cr.gradcheck(f, {"a": [value, 3], "b": tensor}, X > 0, frozen, "two")
    assert report.inputs == ["v", "p['a'][1]", "p['b']"] and report.elements == 14
    assert (value.grad, tensor.grad, tensor.dtype) == (0, None, np.float32)


def network(*middle):
    nn.seed(0)
    return nn.Sequential(nn.Linear(3, 3), *middle, nn.Tanh(), nn.Linear(3, 2))


def test_a_module_is_checked_and_left_as_it_was():
    model = network(nn.BatchNorm1d(3)).astype("float32")
    nn.cross_entropy(model(X), LABELS).backward()
    alias, before = model[0].weight.data, model.state_dict()
    gradients = [parameter.grad.copy() for parameter in model.parameters()]

    report = cr.gradcheck(lambda m: nn.cross_entropy(m(X), LABELS), model)
    assert report.inputs == [name for name, _ in model.named_parameters()]
    assert failure(lambda m: sine(2)(m(X)), model).input == "0.weight"

    for name, array in model.state_dict().items():
        np.testing.assert_array_equal(array, before[name], strict=True)
    np.testing.assert_equal([parameter.grad for parameter in model.parameters()], gradients)
    assert model[0].weight.data is alias


def test_a_module_that_is_only_closed_over_keeps_its_running_statistics():
    model = network(nn.BatchNorm1d(3))
    before = model.state_dict()
    assert cr.gradcheck(lambda x: model(x), X).inputs == ["x"]
    np.testing.assert_equal(model.state_dict(), before)


def test_a_module_as_the_function_with_frozen_parts():
    model = network()
    model[0].freeze()
    assert cr.gradcheck(model, X).inputs == ["x", "2.weight", "2.bias"]
    assert cr.gradcheck(nn.MLP(2, [2, 1], activation="tanh"), [0.5, -1.0]).elements == 11


def test_dropout_is_reported_as_not_deterministic():
    model = network(nn.Dropout(0.5))
    assert "model.eval()" in str(failure(model, X))
    assert cr.gradcheck(model.eval(), X).elements == 32


def test_it_works_under_other_modes():
    with cr.no_grad(), cr.detect_anomaly():
        assert cr.gradcheck(cr.log, 0.01).worst < 1e-6


@pytest.mark.parametrize(
    ("args", "options", "error", "message"),
    [
        ((cr.Value(1.0), 1.0), {}, TypeError, "takes a function"),
        ((cr.sin,), {}, TypeError, "nothing to differentiate"),
        ((cr.sin, 1j), {}, TypeError, "complex"),
        ((cr.sin, 1.0), {"order": 3}, ValueError, "order 1 or 2"),
        ((lambda x: None, 1.0), {}, TypeError, "returned None"),
    ],
)
def test_bad_input(args, options, error, message):
    with pytest.raises(error, match=message):
        cr.gradcheck(*args, **options)
