"""Seeded random programs, run here and in PyTorch, with values and gradients compared in float64.

A disagreement must be settled by mpmath, which differentiates the same program to hundreds of
digits, or by one of our documented conventions.
"""

from functools import partial
from typing import NamedTuple

import mpmath as mp
import numpy as np
import pytest

import chainrule as cr

torch = pytest.importorskip("torch")
functional = torch.nn.functional

TOLERANCE = 1e-9
#: A step of 10 ** -(DIGITS / 2) must be short even for the sine of 1e180.
DIGITS = 440
AGREE = "agree"
UNSETTLED = "**unsettled**"


class Step(NamedTuple):
    """One op in three libraries. The third works on object arrays of mpmath numbers."""

    ours: object
    pytorch: object
    exact: object
    inputs: int = 1
    #: A step that prepares the operand.
    before: object = None


def each(function, inputs=1):
    def real(*numbers):
        try:
            result = function(*numbers)
        except (ZeroDivisionError, OverflowError):
            return mp.nan
        return mp.nan if isinstance(result, mp.mpc) else mp.mpf(result)

    return lambda *arrays: np.asarray(np.frompyfunc(real, inputs, 1)(*arrays), object)


def alike(function, inputs=1):
    return Step(function, function, function, inputs)


def named(name, exact, inputs=1):
    theirs = getattr(torch, name, None) or getattr(functional, name)
    return Step(getattr(cr, name), theirs, each(exact, inputs), inputs)


# mpmath never overflows, so a tower of exponentials would run for ever.
exp = each(lambda x: mp.exp(x) if abs(x) < 1e6 else mp.inf if x > 0 else 0)
log, sqrt, divide = each(mp.log), each(mp.sqrt), each(lambda a, b: a / b, 2)


def softmax(x, axis):
    weights = exp(x - x.max(axis, keepdims=True))
    return divide(weights, weights.sum(axis, keepdims=True))


def logsumexp(x, axis):
    top = x.max(axis, keepdims=True)
    return (top + log(exp(x - top).sum(axis, keepdims=True))).sum(axis)


def reductions(axis):
    def step(ours, theirs, exact):
        return Step(*(partial(f, axis=axis) for f in (ours, theirs, exact)))

    def variance(x, axis):
        return ((x - x.mean(axis, keepdims=True)) ** 2).mean(axis)

    return [
        step(cr.sum, torch.sum, np.sum),
        step(
            partial(cr.mean, keepdims=True),
            partial(torch.mean, keepdims=True),
            partial(np.mean, keepdims=True),
        ),
        step(cr.prod, torch.prod, np.prod),
        step(cr.max, torch.amax, np.max),
        step(cr.min, torch.amin, np.min),
        step(cr.cumsum, torch.cumsum, np.cumsum),
        step(cr.var, partial(torch.var, correction=0), variance),
        step(cr.std, partial(torch.std, correction=0), lambda x, axis: sqrt(variance(x, axis))),
        step(cr.norm, torch.linalg.vector_norm, lambda x, axis: sqrt((x * x).sum(axis))),
        step(cr.logsumexp, torch.logsumexp, logsumexp),
        step(cr.softmax, torch.softmax, softmax),
        step(
            cr.log_softmax,
            torch.log_softmax,
            lambda x, axis: x - np.expand_dims(logsumexp(x, axis), axis),
        ),
        Step(partial(cr.flip, axis=axis), lambda x: x.flip(axis), partial(np.flip, axis=axis)),
    ]


def gram(eye):
    """x·xᵀ + I, which is square and never singular."""
    return lambda x: x.reshape(len(x), -1) @ x.reshape(len(x), -1).T + eye(len(x))


def on_matrix(ours, theirs, exact):
    def exactly(a):
        finite = all(map(mp.isfinite, a.flat))
        return exact(mp.matrix(a.tolist())) if finite else exact(mp.eye(len(a))) * mp.nan

    return Step(ours, theirs, exactly, before=Step(gram(np.eye), gram(torch.eye), gram(np.eye)))


def outer(library):
    return lambda a, b: library.einsum("...i,j->...ij", a, b.reshape(-1)[:2])


