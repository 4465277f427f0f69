"""`fit`, the training loop, and the `History` that it returns."""

from .history import History
from .loop import fit

__all__ = ["History", "fit"]
