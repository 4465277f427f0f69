"""A class's marks: the summary, the CSV file, and each student's feedback."""

import csv
import io
import os
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from .._support.atomic_files import writable, write
from .._support.notation import escaped, one_line, summary, without_marks
from .._support.text_tables import Table, table_lines
from ..viz.graph.text import counted
from .class_sets import ClassSet, as_file_name, comparable
from .flags import add_flags, student
from .forms import read_text
from .mark_reports import UNREADABLE, Report
from .questions import for_display
from .submissions import (
    FEEDBACK_HEADING,
    GRADEBOOK_START,
    Submission,
    find_files,
    mark_as_issued,
    mark_as_stated,
    read_submissions,
)

COLUMNS = (
    "name", "file", "score", "out_of", "percent", "flags", "form", "wrong", "unanswered",
    "first_slip", "mistake", "notes", "feedback",
)  # fmt: skip
NOT_HANDED_IN = "not handed in"
#: A spreadsheet runs what starts with these. One that splits at ; starts a cell there too.
FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-+=@＝＋－＠])")
#: It also turns text such as 007, 1-2 or 1e5 into a number or a date.
NUMBER_LIKE = re.compile(r"(?![1-9]\d{0,14}$)\d[\d.,:/eE% -]*")
MOST_FLAGS_SHOWN, MOST_MISTAKES_SHOWN, LONGEST_BAR = 40, 5, 30

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Gradebook:
    """What `mark_class` gives back. It prints the marks, their spread and the usual mistakes."""

    #: By name, with the forms that did not come back at the end.
    rows: list[Submission]
    #: Whether the problems were checked against untouched forms of the class set.
    checked: bool

    def save(self, path: PathLike) -> list[Path]:
        """Write a CSV file, and beside it a folder with a feedback file for each student.

        Returns the file and the folder. Earlier versions that differ are moved to a third
        folder, which is then returned too. A file that is not a gradebook is never replaced.
        """
        target = writable(path)
        if target.suffix.lower() != ".csv":
            raise ValueError(f"cannot save as {target.name!r}: end the gradebook's name in .csv")
        if target.exists() and target.stat().st_size and not _is_gradebook(target):
            raise FileExistsError(f"{target} exists and is not a gradebook; use another name")
        folder = target.with_name(f"{target.stem}-feedback")
        if folder.is_file():
            raise FileExistsError(f"{folder} is a file, and the feedback needs that name")
        files = _feedback_files(self.rows)
        # The gradebook is first, so that nothing changes while a spreadsheet has it locked.
        contents = {target: _as_csv(self.rows, {x: f"{folder.name}/{files[x]}" for x in files})}
        contents |= {folder / name: _feedback(row).encode("utf-8") for row, name in files.items()}

        stale = [x for x in folder.glob("*.txt") if x not in contents and _is_feedback(x)]
        old = {x: x.read_bytes() for x in (*contents, *stale) if x.is_file()}
        replaced = {x: data for x, data in old.items() if data and data != contents.get(x)}
        earlier = [_keep(replaced, target)] if replaced else []
        folder.mkdir(exist_ok=True)
        changed = {x: data for x, data in contents.items() if data != old.get(x)}
        write(list(changed), changed.values(), wait=False)  # These can be made again.
        for file in stale:
            file.unlink()
        return [target, folder, *earlier]

    def summary(self, every_row: bool = False) -> str:
        """The spread of marks, the commonest mistakes, and the rows that have a flag."""
        handed_in = [row for row in self.rows if row.file]
        # Someone who handed in twice counts once, with the better mark.
        by_score = sorted(self.rows, key=lambda row: row.report.score if row.report else 0)
        reports = list({student(row): row.report for row in by_score if row.report}.values())
        shown = handed_in if every_row else [row for row in handed_in if row.flags]
        parts = [_spread(reports), _mistakes(reports), _table(shown, every_row)]
        if missing := [one_line(row.name) or row.form for row in self.rows if not row.file]:
            names = "; ".join(missing[:MOST_FLAGS_SHOWN]) + "; …" * bool(missing[MOST_FLAGS_SHOWN:])
            parts.append([f"Not handed in ({len(missing)}): {names}"])
        if not self.checked:
            parts.append(["The problems were not checked against blank forms of the class set."])
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def __repr__(self) -> str:
        return self.summary(every_row=True)


def mark_class(
    paths: PathLike | Iterable[PathLike], class_set: PathLike | None = None
) -> Gradebook:
    """Mark every form that a class handed in. A file that cannot be marked gets a flag.

    Args:
        paths: Files, folders, or patterns such as "inbox/*.txt".
        class_set: The folder that `write_class_set` made. With it, each form is marked against
            the problem that was given out, and those that did not come back are listed.
    """
    issued = None if class_set is None else ClassSet(class_set)
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    rows = list(read_submissions(find_files(patterns), issued))
    if not rows:
        raise ValueError(f"there are no filled-in forms in {', '.join(map(str, patterns))}")
    if issued:
        mark_as_issued(rows, issued)
    else:
        mark_as_stated(rows)
    add_flags(rows, issued)
    rows.sort(key=lambda row: (not row.name, row.name.casefold()))
    back = {row.form for row in rows if not any("other name" in flag for flag in row.flags)}
    for form in issued.forms if issued else []:
        if form.label not in back:
            rows.append(Submission(form.name, form=form.label, flags=[NOT_HANDED_IN]))
    return Gradebook(rows, checked=bool(issued and issued.untouched))


def _percent(report: Report) -> float:
    return 100 * report.score / report.out_of


