"""Penalties on the size of parameters, to add to a loss. Each takes a model or a list."""

import math
from collections.abc import Callable
from typing import Any

from .._support.argument_checks import within
from ..autograd.api.functions import weighted_sum
from ..autograd.effects import untracked
from ..autograd.node import Node
from ..autograd.parameters import leaves
from ..autograd.value import Value


def l1_penalty(parameters: Any, strength: float = 1.0) -> Any:
    """strength·Σ|w|, which pulls every weight towards 0 equally hard."""
    return _penalty(parameters, strength, lambda w: (1.0, abs(w)))


def l2_penalty(parameters: Any, strength: float = 1.0) -> Any:
    """strength·Σw². Under plain SGD it equals `weight_decay` = 2·strength.

    >>> nn.l2_penalty([cr.Value(3.0), cr.Value(4.0)], 0.1).data
    2.5
    """
    return _penalty(parameters, strength, lambda w: (w, w))


def elastic_net(parameters: Any, l1: float, l2: float) -> Any:
    """l1·Σ|w| + l2·Σw²."""
    parameters = leaves(parameters)
    return l1_penalty(parameters, l1) + l2_penalty(parameters, l2)


def _penalty(parameters: Any, strength: float, factors: Callable[[Any], tuple[Any, Any]]) -> Any:
    """`strength` times the sum of a product of two `factors` per weight."""
    strength, parameters = within("strength", strength), leaves(parameters)
    total = _sum_of_products(parameters, factors)
    if strength == 1:
        return total
    data = untracked(total)
    if isinstance(data, Node) or math.isfinite(data):
        return strength * total

    def scaled_factors(w: Any) -> tuple[Any, Any]:
        a, b = factors(w)
        return strength * a, b

    # The sum overflowed. With `strength` in each term, the penalty itself may still fit.
    return _sum_of_products(parameters, scaled_factors)


def _sum_of_products(parameters: list[Any], factors: Callable[[Any], tuple[Any, Any]]) -> Any:
    """For all of the Values together, this is one node."""
    pairs = [factors(p) for p in parameters if isinstance(p, Value)]
    terms = [weighted_sum(*zip(*pairs, strict=True))] if pairs else []
    for a, b in (factors(p) for p in parameters if not isinstance(p, Value)):
        terms.append((b if type(a) is float and a == 1 else a * b).sum())
    return sum(terms[1:], terms[0])
