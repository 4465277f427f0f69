"""The size of parity networks by depth, and the shape that a network of half-planes accepts."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..._support.notation import number
from ...nn.theory import approximation as build
from ...nn.theory.logic import Circuit, parity, parity_by_depth
from ...nn.theory.logic.batches import evaluate
from .. import figures, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RESOLUTION = 500


@figures.plot
def parity_sizes(n: int = 12, measure: str = "units", *, ax: "Axes | None" = None) -> "Axes":
    """The size of n-bit parity against its layers, in "units" or "weights".

    Each point is counted from a built network. The legend lists those too large to build.
    """
    if measure not in ("units", "weights"):
        raise ValueError(f"measure is 'units' or 'weights', got {measure!r}")
    counting, networks = parity(n, "counting"), parity_by_depth(n)
    built = [network for network in networks.values() if network is not None]
    ax = figures.axes(ax)
    series = [(built, "o-", "XOR tree, then DNF", 8), ([counting], "s", "counting units", -16)]
    for (models, marks, label, lift), colour in zip(series, style.SERIES, strict=False):
        points = [(model.depth, getattr(model, measure)) for model in models]
        ax.plot(*zip(*points, strict=True), marks, color=colour, label=label)
        for point in points:
            offset = {"xytext": (4, lift), "textcoords": "offset points"}
            ax.annotate(f"{point[1]:,}", point, color=colour, **offset)  # type: ignore[arg-type]
    if missing := [str(layers) for layers, network in networks.items() if network is None]:
        ax.plot([], [], " ", label=f"too large to build in {', '.join(missing)} layers")
    ax.set(yscale="log", xticks=list(networks), xlabel="layers of units", ylabel=measure)
    ax.set_title(f"Parity of {n} bits")
    ax.margins(0.15)
    ax.legend(frameon=False)
    return ax


@figures.plot
def shape(
    model: Circuit, bounds: ArrayLike | None = None, *, sums: bool = False, ax: "Axes | None" = None
) -> "Axes":
    """Where a Circuit of two real inputs fires, with the line of each first-layer unit.

    `bounds` is a (low, high) per input, by default around its polygons. With `sums`, each cell
    that the lines cut out shows the weighted sum that the output unit sees there: for a polygon,
    how many of its sides agree.
    """
    from matplotlib.colors import LinearSegmentedColormap, to_rgba

    limits = build.limits_of(model, bounds, margin=0.7 if sums else 0.2)
    if model.nin != 2:
        raise ValueError(f"a shape lies in the plane of 2 inputs, got {model.nin}")
    grid = build.pixels(limits, RESOLUTION)
    output = evaluate(model, grid).reshape(RESOLUTION, RESOLUTION)

    ax = figures.axes(ax, (4.4, 4.2))
    tints = LinearSegmentedColormap.from_list("", [to_rgba(style.POSITIVE, a) for a in (0, 0.45)])
    ax.imshow(output, tints, vmin=0, vmax=1, extent=tuple(limits.flat), origin="lower")
    lines = _first_layer(model)
    corners = np.array(np.meshgrid(*limits))
    for w1, w2, bias in lines:
        z = w1 * corners[0] + w2 * corners[1] + bias
        if z.min() < 0 < z.max():
            ax.contour(*corners, z, [0], colors=style.MUTED, linewidths=0.9)
    if sums:
        places = _cell_centres(build.pixels(limits, 200), lines)
        totals = evaluate(build.last_sum(model), places)
        for (x, y), total in zip(places, totals, strict=True):
            ax.text(x, y, number(total, 3), ha="center", va="center", color=style.INK, fontsize=12)
    ax.set(xlim=limits[0], ylim=limits[1], aspect="auto")
    ax.set_box_aspect(np.clip(np.ptp(limits[1]) / np.ptp(limits[0]), 0.4, 2.5))
    ax.set(xlabel=figures.literal(model.names[0]), ylabel=figures.literal(model.names[1]))
    return ax


def _first_layer(model: Circuit) -> list[Any]:
    """(w₁, w₂, b) for each unit that reads only the inputs, and does not ignore them."""
    lines = []
    for neuron, sources in zip(model.neurons, model.sources, strict=True):
        if max(sources) < 2:
            normal = np.bincount(sources, [weight.data for weight in neuron.w], minlength=2)
            lines += [np.append(normal, neuron.b.data)] * bool(normal.any())
    return lines


def _cell_centres(points: Any, lines: list[Any]) -> Any:
    """The middle of each cell between the lines that has room for a number."""
    cell = np.zeros(len(points), int)
    for line in lines:
        cell = np.unique(2 * cell + (points @ line[:2] + line[2] >= 0), return_inverse=True)[1]
    sizes = np.bincount(cell)
    centres = np.column_stack([np.bincount(cell, along) / sizes for along in points.T])
    return centres[sizes > 0.006 * len(points)]
