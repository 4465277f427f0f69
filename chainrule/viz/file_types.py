"""Saving by suffix, so that a file is either whole or left as it was."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from .._support.atomic_files import writable, write


def save(path: str | os.PathLike[str], makers: Mapping[str, Callable[[], bytes]]) -> Path:
    """Write what the maker for the path's suffix returns."""
    target = checked(path, makers)
    write([target], (make() for make in [makers[target.suffix.lower()]]))
    return target


def checked(path: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        name = Path(path).name
        raise ValueError(f"cannot save as {name!r}: end the name in {', '.join(suffixes)}")
    return writable(path)
