"""The operators and methods that nodes and symbols share. Each one only picks an op."""

import math
from collections.abc import Callable
from numbers import Number
from typing import Any, Self

import numpy as np

from . import array_functions, functions, numpy_protocols
from .ops import Op, elementwise, linalg
from .ops.operands import Operand, Shape


def understood(other: Any) -> bool:
    """Anything else is left to its own operators, and then to "unsupported operand"."""
    return isinstance(other, (Operand, np.ndarray, Number, list, tuple)) or hasattr(
        other, "__array__"
    )


def binary(op: Op, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        operands = (other, self) if reflected else (self, other)
        if type(other) is float or type(other) is type(self):  # Nothing to convert or choose.
            return self._apply(op, operands, {})
        return op(*operands) if understood(other) else NotImplemented

    return method


def comparison(op: Op) -> Callable[[Any, Any], Any]:
    def method(self: "Arithmetic", other: Any) -> Any:
        return self._compare(op, self, other) if understood(other) else NotImplemented

    return method


def unary(op: Op) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        return self._unary(op)

    method.__doc__ = op.__doc__
    return method


class Arithmetic(Operand):
    """Whatever a single number can do."""

    __slots__ = ()

    __add__, __radd__ = binary(elementwise.add), binary(elementwise.add, True)
    __sub__, __rsub__ = binary(elementwise.subtract), binary(elementwise.subtract, True)
    __mul__, __rmul__ = binary(elementwise.multiply), binary(elementwise.multiply, True)
    __truediv__, __rtruediv__ = binary(elementwise.divide), binary(elementwise.divide, True)
    __pow__, __rpow__ = binary(elementwise.power), binary(elementwise.power, True)
    __neg__, __abs__ = unary(elementwise.negative), unary(elementwise.absolute)

    __lt__, __le__ = comparison(elementwise.less), comparison(elementwise.less_equal)
    __gt__, __ge__ = comparison(elementwise.greater), comparison(elementwise.greater_equal)

    exp, expm1 = unary(elementwise.exp), unary(elementwise.expm1)
    log, log1p = unary(elementwise.log), unary(elementwise.log1p)
    sqrt, abs = unary(elementwise.sqrt), unary(elementwise.absolute)
    sin, cos, tan = unary(elementwise.sin), unary(elementwise.cos), unary(elementwise.tan)
    tanh, sigmoid = unary(elementwise.tanh), unary(elementwise.sigmoid)
    relu, gelu = unary(elementwise.relu), unary(elementwise.gelu)
    softplus = unary(elementwise.softplus)
    step, sign = unary(elementwise.step), unary(elementwise.sign)
    maximum, minimum = binary(elementwise.maximum), binary(elementwise.minimum)
    leaky_relu, elu, clip = functions.leaky_relu, functions.elu, functions.clip

    __pandas_priority__ = 5000  # So that `series * node` comes to us.
    __array_ufunc__ = numpy_protocols.array_ufunc
    __array_function__ = numpy_protocols.array_function

    def __pos__(self) -> Self:
        return self

    def _unary(self, op: Op) -> Any:
        return self._apply(op, (self,), {})

    def _compare(self, op: Op, left: Any, right: Any) -> Any:
        return op(left, right)

    def _release(self, what: str, harmless: bool = False) -> Any:
        """Hand the data to `what`, which will not record; or refuse, if that would cut a graph."""
        raise TypeError(f"{what} is not an op")


class ArrayArithmetic(Arithmetic):
    """Whatever an array can do besides, in NumPy's spelling."""

    __slots__ = ()

    __matmul__, __rmatmul__ = binary(linalg.matmul), binary(linalg.matmul, True)
    __eq__, __ne__ = comparison(elementwise.equal), comparison(elementwise.not_equal)
    __hash__ = object.__hash__

    sum, mean, prod = array_functions.sum, array_functions.mean, array_functions.prod
    var, std, norm = array_functions.var, array_functions.std, array_functions.norm
    max, min, cumsum = array_functions.max, array_functions.min, array_functions.cumsum
    softmax, log_softmax = array_functions.softmax, array_functions.log_softmax
    logsumexp, dot, trace = array_functions.logsumexp, array_functions.dot, array_functions.trace
    squeeze, swapaxes = array_functions.squeeze, array_functions.swapaxes
    ravel = flatten = array_functions.ravel
    astype = array_functions.astype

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
    def T(self) -> Any:
        """The transpose."""
        return array_functions.transpose(self)

    def reshape(self, *shape: Any) -> Any:
        """The same elements in another shape: `t.reshape(2, -1)` or `t.reshape((2, -1))`."""
        return array_functions.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        """The axes reversed, or in the order given."""
        if len(axes) == 2 and (self.ndim != 2 or axes[0] % 2 == 0):
            raise ValueError(
                f"transpose takes the new order of all the axes, so transpose{axes} does not swap "
                f"two of them, as PyTorch's does. Write .swapaxes{axes}, or .T for a matrix"
            )
        return array_functions.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, key: Any) -> Any:
        return array_functions.index(self, key)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a zero-dimensional Tensor has no length; use .item() for its number")
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[row] for row in range(len(self)))
