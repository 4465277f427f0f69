"""The compiler: trace a training step once, and replay it without Python's overhead.

trial, tracing, stand_ins   run the function, and write down its ops
lowering, symbolic          run the op table's rules on symbols, to get instructions …
tensors, scalars, tape      … for arrays, and for Values
passes, program             drop dead code, fuse, share memory, and encode
machine, host               the numba interpreter that runs any program
observer, reach             find everything that the function can read …
libraries, objects          … by whose code it runs, and what kinds of object it holds
step, captured, settings    choose a program for which none of that has changed
arguments, plan             feed it, and hand back its results
"""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..autograd.parameters import leaves
from .errors import CompileError

if TYPE_CHECKING:
    from .step import Step

__all__ = ["CompileError", "compile"]


def compile(
    loss_fn: Callable[..., Any],
    optimizer: Any = None,
    *,
    params: Any = None,
    transform: Callable[[list[Any]], Sequence[Any]] | None = None,
) -> "Step":
    """Turn a function that returns a loss into a fast training step.

    `step(*batch)` clears the parameters' gradients, runs forward and backward, updates them if it
    has an `optimizer`, and returns the loss as a float. Give `params` in place of an optimiser
    for the gradients alone. `transform` maps the list of gradients to another before the update,
    as clipping does; the gradients of all Values come as one vector, at the end of that list.

    The result is that of the eager code, or else a `CompileError`.

    >>> w = cr.Value(3.0)
    >>> step = cr.compile(lambda x: (w * x - 1) ** 2, params=[w])
    >>> step(2.0), w.grad
    (25.0, 20.0)
    """
    if not callable(loss_fn):
        raise TypeError(
            f"compile takes a function that returns the loss, got {loss_fn!r:.60}; "
            "wrap the computation in a lambda"
        )
    if (optimizer is None) == (params is None):
        raise TypeError("compile takes either optimizer=, or params= for the gradients alone")
    parameters = leaves(params) if optimizer is None else _parameters_of(optimizer)
    if not parameters:
        raise ValueError("compile got no parameters; pass model.parameters()")
    if find_spec("numba") is None:
        raise ImportError('cr.compile needs numba; install it with: pip install "chainrule[fast]"')
    from .step import Step  # numba is slow to import.

    return Step(loss_fn, parameters, optimizer, transform)


def _parameters_of(optimizer: Any) -> list[Any]:
    if not all(hasattr(optimizer, name) for name in ("params", "lr", "state", "update")):
        raise TypeError(
            f"expected an optimiser such as nn.SGD, got {optimizer!r:.60}; "
            "for parameters write params=…"
        )
    if sum("step" in vars(holder) for holder in (optimizer, *type(optimizer).__mro__)) > 1:
        raise CompileError(
            f"{type(optimizer).__name__} has a step method of its own, which a compiled step would "
            "not run. Put the rule in update, or compile with params= and call step() yourself."
        )
    return list(optimizer.params)
