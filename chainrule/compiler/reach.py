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
import operator
import pickle
import random
import sys
import threading
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ..autograd.node import Node
from ..autograd.ops import TABLE, Op
from .errors import CompileError, not_repeatable
from .libraries import Origin, is_mutable_class, origin_of, origin_of_class, origin_of_module
from .observer import Observer, impure_call, is_pure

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
WRAPPERS = (
    types.MethodType, types.MethodWrapperType, types.MappingProxyType, functools.partial, property,
    staticmethod, classmethod, slice, operator.itemgetter, operator.attrgetter,
    operator.methodcaller, type({}.keys()), type({}.values()), type({}.items()),
)
# fmt: on
CACHED_FUNCTION = type(functools.cache(abs))
GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
GLOBAL_INSTRUCTIONS = {"LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"}
#: With these, code can read an attribute whose name it computes.
REFLECTION = {"getattr", "hasattr", "vars", "dir", "__dict__", "attrgetter"}
#: Libraries' objects lead everywhere. Attributes that no code names are followed only this deep.
MAX_UNNAMED_DEPTH = 2
#: The attributes of an optimiser that change in every step.
CHANGING = {"lr", "state"}


class Unwatched:
    """An object that the walk does not enter."""


class Place(NamedTuple):
    """How the walk came to an object."""

    path: str  # As the user would write it.
    named: bool = True  # Whether the code that ran names every attribute on the way.
    depth: int = 0  # The number of libraries' objects since the last named attribute.


