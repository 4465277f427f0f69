"""One step as a still picture, for slides."""

from collections.abc import Sequence
from dataclasses import replace

from ... import style
from ..render.picture import MARGIN, Arrow, Frame, Mark, Picture, Words
from ..render.svg import Timeline
from ..scene import Box, Wire
from ..text import SIZE, Line, Span, paragraph
from .narration import Moment

CAPTION_SIZE, CAPTION_LEADING = 16, 22
#: What a slide keeps free under the graph: enough for a sentence of three lines.
CAPTION_ROOM = 3 * CAPTION_LEADING + 34 + MARGIN
COLOURS = {"forward": style.VALUE, "backward": style.DOWNSTREAM}


class Frames:
    """Every frame has the same size, and everything in it keeps its place."""

    def __init__(self, picture: Picture, steps: Sequence[Moment], timeline: Timeline) -> None:
        self.picture, self.steps, self.timeline = picture, steps, timeline
        width = (picture.width - 4 * MARGIN) * SIZE / CAPTION_SIZE
        self.captions = [paragraph(step.sentence, width) for step in steps]
        self.band = CAPTION_LEADING * max(map(len, self.captions)) + 34

    def __getitem__(self, index: int) -> Picture:
        step, picture = self.steps[index], self.picture
        lit = [*step.wires, *step.boxes]
        wires = [owner for owner in picture.marks if isinstance(owner, Wire) and owner not in lit]
        boxes = [owner for owner in picture.marks if isinstance(owner, Box)]
        marks = {
            owner: [self._at(index, owner, mark, owner in lit) for mark in picture.marks[owner]]
            for owner in (None, *wires, *step.wires, *boxes)  # A lit wire lies over the others.
        }
        marks[None] += self._caption(index)
        return Picture(picture.width, picture.height + self.band + MARGIN, step.text, marks)

    def _caption(self, index: int) -> list[Mark]:
        step, left, top = self.steps[index], 2 * MARGIN, self.picture.height
        band = (MARGIN, top, self.picture.width - 2 * MARGIN, self.band)
        heading = f"{step.phase.upper()}  {index + 1} / {len(self.steps)}"
        colour = COLOURS.get(step.phase, style.MUTED)
        return [
            Frame(band, style.PANEL, style.RULE),
            Words(left, top + 19, Line([Span(heading, colour, bold=True)]), centred=False),
            *(
                Words(left, top + 19 + CAPTION_LEADING * row, text, CAPTION_SIZE, centred=False)
                for row, text in enumerate(self.captions[index], 1)
            ),
        ]

    def _at(self, index: int, owner: Box | Wire | None, mark: Mark, lit: bool) -> Mark:
        def known(cue: object) -> bool:
            return self.timeline.get(cue, 0) <= index

        colour = COLOURS.get(self.steps[index].phase, style.WIRE)
        if isinstance(mark, Arrow) and isinstance(owner, Wire):
            if lit:
                return mark._replace(colour=colour, thickness=3)
            faint = style.WIRE if known(("value", owner.target)) else style.RULE
            return (
                mark
                if self.timeline.get(owner, index + 1) <= index
                else Arrow(mark.path, faint, 1, False)
            )
        if isinstance(mark, Frame) and not mark.radius:  # A tile of a heat map or a chart.
            hidden = mark._replace(fill=style.PANEL, stroke=style.PANEL)
            return mark if known(mark.cue) else hidden
        if isinstance(mark, Frame) and isinstance(owner, Box):
            if lit:
                return mark._replace(stroke=colour, thickness=2.5)
            return mark if known(("value", owner)) else mark._replace(stroke=style.RULE)
        if isinstance(mark, Words):
            spans, drafts = mark.line.spans, [d for d in mark.line.drafts if known(d.cue)]
            if drafts and not known(spans[-1].cue):
                return mark._replace(line=Line(drafts[-1:]))
            shown = [s if known(s.cue) else replace(s, text="", room=s.width) for s in spans]
            return mark._replace(line=Line(shown))
        return mark
