"""Recognising a sigmoid or a softmax that was written out with `exp`."""

from typing import Any

from ...autograd.ops.arrays import total
from ...autograd.ops.elementwise import add, divide, exp, multiply, negative, power


def _operands(node: Any, op: object) -> Any:
    """The operands of `node` if `op` made it, with a plain number last if the order is free."""
    if getattr(node, "op", None) is not op:
        return None
    operands = node._history().operands
    return operands[::-1] if op in (add, multiply) and _number(operands[0]) else operands


def _number(operand: Any) -> float | None:
    plain = not hasattr(operand, "op") and not getattr(operand, "ndim", 0)
    return float(operand) if plain else None


def _fraction(node: Any) -> tuple[Any, Any]:
    """The top and the bottom of a / b, b ** -1 or a * b ** -1."""
    if pair := _operands(node, divide):
        return pair[0], pair[1]
    top, rest = _operands(node, multiply) or (1.0, node)
    if (pair := _operands(rest, power)) and _number(pair[1]) == -1:
        return top, pair[0]
    return None, None


def sigmoid_input(node: Any) -> Any:
    """The z of 1 / (1 + exp(−z)), or None if `node` is anything else."""
    top, bottom = _fraction(node)
    pair = _operands(bottom, add)
    if not pair or _number(top) != 1 or _number(pair[1]) != 1:
        return None
    (exponent,) = _operands(pair[0], exp) or (None,)
    if (pair := _operands(exponent, multiply)) and _number(pair[1]) == -1:
        return pair[0]
    return (_operands(exponent, negative) or (None,))[0]


def is_softmax(node: Any) -> bool:
    """Whether `node` is exp(z) over a sum."""
    top, bottom = _fraction(node)
    return bool(_operands(top, exp)) and getattr(bottom, "op", None) in (add, total)
