"""The other functions of a scientific calculator. Rows read as those of `elementwise` do.

A row's `expansion` is the same function in simpler ops, for the compiler. It must be as accurate
as NumPy's own, near 0 and far from it.
"""

import math
from typing import Any

import numpy as np

from . import roles
from .elementwise import (
    absolute,
    divide,
    equal,
    exp,
    log,
    log1p,
    masked_product,
    maximum,
    minimum,
    power,
    sigmoid,
    sign,
    sqrt,
    tanh,
    where,
)
from .kinds import Elementwise
from .roles import Activation

LN2, LN10 = math.log(2.0), math.log(10.0)

# fmt: off

# Other bases


def _logaddexp(a: Any, b: Any) -> Any:
    gap = where(equal(a, b), 0.0, absolute(a - b))  # Two equal infinities have no gap either.
    return maximum(a, b) + log1p(exp(-gap))


log2 = Elementwise(
    "log2", np.log2, lambda x, y: divide(1.0 / LN2, x), on_floats=math.log2,
    expansion=lambda x: log(x) / LN2, advice=roles.LOG, doc="The logarithm to base 2.")
log10 = Elementwise(
    "log10", np.log10, lambda x, y: divide(1.0 / LN10, x), on_floats=math.log10,
    expansion=lambda x: log(x) / LN10, advice=roles.LOG, doc="The logarithm to base 10.")
exp2 = Elementwise(
    "exp2", np.exp2, lambda x, y: LN2 * y, on_floats=math.exp2,
    expansion=lambda x: power(2.0, x), advice=roles.EXP, doc="2 to the power x.")
logaddexp = Elementwise(
    "logaddexp", np.logaddexp, lambda a, b, y: sigmoid(a - b), lambda a, b, y: sigmoid(b - a),
    on_floats=_logaddexp, expansion=_logaddexp,
    doc="log(exp(a) + exp(b)), without overflow.")


# Lengths and angles


def _hypot(a: Any, b: Any) -> Any:
    a, b = absolute(a), absolute(b)
    longer, ratio = maximum(a, b), where(equal(a, b), 1.0, minimum(a, b) / maximum(a, b))
    infinite = equal(a, math.inf) + equal(b, math.inf)  # Even beside a nan.
    return where(infinite, math.inf, longer * sqrt(1.0 + ratio * ratio))


def _share(side: Any, length: Any) -> Any:
    """side/length. At the origin it is 0, yet its own slope is infinite, as a norm's is."""
    at_origin = masked_product(side, divide(1.0, length))
    return where(equal(length, 0.0), at_origin, divide(side, length))


def _over_squared_length(x: Any, a: Any, b: Any) -> Any:
    length = hypot(a, b)
    return divide(divide(x, length), length)


def _one_minus_square(x: Any) -> Any:
    return (1.0 - x) * (1.0 + x)  # Near ±1, 1 − x² would lose its digits.


hypot: Elementwise = Elementwise(
    "hypot", np.hypot, lambda a, b, y: _share(a, y), lambda a, b, y: _share(b, y),
    textbook=[lambda a, b, y: a / y, lambda a, b, y: b / y], kink=lambda a, b: (a == 0) & (b == 0),
    on_floats=math.hypot, expansion=_hypot,
    doc="√(a² + b²), without overflow. Its slopes at (0, 0) are 0.")
arctan2 = Elementwise(
    "arctan2", np.arctan2,
    lambda a, b, y: _over_squared_length(b, a, b), lambda a, b, y: _over_squared_length(-a, a, b),
    textbook=[lambda a, b, y: b / (a * a + b * b), lambda a, b, y: -a / (a * a + b * b)],
    kink=lambda a, b: (a == 0) & (b < 0), on_floats=math.atan2,
    advice="Keep the point away from (0, 0), which has no angle.",
    doc="The angle of the point with height a and horizontal position b, from −π to π.")
