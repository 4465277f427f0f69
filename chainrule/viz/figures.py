"""Matplotlib figures in our style. It loads on first use, and its settings are left alone."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np

from .._support.notation import isolated

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: About how much of a legend fits in an inch.
LETTERS_PER_INCH = 13

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound="Axes | Figure")


def plot(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorates every plot, so that it is readable under any matplotlib style, in any script."""

    @functools.wraps(function)
    def themed(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        from . import theme

        with theme.settings():
            result = function(*args, **options)
            theme.finish(result)
        return result

    return themed


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **options: Any
) -> tuple["Figure", list["Axes"]]:
    """A new figure and its axes, row by row. `size` is the whole figure's, in inches."""
    from matplotlib import pyplot

    from . import theme

    size = size or (min(2.2 + 3.4 * columns, 10.5), 1.0 + 2.8 * rows)
    figure, grid = pyplot.subplots(
        rows, columns, figsize=size, squeeze=False, layout="constrained", **options
    )
    theme.colour_figure(figure)
    for ax in grid.flat:
        theme.colour_axes(ax)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat)


def axes(ax: "Axes | None" = None, size: tuple[float, float] | None = None) -> "Axes":
    """The caller's `ax`, or else new axes."""
    return several(None if ax is None else [ax], 1, 1, size)[1][0]


def several(
    axes: Any,
    rows: int,
    columns: int,
    size: tuple[float, float] | None,
    used: int = 0,
    **options: Any,
) -> tuple["Figure", list["Axes"]]:
    """The caller's `axes` and their figure, or else new panels, of which the first `used` stay."""
    from . import theme

    used = used or rows * columns
    if axes is None:
        figure, grid = panels(rows, columns, size, **options)
        for spare in grid[used:]:
            spare.remove()
        return figure, grid[:used]
    grid = list(np.ravel(axes))
    if len(grid) < used:
        raise ValueError(f"this plot needs {used} axes ({rows} × {columns}), got {len(grid)}")
    for ax in grid[:used]:
        theme.lighten_if_dark(ax)
    return grid[0].figure.figure, grid[:used]


def literal(text: object) -> str:
    """A user's text, in the form that matplotlib shows as it was written.

    Matplotlib would read $…$ as mathematics, and leave a name that starts with _ out of a legend.
    """
    from . import fonts, theme

    written = fonts.for_matplotlib(isolated(str(text))).replace("$", r"\$")
    return theme.LEGEND_GUARD * written.startswith("_") + written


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
