"""What is written in a node's box and along an edge. Every number comes from the explanation."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from ..._support.notation import number, one_line, shape_text, summary
from ...autograd.explain.explanation import Edge
from ...autograd.explain.symbols import ATOM, SIGNED, Symbol, write
from ...autograd.node import Node
from ...autograd.ops.operands import shape_of
from .. import style
from .blanks import Blanks
from .collapse.survey import LONGEST_NAME, Survey
from .scene import Box, Wire
from .text import Line, Span, line, shortened, wrapped

BOX_WIDTH, LABEL_WIDTH = 128, 128
LONGEST_FORMULA = 120
#: A gradient that adds up more edges than this is not written out term by term.
MOST_TERMS = 6
#: Larger arrays are summed up by their range, and larger gradients by their norm.
LARGEST_WRITTEN, MOST_COLUMNS, LONGEST_VECTOR = 16, 4, 6


def constants(node: Node) -> dict[int, Any]:
    """The plain arrays among a node's operands, by position."""
    operands = enumerate(node._history().operands)
    return {i: x for i, x in operands if isinstance(x, np.ndarray) and x.ndim}


def flattened(values: Sequence[Any]) -> Any:
    numbers = [value for value in values if type(value) is float]
    arrays = [np.ravel(value) for value in values if type(value) is not float]
    return np.concatenate([numbers, *arrays])


def norm(value: Any) -> float:
    """The Euclidean norm, even of gradients so small or large that their squares are not floats."""
    sizes = np.abs(np.ravel(value), dtype=float)
    largest = float(sizes.max(initial=0))
    return largest * float(np.linalg.norm(sizes / largest)) if 0 < largest < np.inf else largest


def muted(text: str, cue: Hashable = None) -> list[Line]:
    return wrapped(Span(text, style.MUTED, cue), BOX_WIDTH)


