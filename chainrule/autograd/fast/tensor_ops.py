"""Recording an op on Tensors in one or two calls, where the plain way takes six.

These shortcuts take the usual case: arrays of one dtype, with no mode on but `no_grad`. All
else, and every error, is left to the plain methods. The nodes are the same either way, but these
have `_rule_options`: the keywords with which `array_sweep` may call their rules directly.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from ..modes import any_mode_on, state
from ..node import History, Node, clock
from ..ops import Affine, Elementwise, Linear, Op, Reduction, arrays, learning, linalg
from ..ops.kinds import IEEE
from ..ops.operands import NO_OPTIONS, Options
from .array_sweep import LARGE
from .class_loss import class_loss
from .compact_values import OPERATORS
from .shared_work import SHARING

Class = TypeVar("Class", bound=type[Node])
Method = Callable[[Any, Any], Any]

new, new_tuple, quiet = object.__new__, tuple.__new__, IEEE.copy

#: The class that `with_shortcuts` was given.
Tensor: Any = None


def with_shortcuts(plain: Class) -> Class:
    """Put the shortcuts in front of the class's own methods."""
    global Tensor
    Tensor = plain
    Tensor._apply = staticmethod(_any_op(Tensor._apply))
    Tensor._unary = _unary
    for name, op in (OPERATORS | {"matmul": linalg.matmul}).items():
        setattr(Tensor, f"__{name}__", _operator(op, getattr(plain, f"__{name}__")))
        if op is not linalg.matmul:
            setattr(Tensor, f"__r{name}__", _reflected(op, getattr(plain, f"__r{name}__")))
    return plain


def _record(op: Op, operands: Any, seen: Any, data: Any, options: Options) -> Any:
    """`Node._record` and `Tensor._start` together."""
    node = new(Tensor)
    node._data = data = data if type(data) is ndarray else np.asarray(data)
    node.op = op
    node._saved = new_tuple(History, (operands, seen, data, options))
    node._time = node._unfrozen_at = next(clock)
    node._rule_options = options
    node._grad = node._calls = None
    node._frozen = node._exposed = node._grad_exposed = False
    return node


def _any_op(plain: Callable[..., Any]) -> Callable[..., Any]:
    def apply(op: Op, operands: Sequence[Any], options: Options) -> Any:
        recording, x = True, operands[0]
        if op is arrays.astype:
            return plain(op, operands, options)
        if any_mode_on:
            recording = state.recording
            if recording or state.tracer or state.lines is not None:  # It is not just `no_grad`.
                return plain(op, operands, options)
        elif len(operands) == 1 and type(x) is Tensor and not (x._frozen or x._exposed):
            one = (x._data,)
            if type(op) is Linear and op.rules:  # It keeps the dtype, and has nothing to share.
                return _record(op, operands, one, op.on_arrays(one, options), options)
            return _compute(op, operands, one, options, x._data.dtype, op.on_arrays)
        seen: list[Any] = []
        dtype, tracked, has_float, writable = None, False, False, 0
        for operand in operands:
            if type(operand) is Tensor:
                value = operand._data
                tracked = tracked or not operand._frozen
                if operand._exposed:
                    writable += 1 + value.size
            elif type(operand) is ndarray:
                value, writable = operand, writable + 1 + operand.size
            elif type(operand) is float:
                seen.append(operand)
                has_float = True
                continue
            else:
                return plain(op, operands, options)
            if value.dtype is not dtype:
                if dtype is not None:
                    return plain(op, operands, options)
                dtype = value.dtype
            seen.append(value)
        compute = op.evaluate if has_float else op.on_arrays
        if not (tracked and recording):
            if dtype is None or (writable and type(op) is not Affine):  # It may give a view.
                return plain(op, operands, options)
            return Tensor._make(np.asarray(compute(seen, options), dtype))
        if writable > LARGE and type(op) is Linear:
            return plain(op, operands, options)

        if writable:  # With copies from the start, the result cannot share a user's memory.
            operands = list(operands)
            for position, operand in enumerate(operands):
                if type(operand) is ndarray:
                    operands[position] = seen[position] = operand.copy("K")
                elif type(operand) is Tensor and operand._exposed:
                    seen[position] = operand._data.copy("K")
        return _compute(op, operands, seen, options, dtype, compute)

    return apply


