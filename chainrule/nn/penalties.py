"""Penalties on the size of parameters, to add to a loss. Each takes a model or a list."""

import math
from typing import Any

from .._support.argument_checks import within
from ..autograd.api.functions import weighted_sum
from ..autograd.effects import untracked
from ..autograd.node import Node
from ..autograd.ops.operands import Result
from ..autograd.parameters import leaves
from ..autograd.value import Value
from .module import Parameters


def l1_penalty(parameters: Parameters, strength: float = 1.0) -> Result:
    """strength·Σ|w|, which pulls every weight towards 0 equally hard."""
    return _penalty([(1.0, abs(w)) for w in leaves(parameters)], strength)


def l2_penalty(parameters: Parameters, strength: float = 1.0) -> Result:
    """strength·Σw². Under plain SGD it equals `weight_decay` = 2·strength.

    >>> nn.l2_penalty([cr.Value(3.0), cr.Value(4.0)], 0.1).data
    2.5
    """
    return _penalty([(w, w) for w in leaves(parameters)], strength)


def elastic_net(parameters: Parameters, l1: float, l2: float) -> Result:
    """l1·Σ|w| + l2·Σw²."""
    parameters = leaves(parameters)
    return l1_penalty(parameters, l1) + l2_penalty(parameters, l2)


def _penalty(pairs: list[tuple[Any, Any]], strength: float) -> Result:
    """strength·Σab, over the pairs (a, b)."""
    strength, total = within("strength", strength), _sum_of_products(pairs)
    if strength == 1:
        return total
    data = untracked(total)
    if isinstance(data, Node) or math.isfinite(data):
        return strength * total
    # The sum overflowed. With `strength` in each term, the penalty itself may still fit.
    return _sum_of_products([(strength * a, b) for a, b in pairs])


def _sum_of_products(pairs: list[tuple[Any, Any]]) -> Any:
    """For all of the Values together, this is one node."""
    values = [(a, b) for a, b in pairs if isinstance(b, Value)]
    terms = [weighted_sum(*zip(*values, strict=True))] if values else []
    for a, b in pairs:
        if not isinstance(b, Value):
            terms.append((b if type(a) is float and a == 1 else a * b).sum())
    return sum(terms[1:], terms[0])
