"""The numbers of each layer on one batch, as examples × units, and their statistics."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ....autograd import origins
from ....autograd.node import Node
from ....autograd.notation import one_line
from ....autograd.ops.operands import Array, shape_of
from ....autograd.sweeps import push_forward
from ..layer_reader import CUSTOM
from ..weighted_sums import WeightedSum

#: An activation is saturated where its slope is below this share of its steepest.
FLAT_SHARE = 0.05
Padding = Literal["edge", "constant"]


@dataclass(frozen=True)
class LayerStatistics:
    """One layer of units on one batch, in plain numbers."""

    #: From 1, at the input.
    number: int
    #: Such as "layer 2 (model.fc2)".
    name: str
    #: The activation's name, or "linear". Several are joined, as in "sigmoid, tanh".
    activation: str
    width: int
    activation_mean: float
    activation_std: float
    #: The norm of ∂loss/∂z over the whole batch, where z is what the activation takes.
    gradient_norm: float
    #: These two are nan for an activation that has no weights before it.
    weight_norm: float
    weight_gradient_norm: float
    #: What the activation's slope multiplies the gradient's norm by.
    slope_factor: float
    #: What the way back to the layer before multiplies it by: the weights, and with them any
    #: normalisation, dropout, pooling or skip connection. It is nan for a first layer.
    weight_factor: float
    #: The share of activations on a flat part of their curve.
    saturated: float
    #: The share of units with slope 0 on every example.
    dead: float
    #: The number of the first layer that uses the same weights; 0 if no earlier one does.
    same_weights_as: int = 0


def norm(array: Array) -> float:
    """The Euclidean norm, even where the squares are out of range."""
    flat = array.ravel("K")
    square = float(flat @ flat)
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
    """

    def __init__(self, units: list[list[WeightedSum]], gradients: dict[Node, Any]) -> None:
        self.units, self.gradients = units, gradients
        self.sums = [found for unit in units for found in unit]
        self.first = first = units[0][0]
        self.number, self.activation = first.depth, first.activation
        self.flat = first.role.flat if first.role else None
        self.hidden = any(unit[0].hidden for unit in units)
        self.before: Block | None = None
        #: The Python expressions for its modules or its weights, or their label.
        self.places: list[str] = []

        self.h = self._table(lambda found: found.h.history().output)
        self.examples, self.width = self.h.shape
        self.upstream = self.gradient = self._table(lambda found: gradients[found.h], "constant")
        if self.activation:
            self.gradient = self._table(lambda found: gradients[found.z], "constant")
        self.upstream_norm, self.gradient_norm = norm(self.upstream), norm(self.gradient)

    @property
    def name(self) -> str:
        return layer_name([self])

    def _table(self, read: Callable[[WeightedSum], Any], pad: Padding = "edge") -> Array:
        """A row per example (and per pixel), and a column per unit."""
        if type(self.first.h.history().output) is float:
            return side_by_side([np.array([*map(read, unit)])[:, None] for unit in self.units], pad)
        parts = [[_rows(read(found), found.axes) for found in unit] for unit in self.units]
        return side_by_side([np.concatenate(x) if len(x) > 1 else x[0] for x in parts], pad)

    @cached_property
    def z(self) -> Array:
        return self._table(lambda found: found.z.history().output)

    @cached_property
    def slope(self) -> Array:
        return self._table(_slope)

    @cached_property
    def weights(self) -> Array:
        """A row per unit."""
        return self._by_unit([[x for t in unit[0].terms for x in t.values] for unit in self.units])

    @cached_property
    def weight_gradient(self) -> Array:
        def total(value: Any, *uses: Any) -> Any:
            """Each use may have made its own node of the weight, as W.T does."""
            nodes = set(uses) if isinstance(uses[0], Node) else ()
            found = [self.gradients[node] for node in nodes if node in self.gradients]
            return sum(found[1:], found[0]) if found else 0.0 * value

        rows = []
        for unit in self.units:
            uses = ([x for term in use.terms for x in term.weights] for use in unit)
            rows.append(list(map(total, (x for t in unit[0].terms for x in t.values), *uses)))
        return self._by_unit(rows)

    def _by_unit(self, rows: list[list[Any]]) -> Array:
        if self.first.single or not rows[0]:
            return np.array(rows)
        pairs = zip(rows[0], self.first.terms, strict=True)
        return side_by_side([_rows(matrix, term.weight_axes).T for matrix, term in pairs])

    @cached_property
    def inputs(self) -> Array:
        """What the first unit's weights multiply, with a row per example."""
        uses = ([_rows(x, t.input_axes) for t in y.terms for x in t.inputs] for y in self.units[0])
        tables = [side_by_side(parts or [np.zeros((1, 0))]) for parts in uses]
        return np.concatenate([x for x in tables if x.shape[1] == tables[0].shape[1]])

    @cached_property
    def dead(self) -> Array:
        """For each unit, whether its slope is 0 on every example."""
        if self.flat == "below 0" or self.activation == CUSTOM:
            return np.asarray(~self.slope.any(0))
        return np.zeros(self.width, bool)

    @cached_property
    def saturated(self) -> Array:
        """For each example and unit, whether the activation is on a flat part of its curve."""
        if self.first.role and self.flat in ("at both ends", "far below 0"):
            return np.asarray(abs(self.slope) < FLAT_SHARE * self.first.role.steepest)
        if self.activation == CUSTOM:
            steepness = abs(self.slope)
            return np.asarray((steepness > 0) & (steepness < FLAT_SHARE * steepness.max()))
        return np.zeros((1, self.width), bool)

    def nodes(self, chosen: Any) -> list[Node]:
        """The outputs of the `chosen` units (a mask); in matrix form, those of the whole block."""
        wanted = chosen if self.first.single else [True]
        return [x.h for unit, keep in zip(self.units, wanted, strict=True) if keep for x in unit]

    def holds(self, node: Node) -> bool:
        """Whether `node` was made between one of this block's products and its activation."""
        return any(x.h._age <= node._age <= max(y._age for y in x.parts) for x in self.sums)


