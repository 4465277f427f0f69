"""`check` and `solution`, and what a notebook shows for each."""

import html
import inspect
import linecache
import re
import traceback
from dataclasses import dataclass
from importlib import import_module, resources

from .._support.code_origin import Origin, origin_of
from .student_answer import Answer, Blank, Wrong

#: For each status: its sign, its words, and a colour that shows on light and on dark pages.
LOOKS = {
    "right": ("✓", "right", "#009E73"),
    "wrong": ("✗", "not right yet", "#D55E00"),
    "blank": ("○", "not finished yet", "#7C8BA0"),
}


@dataclass(frozen=True)
class Verdict:
    """What `check` found. A notebook shows it when it is the last line of a cell."""

    exercise: str
    #: "right", "wrong" or "blank".
    status: str
    message: str

    @property
    def right(self) -> bool:
        return self.status == "right"

    def __bool__(self) -> bool:
        return self.right

    def __repr__(self) -> str:
        sign, words, _ = LOOKS[self.status]
        lines = [f"{sign} Exercise {self.exercise}: {words}", self.message]
        if self.status != "blank":
            lines.append(f'For a worked solution, run `course.solution("{self.exercise}")`.')
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        text = re.sub("`([^`\n]+)`", r"<code>\1</code>", html.escape(repr(self)))
        heading, *lines = text.splitlines()
        style = f"border-left: 5px solid {LOOKS[self.status][2]}; padding: 4px 12px"
        return f'<div style="{style}"><b>{heading}</b><br>{"<br>".join(lines)}</div>'


@dataclass(frozen=True)
class Solution:
    """A worked solution, which a notebook shows as formatted text."""

    markdown: str

    def __repr__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


def _solutions() -> dict[str, str]:
    """The text of every solution, by the number of its exercise."""
    files = sorted((resources.files("chainrule.course") / "solutions").iterdir(), key=str)
    text = "".join(file.read_text(encoding="utf-8") for file in files if file.name.endswith(".md"))
    sections = re.split(r"^### Solution (\S+)\n", text, flags=re.MULTILINE)
    return dict(zip(sections[1::2], sections[2::2], strict=True))


def solution(exercise: str) -> Solution:
    """The worked solution of an exercise of the course.

    Args:
        exercise: Its number, such as "3.2" for the second exercise of notebook 3.
    """
    exercise, solutions = str(exercise), _solutions()
    if exercise not in solutions:
        raise ValueError(
            f"the course has no exercise {exercise!r:.40}; give the number in its heading, "
            "such as '3.2' for the second exercise of notebook 3"
        )
    return Solution(f"**Solution {exercise}**\n{solutions[exercise].rstrip()}")


def check(exercise: str, *answers: object) -> Verdict:
    """Say whether the answers to an exercise of the course are right, with a hint if not.

    Args:
        exercise: Its number, such as "3.2" for the second exercise of notebook 3.
        *answers: What its cell hands in, in the same order. `...` is a blank.
    """
    exercise = str(exercise)
    solution(exercise)  # This refuses an exercise that does not exist.
    notebook, position = exercise.split(".")
    checks = import_module(f".checks.notebook_{notebook:0>2}", __package__)
    judge = getattr(checks, f"exercise_{position}")
    names = list(inspect.signature(judge).parameters)
    if len(answers) != len(names):
        raise TypeError(f'write course.check("{exercise}", {", ".join(names)})')

    try:
        return Verdict(exercise, "right", judge(*map(Answer, names, answers)))
    except Blank as blank:
        return Verdict(exercise, "blank", str(blank))
    except Wrong as wrong:
        return Verdict(exercise, "wrong", str(wrong))
    except Exception as error:  # A traceback would show the check's source, with the answer in it.
        return Verdict(exercise, "wrong", _describe(error))


def _describe(error: Exception) -> str:
    """The error, with the student's own line that led to it."""
    place = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if origin_of(frame.f_globals) is Origin.USER:
            line = linecache.getline(frame.f_code.co_filename, number).strip()
            place = f" at `{line}`" if line else ""
    return f"Trying your answer raised {type(error).__name__}{place}: {error}"
