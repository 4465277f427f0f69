"""A function's derivatives at one point, compared with its finite differences."""

import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..api.array_functions import concatenate
from ..effects import data_of
from ..explain.edges import Edge
from ..explain.explanation import explain
from ..node import Node
from ..ops.operands import Array, dtype_of
from ..transforms.sweeps import pull_back, push_forward
from . import differences
from .differences import Slopes
from .flat_vectors import flatten, unflatten

#: From all of the inputs' numbers in one row, to the variables that hold them and the outputs.
Function = Callable[[Array], tuple[Sequence[Node], Sequence[Any]]]


class Verdict(Enum):
    AGREES = auto()
    #: The derivative is exactly zero, and the function did not move.
    FLAT = auto()
    #: The slopes on the two sides differ, and the derivative lies between them.
    KINK = auto()
    UNRESOLVED = auto()
    #: The two differ, but no more than rounding in the rules could explain.
    UNSTABLE = auto()
    WRONG = auto()


class Outcome(NamedTuple):
    verdict: Verdict
    #: The positions, in the row of all inputs, that moved together.
    elements: Array
    mode: str
    #: The position in the row of all outputs, or None for a weighted sum of them.
    output: int | None
    analytic: float
    numeric: float
    error: float


def random_weights(count: int, seed: int) -> Array:
    """Weights of either sign that are never 0 or 1, and the same on every run."""
    weights = np.random.default_rng(seed).uniform(-0.4, 0.4, count)
    return weights + np.copysign(0.5, weights)


def pull(variables: Sequence[Node], outputs: Sequence[Any], weights: Array, record: bool) -> Any:
    seeds = zip(outputs, unflatten(weights, outputs), strict=True)
    return pull_back(((output, seed) for output, seed in seeds if np.any(seed)), variables, record)


def gradient_of(function: Function) -> Function:
    """The recorded gradient of `function`, or of a weighted sum if it has several outputs."""

    def gradient(point: Array) -> tuple[Sequence[Node], Sequence[Any]]:
        variables, outputs = function(point)
        count = flatten(outputs).size
        weights = np.ones(1) if count == 1 else random_weights(count, seed=3)
        return variables, pull(variables, outputs, weights, record=True)

    return gradient


