"""The models that courses train, each written once for all the engines of `course.py`.

A model is a function of its sizes that returns a `Problem`. In the loss, `xp` holds one engine's
functions, and `p` the weights as that engine's arrays and layers.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LETTERS, IGNORE = 27, -100


class Problem(NamedTuple):
    weights: dict
    batch: tuple
    loss: Callable
    method: str = "SGD"
    rate: float = 0.05


class Layer(NamedTuple):
    """A layer from the engine's own library, and the weights to load into it."""

    kind: str
    sizes: tuple
    state: dict


class Network(NamedTuple):
    """Linear layers with a ReLU between each two, which chainrule makes of Values."""

    layers: list


def normal(random, *shape, scale=None):
    """Without a scale, weights that keep the size of `x @ weights`."""
    return np.float32(random.normal(size=shape) * (scale or shape[0] ** -0.5))


def zeros(*shape):
    return np.zeros(shape, np.float32)


def linear(random, inputs, outputs):
    weight = normal(random, outputs, inputs, scale=inputs**-0.5)
    return Layer("Linear", (inputs, outputs), {"weight": weight, "bias": zeros(outputs)})


def layer_norm(width):
    return Layer("LayerNorm", (width,), {"weight": zeros(width) + 1, "bias": zeros(width)})


def convolution(random, inputs, outputs):
    weight = normal(random, outputs, inputs, 3, 3, scale=(9 * inputs) ** -0.5)
    return Layer("Conv2d", (inputs, outputs, 3), {"weight": weight, "bias": zeros(outputs)})


def letters(random, *shape):
    return random.integers(LETTERS, size=shape)


def standardised(xp, x, axis):
    centred = x - x.mean(axis=axis, keepdims=True)
    return centred / xp.sqrt((centred**2).mean(axis=axis, keepdims=True) + 1e-5)


