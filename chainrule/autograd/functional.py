"""Derivatives as functions, in the style of JAX. They leave `.grad` alone, and nest freely.

Numbers and arrays in give numbers and arrays out; nodes in give nodes out. Inside another
derivative the results are nodes too, since the enclosing one has yet to differentiate them.
Arguments may be nested in tuples, lists and dicts. A list of plain numbers is one array.
"""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from . import trees
from .modes import state, switch
from .node import Node
from .ops import arrays
from .ops.operands import as_operand, dtype_of, shape_of
from .sweeps import pull_back, push_forward, variable, zeros_like
from .tensor import Tensor, like
from .value import Value

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def is_array(item: Any) -> bool:
    return isinstance(item, list) and all(isinstance(x, Real) or is_array(x) for x in item)


def _is_vector(item: Any) -> bool:
    """A list of scalars, such as the output of a layer of Values."""
    return isinstance(item, list) and all(
        isinstance(x, Real | Node | np.ndarray) and shape_of(x) == () for x in item
    )


def _tidy(tree: Any) -> Any:
    return trees.map_leaves(as_operand, tree, is_array)


def results_of(f: Function, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """What `f` returns, with nodes, floats and arrays at its leaves."""
    result = f(*args, **keywords)
    if result is None:
        name = getattr(f, "__name__", "the function")
        raise TypeError(f"{name} returned None; it must return what it computes")
    return trees.map_leaves(as_operand, result, _is_vector)


class Run:
    """One recorded call of `f` on new variables, ready to be swept in either direction."""

    def __init__(
        self, f: Function, args: Sequence[Any], keywords: dict[str, Any], argnums: Argnums
    ) -> None:
        self.name = getattr(f, "__name__", "the function")
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(f"argnums={argnums}, but {self.name} got {len(args)} argument(s)")
        self.record = (
            state.differentiating
            or state.tracer is not None
            or any(isinstance(leaf, Node) for leaf in trees.leaves(list(args)))
        )
        arguments = list(args)
        with switch(recording=True, differentiating=True):
            for position in {position % len(args) for position in positions}:
                arguments[position] = trees.map_leaves(variable, _tidy(args[position]))
            chosen = tuple(arguments[position] for position in positions)
            #: The variables, nested as the arguments were.
            self.inputs = chosen[0] if isinstance(argnums, int) else chosen
            self.variables: list[Node] = trees.leaves(self.inputs)
            self.inputs = trees.refill(self.inputs, self.variables)  # In case `f` edits its lists.
            self.result = results_of(f, arguments, keywords)
        self.outputs = trees.leaves(self.result)

    def deliver(self, item: Any) -> Any:
        """A result as the caller expects it: a node, or a float or array of their own."""
        if self.record:
            if isinstance(item, Node):
                return item
            kind = Value if type(item) is float else Tensor
            return kind(item) if not state.differentiating else item
        data = item.peek() if isinstance(item, Node) else item
        return float(data) if shape_of(data) == () else np.array(data)

    def value(self) -> Any:
        return trees.map_leaves(self.deliver, self.result)

    def pull(self, upstreams: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
        return pull_back(zip(outputs, upstreams, strict=True), self.variables, self.record)

    def matched(self, directions: Any, targets: Sequence[Any], role: str) -> list[Any]:
        """One tangent or upstream gradient per target, checked against its shape."""
        given = trees.leaves(_tidy(directions))
        if len(targets) == 1 and len(given) > 1:
            given = [as_operand(directions if _is_vector(directions) else given)]
        elif len(given) == 1 and len(targets) > 1 and shape_of(given[0]) == (len(targets),):
            given = [as_operand(item) for item in given[0]]
        shapes, expected = list(map(shape_of, given)), list(map(shape_of, targets))
        if shapes != expected:
            raise ValueError(f"expected {role} of shapes {expected}, got {shapes}")
        self.record = self.record or any(isinstance(item, Node) for item in given)
        return [
            item if isinstance(item, Node) else like(zeros_like(target), item)
            for item, target in zip(given, targets, strict=True)
        ]


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives `f`'s value and its gradient, from one call of `f`."""

    def value_and_gradient(*args: Any, **keywords: Any) -> tuple[Any, Any]:
        run = Run(f, args, keywords, argnums)
        if isinstance(run.result, tuple | list | dict) or np.prod(shape_of(run.result)) != 1:
            found = trees.map_leaves(lambda output: f"shape {shape_of(output)}", run.result)
            raise ValueError(
                f"grad needs one number, but {run.name} returned {found}; "
                "reduce it with sum or mean, or use cr.jacobian"
            )
        gradients = run.pull([zeros_like(run.result) + 1.0], run.outputs)
        return run.value(), trees.refill(run.inputs, map(run.deliver, gradients))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of `f`, as a function.

    >>> cr.grad(cr.grad(lambda x: x**3))(2.0)
    12.0
    """
    both = value_and_grad(f, argnums)

    def gradient(*args: Any, **keywords: Any) -> Any:
        return both(*args, **keywords)[1]

    return gradient


def vjp(f: Function, *primals: Any) -> tuple[Any, Function]:
    """`f(*primals)`, and a function from an upstream gradient to one gradient per primal."""
    run = Run(f, primals, {}, range(len(primals)))
    record = run.record

    def pull(upstream: Any) -> Any:
        run.record = record or state.differentiating
        gradients = run.pull(run.matched(upstream, run.outputs, "upstream gradients"), run.outputs)
        return trees.refill(run.inputs, map(run.deliver, gradients))

    return run.value(), pull


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """`f(*primals)`, and its derivative in the direction `tangents`, by a forward sweep."""
    if not all(isinstance(item, tuple | list) for item in (primals, tangents)):
        raise TypeError("jvp takes primals and tangents as tuples, as in jvp(f, (x,), (v,))")
    if len(primals) != len(tangents):
        raise ValueError(f"jvp got {len(primals)} primals and {len(tangents)} tangents")
    run = Run(f, primals, {}, range(len(primals)))
    seeds: dict[Node, Any] = {}
    for primal, tangent in zip(run.inputs, tangents, strict=True):
        variables = trees.leaves(primal)
        seeds.update(zip(variables, run.matched(tangent, variables, "tangents"), strict=True))
    pushed = push_forward(seeds, run.outputs, run.record)
    return run.value(), trees.refill(run.result, map(run.deliver, pushed))


def hvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """The Hessian of `f` times a vector, without forming the Hessian: `hvp(f, (x,), (v,))`.

    With several primals the result has one entry for each.
    """
    several = isinstance(primals, tuple | list) and len(primals) > 1
    return jvp(grad(f, range(len(primals)) if several else 0), primals, tangents)[1]


def jacobian(f: Function, argnums: Argnums = 0, mode: str = "reverse") -> Function:
    """The Jacobian of `f`, shaped as its output and then its input.

    "reverse" takes one sweep per output element, and "forward" one per input element.
    """
    if mode not in ("reverse", "forward"):
        raise ValueError(f'mode must be "reverse" or "forward", got {mode!r}')

    def jacobian_at(*args: Any, **keywords: Any) -> Any:
        run = Run(f, args, keywords, argnums)
        if mode == "forward":
            columns = [
                [push_forward({node: unit}, run.outputs, run.record) for unit in _units(node)]
                for node in run.variables
            ]
        blocks = []
        for i, output in enumerate(run.outputs):
            if mode == "reverse":
                rows = [run.pull([unit], [output]) for unit in _units(output)]
                parts = [[row[j] for row in rows] for j in range(len(run.variables))]
            else:
                parts = [[pushed[i] for pushed in column] for column in columns]
            row_of_blocks = (
                run.deliver(_block(part, output, node, 0 if mode == "reverse" else -1))
                for part, node in zip(parts, run.variables, strict=True)
            )
            blocks.append(trees.refill(run.inputs, row_of_blocks))
        return trees.refill(run.result, blocks)

    return jacobian_at


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The matrix of second derivatives of `f`, as a function."""
    return jacobian(grad(f, argnums), argnums)


def _units(item: Any) -> Any:
    """Each of the arrays shaped like `item` that hold a single 1."""
    for position in np.ndindex(shape_of(item)):
        unit = zeros_like(item)
        if position:
            unit[position] = 1.0
        yield unit if position else unit + 1.0


def _block(parts: list[Any], output: Any, node: Node, axis: int) -> Any:
    shape = (*shape_of(output), *shape_of(node))
    if not parts:
        return np.zeros(shape, dtype_of([node]))
    return arrays.shaped(arrays.stack(*parts, axis=axis), shape) if shape else parts[0]
