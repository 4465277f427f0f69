"""A picture as PNG or PDF, painted by matplotlib. This module loads on first use."""

from collections.abc import Iterable, Sequence
from functools import cache
from io import BytesIO
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image

from ... import fonts, style
from ..layout import geometry
from ..text import SIZE
from .picture import Arrow, Frame, Picture, Words

#: A PNG has this many pixels to one of the SVG's, unless that would make it too large to open.
SHARPNESS = 2.0
MOST_PIXELS, LONGEST_SIDE = 40e6, 30_000
#: In points. PDF viewers refuse a larger page.
LONGEST_PAGE = 14_400
SQUARE: Any = Path.unit_rectangle()


def as_bitmap(picture: Picture, sharpness: float = SHARPNESS) -> Image.Image:
    width, height = picture.width, picture.height
    scale = min(sharpness, (MOST_PIXELS / width / height) ** 0.5, LONGEST_SIDE / max(width, height))
    renderer: Any = RendererAgg(round(width * scale), round(height * scale), 72 * scale)  # type: ignore[no-untyped-call]
    # Hinting would change the widths that the layout was made for.
    with rc_context({"text.hinting": "none", "path.sketch": None}):
        Painter(picture).draw(renderer)
    size = int(renderer.width), int(renderer.height)
    return Image.frombytes("RGBA", size, bytes(renderer.buffer_rgba())).convert("RGB")


def as_png(picture: Picture) -> bytes:
    file = BytesIO()
    as_bitmap(picture).save(file, "png")
    return file.getvalue()


def as_pdf(pages: Iterable[Picture], longest_side: float | None = None) -> bytes:
    """A page for each picture, at a point to the pixel or else `longest_side` points long."""
    file = BytesIO()
    settings: Any = {"pdf.fonttype": 42, "pdf.use14corefonts": False, "savefig.bbox": None}
    with rc_context(settings), PdfPages(file, metadata={"CreationDate": None}) as document:
        for picture in pages:
            side = max(picture.width, picture.height)
            zoom = (longest_side or min(side, LONGEST_PAGE)) / side
            figure = Figure((zoom * picture.width / 72, zoom * picture.height / 72))
            figure.add_artist(Painter(picture, zoom))
            document.savefig(figure)
    return file.getvalue()


class Painter(Artist):
    """Paints straight onto a renderer. An artist for each word would be many times slower."""

    def __init__(self, picture: Picture, zoom: float = 1) -> None:
        super().__init__()
        self.picture, self.zoom = picture, zoom

    def draw(self, renderer: Any) -> None:
        picture, scale = self.picture, renderer.points_to_pixels(self.zoom)
        self.place = Affine2D().translate(0, -picture.height).scale(scale, -scale)
        paper = (-1, -1, picture.width + 2, picture.height + 2)
        self._frame(renderer, Frame(paper, style.PAPER, style.PAPER, radius=0))
        for marks in picture.marks.values():
            for mark in marks:
                if isinstance(mark, Frame):
                    self._frame(renderer, mark)
                elif isinstance(mark, Arrow):
                    self._arrow(renderer, mark)
                else:
                    self._words(renderer, mark, scale)

    def _frame(self, renderer: Any, frame: Frame) -> None:
        if frame.radius:
            outline = _path(geometry.rounded_rectangle(frame.rectangle, frame.radius))
        else:  # Heat maps have thousands of these.
            x, y, width, height = frame.rectangle
            outline = Path(SQUARE.vertices * (width, height) + (x, y), SQUARE.codes)
        pen = self._pen(renderer, frame.stroke, frame.thickness)
        renderer.draw_path(pen, outline, self.place, to_rgba(frame.fill))

    def _arrow(self, renderer: Any, arrow: Arrow) -> None:
        pen = self._pen(renderer, arrow.colour, arrow.thickness)
        if arrow.dashed:
            pen.set_dashes(0, [5 * self.zoom, 3 * self.zoom])
        renderer.draw_path(pen, _path(arrow.path), self.place)
        pen = self._pen(renderer, arrow.colour, 0)
        renderer.draw_path(pen, Path(arrow.head), self.place, to_rgba(arrow.colour))

    def _words(self, renderer: Any, words: Words, scale: float) -> None:
        y = words.y if renderer.flipy() else self.picture.height - words.y
        for middle, span in words.placed():
            if span.text.strip():
                font = _font(fonts.families_for(span.text), span.bold, words.size * self.zoom)
                x = middle - span.ink_width * words.size / SIZE / 2
                pen = self._pen(renderer, span.colour, 0)
                text = fonts.for_matplotlib(span.text)
                renderer.draw_text(pen, x * scale, y * scale, text, font, 0, ismath=False)

    def _pen(self, renderer: Any, colour: str, thickness: float) -> Any:
        pen = renderer.new_gc()
        pen.set_foreground(colour)
        pen.set_linewidth(thickness * self.zoom)
        pen.set_snap(False)
        return pen


def _path(path: geometry.Path) -> Path:
    codes = [Path.CURVE4 if len(piece) == 3 else Path.LINETO for piece in path for _ in piece]
    return Path([point for piece in path for point in piece], [Path.MOVETO, *codes[1:]])


@cache
def _font(families: Sequence[str], bold: bool, size: float) -> font_manager.FontProperties:
    weight = "bold" if bold else "normal"
    return font_manager.FontProperties(
        family=list(families), style="normal", weight=weight, size=size
    )
