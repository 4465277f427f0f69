"""Reading a network from the ops that it runs, so that it need not be of any known class."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from ....autograd.modes import switch
from ....autograd.node import Node
from ....autograd.ops import (
    Elementwise,
    Linear,
    Multilinear,
    Op,
    elementwise,
    reductions,
    windows,
)
from ....autograd.ops.elementwise import maximum, minimum, relu
from ....autograd.ops.operands import Array, Axis, Options, as_operand
from ....autograd.ops.shapes import axes_of, count_along
from ....autograd.tensor import Tensor
from ....autograd.tracing import Tracer
from ...evaluation import evaluating
from ...inputs import refuse_lost_gradient
from ...module import Module
from .affine_forms import LAYERS, Form, Units, through
from .stages import BENDS, COMPARISONS, JUMPS, Network

SUMS = (elementwise.identity, elementwise.negative, elementwise.add, elementwise.subtract)


class NotPiecewiseLinear(ValueError):
    """The network does something that has no exact linear regions."""


def _clip(x: Any, low: Any, high: Any) -> Any:
    x = x if type(low) is float and low == -math.inf else maximum(x, low)
    return x if type(high) is float and high == math.inf else minimum(x, high)


#: Ops in terms of simpler ones, so that each unit switches once: where its first operand is 0.
REWRITES: dict[Op, Callable[..., Any]] = {
    maximum: lambda a, b: b + relu(a - b),
    minimum: lambda a, b: a - relu(a - b),
    elementwise.clip: _clip,
    windows.max_pool2d: windows.max_pool2d.forward,
}
EXTREMES: dict[Op, Op] = {reductions.largest: maximum, reductions.smallest: minimum}


def _is_affine(op: Op, varying: set[int], count: int) -> bool:
    """Whether the op is affine in its operands at `varying`, while the others are held constant."""
    if isinstance(op, Linear) or op in SUMS:
        return True
    if isinstance(op, Multilinear) or op is elementwise.multiply:
        return len(varying) == 1
    if op is elementwise.weighted_sum:
        return not any(i in varying and i + count // 2 in varying for i in range(count // 2))
    if op is elementwise.divide or op in LAYERS:
        return varying == {0}
    return op is elementwise.where and 0 not in varying


def _is_gate(op: Op, operands: Sequence[Any]) -> bool:
    """Whether the op is affine within each region, because steps decide which case it is in."""
    moving = {i for i, x in enumerate(operands) if isinstance(x, Form) and not x.flat}
    return not moving or _is_affine(op, moving, len(operands))


def _refuse(op: Op, varying: set[int]) -> NoReturn:
    what = op.name + " on two things that both depend on the input" * (len(varying) > 1)
    advice = "use relu, leaky_relu or another op made of straight pieces"
    if op.name in ("sigmoid", "softmax", "log_softmax"):
        advice += "; if it comes last, leave it out, since the logits give the same decisions"
    raise NotPiecewiseLinear(
        f"this network is not piecewise linear, because it uses {what}; {advice}"
    )


class Reader(Tracer):
    """Gives a Form to each node that depends on the input."""

    def __init__(self, x: Tensor, form: Form) -> None:
        self.forms: dict[Node, Form] = {x: form}
        self.units: list[Units] = []
        #: A trainable node that the network uses, if there is one.
        self.weight: Node | None = None

    def read(self, node: Node) -> None:
        if node in self.forms:
            raise NotPiecewiseLinear(
                "this network takes a number that depends on its input out of the graph (with if, "
                "Python's max, .data or the like), so its other branches cannot be seen; write "
                "that step with cr.relu, cr.maximum or cr.where"
            )

    def drew(self, generator: Any, result: Node) -> None:
        raise NotPiecewiseLinear(
            "this function draws random numbers, as dropout does in training; call model.eval()"
        )

    def saw(self, op: Any, operands: Any, options: Options, result: Any) -> None:
        varying = {i for i, x in enumerate(operands) if isinstance(x, Node) and x in self.forms}
        for x in operands:
            if isinstance(x, Node) and x.requires_grad and x not in self.forms:
                self.weight = x
        if not varying:
            return
        if op in REWRITES:
            form = self.forms[REWRITES[op](*operands, **options)]
        elif op in EXTREMES:
            winner = self.extreme(EXTREMES[op], operands[0], options["axis"])
            form = self.forms[winner.reshape(result.shape)]
        elif op in COMPARISONS and not (type(operands[1]) is float and operands[1] == 0):
            form = self.forms[op(operands[0] - operands[1], 0.0)]
        else:
            known = [self.known(operand) for operand in operands]
            if _is_affine(op, varying, len(known)):
                form = through(op, known, options)
            else:
                form = self.new_units(op, known, varying, result.shape)
        self.forms[result] = form

    def known(self, operand: Any) -> Any:
        """An operand's Form, or its numbers if it does not depend on the input."""
        if not isinstance(operand, Node):
            return operand
        return self.forms[operand] if operand in self.forms else operand._read()

    def extreme(self, better: Op, x: Any, axis: Axis) -> Any:
        """The largest or the smallest along some axes, by comparing one element at a time."""
        axes = axes_of(axis, x.ndim)
        kept = [i for i in range(x.ndim) if i not in axes]
        candidates = x.transpose(*axes, *kept).reshape(count_along(x.shape, axis), -1)
        # Infinite padding is never chosen, so replace it with a copy of a real candidate.
        absent = self.forms[candidates].offset == (-math.inf if better is maximum else math.inf)
        if absent.any():
            rows, columns = np.indices(absent.shape)
            candidates = candidates[np.where(absent, absent.argmin(axis=0), rows), columns]
        return reduce(better, candidates)

    def new_units(self, op: Any, operands: list[Any], varying: set[int], shape: Any) -> Form:
        switches = op in BENDS + JUMPS and varying == {0}
        if not switches and not (isinstance(op, Elementwise) and _is_gate(op, operands)):
            _refuse(op, varying)
        sources = [units for i in varying for units in operands[i].terms]
        units = Units(
            size=math.prod(shape),
            op=op,
            operands=[
                x.spread(shape) if i in varying else np.broadcast_to(x, shape).ravel()
                for i, x in enumerate(operands)
            ],
            switches=switches,
            flat=op in JUMPS or all(source.flat for source in sources),
            layer=max(source.layer for source in sources) + switches,
            depth=max(source.depth for source in sources) + 1,
        )
        self.units.append(units)
        return Form(np.zeros(shape), {units: 1.0})


