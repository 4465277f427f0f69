"""Values that belong together as a table, such as w[i][j] or a layer's weights.

The inspector shows such a *sheet* as it shows a Tensor, with a heat map to pick an entry from.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product, takewhile
from operator import not_
from typing import NamedTuple

from ....._support.notation import one_line
from .....autograd.node import Node
from .....autograd.ops.operands import Shape, shape_of
from .....nn.scalar import Layer, Neuron
from .capacity import Held

#: Fewer Values than this are simply listed.
FEWEST, FEWEST_OTHERS = 4, 25
#: A table may have this many times as many cells as Values, since unused ones are not in the graph.
SPARSEST = 50
INDEX = re.compile(r"\[([0-9]{1,9})\]")


class Sheet(NamedTuple):
    name: str
    shape: Shape
    #: Row by row. None is a place whose Value is not in the graph.
    cells: Sequence[Node | None]
    note: str = ""


def sheets(held: Held) -> Iterator[Sheet]:
    """No leaf is in two of them."""
    free = dict.fromkeys(x for x in held.nodes if x.op is None and not shape_of(x))
    for find in (_layers, _tables, _others):
        for sheet in list(find(held, free)):
            used = [cell for cell in sheet.cells if cell is not None]
            if FEWEST <= len(used) == len(free.keys() & used):
                for cell in used:
                    del free[cell]
                yield sheet


def _layers(held: Held, free: dict[Node, None]) -> Iterator[Sheet]:
    for layer in held.survey.modules.values():
        if isinstance(layer, Layer) and all(isinstance(x, Neuron) for x in layer.neurons):
            rows = [[*neuron.w, neuron.b] for neuron in layer.neurons]
            if len(set(map(len, rows))) == 1:
                yield Sheet(
                    f"{held.survey.module_name(layer)} weights",
                    (len(rows), len(rows[0])),
                    [x if x in free else None for row in rows for x in row],
                    "A row for each unit. The last column is the bias.",
                )


def _tables(held: Held, free: dict[Node, None]) -> Iterator[Sheet]:
    tables: dict[tuple[str, int], dict[tuple[int, ...], Node]] = defaultdict(dict)
    for leaf in free:
        if "[" in leaf.label:
            name, place = _table_of(leaf.label)
            tables[name, len(place)].setdefault(place, leaf)
    for (name, _), leaves in tables.items():
        shape = tuple(max(axis) + 1 for axis in zip(*leaves, strict=True))
        if name and math.prod(shape) <= SPARSEST * len(leaves):
            cells = [leaves.get(place) for place in product(*map(range, shape))]
            yield Sheet(one_line(name), shape, cells)


def _table_of(label: str) -> tuple[str, tuple[int, ...]]:
    """("w", (1, 2)) for w[1][2], and ("units[:].w[:]", (1, 2)) for units[1].w[2]."""
    pieces = INDEX.split(label)  # Text, an index, text, and so on.
    texts, place = pieces[::2], list(map(int, pieces[1::2]))
    last = len(list(takewhile(not_, texts[:0:-1])))  # How many indices end the label.
    if last >= min(2, len(place)):
        kept, ending = len(place) - last, ""
    else:
        kept = max(len(place) - 2, 0)
        ending = "".join(f"[:]{text}" for text in texts[kept + 1 :])
    return texts[0] + "".join(map("[{}]{}".format, place[:kept], texts[1:])) + ending, tuple(
        place[kept:]
    )


def _others(held: Held, free: dict[Node, None]) -> Iterator[Sheet]:
    others = "other inputs" if held.weights else "weights and inputs"
    for name, are_weights in (("other weights", True), (others, False)):
        leaves = [leaf for leaf in free if (leaf in held.weights) == are_weights]
        if len(leaves) >= FEWEST_OTHERS:
            yield Sheet(name, (len(leaves),), leaves, "In the order in which they were made.")
