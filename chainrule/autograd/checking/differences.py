"""Slopes by finite differences, each with an error bar that the differences themselves give.

A long step has truncation error and a short one has rounding error, so no one step suits every
function. We try a series of shorter and shorter steps, extrapolate to a step of zero (Richardson),
and see how well neighbouring answers agree. The left and right slopes differ at a kink.

Everything here works on `sample(step)`, a matrix with a row per direction and a column
per output. A step of 1 is about as long as the input is large.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..ops.operands import Array

Sample = Callable[[float], Array]

#: The ratio is irrational, so that rounding errors do not repeat from step to step.
RATIO = np.e
STEPS = 0.5 / RATIO ** np.arange(28)
QUICK_STEP = 1e-5
#: Error bars are this many times the error that was observed.
SAFETY = 10.0
#: A slope is resolved when its error bar is this fraction of it. Then a 1% error shows.
RESOLUTION = 2e-3
#: Beside a slope of 1, anything below this counts as zero, or could be rounding.
NEGLIGIBLE = 1e-6


class Slopes(NamedTuple):
    """The true slopes lie within `error` of `value`. At a kink that spans both sides' slopes."""

    value: Array
    error: Array
    resolved: Array
    kink: Array
    #: The function did not move at all.
    flat: Array

    def contradict(self, analytic: Array, allowance: Any = 0.0) -> Array:
        """Where `analytic` cannot be right. An unresolved slope gets a wider margin."""
        sharp = self.resolved | self.kink
        margin = np.where(sharp, 1.0, SAFETY) * self.error + allowance
        missed = ~(abs(analytic - self.value) <= margin) & np.isfinite(self.error)
        return np.where(np.isinf(analytic), self.resolved & (abs(self.value) < 1e300), missed)

    def divided_by(self, length: Any) -> "Slopes":
        value, error = self.value / length, self.error / length
        fits = np.isfinite(value) & np.isfinite(error)
        return self._replace(
            value=np.where(fits, value, 0.0),
            error=np.where(fits, error, np.inf),
            resolved=self.resolved & fits,
        )


def _resolved(value: Array, error: Array, variation: Array) -> Any:
    """A slope of zero has no digits to get right; it is judged against what does vary nearby."""
    largest = np.fmax.reduce(variation, axis=-1, keepdims=True, initial=0.0)
    return np.isfinite(error) & (error <= np.fmax(RESOLUTION * abs(value), NEGLIGIBLE * largest))


def estimate(sample: Sample, centre: Array, epsilon: float) -> Slopes:
    """One central difference. It can confirm a slope to six digits, but never refute one."""
    right, left = (
        (sample(QUICK_STEP) - centre) / QUICK_STEP,
        (centre - sample(-QUICK_STEP)) / QUICK_STEP,
    )
    value = (right + left) / 2
    error = NEGLIGIBLE * abs(value) + 4 * epsilon * abs(centre) / QUICK_STEP
    curved = abs(right - left) > 0.1 * abs(value).max(axis=-1, keepdims=True, initial=0.0)
    resolved = _resolved(value, error, abs(value)) & ~curved
    return Slopes(value, error, resolved, np.zeros_like(curved), (right == 0) & (left == 0))


