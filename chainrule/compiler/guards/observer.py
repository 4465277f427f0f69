"""Watching a function run, to learn which Python code it runs and which C functions it calls.

The guard watches whatever that Python code names. It cannot look inside a C function, so it
accepts only those that are known to compute their result from their arguments.
"""

import gc
import io
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType, ModuleType
from typing import Any, TypeVar

import numpy as np

from ..._support.code_origin import Origin, origin_of, origin_of_module
from ..errors import CompileError, error_at, not_repeatable

Result = TypeVar("Result")

# fmt: off
#: The standard modules whose C functions read no file, clock or other outside state.
PURE_MODULES = {
    "builtins", "math", "cmath", "itertools", "sys", "binascii", "unicodedata", "zlib", "_abc",
    "_bisect", "_codecs", "_collections", "_contextvars", "_functools", "_hashlib", "_heapq",
    "_json", "_operator", "_pickle", "_sre", "_statistics", "_string", "_struct", "_weakref",
}
#: The exceptions: pure functions of other modules, and impure ones of modules that we accept.
PURE_FUNCTIONS = {
    "fspath", "_path_normpath", "text_encoding", "get_ident", "allocate_lock", "sleep",
}
IMPURE_FUNCTIONS = {"input", "fromfile", "setprofile"}
OUTSIDE_OBJECTS = {"sqlite3", "socket", "mmap"}
CLOCK_METHODS = {"now", "utcnow", "today"}
#: These show messages or load code. Nothing that happens inside them reaches the loss.
IGNORED_FUNCTIONS = {"print", "warn", "breakpoint"}
IGNORED_MODULES = (
    "importlib._bootstrap.", "_frozen_importlib.", "logging.", "warnings.", "_py_warnings.",
    "ipykernel.", "IPython.", "tqdm.", "numba.",
)
# fmt: on
UNSEEDED = not_repeatable("it makes a random generator without a seed")


@contextmanager
def collector_paused() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Observer:
    """Collects what happens during each `run`."""

    def __init__(self) -> None:
        #: Every piece of code that ran, by id.
        self.ran: dict[int, CodeType] = {}
        #: The part of it that could read something that changes, with its globals.
        self.watched: dict[tuple[int, int], tuple[CodeType, dict[str, Any]]] = {}
        #: The random generators that functions returned, such as the shared one of `nn`.
        self.generators: dict[int, np.random.Generator] = {}
        self.refusal: CompileError | None = None
        #: Generators that asked the system for a seed, with the error in case they keep it.
        self._seeded_by_system: list[tuple[np.random.MT19937, CompileError]] = []
        self._trusted: set[int] = set()
        self._pure: set[str] = set()
        self._ignoring: tuple[FrameType, tuple[str, ...]] | None = None  # Until these events.

    def run(self, function: Callable[[], Result]) -> Result:
        previous: Any = sys.getprofile()

        def observed() -> Result:
            sys.setprofile(self._event)
            try:
                return function()
            finally:
                sys.setprofile(None)

        try:
            with collector_paused():  # A collection would run the finalisers of unrelated objects.
                return sys.call_tracing(observed, ())  # This works at a debugger's prompt too.
        finally:
            if hasattr(previous, "enable"):  # cProfile
                previous.enable()
            else:
                sys.setprofile(previous)
            for generator, error in self._seeded_by_system:
                if generator.seed_seq is not None:  # A seed from the user would have replaced it.
                    self.refusal = self.refusal or error

    def _event(self, frame: FrameType, event: str, value: Any) -> None:
        if self._ignoring:
            if frame is self._ignoring[0] and event in self._ignoring[1]:
                self._ignoring = None
        elif event == "c_call":
            if value.__qualname__ not in self._pure or id(frame.f_code) not in self._trusted:
                self._c_call(frame, value)
        elif event == "call":
            if id(frame.f_code) not in self._trusted:
                self._call(frame)
        elif event == "return" and type(value) is np.random.Generator:
            self.generators[id(value)] = value

    def _call(self, frame: FrameType) -> None:
        code, namespace = frame.f_code, frame.f_globals
        if not namespace:  # numba reports its compiled functions with a dummy frame.
            return
        if f"{namespace.get('__name__')}.".startswith(IGNORED_MODULES):
            self._ignoring = frame, ("return",)
            return
        self.ran[id(code)] = code
        origin = origin_of(namespace)
        if origin is Origin.TRUSTED:
            self._trusted.add(id(code))
        elif code is random.Random.seed.__code__ and frame.f_locals["a"] is None:
            self._refuse(UNSEEDED, frame)
        elif origin is not Origin.STANDARD or _key(frame.f_back) in self.watched:
            self.watched[_key(frame)] = code, namespace

    def _c_call(self, frame: FrameType, function: Any) -> None:
        if function.__qualname__ in IGNORED_FUNCTIONS:
            self._ignoring = frame, ("c_return", "c_exception")
        elif is_pure(function) or frame.f_globals is globals():
            self._pure.add(function.__qualname__)
        elif function.__name__ != "urandom":
            self._refuse(impure_call(function), frame)
        elif generator := _generator_being_made():
            # `np.random.RandomState(seed)` asks the system for a seed too, and then drops it.
            error = error_at(UNSEEDED, traceback.walk_stack(frame))
            self._seeded_by_system.append((generator, error))
        else:
            self._refuse(UNSEEDED, frame)

    def _refuse(self, problem: str, frame: FrameType) -> None:
        self.refusal = self.refusal or error_at(problem, traceback.walk_stack(frame))


def _key(frame: FrameType | None) -> tuple[int, int]:
    return (id(frame.f_code), id(frame.f_globals)) if frame else (0, 0)


def is_pure(function: Any) -> bool:
    """Whether a C function depends only on its arguments, and a method on its object too."""
    owner, name = function.__self__, function.__name__
    if isinstance(owner, type):
        return name not in CLOCK_METHODS
    if isinstance(owner, io.IOBase):
        return isinstance(owner, io.StringIO | io.BytesIO) or not name.startswith("read")
    module = owner.__name__ if isinstance(owner, ModuleType) else function.__module__
    if module is None:  # A method.
        return type(owner).__module__.lstrip("_") not in OUTSIDE_OBJECTS
    origin = origin_of_module(module)
    if module in PURE_MODULES or origin is Origin.TRUSTED:
        return name not in IMPURE_FUNCTIONS
    return origin is Origin.STANDARD and name in PURE_FUNCTIONS


def impure_call(function: Any) -> str:
    name = ".".join(filter(None, [function.__module__, function.__qualname__]))
    return (
        f"the function calls {name}(), whose result can depend on a file, the clock or other "
        "state that a compiled step cannot watch. Call it outside, and pass in the result."
    )


def _generator_being_made() -> np.random.MT19937 | None:
    """The bit generator of a new `RandomState`, whose state is all zeros until it is seeded."""
    generators = (item for item in gc.get_objects() if type(item) is np.random.MT19937)
    return next((item for item in generators if not item.state["state"]["key"].any()), None)
