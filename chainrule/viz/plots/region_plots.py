"""Pictures of linear regions: folds, joints, partitions of the plane, and how the count grows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..._support.argument_checks import within
from ..._support.notation import number
from ...autograd.ops.operands import Array
from ...nn.module import Module
from ...nn.theory import folding
from ...nn.theory.regions import Regions, linear_regions
from .. import figures, style
from ..graph.text import counted
from .plane import class_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LAYERS_SHOWN = 6
#: More joints than this are too close to mark one by one.
MOST_MARKS = 150


def _colour(index: int) -> str:
    return style.SERIES[index % len(style.SERIES)]


def _lines(ax: "Axes", segments: Any, **look: Any) -> None:
    from matplotlib.collections import LineCollection

    ax.add_collection(LineCollection(segments, capstyle="round", **look))
    ax.autoscale_view()


def _curve(regions: Regions, values: Array) -> Array:
    """A segment per region, from the values at its two ends. Jumps stay open."""
    return np.column_stack([regions.vertices, values]).reshape(-1, 2, 2)


def _rules(ax: "Axes", places: Array, **look: Any) -> None:
    if len(places) <= MOST_MARKS:
        ax.vlines(places, 0, 1, transform=ax.get_xaxis_transform(), zorder=1, **look)


def _dots(ax: "Axes", x: Array, y: Array, **look: Any) -> None:
    if len(x) <= MOST_MARKS:
        ax.plot(x, y, "o", markersize=6, markeredgecolor=style.PAPER, **look)


def _one_to_one(model: Any, bounds: Any) -> Regions:
    regions = linear_regions(model, bounds)
    if regions.weights.shape[1:] != (1, 1):
        outputs, inputs = regions.weights.shape[1:]
        raise ValueError(
            f"this picture is of one input and one output, got {inputs} and {outputs}; "
            "for two inputs use viz.partition"
        )
    return regions


def _region_at(regions: Regions, x: Any) -> Any:
    return np.searchsorted(regions.joints, x)


def _value_at(regions: Regions, x: Any, near: Any = None) -> Any:
    """The output at `x`, by the map of the region that holds `near`."""
    index = _region_at(regions, x if near is None else near)
    return regions.weights[index, 0, 0] * x + regions.biases[index, 0]


@figures.plot
def fold(
    first: Module,
    second: Module,
    bounds: ArrayLike = (-1, 1),
    x: float | None = None,
    axes: "Sequence[Axes] | None" = None,
) -> "Figure":
    """Three panels: `first`, `second`, and one after the other. `x` follows an input through.

    Each region of the second network has a colour, which shows wherever the first one lands in it.
    """
    inner = _one_to_one(first, bounds)
    low, high = inner.outputs.min(), inner.outputs.max()
    outer = _one_to_one(second, (low, high) if low < high else (low - 1, high + 1))
    both = _one_to_one(folding.compose(first, second), bounds)
    figure, (left, middle, right) = figures.several(axes, 1, 3, (10.5, 3.6))

    colours = list(map(_colour, _region_at(outer, _value_at(inner, both.centres[:, 0]))))
    own = list(map(_colour, range(len(outer))))
    between = _value_at(inner, both.vertices[:, 0], np.repeat(both.centres[:, 0], 2))
    _lines(left, _curve(both, between), colors=colours, linewidths=2.5)
    _lines(middle, _curve(outer, outer.outputs), colors=own, linewidths=2.5)
    _lines(right, _curve(both, both.outputs), colors=colours, linewidths=2.5)
    if len(outer) <= MOST_MARKS:
        for ends, colour in zip(outer.vertices.reshape(-1, 2), own, strict=True):
            left.axhspan(*ends, color=colour, alpha=0.1, linewidth=0)
            middle.axvspan(*ends, color=colour, alpha=0.1, linewidth=0)
    for ax in (left, right):
        _rules(ax, inner.joints, colors=style.MUTED, linestyles="dashed", linewidths=0.9)

    left.set(title=f"First: {counted(len(inner), 'region')}", xlabel="x", ylabel="y")
    middle.set(title=f"Second: {counted(len(outer), 'region')}", xlabel="y", ylabel="y′")
    right.set(title=f"Composed: {counted(len(both), 'region')}", xlabel="x", ylabel="y′")
    if x is not None:
        x = within("x", x, inner.bounds[0, 0], inner.bounds[0, 1], ends="[]")
        y, result = _value_at(inner, x), _value_at(both, x)
        for ax, point in ((left, (x, y)), (middle, (y, result)), (right, (x, result))):
            ax.plot(*point, "o", color=style.INK, markeredgecolor=style.PAPER, markersize=9)
            ax.set_xlabel(f"{ax.get_xlabel()}  (● {number(point[0], 2)} → {number(point[1], 2)})")
    return figure


@figures.plot
def joints(
    model: Module,
    bounds: ArrayLike = (-1, 1),
    layers: Iterable[int] | None = None,
    axes: "Sequence[Axes] | None" = None,
) -> "Figure":
    """A row for each hidden layer: its pre-activations, and the same clipped. Then their sum.

    Dashed lines are the joints that a layer inherits, and dots are the ones that it adds.
    `layers` picks the rows, counting from 1.
    """
    regions = _one_to_one(model, bounds)
    found = list(regions.units())
    present = sorted({units.layer for units in found})
    shown = present if layers is None else list(layers)
    if len(shown) > MOST_LAYERS_SHOWN or not set(shown) <= set(present):
        raise ValueError(
            f"choose up to {MOST_LAYERS_SHOWN} of this network's {len(present)} hidden layers, "
            f"counting from 1, as in layers=[1, 2]; got {shown!r:.60}"
        )
    rows = len(shown) + 1
    figure, panels = figures.several(axes, rows, 2, (9.0, 0.6 + 2.1 * rows), sharex=True)
    x, made_by = regions.vertices[:, 0], regions.borders.layers
    dashed = {"colors": style.RULE, "linestyles": "dashed", "linewidths": 1.0}

    for layer, before, after in zip(shown, panels[::2], panels[1::2], strict=False):
        stages = [units for units in found if units.layer == layer]
        new = regions.joints[made_by == layer]
        before.plot(x, np.hstack([units.before for units in stages]))
        after.plot(x, np.hstack([units.after for units in stages]))
        before.set_title(f"Layer {layer}: pre-activations")
        after.set_title(f"Layer {layer}: clipped, with {counted(len(new), 'new joint')}")
        before.axhline(0, color=style.MUTED, linewidth=0.8, zorder=1)
        for ax in (before, after):
            _rules(ax, regions.joints[made_by < layer], **dashed)
            _dots(ax, new, np.zeros(len(new)), color=style.INK)

    weighted, total = panels[-2:]
    for units in found:
        if units.weights is not None:
            weighted.plot(x, units.after * units.weights[:, 0])
    _rules(weighted, regions.joints, **dashed)
    weighted.set(title="Units × their output weights", xlabel="x")
    partition(regions, ax=total)
    total.locator_params(axis="x", nbins=5)
    total.set(title=f"Their sum, plus the bias: {counted(len(regions), 'region')}", ylabel="")
    return figure


@figures.plot
def partition(
    regions: Regions,
    *,
    boundary: bool = False,
    threshold: float = 0.0,
    pieces: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """The result of `nn.linear_regions`, with each border in the colour of the layer that cut it.

    `boundary` adds the exact decision boundary: where a single output passes `threshold`, or where
    the largest of several changes. `pieces` leaves out the borders at which the map stays the same.
    """
    if not isinstance(regions, Regions):
        raise TypeError(
            f"expected the result of nn.linear_regions(model, bounds), got {regions!r:.60}"
        )
    plane = len(regions.bounds) == 2
    ax = figures.axes(ax, size=(5.2, 5.6) if plane else None)
    pairs, vertices, made_by = regions.borders
    if pieces:
        creased = np.not_equal(*regions.piece_labels[pairs].T)
        pairs, vertices, made_by = pairs[creased], vertices[creased], made_by[creased]
    if not plane:
        ax.plot(regions.vertices, regions.outputs, color=style.INK, linewidth=1.5)

    layers = np.unique(made_by)
    thickness = float(np.clip(16 / len(regions) ** 0.4, 0.3, 1.8))
    for layer in layers:
        here = made_by == layer
        look: dict[str, Any] = {"color": _colour(layer - 1), "zorder": 2 + 1 / layer}
        look["label"] = f"layer {layer}" if layer <= len(style.SERIES) else None
        if plane:
            _lines(ax, vertices[here], linewidths=thickness * (0.55 + 0.6 / layer), **look)
        elif len(vertices) <= MOST_MARKS:
            heights = regions.outputs[2 * pairs[here, 1]]
            _dots(ax, np.repeat(vertices[here], heights.shape[1]), heights.ravel(), **look)
    if boundary:
        _decisions(ax, regions, threshold)

    count = counted(len(regions), "region") + " (activation patterns)"
    ax.set_title(counted(regions.piece_count, "distinct linear piece") if pieces else count)
    if plane:
        ax.set(xlim=regions.bounds[0], ylim=regions.bounds[1], xlabel="x₁", ylabel="x₂")
        ax.set_box_aspect(1)
        ax.spines[:].set(visible=True, color=style.MUTED)
    else:
        ax.set(xlabel="x", ylabel="y")
    figures.legend_below(ax, columns=4)
    return ax


def _decisions(ax: "Axes", regions: Regions, threshold: float) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba_array

    polygons, classes, boundary = regions.decisions(threshold)
    colours = class_colours(max(regions.weights.shape[1], 2))
    tints = 0.86 + 0.14 * to_rgba_array(colours)[classes]
    look: dict[str, Any] = {"colors": style.INK, "label": "boundary"}
    if len(regions.bounds) == 2:
        ax.add_collection(PolyCollection(polygons, color=tints, linewidths=0.3, zorder=0))
        _lines(ax, boundary, linewidths=2.4, zorder=3.5, **look)
    else:
        _rules(ax, boundary.ravel(), linestyles="dashed", **look)


@figures.plot
def region_counts(
    networks: Mapping[str, Iterable[Any]] | None = None,
    bounds: ArrayLike = (0, 1),
    hidden_layers: Iterable[int] = (1, 2, 3, 5),
    ax: "Axes | None" = None,
) -> "Axes":
    """Regions against parameters: a curve of the upper bound for each number of hidden layers.

    `networks` maps a name, such as "random" or "trained", to networks whose regions on `bounds`
    are counted and marked.
    """
    inputs, measured = len(np.atleast_2d(bounds)), {}
    for name, models in (networks or {}).items():
        counts = [
            (sum(p.size for p in model.parameters()), len(linear_regions(model, bounds)))
            for model in models
        ]
        measured[name] = np.reshape(counts, (-1, 2))
    most = max([500, *(points[:, 0].max(initial=0) for points in measured.values())])

    ax = figures.axes(ax, size=(7.0, 4.6))
    widths = np.unique(np.geomspace(1, most, 200).round().astype(int)).tolist()
    for depth in hidden_layers:
        sizes = [folding.parameter_count(width, depth, inputs) for width in widths]
        within_reach = widths[: np.searchsorted(sizes, most) + 1]
        bound = [float(folding.most_regions(width, depth, inputs)) for width in within_reach]
        ax.plot(sizes[: len(bound)], bound, color=style.MUTED, linewidth=1.2)
        end = (sizes[len(bound) - 1], bound[-1])
        name = f"K = {depth}" + ", shallow" * (depth == 1)
        ax.annotate(name, end, (9, 0), textcoords="offset points", va="center")
    ax.plot([], [], color=style.MUTED, linewidth=1.2, label="bound for K hidden layers")
    for index, (name, points) in enumerate(measured.items()):
        look: dict[str, Any] = {"color": _colour(index), "markeredgecolor": style.PAPER}
        ax.plot(*points.T, "os^Dv"[index % 5], label=figures.literal(name), markersize=7.5, **look)
    ax.set(xscale="log", yscale="log", xlabel="parameters", ylabel="regions (activation patterns)")
    ax.set_xlim(right=3.5 * most)
    ax.legend(frameon=False, loc="upper left")
    return ax
