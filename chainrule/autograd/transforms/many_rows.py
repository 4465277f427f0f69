"""`Rows`: many gradients or tangents that go through one sweep together.

To a rule, a `Rows` looks like a single gradient. Behind it is an array, or a node, with one more
axis in front, and each op that the rule applies is done for all rows at once.

Rules are linear in the gradient, so few kinds of op ever meet it. No rule is written here:

    kind          all rows at once
    Elementwise   broadcasting does it
    Linear        the same op, with its axes, shapes and keys moved past the new axis
    Multilinear   the same product, with one more letter
    Affine        the rows are more examples
    any other     a loop over the rows
"""

import math
from collections.abc import Callable, Sequence
from string import ascii_letters
from typing import Any

import numpy as np

from ..api.operators import ArrayArithmetic
from ..ops import Affine, Elementwise, Linear, Multilinear, Op, arrays, linalg
from ..ops.operands import Key, Options, Shape, shape_of
from ..ops.roles import Product
from ..ops.shapes import axes_of, shaped, spread


class Rows(ArrayArithmetic):
    """`stack[i]` is the gradient or tangent of row i. `shape` is the shape of one of them."""

    __slots__ = ("count", "shape", "stack")

    shape: Shape
    _priority = 100  # Above a node's, since the stack may be one.

    def __init__(self, stack: Any) -> None:
        self.stack, self.count, self.shape = stack, stack.shape[0], stack.shape[1:]

    @property
    def dtype(self) -> Any:
        return self.stack.dtype

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> "Rows":
        together = AT_ONCE.get(type(op))
        result = together(op, operands, options, self.count) if together else None
        if result is None:
            rows = ([_row(item, i) for item in operands] for i in range(self.count))
            result = arrays.stack(*(op(*row, **options) for row in rows), axis=0)
        return Rows(result)

    def __mul__(self, local: Any) -> Any:
        """A shortcut for the commonest step of all."""
        if type(local) is float or (type(local) is np.ndarray and local.ndim <= len(self.shape)):
            return Rows(self.stack * local)
        return super().__mul__(local)

    def __add__(self, other: Any) -> Any:
        if type(other) is Rows and other.shape == self.shape:
            return Rows(self.stack + other.stack)
        return super().__add__(other)

    def one_by_one(self, function: Callable[[Any], Sequence[Any]]) -> list["Rows"]:
        """The results of a function that must be given one row at a time."""
        results = [function(_row(self, i)) for i in range(self.count)]
        return [Rows(arrays.stack(*column, axis=0)) for column in zip(*results, strict=True)]


def bare(item: Any) -> Any:
    """The array or node behind a gradient, whether or not it is `Rows`."""
    return item.stack if type(item) is Rows else item


def stack_of(item: Any, count: int) -> Any:
    """One entry per row, even of something that is the same for all rows."""
    return item.stack if type(item) is Rows else spread(item, (count, *shape_of(item)))


def _row(item: Any, i: int) -> Any:
    return item.stack[i, ...] if type(item) is Rows else item


def _lined_up(item: Any, ndim: int) -> Any:
    """Ready to broadcast to `ndim` axes, with the rows in front of them all."""
    if type(item) is not Rows:
        return item
    missing = ndim - len(item.shape)
    return (
        item.stack.reshape(item.count, *[1] * missing, *item.shape) if missing > 0 else item.stack
    )


# Each function below gives the stack of the op's results, or None if it needs the loop.


def _elementwise(op: Op, operands: Sequence[Any], options: Options, count: int) -> Any:
    ndim = max([len(shape_of(item)) for item in operands])
    return op(*[_lined_up(item, ndim) for item in operands])


def _linear(op: Op, operands: Sequence[Any], options: Options, count: int) -> Any:
    """The names of the options say how the op uses axes. With none, it does not say."""
    ndim, moved = len(shape_of(operands[0])), {}
    for name, value in options.items():
        if name == "axis" and "keepdims" in options:
            value = _past_rows(axes_of(value, ndim))
        elif name == "axis" and value is not None and (ndim or op.each):
            value = _past_rows(value)
        elif name == "axes":
            value = (0, *_past_rows(value))
        elif name == "shape":
            value = (count, *value)
        elif name == "widths":
            value = ((0, 0), *value)
        elif name == "key" and _keeps_axes_in_order(value):
            value = (slice(None), *value)
        elif name == "keys" and all(map(_keeps_axes_in_order, value)):
            value = tuple([(slice(None), *key) for key in value])
        elif name not in ("keepdims", "dtype", "shift", "starts"):
            return None
        moved[name] = value
    if list(options) == ["shape"]:  # It may broadcast.
        return op(_lined_up(operands[0], len(options["shape"])), **moved)
    return op(*[stack_of(item, count) for item in operands], **moved) if options else None


def _past_rows(axis: Any) -> Any:
    return tuple(map(_past_rows, axis)) if type(axis) is tuple else axis + int(axis >= 0)


def _keeps_axes_in_order(key: Key) -> bool:
    """If index arrays are apart, as in `x[a, :, b]`, NumPy puts their axes before all others."""
    picks = [
        place
        for place, part in enumerate(key)
        if not (type(part) is slice or part is None or part is ...)
    ]
    return not picks or picks[-1] - picks[0] < len(picks) or all(type(key[i]) is int for i in picks)


def _multilinear(op: Op, operands: Sequence[Any], options: Options, count: int) -> Any:
    if op is linalg.matmul and (product := _matrix_product(*operands)) is not None:
        return product
    if op is linalg.outer:
        a, b = operands
        return bare(shaped(a, (*a.shape, *[1] * b.ndim)) * b)
    if not isinstance(op.role, Product):
        return None
    terms, result = op.role.letters(*operands, **options)
    sizes: dict[str, int] = {}
    for term, item in zip(terms, operands, strict=True):
        for letter, size in zip(term, shape_of(item), strict=True):
            if sizes.setdefault(letter, size) != size:
                return None  # It broadcasts, which the rules of einsum do not allow.
    new = next(letter for letter in ascii_letters if letter not in sizes)
    terms = tuple(new * (type(x) is Rows) + term for x, term in zip(operands, terms, strict=True))
    return linalg.einsum(*map(bare, operands), terms=terms, result=new + result)


def _matrix_product(a: Any, b: Any) -> Any:
    """The usual cases of `a @ b`, which are much quicker than einsum."""
    if type(b) is not Rows and b.ndim <= 2:  # One tall product in place of many small ones.
        tall = shaped(a.stack, (a.count * math.prod(a.shape[:-1]), a.shape[-1]))
        return shaped(tall @ b, (a.count, *a.shape[:-1], *b.shape[1:]))
    if type(a) is not Rows and a.ndim <= 2 and b.ndim == 1:
        return b.stack @ (a.T if a.ndim == 2 else a)
    if a.ndim > 1 and b.ndim > 1:
        return _lined_up(a, b.ndim) @ _lined_up(b, a.ndim)
    return None


def _affine(op: Op, operands: Sequence[Any], options: Options, count: int) -> Any:
    x, *weights = operands
    if any(type(item) is Rows for item in weights):
        return None
    if x.ndim == 1:
        return op(x.stack, *weights, **options)
    result = op(shaped(x.stack, (count * len(x), *x.shape[1:])), *weights, **options)
    return shaped(result, (count, len(x), *result.shape[1:]))


AT_ONCE = {Elementwise: _elementwise, Linear: _linear, Multilinear: _multilinear, Affine: _affine}
