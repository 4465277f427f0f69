"""Several numbers, arrays or nodes as one vector, and back."""

import math
from collections.abc import Sequence

import numpy as np

from ..effects import data_of
from ..ops.operands import Array, Data, Input, Shape, shape_of


def flatten(items: Sequence[Input]) -> Array:
    return np.concatenate([np.empty(0), *map(data_of, items)], axis=None)


def unflatten(row: Array, models: Sequence[Input]) -> list[Data]:
    """`row` cut into pieces shaped like `models`: a float for a float, an array for an array."""
    pieces: list[Data] = []
    start = 0
    for model in map(data_of, models):
        if type(model) is float:
            pieces.append(float(row[start]))
            start += 1
        else:
            pieces.append(row[start : start + model.size].reshape(model.shape))
            start += model.size
    return pieces


def locate(position: int, models: Sequence[Input]) -> tuple[int, Shape]:
    """Which item a position in the flattened row belongs to, and its index in that item."""
    starts = np.cumsum([0, *(math.prod(shape_of(model)) for model in models)])
    item = int(np.searchsorted(starts, position, side="right")) - 1
    return item, tuple(map(int, np.unravel_index(position - starts[item], shape_of(models[item]))))
