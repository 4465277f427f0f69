"""`define_op`: a user's own row of the table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .kinds import USER_OPS, Elementwise, Op, Rule
from .operands import Operand, as_operand, read_only, shape_of
from .shapes import spread


def define_op(
    name: str,
    forward: Rule,
    partials: Rule | Sequence[Rule] | None = None,
    *,
    vjps: Rule | Sequence[Rule] | None = None,
) -> Op:
    """Make an op that works everywhere that a built-in one does.

    Write its rules with operators and `cr` or NumPy functions, so that they also work on nodes.

    Args:
        name: What formulas and drawings call it.
        forward: Computes the output from the inputs.
        partials: For an elementwise op, a function for each input: `partial(*inputs, output)`.
        vjps: For any other op, a function for each input: `vjp(upstream, *inputs, output)`.

    >>> cube = cr.define_op("cube", lambda x: x**3, [lambda x, y: 3 * x**2])
    >>> cr.grad(cube)(2.0)
    12.0
    """
    given = vjps if partials is None else partials
    if given is None or (partials is not None and vjps is not None):
        raise TypeError(f"define_op({name!r}) needs either partials or vjps, one per input")
    rules = [given] if callable(given) else list(given)
    if not isinstance(name, str) or not rules or not all(map(callable, [forward, *rules])):
        raise TypeError("define_op takes a name, a forward function, and one function per input")
    doc = forward.__doc__
    forward = _forward(forward, name, elementwise=vjps is None)
    if vjps is None:
        rules = [_partial(rule, name, index) for index, rule in enumerate(rules)]
        return Elementwise(name, forward, *rules, doc=doc, table=USER_OPS)
    rules = [_vjp(rule, name, index) for index, rule in enumerate(rules)]
    return Op(name, forward, *rules, doc=doc, table=USER_OPS)


def _guarded(function: Rule, role: str, arguments: str) -> Rule:
    """Run a user's function under IEEE rules, on data that it cannot overwrite."""

    @np.errstate(all="ignore")
    def guarded(*values: Any, **options: Any) -> Any:
        try:
            return as_operand(function(*map(_protected, values), **options))
        except (TypeError, ValueError) as error:
            error.add_note(
                f"This came from {role}, which takes {arguments}. It must work on arrays and "
                "nodes: use cr or np functions in place of math, and cr.where in place of if."
            )
            raise

    return guarded


def _protected(value: Any) -> Any:
    return np.float64(value) if type(value) is float else read_only(value)


def _forward(function: Rule, name: str, elementwise: bool) -> Rule:
    guarded = _guarded(function, f"the forward function of {name}", "the inputs")

    def forward(*values: Any, **options: Any) -> Any:
        result = guarded(*values, **options)
        if any(isinstance(value, Operand) for value in values):
            return result
        if isinstance(result, Operand):
            raise TypeError(
                f"the forward function of {name} used a node that is not among its inputs, which "
                "would get no gradient; make that node an input, or use its .data"
            )
        if elementwise:
            expected = np.broadcast_shapes(*map(shape_of, values))
            if shape_of(result) != expected:
                raise TypeError(
                    f"{name} has partials, so it must give one result per element, in shape "
                    f"{expected}; it gave shape {shape_of(result)}. Define it with vjps= instead"
                )
        return _owned(result)

    return forward


def _owned(value: Any) -> Any:
    """A copy, in case the user's function writes its next result into the same array."""
    return value.copy() if isinstance(value, np.ndarray) else value


def _partial(rule: Rule, name: str, index: int) -> Rule:
    role = f"the partial for input {index} of {name}"
    guarded = _guarded(rule, role, "the inputs and then the output")

    def partial(*values: Any) -> Any:
        local, shape = guarded(*values), shape_of(values[-1])
        sizes = zip(shape_of(local)[::-1], shape[::-1], strict=False)
        if len(shape_of(local)) > len(shape) or any(a not in (1, b) for a, b in sizes):
            raise ValueError(
                f"{role} gave shape {shape_of(local)} for an output of shape {shape}; a partial "
                "is one slope per element, so define any other op with vjps="
            )
        if type(values[-1]) is float and not isinstance(local, Operand):
            return float(local)
        return _owned(local)

    return partial


def _vjp(rule: Rule, name: str, index: int) -> Rule:
    role = f"the vjp for input {index} of {name}"
    guarded = _guarded(rule, role, "the upstream gradient, the inputs and then the output")

    def vjp(upstream: Any, *values: Any, **options: Any) -> Any:
        gradient, shape = guarded(upstream, *values, **options), shape_of(values[index])
        if type(gradient) is float and gradient == 0:
            return spread(gradient, shape)
        if shape_of(gradient) != shape:
            raise ValueError(
                f"{role} gave shape {shape_of(gradient)}, but that input has shape {shape}; "
                "if the input was broadcast, sum the gradient over the broadcast axes"
            )
        return _owned(gradient)

    return vjp
