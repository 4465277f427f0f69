"""The training loop: epochs of minibatches. The step itself is `Trainer.descend`."""

import warnings
from collections.abc import Callable
from typing import Any

from ..._support.argument_checks import whole
from ...autograd.ops.operands import Input
from ..data import batches
from ..evaluation import in_training
from ..inputs import in_derivative
from ..layers.regularisers import BatchNorm
from ..losses import cross_entropy
from ..module import Module
from ..optim.optimizers import Adam, Optimizer
from ..optim.schedules import Schedule, check_rate
from ..randomness import Rng
from .history import Evaluator, History, Loss, checked, training_columns
from .trainer import Diverged, Trainer
from .untrained import check_data, check_optimizer


def fit(
    model: Module,
    x: Input,
    y: Input,
    loss: Loss = cross_entropy,
    optimizer: Optimizer | None = None,
    *,
    epochs: int = 10,
    batch_size: int | None = 32,
    validation: tuple[Any, Any] | None = None,
    patience: int | None = None,
    schedule: Schedule | None = None,
    schedule_every: str = "epoch",
    max_norm: float | None = None,
    augment: Callable[[Any, Any], tuple[Any, Any]] | None = None,
    statistics: bool | int = False,
    snapshots: bool | int = False,
    compile: bool = False,
    progress: bool = True,
    rng: Rng = None,
) -> History:
    """Train `model` on shuffled minibatches, and return the `History`.

    A loss that turns nan or infinite stops it at the last finite weights, and Ctrl-C at the last
    whole step. Either way it warns, says why in `history.stopped`, and returns the history.

    Args:
        model: Any Module, of Tensors or of Values.
        x: The inputs, with an example in each row: an array, a list or a data frame.
        y: The targets, in the same order.
        loss: A function of the model's output and the targets.
        optimizer: By default, Adam on all of the model's parameters.
        epochs: How many times to go through the examples.
        batch_size: Examples in each step. None takes all of them.
        validation: `(x, y)`, scored after each epoch.
        patience: Stop after this many epochs with no lower validation loss. However training ends,
            the best weights are put back.
        schedule: A schedule for the learning rate.
        schedule_every: When to step the schedule: after every "epoch" or "step".
        max_norm: Clip the gradient to this norm.
        augment: A function from a batch `(x, y)` to a changed one.
        statistics: Record layer statistics: every epoch for True, or every n-th for a number.
        snapshots: Record the weights, in the same way.
        compile: Run the steps through `cr.compile`, with the same results.
        progress: False hides the progress bar.
        rng: A seed or a NumPy generator for the shuffling.

    >>> nn.seed(0)
    >>> model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    >>> history = nn.fit(model, *nn.data.circles(), epochs=100, progress=False)
    >>> history.loss[-1] < history.loss[0]
    True
    """
    from tqdm import tqdm

    optimizer = optimizer or (schedule.optimizer if schedule else Adam(model.parameters()))
    _check_settings(optimizer, schedule, schedule_every, patience, validation)
    check_optimizer(model, optimizer)
    check_rate(optimizer, schedule)
    columns = training_columns(model, x, y)
    examples = checked((x, y), "training", columns)
    validation = None if validation is None else checked(validation, "validation", columns)
    check_data(x, y, model, optimizer)
    x, y = examples
    epoch_of_batches = _batches(model, x, y, batch_size, rng)
    statistics_epochs = _every("statistics", statistics, epochs)
    snapshot_epochs = _every("snapshots", snapshots, epochs)
    trainer = Trainer(model, loss, optimizer, schedule, max_norm, compile)
    evaluator = Evaluator(model, loss, (x, y), validation)
    if any(columns):
        model.input_columns, model.target_columns = columns
    history = trainer.history
    #: By epoch, the state after it. Only the best and the latest are kept.
    checkpoints = {0: trainer.latest} if patience else {}
    if snapshots:
        history.snapshots[0] = model.state_dict()

    def train(epoch: int) -> float:
        """One pass over the data. It returns the mean loss."""
        total = seen = 0.0
        for batch in epoch_of_batches:
            inputs, targets = augment(*batch) if augment else batch
            if not seen and epoch in statistics_epochs:
                value = trainer.watched_step(inputs, targets, epoch)
            else:
                value = trainer.step(inputs, targets)
            total, seen = total + value * len(inputs), seen + len(inputs)
            if schedule_every == "step":
                trainer.step_schedule()
            bar.update()
        trainer.check_weights()
        if schedule_every == "epoch":
            trainer.step_schedule()
        return total / seen

    bar = tqdm(total=epochs * len(epoch_of_batches), unit="step", disable=not progress)
    with in_training(model), bar:
        try:
            for epoch in range(1, epochs + 1):
                mean_loss = train(epoch)
                if patience:
                    best = history.best_epoch or 0
                    checkpoints = {best: checkpoints[best], epoch: trainer.latest}
                history.add_epoch(loss=mean_loss, **evaluator.scores())
                if epoch in snapshot_epochs:
                    history.snapshots[epoch] = model.state_dict()
                bar.set_postfix(history.latest(), refresh=False)
                if patience and epoch - (history.best_epoch or 0) >= patience and epoch < epochs:
                    history.stopped = f"no lower validation loss for {patience} epoch(s)"
                    break
        except Diverged as cause:
            history.stopped = f"{cause}, in epoch {epoch}"
            if patience:  # Before any epoch has been scored, the start is the best that is known.
                checkpoints[history.best_epoch or 0].restore()
            warnings.warn(
                f"fit stopped: {history.stopped}. The {'best' if patience else 'last finite'} "
                "weights are in place. Try a lower learning rate, or max_norm=",
                stacklevel=2,
            )
        except KeyboardInterrupt:
            trainer.interrupt()
            history.stopped = f"interrupted after step {len(history.step_loss)}"
            warnings.warn(f"fit was {history.stopped}", stacklevel=2)
        finally:
            if patience and history.best_epoch:
                checkpoints[history.best_epoch].restore()
    return history


def _check_settings(
    optimizer: Any, schedule: Any, schedule_every: str, patience: Any, validation: Any
) -> None:
    if in_derivative():
        raise TypeError("no gradient can pass through fit; train before you take the derivative")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"expected an optimiser such as nn.SGD(model.parameters(), 0.1), got {optimizer!r:.60}"
        )
    if schedule and schedule.optimizer is not optimizer:
        raise ValueError("the schedule was built on another optimiser than the one given")
    if schedule_every not in ("epoch", "step"):
        raise ValueError(f"schedule_every is 'epoch' or 'step'; got {schedule_every!r}")
    if patience is not None and whole("patience", patience) and validation is None:
        raise ValueError("patience watches the validation loss, so it needs validation=(x, y)")


def _batches(model: Module, x: Any, y: Any, batch_size: int | None, rng: Rng) -> Any:
    size = len(x) if batch_size is None else whole("batch_size", batch_size)
    # Batch norm cannot train on one example. Shuffling leaves out a different one each epoch.
    one_left = len(x) > size and len(x) % size == 1
    drop_last = one_left and any(isinstance(layer, BatchNorm) for layer in model.modules())
    return batches(x, y, size=size, drop_last=drop_last, rng=rng)


def _every(name: str, period: bool | int, epochs: int) -> set[int]:
    """The epochs to record: the first, every n-th, and the last."""
    last = whole("epochs", epochs)
    period = whole(name, int(period) if type(period) is bool else period, least=0)
    return {1, *range(period, last, period), last} if period else set()
