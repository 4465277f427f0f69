"""Schedules: each call of `step()` sets the optimiser's learning rate to the next one.

They count calls, so step one after each epoch or after each batch, as you prefer.
"""

import math
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..autograd.ops.operands import FLOAT64, Array
from .checks import whole, within
from .optimizers import Optimizer
from .states import fitted

__all__ = ["CosineAnnealingLR", "Schedule", "StepLR", "Warmup"]

#: The lowered rate of each optimiser that is warming up, which must not be taken for its full one.
_warming: WeakKeyDictionary[Optimizer, float | None] = WeakKeyDictionary()


class Schedule:
    """The base class: write `rate`. For the first `warmup` steps the rate climbs in a line."""

    def __init__(self, optimizer: Optimizer, warmup: int = 0) -> None:
        if _warming.get(optimizer) == optimizer.lr:
            raise ValueError(
                f"another schedule has lowered this optimiser's rate to {optimizer.lr:.3g} for a "
                "warm-up. Use one schedule with warmup=, or first set optimizer.lr to the full rate"
            )
        self.optimizer, self.base_lr = optimizer, optimizer.lr
        self.warmup = whole("warmup", warmup, least=0)
        self._go_to(0)

    def rate(self, count: int) -> float:
        """The learning rate `count` steps after the warm-up."""
        raise NotImplementedError(f"{type(self).__name__} needs a rate method")

    def step(self) -> None:
        self._go_to(self.count + 1)

    def _go_to(self, count: int) -> None:
        self.count = count
        climbed = min((count + 1) / (self.warmup + 1), 1.0)
        self.optimizer.lr = climbed * self.rate(max(count - self.warmup, 0))
        _warming[self.optimizer] = self.optimizer.lr if climbed < 1 else None

    def state_dict(self) -> dict[str, Array]:
        return {"count": np.array(self.count), "base_lr": np.array(float(self.base_lr))}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        count, self.base_lr = self._matched(state)
        self._go_to(count)

    def _matched(self, state: Mapping[str, Any]) -> tuple[int, float]:
        arrays = fitted(state, dict.fromkeys(self.state_dict(), ((), FLOAT64)))
        count, base_lr = (within(name, float(arrays[name])) for name in ("count", "base_lr"))
        return int(count), base_lr


class StepLR(Schedule):
    """Multiplies the rate by `gamma` after every `step_size` steps."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, *, warmup: int = 0
    ) -> None:
        self.step_size, self.gamma = whole("step_size", step_size), within("gamma", gamma)
        super().__init__(optimizer, warmup)

    def rate(self, count: int) -> float:
        return self.base_lr * self.gamma ** (count // self.step_size)


class CosineAnnealingLR(Schedule):
    """Falls along half a cosine to `eta_min` in `T_max` steps, and stays there."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, *, warmup: int = 0
    ) -> None:
        self.T_max, self.eta_min = whole("T_max", T_max), within("eta_min", eta_min)
        super().__init__(optimizer, warmup)

    def rate(self, count: int) -> float:
        left = (1 + math.cos(math.pi * min(count / self.T_max, 1))) / 2
        return self.eta_min + (self.base_lr - self.eta_min) * left


class Warmup(Schedule):
    """Climbs in a line to the optimiser's rate in `steps` steps, and stays there."""

    def __init__(self, optimizer: Optimizer, steps: int) -> None:
        super().__init__(optimizer, whole("steps", steps))

    def rate(self, count: int) -> float:
        return self.base_lr
