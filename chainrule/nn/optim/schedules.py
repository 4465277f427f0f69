"""Schedules: each call of `step()` sets the optimiser's learning rate to the next one.

They count calls, so step one after each epoch or after each batch, as you prefer.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np

from ..._support.argument_checks import whole, within
from ...autograd.ops.operands import FLOAT64, Array
from ..saved_state import check_settings, checked_arrays
from .optimizers import Optimizer


class _LastChange(NamedTuple):
    """What a schedule last did to its optimiser."""

    schedule: "ref[Schedule]"  # Weak, since a schedule holds its optimiser.
    kind: str  # A name, since running a notebook cell again makes a new class.
    base_lr: float
    lr: float
    warming_up: bool


_latest: WeakKeyDictionary[Optimizer, _LastChange] = WeakKeyDictionary()


def _starting_rate(optimizer: Optimizer, kind: str) -> float:
    """The rate that a new schedule starts from, given what an earlier one has done to it."""
    earlier = _latest.get(optimizer)
    if earlier is None or earlier.lr != optimizer.lr:
        return optimizer.lr
    if earlier.kind == kind:
        return earlier.base_lr
    if earlier.warming_up or earlier.lr == 0 < earlier.base_lr:
        raise ValueError(
            f"a {earlier.kind} has lowered this optimiser's rate to {optimizer.lr:.3g}. First set "
            "optimizer.lr to the full rate; for a warm-up, use one schedule with warmup="
        )
    return optimizer.lr


def check_rate(optimizer: Optimizer, schedule: "Schedule | None") -> None:
    """Refuse to start training at a rate that a schedule has brought to 0 and will keep there."""
    if schedule is None:
        earlier = _latest.get(optimizer)
        stuck = earlier is not None and earlier.lr == 0 < earlier.base_lr
    else:
        schedule._check_not_replaced()
        ended = schedule.count > 0 or schedule.base_lr == 0
        stuck = optimizer.lr == 0 and ended and schedule._rate_at(schedule.count + 1) == 0
    if stuck and optimizer.lr == 0:
        raise ValueError(
            "the schedule has left the learning rate at 0, so nothing would be trained; "
            "set optimizer.lr, and make a new schedule if you want one"
        )


class Schedule:
    """The base class: write `rate`. For the first `warmup` steps the rate climbs in a line.

    A new schedule replaces any earlier one on its optimiser. One of the same kind starts again
    from the full rate, and one of another kind goes on from the present rate.
    """

    #: The attributes that must be as they were saved, besides `warmup`.
    _setting_names: tuple[str, ...] = ()

    def __init__(self, optimizer: Optimizer, warmup: int = 0) -> None:
        self.optimizer, self.base_lr = optimizer, _starting_rate(optimizer, type(self).__name__)
        self.warmup = whole("warmup", warmup, least=0)
        self._go_to(0)

    def rate(self, count: int) -> float:
        """The learning rate `count` steps after the warm-up."""
        raise NotImplementedError(f"{type(self).__name__} needs a rate method")

    def step(self) -> None:
        """Move on by one step, and set the optimiser's `lr`."""
        self._check_not_replaced()
        self._go_to(self.count + 1)

    def _check_not_replaced(self) -> None:
        latest = _latest.get(self.optimizer)
        if latest is not None and latest.schedule() is not self:
            raise ValueError(
                f"this {type(self).__name__} was replaced by a newer {latest.kind} on the same "
                "optimiser. Use one schedule at a time: give it warmup=, or subclass nn.Schedule "
                "and combine the formulas in its rate method"
            )

    def _rate_at(self, count: int) -> float:
        climbed = min((count + 1) / (self.warmup + 1), 1.0)
        return climbed * self.rate(max(count - self.warmup, 0))

    def _go_to(self, count: int) -> None:
        self.count = count
        self._set_rate(self._rate_at(count))

    def _set_rate(self, lr: float) -> None:
        self.optimizer.lr, warming_up = lr, self.count < self.warmup
        _latest[self.optimizer] = _LastChange(
            ref(self), type(self).__name__, self.base_lr, lr, warming_up
        )

    def _settings(self) -> dict[str, Array]:
        """Its fixed numbers, under names such as "StepLR.gamma" that tell its kind too."""
        return {
            f"{type(self).__name__}.{name}": np.array(getattr(self, name), float)
            for name in ("warmup", *self._setting_names)
        }

    def state_dict(self) -> dict[str, Array]:
        position = {"count": np.array(self.count), "base_lr": np.array(float(self.base_lr))}
        return position | self._settings()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        count, self.base_lr = self._matched(state)
        self._go_to(count)

    def _matched(self, state: Mapping[str, Any]) -> tuple[int, float]:
        names, settings = list(self.state_dict()), self._settings()
        if not any(name.endswith(".warmup") for name in state):  # Format version 1 saved none.
            names, settings = [name for name in names if name not in settings], {}
        arrays = checked_arrays(state, dict.fromkeys(names, ((), FLOAT64)))
        check_settings(arrays, settings, "schedule")
        count, base_lr = (within(name, float(arrays[name])) for name in ("count", "base_lr"))
        return int(count), base_lr


class StepLR(Schedule):
    """Multiplies the rate by `gamma` after every `step_size` steps."""

    _setting_names = ("step_size", "gamma")

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, *, warmup: int = 0
    ) -> None:
        self.step_size, self.gamma = whole("step_size", step_size), within("gamma", gamma)
        super().__init__(optimizer, warmup)

    def rate(self, count: int) -> float:
        return self.base_lr * self.gamma ** (count // self.step_size)


class CosineAnnealingLR(Schedule):
    """Falls along half a cosine to `eta_min` in `T_max` steps, and stays there."""

    _setting_names = ("T_max", "eta_min")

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
