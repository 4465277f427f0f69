"""The exact linear regions of a piecewise-linear network.

`reading` watches one forward pass and finds the units and the matrices between them. `search`
then goes through the layers: on each region so far, a unit's pre-activation is an affine function,
so the place where the unit switches is a point or a straight line, and `cells` cuts along it.
"""

from .results import Piece, Region, Regions
from .search import linear_regions

__all__ = ["Piece", "Region", "Regions", "linear_regions"]
