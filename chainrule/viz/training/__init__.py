"""Plots of data, of training, and of what goes on inside a network."""

from ..animation import Animation, animate
from .boundaries import decision_boundary
from .plane import points

__all__ = ["Animation", "animate", "decision_boundary", "points"]
