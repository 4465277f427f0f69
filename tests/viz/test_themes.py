"""Every plot is readable under any matplotlib style, and shows a user's names as written."""

import io
from functools import cache

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image

from chainrule import nn, viz

X, Y = nn.data.moons(20, rng=0)


@cache
def trained():
    nn.seed(0)
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 2))
    return model, nn.fit(model, X, Y, epochs=3, statistics=True, snapshots=2, progress=False)


def loss():
    return nn.cross_entropy(trained()[0](X), Y)


def updates():
    return nn.Perceptron(2).fit([(0, 1), (1, 0)], [-1, 1])


def triangle():
    return nn.logic.polygon([(0, 0), (1, 0), (0, 1)])


SAW = nn.folding.sawtooth()
#: Each plot, given a name of the user's wherever it takes one.
NAMED = {
    "activation_functions": lambda name, **on: viz.activation_functions({name: "tanh"}, **on),
    "descent": lambda name, **on: viz.descent(lambda x: x * x, {name: [1, 0.5]}, **on),
    "fits": lambda name, **on: viz.fits({name: SAW}, np.sin, (0, 1), **on),
    "gradient_flow": lambda name, **on: viz.gradient_flow({name: loss()}, **on),
    "images": lambda name, **on: viz.images(np.eye(3)[None], [name], **on),
    "karnaugh_map": lambda name, **on: viz.karnaugh_map([0, 0, 1, 1], inputs=[name, "b"], **on),
    "network": lambda name, **on: viz.network(_circuit(name), **on),
    "points": lambda name, **on: viz.points(X, [name] * len(X), **on),
    "preprocessing": lambda name, **on: viz.preprocessing(X, steps={name: abs}, **on),
    "region_counts": lambda name, **on: viz.region_counts({name: [SAW]}, **on),
    "shape": lambda name, **on: viz.shape(_circuit(name), [(0, 1), (0, 1)], **on),
    "training_curves": lambda name, **on: viz.training_curves({name: [900, 30, 1]}, **on),
    "weight_sizes": lambda name, **on: viz.weight_sizes({name: trained()[0]}, **on),
}
PLOTS = NAMED | {
    "approximation": lambda _, **on: viz.approximation(nn.approximation.box([(0, 1)] * 2), **on),
    "approximation_error": lambda _: viz.approximation_error(np.sin, (0, 1), (2, 3)),
    "decision_boundary": lambda _: viz.decision_boundary(trained()[0], X, Y),
    "finite_difference_error": lambda _: viz.finite_difference_error(lambda x: x**3, 1.0),
    "fold": lambda _: viz.fold(SAW, SAW),
    "joints": lambda _: viz.joints(SAW),
    "layer_histograms": lambda _: viz.layer_histograms(loss()),
    "parity_sizes": lambda _: viz.parity_sizes(3),
    "partition": lambda _: viz.partition(nn.linear_regions(trained()[0], [(0, 1), (0, 1)])),
    "perceptron_update": lambda _: viz.perceptron_update(updates()),
    "perceptron_updates": lambda _: viz.perceptron_updates(updates()),
    "unit_responses": lambda _: viz.unit_responses(trained()[0], X),
    "update_ratios": lambda _: viz.update_ratios(trained()[1]),
}


def _circuit(name):
    circuit = nn.logic.Circuit([name, "b"], bits=False)
    circuit.add([0, 1], [1, 1], threshold=1)
    return circuit


def drawn_texts(figure, monkeypatch):
    """The saved picture, and each text that was drawn in it with its place."""
    texts, draw = {}, Text.draw

    def noting(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            texts[text] = text.get_window_extent(renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", noting)
        figure.savefig(file := io.BytesIO(), dpi=50)
    return np.asarray(Image.open(file).convert("L")) / 255, texts


def assert_dark_on_light(figure, monkeypatch):
    picture, texts = drawn_texts(figure, monkeypatch)
    assert texts
    for text, box in texts.items():
        assert np.mean(to_rgb(text.get_color())) < 0.65, text
        left, bottom, right, top = box.extents.clip(0).astype(int)
        if (behind := picture[::-1][bottom : top + 1, left : right + 1]).size:
            assert behind.max() > 0.7, text


def test_every_plot_is_listed_here():
    public = {name for name in dir(viz) if name.islower() and callable(getattr(viz, name))}
    others = {"animate", "animate_boundary", "animate_perceptron", "draw", "step_through"}
    assert {name for name in public if name[0] != "_"} - others == set(PLOTS)


@pytest.mark.parametrize("plot", PLOTS)
def test_plots_are_readable_under_a_dark_style(plot, monkeypatch):
    with pyplot.style.context(["dark_background", {"savefig.facecolor": "black"}]):
        before = dict(matplotlib.rcParams)
        assert_dark_on_light(PLOTS[plot]("name").figure, monkeypatch)
        assert all(matplotlib.rcParams[key] == before[key] for key in before if key != "backend")


@pytest.mark.parametrize(
    "look", ["Solarize_Light2", "classic", "ggplot", {"axes.titlecolor": "w", "text.usetex": True}]
)
def test_other_styles(look, monkeypatch):
    with pyplot.style.context(look):
        assert_dark_on_light(PLOTS["activation_functions"]("name"), monkeypatch)


@pytest.mark.parametrize("plot", ["network", "karnaugh_map", "weight_sizes", "approximation"])
def test_the_callers_dark_axes_get_paper_and_their_figure_stays_dark(plot, monkeypatch):
    with pyplot.style.context("dark_background"):
        figure, axes = pyplot.subplots(1, 1 + (plot == "approximation"), layout="constrained")
        PLOTS[plot]("name", **{"axes" if plot == "approximation" else "ax": axes})
        assert_dark_on_light(figure, monkeypatch)
    assert to_rgb(figure.get_facecolor()) == (0, 0, 0)


def test_animations_are_readable_under_a_dark_style():
    def frames():
        return viz.animate(lambda ax, _: ax.text(0.5, 0.5, "mine"), [0]).frames[0].tobytes()

    usual = frames()
    with pyplot.style.context("dark_background"):
        assert frames() == usual


@pytest.mark.parametrize("plot", NAMED)
def test_names_are_shown_as_written(plot, monkeypatch):
    figure = NAMED[plot](r"_$\oops$").figure  # As mathematics, this would raise.
    shown = [text.get_text().replace(r"\$", "$") for text in drawn_texts(figure, monkeypatch)[1]]
    assert any(r"_$\oops$" in text for text in shown)
    assert not any("\N{ZERO WIDTH SPACE}" in text for text in shown)
    if plot == "karnaugh_map":
        assert len(figure.axes[0].get_legend().get_texts()) == 1


def test_settings_that_change_during_a_plot_are_kept(monkeypatch):
    """A notebook turns interactive mode on when its first figure is made."""
    monkeypatch.setitem(matplotlib.rcParams, "figure.dpi", 100)
    viz.decision_boundary(
        lambda xy: matplotlib.rcParams.update({"figure.dpi": 72}) or xy[:, 0], X, resolution=5
    )
    assert matplotlib.rcParams["figure.dpi"] == 72
