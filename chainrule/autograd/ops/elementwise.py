"""The calculus of single numbers, which arrays follow element by element.

A row reads: name, forward function, then one partial derivative per input. A partial takes the
inputs and then the output `y`. Rules call `divide` and `power` in place of `/` and `**`, because
on plain floats those operators raise where we want inf or nan.

To add an op, write its row here, and `name = unary(elementwise.name)` in `api/operators.py`. Write
its rules with operators and other rows, not with NumPy. (`: Elementwise` is for the type checker,
where rows refer to each other.) Outside the library, `cr.define_op` does the same.
"""

import math
import operator
from typing import Any

import numpy as np

from . import roles
from .kinds import Elementwise, Values, chain
from .operands import has_nan
from .roles import COPIES, WEIGHS_PAIRS, Activation

# fmt: off


def one(*_: Any) -> float:
    return 1.0


def zero(*_: Any) -> float:
    return 0.0


def at_zero(x: Any, *_: Any) -> Any:
    return x == 0


# Arithmetic

identity = Elementwise("identity", lambda x: x, one, role=COPIES)
negative = Elementwise("negative", np.negative, lambda x, y: -1.0, on_floats=operator.neg)
add = Elementwise("add", np.add, one, one, on_floats=operator.add)
subtract = Elementwise("subtract", np.subtract, one, lambda a, b, y: -1.0, on_floats=operator.sub)
multiply = Elementwise(
    "multiply", np.multiply, lambda a, b, y: b, lambda a, b, y: a, on_floats=operator.mul)
divide: Elementwise = Elementwise(
    "divide", np.divide, lambda a, b, y: divide(1.0, b), lambda a, b, y: divide(-y, b),
    textbook=[lambda a, b, y: divide(1.0, b), lambda a, b, y: divide(-a, power(b, 2.0))],
    on_floats=operator.truediv, advice=roles.DIVISOR)


def _power_by_base(a: Any, b: Any, y: Any) -> Any:
    """b·a^(b − 1). The slope of x⁰ is 0 even at x = 0."""
    if type(b) is float and 0.0 < abs(b) < math.inf:
        return chain(a if b == 2.0 else power(a, b - 1.0), b)
    return masked_product(power(a, b - 1.0), b)


power: Elementwise = Elementwise(
    "power", np.power,
    _power_by_base,
    lambda a, b, y: masked_product(y, log(a + (a == 0.0))),  # 0ˣ is flat, except at x = 0.
    textbook=[_power_by_base, lambda a, b, y: y * log(a)],
    on_floats=math.pow, advice=roles.POWER, doc="a to the power b.")


# A product in which a zero wins even against inf or nan, for formulas such as 0·log 0 = 0.

def _masked_product(a: Any, b: Any) -> Any:
    product = np.multiply(a, b)
    return np.where((a == 0) | (b == 0), 0, product) if has_nan(product) else product


masked_product: Elementwise = Elementwise(
    "masked_product", _masked_product, *multiply.rules,
    on_floats=lambda a, b: a * b if a and b else 0.0)


# Exponentials and trigonometry

exp = Elementwise(
    "exp", np.exp, lambda x, y: y, on_floats=math.exp, advice=roles.EXP, doc="e to the power x.")
expm1 = Elementwise(
    "expm1", np.expm1, lambda x, y: exp(x), on_floats=math.expm1,
    doc="exp(x) − 1, accurate near 0.")
log: Elementwise = Elementwise(
    "log", np.log, lambda x, y: divide(1.0, x), on_floats=math.log, advice=roles.LOG,
    doc="The natural logarithm.")
log1p = Elementwise(
    "log1p", np.log1p, lambda x, y: divide(1.0, 1.0 + x), on_floats=math.log1p,
    doc="log(1 + x), accurate near 0.")
sqrt = Elementwise(
    "sqrt", np.sqrt, lambda x, y: divide(1.0, 2.0 * y), on_floats=math.sqrt, advice=roles.ROOT,
    doc="The square root.")
sin: Elementwise = Elementwise(
    "sin", np.sin, lambda x, y: cos(x), on_floats=math.sin, doc="The sine, in radians.")
