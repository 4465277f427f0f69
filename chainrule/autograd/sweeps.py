"""Derivatives of a recorded graph with respect to chosen variables, in either direction.

Both sweeps can run on plain numbers, or on the nodes themselves. On nodes, the rules record as
they go, so the derivative is more graph, and can be differentiated again.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .backward import Edges, sweep
from .graph import ancestors
from .modes import state, switch
from .node import History, Node
from .ops import Op, arrays, elementwise
from .ops.operands import Options, dtype_of
from .tensor import Tensor, like
from .value import Value


def variable(data: Any) -> Node:
    """A new node to differentiate with respect to.

    Being new, it cannot be mistaken for a variable of an enclosing derivative, and nothing older
    than it can depend on it. Call this while recording.
    """
    if isinstance(data, Node):
        node: Node = elementwise.identity(data)
        node.requires_grad, node.label = True, data.label
        return node
    return Value(data) if isinstance(data, (int, float)) else Tensor(data)


def bypass(variables: Sequence[Node], results: Sequence[Any]) -> None:
    """Once the sweeps are over, point `results` straight at the nodes that `variables` copied."""
    sources = {node: node.inputs[0] for node in variables if node.op is not None}
    if not sources or state.tracer:
        return
    oldest = max(node._age for node in sources)

    def replaced(item: Any) -> Any:
        if not isinstance(item, Node) or item not in sources:
            return item
        sources[item]._uses += 1
        return sources[item]

    for node in _since(oldest, results):
        if any(source in sources for source in node.inputs):
            node.rewire(list(map(replaced, node.history().operands)))  # type: ignore[attr-defined]


def _since(age: int, outputs: Sequence[Any]) -> list[Node]:
    """The graph of `outputs` in forward order, going back no further than nodes of this age."""
    nodes = [output for output in outputs if isinstance(output, Node)]
    return ancestors(nodes, inputs_of=lambda node: node.inputs if node._age < age else ())


def filled_like(value: Any, number: float) -> Any:
    """A float for a Value or a float, and otherwise an array of the same shape and type."""
    if isinstance(value, (Value, float)):
        return number
    array = np.empty(value.shape, dtype_of([value]))
    array.fill(number)
    return array


def _as_nodes(node: Node) -> tuple[list[Any], Node]:
    """A node's inputs and output as nodes that still hold the numbers which its op saw."""

    def as_seen(operand: Any, seen: Any) -> Any:
        if not isinstance(operand, Node):
            return seen
        if operand._data is seen or state.tracer:
            return operand
        if not operand.requires_grad:
            return seen
        operand._uses += 1
        return operand._make(seen, elementwise.identity, History((operand,), (seen,), seen, {}))

    operands, seen, output, _ = node.history()
    return list(map(as_seen, operands, seen)), as_seen(node, output)


def _conform(value: Any, derivative: Any) -> Any:
    """Give a derivative the type of the value that it belongs to, so that rules can rely on it."""
    if type(derivative) is np.ndarray is type(value) and derivative.dtype is value.dtype:
        return derivative
    derivative = arrays.settle(derivative)
    if not isinstance(derivative, Node):
        return like(value, derivative)
    if type(value) is not float and getattr(derivative, "dtype", None) != value.dtype:
        return arrays.astype(derivative, dtype=value.dtype)
    return derivative


def pull_back(
    seeds: Iterable[tuple[Any, Any]], variables: Sequence[Node], record: bool = False
) -> list[Any]:
    """Reverse mode: Σ seed × ∂output/∂variable over (output, seed) pairs, for each variable."""
    oldest = max((node._age for node in variables), default=0)
    found: dict[Node, Any] = dict.fromkeys(variables)

    first_edges = [(output, seed) for output, seed in seeds if isinstance(output, Node)]
    root = None

    def visit(node: Node, upstream: Any) -> Edges:
        if node is root:
            return first_edges
        if node in found:
            found[node] = upstream
            return ()
        if node.op is None:
            return ()
        operands, values, output, options = node.history()
        indices, sources = [], []
        for index, operand in enumerate(operands):
            if isinstance(operand, Node) and (
                operand in found or (operand.op and operand._age < oldest)
            ):
                indices.append(index)
                sources.append(operand)
        upstream = _conform(output, upstream)
        if record or state.tracer:
            values, output = _as_nodes(node)
        return zip(sources, node.op.pull(indices, upstream, values, output, options))  # noqa: B905

    if len(first_edges) == 1:
        sweep(*first_edges[0], visit)
    else:  # One more consumer of every output hands out the seeds, so one sweep serves them all.
        for output, _ in first_edges:
            output._uses += 1
        root = Value(0.0)
        sweep(root, None, visit)
    return [
        filled_like(node, 0.0) if found[node] is None else _conform(node._data, found[node])
        for node in variables
    ]


@np.errstate(all="ignore")
def push_forward(seeds: dict[Node, Any], outputs: Sequence[Any], record: bool = False) -> list[Any]:
    """Forward mode: carry the variables' tangents, in `seeds`, through each node to the outputs."""
    oldest = max((node._age for node in seeds), default=0)
    tangents = dict(seeds)
    for node in _since(oldest, outputs):
        if node.op is None or node in seeds:
            continue
        operands, seen, output, options = node.history()
        incoming = {
            index: tangents[operand]
            for index, operand in enumerate(operands)
            if isinstance(operand, Node) and operand in tangents
        }
        if incoming:
            values, result = _as_nodes(node) if record or state.tracer else (seen, output)
            tangent = push(node.op, incoming, values, result, options, record)
            tangents[node] = _conform(output, tangent)
    return [
        tangents[output]
        if isinstance(output, Node) and output in tangents
        else filled_like(output, 0.0)
        for output in outputs
    ]


def push(
    op: Op,
    tangents: dict[int, Any],
    values: Sequence[Any],
    output: Any,
    options: Options,
    record: bool = False,
) -> Any:
    """One op's tangent. If it has only vjps, transpose them: they are linear in the upstream."""
    tangent = op.push(tangents, values, output, options)
    if tangent is not None:
        return tangent
    with switch(recording=True):
        upstream = variable(filled_like(output, 0.0))
        pulled = op.pull(list(tangents), upstream, values, output, options)
        seeds = list(zip(map(arrays.settle, pulled), tangents.values(), strict=True))
    return pull_back(seeds, [upstream], record)[0]
