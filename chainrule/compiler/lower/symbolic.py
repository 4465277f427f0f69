"""Turning ops into instructions, by running the op table's own functions on symbols.

The machine has instructions for arithmetic, for moving elements and for reductions. Any other
op is *expanded*: its forward function runs on symbols, and so names the simpler ops that it is
made of. A derivative rule is run in just the same way, so no calculus is written here.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd.api.operators import ArrayArithmetic, binary
from ...autograd.node import Node
from ...autograd.ops import TABLE, Elementwise, Op, arrays, elementwise
from ...autograd.ops.kinds import USER_OPS
from ...autograd.ops.operands import Options, Shape, dtype_of, shape_of
from ...autograd.ops.roles import MOVES
from ...autograd.ops.shapes import axes_of, count_along, shaped, spread
from ..errors import CompileError, on_symbols
from ..runtime.arithmetic import ARITHMETIC

#: Each reduction, and the instruction that it repeats.
REDUCTIONS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}


class Symbolic(ArrayArithmetic):
    """Numbers that will be known only when the program runs."""

    __slots__ = ("builder",)
    _priority = 4
    builder: "Builder"

    __and__, __rand__ = binary(elementwise.multiply), binary(elementwise.multiply, True)
    __or__, __ror__ = binary(elementwise.maximum), binary(elementwise.maximum, True)

    def __invert__(self) -> Any:
        return self == 0.0

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        return self.builder.apply(op, operands, options)

    def __bool__(self) -> bool:
        raise TypeError("it branches on its input")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError("it turns its input into a NumPy array")


class Builder:
    """Collects instructions. A subclass says how, for arrays or for single numbers."""

    def __init__(self) -> None:
        self.expanding: list[Op] = []

    def arithmetic(self, name: str, operands: Sequence[Any]) -> Any:
        raise NotImplementedError

    def move(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        raise NotImplementedError

    def reduce(self, name: str, x: Any, axes: tuple[int, ...]) -> Any:
        """Repeat an instruction along `axes`, which are kept at length 1."""
        raise NotImplementedError

    def fall_back(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """A built-in op that is not made of other ops."""
        raise NotImplementedError

    def apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if any(isinstance(item, Node) for item in operands):
            raise TypeError("it uses a node that is not one of its inputs")
        name = op.name if op.table is TABLE else None
        if name == "identity":
            return operands[0]
        if name in ARITHMETIC:
            return self.simplified(op.name, operands)
        if op.role is MOVES:
            return self.move(op, operands, options)
        if name == "mean":
            count = count_along(operands[0].shape, options["axis"])
            return arrays.total(operands[0], **options) / float(count)
        if name in REDUCTIONS:
            shape = operands[0].shape
            axes = tuple(sorted(axes_of(options["axis"], len(shape))))
            kept = self.reduce(REDUCTIONS[op.name], operands[0], axes)
            rest = tuple(size for axis, size in enumerate(shape) if axis not in axes)
            return kept if options["keepdims"] else shaped(kept, rest)
        return self.expand(op, operands, options)

    def simplified(self, name: str, operands: Sequence[Any]) -> Any:
        """Arithmetic, with shortcuts for constant operands, as in x·1. No result changes."""
        if name in ("multiply", "masked_product") and not isinstance(operands[0], Symbolic):
            operands = operands[::-1]
        x, constant = operands[0], single_number(operands[-1])
        if constant is not None and dtype_of(operands) == dtype_of([x]):
            shape = common_shape(operands)
            if name in ("multiply", "masked_product", "divide", "power") and constant == 1:
                return spread(x, shape)
            if name == "power" and constant == 2:
                return spread(x * x, shape)
            if name == "masked_product" and constant and math.isfinite(constant):
                name = "multiply"
        return self.arithmetic(name, operands)

    def expand(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if op in self.expanding:  # Its forward function is NumPy's, which led back to the op.
            raise NotImplementedError(f"{op} is not made of other ops")
        if not isinstance(op, Elementwise):  # Only those take bare floats.
            dtype = dtype_of(operands)
            operands = [np.array(x, dtype) if type(x) is float else x for x in operands]
        self.expanding.append(op)
        try:
            if op.table is USER_OPS:
                with on_symbols(f"the forward function of the op {op.name!r}"):
                    return op.forward(*operands, **options)
            forward = op.expansion if isinstance(op, Elementwise) else op.forward
            return forward(*operands, **options)
        except CompileError:
            raise
        except Exception:
            return self.fall_back(op, operands, options)
        finally:
            self.expanding.pop()


def pull(op: Op, indices: Sequence[int], *arguments: Any) -> Sequence[Any]:
    """`op.pull` on symbols."""
    with on_symbols(f"the derivative of the op {op.name!r}"):
        return op.pull(indices, *arguments)


def common_shape(operands: Sequence[Any]) -> Shape:
    shapes = set(map(shape_of, operands)) - {()}
    return np.broadcast_shapes(*shapes) if len(shapes) > 1 else max(shapes, default=())


def single_number(operand: Any) -> float | None:
    """The number that a constant holds everywhere, if it is made of just one."""
    if not isinstance(operand, np.ndarray):
        return operand if type(operand) is float else None
    first = operand.flat[:1]
    # The bytes tell 0 from −0, and match a nan.
    alike = not any(operand.strides) or operand.tobytes() == first.tobytes() * operand.size
    return float(first[0]) if alike and first.size else None
