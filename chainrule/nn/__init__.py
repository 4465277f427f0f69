"""Neural networks on the chainrule engine."""

from typing import TYPE_CHECKING

# fmt: off
# isort: off
from .._support.stored_paths import store_as
from ..autograd.api.spellings import missing_name as _missing_name
from . import data, init
from .conversion import to_matrix, to_scalar
from .evaluation import accuracy, evaluating, predict
from .inspection import (
    Diagnosis, Finding, LayerStatistics, Summary, diagnose, layer_statistics, summary,
)
from .layers import (
    ELU, GELU, Activation, AvgPool2d, BatchNorm1d, BatchNorm2d, Conv2d, Dropout, Embedding, Flatten,
    GlobalAvgPool2d, LayerNorm, LeakyReLU, Linear, MaxPool2d, PReLU, ReLU, Residual, Sequential,
    Sigmoid, Softmax, Softplus, Tanh,
)
from .losses import (
    binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, half_squared_error,
    hinge, l1_loss, mse,
)
from .module import Buffer, Module
from .optim.clipping import clip_grad_norm_
from .optim.optimizers import SGD, Adam, AdamW, Optimizer, RMSprop
from .optim.schedules import CosineAnnealingLR, Schedule, StepLR, Warmup
from .penalties import elastic_net, l1_penalty, l2_penalty
from .randomness import seed
from .saving import load, save
from .scalar import MLP, Layer, Neuron
from .theory import approximation, folding, logic
from .theory.perceptron import Perceptron, PerceptronHistory
from .theory.regions import Piece, Region, Regions, linear_regions
from .theory.separability import Separability, is_separable, separability
from .training import History, fit

__all__ = [
    "ELU", "GELU", "MLP", "SGD", "Activation", "Adam", "AdamW", "AvgPool2d", "BatchNorm1d",
    "BatchNorm2d", "Buffer", "Conv2d", "CosineAnnealingLR", "Diagnosis", "Dropout", "Embedding",
    "Finding", "Flatten", "GlobalAvgPool2d", "History", "Layer", "LayerNorm", "LayerStatistics",
    "LeakyReLU", "Linear", "MaxPool2d", "Module", "Neuron", "Optimizer", "PReLU", "Perceptron",
    "PerceptronHistory", "Piece", "RMSprop", "ReLU", "Region", "Regions", "Residual", "Schedule",
    "Separability", "Sequential", "Sigmoid", "Softmax", "Softplus", "StepLR", "Summary", "Tanh",
    "Warmup", "accuracy", "approximation", "binary_cross_entropy",
    "binary_cross_entropy_with_logits", "clip_grad_norm_", "cross_entropy", "data", "diagnose",
    "elastic_net", "evaluating", "fit", "folding", "half_squared_error", "hinge", "init",
    "is_separable", "l1_loss", "l1_penalty", "l2_penalty", "layer_statistics", "linear_regions",
    "load", "logic", "mse", "predict", "save", "seed", "separability", "summary", "to_matrix",
    "to_scalar",
]
# fmt: on

# The manual's `nn.logic` and the like can be imported from, and saved networks name the rest.
store_as(__name__, {name: f"theory.{name}" for name in ("approximation", "folding", "logic")})
store_as(__name__, {name: f"theory.{name}" for name in ("logic.circuit", "perceptron")})
store_as(__name__, {name: f"optim.{name}" for name in ("optimizers", "schedules")})

if not TYPE_CHECKING:  # A type checker would take every misspelt name for a real one.

    def __getattr__(name: str) -> object:
        raise _missing_name(__name__, name)
