"""Finding every place from which a function could read a number.

The walk starts from the function and from the globals of all the code that it ran. It goes through
closures, containers, objects and their classes, and stops at nodes, whose data every call reads.
An object that it cannot look into is refused, if the code names it.
"""

import builtins
import dis
import functools
import gc
import inspect
import io
import pickle
import random
import sys
import threading
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._support.code_origin import Origin, is_mutable_class, origin_of, origin_of_class
from ...autograd.node import Node
from ...autograd.ops import TABLE, Op
from ..errors import CompileError, not_repeatable
from . import objects
from .captured import Captured
from .objects import ATOMS, CACHED_FUNCTION, COLLECTIONS, GENERATORS, STATELESS, WRAPPERS
from .observer import Observer, impure_call, is_pure

GLOBAL_INSTRUCTIONS = {"LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"}
ATTRIBUTE_INSTRUCTIONS = {"LOAD_ATTR", "LOAD_METHOD"}
MODULE_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR"}
#: With these, code can read an attribute whose name it computes.
REFLECTION = {"getattr", "hasattr", "vars", "dir", "__dict__", "attrgetter"}
#: These call a function from C, and the observer misses that call if the function is in C too.
C_CALLERS = {"map", "filter", "iter", "sorted", "reduce", "starmap", "partial", "defaultdict"}
#: Libraries' objects refer to many others. Attributes that no code names are followed this deep.
MAX_UNNAMED_DEPTH = 2
#: The attributes of an optimiser that change in every step.
CHANGING = {"lr", "state"}
#: What a user might replace on one of our classes, to change every layer or optimiser of a kind.
REPLACEABLE_METHODS = ("forward", "update")


class Unwatched:
    """An object that the walk does not enter."""


class Place(NamedTuple):
    """How the walk came to an object."""

    path: str  # As the user would write it.
    named: bool = True  # Whether the code that ran names every attribute on the way.
    depth: int = 0  # The number of libraries' objects since the last named attribute.


