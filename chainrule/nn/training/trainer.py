"""One step of training, and how to undo it."""

import math
from contextlib import ExitStack
from typing import Any

import numpy as np

from ... import compiler
from ..._support.argument_checks import within
from ...autograd.modes import switch
from ...autograd.ops.operands import Result
from ..evaluation import on_batches
from ..inspection import layer_statistics
from ..module import Module
from ..optim.clipping import clip_grad_norm_, clipped, total_norm
from ..optim.optimizers import Optimizer
from ..optim.schedules import Schedule
from .checkpoint import Checkpoint
from .history import History, Loss
from .untrained import check_layers


class Diverged(Exception):
    """Numbers turned nan or infinite. The weights are back at the last finite ones."""


def _compiled(forward: Any, loss: Loss, optimizer: Optimizer, max_norm: float | None) -> Any:
    clip = None if max_norm is None else lambda gradients: clipped(gradients, max_norm)
    return compiler.compile(lambda x, y: loss(forward(x), y), optimizer=optimizer, transform=clip)


class Trainer:
    """Takes steps, records them in `history`, and keeps the last weights that were finite."""

    def __init__(
        self,
        model: Module,
        loss: Loss,
        optimizer: Optimizer,
        schedule: Schedule | None,
        max_norm: float | None,
        compile: bool,
    ) -> None:
        self.model, self.loss, self.optimizer, self.schedule = model, loss, optimizer, schedule
        self.max_norm = None if max_norm is None else within("max_norm", max_norm, ends="(]")
        self.forward, self.history = on_batches(model), History()
        self.compiled = _compiled(self.forward, loss, optimizer, self.max_norm) if compile else None
        self.nodes = list(dict.fromkeys([*model._state().values(), *optimizer.params]))
        #: After the latest step; before it; and when last found to be finite.
        self.latest = self.previous = self.finite = self._checkpoint()

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.nodes, self.optimizer, self.schedule)

    def descend(self, loss: Result) -> float:
        """One step of gradient descent."""
        self.optimizer.zero_grad()
        loss.backward()
        if self.max_norm is not None:
            clip_grad_norm_(self.optimizer.params, self.max_norm)
        self.optimizer.step()
        return float(loss.item())

    def _loss_on(self, x: Any, y: Any) -> Any:
        output = self.forward(x)
        loss = self.loss(output, y)
        if not self.history.step_loss:
            try:
                check_layers(output, loss, self.model, self.optimizer)
            except ValueError:
                self.latest.restore()  # The forward pass has moved the running statistics.
                raise
        return loss

    def step(self, x: Any, y: Any) -> float:
        if not self.compiled:
            return self._record(self.descend(self._loss_on(x, y)))
        if not self.history.step_loss:  # A compiled step leaves no graph to check.
            with ExitStack() as undo, switch(undo=undo):
                self._loss_on(x, y)
        return self._record(self.compiled(x, y))

    def watched_step(self, x: Any, y: Any, epoch: int) -> float:
        """A step that also records each layer's statistics, and how far each parameter moves."""
        loss = self._loss_on(x, y)
        self.history.statistics[epoch] = layer_statistics(loss, self.model)
        before = [(name, p, p._read()) for name, p in self.model.named_parameters()]
        value = self._record(self.descend(loss))
        with np.errstate(all="ignore"):
            self.history.update_ratios[epoch] = {
                name: total_norm([p._read() - old]) / total_norm([old])
                for name, p, old in before
                if p.requires_grad and np.any(old)
            }
        return value

    def _record(self, loss: float) -> float:
        if not math.isfinite(loss):
            self._stop_diverged(f"the loss became {loss} at step {len(self.history.step_loss) + 1}")
        self.previous, self.latest = self.latest, self._checkpoint()
        self.history.step_loss.append(loss)
        self.history.learning_rate.append(self.optimizer.lr)
        return loss

    def step_schedule(self) -> None:
        """Step the schedule, as a part of the latest step."""
        if self.schedule:
            self.schedule.step()
            self.latest.count, self.latest.lr = self.schedule.count, self.optimizer.lr

    def check_weights(self) -> None:
        """A weight can be nan or inf while the loss is finite, as after the very last step."""
        if self.latest.diverged_since(self.finite):
            self._stop_diverged(f"a weight became nan or inf by step {len(self.history.step_loss)}")
        self.finite = self.latest

    def interrupt(self) -> None:
        """Undo a step that was interrupted."""
        self._go_back(self.latest, self.previous)

    def _go_back(self, *checkpoints: Checkpoint) -> None:
        next((c for c in checkpoints if not c.diverged_since(self.finite)), self.finite).restore()

    def _stop_diverged(self, what: str) -> None:
        self._go_back(self.previous)
        raise Diverged(what)
