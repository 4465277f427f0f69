"""What `diagnose` returns, and how it reads in a terminal and in a notebook."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ...._support import notation
from ...._support.text_tables import Table, literal_html, table_html, table_lines
from ....autograd.node import Node
from ....autograd.ops.operands import Array
from .layer_numbers import LayerStatistics

#: A longer table keeps its two ends. `.layers` and `.factors` always have every row.
MOST_ROWS = 24
MOST_STEPS = 5
LINE_WIDTH = 88


class Factor(NamedTuple):
    """What one layer multiplies the gradient's norm by, on its way back."""

    layer: int
    slope: float
    weights: float


@dataclass(eq=False)
class Finding:
    """One thing that stands in the way of learning."""

    #: Such as "vanishing" or "dead". The manual's page on diagnosis lists them.
    kind: str
    where: str
    evidence: str
    fix: str
    #: The nodes at fault, which a drawing can mark.
    nodes: Sequence[Node] = ()
    #: The numbers of the layers at fault.
    layers: Sequence[int] = ()
    #: For a vanishing or exploding gradient: each layer's part in it, from the output back.
    factors: Sequence[Factor] = ()
    #: Whether the factors are those of a loop's time steps, and not of layers.
    through_time: bool = False

    @property
    def message(self) -> str:
        """The evidence, and then the fix."""
        return f"{self.evidence} {self.fix}"

    def _tables(self) -> list[Table]:
        rows: list[Sequence[str]] = []
        so_far = 1.0
        for layer, slope, weights in self.factors:
            so_far *= slope * weights
            rows.append([str(layer), *(f"×{number(x)}" for x in (slope, weights, so_far))])
        return _tables(
            ["step" if self.through_time else "layer", "slope", "weights", "so far"], rows
        )

    def __repr__(self) -> str:
        indent = "    "
        lines = [f"{self.kind}: {self.where}"]
        wrap = textwrap.TextWrapper(LINE_WIDTH, indent, indent, break_on_hyphens=False).wrap
        lines += wrap(self.evidence)
        lines += [indent + line for table in self._tables() for line in table_lines(table)]
        return "\n".join(lines + wrap(f"Fix: {self.fix}"))

    def _repr_html_(self) -> str:
        return literal_html(
            '<div style="border-left:4px solid #D55E00;padding:0 1em;margin:1em 0;max-width:46em">'
            f"<p><b>{html.escape(self.kind)}</b>: {html.escape(self.where)}<br>"
            f"{html.escape(self.evidence)}</p>{''.join(map(table_html, self._tables()))}"
            f"<p><b>Fix:</b> {html.escape(self.fix)}</p></div>"
        )


@dataclass(eq=False)
class Diagnosis:
    """The findings about one loss, and the statistics of each layer behind it."""

    findings: list[Finding]
    layers: list[LayerStatistics]
    #: For each entry of `layers`, its outputs and ∂loss/∂z, as examples × units.
    activations: list[Array] = field(repr=False)
    gradients: list[Array] = field(repr=False)
    #: What it could not examine, and why.
    notes: Sequence[str] = ()

    def _headline(self) -> str:
        count, depth = len(self.findings), len({layer.number for layer in self.layers})
        found = f"{count or 'No'} finding{'s' * (count != 1)}"
        if depth:
            steps = max(layer.time_step for layer in self.layers)
            over = f", over {steps} time steps" * bool(steps)
            return f"{found} in {depth} layer{'s' * (depth > 1)} of units{over}."
        return f"{found}. This graph has no layers of units to examine."

    def _tables(self) -> list[Table]:
        header = ["", "units", "mean", "std", "saturated", "dead", "‖∂L/∂z‖", "‖∂L/∂W‖"]
        looped = any(layer.time_step for layer in self.layers)
        rows: list[Sequence[str]] = []
        for _, group in groupby(self.layers, lambda layer: (layer.number, not layer.time_step)):
            steps = list(group)
            # Evenly spaced steps, with the first and the last, stand for a long loop.
            shown = {round(i * (len(steps) - 1) / (MOST_STEPS - 1)) for i in range(MOST_STEPS)}
            for position in sorted(shown):
                name, *cells = _cells(steps[position])
                step = [str(steps[position].time_step or "")] * looped
                rows.append([name * (position == 0), *step, *cells])
        return _tables([header[0], *["step"] * looped, *header[1:]], rows)

    def __repr__(self) -> str:
        tables = ("\n".join(table_lines(table)) for table in self._tables())
        notes = (textwrap.fill(note, LINE_WIDTH) for note in self.notes)
        return "\n\n".join([self._headline(), *map(repr, self.findings), *tables, *notes])

    def _repr_html_(self) -> str:
        parts = [*(x._repr_html_() for x in self.findings), *map(table_html, self._tables())]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        return literal_html(f"<p><b>{self._headline()}</b></p>{''.join(parts)}")


def number(value: Any) -> str:
    """Two significant figures, which is all that a statistic of one batch deserves."""
    return notation.number(value, 2)


def _cells(layer: LayerStatistics) -> list[str]:
    return [
        layer.name + f", same weights as {layer.same_weights_as}" * (layer.same_weights_as > 0),
        f"{layer.width} {layer.activation}",
        *map(number, (layer.activation_mean, layer.activation_std)),
        *(f"{share:.0%}" for share in (layer.saturated, layer.dead)),
        number(layer.gradient_norm),
        number(layer.weight_gradient_norm) if layer.weight_norm >= 0 else "",
    ]


def _tables(header: list[str], rows: list[Sequence[str]]) -> list[Table]:
    """One table, or none if there are no rows."""
    if len(rows) > MOST_ROWS:
        rows = [*rows[: MOST_ROWS // 2], ["…"] * len(header), *rows[-MOST_ROWS // 2 :]]
    return [Table("", header, "<".ljust(len(header), ">"), rows)] if rows else []
