"""Picking, repeating and reordering, and the ops that run along an axis."""

from functools import partial

import numpy as np

from chainrule.autograd.ops import TABLE

from .arrays import BLOCK, MATRIX, VECTOR, like_numpy, written_alike
from .records import Case, Input

ORDER = np.array([[2, 0, 1], [1, 0, 2]])


def spaced_out(numbers):
    """In the same order, and too far apart for a finite difference to change it."""
    ranks = numbers.argsort(axis=None).argsort().reshape(numbers.shape)
    return (numbers + ranks) / numbers.size


def with_zeros(numbers):
    return numbers * [[1, 0, 1, 1, 1], [0, 1, 1, 0, 1]]


DISTINCT = Input(2, 3, prepare=spaced_out)

CASES = [
    like_numpy("index", "take", MATRIX, indices=[[5, 0], [0, -2]]),
    like_numpy("index", "take", BLOCK, indices=[4, -1, 1], axis=-2, mode="wrap"),
    written_alike("index", "along", lambda x: np.take_along_axis(x, ORDER[:, [0, 0]], 1), MATRIX),
    like_numpy("index", "repeat", MATRIX, repeats=[2, 0, 1], axis=-1),
    like_numpy("index", "diff", MATRIX, n=2, prepend=0.5),
    like_numpy("broadcast_to", "tile", MATRIX, reps=(2, 1, 2)),
    written_alike("transpose", "moveaxis", lambda x: np.moveaxis(x, 0, -1), BLOCK),
    like_numpy("roll", "roll", MATRIX, shift=2),
    like_numpy("roll", "roll", BLOCK, shift=(1, -1), axis=(0, 1)),
    like_numpy("tril", "tril", BLOCK, k=-1),
    like_numpy("triu", "triu", MATRIX, k=1),
    like_numpy("triu", "triu", VECTOR),
    like_numpy("einsum", "tensordot", BLOCK, MATRIX, axes=([1, 0], [1, 0])),
    *(like_numpy("sort", "sort", DISTINCT, axis=axis) for axis in (-1, 0, None)),
    Case("argsort", partial(TABLE["argsort"], axis=1), np.argsort, DISTINCT),
    Case(
        "reorder",
        lambda x: TABLE["reorder"](x, ORDER, axis=1),
        lambda x: np.take_along_axis(x, ORDER, 1),
        MATRIX,
    ),
    *(like_numpy("cumprod", "cumprod", MATRIX, axis=axis) for axis in (None, -2)),
    written_alike(
        "running product", "zeros", partial(np.cumprod, axis=1), Input(2, 5, prepare=with_zeros)
    ),
]
