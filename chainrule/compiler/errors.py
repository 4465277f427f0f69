"""The compiler's errors, and the line of the user's code that they point to."""

import inspect
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

from .._support.code_origin import Origin, origin_of


class CompileError(RuntimeError):
    """A compiled step could not be made to match the function run eagerly."""


class NotFinite(Exception):
    """A program met nan or an infinity. It has changed nothing, and eager code takes over."""


def error_at(problem: str, frames: Iterable[tuple[FrameType, int]]) -> CompileError:
    """An error that names the user's line among `frames`, which run from the innermost out."""
    for frame, number in frames:
        if origin_of(frame.f_globals) is Origin.USER:
            file = frame.f_code.co_filename
            source = traceback.FrameSummary(file, number, "").line
            return CompileError(f"{problem}\n  at {file}, line {number}: {source}".rstrip(": "))
    return CompileError(problem)


def error_here(problem: str) -> CompileError:
    """An error that names the user's line that is running now."""
    return error_at(problem, traceback.walk_stack(inspect.currentframe()))


@contextmanager
def on_symbols(what: str) -> Iterator[None]:
    """For code that was written for numbers and now runs on symbols: explain any failure."""
    try:
        yield
    except CompileError:
        raise
    except Exception as error:
        raise CompileError(
            f"{what} cannot be traced: {error}. Write it with operators and cr functions only, "
            "and with cr.where in place of if."
        ) from error


def not_repeatable(how: str) -> str:
    return (
        f"the function does not do the same each time it runs: {how}. If it draws random numbers, "
        "counts its calls or keeps results, do that outside it and pass in what it needs. "
        "Define ops and layers outside it, and do not test the types of its arguments."
    )
