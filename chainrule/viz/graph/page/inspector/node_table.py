"""The inspector's nodes: their names and numbers. Plain numbers and arrays get rows too."""

import math
from enum import IntFlag
from typing import Any

from ....._support.notation import one_line
from .....autograd.explain.formulas import tight
from .....autograd.explain.symbols import constant_text
from .....autograd.node import Node
from .....autograd.ops.operands import Data, shape_of
from ..view import node_numbers
from .capacity import Held
from .packing import Pack, Place


class Flag(IntFlag):
    """graph.js has the same list."""

    LEAF = 1
    WEIGHT = 2
    PLAIN = 4  # It is no node, but a number or an array that an op took.
    GRADIENT = 8
    LOOSE = 16  # Its name needs brackets in a formula.


class NodeTable:
    def __init__(self, held: Held, pack: Pack, backward: bool) -> None:
        self.held, self.pack, self.backward = held, pack, backward
        self.explanation = explanation = held.explanation
        #: The row of each node.
        self.rows = {node: row for row, node in enumerate(held.nodes)}
        self.names = [explanation.name(node) for node in held.nodes]
        #: The rows of plain numbers by their values, and of plain arrays by their names.
        self.plain: dict[float | str, int] = {}
        self._plain_values: list[Data] = []
        self.arrays_left_out = 0

        # If room runs out, the weights and the ops that use them should have had their share.
        arrays = [node for node in reversed(held.nodes) if shape_of(node)]
        weights = [node for node in arrays if node in held.weights]
        users = [x for x in arrays if not held.weights.isdisjoint(explanation.inputs[x])]
        self._arrays = {node: self._array(node) for node in dict.fromkeys(weights + users)}
        for node in (source for user in users for source in explanation.inputs[user]):
            if node in self.rows and shape_of(node):
                self.array(node)

    def name_by_expression(self, node: Node) -> None:
        if node in self.rows:
            self.names[self.rows[node]] = self.explanation.expression(node)

    def gradient(self, node: Node) -> Data | None:
        return self.explanation.gradient(node) if self.backward else None

    def array(self, node: Node) -> dict[str, Any]:
        """Pack an array's entries, if that has not been done."""
        if node not in self._arrays:
            self._arrays[node] = self._array(node)
        return self._arrays[node]

    def _array(self, node: Node) -> dict[str, Any]:
        return self._packed(self.explanation.value(node), self.gradient(node))

    def _packed(self, value: Data, gradient: Data | None) -> dict[str, Any]:
        gradients: Place | None = None if gradient is None else self.pack.entries(gradient)
        values = self.pack.entries(value)
        self.arrays_left_out += not values or (gradient is not None and not gradients)
        return {"shape": value.shape, "values": values, "gradients": gradients}

    def plain_row(self, node: Node, position: int, value: Data) -> int:
        is_array = bool(shape_of(value))
        key = self.explanation.constant_name(node, position) if is_array else float(value)
        if key not in self.plain:
            self.plain[key] = len(self.names)
            self.names.append(key if isinstance(key, str) else constant_text(key))
            self._plain_values.append(value)
        return self.plain[key]

    def data(self) -> dict[str, Any]:
        explanation, pack, held = self.explanation, self.pack, self.held
        arrays = {self.rows[x]: self.array(x) for x in reversed(held.nodes) if shape_of(x)}
        values, gradients, flags = list[Any](), list[Any](), list[int]()
        leaf, weight, has_gradient = int(Flag.LEAF), int(Flag.WEIGHT), int(Flag.GRADIENT)
        for row, node in enumerate(held.nodes):
            gradient = self.gradient(node)
            values.append(math.nan if row in arrays else explanation.value(node))
            gradients.append(0.0 if row in arrays or gradient is None else gradient)
            flags.append(
                (0 if node.op else leaf + weight * (node in held.weights))
                + has_gradient * (gradient is not None)
            )
            if (node.label or row in arrays) and tight(self.names[row]) != self.names[row]:
                flags[row] += Flag.LOOSE
        for row, value in enumerate(self._plain_values, len(held.nodes)):
            if shape_of(value):
                arrays[row] = self._packed(value, None)
            values.append(math.nan if row in arrays else value)
            flags.append(Flag.LEAF + Flag.PLAIN + Flag.LOOSE * self.names[row].startswith("−"))

        numbers = node_numbers(explanation)
        leftovers = {x: explanation.leftover(x) for x in held.nodes if explanation.stored}
        return {
            "names": self.names,
            "paths": self._paths(),
            "output": self.rows[explanation.output],
            "numbers": pack.integers([numbers[node] for node in held.nodes]),
            "flags": pack.integers(flags),
            "values": pack.floats(values),
            "gradients": pack.floats(gradients),
            "arrays": arrays,
            "leftovers": {
                self.rows[x]: pack.entries(rest)
                for x, rest in leftovers.items()
                if rest is not None
            },
            "usesLeftOut": {self.rows[x]: count for x, count in held.uses_left_out.items()},
        }

    def _paths(self) -> dict[int, str]:
        """What a model calls its parameters, such as blocks.0.up.weight, for the search."""
        survey, paths = self.held.survey, {}
        for model in survey.models:
            start = f"{survey.function_name(model)}." * (len(survey.models) > 1)
            for path, parameter in model.named_parameters():
                if parameter in self.rows:
                    paths[self.rows[parameter]] = one_line(start + path)
        return paths
