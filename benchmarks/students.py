"""Seeded networks in the styles that students write: sound ones, and ones with a common mistake."""

from itertools import pairwise

import numpy as np

import chainrule as cr
from chainrule import nn


class Case:
    """A classifier's data and weights. `loss()` builds a graph, and `train` takes Adam's steps."""

    def __init__(self, seed):
        nn.seed(seed)
        self.random = np.random.default_rng(seed)
        self.inputs, self.width = self.pick(4, 10, 30), self.pick(16, 32, 64)
        self.classes, self.batch = self.pick(2, 3, 10, 27), self.pick(32, 64, 128)
        self.x = self.random.normal(size=(self.batch, self.inputs))
        self.y = (self.x @ self.random.normal(size=(self.inputs, self.classes))).argmax(1)
        self.parameters, self.forward, self.rate = [], None, 0.01
        self.criterion = self.pick(*CRITERIA)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def matrix(self, rows, columns, gain=1.0):
        self.parameters.append(cr.Tensor(self.random.normal(0, gain / rows**0.5, (rows, columns))))
        return self.parameters[-1]

    def keep(self, module):
        self.parameters += module.parameters()
        return module

    def linear(self, inputs, outputs, gain=None):
        """With default weights if there is no `gain`."""
        if gain is None:
            return self.keep(nn.Linear(inputs, outputs))
        weights, bias = self.matrix(inputs, outputs, gain), cr.Tensor(np.zeros(outputs))
        self.parameters.append(bias)
        return lambda x: x @ weights + bias

    def loss(self):
        return self.criterion(self.forward(self.x), self.y)

    def train(self, steps, zero_grad=True, optimizer=None):
        optimizer = optimizer or nn.Adam(self.parameters, self.rate)
        for _ in range(steps):
            if zero_grad:
                optimizer.zero_grad()
            self.loss().backward()
            optimizer.step()
        return self


def softmax(z, axis=1):
    e = (z - z.max(axis=axis, keepdims=True)).exp()
    return e / e.sum(axis=axis, keepdims=True)


def picked(table, y):
    return table[np.arange(len(y)), y]


CRITERIA = (
    nn.cross_entropy,
    lambda z, y: nn.cross_entropy(z, y, "sum"),
    lambda z, y: -picked(z.log_softmax(), y).mean(),
    lambda z, y: -picked(softmax(z), y).log().mean(),
    lambda z, y: -(np.eye(z.shape[1])[y] * (cr.softmax(z) + 1e-12).log()).sum(1).mean(),
    lambda z, y: (cr.logsumexp(z, axis=1) - picked(z, y)).mean(),
)


def dense(case, depth=None, gain="any", f=None, last=1.0):
    f = f or case.pick(cr.relu, cr.tanh, cr.gelu, cr.leaky_relu)
    if gain == "any":
        gain = case.pick(None, 1.0 if f is cr.tanh else 2**0.5)
    sizes = [case.inputs, *[case.width] * (depth or case.pick(1, 2, 3))]
    layers = [case.linear(a, b, gain) for a, b in pairwise(sizes)]
    head = case.linear(case.width, case.classes, gain and last)

    def forward(x):
        for layer in layers:
            x = f(layer(x))
        return head(x)

    case.forward = forward


def deep_default(case):
    dense(case, case.pick(5, 6, 8, 10), None, case.pick(cr.relu, cr.tanh))
    case.rate = 0.003


def small_last_layer(case):
    dense(case, gain=1.0, last=case.pick(0.1, 0.01, 0.001))


def residual(case):
    w, normed = case.width, case.pick(True, False)
    first, head = case.linear(case.inputs, w), case.linear(w, case.classes)
    blocks = [
        (
            case.keep(nn.LayerNorm(w)) if normed else lambda x: x,
            case.linear(w, w),
            case.linear(w, w),
        )
        for _ in range(case.pick(2, 6, 12))
    ]

    def forward(x):
        x = first(x)
        for norm, up, down in blocks:
            x = x + down(up(norm(x)).relu())
        return head(x)

    case.forward, case.rate = forward, 0.003


