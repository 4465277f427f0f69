"""NumPy's array functions, spelled as NumPy spells them, for nodes and plain arrays alike.

There is no calculus here. Each function tidies its arguments and hands them to ops of the table,
so a composite such as `var` inherits its derivatives.
"""

import builtins
import math
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from string import ascii_letters
from typing import Any, Never

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, DTypeLike

from ..modes import any_mode_on, state
from ..ops import arrays, elementwise, linalg, reductions, statistics
from ..ops.operands import (
    FLOAT32,
    FLOAT64,
    Axis,
    Input,
    Key,
    Operand,
    Result,
    Shape,
    as_operand,
    shape_of,
)
from ..ops.shapes import axes_of, shaped, spread
from .spellings import refuse_keywords


def with_shape(x: Input) -> tuple[Any, Shape]:
    x = as_operand(x)
    return x, shape_of(x)


def _blank(shape: Shape) -> Any:
    """An array that takes no memory, for asking NumPy what shape a result has."""
    return np.broadcast_to(False, shape)


def integers(numbers: Any) -> tuple[int, ...]:
    several = type(numbers) is tuple or np.iterable(numbers)
    return tuple(map(operator.index, numbers if several else [numbers]))


# Reductions


def _tidy(axis: Any) -> Axis:
    """Axes in a list or an array as a tuple, which cannot change later."""
    return integers(axis) if isinstance(axis, (list, np.ndarray)) else axis


def sum(x: Input, axis: Axis = None, keepdims: bool = False, **others: Never) -> Result:
    """The sum along `axis`, or of everything."""
    refuse_keywords("sum", others)
    return arrays.total(x, axis=_tidy(axis), keepdims=keepdims)


def mean(x: Input, axis: Axis = None, keepdims: bool = False, **others: Never) -> Result:
    """The mean along `axis`, or of everything."""
    refuse_keywords("mean", others)
    return arrays.mean(x, axis=_tidy(axis), keepdims=keepdims)


def prod(x: Input, axis: Axis = None, keepdims: bool = False, **others: Never) -> Result:
    """The product. Its gradient is right where elements are zero."""
    refuse_keywords("prod", others)
    return reductions.prod(x, axis=_tidy(axis), keepdims=keepdims)


def _no_rival(x: Any, axis: Axis) -> Axis:
    """`max(v, 0)` reads like Python's max of two numbers, but 0 would be taken for an axis."""
    if axis is not None and isinstance(x, Operand) and not hasattr(x, "dtype"):
        raise TypeError("a Value has no axes; to compare two numbers use cr.maximum or cr.minimum")
    return _tidy(axis)


def max(x: Input, axis: Axis = None, keepdims: bool = False, **others: Never) -> Result:
    """The largest element. Ties split the gradient evenly."""
    refuse_keywords("max", others)
    return reductions.largest(x, axis=_no_rival(x, axis), keepdims=keepdims)


def min(x: Input, axis: Axis = None, keepdims: bool = False, **others: Never) -> Result:
    """The smallest element. Ties split the gradient evenly."""
    refuse_keywords("min", others)
    return reductions.smallest(x, axis=_no_rival(x, axis), keepdims=keepdims)


def var(
    x: Input, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False, **others: Never
) -> Result:
    """The variance, dividing by n − ddof."""
    refuse_keywords("var", others)
    return statistics.variance(x, axis=_tidy(axis), keepdims=keepdims, ddof=ddof)


def std(
    x: Input, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False, **others: Never
) -> Result:
    """The standard deviation. Where it is 0, so is its gradient."""
    refuse_keywords("std", others)
    return statistics.standard_deviation(x, axis=_tidy(axis), keepdims=keepdims, ddof=ddof)


