"""Random graphs of array ops, whose results are used many times and in many layouts."""

import numpy as np
import pytest

import chainrule as cr
from chainrule.compiler import step as step_module
from chainrule.compiler.lower import thresholds
from tests.compiler.agreement import assert_agrees

SIZES = [1, 1, 2, 3, 4, 5, 9, 17, 20]
FUNCTIONS = [
    *(cr.tanh, cr.sigmoid, cr.relu, cr.gelu, cr.erf, cr.sin, cr.softplus),
    *(lambda x: -x, lambda x: x.tanh() ** 3, lambda x: (x * x + 1) ** -0.5),
    *(lambda x: cr.log(x * x + 1), lambda x: x.astype(float) + 1),
]


class Network:
    """Each method makes one more array out of `x`. The same seed makes the same choices."""

    def __init__(self, seed, dtype, parameters, labels):
        self.random, self.dtype, self.labels = np.random.default_rng(seed), dtype, labels
        self.parameters, self.used = parameters, 0
        self.pool = [self.weights(self.choice(SIZES) for _ in range(1 + seed % 4))]

    def choice(self, items):
        return items[self.random.integers(len(items))]

    def axis(self, x):
        return int(self.random.integers(-x.ndim, x.ndim))

    def weights(self, shape):
        data = self.random.normal(size=tuple(shape)).astype(self.dtype)
        if self.used == len(self.parameters):
            self.parameters.append(cr.Tensor(data))
        self.used += 1
        return self.parameters[self.used - 1]

    def partner(self, x):
        """An earlier array of the same shape, or weights or a constant that broadcast to it."""
        shape = [self.choice([size, size, 1]) for size in x.shape[self.choice([0, 0, 1]) :]]
        alike = [y for y in self.pool if y.shape == x.shape] or [x]
        constant = np.full(shape, self.choice([1.0, 0.5]), self.dtype)
        return self.choice([self.choice(alike), self.choice(alike), self.weights(shape), constant])

    def function(self, x):
        return self.choice(FUNCTIONS)(x)

    def arithmetic(self, x):
        a, b = self.partner(x), self.partner(x)
        mixed = cr.where(x > 0.123, a, b * x)
        return self.choice([x * a + b, b + a * x, x * a * b, x - a, x / (a * a + 1), mixed])

    def product(self, x):
        batch = [self.choice([size, 1]) for size in x.shape[self.choice([0, 1, 9]) : -2]]
        size = self.choice([*SIZES, x.shape[-1]])
        w = self.weights([*batch, x.shape[-1], size])
        turned = self.weights([size, x.shape[-1]]).T
        y = x @ self.choice([w, turned, turned[:, 0], x.swapaxes(-1, -2) if x.ndim > 1 else x])
        return (y + self.partner(y)) / x.shape[-1] if y.ndim else y

    def loop(self, x):
        w = self.weights([x.shape[-1]] * 2) / x.shape[-1]
        for _ in range(4):
            x = cr.tanh(x @ self.choice([w, w, w, w.T]))
        return x

    def view(self, x):
        parts = [slice(None), slice(None), slice(None, None, -1), slice(None, None, 2), -1]
        sliced = x[tuple(self.choice(parts) for _ in x.shape)]
        turned = x.transpose(self.random.permutation(x.ndim).tolist())
        spread = cr.broadcast_to(x[..., None, :], (*x.shape[:-1], 3, x.shape[-1]))
        return self.choice([sliced, turned, turned.reshape(-1, len(x)), spread])

    def reduction(self, x):
        axis, keep = self.choice([self.axis(x), tuple(range(x.ndim))[::2]]), self.choice([1, 0])
        return self.choice([cr.sum, cr.mean, cr.logsumexp])(x, axis, keepdims=bool(keep))

    def softmax(self, x):
        return x.softmax(self.axis(x))

    def join(self, x):
        parts = x, x * self.partner(x), x
        return self.choice([cr.stack, cr.concatenate])(parts, self.axis(x))

    def split(self, x):
        axis = self.axis(x)
        first, second = cr.split(cr.concatenate([x, x.tanh()], axis), 2, axis)
        return first * second.sigmoid()

    def pick(self, x):
        labels = self.choice([self.labels, self.labels[0], np.array([0, -1, 0])])
        labels = labels % len(x) - self.choice([0, len(x)])
        return self.choice(
            [lambda: x[labels], lambda: x.T[..., labels], lambda: x[None][:, labels]]
        )()

    def loss(self):
        steps = [self.function, self.arithmetic, self.product, self.view] * 2
        steps += [self.reduction, self.softmax, self.join, self.split, self.pick, self.loop]
        for _ in range(14):
            x = self.choice([self.pool[-1], self.pool[-1], self.choice(self.pool)])
            y = self.choice(steps)(x)
            if y.ndim and y.size < 20_000:
                self.pool.append(y if self.choice([0, 1]) else y / (1 + abs(y.detach()).max()))
        ends = [self.pool[-1], *self.pool[:: self.choice([3, 20])]]
        return sum((y * self.weights(y.shape[-1:])).mean() for y in ends)


def check(seed, monkeypatch):
    if seed % 3 == 0:
        for name, size in {"TILE": 8, "LARGE": 40, "SMALL_PRODUCT": 2000, "LONG_ROW": 1}.items():
            monkeypatch.setattr(thresholds, name, size)
    monkeypatch.setattr(thresholds, "WORTH_MERGING", 1)
    monkeypatch.setattr(step_module, "eager_step", None)  # The program itself must be right.
    dtype, tolerance = (np.float32, 2e-3) if seed % 5 == 0 else (np.float64, 1e-9)
    parameters, labels = [], np.array([[0, 7, 3], [19, 3, 3]])

    def loss(labels):
        return Network(seed, dtype, parameters, labels).loss()

    loss(labels)
    batches = (labels,), (labels[::-1] + 1,)
    assert_agrees(loss, parameters, *batches, tolerance=tolerance, floor=tolerance / 100)


@pytest.mark.parametrize("seed", range(60))
def test_random_networks(seed, monkeypatch):
    check(seed, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60, 400))
def test_many_more(seed, monkeypatch):
    check(seed, monkeypatch)
