"""Drawing `x @ W + b` as one box."""

import numpy as np

from ....autograd.node import Node
from ....autograd.ops.elementwise import add
from ....autograd.ops.linalg import matmul
from ....autograd.ops.operands import shape_of
from .parts import Kind, Part, merge
from .survey import Survey


def join_products(survey: Survey, parts: list[Part], focus: Node | None) -> list[Part]:
    """Put each unnamed matrix product in the part of the sum that alone uses it, after the sum.

    The two have the same gradient, so the product's rules hold with the sum's name in them.
    """
    single = {part.node: part for part in parts if part.kind is Kind.SINGLE}
    sums: dict[Node, Node] = {}
    for node in single:
        for product in survey.inputs[node] if node.op is add else ():
            if product in single and product is not focus and _is_inner(survey, product, node):
                sums[product] = sums[node] = node
    keys = [(Kind.SINGLE, sums[part.node]) if part.node in sums else None for part in parts]
    joined = merge(parts, keys)
    for part in joined:
        if part.node in sums:
            part.nodes = [part.node, *part.nodes[:-1]]
    return joined


def _is_inner(survey: Survey, product: Node, total: Node) -> bool:
    stored, gradient = survey.explanation.stored, survey.explanation.gradient
    return (
        product.op is matmul
        and not product.label
        and survey.uses[product] == 1
        and shape_of(product) == shape_of(total) != ()
        and survey.scopes[product] == survey.scopes[total]
        and (not stored or np.array_equal(gradient(product), gradient(total)))
    )