def norm(
    x: Input,
    ord: float | str | None = None,
    axis: Axis = None,
    keepdims: bool = False,
    **others: Never,
) -> Result:
    """The Euclidean norm, or a vector's `ord`-norm. At zero its gradient is 0."""
    refuse_keywords("norm", others)
    x, shape = with_shape(x)
    count = len(axes_of(axis, len(shape)))
    if ord is None or (ord, count) in [(2, 1), ("fro", 2)]:
        return statistics.norm(x, axis=_tidy(axis), keepdims=keepdims)
    if count != 1 or isinstance(ord, str) or ord == 0:
        raise ValueError(
            f"norm with ord={ord!r} over {count} axes is not supported; "
            "leave ord out for the Euclidean norm, or give one axis and a non-zero ord"
        )
    size = elementwise.absolute(x)
    extreme: Any = max if ord > 0 else min
    if math.isinf(ord):
        return extreme(size, axis, keepdims)
    if ord == 1:
        return sum(size, axis, keepdims)
    # Powers of the sizes as shares of the largest cannot overflow. Any scale gives the same norm.
    scale = extreme(size, axis, keepdims=True)
    scale = scale.detach() if hasattr(scale, "detach") else scale
    scale = elementwise.where((scale > 0) * (scale < math.inf), scale, 1.0)
    total = sum(elementwise.power(size / scale, ord), axis, keepdims)
    return shaped(scale, shape_of(total)) * elementwise.power(total, 1 / ord)


def cumsum(x: Input, axis: int | None = None, **others: Never) -> Result:
    """Running totals along `axis`, or through the flattened array."""
    refuse_keywords("cumsum", others)
    x, shape = with_shape(x)
    return arrays.cumsum(ravel(x) if axis is None or not shape else x, axis=axis or 0)


def logsumexp(x: Input, axis: Axis = None, keepdims: bool = False, **others: Never) -> Result:
    """log Σ exp(x), without overflow."""
    refuse_keywords("logsumexp", others)
    return reductions.logsumexp(x, axis=_tidy(axis), keepdims=keepdims)


def softmax(x: Input, axis: Axis = -1, **others: Never) -> Result:
    """exp(x) / Σ exp(x) along the last axis, or along `axis`. −inf masks an entry."""
    refuse_keywords("softmax", others)
    return reductions.softmax(x, axis=_tidy(axis))


def log_softmax(x: Input, axis: Axis = -1, **others: Never) -> Result:
    """The logarithm of `softmax`, accurate where probabilities are near 0 or 1."""
    refuse_keywords("log_softmax", others)
    return reductions.log_softmax(x, axis=_tidy(axis))


# Shapes


def astype(x: Input, dtype: DTypeLike) -> Result:
    """The same numbers as float32 or float64."""
    if np.dtype(dtype) not in (FLOAT32, FLOAT64):
        raise TypeError(f"a Tensor holds float32 or float64, not {dtype}; use .data.astype instead")
    return arrays.astype(x, dtype=np.dtype(dtype))


def reshape(x: Input, shape: int | Sequence[int]) -> Result:
    """The same elements in another shape. One length may be −1."""
    return arrays.reshape(x, shape=integers(shape))


def ravel(x: Input) -> Result:
    """All of the elements in one row."""
    x, shape = with_shape(x)
    return shaped(x, (math.prod(shape),))


def transpose(x: Input, axes: Sequence[int] | None = None) -> Result:
    """The axes reversed, or in the order given."""
    x, shape = with_shape(x)
    ndim = len(shape)
    order = tuple(range(ndim))[::-1] if axes is None else axes_of(integers(axes), ndim)
    return arrays.transpose(x, axes=order)


def swapaxes(x: Input, axis1: int, axis2: int) -> Result:
    """Two axes exchanged."""
    x, shape = with_shape(x)
    order = list(range(len(shape)))
    first, second = normalize_axis_index(axis1, len(shape)), normalize_axis_index(axis2, len(shape))
    order[first], order[second] = second, first
    return arrays.transpose(x, axes=tuple(order))


def squeeze(x: Input, axis: Axis = None, **others: Never) -> Result:
    """Without axes of length 1."""
    refuse_keywords("squeeze", others)
    x, shape = with_shape(x)
    return reshape(x, np.squeeze(_blank(shape), axis).shape)


def expand_dims(x: Input, axis: int | tuple[int, ...]) -> Result:
    """With a new axis of length 1."""
    x, shape = with_shape(x)
    return reshape(x, np.expand_dims(_blank(shape), axis).shape)


