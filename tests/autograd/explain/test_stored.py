"""`gradients="stored"`: `.grad` as it stands."""

import random

import numpy as np
import pytest

import chainrule as cr
from chainrule import Tensor, Value, viz
from tests.viz.graph import examples


def stored(out):
    return cr.explain(out, gradients="stored")


def routes(explanation):
    return {(edge.output, edge.position) for edge in explanation.edges}


def box_text(drawing, name):
    (box,) = [box for box in drawing.scene.boxes if box.name == name]
    return " ".join(row.text for row in box.lines)


@pytest.mark.parametrize(
    "make", [examples.network, examples.convolutional, lambda: examples.batch(examples=5)[1]]
)
def test_after_one_backward_it_equals_the_computed_pass(make):
    out = make()
    assert not stored(out).edges and stored(out).gradient(out) is None
    out.backward()
    found, expected = stored(out), cr.explain(out)
    assert routes(found) == routes(expected)
    for node in found.nodes:
        assert found.leftover(node) is None
        np.testing.assert_allclose(found.gradient(node), expected.gradient(node), atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_each_step_by_hand_adds_its_own_edges(seed):
    rng = random.Random(seed)
    nodes = [Value(rng.uniform(0.5, 1)) for _ in range(2)]
    for _ in range(12):
        a, b = rng.choice(nodes), rng.choice(nodes)
        nodes.append(rng.choice([a * b, a.sin() + b]) * rng.uniform(0.5, 1))
    out, taken = nodes[-1] * nodes[-2], set()
    out.grad = 1
    for node in reversed(cr.explain(out).nodes):
        explanation = stored(out)
        assert {edge.output for edge in explanation.edges} == taken
        assert all(explanation.leftover(each) is None for each in explanation.nodes)
        node.backward_step()
        taken |= {node} if node.op else set()


def test_a_half_finished_pass_leaves_the_rest_blank():
    a, b = Value(2.0, "a"), Value(3.0, "b")
    out = examples.named(a * b, "p") + a
    out.grad = 1
    out.backward_step()
    drawing = viz.draw(out, gradients="stored")
    assert "∇" not in box_text(drawing, "b") and "∇ 1 1 of 2 edges so far" in box_text(drawing, "a")
    assert [wire.target.name for wire in drawing.scene.wires if wire.labelled] == ["y", "y"]
    steps = viz.step_through(out, gradients="stored").steps
    assert sum(step.phase == "backward" for step in steps) == 3
    assert "Every gradient" not in steps[-1].text and (a.grad, b.grad) == (1, 0)


def test_a_gradient_of_zero_is_shown_once_it_has_arrived():
    x, w = Value(-1.0), Value(2.0)
    dead = x.relu()
    out = dead + w.exp()
    out.grad = 1
    out.backward_step()
    assert stored(out).gradient(x) is None
    dead.backward_step()
    assert stored(out).gradient(x) == 0 and stored(out).gradient(w) is None


def test_a_forgotten_zero_grad_is_a_term_of_the_sum():
    out = examples.fan_out()
    out.backward()
    out.backward()
    drawing = viz.draw(out, gradients="stored")
    assert box_text(drawing, "x").endswith("∇ 6 + 36 + 42 left over = 84")
    assert any("zero_grad()" in text for text, _ in drawing.scene.notes)
    assert "∇x = 6 + 36 + 42 left over = 84" in str(stored(out))
    assert viz.draw(cr.explain(out), gradients="stored").svg == drawing.svg


def test_a_new_graph_on_old_gradients():
    w = Value(3.0, "w")
    (w * 2).backward()
    assert box_text(viz.draw(w * 5, gradients="stored"), "w").endswith("∇ 2 all left over")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays(dtype):
    w = Tensor(np.array([1.0, 2.0, 3.0], dtype), "w")
    hidden = examples.named(w * 2, "h")
    out = hidden[0] + hidden[2]
    out.grad = 1
    out.backward_step()
    out.inputs[1].backward_step()
    assert stored(out).gradient(hidden).tolist() == [0, 0, 1] and len(stored(out).edges) == 3
    out.backward()
    out.backward()
    explanation = stored(out)
    assert explanation.leftover(w).tolist() == [2, 0, 2]
    assert explanation.edges[-1].rule == "∇w += 2·∇h"
    assert "left over" in viz.step_through(explanation).html
    w.grad[:] = 0
    assert explanation.gradient(w).tolist() == [4, 0, 4]


def test_a_gradient_that_was_set_wrongly_by_hand_is_reported():
    x = Value(3.0)
    out = x * 2
    out.grad, x.grad = 1, 7
    assert stored(out).leftover(x) == 5


def test_bad_input():
    with pytest.raises(ValueError, match='"computed" or "stored"'):
        cr.explain(Value(1), gradients="grad")
    with pytest.raises(ValueError, match="takes no upstream"):
        viz.draw(Value(1) * 2, 5, gradients="stored")
