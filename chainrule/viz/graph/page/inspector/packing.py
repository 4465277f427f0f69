"""Tables and arrays as one short text, which packing.js reads back."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .....autograd.ops.operands import Array
from . import capacity

#: Where an array lies among the others of its type: its start and its length.
Place = tuple[int, int]

#: Up to this many floats keep every bit. More are cut to three digits beyond those that are shown.
MOST_EXACT = 5_000
SPARE_DIGITS = 3
TABLE_SHARE = 2


class Pack:
    def __init__(self, digits: int | None) -> None:
        self._digits = digits
        self._arrays: dict[str, list[Array]] = {"d": [np.zeros(0)], "i": [np.zeros(0, "i")]}
        self._lengths = {"d": 0, "i": 0}
        self._known: dict[bytes, Place] = {}
        #: How many more entries `entries` will take.
        self.room = capacity.MOST_ENTRIES

    def floats(self, numbers: ArrayLike) -> Place:
        return self._add(np.asarray(numbers, "d").ravel(), "d")

    def integers(self, numbers: ArrayLike) -> Place:
        return self._add(np.asarray(numbers, "i").ravel(), "i")

    def entries(self, array: ArrayLike) -> Place | None:
        """As `floats`, but equal arrays are held once, and None means that there is no room."""
        return self._once(array, "d", np.size(array))

    def table(self, array: Array) -> Place | None:
        """The same for a table of entries' numbers. Those deflate well, and so take less room."""
        return self._once(array, "i", array.size // TABLE_SHARE)

    def _once(self, array: ArrayLike, kind: str, room: int) -> Place | None:
        if room > capacity.MOST_ENTRIES:
            return None
        flat = np.asarray(array, kind).ravel()
        key = kind.encode() + hashlib.sha256(flat.data).digest()
        if key not in self._known and room <= self.room:
            self.room -= room
            self._known[key] = self._add(flat, kind)
        return self._known.get(key)

    def _add(self, flat: Array, kind: str) -> Place:
        self._arrays[kind].append(flat)
        self._lengths[kind] += len(flat)
        return self._lengths[kind] - len(flat), len(flat)

    def text(self, tables: Mapping[str, object]) -> str:
        """Four counts, the tables as JSON, the integers and the floats; deflated, in base64."""
        floats, width = np.concatenate(self._arrays["d"]), 8
        if len(floats) > MOST_EXACT and self._digits:
            # A float starts with 12 bits of sign and exponent, and a digit takes about 10/3 bits.
            width = min(8, -(-(12 + (self._digits + SPARE_DIGITS) * 10 // 3) // 8))
        steps = np.diff(np.concatenate(self._arrays["i"]), prepend=0).astype("<i4")
        head = json.dumps(
            tables, allow_nan=False, ensure_ascii=False, separators=(",", ":")
        ).encode()
        counts = np.array([len(head), len(steps), len(floats), width], "<u4").tobytes()
        whole = counts + head + _planes(steps, 4) + _planes(_cut(floats, width), width)
        return base64.b64encode(zlib.compress(whole, 4)).decode()


def _cut(floats: Array, width: int) -> Array:
    """Set the last bit that stays, if any after it is set. Then nothing turns into 0 or inf."""
    bits, last = floats.view(np.uint64), np.uint64(1 << 8 * (8 - width))
    return np.asarray(bits | last * (bits % last != 0), "<u8")


def _planes(numbers: Array, width: int) -> bytes:
    """The highest `width` bytes of each number, with like bytes together. That deflates better."""
    return numbers.view(np.uint8).reshape(-1, numbers.itemsize)[:, -width:].T.tobytes()
