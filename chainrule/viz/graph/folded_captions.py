"""What is written in a folded box: what it holds, what comes out of it, and its gradient norm."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd.node import Node
from .. import style
from .captions import Captions, flattened, muted
from .collapse.parts import Kind, Part
from .collapse.survey import Survey
from .scene import Box
from .text import Line, Span, counted, line

FOLDED = {
    Kind.REPEAT: "repeats",
    Kind.PENALTY: "repeats",
    Kind.SUM: "long sums",
    Kind.INPUTS: "inputs",
    Kind.STRETCH: "the middle of a long chain",
    Kind.CROWD: "nodes at one depth",
}


def name_of(part: Part, survey: Survey, captions: Captions) -> str:
    if part.module:
        name = survey.module_name(survey.modules[part.module])
        return name if part.kind is Kind.MODULE else f"{name} parameters"
    if part.kind in (Kind.SINGLE, Kind.SUM, Kind.PENALTY) or _is_named_repeat(part):
        return captions.name(part.node)
    operations = sum(node.op is not None for node in part.nodes)
    leaf = "parameter" if all(node in survey.holders for node in part.nodes) else "input"
    return counted(operations, "operation") if operations else counted(len(part.nodes), leaf)


def fold_lines(
    part: Part, box: Box, exits: Sequence[Node], survey: Survey, captions: Captions, backward: bool
) -> list[Line]:
    """`exits` are the part's nodes that something outside it uses."""
    explanation = survey.explanation
    parameters = [node for node in part.nodes if node in survey.holders]
    lines = _contents(part, box.name, len(exits), survey, captions)
    if part.module and parameters:
        lines += muted(counted(sum(np.size(p._read()) for p in parameters), "parameter"))

    if part.kind is Kind.MODULE:
        exits = [node for node in exits if node not in survey.holders] or exits
    values = [explanation.value(node) for node in exits]
    if len(values) == 1:
        lines += captions.values(values[0], box)
    else:
        lines.append(line(Span(captions.range(flattened(values)), style.VALUE, ("value", box))))

    def gradients(nodes: Sequence[Node]) -> list[Any]:
        found = map(explanation.gradient, nodes if backward else ())
        return [gradient for gradient in found if gradient is not None]

    if found := gradients(exits):
        text = captions.brief(found[0] if len(found) == 1 else flattened(found))
        lines.append(line(Span(text, style.DOWNSTREAM, ("gradient", box))))
    if part.kind is Kind.MODULE and (found := gradients(parameters)):
        text = captions.size(flattened(found), "∇θ")
        lines.append(line(Span(text, style.DOWNSTREAM, ("parameters", box))))
    return lines


def _contents(part: Part, name: str, exits: int, survey: Survey, captions: Captions) -> list[Line]:
    if _is_named_repeat(part):
        node, varying = part.node, varying_constants(part)
        text = (
            captions.filled_in(node, dict.fromkeys(varying, "c"))
            if varying
            else captions.expression(node)
        )
        return captions.heading(name, text) + _times(len(part.nodes))
    if part.kind is Kind.PENALTY:
        heading = captions.heading(name, captions.expression(part.node))
        return heading + _times(len(part.nodes)) + muted("over the parameters")
    if part.kind is Kind.SUM:
        starts_from_zero = any(
            x == 0 for x in part.nodes[0]._history().operands if type(x) is float
        )
        terms = counted(len(part.nodes) // exits + 1 - starts_from_zero, "term")
        return captions.heading(name, f"sum of {terms}") + _times(exits)

    lines = captions.heading(name)
    if part.kind is Kind.MODULE:
        scopes = (survey.scopes[node] for node in part.nodes if node.op is not None)
        calls = {call.start for scope in scopes for call in scope if id(call.module) == part.module}
        lines += _times(len(calls))
        if neurons := getattr(survey.modules[part.module], "neurons", None):
            return lines + muted(counted(len(neurons), "unit"))
        if len(part.nodes) == len(calls) or any(node in survey.holders for node in part.nodes):
            return lines
    ops = Counter(captions.op_name(node) for node in part.nodes if node.op is not None)
    common = [f"{op} ×{count:,}" for op, count in ops.most_common(3)] + ["…"] * (len(ops) > 3)
    return lines + (muted(", ".join(common)) if ops else [])


def varying_constants(part: Part) -> list[int]:
    """The positions of operands that are plain numbers, and not the same in every repeat."""
    first = part.node._history().operands
    plain = [position for position, operand in enumerate(first) if type(operand) is float]
    others = [node._history().operands for node in part.nodes[1:]] if plain else []
    return [i for i in plain if any(type(x[i]) is not float or x[i] != first[i] for x in others)]


def _is_named_repeat(part: Part) -> bool:
    return part.kind is Kind.REPEAT and bool(part.node.op or part.node.label)


def _times(count: int) -> list[Line]:
    return [line(Span(f"{count:,} repeats", style.MUTED, bold=True))] if count > 1 else []
