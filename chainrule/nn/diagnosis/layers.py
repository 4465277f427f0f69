"""A graph's steps gathered into layers, with the numbers of each as examples × units."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...autograd import origins
from ...autograd.node import Node
from ...autograd.notation import one_line
from ...autograd.ops.elementwise import chain
from ...autograd.ops.operands import Array, shape_of
from ...autograd.sweeps import push_forward
from ..module import Module
from .steps import CUSTOM, Search, Step, source

#: The steepest slope of each activation that can saturate.
STEEPEST = {"sigmoid": 0.25, "tanh": 1.0, "elu": 1.0, "gelu": 1.0, "softplus": 1.0}
#: An activation is saturated where its slope is below this share of its steepest.
FLAT_SHARE = 0.05


@dataclass(frozen=True)
class LayerStatistics:
    """One layer of units on one batch, in plain numbers."""

    #: From 1, at the input.
    number: int
    #: Such as "layer 2 (model.fc2)".
    name: str
    #: The activation's name, or "linear".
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


class Layer:
    """The steps of one layer. `units` lists each single unit's steps, or is one list of batches."""

    def __init__(self, number: int, units: list[list[Step]], gradients: dict[Node, Any]) -> None:
        self.number, self.units, self.gradients = number, units, gradients
        self.name = f"layer {number}"
        self.first = units[0][0]
        self.activation = self.first.activation
        self.hidden = any(unit[0].hidden for unit in units)
        self.before: Layer | None = None

        self.h = self._table(lambda step: step.h.history().output)
        self.examples, self.width = self.h.shape
        self.upstream = self.gradient = self._table(lambda step: gradients[step.h], pad=0.0)
        if self.activation:
            self.slope = self._table(_slope)
            self.gradient = chain(self.upstream, self.slope)
        self.upstream_norm, self.gradient_norm = norm(self.upstream), norm(self.gradient)

    def _table(self, read: Callable[[Step], Any], pad: float | None = None) -> Array:
        """A row per example (and per pixel), and a column per unit."""
        if not self.first.single:
            parts = [_rows(np.asarray(read(step)), step.axis) for step in self.units[0]]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
        join: Any = np.array if type(self.first.sum.history().output) is float else np.hstack
        columns = [join([read(step) for step in unit]) for unit in self.units]
        length = max(map(len, columns))  # A loss may have left out some units on some examples.
        table = np.empty((length, len(columns)))
        for index, column in enumerate(columns):
            table[:, index] = column[-1] if pad is None else pad
            table[: len(column), index] = column
        return table

    @cached_property
    def z(self) -> Array:
        return self._table(lambda step: step.z.history().output)

    def _by_unit(self, read: Callable[[Step], Sequence[Any]]) -> Array:
        if self.first.single or not self.first.weights:
            return np.array([read(unit[0]) for unit in self.units])
        matrix = np.asarray(read(self.first)[0])
        return (matrix.T if self.first.weight_axis else matrix).reshape(self.width, -1)

    @cached_property
    def weights(self) -> Array:
        """A row per unit."""
        return self._by_unit(lambda step: step.weight_values)

    @cached_property
    def weight_gradient(self) -> Array:
        def read(step: Step) -> list[Any]:
            found = (self.gradients.get(w) if isinstance(w, Node) else None for w in step.weights)
            pairs = zip(found, step.weight_values, strict=True)
            return [0.0 * value if gradient is None else gradient for gradient, value in pairs]

        return self._by_unit(read)

    @cached_property
    def inputs(self) -> Array:
        """What the first unit's weights multiply, with a row per example."""
        parts = [step.input_values for step in self.units[0]]
        if self.first.single:
            return np.vstack([np.column_stack(np.broadcast_arrays(*part)) for part in parts])
        images = self.first.axis == -3
        tables = [x.reshape(-1, math.prod(x.shape[-3 if images else -1 :])) for (x,) in parts]
        return tables[0] if len(tables) == 1 or images else np.concatenate(tables)

    @cached_property
    def dead(self) -> Array:
        """For each unit, whether its slope is 0 on every example."""
        if self.activation in ("relu", "leaky_relu", CUSTOM):
            return np.asarray(~self.slope.any(0))
        return np.zeros(self.width, bool)

    @cached_property
    def saturated(self) -> Array:
        """For each example and unit, whether the activation is on a flat part of its curve."""
        if self.activation in STEEPEST:
            return np.asarray(abs(self.slope) < FLAT_SHARE * STEEPEST[self.activation])
        if self.activation == CUSTOM:
            steepness = abs(self.slope)
            return np.asarray((steepness > 0) & (steepness < FLAT_SHARE * steepness.max()))
        return np.zeros((1, self.width), bool)

    @property
    def slope_factor(self) -> float:
        return ratio(self.gradient_norm, self.upstream_norm)

    @property
    def weight_factor(self) -> float:
        return ratio(self.before.upstream_norm, self.gradient_norm) if self.before else math.nan

    def nodes(self, chosen: Any = None) -> list[Node]:
        """The outputs of the `chosen` units (a mask), or of all; in matrix form, the layer's."""
        units = self.units
        if chosen is not None and self.first.single:
            units = [unit for unit, wanted in zip(units, chosen, strict=True) if wanted]
        return [step.h for unit in units for step in unit]

    def holds(self, node: Node) -> bool:
        """Whether `node` was made between one of this layer's products and its activation."""
        steps = (step for unit in self.units for step in unit)
        return any(
            step.h._age <= node._age <= max(x._age for x in (step.sum, *step.parts))
            for step in steps
        )

    def statistics(self) -> LayerStatistics:
        h = self.h
        if len({len(unit) for unit in self.units}) > 1:
            h = np.hstack([node.history().output for node in self.nodes()])  # With no padding.
        mean = float(h.sum()) / h.size
        return LayerStatistics(
            self.number,
            self.name,
            self.activation or "linear",
            self.width,
            mean,
            norm(h - mean) / math.sqrt(h.size),
            self.gradient_norm,
            norm(self.weights) if self.first.weights else math.nan,
            norm(self.weight_gradient) if self.first.weights else math.nan,
            self.slope_factor,
            self.weight_factor,
            np.count_nonzero(self.saturated) / self.saturated.size,
            np.count_nonzero(self.dead) / self.width,
        )


