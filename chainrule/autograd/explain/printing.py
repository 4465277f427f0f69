"""An explanation as tables: aligned text for a terminal, and HTML for a notebook."""

import html
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ..._support.notation import sum_text, summary
from ..._support.text_tables import Table, literal_html, table_html, table_lines
from ..anomaly import ZERO_TIMES_INFINITY
from ..node import Node
from ..ops.operands import shape_of
from . import formulas
from .rounding import Equation, Precision

if TYPE_CHECKING:
    from .edges import Edge
    from .explanation import Explanation

MAX_ROWS = 60
#: A gradient that adds up more edges than this is not written out term by term.
MOST_TERMS = 6
#: Follows the part of a stored `.grad` that no edge has sent.
LEFT_OVER = "left over"

CONVENTIONS = {
    "kink": "the op has no derivative at this point, so its slope is a convention",
    "zero factor": "this zero would still be zero after a nudge, so it wins against inf or nan",
    "0 × ∞": ZERO_TIMES_INFINITY[0].lower() + ZERO_TIMES_INFINITY[1:-1],
}


def shown(value: object) -> str:
    """A value or gradient for a cell; nothing where there is none."""
    return "" if value is None else summary(value, 3 if shape_of(value) else 4, most=4)


def value_text(explanation: "Explanation", node: Node, precision: Precision) -> str:
    """A single number, with the digits that its uses need: 1.004 if 1 is taken from it next."""
    extra = 0
    for consumer in explanation.consumers[node][:MOST_TERMS]:
        _, seen, output, _ = consumer._history()
        if len(seen) <= 2 * MOST_TERMS and not any(map(shape_of, (*seen, output))):
            extra = max(extra, precision.forward(consumer)[1].extra)
    return precision.text(explanation.value(node), extra)


def gradient_name(
    explanation: "Explanation", node: Node, name: Callable[[Node], str] | None = None
) -> str:
    """∂y/∂x; or ∇x where a seed or a stored `.grad` may make it differ from that derivative."""
    name = name or explanation.name
    if explanation.is_seeded or explanation.stored:
        return formulas.nabla(name(node))
    return formulas.derivative(name(explanation.output), name(node))


def gradient_meaning(explanation: "Explanation", output_name: str) -> str:
    """What ∇ stands for, in the few words of a legend."""
    if explanation.stored:
        return "stored .grad"
    return f"gradient of {output_name}" + ", times the seed" * explanation.is_seeded


def is_partial(explanation: "Explanation", node: Node) -> bool:
    """Whether some of the edges to a stored gradient have been taken, and others have not."""
    return explanation.stored and 0 < len(explanation.edges_to(node)) < explanation.uses[node]


def gradient_sum(explanation: "Explanation", node: Node, precision: Precision) -> str:
    """A node's gradient, as the sum that it is where the node fans out: −7.99 + 6.77 = −1.22."""
    gradient, leftover = explanation.gradient(node), explanation.leftover(node)
    edges, total = (
        explanation.edges_to(node),
        shown(gradient) if shape_of(node) else precision.text(gradient),
    )
    total += " so far" * is_partial(explanation, node)
    if not edges:
        return total + f" {LEFT_OVER}" * (leftover is not None)
    if len(edges) == 1 and leftover is None:
        return total
    if len(edges) > MOST_TERMS or shape_of(node):
        sent = f"sum of {len(edges)} edges" if len(edges) > 1 else "1 edge"
        return sent + f" + what is {LEFT_OVER}" * (leftover is not None) + f" = {total}"
    parts = [edge.downstream for edge in edges] + ([] if leftover is None else [leftover])
    terms, sign, _, _ = precision.sum(parts, gradient)
    return sum_text(terms) + f" {LEFT_OVER}" * (leftover is not None) + f" {sign} {total}"


def product_text(factors: Sequence[str]) -> str:
    """2 × (−3), as it is set in mathematics."""
    return " × ".join([factors[0], *(f"({x})" if x.startswith("−") else x for x in factors[1:])])


