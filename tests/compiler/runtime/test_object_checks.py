"""The machine's look at Python's objects misses no change, and disturbs nothing."""

import sys
import types
from collections import OrderedDict, deque

import numpy as np
import pytest

from chainrule.compiler.guards.captured import Captured
from chainrule.compiler.runtime import machine
from chainrule.compiler.runtime.object_checks import layout_table

CHANGES = [
    "owner.a = 2",
    "del owner.a",
    "owner.absent = 1",
    "entries['a'] = 2",
    "entries.clear()",
    "entries['absent'] = 1",
    "table['b'] = 3",
    "table['c'] = table.pop('b')",
    "table['a'] = table.pop('a')",
    "table['c'] = 3",
    "table.popitem()",
    "items[1] = 2.0",
    "items.reverse()",
    "items.append(3)",
    "items.pop()",
    "ordered.move_to_end('a')",
    "queue.rotate()",
    "queue.pop()",
    "members.add(2)",
]


def watched():
    places = {
        "owner": types.SimpleNamespace(a=1, long="x" * 50),
        **{name: {"a": 1, "b": 2} for name in ("entries", "table")},
        "items": [1, 2],
        "ordered": OrderedDict(a=1, b=2),
        "queue": deque([1, 2]),
        "members": {1},
    }
    captured = Captured([])
    for name in "a", "long", "absent":
        captured.attributes[id(places["owner"]), name] = places["owner"], name
        captured.entries[id(places["entries"]), name] = places["entries"], name
    views = places["table"].keys(), places["table"].values(), places["ordered"].values()
    for collection in *views, places["items"], places["queue"], places["members"]:
        captured.add_collection(collection, "a collection")
    captured.remember()
    return captured, places


@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_change_is_seen(change):
    captured, places = watched()
    assert not machine.places_differ(id(captured.snapshot))
    assert captured.unchanged()
    exec(change, places)
    assert not captured.unchanged()
    assert not captured.unchanged()


def test_an_equal_object_is_accepted_and_no_reference_leaks():
    captured, places = watched()
    places["owner"].long = text = "".join("x" for _ in range(50))
    assert captured.unchanged()
    assert not machine.places_differ(id(captured.snapshot))
    references = sys.getrefcount(text)
    assert all(captured.unchanged() for _ in range(100))
    assert sys.getrefcount(text) == references


def test_only_dense_arrays_of_the_right_shape_and_type_pass():
    x = np.zeros((2, 3))
    table = layout_table([((), np.dtype(np.float32)), (x.shape, x.dtype)])

    def differ(*others):
        arrays = (np.zeros((), np.float32), *others)
        return machine.arrays_differ(id(arrays), table.ctypes.data)

    assert not differ(x)
    assert differ() and differ(x, x)
    wrong = x[:1], x[:, :2].copy(), x[None], x.ravel(), x[::-1], x.copy("F"), x.astype(int)
    assert all(map(differ, [*wrong, x.astype(">f8"), np.ma.array(x), x.tolist(), 1.0, None]))
