"""What an op accepts: floats, float arrays, and objects that apply ops in their own way."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from ..tensor import Tensor
    from .kinds import Op

Array = NDArray[Any]
Shape = tuple[int, ...]
Axis = int | tuple[int, ...] | None
Key = tuple[Any, ...]
Options = dict[str, Any]
NO_OPTIONS: Options = {}

#: The numbers in a node, or in its gradient: a float for a Value, and an array for a Tensor.
#: With `Any` in the union, an editor offers an array's methods and does not object to a float.
Data: TypeAlias = Array | Any

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

#: The common types come first, because asking whether something is Real is slow.
NUMBERS = (float, int, np.floating, np.bool_, Real)


class Operand:
    """Something that takes over when an op meets it: a node records, a symbol writes a formula."""

    __slots__ = ()

    #: Among several operands, the one with the highest priority applies the op.
    _priority = 0

    def _apply(self, op: "Op", operands: Sequence[Any], options: Options) -> Any:
        raise NotImplementedError

    def _unary(self, op: "Op") -> Any:
        return self._apply(op, (self,), NO_OPTIONS)

    def _as_number(self) -> float:
        raise TypeError(
            f"expected a real number, got {type(self).__name__} {self!r:.60}; it is a node "
            "already. Pass its .data to start a new graph from the same number"
        )


#: What a function takes: a node, a number, an array, or a nested list of those.
Input: TypeAlias = Operand | ArrayLike | Sequence[Any]
#: What an array function gives: a Tensor if any input is a node, and else a plain array.
Result: TypeAlias = "Tensor | Any"


def shape_of(value: Any) -> Shape:
    return getattr(value, "shape", ())


def read_only(value: Any) -> Any:
    """An array as a view that cannot be written to, since it may be the graph's own."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def dtype_of(values: Sequence[Any]) -> np.dtype[Any]:
    """The type of a result: float32 if every array is, since plain numbers have no say."""
    found: np.dtype[Any] = FLOAT64
    for value in values:
        dtype = getattr(value, "dtype", None)
        if dtype is None:
            continue
        if dtype.char == "f":
            found = FLOAT32
        elif dtype.kind == "f":
            return FLOAT64
    return found


class Scattered:
    """The gradient of `x[key]`, before it is written into an array the size of `x`.

    A loop that picks elements one by one would otherwise pay for a whole array per pick.
    These add up by keeping a list, and `written_out` writes the list out once.
    """

    __array_ufunc__ = None  # So that `array + self` comes to `__radd__`.

    def __init__(self, piece: Any, key: Key, shape: Shape, scatter: "Op") -> None:
        if isinstance(piece, np.generic):  # 0-d arrays add up to this, and ops ignore its dtype.
            piece = np.asarray(piece)
        self.pieces, self.keys, self.shape, self.scatter = [piece], [key], shape, scatter
        self.dense: Any = None

    def __add__(self, other: Any) -> "Scattered":
        if type(other) is Scattered:
            self.pieces += other.pieces
            self.keys += other.keys
            other = other.dense
        if other is not None:
            self.dense = other if self.dense is None else self.dense + other
        return self

    __radd__ = __add__


def written_out(gradient: Any) -> Any:
    """A gradient as a plain number, array or node, even if it was `Scattered`."""
    if type(gradient) is not Scattered:
        return gradient
    plain = set(map(type, gradient.pieces)) == {np.ndarray}
    write = gradient.scatter.kernel if plain else gradient.scatter
    result = write(*gradient.pieces, keys=tuple(gradient.keys), shape=gradient.shape)
    return result if gradient.dense is None else result + gradient.dense


def in_type_of(value: Data, gradient: Any) -> Data:
    """`gradient` in the type of `value`: a float for a float, and float32 for float32."""
    if type(gradient) is type(value) and (type(value) is float or gradient.dtype is value.dtype):
        return gradient
    if type(value) is float:
        return float(written_out(gradient))
    return gradient if type(gradient) is Scattered else np.asarray(gradient, value.dtype)


def has_nan(value: Any) -> bool:
    if type(value) is not np.ndarray:
        return bool(value != value)
    if 0 < value.size <= 4096:
        return math.isnan(value.item(value.argmax()))  # It stops at the first nan.
    flat = value.ravel("K")
    return math.isnan(flat.dot(flat))  # One quick pass, which makes no new array.


def all_finite(value: Any) -> bool:
    if value.ndim == 0:
        return math.isfinite(value)
    flat = value.ravel("K")
    return math.isfinite(flat.dot(flat)) or bool(np.isfinite(flat).all())  # The first is quicker.


def real_number(value: Any) -> float:
    """`value` as a float, or a TypeError that says what came instead."""
    if isinstance(value, NUMBERS):
        return float(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return float(real_array(value))
    if isinstance(value, Operand):
        return value._as_number()
    if isinstance(value, list | tuple | np.ndarray):
        hint = "use cr.Tensor for several numbers"
    else:
        hint = "convert it with float() first"
    raise TypeError(f"expected a real number, got {type(value).__name__} {value!r:.60}; {hint}")


def real_array(data: Any) -> Array:
    """`data` as an array of booleans, integers, float32 or float64. It may share memory."""
    if hasattr(data, "_mask") and np.ma.is_masked(data):
        raise TypeError("got a masked array, whose mask would be lost; call .filled(value) first")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"expected rows of equal length, got the ragged {data!r:.60}; pad or trim the rows"
        ) from error
    if array.dtype.kind in "biu" or array.dtype in (FLOAT32, FLOAT64):
        return array
    if array.dtype.kind == "f" or (
        array.dtype == object and all(isinstance(item, NUMBERS) for item in array.flat)
    ):
        return array.astype(FLOAT64)
    kind = {"U": "strings", "S": "bytes", "c": "complex numbers"}.get(array.dtype.kind)
    raise TypeError(
        f"expected real numbers, got {kind or type(data).__name__}: {data!r:.60}; "
        "convert them to floats first"
    )


def holds_operands(data: Any) -> bool:
    """Whether this is a (nested) list or object array with a node somewhere inside."""
    if isinstance(data, np.ndarray):
        return data.dtype == object and any(isinstance(item, Operand) for item in data.flat)
    return isinstance(data, list | tuple) and any(
        isinstance(item, Operand) or holds_operands(item)
        for item in data
        if type(item) is not float
    )


def as_operand(data: Any) -> Any:
    """A node, a float or an array. A list with nodes in it is stacked into a Tensor."""
    if isinstance(data, Operand) or (type(data) is np.ndarray and data.dtype.char in "fd?l"):
        return data
    if isinstance(data, NUMBERS):
        return float(data)
    if holds_operands(data):
        if isinstance(data, np.ndarray) and data.ndim == 0:
            return data.item()
        return np.stack([as_operand(item) for item in data])  # NumPy hands this to the nodes.
    return real_array(data)


def as_operands(operands: Sequence[Any]) -> list[Any]:
    """As `as_operand`, with integer and boolean arrays in the float type of their company."""
    converted = [as_operand(operand) for operand in operands]
    dtype = dtype_of(converted)
    return [
        operand.astype(dtype)
        if isinstance(operand, np.ndarray) and operand.dtype.kind != "f"
        else operand
        for operand in converted
    ]
