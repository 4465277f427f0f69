"""What the machine needs from the computer that it runs on."""

import ctypes
import hashlib
import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np
from numba import njit
from numba.core.registry import cpu_target

from ..errors import CompileError

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
#: The bytes in one vector register of the processor that numba compiles for.
LINE = 64 if "+avx512f" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
CACHE_LINE = 64


def cached_njit(signature: str) -> Callable[[Any], Any]:
    """numba's `njit`, with its cache on disk if there is a folder that it can write to."""

    def decorate(function: Any) -> Any:
        # numba notices a change only in the function's own file. But it names the cache after the
        # function, so with this name a change in any file here leads to a new cache.
        sources = sorted(x.read_bytes() for x in files(__package__).iterdir() if x.is_file())
        function.__qualname__ += "_" + hashlib.sha256(b"".join(sources)).hexdigest()[:16]
        try:
            return njit(signature, cache=True)(function)
        except (RuntimeError, OSError):  # Any other cause raises again below.
            return njit(signature)(function)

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
