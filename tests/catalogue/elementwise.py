"""Elementwise ops. Those with several inputs get shapes that broadcast."""

import operator

import numpy as np
from scipy import special, stats

import chainrule as cr
from chainrule.autograd.ops import TABLE

from .records import Case, Input

ANY, POSITIVE = Input(2, 3), Input(2, 3, low=0.1, high=3.0)
WITHIN_ONE = Input(2, 3, low=-0.9, high=0.9)
COLUMN, ROW = Input(2, 1), Input(3)
MASK = np.array([[True, False, True], [False, False, True]])

UNARY = {
    "identity": (np.positive, ANY),
    "negative": (np.negative, ANY),
    "exp": (np.exp, ANY),
    "expm1": (np.expm1, ANY),
    "log": (np.log, POSITIVE),
    "log1p": (np.log1p, Input(2, 3, low=-0.9)),
    "sqrt": (np.sqrt, POSITIVE),
    "sin": (np.sin, ANY),
    "cos": (np.cos, ANY),
    "tan": (np.tan, Input(2, 3, low=-1.4, high=1.4)),
    **{name: (getattr(np, name), POSITIVE) for name in ("log2", "log10")},
    **{name: (getattr(np, name), ANY) for name in ("exp2", "arctan", "sinh", "cosh", "arcsinh")},
    **{name: (getattr(np, name), WITHIN_ONE) for name in ("arcsin", "arccos", "arctanh")},
    "arccosh": (np.arccosh, Input(2, 3, low=1.1, high=4.0)),
    "erf": (special.erf, ANY),
    "tanh": (np.tanh, ANY),
    "sech_squared": (lambda x: 1 - np.tanh(x) ** 2, ANY),
    "sigmoid": (special.expit, ANY),
    "softplus": (lambda x: np.logaddexp(0, x), ANY),
    "normal_cdf": (stats.norm.cdf, ANY),
    "normal_pdf": (stats.norm.pdf, ANY),
    "gelu_slope": (lambda x: stats.norm.cdf(x) + x * stats.norm.pdf(x), ANY),
    "gelu": (lambda x: x * stats.norm.cdf(x), ANY),
    "relu": (lambda x: x * (x > 0), ANY),
    "abs": (np.abs, ANY),
    "sign": (np.sign, ANY),
    "step": (lambda x: 1.0 * (x >= 0), ANY),
}
BINARY = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "masked_product": operator.mul,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "hypot": np.hypot,
    "logaddexp": np.logaddexp,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "leaky_relu": lambda x, slope: np.maximum(x, 0) + slope * np.minimum(x, 0),
    "elu": lambda x, alpha: np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0)),
}

CASES = [
    *(Case(name, TABLE[name], reference, x) for name, (reference, x) in UNARY.items()),
    *(Case(name, TABLE[name], f, Input(4, 1), ROW) for name, f in BINARY.items()),
    Case("arctan2", cr.arctan2, np.arctan2, Input(4, 1, low=0.1), ROW),
    Case("arctan2", cr.arctan2, np.arctan2, Input(4, 1, high=-0.1), ROW, variant="below"),
    Case("divide", operator.truediv, np.divide, COLUMN, Input(3, low=0.2)),
    Case("power", operator.pow, np.power, Input(2, 1, low=0.2), ROW),
    Case("power", lambda x: x**3, lambda x: x * x * x, ANY, variant="cube"),
    Case("power", lambda x: x**2, lambda x: x * x, ANY, variant="square"),
    Case("power", lambda x: 2**x, np.exp2, ANY, variant="of two"),
    Case(
        "clip", cr.clip, np.clip, Input(4, 3), Input(3, low=-1, high=-0.1), Input(low=0.1, high=1)
    ),
    Case("clip", cr.clip, np.clip, Input(4, 3), ROW, Input(4, 1), variant="bounds that cross"),
    Case("where", cr.where, np.where, Input(2, 3, low=0.5), COLUMN, ROW, variant="true"),
    Case("where", lambda *x: cr.where(MASK, *x), lambda *x: np.where(MASK, *x), COLUMN, ROW),
    Case(
        "weighted_sum",
        lambda v, w, x, y, b: cr.weighted_sum([v, w], [x, y], b),
        lambda v, w, x, y, b: v * x + w * y + b,
        *(Input(), ROW, COLUMN, ANY, Input()),
    ),
]
