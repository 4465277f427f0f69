"""chainrule: automatic differentiation that shows its work.

>>> import chainrule as cr
>>> x, w = cr.Value(2.0, label="x"), cr.Value(-0.5, label="w")
>>> (w * x + 1.5).tanh().backward()
>>> round(w.grad, 4)
1.5729
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# fmt: off
# isort: off
from ._support.stored_paths import store_as
from .autograd.anomaly import AnomalyError
from .autograd.api.array_functions import (
    broadcast_to, concatenate, cumsum, diag, dot, einsum, expand_dims, flip, log_softmax, logsumexp,
    max, mean, min, norm, outer, pad, prod, ravel, reshape, softmax, split, squeeze, stack, std,
    sum, swapaxes, trace, transpose, var,
)
from .autograd.api.functions import clip, elu, leaky_relu, weighted_sum
from .autograd.api.matrix_functions import cholesky, slogdet, tensordot, tril, triu
from .autograd.api.rearranging import (
    cumprod, diff, moveaxis, repeat, roll, sort, take, take_along_axis, tile,
)
from .autograd.api.spellings import missing_name as _missing_name
from .autograd.modes import detect_anomaly, no_grad
from .autograd.ops.custom import define_op
from .autograd.ops.elementwise import (
    absolute as abs, cos, exp, expm1, gelu, log, log1p, maximum, minimum, power, relu, sigmoid,
    sign, sin, softplus, sqrt, step, tan, tanh, where,
)
from .autograd.ops.linalg import det, inv, matmul, solve
from .autograd.ops.scientific import (
    arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, cosh, erf, exp2, hypot, log2, log10,
    logaddexp, sinh,
)
from .autograd.tensor import Tensor
from .autograd.value import Value

if TYPE_CHECKING:
    from .autograd.checking import GradientError, gradcheck
    from .autograd.explain.explanation import Explanation, explain
    from .autograd.transforms.derivatives import (
        grad, hessian, hvp, jacobian, jvp, value_and_grad, vjp,
    )
    from .autograd.watching import watch
    from .compiler import CompileError, compile

__version__ = "0.1.0"

__all__ = [
    "AnomalyError", "CompileError", "Explanation", "GradientError", "Tensor", "Value", "abs",
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "broadcast_to",
    "cholesky", "clip", "compile", "concatenate", "cos", "cosh", "cumprod", "cumsum", "define_op",
    "det", "detect_anomaly", "diag", "diff", "dot", "einsum", "elu", "erf", "exp", "exp2",
    "expand_dims", "explain", "expm1", "flip", "gelu", "grad", "gradcheck", "hessian", "hvp",
    "hypot", "inv", "jacobian", "jvp", "leaky_relu", "log", "log1p", "log2", "log10", "log_softmax",
    "logaddexp", "logsumexp", "matmul", "max", "maximum", "mean", "min", "minimum", "moveaxis",
    "no_grad", "norm", "outer", "pad", "power", "prod", "ravel", "relu", "repeat", "reshape",
    "roll", "sigmoid", "sign", "sin", "sinh", "slogdet", "softmax", "softplus", "solve", "sort",
    "split", "sqrt", "squeeze", "stack", "std", "step", "sum", "swapaxes", "take",
    "take_along_axis", "tan", "tanh", "tensordot", "tile", "trace", "transpose", "tril", "triu",
    "value_and_grad", "var", "vjp", "watch", "weighted_sum", "where",
]
# fmt: on

# A saved layer may hold one of these functions as its activation.
store_as(f"{__name__}.autograd", {name: f"api.{name}" for name in ("functions", "array_functions")})

#: The larger parts load on first use, which keeps `import chainrule` quick.
_PACKAGES = ["course", "exercises", "nn", "testing", "viz"]
_LATER = {
    "autograd.checking": "GradientError gradcheck",
    "autograd.explain.explanation": "Explanation explain",
    "autograd.transforms.derivatives": "grad hessian hvp jacobian jvp value_and_grad vjp",
    "autograd.watching": "watch",
    "compiler": "CompileError compile",
}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f".{name}", __name__)
    for module, names in _LATER.items():
        if name in names.split():
            return globals().setdefault(name, getattr(import_module(f".{module}", __name__), name))
    raise _missing_name(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
