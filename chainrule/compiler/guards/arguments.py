"""A step's arguments: numbers and arrays that go into the program, and settings that shape it."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Container
from typing import Any

import numpy as np
from numpy import ndarray

from ...autograd.node import Node
from ...autograd.ops.operands import FLOAT32, FLOAT64, Array, real_array
from ..errors import CompileError
from .settings import Settings

FLOATS = {FLOAT32, FLOAT64}
#: A program takes arrays of these types as they are, and others as float64.
TAKEN = {*FLOATS, np.dtype(np.int64)}
DICTS = (dict, OrderedDict, defaultdict)
#: Floats hold every integer up to this one exactly.
MAX_EXACT_INTEGER = 2**53


class Arguments:
    """One call's arguments, taken apart. Calls with equal signatures can share a program.

    An integer is a setting, as it may count layers or loops. But NumPy's integers, and those in
    containers, are usually labels: they are data unless `integers_are_data` is false.
    """

    __slots__ = (
        *("arrays", "given", "has_integer_data", "integers_are_data"),
        *("numbers", "parameters", "settings", "signature"),
    )

    def __init__(
        self,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        parameters: Container[int],
        integers_are_data: bool,
    ) -> None:
        self.given, self.parameters = (args, keywords), parameters
        self.integers_are_data, self.has_integer_data = integers_are_data, False
        self.settings: Settings | None = None
        self.arrays: list[Array] = []
        self.numbers: list[float] = []
        self.signature: list[Any] = []
        for item in args:
            if type(item) is ndarray and item.dtype in TAKEN:  # A shortcut for `_take`.
                self.signature += item.shape, item.dtype
                self.arrays.append(item)
            elif type(item) is ndarray and item.dtype.kind in "biu":
                self.signature += item.shape, item.dtype
                self.arrays.append(item.astype(FLOAT64))
            elif type(item) is float:
                self.signature.append(float)
                self.numbers.append(item)
            else:
                self.signature.append(self._take(item))
        # The function could tell, by `is`, that it was given one thing twice.
        if args[0] is args[1] if len(args) == 2 else len(set(map(id, args))) < len(args):
            self.signature.append([[x is y for x in args] for y in args])
        if keywords:
            self.signature += [(name, self._take(item)) for name, item in keywords.items()]

    def _take(self, item: Any, inside: bool = False) -> Any:
        """Note an argument's data, and return its part of the signature."""
        if type(item) in DICTS:
            return dict, *[(self._key(key), self._take(x, True)) for key, x in item.items()]
        if type(item) in (list, tuple):
            return type(item), *[self._take(x, True) for x in item]
        if _is_named_tuple(item):
            return self._key(type(item)), *[self._take(x, True) for x in item]
        if (data := self._data(item, inside)) is None:
            return self._key(item)
        if type(data) is float:
            self.numbers.append(data)
            return type(item), getattr(item, "requires_grad", None)
        self.arrays.append(data if data.dtype in TAKEN else data.astype(FLOAT64))
        return type(item), data.shape, data.dtype, getattr(item, "requires_grad", None)

    def _key(self, setting: Any) -> Any:
        if type(setting) is str or type(setting) is int:  # A shortcut for `Settings.key`.
            return type(setting), setting
        self.settings = self.settings or Settings()
        return self.settings.key(setting)

    def _data(self, item: Any, inside: bool) -> Any:
        """The float or array that the program is to be given, or None for a setting."""
        if isinstance(item, Node):
            if item.op is not None:
                raise CompileError(
                    f"an argument is the result of {item.op}, and gradients cannot flow out of a "
                    "compiled step. Compute it inside the function, or pass its .detach()."
                )
            return None if id(item) in self.parameters else item._data
        if type(item) is float or isinstance(item, np.floating):
            return float(item)
        if (inside and type(item) is int) or isinstance(item, np.int32 | np.int64):
            if not self.integers_are_data or abs(int(item)) > MAX_EXACT_INTEGER:
                return None
            self.has_integer_data = True
            return float(item)
        if hasattr(type(item), "__array__") and not isinstance(item, np.generic | type):
            return real_array(item)
        return None

    def rebuilt(self, replace: Callable[[Any, Any], Any]) -> tuple[list[Any], dict[str, Any]]:
        """The arguments, with `replace(item, data)` for each item, in the order of the data."""
        args, keywords = self.given
        rebuilt = [self._rebuilt(x, replace) for x in args]
        return rebuilt, {name: self._rebuilt(x, replace) for name, x in keywords.items()}

    def _rebuilt(self, item: Any, replace: Callable[[Any, Any], Any], inside: bool = False) -> Any:
        if type(item) in DICTS:
            return {key: self._rebuilt(x, replace, True) for key, x in item.items()}
        if type(item) in (list, tuple) or _is_named_tuple(item):
            parts = [self._rebuilt(x, replace, True) for x in item]
            return getattr(item, "_make", type(item))(parts)
        return replace(item, self._data(item, inside))


def _is_named_tuple(item: Any) -> bool:
    return isinstance(item, tuple) and hasattr(item, "_make")
