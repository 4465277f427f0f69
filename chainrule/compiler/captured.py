"""Noticing when something that a function captured has changed.

A trace holds, as constants, the numbers that the function found in its closure, its globals and
its objects. So we note what is in each place that it can reach, and look again on every call.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from operator import is_
from typing import Any

from ..autograd.node import Node
from .reach import ATOMS, Reach

MISSING, END = object(), object()


class Captured(Reach):
    """All that `roots` can reach, as it is now."""

    def __init__(self, roots: Iterable[Any], parameters: Iterable[Node], optimizer: Any) -> None:
        super().__init__(roots, parameters, optimizer)
        # With a mark after each collection, one that grows or shrinks puts the rest out of step.
        self.closed = [part for collection in self.collections for part in (collection, (END,))]
        self.lengths, self.items = list(map(len, self.collections)), list(self._items())
        self.random_states = pickle.dumps(self.generators)

    def _items(self) -> Iterator[Any]:
        return chain(
            map(getattr, self.owners, self.attributes, repeat(MISSING)),
            map(dict.get, self.namespaces, self.globals),
            *self.closed,
        )

    def unchanged(self) -> bool:
        if not all(map(is_, self._items(), self.items)):
            items = list(self._items())
            if not all(map(_equal, items, self.items)):
                return False
            self.items = items
        return not self.contents or all(read() == seen for read, seen, _ in self.contents)

    def change(self) -> str:
        """The name of something that has changed."""
        for collection, length in zip(self.collections, self.lengths, strict=True):
            if len(collection) != length:
                return self.paths[id(collection)]
        attributes = zip(map(id, self.owners), self.attributes, strict=True)
        paths = [*map(self.paths.__getitem__, attributes), *self.globals]
        for collection in self.collections:
            paths += [self.paths[id(collection)]] * (len(collection) + 1)
        for path, now, before in zip(paths, self._items(), self.items, strict=True):
            if not _equal(now, before):
                return path
        return next((path for read, seen, path in self.contents if read() != seen), "")

    def drew_random_numbers(self) -> bool:
        return pickle.dumps(self.generators) != self.random_states


def _equal(a: Any, b: Any) -> bool:
    """Whether `a` will do for `b`. The reprs tell 0.0 from −0.0, and find nan equal to nan."""
    return a is b or (type(a) is type(b) and isinstance(a, ATOMS) and repr(a) == repr(b))
