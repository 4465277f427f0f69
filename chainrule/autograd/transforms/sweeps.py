"""Derivatives of a recorded graph with respect to chosen variables, in either direction.

Both sweeps can run on plain numbers, or on the nodes themselves. On nodes, the rules record as
they go, so the derivative is more graph, and can be differentiated again.
Seeds that are `Rows` make many sweeps in one. Then the caller must look out for a nan.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from ..backward import backward_pass, sweep
from ..fast.tuned_sweep import tuned_sweep
from ..graph import made_since
from ..modes import state, switch
from ..module_calls import mark_derivative
from ..node import History, Node, clock
from ..ops import Elementwise, Op, arrays, elementwise
from ..ops.kinds import USER_OPS
from ..ops.operands import Options, dtype_of, in_type_of, written_out
from ..singular.careful import Careful, careful_attempts, holds_nan
from ..tensor import Tensor
from ..value import Value
from .many_rows import Rows, bare

OP, TIME = attrgetter("op"), attrgetter("_time")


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

    oldest = min(node._time for node in sources)
    nodes = list({item for item in results if isinstance(item, Node)})
    found = set(nodes)
    for node in nodes:  # The list grows as we go.
        history, uses_copy = node._history(), False
        for source in history.operands:
            if isinstance(source, Node) and source._time >= oldest:
                if source in sources:
                    uses_copy = True
                elif source not in found:
                    found.add(source)
                    nodes.append(source)
        if uses_copy:
            operands = [sources.get(x, x) if isinstance(x, Node) else x for x in history.operands]
            node._saved = history._replace(operands=operands)


def as_nodes(node: Node) -> tuple[list[Any], Node]:
    """A node's inputs and output, as nodes that still hold the numbers which its op saw."""

    def as_seen(operand: Any, seen: Any) -> Any:
        if not isinstance(operand, Node):
            return seen
        if operand._data is seen or state.tracer:
            return operand
        if not operand.requires_grad:
            return seen
        return operand._make(seen, elementwise.identity, History((operand,), (seen,), seen, {}))

    operands, seen, output, _ = node._history()
    return list(map(as_seen, operands, seen)), as_seen(node, output)


def filled_like(value: Any, number: float) -> Any:
    """A float for a Value or a float, and otherwise an array of the same shape and type."""
    if isinstance(value, (Value, float)):
        return number
    array = np.empty(value.shape, dtype_of([value]))
    array.fill(number)
    return array


def _conform(value: Any, derivative: Any) -> Any:
    """Give a derivative the type of the value that it belongs to, so that rules can rely on it."""
    if type(derivative) is np.ndarray is type(value) and derivative.dtype is value.dtype:
        return derivative
    derivative = written_out(derivative)
    if type(derivative) is Rows:
        dtype = dtype_of([value])
        return derivative if derivative.dtype == dtype else arrays.astype(derivative, dtype=dtype)
    if not isinstance(derivative, Node):
        return in_type_of(value, derivative)
    if type(value) is not float and getattr(derivative, "dtype", None) != value.dtype:
        return arrays.astype(derivative, dtype=value.dtype)
    return derivative