arcsin = Elementwise(
    "arcsin", np.arcsin, lambda x, y: divide(1.0, sqrt(_one_minus_square(x))),
    textbook=[lambda x, y: 1.0 / sqrt(1.0 - x * x)], on_floats=math.asin,
    expansion=lambda x: arctan2(x, sqrt(_one_minus_square(x))), advice=roles.WITHIN_ONE,
    doc="The inverse of sin, from −π/2 to π/2.")
arccos = Elementwise(
    "arccos", np.arccos, lambda x, y: divide(-1.0, sqrt(_one_minus_square(x))),
    textbook=[lambda x, y: -1.0 / sqrt(1.0 - x * x)], on_floats=math.acos,
    expansion=lambda x: arctan2(sqrt(_one_minus_square(x)), x), advice=roles.WITHIN_ONE,
    doc="The inverse of cos, from 0 to π.")
arctan = Elementwise(
    "arctan", np.arctan, lambda x, y: divide(1.0, 1.0 + x * x), on_floats=math.atan,
    expansion=lambda x: arctan2(x, 1.0), role=Activation(flat="at both ends"),
    doc="The inverse of tan, from −π/2 to π/2.")


# Hyperbolic functions


def _cosh(x: Any) -> Any:
    root = exp(0.5 * x)  # exp(x) overflows sooner than cosh(x) does.
    inverse = 1.0 / root
    return 0.5 * root * root + 0.5 * inverse * inverse


def _arcsinh(x: Any) -> Any:
    size = absolute(x)
    moderate = log1p(size + size * size / (1.0 + sqrt(1.0 + size * size)))
    return sign(x) * where(size > 1e9, log(size) + LN2, moderate)


def _root_of_square_minus_one(x: Any) -> Any:
    return sqrt(x - 1.0) * sqrt(x + 1.0)


def _arccosh(x: Any) -> Any:
    return where(x > 1e9, log(x) + LN2, log1p(x - 1.0 + _root_of_square_minus_one(x)))


sinh: Elementwise = Elementwise(
    "sinh", np.sinh, lambda x, y: cosh(x), on_floats=math.sinh,
    expansion=lambda x: tanh(x) * cosh(x), doc="The hyperbolic sine.")
cosh: Elementwise = Elementwise(
    "cosh", np.cosh, lambda x, y: sinh(x), on_floats=math.cosh, expansion=_cosh,
    doc="The hyperbolic cosine.")
arcsinh = Elementwise(
    "arcsinh", np.arcsinh, lambda x, y: divide(1.0, hypot(x, 1.0)),
    textbook=[lambda x, y: 1.0 / sqrt(x * x + 1.0)], on_floats=math.asinh, expansion=_arcsinh,
    doc="The inverse of sinh.")
arccosh = Elementwise(
    "arccosh", np.arccosh, lambda x, y: divide(1.0, _root_of_square_minus_one(x)),
    textbook=[lambda x, y: 1.0 / sqrt(x * x - 1.0)], on_floats=math.acosh, expansion=_arccosh,
    advice="Keep its input above 1.", doc="The inverse of cosh, for x ≥ 1.")
arctanh = Elementwise(
    "arctanh", np.arctanh, lambda x, y: divide(1.0, _one_minus_square(x)),
    textbook=[lambda x, y: 1.0 / (1.0 - x * x)], on_floats=math.atanh,
    expansion=lambda x: 0.5 * (log1p(x) - log1p(-x)), advice=roles.WITHIN_ONE,
    doc="The inverse of tanh.")


# The error function


def _erf(x: Any) -> Any:
    from scipy import special  # SciPy is slow to import.

    return special.erf(x)


ERF_SLOPE_AT_0 = 2.0 / math.sqrt(math.pi)
erf = Elementwise(
    "erf", _erf, lambda x, y: ERF_SLOPE_AT_0 * exp(-(x * x)), on_floats=math.erf,
    role=Activation(flat="at both ends", steepest=ERF_SLOPE_AT_0), doc="The error function.")
