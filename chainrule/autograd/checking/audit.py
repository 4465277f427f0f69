"""Each op of a graph, checked alone at the numbers that it saw.

This is what names a wrong rule. It also sees what no difference of the whole function can: behind
twenty sigmoids the gradient is 1e−13, but each sigmoid's own slope is about 0.2.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._support.notation import number
from ..graph import ancestors
from ..node import Node
from ..ops import TABLE, Elementwise, Op
from ..ops.operands import FLOAT64, Array, shape_of, written_out
from ..transforms.sweeps import variable
from . import differences
from .comparison import Comparison, Function, Verdict, gradient_of
from .differences import Slopes
from .flat_vectors import flatten, locate, unflatten
from .gradient_report import call_text, slopes_text, subscripted

#: For each input of an elementwise op, at most this many of the numbers that it saw are tried.
MAX_POINTS = 10_000
#: For any other op of the user's, this many elements are moved one by one, and then all at once.
MAX_ELEMENTS = 32

EPSILON = float(np.finfo(FLOAT64).eps)


class Fault(NamedTuple):
    node: Node
    text: str
    #: What the rule raised, if it could not run at all.
    cause: Exception | None = None


def dependents(variables: Sequence[Node], outputs: Sequence[Any]) -> dict[Node, list[int]]:
    """The nodes between variables and outputs, each with the positions of its moving operands."""
    found: dict[Node, list[int]] = {}
    moving = set(variables)
    for node in ancestors(output for output in outputs if isinstance(output, Node)):
        operands = enumerate(node._history().operands)
        if positions := [i for i, x in operands if isinstance(x, Node) and x in moving]:
            found[node] = positions
            moving.add(node)
    return found


def op_function(node: Node, positions: Sequence[int]) -> tuple[Function, Array]:
    """The node's op as a function of the operands at `positions`, and the point that it saw."""
    op: Any = node.op
    _, seen, _, options = node._history()
    seen = [x if type(x) is float else np.asarray(x, FLOAT64) for x in seen]
    models = [seen[position] for position in positions]

    def function(point: Array) -> tuple[Sequence[Node], Sequence[Any]]:
        variables = list(map(variable, unflatten(point, models)))
        given = dict(zip(positions, variables, strict=True))
        operands = (given.get(i, value) for i, value in enumerate(seen))
        return variables, [op(*operands, **options)]

    return function, flatten(models)


