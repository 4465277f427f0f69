"""Gates, with the value above each wire and the gradient below."""

import pytest

import chainrule as cr
from chainrule import exercises, viz
from chainrule.cli import main
from tests.viz.graph import examples
from tests.viz.graph.examples import boxes, footer, labels
from tests.viz.graph.measures import faults, texts, wires


def circuit(out, **options):
    return viz.draw(out, style="circuit", **options)


@pytest.mark.parametrize(
    ("make", "symbol"),
    [
        (lambda a, b: a + b, "+"),
        (lambda a, b: a * b, "×"),
        (lambda a, b: a * a, "×"),
        (lambda a, b: -a, "×−1"),
        (lambda a, b: a + 1, "+1"),
        (lambda a, b: 1 + a, "+1"),
        (lambda a, b: a - 1, "−1"),
        (lambda a, b: 1 - a, "1−x"),
        (lambda a, b: 1 / a, "1/x"),
        (lambda a, b: a * 2, "×2"),
        (lambda a, b: a**2, "x²"),
        (lambda a, b: 2**a, "2^x"),
        (lambda a, b: a.exp(), "exp"),
        (lambda a, b: a.sqrt(), "√"),
        (lambda a, b: cr.Tensor([[1.0]], "A") @ cr.Tensor([[2.0]], "B"), "A·B"),
        (lambda a, b: cr.maximum(a, b), "max"),
        (lambda a, b: cr.weighted_sum([a, b], [b, a], 1.0), "Σ"),
        (lambda a, b: b - a, "b − a"),
        (lambda a, b: a / b, "a/b"),
    ],
)
def test_a_gate_names_its_op(make, symbol):
    drawing = circuit(make(cr.Value(2.0, "a"), cr.Value(3.0, "b")))
    assert drawing.scene.boxes[-1].gate.symbol.text == symbol


def test_where_order_matters_the_wires_are_named():
    x = cr.Value(2.0, "x")
    gates = [box.gate for box in circuit(x.sin() - x.cos()).scene.boxes]
    assert gates[-1].symbol.text == f"{gates[1].above[0].text} − {gates[2].above[0].text}"


def test_the_value_is_above_the_wire_and_the_gradient_below():
    drawing = circuit(cr.Value(3.0, "x") * cr.Value(-4.0, "y") * 2, decimals=2)
    heights = {(getattr(o, "name", ""), text): at[1] for o, text, at in texts(drawing.picture)}
    wire = next(a for owner, a in wires(drawing.picture) if owner.source.name == "x")
    assert heights["x", "3.00"] < wire.path[0][0][1] < heights["x", "−8.00"]


def test_the_gradients_of_a_fork_add_up():
    drawing = circuit(examples.fan_out())
    assert boxes(drawing)["x"] == "x 3 42"
    assert sorted(filter(None, labels(drawing))) == ["36", "6"] and "add up" in footer(drawing)


def test_what_can_be_left_out():
    out = examples.fan_out()
    assert footer(circuit(out, legend=False)) == footer(viz.draw(out, legend=False)) == ""
    assert boxes(circuit(out, backward=False))["x"] == "x 3"
    assert "∂" not in viz.draw(out, formulas=False).svg


def test_stored_gradients():
    out = examples.fan_out()
    out.backward()
    out.backward()
    assert boxes(circuit(out, gradients="stored"))["x"].startswith("x 3 84")


@pytest.mark.parametrize("direction", ["right", "down"])
@pytest.mark.parametrize("graph", [examples.classifier, lambda: examples.batch(examples=30)[1]])
def test_arrays_and_folds(graph, direction):
    assert faults(circuit(graph(), direction=direction).picture) == []


def test_the_stepper_tells_the_same_story():
    plain, gates = (viz.step_through(examples.fan_out(), style=s) for s in ("formulas", "circuit"))
    assert [step.text for step in gates.steps] == [step.text for step in plain.steps]
    assert gates.html.count("data-from=") >= 10


def test_a_worksheet_gives_no_answer_away():
    problem = exercises.from_expression("z = w*x; tanh(z) + w", {"w": 0.25, "x": 3})
    sheet, key = problem.worksheet(style="circuit"), problem.key(style="circuit")
    for answer in ("0.597", "2.79", "0.149"):
        assert answer in key.svg and answer not in sheet.svg
    assert "Under each value" in sheet.svg
    with pytest.raises(TypeError, match="no option 'colour'"):
        problem.worksheet(colour="red")


def test_the_command_line_passes_options_on(tmp_path):
    path = tmp_path / "a.svg"
    options = ["--style", "circuit", "--fit", "slide", "--decimals", "2", "--no-legend"]
    main(["explain", "x*y", "x=3", "y=-4", "-o", str(path), *options])
    svg = path.read_text(encoding="utf-8")
    assert "−12.00" in svg and "∂" not in svg and "under it" not in svg
    main(
        ["worksheet", "--count", "1", "--format", "svg", "--style", "circuit", "-o", str(tmp_path)]
    )
    assert "Under each value" in (tmp_path / "worksheet-01.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "option",
    [
        {"style": "gates"},
        {"fit": True},
        {"direction": "left"},
        {"gradients": "grad"},
        {"decimals": -1},
        {"decimals": 1.5},
        {"formulas": "no"},
        {"legend": None},
    ],
)
def test_a_bad_option_is_named(option):
    for show in (viz.draw, viz.step_through):
        with pytest.raises(ValueError, match=next(iter(option))):
            show(examples.neuron(), **option)


def test_a_forgotten_zero_grad_is_marked_on_its_wire():
    w = cr.Value(0.3, "w")
    for _ in range(2):
        (y := 5 * w).backward()
    drawing = viz.draw(y, style="circuit", gradients="stored")
    assert [row.text for row in drawing.scene.boxes[0].gate.below] == ["10", "5 left over"]
    assert "∇" not in drawing.svg
