"""`fit="slide"`: the shape of the picture, and the size of its text."""

import random
import re

import numpy as np
import pytest
from PIL import Image

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz import style
from chainrule.viz.graph.layout.narrowing import narrowed
from chainrule.viz.graph.layout.placement import Arrangement, lay_out
from chainrule.viz.graph.scene import Box, Scene, Wire
from chainrule.viz.graph.text import Span, line
from tests.examples import programs
from tests.viz.graph import examples
from tests.viz.graph.measures import faults, points, points_on_a_slide, wires

QUICK = ("sigmoid_neuron", "xor", "rnn_last_step")


def check(drawing, smallest=12):
    picture = drawing.picture
    assert picture.width / picture.height == pytest.approx(16 / 9, rel=1e-3)
    assert points_on_a_slide(picture) >= smallest - 1e-3
    assert faults(picture) == []


def is_one_row(drawing):
    """No wire leads far back to the left."""
    lines = (points(arrow.path) for _, arrow in wires(drawing.picture))
    return all(line[-1, 0] > line[0, 0] - 150 for line in lines)


@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in programs.NAMES]
)
def test_a_course_program_can_be_read(name):
    check(viz.draw(examples.watched(name), fit="slide"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_can_be_read(seed):
    check(viz.draw(examples.random_graph(seed), fit="slide"))


@pytest.mark.parametrize("seed", range(3))
def test_a_2_2_1_network_with_its_loss_takes_one_row(seed):
    out = examples.network(seed)
    drawing = viz.draw(out, fit="slide")
    check(drawing)
    assert len(drawing.scene.boxes) == len(cr.explain(out).nodes) and is_one_row(drawing)


@pytest.mark.parametrize("name", ["sigmoid_neuron", "circuit"])
def test_the_course_circuits_take_one_row_at_15_points(name):
    drawing = viz.draw(examples.watched(name), style="circuit", fit="slide")
    check(drawing, 15)
    assert all(box.gate for box in drawing.scene.boxes) and is_one_row(drawing)


@pytest.mark.parametrize("seed", range(6))
def test_a_circuit_eight_gates_deep_has_15_points(seed):
    rng = random.Random(seed)
    nodes = [cr.Value(rng.uniform(-2, 2))]
    for _ in range(8):
        h, other = nodes[-1], rng.choice([cr.Value(rng.uniform(-2, 2)), *nodes[-2:]])
        nodes.append(rng.choice([h + other, h * other, h.tanh(), h - 1, cr.maximum(h, other)]))
    drawing = viz.draw(nodes[-1], style="circuit", fit="slide")
    check(drawing, 15)
    assert all(box.gate for box in drawing.scene.boxes)


def test_a_small_graph_keeps_everything():
    out = examples.neuron()
    assert examples.labels(viz.draw(out, fit="slide")) == examples.labels(viz.draw(out))


def test_a_deep_stack_of_layers_shows_its_ends():
    model = nn.Sequential(*(x for _ in range(10) for x in (nn.Linear(8, 8), nn.Sigmoid())))
    drawing = viz.draw(model(np.ones((8, 8))).sum(), fit="slide")
    check(drawing)
    assert "layers 2 to 9" in examples.boxes(drawing) and is_one_row(drawing)


def test_a_watched_line_is_one_box_rather_than_several_with_made_up_names():
    rng = np.random.default_rng(0)
    U, V = cr.Tensor(rng.normal(size=(20, 4))), cr.Tensor(rng.normal(size=(4, 30)))
    ratings, mask = rng.normal(size=(20, 30)), rng.random((20, 30)) < 0.3
    with cr.watch():
        error = (U @ V - ratings) * mask
        penalty = 0.01 * ((U**2).sum() + (V**2).sum())
        loss = (error**2).sum() / 180 + penalty
    found = examples.boxes(viz.draw(loss, fit="slide"))
    assert set(found) == {"U", "V", "ratings", "mask", "error", "penalty", "loss"}


@pytest.mark.parametrize(
    "text", ["shape 32", "−3.56 to 3.55", "rnn_cell 25", "‖∇(c, h)‖ up to 0.1"]
)
def test_a_number_stays_with_its_words_however_narrow_the_lines(text):
    wire = Wire(*(ends := [Box(name, []) for name in "ab"]), [line(Span(text))])
    with narrowed(Scene(ends, [wire], "", [], []), 1, down=False):
        assert [row.text for row in wire.above] == [text]


def test_a_direction_is_obeyed():
    drawing = viz.draw(examples.neuron(), fit="slide", direction="down")
    check(drawing)
    first, last = (drawing.picture.marks[drawing.scene.boxes[i]][0].rectangle for i in (0, -1))
    assert last[1] - first[1] > abs(last[0] - first[0])


def test_blanks_are_never_left_out():
    drawing = viz.draw(examples.network(), fit="slide", blanks="formula")
    assert all(any(s.framed for row in w.above for s in row.spans) for w in drawing.scene.wires)


def test_the_same_graph_gives_the_same_slide():
    assert len({viz.draw(examples.random_graph(3), fit="slide").svg for _ in range(3)}) == 1


def test_saved_files_are_slides(tmp_path):
    stepper = viz.step_through(examples.fan_out(), fit="slide", style="circuit")
    for saved in (stepper, viz.draw(examples.neuron(), fit="slide")):
        pdf = saved.save(tmp_path / "a.pdf").read_bytes()
        (size,) = set(re.findall(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", pdf))
        assert list(map(float, size)) == pytest.approx([960, 540], abs=0.1)
    with Image.open(stepper.save(tmp_path / "a.png")[0]) as image:
        assert image.width / image.height == pytest.approx(16 / 9, rel=0.01)


def test_a_saved_step_shows_a_heat_map_only_once_it_is_known(tmp_path):
    stepper = viz.step_through(cr.Tensor(range(-20, 20), "x").tanh().sum(), fit="slide")
    hidden = [
        path.read_text(encoding="utf-8").count(f'rx="0" fill="{style.PANEL}"')
        for path in stepper.save(tmp_path / "a.svg")
    ]
    assert hidden[0] > hidden[1] > hidden[-1] == 0


def test_a_call_between_two_others_keeps_its_panel():
    rng = np.random.default_rng(1)
    A, B, N = rng.normal(size=(3, 12, 6))
    W1, W2 = cr.Tensor(rng.normal(size=(6, 10)) * 0.4), cr.Tensor(rng.normal(size=(10, 3)) * 0.4)

    def embed(x):
        return cr.tanh(x @ W1) @ W2

    with cr.watch():
        a, p, n = embed(A), embed(B), embed(N)
        near, far = ((a - p) ** 2).sum(axis=1), ((a - n) ** 2).sum(axis=1)
        loss = cr.relu(near - far + 1).mean()
    scene = viz.draw(loss, fit="slide").scene
    layout = lay_out(scene, Arrangement(down=True, air=4))
    inside = [layout.frames[box] for box in scene.boxes if box.cluster]
    assert len(inside) >= 6
    assert all(any(panel.area.meets(frame) for panel in layout.panels) for frame in inside)
