"""Products of vectors and matrices, and the calculus of solving, inverting and determinants."""

import math
from collections.abc import Sequence
from string import ascii_letters
from typing import Any

import numpy as np

from ..fast.matrix_products import product
from . import arrays
from .elementwise import where
from .kinds import Linear, Multilinear, Op, Values, chain
from .operands import Array, dtype_of, shape_of
from .roles import MOVES, Product, matmul_letters
from .shapes import keep_axes, shaped, unbroadcast


def swapped(matrices: Any) -> Any:
    """The transpose of a matrix, or of each matrix in a batch."""
    ndim = len(matrices.shape)
    if ndim == 2:
        return matrices.T
    return matrices.transpose((*range(ndim - 2), ndim - 1, ndim - 2))


def as_rows(x: Any) -> Any:
    """All of the leading axes as one, which makes a single large product of many small ones."""
    return shaped(x, (math.prod(x.shape[:-1]), x.shape[-1]))


def _column(vectors: Any) -> Any:
    return shaped(vectors, (*shape_of(vectors), 1))


def _row(vectors: Any) -> Any:
    return shaped(vectors, (*vectors.shape[:-1], 1, vectors.shape[-1]))


def _outer(a: Any, b: Any) -> Any:
    """The outer product of two vectors, or of two batches of vectors."""
    return outer(a, b) if a.ndim == b.ndim == 1 else _column(a) * _row(b)


def _times_vector(matrices: Any, vectors: Any) -> Any:
    return matrices @ vectors if vectors.ndim == 1 else (matrices @ _column(vectors))[..., 0]


def _matmul_left(g: Any, a: Any, b: Any, y: Any) -> Any:
    if b.ndim == 2 <= a.ndim:
        return product(g, b.T)
    if b.ndim == 1:
        return g * b if a.ndim == 1 else _outer(g, b)
    return unbroadcast(_times_vector(b, g) if a.ndim == 1 else product(g, swapped(b)), a.shape)


def _matmul_right(g: Any, a: Any, b: Any, y: Any) -> Any:
    if a.ndim == b.ndim == 2:
        return product(a.T, g)
    if a.ndim > b.ndim == 2 and type(g) is type(a) is np.ndarray:  # A batch is just more rows.
        return _matmul_right(as_rows(g), as_rows(a), b, y)
    if a.ndim == 1:
        return g * a if b.ndim == 1 else _outer(a, g)
    return unbroadcast(_times_vector(swapped(a), g) if b.ndim == 1 else swapped(a) @ g, b.shape)


def _einsum(*operands: Array, terms: Sequence[str], result: str) -> Any:
    # Planning the order of the products only pays for itself on large inputs.
    large = sum(operand.size for operand in operands) > 4096
    return np.einsum(f"{','.join(terms)}->{result}", *operands, optimize=large)


def _uneinsum(index: int, g: Any, values: Values, terms: Sequence[str], result: str) -> Any:
    """Swap the roles of one input and the result."""
    inputs = [
        (result, g),
        *(p for i, p in enumerate(zip(terms, values, strict=True)) if i != index),
    ]
    spare = (letter for letter in ascii_letters if letter not in "".join(terms))
    dtype, wanted = dtype_of([g]), ""
    for letter, size in zip(terms[index], shape_of(values[index]), strict=True):
        if letter in wanted:  # A repeated letter took a diagonal, so the gradient goes on one.
            twin = next(spare)
            inputs.append((letter + twin, np.eye(size, dtype=dtype)))
            letter = twin
        elif not any(letter in term for term, _ in inputs):  # It was summed out, so spread it.
            inputs.append((letter, np.ones(size, dtype)))
        wanted += letter
    new_terms, operands = zip(*inputs, strict=True)
    return einsum(*operands, terms=new_terms, result=wanted)


def _solve_right(g: Any, a: Any, b: Any) -> Any:
    return solve(swapped(a), _column(g))[..., 0] if g.ndim > b.ndim == 1 else solve(swapped(a), g)


