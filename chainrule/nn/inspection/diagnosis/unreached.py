"""Parameters that no gradient reaches, and weights that no layer accounts for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....autograd.graph import ancestors
from ....autograd.node import Node
from ..places import expression
from .findings import Finding
from .measurements import Block


def _listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - 4} more" * (len(paths) > 4)
    return ", ".join(map(expression, paths[:4])) + more


def disconnected(
    loss: Node,
    gradients: dict[Node, Any],
    parameters: Sequence[tuple[str, Node]],
    blocks: Sequence[Block],
) -> Finding | None:
    """Frozen parameters are left out on purpose, and are no fault."""
    if not loss.requires_grad:
        return Finding(
            "disconnected",
            "the loss",
            "It has no graph, so no gradient reaches any parameter.",
            "Compute it outside cr.no_grad(), from parameters that are not all frozen, and "
            "without .data, .item() or .detach() on the way.",
            [loss],
        )
    lost = {name: x for name, x in parameters if x.requires_grad and x not in gradients}
    for block in blocks:  # A derivative does not depend on the output's bias.
        if block.first.unused:
            lost = {name: x for name, x in lost.items() if np.size(x._read()) != block.width}
    if not lost:
        return None
    return Finding(
        "disconnected",
        _listed(list(lost)),
        f"The loss was not computed from {len(lost)} of the model's {len(parameters)} parameters, "
        "so no gradient reaches them, and they never change.",
        "Check that forward uses them, and that no .data, .item() or .detach() cuts the way from "
        "them to the loss. If they are meant to stay as they are, freeze them.",
        list(lost.values()),
    )


def unexamined(
    blocks: Sequence[Block], gradients: dict[Node, Any], parameters: Sequence[tuple[str, Any]]
) -> list[str]:
    """A sentence for each reason why some of the model's matrices are in no layer."""
    sums = (found for block in blocks if not block.first.single for found in block.sums)
    weights = {w for found in sums for w in found.weights if isinstance(w, Node)}
    weights.update(ancestors([w for w in weights if w.op]))
    left = [(name, x) for name, x in parameters if x not in weights and x.ndim > 1]
    left = [(name, x) for name, x in left if x.size > max(x.shape)]  # A row or column is a bias.
    if not left:
        return []
    reasons = {
        "Frozen layers before the first trainable one leave no graph; unfreeze them to examine "
        "them.": [name for name, x in left if not x.requires_grad],
        "No matrix product, convolution or embedding takes these as its weights.": [
            name for name, x in left if x in gradients
        ],
    }
    return [f"Not examined: {_listed(names)}. {why}" for why, names in reasons.items() if names]
