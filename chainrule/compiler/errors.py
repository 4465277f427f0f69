"""The compiler's one error, and the line of the user's code that it points to."""

import sys
import traceback
from collections.abc import Iterable
from types import FrameType


class CompileError(RuntimeError):
    """A compiled step could not be made to match the function run eagerly."""


def is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package in ("chainrule", "numpy") or package in sys.stdlib_module_names


def error_at(problem: str, frames: Iterable[tuple[FrameType, int]]) -> CompileError:
    """An error that names the user's line among `frames`, which run from the innermost out."""
    for frame, number in frames:
        if not is_library(frame.f_globals.get("__name__")):
            file = frame.f_code.co_filename
            source = traceback.FrameSummary(file, number, "").line
            return CompileError(f"{problem}\n  at {file}, line {number}: {source}".rstrip(": "))
    return CompileError(problem)
