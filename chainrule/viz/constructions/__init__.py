"""Pictures of the networks that are built by hand: perceptrons, logic and approximations."""

from .approximations import approximation, approximation_error, fits
from .circuits import parity_sizes, shape
from .karnaugh import karnaugh_map
from .perceptrons import animate_perceptron, perceptron_update, perceptron_updates

__all__ = [
    "animate_perceptron", "approximation", "approximation_error", "fits", "karnaugh_map",
    "parity_sizes", "perceptron_update", "perceptron_updates", "shape",
]  # fmt: skip
