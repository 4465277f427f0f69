"""The data itself: points before and after preprocessing, and images."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd.ops.operands import Array, Input
from ...nn import data
from ...nn.data.augmentation import as_images
from .. import figures, style
from . import plane, runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_COLUMNS, MOST_ROWS = 10, 6


@figures.plot
def preprocessing(
    x: Input,
    y: Input | None = None,
    *,
    steps: Mapping[str, Callable[..., Input]] | None = None,
    axes: Sequence["Axes"] | None = None,
) -> "Figure":
    """Points as they came, and then centred, standardised, turned by PCA and whitened.

    `steps` is a dict of your own fitted transforms. All of the panels share one scale.
    """
    xy = plane.in_the_plane(x)
    if steps is None:
        kinds = data.Centre, data.Standardise, data.PCA, data.Whiten
        names = "centred", "standardised", "PCA", "whitened"
        steps = {name: kind(xy) for name, kind in zip(names, kinds, strict=True)}
    clouds = {"raw": xy} | {name: plane.plain(step(x)) for name, step in steps.items()}
    size = (0.5 + 1.95 * len(clouds), 2.4)
    figure, grid = figures.several(axes, 1, len(clouds), size, sharex=True, sharey=True)
    reach = 1.1 * max(abs(cloud).max() for cloud in clouds.values())
    for ax, (name, _, cloud) in zip(grid, runs.named(clouds), strict=True):
        flat = np.pad(cloud, ((0, 0), (0, 2 - cloud.shape[1])))  # PCA may have dropped an axis.
        plane.scatter(ax, flat, y, plane.colours_for(y), size=7)
        ax.axhline(0, color=style.RULE, zorder=0)
        ax.axvline(0, color=style.RULE, zorder=0)
        ax.set(title=name, xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    return figure


@figures.plot
def images(
    batches: Input | Mapping[str, Input],
    labels: Sequence[object] | Array | None = None,
    *,
    axes: Sequence["Axes"] | None = None,
) -> "Figure":
    """The first 60 images of a batch, or from a dict of batches a named row of 10 from each.

    They have one channel or three, and share one range of brightness.
    """
    compared = isinstance(batches, Mapping)
    entries = [(name, _pictures(batch)) for name, _, batch in runs.named(batches)]
    if labels is not None and len(labels) != len(entries[0][1]):
        raise ValueError(
            f"expected a label for each of {len(entries[0][1])} images, got {len(labels)}; "
            "reshape flat rows to (N, H, W)"
        )
    columns = min(max(len(batch) for _, batch in entries), MOST_COLUMNS)
    entries = [
        (name, batch[: columns if compared else columns * MOST_ROWS]) for name, batch in entries
    ]
    rows = len(entries) if compared else math.ceil(len(entries[0][1]) / columns)
    cells = {
        row * columns + place: picture
        for row, (_, batch) in enumerate(entries)
        for place, picture in enumerate(batch)
    }
    titles = [] if labels is None else list(labels)[: len(entries[0][1])]
    side = 0.85 if columns > 5 else 1.3
    titled_rows = math.ceil(len(titles) / columns)
    size = (side * columns + 1.2 * compared, side * rows + 0.25 * titled_rows + 0.1)
    figure, grid = figures.several(axes, rows, columns, size, used=max(cells) + 1)
    low, high = (
        end([end(picture) for picture in cells.values()]) for end in (np.nanmin, np.nanmax)
    )
    for index, ax in enumerate(grid):
        ax.set(xticks=[], yticks=[], visible=index in cells)
        ax.spines[:].set(visible=True, color=style.RULE)
        if index in cells:
            ax.imshow((cells[index] - low) / (high - low or 1), "gray_r", vmin=0, vmax=1)
    for ax, title in zip(grid, titles, strict=False):
        ax.set_title(figures.literal(title), fontsize="medium")
    for ax, (name, _) in zip(grid[::columns], entries, strict=False):
        ax.set_ylabel(name, rotation=0, horizontalalignment="right", verticalalignment="center")
    return figure


def _pictures(batch: Any) -> Any:
    """A batch in matplotlib's layout: (N, H, W) or (N, H, W, 3)."""
    array = as_images(plane.plain(batch))
    if array.ndim < 4:
        return array.reshape(-1, *array.shape[-2:])
    if array.shape[1] not in (1, 3):
        raise ValueError(f"an image has 1 or 3 channels, got shape {array.shape}; pick one")
    return array[:, 0] if array.shape[1] == 1 else np.moveaxis(array, 1, -1)
