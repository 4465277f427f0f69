"""The stepper in Chromium. The `visit` fixture fails on any console message or request."""

import re

import numpy as np
import pytest

import chainrule as cr
from chainrule import viz
from chainrule._support.notation import number
from tests.viz.graph import examples

expect = pytest.importorskip("playwright.sync_api").expect

READ = """() => {
  const shown = (node) => node.nodeType === Node.TEXT_NODE ? node.data
    : getComputedStyle(node).visibility === "hidden" ? ""
    : [...node.childNodes].map(shown).join("");
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((group) =>
    [...group.querySelectorAll("text")].map(shown).filter(Boolean).join(" "));
  return {
    boxes: texts(".node"), labels: texts(".edge"), lit: texts(".edge.lit"),
    sentence: document.getElementById("sentence").textContent,
    places: all(".node > rect").map((rect) => JSON.stringify(rect.getBoundingClientRect())).join(),
  };
}"""


def stepping(visit, out, **settings):
    return visit(viz.step_through(out).html, reduced_motion="reduce", **settings)


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)
    return page.evaluate(READ)


def view(page):
    return [float(n) for n in page.locator("main > svg").get_attribute("viewBox").split()]


def test_every_step_shows_the_numbers_of_explain(visit):
    explanation = cr.explain(examples.network())
    nodes, page = explanation.nodes, stepping(visit, explanation, height=1400)
    start = press(page, "Home")
    assert not any(start["labels"]) and "∇" not in "".join(start["boxes"])

    for index, node in enumerate(nodes):
        if node.op:
            before, seen = page.evaluate(READ), press(page, "ArrowRight")
            value = number(explanation.value(node), 3)
            assert seen["boxes"][index] == f"{before['boxes'][index]} {value}"
            assert seen["sentence"].endswith((f" = {value}.", f" ≈ {value}."))
    assert press(page, "ArrowRight")["boxes"][-1].endswith("∇ 1")

    for count, edge in enumerate(explanation.edges, 1):
        seen = press(page, "ArrowRight")
        up, local, down = (number(x, 3) for x in (edge.upstream, edge.local, edge.downstream))
        sign = "≈" if "≈" in seen["lit"][0] else "="
        assert seen["lit"] == [f"{edge.rule} {up} × {local} {sign} {down}"]
        assert f"upstream {up} × local {local} {sign} {down}" in seen["sentence"]
        assert sum(map(bool, seen["labels"])) == count
        complete = edge is explanation.edges_to(edge.input)[-1]
        total = number(explanation.gradient(edge.input), 3)
        assert seen["boxes"][nodes.index(edge.input)].endswith(f" {total}") == complete
        assert seen["places"] == start["places"]


def test_buttons_slider_and_play(visit):
    page = stepping(visit, examples.fan_out())
    count = page.locator("#count")
    for name, shown in [("Next", 2), ("Last", 10), ("Next", 10), ("Previous", 9), ("First", 1)]:
        page.get_by_label(f"{name} step").click(force=True)
        expect(count).to_have_text(f"{shown} / 10")
    page.get_by_label("Step", exact=True).fill("7")
    assert page.evaluate(READ)["boxes"][0] == "x 3 ∇ 6"
    page.keyboard.press("ArrowLeft")  # With the slider in focus, a key must still count once.
    expect(count).to_have_text("7 / 10")

    page.clock.install()
    page.get_by_label("Play").click()
    expect(count).to_have_text("8 / 10")
    page.clock.run_for(10_000)
    expect(count).to_have_text("10 / 10")
    expect(page.get_by_label("Play")).to_have_attribute("aria-pressed", "false")


def test_hidden_results_wait_for_a_second_press(visit):
    page = stepping(visit, examples.fan_out())
    page.get_by_text("Hide results").click()
    seen = press(page, "ArrowRight")
    assert (seen["sentence"], seen["boxes"][1]) == ("Compute u = x² = 3² = ?.", "u = x²")
    assert press(page, "ArrowRight")["boxes"][1] == "u = x² 9"
    seen = press(page, "ArrowRight", 13)
    assert seen["lit"] == ["∂u/∂x = 2x 6 × 6"] and seen["boxes"][0] == "x 3 ∇ 6"
    assert not re.search("36|42", seen["sentence"])
    page.locator(".asked").first.click()
    assert page.evaluate(READ)["boxes"][0] == "x 3 ∇ 6 + 36 = 42"


