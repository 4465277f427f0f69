"""Plots of data, of training, and of what goes on inside a network."""

from ..animation import Animation, animate
from .boundaries import decision_boundary
from .examples import images, preprocessing
from .functions import activation_functions, descent, finite_difference_error
from .layers import gradient_flow, layer_histograms, unit_responses, weight_sizes
from .plane import points
from .progress import animate_boundary, training_curves, update_ratios

__all__ = [
    "Animation", "activation_functions", "animate", "animate_boundary", "decision_boundary",
    "descent", "finite_difference_error", "gradient_flow", "images", "layer_histograms", "points",
    "preprocessing", "training_curves", "unit_responses", "update_ratios", "weight_sizes",
]  # fmt: skip
