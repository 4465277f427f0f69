"""Changing the shape of a gradient. These use only methods that arrays and nodes both have."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .operands import Axis, Operand, Shape, shape_of

_normalized = lru_cache(normalize_axis_tuple)


def axes_of(axis: Axis, ndim: int) -> tuple[int, ...]:
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    if axis is None or (ndim == 0 and axis in (0, -1)):  # NumPy lets a scalar have that axis.
        return tuple(range(ndim))
    return _normalized(axis, ndim) if type(axis) is tuple else normalize_axis_tuple(axis, ndim)


def count_along(shape: Shape, axis: Axis) -> int:
    """How many elements a reduction along `axis` puts into each result."""
    if axis is None:
        return math.prod(shape)
    return math.prod([shape[position] for position in axes_of(axis, len(shape))])


def shaped(x: Any, shape: Shape) -> Any:
    """Reshape, with no new node if there is nothing to do."""
    if type(x) is np.ndarray:
        return x.reshape(shape)
    if shape_of(x) == shape:
        return x
    return x.reshape(shape) if hasattr(x, "reshape") else np.reshape(x, shape)


def spread(x: Any, shape: Shape) -> Any:
    """Broadcast, with no new node if there is nothing to do."""
    if shape_of(x) == shape:
        return x
    if isinstance(x, (np.ndarray, np.floating)) and math.prod(shape) <= 4096:
        full = np.empty(shape, x.dtype)  # Filling a small array is quicker than making a view.
        full[...] = x
        return full
    return np.broadcast_to(x, shape)


def keep_axes(reduced: Any, shape: Shape, axis: Axis) -> Any:
    """Make the result of a reduction broadcast against its input, which had `shape`."""
    if shape_of(reduced) == ():
        return reduced
    axes = axes_of(axis, len(shape))
    return shaped(reduced, tuple(1 if i in axes else size for i, size in enumerate(shape)))


def unbroadcast(gradient: Any, shape: Shape) -> Any:
    """Undo broadcasting. An element that was used many times collects all of their gradients."""
    full = shape_of(gradient)
    if full == shape:
        return gradient
    add_up: Any = type(gradient).sum if isinstance(gradient, Operand) else np.add.reduce  # type: ignore[attr-defined]
    added = len(full) - len(shape)
    if added:
        gradient = add_up(gradient, axis=tuple(range(added)), keepdims=False)
    stretched = tuple(i for i, size in enumerate(shape) if size != full[added + i])
    return add_up(gradient, axis=stretched, keepdims=True) if stretched else gradient