def attention(xp, q, k, v, heads, mask):
    batch, time, width = q.shape
    q, k, v = (x.reshape(batch, time, heads, width // heads).swapaxes(1, 2) for x in (q, k, v))
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(width // heads)
    shares = xp.softmax(xp.where(mask, scores, -math.inf), -1)
    return (shares @ v).swapaxes(1, 2).reshape(batch, time, width)


def embedding_mlp(random, embedding, context, units, batch):
    weights = {
        "table": normal(random, LETTERS, embedding, scale=1),
        "W1": normal(random, context * embedding, units),
        "b1": zeros(units),
        "W2": normal(random, units, LETTERS),
        "b2": zeros(LETTERS),
    }

    def loss(xp, p, x, y):
        h = xp.tanh(p["table"][x].reshape(batch, -1) @ p["W1"] + p["b1"])
        return xp.cross_entropy(h @ p["W2"] + p["b2"], y)

    return Problem(weights, (letters(random, batch, context), letters(random, batch)), loss)


def rnn(random, units, steps, batch):
    weights = {
        "Wx": normal(random, LETTERS, units),
        "Wh": normal(random, units, units),
        "b": zeros(units),
        "Wy": normal(random, units, LETTERS),
        "by": zeros(LETTERS),
    }

    def loss(xp, p, x, y, h):
        total = 0
        for t in range(steps):
            h = xp.tanh(x[t] @ p["Wx"] + h @ p["Wh"] + p["b"])
            total = total + xp.cross_entropy(h @ p["Wy"] + p["by"], y[t])
        return total / steps

    one_hot = np.eye(LETTERS, dtype=np.float32)[letters(random, steps, batch)]
    return Problem(weights, (one_hot, letters(random, steps, batch), zeros(batch, units)), loss)


def transformer(random, layers, width, heads, tokens, batch):
    """Plain operators throughout, the layer norm included."""
    weights = {
        "token": normal(random, LETTERS, width, scale=1),
        "position": normal(random, tokens, width, scale=1),
        "output": normal(random, width, LETTERS),
        "blocks": [
            {name: normal(random, width, width) for name in ("query", "key", "value", "mix")}
            | {"up": normal(random, width, 4 * width), "down": normal(random, 4 * width, width)}
            for _ in range(layers)
        ],
    }

    def loss(xp, p, x, y, causal):
        x = p["token"][x] + p["position"]
        for block in p["blocks"]:
            h = standardised(xp, x, -1)
            q, k, v = h @ block["query"], h @ block["key"], h @ block["value"]
            x = x + attention(xp, q, k, v, heads, causal) @ block["mix"]
            x = x + xp.relu(standardised(xp, x, -1) @ block["up"]) @ block["down"]
        logits = standardised(xp, x, -1) @ p["output"]
        return xp.cross_entropy(logits.reshape(-1, LETTERS), y.reshape(-1))

    x, y = letters(random, 2, batch, tokens)
    return Problem(weights, (x, y, np.tri(tokens, dtype=bool)), loss)


def lstm(random, units, steps, batch, embedding=16):
    weights = {
        "table": normal(random, LETTERS, embedding, scale=1),
        "gates": linear(random, embedding + units, 4 * units),
        "readout": linear(random, units, LETTERS),
    }

    def loss(xp, p, x, y, h, c):
        losses = []
        for t in range(steps):
            i, f, g, o = xp.split(p["gates"](xp.concatenate([p["table"][x[:, t]], h], 1)), 4, 1)
            c = xp.sigmoid(f) * c + xp.sigmoid(i) * xp.tanh(g)
            h = xp.sigmoid(o) * xp.tanh(c)
            losses.append(xp.cross_entropy(p["readout"](h), y[:, t]))
        return sum(losses) / steps

    return Problem(weights, (*letters(random, 2, batch, steps), *zeros(2, batch, units)), loss)


def physics_informed(random, units, points):
    """u″ = −π² sin πx, with u(0) = u(1) = 0."""
    layers = [linear(random, *sizes) for sizes in ((1, units), (units, units), (units, 1))]

    def loss(xp, p, x, forcing, ends):
        def u(x):
            first, second, last = p["layers"]
            return last(xp.tanh(second(xp.tanh(first(x)))))

        residual = xp.derivative(xp.derivative(u))(x) + forcing
        return (residual**2).mean() + 10 * (u(ends) ** 2).mean()

    x = np.linspace(0, 1, points, dtype=np.float32).reshape(-1, 1)
    batch = x, np.float32(np.pi**2 * np.sin(np.pi * x)), np.float32([[0], [1]])
    return Problem({"layers": layers}, batch, loss, rate=1e-4)


def gelu_block(random, width, batch):
    weights = {
        "norm": layer_norm(width),
        "up": linear(random, width, 4 * width),
        "down": linear(random, 4 * width, width),
        "output": linear(random, width, LETTERS),
    }

    def loss(xp, p, x, y):
        return xp.cross_entropy(p["output"](x + p["down"](xp.gelu(p["up"](p["norm"](x))))), y)

    return Problem(weights, (normal(random, batch, width, scale=1), letters(random, batch)), loss)


def batch_norm_mlp(random, width, batch, embedding=8, context=3):
    """Five tanh layers, each with a batch norm written by hand."""
    weights = {
        "table": normal(random, LETTERS, embedding, scale=1),
        "layers": [
            [normal(random, size, width), zeros(width) + 1, zeros(width)]
            for size in (context * embedding, *[width] * 4)
        ],
        "output": normal(random, width, LETTERS),
    }

    def loss(xp, p, x, y):
        h = p["table"][x].reshape(batch, -1)
        for weight, gain, bias in p["layers"]:
            h = xp.tanh(gain * standardised(xp, h @ weight, 0) + bias)
        return xp.cross_entropy(h @ p["output"], y)

    return Problem(weights, (letters(random, batch, context), letters(random, batch)), loss)


def rnn_last_step(random, units, steps, batch):
    weights = {
        "input": linear(random, 1, units),
        "hidden": linear(random, units, units),
        "readout": linear(random, units, 1),
    }

    def loss(xp, p, x, y, h):
        for t in range(steps):
            h = xp.tanh(p["input"](x[:, t]) + p["hidden"](h))
        return ((p["readout"](h) - y) ** 2).mean()

    x = normal(random, batch, steps, 1, scale=1)
    return Problem(weights, (x, x.mean(1), zeros(batch, units)), loss, "Adam", 1e-3)


def padded_transformer(random, width, tokens, batch, layers=2, heads=4):
    """The library's own layers, with padded rows and ignored targets."""
    weights = {
        "token": normal(random, LETTERS, width, scale=1),
        "position": normal(random, tokens, width, scale=1),
        "norm": layer_norm(width),
        "output": linear(random, width, LETTERS),
        "blocks": [
            {name: linear(random, width, width) for name in ("query", "key", "value", "mix")}
            | {"up": linear(random, width, 4 * width), "down": linear(random, 4 * width, width)}
            | {"norm1": layer_norm(width), "norm2": layer_norm(width)}
            for _ in range(layers)
        ],
    }

    def loss(xp, p, x, y, mask):
        x = p["token"][x] + p["position"]
        for block in p["blocks"]:
            h = block["norm1"](x)
            q, k, v = block["query"](h), block["key"](h), block["value"](h)
            x = x + block["mix"](attention(xp, q, k, v, heads, mask))
            x = x + block["down"](xp.gelu(block["up"](block["norm2"](x))))
        logits = p["output"](p["norm"](x)).reshape(-1, LETTERS)
        return xp.cross_entropy(logits, y.reshape(-1), ignore_index=IGNORE)

    x, y = letters(random, 2, batch, tokens)
    used = np.arange(tokens) < random.integers(3, tokens + 1, size=(batch, 1))
    mask = np.tri(tokens, dtype=bool) & used[:, None, None, :]
    return Problem(weights, (x * used, np.where(used, y, IGNORE), mask), loss, "Adam", 1e-3)


def convolutional(random, side, batch):
    weights = {
        "first": convolution(random, 1, 8),
        "second": convolution(random, 8, 16),
        "output": linear(random, 16 * (side // 4) ** 2, 10),
    }

    def loss(xp, p, x, y):
        for layer in p["first"], p["second"]:
            x = xp.max_pool(xp.relu(layer(x)))
        return xp.cross_entropy(p["output"](x.reshape(batch, -1)), y)

    images = normal(random, batch, 1, side, side, scale=1)
    return Problem(weights, (images, random.integers(10, size=batch)), loss, "Adam", 1e-3)


def network_of_values(random, width, points):
    """chainrule runs this one number by number, as `nn.MLP`. The peers have only tensors."""
    sizes = (2, width), (width, width), (width, 1)
    weights = {"network": Network([linear(random, *pair) for pair in sizes])}

    def loss(xp, p, x, y):
        return xp.relu(1 - y * xp.scores(p["network"], x)).mean()

    x = normal(random, points, 2, scale=1)
    return Problem(weights, (x, np.sign(x[:, 0] * x[:, 1])), loss)


def logistic_regression(random, features, rows):
    def loss(xp, p, x, y):
        chance = 1 / (1 + xp.exp(-(x @ p["w"] + p["b"])))
        return -(y * xp.log(chance) + (1 - y) * xp.log(1 - chance)).mean()

    x = normal(random, rows, features, scale=1)
    y = np.float32(x[:, 0] + random.logistic(size=rows) > 0)
    return Problem({"w": zeros(features), "b": zeros()}, (x, y), loss)


def gaussian_process(random, points):
    """The likelihood, by the logarithms of the length scale, the signal and the noise."""

    def loss(xp, p, x, y, identity):
        length, signal, noise = xp.exp(p["logarithms"])
        kernel = signal**2 * xp.exp(-0.5 * ((x[:, None] - x[None, :]) / length) ** 2)
        factor = xp.cholesky(kernel + noise**2 * identity)
        return (0.5 * (xp.solve(factor, y) ** 2).sum() + xp.log(xp.diag(factor)).sum()) / points

    x = np.float32(random.uniform(0, 6, points))
    y = np.sin(2 * x) + normal(random, points, scale=0.3)
    return Problem({"logarithms": zeros(3)}, (x, y, np.eye(points, dtype=np.float32)), loss)