def _solve_matrix(g: Any, a: Any, b: Any, y: Any) -> Any:
    pulled = _solve_right(g, a, b)
    return unbroadcast(-(_outer(pulled, y) if b.ndim == 1 else pulled @ swapped(y)), a.shape)


def _singular_values(a: Array) -> tuple[Array, Array, Array, Array]:
    """A as U·diag(s)·V, and det(U·V), which is ±1; or nan if A is not finite."""
    finite = np.isfinite(a).all(axis=(-2, -1), keepdims=True)
    left, singular, right = np.linalg.svd(np.where(finite, a, 0))
    sign = np.sign(np.linalg.det(left @ right))[..., None, None]
    return left, singular, right, np.where(finite, sign, np.nan)


def _without_each(singular: Array) -> Array:
    """Row i holds the singular values, with 1 in place of the i-th."""
    return np.where(np.eye(singular.shape[-1], dtype=bool), 1, singular[..., None, :])


def _cofactor(a: Array) -> Any:
    """det(A)·A⁻ᵀ by way of the singular values, so that it holds for singular matrices too."""
    left, singular, right, sign = _singular_values(a)
    return sign * (left * _without_each(singular).prod(axis=-1)[..., None, :]) @ right


def _cofactor_change(a: Array, change: Array) -> Any:
    """The change of cofactor(A) when A changes a little. It is simple where A is diagonal."""
    left, singular, right, sign = _singular_values(a)
    turned, rows = swapped(left) @ change @ swapped(right), _without_each(singular)
    # Entry (i, j) is the product of all singular values but the i-th and the j-th.
    others = np.ones_like(rows)
    others[..., 1:] *= np.cumprod(rows[..., :-1], axis=-1)
    others[..., :-1] *= np.cumprod(rows[..., :0:-1], axis=-1)[..., ::-1]
    eye = np.eye(a.shape[-1], dtype=a.dtype)
    others *= 1 - eye
    diagonal = others @ np.diagonal(turned, axis1=-2, axis2=-1)[..., None]
    return sign * left @ (eye * diagonal - others * swapped(turned)) @ right


def _uncofactor_change(g: Any, a: Any, change: Any, y: Any) -> Any:
    """A determinant is linear in each row: put in each row of `g` in turn, and add up."""
    replaced = np.eye(a.shape[-1], dtype=dtype_of([a]))[:, :, None]
    variants = where(replaced, g[..., None, :, :], a[..., None, :, :])
    changes = cofactor_change(variants, where(replaced, 0.0, change[..., None, :, :]))
    return arrays.total(where(replaced, 0.0, changes), axis=-3, keepdims=False)


# fmt: off

matmul = Multilinear(
    "matmul", np.matmul, _matmul_left, _matmul_right, role=Product(matmul_letters),
    doc="The matrix product `a @ b`, for vectors, matrices and batches of matrices.")
outer: Multilinear = Multilinear(
    "outer", np.multiply.outer, lambda g, a, b, y: g @ b, lambda g, a, b, y: a @ g)
einsum: Multilinear = Multilinear(
    "einsum", _einsum, each=_uneinsum, role=Product(lambda *_, terms, result: (terms, result)))
diag = Linear(
    "diag", np.diag, lambda g, x, y: arrays.index(g, key=(np.arange(x.shape[0]),) * 2), role=MOVES)

solve: Op = Op(
    "solve", np.linalg.solve, _solve_matrix,
    lambda g, a, b, y: unbroadcast(_solve_right(g, a, b), b.shape),
    doc="The x for which `a @ x` equals b.")
inv = Op("inv", np.linalg.inv, lambda g, a, y: -(swapped(y) @ g @ swapped(y)),
         doc="The inverse of a square matrix.")
det = Op(
    "det", np.linalg.det,
    lambda g, a, y: chain(keep_axes(g, a.shape, (-2, -1)), cofactor(a)),
    doc="The determinant. Its gradient is right for singular matrices too.")
cofactor: Op = Op("cofactor", _cofactor, lambda g, a, y: cofactor_change(a, g))
cofactor_change: Op = Op(
    "cofactor_change", _cofactor_change,
    _uncofactor_change, lambda g, a, change, y: cofactor_change(a, g))
