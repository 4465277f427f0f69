"""What `gradcheck` returns, or raises."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._support.notation import number, summary
from ..ops import Op
from ..ops.operands import Data


class GradientError(AssertionError):
    """`gradcheck` found a wrong derivative, or could not decide."""

    #: True if nothing was shown to be wrong, but the numbers could not show it to be right.
    undecided: bool = False
    #: The name of the argument or parameter, and the index of the element in it.
    input: str | None = None
    element: tuple[int, ...] | None = None
    #: The name of the op whose rule is wrong, if one is.
    op: str | None = None
    #: "reverse" or "forward", and 1 or 2: the check that failed.
    mode: str | None = None
    order: int = 1
    #: What the rules gave, and what finite differences gave.
    analytic: float | None = None
    numeric: float | None = None

    def __init__(self, message: str = "", **facts: object) -> None:
        super().__init__(message)
        vars(self).update(facts)


class Convention(NamedTuple):
    """A place with no derivative, where a convention supplied the slope."""

    #: "kink" or "zero factor".
    kind: str
    #: The op's name; None if the function itself branches there.
    op: str | None
    where: str


@dataclass
class Report:
    """The record of a check that passed."""

    inputs: list[str]
    #: How many elements the inputs have, and how many of them were moved one by one.
    elements: int
    checked: int
    checks: list[str]
    #: Among first derivatives that finite differences resolved, the worst relative difference.
    worst: float = 0.0
    #: Elements whose effect is too small to see, and was confirmed op by op.
    confirmed_by_ops: list[str] = field(default_factory=list)
    conventions: list[Convention] = field(default_factory=list)

    @property
    def kinks(self) -> list[Convention]:
        return [convention for convention in self.conventions if convention.kind == "kink"]

    def __repr__(self) -> str:
        count = f"{self.elements:,} element{'s' * (self.elements != 1)}"
        if self.checked < self.elements:
            count += f", moved all at once and {self.checked:,} of them one by one"
        lines = [
            f"gradcheck passed: {', '.join(self.checks)}",
            f"inputs: {listed(self.inputs)} ({count})",
        ]
        if self.worst:
            lines.append(f"worst relative difference: {number(self.worst, 2)}")
        if self.confirmed_by_ops:
            names = listed(self.confirmed_by_ops)
            lines.append(f"too small to see, so confirmed op by op: {names}")
        lines += [
            f"{kind} at {where}: no derivative there, so the slope is a convention"
            for kind, _, where in self.conventions
        ]
        return "\n  ".join(lines)


def listed(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6:,} more" if len(names) > 6 else "")


def subscripted(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def call_text(op: Op | None, values: Sequence[Data] | Data) -> str:
    shown = [summary(value) for value in values[:4]] + ["…"] * (len(values) > 4)
    return f"{op}({', '.join(shown)})"


def slopes_text(source: str, analytic: float, numeric: float, error: float) -> str:
    measured = f"{number(numeric, 7)} ± {number(error, 1)}" if error < float("inf") else "no limit"
    return f"{source} gives {number(analytic, 7)}, and finite differences give {measured}."