def path_text(
    explanation: "Explanation", source: Node, edges: Sequence["Edge"], product: Equation
) -> str:
    names = [explanation.name(source)]
    for edge in edges:
        marks = formulas.repeated_operands(explanation, edge.output)
        names.append(explanation.name(edge.output) + marks.get(edge.position, ""))
    factors = list(product.operands) or ["1"]
    if explanation.is_seeded:
        factors[-1] = f"seed {factors[-1]}"
    return f"{' → '.join(names)}: {' × '.join(factors)} {product.sign} {product.result}"


def remarks(explanation: "Explanation", precision: Precision) -> list[str]:
    """Sentences that say why the gradients are not simply the derivatives of the output."""
    name, found = explanation.name, []
    if explanation.is_seeded:
        output, seed = explanation.output, precision.text(explanation.gradient(explanation.output))
        symbol = formulas.nabla(name(output))
        if shape_of(output):
            meaning = f"the gradient of sum(seed ⊙ {name(output)})"
        else:
            meaning = f"{seed} times the gradient of {name(output)}"
        found.append(
            f"The backward pass starts from the seed {symbol} = {seed}: it finds {meaning}."
        )
    if explanation.stored:
        tracked = (node for node in explanation.nodes if node.requires_grad)
        unreached = any(explanation.gradient(node) is None for node in tracked)
        found.append("Each gradient is .grad as it stands." + " A blank has none yet." * unreached)
        stale = [node for node in explanation.nodes if explanation.leftover(node) is not None]
        if stale:
            names = ", ".join(map(name, stale[:3])) + f" and {len(stale) - 3:,} more" * (
                len(stale) > 3
            )
            found.append(
                f"The .grad of {names} is not what the edges sent: the rest is {LEFT_OVER} from an "
                "earlier pass, or from a change to .grad. zero_grad() clears it."
            )
    return found


def is_product(edge: "Edge") -> bool:
    """Whether the edge is one number times another."""
    return edge.local is not None and not shape_of(edge.upstream)


def _edge_row(explanation: "Explanation", edge: "Edge") -> Sequence[str]:
    route = f"{explanation.name(edge.output)} → {explanation.name(edge.input)}"
    if is_product(edge):
        factors, sign, result, _ = Precision().product([edge.upstream, edge.local], edge.downstream)
        numbers = (factors[0], "×", factors[1], sign, result)
    else:  # The formula says how the upstream gradient becomes the result.
        numbers = (shown(edge.upstream), "", "", "→", shown(edge.downstream))
    return (route, edge.rule, *numbers, edge.convention or "")


def _tables(explanation: "Explanation", limit: int | None) -> tuple[list[Table], list[str]]:
    explanation = explanation.without_sum_starts()
    nodes = explanation.nodes
    arrays = any(shape_of(node) for node in nodes)

    def node_row(node: Node) -> Sequence[str]:
        shape = shape_of(node)
        value = (
            shown(explanation.value(node)) if shape else value_text(explanation, node, Precision())
        )
        return (
            str(explanation.depths[node]),
            explanation.definition(node),
            str(shape) * arrays,
            value,
        )

    rows = [node_row(node) for node in nodes[:limit]]
    header = ("depth", "node", "shape", "value")
    forward = Table("Forward", header, "><<>", rows, len(nodes) - len(rows))

    every_edge = (edge for node in reversed(nodes) for edge in explanation.edges_from(node))
    edges = list(islice(every_edge, limit))
    uses = explanation.uses
    count = sum(times for source, times in uses.items() if source.requires_grad)
    count = len(explanation.edges) if explanation.stored else count
    headings = ("edge", "formula", "upstream", "", "local", "", "downstream", "")
    rows = [_edge_row(explanation, edge) for edge in edges]
    backward = Table("Backward", headings, "<<><><><", rows, count - len(edges))

    listed = [
        node
        for node in nodes
        if explanation.gradient(node) is not None
        and (node.op is None or uses[node] > 1 or explanation.stored)
    ]
    rows = [
        (gradient_name(explanation, n), "=", gradient_sum(explanation, n, Precision()))
        for n in listed[:limit]
    ]
    totals = Table("Gradients", (), "<<<", rows, len(listed) - len(rows))

    notes = [f"Graph depth {explanation.depth} (operations on the longest path)."]
    if arrays:
        notes.append("∇x is the gradient at x, and ⊙ multiplies element by element.")
    notes += remarks(explanation, Precision())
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
