"""Where things stand: measured in a real browser, and on the shapes themselves."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz.graph.layout.geometry import spaced
from chainrule.viz.graph.layout.placement import Arrangement, lay_out
from chainrule.viz.graph.render.picture import moved
from tests.examples import programs
from tests.viz.graph import examples
from tests.viz.graph.measures import crossings, faults, frames, length, points, wires

NOTEBOOK_WIDTH = 900

MEASURE = """() => {
  const svg = document.querySelector("svg"), frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")];
  const places = texts.map((text) => text.getBBox());
  const meet = (a, b) => Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x) > 0.5
    && Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y) > 0.5;
  const holds = (a, x, y) => a.x < x && x < a.x + a.width && a.y < y && y < a.y + a.height;
  const faults = [];
  texts.forEach((text, i) => {
    const place = places[i], cards = text.parentNode.querySelectorAll(".node > rect[rx='7']");
    const card = [...cards].pop();
    const room = card ? card.getBBox() : svg.viewBox.baseVal;
    const inside = holds(room, place.x, place.y)
      && holds(room, place.x + place.width, place.y + place.height);
    if (!inside) faults.push(`${text.textContent} sticks out`);
    places.slice(0, i).forEach((other, j) => {
      if (meet(place, other)) faults.push(`${text.textContent} meets ${texts[j].textContent}`);
    });
  });
  for (const wire of svg.querySelectorAll(".edge > path")) {
    for (let along = wire.getTotalLength(); along > 0; along -= 12) {
      const { x, y } = wire.getPointAtLength(along);
      const hit = places.findIndex((place) => holds(place, x, y));
      if (hit >= 0) faults.push(`a wire crosses ${texts[hit].textContent}`);
    }
  }
  const sizes = texts.map((t) => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a);
  return { faults, smallest: Math.min(...sizes), right: frame.right };
}"""

GALLERY = {
    "neuron": examples.neuron,
    "network": examples.network,
    "classifier": examples.classifier,
    "convolutional": examples.convolutional,
    "chain": examples.chain,
    "residual": examples.residual,
    "batch": lambda: examples.batch(examples=30)[1],
    "tangle": lambda: examples.tangle(random.Random(0), 30),
}


def in_a_cell(visit, content):
    html = f'<!doctype html><meta charset="utf-8"><body style="margin:0">{content}'
    return visit(html, NOTEBOOK_WIDTH)


@pytest.mark.slow
def test_nothing_overlaps_and_text_is_11_px_at_notebook_width(visit):
    page = in_a_cell(visit, "")
    for name, graph in GALLERY.items():
        page.evaluate("svg => document.body.innerHTML = svg", viz.draw(graph()).svg)
        found = page.evaluate(MEASURE)
        assert found["faults"] == [], name
        assert found["smallest"] >= 11 and found["right"] <= NOTEBOOK_WIDTH, name


def test_the_measure_sees_an_overlap(visit):
    svg = viz.draw(examples.network()).svg.replace('font-size="13"', 'font-size="20"')
    found = " ".join(in_a_cell(visit, svg).evaluate(MEASURE)["faults"])
    assert "meets" in found and "sticks out" in found and "crosses" in found


def test_the_notebook_image_is_scaled_and_not_cropped(visit):
    drawing = viz.draw(examples.network(), width=2000)
    shown = in_a_cell(visit, drawing._repr_html_()).locator("img").bounding_box()
    assert shown["width"] == pytest.approx(NOTEBOOK_WIDTH, abs=1)
    shape = drawing.picture.height / drawing.picture.width
    assert shown["height"] == pytest.approx(NOTEBOOK_WIDTH * shape, abs=1)


def places(drawing):
    """Each box's left, top, right and bottom, by its name."""
    return {box.name: at for box, _, at in frames(drawing.picture) if box in drawing.scene.boxes}


def middle(place, axis):
    return (place[axis] + place[axis + 2]) / 2


def paths(drawing):
    return [arrow.path for _, arrow in wires(drawing.picture)]


def recurrence(steps):
    w, b, h = cr.Value(0.5, "w"), cr.Value(0.1, "b"), cr.Value(1.0, "h")
    for step in range(steps):
        h = examples.named(cr.weighted_sum([w], [h], b), f"h{step}")
    return h


LOOKS = [{}, {"direction": "down"}, {"direction": "right", "width": 700}, {"style": "circuit"}]


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 200))]
)
def test_nothing_overlaps_in_a_random_graph(seed):
    out = examples.random_graph(seed)
    for look in LOOKS:
        assert faults(viz.draw(out, **look).picture) == [], look


@pytest.mark.slow
@pytest.mark.parametrize("name", programs.NAMES)
def test_nothing_overlaps_in_a_course_program(name):
    out = examples.watched(name)
    for look in LOOKS:
        assert faults(viz.draw(out, **look).picture) == [], look


def test_the_faults_of_a_moved_box_are_found():
    drawing = viz.draw(examples.neuron())
    picture, box = drawing.picture, next(box for box in drawing.scene.boxes if box.name == "u")
    picture.marks[box] = [moved(mark, 70, 0) for mark in picture.marks[box]]
    found = " ".join(faults(picture))
    assert all(words in found for words in ("meets a box", "through a box", "crosses", "loose"))


