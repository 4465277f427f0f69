"""Which question each label stands for, and which line of a form answers it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._support.notation import one_line, without_marks
from .._support.typed_maths import INVISIBLE
from ..autograd.explain.explanation import Explanation
from ..autograd.node import Node
from .answers import Unreadable, answer_in_cells, readable
from .forms import Entry
from .questions import Question

MOST_NOTES = 10


class Matched(NamedTuple):
    answers: dict[Question, Any]
    #: What was on the form and was not marked.
    notes: list[str]


def _normalised(label: str) -> str:
    label = unicodedata.normalize("NFKC", INVISIBLE.sub("", label)).replace("∂", "d")
    return re.sub(r"[\s\"']", "", re.sub(r"[-−–—=]{0,4}>|[→⟶⇒➔]|\bto\b", ">", label))


class Labels:
    """Finds a question by any of the ways that people write its name."""

    def __init__(self, questions: Sequence[Question], explanation: Explanation) -> None:
        self.questions, self.explanation = questions, explanation
        self.output = explanation.name(explanation.output)
        #: The labels on the form. They come before any other spelling.
        self.own: dict[Any, Question] = {}
        for question in questions:
            self.own[question.name] = self.own[question.name.replace("→", "->")] = question
            if question.kind == "gradient":
                self.own[question.node] = question

    @cached_property
    def spellings(self) -> dict[tuple[str, str], set[Question]]:
        spellings = defaultdict(set)
        for question in self.questions:
            for label in self._on_the_sheet(question):
                spellings["printed", without_marks(label).replace(" ", "")].add(question)
            for spelling in map(_normalised, [question.name, *self._others(question)]):
                spellings["tidy", spelling].add(question)
                spellings["any case", spelling.casefold()].add(question)
        return dict(spellings)

    def _on_the_sheet(self, question: Question) -> list[str]:
        if question.kind == "gradient":
            return [f"∇{question.place}"]
        if question.kind != "local" or not question.edge:
            return []
        # A plain ∂y/∂x for the output y is the gradient of x as well; `_with_locals` settles it.
        label = question.edge.rule_parts.left
        is_gradient = label == f"∂{self.output}/∂{self.explanation.name(question.edge.input)}"
        return [] if is_gradient and not self.explanation.is_seeded else [label]

    def _others(self, question: Question) -> list[str]:
        place = question.place
        if question.kind == "value":
            return [place, f"{place}.data"]
        if question.kind == "gradient":
            prefixes = ["", "d", "∇", "grad ", "grad_", "gradient of ", f"d{self.output}/d", "dL/d"]
            return [f"{place}.grad", *(prefix + place for prefix in prefixes)]
        sender, _, receiver = place.partition("→")
        backwards = f"{receiver}→{sender}"
        if question.kind == "downstream":
            return [place, backwards, f"downstream {backwards}"]
        partial = f"d{sender}/d{receiver}"
        others = [f"local {backwards}", f"local {partial}", *self._on_the_sheet(question)]
        return others + [partial] * (sender != self.output)

    def candidates(self, label: Any) -> set[Question]:
        if label in self.own:
            return {self.own[label]}
        if not isinstance(label, str):
            return set()
        tidy = _normalised(label)
        printed = without_marks(label).replace(" ", "")
        keys = [("printed", printed), ("tidy", tidy), ("any case", tidy.casefold())]
        return next((self.spellings[key] for key in keys if key in self.spellings), set())

    def find(self, label: Any) -> Question | None:
        """The question; or None for a number that is printed on the sheet."""
        if not (known := self.candidates(label)):
            names = [question.name for question in self.questions if not question.given]
            near = get_close_matches(str(label)[:99], names, cutoff=0.3)
            examples = ", ".join(map(repr, near * (not isinstance(label, Node)) or names[:3]))
            raise ValueError(f"this problem has no question {label!r:.60}; try {examples}")
        found = [question for question in known if not question.given]
        if len(found) > 1:
            either = " or ".join(sorted(repr(question.name) for question in found))
            raise ValueError(f"{label!r} could be {either}; write one of those")
        return next(iter(found), None)

    def _with_locals(self, found: Iterable[tuple[Any, Question]]) -> list[Question]:
        """∂y/∂x is the gradient of x. If that has an answer of its own, it is the edge y→x."""
        found = list(found)
        edges = [self._edge_from_output(label, question) for label, question in found]
        taken = {question for (_, question), edge in zip(found, edges, strict=True) if not edge}
        return [
            edge if edge and question in taken and edge not in taken else question
            for (_, question), edge in zip(found, edges, strict=True)
        ]

    def _edge_from_output(self, label: Any, question: Question) -> Question | None:
        if question.kind != "gradient" or label in self.own:
            return None
        if _normalised(label) != _normalised(f"d{self.output}/d{question.place}"):
            return None
        return self.own.get(without_marks(f"local {self.output}→{question.place}"))

    def match(self, answers: Mapping[Any, Any]) -> Matched:
        """A dict is written in code, where a wrong key is a bug, and so is an error."""
        found = {
            label: question
            for label, answer in answers.items()
            if (question := self.find(label))
            if answer is not None and not (isinstance(answer, str) and not answer)
        }
        typed: dict[Question, Any] = {}
        for label, question in zip(found, self._with_locals(found.items()), strict=True):
            if question in typed:
                raise ValueError(f"{question.name} is answered twice; keep one answer")
            typed[question] = answers[label]
        return Matched(typed, [])

    def match_lines(self, entries: Sequence[Entry]) -> Matched:
        """A line that cannot be used is noted, and the others still count."""
        notes: dict[int, str] = {}
        found: list[tuple[Entry, Question, Any]] = []
        for entry in map(self._relabelled, entries):
            known = self.candidates(entry.label)
            asked = [question for question in known if not question.given]
            if len(asked) == 1:
                shape = np.shape(asked[0].answer)
                answer, remark = answer_in_cells(entry.cells, entry.delimiter, shape)
                found += [(entry, asked[0], answer)] * (answer is not None)
                if remark:
                    notes[entry.number] = f"the remark {_quoted(remark)} was not marked"
            elif asked:
                either = " or ".join(sorted(question.name for question in asked))
                notes[entry.number] = f"{_quoted(entry.label)} could be {either}, so was not marked"
            elif not known:
                notes[entry.number] = f"{_quoted(entry.line)} is not an answer to this problem"

        attempts = defaultdict(list)
        questions = self._with_locals((entry.label, question) for entry, question, _ in found)
        for (entry, _, answer), question in zip(found, questions, strict=True):
            attempts[question].append((entry, answer))
        typed = {question: self._choose(question, x, notes) for question, x in attempts.items()}
        lines = [f"line {number}: {notes[number]}" for number in sorted(notes)]
        if len(lines) > MOST_NOTES:
            lines[MOST_NOTES:] = [f"and {len(lines) - MOST_NOTES:,} more lines like these"]
        return Matched(typed, lines)

    def _relabelled(self, entry: Entry) -> Entry:
        """Find a label that has a comma in it, or that has only a space before its answer."""
        if entry.label in self.own:
            return entry
        whole, _, rest = entry.line.partition("=")
        if whole.strip() in self.own:
            return entry._replace(label=whole.strip(), cells=[rest], delimiter="")
        label, _, answer = entry.label.rpartition(" ")
        if label.strip() in self.own and not entry.cells and readable(answer, ()) is not None:
            return entry._replace(label=label.strip(), cells=[answer])
        return entry

    def _choose(
        self, question: Question, attempts: list[tuple[Entry, Any]], notes: dict[int, str]
    ) -> Any:
        """Of several lines for one question, the form's own line comes before any rough work."""
        if len(attempts) == 1:
            return attempts[0][1]
        numbers = {entry.number: readable(x, np.shape(question.answer)) for entry, x in attempts}
        ranks = [
            (entry.label in self.own, numbers[entry.number] is not None) for entry, _ in attempts
        ]
        best = [
            attempt for attempt, rank in zip(attempts, ranks, strict=True) if rank == max(ranks)
        ]
        chosen, answer = best[0]
        differing = [x for x, _ in attempts if numbers[x.number] != numbers[chosen.number]]
        if rival := next((entry for entry, _ in best if entry in differing), None):
            return Unreadable(f"lines {chosen.number} and {rival.number} give different answers")
        for entry in differing:
            notes[entry.number] = (
                f"{_quoted(entry.line)} was not marked, as line {chosen.number} answers that"
            )
        return answer


def _quoted(text: str) -> str:
    text = " ".join(text.strip(' ,;\t"').split())
    return f"“{one_line(text[:60])}{'…' * (len(text) > 60)}”"
