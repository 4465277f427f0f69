"""Giving a network of Neurons many examples at once, as one array per input."""

from typing import Any

import numpy as np

from ....autograd.ops.operands import Array, as_operand, shape_of
from ...evaluation import predict
from ..limits import TooLarge

#: How many units' outputs `evaluate` holds at once, and how many products it works out in all.
MOST_SIGNALS = 20_000_000
MOST_PRODUCTS = 4_000_000_000


def per_input(x: Any, model: Any) -> list[Any]:
    """One operand for each of `model.nin` inputs: a number for an example, a column for a batch."""
    nin = model.nin
    if isinstance(x, np.ndarray) and x.shape in ((), (nin,)):
        x = x.tolist()
    flat = isinstance(x, list | tuple) and not any(
        isinstance(i, list | tuple) or shape_of(i) for i in x
    )
    if flat and len(x) == nin:
        return list(map(as_operand, x))
    x = as_operand(x)
    shape = shape_of(x)
    if nin == 1 and len(shape) < 2 and shape != (1,):
        return [x]
    if len(shape) in (1, 2) and shape[-1] == nin:
        return [x[..., i] for i in range(nin)]
    raise ValueError(
        f"this {type(model).__name__} takes {nin} inputs, or a matrix with {nin} columns; "
        f"got shape {shape}"
    )


def evaluate(circuit: Any, points: Array) -> Array:
    """`nn.predict`, in batches as large as the memory limit allows."""
    if (products := circuit.weights * len(points)) > MOST_PRODUCTS:
        raise TooLarge(
            f"{circuit.weights:,} weights on {len(points):,} examples make {products:,} products, "
            f"and the limit is {MOST_PRODUCTS:,}; use a smaller network"
        )
    outputs: Array = predict(circuit, points, batch_size=1 + MOST_SIGNALS // len(circuit.depths))
    return outputs
