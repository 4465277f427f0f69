import math
import unicodedata

import numpy as np
import pytest
from pytest import approx

import chainrule as cr
from chainrule import Tensor, Value, nn


def labelled(node, label):
    node.label = label
    return node


@pytest.fixture
def network():
    x, w, b, v = Value(2, "x"), Value(-0.5, "w"), Value(1.5, "b"), Value(3, "v")
    h = labelled(labelled(cr.weighted_sum([w], [x], b), "z").tanh(), "h")
    return x, labelled(labelled(cr.weighted_sum([v], [h], x), "y") ** 2, "L")


def test_edges_come_in_backward_order_with_their_formulas(network):
    assert [edge.formula for edge in cr.explain(network[1]).edges] == [
        *("∂L/∂y = 2y", "∂y/∂v = h", "∂y/∂h = v", "∂y/∂x = 1", "∂h/∂z = 1 − h²"),
        *("∂z/∂w = x", "∂z/∂x = w", "∂z/∂b = 1"),
    ]


def test_the_numbers_are_those_of_backward_and_grad_is_left_alone(network):
    explanation = cr.explain(network[1])
    assert all(node.grad == 0 for node in explanation.nodes)
    network[1].backward()
    for edge in explanation.edges:
        assert edge.downstream == edge.local * edge.upstream
        assert edge.upstream == edge.output.grad
    for node in explanation.nodes[:-1]:
        assert sum(edge.downstream for edge in explanation.edges_to(node)) == approx(node.grad)


def test_depth_layers_and_fan_out(network):
    explanation = cr.explain(network[1])
    names = ["".join(map(explanation.name, layer)) for layer in explanation.layers]
    assert (explanation.depth, names) == (4, ["xwbv", "z", "h", "y", "L"])
    assert "∂L/∂x = 6.773 − 7.99 = −1.217" in str(explanation)


def test_the_paths_add_up_to_the_gradient(network):
    x, loss = network
    paths = cr.explain(loss).paths(x)
    loss.backward()
    assert ["".join(node.label for node in path.nodes) for path in paths] == ["xzhyL", "xyL"]
    assert sum(path.product for path in paths) == approx(x.grad)


def test_too_many_paths_are_refused_at_once():
    y = x = Value(1)
    for step in range(200):
        y = y + y
        if step == 4:
            assert len(cr.explain(y).paths(x)) == 32
    with pytest.raises(ValueError, match="more than 1,000 paths"):
        cr.explain(y).paths(x)
    with pytest.raises(ValueError, match="not in the graph"):
        cr.explain(y).paths(Value(1))


@pytest.mark.parametrize(
    ("f", "expression", "formulas"),
    [
        (lambda a, b: a - b, "a − b", ["1", "−1"]),
        (lambda a, b: a / b, "a/b", ["1/b", "−a/b²"]),
        (lambda a, b: a * a, "a·a", ["a", "a"]),
        (lambda a, b: a**3, "a³", ["3a²"]),
        (lambda a, b: a**-1, "a⁻¹", ["−a⁻²"]),
        (lambda a, b: 2**a, "2^a", ["0.6931y"]),
        (lambda a, b: a + -1, "a − 1", ["1"]),
        (lambda a, b: a.sqrt(), "√a", ["1/(2y)"]),
        (lambda a, b: a.sigmoid(), "σ(a)", ["y·(1 − y)"]),
        (lambda a, b: a.relu(), "relu(a)", ["[a > 0]"]),
        (lambda a, b: a.cos(), "cos(a)", ["−sin(a)"]),
        (cr.define_op("hyp", np.multiply, [lambda a, b, y: b * np.exp(a)] * 2), "hyp(a, b)",
         ["b·exp(a)"] * 2),
        (cr.define_op("odd", max, [lambda a, b, y: 1 if a > b else 0] * 2), "odd(a, b)",
         ["odd′(a, b)"] * 2),
    ],
)  # fmt: skip
def test_formulas_come_from_the_rules(f, expression, formulas):
    explanation = cr.explain(f(Value(2, "a"), Value(3, "b")))
    assert explanation.expression(explanation.output) == expression
    assert [edge.formula.split(" = ", 1)[1] for edge in explanation.edges] == formulas