cos: Elementwise = Elementwise(
    "cos", np.cos, lambda x, y: -sin(x), on_floats=math.cos, doc="The cosine, in radians.")
tan = Elementwise(
    "tan", np.tan, lambda x, y: 1.0 + y * y, on_floats=math.tan, doc="The tangent, in radians.")


# Smooth activations. Far out, y rounds to 1 and the textbook slopes round to 0; sech² does not.

def _sech_squared(x: Any) -> Any:
    sech = 1.0 / np.cosh(x)
    sech *= sech  # An array is not copied; a node makes a new node.
    return sech


def _normal_cdf(x: Any) -> Any:
    from scipy.special import ndtr  # SciPy is slow to import.

    return ndtr(x)


def _normal_pdf(x: Any) -> Any:
    return exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))


def _gelu_slope(x: Any, cdf: Any = None, pdf: Any = None) -> Any:
    """Φ(x) + x·φ(x). The forward pass may have kept Φ(x) and φ(x)."""
    cdf = normal_cdf(x) if cdf is None else cdf
    return cdf + masked_product(x, normal_pdf(x) if pdf is None else pdf)


tanh: Elementwise = Elementwise(
    "tanh", np.tanh, lambda x, y: sech_squared(x), textbook=[lambda x, y: 1.0 - y * y],
    on_floats=math.tanh, role=Activation(flat="at both ends"), doc="The hyperbolic tangent.")
sech_squared: Elementwise = Elementwise(
    "sech_squared", _sech_squared, lambda x, y: -2.0 * y * tanh(x),
    on_floats=lambda x: (1.0 / math.cosh(x)) ** 2)
sigmoid = Elementwise(
    "sigmoid", lambda x: 1.0 / (1.0 + np.exp(-x)), lambda x, y: 0.25 * sech_squared(0.5 * x),
    textbook=[lambda x, y: y * (1.0 - y)], on_floats=lambda x: 1.0 / (1.0 + math.exp(-x)),
    role=Activation(flat="at both ends", steepest=0.25, positive=True), doc="1 / (1 + exp(−x)).")
softplus = Elementwise(
    "softplus", lambda x: relu(x) + log1p(exp(-abs(x))), lambda x, y: sigmoid(x),
    role=Activation(flat="far below 0", positive=True), doc="log(1 + exp(x)), without overflow.")
normal_cdf = Elementwise(
    "normal_cdf", _normal_cdf, lambda x, y: normal_pdf(x),
    on_floats=lambda x: 0.5 * math.erfc(-x / math.sqrt(2.0)))
normal_pdf: Elementwise = Elementwise("normal_pdf", _normal_pdf, lambda x, y: masked_product(-x, y))
gelu_slope = Elementwise(
    "gelu_slope", _gelu_slope, lambda x, y: masked_product(2.0 - x * x, normal_pdf(x)))
gelu = Elementwise(
    "gelu", lambda x: masked_product(x, normal_cdf(x)),
    lambda x, y, **kept: _gelu_slope(x, **kept) if kept else gelu_slope(x),
    textbook=[lambda x, y: _gelu_slope(x)],
    role=Activation(flat="far below 0"),
    doc="x·Φ(x), where Φ is the standard normal distribution function.")


# Piecewise functions. `kink` finds the sharp corners, where the slope is a convention.

relu: Elementwise = Elementwise(
    "relu", lambda x: np.maximum(x, 0.0), lambda x, y: x > 0.0, kink=at_zero, piecewise=True,
    on_floats=lambda x: 0.0 if x <= 0.0 else x, role=Activation(flat="below 0"),
    doc="max(x, 0). Its slope at 0 is 0.")
leaky_relu = Elementwise(
    "leaky_relu", lambda x, slope: where(x > 0.0, x, slope * x),
    lambda x, slope, y: where(x > 0.0, 1.0, slope), lambda x, slope, y: where(x > 0.0, 0.0, x),
    kink=lambda x, slope: (x == 0) & (slope != 1), piecewise=True, role=Activation(flat="below 0"))