class Audit:
    """The first `fault` found, the ops that met a `kink`, and those that are `unresolved`."""

    def __init__(self, variables: Sequence[Node], outputs: Sequence[Any], forward: bool) -> None:
        self.nodes = dependents(variables, outputs)
        self.fault: Fault | None = None
        self.kinks: dict[Op, str] = {}
        self.unresolved: dict[Op, str] = {}
        batches = defaultdict(list)
        for node, positions in self.nodes.items():
            _, seen, output, _ = node._history()
            with self._recording_errors(node):
                if type(output) is not float:
                    self._check_shapes(node, positions)
                if not isinstance(node.op, Elementwise):
                    self._check_jacobian(node, positions, forward)
            if self.fault:
                return
            if isinstance(node.op, Elementwise):
                for position in positions:
                    batches[node.op, len(seen), position, type(output) is float].append(node)
        for (op, _, position, floats), nodes in batches.items():
            with self._recording_errors(nodes[0]):
                # A user's op that has only ever met floats need not work on arrays.
                self._check_partial(op, position, nodes, floats and op.table is not TABLE)
            if self.fault:
                return

    def second_order_fault(self) -> Fault | None:
        """An op whose rule gives the right number, but not in a way that can be differentiated."""
        self.fault = None
        suspects = sorted(self.nodes, key=lambda node: node.op is TABLE.get(str(node.op)))
        for node in suspects[:200]:
            with self._recording_errors(node, "cannot be differentiated again"):
                function, point = op_function(node, self.nodes[node])
                outcomes = Comparison(gradient_of(function), point, False, 0).outcomes(0)
                if any(outcome.verdict is Verdict.WRONG for outcome in outcomes):
                    text = "has the right value but the wrong slope: does it use .data or detach?"
                    self.fault = Fault(node, f"The rule of {node.op} {text}")
            if self.fault:
                break
        return self.fault

    @contextmanager
    def _recording_errors(self, node: Node, problem: str = "cannot run") -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            self.fault = Fault(node, f"The rule of {node.op} {problem}: {error}", error)

    def _check_shapes(self, node: Node, positions: Sequence[int]) -> None:
        op: Any = node.op
        _, seen, output, options = node._history()
        pulled = op.pull(positions, np.ones_like(output), seen, output, options)
        for position, gradient in zip(positions, pulled, strict=True):
            found, expected = shape_of(written_out(gradient)), shape_of(seen[position])
            if found != expected:
                raise ValueError(
                    f"it gave shape {found} for its input {position}, which has shape {expected}; "
                    "if the input was broadcast, sum the gradient over the broadcast axes"
                )

    def _check_jacobian(self, node: Node, positions: Sequence[int], forward: bool) -> None:
        op: Any = node.op
        seen = node._history().seen
        function, point = op_function(node, positions)
        detail = 0 if op.table is TABLE else MAX_ELEMENTS
        for outcome in Comparison(function, point, forward, detail).outcomes(detail):
            if outcome.verdict is Verdict.KINK:
                self.kinks.setdefault(op, call_text(op, seen))
            elif outcome.verdict in (Verdict.UNRESOLVED, Verdict.UNSTABLE):
                self.unresolved.setdefault(op, call_text(op, seen))
            elif outcome.verdict is Verdict.WRONG:
                detailed = Comparison(function, point, forward, MAX_ELEMENTS)
                clearer = detailed.probe(outcome.elements, both_modes=True)
                outcome = clearer if clearer.verdict is Verdict.WRONG else outcome
                item, element = locate(outcome.elements[0], detailed.variables)
                place = subscripted(f"input {positions[item]}", element)
                if outcome.output is None:
                    place += " (for an upstream gradient that is not 1)"
                elif detailed.result.size > 1:
                    output = locate(outcome.output, detailed.outputs)[1]
                    place += f" on its {subscripted('output', output)}"
                self.fault = _wrong(node, seen, place, *outcome[-3:])
                return

    def _check_partial(
        self, op: Elementwise, position: int, nodes: Sequence[Node], floats: bool
    ) -> None:
        """One partial derivative, at every number that it met in any node, all at once."""
        tables = [_as_columns(node) for node in nodes]
        points = np.hstack(tables)
        owners = np.repeat(np.arange(len(nodes)), [table.shape[1] for table in tables])
        chosen = np.flatnonzero(np.isfinite(points[position]) & np.isfinite(points[-1]))
        if chosen.size > MAX_POINTS:
            chosen = np.random.default_rng(0).choice(chosen, MAX_POINTS, replace=False)
        points, owners = points[:-1, chosen], owners[chosen]

        def on_columns(function: Callable[..., Any], columns: Array) -> Array:
            if floats:
                return np.array([function(*x) for x in columns.T.tolist()], FLOAT64)[:, None]
            return np.broadcast_to(function(*columns), columns.shape[1:]).astype(FLOAT64)[:, None]

        def slopes_by(method: Callable[..., Slopes], length: Array) -> Slopes:
            def sample(step: float) -> Array:
                moved = points.copy()
                moved[position] += step * length
                return on_columns(partial(_or_nan, op), moved)

            return method(sample, sample(0.0), EPSILON).divided_by(length[:, None])

        analytic = on_columns(lambda *x: op.locals([position], x, op(*x))[0], points)
        slopes = slopes_by(differences.estimate, differences.lengths(points[position])[0])
        confirmed = slopes.resolved & ~slopes.flat & (abs(analytic - slopes.value) <= slopes.error)
        doubtful = ~confirmed[:, 0]
        if not doubtful.any():
            return
        points, owners, analytic = points[:, doubtful], owners[doubtful], analytic[doubtful]
        far, near = differences.lengths(points[position])
        slopes = slopes_by(differences.measure, far)
        if (near != far).any():
            slopes = differences.better_of(slopes, slopes_by(differences.measure, near))

        # Where the table itself declares a kink, its slope is the convention by definition.
        declared = on_columns(op.kink, points) != 0 if op.kink else np.False_
        kink = declared | slopes.kink | (np.isinf(slopes.error) & (analytic == 0))
        kink &= np.isfinite(analytic)
        unresolved = ~(kink | slopes.resolved | (slopes.flat & (analytic == 0)))
        for found, where in ((self.kinks, kink), (self.unresolved, unresolved)):
            if where.any():
                found.setdefault(op, call_text(op, points[:, where.argmax()]))
        if (wrong := slopes.contradict(analytic) & ~declared).any():
            i = wrong.argmax()
            numbers = (float(array[i, 0]) for array in (analytic, slopes.value, slopes.error))
            self.fault = _wrong(nodes[owners[i]], points[:, i], f"input {position}", *numbers)


def _as_columns(node: Node) -> Array:
    """A column per element of the output, holding the inputs and then the output."""
    _, seen, output, _ = node._history()
    rows = [*seen, output] if type(output) is float else np.broadcast_arrays(*seen, output)
    return np.array(rows, FLOAT64).reshape(len(rows), np.size(output))


def _or_nan(op: Op, *values: Any) -> Any:
    try:
        return op(*values)
    except (ArithmeticError, ValueError):  # The step left the domain of a user's function.
        return np.nan


def _wrong(
    node: Node, values: Any, place: str, analytic: float, numeric: float, error: float
) -> Fault:
    text = f"The rule of {node.op} is wrong. At {call_text(node.op, values)}, for its {place}, "
    text += slopes_text("it", analytic, numeric, error)
    if abs(numeric) > 100 * error and 0 < abs(analytic) < np.inf:
        text += f" The ratio is {number(analytic / numeric)}."
    return Fault(node, text)
