"""What an op accepts: floats, float arrays, and objects that apply ops in their own way."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .kinds import Op

Array = NDArray[Any]
Shape = tuple[int, ...]
Options = dict[str, Any]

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


def has_nan(value: Any) -> bool:
    if type(value) is not np.ndarray:
        return bool(value != value)
    flat = value.ravel("K")
    return math.isnan(flat.dot(flat))  # One quick pass, which makes no new array.


def all_finite(value: Any) -> bool:
    return math.isfinite(value) if value.ndim == 0 else bool(np.isfinite(value).all())


def real_number(value: Any) -> float:
    """`value` as a float, or a TypeError that says what came instead."""
    if isinstance(value, NUMBERS):
        return float(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return float(real_array(value))
    if isinstance(value, Operand):
        hint = "it is a node already; pass its .data to start a new graph from the same number"
    elif isinstance(value, list | tuple | np.ndarray):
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
        from .arrays import stack  # The rows are built on this module.

        return data.item() if shape_of(data) == () and hasattr(data, "item") else stack(*data)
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
