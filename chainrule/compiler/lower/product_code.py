"""Instructions for matrix products."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...autograd.ops.linalg import swapped
from ...autograd.ops.operands import Shape, dtype_of, shape_of
from ...autograd.ops.shapes import shaped
from ..runtime.host import LINE
from . import thresholds
from .instructions import Call, View, inverse

if TYPE_CHECKING:
    from .array_code import TensorBuilder

BY_BLAS = Call("matmul", np.matmul)


def is_narrow(shape: Shape) -> bool:
    """Such a matrix, like a batch of two logits, is best kept by columns: long loops are quick."""
    return len(shape) == 2 and shape[1] <= 4 and shape[0] >= 16


def outer(builder: "TensorBuilder", a: Any, b: Any) -> Any:
    return shaped(a, (*a.shape, 1)) * b


def matmul(builder: "TensorBuilder", a: Any, b: Any) -> Any:
    dtype = dtype_of([a, b])
    if not a.size or not b.size:
        return np.zeros(a.shape, dtype) @ np.zeros(b.shape, dtype)
    a, b = builder.view(a, dtype), builder.view(b, dtype)
    if b.ndim == 1:
        return (a @ b[:, None])[..., 0]
    if a.ndim == 1:
        return (a[None] @ b)[..., 0, :]
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if inner == 1:
        return a * b
    if batch and math.prod(b.shape[:-2]) == 1:  # One tall product does for the whole batch.
        tall = builder.reshaped(a, (a.size // inner, inner)) @ b.reshaped((inner, columns))
        return builder.reshaped(tall, (*batch, rows, columns))
    if rows == columns == 1:
        return (a * swapped(b)).sum(-1, keepdims=True)
    turned = columns == 1 or is_narrow((*batch, rows, columns))
    height, width = (columns, rows) if turned else (rows, columns)
    # The machine works in blocks, so a thin matrix takes as long as a thicker one.
    work = max(height, 16) * inner * max(width, LINE // dtype.itemsize)
    # It would also have to transpose a matrix, just to multiply it by one vector.
    turns_much = height == 1 and (a.strides[-2] if turned else b.strides[-1]) >= 64
    if work * (8 if turns_much else 1) > thresholds.SMALL_PRODUCT:
        a, b = (x if _suits_blas(x) else builder.dense(x) for x in (a, b))
        return builder.emit("call", (*batch, rows, columns), dtype, [a, b], BY_BLAS)
    a, b = (swapped(b), swapped(a)) if turned else (a, b)
    b = b if b.strides[-1] == 1 else builder.dense(b)
    inputs = [x.broadcast((*batch, *x.shape[-2:])) for x in (a, b)]
    result = builder.emit("matmul", (*batch, height, width), dtype, inputs)
    return swapped(result) if turned else result


def _suits_blas(x: View) -> bool:
    """Whether the rows or the columns are dense. Otherwise NumPy falls back on a slow loop."""
    strides = [step for size, step in zip(x.shape[-2:], x.strides[-2:], strict=True) if size > 1]
    return min(strides, default=1) == 1


def summed(builder: "TensorBuilder", x: View, axes: tuple[int, ...]) -> Any:
    """The sum of a batch of products as one long product; or None, if `x` is anything else."""
    maker = builder.makers.get(x.buffer)
    if maker is None or not (maker.name == "matmul" or maker.settings is BY_BLAS):
        return None
    if not axes or axes != tuple(range(x.ndim - 2)) or x.key != maker.out.key:
        return None
    a, b = (y.broadcast((*x.shape[:-2], *y.shape[-2:])) for y in maker.inputs)
    stacks = [(y, (y.size // y.shape[-1], y.shape[-1])) for y in (swapped(a), b)]
    if sum(y.size for y, shape in stacks if y.reshaped(shape) is None) >= x.size:
        return None  # The copies would cost more than the sum.
    left, right = (builder.reshaped(y, shape) for y, shape in stacks)
    return shaped(left.T @ right, (*[1] * len(axes), *x.shape[-2:]))


def einsum(builder: "TensorBuilder", *operands: Any, terms: Sequence[str], result: str) -> Any:
    """One or two operands with no diagonal and no broadcasting, as sums and a batch of products."""
    pairs = {
        pair
        for x, term in zip(operands, terms, strict=True)
        for pair in zip(term, shape_of(x), strict=True)
    }
    sizes = dict(pairs)
    repeats = any(len(set(term)) < len(term) for term in terms)
    if len(terms) > 2 or repeats or len(sizes) < len(pairs) or 0 in sizes.values():
        return None
    dtype = dtype_of(operands)
    left, right = (*terms, "")[:2]
    batch = [x for x in result if x in left and x in right]
    inner = [x for x in left if x in right and x not in result]
    rows, columns = ([x for x in result if x in term and x not in batch] for term in (left, right))

    def matrices(x: Any, term: str, *groups: list[str]) -> Any:
        kept = [term.index(letter) for group in (batch, *groups) for letter in group]
        alone = tuple(axis for axis in range(len(term)) if axis not in kept)
        x = builder.reduce("add", builder.view(x, dtype), alone).transposed([*kept, *alone])
        merged = (math.prod(sizes[letter] for letter in group) for group in groups)
        return builder.reshaped(x, (*(sizes[letter] for letter in batch), *merged))

    product = matrices(operands[0], left, rows, inner)
    if len(terms) == 2:
        product = product @ matrices(operands[1], right, inner, columns)
    letters = [*batch, *rows, *columns]
    product = builder.reshaped(product, tuple(sizes[letter] for letter in letters))
    return product.transposed(inverse([result.index(letter) for letter in letters]))
