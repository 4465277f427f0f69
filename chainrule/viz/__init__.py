"""Pictures of graphs, networks and training. Every derivative comes from the engine."""

from .animation import Animation, animate
from .diagram.network_diagram import network
from .graph import Drawing, Stepper, draw, step_through
from .plots.approximation_plots import approximation, approximation_error, fits
from .plots.boundaries import decision_boundary
from .plots.circuit_plots import parity_sizes, shape
from .plots.data_plots import images, preprocessing
from .plots.function_plots import activation_functions, descent, finite_difference_error
from .plots.karnaugh import karnaugh_map
from .plots.layer_plots import gradient_flow, layer_histograms, unit_responses, weight_sizes
from .plots.perceptron_plots import animate_perceptron, perceptron_update, perceptron_updates
from .plots.plane import points
from .plots.progress import animate_boundary, training_curves, update_ratios
from .plots.region_plots import fold, joints, partition, region_counts

# fmt: off
__all__ = [
    "Animation", "Drawing", "Stepper", "activation_functions", "animate", "animate_boundary",
    "animate_perceptron", "approximation", "approximation_error", "decision_boundary", "descent",
    "draw", "finite_difference_error", "fits", "fold", "gradient_flow", "images", "joints",
    "karnaugh_map", "layer_histograms", "network", "parity_sizes", "partition", "perceptron_update",
    "perceptron_updates", "points", "preprocessing", "region_counts", "shape", "step_through",
    "training_curves", "unit_responses", "update_ratios", "weight_sizes",
]
# fmt: on
