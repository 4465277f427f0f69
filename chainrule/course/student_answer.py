"""`Answer`: one thing that a student hands in, and the questions that a check can ask of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..autograd.tensor import Tensor
from ..autograd.value import Value

Kind = TypeVar("Kind")
#: A likely wrong answer, and what to say about it.
Slip = tuple[ArrayLike, str]


class Blank(Exception):
    """Some answer is still `...`, and those before it are right. The message says which."""


class Wrong(Exception):
    """The message is the hint."""


def require(condition: object, hint: str) -> None:
    if not condition:
        raise Wrong(hint)


@dataclass(frozen=True)
class Answer:
    name: str
    given: Any
    #: The relative error that is allowed. A typed number is rounded, and a computed one is not.
    tolerance: float = 0.01

    @property
    def value(self) -> Any:
        """What was handed in, once it is known to be filled in."""
        parts = self.given if isinstance(self.given, list | tuple) else [self.given]
        if any(part is ... for part in parts):
            name = self.name.partition("(")[0]  # For a call, name the function.
            raise Blank(f"Replace the `...` in `{name}`, and run the cell again.")
        require(self.given is not None, f"`{self.name}` is None. Is a `return` missing?")
        return self.given

    def __call__(self, *arguments: object) -> "Answer":
        """What the student's function gives for these arguments."""
        require(callable(self.value), f"`{self.name}` should be a function.")
        short = all(isinstance(argument, int | float) for argument in arguments)
        name = f"{self.name}({', '.join(map(str, arguments)) if short else '…'})"
        copies = (a.copy() if isinstance(a, np.ndarray) else a for a in arguments)
        return Answer(name, self.given(*copies), tolerance=1e-6)

    def instance_of(self, kind: type[Kind], described: str) -> Kind:
        if not isinstance(value := self.value, kind):
            raise Wrong(f"`{self.name}` should be {described}, not {type(value).__name__}.")
        return value

    def numbers(self) -> NDArray[np.float64]:
        """The answer as an array, whether it was given as numbers, as text or as nodes."""
        try:
            return np.array(_plain(self.value), dtype=float)
        except (TypeError, ValueError):
            raise Wrong(f"`{self.name}` should be a number, or a list of numbers.") from None

    def number(self) -> float:
        numbers = self.numbers()
        require(numbers.size == 1, f"`{self.name}` should be one number.")
        require(np.isfinite(numbers), f"`{self.name}` should be a finite number.")
        return numbers.item()

    def equals(self, right: ArrayLike, hint: str, *slips: Slip) -> None:
        """Pass, or raise with the hint of the slip that was made. Whole numbers must be exact."""
        wanted = np.asarray(right)
        found = self.numbers() if wanted.ndim else np.array(self.number())
        tolerance = 1e-9 if wanted.dtype.kind == "i" else self.tolerance

        def matches(other: ArrayLike, tolerance: float = tolerance) -> bool:
            same_shape = np.shape(other) == found.shape
            return same_shape and np.allclose(found, other, rtol=tolerance, atol=1e-12)

        if matches(wanted):
            return
        for slip, advice in slips:
            require(not matches(slip), f"`{self.name}` is not right. {advice}")
        require(
            found.shape == wanted.shape,
            f"`{self.name}` has shape {found.shape}, and should have shape {wanted.shape}. {hint}",
        )
        require(not matches(-wanted), f"`{self.name}` has the right size and the wrong sign.")
        if tolerance >= 0.01 and matches(wanted, 0.05):
            raise Wrong(f"`{self.name}` is close. Work it out to three significant figures.")
        raise Wrong(f"`{self.name}` is not right. {hint}")

    def chooses(self, right: str, others: Mapping[str, str]) -> None:
        """Pass for the `right` choice. Each of the `others` has a hint of its own."""
        choice = " ".join(str(self.value).lower().split()).removesuffix(".")
        choice = {"true": "yes", "false": "no"}.get(choice, choice)
        if choice in others:
            raise Wrong(f"`{self.name}` is not right. {others[choice]}")
        choices = ", ".join(f'"{name}"' for name in sorted([right, *others]))
        require(choice == right, f"`{self.name}` should be one of {choices}, with the quotes.")


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, str):
        return value.replace("−", "-")  # As copied from one of our drawings.
    return value.data if isinstance(value, Value | Tensor) else value
