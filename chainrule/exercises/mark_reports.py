"""What marking gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._support.notation import summary
from .._support.text_tables import Table, table_lines
from ..autograd.explain.edges import Edge
from ..autograd.explain.printing import shown
from ..autograd.node import Node
from .mistakes import ADVICE
from .questions import for_display

RIGHT, FOLLOWED, WRONG = "right", "followed through", "wrong"
UNANSWERED, UNREADABLE = "unanswered", "unreadable"


@dataclass(frozen=True, eq=False)
class Mark:
    """The verdict on one answer."""

    name: str
    #: "right", "followed through", "wrong", "unanswered" or "unreadable". The first two score.
    status: str
    given: Any
    #: What follows from the student's own earlier answers, and what is true.
    expected: Any
    answer: Any
    node: Node = field(repr=False)
    #: The edge that it is on. For a wrong gradient, the edge on which the slip was likely made.
    edge: Edge | None = field(repr=False)
    #: Every usual mistake that gives this answer, such as "sign" or "upstream forgotten".
    mistakes: tuple[str, ...] = ()
    note: str = ""

    @property
    def mistake(self) -> str | None:
        """The likeliest of `mistakes`."""
        return self.mistakes[0] if self.mistakes else None

    @property
    def message(self) -> str:
        if self.status == FOLLOWED:
            return f"right, given an earlier slip; the true answer is {summary(self.answer)}"
        if self.status == WRONG:
            advice = "; or else ".join(ADVICE[mistake] for mistake in self.mistakes[:2])
            return f"expected {summary(self.expected)}" + f": {advice}" * bool(advice)
        return self.note or self.status


@dataclass(frozen=True, eq=False)
class Report:
    """A marked problem. It prints as a table, with the first slip at the top."""

    title: str
    marks: list[Mark]
    #: The lines and remarks on a form that were not marked.
    notes: list[str] = field(default_factory=list)
    #: If follow-through was not credited, the reason.
    withheld: str = ""

    def _with(self, *statuses: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.status in statuses]

    @property
    def score(self) -> int:
        return len(self._with(RIGHT, FOLLOWED))

    @property
    def out_of(self) -> int:
        return len(self.marks)

    @property
    def slips(self) -> list[Mark]:
        """The answers that do not follow from the earlier ones, in the order of the working."""
        return self._with(WRONG)

    @property
    def first_slip(self) -> Mark | None:
        return next(iter(self.slips), None)

    @property
    def unanswered(self) -> list[Mark]:
        return self._with(UNANSWERED)

    def __repr__(self) -> str:
        lines = [f"{self.title}: {self.score} of {self.out_of}"]
        if self.withheld:
            lines.append(f"No follow-through, as {self.withheld}.")
        elif slip := self.first_slip:
            place = for_display(slip.name)
            if slip.edge and "→" not in place:
                name = slip.edge.explanation.name
                place += f", from the edge {name(slip.edge.output)}→{name(slip.edge.input)}"
            lines.append(f"First slip: {place}" + f" ({slip.mistake})" * bool(slip.mistake))
        if rows := [_row(mark) for mark in self.marks if mark.status != UNANSWERED]:
            lines += table_lines(Table("", (), "<<><", rows))
        if self.unanswered:
            lines.append(
                f"Unanswered: {', '.join(for_display(mark.name) for mark in self.unanswered)}"
            )
        lines += [f"Note, {note}" for note in self.notes]
        return "\n".join(lines)


def _row(mark: Mark) -> Sequence[str]:
    sign = {WRONG: "✗", UNREADABLE: "?"}.get(mark.status, "✓")
    message = "" if mark.status == RIGHT else f" {mark.message}"
    return sign, for_display(mark.name), shown(mark.given), message
