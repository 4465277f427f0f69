"""What shows only when the forms of a class are compared. Right answers are never a reason."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from .class_sets import ClassSet, comparable
from .guessing import is_wild
from .mark_reports import UNREADABLE, Report
from .problem import Problem
from .submissions import Submission


def add_flags(submissions: Sequence[Submission], class_set: ClassSet | None) -> None:
    marked = [submission for submission in submissions if submission.report]
    # A blank form is no copy of anything.
    answered = [x for x in marked if x.report and len(x.report.unanswered) < x.report.out_of]
    _flag_same_name(answered)
    _flag_same_form(answered, class_set)
    _flag_other_expressions(marked)
    _flag_others_answers(marked, class_set)
    for submission in marked:
        submission.flags += _own_flags(submission)


def _own_flags(submission: Submission) -> list[str]:
    report = submission.report
    assert report
    unreadable = sum(mark.status == UNREADABLE for mark in report.marks)
    found = {
        "no name": not submission.name,
        "no answers": len(report.unanswered) == report.out_of,
        f"no follow-through: {report.withheld}": report.withheld and not submission.flags,
        f"unreadable answers: {unreadable}": unreadable,
    }
    return [flag for flag, holds in found.items() if holds]


def _groups(
    submissions: Iterable[Submission], key: Callable[[Submission], Hashable]
) -> list[list[Submission]]:
    groups = defaultdict(list)
    for submission in submissions:
        groups[key(submission)].append(submission)
    return list(groups.values())


def _others(submission: Submission, group: Sequence[Submission]) -> str:
    files = [str(other.file) for other in group[:3] if other is not submission][:2]
    more = len(group) - 1 - len(files)
    return ", ".join(files) + f" and {more} more" * bool(more)


def student(submission: Submission) -> Hashable:
    """The same for two forms of one person."""
    return comparable(submission.name) or submission


def _problem(submission: Submission) -> Hashable:
    return submission.problem and submission.problem._statement


def _flag_same_name(marked: Sequence[Submission]) -> None:
    for group in _groups(marked, student):
        kind = "same name" if len(set(map(_problem, group))) > 1 else "handed in twice"
        for submission in group if group[1:] else []:
            submission.flags.append(f"{kind}: also {_others(submission, group)}")


def _flag_same_form(marked: Sequence[Submission], class_set: ClassSet | None) -> None:
    """Two students with one form, in a class that was meant to have one each."""
    groups = _groups(marked, _problem)
    shared = [group for group in groups if len(set(map(student, group))) > 1]
    forms = len(class_set.forms) if class_set else len(groups)
    if len(set(map(student, marked))) > forms and len(shared) > forms / 2:
        return  # There were more students than forms, so they had to share.
    for group in shared:
        for submission in group:
            if not (class_set and class_set.by_name(submission.name)):
                submission.flags.append(f"handed in twice: also {_others(submission, group)}")


def _flag_other_expressions(marked: Sequence[Submission]) -> None:
    """The forms of a set share one graph, so a different one shows even without the set."""
    steps = {x: x.problem._statement[0] for x in marked if x.problem and x.problem._statement}
    for usual, count in Counter(steps.values()).most_common(1):
        for submission in steps if count >= 0.75 * len(steps) else []:
            if steps[submission] != usual and not submission.form:
                submission.flags.append("changed problem: the rest of the class has another graph")


def _is_odd(report: Report) -> bool:
    """Whether it has wrong answers that two students are unlikely to share by chance."""
    return sum(map(is_wild, report.slips)) > 1


def _local_gradients(numbers: Mapping[str, Any]) -> tuple[str, ...]:
    """These are what tells the working of one variant from that of another."""
    return tuple(f"{x + 0.0:.2g}" for name, x in numbers.items() if name.startswith("local "))


def _is_work_on(other: Problem, problem: Problem, submission: Submission) -> bool:
    """Among many variants, a slip or two may land on another's numbers. That is not enough."""
    pairs = zip(_local_gradients(other.solution), _local_gradients(problem.solution), strict=False)
    differences = sum(theirs != own for theirs, own in pairs)
    return differences > 2 or (differences == 2 and not other._mark_form(submission._read).slips)


def _given(submission: Submission) -> dict[str, float]:
    marks = submission.report.marks if submission.report else []
    return {mark.name: mark.given for mark in marks if isinstance(mark.given, float)}


def _flag_others_answers(marked: Sequence[Submission], class_set: ClassSet | None) -> None:
    problems = {x.problem: str(x.file) for x in marked if x.problem}
    if class_set:
        problems = {issued.problem: issued.label for issued in class_set.forms}
    owners = {_local_gradients(problem.solution): problem for problem in problems}
    for group in _groups(marked, lambda submission: tuple(_given(submission).items())):
        given = _given(group[0])
        if len(set(given.values())) < 3:
            continue  # Lazy sheets are alike without being copied.
        owner, shared = owners.get(_local_gradients(given)), len(set(map(student, group))) > 1
        for submission in group:
            problem, report = submission.problem, submission.report
            if not (problem and report and _is_odd(report)):
                continue
            if any(flag.startswith("changed problem") for flag in submission.flags):
                continue
            if owner and _is_work_on(owner, problem, submission):
                submission.flags.append(f"other answers: they fit the problem of {problems[owner]}")
                submission._mark(problem, "the answers fit another problem of the set")
            elif shared and not report.withheld:
                submission.flags.append(f"same wrong answers: also {_others(submission, group)}")
