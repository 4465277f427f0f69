"""Decision boundaries of classifiers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...autograd.ops.operands import Array, Input
from ...nn.columns import in_model_order
from .. import figures, style
from . import plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RESOLUTION = 160


def usual_threshold(model: Callable[..., Any], scores: Array, x: Any, y: Input | None) -> float:
    """0.5 for an output that aims at 0 and 1, and 0 for a logit or one that aims at ±1."""
    if scores.min() >= 0 and scores.max() <= 1 and -1 not in plane.colours_for(y):
        return 0.5
    if y is not None and set(plane.colours_for(y)) == {0, 1}:
        fitted, ones = plane.outputs(model, plane.in_the_plane(x))[:, 0], plane.classes_of(y) == 1
        low, high = fitted[~ones].mean(), fitted[ones].mean()
        if low > -0.25 and 0.25 < (low + high) / 2 < 0.75:
            return 0.5
    return 0.0


@figures.plot
def decision_boundary(
    model: Callable[..., Any],
    x: Input | None = None,
    y: Input | None = None,
    *,
    bounds: ArrayLike | None = None,
    threshold: float | None = None,
    resolution: int = RESOLUTION,
    ax: "Axes | None" = None,
) -> "Axes":
    """The class that `model` picks at each place in the plane, under the points `x` of class `y`.

    `model` is a network of either kind, or a function of a batch, of a point, or of two numbers.
    With several outputs the largest wins. A single output is cut at `threshold`, which the legend
    states: by default 0.5 if the output aims at 0 and 1, and otherwise 0.
    """
    from matplotlib.colors import to_rgb

    x = in_model_order(x, model)
    box = plane.frame(x, bounds)
    places = plane.grid(box, resolution)
    scores = plane.outputs(model, places.reshape(-1, 2))
    single = scores.shape[1] == 1
    if single:
        threshold = usual_threshold(model, scores, x, y) if threshold is None else threshold
        scores = np.column_stack([scores - threshold, np.zeros(len(scores))])
    elif threshold is not None:
        raise ValueError(f"threshold is for one output; of these {scores.shape[1]}, the top wins")
    else:
        scores = scores[:, ::-1]
    # The classes now run backwards, so that an output right at its threshold counts as class 1.
    count = scores.shape[1]
    scores = scores.reshape(resolution, resolution, count).clip(-1e30, 1e30)
    winner, ranked = scores.argmax(-1), np.sort(scores)
    lead = np.nan_to_num(ranked[..., -1] - ranked[..., -2])
    colours = plane.class_colours(count)
    shade = 0.14 + 0.2 * np.minimum(lead / (np.percentile(lead, 75) or 1), 1).round(1)
    shade[np.isnan(scores).any(-1)] = 0  # No class is claimed where the output is nan.
    tint = np.array([to_rgb(colour) for colour in reversed(colours)])[winner]

    ax = figures.axes(ax, (4.6, 4.2))
    extent: Any = tuple(box.ravel())
    ax.imshow(np.dstack([tint, shade]), extent=extent, origin="lower", aspect="auto")
    for index in np.unique(winner)[:-1]:
        margin = scores[..., index] - np.delete(scores, index, -1).max(-1)
        margin = np.where(margin == 0, 1e-30, margin)
        ax.contour(*places.transpose(2, 0, 1), margin, [0], colors=style.INK, linewidths=1.5)
    if x is not None:
        colour_of = plane.colours_for(y)
        if y is None:
            colour_of = {}
        elif set(colour_of) <= set(range(count)):
            colour_of = dict(enumerate(colours))
        plane.scatter(ax, x, y, colour_of)
    if single:
        ax.plot([], [], color=style.INK, linewidth=1.5, label=f"output = {threshold:g}")
    ax.set(xlim=box[0], ylim=box[1])
    plane.name_axes(ax, x)
    figures.legend_below(ax)
    return ax
