"""A step's arguments: numbers and arrays that go into the program, and settings that shape it."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np
from numpy import ndarray

from ..autograd import trees
from ..autograd.node import Node
from ..autograd.ops.operands import FLOAT32, FLOAT64, Array, real_array
from .errors import CompileError

FLOATS = {FLOAT32, FLOAT64}
USUAL = {*FLOATS, np.dtype(int)}


class Arguments:
    """One call's arguments, taken apart. Calls with equal signatures can share a program."""

    __slots__ = ("arrays", "given", "numbers", "parameters", "signature")

    def __init__(self, args: tuple[Any, ...], keywords: dict[str, Any], parameters: Container[int]):
        self.given, self.parameters = (args, keywords), parameters
        self.arrays: list[Array] = []
        self.numbers: list[float] = []
        self.signature: list[Any] = []
        for item in args:
            if type(item) is ndarray and item.dtype in USUAL:  # As `_take` would, but sooner.
                self.signature += item.shape, item.dtype
                self.arrays.append(item if item.dtype in FLOATS else item.astype(FLOAT64))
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
        if isinstance(item, dict):
            return dict, *[(key, self._take(x, True)) for key, x in item.items()]
        if isinstance(item, list | tuple):
            return type(item), *[self._take(x, True) for x in item]
        if (data := self.data(item, inside)) is None:
            return type(item), item if isinstance(item, int | str) else id(item)
        if type(data) is float:
            self.numbers.append(data)
            return type(item), getattr(item, "requires_grad", None)
        self.arrays.append(data if data.dtype in FLOATS else data.astype(FLOAT64))
        return type(item), data.shape, data.dtype, getattr(item, "requires_grad", None)

    def data(self, item: Any, inside: bool) -> Any:
        """The float or array that the program is to be given, or None for a setting.

        An integer is a setting, as it may count layers or loops; but in a list it is a label.
        """
        if isinstance(item, Node):
            if item.op is not None:
                raise CompileError(
                    f"an argument is the result of {item.op}, and gradients cannot flow out of a "
                    "compiled step. Compute it inside the function, or pass its .detach()."
                )
            return None if id(item) in self.parameters else item._data
        if isinstance(item, float | np.floating | np.integer) or (inside and type(item) is int):
            return float(item)
        if hasattr(type(item), "__array__") and not isinstance(item, np.generic):
            return real_array(item)
        return None

    def rebuilt(self, replace: Callable[[Any, Any], Any]) -> tuple[list[Any], dict[str, Any]]:
        """The arguments, with `replace(item, data)` for each item, in the order of the data."""

        def rebuild(argument: Any) -> Any:
            return trees.map_leaves(lambda x: replace(x, self.data(x, x is not argument)), argument)

        args, keywords = self.given
        return list(map(rebuild, args)), {name: rebuild(x) for name, x in keywords.items()}
