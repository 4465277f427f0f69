"""Plots of a fitted model match a data frame's columns by name."""

import numpy as np
import pandas as pd
import pytest

from chainrule import nn, viz

X = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)) * [1, 5], columns=["age", "height"])


def pixels(plot):
    if isinstance(plot, viz.Animation):
        return np.asarray(plot.frames[-1])
    plot.figure.canvas.draw()
    return np.array(plot.figure.canvas.buffer_rgba())


@pytest.mark.parametrize(
    "draw",
    [
        lambda model, history, x: viz.decision_boundary(model, x),
        lambda model, history, x: viz.unit_responses(model, x),
        lambda model, history, x: viz.animate_boundary(model, history, x),
        lambda model, history, x: viz.network(model, x.iloc[0]),
    ],
)
def test_the_order_of_the_columns_does_not_change_the_picture(draw):
    model = nn.Sequential(nn.Linear(2, 2, rng=0), nn.Tanh(), nn.Linear(2, 2, rng=0))
    y = (X["age"] > 0).astype(int)
    history = nn.fit(model, X, y, epochs=1, snapshots=True, progress=False)
    expected = pixels(draw(model, history, X))
    assert np.array_equal(pixels(draw(model, history, X[["height", "age"]])), expected)
