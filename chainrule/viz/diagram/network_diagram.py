"""The textbook diagram of a network: circles in columns, joined by weighted wires.

Lengths are in inches at the diagram's own size.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._support.argument_checks import whole
from ..._support.notation import number, one_line
from ...autograd.ops.operands import Input
from ...nn.columns import in_model_order
from ...nn.inspection.wiring import Wiring
from ...nn.module import Module
from .. import figures, style
from .unit_layout import RADIUS, Band, Layout, Wire

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_NAME = 14


@figures.plot
def network(
    model: Module,
    x: Input | None = None,
    *,
    values: bool = True,
    gradients: bool = False,
    loss: Callable[[Any], Any] | None = None,
    numbers: bool | None = None,
    most_units: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a network's units in columns by depth. A wire's colour and width show its weight.

    The model and its `.grad` are left alone.

    Args:
        model: Any Module of Neurons, Linear layers or matrix products.
        x: One example, whose outputs are written in the units.
        values: False uses `x` only for its shape.
        gradients: Write ∂output/∂unit below each unit.
        loss: A function of the output. With it, the gradients are ∂loss/∂unit.
        numbers: Whether to write the weights and biases in. By default, if they all fit.
        most_units: A column of more units is shortened, and says so.
        ax: The matplotlib Axes to draw on.
    """
    wants_gradients = gradients or loss is not None
    if wants_gradients and x is None:
        raise ValueError("gradients belong to one example; pass it, as in viz.network(model, x, …)")
    wiring = Wiring(model, in_model_order(x, model))
    slopes = wiring.gradients(loss) if wants_gradients else None
    values = values and x is not None
    names = [_short(name) for name in wiring.names]
    most_units = whole("most_units", most_units, least=2)
    layout = Layout(wiring, most_units, values, wants_gradients, numbers)
    captions = list(map(_caption, layout.columns))
    left = -0.45 - 0.11 * max(len(names[unit]) for unit in layout.shown[0])
    right = layout.spacing * (len(captions) - 1) + 0.75
    spare = max(4.4 - (right - left), 0) / 2  # The key needs this much width.
    bottom = layout.bottom - 0.15 - 0.18 * max(caption.count("\n") + 1 for caption in captions)
    width, height = right - left + 2 * spare, layout.top - bottom + 0.5

    ax = figures.axes(ax, (width + 0.1, height + 0.1))
    ax.set(xlim=(left - spare, right + spare), ylim=(bottom - 0.5, layout.top), aspect="equal")
    ax.set_axis_off()
    room = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) / ax.figure.dpi
    pen = Pen(ax, min(1.25 * room[0] / width, 1.25 * room[1] / height, 1.0))

    strongest = _draw_wires(pen, layout.wires)
    for wire, (across, up) in layout.labels:
        text = _number(wire.weight)
        pen.write(across, up, text, _colour(wire.weight), 9.5, backed=True, gid="weight")
    for unit, (_, *place) in layout.places.items():
        _draw_unit(pen, wiring, unit, place, names, values, bool(layout.labels))
        if slopes is not None:
            below = place[1] - RADIUS - 0.12
            text = f"∇ {_number(slopes[unit])}"
            pen.write(
                place[0],
                below,
                text,
                style.DOWNSTREAM,
                9.5,
                weight="bold",
                backed=True,
                gid="gradient",
            )
    for across, up in layout.gaps:
        pen.write(across, up, "⋮", style.MUTED, 16)
    for column, caption in enumerate(captions):
        pen.write(column * layout.spacing, layout.bottom - 0.12, caption, style.MUTED, 10, va="top")
    target = "loss" if loss else "output"
    _draw_key(
        pen, layout.wires, strongest, values, f"∇ = ∂{target}/∂unit" if wants_gradients else ""
    )
    return ax


class Pen:
    """Axes, and how far the diagram is scaled down to fit them."""

    def __init__(self, ax: "Axes", scale: float) -> None:
        self.ax, self.scale = ax, scale

    def write(
        self,
        x: float,
        y: float,
        text: str,
        colour: str,
        size: float,
        backed: bool = False,
        **more: Any,
    ) -> None:
        if backed:
            more["bbox"] = {"boxstyle": "round,pad=0.1", "fc": style.PAPER, "ec": "none"}
        options = {"ha": "center", "va": "center", "zorder": 5, "parse_math": False, **more}
        self.ax.text(x, y, text, color=colour, fontsize=size * self.scale, **options)


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _number(value: Any) -> str:
    return number(value, 2 if abs(value) < 1 else 3)


def _colour(weight: float | None) -> str:
    if not weight:
        return style.MUTED
    if not math.isfinite(weight):
        return style.WARNING
    return style.POSITIVE if weight > 0 else style.NEGATIVE


