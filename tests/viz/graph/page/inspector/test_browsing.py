"""The inspector as a reader uses it, in Chromium: by mouse, by keys and by touch."""

from itertools import pairwise

import numpy as np
import pytest

import chainrule as cr
from chainrule import viz
from chainrule._support.notation import number
from chainrule.viz.graph.page.inspector import capacity
from tests.viz.graph.page.inspector import graphs

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def opened(visit):
    def open_page(out, settings=None, **options):
        html = viz.step_through(out, **options).html
        return visit(html, reduced_motion="reduce", **settings or {})

    return open_page


def find(page, name):
    page.get_by_role("combobox").fill(name)
    page.locator("#found [role=option]").first.wait_for()
    page.keyboard.press("Enter")


def box(page, text, where="#stage"):
    return page.locator(f"{where} .node", has_text=text).first


def line(page, text):
    return page.locator("#inspector .row", has_text=text).first


def title(page):
    return page.locator("#inspector h2")


def column(page, name):
    return page.locator(f".sum .term .{name}").all_inner_texts()


def printed(numbers):
    return [number(x, 3) for x in numbers]


def shows_gradient(page, gradient):
    expect(page.locator(".sum .total .downstream")).to_have_text(number(gradient, 3))


def cell_of(page, row, column, shape):
    """Where that entry is in the gradient's heat map."""
    frame = page.locator("canvas").last.bounding_box()
    x = frame["x"] + frame["width"] * (column + 0.5) / shape[1]
    return x, frame["y"] + frame["height"] * (row + 0.5) / shape[0]


def test_a_click_on_an_entry_spells_out_its_gradient_and_each_term_leads_on(opened):
    loss, weights = graphs.layer()
    loss.backward()
    x = np.array(graphs.POINTS)
    upstream = 2 * np.maximum(x @ graphs.WEIGHTS, 0)[:, 0]
    page = opened(loss)
    box(page, "W").click()
    page.locator("canvas").last.wait_for()
    page.mouse.click(*cell_of(page, 1, 0, (2, 3)))
    expect(page.locator("#inspector .formula")).to_have_text(
        "∂loss/∂W[1, 0] = Σ upstream ∇z[i, 0] × local x[i, 1]"
    )
    assert column(page, "upstream") == printed(upstream)
    assert column(page, "local") == printed(x[:, 1])
    assert column(page, "downstream") == printed(upstream * x[:, 1])
    shows_gradient(page, weights.grad[1, 0])
    assert page.locator(".why").all_inner_texts() == [
        "relu is off here: z[0, 0] = −1.5",
        "the input x[1, 1] is 0",
    ]

    page.get_by_role("button", name="sort by size").click()
    assert column(page, "downstream") == printed([13.5, 4, 0, 0])
    for name in ("z[2, 0]", "h[2, 0]", "U[2, 0]", "loss"):
        page.locator(".term .link").first.click()
        expect(title(page)).to_have_text(name)
    page.locator("#trail").get_by_role("button", name="W[1, 0]").click()
    shows_gradient(page, weights.grad[1, 0])
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#opened")).to_be_hidden()
    expect(page.locator("#inspector")).to_be_hidden()


def test_a_heat_map_shows_the_sign_of_each_entry(opened):
    w = cr.Tensor([[1.0, 1.0, 1.0]], label="w")
    page = opened((w * np.array([2.0, 0.0, -2.0])).sum())
    find(page, "w")
    pixels = page.locator("canvas").last.evaluate(
        """(canvas) => {
          const { data } = canvas.getContext("2d").getImageData(0, 8, canvas.width, 1);
          const starts = [1, 3, 5].map((sixth) => 4 * Math.round((canvas.width * sixth) / 6));
          return starts.map((start) => [...data.slice(start, start + 4)]);
        }"""
    )
    (red, _, blue, _), (*_, opacity), (other_red, _, other_blue, _) = pixels
    assert blue > red and opacity == 0 and other_red > other_blue


