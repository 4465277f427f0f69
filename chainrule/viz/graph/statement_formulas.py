"""Several operations written as one formula, as the line of code that made them was."""

from collections.abc import Callable, Mapping, Sequence

from ...autograd.explain.explanation import Explanation
from ...autograd.explain.symbols import PRODUCT, SUM, Symbol, text_of, write
from ...autograd.node import Node
from ...autograd.ops.elementwise import add
from ...autograd.ops.operands import shape_of
from .collapse.sections import are_alike

#: The name of an input, given whether the formula stands for many repeats.
Namer = Callable[[Node, bool], str]


def statement_formula(
    steps: Sequence[Sequence[Node]], explanation: Explanation, name: Namer
) -> str:
    """One formula for the last of some operations, with the others written out inside it.

    Each is given as a list of its repeats. It is empty if no one formula would be true.
    """
    written: dict[Node, Symbol] = {}
    for repeats in steps:
        if not are_alike(repeats[1:]):
            return ""
        node = repeats[-1]
        _, seen, output, options = node._history()
        sources, varying = explanation._sources(node), varying_constants(node, repeats)
        symbols: list[Symbol | float] = []
        for position, value in enumerate(seen):
            if (source := sources.get(position)) is not None:
                plain = Symbol.named(name(source, len(repeats) > 1), value)
                symbols.append(written.get(source, plain))
            elif position in varying:
                symbols.append(Symbol("c", value))
            elif shape_of(value):
                symbols.append(Symbol(explanation.constant_name(node, position), value))
            else:
                symbols.append(float(value))
        assert node.op is not None
        text, precedence = write(node.op, symbols, options)
        if chained := [i for i, x in sources.items() if x in set(repeats[-2:])]:
            if node.op is not add or len(_terms(repeats, written, explanation, name)) > 1:
                return ""
            text, precedence = f"Σ {text_of(symbols[1 - chained[0]], PRODUCT)}", SUM
        written.update(dict.fromkeys(repeats, Symbol(text, output, precedence)))
    return written[steps[-1][-1]].text


def _terms(
    additions: Sequence[Node], written: Mapping[Node, Symbol], explanation: Explanation, name: Namer
) -> set[str]:
    """What a chain of additions adds up. Σ can stand for it only if all terms read the same."""
    inside, found = set(additions), set[str]()
    for node in additions:
        sources = explanation._sources(node)
        found.update(
            written[x].text if x in written else name(x, True)
            for x in sources.values()
            if x not in inside
        )
        found.update(["a number"] * (len(sources) < 2))
    return found


def varying_constants(node: Node, repeats: Sequence[Node]) -> list[int]:
    """The positions of the node's operands that are plain numbers, and differ in its repeats."""
    first = node._history().operands
    plain = [position for position, operand in enumerate(first) if type(operand) is float]
    others = [other._history().operands for other in repeats] if plain else []
    return [
        i
        for i in plain
        if any(len(x) <= i or type(x[i]) is not float or x[i] != first[i] for x in others)
    ]
