"""Whether a hyperplane separates two classes, decided exactly.

Give each point a row y·(x, 1), with y = ±1. Exactly one of these is true (Gordan's theorem):

* some (w, b) has a positive product with every row, and so separates the classes;
* some weighted average of the rows is zero, and so the classes' convex hulls share a point.

A linear program in floats guesses which. Its tolerances cannot tell a thin gap from none, so the
answer always comes from whole-number arithmetic: a check of the guess, or else the simplex method.
"""

import math
import time
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cmp_to_key

import numpy as np

from ..._support.argument_checks import within
from ..._support.notation import summary
from ...autograd.node import Node
from ...autograd.ops.operands import Array, Input
from .limits import TooLarge, finite

#: Data in which no number is longer than this was typed, and means those decimals: 0.1 is 1/10.
TYPED_DIGITS = 12
#: Whole numbers grow with every step, so many features with many digits each are slow.
MOST_SECONDS = 30.0


@dataclass(frozen=True)
class Separability:
    """The answer, with its proof in exact fractions. It is true if the classes are separable."""

    #: If they are: w·x + b is above 0 for every point of class 1, and below 0 for the others.
    weights: tuple[Fraction, ...] | None = None
    bias: Fraction | None = None
    #: If not: a share for some points, by row. Each class's shares add up to 1, and average its
    #: points to the same `common_point`, which no hyperplane can have on both of its sides.
    shares: dict[int, Fraction] | None = None
    common_point: tuple[Fraction, ...] | None = None

    def __bool__(self) -> bool:
        return self.weights is not None

    def __repr__(self) -> str:
        if self.shares is None:
            w, b = (summary(np.array(part, float)) for part in (self.weights, self.bias))
            return f"Separable, by w = {w} and b = {b}."
        point = summary(np.array(self.common_point, float))
        return f"Not separable: the convex hulls of both classes contain {point}."


def labelled_points(points: Input, labels: Input) -> tuple[Array, Array]:
    """The points as rows of floats, and the labels, which are ±1 or 0/1, as ±1."""
    x, y = finite(points, "the points"), finite(labels, "the labels")
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not x.size or y.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(
            f"expected one or more points as rows and a label for each, got shapes {x.shape} "
            f"and {y.shape}"
        )
    found = set(y.flat)
    if not (found <= {-1, 1} or found <= {0, 1}):
        raise ValueError(
            f"labels are −1 and 1, or 0 and 1, got {summary(sorted(found))}; to set one class "
            "against the rest, pass labels == that_class"
        )
    return x, np.where(y.ravel() == 1, 1, -1)


def is_separable(points: Input, labels: Input, seconds: float = MOST_SECONDS) -> bool:
    """Whether one perceptron can get every point right. `separability` gives the proof.

    >>> corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    >>> nn.is_separable(corners, [0, 0, 0, 1]), nn.is_separable(corners, [0, 1, 1, 0])
    (True, False)
    """
    return bool(separability(points, labels, seconds))


