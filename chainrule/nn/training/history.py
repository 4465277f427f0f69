"""What `fit` measures during training."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...autograd.modes import no_grad
from ...autograd.ops.operands import Array, Input, Shape
from ...autograd.tensor import Tensor
from ...autograd.value import Value
from .. import losses
from ..columns import column_names, in_order, same_columns
from ..data.rows import aligned
from ..evaluation import accuracy, numbers, on_batches, predict
from ..module import Module

Loss = Callable[[Any, Any], Any]
Examples = tuple[Array, Array]
#: The names of the columns of x and of y, where they are known.
Columns = tuple[list[str] | None, list[str] | None]

#: Where a single output turns from no to yes, for the losses that take one.
THRESHOLDS: dict[Any, float] = {
    losses.binary_cross_entropy: 0.5,
    losses.binary_cross_entropy_with_logits: 0.0,
    losses.hinge: 0.0,
}
#: Training accuracy is measured on a fixed sample of at most this many examples.
SAMPLE = 1000


@dataclass(repr=False)
class History:
    """A record of training. Epochs and steps count from 1. What was not measured is empty."""

    #: Per epoch: the mean loss over its batches, as they were trained on.
    loss: list[float] = field(default_factory=list)
    #: Per epoch, for a classifier: in eval mode, on up to 1,000 of the training examples.
    accuracy: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    #: Per step.
    step_loss: list[float] = field(default_factory=list)
    learning_rate: list[float] = field(default_factory=list)
    #: By epoch: the `state_dict` after it. 0 is the start.
    snapshots: dict[int, dict[str, Array]] = field(default_factory=dict)
    #: By epoch, at its first step: each layer's activations and gradients.
    statistics: dict[int, list[Any]] = field(default_factory=dict)
    #: By epoch, at its first step: ‖change‖/‖parameter‖ for each parameter that is not 0.
    update_ratios: dict[int, dict[str, float]] = field(default_factory=dict)
    #: Why training ended before its last epoch, if it did.
    stopped: str | None = None
    #: The epoch with the lowest validation loss.
    best_epoch: int | None = None

    def add_epoch(self, **scores: float) -> None:
        for name, score in scores.items():
            getattr(self, name).append(score)
        lowest = self.validation_loss[self.best_epoch - 1] if self.best_epoch else math.inf
        if scores.get("validation_loss", math.inf) < lowest:
            self.best_epoch = len(self.loss)

    def latest(self) -> dict[str, float]:
        """The scores of the last whole epoch."""
        names = ("loss", "accuracy", "validation_loss", "validation_accuracy")
        return {name: getattr(self, name)[-1] for name in names if getattr(self, name)}

    def __repr__(self) -> str:
        parts = [f"epochs={len(self.loss)}", *(f"{k}={x:.4g}" for k, x in self.latest().items())]
        parts += [f"stopped={self.stopped!r}"] if self.stopped else []
        return f"History({', '.join(parts)})"


def training_columns(model: Module, x: Input, y: Input) -> Columns:
    """The columns that the model knows from an earlier fit, or else those of this data."""
    inputs = model._expected_columns() or column_names(x)
    # A model may be trained again on other targets, and one target has no order to get wrong.
    targets = model.target_columns
    if column_names(y) and not same_columns(y, targets):
        targets = column_names(y)
    return inputs, targets if targets and len(targets) > 1 else None


def checked(examples: Any, what: str, columns: Columns) -> Examples:
    """A pair of inputs and targets, as arrays of finite numbers in the order of `columns`."""
    if not isinstance(examples, tuple | list) or len(examples) != 2:
        raise TypeError(
            f"{what} data is a pair (x, y), got {examples!r:.40}; see nn.data.train_test_split"
        )
    x, y = map(numbers, aligned(tuple(map(in_order, examples, columns))))
    for name, array in ("x", x), ("y", y):
        if not (finite := np.isfinite(array)).all():
            row = finite.reshape(len(array), -1).all(1).argmin()
            raise ValueError(f"row {row} of the {what} {name} holds nan or inf; fill it or drop it")
    return x, y


def _are_classes(y: Array, outputs: Shape) -> bool:
    """Whether each target is an integer that picks one of several outputs."""
    picks = y.dtype.kind in "iu" and len(outputs) == y.ndim + 1 and outputs[1] > 1
    return bool(picks and y.min() >= 0 and y.max() < outputs[1])


class Evaluator:
    """Scores a model after each epoch, in eval mode and with no graph."""

    def __init__(
        self, model: Module, loss: Loss, training: Examples, validation: Examples | None
    ) -> None:
        self.model, self.loss, self.takes_batches = model, loss, on_batches(model) is model
        if not callable(loss):
            raise TypeError(f"loss must be a function such as nn.mse, got {loss!r:.60}")
        self.validation = validation
        x, y = training
        known = getattr(loss, "func", loss)  # `func` is what a functools.partial wraps.
        self.threshold = THRESHOLDS.get(known)
        self.classifies = (
            known is losses.cross_entropy
            or self.threshold is not None
            or _are_classes(y, predict(model, x[:1]).shape)
        )
        chosen = np.random.default_rng(0).permutation(len(x))[:SAMPLE]
        self.sample = x[chosen], y[chosen]
        # A wrong shape or label should raise an error now, and not after a whole epoch.
        for inputs, targets in filter(None, [training, self.validation]):
            flat = targets.reshape(len(targets), -1)
            rows = [flat.min(1).argmin(), flat.max(1).argmax()]
            try:
                self._validate(inputs[rows], targets[rows])
            except ValueError as error:
                raise ValueError(
                    f"x of shape {inputs.shape} and y of shape {targets.shape} do not fit this "
                    f"model and loss. Tried on two of the examples: {error}"
                ) from error

    def _as_nodes(self, outputs: Array) -> Any:
        """The outputs in the form that the loss gets in training."""
        if self.takes_batches:
            return Tensor(outputs)
        return np.vectorize(Value, [object])(outputs).tolist()

    @no_grad()
    def _validate(self, x: Array, y: Array) -> dict[str, float]:
        outputs = predict(self.model, x)
        loss = numbers(self.loss(self._as_nodes(outputs), y))
        if loss.size != 1:
            raise ValueError(f"a loss must be one number, got shape {loss.shape}; take its mean")
        scores = {"validation_loss": loss.item()}
        if self.classifies:
            scores["validation_accuracy"] = accuracy(outputs, y, self.threshold)
        return scores

    def scores(self) -> dict[str, float]:
        scores = self._validate(*self.validation) if self.validation else {}
        if self.classifies:
            x, y = self.sample
            scores["accuracy"] = accuracy(predict(self.model, x), y, self.threshold)
        return scores