class Captions:
    def __init__(self, survey: Survey, digits: int, blanks: Blanks) -> None:
        self.explanation, self.uses = survey.explanation, survey.uses
        self.digits, self.blanks = digits, blanks
        #: Whether repeats are folded. Then h₁#1 stands for every h₁, and is written without #1.
        self.repeats = False

    def name(self, node: Node) -> str:
        name = self.explanation.name(node)
        first = self.repeats and name == one_line(f"{node.label}#1")
        return shortened(one_line(node.label) if first else name, LONGEST_NAME)

    def op_name(self, node: Node) -> str:
        return shortened(one_line(str(node.op)), LONGEST_NAME)

    def with_short_names(self, formula: str, node: Node) -> str:
        """A formula about `node`, with long labels cut down."""
        for named in (node, *node.inputs, self.explanation.output):
            long, short = self.explanation.name(named), self.name(named)
            if long != short and long in formula:
                formula = short.join(re.split(rf"{re.escape(long)}(?!\d)", formula))
        return shortened(formula, LONGEST_FORMULA)

    def expression(self, node: Node) -> str:
        return self.with_short_names(self.explanation.expression(node), node)

    def filled_in(self, node: Node, texts: Mapping[int, str]) -> str:
        """The node's expression, with these texts in place of the operands at their positions."""
        operands, seen, _, options = node._history()
        symbols: list[Any] = list(seen)
        for position, (operand, value) in enumerate(zip(operands, seen, strict=True)):
            if text := texts.get(position):
                symbols[position] = Symbol(text, value, SIGNED if "−" in text else ATOM)
            elif isinstance(operand, Node):
                symbols[position] = Symbol.named(self.name(operand), value)
        assert node.op is not None
        return shortened(write(node.op, symbols, options)[0], LONGEST_FORMULA)

    def heading(self, name: str, expression: str = "") -> list[Line]:
        """The name in bold, and how the node was made."""
        if not expression:
            return [line(Span(name, bold=True))]
        # Wrap with a placeholder of the same length, so that the name is never split.
        first, *rest = wrapped(Span(f"{'n' * len(name)} = {expression}"), BOX_WIDTH)
        return [line(Span(name, bold=True), Span(first.text[len(name) :])), *rest]

    def written(self, value: Any, like: Span, sign: str = "") -> list[Line]:
        """A number or a small array in full, styled `like` that span; nothing for a large array."""
        array = np.asarray(value)
        if array.ndim == 0:
            return [
                line(
                    replace(like, text=sign), replace(like, text=number(array.item(), self.digits))
                )
            ]
        if array.ndim > 2 or not 0 < array.size <= LARGEST_WRITTEN:
            return []
        rows = [
            [replace(like, text=number(x, self.digits)) for x in r] for r in np.atleast_2d(array)
        ]
        if array.ndim == 1 and array.size <= LONGEST_VECTOR:
            text = f"{sign}[{', '.join(cell.text for cell in rows[0])}]"
            return wrapped(replace(like, text=text), BOX_WIDTH)
        if array.shape[-1] > MOST_COLUMNS or len(rows) > LONGEST_VECTOR:
            return []
        rooms = [max(cell.width for cell in column) + 10 for column in zip(*rows, strict=True)]
        return [
            line(
                replace(like, text=sign.strip() * (index == 0), room=Span(sign).width),
                replace(like, text="["),
                *(replace(cell, room=room) for cell, room in zip(row, rooms, strict=True)),
                replace(like, text="]"),
                replace(like, text="", room=Span(sign).width),
            )
            for index, row in enumerate(rows)
        ]

    def _shown(self, value: Any, like: Span, sign: str, kind: str, node: Node | None) -> list[Line]:
        """`written`, or on a worksheet one blank for the whole of it."""
        if self.blanks.has(kind, node):
            blank = self.blanks.apply(replace(like, text=summary(value, self.digits)), kind, node)
            return [line(replace(like, text=sign), blank)]
        return self.written(value, like, sign)

    def range(self, value: Any) -> str:
        if not np.size(value):
            return "empty"
        low, high = (number(end, self.digits) for end in (np.min(value), np.max(value)))
        return f"all {low}" if np.min(value) == np.max(value) else f"{low} to {high}"

    def size(self, gradient: Any, sign: str = "∇") -> str:
        return f"‖{sign}‖ {number(norm(gradient), self.digits)}"

    def brief(self, gradient: Any) -> str:
        """A gradient in a few characters."""
        return self.size(gradient) if shape_of(gradient) else f"∇ {number(gradient, self.digits)}"

    def values(self, value: Any, box: Box, node: Node | None = None) -> list[Line]:
        shape = muted(f"shape {shape_text(shape_of(value))}") if shape_of(value) else []
        like = Span(self.range(value), style.VALUE, ("value", box))
        return shape + (self._shown(value, like, "", "value", node) or [line(like)])

    def gradient(self, node: Node, box: Box, wires: Sequence[Wire]) -> list[Line]:
        """A node's gradient. Where the node fans out over `wires`, it is written as their sum."""
        gradient, cue, uses = self.explanation.gradient(node), ("gradient", box), self.uses[node]
        if gradient is None:
            return []

        def span(text: str, cue: Hashable = cue) -> Span:
            return Span(text, style.DOWNSTREAM, cue)

        total = self._shown(gradient, span(""), "∇ ", "gradient", node)
        total = total or [line(span(self.size(gradient)))]
        if uses < 2:
            return total

        sent = [(wire, wire.edge) for wire in wires if wire.edge]
        if len(sent) == uses <= MOST_TERMS and not shape_of(gradient):
            terms: list[list[Span]] = []
            for wire, edge in sent:
                term = span(number(edge.downstream, self.digits), wire)
                term = self.blanks.apply(term, "downstream", edge)
                joint = " + " if terms else "∇ "
                if terms and term.text.startswith("−") and not term.framed:
                    joint, term = " − ", replace(term, text=term.text[1:])
                terms.append([span(joint, wire), term])
            return _filled([*terms, [span(" = "), total[0].spans[-1]]])

        if len(sent) == uses and not self.blanks:
            with np.errstate(all="ignore"):
                so_far = map(self.brief, accumulate(edge.downstream for _, edge in sent))
                drafts = [span(f"{x} …", wire) for wire, x in zip(wires, so_far, strict=True)]
            total[0] = replace(total[0], drafts=drafts[:-1])
        return [*total, *muted(f"sum of {uses:,} edges", cue)]

    def formula(self, edge: Edge) -> str:
        return self.with_short_names(edge.formula, edge.output)

    def rule(self, edge: Edge, wire: Wire) -> list[Line]:
        formula = self.formula(edge)
        if self.blanks.has("formula", edge):
            left, _, right = formula.partition("= ")
            answer = self.blanks.apply(Span(right, style.LOCAL, wire), "formula", edge)
            return [line(Span(f"{left}= ", style.LOCAL, wire), answer)]
        return wrapped(Span(formula, style.LOCAL, wire), LABEL_WIDTH)

    def working(self, edge: Edge, wire: Wire) -> list[Line]:
        """Upstream × local = downstream for numbers, and the shapes that meet for arrays."""

        def factor(kind: str, colour: str) -> Span:
            text = number(getattr(edge, kind), self.digits)
            return self.blanks.apply(Span(text, colour, wire), kind, edge)

        if is_product(edge):
            upstream, local = factor("upstream", style.UPSTREAM), factor("local", style.LOCAL)
            result = line(
                Span("= ", style.DOWNSTREAM, wire), factor("downstream", style.DOWNSTREAM)
            )
            return [line(upstream, Span(" × ", cue=wire), local), result]
        if shape_of(edge.downstream):
            outcome = Span(_bracketed(edge.downstream), style.DOWNSTREAM, wire)
        else:
            outcome = factor("downstream", style.DOWNSTREAM)
        shapes = [
            [Span(f"{name} {shape}", style.UPSTREAM if index == 0 else style.LOCAL, wire)]
            for index, (name, shape) in enumerate(self.shapes(edge))
        ]
        for spans in shapes[:-1]:
            spans.append(Span(", ", cue=wire))
        return _filled([*shapes, [Span(" → ", style.DOWNSTREAM, wire), outcome]], 1.2 * LABEL_WIDTH)

    def shapes(self, edge: Edge) -> list[tuple[str, str]]:
        """The shape of the upstream gradient G, and of each array that the edge's rule names."""
        node, rule = edge.output, edge.formula.partition("= ")[2]
        arrays = {self.explanation.name(x): x for x in (*node.inputs, node)}
        arrays |= {self.explanation.constant_name(node, i): x for i, x in constants(node).items()}
        named = [
            (shortened(name, LONGEST_NAME), _bracketed(array))
            for name, array in arrays.items()
            if name in rule
            and shape_of(array)
            and re.search(rf"(?<![^\Wᵀ]){re.escape(name)}(?![^\Wᵀ²])", rule)
        ]
        return [("G", _bracketed(edge.upstream)), *named]

    def jacobian(self, edge: Edge, wire: Wire) -> list[Line]:
        """The local Jacobian of an array op: its formula if it has one, its numbers if few."""
        rows, columns = np.size(edge.upstream), np.size(edge.downstream)
        text = edge.jacobian_formula or f"Jacobian {rows}×{columns}"
        lines = wrapped(
            Span(self.with_short_names(text, edge.output), style.LOCAL, wire), LABEL_WIDTH
        )
        if rows * columns <= LARGEST_WRITTEN:
            lines += self.written(edge.jacobian(), Span("", style.LOCAL, wire))
        return lines


def is_product(edge: Edge) -> bool:
    """Whether the edge is one number times another."""
    return edge.local is not None and not shape_of(edge.upstream)


def _bracketed(array: Any) -> str:
    return f"({shape_text(shape_of(array))})"


def _filled(pieces: Iterable[list[Span]], width: float = BOX_WIDTH) -> list[Line]:
    """Runs of spans, as many to a line as fit."""
    lines: list[Line] = []
    for piece in pieces:
        if lines and lines[-1].width + line(*piece).width <= width:
            lines[-1] = line(*lines[-1].spans, *piece)
        else:
            lines.append(line(replace(piece[0], text=piece[0].text.lstrip()), *piece[1:]))
    return lines
