"""The matrix product, by whichever call of NumPy is the quickest for the shapes."""

from typing import Any

from numpy import ndarray


def product(a: Any, b: Any) -> Any:
    """`a @ b`, for arrays or for anything else that has that operator."""
    if type(a) is not ndarray or type(b) is not ndarray:
        return a @ b
    if b.ndim == 2:
        # `dot` is the cheaper call, but it clears its result first, which slows large ones. And it
        # takes a single element for a plain number, so that 0 × ∞ would give 0.
        if a.ndim == 2 and 1 < a.size < 16384 and 1 < b.size < 16384:
            try:
                return a.dot(b)
            except ValueError:
                pass  # `@` words the error.
        elif a.ndim > 2 and a.shape[-1] == len(b) and a.size and b.size:
            # One large product, in place of many small ones.
            return product(a.reshape(-1, len(b)), b).reshape(*a.shape[:-1], -1)
    elif b.ndim > 2 and b.strides[-1] > b.strides[-2] > 0 and b.shape[-1] * b.shape[-2] <= 4096:
        b = b.copy()  # BLAS is slow on small matrices if the second one is transposed.
    return a @ b
