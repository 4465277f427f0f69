"""A program is drawn by its own functions, statements and derivatives."""

import random

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz import style
from tests.examples import programs
from tests.viz.graph.examples import boxes, footer, labels


def watched(name):
    _program = programs.load(name)
    _state = [] if _program.state is None else [_program.state]
    with cr.watch():
        _result = _program.function(*_program.first_batch, *_state)
    return _result[0] if _state else _result


def names(drawing, fill=style.PAPER):
    return [box.name for box in drawing.scene.boxes if box.fill == fill and box.nodes]


def links(drawing):
    return {(wire.source.name, wire.target.name) for wire in drawing.scene.wires}


@pytest.fixture(scope="module")
def value_transformer():
    return cr.explain(watched("value_transformer"))


def test_the_transformer_on_values_reads_as_its_functions(value_transformer):
    drawing = viz.draw(value_transformer)
    assert names(drawing) == [
        "add", "rms_norm", "attention", "add", "rms_norm", "feed_forward", "add", "linear",
        "softmax", "losses", "loss",
    ]  # fmt: skip
    assert boxes(drawing)["linear"].startswith("linear ×9 dot logits (27)")
    assert boxes(drawing)["loss"].startswith("loss = (Σ losses)/9")
    assert names(drawing, style.PARAMETER)[1] == "query, key, value, mix"
    assert {("add", "add"), ("up, down", "feed_forward")} < links(drawing)


def test_opening_calls_that_differ_opens_the_last(value_transformer):
    found = viz.draw(value_transformer, open="attention").scene.boxes
    assert [box.lines[0].text for box in found].count("attention ×8") == 1
    inside = {box.name for box in found if box.cluster and box.cluster.name == "attention"}
    assert {"linear", "softmax", "dot"} < inside


def branch(x, W):
    hidden = (x @ W).tanh()
    return hidden * hidden.sum()


def block(x, W):
    change = branch(x, W)
    return x + change


@cr.watch()
def residual_network(depth=2):
    weights = [cr.Tensor(np.eye(5) * 0.1 * (i + 1)) for i in range(depth)]
    x = cr.Tensor(np.linspace(-0.1, 0.1, 20).reshape(4, 5))
    h = x.sin()
    for i in range(depth):
        h = block(h, weights[i])
    return (h**2).mean()


@pytest.mark.parametrize("wanted", ["block", block, ["Block"]])
def test_an_open_block_shows_its_skip_connection(wanted):
    scene = viz.draw(residual_network(), open=wanted, limit=12).scene
    first = next(box for box in scene.boxes if box.name == "branch")
    (before,) = (w.source for w in scene.wires if w.target is first and w.source.nodes[0].op)
    (after,) = (wire.target for wire in scene.wires if wire.source is first)
    assert any(wire.source is before and wire.target is after for wire in scene.wires)
    assert first.cluster.name == "block" and first.cluster is after.cluster


def test_a_folded_wire_says_what_flows_along_it_alone():
    x, W = cr.Tensor(np.linspace(0, 1, 20).reshape(4, 5)), cr.Tensor(np.eye(5))
    with cr.watch():
        h = x.sin()
        loss = block(h, W).sum()
    drawing = viz.draw(loss, open=block, limit=6)
    # The skip connection brings h a gradient of ones, and the branch brings the rest.
    loss.backward()
    assert f"h 4×5 ‖∇‖ {np.linalg.norm(h.grad - 1):.3g}" in labels(drawing)


def test_focus_on_a_function_shows_its_last_call():
    loss = residual_network()
    drawing = viz.draw(loss, focus="branch")
    operations = [node for box in drawing.scene.boxes for node in box.nodes if node.op]
    assert [node.op.name for node in operations] == ["add", "matmul", "tanh", "sum", "multiply"]
    assert "The last call of branch: 6 of the" in footer(drawing)


def test_focus_prefers_a_node_to_a_module_of_the_same_name():
    h = nn.Tanh()(cr.Tensor(np.ones(2))).exp()
    h.label = "tanh"
    assert "Around tanh" in footer(viz.draw(h.sum(), focus="tanh"))


def test_a_function_that_was_not_watched_says_how_to_see_it():
    with pytest.raises(ValueError, match=r"it has none.*cr\.watch"):
        viz.draw(branch(cr.Tensor(np.ones(2)), cr.Tensor(np.eye(2))).sum(), open=branch)


def test_layers_with_their_own_weights_are_not_time_steps():
    drawing = viz.draw(residual_network(30), limit=9)
    assert names(drawing).count("block") == 2 and "block × 28" in names(drawing)
    assert "per step" not in drawing.svg and "shared" not in drawing.svg
    layers = [name for name in names(viz.draw(watched("next_character"), limit=20)) if " " in name]
    assert layers == [f"layer {number}" for number in range(1, 6)]


