"""Points in the plane that no straight line can separate.

Each function returns `x`, of shape (n, 2), and `y`, the classes 0, 1, … in a shuffled order.
`noise` is the standard deviation of the normal noise on each coordinate.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._support.argument_checks import whole
from ...autograd.ops.operands import Array
from ..randomness import Rng, generator


def _scatter(
    place: Callable[[Array, Array], Array], groups: int, n: int, noise: float, rng: Rng
) -> tuple[Array, Array]:
    """Share n points among the groups. `place(group, along)` is x + iy, for `along` in [0, 1]."""
    whole("n", n, least=groups)
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise is a standard deviation, 0 or more; got {noise!r}")
    random = generator(rng)
    position, group = np.divmod(random.permutation(n), groups)
    points = place(group, (position + 0.5) / (position.max() + 1))
    return np.column_stack([points.real, points.imag]) + random.normal(0, noise, (n, 2)), group


def xor(n: int = 200, noise: float = 0.15, *, rng: Rng = None) -> tuple[Array, Array]:
    """Clouds at the corners of the unit square. `xor(4, noise=0)` is the truth table."""
    x, corner = _scatter(lambda corner, _: corner // 2 + 1j * (corner % 2), 4, n, noise, rng)
    return x, (corner // 2) ^ (corner % 2)


def moons(n: int = 200, noise: float = 0.1, *, rng: Rng = None) -> tuple[Array, Array]:
    """Two interlocking half circles of radius 1."""

    def place(moon: Array, along: Array) -> Array:
        arc = np.exp(1j * np.pi * along)
        return np.where(moon, 1 + 0.5j - arc, arc)

    return _scatter(place, 2, n, noise, rng)


def circles(n: int = 200, noise: float = 0.08, *, rng: Rng = None) -> tuple[Array, Array]:
    """A ring of radius 0.5, class 1, inside a ring of radius 1, class 0."""
    return _scatter(lambda ring, along: 0.5**ring * np.exp(2j * np.pi * along), 2, n, noise, rng)


def spirals(
    n: int = 200, noise: float = 0.03, *, classes: int = 2, turns: float = 1.5, rng: Rng = None
) -> tuple[Array, Array]:
    """One arm per class, winding out to radius 1."""

    def place(arm: Array, along: Array) -> Any:
        return (0.1 + 0.9 * along) * np.exp(2j * np.pi * (turns * along + arm / classes))

    return _scatter(place, whole("classes", classes, least=2), n, noise, rng)
