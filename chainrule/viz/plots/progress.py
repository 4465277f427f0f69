"""How training went, from the history that `nn.fit` returns."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ... import nn
from ...autograd.ops.operands import Input
from ...nn.columns import in_model_order
from ...nn.inspection.places import expression
from .. import figures, style
from ..animation import MOST_FRAMES, Animation, animate, thinned
from . import plane, runs
from .boundaries import decision_boundary, usual_threshold

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@figures.plot
def training_curves(
    histories: nn.History | Input | Mapping[str, nn.History | Input],
    *,
    axes: Sequence["Axes"] | None = None,
) -> "Figure":
    """Loss by epoch, and accuracy if it was measured. Validation is dashed.

    `histories` is what `nn.fit` returned, a list of losses from your own loop, or a dict of them.
    """
    curves = [
        (
            name,
            colour,
            run if isinstance(run, nn.History) else nn.History(plane.plain(run).tolist()),
        )
        for name, colour, run in runs.named(histories)
    ]
    measures = ["loss"] + ["accuracy"] * any(run.accuracy for *_, run in curves)
    figure, grid = figures.several(axes, 1, len(measures), (2.2 + 3.6 * len(measures), 4.0))
    by_epoch = any(run.step_loss for *_, run in curves)
    for ax, measure in zip(grid, measures, strict=True):
        drawn: list[float] = []
        for name, colour, run in curves:
            training, validation = getattr(run, measure), getattr(run, f"validation_{measure}")
            second = style.SERIES[1] if len(curves) == 1 else colour
            for values, look, ink, label in (
                (training, "-", colour, name),
                (validation, "--", second, ""),
            ):
                look += "o" * (len(values) == 1)
                ax.plot(range(1, len(values) + 1), values, look, color=ink, label=label)
                drawn += filter(np.isfinite, values)
        wide = measure == "loss" and drawn and 0 < 20 * min(drawn) < max(drawn)
        ax.set(xlabel="epoch" if by_epoch else "step", ylabel=measure)
        ax.set_yscale("log" if wide else "linear")
        ax.grid(axis="y", color=style.RULE, linewidth=0.5)
        runs.whole_ticks(ax)
    if any(run.validation_loss for *_, run in curves):
        inks = style.SERIES if len(curves) == 1 else (style.INK, style.INK)
        grid[0].plot([], [], "-", color=inks[0], label="training")
        grid[0].plot([], [], "--", color=inks[1], label="validation")
    figures.legend_below(grid[0])
    return figure


def _recorded(history: Any, field: str, option: str) -> Any:
    if not getattr(history, field, None):
        raise ValueError(f"expected a history with {option}; train with nn.fit(…, {option}=True)")
    return getattr(history, field)


@figures.plot
def update_ratios(history: nn.History, *, ax: "Axes | None" = None) -> "Axes":
    """How far one step moves each layer's weights, as a share of their size.

    About a thousandth is a common rule of thumb. For a network of Values, each layer's median.
    """
    ratios: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for epoch, by_name in _recorded(history, "update_ratios", "statistics").items():
        for name, ratio in by_name.items():
            if name.rpartition(".")[2] not in ("bias", "b"):
                layer = name.partition("neurons.")[0].removesuffix("weight").rstrip(".")
                ratios[expression(layer) if layer else "weights"][epoch].append(ratio)
    ax = figures.axes(ax, (6.2, 4.2))
    for name, colour, by_epoch in runs.named(
        dict(thinned(list(ratios.items()), len(style.SERIES)))
    ):
        medians = [np.median(values) or np.nan for values in by_epoch.values()]
        ax.plot(list(by_epoch), medians, ".-", color=colour, label=name)
    ax.axhline(1e-3, color=style.MUTED, linestyle=":", label="rule of thumb")
    ax.set(xlabel="epoch", ylabel="‖update‖ / ‖weights‖", yscale="log")
    runs.whole_ticks(ax)
    figures.legend_below(ax)
    return ax


def animate_boundary(
    model: nn.Module,
    history: nn.History,
    x: Input | None = None,
    y: Input | None = None,
    *,
    bounds: ArrayLike | None = None,
    threshold: float | None = None,
    seconds: float = 0.2,
    most_frames: int = MOST_FRAMES,
) -> Animation:
    """The decision boundary at each snapshot of `nn.fit(…, snapshots=True)`. `model` is kept."""
    x = in_model_order(x, model)
    snapshots = _recorded(history, "snapshots", "snapshots")
    scores = plane.outputs(model, plane.grid(plane.frame(x, bounds), 40).reshape(-1, 2))
    if threshold is None and scores.shape[1] == 1:  # Every frame uses the trained model's.
        threshold = usual_threshold(model, scores, x, y)
    replay = copy.deepcopy(model)

    def draw(ax: "Axes", epoch: int) -> None:
        replay.load_state_dict(snapshots[epoch])
        decision_boundary(replay, x, y, bounds=bounds, threshold=threshold, resolution=100, ax=ax)
        loss = f", loss {history.loss[epoch - 1]:.3f}" if epoch else ""
        ax.set_title(f"epoch {epoch}{loss}", loc="left")

    return animate(draw, snapshots, seconds=seconds, size=(4.6, 4.4), most_frames=most_frames)
