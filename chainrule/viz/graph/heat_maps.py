"""Small pictures of an array and its gradient. A large array is sampled, so none costs much."""

from collections.abc import Hashable, Iterator, Sequence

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
    cell = SMALL_CELL if small else CELL
    grids = sampled([value] if gradient is None else [value, gradient])
    height, width = (cell * count for count in grids[0].shape)
    tiles = list(_tiles(grids[0], 0, cell, ("value", owner)))
    if gradient is None:
        return Line([], tiles=Tiles(width, height, tiles))
    tiles += _tiles(grids[1], width + BETWEEN, cell, ("gradient", owner))
    sign = Span("∇", style.DOWNSTREAM, ("gradient", owner))
    return Line([sign], tiles=Tiles(2 * width + BETWEEN, height, tiles))


def shape_lines(value: Data) -> list[Line]:
    """The shape, to go above the maps. A vector's length alone would read as its value."""
    shape = np.shape(value)
    return [Line([Span("shape " * (len(shape) == 1) + shape_text(shape), style.MUTED)])]


def sampled(arrays: Sequence[Data]) -> list[Array]:
    """The same evenly spaced entries of each array, with the last axis across and the rest down.

    An entry stands for a block of its neighbours. An array's largest entry, and any nan or inf,
    stands for its own block, so that it cannot be missed.
    """
    matrices = [np.reshape(array, (-1, np.shape(array)[-1])) for array in arrays]
    rows, columns = (
        np.arange(min(count, most)) * count // min(count, most)
        for count, most in zip(matrices[0].shape, (MOST_ROWS, MOST_COLUMNS), strict=True)
    )
    shown = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1)
    for matrix in matrices:
        sizes = np.where(np.isfinite(matrix), np.abs(matrix), 0)
        row, column = np.unravel_index(sizes.argmax(), matrix.shape)
        if sizes[row, column] > sizes[shown[..., 0], shown[..., 1]].max():
            block = rows.searchsorted(row, "right") - 1, columns.searchsorted(column, "right") - 1
            shown[block] = row, column
    grids = [matrix[shown[..., 0], shown[..., 1]].astype(float) for matrix in matrices]
    for matrix, grid in zip(matrices, grids, strict=True):
        if (broken := ~np.isfinite(matrix)).any():
            in_rows = np.logical_or.reduceat(broken, rows)
            grid[np.logical_or.reduceat(in_rows, columns, axis=1)] = np.nan
    return grids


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
