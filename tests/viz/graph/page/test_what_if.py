"""What if, in Chromium: after an edit, the page reads as one made in Python from those inputs."""

import random
import re

import pytest

import chainrule as cr
from chainrule import nn, viz
from chainrule._support.notation import number
from chainrule.autograd.ops import TABLE, Elementwise
from chainrule.expressions import parse
from tests.examples import programs
from tests.viz.graph import examples
from tests.viz.graph.page.reading import READ, press, stepping

expect = pytest.importorskip("playwright.sync_api").expect

#: Every sentence, and then the finished picture and the paths of each box.
EVERYTHING = f"""() => {{
  const [slider, sentences] = [document.getElementById("slider"), []];
  for (let step = 0; step <= slider.max; step++) {{
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    sentences.push(document.getElementById("sentence").textContent);
  }}
  const {{ boxes, labels }} = ({READ})();
  const arrows = [...document.querySelectorAll("#stage .edge > path")].map((path) =>
    `${{+path.getAttribute("stroke-width")}} ${{path.getAttribute("stroke-dasharray") ?? "none"}}`);
  const paths = [...document.querySelectorAll("#stage .node")].map((box) => {{
    for (const type of ["pointerdown", "pointerup", "click"]) {{
      box.dispatchEvent(new PointerEvent(type, {{ bubbles: true }}));
    }}
    return document.getElementById("paths").textContent;
  }});
  return {{ sentences, boxes, labels, arrows, paths }};
}}"""

OVERFLOWING = """() => [...document.querySelectorAll("#stage .node")].flatMap((box) => {
  const frame = [...box.querySelectorAll("rect[rx='7']")].pop()?.getBBox();
  return [...box.querySelectorAll("text")]
    .filter((text) => frame && text.getBBox().width > frame.width).map((text) => text.textContent);
})"""


def typed(text):
    expression = parse(text)
    leaves = {name: cr.Value(1.0 + i, name) for i, name in enumerate(expression.variables)}
    return lambda: expression.build(leaves)


def fan_out():
    x = cr.Value(3.0, "x")
    return lambda: sum(((k * x).sin() for k in range(2, 10)), x)


def network(widths, points, loss=nn.mse):
    nn.seed(0)
    model = nn.MLP(2, widths, activation="tanh")
    xs, ys = nn.data.moons(points, rng=0)
    return lambda: loss([model(x) for x in xs.tolist()], ys.tolist())


def recurrence():
    w, u, start = cr.Value(0.8, "w"), cr.Value(0.3, "u"), cr.Value(0.1, "start")

    def run():
        h = start
        for t in range(40):
            h = (w * h + u * (t % 3)).tanh()
        return h**2

    return watched(run)


def every_op(part):
    ops = [op for op in TABLE.values() if isinstance(op, Elementwise)][part::2]
    leaves = [cr.Value(0.2 * i, name) for i, name in enumerate("abcd", 1)]
    return lambda: cr.weighted_sum(
        [1.0] * len(ops),
        [op(*leaves[: len(op.rules) or 4 - (op is TABLE["weighted_sum"])]) for op in ops],
    )


def derivative():
    x, w = cr.Value(0.7, "x"), cr.Value(-1.2, "w")
    bent = cr.define_op("bent", lambda x: x**3 - x, lambda x, y: 3 * x**2 - 1)
    return lambda: cr.grad(lambda t: bent(w * t).tanh() * t)(x) - x


def watched(function):
    def build():
        with cr.watch():
            return function()

    return build


