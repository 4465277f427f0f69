"""Inside a network, layer by layer."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import cycle, groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ... import nn
from ...autograd.modes import switch
from ...autograd.node import Node
from ...autograd.ops.operands import Array, Input, as_operand
from ...autograd.tensor import Tensor
from ...nn.columns import in_model_order
from ...nn.evaluation import made_of_values
from ...nn.inspection.diagnosis.findings import number
from .. import figures, style
from ..animation import thinned
from . import plane, runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Of a deeper network, the histograms show this many layers, evenly spaced.
MOST_LAYERS = 6
MOST_UNITS = 16
MOST_TICKS = 12
#: Where colours tell runs apart, these tell their layers apart.
LINES = ("o-", "s--", "^:", "D-.")
TITLES = {"gradient_norm": "gradient  ‖∂L/∂z‖", "weight_gradient_norm": "gradient  ‖∂L/∂W‖"}

Measured = Node | nn.Diagnosis | list[nn.LayerStatistics]
#: A name, a colour and the statistics. A curve has a line style too.
Run = tuple[str, str, list[nn.LayerStatistics]]
Curve = tuple[str, str, str, list[nn.LayerStatistics]]


def _diagnosis(loss: Any) -> nn.Diagnosis:
    report = loss if isinstance(loss, nn.Diagnosis) else nn.diagnose(loss)
    if not report.layers:
        raise ValueError(
            "found no layers of units behind this loss; compute it from a network's output, "
            "outside cr.no_grad()"
        )
    return report


@figures.plot
def layer_histograms(
    loss: Node | nn.Diagnosis, *, axes: Sequence["Axes"] | None = None
) -> "Figure":
    """Each hidden layer's activations above, and the gradients at its sums below.

    `loss` may also be its `nn.diagnose`. Each row has one scale, so a signal that dies away
    shows as a spike.
    """
    report = _diagnosis(loss)
    shown = thinned(range(max(len(report.layers) - 1, 1)), MOST_LAYERS)
    figure, grid = figures.several(axes, 2, len(shown), (1.5 + 1.45 * len(shown), 3.9))
    rows = (
        ("activation", report.activations, style.VALUE),
        ("gradient", report.gradients, style.UPSTREAM),
    )
    for row, (title, tables, colour) in enumerate(rows):
        samples = [tables[index][np.isfinite(tables[index])].astype(float) for index in shown]
        ends = [np.percentile(sample, [0.2, 99.8]) for sample in samples if sample.size]
        low, high = np.min(ends, initial=0), np.max(ends, initial=0)
        # Tick labels such as 0.00002 would not fit, so a power of ten goes into the row's title.
        power = math.floor(math.log10(max(high, -low) or 1))
        unit = 10.0 ** max(power, -300) if not -2 < power < 3 else 1.0
        edges = np.linspace(low, high, 42) / unit if high > low else np.linspace(-1, 1, 42)
        for column, (index, sample) in enumerate(zip(shown, samples, strict=True)):
            ax = grid[row * len(shown) + column]
            ax.stairs(np.histogram(sample / unit, edges)[0], edges, fill=True, color=colour)
            size = abs(sample).max(initial=0) or 1
            spread = size * (sample / size).std() if sample.size else math.nan
            layer = report.layers[index]
            step = f", step {layer.time_step}" * bool(layer.time_step)
            heading = f"layer {layer.number}{step}\n" * (row == 0)
            ax.set_title(f"{heading}std {number(spread)}", fontsize="medium")
            ax.set_yticks([])
            ax.spines["left"].set_visible(False)
            ax.locator_params("x", nbins=3)
        scale = f"\n(unit {number(unit)})" * (unit != 1)
        grid[row * len(shown)].set_ylabel(title + scale, color=colour)
    return figure


@figures.plot
def gradient_flow(
    losses: Measured | Mapping[Any, Measured],
    statistic: str = "gradient_norm",
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """The size of the gradient at each layer, or at each time step of a loop, on a log scale.

    `losses` is a loss, its `nn.diagnose` or `nn.layer_statistics`, or a dict of them, such as
    `history.statistics`. `statistic` may be any number in `nn.LayerStatistics`.
    """
    known = [field.name for field in fields(nn.LayerStatistics) if field.type is float]
    if statistic not in known:
        raise ValueError(f"statistic must be one of {', '.join(known)}; got {statistic!r}")
    curves = [
        (name, colour, item if isinstance(item, list) else _diagnosis(item).layers)
        for name, colour, item in runs.named(losses)
    ]
    in_time = all(any(layer.time_step for layer in layers) for _, _, layers in curves)
    ax = figures.axes(ax, (6.2, 4.0))
    logarithmic = statistic.endswith(("norm", "std", "factor"))
    for name, colour, line, layers in _time_curves(curves) if in_time else _depth_curves(curves):
        places = np.array([layer.time_step if in_time else layer.number for layer in layers])
        values = np.array([getattr(layer, statistic) for layer in layers])
        zero = logarithmic & (values == 0)
        size = 5 if len(layers) < 25 else 3.5 if len(layers) < 60 else 2
        ax.plot(places, np.where(zero, np.nan, values), line, ms=size, color=colour, label=name)
        if zero.any():  # A logarithmic scale has no place for 0, so it is marked on the axis.
            label = f"{name}: exactly 0" if name else "exactly 0"
            on_axis: Any = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(places[zero], np.zeros(zero.sum()), "X", color=colour, label=label, **on_axis)
    ax.set_xlabel("time step" if in_time else "layer, from input to output")
    if logarithmic:
        _logarithmic_scale(ax)
    ax.set_ylabel(TITLES.get(statistic, statistic.replace("_", " ")))
    ax.grid(axis="y", color=style.RULE, linewidth=0.5)
    runs.whole_ticks(ax)
    depth = max((layer.number for _, _, layers in curves for layer in layers), default=1)
    if not in_time and depth <= MOST_TICKS:
        ax.set(xticks=range(1, depth + 1), xlim=(0.7, depth + 0.3))
        if len(curves) == 1:
            layers = curves[0][2]
            ax.set_xticks([x.number for x in layers], [*map(_tick, layers)], fontsize="small")
    figures.legend_below(ax)
    return ax


def _tick(layer: nn.LayerStatistics) -> str:
    """Its number, and the last word of each of its places; or its activation, if they have none."""
    places = layer.name.partition("(")[2][:-1].partition(" in ")[0]
    words = re.findall(r"([^\W\d]\w*)(?:'\])?(?:, |$)", places)
    return figures.literal("\n".join([str(layer.number), *(words or [layer.activation])]))


def _depth_curves(measured: list[Run]) -> list[Curve]:
    """Beside a network with no loop, a layer in a loop is shown by its last step."""
    return [
        (name, colour, "o-", list({layer.number: layer for layer in layers}.values()))
        for name, colour, layers in measured
    ]


def _time_curves(measured: list[Run]) -> list[Curve]:
    """A curve for each layer in a loop. One that runs once has no place on this axis."""
    curves = []
    for run, colour, layers in measured:
        groups = groupby((x for x in layers if x.time_step), attrgetter("number"))
        looped = [list(steps) for _, steps in groups]
        for steps, own, line in zip(looped, cycle(style.SERIES), cycle(LINES), strict=False):
            layer = figures.literal(steps[0].name)
            if len(measured) == 1:
                curves.append((f"{run}: {layer}" if run else layer, own, "o-", steps))
            else:
                name = f"{run}, layer {steps[0].number}" if len(looped) > 1 else run
                curves.append((name, colour, line, steps))
    return curves


def _logarithmic_scale(ax: "Axes") -> None:
    """It spans whole powers of ten, so that a level curve looks level."""
    low, high = ax.dataLim.minposy, ax.dataLim.y1
    ax.set_yscale("log")
    if 0 < low <= high < min(math.inf, 100 * low):
        bottom, top = math.floor(math.log10(low / 1.1)), math.ceil(math.log10(high * 1.1))
        ax.set_ylim(10.0**bottom, 10.0**top)
        ax.tick_params(axis="y", which="minor", labelleft=False)


@figures.plot
def weight_sizes(
    models: nn.Module | Mapping[str, nn.Module], *, ax: "Axes | None" = None
) -> "Axes":
    """The size of every parameter, largest first, for a model or for each model in a dict.

    A curve that drops steeply belongs to a sparse model, most of whose weights are almost 0.
    """
    samples = [
        (name, colour, np.concatenate([np.ravel(p._read()) for p in model.parameters()]))
        for name, colour, model in runs.named(models)
    ]
    ax = figures.axes(ax, (6.2, 4.0))
    for name, colour, sample in samples:
        share = np.linspace(0, 100, len(sample))
        ax.plot(share, np.sort(abs(sample))[::-1], color=colour, linewidth=2, label=name)
    ax.set(xlabel="parameters, largest first (%)", ylabel="|w|", yscale="log")
    if (largest := ax.dataLim.y1) > 0:  # Weights of 1e-50 would flatten every other.
        ax.set_ylim(1e-5 * largest, 2 * largest)
    ax.grid(axis="y", color=style.RULE, linewidth=0.5)
    figures.legend_below(ax)
    return ax


def _responses(model: nn.Module, places: Array) -> list[Array]:
    """Each layer's outputs. The input is tracked, so that a frozen model records a graph too."""
    by_column = made_of_values(model)
    with nn.evaluating(model), switch(recording=True):
        output = model([Tensor(column) for column in places.T] if by_column else Tensor(places))
        return _diagnosis(as_operand(output).sum()).activations


