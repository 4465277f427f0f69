"""Students' networks, healthy and with one planted fault each, as a blind test of `nn.diagnose`.

A model wrote them without sight of diagnose's code or thresholds.
Do not tune thresholds on them.
"""

import zlib
from functools import partial
from itertools import pairwise

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import chainrule as cr
from chainrule import nn

DIGITS, DIGIT = load_digits(return_X_y=True)
WINE = load_wine(return_X_y=True)
CANCER = load_breast_cancer(return_X_y=True)
TEXT = "the quick brown fox jumps over the lazy dog while five boxing wizards jump quickly. " * 4
LETTERS, TOKENS = np.unique(list(TEXT), return_inverse=True)


class Run:
    """A network, its data and its training loop. Bare functions come with their `params`."""

    def __init__(self, rng, net, x, y, criterion=nn.cross_entropy, params=None, lr=0.01, **options):
        self.rng, self.net, self.x, self.y, self.criterion = rng, net, x, y, criterion
        self.model = None if params else net
        self.params = params or list(net.parameters())
        self.optimizer = options.get("optimizer", nn.Adam)(self.params, lr=lr)
        self.batch = options.get("batch", pick(rng, 16, 32, 64))
        self.steps = options.get("steps", 200)

    def loss(self):
        rows = self.rng.permutation(len(self.x))[: self.batch]
        return self.criterion(self.net(self.x[rows]), self.y[rows])

    def train(self, steps, clear=True):
        for _ in range(steps):
            self.loss().backward()
            self.optimizer.step()
            if clear:
                self.optimizer.zero_grad()


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def standard(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def windows(length):
    rows = np.lib.stride_tricks.sliding_window_view(TOKENS, length + 1)
    return rows[:, :-1], rows[:, 1:]


def dense(widths, *between):
    """Linear layers, with a new layer of each class in `between` after all but the last."""
    layers = []
    for a, b in pairwise(widths[:-1]):
        layers.append(nn.Linear(a, b))
        layers += [f(b) if f in (nn.BatchNorm1d, nn.LayerNorm) else f() for f in between]
    return [*layers, nn.Linear(*widths[-2:])]


def mlp(rng, between=(nn.ReLU,), depths=(1, 2, 3), data=None, last=(), init=None, **options):
    x, y = data or (DIGITS / 16, DIGIT)
    hidden = [pick(rng, 24, 32, 48)] * pick(rng, *depths)
    net = nn.Sequential(*dense([x.shape[1], *hidden, y.max() + 1], *between), *last)
    for p in net.parameters() if init else ():
        p.data[...] = init(rng, p.shape)
    return Run(rng, net, x, y, **options)


def he(rng, shape):
    return rng.normal(size=shape) * (2 / shape[1]) ** 0.5 if len(shape) == 2 else 0


def bare(rng, act=cr.tanh, depths=(1, 2), gain=1.0, std=None, bias=0.0, loss=None, **options):
    widths = [64, *[pick(rng, 32, 48, 64)] * pick(rng, *depths), 10]
    ws = [cr.Tensor(rng.normal(0, std or gain / a**0.5, (a, b))) for a, b in pairwise(widths)]
    ws[-1].data *= 0.5
    bs = [cr.Tensor(np.full(b, bias)) for b in widths[1:]]

    def net(x):
        for w, b in zip(ws[:-1], bs[:-1], strict=True):
            x = act(x @ w + b)
        return x @ ws[-1] + bs[-1]

    x = (DIGITS - DIGITS.mean(axis=0)) / 4.3
    return Run(rng, net, x, DIGIT, loss or nn.cross_entropy, ws + bs, **options)


def own_nll(logits, y, axis=1):
    return -cr.softmax(logits, axis=axis)[np.arange(len(y)), y].log().mean()


def binary(rng, raw=False, last=(), criterion=nn.binary_cross_entropy_with_logits):
    x, y = CANCER
    net = nn.Sequential(*dense([30, pick(rng, 16, 32), 8, 1], nn.ReLU), *last)
    return Run(rng, net, x if raw else standard(x), y[:, None] * 1.0, criterion, lr=0.003)


def regression(rng, between=(nn.Tanh,), spoil=None, criterion=None, **options):
    x = rng.uniform(-2, 2, (400, 3))
    y = np.sin(2 * x[:, :1]) + x[:, 1:2] * x[:, 2:] + rng.normal(0, 0.05, (400, 1))
    net = nn.Sequential(*dense([3, pick(rng, 24, 48), 24, 1], *between))
    criterion = criterion or pick(rng, nn.mse, nn.half_squared_error)
    return Run(rng, net, spoil(x) if spoil else x, y, criterion, steps=300, **options)


def residual(rng, norm=nn.LayerNorm, init=None):
    w = pick(rng, 16, 24, 32)
    bodies = [dense([w, w, w], nn.ReLU) for _ in range(pick(rng, 5, 6, 8))]
    blocks = [nn.Residual(*([norm(w)] if norm else []), *body) for body in bodies]
    net = nn.Sequential(nn.Linear(64, w), *blocks, nn.Linear(w, 10))
    for p in net.parameters() if init else ():
        p.data[...] = init(rng, p.shape)
    return Run(rng, net, DIGITS / 16, DIGIT, lr=0.003, steps=200)


def conv(rng, norm=False, top=1.0, last=(), fill=None, **options):
    c = pick(rng, 6, 8)
    first = [nn.Conv2d(1, c, 3, padding=1), *([nn.BatchNorm2d(c)] if norm else []), nn.ReLU()]
    second = [pick(rng, nn.MaxPool2d, nn.AvgPool2d)(2), nn.Conv2d(c, 2 * c, 3), nn.ReLU()]
    net = nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(8 * c, 10), *last)
    for p in [*first[0].parameters(), *second[1].parameters()] if fill else ():
        p.data[...] = fill
    return Run(rng, net, DIGITS.reshape(-1, 1, 8, 8) * top / 16, DIGIT, batch=24, **options)