def read(model: Any, origin: Array, directions: Array, batch: bool | None = None) -> Network:
    """`model` as a function of t, on the inputs `origin + t @ directions`."""
    if not callable(model):
        raise TypeError(f"expected a network or a function, got {model!r:.60}")
    module = model if isinstance(model, Module) else Module()
    if batch is None:
        batch = any(isinstance(x, Tensor) for x in module.parameters() or module.buffers())
    x = Tensor(origin[None] if batch else origin, "x")
    coordinates = Units(len(directions))
    reader = Reader(x, Form(x._read(), {coordinates: directions.reshape(len(directions), -1)}))
    try:
        with evaluating(module), switch(tracer=reader, recording=False), np.errstate(all="ignore"):
            output = reader.known(as_operand(model(x)))
    except NotPiecewiseLinear:
        raise
    except (ValueError, IndexError, TypeError) as error:
        error.add_note(
            f"The network was called on a Tensor of shape {x.shape}. Give one (low, high) per "
            f"input, or through= for more than two; batch={not batch} "
            f"{'drops' if batch else 'adds'} the batch axis."
        )
        raise
    refuse_lost_gradient(reader.weight, "the linear regions of a network")
    if not isinstance(output, Form):
        output = Form(np.asarray(output, float))
    return Network(coordinates, reader.units, output)
