"""Where things stand: measured in a real browser, and on the shapes themselves."""

import random
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

from chainrule import viz
from chainrule.viz.graph.layout.geometry import spaced
from tests.viz.graph import examples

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
    const place = places[i], card = [...text.parentNode.querySelectorAll(".node > rect")].pop();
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
    faults = " ".join(in_a_cell(visit, svg).evaluate(MEASURE)["faults"])
    assert "meets" in faults and "sticks out" in faults and "crosses" in faults


def test_the_notebook_image_is_scaled_and_not_cropped(visit):
    drawing = viz.draw(examples.network())
    shown = in_a_cell(visit, drawing._repr_html_()).locator("img").bounding_box()
    assert shown["width"] == pytest.approx(NOTEBOOK_WIDTH, abs=1)
    shape = drawing.picture.height / drawing.picture.width
    assert shown["height"] == pytest.approx(NOTEBOOK_WIDTH * shape, abs=1)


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
