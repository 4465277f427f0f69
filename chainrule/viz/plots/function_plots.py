"""Plots of plain functions: activations, descent, and the error of a finite difference."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...autograd.ops.operands import Array, Input
from ...autograd.tensor import Tensor
from ...autograd.transforms.derivatives import grad
from ...autograd.value import Value
from ...nn.scalar import find_activation
from .. import figures, style
from . import plane, runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1.2, 1.2)))


@figures.plot
def activation_functions(
    *activations: Any, bounds: tuple[float, float] = (-4, 4), axes: Sequence["Axes"] | None = None
) -> "Figure":
    """Activations on the left, and on the right their slopes, as the engine finds them.

    Each is a name, a function or a module; a dict gives them names of your own.
    """
    chosen: dict[str, Any] = {}
    for item in activations or ("sigmoid", "tanh", "relu"):
        name = getattr(item, "__name__", None) or str(item)
        chosen |= item if isinstance(item, Mapping) else {name + "′" * (name in chosen): item}
    z = np.linspace(*bounds, 801)
    figure, (left, right) = figures.several(axes, 1, 2, (9, 3.7))
    for index, (name, colour, item) in enumerate(runs.named(chosen)):
        function = find_activation(item) or (lambda x: x)
        values = plane.plain(function(Tensor(z)))
        slopes = plane.plain(grad(lambda x, function=function: function(x).sum())(z))
        for ax, curve in (left, values), (right, slopes):
            jumps = abs(np.diff(curve, prepend=curve[0])) > 0.2 * np.ptp(curve) + 1e-9
            curve = np.where(jumps, np.nan, curve)  # A jump is a gap, and not a steep line.
            ax.plot(z, curve, color=colour, linewidth=2.2, linestyle=DASHES[index % 3], label=name)
    for ax, title in (left, "value  f(z)"), (right, "slope  f′(z)"):
        ax.axhline(0, color=style.RULE, zorder=0)
        ax.axvline(0, color=style.RULE, zorder=0)
        ax.set(title=title, xlabel="z", xlim=bounds)
    left.legend(frameon=False, loc="upper left")
    return figure


@figures.plot
def descent(
    f: Callable[..., Any],
    paths: Input | Mapping[str, Input],
    *,
    bounds: ArrayLike | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The places that descent visited: on the curve of f, or with two inputs on its contours.

    `paths` is a list of places, or a dict of such lists. A ring marks each start. `bounds` is a
    (low, high) per input; by default it has room for the paths, except where they diverge.
    """
    routes = [(name, colour, _places(path)) for name, colour, path in runs.named(paths)]
    if len({path.shape[1] for *_, path in routes}) > 1:
        raise ValueError("every path must have the same number of coordinates: one, or two")
    visited = np.vstack([_near_the_start(path) for *_, path in routes])
    ax = figures.axes(ax, (5.8, 4.2))
    if visited.shape[1] == 2:
        box = plane.frame(visited, bounds, margin=0.25)
        _contours(ax, f, box)
    else:
        box = plane.frame(np.tile(visited, 2), bounds, margin=0.2)
        curve = _on_curve(f, np.linspace(box[0, :1], box[0, 1:], 300))
        box = np.array([box[0], plane.frame(curve, None, margin=0.06)[1]])
        ax.plot(*curve.T, color=style.MUTED, linewidth=2)
        ax.set(xlabel="x", ylabel="f(x)")
        routes = [(name, colour, _on_curve(f, path)) for name, colour, path in routes]
    ax.set(xlim=box[0], ylim=box[1])
    for name, colour, path in routes:
        across, up = path.clip(-1e100, 1e100).T
        ax.plot(across, up, "o-", color=colour, markersize=3.5, linewidth=1.3, label=name)
        ax.plot(*path[0], "o", color=colour, markersize=9, markerfacecolor="none")
    figures.legend_below(ax)
    return ax


def _places(path: Any) -> Array:
    places = plane.plain(path)
    if places.ndim not in (1, 2) or not len(places) or places.shape[1:] not in ((), (1,), (2,)):
        raise ValueError(f"a path is a list of numbers, or of pairs; got shape {places.shape}")
    return places.reshape(len(places), -1)


def _near_the_start(path: Array) -> Array:
    """Keep only the start of a path that diverges, or the other paths would be too small to see."""
    reach = np.nan_to_num(abs(path - path[0]).max(1), nan=np.inf)
    growing = len(path) > 3 and reach[-1] > 3 * reach[len(path) // 2] > 0
    return path[reach <= 2 * reach[1]] if growing or np.isinf(reach[-1]) else path


def _on_curve(f: Callable[..., Any], places: Array) -> Array:
    return np.array([(x, plane.plain(f(Value(x))).item()) for x in places[:, 0].tolist()])


def _contours(ax: "Axes", f: Callable[..., Any], box: Array) -> None:
    places = plane.grid(box, 90)
    heights = plane.outputs(f, places.reshape(-1, 2), as_nodes=True)
    if heights.shape[1] != 1:
        raise ValueError(f"f must give one number for each place, got {heights.shape[1]}")
    # Quantiles space the contours evenly, on both steep and flat surfaces.
    levels = np.unique(np.quantile(heights[np.isfinite(heights)], np.linspace(0.06, 0.97, 12) ** 2))
    surface = heights.reshape(places.shape[:2])
    ax.contour(
        *places.transpose(2, 0, 1),
        surface,
        levels,
        colors=style.MUTED,
        linewidths=0.6,
        linestyles="solid",
        alpha=0.7,
    )
    plane.name_axes(ax, None)


@figures.plot
def finite_difference_error(
    f: Callable[[Any], Any], x: Input, *, steps: ArrayLike | None = None, ax: "Axes | None" = None
) -> "Axes":
    """How far forward and central differences of f at x are from the gradient, by step size.

    `x` is a number or an array, and then the worst element counts. float32 stays float32.
    """
    point = plane.plain(x)
    single = not point.ndim and point.dtype == float
    precision = np.finfo(point.dtype).eps
    sizes = np.geomspace(precision, 1, 80) if steps is None else plane.plain(steps)

    def at(place: Array) -> Any:
        return plane.plain(f(Value(float(place)) if single else Tensor(place))).astype(point.dtype)

    gradient = plane.plain(grad(f)(float(point) if single else point))
    axes = np.eye(point.size, dtype=point.dtype).reshape(-1, *point.shape)
    errors = []
    with np.errstate(all="ignore"):
        here = at(point)
        for h in sizes.tolist():
            ahead, behind = (np.ravel([at(point + s * e) for e in axes]) for s in (h, -h))
            estimates = np.array([(ahead - here) / h, (ahead - behind) / (2 * h)])
            errors.append(abs(estimates - np.ravel(gradient)).max(1))

    ax = figures.axes(ax, (6.2, 4.2))
    names = "forward  (f(x + h) − f(x)) / h", "central  (f(x + h) − f(x − h)) / 2h"
    for name, colour, error in zip(names, style.SERIES, np.transpose(errors), strict=False):
        ax.plot(sizes, np.where(error > 0, error, np.nan), ".-", color=colour, label=name)
    ax.set(xscale="log", yscale="log", xlabel="step h", ylabel="error in the slope")
    ax.set_title("← rounding error", loc="left", color=style.MUTED, fontsize="medium")
    ax.set_title("truncation error →", loc="right", color=style.MUTED, fontsize="medium")
    figures.legend_below(ax)
    return ax