def autoencoder(rng, between=(nn.ReLU,)):
    # The code is linear, as it often is, so two Linear layers meet there on purpose.
    code, width = pick(rng, 8, 12), pick(rng, 32, 48)
    layers = dense([64, width, code], *between) + dense([code, width, 64], *between)
    return Run(rng, nn.Sequential(*layers, nn.Sigmoid()), DIGITS / 16, DIGITS / 16, nn.mse)


def embedding(rng, hidden=0.2, out=0.02):
    e, w, k = pick(rng, 6, 10), pick(rng, 48, 100), len(LETTERS)
    shapes = [((k, e), 1), ((3 * e, w), hidden), (w, 0.01), ((w, k), out), (k, 0)]
    params = c, w1, b1, w2, b2 = [cr.Tensor(rng.normal(size=s) * std) for s, std in shapes]

    def net(x):
        return (c[x].reshape(len(x), -1) @ w1 + b1).tanh() @ w2 + b2

    x, y = windows(3)
    return Run(rng, net, x, y[:, -1], params=params)


class Recurrent(nn.Module):
    def __init__(self, cell, inputs, width, gain=None, rng=None, detach=False):
        super().__init__()
        gates = {"lstm": 4, "gru": 3}.get(cell, 1)
        self.cell, self.width, self.detach = cell, width, detach
        self.wx = nn.Linear(inputs, gates * width)
        self.wh = nn.Linear(width, gates * width, bias=False)
        self.head = nn.Linear(width, 10)
        if gain:
            self.wh.weight.data[...] = rng.normal(0, gain / width**0.5, self.wh.weight.shape)

    def forward(self, x):
        h = c = np.zeros((len(x), self.width))
        for t in range(x.shape[1]):
            a, b = self.wx(x[:, t]), self.wh(h)
            if self.cell == "lstm":
                i, f, g, o = cr.split(a + b, 4, axis=1)
                c = (f + 1).sigmoid() * c + i.sigmoid() * g.tanh()
                h = o.sigmoid() * c.tanh()
            elif self.cell == "gru":
                (ar, az, an), (br, bz, bn) = cr.split(a, 3, axis=1), cr.split(b, 3, axis=1)
                z = (az + bz).sigmoid()
                h = z * h + (1 - z) * (an + (ar + br).sigmoid() * bn).tanh()
            else:
                h = getattr(cr, self.cell)(a + b)
        return self.head(h.detach() if self.detach else h)


