"""A hint to the memory allocator that makes steps on large arrays faster. It changes no result."""

import ctypes
import sys
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


@cache
def keep_freed_memory() -> None:
    """Have glibc keep up to 256 MB that a step frees, so that the next step can use it again.

    Getting it back from the operating system can take most of a step's time.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 30 * 2**20)  # Only a larger block goes back at once.
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)
