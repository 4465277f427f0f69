"""Using a model without training it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._support.argument_checks import whole
from ..autograd.api.array_functions import concatenate
from ..autograd.effects import data_of
from ..autograd.graph import ancestors
from ..autograd.modes import no_grad, state, switch
from ..autograd.node import Node
from ..autograd.ops.operands import Array, Data, Input, as_operand, shape_of
from ..autograd.value import Value
from .columns import column_names, in_order, same_columns
from .inputs import in_derivative
from .module import Module
from .training_mode import temporary_modes


@contextmanager
def evaluating(model: Module) -> Iterator[None]:
    """`with nn.evaluating(model):` is eval mode for that block, and for this thread only."""
    with temporary_modes(model.modules()):
        model.eval()
        yield


@contextmanager
def in_training(model: Module) -> Iterator[None]:
    """Training mode. A layer that was put in eval mode on its own, to freeze it, stays so."""
    with temporary_modes(model.modules()):
        if not model.training:
            model.train()
        yield


def made_of_values(model: Module) -> bool:
    return {isinstance(parameter, Value) for parameter in model.parameters()} == {True}


def on_batches(model: Module) -> Callable[[Any], Any]:
    """The model as a function of a batch.

    One made of Values takes the examples one by one, unless it sets `takes_batches = True`.
    """
    if getattr(model, "takes_batches", False) or not made_of_values(model):
        return model
    return lambda x: [model(row) for row in (x.tolist() if isinstance(x, np.ndarray) else x)]


def numbers(x: Input) -> Array:
    """The data of nodes, lists of nodes or anything like an array. Do not write to it."""
    with no_grad():
        return np.asarray(data_of(as_operand(x)))


def predict(model: Module, x: Input, batch_size: int = 256) -> Data:
    """The model's outputs for the examples in `x`, as an array: in eval mode, with no graph.

    If `x` depends on a variable of `cr.grad` or another transform, it keeps the graph.
    """
    size, forward = whole("batch_size", batch_size), on_batches(model)
    tracked = in_derivative()
    convert = as_operand if tracked else numbers
    x = convert(in_order(x, model._expected_columns()))
    if not shape_of(x) or not len(x):
        raise ValueError(
            f"predict takes one or more examples, one in each row; got shape {shape_of(x)}"
        )
    with evaluating(model), switch(recording=tracked):
        parts = [convert(forward(x[i : i + size])) for i in range(0, len(x), size)]
    graph = ancestors(part for part in parts if isinstance(part, Node))
    if set(graph).intersection(state.variables):
        return concatenate(parts)
    return np.concatenate([numbers(part) for part in parts])


def accuracy(outputs: Input, targets: Input, threshold: float | None = None) -> float:
    """The share of examples whose largest output is at the target's class.

    With a `threshold` (0 for logits, 0.5 for probabilities) each output is a yes or a no
    instead, against targets of 0 and 1, or −1 and +1. An output of nan is always wrong.

    >>> nn.accuracy([[2.0, 1.0], [0.0, 3.0]], [0, 0])
    0.5
    """
    if same_columns(targets, columns := column_names(outputs)):
        targets = in_order(targets, columns)
    outputs, targets = numbers(outputs), numbers(targets)
    given, valid = f"got shapes {outputs.shape} and {targets.shape}", ~np.isnan(outputs)
    if not outputs.size:
        raise ValueError(f"there is no accuracy of no examples; {given}")
    if threshold is not None:
        if outputs.shape != targets.shape:
            raise ValueError(f"with a threshold, outputs and targets need one shape; {given}")
        return float(np.mean(((outputs >= threshold) == (targets > 0.5)) & valid))
    if outputs.ndim < 2 or outputs.shape[1] < 2:
        raise ValueError(
            f"expected an output per class; for one score use a binary loss in fit, "
            f"and threshold= in accuracy; {given}"
        )
    classes = targets.argmax(1) if targets.shape == outputs.shape else targets
    if classes.shape != outputs.shape[:1] + outputs.shape[2:]:
        raise ValueError(f"expected one class or one row of probabilities per example; {given}")
    if not np.isin(classes, np.arange(outputs.shape[1])).all():
        raise ValueError(f"classes must be whole numbers from 0 to {outputs.shape[1] - 1}")
    return float(np.mean((outputs.argmax(1) == classes) & valid.all(1)))
