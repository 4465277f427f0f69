"""Switches that change how operations are recorded, for the current thread only."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol


class Tracer(Protocol):
    """What the compiler hangs on the engine, to watch one run of a function."""

    def saw(self, op: Any, operands: Any, options: Any, result: Any) -> None:
        """An op was applied to nodes, whether or not it was recorded for gradients."""

    def read(self, node: Any) -> None:
        """Python code took a node's data, and could be steered by it."""


class State(threading.local):
    recording = True
    #: Under `detect_anomaly`: the user's line that made each node, by the node's age.
    lines: dict[int, str] | None = None
    #: True inside a function that `grad`, `jvp` or one of their kin is differentiating.
    differentiating = False
    tracer: Tracer | None = None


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


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording a graph: `with cr.no_grad():`, or `@cr.no_grad()`."""
    with switch(recording=False):
        yield


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise `AnomalyError` at the first op that makes a nan or an infinity.

    It watches both passes, and names the op and your line. Also a decorator.
    """
    with switch(lines={} if state.lines is None else state.lines):
        yield
