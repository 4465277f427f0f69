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
from .array_names import name_arrays
from .modes import Function, Mode
from .module_calls import UserFunction, mark
from .node import Node, clock
from .tensor import Tensor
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
    """
    mode = Mode(Watch)
    return mode if function is None else mode(function)


class Watch:
    """One `with` block, in one thread."""

    def __enter__(self) -> None:
        #: The globals that the user's functions have used, by the id of their namespace.
        self.used: dict[int, tuple[dict[str, Any], set[str]]] = {}
        self.start, self.previous, self.hook = next(clock), sys.gettrace(), self._hook()
        sys.settrace(self.hook)

    def __exit__(self, *error: object) -> None:
        if sys.gettrace() in (self.hook, None):  # Else a debugger has started in the block.
            sys.settrace(self.previous)
        frame = inspect.currentframe()
        while frame and origin_of(frame.f_globals) is Origin.TRUSTED:
            frame = frame.f_back
        variables = list(frame.f_locals.items()) if frame else []
        name_variables(variables)
        if frame:
            self._note_globals(frame)
        results: list[Node] = [held for _, held in variables if type(held) is Tensor]
        name_arrays(variables, results, self.start)
        for namespace, names in self.used.values():
            variables = [item for item in namespace.copy().items() if item[0] in names]
            name_variables(variables)
            name_arrays(variables, results, self.start)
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
        is_one, variables = issubclass(type(result), Node), frame.f_locals.items()
        results = [result] if is_one else [node for node, _ in nodes_in(result)]
        if function:
            mark(result if is_one else results, function, start)
        name_variables(variables, arguments, start)
        if results and type(results[0]) is Tensor:
            name_arrays(variables, results, start)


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