def measure(sample: Sample, centre: Array, epsilon: float) -> Slopes:
    """Use the whole series of steps, on both sides."""
    rise = np.array([sample(step) for step in STEPS]) - centre
    fall = centre - np.array([sample(-step) for step in STEPS])
    right, right_error, right_noise = _limit(rise, abs(rise), 1, centre, epsilon)
    left, left_error, left_noise = _limit(fall, abs(fall), 1, centre, epsilon)
    # Around a minimum the two sides round alike, which hides the noise from their difference.
    short = np.maximum(np.arange(len(right_noise)), 12)
    hidden = np.fmin(right_noise, left_noise)[short]
    size = abs(rise) + abs(fall)
    value, error, _ = _limit((rise + fall) / 2, size, 2, centre, epsilon, hidden)
    side, side_error = np.where(left_error < right_error, (left, left_error), (right, right_error))
    value, error = np.where(side_error < error, (side, side_error), (value, error))

    # Where one side jumps, or leaves the function's domain, there is no derivative to compare with.
    gap, both_errors = abs(right - left), left_error + right_error
    one_sided = np.isinf(left_error) != np.isinf(right_error)
    error = np.where(np.isinf(both_errors), np.inf, error)
    corner = gap > both_errors
    value, error = np.where(corner, ((left + right) / 2, gap / 2 + both_errors), (value, error))
    variation = np.fmax(abs(rise), abs(fall))[3] / STEPS[3]
    error = np.fmax(error, np.nan_to_num(100 * epsilon * variation, posinf=0.0))
    flat = (rise[-8:] == 0).all(axis=0) & (fall[-8:] == 0).all(axis=0) & (value == 0)
    return Slopes(value, error, _resolved(value, error, variation), corner | one_sided, flat)


def _limit(
    changes: Array, size: Array, power: int, centre: Array, epsilon: float, known_noise: Any = 0.0
) -> tuple[Array, Array, Array]:
    """The limit of change / step, its error, and the noise at each step.

    `size` is how far the function moved, and a step leaves errors in powers of step ** power.
    """
    steps = STEPS[:, None, None]
    table = changes / steps
    for order in (1, 2, 3):
        table = table[1:] + (table[1:] - table[:-1]) / (RATIO ** (power * order) - 1)
    values, shortest = table[:-1], steps[4:]

    # Noise in the short steps is in the long ones too, even if they happen to agree.
    disagreement = np.nan_to_num(abs(values - table[1:]) * shortest, nan=np.inf, posinf=np.inf)
    noise = np.fmax(np.maximum.accumulate(disagreement[::-1])[::-1], known_noise)
    rounding = epsilon * (abs(centre) + size[3:-1] + abs(values)) + np.finfo(float).tiny
    noise = np.fmax(noise, rounding)

    # No change at all may only mean that it was rounded away, as in (1e8 + x) − 1e8.
    unit = np.fmax(abs(centre), 1.0)
    smallest_change = np.where(size > 0, size, np.inf).min(axis=0)
    rounding_unit = np.where(smallest_change < NEGLIGIBLE * unit, smallest_change, epsilon * unit)
    noise = np.where(size[4:] == 0, np.fmax(noise, rounding_unit), noise)

    errors = SAFETY * noise / steps[3:-1] + 0.1 * NEGLIGIBLE * abs(values)
    clear = errors < 0.1 * abs(values)
    rounding_only = noise < max(NEGLIGIBLE, 100 * epsilon) * unit
    errors = np.where((clear | rounding_only) & np.isfinite(values), errors, np.inf)

    # Take longer steps while the error shrinks, unless they contradict a clear shorter one.
    # The shortest steps have too few after them to estimate their noise.
    value, error = np.zeros_like(centre), np.full_like(centre, np.inf)
    confirmed = np.zeros(centre.shape, bool)
    for level in reversed(range(len(values) - 2)):
        consistent = abs(values[level] - value) <= errors[level] + error
        better = (errors[level] < error) & (~confirmed | (consistent & clear[level]))
        value, error = np.where(better, (values[level], errors[level]), (value, error))
        confirmed |= better & clear[level]
    return value, error, noise


def lengths(point: Array) -> tuple[Array, Array]:
    """How long a step of 1 is for each number: the usual length, and one for tiny numbers."""
    size = np.where(np.isfinite(point), abs(point), 1.0)
    return np.fmax(size, 1.0), np.where((size > 1e-290) & (size < 1e-3), size, np.fmax(size, 1.0))


def better_of(far: Slopes, near: Slopes) -> Slopes:
    """Prefer steps in proportion to a tiny input, where usual ones are too long: log at 1e−20."""
    use_near = (near.resolved & ~near.flat & ~near.kink) | np.isinf(far.error)
    return Slopes(*(np.where(use_near, a, b) for a, b in zip(near, far, strict=True)))
