"""Loops, and the other ways in which one layer is spread over several ops."""

import random

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn, viz

X = np.random.default_rng(0).normal(size=(6, 8, 3))  # Steps, examples and inputs.
START = np.zeros((8, 4))
TOKENS = [1, 3, 0, 3, 2, 4]


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)
    random.seed(0)


def matrix(*shape):
    return cr.Tensor(np.random.default_rng(shape).normal(0, 0.5, shape))


def joined(*parts):
    return cr.concatenate(parts, 1)


def stacked_layer_by_layer():
    inputs = list(X)
    for size in (3, 4):
        wx, wh, outputs = nn.Linear(size, 4), nn.Linear(4, 4), []
        for x in inputs:
            outputs.append((wh(outputs[-1]) + wx(x) if outputs else wx(x)).tanh())
        inputs = outputs
    return nn.Linear(4, 2)(inputs[-1])


def gru():
    (update, reset, new), h = [nn.Linear(7, 4) for _ in range(3)], START
    for x in X:
        z, r = update(joined(x, h)).sigmoid(), reset(joined(x, h)).sigmoid()
        h = z * h + (1 - z) * new(joined(x, r * h)).tanh()
    return nn.Linear(4, 2)(h)


def fused_gru():
    wx, wh, h = nn.Linear(3, 12), nn.Linear(4, 12), START
    for x in X:
        (a, b, c), (d, e, f) = cr.split(wx(x), 3, axis=1), cr.split(wh(h), 3, axis=1)
        z = (b + e).sigmoid()
        h = z * h + (1 - z) * (c + (a + d).sigmoid() * f).tanh()
    return nn.Linear(4, 2)(h)


def encoder_and_decoder():
    encoder, decoder, readout = nn.Linear(7, 4), nn.Linear(6, 4), nn.Linear(4, 2)
    h, y = START, START[:, :2]
    for x in X:
        h = encoder(joined(x, h)).tanh()
    for _ in range(3):
        h = decoder(joined(y, h)).tanh()
        y = readout(h)
    return y


def rows_by_int():
    table, wx, wh, h = matrix(5, 3), matrix(3, 4), matrix(4, 4), np.zeros(4)
    for token in TOKENS:
        h = (table[token] @ wx + h @ wh.T).tanh()
    return h @ matrix(4, 2)


def on_values():
    def values(rows, columns):
        return [[cr.Value(random.gauss(0, 0.5)) for _ in range(columns)] for _ in range(rows)]

    def linear(w, x):
        return [sum(a * b for a, b in zip(row, x, strict=True)) for row in w]

    table, wx, wh, h = values(5, 3), values(4, 3), values(4, 4), [0.0] * 4
    for token in TOKENS:
        h = [(a + b).tanh() for a, b in zip(linear(wx, table[token]), linear(wh, h), strict=True)]
    return sum(y * y for y in linear(values(2, 4), h))


def tied():
    w = matrix(3, 3)
    return (X[0] @ w).tanh() @ w.T


def slices_of_one_leaf():
    w = matrix(2, 3, 3)
    return (X[0] @ w[0]).tanh() @ w[1]


def positions_by_slice():
    return (matrix(5, 4)[np.array([TOKENS])] + matrix(9, 4)[:6]) @ matrix(4, 2)


def rows_of_data():
    w = matrix(3, 2)
    return sum((x @ w).tanh() for x in cr.Tensor(X[0]))


#: The width of each layer, and its number of time steps.
NETWORKS = {
    stacked_layer_by_layer: [(4, 6), (4, 6), (2, 0)],
    gru: [(12, 6), (2, 0)],
    fused_gru: [(12, 6), (2, 0)],
    encoder_and_decoder: [(4, 6), (4, 3), (2, 3)],
    rows_by_int: [(3, 6), (4, 6), (2, 0)],
    on_values: [(3, 0), (4, 6), (2, 0)],
    tied: [(3, 0), (3, 0)],
    slices_of_one_leaf: [(3, 0), (3, 0)],
    positions_by_slice: [(4, 0), (2, 0)],
    rows_of_data: [(2, 0)],
}


@pytest.mark.parametrize("build", NETWORKS)
def test_layers_and_steps_are_counted_as_written(build):
    loss = cr.sum((build() - 1) ** 2)
    last_steps = {x.number: (x.width, x.time_step) for x in nn.layer_statistics(loss)}
    assert list(last_steps.values()) == NETWORKS[build]
    assert nn.summary(loss).capacity == sum(width for width, _ in NETWORKS[build][:-1])


def test_each_step_has_the_numbers_of_its_own_nodes_when_examples_run_one_by_one():
    wx, wh, loss, sums = matrix(4, 3), matrix(4, 4), 0, [[] for _ in X]
    for sequence in X.swapaxes(0, 1):
        h = np.zeros(4)
        for step, x in enumerate(sequence):
            sums[step].append(x @ wx.T + h @ wh.T)
            h = sums[step][-1].tanh()
        loss += (h**2).sum()
    report = nn.diagnose(loss)
    loss.backward()
    for layer, h, nodes in zip(report.layers, report.activations, sums, strict=True):
        assert_allclose(h, np.tanh([z.data for z in nodes]))
        assert_allclose([layer.activation_mean, layer.activation_std], [h.mean(), h.std()])
        assert_allclose(layer.gradient_norm, norm([z.grad for z in nodes]))
        assert_allclose(layer.weight_gradient_norm, np.hypot(norm(wx.grad), norm(wh.grad)))


def test_a_loss_on_derivatives_alone_keeps_its_output_layer():
    model = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 6), nn.Tanh(), nn.Linear(6, 1))
    slope = cr.grad(lambda x: model(x).sum())
    loss = ((cr.grad(lambda x: slope(x).sum())(X[0, :, :1]) - 1) ** 2).mean()
    report = nn.diagnose(loss, model)
    loss.backward()
    assert ([x.width for x in report.layers], report.findings) == ([8, 6, 1], [])
    assert_allclose(report.layers[-1].weight_gradient_norm, norm(model[4].weight.grad))


def test_several_runs_share_the_time_axis():
    ax = viz.gradient_flow({"plain": stacked_layer_by_layer().sum(), "GRU": gru().sum()})
    assert [line.get_label() for line in ax.lines] == ["plain, layer 1", "plain, layer 2", "GRU"]


def test_summary_names_what_it_takes():
    with pytest.raises(TypeError, match="a loss, or a function"):
        nn.summary(lambda: 0.5)
