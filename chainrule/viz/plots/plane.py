"""What every picture of the input plane needs: its points, its frame, and a model run on a grid."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ... import nn
from ...autograd.modes import no_grad
from ...autograd.node import Node
from ...autograd.ops.operands import Array, Input
from ...autograd.tensor import Tensor
from ...nn.data.rows import aligned, as_floats
from .. import figures, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Classes differ in shape as well as in colour, for grey printers and colour-blind readers.
MARKERS = "os^DvP*X<>"


def plain(data: Input) -> Array:
    """The numbers in a node, a list of nodes, or an array."""
    if isinstance(data, list | tuple):
        return as_floats([plain(item) for item in data])
    return as_floats(data._read() if isinstance(data, Node) else data)


def in_the_plane(x: Input) -> Array:
    xy = plain(x)
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy):
        raise ValueError(
            f"expected points with two coordinates, of shape (n, 2), got {xy.shape}; "
            "nn.data.PCA(x, 2) brings more features down to two"
        )
    return xy


def frame(x: Input | None, bounds: ArrayLike | None, margin: float = 0.12) -> Array:
    """((left, right), (bottom, top)): the `bounds` given, or else room for the points `x`."""
    if bounds is not None:
        box = as_floats(bounds)
        if box.shape not in ((2,), (2, 2)) or not (np.diff(box) > 0).all() or np.isinf(box).any():
            raise ValueError(f"bounds is a (low, high) for each of the two inputs, got {bounds!r}")
        return np.broadcast_to(box, (2, 2))
    if x is None:
        raise ValueError("give the points x, or bounds=((left, right), (bottom, top))")
    xy = np.ma.masked_invalid(in_the_plane(x))
    low, high = xy.min(0).filled(0), xy.max(0).filled(0)
    spare = np.where(high > low, margin * (high - low), 1.0)
    return np.column_stack([low - spare, high + spare])


def grid(box: Array, resolution: int) -> Array:
    """Points that fill the frame, of shape (resolution, resolution, 2)."""
    return np.stack(np.meshgrid(*np.linspace(box[:, 0], box[:, 1], resolution).T), axis=-1)


def outputs(model: Callable[..., Any], xy: Array, as_nodes: bool = False) -> Array:
    """A row of outputs for each point, from a model in eval mode or from a function.

    The function may take a batch of points, one point, or the two coordinates. With `as_nodes`
    it gets Tensors, as a function that was written to be differentiated expects.
    """
    separately = _required_arguments(model) == 2

    def wrap(array: Array) -> Any:
        return Tensor(array, requires_grad=False) if as_nodes else array

    def run(given: Any) -> Array:
        return plain(model(*given) if separately else model(given))

    with no_grad(), nn.evaluating(model) if isinstance(model, nn.Module) else nullcontext():
        with suppress(Exception):  # A real error is raised again below, for a single point.
            if (batch := run(wrap(xy))).shape[:1] == (len(xy),):
                return batch.reshape(len(xy), -1)
        samples = np.linspace(0, len(xy) - 1, 7).astype(int)
        expected = np.array([run(wrap(point)).ravel() for point in xy[samples]])
        # Code written for one point often runs on whole columns too, a hundred times faster.
        for columns in list(map(wrap, xy.T)), wrap(xy.T):
            with suppress(Exception):
                found = run(columns).reshape(-1, len(xy)).T
                if np.allclose(found[samples], expected, atol=0):
                    return found
        return np.array([run(wrap(point)).ravel() for point in xy])


def _required_arguments(function: Callable[..., Any]) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def classes_of(y: Input) -> Any:
    """One label per example, from labels, a column of them, or one-hot rows."""
    (labels,) = aligned((y._read() if isinstance(y, Node) else y,))
    return labels.ravel() if labels.size == len(labels) else labels.argmax(1)


def class_colours(count: int) -> list[str]:
    """With two classes, the first is the negative one, as in every picture of a boundary."""
    if count == 2:
        return [style.NEGATIVE, style.POSITIVE]
    palette = (*style.SERIES, "#882255", "#999933")
    return [palette[index % len(palette)] for index in range(count)]


def scatter(
    ax: "Axes", x: Input, y: Input | None, colour_of: dict[Any, str], size: float = 0
) -> None:
    xy = in_the_plane(x)
    labels = np.zeros(len(xy)) if y is None else aligned((xy, classes_of(y)))[1]
    size = size or float(np.clip(2500 / len(xy), 16 if len(xy) < 1000 else 6, 70))
    for index, label in enumerate(np.unique(labels).tolist()):
        name = f"{label:g}" if isinstance(label, float) else str(label)
        ax.scatter(
            xy[labels == label, 0],
            xy[labels == label, 1],
            s=size,
            color=colour_of.get(label, style.INK),
            marker=MARKERS[index % len(MARKERS)],
            edgecolors=style.PAPER,
            linewidths=min(size / 50, 0.6),
            label=None if y is None else f"class {figures.literal(name)}",
            zorder=3,
        )


def colours_for(y: Input | None) -> dict[Any, str]:
    labels = [0] if y is None else np.unique(classes_of(y)).tolist()
    return dict(zip(labels, class_colours(len(labels)), strict=True))


def name_axes(ax: "Axes", x: Input | None) -> None:
    across, up = (figures.literal(name) for name in getattr(x, "columns", ("x₁", "x₂")))
    ax.set(xlabel=across, ylabel=up)


@figures.plot
def points(x: Input, y: Input | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Points in the plane, with a colour and a shape for each class in `y`."""
    in_the_plane(x)
    ax = figures.axes(ax, (4.6, 4.0))
    scatter(ax, x, y, colours_for(y))
    name_axes(ax, x)
    figures.legend_below(ax)
    return ax
