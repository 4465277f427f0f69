"""Cases for the ops of layers and losses."""

import numpy as np
from scipy.special import expit, log_softmax

from chainrule.autograd.ops import learning, statistics

from .records import Case, Input


def affine(x, weight, bias=0.0):
    return np.einsum("...i,oi->...o", x, weight) + bias


def binary(p, t):
    return -t * np.log(p) - (1 - t) * np.log(1 - p)


def categorical(z, t, axis):
    return -(t * log_softmax(z, axis)).sum(axis)


def probabilities(*shape):
    return Input(*shape, low=0.1, high=0.9)


CASES = [
    *(
        Case(
            "linear", learning.linear, affine, Input(*batch, 3), Input(2, 3), Input(2), variant=text
        )
        for text, batch in [("one example", ()), ("rows", (4,)), ("sequences", (2, 2))]
    ),
    Case(
        "linear",
        lambda x, weight: learning.linear(x, weight, 0.0),
        affine,
        Input(2, 3),
        Input(2, 3),
        variant="no bias",
    ),
    Case(
        "binary_cross_entropy",
        learning.binary_cross_entropy,
        binary,
        probabilities(3),
        probabilities(3),
    ),
    Case(
        "binary_cross_entropy_with_logits",
        learning.binary_cross_entropy_with_logits,
        lambda z, t: binary(expit(z), t),
        Input(3),
        probabilities(3),
    ),
    Case(
        "cross_entropy",
        lambda z, t: learning.cross_entropy(z, t, axis=1, mean=True),
        lambda z, t: categorical(z, t, 1).mean(),
        Input(2, 3),
        probabilities(2, 3),
        variant="mean",
    ),
    Case(
        "cross_entropy",
        lambda z, t: learning.cross_entropy(z, t, axis=1, mean=False),
        lambda z, t: categorical(z, t, 1),
        Input(2, 3, 2),
        probabilities(2, 3, 2),
        variant="each",
    ),
    Case(
        "example_cross_entropy",
        learning.example_cross_entropy,
        lambda a, b, s, t: categorical(np.stack([a, b]), np.stack([s, t]), 0),
        Input(2),
        Input(2),
        probabilities(2),
        probabilities(2),
    ),
]


def normalised(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 0.1)


ROWS = np.array([[2, 0], [2, 2]])
CASES += [
    Case(
        "lookup", lambda table: learning.lookup(table, ROWS), lambda table: table[ROWS], Input(3, 2)
    ),
    Case(
        "add_rows",
        lambda rows: learning.add_rows(rows, ROWS, count=3),
        lambda rows: np.einsum("abr,abc->rc", np.eye(3)[ROWS], rows),
        Input(2, 2, 2),
    ),
    Case(
        "normalise",
        lambda x: statistics.normalise(x, axis=(0, 2), eps=0.1),
        lambda x: normalised(x, (0, 2)),
        Input(2, 2, 2),
    ),
]
