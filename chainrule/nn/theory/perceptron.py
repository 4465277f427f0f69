"""Rosenblatt's perceptron: one unit, and a learning rule that needs no gradient.

Whenever it gets a point wrong, it adds that point, times its label, to its weights. If any
hyperplane separates the classes, this ends after finitely many updates. If none does, it cannot.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._support.argument_checks import whole, within
from ...autograd.modes import no_grad
from ...autograd.ops.elementwise import step, weighted_sum
from ...autograd.ops.operands import Array, Input, Result
from ..columns import column_names, in_order
from ..scalar import Choice, Neuron
from .limits import TooLarge, finite
from .logic.batches import per_input
from .separability import is_separable, labelled_points

ROUNDING = 1e-13


def sign(z: Input) -> Result:
    """+1 where z ≥ 0, else −1. Unlike `cr.sign` it takes a side at 0, as a threshold unit does."""
    fires: Result = step(z)
    return 2.0 * fires - 1.0


class Update(NamedTuple):
    """One mistake: when it was made, on which row of the points, and the weights after it."""

    epoch: int
    row: int
    weights: tuple[float, ...]
    bias: float


@dataclass(repr=False, eq=False)
class PerceptronHistory:
    """What `Perceptron.fit` did. It prints as a sentence that says whether it converged."""

    points: Array
    #: As they were given: ±1, or 0 and 1.
    labels: Array
    #: The weights and bias before the first update.
    start: tuple[tuple[float, ...], float]
    #: The rate times a mistaken point's label, times that point, is added to the weights.
    lr: float
    #: A row (epoch, row of the points) for each mistake. The weights follow from these.
    log: Array
    #: The number of updates in each epoch.
    mistakes: list[int]
    #: How many points the final weights get wrong or leave on the boundary.
    errors: int

    @property
    def converged(self) -> bool:
        return self.errors == 0

    @property
    def epochs(self) -> int:
        return len(self.mistakes)

    @cached_property
    def updates(self) -> list[Update]:
        """Every update, in order."""
        entries = enumerate(self.log.tolist(), 1)
        return [Update(epoch, row, *self.after(n)) for n, (epoch, row) in entries]

    def after(self, updates: int) -> tuple[tuple[float, ...], float]:
        """The weights and the bias after so many updates."""
        *weights, bias = self._states[updates].tolist()
        return tuple(weights), bias

    @cached_property
    def _states(self) -> Array:
        rows = self.log[:, 1]
        changes = np.column_stack([self.points[rows], np.ones(len(rows))])
        changes *= np.where(self.labels[rows, None] == 1, self.lr, -self.lr)
        return np.cumsum(np.vstack([np.append(*self.start), changes]), axis=0)

    @cached_property
    def message(self) -> str:
        """Whether it converged; if not, whether more epochs would help."""
        work = f"{_counted(len(self.log), 'update')} in {_counted(self.epochs, 'epoch')}"
        if self.converged:
            return f"Converged after {work}: every point is on its own side."
        try:
            outlook = (
                "The classes are linearly separable, so raise epochs=, or standardise the points."
                if is_separable(self.points, self.labels, seconds=2)
                else "The classes are not linearly separable, so more epochs cannot help."
            )
        except TooLarge:
            outlook = "To learn whether more epochs can help, call nn.is_separable."
        return (
            f"Did not converge: stopped at the limit after {work}, with {self.errors:,} of "
            f"{len(self.points):,} points wrong or on the boundary. {outlook}"
        )

    def __repr__(self) -> str:
        return self.message


class Perceptron(Neuron):
    """sign(w·x + b), which is +1 on the boundary. It starts with every weight at zero.

    That is the affine form. The threshold form, w·x ≥ T, is the same unit with b = −T. Any other
    `activation` may stand in for the sign, such as "step" for 0 and 1, or "sigmoid".

    >>> model = nn.Perceptron(2)
    >>> model.fit([(0, 0), (0, 1), (1, 0), (1, 1)], [-1, -1, -1, 1]).converged
    True
    >>> model([1, 1]).data, model([0, 1]).data
    (1.0, -1.0)
    """

    takes_batches = True

    def __init__(self, nin: int, activation: Choice = sign) -> None:
        self._start([0.0] * whole("nin", nin), 0.0, activation)

    @classmethod
    def from_weights(
        cls, weights: Iterable[float], bias: float = 0.0, activation: Choice = sign
    ) -> Self:
        """The affine form: it fires when w·x + bias ≥ 0."""
        return super().from_weights(weights, bias, activation)

    @classmethod
    def from_threshold(
        cls, weights: Sequence[float], threshold: float, activation: Choice = sign
    ) -> Self:
        """The threshold form: it fires when w·x ≥ threshold."""
        return cls.from_weights(weights, 0.0 - threshold, activation)

    @property
    def nin(self) -> int:
        return len(self.w)

    @property
    def threshold(self) -> float:
        """Minus the bias."""
        return 0.0 - self.b.data

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        self.b.data = 0.0 - threshold

    def forward(self, x: Input) -> Result:
        return super().forward(per_input(x, self))

    def predict(self, points: Input) -> Array:
        """The output for each row of `points`, as plain numbers."""
        points = finite(in_order(points, self.input_columns), "the points")
        with no_grad():
            return np.atleast_1d(self(points).data)

    def fit(
        self, points: Input, labels: Input, epochs: int = 100, lr: float = 1.0
    ) -> PerceptronHistory:
        """Go through the points in order until none is wrong, or `epochs` times.

        At each point with y·(w·x + b) ≤ 0, it adds lr·y·x to w and lr·y to b. It starts from the
        present weights. Labels are ±1 or 0/1, and afterwards the perceptron answers in kind.
        """
        points = in_order(points, self.input_columns)
        x, y = labelled_points(points, labels)
        if x.shape[1] != self.nin:
            raise ValueError(f"this Perceptron takes {self.nin} inputs, got {x.shape[1]}")
        epochs, lr = whole("epochs", epochs), within("lr", lr, ends="()")
        start = w, b = tuple(weight.data for weight in self.w), self.b.data
        examples = list(zip(x.tolist(), y.tolist(), strict=True))
        # The same sum that `forward` computes, but with no graph.
        z = weighted_sum.on_floats

        reach = np.abs(x).max(axis=0).tolist()

        def boundary() -> float:
            """A sum this close to 0 may be only rounding error, so its point is on the boundary."""
            return float(ROUNDING * z(*map(abs, w), *reach, abs(b)))

        log, mistakes, least = [], [], boundary()
        for epoch in range(1, epochs + 1):
            wrong = []
            for row, (point, label) in enumerate(examples):
                if not label * z(*w, *point, b) > least:
                    change = lr * label
                    w = tuple([old + change * new for old, new in zip(w, point, strict=True)])
                    b += change
                    least = boundary()
                    wrong.append(row)
            log.append(np.column_stack([np.full(len(wrong), epoch), np.array(wrong, int)]))
            mistakes.append(len(wrong))
            if not wrong:
                break

        margins = np.array([label * z(*w, *point, b) for point, label in examples])
        if not np.isfinite(margins).all():
            raise OverflowError("w·x overflowed, so nothing was changed; scale the points down")
        for parameter, number in zip([*self.w, self.b], [*w, b], strict=True):
            parameter.data = number
        self.input_columns = column_names(points) or self.input_columns
        given = finite(labels, "the labels").ravel().astype(int)
        if self.activation in (sign, step) and (y < 0).any():
            self.activation = step if 0 in given else sign
        errors = int((margins <= least).sum())
        return PerceptronHistory(x, given, start, lr, np.concatenate(log), mistakes, errors)

    def __repr__(self) -> str:
        weights = ", ".join(f"{weight.data:.4g}" for weight in self.w)
        return f"Perceptron(w=[{weights}], b={self.b.data:.4g})"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
