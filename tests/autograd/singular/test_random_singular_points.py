"""Random formulas at points where a root, a log or a power is singular, against mpmath."""

import math
import operator
import random

import mpmath
import numpy as np
import pytest

import chainrule as cr

POINTS = [0.0, 0.0, 0.0, 0.0, 1.0, -1.0]
EXPONENTS = [2.0, 3.0, 4.0, 0.5, 0.25, 1.5, 1 / 3, -1.0]


def real(number):
    if isinstance(number, mpmath.mpc):
        raise ValueError("outside the domain")
    return number


#: Each entry is the function for chainrule, and then for mpmath.
UNARY = {
    "sqrt": (cr.sqrt, lambda x: real(mpmath.sqrt(x))),
    "log": (cr.log, lambda x: real(mpmath.log(x))),
    "exp": (cr.exp, lambda x: mpmath.exp(min(x, 10**6))),
    "cos": (cr.cos, mpmath.cos),
    "sin": (cr.sin, mpmath.sin),
    "tanh": (cr.tanh, mpmath.tanh),
    "relu": (cr.relu, lambda x: max(x, 0)),
    "abs": (cr.abs, abs),
}
BINARY = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "/": (operator.truediv, operator.truediv),
    "max": (cr.maximum, max),
}


def formula(draw, depth):
    kind = draw.random()
    if depth == 0 or kind < 0.08:
        return ("x",)
    inner = formula(draw, depth - 1)
    if kind < 0.4:
        return (draw.choice([*UNARY, "sqrt", "sqrt", "log"]), inner)
    if kind < 0.6:
        return ("power", inner, draw.choice(EXPONENTS))
    if kind < 0.68:
        return ("where", inner, formula(draw, depth - 1), draw.choice([0.5, -0.5]))
    other = formula(draw, depth - 1) if kind < 0.88 else ("constant", draw.choice([0.0, 1.0, 2.0]))
    return (draw.choice([*BINARY, "*"]), inner, other)


def evaluate(tree, x, exact=False):
    name, *parts = tree
    if name in ("x", "constant"):
        return parts[0] if parts else x
    if name == "where" and exact:
        return evaluate(parts[0] if x > parts[2] else parts[1], x, exact)
    first = evaluate(parts[0], x, exact)
    if name == "power":
        return real(first ** (1 / mpmath.mpf(1 / parts[1]))) if exact else first ** parts[1]
    if name == "where":
        return cr.where(x > parts[2], first, evaluate(parts[1], x))
    if name in UNARY:
        return UNARY[name][exact](first)
    return BINARY[name][exact](first, evaluate(parts[1], x, exact))


def one_sided_slopes(tree, point):
    """The slope just to the right and just to the left, where the formula is defined."""
    slopes = []
    with mpmath.workdps(2500):
        for side in (1, -1):
            x, step = point + side * mpmath.mpf(10) ** -400, side * mpmath.mpf(10) ** -430
            try:
                slopes.append((evaluate(tree, x + step, True) - evaluate(tree, x, True)) / step)
            except (ValueError, ZeroDivisionError):
                continue
    return [math.copysign(math.inf, s) if abs(s) > 1e6 else float(s) for s in slopes]


def slopes_in_every_mode(f, point):
    x = cr.Value(point)
    f(x).backward()
    array = np.array([point, 0.7])
    return [
        x.grad,
        cr.jvp(f, point, 1.0)[1],
        cr.grad(f)(cr.Value(point)).item(),
        cr.grad(lambda t: f(t)[0])(array)[0],
        cr.jvp(f, array, np.array([1.0, 0.0]))[1][0],
    ]


def has_kink(out):
    return any(edge.convention == "kink" for edge in cr.explain(out).edges)


def verdict(tree, point):
    def f(x):
        return evaluate(tree, x)

    out = f(cr.Value(point))
    if not math.isfinite(out.data):
        return "no value"
    slope, *others = slopes_in_every_mode(f, point)
    limits = one_sided_slopes(tree, point)
    finite = [s for s in (slope, *others) if math.isfinite(s)]
    if len(finite) not in (0, 5) or not np.allclose(finite, finite[:1], atol=1e-9):
        return f"WRONG: the modes give {[slope, *others]}"
    if math.isnan(slope) or not limits:
        return "nan"
    if np.isclose(slope, limits, atol=1e-6).any():
        return "a limit"
    # A kink's slope lies between the two sides, unless the formula has one side only.
    if has_kink(out) and (len(limits) == 1 or min(limits) <= slope <= max(limits)):
        return "a kink"
    return f"WRONG: {slope}, where the limits are {limits}"


@pytest.mark.parametrize("seed", range(4))
def test_each_slope_is_a_limit_or_a_kink_or_nan(seed):
    draw = random.Random(seed)
    cases = [(formula(draw, 3), draw.choice(POINTS)) for _ in range(120)]
    verdicts = [(verdict(*case), case) for case in cases]
    assert [found for found in verdicts if found[0].startswith("WRONG")] == []
    assert sum(found == "a limit" for found, _ in verdicts) > 30


#: Ways to compute `singular` and then not use it. Each gives `smooth` plus a constant.
UNUSED = {
    "where": lambda singular, smooth: cr.where(smooth > 100, singular, smooth),
    "index": lambda singular, smooth: cr.stack([singular, smooth])[1],
    "mask": lambda singular, smooth: cr.stack([singular, smooth])[np.array([False, True])].sum(),
    "row of a product": lambda singular, smooth: (
        cr.stack([singular, smooth]).reshape(2, 1) @ cr.stack([smooth + 1 - smooth])
    )[1],
    "row of a softmax": lambda singular, smooth: cr.log(
        cr.softmax(cr.Tensor([[singular, 0.0], [smooth, 0.0]]))[1]
    ).dot([1.0, -1.0]),
}
#: These need a finite value, since 0 × nan and max(nan, 1) are nan.
UNUSED_IF_FINITE = {
    "times zero": lambda singular, smooth: 0 * singular + smooth,
    "maximum": lambda singular, smooth: cr.maximum(singular, 1e3) + smooth,
    "max": lambda singular, smooth: cr.stack([singular - 1e3, smooth]).max(),
    "relu": lambda singular, smooth: cr.relu(singular - 1e3) + smooth,
    "clip": lambda singular, smooth: cr.clip(singular, 1e3) + smooth,
    "zero weight": lambda singular, smooth: np.array([0.0, 1.0]) @ cr.stack([singular, smooth]),
    "masked logit": lambda singular, smooth: cr.logsumexp(cr.stack([singular - np.inf, smooth])),
}


@pytest.mark.parametrize("name", [*UNUSED, *UNUSED_IF_FINITE])
def test_an_unused_singular_value_never_gives_nan(name):
    draw, leave_out, singular_cases = random.Random(name), (UNUSED | UNUSED_IF_FINITE)[name], 0
    while singular_cases < 8:
        tree, point = formula(draw, 3), draw.choice(POINTS)
        value, slope = cr.value_and_grad(lambda x, tree=tree: evaluate(tree, x))(point)
        if math.isfinite(slope) or not (name in UNUSED or abs(value) < 100):
            continue
        singular_cases += 1

        def f(x, tree=tree):
            return leave_out(evaluate(tree, x), cr.sin(x + 1))

        def forward(g):
            return lambda x: cr.jvp(g, x, 1.0)[1]

        for first in (cr.grad, forward):
            assert first(f)(point) == pytest.approx(math.cos(point + 1)), tree
            for second in (cr.grad, forward):
                assert second(first(f))(point) == pytest.approx(-math.sin(point + 1)), tree
