"""Elementwise functions that take settings. The rest are called straight from the op table."""

import math
from collections.abc import Iterable
from typing import Any

from .ops import elementwise


def leaky_relu(x: Any, slope: Any = 0.01) -> Any:
    """x where x > 0, else slope·x. The slope may be a node, and then it learns."""
    return elementwise.leaky_relu(x, slope)


def elu(x: Any, alpha: Any = 1.0) -> Any:
    """x where x > 0, else alpha·(exp(x) − 1). It is differentiable at 0 only for alpha = 1."""
    return elementwise.elu(x, alpha)


def clip(x: Any, min: Any = None, max: Any = None) -> Any:
    """x held between two bounds; None is no bound. The gradient passes at a bound."""
    return elementwise.clip(x, -math.inf if min is None else min, math.inf if max is None else max)


def weighted_sum(weights: Iterable[Any], inputs: Iterable[Any], bias: Any = 0.0) -> Any:
    """w₁·x₁ + … + wₙ·xₙ + bias, as a single node."""
    weights, inputs = tuple(weights), tuple(inputs)
    if len(weights) != len(inputs):
        raise ValueError(
            f"expected one input per weight, got {len(weights)} weights and {len(inputs)} inputs"
        )
    return elementwise.weighted_sum(*weights, *inputs, bias)
