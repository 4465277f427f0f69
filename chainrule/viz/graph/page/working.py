"""Formulas with the numbers put in, for a step's sentence: 1 − h² = 1 − 0.462² ≈ 0.786."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....autograd.explain.edges import Edge
from ....autograd.explain.formulas import filled_in
from ....autograd.explain.symbols import Symbol, number_precedence, text_of
from ....autograd.node import Node
from ....autograd.ops import Elementwise
from ... import style
from ..captions import LONGEST_FORMULA, Captions
from ..text import Reading, Span

#: Stands for a number in a formula. No name can hold these marks, as they are unprintable.
GAP = re.compile("\ue000([0-9]+)e?\ue001")
#: Writes a formula, given a text for each place: the op's operands, and then its output.
Writer = Callable[[Mapping[int, str]], str]


def forward(node: Node, captions: Captions) -> Span:
    """Such as " = −0.5·2 + 1.5 = ", which the node's value follows."""
    places, equation = captions.precision.forward(node)
    texts = dict(zip(places, equation.operands, strict=True))
    line = ("forward", node, places)
    pieces = _pieces(partial(filled_in, node, name=captions.name), places)
    span = Span(f" = {captions.filled_in(node, texts)} {equation.sign} ")
    return span.reads(" = ", ("filled", line, *pieces), " ", ("sign", line), " ")


def local(edge: Edge, captions: Captions) -> Span:
    """Such as " = 2x = 2·3 = 6", which follows the name of the local gradient."""
    node = edge.output
    right = captions.with_short_names(edge.rule_parts[2], node)
    text, reading = _worked(edge, captions, None)
    if variants := rule_variants(edge, captions):
        at_kink, elsewhere = (
            (" = ", rule, *_worked(edge, captions, tie)[1])
            for rule, tie in zip(variants, (True, False), strict=True)
        )
        return Span(f" = {right}{text}", style.LOCAL).reads(("either", node, at_kink, elsewhere))
    return Span(f" = {right}{text}", style.LOCAL, reading=(f" = {right}", *reading) * bool(text))


def rule_variants(edge: Edge, captions: Captions) -> tuple[str, str] | None:
    """A rule shows its term for ties only at a tie. These are its right sides with and without."""
    node = edge.output
    if not (node.op and node.op.kink):
        return None
    named = enumerate([*node._history().operands, node])
    names = {place: captions.name(x) for place, x in named if isinstance(x, Node)}
    at_kink, elsewhere = (_rule(edge, names, tie, Symbol.named) for tie in (True, False))
    return (at_kink, elsewhere) if at_kink != elsewhere else None


def _number(text: str, value: float) -> Symbol:
    return Symbol(text, value, number_precedence(text))


@np.errstate(all="ignore")
def _rule(
    edge: Edge,
    texts: Mapping[int, str],
    tie: bool | None,
    symbol: Callable[[str, float], Symbol] = _number,
) -> str:
    """The edge's rule as it is taught. With `tie`, as if its inputs were equal, or were not."""
    op, (_, seen, output, _) = edge.output.op, edge.output._history()
    assert isinstance(op, Elementwise)
    constant = next((float(x) for place, x in enumerate(seen) if place not in texts), 1.0)
    cells = [
        symbol(texts[place], float(x) if tie is None else constant if tie else math.nan)
        if place in texts
        else float(x)
        for place, x in enumerate([*seen, output])
    ]
    return text_of(op.as_taught().locals([edge.position], cells[:-1], cells[-1])[0])


def _worked(edge: Edge, captions: Captions, tie: bool | None) -> tuple[str, Reading]:
    """What follows the rule: the same with numbers, and what that comes to."""
    node, exact = edge.output, captions.number(edge.local)
    operands, seen, output, _ = node._history()
    gaps = {place: _gap(place) for place, x in enumerate([*operands, node]) if isinstance(x, Node)}
    try:
        formula = _rule(edge, gaps, tie)
    except (TypeError, AttributeError):  # A user's rule that branches, or that calls `math`.
        formula = _gap(0)
    if not (places := sorted(set(map(int, GAP.findall(formula))))):
        return "", ()
    if GAP.fullmatch(formula.lstrip("−")) or len(formula) > LONGEST_FORMULA:
        return f" = {exact}", (" = ", ("local", edge))

    def evaluate(rounded: list[float]) -> float:
        op: Any = node.op
        replaced = dict(zip(places, rounded, strict=True))
        cells = [np.float64(replaced.get(place, x)) for place, x in enumerate([*seen, output])]
        try:
            return float(op.as_taught().locals([edge.position], cells[:-1], cells[-1])[0])
        except (ArithmeticError, ValueError):  # Rounding left the domain of a user's op.
            return math.nan

    def write(texts: Mapping[int, str]) -> str:
        return _rule(edge, {**gaps, **texts}, tie)

    values = [[*seen, output][place] for place in places]
    equation = captions.precision.equation(values, evaluate, edge.local)
    filled = write(dict(zip(places, equation.operands, strict=True)))
    line = ("rule", edge, places)
    reading = " = ", ("filled", line, *_pieces(write, places)), " ", ("sign", line), " "
    return f" = {filled} {equation.sign} {exact}", (*reading, ("local", edge))


def _gap(index: int, signed: bool = False) -> str:
    """With an e in it, as 1e5 has, it gets the brackets that a negative number would."""
    return f"\ue000{index}{'e' * signed}\ue001"


def _pieces(write: Writer, places: list[int]) -> list[object]:
    """The formula as text and gaps. A gap has its place's index, and whether −2 needs brackets."""
    plain, signed = (
        GAP.split(write({place: _gap(index, sign) for index, place in enumerate(places)}))
        for sign in (False, True)
    )

    def opened(text: str) -> int:
        return len(text) - len(text.rstrip("("))

    pieces: list[object] = list(plain)
    for at in range(1, len(plain), 2):
        pieces[at] = int(plain[at]), int(opened(signed[at - 1]) > opened(plain[at - 1]))
    return list(filter(None, pieces))
