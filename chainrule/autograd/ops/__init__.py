"""The one table of calculus: `kinds` says what a row holds, and the other modules hold the rows."""

from .kinds import TABLE, Affine, Elementwise, Linear, Multilinear, Op, Reduction

# isort: split
from . import arrays, elementwise, learning, linalg, reductions, statistics, windows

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
    "learning",
    "linalg",
    "reductions",
    "statistics",
    "windows",
]