def recurrent(rng, cell="tanh", length=8, top=1.0, gain=None, detach=False, **options):
    """Reads a digit in `length` pieces, and names it at the end."""
    net = Recurrent(cell, 64 // length, pick(rng, 24, 32), gain, rng, detach)
    x = DIGITS.reshape(-1, length, 64 // length) * top / 16
    return Run(rng, net, x, DIGIT, batch=32, steps=120, **options)


class Block(nn.Module):
    def __init__(self, width, heads, post=False, axis=-1, fault=None):
        super().__init__()
        self.heads, self.post, self.axis, self.fault = heads, post, axis, fault
        self.norms = [nn.LayerNorm(width), nn.LayerNorm(width)]
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        between = () if fault == "linear" else (nn.ReLU if post else nn.GELU,)
        self.mlp = nn.Sequential(*dense([width, 2 * width, width], *between))
        if fault == "randn":
            self.qkv.weight.data *= 1 / self.qkv.weight.data.std()

    def attend(self, x):
        n, t, width = x.shape
        parts = cr.split(self.qkv(x), 3, axis=2)
        q, k, v = (part.reshape(n, t, self.heads, -1).swapaxes(1, 2) for part in parts)
        scores = q @ k.swapaxes(-2, -1) / k.shape[-1] ** 0.5
        hidden = np.triu(np.ones((t, t)), 0 if self.fault == "diagonal" else 1) == 1
        weights = cr.softmax(cr.where(hidden, -1e9 if self.post else -np.inf, scores), self.axis)
        return self.project((weights @ v).swapaxes(1, 2).reshape(n, t, width))

    def forward(self, x):
        if self.post:
            x = self.norms[0](x + self.attend(x))
            return self.norms[1](x + self.mlp(x))
        x = x + self.attend(self.norms[0](x))
        return x + self.mlp(self.norms[0 if self.fault == "same norm" else 1](x))


class GPT(nn.Module):
    def __init__(self, width, length, blocks, tied):
        super().__init__()
        self.tokens = nn.Embedding(len(LETTERS), width)
        self.places = nn.Embedding(length, width)
        self.body = nn.Sequential(*blocks, nn.LayerNorm(width))
        self.head = None if tied else nn.Linear(width, len(LETTERS))

    def forward(self, x):
        h = self.body(self.tokens(x) + self.places(np.arange(x.shape[1])))
        return h @ self.tokens.weight.T if self.head is None else self.head(h)


def next_token(logits, y):
    return nn.cross_entropy(logits.reshape(y.size, -1), y.ravel())


def transformer(rng, tied=False, criterion=next_token, **block):
    width, length, heads = pick(rng, 16, 24), pick(rng, 6, 8), pick(rng, 1, 2, 4)
    blocks = [Block(width, heads, **block) for _ in range(pick(rng, 1, 2))]
    net = GPT(width, length, blocks, tied)
    return Run(rng, net, *windows(length), criterion, batch=12, steps=150)


def scalar(rng, activation="tanh", hinge=False, fill=None, scale=1.0):
    """A network of Values that tells whether a point's two coordinates have the same sign."""
    x = rng.choice([-1, 1], (40, 2)) + rng.normal(0, 0.25, (40, 2))
    model = nn.MLP(2, [pick(rng, 6, 8), 6, 1], activation, rng=rng)
    for p in model.parameters() if fill else ():
        p.data = fill

    def criterion(scores, y):
        pairs = zip(scores, y.tolist(), strict=True)
        return sum((1 - t * s).relu() if hinge else (s - t) ** 2 for s, t in pairs) / len(y)

    def net(rows):
        return [model(row) for row in rows.tolist()]

    settings = {"lr": 0.05, "optimizer": nn.SGD, "batch": 12, "steps": 100}
    run = Run(rng, net, x * scale, np.sign(x.prod(1)), criterion, model.parameters(), **settings)
    run.model = model
    return run


P = partial
MOMENTUM = P(nn.SGD, momentum=0.9)
DEEP = (10, 12, 14)

HEALTHY = {
    "ReLU MLP": P(mlp, lr=0.005),
    "MLP with dropout": P(mlp, between=(nn.ReLU, P(nn.Dropout, 0.2)), depths=(1, 2), init=he),
    "sigmoid MLP on wine": P(
        mlp, between=(nn.Sigmoid,), depths=(1,), data=(standard(WINE[0]), WINE[1])
    ),
    "bare tanh MLP, own loss": P(bare, loss=own_nll, optimizer=nn.SGD, lr=0.2),
    "bare deep ReLU, He": P(bare, act=cr.relu, depths=(10, 12), gain=2**0.5, lr=0.002, steps=250),
    "bare deep tanh, Xavier": P(bare, depths=(10, 12), optimizer=MOMENTUM, steps=250),
    "binary on logits": binary,
    "binary on probabilities": P(binary, last=[nn.Sigmoid()], criterion=nn.binary_cross_entropy),
    "tanh regression": regression,
    "leaky regression, L1": P(regression, between=(nn.LeakyReLU,), criterion=nn.l1_loss),
    "deep batch norm": P(mlp, between=(nn.BatchNorm1d, nn.ReLU), depths=(10,), batch=64),
    "residual, layer norm": residual,
    "residual, no norm": P(residual, norm=None),
    "convolutional": conv,
    "convolutional, batch norm": P(conv, norm=True, optimizer=MOMENTUM, lr=0.03, steps=100),
    "autoencoder": autoencoder,
    "embedding MLP": embedding,
    "tanh RNN": P(recurrent, gain=1.0),
    "LSTM": P(recurrent, cell="lstm", lr=0.02),
    "GRU": P(recurrent, cell="gru", lr=0.02),
    "transformer, pre-norm": transformer,
    "transformer, post-norm": P(transformer, post=True),
    "Values, tanh": scalar,
    "Values, ReLU and hinge": P(scalar, activation="relu", hinge=True),
}


def softmax_first(logits, y):
    return next_token(cr.softmax(logits), y)


def standardised_digits(rng):
    # Some pixels are 0 in every image, so this divides 0 by 0.
    return mlp(rng, data=(standard(DIGITS), DIGIT))


def with_gaps(x):
    x = x.copy()
    x[::4, 1] = np.nan
    return x


def normal(std):
    return lambda rng, shape: rng.normal(0, std, shape) if len(shape) == 2 else 0


FADING, GROWING = "vanishing shrinking", "exploding high-loss"

# Each row: the name, the steps taken before the check, the accepted kinds, and the recipe.
FAULTY = [
    ("deep sigmoid", 0, "vanishing", P(mlp, between=(nn.Sigmoid,), depths=(6, 8, 10))),
    (
        "deep sigmoid, trained",
        30,
        "vanishing",
        P(bare, act=cr.sigmoid, depths=(8, 10), optimizer=nn.SGD),
    ),
    ("long RNN, small weights", 0, "vanishing", P(recurrent, length=32, gain=0.4)),
    ("deep ReLU, default init", 0, FADING, P(mlp, depths=(12, 16))),
    ("tanh, std 0.01", 0, FADING, P(bare, depths=(4, 5, 6), std=0.01)),
    ("deep ReLU, std 0.05", 0, FADING, P(bare, act=cr.relu, depths=DEEP, std=0.05)),
    ("deep ReLU, gain 3", 0, GROWING, P(bare, act=cr.relu, depths=DEEP, gain=3)),
    ("ReLU RNN, large weights", 0, GROWING, P(recurrent, cell="relu", length=32, gain=2.5)),
    ("tanh RNN, large weights", 0, "exploding saturated", P(recurrent, length=64, gain=3)),
    ("residual, std 0.4", 0, GROWING, P(residual, norm=None, init=normal(0.4))),
    ("embedding, randn hidden", 0, "saturated", P(embedding, hidden=1.0)),
    ("tanh, rate too high", 30, "saturated", P(mlp, between=(nn.Tanh,), depths=(2, 3), lr=0.5)),
    ("attention, randn weights", 0, "saturated", P(transformer, fault="randn")),
    ("ReLU, rate too high", 40, "dead", P(mlp, depths=(2, 3), lr=0.3)),
    ("convolutional, rate too high", 30, "dead", P(conv, lr=0.3)),
    ("ReLU, negative biases", 0, "dead", P(bare, act=cr.relu, depths=(2,), bias=-1.0)),
    (
        "constant init, trained",
        20,
        "symmetric",
        P(mlp, depths=(1, 2), init=lambda *_: 0.02, lr=0.001),
    ),
    ("constant filters", 0, "symmetric", P(conv, fill=0.05)),
    ("Values, all 0.3", 5, "symmetric", P(scalar, fill=0.3)),
    ("raw wine", 0, "unscaled-inputs", P(mlp, data=WINE)),
    ("raw cancer, trained", 30, "unscaled-inputs", P(binary, raw=True)),
    ("pixels to 255", 0, "unscaled-inputs", P(conv, top=255)),
    ("LSTM, pixels to 255", 0, "unscaled-inputs", P(recurrent, cell="lstm", top=255)),
    ("regression, no activation", 30, "no-activation", P(regression, between=())),
    ("only dropout between", 0, "no-activation", P(mlp, between=(P(nn.Dropout, 0.2),))),
    ("transformer, linear MLP", 10, "no-activation", P(transformer, fault="linear")),
    ("Values, no activation", 0, "no-activation", P(scalar, activation=None)),
    ("embedding, randn output", 0, "high-loss", P(embedding, out=1.0)),
    ("tied randn embeddings", 0, "high-loss", P(transformer, tied=True)),
    ("softmax twice, trained", 40, "squashed-logits", P(mlp, last=[nn.Softmax()])),
    ("sigmoid twice", 0, "squashed-logits", P(binary, last=[nn.Sigmoid()])),
    ("transformer, softmax twice", 0, "squashed-logits", P(transformer, criterion=softmax_first)),
    ("ReLU last", 0, "relu-on-logits", P(mlp, last=[nn.ReLU()])),
    ("convolutional, ReLU last", 30, "relu-on-logits", P(conv, last=[nn.ReLU()], lr=0.003)),
    ("softmax over the batch", 0, "softmax-axis", P(bare, loss=P(own_nll, axis=0))),
    ("attention over the batch", 10, "softmax-axis", P(transformer, post=True, axis=0)),
    ("attention over the queries", 0, "softmax-axis", P(transformer, axis=-2)),
    ("no zero_grad", 8, "stale-gradients", P(mlp, optimizer=nn.SGD)),
    ("GRU, no zero_grad", 20, "stale-gradients", P(recurrent, cell="gru", lr=0.003)),
    ("Values, no zero_grad", 4, "stale-gradients", scalar),
    ("missing values", 0, "non-finite", P(regression, spoil=with_gaps, batch=64)),
    ("constant column standardised", 0, "non-finite", standardised_digits),
    ("mask hides a whole row", 0, "non-finite", P(transformer, fault="diagonal")),
    ("state detached", 0, "disconnected", P(recurrent, cell="gru", detach=True)),
    ("one norm used twice", 10, "disconnected", P(transformer, fault="same norm")),
]


def start(name, recipe, seed):
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    nn.seed(int(rng.integers(2**31)))
    return recipe(rng)


def healthy(seeds):
    """Yield (name, loss, model or None) at the start, early in training and once trained."""
    for seed in seeds:
        for name, recipe in HEALTHY.items():
            run = start(name, recipe, seed)
            for stage, steps in ("start", 0), ("early", 10), ("trained", run.steps):
                run.train(steps)
                loss = run.loss()
                if run.rng.random() < 0.5:
                    loss.backward()
                yield f"{name}, {stage}, seed {seed}", loss, run.model
                run.optimizer.zero_grad()


def faulty(seeds):
    """Yield (name, loss, model or None, kinds). Any one of `kinds` names the fault."""
    for seed in seeds:
        for name, steps, kinds, recipe in FAULTY:
            stale = kinds == "stale-gradients"
            with np.errstate(all="ignore"):
                run = start(name, recipe, seed)
                run.train(steps, clear=not stale)
                loss = run.loss()
                if run.rng.random() < 0.5:
                    loss.backward()
            yield f"{name}, seed {seed}", loss, run.model, set(kinds.split())
