"""A run of pictures that plays in a notebook, and saves as a GIF."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import figures, file_types

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from PIL.Image import Image

#: Longer runs are thinned evenly, which keeps a notebook small.
MOST_FRAMES = 24
#: The last frame is the result, so it stays up for this long before the loop starts again.
FINAL_SECONDS = 1.5


class Animation:
    """Pillow images of one size, each shown for `seconds`."""

    def __init__(self, frames: Iterable["Image"], seconds: float = 0.2) -> None:
        self.frames, self.seconds = list(frames), seconds
        if not self.frames:
            raise ValueError("an animation needs at least one frame, got none")
        if not 0.02 <= seconds <= 600:
            raise ValueError(f"a GIF shows each frame for 0.02 to 600 seconds, got {seconds!r}")

    @property
    def gif(self) -> bytes:
        """The bytes of the GIF file."""
        from PIL import Image

        # With one palette and no dithering, what stays still is stored only once.
        frames = [frame.convert("RGB") for frame in self.frames]
        samples = np.vstack([np.asarray(frame) for frame in thinned(frames, 3)])
        palette = Image.fromarray(samples).quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
        seconds = [self.seconds] * len(rest) + [max(self.seconds, FINAL_SECONDS)]
        file = io.BytesIO()
        durations = [round(1000 * duration) for duration in seconds]
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        return file.getvalue()

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a .gif file."""
        return file_types.save(path, {".gif": lambda: self.gif})

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.gif).decode("ascii")
        return f'<img alt="An animation" style="max-width:100%" src="data:image/gif;base64,{data}">'

    def __repr__(self) -> str:
        return f"Animation of {len(self.frames)} frames; .save('name.gif') writes it"


def thinned(items: Sequence[Any], most: int) -> list[Any]:
    """At most `most` items, evenly spaced, with the last one always among them."""
    places = np.linspace(len(items) - 1, 0, min(len(items), most)).round().astype(int)
    return [items[place] for place in reversed(places)]


def animate(
    draw: Callable[["Axes", Any], object],
    items: Iterable[Any],
    *,
    seconds: float = 0.2,
    size: tuple[float, float] = (4.6, 4.0),
    most_frames: int = MOST_FRAMES,
) -> Animation:
    """One frame per item, drawn by `draw(ax, item)` on new axes. `size` is in inches."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    from . import theme

    frames, position = [], None
    for item in thinned(list(items), most_frames):
        with theme.settings():
            figure, (ax,) = figures.panels(size=size, dpi=100)
            pyplot.close(figure)  # A notebook would otherwise show every frame as well.
            draw(ax, item)
            theme.finish(ax)
        if position is not None:  # Reuse the first layout, so that the axes do not move.
            figure.set_layout_engine("none")
            ax.set_position(position)
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        position = ax.get_position(original=True)
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    return Animation(frames, seconds)
