"""Noticing when something that a function captured has changed.

A trace holds, as constants, the numbers that the function found in its closure, its globals and
its objects. So we note what is in each place that it can reach, and look again on every call.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from operator import is_
from typing import Any

from ...autograd.node import Node
from .objects import ATOMS
from .observer import Observer
from .reach import Reach

MISSING = repeat(object())


class Captured(Reach):
    """All that a function can read, as it is now."""

    def __init__(
        self, roots: Iterable[Any], observer: Observer, parameters: Iterable[Node], optimizer: Any
    ) -> None:
        super().__init__(roots, observer, parameters, optimizer)
        self.lengths, self.items = list(map(len, self.collections)), list(self._items())
        self.random_states = pickle.dumps(self.generators)

    def _items(self) -> Iterator[Any]:
        return chain(
            map(getattr, self.owners, self.attributes, MISSING),
            map(dict.get, self.namespaces, self.keys, MISSING),
            *self.collections,
        )

    def unchanged(self) -> bool:
        if list(map(len, self.collections)) != self.lengths:
            return False
        if not all(map(is_, self._items(), self.items)):
            items = list(self._items())
            if not all(map(_equal, items, self.items)):
                return False
            self.items = items
        for read, seen, _ in self.contents:  # noqa: SIM110 (a loop is quicker than a generator)
            if read() != seen:
                return False
        return True

    def change(self) -> str:
        """The name of something that has changed."""
        for collection, length in zip(self.collections, self.lengths, strict=True):
            if len(collection) != length:
                return self.paths[id(collection)]
        owners = map(id, self.owners + self.namespaces)
        paths = [self.paths[key] for key in zip(owners, self.attributes + self.keys, strict=True)]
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
