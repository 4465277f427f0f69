"""`Problem`: a graph to backpropagate through by hand."""

import ast
import os
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Self, Unpack

import numpy as np

from .._support.notation import one_line
from .._support.typed_maths import plain
from ..autograd.explain.explanation import Explanation, explain
from ..autograd.node import Node
from ..autograd.ops.operands import Input
from ..expressions import parse, parse_values
from .forms import Form, read_form, read_text
from .labels import Labels, Matched
from .mark_reports import Report
from .marking import Marker
from .questions import ask, for_display
from .sheets import Look, Sheet

MOST_EDGES = 200

#: An expression and its values, in a form that can be compared.
Statement = tuple[str, frozenset[tuple[str, float]]]

#: The forms of a class all have one expression.
_parsed = lru_cache(maxsize=8)(parse)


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
        problem = cls(_parsed(expression).build(values), **options)
        problem.expression, problem.values = expression, dict(values)
        return problem

    @property
    def solution(self) -> dict[str, Any]:
        """Each question's name and right answer, in the order of the working."""
        return {q.name: q.answer for q in self._questions if q.required and not q.given}

    def worksheet(self, paper: str = "a4", **look: Unpack[Look]) -> Sheet:
        """A page with the graph and empty frames, to `.save` as PDF, SVG or PNG.

        It takes `style`, `direction`, `formulas`, `legend`, `decimals` and `fit`, as `viz.draw`
        does. With `fit="slide"` the page is a 16:9 slide.
        """
        return Sheet(self.explanation, self.title, self.forward, answers=False, paper=paper, **look)

    def key(self, paper: str = "a4", **look: Unpack[Look]) -> Sheet:
        """The worksheet, filled in."""
        return Sheet(self.explanation, self.title, self.forward, answers=True, paper=paper, **look)

    def form(self, name: str = "") -> str:
        """Text with a line for each answer, to be filled in and given to `mark` or `mark_file`."""
        lines = [f"title: {self.title}"]
        if self.expression:
            values = " ".join(f"{name}={value!r}" for name, value in self.values.items())
            lines += [f"expression: {self.expression}", f"values: {values}"]
        lines += [
            f"name: {one_line(name)}".strip(),
            "",
            "# Write each answer after its = sign, to three significant figures.",
            "# local u->x is du/dx on that edge. downstream u->x is what u sends back to x.",
            *[f"# The steps are {self._steps}"] * self._has_unnamed_steps,
        ]
        names = map(for_display, self.solution)
        return "\n".join([*lines, *(f"{name.replace('→', '->')} = " for name in names), ""])

    def mark(self, answers: Mapping[Any, Any] | str) -> Report:
        """Mark answers with follow-through, so that one slip costs one mark.

        `answers` maps names such as "local u->x", "u->x" and "dy/dx" (or nodes, for their
        gradients) to numbers, arrays or text. It may also be lines of `name = answer`; there,
        a line that is not an answer goes to the report's `notes`.
        """
        if isinstance(answers, str):
            form = read_form(answers)
            if form.headings.get("expression") and stated_problem(form) != self._statement:
                expression, values = form.headings["expression"], form.headings.get("values")
                raise ValueError(f"these answers are to another problem: {expression} at {values}")
            return self._mark_form(form)
        if not hasattr(answers, "items"):
            raise TypeError(
                f"answers must be a dict like problem.solution, or text; got {answers!r:.60}"
            )
        return self._report(self.title, self._labels.match(answers))

    def _mark_form(self, form: Form, withheld: str = "") -> Report:
        name = form.headings.get("name")
        title = f"{self.title}, {one_line(name)}" if name else self.title
        return self._report(title, self._labels.match_lines(form.entries), withheld)

    def _report(self, title: str, matched: Matched, withheld: str = "") -> Report:
        marker = Marker(self._questions, matched.answers, withheld)
        return Report(title, list(marker.marks.values()), matched.notes, marker.withheld)

    @property
    def _has_unnamed_steps(self) -> bool:
        """Whether the questions use names, such as u for w*x, that the expression does not give."""
        return bool(self.expression) and any(x.op and not x.label for x in self.explanation.nodes)

    @property
    def _steps(self) -> str:
        """Each op of a typed problem with its name, in keyboard characters."""
        if not self._has_unnamed_steps:
            return self.expression
        steps = (plain(self.explanation.definition(x)) for x in self.explanation.nodes if x.op)
        return "; ".join(steps).replace("σ(", "sigmoid(")

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self._questions, self.explanation)

    @cached_property
    def _statement(self) -> Statement | None:
        return statement(self.expression, self.values) if self.expression else None

    def __repr__(self) -> str:
        steps = (self.explanation.definition(node) for node in self.explanation.nodes if node.op)
        values = ", ".join(f"{one_line(name)} = {value:g}" for name, value in self.values.items())
        return f"{self.title}: {'; '.join(steps)}" + f", at {values}" * bool(values)

    def _repr_html_(self) -> str:
        return self.worksheet().drawing._repr_html_()


def statement(expression: str, values: Mapping[str, float]) -> Statement:
    """The same for any two spellings of one problem."""
    return _trees(expression), frozenset(values.items())


@lru_cache(maxsize=8)
def _trees(expression: str) -> str:
    return "; ".join(f"{name} = {ast.dump(tree)}" for name, tree in _parsed(expression).steps)


def stated_problem(form: Form) -> Statement:
    return statement(*_heading(form))


def _heading(form: Form) -> tuple[str, dict[str, float]]:
    if not form.headings.get("expression"):
        raise ValueError("its 'expression:' and 'values:' lines are missing; put them back")
    return form.headings["expression"], parse_values(form.headings.get("values", ""))


def problem_of(form: Form) -> Problem:
    """The problem that is stated at the top of a form."""
    expression, values = _heading(form)
    labels = [" ".join(entry.label.lower().split()) for entry in form.entries]
    given = {f"value {name}".lower() for name in values}
    forward = any(re.fullmatch(r"value \w+", x) and x not in given for x in labels)
    title = form.headings.get("title") or "Problem"
    return Problem._typed(expression, values, forward=forward, title=title)


def mark_file(path: str | os.PathLike[str]) -> Report:
    """Mark a filled-in form, against the problem that is stated at the top of it."""
    try:
        form = read_form(read_text(path))
        return problem_of(form)._mark_form(form)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
