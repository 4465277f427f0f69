"""Problems that are easy to work out by hand, on a random graph or on your own expression."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from .._support.argument_checks import whole
from ..autograd.explain.explanation import Explanation, explain
from ..autograd.ops import elementwise
from ..autograd.ops.operands import real_number
from ..expressions import Expression, parse
from .problem import Problem, check_size

MOST_VARIANTS = 1000

#: The text of each op, with a slot for each input.
TEMPLATES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "power": "{}^2",
    "maximum": "max({}, {})",
    **{name: name + "({})" for name in ("relu", "tanh", "sigmoid", "exp", "log")},
}
ARITHMETIC = ("add", "subtract", "multiply", "multiply")


class Level(NamedTuple):
    steps: int
    fan_outs: int
    ops: Sequence[str]
    #: One step is drawn from these.
    special: Sequence[str]
    #: Whether every number must be exact, so that no calculator is needed.
    exact: bool


LEVELS = {
    "easy": Level(3, 0, ("add", "subtract", "multiply", "power"), ["multiply"], exact=True),
    "medium": Level(4, 1, ARITHMETIC, ["power", "divide", "relu", "maximum"], exact=True),
    "hard": Level(
        6, 2, (*ARITHMETIC, "divide", "power"), ["tanh", "sigmoid", "exp", "log"], exact=False
    ),
}
#: A gradient of 0, or a huge or tiny number, is this much worse than one that needs a calculator.
SERIOUS = 5
#: A graph this deep still fits across a page in one row.
DEEPEST = 4

# Values are drawn from one of these pools after another, until there are enough good variants.
WHOLE = [-4.0, -3.0, -2.0, -1.0, 2.0, 3.0, 4.0, 5.0]
SMALL = [-3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0]
DIGITS = [float(digit) for digit in range(-9, 10) if digit]
HALVES = [half / 2 for half in range(-12, 13) if half]
TENTHS = [tenth / 10 for tenth in range(-99, 100) if tenth]


def random_expression(level: Level, chance: random.Random) -> str:
    """Steps such as "u = a * b; y = u + c", in which every result is used."""
    while True:
        ops = [chance.choice(level.special), *chance.choices(level.ops, k=level.steps - 1)]
        chance.shuffle(ops)
        names, leaves = [*"uvpqrst"[: len(ops) - 1], "y"], iter("abcwxghkmn" * 2)
        depths, unused, uses, steps = dict[str, int](), list[str](), Counter[str](), []
        for name, op in zip(names, ops, strict=True):
            inputs: list[str] = []
            for _ in range(TEMPLATES[op].count("{}")):
                spare = [node for node in uses if node not in inputs]
                if unused and chance.random() < 0.7:
                    inputs.append(unused.pop())
                elif spare and level.fan_outs and chance.random() < 0.5:
                    inputs.append(chance.choice(spare))
                else:
                    inputs.append(next(leaves))
            uses.update(inputs)
            unused.append(name)
            depths[name] = 1 + max(depths.get(node, 0) for node in inputs)
            steps.append((name, op, tuple(inputs)))
        varied = len({frozenset(inputs) for _, _, inputs in steps}) == len(steps)
        fan_outs = uses.total() - len(uses)
        if unused == ["y"] and varied and depths["y"] <= DEEPEST and fan_outs == level.fan_outs:
            return "; ".join(f"{name} = {TEMPLATES[op].format(*x)}" for name, op, x in steps)


def _flaws(explanation: Explanation, exact: bool) -> float:
    """Count the numbers that are hard to work out, or that would hide a mistake."""
    edges, nodes = explanation.edges, explanation.nodes
    numbers = [*map(explanation.value, nodes), *map(explanation.gradient, nodes)]
    numbers += [number for edge in edges for number in (edge.local, edge.downstream)]
    if not all(map(math.isfinite, numbers)):
        return math.inf
    flaws = SERIOUS * sum(abs(number) > 100 or 0 < abs(number) < 0.05 for number in numbers)
    if exact:
        flaws += sum(4 * number % 1 != 0 or float(f"{number:.3g}") != number for number in numbers)
    flaws += sum(100 * SERIOUS * bool(edge.convention) for edge in edges)
    # Only the smaller input of a max may have zero gradient, and only if enough others do not.
    flaws += SERIOUS * sum(
        edge.downstream == 0 and (edge.output.op is not elementwise.maximum or bool(edge.input.op))
        for edge in edges
    )
    for node in nodes:
        if len(terms := [edge.downstream for edge in explanation.edges_to(node)]) > 1:
            # At a fan-out, the total must show which of its terms went into it.
            groups = (
                x for size in range(len(terms[:3]) + 1) for x in combinations(terms[:3], size)
            )
            totals = sorted(map(sum, groups))
            flaws += min(b - a for a, b in pairwise(totals)) <= max(map(abs, terms)) / 10
        if node.op is elementwise.multiply and len(set(node.inputs)) == 2:
            flaws += math.isclose(*map(abs, node._history().seen), rel_tol=0.15)
    return float(flaws)


def draw_values(
    expression: Expression,
    count: int,
    fixed: Mapping[str, float],
    chance: random.Random,
    exact: bool,
    pools: Sequence[Sequence[float]] = (WHOLE, SMALL, HALVES, TENTHS),
) -> list[tuple[float, dict[str, float]]]:
    """Up to `count` different sets of values with their flaws, the best that were found."""
    free = [name for name in expression.variables if name not in fixed]
    tried: dict[tuple[float, ...], tuple[float, dict[str, float]]] = {}
    flawless = 0
    for pool in pools:
        for _ in range(40 + 15 * count):
            few = len(free) <= len(pool)
            drawn = tuple(
                chance.sample(pool, len(free)) if few else chance.choices(pool, k=len(free))
            )
            if flawless < count and drawn not in tried:
                values = dict(zip(free, drawn, strict=True)) | dict(fixed)
                explanation = explain(expression.build(values))
                check_size(explanation)
                tried[drawn] = _flaws(explanation, exact), values
                flawless += not tried[drawn][0]
    usable = [pair for pair in tried.values() if pair[0] < math.inf or not free]
    return sorted(usable, key=lambda pair: pair[0])[:count]


def random_problems(
    level: Level, count: int, chance: random.Random
) -> tuple[str, list[dict[str, float]]]:
    """A random expression, and `count` flawless sets of values for it."""
    while True:
        text = random_expression(level, chance)
        pools = [WHOLE if level.exact else SMALL]
        found = draw_values(parse(text), 1, {}, chance, level.exact, pools)
        if count > 1 and found and not found[0][0]:
            pools.append(DIGITS if level.exact else HALVES)
            found = draw_values(parse(text), count, {}, chance, level.exact, pools)
        if len(found) == count and not found[-1][0]:
            return text, [values for _, values in found]


def variants(
    count: int,
    *,
    difficulty: str = "medium",
    seed: int = 0,
    expression: str | None = None,
    values: Mapping[str, float] | None = None,
    forward: bool = False,
) -> list[Problem]:
    """Problems on one graph with different numbers, so that each is as hard as the next.

    The graph is `expression`, or else a random one of this `difficulty`: "easy", "medium" or
    "hard". `values` are the same in every variant, and the other variables are drawn.
    """
    if whole("count", count) > MOST_VARIANTS:
        raise ValueError(f"count can be at most {MOST_VARIANTS:,}, got {count:,}")
    if difficulty not in LEVELS:
        raise ValueError(f"difficulty is one of {', '.join(LEVELS)}; got {difficulty!r}")
    chance = random.Random(whole("seed", seed, least=0))
    fixed = {name: real_number(value) for name, value in (values or {}).items()}

    if expression is None:
        if fixed:
            raise ValueError("values need an expression to belong to")
        text, drawn = random_problems(LEVELS[difficulty], count, chance)
        title = f"Backpropagation: {difficulty} {seed}"
    else:
        parsed = parse(expression)
        if unused := [name for name in fixed if name not in parsed.names]:
            raise ValueError(f"the expression does not use {', '.join(unused)}")
        drawn = [values for _, values in draw_values(parsed, count, fixed, chance, exact=True)]
        if len(drawn) < count:
            raise ValueError(
                f"found only {len(drawn)} different variant(s) with finite gradients, not {count}; "
                + ("ask for fewer, or fix fewer values" if drawn else "give the values yourself")
            )
        text, title = one_line_expression(expression), "Backpropagation"
    return [
        Problem._typed(text, given, forward=forward, title=title + f", no. {number}" * (count > 1))
        for number, given in enumerate(drawn, 1)
    ]


def one_line_expression(text: str) -> str:
    """The same steps on one line, to stand at the top of a form."""
    first, *rest = text.strip().splitlines()
    return " ".join((first + "".join(f"{'; ' if '=' in x else ' '}{x}" for x in rest)).split())


def generate(difficulty: str = "medium", seed: int = 0, *, forward: bool = False) -> Problem:
    """A random problem. The same seed always gives the same one.

    "easy" has three steps on whole numbers. "medium" has four, with a fan-out, and needs no
    calculator. "hard" has six, with two fan-outs and a tanh, sigmoid, exp or log.
    """
    return variants(1, difficulty=difficulty, seed=seed, forward=forward)[0]


def from_expression(
    expression: str,
    values: Mapping[str, float] | None = None,
    *,
    seed: int = 0,
    forward: bool = False,
) -> Problem:
    """A problem on text such as "tanh(w*x + b)". Variables that are not in `values` are drawn."""
    return variants(1, seed=seed, expression=expression, values=values, forward=forward)[0]
