"""Levels of detail: what is folded, and that nothing is lost or drawn twice."""

import math
import random

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from tests.viz.graph import examples
from tests.viz.graph.examples import boxes, footer


def test_a_long_chain_keeps_its_ends():
    drawing = viz.draw(examples.chain(2000))
    assert len(boxes(drawing)) == 8
    assert "sin ×1,994" in boxes(drawing)["1,994 operations"]
    assert "Folded 2,001 nodes: the middle of a long chain" in footer(drawing)


def test_the_limit_is_the_last_size_drawn_whole():
    assert len(boxes(viz.draw(examples.chain(149)))) == 150
    assert len(boxes(viz.draw(examples.chain(150)))) == 8
    assert len(boxes(viz.draw(examples.chain(150), limit=151))) == 151


@pytest.mark.parametrize(
    ("widths", "shown"), [([2, 1], "w₁₁₁"), ([6, 6, 1], "unit 2.6"), ([16, 16, 1], "layer 2")]
)
def test_the_finest_level_that_reads_well(widths, shown):
    assert shown in boxes(viz.draw(examples.batch(widths, 30)[1]))


def test_a_folded_layer_has_its_count_size_and_norms():
    model, loss = examples.batch()
    loss.backward()
    found = boxes(viz.draw(loss, level="modules"))
    norm = math.hypot(*(parameter.grad for parameter in model.layers[1].parameters()))
    assert found["layer 2"].startswith("layer 2 200 repeats 4 units 20 parameters")
    assert found["layer 2"].endswith(f"‖∇θ‖ {norm:.3g}")
    everything = " ".join(found.values())
    assert "sum of 201 terms" in everything and "37 repeats over the parameters" in everything
    assert len(found) < 15


def test_a_constant_that_varies_is_not_passed_off_as_the_first():
    w = cr.Value(1.0, "w")
    drawing = viz.draw(sum(examples.named(w * (i + 2.0), "u").exp() for i in range(100)))
    assert any("= w·c 100 repeats" in text for text in boxes(drawing).values())
    assert "/∂w" not in drawing.svg


def test_opening_a_layer_or_a_unit():
    model, loss = examples.batch(examples=20)
    found = boxes(viz.draw(loss, open=model.layers[1]))
    assert {"layer 1", "unit 2.1", "unit 2.4", "layer 3"} <= set(found)
    found = boxes(viz.draw(loss, open="Unit 2.3"))
    assert {"layer 1", "unit 2.1", "w₂₃₄", "z₂₃", "h₂₃"} <= set(found) and "w₂₁₁" not in found
    assert boxes(viz.draw(loss, open=["layers.1.neurons.2"])) == found


def test_levels_of_a_tensor_network():
    loss = examples.residual()
    assert list(boxes(viz.draw(loss, level="modules")))[:3] == [
        "0: Linear", "1: Residual", "2: Residual",
    ]  # fmt: skip
    assert "1.body.1: Tanh" in boxes(viz.draw(loss, level="units"))
    assert {"1.body: Sequential", "2: Residual"} <= set(boxes(viz.draw(loss, open="1")))


def test_focus_keeps_the_true_gradient():
    out = examples.chain(2000)
    explanation = cr.explain(out)
    node = explanation.nodes[1000]
    drawing = viz.draw(out, focus=node, radius=3)
    assert [box.nodes[0] for box in drawing.scene.boxes] == explanation.nodes[997:1004]
    assert f"∇ {explanation.gradient(node):.3g}" in boxes(drawing)[explanation.name(node)]
    assert "7 of the 2,001 nodes" in footer(drawing)


def test_focus_by_a_name_typed_without_subscripts():
    assert "w₁₂₁" in boxes(viz.draw(examples.network(), focus="w121", radius=1))


def test_a_big_graph_is_not_asked_for_all_of_its_edges(monkeypatch):
    explanation, asked = cr.explain(examples.batch()[1]), set()
    edges_from = explanation.edges_from
    monkeypatch.setattr(explanation, "edges_from", lambda n: asked.add(n) or edges_from(n))
    assert viz.draw(explanation).svg and viz.step_through(explanation).html
    assert 0 < len(asked) < 50 and "edges" not in vars(explanation)


class Recurrent(nn.Module):
    def __init__(self):
        self.cell, self.gain = nn.Layer(3, 2, activation="tanh"), cr.Value(2.0)

    def forward(self, xs):
        state = [0.0, 0.0]
        for x in xs:
            state = self.cell([*state, x * self.gain])
        return state[0]


def random_graph(rng):
    match rng.randrange(4):
        case 0:
            return examples.tangle(rng, rng.choice([20, 100, 600]))
        case 1:
            return examples.batch([rng.randint(1, 9), rng.randint(1, 9), 1], rng.choice([1, 9]))[1]
        case 2:
            model = Recurrent()
            penalty = sum(parameter**2 for parameter in model.parameters())
            return penalty + model([cr.Value(rng.random()) for _ in range(rng.choice([2, 40]))])
    shared = nn.Linear(3, 3)
    choices = [lambda: shared, nn.ReLU, lambda: nn.Residual(nn.Linear(3, 3)), lambda: cr.tanh]
    layers = [rng.choice(choices)() for _ in range(rng.choice([3, 60]))]
    return nn.Sequential(shared, *layers)(np.ones((2, 3))).sum()


@pytest.mark.parametrize("seed", range(60))
def test_any_graph_folds_into_the_limit_with_every_node_in_one_box(seed):
    rng = random.Random(seed)
    explanation = cr.explain(random_graph(rng))
    limit, level = rng.choice([10, 30, 150]), rng.choice([None, "operations", "units", "modules"])
    focus = rng.choice(explanation.nodes) if seed % 3 == 0 else None
    stepper = viz.step_through(explanation, limit=limit, level=level, focus=focus)
    scene = stepper.drawing.scene
    drawn = [id(node) for box in scene.boxes for node in box.nodes]
    assert len(scene.boxes) <= limit and len(drawn) == len(set(drawn))
    assert focus is not None or len(drawn) == len(explanation.without_sum_starts().nodes)
    assert all(scene.boxes.index(w.source) < scene.boxes.index(w.target) for w in scene.wires)

    # Every number is revealed by some step.
    rows = [row for box in scene.boxes for row in box.lines]
    rows += [row for wire in scene.wires for row in wire.above + wire.below]
    cues = {span.cue for row in rows for span in row.spans} - {None}
    assert cues <= {cue for step in stepper.steps for cue in step.cues}
    assert stepper.html and stepper.drawing.svg


def test_the_wires_between_two_full_layers_have_no_labels():
    model = nn.MLP(2, [8, 8, 1])
    drawing = viz.draw(sum(model([i / 9, 1.0]) ** 2 for i in range(12)), level="units")
    between = [wire for wire in drawing.scene.wires if wire.target.name.startswith("unit 2.")]
    assert len(between) == 64 and not any(wire.labelled for wire in between)
