"""A hint to the memory allocator that makes repeated steps faster. It changes no result."""

from functools import cache

import numpy as np


@cache  # Once is enough.
def keep_freed_memory() -> None:
    """Have glibc keep the memory that a step frees, so that the next step can use it again.

    Getting it back from the operating system can take half of a step's time. glibc keeps twice
    the size of the largest block that was ever freed, so allocate a large block and free it. The
    block is never written to, so this costs nothing on other systems.
    """
    np.empty(30 * 2**20, np.uint8)
