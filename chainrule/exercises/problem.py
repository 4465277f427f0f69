"""`Problem`: a graph to backpropagate through by hand."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from .._support.notation import one_line
from ..autograd.explain.explanation import Explanation, explain
from ..autograd.node import Node
from ..autograd.ops.operands import Input
from ..expressions import parse, parse_values
from .answers import LONGEST_TEXT, Names, read_lines
from .mark_reports import Report
from .marking import Marker
from .questions import Question, ask, for_display
from .sheets import Look, Sheet

MOST_EDGES = 200

#: The lines of a form that are not answers.
HEADINGS = ("title", "expression", "values", "name")


def check_size(explanation: Explanation) -> None:
    edges = sum(len(node.inputs) for node in explanation.nodes)
    if not 0 < edges <= MOST_EDGES:
        raise ValueError(f"a problem needs from 1 to {MOST_EDGES} edges; this has {edges:,}")


class Problem:
    """The backward pass from `output`, which may be any Value or Tensor, as an exercise.

    With `forward`, the values of the forward pass are asked for too. A Tensor with several
    elements needs `upstream`. A notebook shows a problem as its worksheet.
    """

    def __init__(
        self,
        output: Node,
        upstream: Input | None = None,
        *,
        forward: bool = False,
        title: str = "Backpropagation",
    ) -> None:
        self.output, self.forward, self.title = output, forward, one_line(title)
        self.explanation = explanation = explain(output, upstream)
        #: For a problem that was typed or generated: its text, and the values of its variables.
        self.expression, self.values = "", dict[str, float]()
        check_size(explanation)
        self._questions = ask(explanation, forward)
        for question in self._questions:
            if not np.isfinite(question.answer).all():
                raise ValueError(f"the {question.name} is inf or nan here; choose other numbers")

    @classmethod
    def _typed(cls, expression: str, values: Mapping[str, float], **options: Any) -> Self:
        problem = cls(parse(expression).build(values), **options)
        problem.expression, problem.values = expression, dict(values)
        return problem

    @property
    def solution(self) -> dict[str, Any]:
        """Each question's name and right answer, in the order of the working."""
        return {q.name: q.answer for q in self._questions if q.required and not q.given}

    def worksheet(self, paper: str = "a4", **look: Unpack[Look]) -> Sheet:
        """A page with the graph and empty frames, to `.save` as PDF, SVG or PNG.

        It takes `style`, `direction`, `formulas` and `legend`, as `viz.draw` does.
        """
        return Sheet(self.explanation, self.title, self.forward, answers=False, paper=paper, **look)

    def key(self, paper: str = "a4", **look: Unpack[Look]) -> Sheet:
        """The worksheet, filled in."""
        return Sheet(self.explanation, self.title, self.forward, answers=True, paper=paper, **look)

    def form(self) -> str:
        """Text with a line for each answer, to be filled in and given to `mark` or `mark_file`."""
        lines = [f"title: {self.title}"]
        if self.expression:
            values = " ".join(f"{name}={value!r}" for name, value in self.values.items())
            lines += [f"expression: {self.expression}", f"values: {values}"]
        lines += [
            "name:",
            "",
            "# Write each answer after its = sign, to three significant figures.",
        ]
        names = map(for_display, self.solution)
        return "\n".join([*lines, *(f"{name.replace('→', '->')} = " for name in names), ""])

    def mark(self, answers: Mapping[Any, Any] | str) -> Report:
        """Mark answers with follow-through, so that one slip costs one mark.

        `answers` maps names such as "local u->x", "u->x" and "dy/dx" (or nodes, for their
        gradients) to numbers, arrays or text. It may also be lines of `name = answer`.
        """
        title = self.title
        if isinstance(answers, str):
            headings, entries = _read_form(answers)
            self._check_is_this(headings)
            title += f", {one_line(headings['name'])}" if headings.get("name") else ""
        elif hasattr(answers, "items"):
            entries = [("", key, answer) for key, answer in answers.items()]
        else:
            raise TypeError(
                f"answers must be a dict like problem.solution, or text; got {answers!r:.60}"
            )

        typed: dict[Question, Any] = {}
        for line, key, answer in entries:
            try:
                question = self._names.find(key)
            except ValueError as error:
                raise ValueError(f"{line}{error}") from None
            if question is None or answer is None or (isinstance(answer, str) and not answer):
                continue
            if question in typed:
                raise ValueError(f"{line}{question.name} is answered twice; keep one answer")
            typed[question] = answer
        return Report(title, list(Marker(self._questions, typed).marks.values()))

    @cached_property
    def _names(self) -> Names:
        return Names(self._questions, self.explanation.name(self.output))

    def _check_is_this(self, headings: Mapping[str, str]) -> None:
        expression, values = headings.get("expression"), parse_values(headings.get("values", ""))
        if expression and (expression, values) != (self.expression, self.values):
            raise ValueError(
                f"these answers are to another problem: {expression} at {headings.get('values')}"
            )

    def __repr__(self) -> str:
        steps = (self.explanation.definition(node) for node in self.explanation.nodes if node.op)
        values = ", ".join(f"{one_line(name)} = {value:g}" for name, value in self.values.items())
        return f"{self.title}: {'; '.join(steps)}" + f", at {values}" * bool(values)

    def _repr_html_(self) -> str:
        return self.worksheet().drawing._repr_html_()


def _read_form(text: str) -> tuple[dict[str, str], list[tuple[str, Any, Any]]]:
    headings, entries = {}, []
    for number, key, answer in read_lines(text):
        if key.lower() in HEADINGS:
            headings[key.lower()] = answer
        elif key.lower() != "question":  # The header of a table.
            entries.append((f"line {number}: ", key, answer))
    return headings, entries


def mark_file(path: str | os.PathLike[str]) -> Report:
    """Mark a filled-in form, against the problem that is stated at the top of it."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_TEXT + 1)
        headings, entries = _read_form(text)
        if not headings.get("expression"):
            raise ValueError(
                "the form's 'expression:' and 'values:' lines are missing; put them back, "
                "or mark the text with problem.mark"
            )
        forward = any(key.lower().startswith("value ") for _, key, _ in entries)
        values, title = parse_values(headings.get("values", "")), headings.get("title", "Problem")
        problem = Problem._typed(headings["expression"], values, forward=forward, title=title)
        return problem.mark(text)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
