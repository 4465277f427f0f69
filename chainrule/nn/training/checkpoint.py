"""A state of training that can be restored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..optim.optimizers import Optimizer
from ..optim.schedules import Schedule


class Checkpoint:
    """The numbers in `nodes`, the optimiser and the schedule, as they are now.

    It copies nothing: a step gives each parameter a new array, and leaves the old one as it was.
    """

    def __init__(
        self, nodes: Sequence[Any], optimizer: Optimizer, schedule: Schedule | None
    ) -> None:
        self.nodes, self.optimizer, self.schedule = nodes, optimizer, schedule
        self.data = [node._read() for node in nodes]
        self.state, self.lr = list(optimizer.state), optimizer.lr
        self.count = schedule.count if schedule else 0

    def diverged_since(self, earlier: "Checkpoint") -> bool:
        """Whether a number has turned nan or infinite. A mask may hold −inf from the start."""
        pairs = zip(self.data, earlier.data, strict=True)
        return not all(new is old or np.isfinite(new).all() for new, old in pairs)

    def restore(self) -> None:
        for node, data in zip(self.nodes, self.data, strict=True):
            if node._read() is not data:
                node.data = data
        self.optimizer.state = list(self.state)
        self.optimizer.zero_grad()
        if self.schedule:
            self.schedule.count = self.count
            self.schedule._set_rate(self.lr)
