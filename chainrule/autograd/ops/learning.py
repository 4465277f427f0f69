"""Steps of a network that a learner thinks of as one: a Linear layer, and the cross-entropies.

Each could be built from smaller ops. As one node, its edges show the formulas of the lectures,
such as ∂L/∂W = Gᵀ·X.
"""

import math
import operator
from typing import Any

import numpy as np

from . import arrays
from .arrays import shaped, unbroadcast
from .elementwise import chain, divide, log, log1p, sigmoid, softplus
from .kinds import Elementwise, Op, Values
from .linalg import outer
from .operands import Operand, shape_of
from .reductions import balanced, log_softmax, softmax

# A Linear layer, with one example per row: Y = X·Wᵀ + b.


def _rows(x: Any) -> Any:
    """All of the leading axes as one, which makes a single large product of many small ones."""
    return x if x.ndim <= 2 else shaped(x, (math.prod(x.shape[:-1]), x.shape[-1]))


def _times(x: Any, matrix: Any) -> Any:
    return (
        x @ matrix if x.ndim <= 2 else shaped(_rows(x) @ matrix, (*x.shape[:-1], matrix.shape[1]))
    )


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    y = _times(x, weight.T)
    y += bias  # An array is spared a copy; a node makes a new node.
    return y


linear = Op(
    "linear",
    _linear,
    lambda g, x, weight, bias, y: _times(g, weight),
    lambda g, x, weight, bias, y: outer(g, x) if x.ndim == 1 else _rows(g).T @ _rows(x),
    lambda g, x, weight, bias, y: unbroadcast(g, shape_of(bias)),
)


# Binary cross-entropy against a target t. `chain` lets a term with no weight vanish, even if its
# logarithm is infinite.

binary_cross_entropy = Elementwise(
    "binary_cross_entropy",
    lambda p, t: chain(t, -log(p)) - chain(1.0 - t, log1p(-p)),
    lambda p, t, y: chain(1.0 - t, divide(1.0, 1.0 - p)) - chain(t, divide(1.0, p)),
    lambda p, t, y: log1p(-p) - log(p),
)
binary_cross_entropy_with_logits = Elementwise(
    "binary_cross_entropy_with_logits",
    lambda z, t: chain(t, softplus(-z)) + chain(1.0 - t, softplus(z)),
    lambda z, t, y: (1.0 - t) * sigmoid(z) - t * sigmoid(-z),
    lambda z, t, y: -z,
    textbook=[lambda z, t, y: sigmoid(z) - t, lambda z, t, y: -z],
)


# Cross-entropy of logits z against target probabilities t: −Σ t·log softmax(z) over the classes,
# which lie along `axis`. With `mean`, the examples' losses are averaged.


def _examples(z: Any, axis: int) -> float:
    return float(z.size // z.shape[axis])


def _cross_entropy(z: Any, t: Any, axis: int, mean: bool) -> Any:
    terms = chain(t, log_softmax.forward(z, axis))
    return 0.0 - (terms.sum() / _examples(z, axis) if mean else terms.sum(axis))


def _per_example(g: Any, z: Any, axis: int, mean: bool) -> Any:
    return g / _examples(z, axis) if mean else arrays.keep_axes(g, z.shape, axis)


def _logit_slopes(z: Any, t: Any, axis: int) -> Any:
    """softmax(z) − t, for targets that add up to 1, with no digits lost where they nearly agree."""
    p = softmax(z, axis=axis)
    return balanced(p * t.sum(axis, keepdims=True) - t, p, axis)


def _to_logits(g: Any, z: Any, t: Any, y: Any, axis: int, mean: bool) -> Any:
    return chain(_per_example(g, z, axis, mean), _logit_slopes(z, t, axis))


def _to_logits_as_taught(g: Any, z: Any, t: Any, y: Any, axis: int, mean: bool) -> Any:
    return chain(_per_example(g, z, axis, mean), softmax(z, axis=axis) - t)


def _to_targets(g: Any, z: Any, t: Any, y: Any, axis: int, mean: bool) -> Any:
    return chain(_per_example(g, z, axis, mean), -log_softmax(z, axis=axis))


cross_entropy = Op(
    "cross_entropy",
    _cross_entropy,
    _to_logits,
    _to_targets,
    textbook=[_to_logits_as_taught, _to_targets],
)


# The same for one example given number by number, the logits and then the targets, so that a
# graph of Values stays one.


def _halves(values: Values) -> tuple[Any, Any]:
    shape = np.broadcast_shapes(*map(shape_of, values))
    both = arrays.stack(*(arrays.spread(value, shape) for value in values))
    return both[: len(values) // 2], both[len(values) // 2 :]


def _example_slopes(values: Values, output: Any) -> Values:
    z, t = _halves(values)
    slopes = [*_logit_slopes(z, t, 0), *-log_softmax(z, axis=0)]
    return slopes if isinstance(z, Operand) or z.ndim > 1 else list(map(float, slopes))


def _example_slopes_as_taught(values: Values, output: Any) -> Values:
    z, t = arrays.stack(*values[: len(values) // 2]), values[len(values) // 2 :]
    return [*map(operator.sub, softmax(z, axis=0), t), *-log_softmax(z, axis=0)]


example_cross_entropy = Elementwise(
    "example_cross_entropy",
    lambda *values: _cross_entropy(*_halves(values), axis=0, mean=False),
    each=_example_slopes,
    textbook=[_example_slopes_as_taught],
)