ARITHMETIC = [
    alike(lambda a, b: a + b, 2),
    alike(lambda a, b: a - b, 2),
    alike(lambda a, b: a * b, 2),
    Step(lambda a, b: a / b, torch.divide, divide, 2),
    alike(lambda a, b: a @ b, 2),
]
REDUCTIONS = [*reductions(0), *reductions(-1)]
STEPS = [
    *ARITHMETIC * 4,
    *(named(name, getattr(mp, name)) for name in ["log", "log1p", "sqrt"]),
    *(named(name, getattr(mp, name)) for name in ["sin", "cos", "tan", "tanh"]),
    Step(cr.exp, torch.exp, exp),
    Step(cr.expm1, torch.expm1, lambda x: exp(x) - 1),
    Step(cr.sigmoid, torch.sigmoid, lambda x: divide(1, 1 + exp(-x))),
    Step(cr.softplus, functional.softplus, each(lambda x: max(x, 0) + mp.log1p(mp.exp(-abs(x))))),
    named("gelu", lambda x: x * mp.ncdf(x)),
    named("elu", lambda x: x if x > 0 else mp.expm1(x)),
    named("relu", lambda x: max(x, 0)),
    named("leaky_relu", lambda x: max(x, 0.01 * x)),
    named("abs", abs),
    named("maximum", max, 2),
    named("minimum", min, 2),
    Step(cr.power, torch.pow, each(lambda a, b: a**b if abs(b) < 1e6 else mp.nan, 2), 2),
    alike(lambda x: x**2),
    alike(lambda x: 0.5 - x**3),
    alike(lambda x: x.clip(-1, 1)),
    Step(*(lambda a, b, xp=xp: xp.where(a > 0.3141, a, b) for xp in (cr, torch, np)), 2),
    alike(lambda x: x[-1]),
    alike(lambda x: x[..., 1:]),
    alike(lambda x: x[[0, -1, 0]]),
    alike(lambda x: x[x > -0.2718]),
    alike(lambda x: x[..., None]),
    alike(lambda x: x.reshape(-1)),
    alike(lambda x: x.swapaxes(0, -1)),
    Step(*(lambda a, b, xp=xp: xp.stack([a, b]) for xp in (cr, torch, np)), 2),
    Step(*(lambda a, b, xp=xp: xp.concatenate([a, b], -1) for xp in (cr, torch, np)), 2),
    Step(outer(cr), outer(torch), outer(np), 2),
    on_matrix(cr.det, torch.linalg.det, mp.det),
    on_matrix(cr.inv, torch.linalg.inv, lambda a: np.array((a**-1).tolist())),
    on_matrix(
        lambda a: cr.solve(a, a[0] ** 2),
        lambda a: torch.linalg.solve(a, a[0] ** 2),
        lambda a: np.array(list(mp.lu_solve(a, [x**2 for x in a[0, :]]))),
    ),
]
SHAPES = [(), (3,), (3,), (1, 3), (2, 3), (3, 1), (3, 3), (2, 3, 3)]