def _compute(op: Op, operands: Any, seen: Any, options: Options, dtype: Any, compute: Any) -> Any:
    rule_options: Options | None = options
    if op in SHARING:
        try:
            data, rule_options = quiet().run(SHARING[op], *seen, **options)
        except ValueError:
            data = compute(seen, options)  # It says which shapes do not fit.
    else:
        data = compute(seen, options)
        if not op.rules or type(op) is Reduction:  # These have their own way to pull.
            rule_options = None
    if type(data) is not ndarray or data.dtype is not dtype:
        data = np.asarray(data, dtype)
    node = _record(op, operands, seen, data, options)
    node._rule_options = rule_options
    return node


def _unary(x: Any, op: Elementwise) -> Any:
    """The method behind `x.exp()`."""
    if any_mode_on or type(x) is not Tensor or x._frozen or x._exposed or op in SHARING:
        return x._apply(op, (x,), NO_OPTIONS)
    a = x._data
    data = quiet().run(op.kernel, a)
    if type(data) is not ndarray or data.dtype is not a.dtype:
        data = np.asarray(data, a.dtype)
    return _record(op, (x,), (a,), data, NO_OPTIONS)


def _operator(op: Op, plain: Method) -> Method:
    """The method for `a + b`."""
    takes_numbers = isinstance(op, Elementwise)

    @wraps(plain)
    def method(left: Any, right: Any) -> Any:
        if any_mode_on or type(left) is not Tensor:
            return plain(left, right)
        a = left._data.copy("K") if left._exposed else left._data
        if type(right) is Tensor:
            b = right._data.copy("K") if right._exposed else right._data
            if a.dtype is not b.dtype or (left._frozen and right._frozen):
                return plain(left, right)
        elif takes_numbers and isinstance(right, (float, int)) and not left._frozen:
            b = right = float(right)
        elif type(right) is ndarray and a.dtype is right.dtype and not left._frozen:
            b = right = right.copy("K")
        else:
            return plain(left, right)
        try:
            return _record(op, (left, right), (a, b), quiet().run(op.kernel, a, b), NO_OPTIONS)
        except ValueError:
            pass
        return plain(left, right)  # It says which shapes do not fit.

    return method


def _reflected(op: Op, plain: Method) -> Method:
    """The method for `2 + b`."""

    @wraps(plain)
    def method(right: Any, left: Any) -> Any:
        if any_mode_on or type(right) is not Tensor or right._exposed or right._frozen:
            return plain(right, left)
        if not isinstance(left, (float, int)):
            return plain(right, left)
        a, b = float(left), right._data
        return _record(op, (a, right), (a, b), quiet().run(op.kernel, a, b), NO_OPTIONS)

    return method


def quick_linear(x: Any, weight: Any, bias: Any) -> Any:
    """The `linear` node for a Tensor or an array, and two trainable Tensors; or else None."""
    if any_mode_on or type(weight) is not Tensor or type(bias) is not Tensor or weight._frozen:
        return None
    w = weight._data.copy("K") if weight._exposed else weight._data
    b = bias._data.copy("K") if bias._exposed else bias._data
    if type(x) is Tensor and not x._exposed:
        a = x._data
    elif type(x) is ndarray and x.dtype is w.dtype:
        a = x = x.copy("K")
    else:
        return None
    if not a.dtype is w.dtype is b.dtype:
        return None
    try:
        data = quiet().run(learning.linear.kernel, a, w, b)
    except ValueError:
        return None
    return _record(learning.linear, (x, weight, bias), (a, w, b), data, NO_OPTIONS)


def quick_cross_entropy(logits: Any, classes: Any, mean: bool) -> Any:
    """The `cross_entropy` node for a matrix of logits and an array of classes; or else None."""
    if any_mode_on or type(logits) is not Tensor or logits._frozen or logits._exposed:
        return None
    z = logits._data
    if type(classes) is not ndarray or classes.dtype.kind != "i" or z.ndim != 2:
        return None
    if classes.shape != (len(z),) or not len(z) or z.shape[1] < 2:
        return None
    if not (found := quiet().run(class_loss, z, classes, mean)):
        return None
    data, one_hot, rule_options = found
    options = {"axis": 1, "mean": mean}
    node = _record(learning.cross_entropy, (logits, one_hot), (z, one_hot), data, options)
    node._rule_options = rule_options
    return node
