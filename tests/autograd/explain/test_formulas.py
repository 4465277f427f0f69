"""Formulas say what is true of this edge, in the graph's own names."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

import chainrule as cr
from chainrule import Tensor, Value, viz
from tests.viz.graph.examples import named


def rules(out, upstream=None):
    return [edge.rule for edge in cr.explain(out, upstream).edges]


def test_array_rules_name_their_upstream():
    z = named(np.ones((4, 2)) @ Tensor(np.ones((2, 5)), "W1"), "z")
    loss = named(named(z.relu(), "h").sum(), "L")
    assert rules(loss)[1:] == ["∇z = ∇h ⊙ [z > 0]", "∇W1 = Xᵀ·∇z"]
    assert cr.explain(loss).edges[-1].formula == "∂L/∂W1 = Xᵀ·G"
    for text in (str(cr.explain(loss)), viz.step_through(loss).steps[-2].text, viz.draw(loss).svg):
        assert "Xᵀ·∇z" in text and "·G" not in text


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: x * x, ["∂y/∂x (1st factor) = x", "∂y/∂x (2nd factor) = x"]),
        (lambda x: x - x, ["∂y/∂x (1st term) = 1", "∂y/∂x (2nd term) = −1"]),
        (lambda x: x / x, ["∂y/∂x (1st use) = 1/x", "∂y/∂x (2nd use) = −x/x²"]),
        (lambda x: x.exp() + x, ["∂y/∂u = 1", "∂y/∂x (direct) = 1", "∂u/∂x = u"]),
    ],
)
def test_one_of_several_edges_is_not_called_the_whole_derivative(f, expected):
    assert rules(f(Value(3, "x"))) == expected


def test_a_matrix_that_is_taken_twice():
    a = Tensor(np.eye(2), "A")
    assert rules(a @ a, np.eye(2)) == ["∇A (1st factor) += ∇y·Aᵀ", "∇A (2nd factor) += Aᵀ·∇y"]


def test_a_seed_is_named_and_is_a_factor_of_each_path():
    x = Value(2, "x")
    explanation = cr.explain(3 * x, 5)
    assert [path.text for path in explanation.paths(x)] == ["x → y: 3 × seed 5 = 15"]
    stepper = viz.step_through(explanation)
    assert "∂y/∂y" not in stepper.html and "∂y/∂x = 15" not in stepper.html + str(explanation)
    assert all(
        "seed ∇y = 5" in t for t in (stepper.steps[2].text, str(explanation), stepper.drawing.svg)
    )
    assert "∇ gradient of y, times the seed" in [row.text for row in stepper.drawing.scene.legend]
    fanned = cr.explain(x * x + x.sin(), -2)
    assert sum(path.product for path in fanned.paths(x)) == approx(-2 * (4 + np.cos(2)))
    assert "seed" not in str(cr.explain(3 * x, 1))


def test_the_term_for_ties_appears_only_at_a_tie():
    z, w = Value(2, "z"), Value(1, "w")
    assert rules(cr.maximum(z, w)) == ["∂y/∂z = [z > w]", "∂y/∂w = [w > z]"]
    assert rules(cr.minimum(z, 5)) == ["∂y/∂z = [z < 5]"]
    assert rules(cr.maximum(z, 2)) == ["∂y/∂z = [z > 2] + 0.5·[z = 2]"]
    assert rules(Tensor([1, 2], "v").max()) == ["∇v = ∇y·[v = y]"]
    assert "/sum([v = y])" in rules(Tensor([2, 2], "v").max())[0]


@pytest.mark.parametrize(
    ("label", "f"),
    [
        ("x1*w1", lambda x, w: x * w),
        ("x1 * w1", lambda x, w: x * w),
        ("x1w1", lambda x, w: x * w),
        ("x1-w1", lambda x, w: x - w),
        ("x1**2", lambda x, w: x**2),
        ("x1*2", lambda x, w: x * 2),
        ("sigmoid(x1)", lambda x, w: x.sigmoid()),
        ("x1*w1 + w1", lambda x, w: named(x * w, "x1*w1") + w),
    ],
)
def test_a_label_that_is_the_expression_is_said_once(label, f):
    out = named(f(Value(2, "x1"), Value(3, "w1")), label)
    assert cr.explain(out).definition(out) == label
    stepper = viz.step_through(out, backward=False)
    assert stepper.drawing.scene.boxes[-1].lines[0].text == label
    assert stepper.steps[-1].text.count("x1") == 1


def test_a_label_that_is_another_expression_is_not_trusted():
    a, b = Value(2, "a"), Value(3, "b")
    for out in (named(a + b, "a*b"), named(named(a + b, "a+b") * a, "a+b*a")):
        assert " = " in cr.explain(out).definition(out)


def test_a_table_has_no_row_for_the_zero_that_sum_starts_with():
    x = Value(2, "x")
    table = str(cr.explain(sum([named(x.exp(), "u"), named(x.sin(), "v")])))
    assert "y = u + v" in table and "0 +" not in table and table.count("→") == 4
    assert "(2nd term)" in str(cr.explain(sum([x, x])))
    assert "t = 0 + x" in str(cr.explain(named(0 + x, "t").exp()))


def test_names_from_watch_need_no_brackets():
    weights, pair = {"q-1 a": [[Value(1), Value(2)]]}, SimpleNamespace(high=Value(3))
    with cr.watch():
        out = cr.leaky_relu(weights["q-1 a"][0][1]) * pair.high
    assert rules(out)[1:] == [
        "∂out/∂pair.high = u",
        "∂u/∂weights['q-1 a'][0][1] = 1 if weights['q-1 a'][0][1] > 0 else 0.01",
    ]


def test_a_condition_keeps_the_brackets_of_its_name():
    out = cr.where(Value(1, "mask[0]"), Value(2, "a"), Value(3, "b"))
    assert cr.explain(out).expression(out) == "a if mask[0] else b"


@pytest.mark.parametrize("label", ["2x", "x²", "a+b", "-x"])
def test_a_label_that_is_a_formula_is_bracketed_under_a_power(label):
    out = Value(2, label) ** 2
    assert cr.explain(out).expression(out) == f"({label})²"
