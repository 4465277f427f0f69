"""How `np.exp(t)` and `np.sum(t)` come to record, and how anything else comes to raise."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from ..._support import trees
from ..ops import TABLE, elementwise, linalg, scientific
from ..ops.operands import Operand
from . import array_functions, functions, matrix_functions, rearranging

Function = Callable[..., Any]

#: By name, so that SciPy's ufuncs are known without importing SciPy.
UFUNCS: dict[str, Function] = {
    **{op.forward.__name__: op for op in TABLE.values() if isinstance(op.forward, np.ufunc)},
    "positive": elementwise.identity,
    "fabs": elementwise.absolute,
    "square": lambda x: elementwise.power(x, 2.0),
    "reciprocal": lambda x: elementwise.divide(1.0, x),
    "expit": elementwise.sigmoid,
    "ndtr": elementwise.normal_cdf,
    "erf": scientific.erf,
}
COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}

SAME_NAME = {
    array_functions: "sum mean prod max min var std cumsum astype reshape ravel transpose swapaxes "
    "squeeze expand_dims broadcast_to flip stack concatenate split pad dot outer einsum diag trace",
    rearranging: "take take_along_axis tile repeat roll moveaxis diff sort cumprod",
    matrix_functions: "tril triu tensordot",
}
FUNCTIONS: dict[Function, Function] = {
    **{
        getattr(np, name): getattr(module, name)
        for module, names in SAME_NAME.items()
        for name in names.split()
    },
    np.hstack: array_functions.hstack,
    np.vstack: array_functions.vstack,
    np.amax: array_functions.max,
    np.amin: array_functions.min,
    np.where: elementwise.where,
    np.clip: lambda a, a_min=None, a_max=None, *, min=None, max=None: functions.clip(
        a, min if a_min is None else a_min, max if a_max is None else a_max
    ),
    np.linalg.norm: array_functions.norm,
    np.linalg.matmul: linalg.matmul,
    np.linalg.solve: linalg.solve,
    np.linalg.inv: linalg.inv,
    np.linalg.det: linalg.det,
    np.linalg.cholesky: matrix_functions.cholesky,
    np.linalg.slogdet: matrix_functions.slogdet,
}
#: NumPy has `dtype` or `out` where these have `keepdims`, so only `axis` may come by position.
AXIS_THEN_KEYWORDS = {np.sum, np.mean, np.prod, np.max, np.min, np.amax, np.amin}

#: Their results are shapes, positions or truth values, which have no gradient to lose.
HARMLESS: set[Any] = {
    *(np.argmax, np.argmin, np.argsort, np.nonzero, np.count_nonzero, np.any, np.all),
    *(np.isnan, np.isinf, np.isfinite, np.isclose, np.allclose, np.array_equal),
}
SHAPE_ONLY: set[Any] = {np.shape, np.ndim, np.size, np.zeros_like, np.ones_like}


def array_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    if method == "__call__" and not keywords and (op := UFUNCS.get(ufunc.__name__)):
        return self._compare(op, *inputs) if ufunc in COMPARISONS else op(*inputs)
    package = "np" if getattr(np, ufunc.__name__, None) is ufunc else "scipy.special"
    name = f"{package}.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if any(isinstance(out, Operand) for out in keywords.get("out", ())) or method == "at":
        raise TypeError(f"{name} cannot write into a node; keep the result in a new variable")
    if keywords:
        name += " with " + ", ".join(f"{keyword}=" for keyword in keywords)
    if "out" in keywords:
        name += " (as in `array += node`; write `array = array + node`)"
    return _unrecorded(getattr(ufunc, method), name, ufunc in HARMLESS, inputs, keywords)


def array_function(self: Any, function: Function, types: Any, args: Any, keywords: Any) -> Any:
    name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
    if function in SHAPE_ONLY:
        blank = np.broadcast_to(np.zeros((), getattr(self, "dtype", float)), self.shape)
        return function(blank, *args[1:], **keywords)
    if function in FUNCTIONS:
        ours = FUNCTIONS[function]
        fits = len(args) <= 2 or function not in AXIS_THEN_KEYWORDS
        if fits and (not keywords or _accepts(ours, args, keywords)):
            return ours(*args, **keywords)
        name += " with these arguments" + "".join(f", {keyword}=" for keyword in keywords)
    return _unrecorded(function, name, function in HARMLESS, args, keywords)


def make_pandas_defer() -> None:
    """pandas hands `frame * node` to the node, as `__pandas_priority__` asks, but not `@`."""
    if hasattr(pandas := sys.modules.get("pandas"), "DataFrame"):
        _defer_products(pandas)


@cache
def _defer_products(pandas: Any) -> None:
    def deferring(dot: Function) -> Function:
        @wraps(dot)
        def method(self: Any, other: Any) -> Any:
            return linalg.matmul(self, other) if isinstance(other, Operand) else dot(self, other)

        return method

    for kind in (pandas.DataFrame, pandas.Series):
        kind.dot = deferring(kind.dot)  # Its `@` calls `dot`.


def _accepts(function: Function, args: Any, keywords: Any) -> bool:
    if keywords.keys() <= {"axis", "keepdims"}:  # The usual case; `signature` is slow.
        return True
    try:
        return "others" not in inspect.signature(function).bind(*args, **keywords).arguments
    except TypeError:
        return False


def _unrecorded(function: Function, name: str, harmless: bool, args: Any, keywords: Any) -> Any:
    """Run on the bare data, which a tracked node allows only if no gradient is lost."""

    def release(item: Any) -> Any:
        return item._release(name, harmless) if hasattr(item, "_release") else item

    args, keywords = trees.map_leaves(release, (args, keywords))
    return function(*args, **keywords)
