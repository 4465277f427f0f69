"""A program written for micrograd runs with only its imports changed."""

import random

import numpy as np
import pytest

import chainrule
from chainrule import nn

engine = pytest.importorskip("micrograd.engine")
their_nn = pytest.importorskip("micrograd.nn")


def train(value, library):
    class Scaled(library.Module):
        def __init__(self):
            self.inner, self.scale = library.MLP(2, [5, 4, 1]), value(0.5)

        def __call__(self, x):
            return self.inner(x) * self.scale

        def parameters(self):
            return [*self.inner.parameters(), self.scale]

    random.seed(1337)
    model = Scaled()
    xs = np.random.default_rng(0).normal(size=(12, 2))
    record = [p.data for p in model.parameters()]
    for _ in range(5):
        scores = [model(list(map(value, row))) for row in xs[:6]] + [model(x) for x in xs[6:]]
        losses = [(1 + -y * s).relu() for y, s in zip(np.sign(xs[:, 0]), scores, strict=True)]
        loss = sum(losses) / len(losses) + 1e-4 * sum(p**2 for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            record.append(p.grad)
            p.data += -0.1 * p.grad
            p.grad = 0
    return record, repr(model.inner), repr(library.Layer(2, 2, nonlin=False))


def test_the_same_seed_gives_the_same_weights_and_gradients():
    ours, theirs = train(chainrule.Value, nn), train(engine.Value, their_nn)
    assert ours[0] == pytest.approx(theirs[0], rel=1e-12, abs=1e-15)
    assert ours[1:] == theirs[1:]
