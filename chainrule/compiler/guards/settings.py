"""Keys for settings: the arguments that shape a program, and are not fed into it as data."""

import argparse
import types
from typing import Any

from .objects import ATOMS

NAMESPACES = (types.SimpleNamespace, argparse.Namespace)
#: Equal objects of these types act alike. Floats are not here, because 0.0 == −0.0.
EXACT = {int, bool, str, type(None)}


class Settings:
    """Makes keys that are equal only for settings that a function cannot tell apart.

    Records (dataclasses, namespaces, functions) are compared by what they hold, so a new one in
    each call needs no new program. Other objects are compared by id, and the guard watches them.
    """

    __slots__ = ("objects", "records")

    def __init__(self) -> None:
        #: The guard keeps these alive, so that no other object can get the id of one.
        self.objects: list[Any] = []
        #: What was compared by its contents, by id, in order.
        self.records: dict[int, Any] = {}

    def key(self, item: Any) -> Any:
        kind = type(item)
        if kind in EXACT:
            return kind, item
        if kind in ATOMS:
            return kind, item if kind is float and item else repr(item)
        if id(item) in self.records:  # It is shared, or it holds itself.
            return list(self.records).index(id(item))
        parts = self._parts(item)
        if parts is None:
            self.objects.append(item)
            return object, id(item)
        self.records[id(item)] = item
        return kind, parts[0], *map(self.key, parts[1])

    def _parts(self, item: Any) -> tuple[Any, Any] | None:
        """A record's layout, which is compared as it is, and the values that it holds."""
        kind = type(item)
        if kind is tuple or kind is list:
            return None, item
        if kind is dict:
            return None, [*item, *item.values()]
        if kind is slice:
            return None, (item.start, item.stop, item.step)
        if kind is types.MethodType:
            return None, (item.__func__, item.__self__)
        if kind is types.FunctionType and "<" in item.__qualname__:  # A lambda, or a nested def.
            try:
                cells = [cell.cell_contents for cell in item.__closure__ or ()]
            except ValueError:  # A variable that has no value yet.
                return None
            values = item.__code__, item.__defaults__, item.__kwdefaults__, vars(item) or None
            return id(item.__globals__), (*values, *cells)
        if kind in NAMESPACES or _is_simple_dataclass(kind):
            self.objects.append(kind)
            slots = [name for name in getattr(kind, "__slots__", ()) if hasattr(item, name)]
            fields = {name: getattr(item, name) for name in slots} | getattr(item, "__dict__", {})
            return tuple(fields), fields.values()
        return None


def _is_simple_dataclass(kind: type) -> bool:
    """A dataclass that keeps all of its state in its own slots or its `__dict__`."""
    return "__dataclass_fields__" in vars(kind) and all(
        "__dataclass_fields__" in vars(base) and "__slots__" not in vars(base)
        for base in kind.__mro__[1:-1]
    )
