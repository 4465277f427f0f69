"""What is written in a node's box and along an edge. Every number comes from the explanation."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from ..._support.notation import one_line, shape_text
from ...autograd.explain.edges import Edge
from ...autograd.explain.formulas import filled_in, is_named_by_expression
from ...autograd.explain.printing import LEFT_OVER, MOST_TERMS, is_partial, value_text
from ...autograd.explain.printing import is_product as is_product
from ...autograd.explain.rounding import Equation, Precision
from ...autograd.node import Node
from ...autograd.ops.operands import shape_of
from .. import style
from .blanks import Blanks
from .collapse.survey import LONGEST_NAME, Survey
from .scene import Box, Wire
from .text import Line, Reading, Span, line, shortened, wrapped

BOX_WIDTH, LABEL_WIDTH = 128, 128
LONGEST_FORMULA = 120
#: Larger arrays are summed up by their range, and larger gradients by their norm.
LARGEST_WRITTEN, MOST_COLUMNS, LONGEST_VECTOR = 16, 4, 6


def flattened(values: Sequence[Any]) -> Any:
    numbers = [value for value in values if type(value) is float]
    arrays = [np.ravel(value) for value in values if type(value) is not float]
    return np.concatenate([numbers, *arrays])


def norm(value: Any) -> float:
    """The Euclidean norm, even of gradients so small or large that their squares are not floats."""
    sizes = np.abs(np.ravel(value), dtype=float)
    largest = float(sizes.max(initial=0))
    return largest * float(np.linalg.norm(sizes / largest)) if 0 < largest < np.inf else largest


def brief_reading(nodes: list[Node]) -> Reading:
    """What `Captions.brief` writes for the gradients of these Values."""
    return ("∇ ", ("gradient", nodes[0])) if len(nodes) == 1 else ("‖∇‖ ", ("norm", nodes))


def muted(text: str, cue: Hashable = None) -> list[Line]:
    return wrapped(Span(text, style.MUTED, cue), BOX_WIDTH)


class Captions:
    def __init__(
        self, survey: Survey, digits: int, blanks: Blanks, decimals: int | None = None
    ) -> None:
        self.explanation, self.uses = survey.explanation, survey.uses
        self.precision, self.blanks = Precision(digits, decimals), blanks
        #: Whether repeats are folded. Then h₁#1 stands for every h₁, and is written without #1.
        self.repeats = False
        #: The most entries of a value or gradient to write out. Beside a heat map, it is fewer.
        self.most_entries = LARGEST_WRITTEN
        #: The expressions of boxes that hold more than one op, such as x·W + b.
        self.joined: dict[Node, str] = {}

    def number(self, value: Any) -> str:
        """A number or a small array, rounded as the user asked."""
        return self.precision.text(value)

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
        """How the node was made. It is empty for a leaf, and where the name says the same."""
        if len(node.label) <= LONGEST_NAME and is_named_by_expression(self.explanation, node):
            return ""
        text = self.joined.get(node) or self.explanation.expression(node)
        return self.with_short_names(text, node)

    def filled_in(self, node: Node, texts: Mapping[int, str]) -> str:
        """The node's expression, with these texts in place of the operands at their positions."""
        return shortened(filled_in(node, texts, self.name), LONGEST_FORMULA)

    def heading(self, name: str, expression: str = "", width: float = BOX_WIDTH) -> list[Line]:
        """The name in bold, and how the node was made."""
        if not expression:
            return [line(Span(name, bold=True))]
        # Wrap with a placeholder of the same length, so that the name is never split.
        first, *rest = wrapped(Span(f"{'n' * len(name)} = {expression}"), width)
        return [line(Span(name, bold=True), Span(first.text[len(name) :])), *rest]

    def written(self, value: Any, like: Span, sign: str = "") -> list[Line]:
        """A number or a small array in full, styled `like` that span; nothing for a large array."""
        array = np.asarray(value)
        if array.ndim == 0:
            return [
                line(replace(like, text=sign, reading=()), replace(like, text=self.number(value)))
            ]
        if array.ndim > 2 or not 0 < array.size <= LARGEST_WRITTEN:
            return []
        rows = [[replace(like, text=self.number(x)) for x in r] for r in np.atleast_2d(array)]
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
            blank = self.blanks.apply(replace(like, text=self.number(value)), kind, node)
            return [line(replace(like, text=sign), blank)]
        return self.written(value, like, sign) if np.size(value) <= self.most_entries else []

    def range(self, value: Any) -> str:
        if not np.size(value):
            return "empty"
        low, high = (self.number(end) for end in (np.min(value), np.max(value)))
        return f"all {low}" if np.min(value) == np.max(value) else f"{low} to {high}"

    def size(self, gradient: Any, sign: str = "∇") -> str:
        return f"‖{sign}‖ {self.number(norm(gradient))}"

    def brief(self, gradient: Any) -> str:
        """A gradient in a few characters."""
        return self.size(gradient) if shape_of(gradient) else f"∇ {self.number(gradient)}"

    def folded_value(self, node: Node, box: Box) -> list[Line]:
        """The value of the one node that comes out of a fold."""
        *shape, last = self.values(self.explanation.value(node), box)
        return [*shape, line(*last.spans[:-1], last.spans[-1].reads(("value", node)))]

    def values(self, value: Any, box: Box, node: Node | None = None) -> list[Line]:
        shape = muted(f"shape {shape_text(shape_of(value))}") if shape_of(value) else []
        like = Span(self.range(value), style.VALUE, ("value", box))
        if node is not None and not shape:
            text = value_text(self.explanation, node, self.precision)
            shown = replace(like, text=text).reads(("shown", node))
            return [line(self.blanks.apply(shown, "value", node))]
        return shape + (self._shown(value, like, "", "value", node) or [line(like)])

    def gradient(self, node: Node, box: Box, wires: Sequence[Wire]) -> list[Line]:
        """A node's gradient. Where the node fans out over `wires`, it is written as their sum."""
        gradient, cue, uses = self.explanation.gradient(node), ("gradient", box), self.uses[node]
        if gradient is None:
            return []

        def span(text: str, cue: Hashable = cue) -> Span:
            return Span(text, style.DOWNSTREAM, cue)

        total = self._shown(gradient, span("").reads(("gradient", node)), "∇ ", "gradient", node)
        total = total or [line(span(self.size(gradient)))]
        leftover = self.explanation.leftover(node)
        if uses < 2 and leftover is None:
            return total

        sent = [(wire, wire.edge) for wire in wires if wire.edge]
        arrived = len(self.explanation.edges_to(node)) if self.explanation.stored else uses
        partial = muted(f"{arrived:,} of {uses:,} edges so far", cue) * is_partial(
            self.explanation, node
        )
        stale = Span(f" {LEFT_OVER}", style.WARNING, cue)
        if not arrived:
            return [*total, line(replace(stale, text=f"all {LEFT_OVER}"))]
        if arrived == 1 and leftover is None:
            return total + partial

        if len(sent) == arrived <= MOST_TERMS and not shape_of(gradient):
            parts = [edge.downstream for _, edge in sent] + ([] if leftover is None else [leftover])
            equation = self.precision.sum(parts, gradient)
            whole = ("sum", ("gradient", node), *(("downstream", edge) for _, edge in sent))
            terms = [
                self.blanks.apply(span(text, wire).reads(("term", whole, i)), "downstream", edge)
                for i, (text, (wire, edge)) in enumerate(zip(equation.operands, sent, strict=False))
            ]
            if leftover is not None:
                terms.append(replace(stale, text=equation.operands[-1] + stale.text))
            result = total[0].spans[-1]
            pieces = [[span("∇ ", terms[0].cue), terms[0]]]
            pieces += [_added(term, whole, i) for i, term in enumerate(terms[1:], 1)]
            sign = span(f" {_sign(equation, [*terms, result])} ").reads(("sign", whole))
            return _filled([*pieces, [sign, result]]) + partial

        if len(sent) == arrived and not self.blanks:
            with np.errstate(all="ignore"):
                so_far = map(self.brief, accumulate(edge.downstream for _, edge in sent))
                drafts = [
                    span(f"{x} …", wire).reads("∇ ", ("so_far", node, count), " …")
                    for count, ((wire, _), x) in enumerate(zip(sent, so_far, strict=True), 1)
                ]
            total[0] = replace(total[0], drafts=drafts[:-1])
        total += partial or muted(f"sum of {uses:,} edges", cue) * (uses > 1)
        if leftover is not None:
            amount = self.size(leftover) if shape_of(leftover) else self.number(leftover)
            total.append(line(replace(stale, text=f"with {amount}{stale.text}")))
        return total

    def formula(self, edge: Edge) -> str:
        return self.with_short_names(edge.rule, edge.output)

    def rule(self, edge: Edge, wire: Wire) -> list[Line]:
        if self.blanks.has("formula", edge):
            left, sign, right = (
                self.with_short_names(part, edge.output) for part in edge.rule_parts
            )
            answer = self.blanks.apply(Span(right, style.LOCAL, wire), "formula", edge)
            question = Span(f"{left} {sign} ", style.LOCAL, wire)
            return _filled([[question], [answer]], LABEL_WIDTH if "(" in left else math.inf)
        return wrapped(Span(self.formula(edge), style.LOCAL, wire), LABEL_WIDTH)

    def working(self, edge: Edge, wire: Wire) -> list[Line]:
        """Upstream × local = downstream for numbers. For an array, the rule says it all."""

        def factor(kind: str, text: str, colour: str, part: Reading) -> Span:
            return self.blanks.apply(Span(text, colour, wire).reads(part), kind, edge)

        if shape_of(edge.downstream):
            return []
        chain, sent = ("chain", edge), self.number(edge.downstream)
        result = factor("downstream", sent, style.DOWNSTREAM, ("downstream", edge))
        if not is_product(edge):
            return [line(Span("= ", style.DOWNSTREAM, wire), result)]
        equation = self.precision.product([edge.upstream, edge.local], edge.downstream)
        upstream = factor("upstream", equation.operands[0], style.UPSTREAM, ("term", chain, 0))
        local = factor("local", equation.operands[1], style.LOCAL, ("term", chain, 1))
        sign = Span(f"{_sign(equation, [upstream, local, result])} ", style.DOWNSTREAM, wire)
        return [
            line(upstream, Span(" × ", cue=wire), local),
            line(sign.reads(("sign", chain)), result),
        ]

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


def _sign(equation: Equation, numbers: Sequence[Span]) -> str:
    """The equation's sign. Beside an empty blank it is "=", which gives nothing away."""
    return equation.sign if all(span.text for span in numbers) else "="


def _added(term: Span, whole: Reading, index: int) -> list[Span]:
    """A later term of a sum, with the sign before it."""
    minus = term.text.startswith("−") and not term.framed
    sign = Span(" − " if minus else " + ", style.DOWNSTREAM, term.cue)
    size = replace(term, text=term.text[minus:])
    return [sign.reads(("plus", whole, index)), size.reads(("size", whole, index))]


def _filled(pieces: Iterable[list[Span]], width: float = BOX_WIDTH) -> list[Line]:
    """Runs of spans, as many to a line as fit."""
    lines: list[Line] = []
    for piece in pieces:
        if lines and lines[-1].width + line(*piece).width <= width:
            lines[-1] = line(*lines[-1].spans, *piece)
        else:
            lines.append(line(replace(piece[0], text=piece[0].text.lstrip()), *piece[1:]))
    return lines
