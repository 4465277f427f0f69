"""What may be trained: the check that optimisers, penalties and the compiler share."""

from collections.abc import Iterable
from typing import Any

from .api.leaving import PARAMETER
from .node import Node


def leaves(parameters: Any) -> list[Any]:
    """The parameters in a list, a module or a single node, once each."""
    if hasattr(parameters, "parameters"):
        parameters = parameters.parameters()
    elif isinstance(parameters, Node):
        parameters = [parameters]  # Going through a Tensor would give its rows.
    elif not isinstance(parameters, Iterable):
        raise TypeError(f"expected model.parameters(), got {parameters!r:.60}")
    found = list(parameters)
    if not found:
        raise ValueError("got no parameters; pass model.parameters()")
    for item in found:
        if not isinstance(item, Node):
            raise TypeError(f"a parameter is a Value or a Tensor, got {item!r:.60}")
        if item.op is not None:
            raise ValueError(
                f"a parameter must be a leaf, but this one is the result of {item.op}; "
                "do the arithmetic first, as in cr.Tensor(0.1 * array)"
            )
        item._calls = PARAMETER
    return list(dict.fromkeys(found))
