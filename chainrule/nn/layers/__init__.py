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
from .dense import Embedding, Flatten, Linear
from .images import AvgPool2d, Conv2d, GlobalAvgPool2d, MaxPool2d
from .regularisers import BatchNorm1d, BatchNorm2d, Dropout, LayerNorm

__all__ = [
    "ELU",
    "GELU",
    "Activation",
    "AvgPool2d",
    "BatchNorm1d",
    "BatchNorm2d",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool2d",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "MaxPool2d",
    "PReLU",
    "ReLU",
    "Residual",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
]