def test_names_are_stable_and_distinct():
    def names():
        y = Value(1, "u") * Value(1, "u") + Value(1, "u₁")
        for _ in range(40):
            y = y * Value(2)
        explanation = cr.explain(y)
        return [explanation.name(node) for node in explanation.nodes]

    assert names() == names()
    assert len(set(names())) == len(names()) and max(map(len, names())) == 2


def test_it_shows_the_values_that_the_graph_saw():
    x = Value(3, "x")
    y = x * x
    x.data = 10
    explanation = cr.explain(y)
    assert (explanation.value(x), explanation.gradient(x)) == (3, 6)


def test_conventions_are_marked():
    x = Value(0)
    assert [edge.convention for edge in cr.explain(0 * x.sqrt()).edges] == [None, "zero factor"]
    assert "kink" in str(cr.explain(x.relu())) and "kink" not in str(cr.explain((x + 1).relu()))


def test_the_table_lines_up_whatever_the_labels():
    text = str(cr.explain(Value(1, "가중치") * Value(200, "a\nb")))
    rows = text.split("\n\n")[0].splitlines()[1:]
    widths = {sum(1 + (unicodedata.east_asian_width(c) == "W") for c in row) for row in rows}
    assert (len(rows), len(widths)) == (4, 1)


def test_labels_stay_text_in_html():
    page = cr.explain(Value(1, "</script><b>&") * 2)._repr_html_()
    assert "&lt;/script&gt;&lt;b&gt;&amp;" in page and "</script>" not in page


def test_a_long_table_says_what_it_left_out():
    y = Value(0)
    for _ in range(500):
        y = y + 1
    assert "440 more rows" in str(cr.explain(y))
    assert cr.explain(y).table(limit=None).count("→") == 500


def test_scopes_name_the_modules_that_made_each_node():
    model = nn.MLP(2, [2, 1])
    before = Value(1) * 2
    explanation = cr.explain(model([before, 1]) + 1)
    modules = {explanation.name(n): [c.module for c in s] for n, s in explanation.scopes.items()}
    assert modules["z₁₂"] == [model, model.layers[0], model.layers[0].neurons[1]]
    assert modules[explanation.name(before)] == modules["y"] == []


def test_array_rules_are_in_matrix_form():
    x, w, b = Tensor(np.ones((4, 3)), "X"), Tensor(np.ones((3, 2)), "W"), Tensor([1, 2], "b")
    explanation = cr.explain(labelled(labelled((x @ w + b).tanh(), "H").sum(), "L"))
    assert [edge.formula.split(" = ")[1] for edge in explanation.edges] == [
        *("broadcast(G, 4×2)", "G ⊙ (1 − H²)", "G", "sum(G, axis=0)", "G·Wᵀ", "Xᵀ·G")
    ]
    assert "(4, 2)" in str(explanation)
    with pytest.raises(ValueError, match="read-only"):
        explanation.value(w)[0] = 0


def test_the_jacobian_of_softmax():
    y = cr.softmax(Tensor([1, 2, 4], "z"))
    edge = cr.explain(y, upstream=[1, 0, 0]).edges[0]
    assert edge.jacobian() == approx(np.diag(y.data) - np.outer(y.data, y.data))
    assert edge.jacobian_formula == "∂y/∂z = diag(y) − y·yᵀ"


def test_bad_input():
    with pytest.raises(TypeError, match="got float"):
        cr.explain(math.pi)
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        cr.explain(Tensor([1, 2]))
    with pytest.raises(ValueError, match="limit"):
        cr.explain(Tensor(np.ones(2000)).exp().sum()).edges[1].jacobian()


def test_an_array_rule_is_only_a_part_where_its_input_fans_out():
    x = Tensor([1, 2], "x")
    formulas = [edge.formula for edge in cr.explain(x.exp() @ x).edges]
    assert formulas == ["∂y/∂u = G·x", "∂y/∂x += G·u", "∂y/∂x += G ⊙ u"]
