"""Switches that change how operations are recorded, for the current thread only."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    from contextlib import _GeneratorContextManager

Function = TypeVar("Function", bound=Callable[..., Any])


class Tracer:
    """Watches one run of a function, as the compiler does. Override the hooks that you need."""

    def saw(self, op: Any, operands: Any, options: Any, result: Any) -> None:
        """An op was applied to nodes, whether or not it was recorded for gradients."""

    def read(self, node: Any) -> None:
        """Python code took a node's data, and could be steered by it."""

    def compare(self, op: Any, left: Any, right: Any) -> Any:
        """The result of `left < right` and its kin: a node, so that `saw` is told of it."""
        return op(left, right)

    def required(self, holds: Any, error: Any, operands: Any) -> None:
        """An input check passed; see `effects.require`."""

    def drew(self, generator: Any, result: Any) -> None:
        """`result` holds fresh random numbers; see `effects.uniform`."""

    def assigned(self, buffer: Any, value: Any) -> None:
        """A buffer took a new value; see `effects.assign`."""

    def pick(self, x: Any, key: tuple[Any, ...]) -> Any:
        """`x[key]`, if the key holds something that only this tracer understands; else None."""

    def released(self, item: Any) -> Any:
        """What `grad` and its kin should return, where they would give plain numbers."""
        return item


class State(threading.local):
    recording = True
    #: Under `detect_anomaly`: the user's line that made each node, by the node's age.
    lines: dict[int, str] | None = None
    #: True inside a function that `grad`, `jvp` or one of their kin is differentiating.
    differentiating = False
    tracer: Tracer | None = None
    #: During a trial run of a function: collects the steps that take its effects back.
    undo: ExitStack | None = None


state = State()

#: One entry per unusual mode, in any thread. Testing a list is far cheaper than reading
#: thread-local state, so ordinary operators pay nothing for modes that are off.
switched: list[None] = []


@contextmanager
def switch(**settings: Any) -> Iterator[None]:
    """Change fields of `state` for the length of a `with` block."""
    before = {name: getattr(state, name) for name in settings}
    vars(state).update(settings)
    unusual = not state.recording or state.lines is not None or state.tracer is not None
    if unusual:
        switched.append(None)
    try:
        yield
    finally:
        vars(state).update(before)
        if unusual:
            switched.pop()


@overload
def no_grad() -> "_GeneratorContextManager[None]": ...
@overload
def no_grad(function: Function) -> Function: ...
def no_grad(function: Any = None) -> Any:
    """Compute without recording a graph: `with cr.no_grad():`, or `@cr.no_grad()`."""
    mode = switch(recording=False)
    return mode if function is None else mode(function)


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise `AnomalyError` at the first op that makes a nan or an infinity.

    It watches both passes, and names the op and your line. Also a decorator.
    """
    with switch(lines={} if state.lines is None else state.lines):
        yield
