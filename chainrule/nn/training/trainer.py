"""One step of training, and the means to take it back."""

import math
from contextlib import ExitStack
from typing import Any

import numpy as np

from ... import compiler
from ...autograd.modes import switch
from ..checks import within
from ..clipping import clip_grad_norm_, clipped
from ..diagnosis import layer_statistics
from ..evaluation import on_batches
from ..module import Module
from ..optimizers import Optimizer
from .checkpoint import Checkpoint
from .history import History, Loss
from .untrained import check_layers


class Diverged(Exception):
    """Numbers turned nan or infinite. The weights are back at the last finite ones."""


def _compiled(forward: Any, loss: Loss, optimizer: Optimizer, max_norm: float | None) -> Any:
    clip = None if max_norm is None else lambda gradients: clipped(gradients, max_norm)
    return compiler.compile(lambda x, y: loss(forward(x), y), optimizer=optimizer, transform=clip)


class Trainer:
    """Takes steps, notes them in `history`, and keeps the last weights that were sound."""

    def __init__(
        self, model: Module, loss: Loss, optimizer: Optimizer, max_norm: float | None, compile: bool
    ) -> None:
        self.model, self.loss, self.optimizer = model, loss, optimizer
        self.max_norm = None if max_norm is None else within("max_norm", max_norm, ends="(]")
        self.forward, self.history = on_batches(model), History()
        self.compiled = _compiled(self.forward, loss, optimizer, self.max_norm) if compile else None
        self.nodes = list(dict.fromkeys([*model._state().values(), *optimizer.params]))
        #: After the latest step; before it; and when last found to be finite.
        self.latest = self.previous = self.sound = Checkpoint(self.nodes, optimizer)

    def descend(self, loss: Any) -> float:
        """One step of gradient descent."""
        self.optimizer.zero_grad()
        loss.backward()
        if self.max_norm is not None:
            clip_grad_norm_(self.optimizer.params, self.max_norm)
        self.optimizer.step()
        return float(loss.item())

    def _loss_on(self, x: Any, y: Any) -> Any:
        loss = self.loss(self.forward(x), y)
        if not self.history.step_loss:
            try:
                check_layers(loss, self.model, self.optimizer)
            except ValueError:
                self.latest.restore()  # The forward pass has moved the running statistics.
                raise
        return loss

    def step(self, x: Any, y: Any) -> float:
        if not self.compiled:
            return self._keep(self.descend(self._loss_on(x, y)))
        if not self.history.step_loss:  # A compiled step leaves no graph to check.
            with ExitStack() as undo, switch(undo=undo):
                self._loss_on(x, y)
        return self._keep(self.compiled(x, y))

    def watched_step(self, x: Any, y: Any, epoch: int) -> float:
        """A step that also records each layer's statistics, and how far each parameter moves."""
        loss = self._loss_on(x, y)
        self.history.statistics[epoch] = layer_statistics(loss, self.model)
        before = [(name, p, p.peek()) for name, p in self.model.named_parameters()]
        value = self._keep(self.descend(loss))
        with np.errstate(all="ignore"):
            self.history.update_ratios[epoch] = {
                name: float(np.linalg.norm(p.peek() - old) / np.linalg.norm(old))
                for name, p, old in before
                if p.requires_grad and np.any(old)
            }
        return value

    def _keep(self, loss: float) -> float:
        if not math.isfinite(loss):
            self._give_up(f"the loss became {loss} at step {len(self.history.step_loss) + 1}")
        self.previous, self.latest = self.latest, Checkpoint(self.nodes, self.optimizer)
        self.history.step_loss.append(loss)
        self.history.learning_rate.append(self.optimizer.lr)
        return loss

    def check_weights(self) -> None:
        """Weights can be spoiled while the loss is still finite, as by the very last step."""
        if self.latest.spoiled_since(self.sound):
            self._give_up(f"a weight became nan or inf by step {len(self.history.step_loss)}")
        self.sound = self.latest

    def interrupt(self) -> None:
        """Take back a step that was cut short."""
        self._go_back(self.latest, self.previous)

    def _go_back(self, *checkpoints: Checkpoint) -> None:
        next((c for c in checkpoints if not c.spoiled_since(self.sound)), self.sound).restore()

    def _give_up(self, what: str) -> None:
        self._go_back(self.previous)
        raise Diverged(what)