class Reach:
    """The places that a function can read: collections, attributes, globals and other contents.

    The parameters' gradients and the optimiser's `lr` and `state` change in every step, and the
    plan handles them. The last two are listed only if the user's code might read them itself.
    """

    def __init__(
        self, roots: Iterable[Any], observer: Observer, parameters: Iterable[Node], optimizer: Any
    ) -> None:
        self.observer, self.optimizer = observer, optimizer
        self.parameters = set(map(id, parameters))
        # The places to look at. `paths` has the name by which the user would know each one.
        self.collections: list[Any] = []
        self.owners: list[Any] = []
        self.attributes: list[str] = []
        self.namespaces: list[dict[str, Any]] = []
        self.keys: list[str] = []
        self.contents: list[tuple[Callable[[], Any], Any, str]] = []
        self.paths: dict[Any, str] = {}
        self.generators: list[Any] = [np.random.get_bit_generator(), random.random.__self__]  # type: ignore[attr-defined]
        self.generators += observer.generators.values()
        #: Everything that was reached, by id. It is kept alive, so that no id is used again.
        self.seen: dict[int, Any] = {}

        code = list(observer.watched.values())
        self.names = {name for part, _ in code for name in _names_in(part)}
        own = (part for part, namespace in code if origin_of(namespace) is not Origin.STANDARD)
        self.reflects = any(REFLECTION.intersection(part.co_names) for part in own)
        self._named: deque[tuple[Any, Place]] = deque()
        self._unnamed: deque[tuple[Any, Place]] = deque()
        for root in roots:
            self._add(root, Place(getattr(root, "__name__", type(root).__name__)))
        for part, namespace in code:
            self._globals(part, namespace)
        self._walk()
        if optimizer is not None:
            self._add(optimizer, Place("the optimiser", _is_users(type(optimizer))))
            self._walk()
        for function in self._unreached_functions():
            self._add(function, Place(function.__name__))
        self._walk()

    def _add(self, item: Any, place: Place) -> None:
        if type(item) not in ATOMS:
            (self._named if place.named else self._unnamed).append((item, place))

    def _walk(self) -> None:
        """Named objects go first, so that one which is reached in both ways counts as named."""
        while queue := self._named or self._unnamed:
            item, place = queue.popleft()
            if id(item) not in self.seen:
                self.seen[id(item)] = item
                self._visit(item, place)

    def _unreached_functions(self) -> list[types.FunctionType]:
        """Functions that ran although no path leads to them, such as a method added to Tensor."""
        code = self.observer.watched.values()
        reached = self.seen.keys() | {id(inner) for part, _ in code for inner in part.co_consts}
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
            if not isinstance(item.__self__, types.ModuleType):
                self._add(item.__self__, place)
        elif issubclass(kind, types.ModuleType):
            self._module(item, place)
        elif issubclass(kind, type):
            self._class(item, place)
        elif issubclass(kind, WRAPPERS):
            self._wrapper(item, place)
        elif kind is CACHED_FUNCTION:  # What it returns depends on what its cache holds.
            self._references(functools.partial(_cached_results, item), place)
            self._add(item.__wrapped__, place)
        elif kind is ContextVar:
            self._references(functools.partial(_context_value, item), place)
        elif issubclass(kind, weakref.ref):
            self._references(lambda: [item()], place)
        elif issubclass(kind, GENERATORS):
            self.generators.append(item)
        elif issubclass(kind, np.ndarray | np.void):
            self._array(item, place)
        elif hasattr(kind, "__array__") and origin_of_class(kind) is Origin.TRUSTED:
            self._snapshot(item, place)
        else:
            self._object(item, place)
            if _has_hidden_state(kind):
                self._hidden_state(item, place)

    # Code

    def _globals(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        if "globals" in code.co_names:
            self._whole(namespace, Place("globals()"))
        for instruction in dis.get_instructions(code):
            name = instruction.argval
            if instruction.opname in GLOBAL_INSTRUCTIONS:
                self._entry(namespace, name, Place(name))
                if getattr(vars(builtins).get(name, abs), "__module__", None) != "builtins":
                    self._entry(vars(builtins), name, Place(name))  # Somebody has put it there.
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
        if vars(function) or (watched and self.reflects):
            self._whole(vars(function), place._replace(path=name))
        if id(code) not in self.observer.ran:
            return
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._attribute(cell, "cell_contents", Place(variable))
        if watched:
            self._attribute(function, "__code__", Place(f"the code of {name}"))
            for attribute in ("__defaults__", "__kwdefaults__"):
                if getattr(function, attribute):
                    self._attribute(function, attribute, Place(f"a default of {name}"))

    def _module(self, module: types.ModuleType, place: Place) -> None:
        namespace, origin = vars(module), origin_of(vars(module))
        place = place._replace(path=module.__name__)
        if self.reflects and origin in (Origin.USER, Origin.INSTALLED):
            self._whole(namespace, place)
        elif place.named or origin is Origin.USER:
            self._named_entries(namespace, place)

    def _class(self, kind: type, place: Place) -> None:
        self._add(type(kind), place)
        for base in kind.__mro__:
            origin = origin_of_class(base)
            watched = origin is Origin.USER or (origin is Origin.INSTALLED and place.named)
            if not watched or not is_mutable_class(base):
                continue
            if base is not kind:
                self._add(base, place)
                continue
            self._watch(vars(kind).values(), f"an attribute of {kind.__name__}")
            for name, value in vars(kind).items():
                # Python's own entries, such as __annotations__, matter only if code names them.
                if name in self.names or callable(value) or not name.startswith("__"):
                    self._add(value, self._inside(place._replace(path=kind.__name__), name, value))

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
            self._content(lambda: pickle.dumps(node.peek_grad()), f"{place.path}.grad")
        if _is_users(type(node)):
            self._add(type(node), place)
            self._whole(getattr(node, "__dict__", {}), place)

    def _array(self, array: Any, place: Place) -> None:
        self._content(lambda: (array.tobytes(), array.shape, array.dtype), place.path)
        if array.dtype.hasobject:  # Its bytes are addresses; the list keeps those objects alive.
            self._add(np.ravel(array).tolist(), place)
        if hasattr(array, "__dict__"):  # A subclass, such as a masked array.
            self._object(array, place)

    def _hidden_state(self, item: Any, place: Place) -> None:
        """An object that is written in C, or whose class extends such a type."""
        in_memory = isinstance(item, io.StringIO | io.BytesIO)
        if isinstance(item, Iterator) and not in_memory:
            if place.named and _can_be_read(item):
                raise CompileError(not_repeatable(f"it can take the next item of {place.path}"))
        elif callable(item) and not isinstance(item, types.GenericAlias):
            origins = origin_of_module(getattr(item, "__module__", "")), origin_of_class(type(item))
            if place.named and Origin.TRUSTED not in origins:
                raise _cannot_watch(item, place)
        else:
            self._snapshot(item, place)

    def _snapshot(self, item: Any, place: Place) -> None:
        """Watch an object by its bytes, which come from its buffer or else from pickling it."""
        for read in (lambda: memoryview(item).tobytes(), lambda: pickle.dumps(item)):
            try:
                return self._content(read, place.path)
            except Exception:  # Each type fails in its own way.
                continue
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

        names = [name for base in kind.__mro__ for name in _slots(base)]
        held = getattr(item, "__dict__", None)
        if item is self.optimizer:
            unread = CHANGING - self.names if place.named else CHANGING
            names += vars(item).keys() - unread
        elif isinstance(held, dict):
            self._whole(held, place, _has_trusted_base(kind))
            if _is_users(kind) or issubclass(kind, threading.local):
                self._attribute(item, "__dict__", place, follow=False)
        if _is_users(kind):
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
                self._watch(part, place.path)
            for item in part:
                self._add(item, inside)

    def _inside(self, place: Place, name: str, value: Any, trusted_owner: bool = False) -> Place:
        """The place of an attribute. Our own code calls layers that the user's does not name."""
        is_layer = trusted_owner and (callable(value) or isinstance(value, COLLECTIONS))
        special = name.startswith("__") and callable(value)  # Python calls it for an operator.
        named = place.named and (name in self.names or is_layer or special)
        return Place(f"{place.path}.{name}", named, 0 if named else place.depth)

    # Noting what to look at

    def _whole(self, namespace: Mapping[str, Any], place: Place, trusted: bool = False) -> None:
        self._watch(namespace.values(), f"an attribute of {place.path}")
        for name, value in list(namespace.items()):
            if name != "__builtins__":
                self._add(value, self._inside(place, str(name), value, trusted))

    def _named_entries(self, namespace: dict[str, Any], place: Place) -> None:
        for name in self.names & namespace.keys():
            self._entry(namespace, name, self._inside(place, name, None))

    def _watch(self, collection: Any, path: str) -> None:
        self.collections.append(collection)
        self.paths[id(collection)] = path

    def _entry(self, namespace: dict[str, Any], key: str, place: Place) -> None:
        if (id(namespace), key) not in self.paths:
            self.paths[id(namespace), key] = place.path
            self.namespaces.append(namespace)
            self.keys.append(key)
        self._add(namespace.get(key), place)

    def _attribute(self, owner: Any, name: str, place: Place, follow: bool = True) -> None:
        if (id(owner), name) in self.paths or (type(owner) is types.CellType and _is_empty(owner)):
            return
        self.paths[id(owner), name] = place.path
        self.owners.append(owner)
        self.attributes.append(name)
        if follow:
            self._add(getattr(owner, name, None), place)

    def _references(self, read: Callable[[], list[Any]], place: Place) -> None:
        """Watch which objects `read` gives, and look into them."""
        self._add(read(), place)
        self._content(lambda: sorted(map(id, read())), place.path)

    def _content(self, read: Callable[[], Any], path: str) -> None:
        self.contents.append((read, read(), path))


def _names_in(code: types.CodeType) -> list[str]:
    """The names of its globals and attributes, and its strings, which `getattr` could take."""
    return [*code.co_names, *(item for item in code.co_consts if isinstance(item, str))]


def _is_users(kind: type) -> bool:
    return origin_of_class(kind) is Origin.USER


def _has_trusted_base(kind: type) -> bool:
    return any(origin_of_class(base) is Origin.TRUSTED for base in kind.__mro__)


def _slots(kind: type) -> list[str]:
    members = vars(kind).items() if "__slots__" in vars(kind) else ()
    return [name for name, member in members if isinstance(member, types.MemberDescriptorType)]


def _has_hidden_state(kind: type) -> bool:
    """Whether its objects take more memory than their attributes and items account for."""
    return any(
        base.__basicsize__ > base.__base__.__basicsize__
        and not (
            is_mutable_class(base) and vars(base).keys() & {"__slots__", "__dict__", "__weakref__"}
        )
        for base in kind.__mro__
        if base not in TRANSPARENT and base.__base__
    )


def _can_be_read(iterator: Any) -> bool:
    if inspect.isgenerator(iterator):  # The function has run, so it does not use a new one.
        return inspect.getgeneratorstate(iterator) != inspect.GEN_CREATED
    return not isinstance(iterator, io.IOBase) or (not iterator.closed and iterator.readable())


def _is_empty(cell: types.CellType) -> bool:
    return not gc.get_referents(cell)


def _context_value(variable: ContextVar[Any]) -> list[Any]:
    try:
        return [variable.get()]
    except LookupError:
        return []


def _cached_results(function: Any) -> list[Any]:
    """A cache with a size limit refers to its results directly, and one without through a dict."""
    parts = gc.get_referents(function)
    table = [part for part in parts if type(part) is dict and part is not vars(function)][-1]
    if function.cache_info().maxsize is None:
        return list(table.values())
    return [part for part in parts if part is not table]


def _cannot_watch(item: Any, place: Place) -> CompileError:
    return CompileError(
        f"the function uses {place.path}, a {type(item).__name__} whose contents a compiled step "
        "cannot watch for changes. Use it outside the function, and pass in the result."
    )
