"""The one table of calculus: `kinds` says what a row holds, and the other modules hold the rows."""

from . import (
    arrays,
    elementwise,
    factorisations,
    learning,
    linalg,
    reductions,
    scientific,
    sequences,
    statistics,
    windows,
)
from .kinds import TABLE, Affine, Elementwise, Linear, Multilinear, Op, Reduction

__all__ = [
    "TABLE",
    "Affine",
    "Elementwise",
    "Linear",
    "Multilinear",
    "Op",
    "Reduction",
    "arrays",
    "elementwise",
    "factorisations",
    "learning",
    "linalg",
    "reductions",
    "scientific",
    "sequences",
    "statistics",
    "windows",
]