class Reach:
    """Finds the places that a function can read, and lists them in `captured`.

    The parameters' gradients and the optimiser's `lr` and `state` change in every step, and the
    plan handles them. The last two are listed only if the user's code might read them itself.
    """

    def __init__(
        self, roots: Iterable[Any], observer: Observer, parameters: Iterable[Node], optimizer: Any
    ) -> None:
        self.observer, self.optimizer = observer, optimizer
        self.parameters = set(map(id, parameters))
        shared = [np.random.get_bit_generator(), random.random.__self__]  # type: ignore[attr-defined]
        self.captured = Captured([*shared, *observer.generators.values()])

        code = list(observer.watched.values())
        self.names = {name for part, _ in code for name in _names_in(part)}
        self.qualified_names: set[str] = set()  # Those that may follow a module, as in np.pi.
        own = [part for part, namespace in code if origin_of(namespace) is not Origin.STANDARD]
        self.uses_reflection = any(REFLECTION.intersection(part.co_names) for part in own)
        users = [part.co_names for part, namespace in code if origin_of(namespace) is Origin.USER]
        #: The names of functions that the user's code might hand to `map` or the like.
        self.callbacks = {name for names in users if C_CALLERS & set(names) for name in names}
        self._named: deque[tuple[Any, Place]] = deque()
        self._unnamed: deque[tuple[Any, Place]] = deque()
        for root in roots:
            self._add(root, Place(getattr(root, "__name__", type(root).__name__)))
        for part, namespace in code:
            self._globals(part, namespace)
        self._walk()
        if optimizer is not None:
            self._add(optimizer, Place("the optimiser", objects.is_user_class(type(optimizer))))
            self._walk()
        for function in self._unreached_functions():
            self._add(function, Place(function.__name__))
        self._walk()
        self.captured.remember()

    def _add(self, item: Any, place: Place) -> None:
        if type(item) not in ATOMS:
            (self._named if place.named else self._unnamed).append((item, place))

    def _walk(self) -> None:
        """Named objects go first, so that one which is reached in both ways counts as named."""
        while queue := self._named or self._unnamed:
            item, place = queue.popleft()
            if id(item) not in self.captured.seen:
                self.captured.seen[id(item)] = item
                self._visit(item, place)

    def _unreached_functions(self) -> list[types.FunctionType]:
        """Functions that ran although no path leads to them, such as a method added to Tensor."""
        code = self.observer.watched.values()
        reached = self.captured.seen.keys() | {
            id(inner) for part, _ in code for inner in part.co_consts
        }
        missing = [
            part
            for part, namespace in code
            if id(part) not in reached and origin_of(namespace) is Origin.USER
        ]
        holders = gc.get_referrers(*missing) if missing else []
        return [holder for holder in holders if type(holder) is types.FunctionType]

    def _visit(self, item: Any, place: Place) -> None:
        kind = type(item)
        if issubclass(kind, (Unwatched, *STATELESS)) or item is sys.stdout or item is sys.stderr:
            return
        if issubclass(kind, Node):
            self._node(item, place)
        elif issubclass(kind, Op) and item.table is TABLE:
            return
        elif kind is types.FunctionType:
            self._function(item, place)
        elif kind is types.BuiltinFunctionType:
            if place.named and item.__name__ in self.callbacks and not is_pure(item):
                raise CompileError(impure_call(item))
            if not isinstance(item.__self__, types.ModuleType):
                self._add(item.__self__, place)
        elif issubclass(kind, types.ModuleType):
            self._module(item, place)
        elif issubclass(kind, type):
            self._class(item, place)
        elif issubclass(kind, WRAPPERS):
            self._wrapper(item, place)
        elif kind is CACHED_FUNCTION:  # What it returns depends on what its cache holds.
            self._references(functools.partial(objects.cached_results, item), place)
            self._add(item.__wrapped__, place)
        elif kind is ContextVar:
            self._references(functools.partial(objects.context_value, item), place)
        elif issubclass(kind, weakref.ref):
            self._references(lambda: [item()], place)
        elif issubclass(kind, GENERATORS):
            self.captured.generators.append(item)
        elif issubclass(kind, np.ndarray | np.void):
            self._array(item, place)
        elif hasattr(kind, "__array__") and origin_of_class(kind) is Origin.TRUSTED:
            self._snapshot(item, place)
        elif item is sys.modules:  # It leads to every loaded module, so take those that are named.
            modules = {x.get("__name__", "") for x, _ in self.captured.entries.values()}
            for name in (self.names | modules) & item.keys():
                self._add(item[name], place)
        elif not objects.has_hidden_state(kind):
            self._object(item, place)
        elif not objects.is_trusted_callable(item):
            self._object(item, place)
            self._hidden_state(item, place)

    # Code

    def _globals(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        if "globals" in code.co_names:
            self._namespace(namespace, Place("globals()"))
        for before, instruction in pairwise(dis.get_instructions(code)):
            name = instruction.argval
            if instruction.opname in ATTRIBUTE_INSTRUCTIONS and before.opname in MODULE_LOADS:
                self.qualified_names.add(name)
            if instruction.opname in GLOBAL_INSTRUCTIONS:
                self._entry(namespace, name, Place(name))
                if getattr(vars(builtins).get(name, abs), "__module__", None) != "builtins":
                    self._entry(vars(builtins), name, Place(name))  # Other code has added it.
            elif instruction.opname == "IMPORT_NAME":
                package = namespace.get("__package__") or ""
                # `import a.b` gives a, and a relative import starts from an enclosing package.
                parts = package.split(".")
                parents = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
                relative = [f"{parent}.{name}".rstrip(".") for parent in parents]
                for module in (name, name.partition(".")[0], *relative):
                    self._add(sys.modules.get(module), Place(module))

    def _function(self, function: types.FunctionType, place: Place) -> None:
        code, name = function.__code__, function.__name__
        watched = (id(code), id(function.__globals__)) in self.observer.watched
        if vars(function) or (watched and self.uses_reflection):
            self._namespace(vars(function), place._replace(path=name))
        if id(code) not in self.observer.ran:
            return
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if gc.get_referents(cell):  # It is empty if the variable has no value yet.
                self._attribute(cell, "cell_contents", Place(variable))
        if watched:
            self._attribute(function, "__code__", Place(f"the code of {name}"))
            for attribute in ("__defaults__", "__kwdefaults__"):
                if getattr(function, attribute):
                    self._attribute(function, attribute, Place(f"a default of {name}"))

    def _module(self, module: types.ModuleType, place: Place) -> None:
        namespace, origin = vars(module), origin_of(vars(module))
        place = place._replace(path=module.__name__)
        if self.uses_reflection and origin in (Origin.USER, Origin.INSTALLED):
            self._namespace(namespace, place)
        elif place.named or origin is Origin.USER:
            # `np.sum` is watched where the code says so, but not because it says `x.sum()`.
            others = set() if origin is Origin.TRUSTED else self.names
            if origin is Origin.STANDARD:  # Code that says `time` need not use `time.time`.
                others = others - {module.__name__}
            for name in (self.qualified_names | others) & namespace.keys():
                self._entry(namespace, name, self._inside(place, name, None))

    def _class(self, kind: type, place: Place) -> None:
        origin, place = origin_of_class(kind), place._replace(path=kind.__name__)
        if origin is Origin.TRUSTED:
            for name in REPLACEABLE_METHODS:
                if inspect.isfunction(getattr(kind, name, None)):
                    self._attribute(kind, name, Place(f"{kind.__name__}.{name}"))
            return
        for other in (type(kind), *kind.__bases__):
            self._add(other, place)
        watched = origin is Origin.USER or (origin is Origin.INSTALLED and place.named)
        if watched and is_mutable_class(kind):
            self.captured.add_collection(vars(kind).values(), f"an attribute of {kind.__name__}")
            for name, value in vars(kind).items():
                # Python's own entries, such as __annotations__, matter only if code names them.
                if name in self.names or callable(value) or not name.startswith("__"):
                    self._add(value, self._inside(place, name, value))

    def _wrapper(self, wrapper: Any, place: Place) -> None:
        # The observer misses a C function that is called by C code.
        function = getattr(wrapper, "func", None)
        if place.named and inspect.isbuiltin(function) and not is_pure(function):
            raise CompileError(impure_call(function))
        for item in gc.get_referents(wrapper):
            self._add(item, place)

    # Data

    def _node(self, node: Node, place: Place) -> None:
        for name in self.names & {"label", "requires_grad", "dtype"}:
            if name != "dtype" or id(node) not in self.parameters:
                self._attribute(node, name, Place(f"{place.path}.{name}"))
        if "grad" in self.names and id(node) not in self.parameters:
            self.captured.add_content(lambda: pickle.dumps(node._read_grad()), f"{place.path}.grad")
        if objects.is_user_class(type(node)):
            self._add(type(node), place)
            self._namespace(getattr(node, "__dict__", {}), place)

    def _array(self, array: Any, place: Place) -> None:
        self.captured.add_content(lambda: (array.tobytes(), array.shape, array.dtype), place.path)
        if array.dtype.hasobject:  # Its bytes are addresses; the list keeps those objects alive.
            self._add(np.ravel(array).tolist(), place)
        if hasattr(array, "__dict__"):  # A subclass, such as a masked array.
            self._object(array, place)

    def _hidden_state(self, item: Any, place: Place) -> None:
        """An object that is written in C, or whose class extends such a type."""
        in_memory = isinstance(item, io.StringIO | io.BytesIO)
        if isinstance(item, Iterator) and not in_memory:
            if place.named and objects.can_be_read(item):
                raise CompileError(not_repeatable(f"it can take the next item of {place.path}"))
        elif callable(item):
            if place.named:
                raise _cannot_watch(item, place)
        else:
            self._snapshot(item, place)

    def _snapshot(self, item: Any, place: Place) -> None:
        """Watch an object by its bytes, which come from its buffer or else from pickling it."""
        for read in (lambda: memoryview(item).tobytes(), lambda: pickle.dumps(item)):
            try:
                self.captured.add_content(read, place.path)
            except Exception:  # Each type fails in its own way.
                continue
            return
        if place.named:
            raise _cannot_watch(item, place)

    def _object(self, item: Any, place: Place) -> None:
        kind = type(item)
        if issubclass(kind, COLLECTIONS):
            self._collection(item, place)
        if kind in COLLECTIONS:
            return
        self._add(kind, place)
        if origin_of_class(kind) in (Origin.INSTALLED, Origin.STANDARD):
            if not kind.__name__.endswith("Namespace"):
                place = place._replace(depth=place.depth + 1)
            if not place.named and place.depth > MAX_UNNAMED_DEPTH:
                return
        else:
            place = place._replace(depth=0)

        names = [name for base in kind.__mro__ for name in objects.slot_names(base)]
        held = getattr(item, "__dict__", None)
        if item is self.optimizer:
            unread = CHANGING - self.names if place.named else CHANGING
            names += vars(item).keys() - unread
        elif isinstance(held, dict):
            self._namespace(held, place, objects.has_trusted_base(kind))
            if objects.is_user_class(kind) or issubclass(kind, threading.local):
                self._attribute(item, "__dict__", place, follow=False)
        if objects.is_user_class(kind):
            self._attribute(item, "__class__", place, follow=False)
        if issubclass(kind, defaultdict):
            names.append("default_factory")
        for name in names:
            self._attribute(item, name, self._inside(place, name, None))

    def _collection(self, collection: Any, place: Place) -> None:
        parts = [collection]
        if isinstance(collection, dict):
            base: Any = OrderedDict if isinstance(collection, OrderedDict) else dict
            parts = [base.keys(collection), base.values(collection)]
        inside = place._replace(path=f"{place.path}[…]")
        for part in parts:
            if not isinstance(part, tuple | frozenset):
                self.captured.add_collection(part, place.path)
            for item in part:
                self._add(item, inside)

    def _inside(self, place: Place, name: str, value: Any, trusted_owner: bool = False) -> Place:
        """The place of an attribute. Our own code calls layers that the user's does not name."""
        is_layer = trusted_owner and (callable(value) or isinstance(value, COLLECTIONS))
        special = name.startswith("__") and callable(value)  # Python calls it for an operator.
        named = place.named and (name in self.names or is_layer or special)
        return Place(f"{place.path}.{name}", named, 0 if named else place.depth)

    # Listing the places

    def _namespace(self, namespace: Mapping[str, Any], place: Place, trusted: bool = False) -> None:
        self.captured.add_collection(namespace.values(), f"an attribute of {place.path}")
        for name, value in list(namespace.items()):
            if name != "__builtins__":
                self._add(value, self._inside(place, str(name), value, trusted))

    def _entry(self, namespace: dict[str, Any], key: str, place: Place) -> None:
        self.captured.entries.setdefault((id(namespace), key), (namespace, place.path))
        self._add(namespace.get(key), place)

    def _attribute(self, owner: Any, name: str, place: Place, follow: bool = True) -> None:
        if (id(owner), name) not in self.captured.attributes:
            self.captured.attributes[id(owner), name] = owner, place.path
            if follow:
                self._add(getattr(owner, name, None), place)

    def _references(self, read: Callable[[], list[Any]], place: Place) -> None:
        """Watch which objects `read` gives, and look into them."""
        self._add(read(), place)
        self.captured.add_content(lambda: sorted(map(id, read())), place.path)


def _names_in(code: types.CodeType) -> list[str]:
    """The names of its globals and attributes, and its strings, which `getattr` could take."""
    return [*code.co_names, *(item for item in code.co_consts if isinstance(item, str))]


def _cannot_watch(item: Any, place: Place) -> CompileError:
    return CompileError(
        f"the function uses {place.path}, a {type(item).__name__} whose contents a compiled step "
        "cannot watch for changes. Use it outside the function, and pass in the result."
    )
