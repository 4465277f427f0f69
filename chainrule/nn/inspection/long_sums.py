"""A shortcut for speed: the many nodes of rest + w1*x1 + w2*x2 + … on Values, read as one."""

from collections.abc import Container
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


def long_sum(node: Any, read: Container[Node]) -> LongSum | None:
    """The sum that ends at `node`, if it has several products with a leaf on the same side.

    Its parts were made one after another, so only a later node could use them. Those are in `read`.
    """
    parts, factors, seen, leaves, value = list[Node](), list[Any](), list[Any](), None, None
    while type(node) is Value and node.op is add and not (parts and node in read):
        (rest, product), (number, _), _, _ = node._history()
        if type(product) is not Value or product.op is not multiply or product in read:
            break
        if product._time + 1 != node._time or (parts and node._time + 1 != parts[-1]._time):
            break
        (a, b), (x, y), _, _ = product._history()
        sides = type(a) is Value and a.op is None, type(b) is Value and b.op is None
        if a is b or True not in sides or sides != (leaves := leaves or sides):
            break
        parts += node, product
        factors += b, a
        seen += y, x
        node, value = rest, number
    return LongSum(parts[::-1], factors[::-1], seen[::-1], node, value) if len(parts) > 2 else None
