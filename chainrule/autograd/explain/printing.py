"""An explanation as tables: aligned text for a terminal, and HTML for a notebook."""

import html
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ..._support.notation import number, sum_text, summary
from ..._support.text_tables import Table, literal_html, table_html, table_lines
from ..anomaly import ZERO_TIMES_INFINITY
from ..node import Node
from ..ops.operands import shape_of

if TYPE_CHECKING:
    from .explanation import Edge, Explanation

MAX_ROWS = 60

CONVENTIONS = {
    "kink": "the op has no derivative at this point, so its slope is a convention",
    "zero factor": "this zero would still be zero after a nudge, so it wins against inf or nan",
    "0 × ∞": ZERO_TIMES_INFINITY[0].lower() + ZERO_TIMES_INFINITY[1:-1],
}


def shown(value: object) -> str:
    """A value or gradient for a cell; nothing where there is none."""
    return "" if value is None else summary(value, 3 if shape_of(value) else 4, most=4)


def gradient_sum(explanation: "Explanation", node: Node) -> str:
    """A node's gradient, as the sum that it is where the node fans out: −7.99 + 6.77 = −1.22."""
    total = shown(explanation.gradient(node))
    edges = explanation.edges_to(node)
    if len(edges) < 2:
        return total
    if len(edges) > 6 or shape_of(node):
        return f"sum of {len(edges)} edges = {total}"
    return f"{sum_text([edge.downstream for edge in edges])} = {total}"


def path_text(names: Iterable[str], factors: Sequence[float], product: float) -> str:
    return f"{' → '.join(names)}: {' × '.join(map(number, factors)) or '1'} = {number(product)}"


def _edge_row(explanation: "Explanation", edge: "Edge") -> Sequence[str]:
    route = f"{explanation.name(edge.output)} → {explanation.name(edge.input)}"
    if edge.local is None or shape_of(edge.upstream):  # The formula says how G becomes the result.
        numbers = (shown(edge.upstream), "", "", "→")
    else:
        numbers = (shown(edge.upstream), "×", shown(edge.local), "=")
    return (route, edge.formula, *numbers, shown(edge.downstream), edge.convention or "")


def _tables(explanation: "Explanation", limit: int | None) -> tuple[list[Table], list[str]]:
    name, nodes = explanation.name, explanation.nodes
    output = name(explanation.output)
    arrays = any(shape_of(node) for node in nodes)

    def node_row(node: Node) -> Sequence[str]:
        made = f"{name(node)} = {explanation.expression(node)}" if node.op else name(node)
        shape = str(shape_of(node)) if arrays else ""
        return str(explanation.depths[node]), made, shape, shown(explanation.value(node))

    rows = [node_row(node) for node in nodes[:limit]]
    header = ("depth", "node", "shape", "value")
    forward = Table("Forward", header, "><<>", rows, len(nodes) - len(rows))

    every_edge = (edge for node in reversed(nodes) for edge in explanation.edges_from(node))
    edges = list(islice(every_edge, limit))
    uses = explanation.uses
    count = sum(times for source, times in uses.items() if source.requires_grad)
    headings = ("edge", "formula", "upstream", "", "local", "", "downstream", "")
    rows = [_edge_row(explanation, edge) for edge in edges]
    backward = Table("Backward", headings, "<<><><><", rows, count - len(edges))

    listed = [
        node
        for node in nodes
        if explanation.gradient(node) is not None and (node.op is None or uses[node] > 1)
    ]
    rows = [(f"∂{output}/∂{name(n)}", "=", gradient_sum(explanation, n)) for n in listed[:limit]]
    totals = Table("Gradients", (), "<<<", rows, len(listed) - len(rows))

    notes = [f"Graph depth {explanation.depth} (operations on the longest path)."]
    if arrays:
        notes.append("G is an edge's upstream gradient, and ⊙ multiplies element by element.")
    marked = {row[-1] for row in backward.rows}
    notes += [f"{mark}: {meaning}." for mark, meaning in CONVENTIONS.items() if mark in marked]
    return [_without_empty_columns(t) for t in (forward, backward, totals) if t.rows], notes


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.alignment)) if any(row[i] for row in table.rows)]
    return table._replace(
        header=[table.header[i] for i in kept if table.header],
        alignment="".join(table.alignment[i] for i in kept),
        rows=[[row[i] for i in kept] for row in table.rows],
    )


def _left_out(table: Table) -> str:
    return f"… and {table.left_out:,} more rows; .table(limit=None) gives them all"


def as_text(explanation: "Explanation", limit: int | None) -> str:
    tables, notes = _tables(explanation, limit)
    lines = []
    for table in tables:
        lines += [table.title, *table_lines(table)]
        lines += [f"  {_left_out(table)}", ""] if table.left_out else [""]
    return "\n".join(lines + notes)


def as_html(explanation: "Explanation") -> str:
    tables, notes = _tables(explanation, MAX_ROWS)
    parts = []
    for table in tables:
        parts.append(f"<b>{table.title}</b>{table_html(table)}")
        if table.left_out:
            parts.append(f"<p>{_left_out(table)}</p>")
    parts += [f"<p>{html.escape(note)}</p>" for note in notes]
    return literal_html("".join(parts))
