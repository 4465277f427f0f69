"""A moment of training to go back to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..optimizers import Optimizer


class Checkpoint:
    """The numbers in `nodes` and in the optimiser, as they are now.

    It copies nothing: a step gives each parameter a new array, and leaves the old one as it was.
    """

    def __init__(self, nodes: Sequence[Any], optimizer: Optimizer) -> None:
        self.nodes, self.optimizer = nodes, optimizer
        self.data = [node.peek() for node in nodes]
        self.state = list(optimizer.state)

    def spoiled_since(self, earlier: "Checkpoint") -> bool:
        """Whether a number has turned nan or infinite. A mask may hold −inf from the start."""
        pairs = zip(self.data, earlier.data, strict=True)
        return not all(new is old or np.isfinite(new).all() for new, old in pairs)

    def restore(self) -> None:
        for node, data in zip(self.nodes, self.data, strict=True):
            if node.peek() is not data:
                node.data = data
        self.optimizer.state = list(self.state)
        self.optimizer.zero_grad()
