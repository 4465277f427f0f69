"""Numbers of the wrong size on the way forward: huge inputs, and activations that die away."""

import math
from itertools import pairwise

import numpy as np

from ....autograd.ops.operands import Array
from .findings import Finding, number
from .flow_faults import span
from .measurements import Block, norm

#: Data that has been scaled never has a column of this typical size.
LARGE_INPUT = 50
#: Weights whose rows have a smaller norm than this are smaller than any usual scheme makes them.
SMALL_GAIN = 0.52


def unscaled_inputs(layer: Block) -> Finding | None:
    # A look at a few uses spares most layers the passes below.
    sample = [x for found in layer.units[0][:4] for term in found.terms for x in term.inputs]
    if not any(map(_may_be_large, sample)):
        return None
    x = layer.inputs
    if not x.size or not LARGE_INPUT <= max(x.max(), -x.min()) < math.inf:
        return None
    sizes = np.sqrt((x.astype(float) ** 2).mean(0))
    large = np.flatnonzero(sizes >= LARGE_INPUT)
    pixels = x.shape[1] > 15 and x.min() >= 0 and 200 <= x.max() <= 255
    alike = pixels or np.quantile(sizes, 0.5, method="lower") > 0.1 * sizes.max()
    normalised = layer.first.z is not layer.first.node and _spread(layer.z) < 5
    if not (large.size or pixels) or (alike and normalised):
        return None
    fix = "Scale the inputs: nn.data.Standardise(x_train) gives a function for any data."
    if pixels:
        which, fix = f"Its inputs run from 0 to {x.max():.0f}, as pixels do", "Divide them by 255."
    elif alike:
        which = f"Its inputs are typically {number(np.median(sizes))} in size"
    else:
        which = (
            f"Input column {sizes.argmax()} is typically {number(sizes.max())} in size, and the "
            f"smallest column {number(sizes.min())}"
        )
    evidence = (
        f"{which}. The sums, and the gradients of the weights, grow in proportion to the inputs, "
        "so units saturate or an ordinary step overshoots."
    )
    nodes = [found.node for found in layer.sums]
    return Finding("unscaled-inputs", layer.name, evidence, fix, nodes, (layer.number,))


def _may_be_large(x: Array | float) -> bool:
    if not isinstance(x, np.ndarray):
        return abs(x) > LARGE_INPUT / 2
    return norm(x) >= LARGE_INPUT * math.sqrt(min(x.shape) if x.ndim > 1 else 1)


def _spread(table: Array) -> float:
    """How much a unit typically varies from example to example. A bias adds nothing to that."""
    return norm(table - table.mean(0)) / math.sqrt(table.size)


def shrinking(path: list[Block]) -> Finding | None:
    """`path` runs from the output back. A sigmoid's own fault is its slope, so it is left out."""
    chain = [x for x in reversed(path) if x.hidden and x.activation and x.weights.size]
    if len(chain) < 3 or chain[-1].number - chain[0].number >= len(chain):
        return None
    if any(x.first.role and x.first.role.positive for x in chain):
        return None
    small = all(x.weight_norm < SMALL_GAIN * math.sqrt(x.width) for x in chain[1:])
    if small and chain[0].examples > 1:
        sizes, limit = [_spread(x.h) for x in chain], 0.3
    else:
        sizes = [norm(x.h) / math.sqrt(x.h.size) for x in chain]
        if not sizes[-1] < 0.1 * sizes[0]:
            return None
        # Default weights shrink the activations too, until they are as small as the biases.
        limit = 0.02 if any(np.any(bias) for bias in chain[-1].first.biases) else 0.1
    falls = sum(b < 0.9 * a for a, b in pairwise(sizes))
    if not 0 < sizes[-1] < limit * sizes[0] or falls < 0.75 * (len(sizes) - 1):
        return None
    shown = [number(size) for size in sizes]
    shown[4:-2] = ["…"] * (len(shown) > 7) or shown[4:-2]
    evidence = (
        f"The activations shrink from layer to layer: {', '.join(shown)}. "
        "So the outputs hardly depend on the input."
    )
    scheme = "lecun" if chain[-1].flat == "at both ends" else "kaiming"
    fix = f"Start from larger weights, as nn.init.{scheme}(model) does, or add batch norm."
    nodes = [found.h for layer in chain for found in layer.sums]
    return Finding("shrinking", span(chain), evidence, fix, nodes, tuple(x.number for x in chain))
