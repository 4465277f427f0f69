"""Cross-entropy where each row of logits has one true class, which is the usual case."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..ops import learning
from ..ops.operands import Array, Options
from .kernels import all_within, kernel_of
from .reducing import add_up, add_up_rows

#: Between −35 and 35, no exp, no sum of them and no ratio of two leaves the range of float32.
MODERATE = 35.0


@lru_cache(maxsize=8)
def _row_starts(rows: int, columns: int) -> Array:
    return np.arange(0, rows * columns, columns)


def class_loss(z: Array, classes: Array, mean: bool) -> tuple[Any, Array, Options] | None:
    """The loss, the one-hot targets, and the rules' keywords, which include the softmax.

    None if a class is out of range, or a logit is so large that the maximum must be subtracted.
    """
    if not (all_within(classes, 0, z.shape[1]) and all_within(z, -MODERATE, MODERATE)):
        return None
    places = _row_starts(*z.shape) + classes
    weights = np.exp(z)
    own = weights.take(places)
    weights.put(places, 0)
    others = add_up(weights, 1, False)
    weights.put(places, own)
    weights /= (own + others)[:, None]
    one_hot = np.zeros(z.shape, z.dtype)
    one_hot.put(places, 1)
    losses = np.log1p(others / own)  # With log1p, a tiny loss keeps its digits.
    loss = add_up_rows(losses) / len(z) if mean else losses
    return loss, one_hot, {"axis": 1, "mean": mean, "p": weights}


def loss_and_softmax(z: Any, t: Any, axis: int, mean: bool) -> tuple[Any, Options]:
    """For any targets. One-hot ones give the same loss as their classes, to the last digit."""
    is_matrix = np.ndim(z) == 2 and axis == 1 and z.shape == np.shape(t) and z.dtype == t.dtype
    if is_matrix and z.size and (count := float(np.vdot(t, t))).is_integer():
        classes = t.argmax(1)
        used = t.take(_row_starts(*t.shape) + classes)  # 0 for an example that is left out.
        is_one_hot = np.count_nonzero(t != 0) == np.count_nonzero(used == 1) == count
        if is_one_hot and (not mean or count == len(t)) and (found := class_loss(z, classes, mean)):
            return found[0] if mean else found[0] * used, found[2]
    return learning.cross_entropy.forward(z, t, axis, mean), {"axis": axis, "mean": mean}


@kernel_of(learning.cross_entropy)
def cross_entropy(z: Any, t: Any, axis: int, mean: bool) -> Any:
    return loss_and_softmax(z, t, axis, mean)[0]
