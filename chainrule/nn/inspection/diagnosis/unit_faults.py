"""Faults within one layer: units that are copies, dead, saturated, or fed from one side only."""

import math
from collections import defaultdict

import numpy as np

from .findings import Finding, number
from .measurements import FLAT_SHARE, Block, norm

#: A count is evidence only if luck would give it to a healthy layer less often than this.
LUCK = 1e-4
#: The share of dead units that is a fault, or of units that are far from ever firing.
MOSTLY_DEAD, FAR_DEAD = 0.75, 0.25
#: The share of flat activations that is a fault; and the same where that share is natural, as for
#: a network that has already learnt, or an activation that is flat on one whole side.
MOSTLY_FLAT, NEARLY_ALL_FLAT = 0.6, 0.9


def _unlikely(count: int, total: int, chance: float) -> bool:
    """Whether `count` or more out of `total` is beyond luck, by the Chernoff bound."""
    share = count / total
    if share <= chance:
        return False
    rest = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return math.exp(-total * (share * math.log(share / chance) + rest)) < LUCK


def _found(kind: str, layer: Block, chosen: object, evidence: str, fix: str) -> Finding:
    return Finding(kind, layer.name, evidence, fix, layer.nodes(chosen), (layer.number,))


def symmetric(layer: Block) -> Finding | None:
    """Units with the same weights and the same gradients take the same steps for ever."""
    weights = layer.weights
    if not layer.hidden or not weights.size or len(set(weights[:, -1].tolist())) == layer.width:
        return None
    alike = defaultdict(list)
    for unit, row in enumerate(weights + 0.0):  # Adding 0 turns −0 into 0.
        alike[row.tobytes()].append(unit)
    copies = np.zeros(layer.width, bool)
    for units in alike.values():
        while len(units) > 1:
            same = np.ones(len(units), bool)
            for table in (layer.z[:, units], layer.gradient[:, units]):
                same &= abs(table - table[:, :1]).max(0) <= 1e-5 * abs(table).max()
            copies[np.array(units)[same]] = same.sum() > 1
            units = np.array(units)[1:][~same[1:]].tolist()
    if not copies.any():
        return None
    zero = "" if weights[copies].any() else ", all 0,"
    return _found(
        "symmetric",
        layer,
        copies,
        f"{copies.sum()} of its {layer.width} units have the same weights as another{zero} and get "
        "the same gradient, so training cannot tell them apart.",
        "Start from random weights, as nn.init.kaiming(model) or nn.init.lecun(model) do.",
    )


def dead(layer: Block, fits: bool) -> Finding | None:
    """In a healthy layer, up to half of the units can be off for a whole batch by luck."""
    count = int(np.count_nonzero(layer.dead))
    if count < FAR_DEAD * layer.width:
        return None
    mostly = count >= MOSTLY_DEAD * layer.width and _unlikely(count, layer.width, 0.5)
    if count < layer.width and not mostly:
        if layer.examples < 16 or fits:
            return None
        living = layer.z[:, ~layer.dead]
        far = np.count_nonzero(layer.z.max(0) < -4 * norm(living) / math.sqrt(living.size))
        if far < max(FAR_DEAD * layer.width, 3):
            return None
    which = f"{count} of its {layer.width} units are" if layer.width > 1 else "Its one unit is"
    batch = "every example of the batch" if layer.examples > 1 else "the one example given"
    return _found(
        "dead",
        layer,
        layer.dead,
        f"{which} off for {batch}, with z at most {number(layer.z[:, layer.dead].max())}. "
        "The slope there is 0, so no gradient comes back to revive "
        f"{'them' if count > 1 else 'it'}.",
        "Start again with a small positive bias and a lower learning rate, or use leaky ReLU.",
    )


def saturated(layer: Block, learnt: bool) -> Finding | None:
    flat = layer.saturated
    count, squashing = int(np.count_nonzero(flat)), layer.flat == "at both ends"
    if not layer.hidden:
        return _confidently_wrong(layer) if count and squashing else None
    limit = MOSTLY_FLAT if squashing and not learnt else NEARLY_ALL_FLAT
    if count < limit * flat.size:
        return None
    if not _unlikely(count, flat.size, 0.4) and abs(layer.slope).max() > 1e-3:
        return None
    return _found(
        "saturated",
        layer,
        flat.mean(0) >= 0.5,
        f"{count / flat.size:.0%} of its {layer.activation} outputs are where the curve is flat, "
        f"with under {FLAT_SHARE:.0%} of its steepest slope: |z| is typically "
        f"{number(np.median(abs(layer.z)))}. Little gradient gets through them.",
        "Bring z near 0: standardise the inputs (nn.data.Standardise), start from smaller weights "
        "(nn.init.lecun), or put batch norm before the activation.",
    )


def _confidently_wrong(layer: Block) -> Finding | None:
    """A saturated output is fine if it is right, or if the loss makes up for the flat slope."""
    error, through = (abs(table) * table.size for table in (layer.upstream, layer.gradient))
    pulled_inwards = layer.upstream * layer.z > 0
    stuck = layer.saturated & pulled_inwards & (error > 0.5) & (through < 0.1)
    if stuck.mean() < 0.25:
        return None
    return _found(
        "saturated",
        layer,
        stuck.any(0),
        f"{stuck.mean():.0%} of its {layer.activation} outputs are wrong, and so far out on the "
        f"flat part of the curve (|z| is typically {number(np.median(abs(layer.z[stuck])))}) that "
        "hardly any gradient comes back to correct them.",
        "Leave the last activation out and use nn.binary_cross_entropy_with_logits, whose gradient "
        "stays large on a wrong answer; or start from smaller weights.",
    )


def one_sided(layer: Block) -> bool:
    """Whether its inputs share a sign, and sit so far from 0 that a batch does not undo it.

    ∂L/∂wᵢ = xᵢ·∂L/∂z, so each unit's weights can then only all rise or all fall. One such layer at
    the end of a network is normal, as are inputs that are often 0, like a ReLU's or an image's.
    """
    before = layer.before
    if before and not (layer.hidden and before.first.role and before.first.role.positive):
        return False
    inputs = layer.first.terms[0].inputs
    if layer.weights.shape[1] < 2 or not inputs:
        return False
    corner = np.ravel(inputs[0])[:16].tolist()
    if not min(corner) * max(corner) > 0:  # This spares most layers the passes below.
        return False
    x = layer.inputs
    if not x.min() * x.max() > 0 or 0.5 ** (x.size - 1) > 10 * LUCK:
        return False
    mean = np.ones(len(x), x.dtype).dot(x) / len(x)  # Several times quicker than x.mean(0).
    if norm(mean) < 2 * norm(x - mean) / math.sqrt(len(x)):
        return False
    if layer.first.z is not layer.first.node:
        at_sum = layer.gradients[layer.first.node]
        if abs(at_sum.sum()) < 1e-5 * norm(at_sum):
            return False  # The loss cannot feel an offset, so normalisation has taken it out.
    return bool(layer.weight_gradient.any())
