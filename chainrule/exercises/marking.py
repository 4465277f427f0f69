"""Marking with follow-through: each answer is judged on the student's own earlier answers.

Students reuse a number either as they wrote it or as their calculator holds it. So each number
is kept as the range that it could stand for, and an answer may be anything that follows from those.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._support.notation import SMALL_ARRAY
from ..autograd.node import Node
from .answers import Answer, read_answer, rounded
from .guessing import ignoring_the_problem
from .mark_reports import FOLLOWED, RIGHT, UNANSWERED, UNREADABLE, WRONG, Mark
from .mistakes import Slip, possible_slips
from .questions import Question

#: Sheets print this many significant figures, and students are asked for as many.
FIGURES = 3
MOST_COMBINATIONS = 16


class Carried(NamedTuple):
    """A number that later answers are worked out from, and the extremes of what it may be."""

    number: Any
    extremes: tuple[Any, ...]


def _carried(number: Any, possible: Sequence[Any]) -> Carried:
    if not np.ndim(number):
        numbers = list(map(float, possible))
        return Carried(float(number), tuple(dict.fromkeys([min(numbers), max(numbers)])))
    # Arrays have no order, so these are the most exact one and the most rounded one.
    first, last = possible[0], possible[-1]
    return Carried(number, (first,) if np.array_equal(first, last) else (first, last))


def _clipped(number: Any, low: Any, high: Any) -> Any:
    if isinstance(number, float) and not low.ndim:
        return min(max(number, low), high)
    return np.clip(np.reshape(number, low.shape), low, high)


def _maybe_rounded(number: Any, results: Sequence[Any]) -> Carried:
    """A number that is printed or left blank. The student may have rounded it, if it is small."""
    small = np.size(number) <= SMALL_ARRAY
    return _carried(number, [*results, *(rounded(x, FIGURES) for x in results if small)])


def _is_finite(number: Any) -> bool:
    return math.isfinite(number) if isinstance(number, float) else bool(np.isfinite(number).all())


def _results(question: Question, rule: Any, carried: Mapping[Question, Carried]) -> list[Any]:
    """The rule on the extremes of the student's numbers, and last on the numbers themselves."""
    inputs = [carried[source] for source in question.inputs]
    cases: Any = product(*(x.extremes for x in inputs))
    if math.prod(len(x.extremes) for x in inputs) > MOST_COMBINATIONS:
        cases = ([x.extremes[end] for x in inputs] for end in (0, -1))
    try:
        others = [rule(*case) for case in cases if any(len(x.extremes) > 1 for x in inputs)]
        return [*(x for x in others if _is_finite(x)), rule(*(x.number for x in inputs))]
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        return [question.answer]  # After a slip, such as a wrong shape, the rule may not apply.


