"""The stepper as one HTML file, with its picture, steps, style and script inside."""

import json
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from ....autograd.explain.explanation import Explanation
from ... import style
from ..render.picture import Picture
from ..render.svg import Timeline, as_image, as_svg
from ..scene import Box, Scene
from ..text import counted
from .narration import Moment

#: The page swaps each of these for a CSS variable, so that a dark theme can change it.
THEMED = (
    "VALUE", "UPSTREAM", "LOCAL", "DOWNSTREAM", "INK", "MUTED", "WIRE", "RULE",
    "PAPER", "PANEL", "PARAMETER", "INPUT", "WARNING",
)  # fmt: skip
#: A click lists a node's paths if they are this few and this short; else it only counts them.
FEW_PATHS, SHORT_PATH = 4, 10
COUNTLESS = 10**6
CONTROLS_HEIGHT = 136


def as_page(
    scene: Scene,
    picture: Picture,
    steps: Sequence[Moment],
    timeline: Timeline,
    explanation: Explanation,
) -> str:
    roles = {getattr(style, name): name.lower() for name in THEMED}
    boxes = {box: index for index, box in enumerate(scene.boxes)}
    wires = {wire: index for index, wire in enumerate(scene.wires)}
    data = {
        "steps": [
            {
                "phase": step.phase,
                "sentence": [[s.text, roles[s.colour], s.bold] for s in step.sentence if s.text],
                "boxes": [boxes[box] for box in step.boxes],
                "wires": [wires[wire] for wire in step.wires],
            }
            for step in steps
        ],
        "boxes": list(_boxes(scene, timeline, explanation)),
        "wires": [
            {"source": boxes[w.source], "target": boxes[w.target], "doneAt": timeline.get(w)}
            for w in scene.wires
        ],
    }
    palette = "".join(
        f':root{{--{role}:{colour}}}[fill="{colour}"]{{fill:var(--{role})}}'
        f'[stroke="{colour}"]{{stroke:var(--{role})}}'
        for colour, role in roles.items()
    )
    return Template(_asset("page.html")).substitute(
        title=escape(picture.description),
        style=palette + _asset("page.css"),
        picture=as_svg(picture, timeline),
        # With no "<" in it, no label can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=_asset("camera.js") + _asset("page.js"),
    )


def as_embedded(page: str, picture: Picture) -> str:
    """The page in a frame laid over the finished picture.

    The frame keeps each stepper apart from the notebook and from the others. Where a viewer
    removes frames, as GitHub and an untrusted notebook do, the picture is what remains.
    """
    # Single quotes enclose it, so the page's many double quotes need no escaping.
    document = escape(page, quote=False).replace("'", "&#39;")
    return (
        f'<div style="position:relative;min-height:220px;padding-bottom:{CONTROLS_HEIGHT}px">'
        f"{as_image(picture, 'max-height:760px;object-fit:contain')}"
        f'<iframe title="{escape(picture.description)}, step by step" sandbox="allow-scripts" '
        'allow="fullscreen *" style="position:absolute;inset:0;width:100%;height:100%;border:0" '
        f"srcdoc='{document}'></iframe></div>"
    )


def _asset(name: str) -> str:
    """One of our files without its indentation, since every notebook output carries a copy."""
    text = (files(__package__) / name).read_text(encoding="utf-8")
    return "".join(f"{row.strip()}\n" for row in text.splitlines() if row.strip())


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
