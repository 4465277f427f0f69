"""Whose code is this: the user's, an installed library's, Python's own, or code that we trust?"""

import functools
import site
import sys
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

#: These compute their results from their arguments, so their own globals need no watching.
TRUSTED_PACKAGES = ("chainrule", "numpy", "scipy", "pandas")
#: A folder, or a zip file, as it is in a browser.
STANDARD_LIBRARY = str(Path(functools.__file__).parent)
#: Bits of `type.__flags__`. A class that is written in Python has the first and not the second.
HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8


class Origin(Enum):
    USER = auto()
    INSTALLED = auto()
    STANDARD = auto()
    TRUSTED = auto()


def origin_of(namespace: Mapping[str, Any]) -> Origin:
    """The origin of the module that has these globals."""
    return _origin(str(namespace.get("__name__")), namespace.get("__file__"))


def origin_of_module(name: str | None) -> Origin:
    return origin_of(getattr(sys.modules.get(name or ""), "__dict__", {"__name__": name}))


def origin_of_class(kind: type) -> Origin:
    origin = origin_of_module(kind.__module__)
    if origin is Origin.STANDARD and is_mutable_class(kind):
        # A class from `make_dataclass` names a standard module, which does not hold it.
        held = getattr(sys.modules.get(kind.__module__), kind.__name__, None)
        return origin if held is kind else Origin.USER
    return origin


def is_mutable_class(kind: type) -> bool:
    return kind.__flags__ & (HEAP_TYPE | IMMUTABLE_TYPE) == HEAP_TYPE


@functools.cache
def _origin(name: str, file: str | None) -> Origin:
    package = name.partition(".")[0]
    standard = package in sys.stdlib_module_names or package.startswith("namedtuple_")
    if file is None:
        return Origin.STANDARD if standard else Origin.USER
    if package in TRUSTED_PACKAGES:
        return Origin.TRUSTED
    if any(is_inside(file, x) for x in (*site.getsitepackages(), site.getusersitepackages())):
        # On Windows one of these folders is the whole installation, with the standard library.
        return Origin.STANDARD if standard else Origin.INSTALLED
    # A student's own statistics.py has a standard name too.
    if standard and (is_inside(file, STANDARD_LIBRARY) or not file.endswith(".py")):
        return Origin.STANDARD
    return Origin.USER


def is_inside(file: str, folder: str | None) -> bool:
    """Resolved paths are compared, so `env_hw` is not inside `env`, and `..` does no harm."""
    return folder is not None and Path(file).resolve().is_relative_to(Path(folder).resolve())
