"""Elementwise functions that take settings. The rest are called straight from the op table."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..ops import elementwise
from ..ops.operands import Input, Result

if TYPE_CHECKING:
    from ..value import Value


def leaky_relu(x: Input, slope: Input = 0.01) -> "Value | Result":
    """x where x > 0, else slope·x. The slope may be a node, and then it learns."""
    return elementwise.leaky_relu(x, slope)


def elu(x: Input, alpha: Input = 1.0) -> "Value | Result":
    """x where x > 0, else alpha·(exp(x) − 1). It is differentiable at 0 only for alpha = 1."""
    return elementwise.elu(x, alpha)


def clip(x: Input, min: Input | None = None, max: Input | None = None) -> "Value | Result":
    """x held between two bounds; None is no bound. The gradient passes at a bound."""
    return elementwise.clip(x, -math.inf if min is None else min, math.inf if max is None else max)


def weighted_sum(
    weights: Iterable[Input], inputs: Iterable[Input], bias: Input = 0.0
) -> "Value | Result":
    """w₁·x₁ + … + wₙ·xₙ + bias, as a single node."""
    weights, inputs = tuple(weights), tuple(inputs)
    if len(weights) != len(inputs):
        raise ValueError(
            f"expected one input per weight, got {len(weights)} weights and {len(inputs)} inputs"
        )
    return elementwise.weighted_sum(*weights, *inputs, bias)
