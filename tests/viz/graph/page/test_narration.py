"""The stepper's sentences, and its exports for slides."""

import re

import numpy as np
import pytest
from PIL import Image

import chainrule as cr
from chainrule import viz
from tests.viz.graph import examples
from tests.viz.graph.examples import groups


def test_the_sentences():
    assert [step.text for step in viz.step_through(examples.fan_out()).steps] == [
        "The inputs are given: x = 3.",
        "Compute u = x² = 3² = 9.",
        "Compute v = u + x = 9 + 3 = 12.",
        "Compute L = 6v = 6·12 = 72.",
        "The backward pass starts at the output: ∂L/∂L = 1.",
        "From L back to v: ∂L/∂v = 6, so upstream 1 × local 6 = 6, which is ∂L/∂v.",
        "From v back to u: ∂v/∂u = 1, so upstream 6 × local 1 = 6, which is ∂L/∂u.",
        "From v back to x: ∂v/∂x = 1, so upstream 6 × local 1 = 6, the first of 2 parts of ∂L/∂x.",
        "From u back to x: ∂u/∂x = 2x = 2·3 = 6, so upstream 6 × local 6 = 36, which adds to the 6 "
        "already there to make ∂L/∂x = 42.",
        "Every gradient is known: ∂L/∂x = 42.",
    ]


def test_negative_numbers_are_bracketed():
    a, b = cr.Value(-2.0, "a"), cr.Value(-3.0, "b")
    steps = viz.step_through(examples.named(a**2, "u") - b, backward=False).steps
    assert [step.text for step in steps[1:]] == [
        "Compute u = a² = (−2)² = 4.",
        "Compute y = u − b = 4 − (−3) = 7.",
    ]


def test_a_rule_has_the_numbers_put_in():
    def rules(out):
        steps = viz.step_through(out).steps
        return [s.text.split(": ")[1].split(", so")[0] for s in steps if s.text.startswith("From")]

    a, b = cr.Value(-2.0, "a"), cr.Value(4.0, "b")
    assert rules(a / b) == ["∂y/∂a = 1/b = 1/4 = 0.25", "∂y/∂b = −a/b² = −(−2)/4² = 0.125"]
    assert rules(a * b) == ["∂y/∂a = b = 4", "∂y/∂b = a = −2"]
    assert rules(b.tanh()) == ["∂y/∂b = 1 − y² = 1 − 0.99933² = 0.00134"]


def test_a_viewer_without_html_gets_the_picture():
    assert viz.step_through(examples.neuron())._repr_svg_() == viz.draw(examples.neuron()).svg


def test_backward_steps_are_the_explanations_edges_in_order():
    explanation = cr.explain(examples.network())
    steps = viz.step_through(explanation).steps
    lit = [wire.edge for step in steps if step.phase == "backward" for wire in step.wires]
    assert lit == explanation.edges


def test_arrays_and_folds_have_sentences_too():
    text = " ".join(step.text for step in viz.step_through(examples.convolutional()).steps)
    assert "from shapes 8×36, 10×36, 10" in text and "with ∇R = 8×10 of norm" in text
    steps = viz.step_through(examples.convolutional(), level="modules").steps
    assert "back through 0: Conv2d, and its parameters get ‖∇θ‖" in steps[-2].text


def test_200_nodes_are_not_folded_and_stay_small():
    stepper = viz.step_through(examples.chain(199))
    assert len(stepper.steps) == 1 + 199 + 1 + 199 + 1
    assert len(stepper.html.encode()) < 1_000_000
    assert len(viz.step_through(examples.neuron())._repr_html_().encode()) < 80_000


def test_numbered_frames_reveal_one_step_each(tmp_path):
    paths = viz.step_through(examples.fan_out()).save(tmp_path / "step.svg")
    assert [path.name for path in paths] == [f"step-{n:02}.svg" for n in range(1, 11)]
    assert sorted(tmp_path.iterdir()) == paths
    frames = [path.read_text(encoding="utf-8") for path in paths]
    x = ["".join(groups(frame, "node")[0]) for frame in frames]
    assert x == ["x3"] * 7 + ["x3∇ 6"] + ["x3∇ 6 + 36 = 42"] * 2
    assert ["72" in "".join(groups(f, "node")[-1]) for f in frames] == [False] * 3 + [True] * 7
    assert (
        len({tuple(re.findall(r'viewBox="[^"]*"|<rect x="[^"]*" y="[^"]*"', f)) for f in frames})
        == 1
    )


def test_pdf_gif_and_png(tmp_path):
    stepper = viz.step_through(cr.Value(2.0, "x").exp())
    count = len(stepper.steps)
    assert f"/Count {count}".encode() in stepper.save(tmp_path / "a.pdf").read_bytes()
    with Image.open(stepper.save(tmp_path / "a.gif", seconds=2)) as gif:
        assert (gif.n_frames, gif.info["duration"]) == (count, 2000)
    pixels = [np.asarray(Image.open(path)) for path in stepper.save(tmp_path / "a.png")]
    assert len({frame.tobytes() for frame in pixels}) == count
    assert len({frame.shape for frame in pixels}) == 1


def test_what_cannot_be_saved_is_refused_at_once(tmp_path):
    stepper = viz.step_through(examples.chain(199))
    for name, message in {"a.mp4": r"\.html, \.pdf", "a.pdf": "too many", "a.gif": "too"}.items():
        with pytest.raises(ValueError, match=message):
            stepper.save(tmp_path / name)
    assert not list(tmp_path.iterdir())
    with pytest.raises(TypeError, match="no option 'colour'"):
        viz.step_through(examples.neuron(), colour="red")
