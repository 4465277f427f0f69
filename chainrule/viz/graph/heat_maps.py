"""Small pictures of an array and its gradient. A large array is sampled, so none costs much."""

from collections.abc import Hashable, Iterator

import numpy as np

from ..._support.notation import shape_text
from ...autograd.ops.operands import Array, Data
from .. import style
from .text import Line, Span, Tile, Tiles

MOST_ROWS, MOST_COLUMNS = 6, 8
#: In pixels: the side of a cell, the same in a brief drawing, and the room for the ∇ sign.
CELL, SMALL_CELL, BETWEEN = 7, 5, 16
#: The faintest colour of a number that is not 0. Only an exact 0 is white.
FAINTEST = 0.22
NOT_FINITE = "#000000"


def heat_maps(value: Data, gradient: Data | None, owner: Hashable, small: bool) -> Line:
    """The value, and beside it the gradient. Each is coloured by its own largest entry."""
    cell, grid = SMALL_CELL if small else CELL, sampled(value)
    height, width = (cell * count for count in grid.shape)
    tiles = list(_tiles(grid, 0, cell, ("value", owner)))
    if gradient is None:
        return Line([], tiles=Tiles(width, height, tiles))
    tiles += _tiles(sampled(gradient), width + BETWEEN, cell, ("gradient", owner))
    sign = Span("∇", style.DOWNSTREAM, ("gradient", owner))
    return Line([sign], tiles=Tiles(2 * width + BETWEEN, height, tiles))


def shape_lines(value: Data) -> list[Line]:
    """The shape, to go above the maps. A vector's length alone would read as its value."""
    shape = np.shape(value)
    return [Line([Span("shape " * (len(shape) == 1) + shape_text(shape), style.MUTED)])]


def sampled(array: Data) -> Array:
    """Evenly spaced entries, with the last axis across and all others down.

    An entry stands for a block of its neighbours. The largest entry, and any nan or inf, always
    stands for its own block, so that it cannot be missed.
    """
    matrix = np.reshape(array, (-1, np.shape(array)[-1]))
    rows, columns = (
        np.arange(min(count, most)) * count // min(count, most)
        for count, most in zip(matrix.shape, (MOST_ROWS, MOST_COLUMNS), strict=True)
    )
    grid = matrix[np.ix_(rows, columns)].astype(float)
    broken = ~np.isfinite(matrix)
    row, column = np.unravel_index(np.where(broken, 0, np.abs(matrix)).argmax(), matrix.shape)
    block = rows.searchsorted(row, "right") - 1, columns.searchsorted(column, "right") - 1
    grid[block] = matrix[row, column]
    if broken.any():
        grid[np.logical_or.reduceat(np.logical_or.reduceat(broken, rows), columns, axis=1)] = np.nan
    return grid


def colour(share: float) -> str:
    """For an entry as a share of the largest, from −1 to 1."""
    strength = FAINTEST + (1 - FAINTEST) * abs(share)
    channels = bytes.fromhex((style.NEGATIVE if np.signbit(share) else style.POSITIVE)[1:])
    return "#" + bytes(round(255 - (255 - full) * strength) for full in channels).hex().upper()


def colour_key(colours: set[str]) -> list[Line]:
    """Entries for the legend of a drawing whose heat maps use these colours."""
    meanings = {style.NEGATIVE: "negative", style.PAPER: "exactly 0", style.POSITIVE: "positive"}
    meanings |= {NOT_FINITE: "nan or inf"} if NOT_FINITE in colours else {}
    key = [Line([_swatch(fill), Span(meaning, style.MUTED)]) for fill, meaning in meanings.items()]
    return [*key, Line([Span("large arrays are sampled", style.MUTED)])]


def _swatch(fill: str) -> Span:
    return Span("□ ", style.MUTED) if fill == style.PAPER else Span("■ ", fill)


def _tiles(grid: Array, left: float, cell: float, cue: Hashable) -> Iterator[Tile]:
    largest = np.abs(grid[np.isfinite(grid)]).max(initial=0)
    for (row, column), entry in np.ndenumerate(grid):
        fill = NOT_FINITE if np.isnan(entry) else colour(entry / largest) if entry else style.PAPER
        yield (left + column * cell, row * cell, cell, cell), fill, cue
