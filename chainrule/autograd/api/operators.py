"""The operators and methods of nodes and symbols. Each one only picks an op from the table."""

import math
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any, Never, Self, TypeVar

from numpy.typing import ArrayLike

from ..ops import Op, elementwise, linalg, scientific
from ..ops.operands import NO_OPTIONS, Array, Input, Operand, Result, Shape
from . import array_functions, functions, numpy_protocols, rearranging

Same = TypeVar("Same", bound="Arithmetic")


def binary(op: Op, reflected: bool = False) -> Callable[[Same, Input], Same]:
    """The method for `a + b`; or if `reflected`, for `2 + b`, where b is `self`."""

    def method(self: Any, other: Any) -> Any:
        operands = (other, self) if reflected else (self, other)
        if type(other) is float or type(other) is type(self):
            return self._apply(op, operands, NO_OPTIONS)
        # The op converts its operands, and then calls `_apply` too.
        return op(*operands) if _is_numeric(other) else NotImplemented

    return _named_after(op, method)


def unary(op: Op) -> Callable[[Same], Same]:
    """The method for `x.exp()`."""

    def method(self: Any) -> Any:
        return self._unary(op)

    return _named_after(op, method)


def comparison(op: Op) -> Callable[[Same, object], Array | Any]:
    """The method for `a < b`. On nodes it gives plain True or False, or an array of them."""

    def method(self: "Arithmetic", other: object) -> Any:
        return self._compare(op, self, other) if _is_numeric(other) else NotImplemented

    return _named_after(op, method)


def _named_after(op: Op, method: Callable[..., Any]) -> Callable[..., Any]:
    method.__name__, method.__qualname__, method.__doc__ = op.name, op.name, op.__doc__
    return method


def _is_numeric(other: object) -> bool:
    """Anything else is left to its own operators, and then to "unsupported operand"."""
    return isinstance(other, (Operand, Number, list, tuple)) or hasattr(other, "__array__")


class Arithmetic(Operand):
    """What a single number can do."""

    __slots__ = ()

    __add__, __radd__ = binary(elementwise.add), binary(elementwise.add, True)
    __sub__, __rsub__ = binary(elementwise.subtract), binary(elementwise.subtract, True)
    __mul__, __rmul__ = binary(elementwise.multiply), binary(elementwise.multiply, True)
    __truediv__, __rtruediv__ = binary(elementwise.divide), binary(elementwise.divide, True)
    __pow__, __rpow__ = binary(elementwise.power), binary(elementwise.power, True)
    __neg__, __abs__ = unary(elementwise.negative), unary(elementwise.absolute)

    __lt__, __le__ = comparison(elementwise.less), comparison(elementwise.less_equal)
    __gt__, __ge__ = comparison(elementwise.greater), comparison(elementwise.greater_equal)
    __eq__, __ne__ = comparison(elementwise.equal), comparison(elementwise.not_equal)  # type: ignore[assignment]
    __hash__ = object.__hash__

    exp, expm1 = unary(elementwise.exp), unary(elementwise.expm1)
    log, log1p = unary(elementwise.log), unary(elementwise.log1p)
    sqrt, abs = unary(elementwise.sqrt), unary(elementwise.absolute)
    sin, cos, tan = unary(elementwise.sin), unary(elementwise.cos), unary(elementwise.tan)
    tanh, sigmoid = unary(elementwise.tanh), unary(elementwise.sigmoid)
    relu, gelu = unary(elementwise.relu), unary(elementwise.gelu)
    softplus = unary(elementwise.softplus)
    step, sign = unary(elementwise.step), unary(elementwise.sign)
    maximum, minimum = binary(elementwise.maximum), binary(elementwise.minimum)
    log2, log10, exp2 = unary(scientific.log2), unary(scientific.log10), unary(scientific.exp2)
    sinh, cosh, erf = unary(scientific.sinh), unary(scientific.cosh), unary(scientific.erf)
    arcsin, arcsinh = unary(scientific.arcsin), unary(scientific.arcsinh)
    arccos, arccosh = unary(scientific.arccos), unary(scientific.arccosh)
    arctan, arctanh = unary(scientific.arctan), unary(scientific.arctanh)
    arctan2, hypot = binary(scientific.arctan2), binary(scientific.hypot)
    logaddexp = binary(scientific.logaddexp)
    leaky_relu, elu, clip = functions.leaky_relu, functions.elu, functions.clip

    __pandas_priority__ = 5000  # So that `series * node` comes to us.
    __array_ufunc__ = numpy_protocols.array_ufunc
    __array_function__ = numpy_protocols.array_function

    def __pos__(self) -> Self:
        return self

    def _compare(self, op: Op, left: Any, right: Any) -> Any:
        return op(left, right)

    def _release(self, what: str, harmless: bool = False) -> Any:
        """Hand the data to `what`, which will not record; or refuse, if that would cut a graph."""
        raise TypeError(f"{what} is not an op")


class ArrayArithmetic(Arithmetic):
    """What an array can do as well, in NumPy's spelling."""

    __slots__ = ()

    __matmul__, __rmatmul__ = binary(linalg.matmul), binary(linalg.matmul, True)

    sum, mean, prod = array_functions.sum, array_functions.mean, array_functions.prod
    var, std, norm = array_functions.var, array_functions.std, array_functions.norm
    max, min, cumsum = array_functions.max, array_functions.min, array_functions.cumsum
    softmax, log_softmax = array_functions.softmax, array_functions.log_softmax
    logsumexp, dot, trace = array_functions.logsumexp, array_functions.dot, array_functions.trace
    squeeze, swapaxes = array_functions.squeeze, array_functions.swapaxes
    ravel, astype = array_functions.ravel, array_functions.astype
    take, cumprod = rearranging.take, rearranging.cumprod

    @property
    def shape(self) -> Shape:
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Self | Any:
        """The transpose."""
        return array_functions.transpose(self)

    def reshape(self, *shape: Any) -> Result:
        """The same elements in another shape: `t.reshape(2, -1)` or `t.reshape((2, -1))`."""
        return array_functions.reshape(self, shape[0] if len(shape) == 1 else shape)

    def flatten(self, *axes: Never, **others: Never) -> Result:
        """All of the elements in one row."""
        if axes or others:
            raise TypeError(
                "flatten takes no arguments, and gives one row. To keep the first axis, as "
                "PyTorch's flatten(1) does, write x.reshape(len(x), -1)"
            )
        return array_functions.ravel(self)

    def repeat(self, repeats: ArrayLike, *more: Never, axis: int | None = None) -> Result:
        """Each element `repeats` times in a row. To repeat the whole array, use `cr.tile`."""
        if more:
            counts = (repeats, *more)
            raise TypeError(
                f"repeat{counts} means one thing in NumPy and another in PyTorch. Write "
                f"x.repeat(count, axis=…) to repeat each element, or cr.tile(x, {counts})"
            )
        return rearranging.repeat(self, repeats, axis)

    def transpose(self, *axes: Any) -> Result:
        """The axes reversed, or in the order given."""
        if len(axes) == 2 and (self.ndim != 2 or axes[0] % 2 == 0):
            raise ValueError(
                f"transpose takes the new order of all the axes, so transpose{axes} does not swap "
                f"two of them, as PyTorch's does. Write .swapaxes{axes}, or .T for a matrix"
            )
        return array_functions.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, key: object) -> Self | Any:
        return array_functions.index(self, key)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a zero-dimensional Tensor has no length; use .item() for its number")
        return self.shape[0]

    def __iter__(self) -> Iterator[Result]:
        return (self[row] for row in range(len(self)))
