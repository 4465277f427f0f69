"""Steps of a network that a learner thinks of as one: a Linear layer, a loss, and so on.

Each could be built from smaller ops. As one node, its edges show the formulas of the lectures,
such as ∂L/∂W = Gᵀ·X.
"""

import operator
from typing import Any

import numpy as np

from ..fast.matrix_products import product
from . import arrays, roles
from .elementwise import divide, log, log1p, masked_product, sigmoid, softplus
from .kinds import Affine, Elementwise, Op, Values, chain
from .linalg import as_rows, outer
from .operands import Array, Operand, dtype_of, shape_of
from .reductions import log_softmax, softmax
from .roles import Weighs
from .shapes import keep_axes, shaped, spread, sum_along, unbroadcast

# A Linear layer, with one example per row: Y = X·Wᵀ + b.


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    if x.ndim > 2:
        return _linear(as_rows(x), weight, bias).reshape(*x.shape[:-1], len(weight))
    y = x @ weight.T
    y += bias  # An array is not copied; a node makes a new node.
    return y


def _to_input(g: Any, x: Any, weight: Any, bias: Any, y: Any) -> Any:
    return product(g, weight) if g.ndim <= 2 else shaped(product(as_rows(g), weight), x.shape)


def _to_weight(g: Any, x: Any, weight: Any, bias: Any, y: Any) -> Any:
    if g.ndim == 2:
        return product(g.T, x)
    return outer(g, x) if g.ndim == 1 else product(as_rows(g).T, as_rows(x))


def _to_bias(g: Any, x: Any, weight: Any, bias: Any, y: Any) -> Any:
    return unbroadcast(g, shape_of(bias))


linear = Affine("linear", _linear, _to_input, _to_weight, _to_bias, role=Weighs(weight=1, bias=2))


# An embedding picks rows of a table. The row numbers are an operand, in floats like any other.


def _row_numbers(indices: Array, count: int) -> Array:
    valid = (indices >= 0) & (indices < count) & (indices == np.floor(indices))
    if not valid.all():
        raise IndexError(
            f"with {count} rows, an index is a whole number from 0 to {count - 1}; "
            f"got {indices[~valid].flat[0]:.10g}"
        )
    return indices.astype(np.intp)


def _add_rows(rows: Array, indices: Array, count: int) -> Any:
    shape = (count, rows.shape[-1])
    return arrays.scatter.forward(rows, keys=[(_row_numbers(indices, count),)], shape=shape)


def _flat(g: Any, data: Any, indices: Any, y: Any, **_: Any) -> Any:
    return np.zeros(shape_of(indices), dtype_of([g]))


lookup: Op = Op(
    "lookup",
    lambda table, indices: table[_row_numbers(indices, len(table))],
    lambda g, table, indices, y: add_rows(g, indices, count=len(table)),
    _flat,
    role=Weighs(weight=0, weight_axis=1),
)
add_rows: Op = Op(
    "add_rows", _add_rows, lambda g, rows, indices, y, count: lookup(g, indices), _flat
)


# Binary cross-entropy against a target t. A term with no weight vanishes, even if its logarithm
# is infinite.


def _quotient(weight: Any, p: Any) -> Any:
    return masked_product(weight, divide(1.0, p))


binary_cross_entropy = Elementwise(
    "binary_cross_entropy",
    lambda p, t: masked_product(t, -log(p)) - masked_product(1.0 - t, log1p(-p)),
    lambda p, t, y: _quotient(1.0 - t, 1.0 - p) - _quotient(t, p),
    lambda p, t, y: log1p(-p) - log(p),
    role=roles.COMPARES,
    advice=roles.PROBABILITY,
)
binary_cross_entropy_with_logits = Elementwise(
    "binary_cross_entropy_with_logits",
    lambda z, t: masked_product(t, softplus(-z)) + masked_product(1.0 - t, softplus(z)),
    lambda z, t, y: (1.0 - t) * sigmoid(z) - t * sigmoid(-z),
    lambda z, t, y: -z,
    textbook=[lambda z, t, y: sigmoid(z) - t, lambda z, t, y: -z],
    role=roles.COMPARES,
)


