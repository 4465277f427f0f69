"""The readings of one view, in JSON. `readings.js` turns them into text."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .....autograd.explain.edges import KINK, Edge
from .....autograd.explain.printing import MOST_TERMS
from .....autograd.node import Node
from .... import style
from ...captions import Captions
from ...render.picture import Mark, Picture, Words
from ...scene import Scene, Wire
from ...text import Line, Reading, Span
from ..working import rule_variants
from .replay import runs

#: A line keeps room for each of its numbers to grow this wide. A wider one makes the line smaller.
USUAL_NUMBER = Span("−0.88").width
#: In pixels: the most that one line keeps free, however many numbers it has.
MOST_SPARE = 64
NUMBER = re.compile(r"(?<![\w.])−?(?:[0-9][0-9.]*(?:e−?[0-9]+)?|inf|nan)(?!\w)")


class Readings:
    def __init__(self, captions: Captions, numbers: Mapping[Node, int]) -> None:
        self.captions, self.numbers = captions, numbers
        self.data: list[Any] = []
        #: A span that is cut over several lines keeps its one reading.
        self._places: dict[int, tuple[int, Reading]] = {}

    def add(self, reading: Reading) -> int:
        """Its place in `data`."""
        if id(reading) not in self._places:
            self._places[id(reading)] = len(self.data), reading
            self.data.append(self._written(reading))
        return self._places[id(reading)][0]

    def _written(self, part: Any) -> Any:
        match part:
            case Node():
                return self.numbers[part]
            case list():
                return runs([self._written(item) for item in part])
            case ("shown", Node() as node):
                part = (*part, *self._uses(node))
            case ("flow", list(nodes), list(senders)):
                part = "flow", nodes, self._with_sum_starts(senders)
            case ("so_far", Node() as node, int(count)):
                edges = self.captions.explanation.edges_to(node)[:count]
                part = ("total", *((edge,) for edge in edges))
        if not isinstance(part, tuple):
            return part
        spread = ((x.output, x.position) if isinstance(x, Edge) else (x,) for x in part)
        return [self._written(item) for items in spread for item in items]

    def _with_sum_starts(self, senders: list[Node]) -> list[Node]:
        """A drawing leaves out the 0 + u that `sum` starts with, but the page's graph has it."""
        explanation, found = self.captions.explanation, [node for node in senders if node.op]
        for node in found:
            found += [x for x in explanation._all_inputs[node] if x in explanation._skipped]
        return found

    def _uses(self, node: Node) -> Iterator[Reading]:
        """The lines that decide how many digits `value_text` gives this node."""
        for consumer in self.captions.explanation.consumers[node][:MOST_TERMS]:
            if len(consumer._history().seen) <= 2 * MOST_TERMS:
                yield "forward", consumer, self.captions.precision.forward(consumer)[0]


@contextmanager
def ready_for_edits(scene: Scene, captions: Captions) -> Iterator[None]:
    """Inside this block, the scene's lines have room for other numbers."""
    gates = [box.gate for box in scene.boxes if box.gate]
    stacks: list[tuple[object, str]] = [(box, "lines") for box in scene.boxes]
    stacks += [(owner, side) for owner in (*gates, *scene.wires) for side in ("above", "below")]
    before = [getattr(owner, name) for owner, name in stacks]
    try:
        for (owner, name), lines in zip(stacks, before, strict=True):
            if name == "above" and isinstance(owner, Wire):
                lines = [*lines, *_tie_line(owner, captions)]
            setattr(owner, name, [_roomy(row) for row in lines])
        yield
    finally:
        for (owner, name), lines in zip(stacks, before, strict=True):
            setattr(owner, name, lines)


def _roomy(row: Line) -> Line:
    def spare(span: Span) -> float:
        found = NUMBER.findall(span.text) if span.reading and span.colour != style.MUTED else []
        return sum(max(USUAL_NUMBER - Span(number).width, 0) for number in found)

    wanted = list(map(spare, row.spans))
    share = min(1, MOST_SPARE / (sum(wanted) or 1))
    spans = [replace(span, spare=share * x) for span, x in zip(row.spans, wanted, strict=True)]
    return replace(row, spans=spans)


def _tie_line(wire: Wire, captions: Captions) -> list[Line]:
    """An empty line under a wire's rule, if the rule gains a term at a tie."""
    edge, ruled = wire.edge, wire.above and wire.above[0].spans[0].colour == style.LOCAL
    if edge and ruled and rule_variants(edge, captions) and edge.convention != KINK:
        return [Line([Span("", style.LOCAL, wire)])]
    return []


def with_ties(picture: Picture, captions: Captions) -> Picture:
    """The picture, with a reading for each rule that gains and loses a term for ties."""
    marks = dict(picture.marks)
    for wire in marks:
        edge = wire.edge if isinstance(wire, Wire) else None
        if edge and (variants := rule_variants(edge, captions)):
            left = captions.with_short_names(edge.rule_parts[0], edge.output)
            reading = f"{left} = ", ("either", edge.output, *((rule,) for rule in variants))
            marks[wire] = [_with_rule(mark, reading) for mark in marks[wire]]
    return replace(picture, marks=marks)


def _with_rule(mark: Mark, reading: Reading) -> Mark:
    if not isinstance(mark, Words):
        return mark
    spans = [
        replace(span, reading=reading) if span.colour == style.LOCAL and not span.reading else span
        for span in mark.line.spans
    ]
    return mark._replace(line=replace(mark.line, spans=spans))
