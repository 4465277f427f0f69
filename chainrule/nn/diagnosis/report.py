"""What `diagnose` returns, and how it reads in a terminal and in a notebook."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...autograd import notation
from ...autograd.node import Node
from ...autograd.ops.operands import Array
from .layers import LayerStatistics

#: A longer table keeps its two ends. `.layers` and `.factors` always have every row.
MOST_ROWS = 24
LINE_WIDTH = 88


class Factor(NamedTuple):
    """What one layer multiplies the gradient's norm by, on its way back."""

    layer: int
    slope: float
    weights: float


@dataclass(eq=False)
class Finding:
    """One thing that stands in the way of learning."""

    #: vanishing, exploding, saturated, dead, symmetric, same-sign, non-finite or disconnected.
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

    @property
    def message(self) -> str:
        """The evidence, and then the fix."""
        return f"{self.evidence} {self.fix}"

    def _table(self) -> list[list[str]]:
        rows, so_far = [["layer", "slope", "weights", "so far"]], 1.0
        for layer, slope, weights in self.factors:
            so_far *= slope * weights
            rows.append([str(layer), *(f"×{number(x)}" for x in (slope, weights, so_far))])
        return rows

    def __repr__(self) -> str:
        indent = "    "
        lines = [f"{self.kind}: {self.where}"]
        wrap = textwrap.TextWrapper(LINE_WIDTH, indent, indent, break_on_hyphens=False).wrap
        lines += wrap(self.evidence)
        lines += [indent * 2 + line for line in _as_text(self._table())]
        return "\n".join(lines + wrap(f"Fix: {self.fix}"))

    def _repr_html_(self) -> str:
        return (
            '<div style="border-left:4px solid #D55E00;padding:0 1em;margin:1em 0;max-width:46em">'
            f"<p><b>{html.escape(self.kind)}</b>: {html.escape(self.where)}<br>"
            f"{html.escape(self.evidence)}</p>{_as_html(self._table())}"
            f"<p><b>Fix:</b> {html.escape(self.fix)}</p></div>"
        )


@dataclass(eq=False)
class Diagnosis:
    """The findings about one loss, and the statistics of each layer behind it."""

    findings: list[Finding]
    layers: list[LayerStatistics]
    #: For each layer, its outputs and ∂loss/∂z, with a row per example and a column per unit.
    activations: list[Array] = field(repr=False)
    gradients: list[Array] = field(repr=False)

    def _headline(self) -> str:
        count, depth = len(self.findings), len(self.layers)
        found = f"{count or 'No'} finding{'s' * (count != 1)}"
        if depth:
            return f"{found} in {depth} layer{'s' * (depth > 1)} of units."
        return f"{found}. This graph has no layers of units to examine."

    def _table(self) -> list[list[str]]:
        heads = ["", "units", "mean", "std", "saturated", "dead", "‖∂L/∂z‖", "‖∂L/∂W‖"]
        return [heads] + [
            [
                layer.name,
                f"{layer.width} {layer.activation}",
                *map(number, (layer.activation_mean, layer.activation_std)),
                *(f"{share:.0%}" for share in (layer.saturated, layer.dead)),
                number(layer.gradient_norm),
                number(layer.weight_gradient_norm) if layer.weight_norm >= 0 else "",
            ]
            for layer in self.layers
        ]

    def __repr__(self) -> str:
        parts = [self._headline(), *map(repr, self.findings), "\n".join(_as_text(self._table()))]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        findings = "".join(finding._repr_html_() for finding in self.findings)
        # The classes keep MathJax away from a label with dollar signs in it.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{self._headline()}</b></p>{findings}{_as_html(self._table())}</div>"
        )


def number(value: Any) -> str:
    """Two significant figures, which is all that a statistic of one batch deserves."""
    return notation.number(value, 2)


def _shortened(rows: list[list[str]]) -> list[list[str]]:
    if len(rows) <= MOST_ROWS + 1:
        return rows
    return [*rows[: MOST_ROWS // 2], ["…"] * len(rows[0]), *rows[-MOST_ROWS // 2 :]]


def _as_text(rows: list[list[str]]) -> list[str]:
    rows = _shortened(rows)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
    return lines if len(rows) > 1 else []


def _as_html(rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        sides = ["left"] + ["right"] * (len(cells) - 1)
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align:{side};padding:2px 8px">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
        )

    heads, *body = _shortened(rows)
    cells = "".join(line("td", row) for row in body)
    inside = f"<thead>{line('th', heads)}</thead><tbody>{cells}</tbody>"
    return f'<table style="margin-left:0">{inside}</table>' if body else ""