# Cross-entropy of logits z against target probabilities t: −Σ t·log softmax(z) over the classes,
# which lie along `axis`. With `mean`, the examples' losses are averaged.


def _examples(z: Any, axis: int) -> float:
    return float(z.size // z.shape[axis])


def _by_column(z: Any, t: Any) -> tuple[Any, Any]:
    """The same numbers, stored column by column if rows are short: NumPy is slow along those."""
    if type(z) is type(t) is np.ndarray and z.ndim == 2 and len(z) > 4 * z.shape[1]:
        return z.copy("F"), t.copy("F")
    return z, t


def _cross_entropy(z: Any, t: Any, axis: int, mean: bool) -> Any:
    z, t = _by_column(z, t)
    multiply = masked_product.forward if type(z) is type(t) is np.ndarray else masked_product
    terms = multiply(t, log_softmax.forward(z, axis))
    return 0.0 - (terms.sum() / _examples(z, axis) if mean else terms.sum(axis))


def _downstream(g: Any, slopes: Any, axis: int, mean: bool) -> Any:
    if mean:
        return chain(g, slopes) / _examples(slopes, axis)
    return chain(keep_axes(g, slopes.shape, axis), slopes)


def _logit_slopes(z: Any, t: Any, axis: int, p: Any = None) -> Any:
    """softmax(z) − t, if the targets add up to 1. The forward pass may have kept the softmax, `p`.

    The errors then add up to 0, so the last term changes nothing on paper. In floats it puts
    back the digits that p − 1 loses when p is nearly 1. It also covers any other total.
    """
    if p is None:
        z, t = _by_column(z, t)
        p = softmax.forward(z, axis)
    errors = p - t
    errors -= p * sum_along(errors, axis)  # An array is not copied; a node makes a new node.
    return errors


def _to_logits(g: Any, z: Any, t: Any, y: Any, axis: int, mean: bool, *, p: Any = None) -> Any:
    per_example = g / _examples(z, axis) if mean else keep_axes(g, z.shape, axis)
    return chain(per_example, _logit_slopes(z, t, axis, p))


def _to_logits_as_taught(g: Any, z: Any, t: Any, y: Any, axis: int, mean: bool) -> Any:
    return _downstream(g, softmax(z, axis=axis) - t, axis, mean)


def _to_targets(g: Any, z: Any, t: Any, y: Any, axis: int, mean: bool, **_: Any) -> Any:
    return _downstream(g, -log_softmax(z, axis=axis), axis, mean)


cross_entropy = Op(
    "cross_entropy",
    _cross_entropy,
    _to_logits,
    _to_targets,
    textbook=[_to_logits_as_taught, _to_targets],
    ignores=lambda z, t, axis, mean: (softmax(z, axis=axis) == 0) & (t == 0),
    role=roles.COMPARES,
)


# The same for one example given number by number, the logits and then the targets, so that a
# graph of Values stays one.


def _halves(values: Values) -> tuple[Any, Any]:
    shape = np.broadcast_shapes(*map(shape_of, values))
    both = arrays.stack(*(spread(value, shape) for value in values))
    return both[: len(values) // 2], both[len(values) // 2 :]


def _example_slopes(values: Values, output: Any) -> Values:
    z, t = _halves(values)
    slopes = [*_logit_slopes(z, t, 0), *-log_softmax(z, axis=0)]
    return slopes if isinstance(z, Operand) or z.ndim > 1 else list(map(float, slopes))


def _example_slopes_as_taught(values: Values, output: Any) -> Values:
    z, t = arrays.stack(*values[: len(values) // 2]), values[len(values) // 2 :]
    return [*map(operator.sub, softmax(z, axis=0), t), *-log_softmax(z, axis=0)]


example_cross_entropy: Elementwise = Elementwise(
    "example_cross_entropy",
    lambda *values: _cross_entropy(*_halves(values), axis=0, mean=False),
    each=_example_slopes,
    on_floats=lambda *values: example_cross_entropy.on_arrays(values, {}),
    textbook=[_example_slopes_as_taught],
)
