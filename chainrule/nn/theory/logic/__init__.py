"""Networks of threshold units, built by hand: gates, truth tables, parity and polygons.

A unit fires, giving 1, when its weighted sum is at least its threshold.
"""

from .circuit import Circuit
from .gates import AND, NOT, OR, XOR, majority, threshold_unit
from .parities import parity, parity_by_depth
from .polygons import half_plane, intersection, polygon, union
from .truth_tables import TruthTable, from_truth_table, truth_table

__all__ = [
    "AND", "NOT", "OR", "XOR", "Circuit", "TruthTable", "from_truth_table", "half_plane",
    "intersection", "majority", "parity", "parity_by_depth", "polygon", "threshold_unit",
    "truth_table", "union",
]  # fmt: skip
