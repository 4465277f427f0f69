"""`draw`: a graph with its backward pass, as one picture."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..._support.notation import shape_text
from ...autograd.explain.explanation import Explanation, explain
from ...autograd.node import Node
from ...autograd.tensor import Tensor
from .. import file_types
from .blanks import Blank, Blanks
from .circuit_style import as_circuit
from .collapse.detail_levels import MOST_BOXES
from .compose import Composer
from .layout.placement import for_width
from .options import WIDTH, Options
from .render.dot import as_dot
from .render.picture import FOOTER_WIDTH, MARGIN, Picture, paint
from .render.svg import as_image, as_svg
from .render.tikz import as_tikz
from .scene import Scene
from .slide_fitting import SLIDE_WIDTH, fit_slide, on_a_slide
from .text import counted


class Drawing:
    """A picture of a graph. A notebook shows it, and `save` writes it to a file."""

    def __init__(self, scene: Scene, options: Options, slide: Picture | None = None) -> None:
        self.scene, self._options, self._slide = scene, options, slide

    @cached_property
    def picture(self) -> Picture:
        """The shapes and text, laid out."""
        if self._slide:
            return self._slide
        width = self._options.width - 2 * MARGIN
        layout = for_width(self.scene, width, self._options.direction)
        return paint(self.scene, layout, min(FOOTER_WIDTH, width))

    @cached_property
    def source(self) -> str:
        """The same boxes and labels in Graphviz's DOT language."""
        return as_dot(self.scene, down=self._options.direction == "down")

    @cached_property
    def svg(self) -> str:
        """The text of the SVG file."""
        return as_svg(self.picture)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture as .svg, .png, .pdf, .tex (TikZ) or .dot, by the suffix."""
        return file_types.save(
            path,
            {
                ".svg": lambda: self.svg.encode("utf-8"),
                ".png": lambda: figure().as_png(self.picture),
                ".pdf": lambda: figure().as_pdf([self.picture], self._slide and SLIDE_WIDTH),
                ".tex": lambda: as_tikz(self.picture),
                ".dot": lambda: self.source.encode("utf-8"),
            },
        )

    def _repr_html_(self) -> str:
        return as_image(self.picture)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f'<Drawing of {counted(len(self.scene.boxes), "box")}; .save("graph.svg") writes it>'


def figure() -> Any:
    """The module that paints with matplotlib, which is slow to import."""
    return import_module(".render.png_and_pdf", __package__)


def composer(out: Node | Explanation, upstream: Any, options: Options) -> Composer:
    if isinstance(out, Explanation):
        if upstream is not None:
            raise ValueError("an Explanation has its upstream already; pass it to cr.explain")
        if out.stored or options.gradients != "stored":
            return Composer(out, options)
        out = out.output
    if options.gradients == "stored":
        return Composer(explain(out, upstream, gradients="stored"), options)
    if isinstance(out, Tensor) and out.size != 1 and upstream is None:
        note = f"Forward pass only. Pass upstream= of shape {shape_text(out.shape)} for gradients."
        notes = [*options.notes, *[note] * options.backward]
        options, upstream = replace(options, backward=False, notes=notes), np.zeros(out.shape)
    return Composer(explain(out, upstream), options)


def compose_drawing(
    out: Node | Explanation, upstream: Any, options: Options, reserved: float = 0
) -> tuple[Drawing, Composer]:
    """A drawing, and what composed it. On a slide, `reserved` pixels stay free below it."""

    first = composer(out, upstream, options)
    options = first.options

    def compose(variant: Options) -> tuple[Composer, Scene]:
        made = Composer(first.selection, variant) if options.fit else first
        scene = made.scene()
        if options.style == "circuit":
            as_circuit(scene, made)
        return made, scene

    if options.fit is None:
        made, scene = compose(options)
        return Drawing(scene, options), made
    fit = fit_slide(compose, options, reserved)
    return Drawing(fit.scene, options, on_a_slide(fit.picture, reserved)), fit.composer


def draw(
    out: Node | Explanation,
    upstream: Any = None,
    *,
    style: Literal["formulas", "circuit"] = "formulas",
    fit: Literal["slide"] | None = None,
    direction: Literal["right", "down"] | None = None,
    backward: bool = True,
    gradients: Literal["computed", "stored"] = "computed",
    formulas: bool = True,
    legend: bool = True,
    level: str | None = None,
    open: Any = (),
    focus: Node | str | None = None,
    radius: int = 2,
    limit: int = MOST_BOXES,
    findings: Any = (),
    depths: bool = False,
    jacobians: bool = False,
    digits: int = 3,
    decimals: int | None = None,
    width: int = WIDTH,
    title: str = "",
    notes: str | Sequence[str] = (),
    blanks: Iterable[Blank] = (),
    answers: bool = False,
) -> Drawing:
    """Draw the graph that led to `out`, with upstream × local = downstream on every edge.

    It runs its own backward pass, so it needs no `backward()` first and changes no `.grad`.

    Args:
        out: A Value, a Tensor or an `Explanation`.
        upstream: The gradient arriving at `out`. Without it, an array gets its forward pass only.
        style: "circuit" draws gates, with the value above each wire and the gradient below.
        fit: "slide" chooses direction, detail and folds so that the picture fills a 16:9 slide.
        direction: "right" or "down". By default, right if the graph fits in `width`.
        backward: False shows the forward pass alone.
        gradients: "stored" shows each `.grad` as it stands, in place of a pass of its own.
        formulas: False leaves the rules off the edges.
        legend: False leaves the legend out.
        level: "operations", "units" or "modules". By default, the finest that fits in `limit`.
        open: A layer or unit to show in more detail than the rest: a module, its name, or a list.
        focus: A node, or its name. Only what lies within `radius` steps of it is drawn.
        limit: The most boxes to draw. A larger graph is folded, and the picture says how.
        findings: What `nn.diagnose` returned, to be marked on the boxes concerned.
        depths: Write each node's depth in its box.
        jacobians: Write the local Jacobian on the edges of array ops.
        digits: Significant digits.
        decimals: A fixed number of decimal places, in place of `digits`.
        width: A graph wider than this many pixels runs down, or with `direction="right"` wraps.
        title: Text above the picture.
        notes: Sentences below it.
        blanks: Numbers to leave as empty frames: `("value" or "gradient", node)`, `("formula",
            "upstream", "local" or "downstream", edge)`, or one of those words for all of a kind.
        answers: Fill those frames in.

    >>> x, w = cr.Value(2.0, label="x"), cr.Value(-0.5, label="w")
    >>> "∂y/∂w = x" in viz.draw(w * x).svg
    True
    """
    options = Options(
        backward, level, open, focus, radius, limit, depths, jacobians, digits, width,
        title, notes, findings, Blanks(blanks, answers), style=style, fit=fit, direction=direction,
        decimals=decimals, gradients=gradients, formulas=formulas, legend=legend,
    )  # fmt: skip
    return compose_drawing(out, upstream, options)[0]
