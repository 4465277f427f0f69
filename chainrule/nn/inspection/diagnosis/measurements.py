"""The numbers of each layer on one batch, as examples × units."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ....autograd.node import Node
from ....autograd.ops.elementwise import relu, sigmoid
from ....autograd.ops.operands import Array, shape_of
from ....autograd.transforms.sweeps import push_forward
from ....autograd.value import Value
from ..layer_reader import CUSTOM
from ..places import Places
from ..weighted_sums import WeightedSum
from ..whole_network import Network

#: An activation is saturated where its slope is below this share of its steepest.
FLAT_SHARE = 0.05
Padding = Literal["edge", "constant"]


def norm(array: Array) -> float:
    """The Euclidean norm, even where the squares are out of range."""
    flat = array.ravel("K")
    square = float(flat.dot(flat))
    if 1e-30 < square < math.inf or not flat.size:
        return math.sqrt(square)
    largest = float(abs(flat).max())
    if not 0 < largest < math.inf:
        return largest
    return largest * float(np.linalg.norm(flat / largest))


def ratio(a: float, b: float) -> float:
    return a / b if b else math.inf if a else math.nan


class Block:
    """Units of one layer that are alike, and are examined together. Most layers are one block.

    `units` lists the uses of each single unit, or is one list of the uses of a matrix.
    The time steps of a loop are more uses, so they add rows to each table.
    """

    def __init__(
        self, units: list[list[WeightedSum]], gradients: dict[Node, Any], places: Places
    ) -> None:
        self.units, self.gradients = units, gradients
        self.sums = [found for unit in units for found in unit]
        self.first = first = units[0][0]
        self.number, self.activation, self.places = first.depth, first.activation, places
        self.flat = first.role.flat if first.role else None
        self.hidden = any(unit[0].hidden for unit in units)
        self.before: Block | None = None

        self.h = self._table(lambda found: found.h._history().output)
        self.examples, self.width = self.h.shape
        self.upstream = self.gradient = self._table(lambda found: gradients[found.h], "constant")
        self.upstream_norm = self.gradient_norm = norm(self.upstream)
        if self.activation:
            self.gradient = self._table(lambda found: gradients[found.z], "constant")
            self.gradient_norm = norm(self.gradient)
        self.weights = self._by_unit([unit[0].values for unit in units])
        self.weight_gradient = self._by_unit([_weight_gradients(x, gradients) for x in units])
        if first.units:  # A gate has only its own rows of the matrix.
            self.weights = self.weights[first.units]
            self.weight_gradient = self.weight_gradient[first.units]
        self.weight_norm, self.weight_gradient_norm = norm(self.weights), norm(self.weight_gradient)

        #: For each unit, whether its slope is 0 on every example. A ReLU's output tells.
        self.dead: Any = np.zeros(self.width, bool)
        if self.flat == "below 0" or self.activation == CUSTOM:
            self.dead = ~(self.h if first.h.op is relu and first.role else self.slope).any(0)
        #: For each example and unit, whether the activation is on a flat part of its curve.
        self.saturated = np.zeros((1, self.width), bool)
        if first.role and self.flat in ("at both ends", "far below 0"):
            self.saturated = abs(self.slope) < FLAT_SHARE * first.role.steepest
        elif self.activation == CUSTOM:
            steepness = abs(self.slope)
            self.saturated = (steepness > 0) & (steepness < FLAT_SHARE * steepness.max())

    @property
    def name(self) -> str:
        return layer_name([self])

    @cached_property
    def rows_by_step(self) -> dict[int | None, Any]:
        """The rows of its tables that each time step has."""
        rows: dict[int | None, list[int]] = defaultdict(list)
        start = 0
        for found in max(self.units, key=len):
            end = start + (found.h.size if found.single else found.h.size // self.width)
            rows[found.step] += range(start, end)
            start = end
        return {
            step: slice(x[0], x[-1] + 1) if x[-1] - x[0] == len(x) - 1 else x
            for step, x in rows.items()
        }

    def _table(self, read: Callable[[WeightedSum], Any], pad: Padding = "edge") -> Array:
        """A row per example (and per pixel), and a column per unit."""
        if type(self.first.h) is Value:
            return side_by_side([np.array([*map(read, unit)])[:, None] for unit in self.units], pad)
        if len(self.sums) == 1:
            return _rows(read(self.first), self.first.axes)
        parts = ([_rows(read(found), found.axes) for found in unit] for unit in self.units)
        return side_by_side(list(map(np.concatenate, parts)), pad)

    @cached_property
    def z(self) -> Array:
        return self._table(lambda found: found.z._history().output)

    @cached_property
    def slope(self) -> Array:
        return self._table(_slope)

    def _by_unit(self, rows: Sequence[Sequence[Any]]) -> Array:
        """The weights or their gradients, with a row per unit."""
        if self.first.single or not rows[0]:
            return np.array(rows)
        pairs = zip(rows[0], self.first.terms, strict=True)
        return side_by_side([_rows(matrix, term.weight_axes).T for matrix, term in pairs])

    @cached_property
    def inputs(self) -> Array:
        """What the first unit's weights multiply, with a row per example."""
        uses = ([_rows(x, t.input_axes) for t in y.terms for x in t.inputs] for y in self.units[0])
        tables = [side_by_side(parts or [np.zeros((1, 0))]) for parts in uses]
        alike = [table for table in tables if table.shape[1] == tables[0].shape[1]]
        return np.concatenate(alike) if len(alike) > 1 else alike[0]

    def nodes(self, chosen: Any) -> list[Node]:
        """The outputs of the `chosen` units (a mask); in matrix form, those of the whole block."""
        wanted = chosen if self.first.single else [True]
        return [x.h for unit, keep in zip(self.units, wanted, strict=True) if keep for x in unit]

    def holds(self, node: Node) -> bool:
        """Whether `node` was made between one of this block's products and its activation."""
        return any(min(y._time for y in x.parts) <= node._time <= x.h._time for x in self.sums)