def broadcast_to(x: Input, shape: int | Sequence[int]) -> Result:
    """Repeated to fill `shape`."""
    return arrays.broadcast_to(x, shape=integers(shape))


def flip(x: Input, axis: Axis = None, **others: Never) -> Result:
    """Reversed along `axis`, or along every axis."""
    refuse_keywords("flip", others)
    return arrays.flip(x, axis=None if axis is None else integers(axis))


def stack(parts: Iterable[Input], axis: int = 0, **others: Never) -> Result:
    """Joined along a new axis. A list of Values gives a Tensor, and gradients reach them."""
    refuse_keywords("stack", others)
    return arrays.stack(*parts, axis=axis)


def concatenate(parts: Iterable[Input], axis: int | None = 0, **others: Never) -> Result:
    """Joined along an axis that they have already."""
    refuse_keywords("concatenate", others)
    parts = [ravel(part) if axis is None else as_operand(part) for part in parts]
    axis = axis or 0
    lengths = [math.prod(shape_of(part)[axis:][:1]) for part in parts]
    return arrays.concatenate(*parts, axis=axis, starts=(0, *accumulate(lengths)))


def vstack(parts: Iterable[Input]) -> Result:
    """Joined as rows."""
    shaped = map(with_shape, parts)
    return concatenate(
        x if len(shape) > 1 else reshape(x, (1, math.prod(shape))) for x, shape in shaped
    )


def hstack(parts: Iterable[Input]) -> Result:
    """Joined side by side."""
    parts = [x if shape else ravel(x) for x, shape in map(with_shape, parts)]
    return concatenate(parts, axis=int(any(x.ndim > 1 for x in parts)))


def split(
    x: Input, indices_or_sections: int | Sequence[int], axis: int = 0, **others: Never
) -> list[Result]:
    """Cut into so many equal parts, or at the positions given."""
    refuse_keywords("split", others)
    x, shape = with_shape(x)
    axis = normalize_axis_index(axis, len(shape))
    cuts: Any = indices_or_sections
    cuts = cuts if type(cuts) is int else integers(cuts) if np.ndim(cuts) else float(cuts)
    return [arrays.index(x, key=key) for key in _split_keys(shape[axis], cuts, axis)]


@lru_cache
def _split_keys(length: int, indices_or_sections: Any, axis: int) -> list[Key]:
    spans = np.split(np.arange(length), indices_or_sections)
    cuts = [slice(int(span[0]), int(span[-1]) + 1) if len(span) else slice(0) for span in spans]
    return [arrays.along(axis, cut) for cut in cuts]


def pad(
    x: Input, pad_width: ArrayLike, mode: str = "constant", constant_values: float = 0.0
) -> Result:
    """With a border: a constant, or by the mode "edge", "reflect", "symmetric" or "wrap"."""
    x, shape = with_shape(x)
    widths = tuple(map(integers, np.broadcast_to(pad_width, (len(shape), 2))))
    if mode == "constant":
        padded = arrays.pad(x, widths=widths)
        if not np.any(constant_values):
            return padded
        border = np.pad(np.zeros(shape, padded.dtype), widths or 0, constant_values=constant_values)
        return padded + border
    if mode not in ("edge", "reflect", "symmetric", "wrap"):
        raise ValueError(
            f"pad mode {mode!r} is not one of constant, edge, reflect, symmetric, wrap"
        )
    copying: Any = mode
    spans = zip(shape, widths, strict=True)
    return index(x, np.ix_(*(np.pad(np.arange(size), width, copying) for size, width in spans)))


def index(x: Input, key: object) -> Result:
    """`x[key]`, with basic, integer-array and boolean indices."""
    parts = key if isinstance(key, tuple) else (key,)
    if any_mode_on and state.tracer and (picked := state.tracer.pick(x, parts)) is not None:
        return picked
    return arrays.index(x, key=tuple(map(_index_part, parts)))


