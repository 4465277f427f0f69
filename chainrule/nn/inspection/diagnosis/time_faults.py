"""A gradient that shrinks or grows on its way back through the time steps of a loop."""

import math

from .findings import Factor, Finding, number
from .flow_faults import LARGEST_RATIO
from .layer_numbers import by_step, gradient_norms
from .measurements import Block, layer_name, ratio

#: Default weights pass about half of the gradient to the step before, and learn what is recent.
#: A fault is a smaller share than this; or, with no gates, less than FORGOTTEN over the whole loop.
LEAST_PER_STEP, FORGOTTEN = 1 / 3, 1e-12


def through_time(layer: list[Block]) -> Finding | None:
    blocks = [block for block in layer if block.first.recurrent and block.first.step]
    norms = [gradient_norms(parts) for _, parts in by_step(blocks)]
    sizes = [gradient for gradient, _ in norms]
    if not any(sizes):
        return None
    last, peak = max(i for i, size in enumerate(sizes) if size), sizes.index(max(sizes))
    kept = sizes[0] / sizes[peak]
    # Few rows of a padded batch reach the last step, so the later steps are taken together.
    if sizes[peak] > LARGEST_RATIO * max(sizes[max(last - 2, peak + 1) :] or [math.inf]):
        kind, start, end = "exploding", last, peak
        fix = (
            "Start from smaller recurrent weights, with a standard deviation of at most 1/√units, "
            "and clip the gradient's norm with nn.clip_grad_norm_."
        )
    elif kept < 1 / LARGEST_RATIO and _forgets(blocks, sizes[: peak + 1]):
        kind, start, end = "vanishing", peak, 0
        fix = (
            "The early steps cannot be learnt from. Start from recurrent weights with a standard "
            "deviation of 1/√units and tanh, or use gates, as an LSTM does."
        )
    else:
        return None
    total = sizes[end] / sizes[start]
    evidence = (
        f"From time step {start + 1} back to step {end + 1}, the gradient is multiplied by "
        f"{number(total)}, because every step applies the same weights."
    )
    factors = [
        Factor(i + 1, ratio(*norms[i]) if i < start else 1.0, ratio(norms[i - 1][1], sizes[i]))
        for i in range(start, end - 1, -1)
    ]
    factors[-1] = factors[-1]._replace(weights=1.0)
    nodes = [found.node for block in blocks for found in block.sums]
    return Finding(
        kind, layer_name(blocks), evidence, fix, nodes, (blocks[0].number,), factors, True
    )


def _forgets(blocks: list[Block], sizes: list[float]) -> bool:
    """`sizes` end at the largest. A first step with no gradient at all may be masked."""
    sizes = [size for size in sizes if size]
    kept = sizes[0] / sizes[-1]
    limit = min(LEAST_PER_STEP ** (len(sizes) - 1), 1 / LARGEST_RATIO)
    return kept < limit or (kept < FORGOTTEN and len(blocks) == 1)
