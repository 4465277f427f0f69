"""Matplotlib figures in our style. It loads on first use, and its settings are left alone."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: About how much of a legend fits in an inch.
LETTERS_PER_INCH = 13


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **options: Any
) -> tuple["Figure", list["Axes"]]:
    """A new figure and its axes, row by row. `size` is the whole figure's, in inches."""
    from matplotlib import pyplot

    size = size or (min(2.2 + 3.4 * columns, 10.5), 1.0 + 2.8 * rows)
    figure, grid = pyplot.subplots(
        rows, columns, figsize=size, squeeze=False, layout="constrained", **options
    )
    figure.set_facecolor(style.PAPER)
    for ax in grid.flat:
        ax.set_facecolor(style.PAPER)
        ax.set_prop_cycle(color=style.SERIES)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(style.MUTED)
        ax.tick_params(color=style.MUTED, labelcolor=style.INK)
    return figure, list(grid.flat)


def axes(ax: "Axes | None" = None, size: tuple[float, float] | None = None) -> "Axes":
    """The caller's `ax` as it is, or else new axes."""
    return panels(size=size)[1][0] if ax is None else ax


def several(
    axes: Any, rows: int, columns: int, size: tuple[float, float], used: int = 0, **options: Any
) -> tuple["Figure", list["Axes"]]:
    """The caller's `axes` and their figure, or else new panels, of which the first `used` stay."""
    used = used or rows * columns
    if axes is None:
        figure, grid = panels(rows, columns, size, **options)
        for spare in grid[used:]:
            spare.remove()
        return figure, grid[:used]
    grid = list(np.ravel(axes))
    if len(grid) < used:
        raise ValueError(f"this plot needs {used} axes ({rows} × {columns}), got {len(grid)}")
    return grid[0].figure.figure, grid[:used]


def literal(text: object) -> str:
    """A user's text, escaped so that matplotlib does not read $…$ as mathematics."""
    return str(text).replace("$", r"\$")


def legend_below(ax: "Axes", columns: int = 6) -> None:
    """A legend under the axes, where it hides no data, in as many of `columns` as fit."""
    from matplotlib.transforms import ScaledTranslation

    if labels := ax.get_legend_handles_labels()[1]:
        letters = LETTERS_PER_INCH * ax.bbox.width / ax.figure.dpi
        fitting = max(letters // (max(map(len, labels)) + 3), 1)
        rows = math.ceil(len(labels) / min(columns, fitting))
        below = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
        ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=math.ceil(len(labels) / rows),
            frameon=False,
            columnspacing=1.0,
            handletextpad=0.4,
            handlelength=1.4,
        )
