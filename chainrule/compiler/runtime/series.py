"""exp, log and their relatives, for a whole line of numbers at once.

The C library takes one number at a time. These have no branches: each brings its input into a
small range, sums a series there, and chooses the result for special inputs at the end. They are
right to a few units in the last place.
"""

import math
from collections.abc import Sequence

from .staging import Number, at_most, where

#: ln 2 in two parts, by the bits in a float. The first is short, so its multiples are exact.
LN2 = {32: (355 / 512, -2.1219444005469057e-4), 64: (2977044471 / 2**32, 1.9082149292705877e-10)}

# fmt: off
#: Φ(−a)·exp(a²/2)/t as a polynomial in t − ½, where t = 4/(4 + a). These are from mpmath's
#: `chebyfit`, for a up to 15 and up to 39. Further out, Φ(−a) rounds to zero.
NORMAL_TAIL = {
    32: (
        0.188821285, 0.303948297, 0.387136683, 0.373046614, 0.241624742, 0.0602032193,
        -0.0563355652, -0.050140214, 0.0120957772, 0.0160714734,
    ),
    64: (
        0.18882128260393788, 0.3039483209859459, 0.38713740074221886, 0.37304371591938834,
        0.24158629956279787, 0.060321511724744474, -0.05567507779588053, -0.05218619014049151,
        0.008534032257219144, 0.029580136744880154, -0.0004884138321053076, -0.01799382075277362,
        0.0007321657302237285, 0.012121892314651108, -0.0025605410981800673, -0.008354241346056333,
        0.004320173846758625, 0.005054896713489146, -0.005005693454575502, -0.0019108453871827628,
        0.003650099345752512, -3.811335460107945e-05, -0.0010122350213441524,
    ),
}
# fmt: on


def _polynomial(x: Number, coefficients: Sequence[float]) -> Number:
    """The constant comes first. Even and odd powers are summed apart, so neither has to wait."""

    def in_squares(part: Sequence[float]) -> Number:
        total = x.like(part[-1])
        for coefficient in reversed(part[:-1]):
            total = total.times_plus(square, coefficient)
        return total

    square = x * x
    return in_squares(coefficients[1::2]).times_plus(x, in_squares(coefficients[::2]))


def _terms(x: Number, single: int, double: int) -> range:
    """The terms of a series that count, in the precision of x."""
    return range(single if x.limits.bits == 32 else double)


def _rounder(x: Number) -> Number:
    """Adding this leaves no room for a fraction, so the sum's last bits are a whole number."""
    return x.like(1.5 * 2.0**x.limits.nmant)


def _two_to(n: Number, like: Number) -> Number:
    return like.with_bits((n + (like.limits.maxexp - 1)) << like.limits.nmant)


def _split_exp(x: Number, extra: Number | None = None) -> tuple[Number, Number]:
    """The integer n and the small q for which exp(x + extra) = 2ⁿ·(1 + q)."""
    rounded = x.times_plus(1 / math.log(2), _rounder(x))
    n, (high, low) = rounded - _rounder(x), LN2[x.limits.bits]
    r = n.times_plus(-low, n.times_plus(-high, x))
    r = r if extra is None else r + extra
    total = _polynomial(r, [1 / math.factorial(k + 2) for k in _terms(x, 6, 12)])
    return rounded.bits() - _rounder(x).bits(), total.times_plus(r * r, r)


def _overflows_at(x: Number) -> float:
    return math.log(x.limits.max) + 0.1


def exp(x: Number, extra: Number | None = None) -> Number:
    """exp(x + extra), where `extra` is small and holds digits that x has no room for."""
    # Processors are slow to underflow, and a masked softmax would do so all the time.
    vanishes = x < math.log(x.limits.smallest_subnormal) - 1
    n, q = _split_exp(where(vanishes, 0.0, at_most(x, _overflows_at(x))), extra)
    # Near either end 2ⁿ is out of range, but its two halves are not.
    first, second = _two_to(n >> 1, x), _two_to(n - (n >> 1), x)
    return where(vanishes, 0.0, q.times_plus(first, first) * second)


def expm1(x: Number) -> Number:
    n, q = _split_exp(where(x < -40.0, -40.0, at_most(x, _overflows_at(x))))
    half = _two_to(n - 1, x)
    return where(abs(x) < x.limits.eps / 4, x, 2.0 * q.times_plus(half, half - 0.5))


def tanh(x: Number) -> Number:
    n, q = _split_exp(at_most(2.0 * abs(x), 40.0))
    scale = _two_to(n, x)
    grown = q.times_plus(scale, scale - 1.0)  # exp(2|x|) − 1
    return (grown / (grown + 2.0)).intrinsic("copysign", x)


def sech_squared(x: Number) -> Number:
    small = exp(-2.0 * abs(x))
    return 4.0 * small / small.times_plus(small + 2.0, 1.0)


def log(x: Number) -> Number:
    places, (high, low) = x.limits.nmant, LN2[x.limits.bits]
    subnormal = x < x.limits.smallest_normal
    bits = where(subnormal, x * 2.0**places, x).bits()
    # x = 2ⁿ·(1 + f), where 1 + f lies between √½ and √2.
    exponent = (bits - x.like(math.sqrt(0.5)).bits()) >> places
    f = x.with_bits(bits - (exponent << places)) - 1.0
    n = x.with_bits(exponent + _rounder(x).bits()) - _rounder(x)
    n = where(subnormal, n - places, n)
    # log(1 + f) = 2s + 2s³/3 + 2s⁵/5 + …, and 2s = f − s·f.
    s = f / (2.0 + f)
    total = _polynomial(s * s, [2 / (2 * k + 3) for k in _terms(x, 4, 10)])
    result = n.times_plus(high, f + s.times_plus(total.times_plus(s * s, -f), n * low))
    special = where(x < 0.0, math.nan, where(x.equals(0.0), -math.inf, x))
    return where((x > 0.0) & (x < math.inf), result, special)


def log1p(x: Number) -> Number:
    rounded = 1.0 + x
    lost = where((rounded > 0.0) & (x < math.inf), (x - (rounded - 1.0)) / rounded, 0.0)
    return where(rounded.equals(1.0), x, log(rounded) + lost)


def normal_cdf(x: Number) -> Number:
    a = at_most(abs(x), 15.0 if x.limits.bits == 32 else 39.0)
    t = 4.0 / (4.0 + a)
    # Rounding a² would cost exp many digits. The square of the first half of a's digits is exact.
    short = a.with_bits(a.bits() & -(1 << (x.limits.nmant // 2 + 1)))
    bell = exp(-0.5 * short * short, 0.5 * (short - a) * (short + a))
    tail = t * _polynomial(t - 0.5, NORMAL_TAIL[x.limits.bits]) * bell
    return where(x > 0.0, 1.0 - tail, where(x.equals(0.0), 0.5, tail))


def erf(x: Number) -> Number:
    terms = [(-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in _terms(x, 11, 18)]
    near = x * _polynomial(x * x, [2 / math.sqrt(math.pi) * term for term in terms])
    far = 1.0 - 2.0 * normal_cdf(-math.sqrt(2.0) * abs(x))
    return where(abs(x) < 1.0, near, far.intrinsic("copysign", x))
