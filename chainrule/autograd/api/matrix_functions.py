"""NumPy's functions of matrices. Each takes one matrix, or a batch of them in the last two axes."""

from typing import NamedTuple

from ..ops import factorisations
from ..ops.linalg import swapped
from ..ops.operands import Input, Result, as_operand, shape_of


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