def _rows(array: Array, axis: int | None) -> Array:
    if axis is None:
        return array.reshape(-1, 1)
    return (array if axis == -1 else np.moveaxis(array, axis, -1)).reshape(-1, array.shape[axis])


def _slope(step: Step) -> Any:
    operands, seen, output, _ = step.h.history()
    if step.activation == CUSTOM:
        slope = push_forward({step.z: np.ones_like(output) if step.h.shape else 1.0}, [step.h])[0]
    else:
        slope = step.h.op.locals([operands[0] is not step.z], seen, output)[0]
    return slope if shape_of(slope) == step.h.shape else np.full(step.h.shape, slope)


def find_layers(
    nodes: Sequence[Node], gradients: dict[Node, Any], model: Module | None
) -> list[Layer]:
    """The layers of a graph, from the input on. A layer that is used again deeper counts again."""
    search = Search(nodes, set(model.parameters()) if model is not None else ())
    grouped: dict[Any, dict[Any, list[Step]]] = defaultdict(lambda: defaultdict(list))
    for step in search.steps():
        if step.h.size:  # An empty batch has nothing to measure.
            weight = step.weights[0] if step.weights else None
            unit = id(source(weight) if isinstance(weight, Node) and weight.op else weight)
            if step.single:
                kin = len(step.weights), step.h.ndim
            else:
                kin = unit, step.h.shape[step.axis] if step.axis else 1
            grouped[step.depth, step.activation, step.single, kin][unit].append(step)

    layers: list[Layer] = []
    home: dict[Step | None, Layer] = {}
    for number, key in enumerate(sorted(grouped, key=lambda key: key[0]), 1):
        layer = Layer(number, list(grouped[key].values()), gradients)
        layer.before = home.get(layer.first.before)
        home.update((step, layer) for unit in layer.units for step in unit)
        layers.append(layer)
    _name(layers, nodes, model)
    return layers


def _name(layers: list[Layer], nodes: Sequence[Node], model: Module | None) -> None:
    """Add to each name the Python expression for its module, or else its weight's label."""
    if model is None:
        calls = next(filter(None, map(origins.calls_returning, reversed(nodes))), None)
        model = calls[0].module if calls else None
    paths = (
        {id(module): path for path, module in model.named_modules()} if model is not None else {}
    )
    for layer in layers:
        step = layer.first
        calls = origins.calls_returning(step.h if step.single else step.sum)
        path = paths.get(id(calls[-1].module)) if calls else None
        if path and step.single:  # From the first neuron, go up to what holds it.
            path = re.sub(r"(^|\.)(neurons\.)?\d+$", "", path)
        if path:
            layer.name += f" ({expression(path)})"
        elif not step.single and not calls and step.weights:
            leaf = source(step.weights[0])
            layer.name += f" ({one_line(leaf.label)})" if leaf is not None and leaf.label else ""


def expression(path: str) -> str:
    """A dotted path as one would type it: "body.0" is model.body[0]."""
    return "model" + "".join(
        f"[{part}]" if part.isdigit() else f".{part}" for part in path.split(".")
    )