def test_crossings_and_length_are_counted():
    cross = [[((0, 0),), ((30, 40),)], [((0, 41),), ((30, 1),)]]
    fork = [[((0, 0),), ((50, 0),), ((90, y),)] for y in (-30, 30)]
    assert (crossings(cross), crossings(fork)) == (1, 0)
    assert length(cross) == pytest.approx(100)


@pytest.mark.parametrize(("direction", "along"), [("right", 0), ("down", 1)])
def test_data_runs_along_a_spine_with_parameters_beside_it(direction, along):
    model = nn.Sequential(nn.Linear(2, 5), nn.ReLU(), nn.Linear(5, 3))
    out = model(np.ones((4, 2))).sum()
    drawing = viz.draw(out, direction=direction, width=3000)
    at, parameters = places(drawing), set(model.parameters())
    beside = [w for w in drawing.scene.wires if parameters.intersection(w.source.nodes)]
    spine = [at[box.name] for box in drawing.scene.boxes if not parameters.intersection(box.nodes)]
    assert len(beside) == 4 and np.ptp([middle(place, 1 - along) for place in spine]) < 0.2
    assert all(a[along + 2] < b[along] for a, b in pairwise(spine))
    for wire in beside:
        leaf, op = at[wire.source.name], at[wire.target.name]
        assert leaf[along] < op[along + 2] and op[along] < leaf[along + 2]
    assert crossings(paths(drawing)) == 0


def test_units_keep_their_order_with_one_crossing():
    drawing = viz.draw(examples.network(), width=3000)
    at = places(drawing)
    order = ["w₁₁₁", "z₁₁", "z₁₂", "w₁₂₁"]
    assert sorted(order, key=lambda name: at[name][1]) == order
    assert at["w₁₁₁"][0] < at["w₁₁₂"][0] < at["b₁₁"][0]
    assert crossings(paths(drawing)) == 1  # Two inputs to two units cannot have fewer.


def test_a_skip_connection_passes_over_what_it_skips():
    x = cr.Value(1.0, "x").exp()
    drawing = viz.draw(x + examples.named(examples.named(x.sin(), "s").tanh(), "t"))
    at, skip = places(drawing), points(max(paths(drawing), key=lambda path: length([path])))
    over = skip[(at["s"][0] < skip[:, 0]) & (skip[:, 0] < at["t"][2]), 1]
    assert np.ptp(over) < 0.2 and over.max() < min(at["s"][1], at["t"][1])
    assert crossings(paths(drawing)) == 0


def test_a_leaf_that_is_used_far_and_wide_is_repeated_by_name():
    drawing = viz.draw(recurrence(4))
    texts = [text for group in examples.groups(drawing.svg, "edge") for text in group]
    assert texts.count("w") == texts.count("b") == 3
    assert max(length([path]) for path in paths(drawing)) < 200


@pytest.mark.parametrize("direction", ["right", "down"])
def test_bands_lie_along_what_they_feed_and_a_chart_lies_below(direction):
    drawing = viz.draw(recurrence(4), direction=direction, width=3000)
    for box in drawing.scene.boxes:
        box.place = "above" if box.name in ("w", "b") else "flow"
    drawing.scene.boxes.append(replace(drawing.scene.boxes[0], name="chart", place="below"))
    at, along = places(drawing), direction == "down"
    for band in ("w", "b"):
        assert (
            at[band][along] - 1 <= at["h0"][along]
            and at["h3"][along + 2] <= at[band][along + 2] + 1
        )
    assert at["chart"][1] > max(place[3] for name, place in at.items() if name != "chart")
    assert faults(drawing.picture) == []


def test_a_long_graph_runs_down():
    tops = [place[1] for place in places(viz.draw(examples.chain(12))).values()]
    assert tops == sorted(set(tops))


def test_parallel_branches_take_turns_where_they_are_too_wide():
    picture = viz.draw(examples.watched("xor")).picture
    assert picture.width <= 1060 and faults(picture) == []


def test_a_row_ends_at_one_wire_and_outside_any_layer():
    drawing = viz.draw(examples.residual(), level="operations")
    layout = lay_out(drawing.scene, Arrangement(wrap=1000))
    turning = [w for w, path in layout.paths.items() if points(path)[:, 0].min() < 0]
    assert layout.rows > 1 and len({wire.source for wire in turning}) == layout.rows - 1
    assert all(wire.source.cluster is not wire.target.cluster for wire in turning)


def test_width_decides_where_rows_wrap():
    narrow, wide = (
        viz.draw(examples.chain(12), width=width, direction="right").picture
        for width in (600, 5000)
    )
    assert narrow.width <= 600 < wide.width and narrow.height > 3 * wide.height


@pytest.mark.parametrize("seed", range(5))
def test_spacing_is_the_least_squares_solution(seed):
    rng = np.random.default_rng(seed)
    wanted, weights, gaps = rng.normal(0, 3, 6), rng.uniform(1, 5, 6), rng.uniform(0, 2, 5)
    apart = {"type": "ineq", "fun": lambda y: np.diff(y) - gaps}
    best = minimize(lambda y: weights @ (y - wanted) ** 2, np.arange(6.0) * 2, constraints=apart)
    found = spaced(wanted, weights, gaps)
    assert found == pytest.approx(best.x, abs=1e-2)
    assert all(b - a >= gap - 1e-9 for (a, b), gap in zip(pairwise(found), gaps, strict=True))
