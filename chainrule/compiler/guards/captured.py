"""Noticing when something that a function captured has changed.

A trace holds, as constants, the numbers that the function found in its closure, its globals and
its objects. So we note what is in each place that it can reach, and look again on every call.
"""

import gc
import pickle
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from operator import is_
from typing import Any

from ..runtime import machine
from .objects import ATOMS

MISSING = repeat(object())
DICT_VIEWS: tuple[type, ...] = type({}.keys()), type({}.values())


class Captured:
    """The places that a function can read, and what they held when `remember` was called."""

    def __init__(self, generators: list[Any]) -> None:
        self.generators = generators
        self.collections: list[Any] = []
        #: By the owner's id and a name: the owner, and the path as the user would write it.
        self.attributes: dict[tuple[int, str], tuple[Any, str]] = {}
        self.entries: dict[tuple[int, str], tuple[dict[str, Any], str]] = {}
        self.contents: list[tuple[Callable[[], Any], Any, str]] = []
        #: The name by which the user would know each collection, by id.
        self.paths: dict[int, str] = {}
        #: Everything that was reached, by id. It is kept alive, so that no id is used again.
        self.seen: dict[int, Any] = {}

    def add_collection(self, collection: Any, path: str) -> None:
        self.collections.append(collection)
        self.paths[id(collection)] = path

    def add_content(self, read: Callable[[], Any], path: str) -> None:
        self.contents.append((read, read(), path))

    def remember(self) -> None:
        # Flat lists, so that `_items` can read them with no Python loop.
        self.owners = [owner for owner, _ in self.attributes.values()]
        self.names = [name for _, name in self.attributes]
        self.namespaces = [namespace for namespace, _ in self.entries.values()]
        self.keys = [key for _, key in self.entries]
        self.lengths, self.items = list(map(len, self.collections)), list(self._items())
        self.random_states = pickle.dumps(self.generators)
        views = (x for x in self.collections if type(x) in DICT_VIEWS)
        self.dicts = list({id(x): x for x in gc.get_referents(*views)}.values())
        self.lists = [x for x in self.collections if type(x) is list]
        self.others = [x for x in self.collections if type(x) not in (list, *DICT_VIEWS)]
        self._take_snapshot()

    def _take_snapshot(self) -> None:
        """The places and what they hold, in tuples that the machine can go through."""
        entries = self.items[len(self.owners) :]
        self.snapshot = (
            next(MISSING),
            tuple(zip(self.owners, self.names, self.items, strict=False)),
            tuple(zip(self.namespaces, self.keys, entries, strict=False)),
            tuple((x, tuple(dict.keys(x)), tuple(dict.values(x))) for x in self.dicts),
            tuple((x, tuple(x)) for x in self.lists),
        )
        self.other_items = [(x, tuple(x)) for x in self.others]

    def _items(self) -> Iterator[Any]:
        return chain(
            map(getattr, self.owners, self.names, MISSING),
            map(dict.get, self.namespaces, self.keys, MISSING),
            *self.collections,
        )

    def _same_objects(self) -> bool:
        snapshot = self.snapshot  # This name keeps it alive while the machine reads it.
        for collection, items in self.other_items:
            if len(collection) != len(items) or not all(map(is_, collection, items)):
                return False
        return not machine.places_differ(id(snapshot))

    def unchanged(self) -> bool:
        if not self._same_objects():  # Equal numbers and strings will do as well.
            if list(map(len, self.collections)) != self.lengths:
                return False
            items = list(self._items())
            if not all(map(_equal, items, self.items)):
                return False
            self.items = items
            self._take_snapshot()
        for read, seen, _ in self.contents:  # noqa: SIM110 (a loop is quicker than a generator)
            if read() != seen:
                return False
        return True

    def change(self) -> str:
        """The name of something that has changed."""
        for collection, length in zip(self.collections, self.lengths, strict=True):
            if len(collection) != length:
                return self.paths[id(collection)]
        paths = [path for _, path in (*self.attributes.values(), *self.entries.values())]
        for collection in self.collections:
            paths += [self.paths[id(collection)]] * len(collection)
        for path, now, before in zip(paths, self._items(), self.items, strict=True):
            if not _equal(now, before):
                return path
        return next((path for read, seen, path in self.contents if read() != seen), "")

    def drew_random_numbers(self) -> bool:
        return pickle.dumps(self.generators) != self.random_states


def _equal(a: Any, b: Any) -> bool:
    """Whether `a` can replace `b`. The reprs tell 0.0 from −0.0, and find nan equal to nan."""
    return a is b or (type(a) is type(b) and type(a) in ATOMS and repr(a) == repr(b))
