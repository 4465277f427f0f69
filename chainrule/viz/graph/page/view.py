"""A view: one picture with its steps, as the page's scripts read it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ....autograd.explain.explanation import Explanation
from ....autograd.node import Node
from ... import style
from ..compose import Composer
from ..drawing import Drawing
from ..render.svg import Timeline, as_svg
from ..scene import Box, Scene
from ..text import counted
from .narration import Narrator

#: The page swaps each of these for a CSS variable, so that a dark theme can change it.
THEMED = (
    "VALUE", "UPSTREAM", "LOCAL", "DOWNSTREAM", "INK", "MUTED", "WIRE", "RULE",
    "PAPER", "PANEL", "PARAMETER", "INPUT", "WARNING",
)  # fmt: skip
ROLES = {getattr(style, name): name.lower() for name in THEMED}
#: A click lists a node's paths if they are this few and this short; else it only counts them.
FEW_PATHS, SHORT_PATH = 4, 10
COUNTLESS = 10**6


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
    def svg(self) -> str:
        return as_svg(self.drawing.picture, self.timeline)

    def data(self, numbers: Mapping[Node, int]) -> dict[str, Any]:
        """The `View` of scripts/data.js, without its picture."""
        scene, timeline = self.drawing.scene, self.timeline
        boxes = {box: index for index, box in enumerate(scene.boxes)}
        wires = {wire: index for index, wire in enumerate(scene.wires)}
        about = _boxes(scene, timeline, self.composer.explanation)
        return {
            "steps": [
                {
                    "phase": step.phase,
                    "sentence": [
                        [s.text, ROLES[s.colour], s.bold] for s in step.sentence if s.text
                    ],
                    "boxes": [boxes[box] for box in step.boxes],
                    "wires": [wires[wire] for wire in step.wires],
                }
                for step in self.steps
            ],
            "boxes": [
                facts | {"node": numbers[box.nodes[0]] if box.nodes and not box.folded else None}
                for box, facts in zip(scene.boxes, about, strict=True)
            ],
            "wires": [
                {"source": boxes[w.source], "target": boxes[w.target], "doneAt": timeline.get(w)}
                for w in scene.wires
            ],
        }


def _boxes(scene: Scene, timeline: Timeline, explanation: Explanation) -> list[dict[str, Any]]:
    targets: dict[Box, list[Box]] = defaultdict(list)
    for wire in scene.wires:
        targets[wire.source].append(wire.target)
    whole = sum(len(box.nodes) for box in scene.boxes if not box.folded) == len(explanation.nodes)
    scalar = whole and all(getattr(node, "size", 1) == 1 for node in explanation.nodes)
    output = next((b.name for b in scene.boxes if b.is_output), "the output")
    counts: dict[Box, int] = {}
    lengths: dict[Box, int] = {}
    found = []
    for box in reversed(scene.boxes):
        count = counts[box] = min(sum(counts[target] for target in targets[box]) or 1, COUNTLESS)
        lengths[box] = max((lengths[target] + 1 for target in targets[box]), default=0)
        paths = "Over a million paths" if count == COUNTLESS else counted(count, "path")
        about = f"{paths if whole else 'The paths'} from {box.name} to {output}."
        products: list[str] = []
        gradient_at = timeline.get(("gradient", box))
        if scalar and gradient_at and count <= FEW_PATHS and 0 < lengths[box] <= SHORT_PATH:
            products = [path.text for path in explanation.paths(box.nodes[0])]
        found.append(
            {
                "name": box.name,
                "valueAt": timeline.get(("value", box), 0),  # A chart has no value.
                "gradientAt": gradient_at,
                "about": f"{box.name} is the output." if box.is_output else about,
                "products": products,
            }
        )
    return found[::-1]
