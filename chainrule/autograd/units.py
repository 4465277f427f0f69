"""A whole layer of neurons on Values, recorded in one loop.

It leaves exactly the nodes, labels and origins that calling each neuron would. But a scalar
network spends most of its time in those calls, and here the inputs are read once for all.
"""

from collections.abc import Sequence
from operator import mul
from typing import Any

from .fast.float_sweep import NOT_COMPACT
from .modes import switched
from .node import clock
from .ops import Elementwise
from .ops.elementwise import weighted_sum
from .origins import mark
from .value import Value, new


def record_units(units: Sequence[Any], inputs: Sequence[Any]) -> list[Value] | None:
    """`[unit(inputs) for unit in units]`, or None where anything calls for the general way.

    A unit has weights `w`, a bias `b`, an `activation` that `activate` applies, and `labels`.
    """
    if switched:
        return None
    inputs = [float(x) if isinstance(x, (float, int)) else x for x in inputs]
    numbers = []
    for x in inputs:
        if type(x) is Value:
            x._uses += len(units)
            numbers.append(x._data)
        elif type(x) is float:
            numbers.append(x)
        else:
            return None

    outputs = []
    for unit in units:
        weights, bias, activation = unit.w, unit.b, unit.activation
        # An inner node among the weights would need its uses counted, as the inputs have.
        seen = [w._data for w in weights if type(w) is Value and w.op is None]
        if len(seen) != len(numbers) or type(bias) is not Value or bias.op is not None:
            return None
        start = next(clock)
        h = z = new(Value)
        z._data = z._right_seen = sum(map(mul, seen, numbers), bias._data)
        z._left = (*weights, *inputs, bias)
        z._left_seen = (*seen, *numbers, bias._data)
        z._right = NOT_COMPACT
        z.op = weighted_sum
        z.grad = 0.0
        z._uses = 0
        z._age = next(clock)
        z._notes = label = unit.labels[0]
        if type(activation) is Elementwise and len(activation.rules) == 1:
            h, label = z._unary(activation), unit.labels[1]
        elif activation is not None:
            outputs.append(unit.activate(z))
            mark(outputs[-1], unit, start)
            continue
        h._notes = (label, unit, start, next(clock), label)
        outputs.append(h)
    return outputs
