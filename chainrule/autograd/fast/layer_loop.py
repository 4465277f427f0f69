"""A whole layer of neurons on Values, recorded in one loop.

It leaves exactly the nodes, labels and module calls that calling each neuron would. But a scalar
network spends most of its time in those calls, and here the inputs are read once for all.
"""

from collections.abc import Sequence
from operator import attrgetter, mul
from typing import Any

import numpy as np

from ..modes import any_mode_on
from ..module_calls import mark
from ..node import clock
from ..ops import Elementwise
from ..ops.elementwise import weighted_sum
from ..value import Value

new = object.__new__
data_of = attrgetter("_data")
IS_COMPACT = hasattr(Value, "_left")  # False if a reader has taken `made_fast` off.


def record_units(units: Sequence[Any], inputs: Sequence[Any]) -> list[Value] | None:
    """`[unit(inputs) for unit in units]`, or None where the general way is needed.

    A unit has weights `w`, a bias `b`, an `activation` that `activate` applies, and `labels`.
    """
    if any_mode_on or not IS_COMPACT:
        return None
    inputs, numbers = list(inputs), []
    for position, x in enumerate(inputs):
        if type(x) is Value:
            numbers.append(x._data)
        elif isinstance(x, (float, int, np.floating)):
            inputs[position] = float(x)
            numbers.append(inputs[position])
        else:
            return None

    outputs = []
    for unit in units:
        weights, bias, activation = unit.w, unit.b, unit.activation
        try:
            seen = (*map(data_of, weights), *numbers, bias._data)
        except AttributeError:  # A weight is a plain number.
            return None
        data = sum(map(mul, seen, numbers), seen[-1])
        if len(weights) != len(numbers) or type(data) is not float:
            return None
        start = next(clock)
        z: Any = new(Value)
        h = z
        z._data = z._right_seen = data
        z._left, z._left_seen = (*weights, *inputs, bias), seen
        z.op = weighted_sum
        z.grad, z._total = 0.0, None
        z._time = next(clock)
        z._label = unit.labels[0]
        if type(activation) is Elementwise and len(activation.rules) == 1:
            h = z._unary(activation)
            h._label = unit.labels[1]
        elif activation is not None:
            outputs.append(unit.activate(z))
            mark(outputs[-1], unit, start)
            continue
        h._calls = (unit, start, next(clock), None)
        outputs.append(h)
    return outputs
