"""Formulas with gaps for the names, so that one formula serves every node that an op made.

Also the words for why a local gradient is 0. They come from what the op's row declares.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._support.notation import one_line
from ..node import Node
from ..ops import Elementwise, Op, Reduction
from ..ops.elementwise import zero
from ..ops.operands import shape_of
from ..ops.roles import Activation
from .symbols import Symbol, text_of, write

#: In place of an operand's position: the op's result.
RESULT = -1


def gap(position: int) -> str:
    """Stands for the name of an operand. No name can hold these marks, as they are unprintable."""
    return f"\ue000{position}\ue001"


def gaps_in(formula: str) -> list[int]:
    return list(map(int, re.findall("\ue000(-?[0-9]+)\ue001", formula)))


class Zero(NamedTuple):
    """Why a local gradient is 0: some words, and the operand whose number shows it."""

    words: str
    about: int
    #: Whether the op's result is then 0 too, for the same reason.
    silences: bool = False


def definition(node: Node, with_constants: bool = True) -> str:
    """Such as "⟨0⟩·⟨1⟩ + ⟨2⟩". Without constants, plain numbers get gaps too."""
    assert node.op is not None
    history = node._history()
    return write(node.op, _symbols(node, history.seen, with_constants), history.options)[0]


@np.errstate(all="ignore")
def local_formulas(node: Node, positions: Sequence[int], with_constants: bool = True) -> list[str]:
    """For an elementwise op, one entry's local gradients. "" where a rule cannot be written."""
    op, (_, seen, output, _) = node.op, node._history()
    assert isinstance(op, Elementwise)
    if not np.size(output):
        return [""] * len(positions)
    # A rule shows its term for ties only where there is one, so take such an entry.
    entry = np.broadcast_to(op.kink(*seen), shape_of(output)).argmax() if op.kink else 0
    *numbers, result = (
        float(np.broadcast_to(x, shape_of(output)).flat[entry]) if shape_of(x) else float(x)
        for x in (*seen, output)
    )
    symbols = _symbols(node, numbers, with_constants)
    try:
        found = op.as_taught().locals(positions, symbols, Symbol(gap(RESULT), result))
    except (TypeError, AttributeError):  # A user's rule that branches, or that calls `math`.
        return [""] * len(positions)
    return list(map(text_of, found))


def _symbols(node: Node, values: Sequence[Any], with_constants: bool) -> list[Any]:
    return [
        float(value)
        if with_constants and not isinstance(operand, Node) and not shape_of(operand)
        else Symbol(gap(position), value)
        for position, (operand, value) in enumerate(
            zip(node._history().operands, values, strict=True)
        )
    ]


def why_zero(op: Op, position: int) -> Zero:
    """For an edge whose local gradient is not simply another operand."""
    name = one_line(op.name)
    if isinstance(op.role, Activation) and position == 0:
        if op.role.flat == "below 0":
            return Zero(f"{name} is off here", position, silences=True)
        state = "flat everywhere" if op.role.flat == "everywhere" else "saturated here"
        return Zero(f"{name} is {state}", position)
    if op.rules[position : position + 1] == (zero,):
        return Zero(f"{name} only jumps, and is flat between its jumps", position)
    if op.piecewise and zero in op.rules:  # That input is a condition, which chooses a branch.
        return Zero(f"masked by {name}(…)", op.rules.index(zero))
    if op.piecewise and op.role is None:
        return Zero(f"not picked by {name}", position)
    if isinstance(op, Elementwise | Reduction):
        return Zero(f"the slope of {name} is 0 here", position)
    return Zero(f"{name} is flat here", RESULT)


def why_ignored(op: Op) -> Zero:
    """For an entry that the row's `ignores` finds."""
    return Zero(f"masked in {one_line(op.name)}", 0)
