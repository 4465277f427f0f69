"""Rounding numbers so that a printed equation is true as it is printed."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._support.notation import SMALL_ARRAY, summary
from ..node import Node
from ..ops.operands import Data
from .symbols import constant_text

#: Operands get at most this many more digits. Beyond that, 1 − 1 ≈ 1e−12 is easier to read.
MOST_EXTRA = 6


class Equation(NamedTuple):
    """Printed numbers, and the sign that is true between the two sides."""

    operands: list[str]
    #: "=" if the operands give the result as printed, and "≈" if they nearly do. "→" where a
    #: convention gave the result, as in 0 × inf → 0.
    sign: str
    result: str
    #: How many more digits than usual the operands have.
    extra: int = 0


class Precision(NamedTuple):
    """So many significant digits, or else a fixed number of decimal places."""

    digits: int = 4
    decimals: int | None = None

    def text(self, value: Data, extra: int = 0, most: int = SMALL_ARRAY) -> str:
        """A number, a small array in full, or a large array's shape and range."""
        decimals = None if self.decimals is None else self.decimals + extra
        return summary(value, self.digits + extra, most, decimals)

    def product(self, factors: Sequence[Data], result: Data) -> Equation:
        return self.equation(factors, math.prod, result)

    def sum(self, terms: Sequence[Data], result: Data) -> Equation:
        return self.equation(terms, sum, result)

    def forward(self, node: Node) -> tuple[list[int], Equation]:
        """An op on single numbers: the positions of the operands that are rounded, and its line."""
        operands, seen, output, options = node._history()
        positions = [
            position
            for position, operand in enumerate(operands)
            if isinstance(operand, Node) or _parsed(constant_text(operand)) != operand
        ]

        def evaluate(rounded: list[float]) -> float:
            assert node.op is not None
            replaced = dict(zip(positions, rounded, strict=True))
            values = [replaced.get(position, value) for position, value in enumerate(seen)]
            kink = node.op.kink
            if kink and np.any(kink(*values, **options)) and not np.any(kink(*seen, **options)):
                return math.nan  # Rounding made a tie where there is none.
            try:
                return float(node.op.evaluate(values, options))
            except (ArithmeticError, ValueError):  # Rounding left the domain of a user's op.
                return math.nan

        return positions, self.equation([seen[i] for i in positions], evaluate, output)

    @np.errstate(all="ignore")
    def equation(
        self, operands: Sequence[Data], evaluate: Callable[[list[float]], float], result: Data
    ) -> Equation:
        """Check the line as a reader would. If it is far off, as 1 − 1 = 0.004 is, add digits."""
        shown = self.text(result)
        for extra in range(MOST_EXTRA + 1):
            texts = [self.text(operand, extra) for operand in operands]
            found = evaluate([_parsed(text) for text in texts])
            if self.text(found) == shown:
                return Equation(texts, "=", shown, extra)
            if self._is_close(found, _parsed(shown)):
                return Equation(texts, "≈", shown, extra)
        sign = "≈" if math.isfinite(found) and math.isfinite(_parsed(shown)) else "→"
        return Equation([self.text(operand) for operand in operands], sign, shown)

    def _is_close(self, found: float, shown: float) -> bool:
        if self.decimals is None:
            return math.isclose(found, shown, rel_tol=min(0.05, 10.0 ** (1 - self.digits)))
        return math.isclose(found, shown, rel_tol=0.02, abs_tol=1.5 * 10.0**-self.decimals)


def _parsed(text: str) -> float:
    return float(text.replace("−", "-"))