def test_an_arrays_gradient_adds_up(visit):
    x = cr.Tensor(np.zeros(100), "x")
    page = stepping(visit, (x + 2 * x).sum())
    assert press(page, "End")["boxes"][0].endswith("‖∇‖ 30 sum of 2 edges")
    totals = [press(page, "ArrowLeft")["boxes"][0].split("all 0")[1] for _ in range(4)]
    assert totals == [" ‖∇‖ 30 sum of 2 edges", " ‖∇‖ 10 …", " ‖∇‖ 10 …", ""]


def test_a_node_lights_its_paths_by_mouse_or_keyboard(visit):
    page = stepping(visit, examples.network())
    page.get_by_label("x₁", exact=True).click()
    names = page.locator(".node.reached").evaluate_all("all => all.map((n) => n.ariaLabel)")
    assert names[:6] == ["x₁", "z₁₁", "h₁₁", "z₁₂", "h₁₂", "z₂₁"]
    expect(page.locator("#paths")).to_have_text("2 paths from x₁ to y.")
    page.keyboard.press("Escape")
    expect(page.locator(".reached")).to_have_count(0)

    page = stepping(visit, examples.fan_out())
    page.keyboard.press("End")
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('.node')"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("#paths")).to_contain_text("x → u → v → L: 6 × 1 × 6 = 36")


def test_pan_and_zoom(visit):
    page = stepping(visit, examples.neuron())
    whole = view(page)
    press(page, "+", 3)
    zoomed = view(page)
    assert zoomed[2] == pytest.approx(whole[2] / 1.3**3)
    page.mouse.move(640, 500)
    page.mouse.down()
    page.mouse.move(540, 500, steps=4)
    page.mouse.up()
    assert view(page)[0] - zoomed[0] == pytest.approx(100 * zoomed[2] / 1278, rel=0.01)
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
    assert 13 * 358 / view(page)[2] >= 11


def test_light_and_dark(visit):
    page = stepping(visit, examples.neuron(), color_scheme="dark")
    paper = page.locator("main > svg > rect")
    expect(paper).to_have_css("fill", "rgb(21, 26, 33)")
    page.keyboard.press("d")
    expect(paper).to_have_css("fill", "rgb(255, 255, 255)")


def test_labels_stay_text_in_a_notebook(visit):
    total = sum(cr.Value(1.0, label).exp() for label in examples.AWKWARD_LABELS)
    stepper = viz.step_through(total, title="</title><script>console.log(1)</script>")
    frame = visit(f'<!doctype html><meta charset="utf-8">{stepper._repr_html_()}').frames[1]
    expect(frame.locator("#count")).to_contain_text("1 / ")
    shown = frame.evaluate(READ)["boxes"]
    assert all(f"{label} 1" in shown for label in examples.AWKWARD_LABELS)


def test_two_steppers_in_an_exported_notebook(visit):
    nbformat, nbconvert = pytest.importorskip("nbformat"), pytest.importorskip("nbconvert")
    outputs = [
        nbformat.v4.new_output("display_data", {"text/html": viz.step_through(out)._repr_html_()})
        for out in (examples.neuron(), examples.fan_out())
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    body, _ = nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)
    first, second = visit(f'<!doctype html><meta charset="utf-8">{body}').frames[1:]
    second.get_by_label("Next step").click()
    expect(second.locator("#count")).to_have_text("2 / 10")
    expect(first.locator("#count")).to_have_text("1 / 11")


def test_without_scripts_the_page_is_the_finished_picture(visit):
    page = stepping(visit, examples.fan_out(), java_script_enabled=False)
    expect(page.locator("header")).to_be_hidden()
    expect(page.locator("tspan", has_text="42")).to_be_visible()


@pytest.mark.parametrize("names", ["אב", "وز"])
def test_a_formula_with_right_to_left_names_keeps_its_order(visit, names):
    first, second = (cr.Value(2.0, name) for name in names)
    page = visit(viz.step_through(first * second).html)
    page.keyboard.press("End")
    places = page.evaluate(
        """([a, b]) => {
            const all = [...document.querySelectorAll(".edge text")];
            const text = all.find((t) => new RegExp(`∂.?${a}.? = .?${b}`).test(t.textContent));
            const place = (c) => text.getExtentOfChar(text.textContent.indexOf(c)).x;
            return ["∂", a, "=", b].map(place);
        }""",
        list(names),
    )
    assert places == sorted(set(places))
