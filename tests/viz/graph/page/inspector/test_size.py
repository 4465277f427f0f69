"""What the inspector adds to a page stays in proportion, with no browser needed."""

import tracemalloc

import numpy as np

import chainrule as cr
from chainrule import nn, viz
from chainrule.viz.graph.page.inspector import capacity, inspector, maps
from tests.viz.graph.page.inspector import graphs


def packed(stepper):
    return inspector(stepper.drawing.scene, stepper._view.composer).data["inspector"]


def test_a_small_graph_adds_little():
    w, x = cr.Value(-0.5, label="w"), cr.Value(2.0, label="x")
    assert len(packed(viz.step_through((w * x + 1).tanh()))) < 1500


def test_a_product_holds_its_factors_and_not_each_term():
    random = np.random.default_rng(0)
    loss = nn.Linear(100, 100)(cr.Tensor(random.normal(size=(100, 100)))).sum()
    assert len(packed(viz.step_through(loss))) < 250_000  # It has two million terms.


def test_repeats_share_one_layout(monkeypatch):
    counts = []
    for points in (10, 40):
        laid_out = []
        monkeypatch.setattr(maps, "_picture", lambda blanks, to=laid_out: to.append(blanks) or "")
        packed(viz.step_through(graphs.network(points)[0], level="modules"))
        counts.append(len(laid_out))
    assert 0 < counts[1] <= counts[0] < 10


def test_an_array_above_the_limit_is_neither_copied_nor_packed(monkeypatch):
    monkeypatch.setattr(capacity, "MOST_ENTRIES", 10_000)
    x = cr.Tensor(np.random.default_rng(0).normal(size=(1000, 1000)))
    stepper = viz.step_through(cr.softmax(x, axis=1).T[0, :5].sum())
    tracemalloc.start()
    text = packed(stepper)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(text) < 5000 and peak < x.data.nbytes / 4


def test_only_a_drawing_speaks_of_options():
    loss, _ = graphs.network()
    assert "level=" in viz.draw(loss).svg
    assert "Folded" in (html := viz.step_through(loss).html) and "level=" not in html
