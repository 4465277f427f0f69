"""Naming plain arrays, such as a batch of data, after their variables, for `watch`.

An op keeps a copy of such an array, so the copy is recognised by its numbers.
"""

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .graph import ancestors
from .node import Node
from .ops.operands import Array, Shape
from .tensor import Tensor


class ArrayName(NamedTuple):
    variable: str
    #: When the function was called. The x of one call is not the x of the next.
    start: int


#: By `id`, since an array has no place for a name.
_names: dict[int, ArrayName] = {}


def name_of_array(array: Array) -> ArrayName | None:
    return _names.get(id(array))


def array_variables(nodes: Iterable[Node]) -> set[str]:
    """The variables that the plain arrays of these nodes are named after."""
    return {
        name.variable for name in map(name_of_array, _arrays_of(nodes if _names else ())) if name
    }


def name_arrays(variables: Iterable[tuple[str, Any]], results: list[Node], start: int) -> None:
    """Name the arrays that went into `results` after the time `start`."""
    arrays = [(name, held) for name, held in variables if _is_array(held) and name[0] != "_"]
    if not arrays:
        return
    copies = _arrays_taken(results, start)
    shapes = {copy.shape for copy in copies}
    variable_of: dict[tuple[Shape, bytes], str] = {}
    for name, held in arrays:
        if held.shape in shapes and (array := np.asarray(held)).dtype.kind in "biuf":
            key = _numbers(array)
            variable_of[key] = "" if key in variable_of else name  # Equal arrays: it may be either.
    for copy in copies if variable_of else ():
        if variable := variable_of.get(_numbers(copy)):
            if id(copy) not in _names:
                weakref.finalize(copy, _names.pop, id(copy), None)
            _names[id(copy)] = ArrayName(variable, start)


def _is_array(held: object) -> bool:
    return type(held) is np.ndarray or type(held).__name__ in ("DataFrame", "Series")


def _arrays_taken(results: list[Node], start: int) -> list[Array]:
    def is_new(node: Node) -> bool:
        return isinstance(node, Tensor) and node._time > start

    nodes = ancestors(results, inputs_of=lambda node: node.inputs if is_new(node) else ())
    return _arrays_of(filter(is_new, nodes))


def _arrays_of(nodes: Iterable[Node]) -> list[Array]:
    """The plain arrays that these nodes took: as operands, or as the i of `table[i]`."""
    histories = [node._history() for node in nodes if isinstance(node, Tensor)]
    taken = [x for each in histories for x in (*each.operands, *each.options.get("key", ()))]
    return [x for x in taken if isinstance(x, np.ndarray) and x.ndim]


def _numbers(array: Array) -> tuple[Shape, bytes]:
    return array.shape, np.asarray(array, float).tobytes()
