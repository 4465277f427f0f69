"""From an explanation and the user's choices to a scene."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..._support.notation import one_line
from ...autograd.explain.explanation import Explanation
from ...autograd.node import Node
from .. import style
from .captions import Captions, constants, is_product, muted, norm
from .collapse.detail_levels import fold, neighbourhood
from .collapse.parts import Kind, Part
from .collapse.survey import Survey
from .folded_captions import fold_lines, name_of, varying_constants
from .footer import legend, notes
from .options import Options
from .scene import Box, Cluster, Scene, Wire
from .text import Span, counted, line

#: More edges than this between a fold and one node are drawn as a single wire.
FEW_EDGES = 2


class Composer:
    def __init__(self, explanation: Explanation, options: Options) -> None:
        self.explanation, self.options = explanation, options
        self.survey = survey = Survey(explanation)
        self.captions = Captions(survey, options.digits, options.blanks, options.decimals)
        self.focus = focus = None if options.focus is None else survey.find_node(options.focus)
        nodes = explanation.nodes if focus is None else neighbourhood(survey, focus, options.radius)
        opened = survey.find_modules(options.open)
        self.parts = fold(survey, nodes, options.level, opened, focus, options.limit)
        self.owner = {node: part for part in self.parts for node in part.nodes}
        self.captions.repeats = any(part.kind is Kind.REPEAT for part in self.parts)
        self.boxes = {part: self._empty_box(part) for part in self.parts}
        if options.blanks:
            self._check_blanks()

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
        for part, box in self.boxes.items():
            arrays = self._arrays(part) if part.kind is Kind.SINGLE else []
            boxes += [*arrays, box]
            wires += [*(Wire(array, box) for array in arrays), *self._wires(part)]
        self._write_boxes(wires)
        self._cluster()
        self._mark_findings()
        if not self.options.blanks:  # A thickness would hint at the answer.
            _set_thickness(wires)
        return Scene(
            boxes,
            wires,
            one_line(self.options.title),
            legend(self.survey, boxes, wires),
            notes(self.survey, self.parts, wires, self.focus, self.options),
        )

    def _empty_box(self, part: Part) -> Box:
        box = Box(name_of(part, self.survey, self.captions), [], part.nodes)
        box.folded = part.kind is not Kind.SINGLE
        box.is_output = part is self.owner.get(self.explanation.output)
        if part.is_leaf:
            box.fill = style.PARAMETER if part.node in self.survey.holders else style.INPUT
        if part.node is self.focus:
            box.accent = style.UPSTREAM
        return box

    def _arrays(self, part: Part) -> list[Box]:
        """A box for each plain array that the node took, such as a batch of data."""
        boxes = []
        for position, array in constants(part.node).items():
            box = Box(self.explanation.constant_name(part.node, position), [], fill=style.INPUT)
            box.lines = self.captions.heading(box.name) + self.captions.values(array, box)
            boxes.append(box)
        return boxes

    def _wires(self, part: Part) -> list[Wire]:
        target, node = self.boxes[part], part.node
        if part.kind not in (Kind.SINGLE, Kind.REPEAT):
            thickness = 1.2 if len(part.inputs) <= 4 else 0.6
            return [Wire(self.boxes[source], target, thickness=thickness) for source in part.inputs]

        sources = {
            position: self.owner[operand]
            for position, operand in enumerate(node._history().operands)
            if isinstance(operand, Node) and operand in self.owner
        }
        counts, bundled, wires = Counter(sources.values()), set(), []
        ruled = self.options.backward and min(counts.values(), default=0) <= FEW_EDGES
        found = self.explanation.edges_from(node) if ruled and not varying_constants(part) else []
        edges = {edge.position: edge for edge in found}
        for position, source in sources.items():
            if source in bundled:
                continue
            wires.append(wire := Wire(self.boxes[source], target))
            if counts[source] > FEW_EDGES:
                bundled.add(source)
                wire.below = muted(counted(counts[source] * len(part.nodes), "edge"))
            elif edge := edges.get(position):
                wire.above = self.captions.rule(edge, wire)
                if part.kind is Kind.SINGLE:
                    wire.edge, wire.below = edge, self.captions.working(edge, wire)
                    if self.options.jacobians and not is_product(edge):
                        wire.below += self.captions.jacobian(edge, wire)
                    if convention := edge.convention:
                        wire.dashed = True
                        wire.below.append(line(Span(f"† {convention}", style.MUTED, wire)))
        return wires

    def _write_boxes(self, wires: Sequence[Wire]) -> None:
        explanation, captions, backward = self.explanation, self.captions, self.options.backward
        leaving = defaultdict(list)
        for wire in backward_order(wires):
            leaving[wire.source].append(wire)
        exits = self._exits()
        for part, box in self.boxes.items():
            node = part.node
            if box.folded:
                box.lines = fold_lines(part, box, exits[part], self.survey, captions, backward)
            else:
                box.lines = captions.heading(box.name, captions.expression(node))
                box.lines += captions.values(explanation.value(node), box, node)
                if backward:
                    box.lines += captions.gradient(node, box, leaving[box])
            if self.options.depths:
                found = [explanation.depths[node] for node in part.nodes]
                ends = dict.fromkeys((min(found), max(found)))
                box.lines += muted(f"depth {' to '.join(map(str, ends))}")

    def _exits(self) -> dict[Part, list[Node]]:
        """For each part, its nodes that are used outside it."""
        owner, used = self.owner.get, {self.explanation.output}
        for node, sources in self.survey.inputs.items():
            part = owner(node)
            used.update([source for source in sources if owner(source) is not part])
        return {part: [node for node in part.nodes if node in used] for part in self.parts}

    def _cluster(self) -> None:
        """A panel for each layer that has several boxes, unless it would hold the whole picture."""
        members: dict[int, list[Box]] = defaultdict(list)
        for part, box in self.boxes.items():
            layer = self.survey.layer(part.node)
            if layer is not None and part.module != id(layer) and part.kind not in MIXED:
                members[id(layer)].append(box)
        for key, boxes in members.items():
            if 1 < len(boxes) < len(self.boxes):
                cluster = Cluster(self.survey.module_name(self.survey.modules[key]))
                for box in boxes:
                    box.cluster = cluster

    def _mark_findings(self) -> None:
        for finding in self.options.findings:
            for part in dict.fromkeys(self.owner[n] for n in finding.nodes if n in self.owner):
                box, mark = self.boxes[part], f"⚠ {one_line(finding.kind)}"
                box.accent = style.WARNING
                if mark not in (row.text for row in box.lines):
                    box.lines.append(line(Span(mark, style.WARNING, bold=True)))


#: Kinds of part that may hold nodes of several layers.
MIXED = (Kind.STRETCH, Kind.CROWD, Kind.INPUTS)


def backward_order(wires: Sequence[Wire]) -> list[Wire]:
    """Wires as the backward pass meets them: the last box first, and its inputs in order."""
    places = {box: i for i, box in enumerate(dict.fromkeys(wire.target for wire in wires))}
    return sorted(wires, key=lambda wire: -places[wire.target])


def _set_thickness(wires: Sequence[Wire]) -> None:
    """Make each wire as thick as the gradient that it carries is large."""
    sizes = {wire: norm(wire.edge.downstream) for wire in wires if wire.edge}
    sizes = {wire: size for wire, size in sizes.items() if math.isfinite(size)}
    largest = max(sizes.values(), default=0)
    for wire, size in sizes.items():
        wire.thickness = 0.9 + 2.1 * math.sqrt(size / largest if largest else 0)
