"""Telling the rows of an embedding table from rows of data, when both are picked with `[]`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...autograd.node import Node
from ...autograd.ops.arrays import index
from ...autograd.ops.elementwise import add
from ...autograd.ops.roles import MOVES, Product, Weighs
from .weight_ranks import NAMED, TRAINABLE, Ranks


def in_order(rows: Sequence[int]) -> bool:
    """Data is read in order, each row once. A table is read wherever the tokens point."""
    return all(a < b for a, b in pairwise(rows))


class TableRows:
    def __init__(self, ranks: Ranks, readers: Mapping[Node, list[Node]]) -> None:
        self.ranks, self.readers = ranks, readers

    def is_embedding(self, node: Node) -> bool:
        """Whether this `index` op looks up rows of trainable weights."""
        table, rows = node._history().operands[0], _rows(node)
        rank = self.ranks.of(table)[0]
        if rows is None or rank < TRAINABLE:
            return False
        if isinstance(rows, np.ndarray):
            return rank >= NAMED or not self.ranks.parameters or table in self._much_repeated
        if table.op or not (readers := self.readers[node]):
            return False
        if all(x.op is add and all(map(_is_lookup, x._history().operands)) for x in readers):
            return True  # Token plus position.
        is_input = all(_takes_as_input(reader, node) for reader in readers)
        if type(rows) is slice:
            return is_input and table in self.ranks.parameters and self._is_layers_input(node)
        return is_input and (rank >= NAMED or table in self._out_of_order)

    def _is_layers_input(self, node: Node) -> bool:
        """A slice may be weights itself, unless it meets other weights."""
        others = (x for reader in self.readers[node] for x in reader.inputs if x is not node)
        return any(self.ranks.of(x)[0] >= NAMED for x in others)

    @cached_property
    def _picks(self) -> dict[Node, list[int]]:
        picks: dict[Node, list[int]] = defaultdict(list)
        for node in self.ranks.nodes:
            if (rows := _rows(node)) is not None and type(rows) is not slice:
                picks[node.inputs[0]] += np.ravel(rows).tolist()
        return picks

    @cached_property
    def _out_of_order(self) -> set[Node]:
        return {table for table, rows in self._picks.items() if not in_order(rows)}

    @cached_property
    def _much_repeated(self) -> set[Node]:
        """A random batch of data repeats few of its rows."""
        return {table for table, rows in self._picks.items() if len(rows) > 1.3 * len(set(rows))}


def _rows(node: Node) -> Any:
    """The int, slice or array with which this node picks whole rows of a matrix, or None."""
    if node.op is not index:
        return None
    (table,), _, _, options = node._history()
    rows, *rest = options["key"] or [None]
    whole = all(x is ... or (type(x) is slice and x == slice(None)) for x in rest)
    if table.ndim != 2 or not whole or rows is ... or np.asarray(rows).dtype == bool:
        return None
    return rows


def _is_lookup(operand: Any) -> bool:
    role = getattr(operand, "op", None) and operand.op.role
    return (role and _rows(operand) is not None) or (isinstance(role, Weighs) and not role.weight)


def _takes_as_input(reader: Any, row: Node) -> bool:
    """A row that multiplies data is a unit's weights, and one that is added is a bias."""
    role, operands = reader.op.role, reader._history().operands
    if isinstance(role, Weighs):
        return operands[0] is row
    if isinstance(role, Product):
        matrices = (x for x in reader.inputs if x is not row and x.ndim == 2 and x.requires_grad)
        return any(x.op is None or not any(y.op for y in x.inputs) for x in matrices)
    return role is MOVES
