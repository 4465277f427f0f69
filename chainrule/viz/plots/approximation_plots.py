"""A function, the network that follows it, and how the gap closes as units are added."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..._support.notation import number
from ...nn.evaluation import predict
from ...nn.module import Module
from ...nn.theory import approximation as build
from ...nn.theory.logic import Circuit
from ...nn.theory.logic.batches import evaluate
from .. import figures, style
from ..animation import thinned
from ..graph.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: More pieces than this cannot be told apart, so an evenly spaced sample is drawn.
MOST_PIECES = 60
RESOLUTION = 200


@figures.plot
def approximation(
    model: Circuit,
    f: Callable[..., Any] | None = None,
    bounds: ArrayLike | None = None,
    *,
    axes: Iterable["Axes"] | None = None,
) -> "Figure":
    """A network from `nn.approximation`, in two panels.

    For one input they show its pieces, and their sum against `f`. For two inputs they show `f`
    and the network; or with no `f`, the sum that its last unit takes, and the network.
    `bounds` defaults to those that it was built for, with a margin if there is no `f`.
    """
    limits = build.limits_of(model, bounds, margin=0.6 if f is None else 0.0)
    if model.nin > 2:
        raise ValueError(f"a picture shows 1 or 2 inputs, got {model.nin}")
    figure, (left, right) = figures.several(axes, 1, 2, (9, 3.8))
    if model.nin == 1:
        _draw_pieces(left, model, limits)
        _draw_sum(right, model, f, limits)
    else:
        _draw_surfaces(left, right, model, f, limits)
    return figure


@figures.plot
def approximation_error(
    f: Callable[[float], Any],
    bounds: ArrayLike,
    counts: Iterable[int] = (3, 10, 30, 100, 300, 1000),
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """The worst error against hidden units, for each count of pulses and of ReLUs."""
    counts = sorted(counts)
    curves = {}
    for label, construct in (("pulses (2 steps each)", build.pulses), ("ReLUs", build.relus)):
        models = (construct(f, bounds, count) for count in counts)
        curves[label] = [(m.hidden_units, build.worst_error(m, f, bounds)) for m in models]
    ax = figures.axes(ax)
    for (label, points), colour in zip(curves.items(), style.SERIES, strict=False):
        ax.plot(*zip(*points, strict=True), "o-", color=colour, label=label)
    exact = any(error == 0 for points in curves.values() for _, error in points)
    ax.set(xscale="log", yscale="linear" if exact else "log")
    ax.set(xlabel="hidden units", ylabel="worst error")
    ax.grid(color=style.RULE, linewidth=0.5)
    ax.legend(frameon=False)
    return ax


@figures.plot
def fits(
    models: Mapping[str, Module],
    f: Callable[[float], Any],
    bounds: ArrayLike,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Named networks of one input, built or trained, against the function that they follow."""
    low, high = build.interval(bounds)
    x = np.linspace(low, high, 3 * RESOLUTION)[:, None]
    target = build.sample(f, x)
    curves = {name: predict(model, x).reshape(len(x)) for name, model in models.items()}
    ax = figures.axes(ax, (6.4, 3.8))
    for name, y in curves.items():
        error = number(np.abs(y - target).max(), 2)
        ax.plot(x, y, linewidth=2, label=f"{figures.literal(name)}: worst error {error}")
    ax.plot(x, target, color=style.INK, linewidth=1.2, linestyle="--", label="f")
    ax.set(xlabel="x")
    figures.legend_below(ax)
    return ax


def _draw_pieces(ax: "Axes", model: Circuit, limits: Any) -> None:
    parts, constant = build.pieces(model)
    shown = thinned(parts, MOST_PIECES)
    for position, part in enumerate(shown):
        x = build.probes(part, limits, RESOLUTION)
        y, colour = evaluate(part, x[:, None]), style.SERIES[position % len(style.SERIES)]
        drawn = np.convolve(y != 0, [1, 1, 1], "same") > 0  # Not 0, or next to such a point.
        ax.plot(x, np.where(drawn, y, np.nan), color=colour, linewidth=1.6)
        if part.hidden_units == 2:
            ax.fill_between(x, y, color=colour, alpha=0.2, linewidth=0)
    ax.axhline(0, color=style.MUTED, linewidth=0.8)
    title = counted(len(parts), "piece")
    title = title if len(shown) == len(parts) else f"{len(shown)} of {title}"
    if constant:
        ax.axhline(constant, color=style.INK, linewidth=1.2, linestyle=":")
        title += " and a constant"
    ax.set(title=title, xlabel="x")


def _draw_sum(ax: "Axes", model: Circuit, f: Any, limits: Any) -> None:
    x = build.probes(model, limits, 2 * RESOLUTION)[:, None]
    y, title = evaluate(model, x), "Their sum"
    ax.plot(x, y, color=style.SERIES[0], linewidth=2, label=f"{model.hidden_units:,} hidden units")
    if f is not None:
        target = build.sample(f, x)
        ax.plot(x, target, color=style.INK, linewidth=1.2, linestyle="--", label="f")
        title += f": worst error {number(np.abs(y - target).max(), 3)}"
    ax.set(title=title, xlabel="x")
    ax.legend(frameon=False)


def _draw_surfaces(left: "Axes", right: "Axes", model: Circuit, f: Any, limits: Any) -> None:
    points = build.pixels(limits, RESOLUTION)
    output = evaluate(model, points)
    if f is None:
        first, title = evaluate(build.last_sum(model), points), "The last unit's weighted sum"
    else:
        first, title = build.sample(f, points), "f"
    low, high = min(first.min(), output.min()), max(first.max(), output.max())
    reach = max(-low, high)
    colours: Any = ("RdBu", -reach, reach) if low < 0 else ("Blues", 0, high)
    titles = title, f"The network: {model.hidden_units:,} hidden units"
    for ax, heights, title in zip((left, right), (first, output), titles, strict=True):
        image = ax.imshow(
            heights.reshape(RESOLUTION, RESOLUTION),
            colours[0],
            vmin=colours[1],
            vmax=colours[2],
            extent=tuple(limits.flat),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        ax.set(title=title, xlabel="x₁", ylabel="x₂")
    right.figure.colorbar(image, ax=right)
