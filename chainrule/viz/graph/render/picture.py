"""A scene as plain shapes and text, which SVG and matplotlib can both paint."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ... import style
from ..layout.geometry import Path, Point, Rectangle
from ..layout.grid import CLEARANCE
from ..layout.placement import ARROW, Layout, lay_out
from ..scene import STACK, Box, Scene, Wire
from ..text import SIZE, Line, Span, extent, line, paragraph

MARGIN = 10
TITLE_SIZE = 18
#: The narrowest that the legend and notes are set, however small the graph.
FOOTER_WIDTH = 590


class Frame(NamedTuple):
    rectangle: Rectangle
    fill: str
    stroke: str
    thickness: float = 1
    radius: float = 7
    #: The event that reveals it in the stepper. With None it is there from the start.
    cue: Hashable = None


class Outline(NamedTuple):
    path: Path
    fill: str
    stroke: str


class Arrow(NamedTuple):
    path: Path
    colour: str
    thickness: float
    dashed: bool

    @property
    def head(self) -> list[Point]:
        (x, y), half = self.path[-1][-1], 2.8 + self.thickness / 2
        return [(x, y - half), (x + ARROW, y), (x, y + half)]


class Words(NamedTuple):
    """A line of text, placed by the middle of its baseline, or else by the left end."""

    x: float
    y: float
    line: Line
    size: float = SIZE
    centred: bool = True

    def placed(self) -> Iterator[tuple[float, Span]]:
        """Each span, with the position of its middle."""
        scale = self.size / SIZE
        x = self.x - self.centred * scale * sum(span.width for span in self.line.spans) / 2
        for span in self.line.spans:
            yield x + scale * span.width / 2, span
            x += scale * span.width


Mark = Frame | Outline | Arrow | Words


@dataclass
class Picture:
    width: float
    height: float
    description: str
    #: In painting order. Panels, the title and the footer belong to no box or wire.
    marks: dict[Box | Wire | None, list[Mark]] = field(default_factory=dict)


def paint(scene: Scene, widest: float) -> Picture:
    layout = lay_out(scene, widest - 2 * MARGIN)
    width = max(layout.size[0], min(FOOTER_WIDTH, widest - 2 * MARGIN))
    title = paragraph([Span(scene.title, bold=True)], width * SIZE / TITLE_SIZE)
    footer = _flowed(scene.legend, width)
    notes = [row for note in scene.notes for row in paragraph([Span(*note)], width)]
    width = max(width, extent(title)[0] * TITLE_SIZE / SIZE, extent(footer + notes)[0])
    left, middle = MARGIN + (width - layout.size[0]) / 2, MARGIN + width / 2
    top = MARGIN + 24 * len(title) + 8 * bool(title)

    rest: list[Mark] = [
        Words(middle, MARGIN + 17 + 24 * index, row, TITLE_SIZE) for index, row in enumerate(title)
    ]
    for outline, name, corner in layout.panels:
        rest.append(moved(Outline(outline, style.PANEL, style.RULE), left, top))
        if corner:
            rest.append(moved(Words(*corner, line(name), centred=False), left, top))
    y = top + layout.size[1] + 14
    rest += _stack(footer, middle, y, leading=3)
    y += extent(footer)[1] + 3 * len(footer) + 4 * bool(notes)
    rest += _stack(notes, MARGIN, y, leading=2, centred=False)
    height = y + extent(notes)[1] + 2 * len(notes) + MARGIN - 3

    description = scene.title or f"The computation graph of {scene.boxes[-1].name}"
    picture = Picture(round(width + 2 * MARGIN), round(height), description, {None: rest})
    for wire in scene.wires:
        picture.marks[wire] = [moved(mark, left, top) for mark in _wire(wire, layout)]
    for box in scene.boxes:
        picture.marks[box] = [moved(mark, left, top) for mark in _box(box, *layout.centres[box])]
    return picture


def moved(mark: Mark, dx: float, dy: float) -> Mark:
    if isinstance(mark, Words):
        return mark._replace(x=mark.x + dx, y=mark.y + dy)
    if isinstance(mark, Frame):
        x, y, width, height = mark.rectangle
        return mark._replace(rectangle=(x + dx, y + dy, width, height))
    return mark._replace(path=[tuple((x + dx, y + dy) for x, y in piece) for piece in mark.path])


def _wire(wire: Wire, layout: Layout) -> list[Mark]:
    marks: list[Mark] = [Arrow(layout.paths[wire], style.WIRE, wire.thickness, wire.dashed)]
    if wire.labelled:
        x, y = layout.centres[wire]
        marks += _stack(wire.above, x, y - CLEARANCE - extent(wire.above)[1])
        marks += _stack(wire.below, x, y + CLEARANCE)
    return marks


def _box(box: Box, x: float, y: float) -> list[Mark]:
    width, height = box.size
    left, top = x - width / 2, y - height / 2
    frame = Frame((left, top, width, height), box.fill, box.accent or style.WIRE)
    frames: list[Mark] = [frame._replace(thickness=2.5) if box.accent else frame]
    if box.folded:
        frames.insert(0, moved(frame, STACK, STACK))
    return [*frames, *_stack(box.lines, x, y - extent(box.lines)[1] / 2)]


def _stack(
    lines: Sequence[Line], x: float, top: float, leading: float = 0, centred: bool = True
) -> list[Mark]:
    marks: list[Mark] = []
    for row in lines:
        words = Words(x, top + row.height / 2 + 0.35 * SIZE, row, centred=centred)
        if row.tiles:
            left, upper = x - row.tiles.width / 2, top + (row.height - row.tiles.height) / 2
            for rectangle, colour, cue in row.tiles.tiles:
                marks.append(moved(Frame(rectangle, colour, style.RULE, 0.4, 0, cue), left, upper))
        for middle, span in words.placed():
            if span.framed:
                blank = (middle - span.width / 2, top + 1.5, span.width, row.height - 3)
                marks.append(Frame(blank, style.PAPER, span.colour, radius=3))
        marks += [words] * bool(row.spans)
        top += row.height + leading
    return marks


def _flowed(entries: Sequence[Line], width: float) -> list[Line]:
    """The entries side by side, on as few lines as they fit."""
    rows: list[Line] = []
    between = Span("\N{EN SPACE}·\N{EN SPACE}", style.MUTED)
    for entry in entries:
        if rows and rows[-1].width + between.width + entry.width <= width:
            rows[-1] = replace(entry, spans=[*rows[-1].spans, between, *entry.spans])
        else:
            rows.append(entry)
    return rows
