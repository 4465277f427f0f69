"""Modules with one Tensor per matrix, under PyTorch's names."""

from .activations import (
    ELU,
    GELU,
    Activation,
    LeakyReLU,
    PReLU,
    ReLU,
    Sigmoid,
    Softmax,
    Softplus,
    Tanh,
)
from .containers import Residual, Sequential
from .dense import Flatten, Linear

__all__ = [
    "ELU",
    "GELU",
    "Activation",
    "Flatten",
    "LeakyReLU",
    "Linear",
    "PReLU",
    "ReLU",
    "Residual",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
]
