"""The picture with its steps, as the page's scripts read it."""

import sys
from dataclasses import replace
from functools import cached_property
from typing import Any

from ....autograd.explain.explanation import Explanation
from ....autograd.node import Node
from ... import style
from ..compose import Composer
from ..drawing import Drawing
from ..options import Options
from ..render.picture import Picture
from ..render.svg import as_svg
from ..scene import Wire
from ..text import Span
from .narration import SECRET, Narrator
from .paths import PathLists
from .what_if.readings import Readings, ready_for_edits, with_ties
from .what_if.replay import NotReplayable, replay_data

#: The page swaps each of these for a CSS variable, so that a dark theme can change it.
THEMED = (
    "VALUE", "UPSTREAM", "LOCAL", "DOWNSTREAM", "INK", "MUTED", "WIRE", "RULE",
    "PAPER", "PANEL", "PARAMETER", "INPUT", "WARNING",
)  # fmt: skip
ROLES = {getattr(style, name): name.lower() for name in THEMED}
#: With no title, the page is headed by the whole formula, if that is as short as this.
FEW_OPERATIONS, SHORT_FORMULA = 14, 70
PHONE_WIDTH, MOST_LAID_OUT_TWICE = 440, 100


def node_numbers(explanation: Explanation) -> dict[Node, int]:
    """What the page calls each node: its place in the forward pass of the whole graph."""
    return {node: number for number, node in enumerate(explanation._all_nodes)}


class View:
    def __init__(self, drawing: Drawing, composer: Composer) -> None:
        self.drawing, self.composer = drawing, composer
        self.steps = Narrator(drawing.scene, composer.captions).steps(composer.options.backward)
        # A cue that is fired twice counts from the first time.
        numbered = reversed(list(enumerate(self.steps)))
        self.timeline = {cue: index for index, step in numbered for cue in step.cues}

    @cached_property
    def numbers(self) -> dict[Node, int]:
        return node_numbers(self.composer.explanation)

    @cached_property
    def what_if(self) -> dict[str, Any]:
        """The graph to run again, or else the reason why its numbers are fixed."""
        try:
            return {"replay": replay_data(self.composer, self.numbers)}
        except NotReplayable as reason:
            return {"fixed": str(reason)}

    @cached_property
    def heading(self) -> str:
        """What the page says above its picture."""
        explanation, scene = self.composer.explanation, self.drawing.scene
        operations = [node for node in explanation.nodes if node.op]
        if scene.title or not 1 < len(operations) <= FEW_OPERATIONS:
            return scene.title
        formula = self.composer.folded.expression([[node] for node in operations])
        name = self.composer.captions.name(explanation.output)
        return f"{name} = {formula}" if 0 < len(formula) <= SHORT_FORMULA else ""

    @cached_property
    def picture(self) -> Picture:
        return self._laid_out(self.composer.options)

    def _laid_out(self, options: Options) -> Picture:
        """The drawing, with room for other numbers. Its title is in the heading."""
        scene, captions = replace(self.drawing.scene, title=""), self.composer.captions
        drawing = self.drawing if options.fit else Drawing(scene, options)
        if "replay" not in self.what_if:
            return drawing.picture
        with ready_for_edits(scene, captions):
            return with_ties(drawing.picture, captions)

    def _turned(self) -> dict[str, Any]:
        """The picture laid out the other way. A screen takes whichever suits it better."""
        options, boxes = self.composer.options, len(self.drawing.scene.boxes)
        is_chosen = options.fit or options.direction or options.width != Options.width
        if is_chosen or boxes > MOST_LAID_OUT_TWICE:
            return {}
        is_tall = self.picture.height > self.picture.width / 2
        direction, width = ("right", sys.maxsize) if is_tall else ("down", PHONE_WIDTH)
        other = self._laid_out(replace(options, direction=direction, width=width))
        if other.height >= self.picture.height if is_tall else other.width >= self.picture.width:
            return {}
        return {"turned": {"svg": self._svg(other), "width": other.width, "height": other.height}}

    @cached_property
    def readings(self) -> Readings | None:
        return Readings(self.composer.captions, self.numbers) if "replay" in self.what_if else None

    @cached_property
    def svg(self) -> str:
        return self._svg(self.picture)

    def _svg(self, picture: Picture) -> str:
        return as_svg(picture, self.timeline, self.readings.add if self.readings else None)

    def data(self) -> dict[str, Any]:
        """The `View` of scripts/data.js, without its picture."""
        scene, timeline = self.drawing.scene, self.timeline
        boxes = {box: index for index, box in enumerate(scene.boxes)}
        wires = {wire: index for index, wire in enumerate(scene.wires)}
        paths = PathLists(scene, self.composer.captions)
        return {
            "steps": [
                {
                    "phase": step.phase,
                    "sentence": [self._piece(s) for s in step.sentence if s.text or s.reading],
                    "boxes": [boxes[box] for box in step.boxes],
                    "wires": [wires[wire] for wire in step.wires],
                }
                for step in self.steps
            ],
            "boxes": [
                {
                    "name": box.name,
                    "node": self.numbers[box.nodes[0]] if box.nodes and not box.folded else None,
                    "valueAt": timeline.get(("value", box), 0),  # A chart has no value.
                    "gradientAt": (known := timeline.get(("gradient", box))),
                    "about": paths.about(box),
                    "paths": [[r, self._piece(s)] for r, s in (paths.rows(box) if known else ())],
                }
                for box in scene.boxes
            ],
            "wires": [
                {"source": boxes[w.source], "target": boxes[w.target], "doneAt": timeline.get(w)}
                | self._flow(w)
                for w in scene.wires
            ],
            **self._turned(),
            "readings": self.readings.data if self.readings else [],
        }

    def _piece(self, span: Span) -> list[Any]:
        is_result = span.colour in (style.VALUE, style.LOCAL, style.DOWNSTREAM)
        look = "answer" if span.bold and is_result else "bold" * span.bold
        piece: list[Any] = [span.text, ROLES[span.colour], SECRET if span.cue == SECRET else look]
        return (
            [*piece, self.readings.add(span.reading)] if self.readings and span.reading else piece
        )

    def _flow(self, wire: Wire) -> dict[str, Any]:
        """What sets the wire's dashes and its thickness. In a circuit, all are equally thick."""
        found: dict[str, Any] = {}
        if self.readings and wire.edge:
            found["edge"] = self.numbers[wire.edge.output], wire.edge.position
        flow = (("downstream", wire.edge),) if wire.edge else wire.flow
        if self.readings and flow and wire.thickness != Wire.thickness:
            found["flow"] = self.readings.add(flow)
        return found
