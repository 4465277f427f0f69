"""Marking a student's own autograd engine against ours."""

import math
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._support.argument_checks import whole
from .._support.notation import number
from ..autograd.node import Node
from ..expressions import parse
from .generator import ARITHMETIC, LEVELS, TEMPLATES, random_problems
from .mistakes import ADVICE
from .problem import Problem

#: How each op is spelled on the student's class. Only the first two are needed.
SPELLINGS: dict[str, tuple[str, Callable[..., Any]]] = {
    "add": ("__add__", operator.add),
    "multiply": ("__mul__", operator.mul),
    "subtract": ("__sub__", operator.sub),
    "divide": ("__truediv__", operator.truediv),
    "power": ("__pow__", lambda x, n: x ** int(n)),
    **{n: (n, operator.methodcaller(n)) for n in ("relu", "tanh", "sigmoid", "exp", "log")},
}
ORDER = "visit each node once, and only after every node that uses it"

#: Small graphs that each test one idea, with a hint to use if no usual mistake fits.
IDEAS = {
    "u = a * b; y = u * c": "backward() must go on from each node to its inputs",
    "y = a * a": ADVICE["overwritten"],
    "y = a + a": ADVICE["overwritten"],
    "u = a * b; y = u + a": ADVICE["overwritten"],
    "u = a * b; v = u * c; y = u + v": ORDER,
    "u = a * b; v = u * c; y = v + u": ORDER,
}


class Case(NamedTuple):
    problem: Problem
    #: What to say if no usual mistake fits, and the op that the problem is there to test.
    hint: str = ""
    op: str = ""


@dataclass(frozen=True)
class EngineReport:
    """How an engine did. It prints the simplest problem that it got wrong, and why."""

    out_of: int
    #: Each problem that it got wrong, with what happened, the simplest first.
    failures: list[tuple[Problem, str]]
    #: The ops that it does not have. They were left out of the problems.
    missing: list[str]

    @property
    def score(self) -> int:
        return self.out_of - len(self.failures)

    @property
    def passed(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        lines = [f"{self.score} of {self.out_of} problems right."]
        lines += [f"{problem}\n  {fault}" for problem, fault in self.failures[:1]]
        if self.missing:
            lines.append(f"Not written yet, so not tested: {', '.join(self.missing)}.")
        return "\n".join(lines)


def mark_engine(value: Callable[[float], Any], problems: int = 30, seed: int = 0) -> EngineReport:
    """Check a class like `cr.Value` on each op, on shared nodes, and on generated `problems`.

    `value(2.0)` needs `.data`, `.grad`, `.backward()`, + and *. The operators −, / and ** and the
    methods relu, tanh, sigmoid, exp and log are tested if it has them.

    >>> from chainrule import exercises
    >>> exercises.mark_engine(cr.Value).passed
    True
    """
    example = value(2.0)
    ops = [op for op, (method, _) in SPELLINGS.items() if hasattr(example, method)]
    chance = random.Random(whole("seed", seed, least=0))
    stages = _stages({"add", "multiply", *ops}, whole("problems", problems, least=0), chance)
    cases = [case for stage in stages for case in sorted(stage, key=_size)]
    common_hint = _backward_hint(value)
    faults = [(case.problem, _fault(value, case, common_hint)) for case in cases]
    failures = [(problem, fault) for problem, fault in faults if fault]
    missing = [method for op, (method, _) in list(SPELLINGS.items())[2:] if op not in ops]
    return EngineReport(len(cases), failures, missing)


def _small(text: str, a: float = 1.5) -> Problem:
    values = dict(zip("abc", (a, -2.0, 5.0), strict=True))
    values = {name: values[name] for name in parse(text).variables}
    return Problem._typed(text, values, title="Smallest failure")


def _size(case: Case) -> int:
    return len(case.problem.explanation.nodes)


def _stages(ops: set[str], count: int, chance: random.Random) -> list[list[Case]]:
    """Each stage adds one thing that can go wrong, so the first failure shows where the bug is."""
    alone, combined, generated = [], [], []
    for op in filter(ops.__contains__, SPELLINGS):
        step = TEMPLATES[op].format("a", "b")
        for a in (1.5, -1.5) if op in ("relu", "power") else (1.5,):
            alone.append(Case(_small(f"y = {step}", a), op=op))
        combined += [
            Case(_small(f"u = {step}; y = u * c"), ADVICE["upstream forgotten"], op),
            # Either order, since a rule that overwrites is harmless when it runs first.
            Case(_small(f"u = {step}; v = a * c; y = u + v"), ADVICE["overwritten"], op),
            Case(_small(f"v = a * c; u = {step}; y = v + u"), ADVICE["overwritten"], op),
        ]
    for index in range(count):
        level = list(LEVELS.values())[index % len(LEVELS)]
        level = level._replace(
            ops=[op for op in level.ops if op in ops],
            special=[op for op in level.special if op in ops] or ARITHMETIC[-1:],
        )
        text, (values,) = random_problems(level, 1, chance)
        generated.append(Case(Problem._typed(text, values, title="Smallest failure")))
    return [alone, [Case(_small(text), hint) for text, hint in IDEAS.items()], combined, generated]


def _backward_hint(value: Callable[[float], Any]) -> str:
    """If neither + nor * sends any gradient, the bug is in backward(), and not in one op."""
    try:
        a, b = value(1.5), value(-2.0)
        for output in a + b, a * b:
            output.backward()
        if a.grad or b.grad:
            return ""
        if output.grad:
            return "backward() must run each node's rule, which adds to its inputs' .grad"
    except Exception:  # `_fault` reports it, with the problem that raised it.
        return ""
    return "backward() must start by setting the output's .grad to 1"


def _fault(value: Callable[[float], Any], case: Case, common_hint: str) -> str:
    """What the engine gets wrong on a problem, or nothing."""
    problem, hint = case.problem, case.hint
    ours, theirs = problem.explanation, dict[Node, Any]()
    try:
        for node in ours.nodes:
            operands = [theirs.get(operand, operand) for operand in node._history().operands]
            data = float(ours.value(node))
            made = SPELLINGS[node.op.name][1](*operands) if node.op else value(data)
            theirs[node] = made
            if not math.isclose(made.data, data, rel_tol=1e-6, abs_tol=1e-9):
                return f"{ours.name(node)}.data is {number(made.data)}, and not {number(data)}."
        theirs[problem.output].backward()
        found = {node: float(theirs[node].grad) for node in ours.nodes if node.op is None}
    except Exception as error:  # Report any error in a student's code.
        return f"It raised {type(error).__name__}: {error}"

    for node, gradient in found.items():
        if not math.isclose(gradient, right := ours.gradient(node), rel_tol=1e-6, abs_tol=1e-9):
            slip = problem.mark(found).first_slip
            if slip and slip.mistake and slip.mistake != "rounding" and hint != ORDER:
                # An op that is right alone has its local gradient, so the upstream was lost.
                lost = slip.mistake == "local forgotten" and case.hint
                hint = ADVICE["upstream forgotten" if lost else slip.mistake]
            if case.op:
                part = "rule" if case.hint else "local gradient"
                hint += "; " * bool(hint) + f"check the {part} of {case.op}"
            hint = common_hint or hint
            fault = f"{ours.name(node)}.grad is {number(gradient)}, and not {number(right)}"
            return f"{fault}. Hint: {hint}." if hint else f"{fault}."
    return ""