GRAPHS = {
    "typed": lambda: (typed("tanh(w*x + b) - x^2/b + x*x*sigmoid(w - x)"), {}),
    "kinks": lambda: (typed("max(a, b) * relu(c) + sqrt(abs(a)) + min(c, 0)"), {}),
    "decimals": lambda: (typed("exp(a*b) / (a - b)"), {"decimals": 2}),
    "circuit": lambda: (typed("(x*y + max(z, x)) * 2"), {"style": "circuit"}),
    "slide": lambda: (typed("log(1 + exp(w*x + b)) * w"), {"fit": "slide", "formulas": False}),
    "every op, first half": lambda: (every_op(0), {}),
    "every op, second half": lambda: (every_op(1), {}),
    "a derivative, of a user's op": lambda: (derivative(), {}),
    "forward only": lambda: (typed("a - b*c"), {"backward": False}),
    "seeded": lambda: (typed("a*a - b*a"), {"upstream": -2.0}),
    "fan-out": lambda: (fan_out(), {}),
    "xor": lambda: (programs.load("xor").loss, {}),
    "xor, watched": lambda: (watched(programs.load("xor").loss), {"limit": 20}),
    "folded": lambda: (network([4, 4, 1], 30), {}),
    "focus": lambda: (network([2, 1], 3), {"focus": "w111"}),
    "softmax": lambda: (network([2], 2, nn.cross_entropy), {}),
    "loop": lambda: (recurrence(), {"limit": 30}),
}


def edit(page, values):
    for name, value in values.items():
        if page.get_by_label("Find an input").is_visible():
            page.get_by_label("Find an input").fill(name)
        page.get_by_label(f"Value of {name}", exact=True).fill(str(value))


def what_if(visit, out, options=None, **settings):
    page = stepping(visit, out, options, **settings)
    page.locator("#vary").click()
    return page


def comparable(seen):
    """Lines break elsewhere for other numbers, and only Python's arrows have room for a †."""
    quotient = r"− \((−[\d.e−]+)\)/([\d.e−]+)"  # Python writes a − (−b)/c as a − (−b/c).
    seen["sentences"] = [re.sub(quotient, r"− (\1/\2)", text) for text in seen["sentences"]]
    for kind in ("boxes", "labels"):
        seen[kind] = [re.sub("†.*| ", "", text) for text in seen[kind]]
    return seen


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "kinks")) for name in GRAPHS]
)
def test_every_text_follows_an_edit(visit, name):
    build, options = GRAPHS[name]()
    explanation, rng = cr.explain(build()), random.Random(name)
    leaves = {explanation.name(node): node for node in explanation.nodes if node.op is None}
    page = what_if(visit, explanation.output, options)
    recorded = page.evaluate(EVERYTHING)
    rounds = [lambda: round(rng.gauss(0, 1), 4), lambda: rng.gauss(0, 1) * 10 ** rng.randint(-5, 2)]
    rounds += [lambda: 0.0, lambda: rng.choice([0.0, -1.0])] * (name in ("kinks", "circuit"))
    for draw in rounds[: 1 if name == "loop" else None]:
        values = {each: draw() for each in rng.sample(list(leaves), min(len(leaves), 4))}
        edit(page, values)
        for each, value in values.items():
            leaves[each].data = value
        fresh = stepping(visit, build(), options)
        found, right = (comparable(each.evaluate(EVERYTHING)) for each in (page, fresh))
        for kind in right:
            assert found[kind] == right[kind], values
        assert page.evaluate(OVERFLOWING) == []
    page.get_by_text("Reset").click()
    assert page.evaluate(EVERYTHING) == recorded


def test_gradient_steps_are_those_of_sgd(visit):
    program = programs.load("xor")
    page = what_if(visit, program.loss())
    page.get_by_label("Learning rate").fill("1/5")
    optimizer = nn.SGD(program.parameters, lr=0.2)
    for _ in range(12):
        page.get_by_text("Gradient step").click()
        optimizer.zero_grad()
        program.loss().backward()
        optimizer.step()
        expect(page.locator(".result b")).to_have_text(number(program.loss().data, 3))
    expect(page.locator(".plot circle")).to_have_count(13)

    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.get_by_text("Run", exact=True).click()
    page.clock.run_for(4000)
    page.get_by_text("Pause").click()
    assert float(page.locator(".result b").inner_text().replace("−", "-")) < 0.01
    page.get_by_text("Reset").click()
    expect(page.locator(".plot svg")).to_have_count(0)


def test_a_step_moves_the_ticked_inputs_and_refuses_to_lose_them(visit):
    page = what_if(visit, typed("w*x + sqrt(b)")())
    page.get_by_label("A gradient step moves b").uncheck()
    page.get_by_text("Gradient step").click()
    values = [page.get_by_label(f"Value of {name}").input_value() for name in "wxb"]
    assert values == ["0.8", "2", "3"]
    page.get_by_label("A gradient step moves b").check()
    edit(page, {"b": 0})
    page.get_by_text("Gradient step").click()
    expect(page.locator(".problem")).to_contain_text("inf or nan")
    expect(page.get_by_label("Value of w")).to_have_value("0.8")


