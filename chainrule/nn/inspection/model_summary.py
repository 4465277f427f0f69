"""A model at a glance: the shape and the parameters of each layer, and its width and depth."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..._support import trees
from ..._support.text_tables import Table, literal_html, table_html, table_lines
from ...autograd import module_calls
from ...autograd.graph import ancestors
from ...autograd.modes import switch
from ...autograd.node import Node
from ...autograd.ops.operands import Shape
from ...autograd.watching import watch
from ..columns import in_model_order
from ..evaluation import made_of_values, numbers
from ..layers import Sequential
from ..module import Module
from ..scalar import Layer
from .graph_summary import Row, graph_rows, units_in
from .one_example import blank_example, run
from .weighted_sums import Graph
from .whole_network import counted_layers, read_network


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

    def _table(self) -> Table:
        rows = [(x.name, x.layer, _shape_text(x.shape), f"{x.parameters:,}") for x in self.rows]
        return Table("", ("name", "layer", "output", "parameters"), "<<>>", [*rows])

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
        lines = (line.removeprefix("  ") for line in table_lines(self._table()))
        return "\n".join([*lines, "", *self._totals()])

    def _repr_html_(self) -> str:
        return literal_html(f"{table_html(self._table())}<p>{'<br>'.join(self._totals())}</p>")


def summary(model: Module | Node | Callable[..., Any], x: Any = None, *more: Any) -> Summary:
    """Run the first example of the batch `x` through the model, and report on each layer.

    `x` may be the shape of one example instead, or be left out if the model starts with a Linear
    layer or with neurons. With no Module, pass a loss, or a function and its arguments.

    >>> found = nn.summary(nn.MLP(2, [16, 8, 1]))
    >>> found.parameters, found.depth, found.width, found.capacity
    (193, 3, 16, 24)
    """
    if not isinstance(model, Module):
        return _of_graph(model, () if x is None and not more else (x, *more))
    if more:
        raise TypeError("a Module gets one batch here; for more inputs, use summary(model(x, y))")
    if isinstance(x, tuple) and all(isinstance(size, int) for size in x):
        x = np.zeros((1, *x))
    example = blank_example(model) if x is None else numbers(in_model_order(x, model))[:1]
    inputs, _, ends = run(model, example[0] if made_of_values(model) else example)
    nodes, parameters = ancestors(ends), model.parameters()
    layers = counted_layers(Graph(nodes, parameters, inputs))
    widths = [  # The steps of a loop have the same units.
        sum(x.z.size if x.units else x.node.size for x in layer if x.step in (None, layer[0].step))
        for layer in layers[:-1]
    ]
    return Summary(
        _rows(model, nodes),
        parameters=sum(p.size for p in parameters),
        trainable=sum(p.size for p in parameters if p.requires_grad),
        depth=len(layers),
        width=max(widths, default=0),
        capacity=sum(widths),
    )


def _of_graph(subject: object, arguments: tuple[Any, ...]) -> Summary:
    result = _watched(subject, arguments) if callable(subject) else subject
    ends = [end for end in trees.leaves(result) if isinstance(end, Node)]
    if not ends:
        raise TypeError(
            "expected an nn.Module, a loss, or a function that returns Values or Tensors; got "
            f"{result!r:.60}"
        )
    network = read_network(ancestors(ends))
    rows, parameters = graph_rows(network)
    widths = [units_in(layer) for layer in network.layers[:-1]]
    return Summary(
        rows,
        parameters=sum(p.size for p in parameters),
        trainable=sum(p.size for p in parameters if p.requires_grad),
        depth=len(network.layers),
        width=max(widths, default=0),
        capacity=sum(widths),
    )


def _watched(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with switch(recording=True), watch():
        return function(*arguments)


def _rows(model: Module, nodes: list[Node]) -> list[Row]:
    """A row for each call of an innermost module, and then for the parameters that those lack."""
    modules = model.named_modules()
    in_layers = {id(n) for _, layer in modules if isinstance(layer, Layer) for n in layer.neurons}
    outputs: dict[int, dict[int, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes:
        for call in module_calls.calls_returning(node):
            outputs[id(call.module)][call.start].append(node)

    # One that left no node, as dropout does in eval mode, gave out what it was given.
    silent = {id(module) for _, module in modules} - outputs.keys()
    for chain in (module for _, module in modules if isinstance(module, Sequential)):
        for before, module in pairwise(chain):
            if id(module) in silent and not module.parameters():
                outputs[id(module)] |= outputs[id(before)]

    calls = [
        (name, module, results)
        for name, module in modules
        if id(module) not in in_layers and (isinstance(module, Layer) or len(module.modules()) == 1)
        for results in outputs[id(module)].values() or [[]]
    ]
    place = {node: position for position, node in enumerate(nodes)}
    calls.sort(
        key=lambda call: (place[call[2][0]] if call[2] else len(nodes), id(call[1]) in silent)
    )
    rows, counted = [], set[Node]()
    for name, module, results in calls:
        text, held = str(module), set(module.parameters())
        if isinstance(module, Layer):
            text = f"{len(module.neurons)} × {module.neurons[0]}"
        text += " (shared)" * (not held.isdisjoint(counted))
        rows.append(Row(name, text, _shape(results), sum(p.size for p in held - counted)))
        counted |= held
    bare = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter not in counted:  # A list of Values gets one row.
            bare[name if parameter.ndim else re.sub(r"(\.\d+)+$", "", name)].append(parameter)
    for name, (first, *rest) in bare.items():
        text = f"{len(rest) + 1} × " * bool(rest) + type(first).__name__
        text += f"({_shape_text(first.shape)})" * bool(first.ndim)
        rows.append(Row(name, text, None, first.size + len(rest)))
    return rows


def _shape(results: list[Any]) -> Shape | None:
    if len(results) > 1 and not results[0].ndim:
        return (len(results),)
    if not results:
        return None
    shape: Shape = results[0].shape
    return shape[1:] if shape[:1] == (1,) else shape  # Without the batch of one.


def _shape_text(shape: Shape | None) -> str:
    return "" if shape is None else "×".join(map(str, shape)) or "1"
