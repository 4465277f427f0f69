"""Gates. AND, OR, NOT and majority take one unit each; XOR cannot."""

from collections.abc import Iterable, Sequence

from ..limits import finite, positions
from .circuit import Circuit, input_names


def threshold_unit(weights: Sequence[float], threshold: float, bits: bool = True) -> Circuit:
    """One unit, which fires when Σ weight × input ≥ threshold."""
    circuit = Circuit(finite(weights, "the weights").size, bits)
    circuit.add(range(circuit.nin), weights, threshold)
    return circuit


def _signs(n: int, negated: Iterable[int] | int) -> list[int]:
    count = len(input_names(n))
    flipped = positions(negated, count, "the negated inputs")
    return [-1 if position in flipped else 1 for position in range(count)]


def AND(n: int = 2, negated: Iterable[int] | int = ()) -> Circuit:
    """1 when all n inputs are, after negating those at the positions in `negated` (from 0).

    With L weights of +1 and the rest −1, only the highest sum fires: the threshold is L.

    >>> nn.logic.AND(3, negated=[2])([1, 1, 0]).data
    1.0
    """
    weights = _signs(n, negated)
    return threshold_unit(weights, weights.count(1))


def OR(n: int = 2, negated: Iterable[int] | int = ()) -> Circuit:
    """1 when any of n inputs is, after negating those at the positions in `negated` (from 0).

    With L weights of +1 and the rest −1, only the lowest sum fails: the threshold is L − n + 1.
    """
    weights = _signs(n, negated)
    return threshold_unit(weights, weights.count(1) - len(weights) + 1)


def NOT() -> Circuit:
    """1 when its one input is 0."""
    return AND(1, negated=[0])


def majority(n: int = 3, negated: Iterable[int] | int = ()) -> Circuit:
    """1 when more than half of n inputs are. With none negated, the threshold is ⌊n/2⌋ + 1."""
    weights = _signs(n, negated)
    return threshold_unit(weights, len(weights) // 2 + 1 - weights.count(-1))


def XOR(*, skip: bool = False) -> Circuit:
    """1 when its two inputs differ: 3 units, or 2 if the inputs may `skip` to the output."""
    circuit = Circuit(2)
    if skip:
        both = circuit.include(AND(), [0, 1])
        circuit.add([0, both, 1], [1, -2, 1], threshold=1)
    else:
        either = circuit.include(OR(), [0, 1])
        not_both = circuit.include(OR(negated=[0, 1]), [0, 1])
        circuit.include(AND(), [either, not_both])
    return circuit
