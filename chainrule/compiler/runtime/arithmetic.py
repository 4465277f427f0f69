"""What each elementwise instruction computes. They are named after the ops that they carry out."""

from collections.abc import Callable

from . import series
from .staging import Number, where

Formula = Callable[..., Number]


def _truth(test: Number, like: Number) -> Number:
    return where(test, like.like(1.0), 0.0)


def _from_c(name: str, x: Number, *others: Number) -> Number:
    return x.call(name + "f" * (x.limits.bits == 32), *others)


def _one_after_the_other(first: str, second: str) -> Formula:
    return lambda a, b, c: ARITHMETIC[second](ARITHMETIC[first](a, b), c)


#: Each of these sums a series.
SERIES: dict[str, Formula] = {
    "exp": lambda x: series.exp(x),
    "expm1": series.expm1,
    "log": series.log,
    "log1p": series.log1p,
    "tanh": series.tanh,
    "sech_squared": series.sech_squared,
    "sigmoid": lambda x: 1.0 / (1.0 + series.exp(-x)),
    "erf": series.erf,
    "normal_cdf": series.normal_cdf,
}
#: The C library computes these, one number at a time.
ONE_AT_A_TIME: dict[str, Formula] = {
    "power": lambda a, b: a.intrinsic("pow", b),
    "sin": lambda x: x.intrinsic("sin"),
    "cos": lambda x: x.intrinsic("cos"),
    "tan": lambda x: _from_c("tan", x),
    "arctan2": lambda a, b: _from_c("atan2", a, b),
}
ARITHMETIC: dict[str, Formula] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "masked_product": lambda a, b: where(a.differs(0.0) & b.differs(0.0), a * b, 0.0),
    "negative": lambda x: -x,
    "abs": lambda x: abs(x),
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "sign": lambda x: where(x > 0.0, 1.0, where(x < 0.0, -1.0, abs(x))),
    "step": lambda x: where(x >= 0.0, 1.0, where(x < 0.0, 0.0, x)),
    "maximum": lambda a, b: where(a.differs(a), a, where(a > b, a, b)),
    "minimum": lambda a, b: where(a.differs(a), a, where(a < b, a, b)),
    "where": lambda condition, a, b: where(condition.differs(0.0), a, b),
    "less": lambda a, b: _truth(a < b, a),
    "less_equal": lambda a, b: _truth(a <= b, a),
    "greater": lambda a, b: _truth(a > b, a),
    "greater_equal": lambda a, b: _truth(a >= b, a),
    "equal": lambda a, b: _truth(a.equals(b), a),
    "not_equal": lambda a, b: _truth(a.differs(b), a),
    **SERIES,
    **ONE_AT_A_TIME,
}
#: Common pairs, as one instruction. The second of each takes its operands in either order.
PAIRS = {
    f"{first}_{second}": (first, second)
    for first, second in [("multiply", "add"), ("multiply", "multiply"), ("greater", "multiply")]
}
ARITHMETIC |= {name: _one_after_the_other(*pair) for name, pair in PAIRS.items()}
OPERAND_COUNTS = {name: formula.__code__.co_argcount for name, formula in ARITHMETIC.items()}
NAMES = tuple(ARITHMETIC)
CODES = {name: code for code, name in enumerate(NAMES)}