def test_a_time_step_opens_with_its_own_numbers_and_a_trail_back(opened):
    loss, weights = graphs.recurrent()
    loss.backward()
    states = [x for x in cr.explain(loss).nodes if str(x.op) == "tanh"]
    page = opened(loss)
    box(page, "× 8").click()
    for step in (5, 7):
        norm = number(np.linalg.norm(states[step - 1].grad), 3)
        expect(line(page, f"cell {step}")).to_contain_text(f"‖∇h‖ {norm}")
        line(page, f"cell {step}").click()
        expect(title(page)).to_contain_text(f"{step}")
        expect(page.locator("#opened .node").last).to_contain_text(f"‖∇‖ {norm}")
        page.locator("#trail").get_by_role("button", name="× 8").click()
    line(page, "cell 6").click()
    box(page, "Wh", "#opened").click()
    page.get_by_label("Index on axis 0").fill("2")
    page.get_by_label("Index on axis 1").fill("1")
    shows_gradient(page, weights.grad[2, 1])
    expect(page.locator("#inspector")).to_contain_text("48 terms")
    sent = [before.data[:, 2] @ ((1 - h.data**2) * h.grad)[:, 1] for before, h in pairwise(states)]
    assert page.locator(".subtotals .downstream").all_inner_texts() == printed([0, *sent])
    page.get_by_role("button", name="40 more terms").click()
    expect(page.locator(".sum .term")).to_have_count(32)
    expect(page.locator(".sum .term").last).to_contain_text("cell 8")


def test_an_input_that_is_repeated_inside_a_fold_has_its_name(opened):
    with cr.watch():
        rate, x = cr.Value(3.2), cr.Value(0.3)
        for _ in range(12):
            x = rate * x * (1 - x)
    page = opened(x)
    box(page, "× 8").click()
    expect(page.locator("#opened .edge text")).to_have_text(["rate"] * 7)


def test_a_value_in_a_stack_is_not_called_an_array(opened):
    page = opened(cr.softmax([cr.Value(1.0, "cat"), cr.Value(2.0, "dog")])[0])
    find(page, "dog")
    expect(page.locator(".sum .term")).to_have_count(1)
    expect(page.locator("#inspector")).not_to_contain_text("array")


def test_keys_alone_reach_a_weight_and_come_back(opened):
    loss, model = graphs.network()
    loss.backward()
    page = opened(loss)
    press = page.keyboard.press
    step = page.locator("#slider").input_value()
    press("/")
    page.keyboard.type("w235")
    page.locator("#found [role=option]").first.wait_for()
    press("Enter")
    shows_gradient(page, model.layers[1].neurons[2].w[4].grad)
    press("ArrowDown")
    press("ArrowRight")
    expect(title(page)).to_have_text("w₂₄₆")
    shows_gradient(page, model.layers[1].neurons[3].w[5].grad)
    page.locator(".term .link").first.focus()
    press("Enter")
    expect(title(page)).to_have_text("z₂₄#1")
    press("Escape")
    expect(title(page)).to_have_text("w₂₄₆")
    press("Escape")
    expect(title(page)).to_have_text("Whole program")
    press("ArrowDown")
    press("Enter")
    expect(page.locator("#opened")).to_contain_text("layer 1 weights")
    assert page.locator("#slider").input_value() == step
    press("PageDown")  # A step puts the picture back.
    expect(page.locator("#opened")).to_be_hidden()
    assert page.locator("#slider").input_value() != step


def test_touch_alone_goes_from_a_fold_to_a_unit_and_a_weight_on_a_phone(opened):
    loss, model = graphs.network()
    loss.backward()
    page = opened(
        loss, {"width": 390, "height": 844, "has_touch": True, "is_mobile": True}, limit=15
    )
    page.get_by_role("button", name="Look inside").tap()
    for name in ("layer 2 × 30", "#3", "unit 2.4", "w₂₄₂"):
        assert line(page, name).bounding_box()["height"] >= 40
        line(page, name).tap()
    shows_gradient(page, model.layers[1].neurons[3].w[1].grad)
    page.locator("#inspector").get_by_role("button", name="layer 2 weights").tap()
    page.touchscreen.tap(*cell_of(page, 6, 8, (8, 9)))
    expect(title(page)).to_have_text("b₂₇")
    shows_gradient(page, model.layers[1].neurons[6].b.grad)
    for part in ("html", "#panel"):
        assert page.locator(part).evaluate("(part) => part.scrollWidth <= part.clientWidth")


def test_the_search_takes_names_as_people_type_them(opened):
    model = cr.nn.Sequential(cr.nn.Linear(3, 4), cr.nn.Tanh(), cr.nn.Linear(4, 2))
    with cr.watch():
        table = {"up": [[cr.Value(i + j) for j in range(3)] for i in range(2)]}
        loss = model(np.ones((5, 3))).sum() + sum(w for row in table["up"] for w in row)
    page = opened(loss)
    for typed, name in {
        "W1[3, 2]": "W₁[3, 2]",
        " w 2 [1][-1] ": "W₂[1, 3]",
        "2.bias[1]": "b₂[1]",
        'table["up"][1][2]': "table['up'][1][2]",
        "up[0, 1]": "table['up'][0][1]",
        "LOSS": "loss",
    }.items():
        find(page, typed)
        expect(title(page)).to_have_text(name)
    page.get_by_role("combobox").fill("w")
    expect(page.locator("#found")).not_to_contain_text("Whole program")
    page.get_by_role("combobox").fill("W1[4, 0]")
    expect(page.locator("#found")).to_have_text("Nothing in this page has that name.")


