"""Trial runs of a function, which find out whether a program can replace it.

It runs three times: eagerly, and then twice under a tracer. All three must agree, and none may
have side effects. What a layer does to its buffers and generators is undone after each run.
"""

import copy
import inspect
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from numbers import Number
from typing import Any

import numpy as np

from ..._support import trees
from ...autograd.backward import gradients
from ...autograd.modes import switch
from ...autograd.node import Node
from ...autograd.ops.operands import Array
from ...autograd.transforms.run import with_aux
from ...autograd.value import Value
from ..errors import CompileError, error_at, not_repeatable
from ..guards.arguments import Arguments
from ..guards.observer import Observer
from .recording import Trace
from .stand_ins import StandInTrace, stand_in


class Trial:
    """Runs `function` on one call's arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Arguments,
        parameters: Sequence[Any],
        has_aux: bool,
    ) -> None:
        self.has_aux = has_aux
        self.function, self.arguments, self.parameters = function, arguments, parameters
        self.observer = Observer()
        loss = self._run_eagerly()
        if self.observer.refusal:  # Perhaps it reads a file only once, and keeps it in a cache.
            self.observer = Observer()
            loss = self._run_eagerly()
        if self.observer.refusal:
            raise self.observer.refusal
        self.eager_loss = loss.item()
        # Arguments are traced as stand-ins, so with any it is worth comparing gradients as well.
        has_data = arguments.arrays or arguments.numbers
        self.eager_gradients = self._gradients(loss) if has_data else None

    def _gradients(self, loss: Any) -> Array:
        """The gradients of all of the parameters, in one vector."""
        found = gradients(loss)
        return np.concatenate([np.ravel(found.get(p, np.zeros(p.size))) for p in self.parameters])

    @contextmanager
    def _sandbox(self, tracer: Trace | None) -> Iterator[None]:
        with ExitStack() as undo, switch(undo=undo, tracer=tracer):
            for parameter in self.parameters:
                undo.callback(parameter._set_grad, parameter._read_grad())
                parameter._clear_grad()
            yield
            if any(np.any(parameter._read_grad()) for parameter in self.parameters):
                raise CompileError(
                    "the function calls backward() or sets a .grad. It should only return the "
                    "loss: the step clears the gradients, runs backward and updates by itself."
                )

    def _run_eagerly(self) -> Any:
        """The eager run. Any error in it is the function's own, and is raised as it is."""
        copies: dict[int, tuple[Array, Array]] = {}

        def copied(item: Any, data: Any) -> Any:
            if not isinstance(item, np.ndarray):
                return item
            return copies.setdefault(id(item), (item, item.copy()))[1]

        args, keywords = self.arguments.rebuilt(copied)
        with self._sandbox(None):
            loss = self.observer.run(lambda: self.function(*args, **keywords))
        if self.has_aux:
            loss, aux = with_aux(loss)
            for item in trees.leaves(aux):
                if not isinstance(item, Node | Number | np.generic | str | None) and not (
                    isinstance(item, np.ndarray) and item.dtype != object
                ):
                    raise CompileError(
                        f"a step cannot return a {type(item).__name__} beside the loss; return "
                        "nodes, arrays and numbers, in tuples, lists and dicts"
                    )
        if not isinstance(loss, Node) or loss.size != 1 or not loss.requires_grad:  # type: ignore[attr-defined]
            raise CompileError(
                "the function must return the loss, as a Value or a one-element Tensor that "
                f"gradients can flow from, but it returned {loss!r:.80}. "
                "For a pair, pass has_aux=True"
            )
        if any(given.tobytes() != used.tobytes() for given, used in copies.values()):
            raise CompileError(
                "the function writes to an array that it is given; write x = x / 255, not x /= 255"
            )
        return loss

    def trace(self) -> Trace:
        """A traced run. Its inputs start with the arguments, and then the parameters."""
        trace = StandInTrace()
        names = _names(self.function)

        def traced(item: Any, data: Any) -> Any:
            if data is None:
                return item
            if isinstance(item, Node):
                node = type(item)(data, item.label, requires_grad=item.requires_grad)  # type: ignore[call-arg]
            else:
                node = stand_in(copy.copy(data), from_numpy=isinstance(item, np.generic))
            given = [place for place, x in enumerate(self.arguments.given[0]) if x is item]
            node.label = node.label or (names[given[0]] if given and given[0] < len(names) else "")
            trace.add_input(node)
            return node

        args, keywords = self.arguments.rebuilt(traced)
        for parameter in self.parameters:
            if isinstance(parameter, Value):  # A new float, so that writing back the same shows.
                parameter._set_data(parameter._read() * 1.0)
            trace.add_input(parameter)
        try:
            with self._sandbox(trace):
                loss = self.function(*args, **keywords)
                if self.has_aux:
                    loss, aux = loss
                    trace.note_aux(aux)
                trace.loss = trace.operand(loss)
        except CompileError:
            raise
        except Exception as error:
            raise trace.refusal or error_at(
                f"the function runs eagerly, but not on traced arguments ({error}). Prepare arrays "
                "before the call, or use ops that a Tensor has.",
                reversed(list(traceback.walk_tb(error.__traceback__))),
            ) from error
        self._verify(trace, loss)
        return trace

    def _verify(self, trace: Trace, loss: Any) -> None:
        if trace.refusal:
            raise trace.refusal
        if trace.overwrote_data():
            raise CompileError("the function writes to a node's .data; do that between the steps")
        tolerance = 1e-9 if all(e.dtype != np.float32 for e in trace.events) else 1e-4
        found = loss.item() if type(trace.loss) is int else math.inf
        if trace.met_nan:  # The numbers cannot be compared. Such a call runs eagerly anyway.
            self.eager_gradients = None
        elif not np.isclose(found, self.eager_loss, tolerance, tolerance**2, equal_nan=True):
            how = f"it returned {self.eager_loss:.10g}, and then {found:.10g} when traced"
            raise CompileError(not_repeatable(how))
        if self.eager_gradients is not None:
            expected, self.eager_gradients = self.eager_gradients, None  # One comparison is enough.
            slack = 100 * tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=tolerance)
            if not np.allclose(self._gradients(loss), expected, 0.0, slack, equal_nan=True):
                raise CompileError(not_repeatable("its gradients were different when traced"))
        if not trace.uses_any(self.parameters):
            raise CompileError(
                "the function uses none of the parameters, so nothing would learn. If the model "
                "was built again, make a new optimiser and compile again."
            )


def _names(function: Callable[..., Any]) -> list[str]:
    """The names of a function's parameters, for the listing."""
    code = getattr(function, "__code__", None)
    return list(code.co_varnames[inspect.ismethod(function) : code.co_argcount]) if code else []
