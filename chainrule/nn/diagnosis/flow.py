"""Faults across layers: a gradient that shrinks or grows on its way back, or zig-zags."""

import math
from collections.abc import Sequence

from .layers import Layer, norm, ratio
from .report import Factor, Finding, number
from .steps import FLAT, SQUASHING
from .units import one_sided

#: No one learning rate suits two layers whose gradients differ by more than this.
LARGEST_RATIO = 1000


def _span(layers: Sequence[Layer]) -> str:
    numbers = sorted(layer.number for layer in layers)
    if len(numbers) == 1:
        return layers[0].name
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"layers {numbers[0]} to {numbers[-1]}"
    return f"layers {', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"


def _found(
    kind: str, layers: Sequence[Layer], evidence: str, fix: str, factors: Sequence[Factor] = ()
) -> Finding:
    nodes = [node for layer in layers for node in layer.nodes()]
    numbers = tuple(sorted(layer.number for layer in layers))
    return Finding(kind, _span(layers), evidence, fix, nodes, numbers, factors)


def _way_back(last: Layer) -> tuple[list[Layer], list[Factor]]:
    """The longest path to the input, as far as a gradient gets, and what each layer does to it."""
    path = [last]
    while path[-1].before and path[-1].gradient_norm + path[-1].before.upstream_norm:
        path.append(path[-1].before)
    if not path[-1].upstream_norm and len(path) > 1:
        path.pop()
    factors = []
    for layer in path:
        # The last slope belongs with the loss, which may well cancel it, as cross-entropy does.
        slope = layer.slope_factor if layer is not last or layer.activation in FLAT else 1.0
        weights = layer.weight_factor
        factors.append(Factor(layer.number, slope, 1.0 if math.isnan(weights) else weights))
    return path, factors


def vanishing_or_exploding(last: Layer, explained: set[int]) -> Finding | None:
    """`explained` numbers the layers that are already known to block the gradient."""
    if not last.upstream_norm:
        return None  # The loss is content.
    path, factors = _way_back(last)
    end = path[-1]
    start = last.upstream_norm if last.activation in FLAT else last.gradient_norm
    left = ratio(0.0 if end.before else end.gradient_norm, start)
    # Pooling spreads a gradient over many pixels, and the shared weights collect it again.
    shared = math.sqrt(max(end.examples / last.examples, 1))
    if not (left * shared < 1 / LARGEST_RATIO or left > LARGEST_RATIO):
        return None
    if not left and (
        end.number in explained or (not end.weights.any() and end.weight_gradient.any())
    ):
        return None  # Zero weights that get a gradient are zero no longer after one step.

    kind, direction = ("exploding", 1) if left > 1 else ("vanishing", -1)
    slopes, weights = (math.prod(column) for column in list(zip(*factors, strict=True))[1:])
    sizes = [direction * _log(factor.slope * factor.weights) for factor in factors]
    worst = sizes.index(max(sizes)) if left else len(path) - 1
    evidence = (
        f"Between layer {last.number} and layer {end.number}, the gradient is multiplied by "
        f"{number(left)}: by {number(slopes)} in the activations' slopes, and by "
        f"{number(weights)} in the weights."
    )
    if not left:
        cause = "its weights pass nothing on" if factors[-1].slope else "its slope is 0"
        evidence = f"No gradient gets back through this layer: {cause}."
    if not left or (sizes[worst] > 0.6 * direction * _log(left) and len(path) > 1):
        blamed, slopes, weights = [path[worst]], factors[worst].slope, factors[worst].weights
        if left:
            evidence += (
                f" Layer {path[worst].number} alone multiplies it by {number(slopes * weights)}."
            )
    else:
        scale = [
            direction * _log(ratio(layer.gradient_norm * (shared if direction < 0 else 1), start))
            for layer in path
        ]
        blamed = [x for x, size in zip(path, scale, strict=True) if size > math.log(LARGEST_RATIO)]
    fix = _fix(
        kind,
        [
            layer.activation
            for layer in (path if len(blamed) > 1 or blamed[0] is not path[worst] else blamed)
        ],
        slopes,
        weights,
    )
    return _found(kind, blamed, evidence, fix, factors)


def _log(factor: float) -> float:
    return math.log(factor) if factor > 0 else -math.inf


def _fix(kind: str, activations: list[str | None], slopes: float, weights: float) -> str:
    scheme = "glorot" if any(name in SQUASHING for name in activations) else "kaiming"
    if kind == "exploding":
        return (
            f"Start from smaller weights, as nn.init.{scheme}(model) does; with residual blocks, "
            "add nn.init.zero_residuals(model). If it began during training, lower the learning "
            "rate or clip the gradient's norm."
        )
    if any(name in FLAT for name in activations):
        return "A threshold is flat everywhere. Train with sigmoid, tanh or ReLU in its place."
    if slopes < weights and "sigmoid" in activations:
        return (
            "A sigmoid's slope is 0.25 at most. Use ReLU with nn.init.kaiming(model), or add "
            "residual connections."
        )
    if slopes < weights and scheme == "glorot":
        return "Keep z near 0, where the slope is steep: use smaller weights or batch norm."
    return (
        f"Start from larger weights, as nn.init.{scheme}(model) does, or add batch norm or "
        "residual connections."
    )


def raw_inputs(layer: Layer) -> Finding | None:
    """Huge inputs make a huge weight gradient, even though no layer amplifies anything."""
    steepness = ratio(norm(layer.weight_gradient), norm(layer.weights))
    if layer.before or not 100 < steepness < math.inf:
        return None
    size = norm(layer.inputs) / math.sqrt(layer.inputs.size)
    if size < 30:
        return None
    return _found(
        "exploding",
        [layer],
        f"Its inputs are typically {number(size)} in size, and the gradient of its weights is "
        f"{number(steepness)} times the weights themselves. An ordinary step overshoots.",
        "Scale the inputs: nn.data.Standardise(x_train) gives a function for any data.",
    )


def same_sign(layers: Sequence[Layer]) -> list[Finding]:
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
            "so the gradients of a unit's weights share one sign. They can only all rise or all "
            "fall, and descent zig-zags.",
            fix,
        )
        for fix, group in groups.items()
        if group
        for mean in [float(group[0].inputs.mean())]
    ]
