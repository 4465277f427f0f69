"""NumPy's triangles, factorisations and `tensordot`. A batch of matrices works as one does."""

import operator
from collections.abc import Sequence
from string import ascii_letters
from typing import Any, NamedTuple, Never

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..ops import arrays, factorisations, linalg
from ..ops.linalg import swapped
from ..ops.operands import Input, Result, as_operand, shape_of
from ..ops.shapes import spread
from .array_functions import with_shape
from .spellings import refuse_keywords


class SlogdetResult(NamedTuple):
    """A determinant, as sign · exp(logabsdet)."""

    sign: Result
    logabsdet: Result


def cholesky(a: Input, *, upper: bool = False) -> Result:
    """The lower triangular L for which `L @ L.T` equals a; or with `upper`, its transpose.

    As in NumPy, only that triangle of a is read. So only that triangle gets a gradient.
    """
    a = as_operand(a)
    if upper and len(shape_of(a)) > 1:
        return swapped(factorisations.cholesky(swapped(a)))
    return factorisations.cholesky(a)


def slogdet(a: Input) -> SlogdetResult:
    """The sign of the determinant, which is a constant, and log |det a|, which cannot overflow."""
    a = as_operand(a)
    constant = a.detach() if hasattr(a, "detach") else a
    return SlogdetResult(factorisations.det_sign(constant), factorisations.log_abs_det(a))


def _as_matrices(x: Input) -> Any:
    """As in NumPy, a vector stands for the square matrix that has it in every row."""
    x, shape = with_shape(x)
    if not shape:
        raise ValueError("a single number has no triangle; give a matrix")
    return spread(x, shape * 2) if len(shape) == 1 else x


def tril(x: Input, k: int = 0, **others: Never) -> Result:
    """The lower triangle: zero above the k-th diagonal."""
    refuse_keywords("tril", others)
    return arrays.tril(_as_matrices(x), k=operator.index(k))


def triu(x: Input, k: int = 0, **others: Never) -> Result:
    """The upper triangle: zero below the k-th diagonal."""
    refuse_keywords("triu", others)
    return arrays.triu(_as_matrices(x), k=operator.index(k))


def tensordot(
    a: Input, b: Input, axes: int | Sequence[int | Sequence[int]] = 2, **others: Never
) -> Result:
    """Products, summed over a's last `axes` axes and b's first; or over two lists of axes."""
    refuse_keywords("tensordot", others)
    (a, left), (b, right) = with_shape(a), with_shape(b)
    pair: Any = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    of_a, of_b = normalize_axis_tuple(pair[0], len(left)), normalize_axis_tuple(pair[1], len(right))
    if [left[axis] for axis in of_a] != [right[axis] for axis in of_b]:
        raise ValueError(
            f"tensordot pairs axes {of_a} of shape {left} with axes {of_b} of shape {right}, "
            "and their lengths differ"
        )
    first = ascii_letters[: len(left)]
    shared = {axis: first[partner] for axis, partner in zip(of_b, of_a, strict=True)}
    second = "".join(shared.get(i, ascii_letters[len(left) + i]) for i in range(len(right)))
    result = "".join(letter for letter in first + second if letter not in shared.values())
    return linalg.einsum(a, b, terms=(first, second), result=result)
