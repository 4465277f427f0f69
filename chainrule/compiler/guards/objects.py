"""What the guard knows about each kind of Python object, and how to look inside it."""

import functools
import gc
import inspect
import io
import operator
import random
import threading
import types
from collections import OrderedDict, defaultdict, deque
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..._support.code_origin import Origin, is_mutable_class, origin_of_class, origin_of_module

# fmt: off
#: Types whose objects never change, and are fully described by their repr.
ATOMS = {
    bool, int, float, complex, str, bytes, range, type(None), type(...),
    *(set(np.sctypeDict.values()) - {np.void}),  # A void is a view of a structured array's row.
}
COLLECTIONS = (dict, list, tuple, set, frozenset, deque)
#: Types that are written in C, and keep nothing but their items and their attributes.
TRANSPARENT = {
    object, types.SimpleNamespace, threading.local, OrderedDict, defaultdict, *COLLECTIONS, *ATOMS
}
#: Objects that hold no number that could change.
STATELESS = (
    np.dtype, np.ufunc, types.CodeType, types.GetSetDescriptorType, types.MemberDescriptorType,
    types.MethodDescriptorType, types.WrapperDescriptorType, type(threading.Lock()),
    type(threading.RLock()), type(NotImplemented), random.SystemRandom,
)
#: Objects that only wrap others, which `gc.get_referents` lists.
WRAPPERS: tuple[type, ...] = (
    types.MethodType, types.MethodWrapperType, types.MappingProxyType, functools.partial, property,
    staticmethod, classmethod, slice, operator.itemgetter, operator.attrgetter,
    operator.methodcaller, type({}.keys()), type({}.values()), type({}.items()),
)
# fmt: on
CACHED_FUNCTION = type(functools.cache(abs))
GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)


def is_user_class(kind: type) -> bool:
    return origin_of_class(kind) is Origin.USER


def has_trusted_base(kind: type) -> bool:
    return any(origin_of_class(base) is Origin.TRUSTED for base in kind.__mro__)


def slot_names(kind: type) -> list[str]:
    members = vars(kind).items() if "__slots__" in vars(kind) else ()
    slots = [name for name, member in members if isinstance(member, types.MemberDescriptorType)]
    return [*slots, *vars(kind).get("_watched", ())]  # A module asks for its mode to be watched.


def has_hidden_state(kind: type) -> bool:
    """Whether its objects take more memory than their attributes and items account for."""
    return any(
        base.__basicsize__ > base.__base__.__basicsize__
        and not (
            is_mutable_class(base) and vars(base).keys() & {"__slots__", "__dict__", "__weakref__"}
        )
        for base in kind.__mro__
        if base not in TRANSPARENT and base.__base__
    )


def is_trusted_callable(item: Any) -> bool:
    """Something like `np.sum`, which is neither a Python function nor an ordinary C function."""
    modules = getattr(item, "__module__", None), type(item).__module__
    return callable(item) and (
        Origin.TRUSTED in map(origin_of_module, modules) or modules[1] in ("_json", "types")
    )


def can_be_read(iterator: Any) -> bool:
    if inspect.isgenerator(iterator):  # The function has run, so it does not use a new one.
        return inspect.getgeneratorstate(iterator) != inspect.GEN_CREATED
    return not isinstance(iterator, io.IOBase) or (not iterator.closed and iterator.readable())


def context_value(variable: ContextVar[Any]) -> list[Any]:
    try:
        return [variable.get()]
    except LookupError:
        return []


def cached_results(function: Any) -> list[Any]:
    """A cache with a size limit refers to its results directly, and one without through a dict."""
    parts = gc.get_referents(function)
    table = [part for part in parts if type(part) is dict and part is not vars(function)][-1]
    if function.cache_info().maxsize is None:
        return list(table.values())
    return [part for part in parts if part is not table]