def test_a_statement_is_one_formula():
    found = boxes(viz.draw(watched("logistic_regression"), limit=7))
    assert found["p"].startswith("p = 1/(1 + exp(−z))")


def test_the_weights_of_plain_functions_look_like_parameters():
    drawing = viz.draw(residual_network())
    assert names(drawing, style.PARAMETER) == ["weights[0]", "weights[1]"]
    assert names(drawing, style.INPUT) == ["x₁"]


def test_a_derivative_is_one_box_that_says_so():
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1))
    slope = cr.grad(lambda x: model(x).sum())(np.ones((3, 2)))
    penalty = ((slope**2).sum() - 1) ** 2
    drawing = viz.draw(penalty, limit=8)
    (box,) = (box for box in drawing.scene.boxes if box.name == "derivative")
    assert box.nodes[-1] is slope and ("forward pass", "derivative") in links(drawing)
    assert "derivative" not in names(viz.draw(penalty, open="derivative"))
    assert names(viz.draw(watched("physics_informed"), limit=15)).count("derivative") == 2


def test_a_penalty_has_no_wire_from_each_weight():
    drawing = viz.draw(watched("two_moons"), limit=12)
    assert names(drawing)[:3] == ["layer 1", "layer 2", "layer 3"]
    assert "Σ θ·θ" in boxes(drawing)["penalty"]
    assert "penalty" not in {target for _, target in links(drawing)}


def test_sum_has_no_box_for_its_zero():
    x, w = cr.Value(2.0, "x"), cr.Value(3.0, "w")
    drawing = viz.draw(sum([x, x * w]))
    assert list(boxes(drawing)) == ["x", "w", "u", "y"]
    assert boxes(drawing)["y"].startswith("y = x + u") and boxes(drawing)["x"].endswith("= 4")
    assert "sum of 40 terms" in viz.draw(sum(x * i for i in range(40)), limit=10).svg


def check_drawing(explanation, **options):
    stepper = viz.step_through(explanation, **options)
    scene = stepper.drawing.scene
    drawn = [id(node) for box in scene.boxes for node in box.nodes]
    assert sorted(drawn) == sorted(map(id, explanation.without_sum_starts().nodes))
    assert len(scene.boxes) <= options["limit"]
    assert all(scene.boxes.index(w.source) < scene.boxes.index(w.target) for w in scene.wires)
    rows = [row for box in scene.boxes for row in box.lines]
    rows += [row for wire in scene.wires for row in wire.above + wire.below]
    cues = {span.cue for row in rows for span in row.spans}
    cues |= {cue for row in rows if row.tiles for _, _, cue in row.tiles.tiles}
    assert cues - {None} <= {cue for step in stepper.steps for cue in step.cues}
    assert stepper.html


@pytest.mark.parametrize("name", [name for name in programs.NAMES if name != "value_transformer"])
def test_every_course_program_folds_to_any_size(name):
    loss = watched(name)
    for limit in (5, 12, 60):
        check_drawing(cr.explain(loss), limit=limit)
    check_drawing(cr.explain(programs.load(name).loss()), limit=15)
    check_drawing(cr.explain(loss, gradients="stored"), limit=15)
    loss.backward()
    check_drawing(cr.explain(loss, gradients="stored"), limit=15)


def random_program(rng):
    def leaf():
        return cr.Tensor(np.eye(2) * rng.uniform(0.2, 0.6))

    def make(depth):
        """A function from a list of nodes to a node."""
        weight, count, choice = leaf(), rng.randint(2, 8), rng.randrange(9 if depth else 3)
        first, second = (make(depth - 1), make(depth - 1)) if choice > 2 else (None, None)
        module = nn.Linear(2, 2)

        def function(xs):
            h = xs[-1]
            if choice < 3:
                return [h @ weight + xs[0], module(h).tanh(), (h * leaf()).sin()][choice]
            if choice == 3:
                return h + second([*xs, first(xs)])
            if choice == 4:
                return sum(first([h * float(i)]) for i in range(count))
            total, earlier = 0, list(xs)
            for step in range(count):
                h = first(earlier if choice == 5 else [h])
                earlier = [sum(earlier), h]
                if choice == 6 or (choice == 7 and step % 5 in (0, 3, 4)):
                    total = total + h @ weight
            return h + total

        return function

    return make(rng.randint(1, 3))([leaf()]).sum()


@pytest.mark.parametrize("seed", range(40))
def test_any_program_folds_into_the_limit_with_every_node_in_one_box(seed):
    rng = random.Random(seed)
    loss = (cr.watch(random_program) if seed % 4 else random_program)(rng)
    opened = ["function"] if seed % 4 == 1 else []
    check_drawing(cr.explain(loss), limit=rng.choice([5, 10, 30, 150]), open=opened)
