"""Losses: one set, for Tensors and for Values.

A loss takes predictions and then targets. On Tensors it is a few nodes. On Values, or lists of
them, the same formula is applied number by number, so the graph stays scalar and can be drawn.
`reduction` is "mean", "sum", or "none" for the separate losses.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._support.argument_checks import within
from ..autograd.api.functions import weighted_sum
from ..autograd.effects import require
from ..autograd.fast.tensor_ops import quick_cross_entropy
from ..autograd.node import Node
from ..autograd.ops import arrays, elementwise, learning
from ..autograd.ops.operands import Input, Shape, as_operand, dtype_of, shape_of
from ..autograd.ops.shapes import keep_axes, shaped
from ..autograd.tensor import Tensor
from .inputs import cast, holds_values


def mse(prediction: Any, target: Any, reduction: str = "mean") -> Any:
    """The mean squared error, (prediction − target)².

    Args:
        prediction: A Tensor, a Value or a list of Values.
        target: Numbers of the same shape.
        reduction: "mean", "sum", or "none" for the loss of each element. Every loss takes it.

    >>> nn.mse([cr.Value(1.0), cr.Value(4.0)], [1, 2]).data
    2.0
    """
    return _each(_squared_error, *_paired(prediction, target), reduction)


def half_squared_error(prediction: Any, target: Any, reduction: str = "mean") -> Any:
    """½(prediction − target)², whose slope is the error itself."""
    return _each(lambda p, t: 0.5 * _squared_error(p, t), *_paired(prediction, target), reduction)


def l1_loss(prediction: Any, target: Any, reduction: str = "mean") -> Any:
    """The mean absolute error, |prediction − target|."""
    return _each(lambda p, t: abs(p - t), *_paired(prediction, target), reduction)


def hinge(score: Any, target: Any, reduction: str = "mean") -> Any:
    """max(0, 1 − target·score), for targets of −1 and +1."""
    score, target = _paired(score, target)
    _check(target, lambda t: abs(t) == 1.0, "hinge takes targets of −1 and +1", "use 2 * y - 1")
    return _each(lambda s, t: elementwise.relu(1.0 - t * s), score, target, reduction)


def binary_cross_entropy(probability: Any, target: Any, reduction: str = "mean") -> Any:
    """−t·log(p) − (1 − t)·log(1 − p). It is infinite for a prediction that is sure and wrong."""
    probability, target = _paired(probability, target)
    _check(
        probability,
        lambda p: (p < 0.0) + (p > 1.0) == 0,  # A nan passes, and shows in the loss.
        "binary_cross_entropy takes probabilities in [0, 1]",
        "for raw scores use binary_cross_entropy_with_logits",
    )
    _check_probabilities(target)
    return _each(learning.binary_cross_entropy, probability, target, reduction)


def binary_cross_entropy_with_logits(logit: Any, target: Any, reduction: str = "mean") -> Any:
    """`binary_cross_entropy` of sigmoid(logit), accurate however large the logit is."""
    logit, target = _paired(logit, target)
    _check_probabilities(target)
    return _each(learning.binary_cross_entropy_with_logits, logit, target, reduction)


def cross_entropy(
    logits: Any,
    target: Any,
    reduction: str = "mean",
    label_smoothing: float | Node = 0.0,
    *,
    weight: Input | None = None,
    ignore_index: int = -100,
) -> Any:
    """−Σ target·log softmax(logits), for logits of shape (classes,) or (batch, classes, …).

    `target` holds one class index per example, or else probabilities in the shape of the logits.
    The softmax is inside the loss, so the model should end in a Linear layer, not in `Softmax`.
    With K classes, `label_smoothing` = Kε turns one-hot targets into 1 − (K − 1)ε and ε.

    `weight` holds a factor for each class. Examples of the class `ignore_index` are left out,
    whatever their logits hold. With class indices, the mean divides by the total weight of the
    examples that are left, as PyTorch's does; so it is nan if there are none.

    >>> nn.cross_entropy(cr.Tensor([[900.0, 0.0]]), [1]).item()
    900.0
    """
    is_plain = weight is None and type(label_smoothing) is float and not label_smoothing
    if is_plain and ignore_index < 0 and reduction in ("mean", "sum", "none"):
        loss = quick_cross_entropy(logits, target, reduction == "mean")
        if loss is not None:
            return loss.sum() if reduction == "sum" else loss
    logits, target = _operands(logits, target)
    shape = logits.shape
    axis = 1 if len(shape) > 1 else 0
    if not shape or shape[axis] < 2:
        raise ValueError(
            f"cross_entropy takes a logit for each of two or more classes, got shape {shape}; "
            "for a single score use binary_cross_entropy_with_logits"
        )
    _check_reduction(reduction, shape)
    if weight is not None:
        weight = _class_weights(weight, shape, axis, dtype_of([logits]))

    # For each example: 0 if it is ignored, and what it counts for in the mean. None is all ones.
    kept = counts = None
    if target.shape == shape:
        target = _distribution(target, axis, ignore_index)
    else:
        target, kept = _one_hot(target, shape, axis, ignore_index)
        counts = kept if weight is None else _product((target * weight).sum(axis), kept)
    if isinstance(label_smoothing, Node) or label_smoothing:
        smoothing = _smoothing(label_smoothing)
        target = target * (1.0 - smoothing) + smoothing / shape[axis]

    factors = kept
    if weight is not None:
        target, totals = _reweighted(_numbers(target), weight, axis)
        factors = _product(totals, kept)
    if counts is not None and reduction == "mean":
        factors, reduction = elementwise.divide(factors, counts.sum()), "sum"
    on_values = logits.dtype.hasobject or target.dtype.hasobject
    compute = _cross_entropy_of_values if on_values else _cross_entropy_of_arrays
    return compute(logits, target, axis, kept, factors, reduction)


def _cross_entropy_of_arrays(
    logits: Any, target: Any, axis: int, kept: Any, factors: Any, reduction: str
) -> Any:
    if factors is None:
        losses = learning.cross_entropy(logits, target, axis=axis, mean=reduction == "mean")
        return losses.sum() if reduction == "sum" else losses
    if kept is not None:  # A factor of 0 is not enough, since 0 × nan is nan.
        logits = elementwise.where(keep_axes(kept, logits.shape, axis), logits, 0.0)
    return _reduce(
        learning.cross_entropy(logits, target, axis=axis, mean=False) * factors, reduction
    )


def _cross_entropy_of_values(
    logits: Any, target: Any, axis: int, kept: Any, factors: Any, reduction: str
) -> Any:
    count, examples = logits.shape[axis], logits.shape[:axis] + logits.shape[axis + 1 :]
    rows, targets = (np.moveaxis(_cells(x), axis, -1).reshape(-1, count) for x in (logits, target))
    for row, keep in zip(rows, () if kept is None else _cells(kept).flat, strict=False):
        if isinstance(keep, Node) or not keep:
            row[:] = [elementwise.where(keep, logit, 0.0) for logit in row]
    terms = [learning.example_cross_entropy(*z, *t) for z, t in zip(rows, targets, strict=True)]
    if factors is not None:
        terms = list(map(elementwise.multiply, terms, _cells(factors).flat))
    return _reduce_scalars(terms, examples, reduction)


def _product(factors: Any, kept: Any) -> Any:
    return factors if kept is None else factors * kept


def _class_weights(weight: Input, shape: Shape, axis: int, dtype: Any) -> Any:
    """Checked, and shaped to broadcast against the logits."""
    weights = cast(weight, dtype)
    if weights.shape != (shape[axis],):
        raise ValueError(
            f"weight holds one number for each of the {shape[axis]} classes, got shape "
            f"{weights.shape}; to weigh examples, multiply the losses of reduction='none'"
        )
    _check(weights, lambda w: w >= 0.0, "class weights are 0 or more", "use 0 to leave a class out")
    return shaped(weights, (shape[axis], *[1] * (len(shape) - 2)))


def _reweighted(target: Any, weight: Any, axis: int) -> tuple[Any, Any]:
    """target·weight, as probabilities and their totals. So the slope is still softmax − target."""
    weighted = target * weight
    totals = weighted.sum(axis, keepdims=True)
    empty = elementwise.equal(totals, 0.0)
    return elementwise.where(empty, target, weighted / (totals + empty)), totals.sum(axis)


def _squared_error(prediction: Any, target: Any) -> Any:
    return elementwise.power(prediction - target, 2.0)


def _smoothing(amount: Any) -> Any:
    """A checked float; or a node, which stays in the graph and so can be learnt or compiled."""

    def error(number: Any) -> ValueError:
        return ValueError(f"label_smoothing must be a number in [0, 1]; got {number}")

    if not isinstance(amount, Node):
        return within("label_smoothing", amount, 0, 1, "[]")
    if shape_of(amount):
        raise error(f"shape {shape_of(amount)}")
    require(lambda x: (x >= 0.0) * (x <= 1.0), error, amount)
    return amount


def _distribution(target: Any, axis: int, ignore_index: int) -> Any:
    if ignore_index >= 0:
        raise ValueError(
            f"ignore_index needs class indices, but the targets have the logits' shape "
            f"{target.shape}, so they are probabilities"
        )
    _check_probabilities(target)
    _check(
        _numbers(target).sum(axis),
        lambda total: abs(total - 1.0) <= 0.02,  # Room for 0.33, 0.33, 0.33.
        f"targets in the logits' shape {target.shape} are probabilities, and must add up to 1",
        "for one score per example, or several true classes, use a binary cross-entropy",
    )
    return target


def _one_hot(target: Any, shape: Shape, axis: int, ignore_index: int) -> tuple[Any, Any]:
    """Class indices as probabilities; and 1 for each example to keep, or None to keep all."""
    examples = shape[:axis] + shape[axis + 1 :]
    if target.shape != examples:
        raise ValueError(
            f"for logits of shape {shape}, cross_entropy takes class indices of shape {examples} "
            f"or probabilities of shape {shape}; got {target.shape}"
        )
    target = _numbers(target)
    classes = _classes(shape[axis], len(shape), target.dtype)
    one_hot = ((target[:, None] if axis else target) == classes).astype(classes.dtype)
    # A compiled step gets nodes here, and must be ready for ignored examples in a later batch.
    plain = type(one_hot) is np.ndarray and not 0 <= ignore_index < shape[axis]
    if plain and one_hot.sum() == target.size:
        return one_hot, None
    kept = (target != ignore_index).astype(classes.dtype)
    require(_each_has_a_class, _stray_class, one_hot.sum(axis), kept, target, float(shape[axis]))
    return one_hot, kept


@lru_cache(maxsize=8)
def _classes(count: int, ndim: int, dtype: Any) -> Any:
    return np.arange(count, dtype=dtype).reshape(-1, *[1] * (ndim - 2))


def _each_has_a_class(matches: Any, kept: Any, target: Any, count: float) -> Any:
    return matches >= kept


def _stray_class(matches: Any, kept: Any, target: Any, count: float) -> ValueError:
    stray = np.asarray(target)[np.asarray(matches < kept)].flat[0]
    return ValueError(
        f"with {count:.0f} logits, a class is a whole number from 0 to {count - 1:.0f}; "
        f"got {stray:g}. To leave such examples out, pass their class as ignore_index"
    )


# Arguments. Values are kept in an array of objects, which gives them a shape and nothing more.


def _operands(prediction: Any, target: Any) -> tuple[Any, Any]:
    if type(prediction) is Tensor and type(target) is np.ndarray and target.dtype.kind in "iuf":
        return prediction, np.asarray(target, prediction.dtype)  # The usual case, at once.
    prediction = _operand(prediction)
    return prediction, _operand(target, dtype_of([prediction]))


def _operand(x: Any, dtype: Any = None) -> Any:
    x = list(x) if hasattr(x, "__next__") else x
    if not holds_values(x):
        return cast(x, dtype)
    cells = np.array(x, dtype=object)
    if any(isinstance(cell, list | tuple) for cell in cells.flat):
        raise ValueError("expected rows of equal length, got a ragged list of Values")
    return cells


def _cells(x: Any) -> Any:
    """Any operand as an array of single numbers and nodes."""
    if not isinstance(x, Node):
        return np.array(x, object)
    return np.fromiter(shaped(x, (-1,)), object).reshape(shape_of(x))


def _numbers(x: Any) -> Any:
    """Any operand as an array or a Tensor."""
    return cast(as_operand(x)) if x.dtype.hasobject else x


def _paired(prediction: Any, target: Any) -> tuple[Any, Any]:
    prediction, target = _operands(prediction, target)
    if prediction.shape != target.shape:
        raise ValueError(
            f"predictions of shape {prediction.shape} need targets of the same shape, got "
            f"{target.shape}; a loss does not broadcast, so reshape one of them"
        )
    return prediction, target


def _check(x: Any, holds: Callable[[Any], Any], expected: str, fix: str) -> None:
    def error(data: Any) -> ValueError:
        data = np.asarray(data)
        return ValueError(f"{expected}, got {float(data[~holds(data)].flat[0])}; {fix}")

    for part in x.flat if x.dtype.hasobject else [x]:
        require(holds, error, part)


def _check_probabilities(target: Any) -> None:
    _check(
        target,
        lambda t: (t >= 0.0) * (t <= 1.0),
        "targets must be probabilities in [0, 1]",
        "for labels of −1 and +1 use (y + 1) / 2",
    )


# Reductions


def _check_reduction(reduction: str, shape: Shape) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is 'mean', 'sum' or 'none'; got {reduction!r}")
    if reduction == "mean" and 0 in shape:
        raise ValueError(f"there is no mean loss of no examples: the shape is {shape}")


def _each(formula: Callable[[Any, Any], Any], prediction: Any, target: Any, reduction: str) -> Any:
    _check_reduction(reduction, prediction.shape)
    if prediction.dtype.hasobject or target.dtype.hasobject:
        terms = list(map(formula, _cells(prediction).flat, _cells(target).flat))
        return _reduce_scalars(terms, prediction.shape, reduction)
    return _reduce(formula(prediction, target), reduction)


def _reduce(losses: Any, reduction: str) -> Any:
    if reduction == "none":
        return losses
    return (arrays.mean if reduction == "mean" else arrays.total)(losses, axis=None, keepdims=False)


def _reduce_scalars(terms: Sequence[Any], shape: Shape, reduction: str) -> Any:
    if reduction == "none":
        return np.fromiter(terms, object).reshape(shape).tolist()
    if len(terms) == 1:
        return terms[0]
    return weighted_sum([1 / len(terms) if reduction == "mean" else 1.0] * len(terms), terms)
