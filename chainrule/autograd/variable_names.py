"""Naming nodes after the variables that hold them, for `watch`."""

import weakref
from collections import deque
from collections.abc import Container, Iterable
from enum import IntEnum
from itertools import count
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

    ARGUMENT = 0  # The w of `linear(x, w)` or of `for w in weights` stands for many matrices.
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
        if type(held) in PLAIN or (variable in arguments and _is_callers_list(held, start)):
            continue
        if not str(variable).isidentifier() or variable.startswith("_") or variable == "Out":
            continue  # Out, and the names with an underscore, are a notebook's old results.
        if variable not in arguments and hasattr(type(held), "named_modules"):
            _name_module(held, variable)
        for node, path in nodes_in(held, variable):
            label = getattr(node, "_label", "")
            if id(node) in named or (label and type(label) is not VariableName):
                continue
            rank = Rank.OWN
            if path[-1] == "]" and "'" not in path and "." not in path:
                rank = Rank.ENTRY
            is_borrowed = path == variable or (variable in arguments and "." not in path)
            if node._time < start and is_borrowed:
                rank = Rank.ARGUMENT
            if not label or rank >= label.rank:
                node._label = name = VariableName(path.removeprefix("self."))
                name.rank = rank
                named.add(id(node))


def module_variable(module: object) -> str:
    """The name of a variable that was seen to hold this module, or ""."""
    return _module_variables.get(id(module), "")


def _name_module(module: object, variable: str) -> None:
    if id(module) not in _module_variables:
        weakref.finalize(module, _module_variables.pop, id(module), None)
    _module_variables[id(module)] = variable


def _is_callers_list(held: Any, start: int) -> bool:
    """The caller has better names for these, and a function may be given them very often."""
    first = held
    for _ in range(3):
        first = first[0] if type(first) in SEQUENCES and first else first
    return first is not held and issubclass(type(first), Node) and first._time < start


def nodes_in(held: Any, path: str = "") -> list[tuple[Node, str]]:
    """Each node in a variable, with the way to it, such as "weights['query'][0]" or "cell.gain"."""
    if issubclass(type(held), Node):  # `isinstance` could run the code of a proxy object.
        return [(held, path)]
    found: list[tuple[Node, str]] = []
    _search(held, path, found, set())
    return found


def _search(held: Any, path: str, found: list[tuple[Node, str]], seen: set[int]) -> None:
    if type(held) in PLAIN or id(held) in seen or len(path) > LONGEST:
        return
    seen.add(id(held))
    misses = 0
    for step, item in _items(held):
        if issubclass(type(item), Node):
            found.append((item, path + step))
            continue
        before = len(found)
        _search(item, path + step, found, seen)
        misses = 0 if len(found) > before else misses + 1
        if misses > MOST_MISSES:  # This is data, and could be very long.
            return


def _items(held: Any) -> Iterable[tuple[str, Any]]:
    kind = type(held)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return ((f".{field}", item) for field, item in zip(kind._fields, held, strict=True))
    if issubclass(kind, SEQUENCES) or (kind is np.ndarray and held.dtype == object and held.ndim):
        return zip(map("[{}]".format, count()), held, strict=False)
    if issubclass(kind, dict):
        return ((f"[{key!r}]", item) for key, item in held.items())
    if kind is SimpleNamespace or origin_of_class(kind) is Origin.USER:
        return ((f".{name}", item) for name, item in getattr(held, "__dict__", {}).items())
    return ()
