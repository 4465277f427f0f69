"""Graphviz's own `dot` reads the `.source` of a drawing, and shows the same text."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import chainrule as cr
from chainrule import viz
from tests.viz.graph import examples


def text_from_dot(drawing):
    dot = shutil.which("dot") or pytest.skip("needs Graphviz")
    done = subprocess.run([dot, "-Tsvg"], input=drawing.source.encode(), capture_output=True)
    assert done.returncode == 0 and b"Error" not in done.stderr, done.stderr
    texts = ElementTree.fromstring(done.stdout).iter(f"{examples.SVG}text")
    return " ".join("".join(text.text or "" for text in texts).split())


def test_the_cells_of_a_matrix_stay_apart():
    shown = text_from_dot(viz.draw((cr.Tensor([[1.0, -20.5], [300.0, 4.0]]) @ np.eye(2)).sum()))
    assert "[ 1 0 ]" in shown and "[ 0 1 ]" in shown and "[ 1 −20.5 ]" in shown


@pytest.mark.parametrize("label", [*examples.AWKWARD_LABELS, "]", "[", "]]>", "a\\", "משקל"])
def test_labels_stay_text(label):
    assert text_from_dot(viz.draw(cr.Value(2.0, label).exp(), title=label)).count(label) >= 2


@pytest.mark.parametrize("options", [{}, {"jacobians": True}, {"backward": False}], ids=str)
@pytest.mark.parametrize("name", ["neuron", "network", "classifier", "convolutional", "residual"])
def test_every_box_is_drawn(name, options):
    drawing = viz.draw(getattr(examples, name)(), **options)
    shown = text_from_dot(drawing)
    assert all(box.name in shown for box in drawing.scene.boxes)


def test_blanks_are_drawn():
    assert "[_____]" in text_from_dot(viz.draw(examples.neuron(), blanks=["gradient"]))


def test_a_formula_that_starts_with_a_hebrew_name_runs_left_to_right():
    shown = text_from_dot(viz.draw(cr.Value(2.0, "א") * cr.Value(3.0, "ב")))
    assert "y\u200e = \u2068א\u2069·\u2068ב\u2069" in shown
