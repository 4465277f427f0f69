"""Finding what a class handed in, and marking each form against the problem that it was given."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .class_sets import ClassSet, Issued, is_printed_sheet
from .forms import Form, read_form, read_text
from .mark_reports import Report
from .problem import Problem, problem_of, stated_problem

MOST_FILES = 20_000
#: What operating systems and editors leave in a folder.
CLUTTER = re.compile(r"[.~].*|.*~|__MACOSX|Thumbs\.db|desktop\.ini|saving-.*\.tmp", re.IGNORECASE)
#: How the gradebook and the feedback start, even after a spreadsheet has saved them again.
FEEDBACK_HEADING = "Feedback from chainrule"
GRADEBOOK_START = re.compile(r"(?=.{0,500}\bscore\b).{0,500}\bout_of\b")


@dataclass(eq=False)
class Submission:
    """A row of the gradebook: a file that was handed in, or a form that did not come back."""

    name: str = ""
    file: Path | None = None
    #: The form of the class set that it belongs to, such as "form-07".
    form: str = ""
    #: These two are None if there was nothing that could be marked.
    problem: Problem | None = None
    report: Report | None = None
    #: What a person should look at. Each starts with its kind, such as "changed problem".
    flags: list[str] = field(default_factory=list)
    _read: Form = field(default_factory=Form, repr=False)

    def _mark(self, problem: Problem, withheld: str = "") -> None:
        self.problem, self.report = problem, problem._mark_form(self._read, withheld)


def matching_paths(pattern: str) -> list[Path]:
    """Expand wildcards, which Windows shells leave to the program. Real names come first."""
    pattern = os.path.expanduser(pattern)
    for attempt in glob.escape(pattern), pattern.replace("[", "[[]"), pattern:
        if paths := glob.glob(attempt, recursive=True):
            return sorted(map(Path, paths))
    return [Path(pattern)]  # Opening it reports that there is no such file.


def _files_in(folder: Path) -> Iterator[Path]:
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not CLUTTER.fullmatch(name))
        yield from (Path(parent, name) for name in sorted(files) if not CLUTTER.fullmatch(name))
    yield from (Path(error.filename) for error in closed)  # To be flagged, and not lost.


def find_files(patterns: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each file once, however many of the folders and patterns lead to it."""
    found: dict[str, Path] = {}
    for pattern in patterns:
        for path in matching_paths(os.fspath(pattern)):
            for file in _files_in(path) if path.is_dir() else [path]:
                if not is_printed_sheet(file):
                    found.setdefault(os.path.realpath(file), file)
                if len(found) > MOST_FILES:
                    raise ValueError(f"{pattern} holds more than {MOST_FILES:,} files")
    return list(found.values())


def read_submissions(files: Iterable[Path], class_set: ClassSet | None) -> Iterator[Submission]:
    """Leaves out our own files: gradebooks, feedback, and the blank forms of the class set."""
    for file in files:
        if class_set and class_set.is_blank_original(file):
            continue
        submission = Submission(file=file)
        try:
            text = read_text(file)
            if text.startswith(FEEDBACK_HEADING) or GRADEBOOK_START.match(text):
                continue
            submission._read = read_form(text)
            submission.name = submission._read.headings.get("name", "")
        except (ValueError, OSError) as error:  # One bad file should not hold up the class.
            submission.flags.append(_unreadable(error))
        yield submission


def _unreadable(error: Exception) -> str:
    return f"unreadable: {getattr(error, 'strerror', None) or error}"


def mark_as_stated(submissions: Iterable[Submission]) -> None:
    """Without a class set, each form is marked against its own heading."""
    for submission in submissions:
        try:
            if not submission.flags:
                submission._mark(problem_of(submission._read))
        except ValueError as error:
            submission.flags.append(_unreadable(error))


def mark_as_issued(submissions: list[Submission], class_set: ClassSet) -> None:
    claims = [_claim(submission._read, class_set) for submission in submissions]
    claimed = Counter(claims)
    for submission, claim in zip(submissions, claims, strict=True):
        assert submission.file
        by_file = class_set.by_file(submission.file)
        # A file's name is easily changed, so it decides only if the heading cannot.
        contested = claim is None or claimed[claim] > 1
        issued = class_set.by_name(submission.name) or (contested and by_file) or claim
        if issued:
            _mark_against(submission, issued, class_set)
            if by_file and by_file is not issued:
                submission.flags.append(f"file name: it says {by_file.label}, not {issued.label}")
        elif not submission.flags:
            try:
                stated_problem(submission._read)
                submission.flags.append(f"changed problem: {_stated(submission)}, not in the set")
            except ValueError as error:
                submission.flags.append(_unreadable(error))


def _claim(form: Form, class_set: ClassSet) -> Issued | None:
    """The form of the set that this one says it is."""
    if titled := class_set.by_title(form.headings.get("title", "")):
        return titled
    with suppress(ValueError):
        return class_set.by_problem.get(stated_problem(form))
    return None


def _stated(submission: Submission) -> str:
    headings = submission._read.headings
    return f"it states {headings['expression']:.100} at {headings.get('values', ''):.100}"


def _mark_against(submission: Submission, issued: Issued, class_set: ClassSet) -> None:
    if issued.name and submission.name and class_set.by_name(submission.name) is not issued:
        submission.flags.append(f"other name: {issued.label} was given to {issued.name}")
    elif issued.name:
        submission.name = issued.name
    submission.form = issued.label
    if any(flag.startswith("unreadable") for flag in submission.flags):
        return
    withheld = ""
    try:
        if (stated := stated_problem(submission._read)) != issued.problem._statement:
            other = class_set.by_problem.get(stated)
            what = f"it states that of {other.label}" if other else _stated(submission)
            submission.flags.append(f"changed problem: {what}")
            withheld = "the problem on the form is not the one that was given"
    except ValueError:
        submission.flags.append(f"no heading: marked as {issued.label}")
    submission._mark(issued.problem, withheld)
