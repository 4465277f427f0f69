"""A model at a glance: the shape and the parameters of each layer, and its width and depth."""

import html
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..autograd.graph import ancestors
from ..autograd.modes import switch
from ..autograd.node import Node
from ..autograd.ops import elementwise, learning, linalg, windows
from ..autograd.ops.operands import Shape, as_operand, shape_of
from ..autograd.tensor import Tensor
from ..autograd.value import Value
from .evaluation import evaluating, made_of_values, numbers
from .layers import Linear
from .module import Module
from .scalar import Layer, Neuron

__all__ = ["Summary", "summary"]

#: One of these makes units when it combines weights with something computed from the input.
UNIT_OPS = (
    learning.linear,
    learning.lookup,
    windows.conv2d,
    linalg.matmul,
    elementwise.weighted_sum,
)


class Row(NamedTuple):
    name: str
    layer: str
    shape: Shape  # Of its output, for one example.
    parameters: int


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary` found. It prints as a table."""

    rows: list[Row]
    parameters: int
    trainable: int
    #: Layers of units on the longest path.
    depth: int
    #: Units in the widest hidden layer.
    width: int
    #: Hidden units in all.
    capacity: int

    @property
    def hidden_layers(self) -> int:
        return max(self.depth - 1, 0)

    def _cells(self) -> list[tuple[str, ...]]:
        head: tuple[str, ...] = ("name", "layer", "output", "parameters")
        return [head] + [
            (row.name, row.layer, "×".join(map(str, row.shape)) or "1", f"{row.parameters:,}")
            for row in self.rows
        ]

    def _totals(self) -> list[str]:
        frozen = self.parameters - self.trainable
        counts = f"{self.parameters:,} parameters" + f", {frozen:,} of them frozen" * (frozen > 0)
        sizes = [
            f"depth {self.depth} (layers of units), {self.hidden_layers} of them hidden",
            f"width {self.width:,} (units in the widest hidden layer)",
            f"capacity {self.capacity:,} (hidden units)",
        ]
        return [counts, *sizes] if self.depth else [counts]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["{0:{4}}  {1:{5}}  {2:>{6}}  {3:>{7}}".format(*row, *widths) for row in cells]
        return "\n".join([*lines, "", *self._totals()])

    def _repr_html_(self) -> str:
        def line(row: tuple[str, ...], tag: str) -> str:
            sides = zip(row, ["left", "left", "right", "right"], strict=True)
            cells = (f'<{tag} style="text-align:{to}">{html.escape(x)}</{tag}>' for x, to in sides)
            return f"<tr>{''.join(cells)}</tr>"

        head, *body = self._cells()
        rows = line(head, "th") + "".join(line(row, "td") for row in body)
        return f"<table>{rows}</table><p>{'<br>'.join(self._totals())}</p>"


def summary(model: Module, x: Any = None) -> Summary:
    """Run the first example of the batch `x` through the model, and report on each layer.

    `x` may be the shape of one example instead, or be left out if the model starts with a Linear
    layer or with neurons.

    >>> found = nn.summary(nn.MLP(2, [16, 8, 1]))
    >>> found.parameters, found.depth, found.width, found.capacity
    (193, 3, 16, 24)
    """
    if isinstance(x, tuple) and all(isinstance(size, int) for size in x):
        x = np.zeros((1, *x))
    example = blank_example(model) if x is None else numbers(x)[:1]
    scalar = made_of_values(model)
    tracked: Any = np.frompyfunc(Value, 1, 1)(example[0]) if scalar else Tensor(example)
    inputs = list(np.ravel(np.array(tracked, object))) if scalar else [tracked]
    with evaluating(model), switch(recording=True), _watching(model, scalar) as rows:
        output = as_operand(model(tracked.tolist() if type(tracked) is np.ndarray else tracked))
    depth, hidden = _units(output, inputs)
    parameters = model.parameters()
    return Summary(
        rows,
        parameters=sum(p.size for p in parameters),
        trainable=sum(p.size for p in parameters if p.requires_grad),
        depth=depth,
        width=max(hidden.values(), default=0),
        capacity=hidden.total(),
    )


def blank_example(model: Module) -> Any:
    """A batch of one example of zeros, if the model's first layer tells how many it takes."""
    for module in model.modules():
        if isinstance(module, Linear | Neuron):
            count = module.in_features if isinstance(module, Linear) else len(module.w)
            return np.zeros((1, count))
        if isinstance(nin := getattr(module, "nin", None), int):
            return np.zeros((1, nin))
        if len(module.modules()) == 1 and module.parameters():
            break
    raise ValueError("this model needs a batch, `x`, for its shapes to be found")


@contextmanager
def _watching(model: Module, scalar: bool) -> Iterator[list[Row]]:
    """Note each call of an innermost layer, by standing in for its `forward` for a while."""
    rows: list[Row] = []
    modules = model.named_modules()
    in_layers = {id(n) for _, layer in modules if isinstance(layer, Layer) for n in layer.neurons}
    layers = [
        (name, layer)
        for name, layer in modules
        if id(layer) not in in_layers and (isinstance(layer, Layer) or len(layer.modules()) == 1)
    ]

    def watcher(name: str, layer: Module) -> Any:
        forward, count = layer.forward, sum(p.size for p in layer.parameters())
        text = f"{len(layer.neurons)} × {layer.neurons[0]}" if isinstance(layer, Layer) else layer

        def watch(*args: Any, **keywords: Any) -> Any:
            result = forward(*args, **keywords)
            shape = shape_of(as_operand(result[0] if isinstance(result, tuple) else result))
            rows.append(Row(name, str(text), shape if scalar else shape[1:], count))
            return result

        return watch

    own = [vars(layer).get("forward") for _, layer in layers]
    for name, layer in layers:
        vars(layer)["forward"] = watcher(name, layer)
    try:
        yield rows
    finally:
        for (_, layer), forward in zip(layers, own, strict=True):
            del vars(layer)["forward"]
            if forward:
                vars(layer)["forward"] = forward


def _units(output: Any, inputs: list[Node]) -> tuple[int, Counter[int]]:
    """The graph's depth in layers of units, and the number of hidden units at each depth."""
    nodes = ancestors([output]) if isinstance(output, Node) else []
    depths: dict[Node, int] = dict.fromkeys(inputs, 0)
    units = set()
    for node in nodes:
        if reached := [depths[source] for source in node.inputs if source in depths]:
            if node.op in UNIT_OPS and len(reached) < len(node.inputs):
                units.add(node)
            depths[node] = max(reached) + (node in units)
    hidden: Counter[int] = Counter()
    for node in ancestors([source for unit in units for source in unit.inputs]):
        if node in units:
            hidden[depths[node]] += math.prod(shape_of(node))
    return max(depths.values()), hidden
