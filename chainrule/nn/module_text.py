"""How a module prints."""

import textwrap
from collections import Counter
from typing import Any

from ..autograd.tensor import Tensor
from ..autograd.value import Value
from .attribute_search import Searchable, contents, walk

#: A built-in layer's settings already tell the shapes of these, so `repr` leaves them out.
LAYER_STATE = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")


def parts(module: Searchable, is_layer: bool) -> list[tuple[str, Any]]:
    """The modules and nodes that `module` holds itself, and not those further inside."""
    implied = LAYER_STATE if is_layer else ()
    return [
        (path, item)
        for name, held in contents(module)
        for path, item in walk(held, aliases=True, enter_modules=False, path=name)
        if isinstance(item, Searchable)
        or not (name in implied or module._keeps_activation(name, item))
    ]


def describe(kind: str, settings: str, parts: list[tuple[str, Any]]) -> str:
    # Values share one line per attribute, since there can be thousands of them.
    values = Counter(path.partition(".")[0] for path, item in parts if isinstance(item, Value))
    lines = [f"({path}): {_described(x)}" for path, x in parts if not isinstance(x, Value)]
    lines += [f"({name}): {n:,} Value{'s' * (n != 1)}" for name, n in values.items()]
    if not lines:
        return f"{kind}({settings})"
    inside = textwrap.indent("\n".join(filter(None, [settings, *lines])), "  ")
    return f"{kind}(\n{inside}\n)"


def _described(item: object) -> str:
    if isinstance(item, Tensor):
        return f"{type(item).__name__} of shape {item.shape}"
    return getattr(item, "__name__", None) or repr(item)
