"""A scene as plain shapes and text, which SVG and matplotlib can both paint."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ... import style
from ..layout.geometry import ARROW, Area, Path, Point, Rectangle, around, between, shifted
from ..layout.leaves import name_tag
from ..layout.placement import Layout
from ..layout.slots import END
from ..scene import GATE_SIZE, STACK, Box, Gate, Scene, Wire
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


class Arrow(NamedTuple):
    path: Path
    colour: str
    thickness: float
    dashed: bool

    @property
    def head(self) -> list[Point]:
        """A triangle that points along the last piece of the path, which is straight."""
        before, (x, y) = self.path[-2][-1], self.path[-1][-1]
        length, half = math.dist(before, (x, y)), 2.8 + self.thickness / 2
        dx, dy = (x - before[0]) / length, (y - before[1]) / length
        tip = x + ARROW * dx, y + ARROW * dy
        return [(x + half * dy, y - half * dx), tip, (x - half * dy, y + half * dx)]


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


Mark = Frame | Arrow | Words


@dataclass
class Picture:
    width: float
    height: float
    description: str
    #: In painting order. Panels, the title and the footer belong to no box or wire.
    marks: dict[Box | Wire | None, list[Mark]] = field(default_factory=dict)


def paint(scene: Scene, layout: Layout, footer_width: float = FOOTER_WIDTH) -> Picture:
    """The graph as it is laid out, between its title and its footer."""
    width = max(layout.size[0], footer_width)
    title = paragraph([Span(scene.title, bold=True)], width * SIZE / TITLE_SIZE)
    footer = _flowed(scene.legend, width)
    notes = [row for note in scene.notes for row in paragraph([Span(*note)], width)]
    width = max(width, extent(title)[0] * TITLE_SIZE / SIZE, extent(footer + notes)[0])
    middle, top = MARGIN + width / 2, MARGIN + 24 * len(title) + 8 * bool(title)
    shift = middle - layout.size[0] / 2 - layout.extent.left, top - layout.extent.top

    rest: list[Mark] = [
        Words(middle, MARGIN + 17 + 24 * index, row, TITLE_SIZE) for index, row in enumerate(title)
    ]
    for area, name, heading in layout.panels:
        rest.append(moved(Frame(_rectangle(area), style.PANEL, style.RULE), *shift))
        if heading:
            words = Words(heading.left + 8, heading.top + 16, line(name), centred=False)
            rest.append(moved(words, *shift))
    y = top + layout.size[1] + (14 if footer or notes else 3)
    rest += _stack(footer, middle, y, leading=3)
    y += extent(footer)[1] + 3 * len(footer) + 4 * bool(notes)
    rest += _stack(notes, MARGIN, y, leading=2, centred=False)
    height = y + extent(notes)[1] + 2 * len(notes) + MARGIN - 3

    output = next((box for box in scene.boxes if box.is_output), scene.boxes[-1])
    description = scene.title or f"The computation graph of {output.name}"
    picture = Picture(round(width + 2 * MARGIN), round(height), description, {None: rest})
    for wire in scene.wires:
        picture.marks[wire] = [moved(mark, *shift) for mark in _wire(wire, layout)]
    for box in scene.boxes:
        if box.gate:
            marks = _gate(box, box.gate, layout)
        else:
            marks = _card(replace(box, lines=layout.lines[box]), layout.frames[box])
        picture.marks[box] = [moved(mark, *shift) for mark in marks]
    return picture


def centred(picture: Picture, width: float, height: float) -> Picture:
    """The picture in the middle of a larger one."""
    dx, dy = (width - picture.width) / 2, (height - picture.height) / 2
    marks = {owner: [moved(m, dx, dy) for m in group] for owner, group in picture.marks.items()}
    return Picture(width, height, picture.description, marks)


def moved(mark: Mark, dx: float, dy: float) -> Mark:
    if isinstance(mark, Words):
        return mark._replace(x=mark.x + dx, y=mark.y + dy)
    if isinstance(mark, Frame):
        x, y, width, height = mark.rectangle
        return mark._replace(rectangle=(x + dx, y + dy, width, height))
    return mark._replace(path=shifted(mark.path, dx, dy))


def _rectangle(area: Area) -> Rectangle:
    return area.left, area.top, area.right - area.left, area.bottom - area.top


def _label(owner: Box | Wire, layout: Layout) -> list[Mark]:
    if owner not in layout.labels:
        return []
    (x, y), label = layout.labels[owner]
    return [mark for (dx, dy), lines in label.stacks for mark in _stack(lines, x + dx, y + dy)]


def _wire(wire: Wire, layout: Layout) -> list[Mark]:
    arrow = Arrow(layout.paths[wire], style.WIRE, wire.thickness, wire.dashed)
    tag = _card(name_tag(wire.source), layout.frames[wire]) if wire in layout.frames else []
    return [arrow, *_label(wire, layout), *tag]


def _card(box: Box, area: Area) -> list[Mark]:
    frame = Frame(_rectangle(area), box.fill, box.accent or style.WIRE)
    frames: list[Mark] = [frame._replace(thickness=2.5) if box.accent else frame]
    if box.folded:
        frames.insert(0, moved(frame, STACK, STACK))
    return [*frames, *_centred_stack(box.lines, area)]


def _gate(box: Box, gate: Gate, layout: Layout) -> list[Mark]:
    area = layout.frames[box]
    outline = box.accent or (style.INK if box.fill == style.PAPER else box.fill)
    frame = Frame(_rectangle(area), box.fill, outline, 2.5 if box.accent else 1.2, GATE_SIZE / 2)
    marks: list[Mark] = [frame, *_centred_stack([gate.symbol], area), *_label(box, layout)]
    if box in layout.forks:
        dot = _rectangle(around(*layout.forks[box], 6, 6))
        marks.append(Frame(dot, style.WIRE, style.WIRE, radius=3))
    if gate.end:
        path = layout.paths[box]
        (start, _), (x, y) = path[0][0], path[-1][-1]
        place = (
            (x, y + END + gate.end.height / 2) if x == start else (x + END + gate.end.width / 2, y)
        )
        marks += [Arrow(path, style.WIRE, 1.2, False), *_centred_stack([gate.end], between(place))]
    return marks


def _centred_stack(lines: Sequence[Line], area: Area) -> list[Mark]:
    top = (area.top + area.bottom - extent(lines)[1]) / 2
    return _stack(lines, (area.left + area.right) / 2, top)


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
