"""The steps of the two passes, each with a sentence that describes it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ...._support.notation import SMALL_ARRAY, number, shape_text, summary
from ....autograd.explain.explanation import Edge
from ....autograd.explain.printing import CONVENTIONS
from ....autograd.node import Node
from ....autograd.ops.operands import shape_of
from ... import style
from ..captions import Captions, is_product, norm
from ..compose import backward_order
from ..scene import Box, Scene, Wire
from ..text import Span, counted

MOST_LISTED = 6


@dataclass
class Moment:
    """One step. Its results are the spans in the colour of a value or of a downstream gradient."""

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
        given = [box for box in self.scene.boxes if not any(node.op for node in box.nodes)]
        steps = [self._start(given)]
        steps += [self._forward(box) for box in self.scene.boxes if box not in given]
        if backward and any(map(self._has_gradient, self.scene.boxes)):
            steps += self._backward()
            steps.append(self._done(given))
        return steps

    def _start(self, given: Sequence[Box]) -> Moment:
        known = [f"{b.name} = {self._text(self._value(b))}" for b in given if _is_one_number(b)]
        few = 0 < len(known) == len(given) <= MOST_LISTED
        text = f": {', '.join(known)}." if few else ", and nothing is computed yet."
        return Moment("start", [Span(f"The inputs are given{text}")], [("value", b) for b in given])

    def _forward(self, box: Box) -> Moment:
        if box.folded:
            sentence = [Span("Compute "), Span(box.name, bold=True)]
            sentence.append(Span(f", which folds {counted(len(box.nodes), 'node')}: "))
            sentence += [*_written(box, ("value", box), style.VALUE), Span(".")]
        else:
            node = box.nodes[0]
            (operands, seen, _, _), expression = node._history(), self.captions.expression(node)
            if any(map(shape_of, seen)):
                shapes = [shape_text(shape_of(value)) for value in seen if shape_of(value)]
                put_in = f" from shape{'s' * (len(shapes) > 1)} {', '.join(shapes[:MOST_LISTED])}"
                put_in += ", …: " if len(shapes) > MOST_LISTED else ": "
            else:
                texts = {
                    i: self._text(seen[i]) for i, x in enumerate(operands) if isinstance(x, Node)
                }
                put_in = f" = {self.captions.filled_in(node, texts)} = "
            result = Span(self._text(self._value(box)), style.VALUE, bold=True)
            sentence = [
                Span("Compute "),
                Span(box.name, bold=True),
                Span(f" = {expression}{put_in}"),
                result,
                Span("."),
            ]
        return Moment("forward", sentence, [("value", box)], [box], self.entering[box])

    def _backward(self) -> Iterator[Moment]:
        wires = backward_order([w for w in self.scene.wires if self._has_gradient(w.source)])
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
                yield Moment("backward", sentence, cues, [w.source for w in group] or [box], group)

    def _arrival(self, box: Box) -> Moment:
        """Where the gradient enters the picture."""
        output = self.explanation.output
        if box.is_output:
            gradient = self._gradient_text(self.explanation.gradient(output))
            opening = f"The backward pass starts at the output: {self._derivative(output)} = "
            sentence = [Span(opening), Span(gradient, style.DOWNSTREAM, bold=True)]
        else:
            sentence = [Span(f"The gradient reaches {box.name}: ")]
            sentence += _written(box, ("gradient", box), style.DOWNSTREAM)
        return Moment("backward", [*sentence, Span(".")], [("gradient", box)], [box])

    def _edge(self, edge: Edge) -> list[Span]:
        name = self.captions.name
        rule = self.captions.formula(edge)
        sentence = [
            Span(f"From {name(edge.output)} back to {name(edge.input)}: "),
            Span(rule, style.LOCAL),
        ]
        if is_product(edge):
            sentence += [
                Span(", so "),
                Span(f"upstream {self._text(edge.upstream)}", style.UPSTREAM),
                Span(" × "),
                Span(f"local {self._text(edge.local)}", style.LOCAL),
                Span(" = "),
            ]
        else:
            upstream = Span(f"G = {self._gradient_text(edge.upstream)}", style.UPSTREAM)
            sentence += [Span(", with "), upstream, Span(", gives ")]
        sentence.append(Span(self._gradient_text(edge.downstream), style.DOWNSTREAM, bold=True))
        if edge.convention:
            sentence.append(Span(f" ({CONVENTIONS[edge.convention]})"))
        return [*sentence, *self._adding_up(edge), Span(".")]

    @np.errstate(all="ignore")
    def _adding_up(self, edge: Edge) -> list[Span]:
        uses, derivative = self.captions.uses[edge.input], self._derivative(edge.input)
        count, before = self._arrived.get(edge.input, (0, 0.0))
        self._arrived[edge.input] = count + 1, before + edge.downstream
        if uses == 1:
            return [Span(f", which is {derivative}")]
        drawn = sum(1 for w in self.scene.wires if w.edge and w.edge.input is edge.input)
        if drawn < uses:
            return [Span(f", one of the {uses:,} parts of {derivative}")]
        if count == 0:
            return [Span(f", the first of {uses:,} parts of {derivative}")]
        final = count + 1 == uses
        total = self.explanation.gradient(edge.input) if final else before + edge.downstream
        there = "what is" if shape_of(before) else f"the {self._text(before)}"
        return [
            Span(f", which adds to {there} already there to make {f'{derivative} = ' * final}"),
            Span(self._gradient_text(total), style.DOWNSTREAM, bold=True),
            Span("" if final else " so far"),
        ]

    def _fold(self, box: Box, wires: Sequence[Wire]) -> list[Span]:
        names = [wire.source.name for wire in wires]
        onward = ", ".join(names) if len(names) <= 3 else f"its {len(names)} inputs"
        text = f"The gradient flows back through {box.name}{f' to {onward}' * bool(wires)}"
        if parameters := _written(box, ("parameters", box), style.DOWNSTREAM):
            return [Span(f"{text}, and its parameters get "), *parameters, Span(".")]
        return [Span(f"{text}.")]

    def _done(self, given: Sequence[Box]) -> Moment:
        leaves = [box for box in given if self._has_gradient(box)]
        text = "."
        if 0 < len(leaves) <= MOST_LISTED and all(map(_is_one_number, leaves)):
            gradients = ((box.nodes[0], self.explanation.gradient(box.nodes[0])) for box in leaves)
            text = (
                f": {', '.join(f'{self._derivative(n)} = {self._text(g)}' for n, g in gradients)}."
            )
        return Moment("done", [Span(f"Every gradient is known{text}")])

    def _has_gradient(self, box: Box) -> bool:
        return any(self.explanation.gradient(node) is not None for node in box.nodes)

    def _value(self, box: Box) -> Any:
        return self.explanation.value(box.nodes[0])

    def _derivative(self, node: Node) -> str:
        return f"∂{self.captions.name(self.explanation.output)}/∂{self.captions.name(node)}"

    def _text(self, value: Any) -> str:
        return summary(value, self.captions.digits)

    def _gradient_text(self, gradient: Any) -> str:
        if np.size(gradient) <= SMALL_ARRAY:
            return self._text(gradient)
        size = number(norm(gradient), self.captions.digits)
        return f"{shape_text(shape_of(gradient))} of norm {size}"


def _is_one_number(box: Box) -> bool:
    return len(box.nodes) == 1 and not shape_of(box.nodes[0])


def _written(box: Box, cue: Hashable, colour: str) -> list[Span]:
    """What a cue reveals in a box, for a sentence to repeat."""
    rows = ([s.text for s in row.spans if s.cue == cue and s.colour == colour] for row in box.lines)
    text = " ".join(" ".join(text for row in rows for text in row).split())
    return [Span(text, colour, bold=True)] if text else []