def test_a_run_stops_once_nothing_changes(visit):
    page = what_if(visit, typed("(x - 3)^2")())
    page.get_by_label("Learning rate").fill("0.4")
    page.get_by_text("Run", exact=True).click()
    expect(page.locator(".problem")).to_contain_text("changes nothing", timeout=30_000)
    expect(page.get_by_label("Value of x")).to_have_value("3")
    expect(page.get_by_text("Pause")).to_have_count(0)


def test_a_loops_chart_follows(visit):
    def heights(page, selector):
        return page.locator(selector).evaluate_all("all => all.map((bar) => bar.getBBox().height)")

    build = recurrence()
    page = what_if(visit, build(), {"limit": 30})
    edit(page, {"w": 1.3})
    next(node for node in cr.explain(build()).nodes if node.label == "w").data = 1.3
    fresh = stepping(visit, build(), {"limit": 30})
    right = heights(fresh, "#stage rect[rx='0']")
    assert len(right) == 40 and heights(page, ".bars rect") == pytest.approx(right, abs=0.11)


def test_numbers_as_people_type_them(visit):
    page = what_if(visit, typed("2*x")())
    for text, result in {
        "−0,5": "−1",
        " 1/4": "0.5",
        "1E3": "2000",
        "-∞": "−inf",
        "３": "6",
    }.items():
        edit(page, {"x": text})
        expect(page.locator(".result b")).to_have_text(result)
    for text, message in {"1,000": "could be 1000 or 1.000", "0x10": "Type a number"}.items():
        edit(page, {"x": text})
        page.keyboard.press("Enter")
        expect(page.locator(".problem")).to_contain_text(message)
        expect(page.locator(".result b")).to_have_text("6")


def test_dragging_a_slider_or_a_box(visit):
    page = what_if(visit, examples.fan_out())
    page.get_by_label("Drag x").fill("20")
    assert press(page, "Shift")["boxes"][0] == "x 2 ∇ 6 + 24 = 30"
    places = page.evaluate(READ)["places"]
    page.get_by_label("x", exact=True).hover()
    box = page.get_by_label("x", exact=True).bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 60, box["y"], steps=5)
    page.mouse.up()
    expect(page.get_by_label("Value of x")).to_have_value("4")
    seen = page.evaluate(READ)
    assert seen["boxes"][0] == "x 4 ∇ 6 + 48 = 54" and seen["places"] == places


def test_a_link_holds_the_step_and_the_edits(visit):
    page = what_if(visit, examples.fan_out())
    edit(page, {"x": "-1.5"})
    page.keyboard.press("PageUp")
    expect(page).to_have_url(re.compile(r"#\.x=-1\.5&step=9$"))
    before = page.evaluate(READ)
    page.reload()
    assert page.evaluate(READ) == before and "2·(−1.5)" in before["sentence"]


def test_the_page_says_that_it_replays_or_why_it_cannot(visit):
    expect(what_if(visit, examples.neuron()).locator("#what-if")).to_contain_text(
        "a Python if keeps its branch"
    )
    page = what_if(visit, examples.classifier())
    expect(page.locator("#what-if")).to_contain_text("this has Tensors")
    expect(page.locator("#what-if input")).to_have_count(0)


@pytest.mark.parametrize("seed", [seed for seed in range(24) if seed % 4 != 2])
def test_no_number_in_a_picture_of_values_lacks_its_reading(seed):
    for options in ({}, {"limit": 8}, {"style": "circuit"}):
        scene = viz.draw(examples.random_graph(seed), **options).scene
        rows = [row for box in scene.boxes for row in box.lines]
        rows += [row for wire in scene.wires for row in wire.below]
        numbers = [s for row in rows for s in row.spans if s.cue and re.search("[0-9]", s.text)]
        assert [s.text for s in numbers if not s.reading and "edges" not in s.text] == []
