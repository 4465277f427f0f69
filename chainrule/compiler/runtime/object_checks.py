"""Looking at Python's objects from machine code.

Every call of a step must test its arrays, and everything that its function can read. In Python that
takes longer than a small step does. These tests answer only "all as before" or "look for yourself".
An object is given by its address, which is its `id`.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from .control_flow import loop, return_if, when
from .host import C_CONTIGUOUS, DESCRIPTOR, DIMENSIONS, FLAGS, ITEMS, LENGTH, NDIM, TYPE
from .staging import INDEX, INTEGER, Memory, Number, call_c, scratch, where


def field(address: Number, offset: int) -> Number:
    return Memory(address + offset, INTEGER)[0]


def _short_field(address: Number, offset: int) -> Number:
    return Memory(address + offset, INDEX)[0].cast("sext", INTEGER)


def item(items: Number, index: Number | int) -> Number:
    """One of a tuple's items."""
    return Memory(items + ITEMS, INTEGER)[index]


def _records(records: Number, size: int) -> Iterator[list[Number]]:
    """The first items of each tuple in a tuple."""
    for index in loop(field(records, LENGTH)):
        yield [item(item(records, index), part) for part in range(size)]


def layout_table(layouts: Sequence[tuple[tuple[int, ...], Any]]) -> Any:
    """The count, NumPy's class, where each record starts, and the records: dtype, rank, shape."""
    records = [[id(np.dtype(dtype.str)), len(shape), *shape] for shape, dtype in layouts]
    starts = list(accumulate(map(len, records), initial=2 + len(records)))[:-1]
    return np.array([len(records), id(np.ndarray), *starts, *chain(*records)], np.int64)


def arrays_differ(arrays: Number, layouts: Number) -> None:
    """Whether any item of a tuple is not the dense array that a `layout_table` describes."""
    table = Memory(layouts, INTEGER)
    return_if(field(arrays, LENGTH).differs(table[0]))
    for index in loop(table[0]):
        array, layout = item(arrays, index), table + table[2 + index]
        return_if(field(array, TYPE).differs(table[1]))
        return_if(field(array, DESCRIPTOR).differs(layout[0]))
        return_if(_short_field(array, NDIM).differs(layout[1]))
        return_if((_short_field(array, FLAGS) & C_CONTIGUOUS).equals(0))
        for axis in loop(layout[1]):
            return_if(Memory(field(array, DIMENSIONS), INTEGER)[axis].differs(layout[2 + axis]))


def places_differ(snapshot: Number) -> None:
    """Whether any place holds another object than it did. `Captured` makes the snapshot."""
    missing, attributes, entries, dicts, lists = (item(snapshot, i) for i in range(5))
    call = partial(call_c, snapshot.builder)

    def compare(found: Number, before: Number) -> None:
        return_if(where(found.equals(0), missing, found).differs(before))

    for owner, name, before in _records(attributes, 3):
        found = call("PyObject_GetAttr", owner, name)
        with when(found.equals(0)):
            call("PyErr_Clear")
        call("Py_DecRef", found)  # Only its address is needed, and `before` is alive.
        compare(found, before)
    for namespace, key, before in _records(entries, 3):
        compare(call("PyDict_GetItem", namespace, key), before)
    for mapping, keys, values in _records(dicts, 3):
        return_if(call("PyDict_Size", mapping).differs(field(keys, LENGTH)))
        cursor = scratch(Memory(snapshot, INTEGER), 2)  # A position, a key and a value.
        for index in loop(field(keys, LENGTH)):
            call("PyDict_Next", mapping, *((cursor + i).address for i in range(3)))
            compare(cursor[1], item(keys, index))
            compare(cursor[2], item(values, index))
    for items, before in _records(lists, 2):
        return_if(field(items, LENGTH).differs(field(before, LENGTH)))
        for index in loop(field(before, LENGTH)):
            compare(call("PyList_GetItem", items, index), item(before, index))
