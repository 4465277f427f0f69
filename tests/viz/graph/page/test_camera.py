"""What is in view: panning, zooming, and following the steps."""

import random

import pytest

import chainrule as cr
from chainrule import nn, viz
from tests.examples import programs
from tests.viz.graph import examples
from tests.viz.graph.page.reading import press, stepping, view

expect = pytest.importorskip("playwright.sync_api").expect

#: For each of some elements: how much of it is on the stage, from 0 to 1.
SHARES = """(selector) => [...document.querySelectorAll(selector)].map((element) => {
  const [a, b] = [element, document.getElementById("stage")].map((x) => x.getBoundingClientRect());
  const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  return Math.max(across, 0) * Math.max(down, 0) / a.width / a.height;
})"""
AT_EVERY_STEP = f"""() => {{
  const found = [];
  while (document.getElementById("next").ariaDisabled !== "true") {{
    document.getElementById("next").click();
    found.push(...({SHARES})(".node.lit"));
  }}
  return found;
}}"""


def test_pan_and_zoom(visit):
    page = stepping(visit, examples.network())
    page.get_by_text("Fit").click()
    whole = view(page)
    press(page, "+", 5)
    zoomed = view(page)
    assert zoomed[2] == pytest.approx(whole[2] / 1.3**5)
    page.mouse.move(640, 500)
    page.mouse.down()
    page.mouse.move(600, 500, steps=4)
    page.mouse.up()
    assert view(page)[0] - zoomed[0] == pytest.approx(40 * zoomed[2] / 1278, rel=0.01)
    expect(page.locator(".picked")).to_have_count(0)
    page.keyboard.press("Shift+ArrowDown")
    assert view(page)[1] > zoomed[1]
    page.get_by_text("Fit").click()
    assert view(page) == pytest.approx(whole)


def test_a_phone_shows_each_step_at_a_readable_size(visit):
    page = stepping(visit, examples.network(), width=360, height=640)
    for step in viz.step_through(examples.network()).steps[1:14]:
        page.keyboard.press("ArrowRight")
        lit = ".edge.lit text" if step.phase == "backward" and step.wires else ".node.lit"
        expect(page.locator(lit).last).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert 13 * 358 / view(page)[2] >= 7


@pytest.mark.slow
@pytest.mark.parametrize("width, height", [(1920, 1080), (1280, 720), (390, 844)])
def test_the_box_of_every_step_is_in_view(visit, width, height):
    page = stepping(visit, programs.load("xor").loss(), width=width, height=height)
    shares = page.evaluate(AT_EVERY_STEP)
    assert len(shares) >= 100 and min(shares) > 0.99


def dense():
    model = nn.MLP(2, [8, 8, 1])
    return sum((model([k / 9, 1 - k / 5]) - k % 2) ** 2 for k in range(12))


@pytest.mark.parametrize("width, height", [(1280, 720), (390, 844)])
def test_a_tall_graph_with_its_inputs_in_folds_opens_on_boxes(visit, width, height):
    page = stepping(visit, dense(), {"level": "units"}, width=width, height=height)
    assert sum(share > 0.99 for share in page.evaluate(SHARES, "#stage .node")) >= 4


def test_on_a_phone_many_inputs_leave_gradient_step_in_view(visit):
    page = stepping(visit, dense(), width=390, height=844)
    page.locator("#vary").click()
    expect(page.get_by_text("Gradient step", exact=True)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [660, 780])
def test_a_long_heading_leaves_the_hint_whole(visit, width):
    page = stepping(visit, cr.Value(1.0).exp(), {"title": "a long heading " * 6}, width=width)
    for part in "#hint", "#bar":
        assert page.locator(part).evaluate("(x) => x.scrollWidth <= x.clientWidth")


def test_a_fold_lights_up_when_its_sentence_names_it():
    steps = viz.step_through(examples.batch(examples=30)[1], level="modules").steps
    folded = [step for step in steps if "flows back through" in step.text]
    assert len(folded) >= 3
    for step in folded:
        (box,) = step.boxes
        assert step.text.startswith(f"The gradient flows back through {box.name}")


def test_no_zoom_or_drag_leaves_the_stage_blank(visit):
    page, rng = stepping(visit, programs.load("xor").loss()), random.Random(0)
    for _ in range(12):
        page.keyboard.press("+")
        page.mouse.move(640, 500)
        page.mouse.down()
        page.mouse.move(rng.choice([5, 1275]), rng.choice([5, 855]))
        page.mouse.up()
        assert max(page.evaluate(SHARES, ".node")) > 0


def test_a_projector_and_a_phone_each_get_the_layout_that_fits(visit):
    for width, height in [(1280, 720), (390, 844)]:
        page = stepping(visit, examples.neuron(), width=width, height=height)
        assert min(page.evaluate(SHARES, ".node")) > 0.99
        assert 13 * width / view(page)[2] >= 11


def test_a_resize_keeps_the_zoom(visit):
    page = stepping(visit, examples.network())
    press(page, "+", 4)
    before = view(page)[2] / 1278
    page.set_viewport_size({"width": 900, "height": 600})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert view(page)[2] / 898 == pytest.approx(before)


def test_a_finger_can_hit_every_button_on_a_phone(visit):
    page = stepping(visit, examples.neuron(), width=390, height=844, has_touch=True)
    page.locator("#vary").tap()
    controls = page.locator(":is(header, #zoom, #what-if) button:visible").all()
    sizes = [control.bounding_box() for control in controls]
    assert len(sizes) > 12 and min(min(size["width"], size["height"]) for size in sizes) >= 44
    assert max(size["x"] + size["width"] for size in sizes) <= 390