def normalised(case):
    norm, f = case.pick(nn.BatchNorm1d, nn.LayerNorm), case.pick(nn.ReLU, nn.Tanh, nn.Sigmoid)
    sizes = [case.inputs, *[case.width] * case.pick(2, 5, 10)]
    parts = [x for a, b in pairwise(sizes) for x in (nn.Linear(a, b), norm(b), f())]
    if f is nn.Sigmoid:
        parts = parts[:3]
    case.forward = case.keep(
        nn.Sequential(*parts, nn.Dropout(0.1), nn.Linear(case.width, case.classes))
    )


def sequences(case, steps):
    case.x = case.random.integers(case.classes, size=(32, steps))
    case.y = case.x[:, -2]


def recurrent(case, gain="any", kind=None, every_step=None):
    w, steps = case.width, case.pick(12, 20, 30)
    kind = kind or case.pick("tanh", "stacked", "lstm", "gru")
    every_step = case.pick(True, False) if every_step is None else every_step
    gain = case.pick(None, 1.0) if gain == "any" else gain
    sequences(case, steps)
    table, head = case.matrix(case.classes, w, case.classes**0.5), case.linear(w, case.classes)
    count = {"lstm": 1, "gru": 3, "stacked": 2}.get(kind, 1)
    wide = 4 * w if kind == "lstm" else w
    maps = [(case.linear(w, wide, gain and 0.5), case.linear(w, wide, gain)) for _ in range(count)]

    def cell(x, h, c):
        def z(i, x=x, h=h):
            return maps[i][0](x) + maps[i][1](h)

        if kind == "lstm":
            i, f, g, o = cr.split(z(0), 4, axis=1)
            c = (f + 1).sigmoid() * c + i.sigmoid() * g.tanh()
            return o.sigmoid() * c.tanh(), c
        if kind == "gru":
            update, reset = z(0).sigmoid(), z(1).sigmoid()
            return update * h + (1 - update) * z(2, h=reset * h).tanh(), c
        if kind == "stacked":
            c = z(0, h=c).tanh()
            return z(1, x=c).tanh(), c
        return (z(0).relu() if kind == "relu" else z(0).tanh()), c

    def forward(x):
        h = c = np.zeros((len(x), w))
        outputs = []
        for tokens in x.T:
            h, c = cell(table[tokens], h, c)
            outputs += [head(h)] if every_step else []
        return cr.concatenate(outputs[1:]) if every_step else head(h)

    case.forward = forward
    case.y = case.x[:, :-1].T.ravel() if every_step else case.y


def attention(case, axis=-1):
    w, gain = case.width, case.pick(None, 1.0, 0.02 * case.width**0.5)
    sequences(case, 6)
    tokens, positions = case.keep(nn.Embedding(case.classes, w)), case.matrix(8, w)
    blocks = [[case.linear(w, w, gain) for _ in range(6)] for _ in range(case.pick(1, 2, 4))]
    norm, head = case.keep(nn.LayerNorm(w)), case.linear(w, case.classes)
    skip = len(blocks) > 1 or case.pick(True, gain is not None and gain < 1)

    def forward(x):
        x = tokens(x) + positions[:6]
        for query, key, value, mix, up, down in blocks:
            n = norm(x)
            mixed = mix(cr.softmax(query(n) @ key(n).swapaxes(1, 2) / w**0.5, axis) @ value(n))
            x = x + mixed if skip else mixed
            x = x + down(cr.gelu(up(norm(x))))
        return head(norm(x)[:, -1] if skip else x[:, -1])

    case.forward, case.rate = forward, 0.003


def convolutional(case):
    case.x, case.y = case.random.random((32, 1, 8, 8)), case.y[:32]
    case.x *= case.x > 0.5
    layers = [nn.Conv2d(1, 6, 3), nn.ReLU(), nn.Conv2d(6, 8, 3), nn.ReLU(), nn.MaxPool2d(2)]
    case.forward = case.keep(nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, case.classes)))


