"""The stepper in Chromium. The `visit` fixture fails on any console message or request."""

import re

import numpy as np
import pytest

import chainrule as cr
from chainrule import cli, viz
from chainrule._support.notation import number
from tests.viz.graph import examples
from tests.viz.graph.page.reading import READ, press, stepping, view

expect = pytest.importorskip("playwright.sync_api").expect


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
    expect(page.locator("#paths")).to_contain_text("2 paths from x₁ to y.")
    page.keyboard.press("Escape")
    expect(page.locator(".reached")).to_have_count(0)

    page = stepping(visit, examples.fan_out())
    page.keyboard.press("End")
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('.node')"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("#paths")).to_contain_text("x → u → v → L: 6 × 1 × 6 = 36")


def test_four_paths_and_their_sum_are_all_in_view(visit):
    x = cr.Value(2.0, "x")
    page = stepping(visit, (x + x * x) * (x + 1), height=1080, width=1920)
    page.keyboard.press("End")
    page.get_by_label("x", exact=True).click()
    rows = page.locator("#paths li")
    expect(rows).to_have_count(5)
    expect(rows.last).to_have_text("Their sum: 6 + 6 + 3 + 6 = 21")
    for row in rows.all():
        expect(row).to_be_in_viewport(ratio=1)


def test_space_plays_after_a_click_on_a_button(visit):
    page = stepping(visit, examples.fan_out())
    page.get_by_label("Zoom in").click()
    before = view(page)[2]
    page.keyboard.press("Space")
    expect(page.get_by_label("Play")).to_have_attribute("aria-pressed", "true")
    assert view(page)[2] == before


def test_the_page_says_what_it_shows_and_that_boxes_can_be_clicked(visit, tmp_path):
    cli.main(["explain", "2*sigma(w*x)", "w=1", "x=2", "-o", str(tmp_path / "typed.html")])
    page = visit((tmp_path / "typed.html").read_text(encoding="utf-8"))
    expect(page.locator("h1")).to_have_text("2*sigma(w*x)")
    expect(page.get_by_text("Click a box")).to_be_visible()
    expect(stepping(visit, examples.neuron()).locator("h1")).to_have_text("y = tanh(w·x + b)")


def test_a_step_can_be_linked_to(visit):
    page = stepping(visit, examples.fan_out())
    press(page, "ArrowRight", 3)
    expect(page).to_have_url(re.compile("#step=4$"))
    page.reload()
    expect(page.locator("#count")).to_have_text("4 / 10")
    for asked, shown in {"7": 7, "nonsense": 1, "99": 10}.items():
        page.evaluate(f"location.hash = 'step={asked}'")
        expect(page.locator("#count")).to_have_text(f"{shown} / 10")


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
    expect(frame.locator("h1")).to_have_text("</title><script>console.log(1)</script>")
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
