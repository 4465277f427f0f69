"""Switches that change how operations are recorded, for the current thread only."""

import inspect
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

if TYPE_CHECKING:
    from .tracing import Tracer

Function = TypeVar("Function", bound=Callable[..., Any])


class State(threading.local):
    recording = True
    #: Under `detect_anomaly`: the user's line that made each node, by the node's time.
    lines: dict[int, str] | None = None
    #: True inside a function that `grad` or another transform is differentiating.
    differentiating = False
    #: The variables of those functions.
    variables: Sequence[Any] = ()
    #: The clock's reading when the outermost call of a module began. None outside any call.
    module_start: int | None = None
    #: True in a `no_grad` block that a module's `forward` has opened.
    no_grad_in_module = False
    tracer: "Tracer | None" = None
    #: During a trial run of a function: collects the steps that take its effects back.
    undo: ExitStack | None = None


state = State()

#: One entry per unusual mode, in any thread. Testing a list is far cheaper than reading
#: thread-local state, so ordinary operators pay nothing for modes that are off.
any_mode_on: list[None] = []


class switch:
    """Change fields of `state` for the length of a `with` block."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def __enter__(self) -> None:
        self.before = {name: getattr(state, name) for name in self.settings}
        vars(state).update(self.settings)
        self.unusual = not state.recording or state.lines is not None or state.tracer is not None
        if self.unusual:
            any_mode_on.append(None)

    def __exit__(self, *error: object) -> None:
        vars(state).update(self.before)
        if self.unusual:
            any_mode_on.pop()


class Mode:
    """A switch for users: it works in a `with` statement, and as a decorator."""

    def __init__(self, enter: Callable[[], AbstractContextManager[None]]) -> None:
        self.enter = enter
        self.entered: list[AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        self.entered.append(self.enter())
        self.entered[-1].__enter__()

    def __exit__(self, *error: Any) -> None:
        self.entered.pop().__exit__(None, None, None)

    def __call__(self, function: Function) -> Function:
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "this decorator cannot follow an async function; use a `with` block between awaits"
            )

        def call(*args: Any, **keywords: Any) -> Any:
            with self.enter():
                return function(*args, **keywords)

        def generate(*args: Any, **keywords: Any) -> Generator[Any, Any, Any]:
            """The mode is on while the generator runs, and off while it waits at a `yield`."""
            generator = function(*args, **keywords)
            resume, message = generator.send, None
            while True:
                try:
                    with self.enter():
                        item = resume(message)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, message = generator.send, (yield item)
                except BaseException as error:
                    resume, message = generator.throw, error

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(Function, wraps(function)(wrapper))


@overload
def no_grad() -> Mode: ...
@overload
def no_grad(function: Function) -> Function: ...
def no_grad(function: Any = None) -> Any:
    """Compute without recording a graph: `with cr.no_grad():`, or `@cr.no_grad()`."""
    mode = Mode(lambda: switch(recording=False, no_grad_in_module=state.module_start is not None))
    return mode if function is None else mode(function)


def detect_anomaly() -> Mode:
    """Raise `AnomalyError` at the first op that makes a nan or an infinity.

    It watches both passes, and names the op and your line. Also a decorator.
    """
    lines: dict[int, str] = {}
    return Mode(lambda: switch(lines=lines if state.lines is None else state.lines))
