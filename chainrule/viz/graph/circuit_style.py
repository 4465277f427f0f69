"""The circuit style: each op is a gate, with the value above its wire and the gradient below."""

import re
from dataclasses import replace
from typing import Any

from ..._support.notation import shape_text
from ...autograd.explain.edges import Edge
from ...autograd.explain.printing import LEFT_OVER, gradient_meaning, value_text
from ...autograd.node import Node
from ...autograd.ops.operands import shape_of
from .. import style
from .captions import Captions
from .collapse.parts import constants
from .compose import Composer
from .scene import Box, Gate, Scene
from .text import Line, Span, line, shortened

LONGEST_SYMBOL = 24
#: Stands for every input while an op's expression is cut down to a symbol.
INPUT = "\N{WHITE CIRCLE}"
#: Each pattern is a whole expression. Where none fits, the order of the inputs matters.
SYMBOLS = [
    (r"○( \+ ○)+", "+"),
    (r"○·○", "×"),
    (r"−○", "×−1"),
    (r"○ ([+−]) ([^○ ]+)", r"\1\2"),
    (r"([^○ −]+) \+ ○", r"+\1"),
    (r"(−?[\d.]+(e−?\d+)?)·?○", r"×\1"),
    (r"○·([^○ ]+)", r"×\1"),
    (r"√○", "√"),
    (r"(\w+)\(○\)", r"\1"),
    (r"(max|min)\(○, ○\)", r"\1"),
    (r"○·[^ ]+( \+ [^ ]+)+( \+ … .*)?", "Σ"),
]


def as_circuit(scene: Scene, composer: Composer) -> None:
    """Turn the scene's single nodes into gates. Folds stay boxes."""
    captions, options = composer.captions, composer.options
    gates = {box: box.nodes[0] for box in scene.boxes if len(box.nodes) == 1 and not box.folded}
    gates = {box: node for box, node in gates.items() if box.place == "flow"}
    symbols = {box: _symbol(node, captions) for box, node in gates.items() if node.op}
    # A gate that is written out, such as "u − v", needs the names on its wires.
    named = {wire.source for wire in scene.wires if symbols.get(wire.target, "") is None}

    for box, node in gates.items():
        name = line(Span(box.name, bold=True))
        above = [line(_value(box, node, captions))]
        if node.op and not box.is_output and (box in named or (node.label and not options.brief)):
            above.insert(0, line(Span(box.name, style.MUTED)))
        below = _gradient(box, node, captions) if options.backward else []
        below += [row for row in box.lines if row.text.startswith(("⚠", "depth "))]
        if node.op:
            text = shortened(symbols[box] or captions.expression(node) or box.name, LONGEST_SYMBOL)
            box.gate = Gate(line(Span(text)), above, below, name if box.is_output else None)
        else:
            # A weight stands among the gates of the layer before, where a panel cannot reach it.
            box.gate, box.cluster = Gate(name, above, below), None

    for wire in scene.wires:
        if wire.source in gates or wire.target in gates:
            wire.above, wire.below, wire.thickness = [], [], 1.2
        if wire.edge and wire.source in gates and captions.uses[gates[wire.source]] > 1:
            wire.below = [line(_branch(wire.edge, Span("", style.DOWNSTREAM, wire), captions))]
        if wire.dashed and not wire.labelled:
            wire.above = [line(Span("†", style.MUTED, wire).reads(("dagger", wire.edge)))]
    if options.legend:
        forks = any(wire.source in gates and wire.below for wire in scene.wires)
        scene.legend = _legend(scene, composer, forks)


def _symbol(node: Node, captions: Captions) -> str | None:
    """The op without its inputs: × for a·b, +1 for a + 1, and exp for exp(a)."""
    operands = node._history().operands
    inputs = {position: INPUT for position, x in enumerate(operands) if isinstance(x, Node)}
    text = captions.filled_in(node, inputs)
    if constants(node) or ("·" in text and sum(bool(shape_of(x)) for x in operands) > 1):
        return None  # It takes a plain array, or it is a matrix product.
    for pattern, symbol in SYMBOLS:
        if match := re.fullmatch(pattern, text):
            return match.expand(symbol)
    return text.replace(INPUT, "x").replace(" ", "") if len(inputs) == 1 else None


def _value(box: Box, node: Node, captions: Captions) -> Span:
    value = captions.explanation.value(node)
    if shape := shape_of(value):
        text = f"shape {shape_text(shape)}"
    else:
        text = value_text(captions.explanation, node, captions.precision)
    span = Span(text, style.VALUE, ("value", box)).reads(("shown", node))
    return captions.blanks.apply(span, "value", node)


def _gradient_text(gradient: Any, captions: Captions) -> str:
    return captions.size(gradient) if shape_of(gradient) else captions.number(gradient)


def _gradient(box: Box, node: Node, captions: Captions) -> list[Line]:
    if (gradient := captions.explanation.gradient(node)) is None:
        return []
    span = Span(_gradient_text(gradient, captions), style.DOWNSTREAM, ("gradient", box))
    lines = [line(captions.blanks.apply(span.reads(("gradient", node)), "gradient", node))]
    if (leftover := captions.explanation.leftover(node)) is not None:
        text = f"{_gradient_text(leftover, captions)} {LEFT_OVER}"
        lines.append(line(Span(text, style.WARNING, span.cue)))
    return lines


def _branch(edge: Edge, like: Span, captions: Captions) -> Span:
    """The part of a gradient that comes back along one branch of a fork."""
    span = replace(like, text=_gradient_text(edge.downstream, captions))
    return captions.blanks.apply(span.reads(("downstream", edge)), "downstream", edge)


def _legend(scene: Scene, composer: Composer, forks: bool) -> list[Line]:
    entries = [line(Span("value", style.VALUE))]
    if composer.options.backward:
        output = composer.captions.name(composer.explanation.output)
        stored = composer.options.gradients == "stored"
        gradient = gradient_meaning(composer.explanation, output)
        entries.append(line(Span(f"under it, {gradient}", style.DOWNSTREAM)))
        if forks and not stored:
            entries.append(line(Span("at a fork, gradients add up", style.MUTED)))
    # What a fold or an array writes still needs its key.
    return entries + [entry for entry in scene.legend if entry.text.startswith("‖")]
