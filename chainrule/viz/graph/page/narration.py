"""The steps of the two passes, each with a sentence that describes it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ...._support.notation import SMALL_ARRAY, shape_text, sum_text
from ....autograd.explain.edges import Edge
from ....autograd.explain.formulas import nabla
from ....autograd.explain.printing import CONVENTIONS, LEFT_OVER, gradient_name, value_text
from ....autograd.node import Node
from ....autograd.ops.operands import shape_of
from ... import style
from ..captions import Captions, is_product, norm
from ..compose import backward_order
from ..scene import Box, Scene, Wire
from ..text import Reading, Span, counted
from . import working

MOST_LISTED = 6
#: The cue of a span that would give a result away.
SECRET = "secret"


@dataclass
class Moment:
    """One step. Its results are the spans that are bold and coloured, and its boxes light up.

    A derivative is a span of its own, so that the page can keep it on one line.
    """

    phase: Literal["start", "forward", "backward", "done"]
    sentence: list[Span]
    cues: list[Hashable] = field(default_factory=list)
    boxes: Sequence[Box] = ()
    wires: Sequence[Wire] = ()

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.sentence)

    def __repr__(self) -> str:
        return self.text


class Narrator:
    def __init__(self, scene: Scene, captions: Captions) -> None:
        self.scene, self.captions, self.explanation = scene, captions, captions.explanation
        self.entering: dict[Box, list[Wire]] = defaultdict(list)
        for wire in scene.wires:
            self.entering[wire.target].append(wire)
        #: What has reached each node so far: the number of edges, and their sum.
        self._arrived: dict[Node, tuple[int, Any]] = {}

    def steps(self, backward: bool) -> list[Moment]:
        boxes = [box for box in self.scene.boxes if box.place != "below"]
        given = [box for box in boxes if not any(node.op for node in box.nodes)]
        steps = [self._start(given)]
        steps += [self._forward(box) for box in boxes if box not in given]
        if backward and any(map(self._has_gradient, self.scene.boxes)):
            steps += self._backward()
            steps.append(self._done(given))
        return steps

    def _start(self, given: Sequence[Box]) -> Moment:
        known = [Span(", and nothing is computed yet")]
        if 0 < len(given) <= MOST_LISTED and all(map(_is_one_number, given)):
            known = _listed([self._given(box) for box in given])
        shown = [*given, *(box for box in self.scene.boxes if box.place == "below")]
        sentence = [Span("The inputs are given"), *known, Span(".")]
        return Moment("start", sentence, [("value", box) for box in shown])

    def _given(self, box: Box) -> list[Span]:
        text = value_text(self.explanation, box.nodes[0], self.captions.precision)
        return [Span(f"{box.name} = "), Span(text).reads(("shown", box.nodes[0]))]

    def _forward(self, box: Box) -> Moment:
        if box.folded:
            sentence = [Span("Compute "), Span(box.name, bold=True)]
            sentence.append(Span(f", which folds {counted(len(box.nodes), 'node')}: "))
            sentence += [*_written(box, ("value", box), style.VALUE), Span(".")]
        else:
            node = box.nodes[0]
            (_, seen, output, _), expression = node._history(), self.captions.expression(node)
            if inner := box.nodes[1:]:  # The product in x·W + b.
                added = zip(node._history().operands, seen, strict=True)
                seen = [
                    *(value for product in inner for value in product._history().seen),
                    *(value for x, value in added if not any(x is product for product in inner)),
                ]
            if any(map(shape_of, seen)):
                shapes = [shape_text(shape_of(value)) for value in seen if shape_of(value)]
                text = f" from shape{'s' * (len(shapes) > 1)} {', '.join(shapes[:MOST_LISTED])}"
                put_in = Span(text + (", …: " if len(shapes) > MOST_LISTED else ": "))
            elif shape_of(output):
                put_in = Span(" = ")
            else:
                put_in = working.forward(node, self.captions)
            result = Span(self._text(self._value(box)), style.VALUE, bold=True)
            sentence = [
                Span("Compute "),
                Span(box.name, bold=True),
                Span(f" = {expression}" * bool(expression)),
                put_in,
                result.reads(("value", node)),
                Span("."),
            ]
        return Moment("forward", sentence, [("value", box)], [box], self.entering[box])

    def _backward(self) -> Iterator[Moment]:
        wires = backward_order(list(filter(self._carries_gradient, self.scene.wires)))
        last_to = {wire.source: wire for wire in wires}
        entered = {wire.target for wire in wires}
        groups: dict[Box, dict[Wire | None, list[Wire]]] = defaultdict(dict)
        for wire in wires:  # Wires that do not stand for one edge each are taken together.
            groups[wire.target].setdefault(wire if wire.edge else None, []).append(wire)

        for box in filter(self._has_gradient, reversed(self.scene.boxes)):
            if box not in last_to:
                yield self._arrival(box)
            if box not in entered and _written(box, ("parameters", box), style.DOWNSTREAM):
                groups[box][None] = []
            for first, group in groups[box].items():
                sentence = (
                    self._edge(first.edge) if first and first.edge else self._fold(box, group)
                )
                cues: list[Hashable] = [*group, ("parameters", box)]
                cues += [("gradient", w.source) for w in group if last_to[w.source] is w]
                yield Moment("backward", sentence, cues, [first.source if first else box], group)

    def _arrival(self, box: Box) -> Moment:
        """Where the gradient enters the picture."""
        output = self.explanation.output
        if box.is_output:
            seed = ", with the seed" if self.explanation.is_seeded else ":"
            sentence = [Span(f"The backward pass starts at the output{seed} ")]
            sentence += [*self._named(output), self._result(self.explanation.gradient(output))]
        else:
            opening = (
                "The stored gradient of" if self.explanation.stored else "The gradient reaches"
            )
            sentence = [Span(f"{opening} {box.name}: ")]
            sentence += _written(box, ("gradient", box), style.DOWNSTREAM)
        return Moment("backward", [*sentence, Span(".")], [("gradient", box)], [box])

    def _edge(self, edge: Edge) -> list[Span]:
        name, chain = self.captions.name, ("chain", edge)
        left, sign, right = (
            self.captions.with_short_names(x, edge.output) for x in edge.rule_parts
        )
        rule = Span(f" {sign} {right}", style.LOCAL)
        if is_product(edge):
            rule = working.local(edge, self.captions)
        sentence = [
            Span(f"From {name(edge.output)} back to {name(edge.input)}: "),
            Span(left, style.LOCAL),
            replace(rule, cue=SECRET),
        ]
        if is_product(edge):
            product = self.captions.precision.product([edge.upstream, edge.local], edge.downstream)
            sentence += [
                Span(", so "),
                Span("upstream ", style.UPSTREAM),
                Span(product.operands[0], style.UPSTREAM).reads(("term", chain, 0)),
                Span(" × "),
                Span("local ", style.LOCAL),
                Span(product.operands[1], style.LOCAL, bold=True).reads(("term", chain, 1)),
                Span(f" {product.sign} ").reads(" ", ("sign", chain), " "),
            ]
        else:
            sentence += [
                Span(", with "),
                Span(nabla(name(edge.output)), style.UPSTREAM),
                Span(f" = {self._gradient_text(edge.upstream)}", style.UPSTREAM),
                Span(", gives "),
            ]
        sentence.append(self._result(edge.downstream, ("downstream", edge)))
        meaning = f" ({CONVENTIONS[edge.convention]})" if edge.convention else ""
        sentence.append(Span(meaning).reads(("meaning", edge)))
        return [*sentence, *self._adding_up(edge), Span(".")]

    @np.errstate(all="ignore")
    def _adding_up(self, edge: Edge) -> list[Span]:
        uses, derivative = self.captions.uses[edge.input], Span(self._derivative(edge.input))
        leftover = self.explanation.leftover(edge.input)
        count, before = self._arrived.get(edge.input, (0, 0.0 if leftover is None else leftover))
        self._arrived[edge.input] = count + 1, before + edge.downstream
        if uses == 1 and leftover is None:
            return [Span(", which is "), derivative]
        drawn = sum(1 for w in self.scene.wires if w.edge and w.edge.input is edge.input)
        if drawn < (
            len(self.explanation.edges_to(edge.input)) if self.explanation.stored else uses
        ):
            return [Span(f", one of the {uses:,} parts of "), derivative]
        if count == 0 and leftover is None:
            return [Span(f", the first of {uses:,} parts of "), derivative]
        final = count + 1 == uses
        total = self.explanation.gradient(edge.input) if final else before + edge.downstream
        where = LEFT_OVER if count == 0 else "already there"
        making = [Span(f" {where} to make "), *self._named(edge.input) * final]
        earlier = "so_far", edge.input, count
        now = ("gradient", edge.input) if final else ("so_far", edge.input, count + 1)
        if shape_of(before):
            spans = [Span(", which adds to what is"), *making]
        else:
            parts, sign, _, extra = self.captions.precision.sum([before, edge.downstream], total)
            line = "sum", now, earlier, ("downstream", edge)
            spans = [Span(", which adds to the "), Span(parts[0]).reads(("term", line, 0)), *making]
            # The sum is written out where the rounded numbers do not quite add up.
            inexact = f"{sum_text(parts)} {sign} " if extra or sign != "=" else ""
            spans.append(Span(inexact, cue=SECRET).reads(("inexact", line)))
        return [*spans, self._result(total, now), Span("" if final else " so far")]

    def _fold(self, box: Box, wires: Sequence[Wire]) -> list[Span]:
        names = [wire.source.name for wire in wires]
        onward = ", ".join(names) if len(names) <= 3 else f"its {len(names)} inputs"
        text = f"The gradient flows back through {box.name}{f' to {onward}' * bool(wires)}"
        if parameters := _written(box, ("parameters", box), style.DOWNSTREAM):
            return [Span(f"{text}, and its parameters get "), *parameters, Span(".")]
        return [Span(f"{text}.")]

    def _done(self, given: Sequence[Box]) -> Moment:
        leaves = [box for box in given if self._has_gradient(box)]
        known = []
        if len(leaves) <= MOST_LISTED and all(map(_is_one_number, leaves)):
            for node in (box.nodes[0] for box in leaves):
                gradient = Span(self._text(self.explanation.gradient(node)))
                known.append([*self._named(node), gradient.reads(("gradient", node))])
        opening = (
            "That is what .grad holds" if self.explanation.stored else "Every gradient is known"
        )
        return Moment("done", [Span(opening), *_listed(known), Span(".")])

    def _carries_gradient(self, wire: Wire) -> bool:
        if self.explanation.stored and not wire.edge:  # It may not have been taken yet.
            edges = (e for node in wire.target.nodes for e in self.explanation.edges_from(node))
            if set(wire.source.nodes).isdisjoint(edge.input for edge in edges):
                return False
        return self._has_gradient(wire.source)

    def _has_gradient(self, box: Box) -> bool:
        return any(self.explanation.gradient(node) is not None for node in box.nodes)

    def _value(self, box: Box) -> Any:
        return self.explanation.value(box.nodes[0])

    def _derivative(self, node: Node) -> str:
        return gradient_name(self.explanation, node, self.captions.name)

    def _named(self, node: Node) -> list[Span]:
        return [Span(self._derivative(node)), Span(" = ")]

    def _result(self, gradient: Any, *reading: object) -> Span:
        return Span(self._gradient_text(gradient), style.DOWNSTREAM, bold=True, reading=reading)

    def _text(self, value: Any) -> str:
        return self.captions.number(value)

    def _gradient_text(self, gradient: Any) -> str:
        if np.size(gradient) <= SMALL_ARRAY:
            return self._text(gradient)
        size = self._text(norm(gradient))
        return f"{shape_text(shape_of(gradient))} of norm {size}"


def _is_one_number(box: Box) -> bool:
    return len(box.nodes) == 1 and not shape_of(box.nodes[0])


def _listed(items: Sequence[list[Span]]) -> list[Span]:
    return [span for i, item in enumerate(items) for span in (Span(", " if i else ": "), *item)]


def _written(box: Box, cue: Hashable, colour: str) -> list[Span]:
    """What a cue reveals in a box, for a sentence to repeat."""
    spans = [s for row in box.lines for s in row.spans if s.cue == cue and s.colour == colour]
    text = " ".join(" ".join(span.text for span in spans).split())
    spans = [span for span in spans if span.text.strip()]
    parts = (part for span in spans for part in (" ", *(span.reading or [span.text.strip()])))
    reading: Reading = tuple(parts)[1:]
    return [Span(text, colour, bold=True, reading=reading)] if text else []
