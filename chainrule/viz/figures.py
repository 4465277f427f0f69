"""Matplotlib figures in our style. It loads on first use, and its settings are left alone."""

from typing import TYPE_CHECKING, Any

from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