@np.errstate(all="ignore")
def pull_back(
    seeds: Iterable[tuple[Any, Any]],
    variables: Sequence[Node],
    record: bool = False,
    may_be_careful: bool = True,
) -> list[Any]:
    """Reverse mode: Σ seed × ∂output/∂variable over (output, seed) pairs, for each variable."""
    totals: dict[Node, Any] = {}
    for output, seed in seeds:
        may_be_careful = may_be_careful and type(seed) is not Rows
        if isinstance(output, Node):
            totals[output] = totals[output] + seed if output in totals else seed
    oldest, wanted = min(map(TIME, variables), default=0), set(variables)
    on_nodes, start = record or state.tracer is not None, next(clock)
    upstreams: list[object] = []

    def pull(node: Node, upstream: Any) -> Iterable[tuple[Node, Any]]:
        if node.op is None or node in wanted:
            return ()
        operands, values, output, options = node._history()
        positions, sources = [], []
        for position, operand in enumerate(operands):
            if isinstance(operand, Node) and (
                operand in wanted or (operand.op and operand._time > oldest)
            ):
                positions.append(position)
                sources.append(operand)
        upstream = _conform(output, upstream)
        if on_nodes:
            upstreams.append(bare(upstream))
            values, output = as_nodes(node)
        op = node.op
        if type(upstream) is Rows and op.table is USER_OPS and not isinstance(op, Elementwise):
            # A user's vjp may do anything with its gradient, so it gets a real one.
            pulled = upstream.one_by_one(
                lambda row: op.pull(positions, row, values, output, options)
            )
            return zip(sources, pulled, strict=True)
        return zip(sources, op.pull(positions, upstream, values, output, options))  # noqa: B905

    found = None if on_nodes else _from_fast(totals, variables, oldest)
    if found is None:
        found = sweep(totals, pull, keep=wanted)
    checked = variables if may_be_careful else []
    if holds_nan(map(found.get, checked)) or state.lines is not None:
        operands_of = as_nodes if record else None
        found = backward_pass(totals, pull, checked, operands_of, check=not on_nodes).gradients
    results = [
        _conform(v._data, found[v]) if v in found else filled_like(v, 0.0) for v in variables
    ]
    if on_nodes:
        for gradient in (*upstreams, *map(bare, results)):  # Now that the sweep's end is known.
            mark_derivative(gradient, start)
    return _for_tracer(results)


def _from_fast(seeds: dict[Node, Any], variables: Sequence[Node], oldest: int) -> Any:
    """The gradients from the sweeps in `fast/`, or None where they do not apply."""
    if len(seeds) != 1 or any(map(OP, variables)):
        return None
    [(output, seed)] = seeds.items()
    if output._time <= oldest or type(seed) is Rows:
        return None
    return tuned_sweep(output, _conform(output._data, seed), oldest, store=False)


@np.errstate(all="ignore")
def push_forward(seeds: dict[Node, Any], outputs: Sequence[Any], record: bool = False) -> list[Any]:
    """Forward mode: carry the variables' tangents, in `seeds`, through each node to the outputs."""
    ends = [output for output in outputs if isinstance(output, Node)]
    nodes, start = made_since(seeds, ends), next(clock)

    def carried(careful: Careful | None) -> dict[Node, Any]:
        tangents = dict(seeds)
        for node in nodes:
            if node.op is None or node in seeds:
                continue
            operands, seen, output, options = node._history()
            incoming = {
                index: tangents[operand]
                for index, operand in enumerate(operands)
                if isinstance(operand, Node) and operand in tangents
            }
            if incoming and careful and careful.covers(node):
                plainly = partial(push, node.op, options=options, record=record)
                tangents[node] = _conform(output, careful.push(node, incoming, plainly))
            elif incoming:
                values, result = as_nodes(node) if record or state.tracer else (seen, output)
                tangent = push(node.op, incoming, values, result, options, record)
                tangents[node] = _conform(output, tangent)
                if record:
                    mark_derivative(bare(tangents[node]), start)
        return tangents

    tangents = carried(None)
    attempts = careful_attempts(seeds, ends, list(seeds), as_nodes if record else None, True)
    one_row = not any(type(seed) is Rows for seed in seeds.values())
    while one_row and holds_nan(map(tangents.get, ends)) and (careful := next(attempts, None)):
        tangents = carried(careful)
    return _for_tracer(
        [
            tangents[output]
            if isinstance(output, Node) and output in tangents
            else filled_like(output, 0.0)
            for output in outputs
        ]
    )


def _for_tracer(derivatives: list[Any]) -> list[Any]:
    """A tracer sees only the plain sweep, so it must know which numbers may not be nan."""
    if state.tracer:
        state.tracer.differentiated(list(map(bare, derivatives)))
    return derivatives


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
        seeds = list(zip(map(written_out, pulled), tangents.values(), strict=True))
    # Here the op's inputs count as constants. Only a piecewise op has zeros that deserve this.
    return pull_back(seeds, [upstream], record, may_be_careful=op.piecewise)[0]
