"""Finding every place from which a function could read a number.

The walk goes through closures, the globals that the code names, containers, objects and their
classes. It stops at nodes, whose data goes into each call afresh.
"""

import dis
import functools
import os
import pickle
import random
import site
import sys
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from ..autograd.node import Node
from ..autograd.ops import TABLE, Op
from .errors import is_library

INSTALLED = (*site.getsitepackages(), site.getusersitepackages())
ATOMS = (float, int, complex, str, bytes, range, np.generic, np.dtype, type(None))
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
#: Objects that only wrap others, and the attributes in which they keep them.
WRAPPERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
#: The bytecode by which a function can come to read something of a given name.
MENTIONS = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL", "LOAD_CONST", "IMPORT_FROM"}
#: The insides of other libraries' objects have no end, so the walk goes only this deep in them.
MOST_BORROWED = 2
#: The attributes of an optimiser that change in every step.
CHANGING = {"lr", "state"}


class Opaque:
    """An object that the walk does not enter."""


class Reach:
    """The places that `roots` can reach: collections, attributes, globals and arrays' contents.

    The parameters' gradients and the optimiser's `lr` and `state` change in every step, and the
    plan sees to them. The last two are listed only if the user's code might read them itself.
    """

    def __init__(self, roots: Iterable[Any], parameters: Iterable[Node], optimizer: Any) -> None:
        self.parameters, self.optimizer = set(map(id, parameters)), optimizer
        # The places to look at, each with a path by which the user would know it.
        self.collections: list[Any] = []
        self.owners: list[Any] = []
        self.attributes: list[str] = []
        self.namespaces: list[dict[str, Any]] = []
        self.globals: list[str] = []
        self.paths: dict[Any, str] = {}
        self.contents: list[tuple[Callable[[], bytes], bytes, str]] = []
        self.generators: list[Any] = [np.random.get_bit_generator(), random.random.__self__]  # type: ignore[attr-defined]
        self.iterators: list[str] = []

        self.names: set[str] = set()  # Every name that the user's code reads, so far.
        self.modules: list[Any] = []
        self.nodes: list[Node] = []
        roots = list(roots)
        self.package = str(getattr(roots[0], "__module__", "")).partition(".")[0]
        self.queue = deque((root, getattr(root, "__name__", "the function"), 0) for root in roots)
        self._walk()

    def _walk(self) -> None:
        seen: dict[int, Any] = {}
        while self.queue:
            item, path, borrowed = self.queue.popleft()
            if not isinstance(item, ATOMS) and id(item) not in seen:
                seen[id(item)] = item
                self._visit(item, path, borrowed)
            if not self.queue:  # Only now do we know which of a module's names might be used.
                for module in self.modules:
                    for name in self.names & vars(module).keys():
                        self._attribute(module, name, f"{module.__name__}.{name}")
                for name in self.names & CHANGING:
                    self._attribute(self.optimizer, name, f"the optimiser's {name}")
        if self.names & {"environ", "getenv"}:
            self._content(lambda: pickle.dumps(dict(os.environ)), "os.environ")
        if "grad" in self.names:
            for node in self.nodes:
                if id(node) not in self.parameters:
                    self._content(lambda node=node: pickle.dumps(node.peek_grad()), "a .grad")  # type: ignore[misc]

    def _visit(self, item: Any, path: str, borrowed: int) -> None:
        """`borrowed` counts the objects of other libraries that the walk has just gone into."""
        if isinstance(item, Node):
            self.nodes.append(item)
        elif isinstance(item, Opaque) or (isinstance(item, Op) and item.table is TABLE):
            return
        elif isinstance(item, types.FunctionType):
            self._function(item)
        elif isinstance(item, types.ModuleType):
            if self._is_users(item.__name__, getattr(item, "__file__", None)):
                self.modules.append(item)
        elif isinstance(item, type):
            for kind in filter(self._is_users_class, item.__mro__):
                self._namespace(vars(kind), kind.__name__, 0)
        elif wrapped := WRAPPERS.get(type(item)):
            self.queue += [(getattr(item, name), path, borrowed) for name in wrapped]
        elif isinstance(item, GENERATORS):
            self.generators.append(item)
        elif isinstance(item, np.ndarray):
            self._array(item, path)
        elif (
            (hasattr(type(item), "__array__") and not self._is_users_class(type(item)))
            or hasattr(type(item), "buffer_info")
            or isinstance(item, bytearray)
        ):
            self._content(functools.partial(pickle.dumps, item), path)
        else:
            self._object(item, path, borrowed)

    def _array(self, array: Any, path: str) -> None:
        self._content(array.tobytes, path)
        if array.dtype == object:
            self.queue += [(element, path, 0) for element in array.flat]

    def _function(self, function: types.FunctionType) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if cell != types.CellType():  # An empty cell cannot be read, nor can it matter.
                self._attribute(cell, "cell_contents", name)
        if self._is_users(function.__globals__.get("__name__"), code.co_filename):
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(function, name):
                    self._attribute(function, name, f"a default of {function.__name__}")
            if vars(function):
                self._namespace(vars(function), function.__name__, 0)
            self._code(code, function.__globals__)

    def _code(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        for step in dis.get_instructions(code):
            name = step.argval
            if isinstance(name, str) and step.opname in MENTIONS:
                self.names.add(name)
            is_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME") or (
                isinstance(name, str) and "globals" in code.co_names  # As in globals()["rate"].
            )
            if step.opname == "IMPORT_NAME":
                self.queue.append((sys.modules.get(name), name, 0))
            elif is_global and (id(namespace), name) not in self.paths:
                self.paths[id(namespace), name] = name
                self.namespaces.append(namespace)
                self.globals.append(name)
                self.queue.append((namespace.get(name), name, 0))
        for inner in code.co_consts:
            if isinstance(inner, types.CodeType):
                self._code(inner, namespace)

    def _object(self, item: Any, path: str, borrowed: int) -> None:
        kind = type(item)
        if isinstance(item, Iterator):
            self.iterators.append(path)
        if isinstance(item, Mapping | list | tuple | Set | deque):
            self._collection(item, path, borrowed)
        foreign = not self._is_users_class(kind) and not kind.__module__.startswith("chainrule.")
        borrowed = borrowed + 1 if foreign and not kind.__name__.endswith("Namespace") else 0
        if borrowed > MOST_BORROWED:
            return
        self.queue.append((kind, path, 0))
        slots = (
            name
            for base in kind.__mro__
            for name, x in vars(base).items()
            if isinstance(x, types.MemberDescriptorType) and "__slots__" in vars(base)
        )
        names = [*slots, *(vars(item).keys() - CHANGING if item is self.optimizer else ())]
        for name in names:
            self._attribute(item, name, f"{path}.{name}")
        if item is not self.optimizer and isinstance(held := getattr(item, "__dict__", None), dict):
            self._namespace(held, path, borrowed)

    def _namespace(self, held: Mapping[str, Any], path: str, borrowed: int) -> None:
        self._watch(held.values(), f"an attribute of {path}")
        self.queue += [(x, f"{path}.{name}", borrowed) for name, x in held.items()]

    def _collection(self, collection: Any, path: str, borrowed: int) -> None:
        if isinstance(collection, Mapping):
            self._watch(collection.keys(), path)
            collection = collection.values()
        if not isinstance(collection, tuple | frozenset):
            self._watch(collection, path)
        self.queue += [(x, f"{path}[…]", borrowed) for x in collection if type(x) is not float]

    def _watch(self, collection: Any, path: str) -> None:
        self.collections.append(collection)
        self.paths[id(collection)] = path

    def _attribute(self, owner: Any, name: str, path: str) -> None:
        if (id(owner), name) not in self.paths:
            self.paths[id(owner), name] = path
            self.owners.append(owner)
            self.attributes.append(name)
            self.queue.append((getattr(owner, name, None), path, 0))

    def _content(self, read: Callable[[], bytes], path: str) -> None:
        self.contents.append((read, read(), path))

    def _is_users_class(self, kind: type) -> bool:
        module = kind.__module__
        return self._is_users(module, getattr(sys.modules.get(module), "__file__", None))

    def _is_users(self, module: str | None, file: str | None) -> bool:
        """Libraries are taken to hold no changing numbers, other than in the objects they make."""
        own = (module or "").partition(".")[0] == self.package
        return not is_library(module) and (own or not (file or "").startswith(INSTALLED))
