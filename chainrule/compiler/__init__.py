"""The compiler: trace a training step once, and replay it without Python's overhead.

Each of these imports only from those below it:

step      chooses a plan that fits the call, or makes a new one
plan      feeds a program with the parameters, and hands back its results
lower     runs the op table's rules on symbols, to turn a trace into a program
trace     runs the function, and writes down its ops
guards    find everything that the function can read, and notice when it changes
runtime   the numba interpreter that runs any program
"""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from ..autograd.node import Node
from ..autograd.parameters import leaves
from .eager import Optimizer, Transform
from .errors import CompileError

if TYPE_CHECKING:
    from .step import Step

__all__ = ["CompileError", "compile"]


class Model(Protocol):
    def parameters(self) -> Iterable[Node]: ...


def compile(
    loss_fn: Callable[..., Node | tuple[Node, object]],
    optimizer: Optimizer | None = None,
    *,
    params: Model | Node | Iterable[Node] | None = None,
    transform: Transform | None = None,
    has_aux: bool = False,
) -> "Step":
    """Turn a function that returns a loss into a fast training step.

    `step(*batch)` clears the parameters' gradients, runs forward and backward, updates them if it
    has an `optimizer`, and returns the loss as a float. Give `params` in place of an optimiser
    for the gradients alone. `transform` maps the list of gradients to another before the update,
    as clipping does; the gradients of all Values come as one vector, at the end of that list.
    With `has_aux`, the function returns `(loss, anything else)`, such as the state of an RNN, and
    the step returns `(float, the same in plain numbers)`.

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
    if optimizer is not None:
        _check_optimizer(optimizer)
    parameters = leaves(params if optimizer is None else optimizer.params)
    if find_spec("numba") is None:
        advice = 'cr.compile needs numba; install it with: pip install "chainrule[fast]"'
        raise ImportError(advice, name="numba")
    from .step import Step  # numba is slow to import.

    return Step(loss_fn, parameters, optimizer, transform, has_aux)


def _check_optimizer(optimizer: object) -> None:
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
