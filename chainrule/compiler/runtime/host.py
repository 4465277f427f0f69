"""What the machine needs from the computer that it runs on."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from ..errors import CompileError


def cached_njit(signature: str, **options: Any) -> Callable[[Any], Any]:
    """numba's `njit`, with its cache on disk if there is a folder that it can write to."""

    def decorate(function: Any) -> Any:
        try:
            return njit(signature, cache=True, **options)(function)
        except (RuntimeError, OSError):  # Any other cause raises again below.
            return njit(signature, **options)(function)

    return decorate


def check_layout(items_field: int, data_field: int) -> None:
    """Check that a tuple's items and an array's data pointer lie at these offsets.

    The machine reads them straight from memory, so with another layout it would crash.
    """
    arrays = (np.zeros(1), np.zeros(2)[1:])

    def holds(item: Any, offset: int, address: int) -> bool:
        inside = offset + 8 <= item.__sizeof__()
        return inside and ctypes.c_int64.from_address(id(item) + offset).value == address

    is_cpython = sys.implementation.name == "cpython" and ctypes.sizeof(ctypes.c_void_p) == 8
    if not is_cpython or not all(
        holds(arrays, items_field + 8 * i, id(array))
        and holds(array, data_field, array.ctypes.data)
        for i, array in enumerate(arrays)
    ):
        raise CompileError(
            "this Python or NumPy does not lay out its objects as cr.compile expects. Use a "
            "standard 64-bit CPython, or run the step without compiling it."
        )