class Comparison:
    """Up to `detail` outputs are compared one by one, and inputs likewise in forward mode.

    Beyond that they are compared in a weighted sum, which is wrong if any one of them is.
    """

    def __init__(self, function: Function, point: Array, forward: bool, detail: int) -> None:
        self.function, self.point, self.forward, self.detail = function, point, forward, detail
        self.variables, self.outputs = function(point)
        self.result = flatten(self.outputs)
        self.finite = np.isfinite(self.result)
        types = (dtype_of([data_of(output)]) for output in self.outputs)
        self.epsilon = max((float(np.finfo(dtype).eps) for dtype in types), default=0.0)
        self.lengths = differences.lengths(point)
        self.weights = random_weights(point.size, seed=1) * np.isfinite(point)

    @cached_property
    def upstreams(self) -> Array:
        """The last row is random, since a rule that forgets its upstream is right where it is 1."""
        count = self.result.size
        units = np.eye(count if count <= self.detail else 0, count)
        return np.vstack([units, random_weights(count, seed=2)]) * self.finite  # type: ignore[no-any-return]

    @cached_property
    def pulled(self) -> Array:
        rows = (pull(self.variables, self.outputs, row, record=False) for row in self.upstreams)
        return np.array([flatten(row) for row in rows])

    @cached_property
    def edges(self) -> list[Edge]:
        """The backward pass of a weighted sum of the outputs."""
        if not any(isinstance(output, Node) for output in self.outputs):
            return []
        return explain(concatenate(self.outputs, axis=None), self.upstreams[-1]).edges

    @cached_property
    def rounding(self) -> float:
        """The rules round too: a derivative may be the small difference of large gradients."""
        sizes = (np.abs(edge.downstream) for edge in self.edges)
        largest = (np.max(size, where=np.isfinite(size), initial=0.0) for size in sizes)
        return 64 * self.epsilon * float(max(largest, default=0.0))

    def outcomes(self, limit: int) -> Iterator[Outcome]:
        """All of the elements at once, and then one by one: every one, or `limit` of them."""
        if self.point.size > 1:
            yield self._bisect(self.probe(np.arange(self.point.size)))
        # A random sample that favours small inputs, so that every input is represented.
        sizes = [variable.size for variable in self.variables]  # type: ignore[attr-defined]
        ranks = np.random.default_rng(0).random(self.point.size) * np.repeat(sizes, sizes)
        for element in np.sort(np.argsort(ranks)[: max(limit, self.point.size == 1)]):
            yield self.probe(np.array([element]))

    def _bisect(self, outcome: Outcome) -> Outcome:
        """Halve a set of elements that is wrong, for as long as one half still is."""
        while outcome.verdict is Verdict.WRONG and outcome.elements.size > 1:
            halves = (self.probe(half, True) for half in np.array_split(outcome.elements, 2))
            wrong = next((half for half in halves if half.verdict is Verdict.WRONG), None)
            if wrong is None:
                break
            outcome = wrong
        return outcome

    def direction(self, elements: Array, closely: bool = False) -> Array:
        direction = np.zeros(self.point.size)
        weights = self.weights[elements] if elements.size > 1 else self.weights[elements] != 0
        direction[elements] = self.lengths[closely][elements] * weights
        return direction

    def probe(self, elements: Array, both_modes: bool = False) -> Outcome:
        """Move some elements together, and compare the derivatives in that direction."""
        both_modes = both_modes or elements.size > 1 or self.point.size <= self.detail
        forward = both_modes and self.forward
        direction = self.direction(elements)
        outcome = self._compare(differences.estimate, elements, direction, forward)
        if outcome.verdict in (Verdict.AGREES, Verdict.FLAT):
            return outcome
        outcome = self._compare(differences.measure, elements, direction, forward)
        close = self.direction(elements, closely=True)
        if outcome.verdict is not Verdict.AGREES and (close != direction).any():
            near = self._compare(differences.measure, elements, close, forward)
            if near.verdict in (Verdict.AGREES, Verdict.WRONG) or math.isinf(outcome.error):
                return near
        return outcome

    def _compare(self, method: Any, elements: Array, direction: Array, forward: bool) -> Outcome:
        def sample(step: float) -> Array:
            try:
                result = flatten(self.function(self.point + step * direction)[1])
            except (ArithmeticError, ValueError):  # The step left the function's domain.
                result = np.empty(0)
            same_shape = result.shape == self.result.shape
            return np.where(self.finite, result if same_shape else np.nan, 0.0)[None]

        centre = np.where(self.finite, self.result, 0.0)[None]
        slopes = Slopes(*(part[0] for part in method(sample, centre, self.epsilon)))
        moved = np.flatnonzero(direction)
        unit = abs(direction[moved]).max() if moved.size else 1.0
        slopes, direction = slopes.divided_by(unit), direction / unit
        analytic, weighted = self.pulled[:, moved] @ direction[moved], self._weighted(slopes)

        def outcome(verdict: Verdict, mode: str, analytic: Array, found: Slopes, i: Any) -> Outcome:
            output = int(i) if mode == "forward" or i < len(self.upstreams) - 1 else None
            numbers = (float(array[i]) for array in (analytic, found.value, found.error))
            return Outcome(verdict, elements, mode, output, *numbers)

        def mismatch(mode: str, analytic: Array, found: Slopes) -> Outcome | None:
            if not (missed := found.contradict(analytic)).any():
                return None
            if method is differences.estimate:
                return outcome(Verdict.UNRESOLVED, mode, analytic, found, missed.argmax())
            if (wrong := found.contradict(analytic, self.rounding * abs(direction).sum())).any():
                return outcome(Verdict.WRONG, mode, analytic, found, wrong.argmax())
            large = found.contradict(analytic, differences.NEGLIGIBLE)
            verdict = Verdict.UNSTABLE if large.any() else Verdict.UNRESOLVED
            position = large.argmax() if large.any() else missed.argmax()
            return outcome(verdict, mode, analytic, found, position)

        if failure := mismatch("reverse", analytic, weighted):
            return failure
        if forward and (failure := mismatch("forward", self._pushed(direction), slopes)):
            return failure

        unresolved = ~(slopes.resolved | slopes.flat)
        jump = np.isinf(slopes.error).any() and not analytic.any()
        if slopes.flat.all():
            verdict = Verdict.UNRESOLVED if analytic.any() else Verdict.FLAT
        elif slopes.kink.any() or jump:
            verdict = Verdict.KINK
        else:
            verdict = Verdict.UNRESOLVED if unresolved.any() else Verdict.AGREES
        row = unresolved.argmax() if unresolved.any() and len(analytic) > 1 else 0
        return outcome(verdict, "reverse", analytic, weighted, row)

    def _pushed(self, direction: Array) -> Array:
        seeds = zip(self.variables, unflatten(direction, self.variables), strict=True)
        moving = {variable: seed for variable, seed in seeds if np.any(seed)}
        return np.where(self.finite, flatten(push_forward(moving, self.outputs)), 0.0)

    def _weighted(self, slopes: Slopes) -> Slopes:
        """The slopes of the sums of outputs that reverse mode was given."""
        used = self.upstreams != 0
        error = abs(self.upstreams) @ np.where(np.isinf(slopes.error), 0.0, slopes.error)
        return Slopes(
            self.upstreams @ slopes.value,
            np.where(used @ np.isinf(slopes.error), np.inf, error),
            resolved=~(used @ ~(slopes.resolved | slopes.flat)) & (used @ ~slopes.flat),
            kink=used @ slopes.kink,
            flat=~(used @ ~slopes.flat),
        )
