"""Changing the shape of a gradient. These use only methods that arrays and nodes both have."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..fast.reducing import add_up, add_up_rows
from .operands import Axis, Shape, shape_of

_normalized = lru_cache(normalize_axis_tuple)


def axes_of(axis: Axis, ndim: int) -> tuple[int, ...]:
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    if axis is None or (ndim == 0 and axis in (0, -1)):  # NumPy lets a scalar have that axis.
        return tuple(range(ndim))
    return _normalized(axis, ndim) if type(axis) is tuple else normalize_axis_tuple(axis, ndim)


@lru_cache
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
    return shaped(reduced, _kept_shape(shape, axis))


@lru_cache
def _kept_shape(shape: Shape, axis: Axis) -> Shape:
    axes = axes_of(axis, len(shape))
    return tuple(1 if i in axes else size for i, size in enumerate(shape))


def sum_along(x: Any, axis: Axis, keepdims: bool = True) -> Any:
    """A sum inside an op or a rule, on an array or on a node."""
    if type(x) is np.ndarray:
        return add_up(x, axis, keepdims)
    return (
        x.sum(axis, keepdims=keepdims) if hasattr(x, "sum") else np.sum(x, axis, keepdims=keepdims)
    )


def unbroadcast(gradient: Any, shape: Shape) -> Any:
    """Undo broadcasting. An element that was used many times collects all of their gradients."""
    full = getattr(gradient, "shape", ())
    if type(gradient) is np.ndarray and len(full) == 2 and full[1:] == shape:  # Such as a bias.
        return add_up_rows(gradient)
    added, stretched = _broadcast_axes(shape, full)
    if added:
        gradient = sum_along(gradient, added, keepdims=False)
    return sum_along(gradient, stretched) if stretched else gradient


@lru_cache
def _broadcast_axes(shape: Shape, full: Shape) -> tuple[Shape, Shape]:
    """The axes that broadcasting put in front of `shape`, and the ones that it stretched."""
    added = len(full) - len(shape)
    return tuple(range(added)), tuple(i for i, size in enumerate(shape) if size != full[added + i])