def binary(case):
    case.y, case.classes = (case.x[:, :1] > 0) * 1.0, 1
    dense(case)

    def by_hand(z, y):
        p = 1 / (1 + (-z).exp())
        return -(y * (p + 1e-12).log() + (1 - y) * (1 - p + 1e-12).log()).mean()

    case.criterion = case.pick(
        nn.binary_cross_entropy_with_logits,
        lambda z, y: nn.binary_cross_entropy(z.sigmoid(), y),
        by_hand,
    )


def regression(case):
    case.y, case.classes, case.criterion = np.sin(case.x[:, :1]) * case.pick(1, 5), 1, nn.mse
    dense(case)


SOUND = (
    dense, deep_default, small_last_layer, residual, normalised, recurrent, attention,
    convolutional, binary, regression,
)  # fmt: skip


def sound(seed):
    """Each style in turn, before training, early in it, or after it."""
    case, style = Case(seed), SOUND[seed % len(SOUND)]
    style(case)
    return style.__name__, case.train((0, 5, 60)[seed // len(SOUND) % 3])


def then(case, f):
    forward = case.forward
    case.forward = lambda x: f(forward(x))


def any_style(case):
    case.pick(dense, dense, residual, normalised, recurrent, attention, convolutional)(case)


def large_logits(case):
    dense(case, gain=1.4, last=case.pick(15, 30))
    return "high-loss"


def softmax_twice(case):
    any_style(case)
    then(case, case.pick(cr.softmax, softmax, cr.sigmoid, lambda z: 1 / (1 + (-z).exp())))
    return "squashed-logits"


def sigmoid_twice(case):
    binary(case)
    then(case, cr.sigmoid)
    return "squashed-logits"


def batch_softmax(case):
    any_style(case)
    log = case.pick(
        lambda z: cr.softmax(z, 0).log(), lambda z: z.log_softmax(0), lambda z: softmax(z, 0).log()
    )
    case.criterion = lambda z, y: -picked(log(z), y).mean()
    return "softmax-axis"


def attention_over_the_batch(case):
    attention(case, case.pick(0, 1))
    return "softmax-axis"


def large_column(case):
    case.pick(dense, residual, normalised, regression, binary)(case)
    case.x[:, 2] = case.pick(0, 3000) + 1000 * case.x[:, 2]
    return "unscaled-inputs"


def raw_pixels(case):
    convolutional(case)
    case.x = np.round(255 * case.x)
    return "unscaled-inputs"


def small_weights(case):
    dense(case, case.pick(4, 5, 6), case.pick(0.4, 0.5), cr.tanh)
    return "shrinking"


def forgotten_activation(case):
    dense(case, f=lambda z: z)
    return "no-activation"


def relu_on_logits(case):
    any_style(case)
    then(case, cr.relu)
    return "relu-on-logits"


def forgotten_zero_grad(case):
    case.pick(dense, residual, binary, regression)(case)
    if case.criterion is CRITERIA[1]:
        case.criterion = CRITERIA[0]
    optimizer = case.pick(None, nn.SGD(case.parameters, 0.02))
    case.train(case.pick(10, 30, 60), zero_grad=False, optimizer=optimizer)
    return "stale-gradients"


def fading_memory(case):
    recurrent(case, case.pick(0.1, 0.25), "tanh", every_step=False)
    return "vanishing"


def growing_memory(case):
    recurrent(case, 4.0, "relu")
    case.criterion = nn.cross_entropy
    return "exploding"


MISTAKES = (
    large_logits, softmax_twice, sigmoid_twice, batch_softmax, attention_over_the_batch,
    large_column, raw_pixels, small_weights, forgotten_activation, relu_on_logits,
    forgotten_zero_grad, fading_memory, growing_memory,
)  # fmt: skip


def mistaken(seed):
    """Each mistake in turn: its name, the kind of finding that it should give, and the network."""
    case, mistake = Case(seed), MISTAKES[seed % len(MISTAKES)]
    return mistake.__name__, mistake(case), case