elu = Elementwise(
    "elu", lambda x, alpha: where(x > 0.0, x, alpha * expm1(x)),
    lambda x, alpha, y: where(x > 0.0, 1.0, alpha * exp(x)),
    lambda x, alpha, y: where(x > 0.0, 0.0, expm1(x)),
    kink=lambda x, alpha: (x == 0) & (alpha != 1), role=Activation(flat="far below 0"))
absolute = Elementwise(
    "abs", np.absolute, lambda x, y: sign(x), kink=at_zero, on_floats=abs,
    doc="|x|. Its slope at 0 is 0.")
sign: Elementwise = Elementwise(
    "sign", np.sign, zero, kink=at_zero, piecewise=True,
    on_floats=lambda x: 1.0 if x > 0.0 else -1.0 if x < 0.0 else abs(x),
    role=Activation(flat="everywhere"), doc="−1, 0 or 1. Its slope is 0 everywhere.")
step = Elementwise(
    "step", lambda x: np.heaviside(x, 1.0), zero, kink=at_zero, piecewise=True,
    on_floats=lambda x: 1.0 if x >= 0.0 else 0.0 if x < 0.0 else x,
    role=Activation(flat="everywhere"), doc="1 where x ≥ 0, else 0. Its slope is 0 everywhere.")


def _wins(a: Any, b: Any) -> Any:
    return (a > b) + 0.5 * equal(a, b)


maximum = Elementwise(
    "maximum", np.maximum, lambda a, b, y: _wins(a, b), lambda a, b, y: _wins(b, a),
    kink=operator.eq, piecewise=True, on_floats=lambda a, b: a if a > b or math.isnan(a) else b,
    doc="The larger of a and b. A tie splits the gradient evenly.")
minimum = Elementwise(
    "minimum", np.minimum, lambda a, b, y: _wins(b, a), lambda a, b, y: _wins(a, b),
    kink=operator.eq, piecewise=True, on_floats=lambda a, b: a if a < b or math.isnan(a) else b,
    doc="The smaller of a and b. A tie splits the gradient evenly.")
clip = Elementwise(
    "clip", lambda x, low, high: minimum(maximum(x, low), high),
    lambda x, low, high, y: (x >= low) * (x <= high),
    lambda x, low, high, y: (x < low) * (low <= high),
    lambda x, low, high, y: maximum(x, low) > high,
    kink=lambda x, low, high: (x == low) | (x == high), piecewise=True)
where: Elementwise = Elementwise(
    "where", np.where, zero,
    lambda condition, a, b, y: not_equal(condition, 0.0),
    lambda condition, a, b, y: equal(condition, 0.0),
    piecewise=True, on_floats=lambda condition, a, b: a if condition else b,
    doc="`where(condition, a, b)` is a where the condition holds, else b. "
        "The unused branch gets a zero gradient.")


# Comparisons give 1 or 0, and are flat on both sides.

def _comparison(forward: np.ufunc, on_floats: Any) -> Elementwise:
    return Elementwise(forward.__name__, forward, zero, zero, piecewise=True, on_floats=on_floats)


less = _comparison(np.less, operator.lt)
less_equal = _comparison(np.less_equal, operator.le)
greater = _comparison(np.greater, operator.gt)
greater_equal = _comparison(np.greater_equal, operator.ge)
equal: Elementwise = _comparison(np.equal, operator.eq)
not_equal: Elementwise = _comparison(np.not_equal, operator.ne)

# fmt: on


# A neuron's w₁·x₁ + … + wₙ·xₙ + b, as one node. Its inputs are the weights, the xs, and then b.


def _weighted_sum(*values: Any) -> Any:
    count = len(values) // 2
    return sum(map(operator.mul, values[:count], values[count:]), values[-1])


def _weighted_sum_partials(values: Values, output: Any) -> Values:
    count = len(values) // 2
    return (*values[count:-1], *values[:count], 1.0)


weighted_sum = Elementwise(
    "weighted_sum", _weighted_sum, each=_weighted_sum_partials, role=WEIGHS_PAIRS
)
