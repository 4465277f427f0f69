"""A whole layer of neurons on Values, recorded in one loop.

It leaves exactly the nodes, labels and module calls that calling each neuron would. But a scalar
network spends most of its time in those calls, and here the inputs are read once for all.
"""

from collections.abc import Sequence
from operator import mul
from typing import Any

from ..modes import any_mode_on
from ..module_calls import mark
from ..node import History, clock
from ..ops import Elementwise
from ..ops.elementwise import weighted_sum
from ..ops.operands import NO_OPTIONS
from ..value import Value

new, new_tuple = object.__new__, tuple.__new__


def record_units(units: Sequence[Any], inputs: Sequence[Any]) -> list[Value] | None:
    """`[unit(inputs) for unit in units]`, or None where the general way is needed.

    A unit has weights `w`, a bias `b`, an `activation` that `activate` applies, and `labels`.
    """
    inputs = [float(x) if isinstance(x, (float, int)) else x for x in inputs]
    if any_mode_on or not {Value, float}.issuperset(map(type, inputs)):
        return None
    numbers = [x if type(x) is float else x._data for x in inputs]

    outputs = []
    for unit in units:
        weights, bias, activation = unit.w, unit.b, unit.activation
        seen = [w._data for w in weights if type(w) is Value]
        if len(seen) != len(numbers) or type(bias) is not Value:
            return None
        start = next(clock)
        h = z = new(Value)
        z._data = data = sum(map(mul, seen, numbers), bias._data)
        history = (*weights, *inputs, bias), (*seen, *numbers, bias._data), data, NO_OPTIONS
        z._saved = new_tuple(History, history)
        z.op = weighted_sum
        z.grad = 0.0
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
