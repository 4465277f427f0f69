"""Turning lists, arrays and data frames into arrays with one example per row."""

from typing import Any

import numpy as np

from ...autograd.node import Node
from ...autograd.ops.operands import Array, Input, dtype_of, real_array


def as_rows(data: Any) -> Any:
    """Something that can be indexed by position, whatever a data frame's own index says."""
    if isinstance(data, Node):
        rows: Any = data
    elif isinstance(data, list | tuple) and all(isinstance(item, str) for item in data):
        rows = np.array(data)
    else:
        try:
            rows = real_array(data)
        except TypeError:
            if np.ma.is_masked(data):
                raise
            rows = np.asarray(data)  # Class names and Values can be shuffled too.
    if not rows.shape:
        raise TypeError(
            f"expected a list, an array or a data frame of examples, got {data!r:.60}; "
            "give settings by name, as in size=32"
        )
    return rows


def aligned(arrays: tuple[Any, ...]) -> list[Any]:
    """Each of `arrays` as rows, checked to hold the same number of examples."""
    columns = [as_rows(array) for array in arrays]
    lengths = [len(column) for column in columns]
    if not columns or not all(lengths):
        raise ValueError("expected at least one example, got none")
    if len(set(lengths)) > 1:
        raise ValueError(
            f"expected the same number of examples in each array, got {lengths}; "
            "examples go along the first axis"
        )
    return columns


def as_floats(data: Input) -> Array:
    """Plain floats, which may share memory with `data`. float32 stays float32."""
    array = real_array(data)
    return array.astype(dtype_of([array]), copy=False)
