"""`watch`: noting the user's own functions and variable names on the graph.

Python calls a *trace function* whenever a function starts. Ours asks to hear of the end too, but
only for the user's functions, so an op costs one more call and no more.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FrameType
from typing import Any, overload

from .._support.code_origin import Origin, origin_of
from .modes import Function, Mode
from .module_calls import UserFunction, mark
from .node import Node, clock
from .variable_names import name_variables, nodes_in

Hook = Callable[[FrameType, str, Any], Any]

#: A generator stops and starts many times, so it is not one call.
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@overload
def watch() -> Mode: ...
@overload
def watch(function: Function) -> Function: ...
def watch(function: Any = None) -> Any:
    """Note your functions and variable names on the graph: `with cr.watch():`, or `@cr.watch()`.

    Each call of one of your functions becomes a box, as a module's call does. A node with no
    label takes the name of a variable that holds it when the function or the block ends.

    >>> with cr.watch():
    ...     width = cr.Value(3.0)
    ...     area = width * width
    >>> cr.explain(area).expression(area)
    'width·width'
    """
    mode = Mode(Watch)
    return mode if function is None else mode(function)


class Watch:
    """One `with` block, in one thread."""

    def __enter__(self) -> None:
        #: The globals that the user's functions have used, by the id of their namespace.
        self.used: dict[int, tuple[dict[str, Any], set[str]]] = {}
        self.previous, self.hook = sys.gettrace(), self._hook()
        sys.settrace(self.hook)

    def __exit__(self, *error: object) -> None:
        if sys.gettrace() in (self.hook, None):  # Else a debugger has started in the block.
            sys.settrace(self.previous)
        frame = inspect.currentframe()
        while frame and origin_of(frame.f_globals) is Origin.TRUSTED:
            frame = frame.f_back
        if frame:
            self._note_globals(frame)
            name_variables(frame.f_locals.items())
        for namespace, names in self.used.values():
            name_variables([item for item in namespace.copy().items() if item[0] in names])
        del self.hook, self.used

    def _hook(self) -> Hook:
        # Code is known by its id, since hashing it is slow. Keeping it stops the id being reused.
        passed_over: dict[int, CodeType] = {}
        functions: dict[int, tuple[CodeType, UserFunction | None, set[str]]] = {}

        def on_call(frame: FrameType, event: str, argument: Any) -> Hook | None:
            if id(frame.f_code) in passed_over:
                return None
            if (key := id(frame.f_code)) not in functions:
                code, is_users = frame.f_code, origin_of(frame.f_globals) is Origin.USER
                if is_users:
                    self._note_globals(frame)
                # A comprehension or a lambda belongs to the function around it.
                if not is_users or code.co_name.startswith("<") or code.co_flags & RESUMABLE:
                    passed_over[key] = code
                    return None
                function = None if _is_forward(frame) else _function(code)
                functions[key] = code, function, {*inspect.getargs(code).args}
            frame.f_trace_lines = False
            return partial(_on_event, next(clock), *functions[key][1:])

        return on_call

    def _note_globals(self, frame: FrameType) -> None:
        _, names = self.used.setdefault(id(frame.f_globals), (frame.f_globals, set()))
        names.update(frame.f_code.co_names)


def _on_event(
    start: int,
    function: UserFunction | None,
    arguments: set[str],
    frame: FrameType,
    event: str,
    result: Any,
) -> None:
    if event == "return":  # Also when an exception ends the call.
        if function:
            is_one = issubclass(type(result), Node)
            mark(result if is_one else [node for node, _ in nodes_in(result)], function, start)
        name_variables(frame.f_locals.items(), arguments, start)


def _is_forward(frame: FrameType) -> bool:
    """A module notes the call of its `forward` itself."""
    caller = frame.f_back
    return bool(
        frame.f_code.co_name == "forward"
        and caller
        and origin_of(caller.f_globals) is Origin.TRUSTED
    )


@cache
def _function(code: CodeType) -> UserFunction:
    """`Head.__call__` is called Head, and `outer.<locals>.step` is called step."""
    name = code.co_qualname.rpartition("<locals>.")[2]
    return UserFunction(name.removesuffix(".__call__").removesuffix(".forward"))
