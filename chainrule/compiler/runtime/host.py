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

_SYSTEM, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
#: The bytes in one vector register of the processor that numba compiles for.
LINE = 64 if "+avx512f" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
#: Built for any x86 processor. NumPy still uses whatever this one has, and so may be much quicker.
IS_GENERIC = LINE == 16 and _SYSTEM.startswith("x86")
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


#: Where every object keeps its type, and where a tuple or a list keeps its length and a tuple its
#: items. Then the fields of an array, in the order that NumPy's C interface specifies.
TYPE, LENGTH, ITEMS = object.__basicsize__ - 8, object.__basicsize__, tuple.__basicsize__
DATA, NDIM, DIMENSIONS, _, _, DESCRIPTOR, FLAGS = range(LENGTH, LENGTH + 56, 8)
C_CONTIGUOUS = 1  # Among the flags.


def check_layout() -> None:
    """Check that the fields lie at those offsets.

    The machine reads them straight from memory, so with another layout it would crash.
    """
    arrays = (np.zeros(3), np.zeros((5, 4), np.float32)[1:, ::2])

    def read(item: Any, offset: int, kind: Any = ctypes.c_int64) -> Any:
        return kind.from_address(id(item) + offset).value if offset < item.__sizeof__() else -1

    def is_as_expected(place: int, array: Any) -> bool:
        fields = (TYPE, id(np.ndarray)), (DATA, array.ctypes.data), (DESCRIPTOR, id(array.dtype))
        return (
            read(arrays, LENGTH) == read(list(arrays), LENGTH) == len(arrays)
            and read(arrays, ITEMS + 8 * place) == id(array)
            and all(read(array, offset) == value for offset, value in fields)
            and read(array, NDIM, ctypes.c_int32) == array.ndim
            and read(array, FLAGS, ctypes.c_int32) & C_CONTIGUOUS == array.flags.c_contiguous
            and ctypes.c_int64.from_address(read(array, DIMENSIONS)).value == len(array)
        )

    is_cpython = sys.implementation.name == "cpython" and ctypes.sizeof(ctypes.c_void_p) == 8
    if not is_cpython or not all(map(is_as_expected, range(len(arrays)), arrays)):
        raise CompileError(
            "this Python or NumPy does not lay out its objects as cr.compile expects. Use a "
            "standard 64-bit CPython, or run the step without compiling it."
        )
