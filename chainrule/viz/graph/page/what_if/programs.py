"""An op's forward function and rules as arithmetic, found by running them on symbols.

A program works on a row of *cells*. The first hold the op's inputs and its output, and each step
fills one more. So the page knows how to add and to take a logarithm, but no derivative.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from .....autograd.api.operators import ArrayArithmetic, binary
from .....autograd.ops import TABLE, Elementwise, Op, arrays, elementwise
from .....autograd.ops.operands import FLOAT64, Array, Operand, Options, Shape
from .....autograd.ops.roles import MOVES
from .....autograd.ops.shapes import axes_of, keep_axes

#: The instructions of primitives.js, named after the ops that they carry out.
PRIMITIVES = {
    "add", "subtract", "multiply", "divide", "masked_product", "negative", "power", "abs", "sqrt",
    "sign", "step", "maximum", "minimum", "where", "hypot", "erf", "normal_cdf",
    "less", "less_equal", "greater", "greater_equal", "equal", "not_equal",
    "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh",
    "arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh",
}  # fmt: skip
#: Each reduction, and the instruction that it repeats.
REDUCTIONS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
#: A function that needs more steps than this is taken to be in an endless loop.
MOST_STEPS = 100_000


def as_json(number: float) -> float | str:
    """JSON has no inf or nan, but JavaScript's `Number` reads these words."""
    return number if math.isfinite(number) else json.dumps(number)


class Cells(ArrayArithmetic):
    """A number, or an array of numbers, that will be known only in the page."""

    __slots__ = ("places", "program")
    _priority = 4
    dtype = FLOAT64

    __and__, __rand__ = binary(elementwise.multiply), binary(elementwise.multiply, True)
    __or__, __ror__ = binary(elementwise.maximum), binary(elementwise.maximum, True)

    def __init__(self, program: "Program", places: Array) -> None:
        self.program, self.places = program, np.asarray(places)

    @property
    def shape(self) -> Shape:
        return self.places.shape

    def __invert__(self) -> Any:
        return self == 0.0

    def __bool__(self) -> bool:
        raise TypeError("it branches on its input")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError("it turns its input into a NumPy array")

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        program, name = self.program, op.name if op.table is TABLE else ""
        if name in PRIMITIVES:
            return Cells(program, program.each(name, *map(program.places, operands)))
        if op is arrays.astype and options["dtype"] == FLOAT64:
            return self
        if op.role is MOVES:  # Moved padding is 0, so every other place is counted from 1.
            moved = op.evaluate([program.places(x) + 1 for x in operands], options)
            return Cells(program, np.where(moved, moved - 1, program.places(0.0)).astype(int))
        if name in REDUCTIONS:
            axes = axes_of(options["axis"], self.ndim)
            rows = np.moveaxis(self.places, axes, range(len(axes)))
            rows = rows.reshape(-1, *rows.shape[len(axes) :])
            found = reduce(lambda a, b: program.each(REDUCTIONS[name], a, b), rows)
            return Cells(
                program, keep_axes(found, self.shape, axes) if options["keepdims"] else found
            )
        return (op.expansion if isinstance(op, Elementwise) else op.forward)(*operands, **options)


class Program:
    def __init__(self, count: int, function: Callable[[list[Any], Any], Sequence[Any]]) -> None:
        """Trace `function(inputs, output)`, for an op with `count` inputs."""
        self.start = count + 1
        #: Each is a constant, or an instruction with the cells that it reads.
        self.steps: list[float | tuple[Any, ...]] = []
        self._known: dict[str, int] = {}
        *inputs, output = (Cells(self, np.array(place)) for place in range(self.start))
        self.results = [self.places(result).item() for result in function(inputs, output)]

    def places(self, x: Any) -> Array:
        if isinstance(x, Cells):
            return x.places
        if isinstance(x, Operand):
            raise TypeError("it uses a node that is not one of its inputs")
        return np.reshape([self._add(float(each)) for each in np.ravel(x)], np.shape(x))

    def each(self, name: str, *operands: Array) -> Array:
        """The instruction on every element."""
        together = np.broadcast(*operands)
        return np.reshape([self._add((name, *map(int, each))) for each in together], together.shape)

    def _add(self, step: float | tuple[Any, ...]) -> int:
        if repr(step) not in self._known:
            if len(self.steps) == MOST_STEPS:
                raise ValueError("it takes too many steps")
            self._known[repr(step)] = self.start + len(self.steps)
            self.steps.append(step)
        return self._known[repr(step)]

    def run(self, start: Sequence[float]) -> list[float]:
        """What the page will find, given the inputs and the output."""
        cells = list(start)
        for step in self.steps:
            cells.append(
                step if isinstance(step, float) else TABLE[step[0]](*(cells[i] for i in step[1:]))
            )
        return [cells[place] for place in self.results]

    def data(self) -> list[Any]:
        steps = [as_json(step) if isinstance(step, float) else step for step in self.steps]
        return [steps, self.results]
