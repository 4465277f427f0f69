"""A node written as an affine function of the network's input and of its earlier units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....autograd.ops import Elementwise, Op, arrays, learning, linalg, windows
from ....autograd.ops.operands import Array, Options, Shape, written_out

LARGEST_MATRIX = 50_000_000

#: Ops on (x, weight, bias) that are affine in x.
LAYERS = (learning.linear, windows.conv2d)


@dataclass(eq=False)
class Units:
    """The elements of one node that is not affine in its operands, or else the input."""

    size: int
    op: Elementwise | None = None
    #: A Form for each operand that depends on the input, and a flat array for each other one.
    operands: Sequence[Any] = ()
    #: Whether each has two states, on the two sides of its first operand's zero.
    switches: bool = False
    #: Whether they are constant within each region, as a step is.
    flat: bool = False
    #: How many layers of switching units lead here, and how many nodes like this one.
    layer: int = 0
    depth: int = 0


@dataclass
class Form:
    """offset + Σ units @ coefficient, over flattened elements.

    A coefficient is a matrix with a row per unit. A number or a vector stands for a diagonal one.
    """

    offset: Array
    terms: dict[Units, Any] = field(default_factory=dict)

    @property
    def flat(self) -> bool:
        return all(units.flat for units in self.terms)

    def add(self, units: Units, coefficient: Any) -> None:
        if units in self.terms:
            earlier = self.terms[units]
            if is_matrix(earlier) or is_matrix(coefficient):
                earlier, coefficient = dense(units, earlier), dense(units, coefficient)
            coefficient = earlier + coefficient
        self.terms[units] = coefficient

    def spread(self, shape: Shape) -> "Form":
        """This form, broadcast."""
        offset = np.broadcast_to(self.offset, shape)
        if offset.size == self.offset.size:
            return Form(offset, self.terms)
        origins = np.arange(self.offset.size).reshape(self.offset.shape)
        columns = np.broadcast_to(origins, shape).ravel()
        return Form(offset, {u: dense(u, c)[:, columns] for u, c in self.terms.items()})


def is_matrix(coefficient: Any) -> bool:
    return getattr(coefficient, "ndim", 0) == 2


def zeros(rows: int, columns: int) -> Array:
    if rows * columns > LARGEST_MATRIX:
        raise ValueError(
            f"this network needs a matrix of {rows:,} × {columns:,} between two layers, and the "
            f"limit is {LARGEST_MATRIX:,} entries; use a narrower network or a smaller input"
        )
    return np.zeros((rows, columns))


def dense(units: Units, coefficient: Any) -> Any:
    if is_matrix(coefficient):
        return coefficient
    matrix = zeros(units.size, units.size)
    np.fill_diagonal(matrix, coefficient)
    return matrix


def times(coefficient: Any, matrix: Array) -> Any:
    if is_matrix(coefficient):
        return coefficient @ matrix
    return np.reshape(coefficient, (-1, 1)) * matrix


def through(op: Op, operands: Sequence[Any], options: Options) -> Form:
    """The form of an op's result, where the op is affine in those operands that are Forms."""
    forms = {i: operand for i, operand in enumerate(operands) if isinstance(operand, Form)}
    if op is arrays.astype:
        return forms[0]  # Regions are found in float64, whatever the model holds.
    values = [forms[i].offset if i in forms else operand for i, operand in enumerate(operands)]
    result = Form(np.asarray(op.evaluate(values, options), float))
    if op is arrays.reshape:
        result.terms = forms[0].terms
    elif isinstance(op, Elementwise):
        shape = result.offset.shape
        slopes = op.locals(list(forms), values, result.offset)
        for form, slope in zip(forms.values(), slopes, strict=True):
            scale = np.broadcast_to(slope, shape).ravel() * 1.0 if shape else float(slope)
            for units, coefficient in (form.spread(shape) if shape else form).terms.items():
                result.add(units, coefficient * scale)
    else:
        for position, form in forms.items():
            for units, coefficient in _probe(op, position, form, values, result.offset, options):
                result.add(units, coefficient)
    return result


def _probe(
    op: Op, position: int, form: Form, values: Sequence[Any], output: Array, options: Options
) -> Iterator[tuple[Units, Array]]:
    """A form's terms after a linear op: by forward or reverse mode, whichever takes fewer runs."""

    def rows(row: Callable[[Any], Any], items: Any, length: int) -> Array:
        matrix = zeros(len(items), length)
        for index, item in enumerate(items):
            matrix[index] = np.ravel(written_out(row(item)))
        return matrix

    def pull(index: int) -> Any:
        one_hot = np.eye(1, output.size, index).reshape(output.shape)
        return op.pull([position], one_hot, values, output, options)[0]

    def push(tangent: Array) -> Any:
        tangent = tangent.reshape(form.offset.shape)
        if op in LAYERS:
            return op(tangent, values[1], 0.0, **options)
        return op.push({position: tangent}, values, output, options)

    shape = (form.offset.size, output.size)
    # For one example times a matrix of weights, that matrix is the coefficient.
    if op is learning.linear and values[1].shape == shape[::-1]:
        jacobian = values[1].T.astype(float)
    elif op is linalg.matmul and position == 0 and values[1].shape == shape:
        jacobian = values[1].astype(float)
    elif sum(units.size for units in form.terms) > output.size:
        jacobian = rows(pull, range(output.size), form.offset.size).T
    else:
        return (
            (units, rows(push, dense(units, c), output.size)) for units, c in form.terms.items()
        )
    return ((units, times(c, jacobian)) for units, c in form.terms.items())
