"""The perceptron's boundary, moving one mistake at a time."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ..._support.argument_checks import whole
from ..._support.notation import number, summary
from ...nn.theory.perceptron import PerceptronHistory
from .. import figures, style
from ..animation import MOST_FRAMES, Animation, animate, thinned
from .boundaries import decision_boundary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@figures.plot
def perceptron_update(
    history: PerceptronHistory, update: int | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """The boundary after one update: 0 is the start, and the default is the last.

    The point that caused it is ringed, and the boundary before it is dashed.
    """
    last = _count(history)
    update = last if update is None else whole("update", update, least=0)
    if update > last:
        raise ValueError(f"there were {last:,} updates, so there is no update {update:,}")
    (w, b), points = history.after(update), history.points
    ax = decision_boundary(
        lambda x: x @ np.array(w) + b, points, history.labels, threshold=0, ax=ax
    )
    title = "Start"
    if update:
        epoch, row = history.log[update - 1]
        title = f"Update {update:,} of {last:,}" + f", epoch {epoch:,}" * (update < last)
        x1, x2 = points[row]
        ax.scatter(x1, x2, s=230, zorder=5, facecolors="none", edgecolors=style.INK, linewidths=1.8)
        (w1, w2), before = history.after(update - 1)
        xs, ys = np.meshgrid(ax.get_xlim(), ax.get_ylim())
        z = w1 * xs + w2 * ys + before
        if z.min() < 0 < z.max():
            ax.contour(xs, ys, z, [0], colors=style.MUTED, linewidths=1.2, linestyles="--")
    if update == last:
        title += ": converged" if history.converged else ": gave up"
    ax.set_title(f"{title}\nw = {summary(w, 3)}, b = {number(b, 3)}", fontsize=10.5)
    return ax


@figures.plot
def perceptron_updates(
    history: PerceptronHistory, *, axes: Iterable["Axes"] | None = None
) -> "Figure":
    """Three evenly spaced updates side by side, from first to last."""
    last = _count(history)
    updates = thinned(range(min(last, 1), last + 1), 3)
    figure, panels = figures.several(axes, 1, len(updates), (3.5 * len(updates), 4.0))
    for ax, update in zip(panels, updates, strict=True):
        perceptron_update(history, update, ax=ax)
    return figure


def animate_perceptron(
    history: PerceptronHistory, *, seconds: float = 0.6, most_frames: int = MOST_FRAMES
) -> Animation:
    """A frame for each update of `Perceptron.fit`, or for an even selection of them."""
    return animate(
        lambda ax, update: perceptron_update(history, update, ax=ax),
        range(min(_count(history), 1), _count(history) + 1),
        seconds=seconds,
        most_frames=most_frames,
    )


def _count(history: PerceptronHistory) -> int:
    if not isinstance(history, PerceptronHistory):
        raise TypeError(f"expected what Perceptron.fit returns, got {type(history).__name__}")
    if history.points.shape[1] != 2:
        raise ValueError(
            f"a boundary is drawn for 2 inputs, got {history.points.shape[1]}; "
            "plot history.mistakes instead"
        )
    return len(history.log)
