"""The numbers of each layer on one batch, as examples × units, and their statistics."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...._support.notation import one_line
from ....autograd import module_calls
from ....autograd.node import Node
from ....autograd.ops.elementwise import relu
from ....autograd.ops.operands import Array, shape_of
from ....autograd.transforms.sweeps import push_forward
from ....autograd.value import Value
from ..layer_reader import CUSTOM
from ..weighted_sums import WeightedSum

#: An activation is saturated where its slope is below this share of its steepest.
FLAT_SHARE = 0.05
#: The end of the path of a layer's first weight, as in "fc.weight" or "layers.0.neurons.0.w.0".
WEIGHT = re.compile(r"(^|\.)(weight|((neurons\.)?\d+\.)?w\.0)$")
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
    """

    def __init__(
        self, units: list[list[WeightedSum]], gradients: dict[Node, Any], paths: dict[int, str]
    ) -> None:
        self.units, self.gradients = units, gradients
        self.sums = [found for unit in units for found in unit]
        self.first = first = units[0][0]
        self.number, self.activation, self.places = (
            first.depth,
            first.activation,
            _places(first, paths),
        )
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
    else:
        slope = found.h.op.locals([operands[0] is not found.z], seen, output)[0]
    return slope if shape_of(slope) == found.h.shape else np.full(found.h.shape, slope)


def measure(
    layers: list[list[WeightedSum]], gradients: dict[Node, Any], parameters: list[tuple[str, Node]]
) -> list[list[Block]]:
    """Each layer as its blocks."""
    paths = {id(parameter): path for path, parameter in parameters}
    measured: list[list[Block]] = []
    home: dict[WeightedSum | None, Block] = {}
    for layer in layers:
        alike: dict[Any, dict[Any, list[WeightedSum]]] = {}
        for found in layer:
            # Single units are alike if they have as many weights. Each matrix is a kind of its
            # own, and two slices of one leaf are told apart by their first number.
            values = found.values
            unit = (*values,) if found.single and found.leaf is None else id(found.leaf)
            kind = (
                len(values)
                if found.single
                else (unit, found.width, *[(x.shape, x.flat[:1].tobytes()) for x in values])
            )
            if found.h.size:  # An empty batch has nothing to measure.
                units = alike.setdefault((found.activation, type(found.h), kind), {})
                units.setdefault(unit, []).append(found)
        blocks = [Block(list(units.values()), gradients, paths) for units in alike.values()]
        for block in blocks:
            block.before = home.get(block.sums[-1].before)
            home.update(dict.fromkeys(block.sums, block))
        measured += [blocks] * bool(blocks)
    return measured


def _places(found: WeightedSum, paths: dict[int, str]) -> list[str]:
    """The Python expressions for the modules or parameters that hold its weights, or a label."""
    held = [paths[id(x)] for x in (found.leaf, *found.weights[1:]) if id(x) in paths]
    if found.single:
        held = [path for path in held[:1] if WEIGHT.search(path)]
    elif not held and found.leaf is not None and not module_calls.calls_returning(found.parts[0]):
        return [one_line(found.leaf.label)] * bool(found.leaf.label)
    return [expression(module) for path in held if (module := WEIGHT.sub("", path))]


def layer_name(blocks: Sequence[Block]) -> str:
    places = [*{place: None for block in blocks for place in block.places}]
    listed = ", ".join(places[:3] + ["…"] * (len(places) > 3))
    return f"layer {blocks[0].number}" + f" ({listed})" * bool(listed)


def statistics(layers: list[list[Block]]) -> list[LayerStatistics]:
    found, first_uses, before = list[LayerStatistics](), dict[Node, int](), math.nan
    for blocks in layers:
        number, h = blocks[0].number, blocks[0].h
        if len(blocks) > 1 or len(set(map(len, blocks[0].units))) > 1:  # With no padding.
            h = np.hstack([np.ravel(x.h._history().output) for block in blocks for x in block.sums])
        width, saturated, dead, first = 0, 0.0, 0, number
        gradient = upstream = weights = weight_gradient = 0.0
        for block in blocks:
            width += block.width
            saturated += np.count_nonzero(block.saturated) / len(block.saturated)
            dead += int(np.count_nonzero(block.dead))
            gradient = math.hypot(gradient, block.gradient_norm)
            upstream = math.hypot(upstream, block.upstream_norm)
            weights = math.hypot(weights, block.weight_norm if block.weights.size else math.nan)
            weight_gradient = math.hypot(weight_gradient, block.weight_gradient_norm)
            if block.first.leaf is not None:
                first = min(first, first_uses.setdefault(block.first.leaf, number))
        mean = float(h.sum()) / h.size
        found.append(
            LayerStatistics(
                number,
                layer_name(blocks),
                ", ".join({block.activation or "linear": None for block in blocks}),
                width,
                mean,
                norm(h - mean) / math.sqrt(h.size),
                gradient,
                weights,
                weight_gradient if blocks[0].weights.size else math.nan,
                ratio(gradient, upstream),
                ratio(before, gradient) if found else math.nan,
                saturated / width,
                dead / width,
                first if first < number else 0,
            )
        )
        before = upstream
    return found


def expression(path: str) -> str:
    """A dotted path as one would type it: "body.0" is model.body[0]."""
    return "model" + "".join([f"[{x}]" if x.isdigit() else f".{x}" for x in path.split(".")])
