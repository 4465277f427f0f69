"""Truth tables, and the network with one hidden layer that computes any of them.

Each hidden unit is an AND that recognises some rows, and the output is their OR: the disjunctive
normal form, or DNF. Row i of a table is i in binary, with the first input as the highest bit.
"""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence, Set, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._support.notation import isolated, one_line
from ...._support.text_tables import Table, literal_html, table_html, table_lines
from ....autograd.node import Node
from ...evaluation import predict
from ...module import Module
from ..limits import TooLarge, positions
from .batches import evaluate
from .circuit import Circuit, input_names
from .covers import minimum_cover

MOST_INPUTS = 16
MOST_ROWS_SHOWN = 64

MEANINGS: dict[Any, int | None] = {0: 0, 1: 1, "0": 0, "1": 1, None: None}
MEANINGS |= dict.fromkeys("xX-")


@dataclass(frozen=True)
class TruthTable:
    """What `truth_table` returns. An output is 0, 1, or None for "don't care"."""

    names: tuple[str, ...]
    outputs: tuple[int | None, ...]

    @property
    def rows(self) -> list[tuple[int, ...]]:
        """The inputs of each row."""
        return list(itertools.product((0, 1), repeat=len(self.names)))

    @property
    def minterms(self) -> list[int]:
        """The rows whose output is 1."""
        return [row for row, output in enumerate(self.outputs) if output == 1]

    @property
    def dont_cares(self) -> list[int]:
        return [row for row, output in enumerate(self.outputs) if output is None]

    def terms(self, minimise: bool = False) -> list[str]:
        """The ANDs of the DNF: "10-" is the first input and not the second.

        Minimised, they are as few as can be, and then have as few literals as can be.
        """
        if minimise:
            return minimum_cover(self.minterms, self.dont_cares, len(self.names))
        return [f"{row:0{len(self.names)}b}" for row in self.minterms]

    def spell(self, term: str) -> str:
        """A term in the inputs' names, such as W·¬X."""
        pairs = zip(term, self.names, strict=True)
        return (
            "·".join("¬" * (bit == "0") + isolated(name) for bit, name in pairs if bit != "-")
            or "1"
        )

    def formula(self, minimise: bool = False) -> str:
        """The DNF as text, with · for AND, + for OR and ¬ for NOT."""
        return " + ".join(map(self.spell, self.terms(minimise))) or "0"

    def _table(self) -> Table:
        count = len(self.names)
        rows: list[Sequence[str]] = [
            [*f"{row:0{count}b}", "x" if output is None else str(output)]
            for row, output in enumerate(self.outputs[:MOST_ROWS_SHOWN])
        ]
        if len(self.outputs) > MOST_ROWS_SHOWN:
            rows.append(["⋮"] * count + [f"{len(self.outputs):,} rows in all"])
        return Table("", [*map(one_line, self.names), "out"], ">" * count + "<", rows)

    def __repr__(self) -> str:
        return "\n".join(table_lines(self._table()))

    def _repr_html_(self) -> str:
        return literal_html(table_html(self._table()))


#: A table, its column of outputs, or a function or network of bits.
Outputs = TruthTable | Iterable[object] | Callable[..., object]


def truth_table(
    outputs: Outputs | None = None,
    *,
    minterms: Iterable[int] | None = None,
    dont_cares: Iterable[int] = (),
    inputs: int | Iterable[str] | None = None,
) -> TruthTable:
    """A table from its outputs, from a function or network of bits, or from its `minterms`.

    `outputs` may be a list or a string, in which None, "x" or "-" means "don't care". `inputs` is
    a count or the names; minterms need it. A function takes one argument per input, or else all
    of the bits as its only argument.

    >>> nn.logic.truth_table(lambda a, b, c: a and (b or not c)).formula(minimise=True)
    'a·¬c + a·b'
    """
    if (outputs is None) == (minterms is None):
        raise TypeError("give either the outputs (or a function), or minterms=, and not both")
    if isinstance(outputs, TruthTable):
        inputs = outputs.names if inputs is None else inputs
        outputs = outputs.outputs
    if minterms is not None:
        names = _names(inputs, "minterms do not say how many inputs there are")
        ones = positions(minterms, 2 ** len(names), "minterms")
        column: list[Any] = [int(row in ones) for row in range(2 ** len(names))]
    elif callable(outputs):
        names, column = _tabulate(outputs, inputs)
    else:
        names, column = _listed(outputs, inputs)
    column = [_output_bit(output, row) for row, output in enumerate(column)]
    for row in positions(dont_cares, len(column), "dont_cares"):
        if minterms is not None and column[row]:
            raise ValueError(f"row {row} is in both minterms and dont_cares; take it out of one")
        column[row] = None
    return TruthTable(names, tuple(column))


