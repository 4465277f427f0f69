"""Naming nodes after the variables that hold them, for `watch`."""

import weakref
from collections import deque
from collections.abc import Container, Iterable, Iterator
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._support.code_origin import Origin, origin_of_class
from .node import Node

#: The search stops at a path of this length, or after this many things in a row that hold no node.
LONGEST, MOST_MISSES = 80, 50
PLAIN = {float, int, str, bool, type(None)}
SEQUENCES = (list, tuple, deque)

#: By `id`, and not on the module, so that watching changes nothing that is saved or copied.
_module_variables: dict[int, str] = {}


class Rank(IntEnum):
    """How well a name describes a node. A later name replaces one that is no better."""

    ARGUMENT = 0  # The w of `linear(x, w)` stands for many matrices.
    ENTRY = 1  # `parameters[3]`
    OWN = 2  # `logits`, `weights['query'][0][1]`, `self.gain`


class VariableName(str):
    """A label that came from a variable. The user's own label is a plain `str`, and stays."""

    __slots__ = ("rank",)
    rank: Rank

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def name_variables(
    variables: Iterable[tuple[str, object]], arguments: Container[str] = (), start: int = 0
) -> None:
    """Name the nodes in these variables of one function, whose call began at the time `start`.

    Of several variables the first counts, so a loop's leftover `p` does not rename a parameter.
    """
    named: set[int] = set()
    for variable, held in list(variables):
        if not str(variable).isidentifier() or variable.startswith("_") or variable == "Out":
            continue  # Out, and the names with an underscore, are a notebook's old results.
        if variable not in arguments and hasattr(type(held), "named_modules"):
            _name_module(held, variable)
        for count, (node, path) in enumerate(nodes_in(held)):
            is_old, label = node._time < start, node.label
            if is_old and label and not count and not path.startswith("."):
                break  # It came from the caller, and all of it has been named before.
            rank = Rank.ENTRY if path and path.strip("[]0123456789") == "" else Rank.OWN
            if is_old and variable in arguments and not path.startswith("."):
                rank = Rank.ARGUMENT
            replaces = not label or (type(label) is VariableName and rank >= label.rank)
            if replaces and id(node) not in named:
                node._label = name = VariableName((variable + path).removeprefix("self."))
                name.rank = rank
                named.add(id(node))


def module_variable(module: object) -> str:
    """The name of a variable that was seen to hold this module, or ""."""
    return _module_variables.get(id(module), "")


def _name_module(module: object, variable: str) -> None:
    if id(module) not in _module_variables:
        weakref.finalize(module, _module_variables.pop, id(module), None)
    _module_variables[id(module)] = variable


def nodes_in(held: Any, path: str = "", seen: set[int] | None = None) -> Iterator[tuple[Node, str]]:
    """Each node in a variable, with the way to it, such as "['query'][0]" or ".gain"."""
    if issubclass(type(held), Node):  # `isinstance` could run the code of a proxy object.
        yield held, path
    elif (
        type(held) not in PLAIN and id(held) not in (seen := seen or set()) and len(path) < LONGEST
    ):
        seen.add(id(held))
        misses = 0
        for step, item in _items(held):
            if issubclass(type(item), Node):
                yield item, path + step
                continue
            misses += 1
            for found in nodes_in(item, path + step, seen):
                misses = 0
                yield found
            if misses > MOST_MISSES:  # This is data, and could be very long.
                return


def _items(held: Any) -> Iterable[tuple[str, Any]]:
    kind = type(held)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return ((f".{field}", item) for field, item in zip(kind._fields, held, strict=True))
    if issubclass(kind, SEQUENCES) or (kind is np.ndarray and held.dtype == object and held.ndim):
        return ((f"[{index}]", item) for index, item in enumerate(held))
    if issubclass(kind, dict):
        return ((f"[{key!r}]", item) for key, item in held.items())
    if kind is SimpleNamespace or origin_of_class(kind) is Origin.USER:
        return ((f".{name}", item) for name, item in getattr(held, "__dict__", {}).items())
    return ()
