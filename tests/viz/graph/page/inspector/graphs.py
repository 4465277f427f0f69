"""Graphs for the inspector's tests."""

import numpy as np

import chainrule as cr
from chainrule import nn
from tests.examples import programs

POINTS = [[1.0, -2.0], [0.5, 0.0], [-1.5, 3.0], [2.0, 1.0]]
WEIGHTS = np.array([[0.5, -1.0, 0.25], [1.0, 0.75, -0.5]])


def layer(w=WEIGHTS):
    """Returns the loss and W. Unit 0 is off for example 0, and example 1 has an input of 0."""
    with cr.watch():
        x = np.array(POINTS)
        W = cr.Tensor(w)
        z = x @ W
        h = z.relu()
        loss = (h**2).sum()
    return loss, W


def recurrent(steps=12):
    """Returns the loss and the weights that every step shares."""

    def cell(x, h):
        z = x @ Wx + h @ Wh
        return z.tanh()

    _random = np.random.default_rng(0)
    with cr.watch():
        Wx, Wh = cr.Tensor(_random.normal(size=(2, 3))), cr.Tensor(_random.normal(size=(3, 3)))
        h = np.zeros((4, 3))
        for step in range(steps):
            h = cell(np.roll(POINTS, step, axis=0), h)
        loss = (h**2).mean()
    return loss, Wh


def network(points=30):
    """Returns the loss and the model, a 2-8-8-1 network of Values."""
    nn.seed(0)
    model, (x, y) = nn.MLP(2, [8, 8, 1]), nn.data.moons(points)
    return nn.mse([model(point) for point in x], y), model


def course_program(name):
    """Returns the loss of a program in examples/, and its parameters."""
    _program = programs.load(name)
    with cr.watch():
        loss = _program.loss()
    return loss, _program.parameters
