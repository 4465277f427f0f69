"""The inspector's edges: each node's operands, and the way that a gradient goes back to each.

A *way* holds a formula with gaps for the names, and the words for a local gradient of 0. Edges
between single numbers share their ways. An edge between arrays has its own, with its terms.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ....._support.notation import one_line
from .....autograd.explain import patterns
from .....autograd.explain.edges import Edge
from .....autograd.explain.probing import NoTerms
from .....autograd.explain.terms import Factors, Index, TermFinder, Terms, local_gradients
from .....autograd.node import Node
from .....autograd.ops import Elementwise, Op
from .....autograd.ops.operands import shape_of
from . import capacity
from .node_table import NodeTable
from .packing import Pack, Place

#: An op gets this many formulas with their constants written in. Later ones have gaps for them.
MOST_VARIANTS = 64
#: The way of an operand that is sent no gradient.
NO_WAY = -1

Way = dict[str, Any]


class EdgeTable:
    def __init__(self, nodes: NodeTable, pack: Pack) -> None:
        self.nodes, self.pack, self.explanation = nodes, pack, nodes.explanation
        self._finder = TermFinder(capacity.MOST_WORK)
        self._ways: list[Way] = []
        self._definitions: dict[str, int] = {"": 0}
        self._shared: dict[Hashable, tuple[int, list[int]]] = {}
        self._variants = Counter[Op]()
        #: How many edges are too large to be split into terms.
        self.unsplit = 0

    def data(self) -> dict[str, Any]:
        held, rows = self.nodes.held, self.nodes.rows
        # From the output backwards, so that the arrays near it are the first to get room.
        on_arrays = {
            node: self._array_op(node)
            for node in reversed(held.nodes)
            if node in held.opened and not capacity.is_scalar_op(node)
        }
        definitions, counts, sources, ways = [], [], list[int](), list[int]()
        locals_: list[float] = []
        skipped = self.explanation._skipped
        for node in held.nodes:
            operands, seen, _, _ = node._history() if node in held.opened else ((),) * 4
            found: dict[int, float] = {}
            if not operands:
                definition, own = 0, list[int]()
            elif node in on_arrays:
                definition, own = on_arrays[node]
            else:
                found = local_gradients(self.explanation, node) if self.nodes.backward else {}
                definition, own = self._scalar_op(node, operands, seen, tuple(found))
            definitions.append(definition)
            counts.append(len(operands))
            ways += own
            for position, operand in enumerate(operands):
                locals_.append(found.get(position, 0.0))
                if isinstance(operand, Node):
                    sources.append(rows[skipped.get(operand, operand)])
                else:
                    sources.append(self.nodes.plain_row(node, position, seen[position]))
        return {
            "texts": list(self._definitions),
            "definitions": self.pack.integers(definitions),
            "counts": self.pack.integers(counts),
            "sources": self.pack.integers(sources),
            "wayOf": self.pack.integers(ways),
            "locals": self.pack.floats(locals_),
            "ways": self._ways,
        }

    def _scalar_op(
        self, node: Node, operands: Sequence[Any], seen: Sequence[Any], positions: tuple[int, ...]
    ) -> tuple[int, list[int]]:
        """The number of its definition, and each operand's way."""
        op = node.op
        assert op is not None
        at_kink = bool(op.kink and op.kink(*seen))
        constants = () if op.each else [None if isinstance(x, Node) else float(x) for x in operands]
        general = op, len(operands), positions, at_kink
        key = (*general, *constants)
        if _has_plain_zero(operands):
            key = general
        elif key not in self._shared:
            self._variants[op] += 1
            key = key if self._variants[op] <= MOST_VARIANTS else general
        if key not in self._shared:
            exact, ways = key != general, [NO_WAY] * len(operands)
            formulas = patterns.local_formulas(node, positions, exact) if positions else []
            for position, formula in zip(positions, formulas, strict=True):
                ways[position] = self._add(_way(op, position, formula) | {"kink": at_kink})
            self._shared[key] = self._definition(node, exact), ways
        return self._shared[key]

    def _array_op(self, node: Node) -> tuple[int, list[int]]:
        op, ways = node.op, [NO_WAY] * len(node._history().operands)
        assert op is not None
        if not self._has_gradients(node):
            for position in node._tracked_inputs() if self.nodes.gradient(node) is not None else ():
                ways[position] = self._add(self._unsplit(op, None, NoTerms.too_many()))
            return self._definition(node, True), ways
        # No entry of an array that is left out can be picked, so its terms are not needed.
        edges = [x for x in self.explanation.edges_from(node) if self._has_gradients(x.input)]
        formulas = [""] * len(edges)
        if isinstance(op, Elementwise):
            exact = not _has_plain_zero(node._history().operands)
            formulas = patterns.local_formulas(node, [edge.position for edge in edges], exact)
        found = self._finder.terms(edges, self.pack.room) if edges else []
        for edge, terms, formula in zip(edges, found, formulas, strict=True):
            try:
                way = self._split(op, edge, terms, formula)
            except NoTerms as reason:
                way = self._unsplit(op, edge, reason)
            if self.explanation.uses[edge.input] == 1:
                way["rule"] = edge.rule
            ways[edge.position] = self._add(way)
        return self._definition(node, True), ways

    def _has_gradients(self, node: Node) -> bool:
        if shape_of(node):
            return bool(self.nodes.array(node)["gradients"])
        return self.nodes.gradient(node) is not None

    def _split(self, op: Op, edge: Edge, terms: Terms | NoTerms, formula: str) -> Way:
        if isinstance(terms, NoTerms):
            raise terms
        formula = formula or "·".join(map(patterns.gap, terms.multiplied))
        way = _way(op, edge.position, formula)
        named = {edge.position, way["zero"].about, *patterns.gaps_in(formula)}
        indices = {patterns.RESULT: terms.output} | terms.operands
        if op.ignores and edge.position == 0:
            _, seen, _, options = edge.output._history()
            ignored = np.flatnonzero(op.ignores(*seen, **options))
            way["ignored"] = self.pack.integers(ignored), patterns.why_ignored(op)
        way["terms"] = {
            "sizes": terms.sizes,
            "operands": {i: self._index(indices[i]) for i in {patterns.RESULT, *named}},
            "factors": self._factors(terms.factors),
            "across": list(map(self._factors, terms.across)),
        }
        return way

    def _unsplit(self, op: Op, edge: Edge | None, reason: NoTerms) -> Way:
        """In place of the terms: what they add up to, if there is room for that."""
        self.unsplit += reason.args == NoTerms.too_many().args
        fits = edge and np.size(edge.output._history().seen[edge.position]) <= self.pack.room
        sent = self.pack.entries(edge.downstream) if edge and fits else None
        return _way(op, 0, "") | {"unsplit": str(reason), "sent": sent}

    def _factors(self, factors: Factors) -> list[tuple[Place, object]]:
        return [(_needed(self.pack.entries(x)), self._index(index)) for x, index in factors]

    def _index(self, index: Index) -> tuple[Sequence[int], Place | None]:
        return index.strides, None if index.table is None else _needed(self.pack.table(index.table))

    def _add(self, way: Way) -> int:
        self._ways.append(way)
        return len(self._ways) - 1

    def _definition(self, node: Node, with_constants: bool) -> int:
        text = patterns.definition(node, with_constants)
        return self._definitions.setdefault(text, len(self._definitions))


def _has_plain_zero(operands: Sequence[Any]) -> bool:
    """Such a 0 keeps its gap in a formula, so that the page can name it as a zero term's cause."""
    return any(not isinstance(x, Node) and not shape_of(x) and x == 0 for x in operands)


def _way(op: Op, position: int, formula: str) -> Way:
    return {"op": one_line(op.name), "formula": formula, "zero": patterns.why_zero(op, position)}


def _needed(place: Place | None) -> Place:
    if place is None:
        raise NoTerms.too_many()
    return place
