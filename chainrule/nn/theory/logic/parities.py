"""Parity, three ways: the standard example of trading width for depth."""

from contextlib import suppress

from ...._support.argument_checks import whole
from ..limits import TooLarge, check_size
from .circuit import Circuit
from .gates import XOR
from .truth_tables import add_dnf

STYLES = ("dnf", "tree", "counting")


def parity(n: int, style: str = "tree", max_layers: int | None = None) -> Circuit:
    """1 when an odd number of n bits are 1.

    - "dnf": a hidden unit for each odd row, 2ⁿ⁻¹ in all, in 2 layers of units.
    - "tree": XORs of pairs, 3(n − 1) units in 2⌈log₂ n⌉ layers. If that is over `max_layers`,
      the tree stops early and a DNF finishes what is left.
    - "counting": n hidden units [Σx ≥ k] with output weights +1, −1, +1, …, in 2 layers.

    >>> [nn.logic.parity(8, style).units for style in ("dnf", "tree", "counting")]
    [129, 21, 9]
    """
    n = whole("n", n)
    if style not in STYLES:
        raise ValueError(f"style is one of {', '.join(map(repr, STYLES))}; got {style!r}")
    if max_layers is not None:
        whole("max_layers, which counts the output's layer,", max_layers, least=2)
    if style == "counting":
        return _counting(n)
    if n == 1 and style == "tree":  # There is nothing to pair.
        circuit = Circuit(1)
        circuit.add([0], [1], threshold=1)
        return circuit
    levels = 0 if style == "dnf" else (n - 1).bit_length()
    if max_layers is not None and 2 * levels > max_layers:
        levels = max_layers // 2 - 1
    return _tree_then_dnf(n, levels)


def parity_by_depth(n: int) -> dict[int, Circuit | None]:
    """The tree-style network for each even limit on layers; None where it is too large to build."""
    networks: dict[int, Circuit | None] = {}
    for layers in range(2, 2 * (whole("n", n, least=2) - 1).bit_length() + 1, 2):
        networks[layers] = None
        with suppress(TooLarge):
            networks[layers] = parity(n, max_layers=layers)
    return networks


def _counting(n: int) -> Circuit:
    weights = n * n + n
    check_size(weights, f"counting {n:,} bits takes {weights:,} weights", "use style='tree'")
    circuit = Circuit(n)
    at_least = [circuit.add(range(n), [1] * n, threshold=k) for k in range(1, n + 1)]
    circuit.add(at_least, [(-1) ** k for k in range(n)], threshold=1)
    return circuit


def _tree_then_dnf(n: int, levels: int) -> Circuit:
    left = -(-n // 2**levels)  # Each level halves the bits, rounding up.
    check_size(
        6 * (n - left), f"a tree on {n:,} bits takes {6 * (n - left):,} weights", "use fewer"
    )
    rows = f"2^{left - 1}" + (f" = {2 ** (left - 1):,}" if left <= 64 else "")
    check_size(
        6 * (n - left) + 2 ** min(left - 1, 64) * (left + 1),
        f"the DNF of {left} bits has {rows} hidden units with {left} weights each",
        "use style='tree' with more layers, or style='counting'",
    )
    circuit, xor, bits = Circuit(n), XOR(), list(range(n))
    for _ in range(levels):
        pairs = [bits[i : i + 2] for i in range(0, len(bits), 2)]
        bits = [circuit.include(xor, pair) if len(pair) == 2 else pair[0] for pair in pairs]
    if left > 1 or not levels:
        add_dnf(circuit, bits, [f"{row:0{left}b}" for row in range(2**left) if row.bit_count() % 2])
    return circuit
