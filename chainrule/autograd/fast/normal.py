"""The normal distribution in float32, in NumPy's vector code. SciPy takes one number at a time."""

import math
from typing import Any

import numpy as np

from ..ops.operands import FLOAT32, Array

# For a ≥ 0, φ(a)/Φ(−a) = a + b₀ + k₁/(a + b₁ + k₂/(a + b₂ + k₃/(a + b₃ + k₄/(a + b₄)))).
# The numbers are a fit up to a = 14.5, where Φ(−a) rounds to 0, with a relative error of 2e-8.
B = (9.8678935222e-05, -0.1343517140988, 5.375250294864, -1.39074586654, 5.522967561389)
K = (0.994579984073, 4.036049749866, -12.5510167693, 35.94271463395)


def suits(x: Any) -> bool:
    """Whether `x` is in float32, and large enough to be worth twenty calls of NumPy."""
    return type(x) is np.ndarray and x.dtype is FLOAT32 and x.size >= 2048


def normal_cdf_and_pdf(x: Array) -> tuple[Array, Array]:
    pdf = x * x
    pdf *= -0.5
    np.exp(pdf, pdf)
    pdf *= 1 / math.sqrt(2 * math.pi)
    distance = np.abs(x)
    ratio = distance + B[-1]
    for numerator, shift in zip(K[::-1], B[-2::-1], strict=True):
        np.divide(numerator, ratio, ratio)
        ratio += shift
        ratio += distance
    tail = np.divide(pdf, ratio, ratio)
    tail -= np.greater(x, 0.0, out=distance)  # Φ(x) is the tail, or 1 − the tail above 0.
    return np.abs(tail, tail), pdf
