"""A shortcut for speed: the many nodes of rest + w1*x1 + w2*x2 + … on Values, read as one."""

from typing import Any, NamedTuple

from ...autograd.node import Node
from ...autograd.ops.elementwise import add, multiply
from ...autograd.value import Value


class LongSum(NamedTuple):
    parts: list[Node]
    #: The factors of all the products, two by two, and their numbers.
    factors: list[Any]
    seen: list[float]
    #: What the products were added to, and its number.
    rest: Any
    value: Any


def long_sum(node: Any) -> LongSum | None:
    """The sum that ends at `node`, if it has several products with a leaf on the same side."""
    parts, factors, seen, leaves, value = list[Node](), list[Any](), list[float](), None, None
    while type(node) is Value and node.op is add and (node._uses == 1 or not parts):
        (rest, product), (number, _), _, _ = node.history()
        if type(product) is not Value or product.op is not multiply or product._uses != 1:
            break
        (a, b), (x, y), _, _ = product.history()
        sides = type(a) is Value and a.op is None, type(b) is Value and b.op is None
        if a is b or True not in sides or sides != (leaves := leaves or sides):
            break
        parts += node, product
        factors += b, a
        seen += y, x
        node, value = rest, number
    return LongSum(parts[::-1], factors[::-1], seen[::-1], node, value) if len(parts) > 2 else None