def _rows(numbers: Any, axes: tuple[int, ...]) -> Array:
    """A table whose columns run over `axes`, and whose rows over all the other axes."""
    array = np.asarray(numbers)
    if array.ndim == 2 and len(axes) == 1:
        return array if axes[0] % 2 else array.T
    last = [axis % array.ndim for axis in axes]
    order = [axis for axis in range(array.ndim) if axis not in last] + last
    return array.transpose(order).reshape(-1, math.prod([array.shape[axis] for axis in last]))


def side_by_side(tables: Sequence[Array], pad: Padding = "edge") -> Array:
    """Short tables are padded: a loss may have left out some units on some examples."""
    if len(tables) == 1:
        return tables[0]
    most = max(map(len, tables))
    return np.hstack(
        [x if len(x) == most else np.pad(x, [(0, most - len(x)), (0, 0)], pad) for x in tables]
    )


def _weight_gradients(uses: list[WeightedSum], gradients: dict[Node, Any]) -> list[Any]:
    totals = []
    for i, (weight, value) in enumerate(zip(uses[0].weights, uses[0].values, strict=True)):
        if not isinstance(weight, Node) or weight not in gradients:
            totals.append(0.0 * value)
        elif weight.op:  # Each use may have made its own W.T.
            totals.append(
                sum(gradients.get(node, 0.0) for node in {use.weights[i] for use in uses})
            )
        else:
            totals.append(gradients[weight])
    return totals


def _slope(found: WeightedSum) -> Any:
    operands, seen, output, _ = found.h._history()
    if found.activation == CUSTOM:
        seed = np.ones_like(output) if found.h.shape else 1.0
        slope = push_forward({found.z: seed}, [found.h])[0]
    elif found.role is sigmoid.role:  # It may have been written out.
        slope = output * (1 - output)
    else:
        slope = found.h.op.locals([operands[0] is not found.z], seen, output)[0]
    return slope if shape_of(slope) == found.h.shape else np.full(found.h.shape, slope)


def measure(network: Network, gradients: dict[Node, Any]) -> list[list[Block]]:
    """Each layer as its blocks."""
    measured: list[list[Block]] = []
    home: dict[WeightedSum | None, Block] = {}
    for layer in network.layers:
        alike: dict[Any, dict[Any, list[WeightedSum]]] = {}
        for found in layer:
            # Single units are alike if they have as many weights. Each matrix is a kind of its
            # own, and two slices of one leaf are told apart by their first number.
            values = found.values
            unit = (*values,) if found.single and found.leaf is None else id(found.leaf)
            kind = (
                len(values)
                if found.single
                else (unit, found.units, *[(x.shape, x.flat[:1].tobytes()) for x in values])
            )
            if found.unused:
                gradients[found.h] = found.h._read()
            if found.h.size:  # An empty batch has nothing to measure.
                units = alike.setdefault((found.activation, type(found.h), kind), {})
                units.setdefault(unit, []).append(found)
        blocks = [
            Block(list(units.values()), gradients, network.places) for units in alike.values()
        ]
        for block in blocks:
            block.before = home.get(block.sums[-1].before)
            home.update(dict.fromkeys(block.sums, block))
        measured += [blocks] * bool(blocks)
    return measured


def layer_name(blocks: Sequence[Block]) -> str:
    places = blocks[0].places
    # A variable in a loop is left holding the last step.
    firsts = [
        unit[-1 if block.first.step else 0]
        for block in blocks
        for unit in block.units[: None if places.functions else 1]
    ]
    return places.name(blocks[0].number, [x for found in firsts for x in places.of(found)])
