"""The formulas in folded boxes are true: a statement's, and those of a loop's step."""

import random
import re

import numpy as np
import pytest

import chainrule as cr
from chainrule import expressions, viz
from tests.viz.graph.examples import boxes


def first_step(out, **options):
    return boxes(viz.draw(out, **options))["step 1"].removeprefix("step 1 ").split(" ‖")[0]


def test_a_step_is_written_as_the_body_of_the_loop():
    rng = np.random.default_rng(0)
    W, U, table = (cr.Tensor(rng.normal(size=shape)) for shape in [(4, 4), (4, 4), (9, 5, 4)])
    with cr.watch():
        h = np.zeros((5, 4))
        for t in range(9):
            z = cr.sigmoid(table[t] @ W + h @ U)
            h = (1 - z) * h + z
        loss = h.sum()
    assert first_step(loss) == "z = σ(input·W + h·U) h = (1 − z) ⊙ h + z"


def test_a_simulation_with_no_weights_is_a_loop_too():
    start = cr.Value(1.0, "start")
    with cr.watch():
        x, v = start, 0 * start
        for _ in range(100):
            v = v - 0.1 * x.sin()
            x = x + 0.1 * v
        energy = x * x + v * v
    assert first_step(energy) == "v = v − 0.1·sin(x) x = x + 0.1v"


def scalar_network(inputs):
    w, u, h = cr.Value(0.5, "w"), cr.Value(0.8, "u"), cr.Value(0.1)
    for x in inputs:
        h = (w * h + u * x).tanh()
    return h, w, u


def test_four_steps_of_numbers_on_a_slide_show_each_weights_gradient():
    out, w, u = scalar_network([1, -1, 0.5, 2])
    found = boxes(viz.draw(out, fit="slide"))
    out.backward()
    assert list(found)[1:] == ["w, u", "step 1", "step 2", "step 3", "step 4"]
    assert found["w, u"].startswith(f"w = 0.5, ∇ {w.grad:.3g}; u = 0.8, ∇ {u.grad:.3g}")
    assert "state = tanh(w·state + u·input)" in found["step 1"]


def test_a_number_is_written_only_if_every_step_has_it():
    assert "+ 2u)" in first_step(scalar_network([2] * 8)[0])
    assert "u·input" in first_step(scalar_network([2, 2, 3, 2, 2, 2, 2, 2])[0])
    assert "u·input" in first_step(scalar_network([3, 2, 2, 2, 2, 2, 2, 2])[0])


def test_additions_that_follow_each_other_by_chance_are_no_sum():
    a, b = cr.Value(-4.0), cr.Value(2.0)
    with cr.watch():
        c = a + b
        d = a * b + b**3
        c = c + c + 1
        c = c + 1 + c
        e = c - d
    assert "Σ" not in viz.draw(e, limit=7).svg


def test_a_sum_sign_stands_only_for_terms_that_are_alike():
    w, start = cr.Value(0.5), cr.Value(3.0)
    with cr.watch():
        squares = [(w * x) ** 2 for x in range(20)]
        alike, unlike = sum(squares), sum(squares, start)
    assert boxes(viz.draw(alike, limit=8))["alike"].startswith("alike = Σ squares")
    assert "Σ" not in viz.draw(unlike, limit=8).svg


@pytest.mark.parametrize("seed", range(30))
def test_a_statements_formula_gives_its_value(seed):
    rng = random.Random(seed)
    with cr.watch():
        a, b = cr.Value(0.7), cr.Value(-1.2)
        _nodes = [a, b]
        for _ in range(16):
            _x, _y = _nodes[-1], rng.choice([*_nodes, 2.0])
            _nodes.append(rng.choice([_x + _y, _y + _x, _y - _x, _x * _y, -_x, _x.tanh()]))
        _out = _nodes[-1]
    for _node, _name in zip(_nodes[5::4], "fgh", strict=False):
        _node.label = _name
    drawing, explanation = viz.draw(_out, limit=12), cr.explain(_out)
    names = {expressions.plain(explanation.name(x)): x for x in explanation.nodes}
    checked = 0
    for box in drawing.scene.boxes:
        ink = [row.text for row in box.lines if row.spans[0].colour == box.lines[0].spans[0].colour]
        name, _, formula = " ".join(ink).partition(" = ")
        if formula and not re.search("repeats|sum of \\d+ terms|step", boxes(drawing)[box.name]):
            expression = expressions.parse(re.sub(r"\b(\d)(?=[a-z])", r"\1*", formula))
            value = expression.build({x: names[x].data for x in expression.variables}).data
            assert value == pytest.approx(names[expressions.plain(name)].data), formula
            checked += 1
    assert checked