def test_names_stay_text(opened):
    names = ["<img src=x onerror=alert(1)>", "</script>\ue0000\ue001", "$&{0}"]
    op = cr.define_op("<b>op</b>", lambda x: x * x, lambda x, y: 2 * x)

    def call(a, b):
        return op(a) * b

    call.__qualname__ = "<i>call</i>"
    with cr.watch():
        a, b = cr.Tensor([0.0, 1.0], label=names[0]), cr.Tensor([1.0, 2.0], label=names[1])
        loss = (call(a, b) * cr.Value(2.0, label=names[2])).sum()
    page = opened(loss)
    find(page, f"{names[0]}[0]")
    expect(title(page)).to_have_text(f"({names[0]})[0]")
    expect(page.locator(".why")).to_contain_text("the slope of <b>op</b> is 0 here")
    find(page, "call")
    for text in (names[0], r"</script>\ue0000\ue001"):
        expect(page.locator("#inspector")).to_contain_text(text)
    expect(page.locator("#opened")).to_contain_text("<b>op")
    find(page, names[2])
    expect(title(page)).to_have_text(names[2])
    assert page.locator("body img, body i").count() == 0


def test_a_rule_that_is_no_sum_is_shown_in_one_piece(opened):
    clipped = cr.define_op("clipped", lambda x: x, vjps=lambda g, x, y: np.clip(g, -1, 1))
    page = opened((5 * clipped(cr.Tensor([1.0, 2.0], label="x"))).sum())
    find(page, "x[1]")
    expect(page.locator(".sum .lump")).to_contain_text("no sum of upstream × local")
    shows_gradient(page, 1)


def test_what_is_left_out_is_said_and_the_sum_still_holds(opened, monkeypatch):
    monkeypatch.setattr(capacity, "MOST_NODES", 12)
    w = cr.Value(0.5, label="w")
    page = opened(sum(w * k for k in range(1, 21)))
    find(page, "w")
    expect(page.locator(".left-out")).to_contain_text("too large for one page")
    held = list(map(int, column(page, "downstream")))
    expect(page.locator(".sum .lump")).to_have_text(
        f"{20 - len(held)} uses that this page leaves out{210 - sum(held)}"
    )
    shows_gradient(page, 210)


def test_an_array_without_a_backward_pass_shows_its_values_alone(opened):
    page = opened(cr.Tensor(np.arange(24.0).reshape(2, 3, 4), label="x").tanh())
    find(page, "x[1, 2, 3]")
    expect(page.locator("#inspector .numbers")).to_have_text("value 23")
    expect(page.locator("canvas")).to_have_count(1)


def small_network(first_weight):
    cr.nn.seed(0)
    model = cr.nn.MLP(2, [3, 1])
    weight = model.layers[0].neurons[0].w[0]
    weight.data = first_weight
    return cr.nn.mse([model(point) for point in graphs.POINTS], [1.0, 0.0, 0.0, 1.0])


@pytest.mark.parametrize("place", ["w112", "unit 1.1", "layer 1"])
def test_after_an_edit_it_reads_as_a_page_made_from_the_new_inputs(place, opened):
    def said(page):
        return page.evaluate("""async () => {
          await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
          const parts = [...document.querySelectorAll("#inspector, #opened")];
          const maps = [...document.querySelectorAll("#opened canvas")].map((x) => x.toDataURL());
          return [...parts.map((part) => part.textContent), ...maps];
        }""")

    page, fresh = opened(small_network(0.9), limit=12), opened(small_network(-0.7), limit=12)
    for each in (page, fresh):
        each.get_by_role("button", name="What if").click()
        find(each, place)
        title(each).wait_for()
    before = said(page)
    field = page.locator("#what-if").get_by_role("textbox", name="w₁₁₁")
    field.fill("-0.7")
    assert said(page) == said(fresh) != before
    page.get_by_role("button", name="Reset").click()
    assert said(page) == before


def test_it_gives_no_answer_away_while_the_reader_guesses(opened):
    page = opened((cr.Value(2.0, label="w") * 3).tanh())
    page.get_by_role("button", name="Guess first").click()
    box(page, "w").click()
    expect(page.locator("#paths")).to_be_visible()
    page.get_by_role("combobox").focus()  # This waits for the same data as a click does.
    page.locator("#found").wait_for()
    expect(page.locator("#inspector")).to_be_hidden()