def _draw_wires(pen: Pen, wires: list[Wire]) -> float:
    """Draw them, and return the size of the weight that is drawn thickest."""
    from matplotlib.collections import LineCollection

    sizes = np.nan_to_num([abs(wire.weight or 0.0) for wire in wires], posinf=0.0)
    strongest = float(sizes.max(initial=0))
    thickest = 3.0 if len(wires) <= 30 else 1.8
    sharing = Counter(wire.source for wire in wires if len(wire.approach))
    strokes = defaultdict(list)
    for wire, size in sorted(zip(wires, sizes, strict=True), key=lambda pair: pair[1]):
        width = 0.5 + (thickest - 0.5) * size / strongest if size else 1.0
        dashes = ":" if wire.weight == 0 else "-"
        path = np.concatenate([wire.approach, wire.path])
        if len(wire.approach) and sharing[wire.source] > 1:  # A shared lane has no one weight.
            strokes["lanes"].append((wire.approach, style.MUTED, 1.0, "-"))
            path = wire.path
        strokes["wires"].append((path, _colour(wire.weight), width, dashes))
    for name, found in strokes.items():
        paths, colours, widths, styles = zip(*found, strict=True)
        lines = LineCollection(paths, colors=colours, linestyles=list(styles), alpha=0.8, gid=name)
        lines.set_linewidth([pen.scale * width for width in widths])
        pen.ax.add_collection(lines)
    return strongest


def _draw_unit(
    pen: Pen, wiring: Wiring, unit: int, place: Any, names: list[str], values: bool, noted: bool
) -> None:
    from matplotlib.patches import Circle

    (x, y), group = place, wiring.group_of(unit)
    inside, colour, above = "", style.INK, ""
    if not group.column:
        pen.write(x - RADIUS - 0.08, y, names[unit], style.INK, 12, ha="right")
    elif group.biases is None:
        inside = {"add": "+", "subtract": "−", "multiply": "×"}.get(str(group.node.op), "")
    else:
        bias = group.biases[unit - group.units.start]
        if group.thresholded:  # A threshold of 1e-16 is a 0 that was rounded.
            scale = max(abs(weight or 0) for weight in wiring.wires(unit).values())
            inside = above = "≥" + _number(-bias * (abs(bias) > 1e-12 * scale))
        elif noted and bias:
            above = f"b={_number(bias)}"
    if values:
        inside, colour = _number(wiring.value(unit)), style.VALUE
    if above and (values or not group.thresholded):
        pen.write(x, y + RADIUS + 0.1, above, style.INK, 9, backed=True, gid="bias")
    silent = values and wiring.value(unit) == 0
    fill = style.PAPER if silent else style.PARAMETER if group.weighted else style.PANEL
    edge = style.RULE if silent else style.INK
    pen.ax.add_patch(Circle(place, RADIUS, fc=fill, ec=edge, lw=1.3 * pen.scale, zorder=3))
    pen.write(x, y, inside, colour, min(11, 50 / max(len(inside), 1)), gid="unit")
    if unit in wiring.outputs:
        start = x + RADIUS
        pen.ax.arrow(start, y, 0.2, 0, width=0.008, head_width=0.07, color=style.INK, lw=0.5)


def _caption(bands: list[Band]) -> str:
    """A column's layer, and then for each band its activations and how much of it is shown."""
    groups = [group for band in bands for group in band.groups]
    depths = sorted({group.depth for group in groups if group.weighted})
    lines = ["layer " + ", ".join(map(str, depths))] if depths else []
    for band in bands:
        kinds = {tuple(group.steps) for group in band.groups}
        steps = list(kinds.pop() if len(kinds) == 1 else ["mixed"])
        steps = steps or ["linear" if band.groups[0].column else "input"]
        first, *rest = (_short("ReLU" if step == "relu" else step) for step in steps)
        lines.append(f"{band.size:,} × {first}" if len(bands) > 1 else first)
        lines += [f"→ {step}" for step in (rest if len(rest) <= 3 else [*rest[:2], "…"])]
        if band.shortened:
            lines.append(f"({len(band.shown)} of {band.size:,}\nshown)")
    return "\n".join(lines)


def _draw_key(pen: Pen, wires: list[Wire], strongest: float, values: bool, slope: str) -> None:
    from matplotlib.lines import Line2D

    present = {_colour(wire.weight) for wire in wires}
    meanings = {style.POSITIVE: "w > 0", style.NEGATIVE: "w < 0", style.WARNING: "not finite"}
    key = [(Line2D([], [], c=c, lw=2), text, c) for c, text in meanings.items() if c in present]
    if any(wire.weight == 0 for wire in wires):
        key.append((Line2D([], [], c=style.MUTED, lw=1, ls=":"), "w = 0", style.MUTED))
    if any(wire.weight is None for wire in wires):
        key.append((Line2D([], [], c=style.MUTED, lw=1), "no weight", style.MUTED))
    if len({abs(wire.weight) for wire in wires if wire.weight}) > 1:
        key.append(
            (Line2D([], [], c=style.MUTED, lw=3), f"thickest: {_number(strongest)}", style.MUTED)
        )
    blank = Line2D([], [], visible=False)
    key += [(blank, "output of a unit", style.VALUE)] * values
    key += [(blank, slope, style.DOWNSTREAM)] * bool(slope)
    if key:
        handles, labels, colours = zip(*key, strict=True)
        wide = np.ptp(pen.ax.get_xlim()) > 1.25 * len(key)
        pen.ax.legend(
            handles,
            labels,
            labelcolor=colours,
            loc="lower center",
            ncols=len(key) if wide else 3,
            fontsize=9.5 * pen.scale,
            frameon=False,
            borderaxespad=0,
            handlelength=1.2,
            handletextpad=0.4,
            columnspacing=1.0,
        )