def separability(points: Input, labels: Input, seconds: float = MOST_SECONDS) -> Separability:
    """A hyperplane strictly between the classes, or a point that shows there is none.

    Nothing is rounded, whatever the scale of the data. Labels are ±1 or 0/1. With no proof
    after `seconds` of processor time, it raises a ValueError.

    >>> nn.separability([(0, 0), (0, 1), (1, 0), (1, 1)], [0, 1, 1, 0])
    Not separable: the convex hulls of both classes contain [0.5, 0.5].
    """
    import scipy.optimize  # noqa: F401  # It is slow to load, so the clock starts afterwards.

    deadline = time.thread_time() + within("seconds", seconds, ends="(]")
    floats, signs = labelled_points(points, labels)
    # Large integers and Fractions would be rounded in `floats`.
    given = np.array(floats if isinstance(points, Node) else points, object)
    whole, denominators = _whole_numbers(given.reshape(floats.shape))
    # Centring and scaling each feature changes no answer, and reduces rounding error.
    centres = (whole.min(axis=0) + whole.max(axis=0)) // 2
    rows = np.column_stack([whole - centres, np.ones(len(whole), object)]) * signs[:, None]
    scales = np.array([1 << size.bit_length() for size in np.abs(rows).max(axis=0)], object)

    guess, suspects = _guess((rows / scales).astype(float), deadline)
    normal = np.array([int(w * 2**60) for w in guess], object) * (scales.max() // scales)
    if (rows @ normal).min() <= 0:
        normal, shares = _simplex(rows, suspects, scales, deadline)
        if shares:
            shares = {row: 2 * share for row, share in sorted(shares.items())}
            common = sum(whole[row] * share for row, share in shares.items() if signs[row] > 0)
            return Separability(shares=shares, common_point=tuple(common / denominators))
    plane = [*(normal[:-1] * denominators), normal[-1] - normal[:-1] @ centres]
    largest = max(map(abs, plane))
    *weights, bias = (Fraction(number, largest) for number in plane)
    return Separability(tuple(weights), bias)


def _whole_numbers(points: Array) -> tuple[Array, Array]:
    """Each feature times its common denominator, as Python integers, and the denominators."""
    numbers = [x.item() if isinstance(x, np.generic) else x for x in points.flat]
    if all(float(f"{x:.{TYPED_DIGITS}g}") == x for x in numbers if isinstance(x, float)):
        numbers = [Decimal(repr(x)) if isinstance(x, float) else x for x in numbers]
    ratios = np.array([x.as_integer_ratio() for x in numbers], object).reshape(*points.shape, 2)
    denominators = np.array([math.lcm(*set(column)) for column in ratios[..., 1].T], object)
    return ratios[..., 0] * (denominators // ratios[..., 1]), denominators


def _guess(rows: Array, deadline: float) -> tuple[Array, Array]:
    """In floats: the normal with the widest margin, and the rows that limit that margin."""
    from scipy.optimize import linprog

    count, width = rows.shape
    # A few rows decide the answer. Start with some, and add those that the normal gets most wrong.
    batch = 20 * width + 200
    used = np.arange(0, count, 1 + count // batch)
    while True:
        result = linprog(
            [0] * width + [-1],
            A_ub=np.column_stack([-rows[used], np.ones(len(used))]),
            b_ub=np.zeros(len(used)),
            bounds=[(-1, 1)] * width + [(None, None)],
            options={"time_limit": max(deadline - time.thread_time(), 0)},
        )
        if not result.success:
            return np.zeros(width), used
        normal, margin = result.x[:-1], result.x[-1]
        margins = rows @ normal
        worst = np.argsort(margins)[:batch]
        missed = np.setdiff1d(worst[margins[worst] <= 0], used)
        if margin <= 0 or not missed.size:
            return normal, used[result.ineqlin.marginals != 0]
        used = np.union1d(used, missed)


def _simplex(
    rows: Array, suspects: Array, scales: Array, deadline: float
) -> tuple[Array, dict[int, Fraction]]:
    """Look for shares that add up to 1 and average the rows to zero; failing that, a normal.

    This is the first phase of the revised simplex method. The basis starts as one artificial
    variable per equation, and rows replace them. Its inverse is stored multiplied by its
    determinant, so that it is in whole numbers.
    """
    columns = np.column_stack([np.ones(len(rows), object), rows])
    size = columns.shape[1]
    inverse, determinant = np.identity(size, object), 1
    basis = np.full(size, -1)  # −1 is an artificial variable.
    # Use the costs of scaled features, so that the largest feature does not dominate.
    costs = np.array([scales.max(), *(scales.max() // scales)], object)
    while True:
        prices = costs[basis < 0] @ inverse[basis < 0]
        if prices[0] == 0:  # Every artificial variable is 0.
            shares = zip(basis.tolist(), inverse[:, 0], strict=True)
            return prices[1:], {row: Fraction(n, determinant) for row, n in shares if n}
        if not suspects.size or (gains := columns[suspects] @ prices).max() <= 0:
            gains = columns @ prices
            if gains.max() <= 0:
                return -prices[1:], {}
            suspects = np.argsort(gains)[-4 * size :]
            gains = gains[suspects]
        entering = suspects[gains.argmax()]
        direction = inverse @ columns[entering]
        leaving = _ratio_test(inverse, direction)
        pivot, kept = direction[leaving], inverse[leaving]
        inverse = (pivot * inverse - np.outer(direction, kept)) // determinant
        inverse[leaving], basis[leaving], determinant = kept, entering, pivot
        if time.thread_time() > deadline:
            raise TooLarge(
                f"the time ran out before an exact answer for {len(rows):,} points with "
                f"{size - 2} features; raise seconds=, use fewer features, or round them"
            )


def _ratio_test(inverse: Array, direction: Array) -> int:
    """The row to leave. Ties are broken by the rest of the row, so that no basis comes twice."""

    def compare(i: int, j: int) -> int:
        pairs = zip(inverse[i], inverse[j], strict=True)
        return next(filter(None, (a * direction[j] - b * direction[i] for a, b in pairs)), 0)

    return min(np.flatnonzero(direction > 0).tolist(), key=cmp_to_key(compare))
