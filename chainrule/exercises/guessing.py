"""Telling work with slips in it from a sheet that ignores the problem.

Most boxes follow from other boxes: 1 × 1 = 1 whatever the problem is. So a sheet can agree with
itself and still show no work. Only the values and the local gradients come from the problem.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from ..autograd.ops.operands import Data
from .answers import Answer
from .mark_reports import FOLLOWED, WRONG, Mark
from .questions import Question

#: Up to this many slips are taken as slips, unless the answers only repeat numbers.
FEW_SLIPS = 3
NEARLY_ALL = 0.85
#: A student who makes one of these has still read the right number from the problem.
NEAR_MISSES = {"sign", "inputs swapped", "rounding"}


def is_wild(slip: Mark) -> bool:
    """Whether a wrong answer shows no trace of the right one."""
    return NEAR_MISSES.isdisjoint(slip.mistakes) or (
        _is_plain(slip.given) and not _is_plain(slip.expected)
    )


def ignoring_the_problem(
    answers: Mapping[Question, Answer], marks: Mapping[Question, Mark]
) -> tuple[str, list[Question]]:
    """Why some answers have not earned follow-through, and which they are. Else "" and none."""
    answered, numbers = list(answers), {q: answer.numbers for q, answer in answers.items()}
    slips = {question for question in answered if marks[question].status == WRONG}
    if len(slips) < 2 and not any(mark.status == FOLLOWED for mark in marks.values()):
        return "", []
    wild, several = {question for question in slips if is_wild(marks[question])}, len(slips) > 1

    # The one number that an answer holds. An array of different numbers equals no other answer.
    held = {q: x.flat[0] if x.size and x.min() == x.max() else q for q, x in numbers.items()}
    ((commonest, repeats),) = Counter(held.values()).most_common(1)
    if repeats == len(answered) and (wild or several or _is_plain(commonest)):
        return "every answer is the same number", answered
    if repeats > NEARLY_ALL * len(answered) and several:
        return "nearly every answer is the same number", answered

    gradients = [question for question in answered if question.kind == "gradient"]
    copies = (answers[question].agrees([question.node._history().output]) for question in gradients)
    if several and len(gradients) > 1 and all(copies):
        return "the gradients are copies of the values", answered

    from_problem = [question for question in answered if question.kind in ("value", "local")]
    missed = [question for question in from_problem if question in wild]
    read = [q for q in from_problem if q not in slips and not _is_plain(numbers[q])]
    all_ones = several and missed and all(held[question] == 1 for question in from_problem)
    unread = len(missed) > 2 * max(len(read), 1) or (
        missed and all(map(_is_plain, numbers.values()))
    )
    if all_ones or (unread and len(slips) > FEW_SLIPS):
        return "the answers do not use the problem's numbers", answered
    if len(slips) > max(FEW_SLIPS, len(answered) / 2) and len(wild) > len(answered) / 4:
        return "most answers do not follow from the ones before them", answered

    # A student who gave up part of the way keeps the follow-through up to there.
    last = held[answered[-1]]
    run = list(takewhile(lambda question: held[question] == last, reversed(answered)))
    filler = wild.intersection(run)
    if len(filler) > 1 and (len(slips) > FEW_SLIPS or (last == 1 and filler - set(from_problem))):
        return f"the last {len(run)} answers are all the same number", run
    return "", []


def _is_plain(numbers: Data) -> bool:
    """Anyone can write 0, 1 or −1, so these do not show that the problem was read."""
    return all(number in (-1, 0, 1) for number in np.ravel(numbers))
