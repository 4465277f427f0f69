"""The statistics of each layer, and of each of its time steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....autograd.node import Node
from ....autograd.ops.operands import Array
from .measurements import Block, layer_name, norm, ratio, side_by_side

#: Some blocks, each with the rows of its tables that are meant.
Rows = list[tuple[Block, Any]]
ALL = slice(None)


@dataclass(frozen=True)
class LayerStatistics:
    """One layer of units on one batch, at one time step if it is in a loop, in plain numbers."""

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
    #: normalisation, dropout, pooling or skip connection. It is nan for a first layer. In a
    #: recurrent layer, it is for the way back to the step before.
    weight_factor: float
    #: The share of activations on a flat part of their curve.
    saturated: float
    #: The share of units with slope 0 on every example.
    dead: float
    #: The number of the first layer that uses the same weights; 0 if no earlier one does.
    same_weights_as: int = 0
    #: From 1, for a layer that runs at each step of a loop. It is 0 for one that runs once.
    time_step: int = 0


def by_step(blocks: list[Block]) -> list[tuple[int | None, Rows]]:
    """One layer's rows for each time step, in order."""
    if len(blocks) == 1 and blocks[0].first.step is None:
        return [(None, [(blocks[0], ALL)])]
    steps: dict[int | None, Rows] = {}
    for block in blocks:
        for step, rows in block.rows_by_step.items() if block.first.step else [(None, ALL)]:
            steps.setdefault(step, []).append((block, rows))
    return sorted(steps.items(), key=lambda item: item[0] or 0)


def gradient_norms(parts: Rows) -> tuple[float, float]:
    """The norms of ∂loss/∂z and of ∂loss/∂h."""
    gradient = upstream = 0.0
    for block, rows in parts:
        whole = block.first.step is None
        gradient = math.hypot(
            gradient, block.gradient_norm if whole else norm(block.gradient[rows])
        )
        upstream = math.hypot(
            upstream, block.upstream_norm if whole else norm(block.upstream[rows])
        )
    return gradient, upstream


def tables(layers: list[list[Block]]) -> tuple[list[Array], list[Array]]:
    """The outputs and the gradients that go with each entry of `statistics`."""
    entries = [parts for blocks in layers for _, parts in by_step(blocks)]
    return (
        [side_by_side([x.h[rows] for x, rows in parts]).copy() for parts in entries],
        [side_by_side([x.gradient[rows] for x, rows in parts], "constant") for parts in entries],
    )


def statistics(layers: list[list[Block]]) -> list[LayerStatistics]:
    first_uses, upstreams = dict[Node, int](), dict[tuple[int, int | None], float]()
    return [entry for blocks in layers for entry in _of_layer(blocks, first_uses, upstreams)]


def _of_layer(
    blocks: list[Block], first_uses: dict[Node, int], upstreams: dict[tuple[int, int | None], float]
) -> Iterator[LayerStatistics]:
    """`first_uses` and `upstreams` carry what the earlier layers have found."""
    number, name = blocks[0].number, layer_name(blocks)
    leaves = [x.first.leaf for x in blocks if x.first.leaf is not None]
    first = min([first_uses.setdefault(leaf, number) for leaf in leaves], default=number)
    for step, parts in by_step(blocks):
        width, saturated, dead, weights, weight_gradient = 0, 0.0, 0, 0.0, 0.0
        for block, rows in parts:
            flat = block.saturated[rows] if len(block.saturated) > 1 else block.saturated
            width += block.width
            saturated += np.count_nonzero(flat) / len(flat)
            dead += int(np.count_nonzero(block.dead))
            weights = math.hypot(weights, block.weight_norm if block.weights.size else math.nan)
            weight_gradient = math.hypot(weight_gradient, block.weight_gradient_norm)
        gradient, upstream = gradient_norms(parts)
        upstreams[number, step] = upstream
        if step and parts[0][0].first.recurrent:
            before = upstreams.get((number, step - 1), math.nan)
        else:
            before = upstreams.get((number - 1, step), math.nan)
        h = _outputs(parts)
        mean = float(h.sum()) / h.size
        yield LayerStatistics(
            number,
            name,
            ", ".join({block.activation or "linear": None for block, _ in parts}),
            width,
            mean,
            norm(h - mean) / math.sqrt(h.size),
            gradient,
            weights,
            weight_gradient if blocks[0].weights.size else math.nan,
            ratio(gradient, upstream),
            ratio(before, gradient) if before >= 0 else math.nan,
            saturated / width,
            dead / width,
            first if first < number else 0,
            step or 0,
        )
    if step:  # A layer that runs once, after a loop, reads its last step.
        upstreams[number, None] = upstream


def _outputs(parts: Rows) -> Array:
    """Without the padding that a table has if the loss left out some units."""
    found = [
        block.h[rows]
        if len(block.units) == 1 or len(set(map(len, block.units))) == 1 or block.first.step
        else np.hstack([x.h._history().output for x in block.sums])
        for block, rows in parts
    ]
    return found[0] if len(found) == 1 else np.concatenate([x.ravel() for x in found])