def _rows(numbers: Any, axes: tuple[int, ...]) -> Array:
    """A table whose columns run over `axes`, and whose rows over all the other axes."""
    array = np.asarray(numbers)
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


def _slope(found: WeightedSum) -> Any:
    operands, seen, output, _ = found.h.history()
    if found.activation == CUSTOM:
        seed = np.ones_like(output) if found.h.shape else 1.0
        slope = push_forward({found.z: seed}, [found.h])[0]
    else:
        slope = found.h.op.locals([operands[0] is not found.z], seen, output)[0]
    return slope if shape_of(slope) == found.h.shape else np.full(found.h.shape, slope)


def measure(
    layers: list[list[WeightedSum]], gradients: dict[Node, Any], named: list[tuple[str, Any]]
) -> list[list[Block]]:
    """Each layer as its blocks. `named` lists the model's modules and parameters."""
    paths = {id(item): path for path, item in named}
    measured: list[list[Block]] = []
    home: dict[WeightedSum | None, Block] = {}
    for layer in layers:
        alike: dict[Any, dict[Any, list[WeightedSum]]] = defaultdict(lambda: defaultdict(list))
        for found in layer:
            if found.h.size:  # An empty batch has nothing to measure.
                kind, unit = _kind_and_unit(found)
                alike[found.activation, type(found.h), kind][unit].append(found)
        blocks = [Block(list(units.values()), gradients) for units in alike.values()]
        for block in blocks:
            block.before = home.get(block.sums[-1].before)
            block.places = _places(block.first, paths)
            home.update(dict.fromkeys(block.sums, block))
        measured += [blocks] * bool(blocks)
    return measured


def _kind_and_unit(found: WeightedSum) -> tuple[Any, Any]:
    """Single units are alike if they have as many weights. Each matrix is a kind of its own."""
    values = found.terms[0].values
    if found.single:
        return len(values) + len(found.terms), id(found.leaf) if found.leaf is not None else (
            *values,
        )
    # Two slices of one leaf are told apart by their first number.
    starts = [(x.shape, x.flat[:1].tobytes()) for x in values]
    return (id(found.leaf), found.width, len(found.terms), *starts), None


def _places(found: WeightedSum, paths: dict[int, str]) -> list[str]:
    calls = filter(None, map(origins.calls_returning, [found.h] if found.single else found.parts))
    held = [paths.get(id(call[-1].module), "") for call in calls]
    if found.single:  # From the first neuron, go up to what holds it.
        held = [re.sub(r"(^|\.)(neurons\.)?\d+$", "", path) for path in held]
    elif not any(held) and found.leaf is not None:
        if found.leaf.label and not held:
            return [one_line(found.leaf.label)]
        path = paths.get(id(found.leaf), "")
        held = [path] * (path != "weight")  # A model that is one Linear needs no name.
    return [expression(path) for path in held if path]


def layer_name(blocks: Sequence[Block]) -> str:
    places = [*dict.fromkeys(place for block in blocks for place in block.places)]
    listed = ", ".join(places[:3] + ["…"] * (len(places) > 3))
    return f"layer {blocks[0].number}" + f" ({listed})" * bool(listed)


def statistics(layers: list[list[Block]]) -> list[LayerStatistics]:
    found, first_uses, before = [], dict[int, int](), math.nan
    for blocks in layers:
        number, width = blocks[0].number, sum(block.width for block in blocks)
        h = blocks[0].h
        if len(blocks) > 1 or len({len(unit) for unit in blocks[0].units}) > 1:  # With no padding.
            h = np.hstack([np.ravel(x.h.history().output) for block in blocks for x in block.sums])
        mean = float(h.sum()) / h.size
        gradient = math.hypot(*(block.gradient_norm for block in blocks))
        upstream = math.hypot(*(block.upstream_norm for block in blocks))
        weighted = blocks[0].weights.size > 0
        leaves = [id(block.first.leaf) for block in blocks if block.first.leaf is not None]
        first = min((first_uses.setdefault(leaf, number) for leaf in leaves), default=number)
        found.append(
            LayerStatistics(
                number,
                layer_name(blocks),
                ", ".join(dict.fromkeys(block.activation or "linear" for block in blocks)),
                width,
                mean,
                norm(h - mean) / math.sqrt(h.size),
                gradient,
                math.hypot(*(norm(x.weights) for x in blocks)) if weighted else math.nan,
                math.hypot(*(norm(x.weight_gradient) for x in blocks)) if weighted else math.nan,
                ratio(gradient, upstream),
                ratio(before, gradient) if found else math.nan,
                sum(np.count_nonzero(x.saturated) / len(x.saturated) for x in blocks) / width,
                sum(np.count_nonzero(x.dead) for x in blocks) / width,
                first if first < number else 0,
            )
        )
        before = upstream
    return found


def expression(path: str) -> str:
    """A dotted path as one would type it: "body.0" is model.body[0]."""
    return "model" + "".join(
        f"[{part}]" if part.isdigit() else f".{part}" for part in path.split(".")
    )
