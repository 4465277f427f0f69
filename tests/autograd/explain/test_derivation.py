"""Explanations saved as LaTeX, and compiled with pdflatex."""

import random

import numpy as np
import pytest

import chainrule as cr
from chainrule import Tensor, Value
from tests.catalogue import CASES
from tests.latex_documents import AWKWARD_LABELS, compiled
from tests.viz.graph import examples

PACKAGES = "amsmath,amssymb,graphicx"


def saved(folder, explanations):
    return [each.save(folder / f"e{i}.tex") for i, each in enumerate(explanations)]


def test_the_rows_of_a_neuron(tmp_path):
    path = cr.explain(examples.neuron()).save(tmp_path / "a.tex", digits=3)
    source = path.read_text(encoding="ascii").replace(" ", "")
    assert r"u&=w\cdotx=-0.5\cdot2=-1" in source
    assert (
        r"\frac{\partialy}{\partialw}&=\frac{\partialy}{\partialu}\cdot"
        r"\frac{\partialu}{\partialw}=0.786\times2=1.57&\frac{\partialu}{\partialw}&=x"
    ) in source


@pytest.mark.parametrize("document_class", ["article", "beamer"])
def test_derivations_compile_and_fit_the_page(tmp_path, document_class):
    stale, x = examples.fan_out(), Value(0.0, "x")
    stale.backward()
    stale.backward()
    graphs = [examples.network(), examples.classifier(), examples.chain(60), x.relu() + x.sqrt()]
    explanations = [*map(cr.explain, graphs), cr.explain(x * x, 5)]
    explanations.append(cr.explain(stale, gradients="stored"))
    text = compiled(tmp_path, saved(tmp_path, explanations), document_class, PACKAGES)
    assert "6+36+42leftover=84" in text and "(kink)" in text and "seed" in text


def test_every_op_compiles(tmp_path):
    outputs = [case.call(*map(Tensor, case.sample())) for case in CASES]
    explanations = [cr.explain(output, np.ones(output.shape)) for output in outputs]
    text = compiled(tmp_path, saved(tmp_path, explanations), packages=PACKAGES)
    assert text.count("Backward") == len(CASES) and "[U+" not in text


def test_labels_stay_text(tmp_path):
    rng = random.Random(0)
    mixed = ["".join(rng.choices(AWKWARD_LABELS, k=3)) for _ in range(40)]
    explanations = []
    for label in [*AWKWARD_LABELS, *mixed, "long" * 5000]:
        x = Value(2.0, label)
        op = cr.define_op(label, np.exp, [lambda a, y: y]) if label.isidentifier() else cr.exp
        explanations.append(cr.explain(op(x.sqrt() + 2**x) * x**2))
    text = compiled(tmp_path, saved(tmp_path, explanations), packages=PACKAGES)
    assert all(label in text for label in (r"\typeout{RAN}", "a}b{", "$x$", "50%", "a&b", "a--b"))


def test_bad_input_writes_nothing(tmp_path):
    explanation = cr.explain(examples.neuron())
    with pytest.raises(ValueError, match=r"end the name in \.tex"):
        explanation.save(tmp_path / "a.svg")
    with pytest.raises(ValueError, match="digits"):
        explanation.save(tmp_path / "a.tex", digits=0)
    with pytest.raises(FileNotFoundError, match="no folder"):
        explanation.save(tmp_path / "missing" / "a.tex")
    assert not list(tmp_path.iterdir())