def _spread(reports: Sequence[Report]) -> list[str]:
    if not reports:
        return []
    marks = sorted(map(_percent, reports))
    bands = Counter(min(int(mark // 20), 4) for mark in marks)
    rows: list[Sequence[str]] = []
    for band in reversed(range(5)):
        bar = "█" * -(-bands[band] * LONGEST_BAR // max(*bands.values(), LONGEST_BAR))
        rows.append((f"{20 * band}–{20 * band + 19 + (band == 4)}%", f" {bands[band]}", bar))
    return [
        f"{counted(len(marks), 'student')}: mean {statistics.fmean(marks):.0f}%, median "
        f"{statistics.median(marks):.0f}%, from {marks[0]:.0f}% to {marks[-1]:.0f}%",
        *table_lines(Table("", (), ">><", rows)),
    ]


def _mistakes(reports: Sequence[Report]) -> list[str]:
    students, places = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for report in reports:
        slips = [] if report.withheld else report.slips
        students.update(list(dict.fromkeys(mark.mistake or "other" for mark in slips)))
        for mark in slips:
            places[mark.mistake or "other"][mark.name] += 1
    rows: list[Sequence[str]] = [
        (mistake, str(number), for_display(places[mistake].most_common(1)[0][0]))
        for mistake, number in students.most_common(MOST_MISTAKES_SHOWN)
    ]
    table = Table("", ("mistake", "students", "most often at"), "<><", rows)
    return ["Commonest mistakes", *table_lines(table)] if rows else []


def _table(submissions: Sequence[Submission], every_row: bool) -> list[str]:
    rows: list[Sequence[str]] = []
    for row in submissions if every_row else submissions[:MOST_FLAGS_SHOWN]:
        mark = f"{row.report.score}/{row.report.out_of}" if row.report else "–"
        first, *rest = map(one_line, row.flags or [""])
        rows.append((one_line(row.name[:30]), one_line(str(row.file)), mark, first))
        rows += [("", "", "", flag) for flag in rest]
    lines = table_lines(Table("", ("name", "file", "mark", "flags"), "<<><", rows))
    if not every_row and (more := submissions[MOST_FLAGS_SHOWN:]):
        lines.append(f"  and {len(more):,} more in the gradebook")
    return ["Marks" if every_row else "To look at", *lines] if rows else []


def _as_text(text: str) -> str:
    """A cell that a spreadsheet will show as it is."""
    text = escaped(without_marks(text))
    return f"'{text}" if NUMBER_LIKE.fullmatch(text) else FORMULA.sub(r"\1'", text)


def _as_csv(rows: Iterable[Submission], feedback: dict[Submission, str]) -> bytes:
    file = io.StringIO()
    writer = csv.DictWriter(file, COLUMNS)
    writer.writeheader()
    for row in rows:
        texts = {"name": row.name, "file": str(row.file or ""), "form": row.form}
        texts |= {"flags": " | ".join(row.flags), "feedback": feedback.get(row, "")}
        numbers = {}
        if report := row.report:
            numbers = {"score": report.score, "out_of": report.out_of, "wrong": len(report.slips)}
            numbers |= {"percent": round(_percent(report)), "unanswered": len(report.unanswered)}
            unread = [f"{x.name}: {x.note}" for x in report.marks if x.status == UNREADABLE]
            texts["notes"] = " | ".join([*unread, *report.notes])
            if (slip := report.first_slip) and not report.withheld:
                texts |= {"first_slip": slip.name, "mistake": slip.mistake or ""}
        writer.writerow({column: _as_text(text) for column, text in texts.items()} | numbers)
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read it as UTF-8.


def _feedback_files(rows: Iterable[Submission]) -> dict[Submission, str]:
    """A name for each file that is different from the others, even where case is ignored."""
    files, used = {}, Counter[str]()
    for row in rows:
        if row.file:
            stem = as_file_name(f"{row.name or row.file.stem} {row.form}") or "unnamed"
            used[comparable(stem)] += 1
            copy = used[comparable(stem)]
            files[row] = f"for-{stem}{f' ({copy})' * (copy > 1)}.txt"
    return files


def _feedback(row: Submission) -> str:
    """It is for the student, so it has none of the flags that name someone else."""
    assert row.file
    lines = [f"{FEEDBACK_HEADING} on {one_line(row.file.name)}", ""]
    if row.problem and row.report:
        values = ", ".join(f"{name} = {value:g}" for name, value in row.problem.values.items())
        lines += [one_line(row.problem._steps), f"at {values}", "", str(row.report)]
        if missed := [mark for mark in row.report.marks if mark.given is None]:
            lines += ["", "The true answers to the boxes that were empty or unreadable:"]
            lines += [f"  {for_display(mark.name)} = {summary(mark.answer)}" for mark in missed]
    else:
        reasons = [flag for flag in row.flags if flag.startswith(("unreadable", "changed"))]
        lines.append(f"This file could not be marked ({one_line('; '.join(reasons))}).")
    return "\n".join([*lines, ""])


def _is_gradebook(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(2000).replace(b"\0", b"").decode("ascii", "ignore")
    return bool(GRADEBOOK_START.match(start))


def _is_feedback(path: Path) -> bool:
    with suppress(ValueError, OSError):
        return read_text(path).startswith(FEEDBACK_HEADING)
    return False


def _keep(files: dict[Path, bytes], gradebook: Path) -> Path:
    """Copy what is about to be replaced into a new folder: someone may have edited it."""
    names = (gradebook.with_name(f"{gradebook.stem}-earlier-{number}") for number in count(1))
    folder = next(name for name in names if not os.path.lexists(name))
    folder.mkdir()
    write([folder / file.name for file in files], files.values())
    return folder