def from_truth_table(
    outputs: Outputs | None = None,
    *,
    minterms: Iterable[int] | None = None,
    dont_cares: Iterable[int] = (),
    inputs: int | Iterable[str] | None = None,
    minimise: bool = False,
) -> Circuit:
    """The DNF network of a table, which is given as to `truth_table`.

    It has a hidden unit for each row that is 1, or with `minimise` as few as a DNF can have.

    >>> nn.logic.from_truth_table([0, 1, 1, 0])([1, 0]).data
    1.0
    >>> nn.logic.from_truth_table(minterms=[1, 3, 5, 6, 7], inputs=3, minimise=True).hidden_units
    2
    """
    table = truth_table(outputs, minterms=minterms, dont_cares=dont_cares, inputs=inputs)
    circuit = Circuit(table.names)
    add_dnf(circuit, range(circuit.nin), table.terms(minimise))
    return circuit


def add_dnf(circuit: Circuit, sources: Sequence[int], terms: list[str]) -> int:
    """Add the OR of `terms` to a circuit, and return the number of its output."""
    if terms in ([], ["-" * len(sources)]):  # A constant: one unit that ignores its inputs.
        return circuit.add(sources, [0] * len(sources), threshold=0 if terms else 1)
    ands = []
    for term in terms:
        read = [source for source, bit in zip(sources, term, strict=True) if bit != "-"]
        weights = [1 if bit == "1" else -1 for bit in term if bit != "-"]
        ands.append(circuit.add(read, weights, threshold=term.count("1")))
    return circuit.add(ands, [1] * len(ands), threshold=1)


def _names(inputs: Any, why: str = "") -> tuple[str, ...]:
    if inputs is None:
        raise TypeError(f"{why}; add inputs=4, or their names, as in inputs='WXYZ'")
    names = input_names(inputs)
    if (n := len(names)) > MOST_INPUTS:
        rows = f"2^{n}" + (f" = {2**n:,}" if n <= 64 else "")
        raise TooLarge(
            f"a truth table of {n} inputs has {rows} rows, and the limit is {MOST_INPUTS} inputs; "
            "wire a deeper network from gates with nn.logic.Circuit"
        )
    return names


def _listed(outputs: Any, inputs: Any) -> tuple[tuple[str, ...], list[Any]]:
    if isinstance(outputs, Set | Mapping) or not isinstance(outputs, Iterable):
        raise TypeError(
            f"expected a list of outputs in row order, got {type(outputs).__name__}; "
            "for the numbers of the rows that are 1, use minterms="
        )
    if isinstance(outputs, str):
        outputs = "".join(outputs.replace(",", " ").split())
    if not isinstance(outputs, Sized):  # It may be infinite.
        outputs = list(itertools.islice(outputs, 2 ** (MOST_INPUTS + 1)))
    n = max((len(outputs) - 1).bit_length(), 1)
    names = _names(n if inputs is None else inputs)
    if len(outputs) != 2 ** len(names):
        raise ValueError(
            f"a table of {len(names)} inputs has {2 ** len(names)} outputs, got {len(outputs)}; "
            "give one per row, or the numbers of the rows that are 1 as minterms="
        )
    return names, list(outputs)


def _tabulate(function: Any, inputs: Any) -> tuple[tuple[str, ...], list[Any]]:
    required: list[str] = []
    if isinstance(function, Module):
        known = getattr(function, "names", None) or getattr(function, "nin", None)
    else:
        required = [
            parameter.name
            for parameter in inspect.signature(function).parameters.values()
            if parameter.default is parameter.empty
            and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ]
        known = required or None
    names = _names(known if inputs is None else inputs, "this does not say how many bits it takes")
    rows = list(itertools.product((0, 1), repeat=len(names)))
    if isinstance(function, Module):
        run: Any = evaluate if isinstance(function, Circuit) else predict
        return names, run(function, np.array(rows)).squeeze().tolist()
    together = len(required) == 1 < len(names)
    column = [function(row) if together else function(*row) for row in rows]
    if all(output is None for output in column):
        raise ValueError("the function gave None for every row; does it lack a return?")
    return names, column


def _output_bit(output: Any, row: int) -> int | None:
    plain = output.item() if isinstance(output, Node | np.generic) else output
    if not isinstance(plain, int | float | str | None) or plain not in MEANINGS:
        raise ValueError(
            f"an output is 0, 1, or None for don't care, got {plain!r:.40} in row {row}. In a "
            "function write `not a` and `a or b`, since ~a and a + b are not bits; for the "
            "numbers of the rows that are 1, use minterms="
        )
    return MEANINGS[plain]
