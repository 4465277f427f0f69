"""The pictures of regions show what the networks compute."""

import numpy as np
import pytest
from matplotlib import pyplot

import chainrule as cr
from chainrule import nn, viz
from chainrule.nn import folding


def labelled(ax):
    return {artist.get_label(): artist for artist in (*ax.lines, *ax.collections)}


def on_curve(model, points):
    points = np.reshape(points, (-1, 2))
    return np.allclose(nn.predict(model, points[:, :1]).ravel(), points[:, 1])


@pytest.mark.parametrize("form", [lambda network: network, nn.to_scalar], ids=["matrix", "scalar"])
def test_fold_draws_both_networks_and_their_composition(form):
    first, second = form(folding.sawtooth(3)), form(folding.sawtooth(4))
    axes = viz.fold(first, second, (0, 1), x=0.1).axes
    titles = [ax.get_title() for ax in axes]
    assert titles == ["First: 4 regions", "Second: 5 regions", "Composed: 20 regions"]
    for ax, model in zip(axes, (first, second, folding.compose(first, second)), strict=True):
        assert on_curve(model, ax.collections[0].get_segments())
        assert on_curve(model, ax.lines[0].get_xydata())
    own, repeated = (ax.collections[0].get_colors().tolist() for ax in axes[1:])
    assert repeated == (own + own[::-1]) * 2


def test_fold_of_a_constant_onto_given_axes():
    figure, axes = pyplot.subplots(1, 3)
    assert viz.fold(lambda x: 0 * x, abs, axes=axes) is figure
    assert axes[2].get_title() == "Composed: 1 region"


def test_joints_draws_each_unit_and_marks_the_new_joints():
    model = folding.sawtooth(3, 2)
    axes = viz.joints(model, (0, 1)).axes
    assert [ax.get_title() for ax in axes[1::2]] == [
        "Layer 1: clipped, with 3 new joints",
        "Layer 2: clipped, with 12 new joints",
        "Their sum, plus the bias: 16 regions",
    ]
    x = axes[0].lines[0].get_xdata()[:, None]
    drawn = [np.transpose([line.get_ydata() for line in ax.lines[:3]]) for ax in axes[:5]]
    for count, values in enumerate(drawn[:4], 1):
        np.testing.assert_allclose(values, model[:count](x).data, atol=1e-12)
    np.testing.assert_allclose(drawn[4].sum(axis=1) + 4, model(x).data.ravel(), atol=1e-12)
    assert len(viz.joints(folding.sawtooth(3, 7), (0, 1), layers=[2]).axes) == 4


def test_partition_colours_each_border_by_the_layer_that_is_zero_there():
    model = folding.random_network(5, 2, 2, 2, rng=1)
    model[-1].bias.data -= model([0.0, 0.0]).data
    ax = viz.partition(nn.linear_regions(model, [(-2, 2), (-1, 1)]), boundary=True)
    ends = {name: np.vstack(x.get_segments()) for name, x in labelled(ax).items() if name[0] != "_"}
    assert list(ends) == ["layer 1", "layer 2", "boundary"]
    for name, part in (("layer 1", model[:1]), ("layer 2", model[:3])):
        assert np.abs(part(ends[name]).data).min(axis=1).max() < 1e-7
    assert np.abs(np.diff(model(ends["boundary"]).data)).max() < 1e-7
    assert (ax.get_xlim(), ax.get_ylim()) == ((-2, 2), (-1, 1))
    ax.figure.canvas.draw()


def test_partition_says_what_it_counts():
    regions = nn.linear_regions(lambda x: 0 * cr.relu(x) + cr.relu(x - 1), (-2, 2))
    patterns, pieces = viz.partition(regions, boundary=True), viz.partition(regions, pieces=True)
    assert patterns.get_title() == "3 regions (activation patterns)"
    assert pieces.get_title() == "2 distinct linear pieces"
    assert labelled(pieces)["layer 1"].get_xdata().tolist() == [1]


def test_partition_of_a_single_region():
    ax = viz.partition(nn.linear_regions(lambda x: x.sum() + 9, [(0, 1), (0, 1)]), boundary=True)
    assert labelled(ax)["boundary"].get_segments() == []
    ax.figure.canvas.draw()


def test_region_counts_puts_the_sawtooth_on_the_bound():
    ax = viz.region_counts({"$\\saw$": [folding.sawtooth(4, 3)], "none": []}, hidden_layers=[3])
    assert ax.lines[2].get_xydata().tolist() == [[53, 125]]
    assert [53, 125] in ax.lines[0].get_xydata().tolist()
    ax.figure.canvas.draw()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: viz.partition(nn.Linear(2, 1)), "linear_regions"),
        (lambda: viz.joints(nn.Linear(1, 2)), "one input and one output"),
        (lambda: viz.joints(folding.sawtooth(3, 7), (0, 1)), "layers="),
        (lambda: viz.joints(folding.sawtooth(), layers=[0]), "counting from 1"),
        (lambda: viz.fold(abs, abs, x=3), "x must be"),
        (lambda: viz.fold(abs, abs, axes=pyplot.subplots(1, 2)[1]), "needs 3 axes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
