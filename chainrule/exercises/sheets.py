"""A problem's drawing on a printable page."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from .._support.notation import one_line, summary
from ..autograd.explain.explanation import Explanation
from ..autograd.node import Node
from ..viz import file_types, style
from ..viz.graph import Drawing, draw
from ..viz.graph.drawing import figure
from ..viz.graph.options import Options
from ..viz.graph.render.picture import Frame, Mark, Picture, Words, moved
from ..viz.graph.render.svg import as_image, as_svg
from ..viz.graph.render.tikz import as_tikz
from ..viz.graph.slide_fitting import SLIDE_HEIGHT, SLIDE_WIDTH
from ..viz.graph.text import Span, line, paragraph, shortened
from .answers import rounded
from .marking import FIGURES

#: In points, on its side.
PAPERS = {"a4": (842, 595), "letter": (792, 612)}
#: Points to a pixel. A small graph is enlarged up to the first; at the second, no better layout
#: is looked for; below the third, a frame is too small to write in.
LARGEST_SCALE, ROOMY_SCALE, SMALLEST_SCALE = 1.05, 0.65, 0.5
LARGEST_ON_A_SLIDE = 1.3
MARGIN = 30
MOST_NODES = 40
#: In pixels: the room for the title and for a line of instructions, and the widths to wrap at.
TITLE, LINE, WIDTHS = 50, 18, (1180, 800, 1500, 1000)


class Look(TypedDict, total=False):
    """The options of `viz.draw` that a sheet takes."""

    style: Literal["formulas", "circuit"]
    direction: Literal["right", "down"] | None
    formulas: bool
    legend: bool
    decimals: int | None
    fit: Literal["slide"] | None


class Sheet:
    """A worksheet or its key, one page long. A notebook shows it, and `save` writes it."""

    def __init__(
        self,
        explanation: Explanation,
        title: str,
        forward: bool,
        answers: bool,
        paper: str,
        **look: Unpack[Look],
    ) -> None:
        if unknown := sorted(look.keys() - Look.__annotations__.keys()):
            known = ", ".join(Look.__annotations__)
            raise TypeError(f"a sheet has no option {unknown[0]!r}; it takes paper, {known}")
        self._look, self._options = look, Options(**look)
        if str(paper).lower() not in PAPERS:
            raise ValueError(f"paper is one of {', '.join(PAPERS)}; got {paper!r}")
        if len(explanation.nodes) > MOST_NODES:
            raise ValueError(
                f"a sheet has room for {MOST_NODES} nodes at most, and this graph has "
                f"{len(explanation.nodes)}; use a shorter expression"
            )
        self._explanation, self._forward, self._answers = explanation, forward, answers
        self._title, self._paper = shortened(title, 44), PAPERS[paper.lower()]
        if self._options.fit:
            self._paper = SLIDE_WIDTH, SLIDE_HEIGHT
        #: The student's name, to print on the page.
        self.name = ""
        for node in self._rounded():
            if node.op is None and not answers:
                raise ValueError(
                    f"decimals={self._options.decimals} would print {explanation.name(node)} = "
                    f"{summary(explanation.value(node))} as another number; ask for more places"
                )

    def _rounded(self) -> list[Node]:
        """The nodes whose values `decimals` prints with fewer figures than the answers need."""
        explanation, places = self._explanation, self._options.decimals
        if places is None:
            return []

        def is_coarse(value: Any) -> bool:
            error = np.abs(np.round(value, places) - value)
            return bool(np.any(error > np.abs(rounded(value, FIGURES) - value) + 1e-12))

        printed = [node for node in explanation.nodes if not (node.op and self._forward)]
        return [node for node in printed if is_coarse(explanation.value(node))]

    @cached_property
    def _fitted(self) -> tuple[Options, Drawing]:
        """The look in which the graph fits the page, and the empty worksheet in that look.

        What the user has not chosen may give way: first the formulas, and then the style.
        """
        leaner: list[dict[str, Any]] = [{}, {"formulas": False}, {"style": "circuit"}]
        for change in leaner:
            look: dict[str, Any] = {**change, **self._look}
            options = Options(**look)
            drawing = self._draw(options, answers=False)
            if self._on_paper(drawing, options)[0] >= SMALLEST_SCALE:
                break
        return options, drawing

    @cached_property
    def drawing(self) -> Drawing:
        """The graph alone, without the page around it."""
        options, empty = self._fitted
        return self._draw(options, answers=True) if self._answers else empty

    def _draw(self, options: Options, answers: bool) -> Drawing:
        nodes, output = self._explanation.nodes, self._explanation.output
        blanks: list[Any] = ["local", "downstream", *["formula"] * options.formulas]
        blanks += [("gradient", node) for node in nodes if node is not output]
        blanks += [("value", node) for node in nodes if node.op and self._forward]
        look = {
            name: getattr(options, name) for name in ("style", "formulas", "legend", "decimals")
        }
        scales: dict[Drawing, float] = {}
        layouts: list[Any] = [*(("right", width) for width in WIDTHS), ("down", WIDTHS[1])]
        for direction, width in layouts:
            if options.direction in (None, direction):
                drawing = draw(
                    self._explanation, level="operations", digits=FIGURES, blanks=blanks,
                    answers=answers, width=width, direction=direction, **look,
                )  # fmt: skip
                scales[drawing] = self._on_paper(drawing, options)[0]
                if scales[drawing] >= ROOMY_SCALE:
                    break
        return max(scales, key=scales.__getitem__)

    def _on_paper(self, drawing: Drawing, options: Options) -> tuple[float, Sequence[float], float]:
        """The drawing's scale, the page turned the way that suits it, and the heading's height."""
        graph, largest = drawing.picture, LARGEST_ON_A_SLIDE if options.fit else LARGEST_SCALE
        instructions, ways = [Span(self._instructions(options))], []
        for paper in [self._paper] if options.fit else [self._paper, self._paper[::-1]]:
            across, down = paper[0] - 2 * MARGIN, paper[1] - 2 * MARGIN
            scale = min(largest, across / graph.width, down / (graph.height + TITLE))
            heading = TITLE + LINE * len(paragraph(instructions, across / scale))
            ways.append((min(scale, down / (graph.height + heading)), paper, heading))
        return max(ways)

    def _instructions(self, options: Options) -> str:
        output = self._explanation.name(self._explanation.output)
        if any(np.ndim(self._explanation.value(node)) for node in self._explanation.nodes):
            edges = (
                "On each edge, write the rule in terms of the upstream gradient (∇z for a node z). "
            )
            edges *= options.formulas
        else:
            local = "the local derivative, and then " * options.formulas
            edges = f"On each edge, write {local}upstream × local = downstream. "
        task = f"{edges}In each box, write the gradient ∇ of {output} with respect to that node."
        if options.style == "circuit":
            task = f"Under each value, write the gradient of {output} with respect to it."
        rules = (
            " Give exact numbers, or three significant figures; what is too long for its frame "
            "goes below. One slip costs one mark: what follows rightly from it is credited."
        )
        return (
            "Work out each node's value, following the arrows. " * self._forward
            + "The values are rounded here, so work from the inputs. " * bool(self._rounded())
            + f"Work back from {output}. {task}"
            + rules * (not options.fit)
        )

    @cached_property
    def picture(self) -> Picture:
        (options, empty), graph = self._fitted, self.drawing.picture
        scale, paper, heading = self._on_paper(self.drawing, options)
        if self._on_paper(empty, options)[0] < SMALLEST_SCALE:
            raise ValueError(
                f"this graph of {len(self._explanation.nodes)} nodes is too large to fill in on "
                "one page; use a shorter expression" + ", or other options" * bool(self._look)
            )
        width, height, margin = paper[0] / scale, paper[1] / scale, MARGIN / scale

        title = self._title + " (key)" * self._answers
        marks: list[Mark] = [Words(margin, margin + 16, line(Span(title, bold=True)), 18, False)]
        on_paper = not (self._answers or self._options.fit)
        if on_paper or self.name:
            start = max(width - margin - 270, margin + 1.4 * Span(title, bold=True).width + 16)
            marks.append(Words(start, margin + 16, line(Span("Name")), centred=False))
            name = shortened(one_line(self.name), 28)
            marks += [Words(start + 48, margin + 15, line(Span(name)), centred=False)] * bool(name)
            rule = (start + 44, margin + 19, width - margin - start - 44, 0.2)
            marks.append(Frame(rule, style.INK, style.INK, 0.6, radius=0))
        rows = paragraph([Span(self._instructions(options))], width - 2 * margin)
        marks += [
            Words(margin, margin + 46 + LINE * i, x, centred=False) for i, x in enumerate(rows)
        ]
        left, top = (width - graph.width) / 2, margin + heading
        if options.fit:
            top += (height - margin - top - graph.height) / 2
        marks += [moved(mark, left, top) for group in graph.marks.values() for mark in group]
        if (room := height - margin - top - graph.height - 12) > 70 and on_paper:
            y = height - margin - room
            marks.append(Frame((margin, y, width - 2 * margin, room), style.PAPER, style.RULE))
            label = line(Span("Working", style.MUTED))
            marks.append(Words(margin + 10, y + 20, label, centred=False))
        return Picture(width, height, title, {None: marks})

    @cached_property
    def svg(self) -> str:
        """The text of the SVG file."""
        return as_svg(self.picture)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page as .pdf, .svg, .png or .tex (TikZ), by the suffix."""
        makers = {
            ".pdf": lambda: as_pdf([self]),
            ".svg": lambda: self.svg.encode("utf-8"),
            ".png": lambda: figure().as_png(self.picture),
            ".tex": lambda: as_tikz(self.picture),
        }
        return file_types.save(path, makers)

    def _repr_html_(self) -> str:
        return as_image(self.picture)


def as_pdf(sheets: Sequence[Sheet]) -> bytes:
    pages = [sheet.picture for sheet in sheets]
    return figure().as_pdf(pages, longest_side=sheets[0]._paper[0])  # type: ignore[no-any-return]