class Marker:
    def __init__(
        self, questions: Sequence[Question], typed: Mapping[Question, Any], withheld: str = ""
    ) -> None:
        self.questions = questions
        self.answers: dict[Question, Answer] = {}
        self.carried: dict[Question, Carried] = {}
        self.marks: dict[Question, Mark] = {}
        #: The questions whose number is affected by a slip.
        self.affected: set[Question] = set()
        with np.errstate(all="ignore"):
            for question in questions:
                if question.given:
                    self.carried[question] = _maybe_rounded(question.answer, [question.answer])
                else:
                    self.judge(question, typed.get(question))
            self.diagnose()
        #: Why some or all of the follow-through is not credited, if that is so.
        self.withheld = withheld
        unearned = list(self.answers)
        if not withheld:
            self.withheld, unearned = ignoring_the_problem(self.answers, self.marks)
        if self.withheld:
            for question in unearned:
                self.judge_alone(question)

    def judge_alone(self, question: Question) -> None:
        """Compare an answer with the true one only."""
        right = self.answers[question].agrees([question.answer])
        self.marks[question] = replace(
            self.marks[question], status=RIGHT if right else WRONG, expected=question.answer,
            mistakes=(),
        )  # fmt: skip

    def judge(self, question: Question, typed: Any) -> None:
        results = _results(question, question.rule, self.carried)
        expected = results[-1]
        affected = any(source in self.affected for source in question.inputs)
        if not affected:
            expected, results = question.answer, [question.answer, *results]
        mark = Mark(
            question.name, UNANSWERED, None, expected, question.answer, question.node, question.edge
        )
        try:
            answer = read_answer(typed, np.shape(question.answer))
        except (ValueError, TypeError) as error:
            answer, mark = None, replace(mark, status=UNREADABLE, note=str(error))

        if answer is None:
            self.carried[question] = _maybe_rounded(expected, results)
        else:
            self.answers[question] = answer
            low, high = answer.span
            follows, true = answer.agrees(results), answer.agrees([question.answer])
            status = RIGHT if true or (follows and not affected) else FOLLOWED if follows else WRONG
            affected = affected if follows else not true
            if status == WRONG:
                possible = [answer.numbers] if answer.numbers.ndim else [low, high]
            else:
                sources = results if follows else [question.answer]
                possible = [_clipped(x, low, high) for x in sources]
            self.carried[question] = _carried(answer.numbers, [*possible, answer.numbers])
            mark = replace(mark, status=status, given=self.carried[question].number)

        if affected:
            self.affected.add(question)
        if question.required or mark.status != UNANSWERED:
            self.marks[question] = mark

    def diagnose(self) -> None:
        """Name each wrong answer's mistake. Where one slip explains several, it costs one mark."""
        unexplained = [q for q, mark in self.marks.items() if mark.status == WRONG]
        candidates = [
            (next(reversed(slips.values())), explained)
            for slips in self.candidate_slips(unexplained)
            if (explained := self.explained_by(slips))
        ]
        while unexplained:
            question, *rest = unexplained
            fitting = [t for t in candidates if t[1][0] is question and {*t[1][1:]} <= {*rest}]
            mark, others = self.marks[question], list[Question]()
            if fitting:
                slip, (_, *others) = max(fitting, key=lambda candidate: len(candidate[1]))
                alike = [s.mistake for s, explained in fitting if len(explained) > len(others)]
                edge = mark.edge if question.kind != "gradient" else slip.edge
                mark = replace(mark, edge=edge, mistakes=tuple(dict.fromkeys(alike)))
            elif np.shape(mark.given) != np.shape(mark.expected):
                mark = replace(mark, mistakes=("shape",))
            elif np.allclose(mark.given, mark.expected, rtol=0.08, atol=0):
                mark = replace(mark, mistakes=("rounding",))
            self.marks[question] = mark
            for other in others:
                self.marks[other] = replace(self.marks[other], status=FOLLOWED)
            unexplained = [other for other in rest if other not in others]

    def candidate_slips(self, wrong: Sequence[Question]) -> Iterator[dict[Question, Slip]]:
        """Possible slips at the wrong answers and at the blanks they depend on, latest first."""
        places, swaps = set(wrong), dict[Node, dict[Question, Slip]]()
        for question in reversed(self.questions):
            if question in places:
                places.update(q for q in question.inputs if not q.given and q not in self.answers)
                for slip in possible_slips(question):
                    yield {question: slip}
                    if slip.mistake == "inputs swapped":
                        swaps.setdefault(question.node, {})[question] = slip
        # Swapping a product's inputs makes both of its edges wrong.
        yield from (slips for slips in swaps.values() if len(slips) > 1)

    def explained_by(self, slips: Mapping[Question, Slip]) -> list[Question]:
        """The wrong answers that these slips lead to; none, if any answer contradicts them."""
        carried, changed, explained = dict(self.carried), set[Question](), []
        for question in self.questions:
            if question not in slips and changed.isdisjoint(question.inputs):
                continue
            rule = slips[question].rule if question in slips else question.rule
            results = _results(question, rule, carried)
            if question not in self.answers:
                carried[question] = _maybe_rounded(results[-1], results)
                changed.add(question)
            elif not self.answers[question].agrees(results):
                return []
            elif self.marks[question].status == WRONG:
                explained.append(question)
        return explained
