"""Nested tuples, lists and dicts, handled leaf by leaf."""

from collections.abc import Callable, Iterable
from typing import Any

BRANCHES = (dict, list, tuple)


def map_leaves(
    function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] = lambda _: False
) -> Any:
    """The same nesting, with `function` applied to everything at the bottom of it."""
    if not isinstance(tree, BRANCHES) or is_leaf(tree):
        return function(tree)
    if isinstance(tree, dict):
        return {key: map_leaves(function, item, is_leaf) for key, item in tree.items()}
    items = [map_leaves(function, item, is_leaf) for item in tree]
    return getattr(tree, "_make", type(tree))(items)  # A named tuple is built by `_make`.


def leaves(tree: Any) -> list[Any]:
    if not isinstance(tree, BRANCHES):
        return [tree]
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def refill(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """The nesting of `tree`, with other leaves in it."""
    supply = iter(new_leaves)
    return map_leaves(lambda _: next(supply), tree) if isinstance(tree, BRANCHES) else next(supply)
