"""Drawings saved as TikZ, and compiled with pdflatex."""

import subprocess

import numpy as np
import pytest
from PIL import Image

import chainrule as cr
from chainrule import exercises, viz
from chainrule.viz import style
from tests.latex_documents import AWKWARD_LABELS, compiled
from tests.viz.graph import examples


@pytest.mark.parametrize("document_class", ["article", "beamer"])
def test_drawings_compile_and_fit_the_page(tmp_path, document_class):
    graphs = [examples.neuron(), examples.network(), examples.classifier(), examples.residual()]
    files = [viz.draw(graph).save(tmp_path / f"g{i}.tex") for i, graph in enumerate(graphs)]
    text = compiled(tmp_path, files, document_class)
    assert "u=w·x" in text and "0.786×2" in text


def test_the_page_has_the_colours_of_the_svg(tmp_path):
    compiled(tmp_path, [viz.draw(examples.neuron()).save(tmp_path / "a.tex")])
    command = ["pdftoppm", "-r", "300", "-png", "-singlefile", "main.pdf", "page"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with Image.open(tmp_path / "page.png") as image:
        found = np.array([rgb for _, rgb in image.getcolors(10**6)])
    for colour in (style.VALUE, style.UPSTREAM, style.LOCAL, style.DOWNSTREAM, style.INPUT):
        assert np.abs(found - list(bytes.fromhex(colour[1:]))).max(axis=1).min() <= 1


def test_labels_stay_text(tmp_path):
    files = [
        viz.draw(cr.Value(2.0, label) ** 2, title=label, notes=label).save(tmp_path / f"g{i}.tex")
        for i, label in enumerate(AWKWARD_LABELS)
    ]
    text = compiled(tmp_path, files)
    assert all(label in text for label in (r"\typeout{RAN}", "a}b{", "$x$", "50%", "a&b", "a--b"))


def test_a_script_that_pdflatex_lacks_is_written_as_code_points(tmp_path):
    with pytest.warns(UserWarning, match="cannot set '가'.*save a drawing as .pdf"):
        file = viz.draw(cr.Value(2.0, "가") * cr.Value(1.0, "אב")).save(tmp_path / "a.tex")
    assert "[U+AC00]" in compiled(tmp_path, [file])


def test_a_very_long_drawing_stays_within_the_lengths_that_tex_allows(tmp_path):
    drawing = viz.draw(examples.chain(290), limit=300, width=300)
    assert max(drawing.picture.width, drawing.picture.height) > 16_384 / 0.75
    compiled(tmp_path, [drawing.save(tmp_path / "a.tex")])


def test_a_worksheet_keeps_its_blanks_empty(tmp_path):
    problem = exercises.Problem(examples.neuron())
    sheet = compiled(tmp_path, [problem.worksheet().save(tmp_path / "a.tex")])
    key = compiled(tmp_path, [problem.key().save(tmp_path / "a.tex")])
    assert "Name" in sheet and "0.786" not in sheet and "0.786" in key
