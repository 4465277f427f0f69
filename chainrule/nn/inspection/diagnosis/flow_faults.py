"""Faults across layers: a gradient that shrinks or grows on its way back, or zig-zags."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from .findings import Factor, Finding, number
from .measurements import Block, ratio
from .unit_faults import one_sided

#: No one learning rate suits two layers whose gradients differ by more than this.
LARGEST_RATIO = 1000
#: Default weights lose a little at each layer, and still learn when a dozen deep. So if a layer
#: typically passes on this share of the gradient, the larger ratio is the limit.
GENTLE_FACTOR, LARGEST_GENTLE_RATIO = 0.27, 1e5
#: A gradient this small may round to 0 at the next layer, through no fault of that layer.
UNDERFLOW = 1e-30


def span(layers: Sequence[Block]) -> str:
    numbers = sorted({layer.number for layer in layers})
    if len(numbers) == 1:
        return layers[0].name
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"layers {numbers[0]} to {numbers[-1]}"
    return f"layers {', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"


def _found(
    kind: str, layers: Sequence[Block], evidence: str, fix: str, factors: Sequence[Factor] = ()
) -> Finding:
    numbers = tuple(sorted({layer.number for layer in layers}))
    # Where slopes lose the gradient, the activations are at fault. Otherwise the sums are.
    own = factors if len(layers) > 1 else [f for f in factors if f.layer in numbers]
    slopes = kind == "vanishing" and math.prod(ratio(f.slope, f.weights) for f in own) < 1
    nodes = [found.h if slopes else found.node for layer in layers for found in layer.sums]
    return Finding(kind, span(layers), evidence, fix, nodes, numbers, factors)


def _factors(path: Sequence[Block]) -> list[Factor]:
    """What each layer does to the gradient, for as far as any gradient gets."""
    factors: list[Factor] = []
    for layer, before in zip_longest(path, path[1:]):
        # The last slope belongs with the loss, which may well cancel it, as cross-entropy does.
        counts = factors or layer.flat == "everywhere"
        slope = ratio(layer.gradient_norm, layer.upstream_norm) if counts else 1.0
        weights = ratio(before.upstream_norm, layer.gradient_norm) if before and slope else 1.0
        if layer.upstream_norm:
            factors.append(Factor(layer.number, slope, weights))
    return factors


def paths(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """From the output back to each block that reads the input, the longest path first."""
    visited: set[Block] = set()
    reached = {block.number for block in blocks if block.gradient_norm}
    for block in reversed(blocks):
        path = [blocks[-1], block] if block.hidden and block is not blocks[-1] else [block]
        while path[-1] not in visited and path[-1].before:
            visited.add(path[-1])
            path.append(path[-1].before)
        first = path[-1]
        # One branch may be idle through no fault of any layer, as an LSTM's first forget gate is.
        idle = first.number in reached and not first.upstream_norm
        idle = idle and all(x.gradient_norm for x in path if x.upstream_norm)
        # Queries and keys get little gradient while attention is still even, and values get plenty.
        beside = [x for x in blocks if x.number == first.number and not x.activation]
        idle |= first in beside and first.gradient_norm < max(x.gradient_norm for x in beside)
        if first not in visited and not idle:
            yield path
        visited.add(first)


def vanishing_or_exploding(path: list[Block], explained: set[int]) -> Finding | None:
    """`explained` numbers the layers that are already known to block the gradient."""
    last = path[0]
    start = last.upstream_norm if last.flat == "everywhere" else last.gradient_norm
    if not start:
        return None  # The loss is content.
    if not path[-1].gradient_norm:
        end = next(layer for layer in reversed(path) if layer.upstream_norm)
        if end.upstream_norm > UNDERFLOW:
            return None if end.number in explained else _blocked(end, _factors(path))

    # Pooling spreads a gradient over many pixels, and their shared weights collect it again.
    starved = [
        layer
        for layer in path
        if layer.gradient_norm * math.sqrt(max(layer.examples / last.examples, 1))
        < start / LARGEST_RATIO
    ]
    if path[-1] in starved and _is_usual_start(path, start):
        starved = []
    swamped = [layer for layer in path if layer.gradient_norm > start * LARGEST_RATIO]
    for kind, affected in ("vanishing", starved), ("exploding", swamped):
        if path[-1] in affected:
            return _compounded(kind, path, affected, path[-1].gradient_norm / start)
    return None


def _is_usual_start(path: list[Block], start: float) -> bool:
    """Whether the gradient is small only as it is with default weights, or a small last layer."""
    kept = path[-1].gradient_norm / start
    if kept > max(1 / LARGEST_GENTLE_RATIO, GENTLE_FACTOR ** (len(path) - 1)):
        return all(x.slope * x.weights > 0.03 for x in _factors(path))
    through_last = path[1].upstream_norm / start if len(path) > 1 else 0
    return 2e-4 < through_last < 0.05 and kept / through_last > 0.02


def _blocked(layer: Block, factors: list[Factor]) -> Finding | None:
    if (layer.weight_gradient.any(0) & ~layer.weights.any(0)).any():
        return None  # Zero weights that get a gradient are zero no longer after one step.
    _, slope, weights = factors[-1]
    cause = "its weights pass nothing on" if slope else "its slope is 0"
    evidence = f"No gradient gets back through this layer: {cause}."
    return _found("vanishing", [layer], evidence, _fix([layer], slope, weights), factors)


def _compounded(kind: str, path: list[Block], affected: list[Block], total: float) -> Finding:
    """One layer takes the blame if it did most of the harm. Otherwise all who suffer are named."""
    factors = _factors(path)
    _, slopes, weights = (math.prod(column) for column in zip(*factors, strict=True))
    evidence = (
        f"From layer {path[0].number} back to layer {path[-1].number}, the gradient is multiplied "
        f"by {number(total)}: by {number(slopes)} in the activations' slopes, and by "
        f"{number(weights)} in the weights."
    )
    if not total:
        evidence = "On its way back, the gradient shrinks at each layer until it rounds to 0."
    for factor in factors if 0 < total < math.inf else ():
        own = factor.slope * factor.weights
        if 0 < own < math.inf and math.log(own) / math.log(total) > 0.6:
            path = affected = [layer for layer in path if layer.number == factor.layer]
            _, slopes, weights = factor
            evidence += f" Layer {factor.layer} alone multiplies it by {number(own)}."
            break
    fix = _fix(path, slopes, weights, exploding=kind == "exploding")
    return _found(kind, affected, evidence, fix, factors)


def _fix(layers: list[Block], slopes: float, weights: float, exploding: bool = False) -> str:
    roles = [layer.first.role for layer in layers if layer.first.role]
    scheme = "lecun" if any(role.flat == "at both ends" for role in roles) else "kaiming"
    if exploding:
        return (
            f"Start from smaller weights, as nn.init.{scheme}(model) does; with residual blocks, "
            "add nn.init.zero_residuals(model). If it began during training, lower the learning "
            "rate or clip the gradient's norm."
        )
    if any(role.flat == "everywhere" for role in roles):
        return "A threshold is flat everywhere. Train with sigmoid, tanh or ReLU in its place."
    if slopes < weights and any(role.steepest < 1 for role in roles):
        return (
            "A sigmoid's slope is 0.25 at most. Use ReLU with nn.init.kaiming(model), or add "
            "residual connections."
        )
    if slopes < weights and scheme == "lecun":
        return "Keep z near 0, where the slope is steep: use smaller weights or batch norm."
    return (
        f"Start from larger weights, as nn.init.{scheme}(model) does, or add batch norm or "
        "residual connections."
    )


def same_sign(layers: Sequence[Block]) -> list[Finding]:
    found = [layer for layer in layers if one_sided(layer)]
    groups = {
        "Centre the data: nn.data.Standardise(x_train).": [x for x in found if not x.before],
        "Use an activation that is centred on 0, such as tanh.": [x for x in found if x.before],
    }
    return [
        _found(
            "same-sign",
            group,
            f"Every input is {'positive' if mean > 0 else 'negative'} (on average {number(mean)}), "
            "so on each example the gradients of a unit's weights share one sign. The weights "
            "rise or fall together, and descent zig-zags.",
            fix,
        )
        for fix, group in groups.items()
        if group
        for mean in [float(group[0].inputs.mean())]
    ]
