"""The one table printer: aligned text for a terminal, and HTML for a notebook."""

import html
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    #: One character per column: "<" for left, ">" for right.
    alignment: str
    rows: list[Sequence[str]]
    left_out: int = 0


@lru_cache(maxsize=4096)
def _width(text: str) -> int:
    """Columns taken in a terminal, where Hangul is wide and an accent takes none."""
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Cf")
    )


def table_lines(table: Table) -> list[str]:
    """The header and the rows, padded so that the columns line up."""
    rows = [table.header, *table.rows] if table.header else table.rows
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for cell, width, side in zip(row, widths, table.alignment, strict=True):
            gap = " " * (width - _width(cell))
            cells.append(cell + gap if side == "<" else gap + cell)
        lines.append(("  " + ("  " if table.header else " ").join(cells)).rstrip())
    return lines


def table_html(table: Table) -> str:
    def row_html(tag: str, row: Sequence[str]) -> str:
        sides = ("left" if side == "<" else "right" for side in table.alignment)
        cells = (
            f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for cell, side in zip(row, sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = row_html("th", table.header) if table.header else ""
    body = "".join(row_html("td", row) for row in table.rows)
    return (
        '<table style="margin:0.3em 0 1em;table-layout:auto">'
        f"<thead>{head}</thead><tbody>{body}</tbody></table>"
    )


def literal_html(content: str) -> str:
    """Keep MathJax from reading a label with dollar signs as LaTeX."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'
