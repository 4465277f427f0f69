"""NumPy's functions that pick, repeat and reorder elements, or work along one axis."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Never

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike

from ..ops import arrays, elementwise, sequences
from ..ops.operands import (
    FLOAT32,
    FLOAT64,
    Axis,
    Input,
    Operand,
    Result,
    as_operand,
    dtype_of,
    holds_operands,
    shape_of,
)
from ..ops.shapes import shaped, spread
from .array_functions import concatenate, index, integers, ravel, transpose, with_shape
from .spellings import refuse_keywords


def _with_axis(x: Input, axis: int | None) -> tuple[Any, int]:
    """x and its axis, counted from 0. With no axis, NumPy works on the flattened array."""
    x, shape = with_shape(x)
    if axis is None or not shape:
        x, shape = ravel(x), (math.prod(shape),)
    return x, normalize_axis_index(axis or 0, len(shape))


def _positions(indices: Any) -> Any:
    """Indices as an array of integers, or as the node that stands for one in a compiled step."""
    if isinstance(indices, Operand) or holds_operands(indices):
        return as_operand(indices)
    array = np.asarray(indices)
    return array.astype(np.intp) if array.dtype == bool or array.size == 0 else array


def take(
    x: Input, indices: ArrayLike, axis: int | None = None, *, mode: str = "raise", **others: Never
) -> Result:
    """The elements at `indices` along `axis`. `mode` may "wrap" or "clip" those out of range."""
    refuse_keywords("take", others)
    (x, axis), positions = _with_axis(x, axis), _positions(indices)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take's mode is 'raise', 'wrap' or 'clip'; got {mode!r}")
    if mode != "raise" and (length := x.shape[axis]):
        positions = positions % length if mode == "wrap" else positions.clip(0, length - 1)
    return index(x, arrays.along(axis, positions))


def take_along_axis(x: Input, indices: ArrayLike, axis: int | None = -1, **others: Never) -> Result:
    """From each line along `axis`, the elements at that line's own `indices`."""
    refuse_keywords("take_along_axis", others)
    (x, axis), positions = _with_axis(x, axis), _positions(indices)
    if positions.ndim != x.ndim:
        raise ValueError(
            f"take_along_axis needs indices with as many axes as the array's shape {x.shape}, got "
            f"shape {positions.shape}; for one index per row write indices[:, None]"
        )
    key = list(np.indices(x.shape, sparse=True))
    key[axis] = positions
    return index(x, tuple(key))


def tile(x: Input, reps: int | Sequence[int]) -> Result:
    """The whole array, laid side by side `reps` times along each axis."""
    (x, shape), counts = with_shape(x), integers(reps)
    if any(count < 0 for count in counts):
        raise ValueError(f"tile takes counts of 0 or more, got {counts}")
    ndim = max(len(shape), len(counts))
    shape, counts = ((1,) * (ndim - len(given)) + given for given in (shape, counts))
    # Put a new axis before each one, fill it with copies, and merge the two.
    x = shaped(x, tuple(n for size in shape for n in (1, size)))
    x = spread(x, tuple(n for pair in zip(counts, shape, strict=True) for n in pair))
    return arrays.reshape(x, shape=tuple(map(operator.mul, counts, shape)))


def repeat(x: Input, repeats: ArrayLike, axis: int | None = None, **others: Never) -> Result:
    """Each element `repeats` times in a row: one count for all of them, or a count for each."""
    refuse_keywords("repeat", others)
    x, axis = _with_axis(x, axis)
    return take(x, np.repeat(np.arange(x.shape[axis]), np.asarray(repeats).tolist()), axis)


def roll(x: Input, shift: int | Sequence[int], axis: Axis = None, **others: Never) -> Result:
    """Moved along `axis` by `shift` places. What leaves at one end comes back at the other."""
    refuse_keywords("roll", others)
    return arrays.roll(x, shift=integers(shift), axis=None if axis is None else integers(axis))


def moveaxis(x: Input, source: int | Sequence[int], destination: int | Sequence[int]) -> Result:
    """With some axes in new places. The others keep their order."""
    x, shape = with_shape(x)
    moved, places = (normalize_axis_tuple(axes, len(shape)) for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"moveaxis needs a destination per source, got {source} and {destination}")
    arrivals = dict(zip(places, moved, strict=True))
    rest = (axis for axis in range(len(shape)) if axis not in moved)
    return transpose(x, [arrivals[i] if i in arrivals else next(rest) for i in range(len(shape))])


def diff(
    x: Input,
    n: int = 1,
    axis: int = -1,
    prepend: Input | None = None,
    append: Input | None = None,
    **others: Never,
) -> Result:
    """Each element minus the one before, `n` times over. The ends may be extended first."""
    refuse_keywords("diff", others)
    x, shape = with_shape(x)
    if n == 0:
        return x
    if n < 0 or not shape:
        raise ValueError(f"diff needs n ≥ 0 and at least one axis, got n={n} and shape {shape}")
    axis = normalize_axis_index(axis, len(shape))

    def as_part(end: Input) -> Any:
        part = as_operand(end)
        if shape_of(part):
            return part
        edge = (*shape[:axis], 1, *shape[axis + 1 :])
        return elementwise.add(np.zeros(edge, dtype_of([x])), part)

    if prepend is not None or append is not None:
        x = concatenate([as_part(part) for part in (prepend, x, append) if part is not None], axis)
    for _ in range(n):
        later, earlier = (index(x, arrays.along(axis, cut)) for cut in (slice(1, None), slice(-1)))
        x = elementwise.subtract(later, earlier)
    return x


def sort(
    x: Input,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    **others: Never,
) -> Result:
    """In ascending order, with nan last. Ties keep their order, whatever the `kind`."""
    refuse_keywords("sort", others)
    x, shape = with_shape(x)
    if axis is not None:
        normalize_axis_index(axis, len(shape))  # NumPy does not sort a single number.
    x, axis = _with_axis(x, axis)
    if x.dtype == FLOAT32 and x.shape[axis] > 2**24:  # float32 cannot count any further.
        return arrays.astype(sort(x.astype(FLOAT64), axis), dtype=FLOAT32)
    order = sequences.argsort(x.detach() if hasattr(x, "detach") else x, axis=axis)
    return sequences.sort(x, order, axis=axis)


def cumprod(x: Input, axis: int | None = None, **others: Never) -> Result:
    """Running products along `axis`, or of the flattened array. The gradient is right at zeros."""
    refuse_keywords("cumprod", others)
    x, axis = _with_axis(x, axis)
    return sequences.cumprod(x, axis=axis)
