"""`Circuit`: neurons wired by hand into any directed acyclic graph."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...._support.argument_checks import whole, within
from ...._support.notation import subscript
from ....autograd.node import Node
from ....autograd.ops.elementwise import step
from ....autograd.ops.operands import Input, Result
from ...module import Module
from ...scalar import Choice, Neuron
from ..limits import check_size, finite, finite_number
from .batches import per_input

#: `smooth` lists every sum of a unit's fractional weights, if it has at most this many.
MOST_ENUMERATED = 20


def input_names(inputs: int | Iterable[str]) -> tuple[str, ...]:
    """Names from a count, a list, or a string such as "WXYZ" or "rain, cold"."""
    if not isinstance(inputs, Iterable):
        count = whole("the number of inputs", inputs)
        check_size(count, f"there are {count:,} inputs", "use fewer")
        return ("x",) if count == 1 else tuple(f"x{subscript(i + 1)}" for i in range(count))
    if isinstance(inputs, str):
        words = inputs.replace(",", " ").split()
        inputs = words[0] if len(words) == 1 else words
    names = tuple(map(str, inputs))
    if not names or len(set(names)) < len(names):
        raise ValueError(f"expected a list with a different name for each input, got {names!r:.80}")
    return names


class Circuit(Module):
    """Neurons that may each read any inputs and earlier neurons. The last one is the output.

    `inputs` is a count or their names. Signals are numbered from 0, inputs first, and `add` gives
    the number of the new one. With `bits`, any input but 0 and 1 is refused.

    One example gives a Value. A matrix with a row per example gives a Tensor with one number for
    each, and so does a flat array if there is one input.

    >>> xor = nn.logic.Circuit(2)
    >>> both = xor.add([0, 1], weights=[1, 1], threshold=2)
    >>> _ = xor.add([0, 1, both], weights=[1, 1, -2], threshold=1)
    >>> xor([1, 0]).data, xor.units, xor.depth
    (1.0, 2, 2)
    """

    takes_batches = True

    def __init__(self, inputs: int | Iterable[str], bits: bool = True) -> None:
        self.names, self.bits = input_names(inputs), bits
        self.neurons: list[Neuron] = []
        #: For each neuron, the signals that it reads.
        self.sources: list[tuple[int, ...]] = []
        #: For each signal, the units on the longest path to it.
        self.depths = [0] * self.nin
        #: A (low, high) per input, if it was built for some part of space. Plots look there.
        self.bounds: Any = None
        self._widths: Counter[int] = Counter()

    def add(
        self,
        sources: Iterable[int],
        weights: Sequence[float],
        threshold: float = 0.0,
        activation: Choice = "step",
    ) -> int:
        """Add the unit activation(Σ weight × source − threshold), and return its number."""
        sources, numbers = tuple(sources), finite(weights, "the weights")
        if not sources or numbers.shape != (len(sources),):
            raise ValueError(
                f"a unit needs one weight for each of one or more sources, got {len(sources)} "
                f"sources and weights of shape {numbers.shape}"
            )
        if min(sources) < 0 or max(sources) >= len(self.depths):
            raise ValueError(
                f"a unit reads inputs and earlier units, numbered 0 to {len(self.depths) - 1}; "
                f"got {list(sources)!r:.60}"
            )
        depth = 1 + max(self.depths[source] for source in sources)
        bias = 0.0 - finite_number(threshold, "the threshold")
        neuron = Neuron.from_weights(numbers.tolist(), bias, activation)
        self._widths[depth] += 1
        neuron.number(depth, self._widths[depth])
        self.neurons.append(neuron)
        self.sources.append(sources)
        self.depths.append(depth)
        return len(self.depths) - 1

    def add_copy(self, neuron: Neuron, sources: Iterable[int]) -> int:
        """Add a unit with the numbers and the activation of `neuron`, and return its number."""
        return self.add(sources, [w.data for w in neuron.w], -neuron.b.data, neuron.activation)

    def include(self, other: "Circuit", sources: Iterable[int]) -> int:
        """Add a copy of `other` that reads `sources`, and return the number of its output."""
        signals = list(sources)
        if len(signals) != other.nin:
            raise ValueError(f"expected {other.nin} sources, one per input, got {len(signals)}")
        for neuron, read in list(zip(other.neurons, other.sources, strict=True)):
            signals.append(self.add_copy(neuron, [signals[i] for i in read]))
        return signals[-1]

    @property
    def nin(self) -> int:
        return len(self.names)

    @property
    def units(self) -> int:
        return len(self.neurons)

    @property
    def hidden_units(self) -> int:
        return max(self.units - 1, 0)

    @property
    def weights(self) -> int:
        """The number of connections. Each unit has a threshold besides."""
        return sum(map(len, self.sources))

    @property
    def thresholds(self) -> list[float]:
        """Each unit's threshold, which is minus its bias."""
        return [0.0 - neuron.b.data for neuron in self.neurons]

    @property
    def depth(self) -> int:
        """Layers of units on the longest path. A network is called deep above 2."""
        return self.depths[-1]

    def signals(self, x: Input) -> list[Any]:
        """The inputs, and then every unit's output."""
        signals = self._inputs(x)
        for neuron, sources in zip(self.neurons, self.sources, strict=True):
            signals.append(neuron([signals[source] for source in sources]))
        return signals

    def forward(self, x: Input) -> Result:
        if not self.neurons:
            raise ValueError("this Circuit has no units yet; give it some with .add(...)")
        return self.signals(x)[-1]

    def smooth(self, steepness: float = 1.0) -> "Circuit":
        """A copy with σ(steepness × z) in place of each step(z), so that gradients flow.

        The steepness is multiplied into the weights, leaving ordinary sigmoid neurons. A sum of
        bits can land on its threshold, where a sigmoid would say ½ however steep. So such a
        threshold first moves down, to halfway between the sums that fire and those that do not.
        """
        steepness = within("steepness", steepness, ends="()")
        if not any(neuron.activation is step for neuron in self.neurons):
            raise ValueError("this Circuit has no step to replace; call smooth on the original")
        copy = Circuit(self.names, bits=False)
        copy.bounds = self.bounds
        is_bit = [self.bits] * self.nin + [neuron.activation is step for neuron in self.neurons]
        for neuron, sources in zip(self.neurons, self.sources, strict=True):
            if neuron.activation is not step:
                copy.add_copy(neuron, sources)
                continue
            weights, threshold = [w.data for w in neuron.w], -neuron.b.data
            if all(is_bit[source] for source in sources):
                threshold = _halfway(weights, threshold)
            copy.add(sources, [steepness * w for w in weights], steepness * threshold, "sigmoid")
        return copy

    def _inputs(self, x: Any) -> list[Any]:
        if isinstance(x, str) and set(x) <= set("01 ,"):
            x = [int(digit) for digit in x if digit in "01"]
        inputs = per_input(x, self)
        if self.bits:
            data = np.array([item._read() if isinstance(item, Node) else item for item in inputs])
            if (wrong := data[(data != 0) & (data != 1)]).size:
                raise ValueError(
                    f"this Circuit takes bits, 0 or 1, got {wrong[0]:g}; to try it on real "
                    "numbers, set its .bits to False"
                )
        return inputs

    def __repr__(self) -> str:
        counts = {"input": self.nin, "unit": self.units, "weight": self.weights}
        sizes = ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
        return f"Circuit({sizes}, {self.depth} layer{'s' * (self.depth != 1)} of units)"


def _halfway(weights: list[float], threshold: float) -> float:
    """A threshold that gives the same decisions on bits, and that no sum lands on."""
    if all(weight.is_integer() for weight in weights):
        return math.ceil(threshold) - 0.5
    if len(weights) > MOST_ENUMERATED:
        raise ValueError(
            f"a unit with {len(weights)} fractional weights has 2^{len(weights)} sums to check, "
            f"and the limit is 2^{MOST_ENUMERATED}; scale its weights to whole numbers"
        )
    z = np.array([-threshold])
    for weight in weights:
        z = np.concatenate([z, z + weight])
    lowest_on = z[z >= 0].min() if z.max() >= 0 else 1.0
    highest_off = z[z < 0].max() if z.min() < 0 else -1.0
    return threshold + float(lowest_on + highest_off) / 2
