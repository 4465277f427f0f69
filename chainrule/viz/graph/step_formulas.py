"""What every step of a loop computes, written as the lines of the loop's body."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..._support.notation import escaped, isolated, subscript
from ...autograd.array_names import name_of_array
from ...autograd.explain.symbols import Symbol, write
from ...autograd.node import Node
from ...autograd.ops.operands import Data, shape_of
from .captions import Captions
from .collapse.sections import Steps
from .collapse.survey import variables

#: With more operations or statements in a step, or characters in a statement, they are listed.
MOST_OPERATIONS, MOST_STATEMENTS, LONGEST_STATEMENT = 40, 5, 56


def step_formulas(loop: Steps, captions: Captions) -> list[tuple[str, str]]:
    """Names with their formulas. There are none unless they hold for every step."""
    rounds = [[node for item in each for node in item.nodes] for each in loop.rounds]
    last = rounds[-1]
    if len(rounds[0]) < len(last):  # It started from plain numbers, so it recorded less.
        del rounds[0]
    if len(last) > MOST_OPERATIONS or any(item.call for item in loop.rounds[-1]):
        return []
    if any([node.op for node in nodes] != [node.op for node in last] for nodes in rounds):
        return []
    # The last step's results are the ones that variables still hold.
    names = {node: name for node in last for name in variables([node])}
    if len(state := loop.states[-1]) == 1:
        names.setdefault(state[0], "state")
    # An older result goes by the name of the one in its place.
    earlier = {old: names.get(new) for old, new in zip(rounds[-2], last, strict=True)}
    inputs = ("input" + subscript(number) * (number > 1) for number in count(1))
    written: dict[Node, Symbol] = {}
    found = []
    for repeats in zip(*rounds, strict=True):
        node, symbols = repeats[-1], list[Symbol | float]()
        _, seen, output, options = node._history()
        taken = list(zip(*(each._history().operands for each in repeats), strict=False))
        for operands, value in zip(taken, seen, strict=False):
            if not isinstance(operand := operands[-1], Node):
                symbols.append(_constant(operands, inputs))
            elif operand in written:
                symbols.append(written[operand])
            elif operand in earlier and (name := earlier[operand]):
                symbols.append(Symbol.named(name, value))
            elif operand in earlier:
                return []
            else:
                same = all(other is operand for other in operands)
                symbols.append(
                    Symbol.named(captions.name(operand) if same else next(inputs), value)
                )
        assert node.op is not None
        text, precedence = write(node.op, symbols, options)
        if text == write(node.op, symbols, repeats[-2]._history().options)[0]:
            written[node] = Symbol(text, output, precedence)
        elif any(source in written or source in earlier for source in node.inputs):
            return []
        else:  # Such as x[t], whose t is different at each step.
            written[node] = Symbol.named(names.get(node) or next(inputs), output)
            continue
        if node in names:
            found.append((names[node], written[node].text))
            written[node] = Symbol.named(names[node], output)
        elif not set(captions.explanation.consumers[node]) <= set(last):
            return []  # A result leaves the step, and has no name to go by.
    short = all(len(text) <= LONGEST_STATEMENT for _, text in found)
    return found if short and len(found) <= MOST_STATEMENTS else []


def _constant(steps: tuple[Data, ...], inputs: Iterator[str]) -> Symbol | float:
    """A plain number or array, given as it was at each step."""
    value = steps[-1]
    if shape_of(value) and (watched := name_of_array(value)):
        return Symbol(isolated(escaped(watched.variable)), value)
    if any(isinstance(x, Node) or not np.array_equal(x, value) for x in steps):
        return Symbol(next(inputs), value)
    return Symbol("c", value) if shape_of(value) else float(value)
