"""The object that `step_through` returns, and its exports."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ...._support.atomic_files import write
from ....autograd.explain.explanation import Explanation
from ....autograd.node import Node
from ... import file_types
from ..compose import Composer
from ..drawing import Drawing, compose_drawing, figure
from ..options import Options
from ..render.picture import Picture
from ..render.svg import as_svg
from ..slide_fitting import SLIDE_WIDTH, on_a_slide
from ..text import counted
from .html_file import as_embedded, as_page
from .inspector import inspector
from .narration import Moment
from .stills import CAPTION_ROOM, Frames
from .view import View

#: A page can pan and zoom, so it takes more boxes than a still picture.
MOST_BOXES = 300
#: Boxes and wires, over all the frames of one export. This many take about a minute.
MOST_PAINTED = 25_000
#: A GIF's frames are all held in memory while it is made, so a long one is scaled down.
MOST_GIF_PIXELS, SMALLEST_GIF_SCALE = 130e6, 0.7


class Stepper:
    """Both passes, step by step. A notebook shows it, and `save` writes a page or slides."""

    def __init__(self, drawing: Drawing, composer: Composer) -> None:
        self._view, self._on_slides = View(drawing, composer), composer.options.fit == "slide"
        #: The finished picture.
        self.drawing = drawing
        #: Each has a `.phase` and its sentence as `.text`.
        self.steps: list[Moment] = self._view.steps

    @cached_property
    def html(self) -> str:
        """The text of the self-contained page."""
        return as_page(self._view, [inspector(self.drawing.scene, self._view.composer)])

    def save(self, path: str | os.PathLike[str], *, seconds: float = 1.5) -> Path | list[Path]:
        """Write the steps, by the suffix.

        .html is the interactive page, .pdf has a page per step, and .gif shows each for `seconds`.
        With .png or .svg, each step is a numbered file (steps-01.png, …), and all are returned.
        """
        whole: dict[str, Callable[[], bytes]] = {
            ".html": lambda: self.html.encode("utf-8"),
            ".pdf": lambda: figure().as_pdf(self._pictures(), SLIDE_WIDTH * self._on_slides),
            ".gif": partial(self._gif, seconds),
        }
        each = {
            ".png": lambda picture: figure().as_png(picture),
            ".svg": lambda picture: as_svg(picture).encode("utf-8"),
        }
        target = file_types.checked(path, [*whole, *each])
        if make := each.get(target.suffix.lower()):
            count = len(self.steps)
            numbers = (f"{number:0{len(str(count))}}" for number in range(1, count + 1))
            paths = [target.with_stem(f"{target.stem}-{number}") for number in numbers]
            write(paths, map(make, self._pictures()))
            return paths
        return file_types.save(target, whole)

    def _pictures(self) -> Iterator[Picture]:
        scene = self.drawing.scene
        if len(self.steps) * (len(scene.boxes) + len(scene.wires)) > MOST_PAINTED:
            raise ValueError(
                f"{len(self.steps)} steps of {len(scene.boxes)} boxes are too many for slides; "
                "save as .html, or show less with level= or focus="
            )
        frames = Frames(self.drawing.picture, self.steps, self._view.timeline)
        pictures = (frames[index] for index in range(len(self.steps)))
        return map(on_a_slide, pictures) if self._on_slides else pictures

    def _gif(self, seconds: float) -> bytes:
        from ...animation import Animation  # It saves through this package, so it loads later.

        picture = self.drawing.picture
        scale = min(1, (MOST_GIF_PIXELS / len(self.steps) / picture.width / picture.height) ** 0.5)
        if scale < SMALLEST_GIF_SCALE:
            raise ValueError(
                f"{len(self.steps)} steps of {picture.width} × {picture.height} pixels are too "
                "much for a GIF; save as .html, or show less with level= or focus="
            )
        return Animation((figure().as_bitmap(p, scale) for p in self._pictures()), seconds).gif

    def _repr_html_(self) -> str:
        return as_embedded(self.html, self.drawing.picture)

    def _repr_svg_(self) -> str:
        return self.drawing.svg

    def __repr__(self) -> str:
        return f'<Stepper of {counted(len(self.steps), "step")}; .save("steps.html") writes it>'


def step_through(
    out: Node | Explanation, upstream: Any = None, *, limit: int = MOST_BOXES, **options: Any
) -> Stepper:
    """The forward pass node by node, then the backward pass edge by edge.

    It takes the options of `draw`, except for blanks: the page can hide each result by itself.

    >>> x, w = cr.Value(2.0, label="x"), cr.Value(-0.5, label="w")
    >>> viz.step_through(w * x).steps[1]
    Compute y = w·x = −0.5·2 = −1.
    """
    known = set(Options.__dataclass_fields__) - {"blanks", "brief", "in_page"}
    if unknown := sorted(set(options) - known):
        raise TypeError(
            f"step_through has no option {unknown[0]!r}; it takes {', '.join(sorted(known))}"
        )
    chosen = Options(limit=limit, in_page=True, **options)
    return Stepper(*compose_drawing(out, upstream, chosen, CAPTION_ROOM))
