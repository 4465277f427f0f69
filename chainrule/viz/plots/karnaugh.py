"""Karnaugh maps: a truth table laid out so that neighbouring cells differ in one input.

The map wraps both ways, as a torus does, so a group may leave one edge and come back at the other.
An axis can show two inputs that way. The first inputs of five or six choose among 4 × 4 maps,
and a group lies in the same place on each map that it touches.
"""

import itertools
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..._support.notation import one_line
from ...nn.theory.logic import TruthTable, truth_table
from ...nn.theory.logic.truth_tables import Outputs
from .. import figures, style
from ..graph.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRAY_CODE = {1: ["0", "1"], 2: ["00", "01", "11", "10"]}
CELL_INCHES = 0.62
#: From the corner of one 4 × 4 map to that of the next, in cells.
STRIDE = (5.6, 5.9)


@figures.plot
def karnaugh_map(
    outputs: Outputs | None = None,
    *,
    minterms: Iterable[int] | None = None,
    dont_cares: Iterable[int] = (),
    inputs: int | Iterable[str] | None = None,
    groups: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """The map of a table of 2 to 6 inputs, with the groups of a smallest cover.

    The table is given as to `nn.logic.truth_table`. The earlier inputs run down the side, and
    each cell has its row number in the corner. `groups=False` leaves the grouping to the reader.
    """
    from matplotlib.patches import Patch

    table = truth_table(outputs, minterms=minterms, dont_cares=dont_cares, inputs=inputs)
    n = len(table.names)
    if not 2 <= n <= 6:
        raise ValueError(
            f"a Karnaugh map shows 2 to 6 inputs, got {n}; for the smallest formula of any table, "
            "use nn.logic.truth_table(...).formula(minimise=True)"
        )
    terms = table.terms(minimise=True) if groups else []
    outer = max(n - 4, 0)
    side, top = (n - outer) // 2, (n - outer + 1) // 2
    width = 2**top + STRIDE[0] * (outer > 0)
    height = 2**side + STRIDE[1] * (outer > 1)
    labels = [figures.literal(_spell(table, term)) for term in terms]
    key_columns = 1 + (len(terms) - 1) // int(2.2 * (height + 1))
    key_inches = key_columns * (0.8 + 0.09 * max(map(len, labels), default=0))
    inches = CELL_INCHES if n <= 4 else 0.85 * CELL_INCHES
    ax = figures.axes(ax, (inches * (width + 1.4) + key_inches, inches * (height + 1.8)))

    looks = [_look(i) for i in range(len(terms))]
    for prefix in map("".join, itertools.product("01", repeat=outer)):
        corner = STRIDE[0] * (prefix[-1:] == "1"), STRIDE[1] * (prefix[:-1] == "1")
        _draw_grid(ax, table, prefix, side, top, corner)
        _draw_groups(ax, terms, looks, prefix, side, top, corner)
    ax.set(
        xlim=(-1.2, width + 0.1 + key_inches / inches),
        ylim=(height + 0.1, -1.0 - 0.5 * bool(outer)),
        aspect="equal",
    )
    ax.set_axis_off()
    if terms:
        ax.legend(
            [Patch(**look) for look in looks],
            labels,
            title=counted(len(terms), "term"),
            loc="center left",
            bbox_to_anchor=(width + 0.1, height / 2),
            bbox_transform=ax.transData,
            ncols=key_columns,
            frameon=False,
            columnspacing=1.0,
        )
    return ax


def _spell(table: TruthTable, term: str) -> str:
    """A term with each input's name isolated, so that every ¬ stays in front of its name."""
    return re.sub("[^·¬]+", lambda name: one_line(name[0]), table.spell(term))


def spans(pattern: str) -> list[tuple[int, int]]:
    """The runs of cells along one axis that a term's characters allow, as (start, stop).

    A run that wraps comes as two, each reaching one cell past its edge.
    """
    codes = GRAY_CODE[len(pattern)]
    cells = [i for i, code in enumerate(codes) if _matches(pattern, code)]
    return [(-1, 1), (3, 5)] if cells == [0, 3] else [(cells[0], cells[-1] + 1)]


def _matches(pattern: str, bits: str) -> bool:
    return all(wanted in ("-", bit) for wanted, bit in zip(pattern, bits, strict=True))


def _look(position: int) -> dict[str, Any]:
    """When the colours run out, the dashes change."""
    turn, colour = divmod(position, len(style.SERIES))
    edge = style.SERIES[colour]
    dashes = ["-", "--", ":", "-."][turn % 4]
    return {"edgecolor": edge, "facecolor": (edge, 0.12), "linestyle": dashes, "linewidth": 2}


def _draw_grid(
    ax: "Axes", table: TruthTable, prefix: str, side: int, top: int, corner: tuple[float, float]
) -> None:
    from matplotlib.patches import Rectangle

    def write(x: float, y: float, text: str, colour: str, size: float, **more: Any) -> None:
        options = {"ha": "center", "va": "center", "parse_math": False, **more}
        ax.text(corner[0] + x, corner[1] + y, text, color=colour, fontsize=size, **options)

    for (y, down), (x, across) in itertools.product(
        *(enumerate(GRAY_CODE[k]) for k in (side, top))
    ):
        row = int(prefix + down + across, 2)
        output = table.outputs[row]
        cell = (corner[0] + x, corner[1] + y)
        ax.add_patch(Rectangle(cell, 1, 1, fill=False, edgecolor=style.RULE))
        colour, weight = (style.INK, "bold") if output == 1 else (style.MUTED, "normal")
        write(x + 0.5, y + 0.45, "x" if output is None else str(output), colour, 13, weight=weight)
        write(x + 0.5, y + 0.72, str(row), style.MUTED, 8, gid="row")
    for x, code in enumerate(GRAY_CODE[top]):
        write(x + 0.5, -0.25, code, style.INK, 11)
    for y, code in enumerate(GRAY_CODE[side]):
        write(-0.15, y + 0.5, code, style.INK, 11, ha="right")
    names = list(map(one_line, table.names))
    glue = "" if max(map(len, names)) <= 2 else ", "
    write(2**top / 2, -0.72, glue.join(names[-top:]), style.INK, 12)
    write(-0.95, 2**side / 2, glue.join(names[-top - side : -top]), style.INK, 12, rotation=90)
    chosen = ",  ".join(f"{name} = {bit}" for name, bit in zip(names, prefix, strict=False))
    write(2**top / 2, -1.2, chosen, style.INK, 12, weight="bold")


def _draw_groups(
    ax: "Axes",
    terms: list[str],
    looks: list[dict[str, Any]],
    prefix: str,
    side: int,
    top: int,
    corner: tuple[float, float],
) -> None:
    from matplotlib.patches import FancyBboxPatch, Rectangle

    outside = (corner[0] - 0.08, corner[1] - 0.08)  # A group that wraps is cut off here.
    frame = Rectangle(outside, 2**top + 0.16, 2**side + 0.16, transform=ax.transData)
    drawn: list[tuple[str, int]] = []
    for term, look in zip(terms, looks, strict=True):
        if not _matches(term[: len(prefix)], prefix):
            continue
        # Groups that share a cell are inset by different amounts, so that no outline hides another.
        taken = {level for other, level in drawn if _overlap(term, other)}
        level = next(level for level in itertools.count() if level not in taken)
        drawn.append((term, level))
        inset = 0.06 + 0.055 * (level % 4)
        for across, down in itertools.product(spans(term[-top:]), spans(term[-top - side : -top])):
            outline = FancyBboxPatch(
                (corner[0] + across[0] + inset, corner[1] + down[0] + inset),
                across[1] - across[0] - 2 * inset,
                down[1] - down[0] - 2 * inset,
                "round,pad=0,rounding_size=0.25",
                gid=term,
                **look,
            )
            ax.add_patch(outline)
            outline.set_clip_path(frame)
            outline.set_in_layout(False)


def _overlap(term: str, other: str) -> bool:
    return all(a == b or "-" in (a, b) for a, b in zip(term, other, strict=True))