class Program:
    """Up to 12 steps on three inputs. One program in five starts from zeros, ties and ±1."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        shapes = [SHAPES[i] for i in random.integers(len(SHAPES), size=3)]
        if seed % 5 == 0:
            self.inputs = [random.integers(-1, 3, shape) * 1.0 for shape in shapes]
        else:
            self.inputs = [random.normal(0, random.choice([1, 1, 5]), shape) for shape in shapes]
        self.inputs = list(map(np.array, self.inputs))
        results, self.steps = list(self.inputs), []
        for _ in range(random.integers(3, 13)):
            for _ in range(20):
                choices = STEPS + REDUCTIONS * bool(results[-1].ndim)
                step = choices[random.integers(len(choices))]
                operands = random.integers(len(results), size=step.inputs)
                operands[random.integers(step.inputs)] = len(results) - 1
                try:
                    with np.errstate(all="ignore"):
                        given = [results[i] for i in operands]
                        given = [step.before.ours(*given)] if step.before else given
                        result = np.asarray(step.ours(*given))
                except (ValueError, IndexError, TypeError):  # The shapes do not fit.
                    continue
                # A few nans may stay, as a later step may leave them out.
                if 0 < result.size <= 60 and np.isfinite(result).mean() >= 0.5:
                    results.append(result)
                    self.steps.append((step, operands))
                    break
        self.weights = np.asarray(random.normal(size=results[-1].shape))
        self.finite = np.isfinite(results[-1]).all()

    def run(self, library, inputs, wrap=lambda operand: operand):
        results = list(inputs)
        for step, operands in self.steps:
            given = [results[i] for i in operands]
            for part in filter(None, (step.before, step)):
                given = [getattr(part, library)(*map(wrap, given))]
            results += given
        return results[-1]

    def ours(self, shake=None):
        """With a seed as `shake`, each number is first moved by a few units in its last place."""
        random, size = np.random.default_rng(shake), 1e-15 * (shake is not None)
        inputs = [cr.Tensor(x * random.normal(1, size, x.shape)) for x in self.inputs]
        weights = self.weights * random.normal(1, size, self.weights.shape)
        loss = (self.run("ours", inputs) * weights).sum()
        loss.backward()
        return loss, in_a_row(loss.data, inputs, [x.grad for x in inputs])

    def pytorch(self):
        inputs = [torch.tensor(x, requires_grad=True) for x in self.inputs]
        loss = (self.run("pytorch", inputs) * torch.tensor(self.weights)).sum()
        loss.backward()
        return in_a_row(loss.item(), inputs, [x.grad for x in inputs])

    @mp.workdps(DIGITS)
    def exact(self):
        inputs = list(map(each(mp.mpf), self.inputs))
        step, as_array = mp.mpf(10) ** -(DIGITS // 2), partial(np.asarray, dtype=object)

        def loss():
            try:
                return np.sum(self.run("exact", inputs, as_array) * self.weights)
            except (ValueError, IndexError):  # At a singular point, a mask picked other elements.
                return mp.nan

        found = [loss()]
        for x in inputs:
            for index in np.ndindex(x.shape):
                centre, ends = x[index], []
                for moved in (centre + step, centre - step):
                    x[index] = moved
                    ends.append(loss())
                x[index] = centre
                found.append((ends[0] - ends[1]) / (2 * step))
        return np.array(found, float)


def in_a_row(value, inputs, gradients):
    filled = (np.zeros(x.shape) if g is None else g for x, g in zip(inputs, gradients, strict=True))
    return np.concatenate([value, *filled], axis=None)


def close(found, expected, allowance=0.0):
    return np.isclose(found, expected, TOLERANCE, TOLERANCE + allowance, equal_nan=True)


@np.errstate(all="ignore")
def written_out(program):
    """How our result stands to PyTorch's. Every number that differs must be accounted for."""
    loss, ours = program.ours()
    theirs = program.pytorch()
    agreed = close(ours, theirs)
    if agreed.all():
        return AGREE
    exact = program.exact()
    if (agreed | (close(ours, exact) & np.isfinite(exact))).all():
        return "mpmath confirms chainrule"
    if agreed[0] and any(edge.convention for edge in cr.explain(loss).edges):
        return "a kink or a zero factor: our convention"
    if (agreed | close(ours, exact) | ~np.isfinite(exact)).all():
        return "mpmath finds no derivative"

    # Rounding error scatters when the inputs' last bits change; a wrong rule stays as wrong.
    scatter = np.max([abs(program.ours(shake)[1] - ours) for shake in range(20)], axis=0)
    explained = close(ours, exact, 10 * scatter) | ~np.isfinite(exact)
    chaotic = explained[0] and scatter[0] > 0.1 * abs(ours[0])  # Even the value has no digit right.
    if (agreed | explained).all() or (chaotic and not agreed[0]):
        closer = "PyTorch is on mpmath" if close(theirs, exact).all() else "PyTorch is off too"
        return f"float64 rounding, magnified; {closer}"
    return UNSETTLED


def compare(count):
    """The outcome by seed, for the first `count` programs whose result is finite."""
    outcomes, seed = {}, 0
    while len(outcomes) < count:
        program = Program(seed)
        if program.finite:
            outcomes[seed] = written_out(program)
        seed += 1
    return outcomes
