"""From an explanation and the user's choices to a scene."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from ..._support.notation import one_line
from ...autograd.explain.explanation import Explanation
from ...autograd.explain.printing import LEFT_OVER
from ...autograd.node import Node
from ...autograd.ops.operands import Data, shape_of
from .. import style
from .captions import BOX_WIDTH, Captions, flattened, is_product, muted, norm
from .clusters import set_clusters
from .collapse.affine import join_products
from .collapse.outline import MAIN_CALL
from .collapse.parts import LEAVES, Kind, Part, constants, only
from .folded_captions import FoldedCaptions
from .footer import legend, notes
from .heat_maps import heat_maps, shape_lines
from .options import Options
from .scene import Box, Scene, Wire
from .selection import Selection
from .statement_formulas import varying_constants
from .text import Line, Span, counted, line, wrapped

#: More edges than this between a fold and one node are drawn as a single wire.
FEW_EDGES = 2
#: In an outline, a wire's share of a gradient is added up over no more edges than this.
MOST_SUMMED = 1000
WRITTEN_BESIDE_A_MAP = 3
#: More wires than this into a fold are drawn thin.
MANY_WIRES = 4

#: For each part and each part that uses it: which of its nodes are used there, and how often.
#: None stands for all that `focus=` leaves out.
Crossing = defaultdict[Part, defaultdict[Part | None, dict[Node, int]]]


class Composer:
    def __init__(self, graph: Explanation | Selection, options: Options) -> None:
        """Pass an earlier composer's `selection` to draw the same nodes with less work."""
        self.options = options
        self.selection = chosen = (
            graph if isinstance(graph, Selection) else Selection(graph, options)
        )
        self.focus, explanation = chosen.focus, chosen.drawn
        self.parts = only(chosen.folded(options.limit), explanation.inputs)
        one_op_each = options.jacobians or options.style == "circuit"
        if not options.blanks and not one_op_each and options.level != "operations":
            self.parts = join_products(chosen.survey, self.parts, self.focus)
        joined = [part for part in self.parts if part.kind is Kind.SINGLE and part.nodes[1:]]
        if aliases := {node: part.node for part in joined for node in part.nodes[1:]}:
            explanation = explanation.with_aliases(aliases)
        self.survey = copy.copy(chosen.survey)
        self.explanation = self.survey.explanation = explanation

        self.owner = {node: part for part in self.parts for node in part.nodes}
        self.captions = Captions(self.survey, options.digits, options.blanks, options.decimals)
        self.captions.repeats = any(part.kind is Kind.REPEAT for part in self.parts)
        self.folded = FoldedCaptions(self.survey, self.captions, options, self.owner)
        for part in joined:
            self.captions.joined[part.node] = self.folded.expression(
                [[x] for x in part.nodes[::-1]]
            )
        self.boxes = {part: self._empty_box(part) for part in self.parts}
        if options.blanks:
            self._check_blanks()
        elif self.has_large_arrays:
            self.captions.most_entries = WRITTEN_BESIDE_A_MAP

    @property
    def hides_program(self) -> bool:
        """Whether it is folded so far that one box stands for most of what the program does."""
        sizes = {part: sum(node.op is not None for node in part.nodes) for part in self.parts}
        largest = max(sizes, key=sizes.__getitem__)
        vague = largest.kind in (Kind.STRETCH, Kind.CROWD) and bool(self.selection.outline)
        is_call = largest.kind is Kind.MODULE and largest.section is not None
        main = is_call and sizes[largest] >= MAIN_CALL * sum(sizes.values())
        return vague or (main and not self.survey.is_unit(self.survey.modules[largest.module]))

    def _check_blanks(self) -> None:
        """A blank that cannot be drawn would leave its answer on the sheet, unnoticed."""
        if any(box.folded for box in self.boxes.values()):
            raise ValueError(
                "a folded drawing cannot have blanks; draw a smaller graph, or raise limit="
            )
        if not all(node in self.owner for node in self.options.blanks.nodes):
            raise ValueError("a blank names a node or an edge that is not in this drawing")

    def scene(self) -> Scene:
        boxes, wires = [], []
        crossing = self._crossing()
        arrays: dict[str, Box] = {}  # By name, so a batch that three ops take stands once.
        for part, box in self.boxes.items():
            names = {self.explanation.constant_name(*place): place for place in part.arrays}
            for name, (node, position) in names.items():
                if name not in arrays:
                    arrays[name] = self._array_box(name, constants(node)[position])
                    boxes.append(arrays[name])
                wires.append(Wire(arrays[name], box))
            boxes.append(box)
            wires += self._wires(part)
        self._write_boxes(wires, crossing)
        sizes = {wire: norm(wire.edge.downstream) for wire in wires if wire.edge}
        sizes |= self._label_folded_wires(wires, crossing)
        set_clusters(self.survey, self.boxes, self.selection.opened)
        self._mark_findings()
        if not self.options.blanks:  # A thickness would hint at the answer.
            _set_thickness(sizes)
        return Scene(
            [*self._charts(), *boxes],
            wires,
            one_line(self.options.title),
            legend(self.survey, boxes, wires, self.options),
            notes(self.survey, self.parts, wires, self.selection.subject, self.options),
        )

    def _empty_box(self, part: Part) -> Box:
        box = Box(self.folded.name(part), [], part.nodes)
        box.folded = part.kind is not Kind.SINGLE
        box.is_output = part is self.owner.get(self.explanation.output)
        if part.is_leaf or part.kind in LEAVES:
            weights = part.kind is Kind.SHARED or self.survey.is_parameter(part.node)
            box.fill = style.PARAMETER if weights else style.INPUT
        if part.kind is Kind.SHARED:
            box.place = "above"
        if part.node is self.focus:
            box.accent = style.UPSTREAM
        return box

    def _array_box(self, name: str, array: Data) -> Box:
        """A box for a plain array, such as a batch of data."""
        box = Box(name, [], fill=style.INPUT)
        box.lines = self.captions.heading(name) + self._value_lines(array, box)
        return box

    def _wires(self, part: Part) -> list[Wire]:
        target, wires = self.boxes[part], []
        if part.kind in (Kind.SINGLE, Kind.REPEAT):
            for node in reversed(part.nodes) if part.kind is Kind.SINGLE else [part.node]:
                wires += self._edge_wires(part, node)
            return wires
        thickness = 1.2 if len(part.inputs) <= MANY_WIRES else 0.6
        return [Wire(self.boxes[source], target, thickness=thickness) for source in part.inputs]

    def _edge_wires(self, part: Part, node: Node) -> list[Wire]:
        options = self.options
        sources = {
            position: self.owner[source]
            for position, source in self.explanation._sources(node).items()
            if self.owner.get(source, part) is not part
        }
        counts, bundled, wires = Counter(sources.values()), set(), []
        ruled = options.backward and min(counts.values(), default=0) <= FEW_EDGES
        varies = part.kind is Kind.REPEAT and varying_constants(node, part.nodes)
        found = self.explanation.edges_from(node) if ruled and not varies else []
        edges = {edge.position: edge for edge in found}
        for position, source in sources.items():
            if source in bundled:
                continue
            wires.append(wire := Wire(self.boxes[source], self.boxes[part]))
            if counts[source] > FEW_EDGES:
                bundled.add(source)
                wire.below = muted(counted(counts[source] * len(part.nodes), "edge"))
            elif edge := edges.get(position):
                if options.formulas or options.blanks.has("formula", edge):
                    wire.above = self.captions.rule(edge, wire)
                if part.kind is Kind.SINGLE:
                    wire.edge = edge
                    if options.blanks or not options.brief:
                        wire.below = self.captions.working(edge, wire)
                    if options.jacobians and not is_product(edge):
                        wire.below += self.captions.jacobian(edge, wire)
                    if convention := edge.convention:
                        wire.dashed = True
                        mark = Span(f"† {convention}", style.MUTED, wire).reads(("mark", edge))
                        wire.below.append(line(mark))
        return wires

    def _crossing(self) -> Crossing:
        inputs, found = self.explanation.inputs, Crossing(lambda: defaultdict(dict))
        groups: dict[Part | None, list[Node]] = {part: part.nodes for part in self.parts}
        if self.selection.subject:
            groups[None] = [node for node in inputs if node not in self.owner]
        for part, nodes in groups.items():
            for source, count in Counter(
                chain.from_iterable(map(inputs.__getitem__, nodes))
            ).items():
                if (start := self.owner.get(source)) and start is not part:
                    found[start][part][source] = count
        return found

    def _write_boxes(self, wires: Sequence[Wire], crossing: Crossing) -> None:
        explanation, captions, options = self.explanation, self.captions, self.options
        leaving = defaultdict(list)
        for wire in backward_order(wires):
            leaving[wire.source].append(wire)
        for part, box in self.boxes.items():
            node = part.node
            if box.folded:
                used = set[Node]().union(*crossing[part].values())
                exits = [x for x in part.nodes if x in used or x is explanation.output]
                named = any(user and _names_inputs(user) for user in crossing[part])
                box.lines = self.folded.lines(part, box, exits or [node], named)
                stale = explanation.stored and options.backward
                if stale and any(explanation.leftover(x) is not None for x in part.nodes):
                    text = f"with gradient {LEFT_OVER}"
                    box.lines += wrapped(Span(text, style.WARNING, ("value", box)), BOX_WIDTH)
            else:
                box.lines = captions.heading(box.name, captions.expression(node))
                box.lines += self._value_lines(explanation.value(node), box, node, leaving[box])
            if options.depths:
                found = [explanation.depths[node] for node in part.nodes]
                ends = dict.fromkeys((min(found), max(found)))
                box.lines += muted(f"depth {' to '.join(map(str, ends))}")

    def _value_lines(
        self, value: Data, box: Box, node: Node | None = None, leaving: Sequence[Wire] = ()
    ) -> list[Line]:
        """A value and its gradient: as numbers if they are few, and else as heat maps."""
        captions, options = self.captions, self.options
        values = captions.values(value, box, node)
        backward = node is not None and options.backward
        gradients = captions.gradient(node, box, leaving) if node is not None and backward else []
        if not (shape_of(value) and np.size(value) and self.has_large_arrays) or options.blanks:
            return values + gradients
        gradient = self.explanation.gradient(node) if node is not None and backward else None
        maps = heat_maps(value, gradient, box, options.brief)
        lines = [*shape_lines(value), maps]
        if not options.brief:
            return lines + values[1:] + gradients
        if gradient is not None:
            lines.append(line(Span(captions.size(gradient), style.DOWNSTREAM, ("gradient", box))))
        return lines + [row for row in gradients if row.spans[-1].colour == style.WARNING]

    @cached_property
    def has_large_arrays(self) -> bool:
        """Whether any array is too large to write out. Then all are drawn alike, as heat maps."""
        arrays = [part.node._history().output for part in self.parts]
        arrays += [constants(node)[i] for part in self.parts for node, i in part.arrays]
        return not all(self.captions.written(array, Span("")) for array in arrays)

    def _label_folded_wires(self, wires: Sequence[Wire], crossing: Crossing) -> dict[Wire, float]:
        """Write what flows along each wire that has no rule. Returns the sizes of the gradients."""
        parts, sizes = {box: part for part, box in self.boxes.items()}, {}
        for wire in wires:
            source, target = parts.get(wire.source), parts[wire.target]
            if not source or source.is_leaf or source.kind in LEAVES or wire.edge or wire.labelled:
                continue
            if len(target.inputs) > MANY_WIRES and len(crossing[source]) > MANY_WIRES:
                continue  # Between two full layers, labels would be taller than the units.
            counts = crossing[source][target]
            if state := self.folded.state(source, target):  # Leave a running total out.
                counts = {node: count for node, count in counts.items() if node in state}
            nodes = list(counts)
            sent = self._sent(counts, target) if self.options.backward else []
            if sent:
                sizes[wire] = norm(flattened(sent))
                reached = [x for x in nodes if self.explanation.gradient(x) is not None]
                wire.flow = (("flow", reached, target.nodes),)
            if self.options.brief or not nodes:
                continue
            if text := self.folded.flow(source, nodes):
                wire.above = [line(Span(text, style.MUTED))]
            if sent:
                text = self.captions.brief(sent[0] if len(sent) == 1 else flattened(sent))
                # The box need not repeat this, but a step's box shows it best.
                others = [row for row in wire.source.lines if row.text != text]
                if source.kind is Kind.STEP and source.section:
                    is_whole = len(source.section.numbers) == 1 and self._is_only_user(counts)
                    if is_whole or len(others) < len(wire.source.lines):
                        continue
                elif source.section and len(crossing[source]) == 1:
                    wire.source.lines = others
                sign = text.partition(" ")[0]
                wire.below = [line(Span(text, style.DOWNSTREAM, wire).reads(sign, " ", *wire.flow))]
        return sizes

    def _is_only_user(self, counts: dict[Node, int]) -> bool:
        """Whether a part that uses these nodes so many times sends them their whole gradient."""
        uses = self.survey.uses
        return not self.explanation.stored and all(uses[x] == n for x, n in counts.items())

    @np.errstate(all="ignore")
    def _sent(self, counts: dict[Node, int], target: Part) -> list[Data]:
        """The gradient that `target` sends to each of these nodes, which it uses so many times."""
        explanation = self.explanation
        if self._is_only_user(counts):
            return self.folded.gradients(list(counts))
        if sum(counts.values()) > (MOST_SUMMED if target.section else FEW_EDGES):
            return []
        senders = (x for x in target.nodes if not counts.keys().isdisjoint(explanation.inputs[x]))
        totals: dict[Node, Data] = {}
        for sender in senders:
            for edge in explanation.edges_from(sender):
                if edge.input in counts:
                    totals[edge.input] = totals.get(edge.input, 0.0) + edge.downstream
        return list(totals.values())

    def _charts(self) -> list[Box]:
        """For each loop, its gradient over time. The stepper shows it at the first step."""
        return [
            chart
            for part, box in self.boxes.items()
            if self.options.backward and part.kind is Kind.STEP and (section := part.section)
            if section.loop and section.numbers[0] == 0
            for chart in self.folded.loop(section.loop).chart(("gradient", box))
        ]

    def _mark_findings(self) -> None:
        for finding in self.options.findings:
            for part in dict.fromkeys(self.owner[n] for n in finding.nodes if n in self.owner):
                box, mark = self.boxes[part], f"⚠ {one_line(finding.kind)}"
                box.accent = style.WARNING
                if mark not in (row.text for row in box.lines):
                    box.lines.append(line(Span(mark, style.WARNING, bold=True)))


def _names_inputs(part: Part) -> bool:
    is_formula = part.section is not None and part.section.is_one_formula
    return is_formula or part.kind in (Kind.SINGLE, Kind.REPEAT)


def backward_order(wires: Sequence[Wire]) -> list[Wire]:
    """Wires as the backward pass meets them: the last box first, and its inputs in order."""
    places = {box: i for i, box in enumerate(dict.fromkeys(wire.target for wire in wires))}
    return sorted(wires, key=lambda wire: -places[wire.target])


def _set_thickness(sizes: dict[Wire, float]) -> None:
    """Make each wire as thick as the gradient that it carries is large."""
    sizes = {wire: size for wire, size in sizes.items() if math.isfinite(size)}
    largest = max(sizes.values(), default=0)
    for wire, size in sizes.items():
        wire.thickness = 0.9 + 2.1 * math.sqrt(size / largest if largest else 0)