def _index_part(part: Any) -> Any:
    if type(part) is np.ndarray and part.size:
        return part.copy()  # So that a later write cannot redirect the gradient.
    if part is None or part is ... or isinstance(part, (int, slice, np.integer)):
        return part
    if isinstance(part, Operand):
        raise IndexError(
            f"an index must be integers or booleans, got a {type(part).__name__}, "
            "which holds floats; use index.data.astype(int)"
        )
    array = np.array(part)
    return array.astype(np.intp) if array.size == 0 and array.dtype != bool else array


# Products and diagonals


def dot(a: Input, b: Input) -> Result:
    """NumPy's dot product: of vectors, of matrices, or over the last and second-last axes."""
    (a, left), (b, right) = with_shape(a), with_shape(b)
    if not left or not right:
        return elementwise.multiply(a, b)
    if len(right) <= 2:
        return linalg.matmul(a, b)
    ndim = len(right)
    columns = transpose(b, (ndim - 2, *range(ndim - 2), ndim - 1))
    rest = (*right[:-2], right[-1])
    product = linalg.matmul(a, reshape(columns, (right[-2], math.prod(rest))))
    return reshape(product, (*left[:-1], *rest))


def outer(a: Input, b: Input) -> Result:
    """Every element of a times every element of b, as a matrix."""
    return linalg.outer(ravel(a), ravel(b))


def einsum(subscripts: str, *operands: Input, optimize: object = None) -> Result:
    """Einstein summation, as in `einsum("ij,jk->ik", a, b)`. Large products are always planned."""
    if not isinstance(subscripts, str):
        raise TypeError(f"einsum takes its subscripts first, as a string; got {subscripts!r:.40}")
    inputs, arrow, result = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(operands):
        raise ValueError(f"{subscripts!r} names {len(terms)} operands, got {len(operands)}")
    parts, shapes = zip(*map(with_shape, operands), strict=True)

    # Give the axes under "..." letters of their own, lined up from the right.
    hidden = [len(s) - len(t) + 3 if "..." in t else 0 for t, s in zip(terms, shapes, strict=True)]
    spare = "".join(c for c in ascii_letters if c not in subscripts)[: builtins.max(0, *hidden)]
    terms = [t.replace("...", spare[len(spare) - n :]) for t, n in zip(terms, hidden, strict=True)]
    if not arrow:
        result = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    if spare and "..." not in result:
        raise ValueError(f"{subscripts!r} needs '...' in its result too, to keep those axes")

    sizes: dict[str, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        if len(term) != len(shape):
            raise ValueError(f"{subscripts!r} does not give one letter per axis of shape {shape}")
        for letter, size in zip(term, shape, strict=True):
            if sizes.get(letter, 1) == 1:
                sizes[letter] = size
            elif size not in (1, sizes[letter]):
                raise ValueError(f"{subscripts!r} pairs axes of unequal length in shapes {shapes}")
    full = (spread(x, tuple(sizes[c] for c in t)) for x, t in zip(parts, terms, strict=True))
    return linalg.einsum(*full, terms=tuple(terms), result=result.replace("...", spare))


def _diagonal_key(shape: Shape, offset: int) -> tuple[Any, Any]:
    rows = np.arange(builtins.max(-offset, 0), builtins.min(shape[0], shape[1] - offset))
    return rows, rows + offset


def diag(x: Input, k: int = 0) -> Result:
    """A matrix's k-th diagonal, or the matrix that has a vector as its k-th diagonal."""
    x, shape = with_shape(x)
    if len(shape) == 2:
        return index(x, _diagonal_key(shape, k))
    if len(shape) != 1:
        raise ValueError(f"diag takes a vector or a matrix, got shape {shape}")
    above, below = builtins.max(k, 0), builtins.max(-k, 0)
    return pad(linalg.diag(x), [(below, above), (above, below)]) if k else linalg.diag(x)


def trace(x: Input, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Result:
    """The sum along a diagonal."""
    x, shape = with_shape(x)
    if len(shape) < 2:
        raise ValueError(f"trace takes a matrix, got shape {shape}")
    axes = axes_of((axis1, axis2), len(shape))
    if axes != (0, 1):
        x = transpose(x, (*axes, *(i for i in range(len(shape)) if i not in axes)))
    return sum(index(x, _diagonal_key(x.shape, offset)), axis=0)
