"""Keeping plots readable under any matplotlib style. This module loads on first use.

Our colours are made for white paper, so every plot brings that paper with it. A style's fonts,
sizes and grid still apply.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

from . import fonts, style

#: Put in front of a name that starts with _, which a legend would otherwise leave out.
LEGEND_GUARD = "\N{ZERO WIDTH SPACE}"

SETTINGS: Any = {
    "text.color": style.INK,
    "axes.labelcolor": style.INK,
    "axes.titlecolor": "auto",
    "axes.edgecolor": style.MUTED,
    "axes.facecolor": style.PAPER,
    "xtick.color": style.MUTED,
    "ytick.color": style.MUTED,
    "xtick.labelcolor": style.INK,
    "ytick.labelcolor": style.INK,
    "legend.labelcolor": None,
    "legend.facecolor": style.PAPER,
    "text.usetex": False,  # LaTeX would refuse our signs, such as ∂, and run users' text.
    "text.parse_math": True,
}


@contextmanager
def settings() -> Iterator[None]:
    """Not `rc_context`: that would also undo the set-up that a notebook does at its first plot."""
    before = {key: matplotlib.rcParams[key] for key in SETTINGS}
    matplotlib.rcParams.update(SETTINGS)
    try:
        yield
    finally:
        matplotlib.rcParams.update(before)


def colour_figure(figure: Figure) -> None:
    figure.set_facecolor(style.PAPER)
    if matplotlib.rcParams["savefig.facecolor"] != "auto":  # It would replace that colour.
        paper = Rectangle((-1, -1), 3, 3, transform=figure.transFigure, color=style.PAPER)
        paper.set(zorder=-1, in_layout=False)
        figure.add_artist(paper)


def colour_axes(ax: Axes) -> None:
    ax.set_facecolor(style.PAPER)
    ax.set_prop_cycle(color=style.SERIES)
    ax.spines[:].set_color(style.MUTED)
    ax.tick_params(which="both", color=style.MUTED, labelcolor=style.INK)
    for text in ax.title, ax.xaxis.label, ax.yaxis.label:
        text.set_color(style.INK)


def lighten_if_dark(ax: Axes) -> None:
    """Put the caller's dark axes on white paper. The rest of their figure stays as it is."""
    if _is_dark(ax.get_facecolor()) or _is_dark(ax.figure.figure.get_facecolor()):
        colour_axes(ax)
        if not any(isinstance(each, Paper) and each.ax is ax for each in ax.figure.artists):
            ax.figure.add_artist(Paper(ax))


def _is_dark(colour: Any) -> bool:
    *channels, opacity = to_rgba(colour)
    return opacity > 0.5 and sum(channels) / 3 < 0.7


class Paper(Rectangle):
    """A white sheet behind one Axes with its labels and legend, wherever the layout puts them."""

    def __init__(self, ax: Axes) -> None:
        super().__init__((0, 0), 0, 0, color=style.PAPER, transform=IdentityTransform())
        self.set(zorder=-1, in_layout=False)
        self.ax = ax

    def draw(self, renderer: RendererBase) -> None:
        if self.ax in self.ax.figure.axes and (box := self.ax.get_tightbbox(renderer)):
            self.set_bounds(box.padded(renderer.points_to_pixels(3)).bounds)  # type: ignore[arg-type]
            super().draw(renderer)


def finish(plot: Axes | Figure) -> None:
    """Colour a finished plot's colour bars, and give its text the fonts and order that it needs."""
    for image in plot.findobj(AxesImage):
        if image.colorbar:
            image.colorbar.ax.tick_params(color=style.MUTED, labelcolor=style.INK)
            lighten_if_dark(image.colorbar.ax)
    for text in plot.findobj(Text):
        if not (content := text.get_text()).isascii():
            text.set_text(fonts.for_matplotlib(content).replace(LEGEND_GUARD, ""))
            families = [*text.get_fontfamily(), *fonts.families_for(content)]
            text.set_fontfamily(list(dict.fromkeys(families)))
