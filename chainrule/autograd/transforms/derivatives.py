"""Derivatives as functions, in the style of JAX. They leave `.grad` alone, and nest freely.

A result is a node if it depends on a trainable node, even one that `f` only closes over, so that
it can be part of a loss. It is a node too if an argument is one, and inside another derivative.
Anything else is plain numbers, and so is everything under `no_grad`.
Arguments may be nested in tuples, lists and dicts. A list of plain numbers is one array.
"""

import math
from collections.abc import Sequence
from typing import Any

from ..._support import trees
from ..modes import state
from ..node import Node
from ..ops.operands import shape_of
from .blocks import forward_blocks, reverse_blocks
from .run import Argnums, Function, Run
from .sweeps import filled_like, push_forward


def _paired(primals: Any, tangents: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """One primal and one tangent per argument. A lone number, array or node needs no tuple."""
    if not isinstance(primals, tuple | list):
        return (primals,), (tangents,)
    if not isinstance(tangents, tuple | list) or len(primals) != len(tangents):
        raise ValueError(
            f"expected one tangent for each of {len(primals)} primals, as in (x, y), (dx, dy); "
            f"got {tangents!r:.60}"
        )
    return primals, tangents


def _require_function(f: Any) -> None:
    if not callable(f):
        raise TypeError(
            f"expected a function, got {type(f).__name__}; write cr.grad(f)(x), and not "
            "cr.grad(f(x)). For a result that is computed already, use its .backward()"
        )


def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function that gives `f`'s value and its gradient, from one call of `f`.

    With `has_aux`, `f` returns `(value, anything else)`, and the result is `((value, aux), grad)`.
    """
    _require_function(f)

    def value_and_gradient(*args: Any, **keywords: Any) -> tuple[Any, Any]:
        run = Run(f, args, keywords, argnums, has_aux)
        gradient = _gradient(run)
        value = (run.value(), run.aux_value()) if has_aux else run.value()
        return run.finish((value, gradient))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of `f`, as a function. With `has_aux`, it gives `(gradient, aux)`.

    >>> cr.grad(cr.grad(lambda x: x**3))(2.0)
    12.0
    """
    _require_function(f)

    def gradient(*args: Any, **keywords: Any) -> Any:
        run = Run(f, args, keywords, argnums, has_aux)
        return run.finish((_gradient(run), run.aux_value()) if has_aux else _gradient(run))

    return gradient


def _gradient(run: Run) -> Any:
    if isinstance(run.result, trees.BRANCHES) or math.prod(shape_of(run.result)) != 1:
        found = trees.map_leaves(lambda output: f"shape {shape_of(output)}", run.result)
        raise ValueError(
            f"grad needs one number, but {run.name} returned {found}; "
            "reduce it with sum or mean, or use cr.jacobian or has_aux=True"
        )
    return run.pull([filled_like(run.result, 1.0)])


def vjp(f: Function, *primals: Any) -> tuple[Any, Function]:
    """`f(*primals)`, and a function from an upstream gradient to one gradient per primal."""
    run = Run(f, primals, {}, range(len(primals)))
    gives_nodes = run.gives_nodes

    def pull(upstream: Any) -> Any:
        run.gives_nodes = gives_nodes or state.differentiating
        return run.pull(run.matched(upstream, run.result, "upstream gradients"))

    return run.value(), pull


def jvp(f: Function, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """`f(*primals)`, and its derivative in the direction `tangents`, by a forward sweep."""
    primals, tangents = _paired(primals, tangents)
    run = Run(f, primals, {}, range(len(primals)))
    seeds: dict[Node, Any] = {}
    for primal, tangent in zip(run.inputs, tangents, strict=True):
        matched = run.matched(tangent, primal, "tangents")
        seeds.update(zip(trees.leaves(primal), matched, strict=True))
    pushed = push_forward(seeds, run.outputs, run.record)
    return run.finish((run.value(), trees.refill(run.result, map(run.deliver, pushed))))


def hvp(f: Function, primals: Any, tangents: Any) -> Any:
    """The Hessian of `f` times a vector, without forming the Hessian: `hvp(f, (x,), (v,))`.

    With several primals the result has one entry for each.
    """
    primals, tangents = _paired(primals, tangents)
    return jvp(grad(f, range(len(primals)) if len(primals) > 1 else 0), primals, tangents)[1]


def jacobian(f: Function, argnums: Argnums = 0, mode: str = "reverse") -> Function:
    """The Jacobian of `f`, shaped as its output and then its input.

    The work of "reverse" grows with the size of the output, and that of "forward" with the input's.
    """
    _require_function(f)
    if mode not in ("reverse", "forward"):
        raise ValueError(f'mode must be "reverse" or "forward", got {mode!r}')

    def jacobian_at(*args: Any, **keywords: Any) -> Any:
        run = Run(f, args, keywords, argnums)
        if mode == "reverse":
            table = [reverse_blocks(y, run.variables, run.record) for y in run.outputs]
        else:
            columns = [forward_blocks(run.outputs, x, run.record) for x in run.variables]
            table = [[column[i] for column in columns] for i in range(len(run.outputs))]
        blocks = [trees.refill(run.inputs, map(run.deliver, row)) for row in table]
        return run.finish(trees.refill(run.result, blocks))

    return jacobian_at


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The matrix of second derivatives of `f`, as a function."""
    return jacobian(grad(f, argnums), argnums)
