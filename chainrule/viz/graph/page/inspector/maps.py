"""A picture of the inside of each group. Groups that are wired alike share one, with no text in it.

The page writes the names and numbers into the boxes when a group is opened.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .....autograd.node import Node
from .... import style
from ...layout.placement import Arrangement, lay_out
from ...render.picture import paint
from ...render.svg import as_svg
from ...scene import Box, Scene, Wire
from ...text import Span, line
from .groups import NOWHERE, Groups
from .packing import Pack

#: A group with more children is only listed, and so is one that would need a further picture.
MOST_CHILDREN, MOST_PICTURES = 24, 40
#: Of more things that a group reads, those that feed the same boxes are drawn as one.
FEW_SOURCES, MOST_SOURCES, MOST_WIRES = 8, 16, 80
#: In pixels: the room that a laptop has for the picture, and a box for its text.
WIDTH, HEIGHT, TEXT_WIDTH = 830, 540, 136


class Blank(NamedTuple):
    """A box with no text yet."""

    fill: str
    opens: bool
    #: The places of the boxes that feed it.
    feeders: tuple[int, ...] = ()


class Source(NamedTuple):
    """Something that a group reads, and the places of the children that read it."""

    nodes: list[Node]
    readers: set[int]


def maps(groups: Groups, pack: Pack) -> dict[str, Any]:
    """For each group: its picture, and the items in the boxes before those of its children."""
    pictures: dict[tuple[Blank, ...], int] = {}
    drawn: dict[int, tuple[int, list[int]]] = {}
    # The largest groups are the first that a reader opens.
    for item in sorted(range(groups.first, groups.root), key=lambda item: -groups[item].size):
        blanks, sources = _wiring(groups, item)
        if blanks and (blanks in pictures or len(pictures) < MOST_PICTURES):
            outside = [groups.bundle(source.nodes) for source in sources]
            drawn[item] = pictures.setdefault(blanks, len(pictures)), outside
    found = [drawn.get(groups.first + i, (NOWHERE, [])) for i in range(len(groups.groups))]
    return {
        "pictures": list(map(_picture, pictures)),
        "pictureOf": pack.integers([picture for picture, _ in found]),
        "counts": pack.integers([len(outside) for _, outside in found]),
        "sources": pack.integers([item for _, outside in found for item in outside]),
        "textWidth": TEXT_WIDTH,
    }


def _rows(groups: Groups, item: int) -> Iterator[int]:
    waiting = [item]
    while waiting:
        if (item := waiting.pop()) < groups.first:
            yield item
        else:
            waiting += groups[item].children


def _wiring(groups: Groups, item: int) -> tuple[tuple[Blank, ...], list[Source]]:
    """A group's boxes, or none if a picture would not help."""
    group, held = groups[item], groups.nodes.held
    if group.sheet or len(group.children) > MOST_CHILDREN:
        return (), []
    members = [[held.nodes[row] for row in _rows(groups, child)] for child in group.children]
    owners = {node: place for place, inside in enumerate(members) for node in inside}
    feeders: list[set[int]] = [set() for _ in members]
    readers: dict[Node, list[int]] = {}
    for place, inside in enumerate(members):
        for source in {x for node in inside for x in held.explanation.inputs[node]}:
            if (owner := owners.get(source)) is None:
                readers.setdefault(source, []).append(place)
            elif owner < place:
                feeders[place].add(owner)

    sources = _sources(groups, readers)
    wires = sum(map(len, feeders)) + sum(len(source.readers) for source in sources)
    if len(sources) > MOST_SOURCES or not 0 < wires <= MOST_WIRES:
        return (), []
    blanks = [
        Blank(style.PARAMETER if nodes[0] in held.weights else style.INPUT, len(nodes) > 1)
        for nodes, _ in sources
    ]
    for place, child in enumerate(group.children):
        outer = [number for number, source in enumerate(sources) if place in source.readers]
        inner = [len(sources) + owner for owner in sorted(feeders[place])]
        blanks.append(Blank(style.PAPER, child >= groups.first, (*outer, *inner)))
    return tuple(blanks), sources


def _sources(groups: Groups, readers: dict[Node, list[int]]) -> list[Source]:
    rows, weights = groups.nodes.rows, groups.nodes.held.weights
    sources: dict[object, Source] = {}
    for node in sorted(filter(rows.__contains__, readers), key=rows.__getitem__):
        key: object = node
        if len(readers) > FEW_SOURCES:
            sheet = groups.parents[rows[node]] if node.op is None else NOWHERE
            key = (node in weights, *readers[node]) if sheet == NOWHERE else sheet
        source = sources.get(key) or sources.setdefault(key, Source([], set()))
        source.nodes.append(node)
        source.readers.update(readers[node])
    return list(sources.values())


def _picture(blanks: tuple[Blank, ...]) -> str:
    boxes: list[Box] = []
    wires = []
    for fill, opens, feeders in blanks:
        lines = [line(Span("·", room=TEXT_WIDTH)) for _ in range(3)]
        # Where the layout repeats a box by its name, the page reads the box's place from these
        # digits, and writes the true name in the room that they took.
        boxes.append(Box(f"{len(boxes):05}", lines, fill=fill, folded=opens))
        wires += [Wire(boxes[feeder], boxes[-1]) for feeder in feeders]
    scene = Scene(boxes, wires, "", [], [])
    layout = lay_out(scene, Arrangement(air=4, wrap=WIDTH))
    if layout.size[0] > WIDTH or layout.size[1] > HEIGHT:
        layouts = layout, lay_out(scene, Arrangement(down=True, air=0))
        layout = min(layouts, key=lambda each: max(each.size[0] / WIDTH, each.size[1] / HEIGHT))
    return as_svg(paint(scene, layout, 0))
