"""SciPy has no WebAssembly wheel on PyPI, so this file is the playground's `scipy.special`.

It holds the two functions that `cr.erf` and `cr.gelu` call on arrays.
"""

import math

import numpy as np


def _on_arrays(function):
    each = np.vectorize(function, otypes=[float])
    return lambda x: each(x).astype(np.result_type(x, np.float32))[()]


erf = _on_arrays(math.erf)
ndtr = _on_arrays(lambda x: 0.5 * math.erfc(-x / math.sqrt(2)))