@figures.plot
def unit_responses(
    model: nn.Module,
    x: Input | None = None,
    *,
    bounds: ArrayLike | None = None,
    layer: int = 1,
    axes: Sequence["Axes"] | None = None,
) -> "Figure":
    """The output of each unit of one layer, over the range of the data `x` or within `bounds`.

    The model takes one input or two. Layers count from 1, and the first 16 units are shown.
    """
    from matplotlib.colors import LinearSegmentedColormap

    x = in_model_order(x, model)
    if x is None:
        one_input = bounds is not None and np.shape(bounds) in ((2,), (1, 2))
    else:
        one_input = plane.plain(x).shape[1:] in ((), (1,))
    if one_input:
        points = None if x is None else np.tile(plane.plain(x).reshape(-1, 1), 2)
        box = plane.frame(points, None if bounds is None else np.ravel(bounds))
        places = np.linspace(box[0, :1], box[0, 1:], 300)
    else:
        box = plane.frame(x, bounds)
        places = plane.grid(box, 60).reshape(-1, 2)
    tables = _responses(model, places)
    if layer not in range(1, len(tables) + 1):
        raise ValueError(f"this model has layers 1 to {len(tables)}, got layer={layer!r}")
    units = tables[layer - 1].T[:MOST_UNITS]
    columns = len(units) if len(units) <= 5 else 4
    rows = math.ceil(len(units) / columns)
    size = (1.6 + 1.7 * columns, 0.7 + 1.6 * rows)
    figure, grid = figures.several(
        axes, rows, columns, size, used=len(units), sharex=True, sharey=True
    )
    reach = abs(units[np.isfinite(units)]).max(initial=0) or 1
    colours = LinearSegmentedColormap.from_list("", [style.NEGATIVE, style.PAPER, style.POSITIVE])
    extent: Any = tuple(box.ravel())
    for count, (ax, response) in enumerate(zip(grid, units, strict=True), 1):
        ax.set_title(f"unit {count}" + ": always 0" * (not response.any()), fontsize="medium")
        if one_input:
            ax.plot(places, response, color=style.POSITIVE, linewidth=2)
        else:
            ax.spines[:].set(visible=True, color=style.MUTED)
            image = ax.imshow(
                response.reshape(60, 60),
                colours,
                extent=extent,
                origin="lower",
                aspect="auto",
                vmin=-reach,
                vmax=reach,
            )
    if not one_input:
        bar = figure.colorbar(image, ax=grid, label=f"output of layer {layer}", aspect=10 * rows)
        bar.ax.set_ylim(-reach * (units.min() < 0), reach)
    return figure
