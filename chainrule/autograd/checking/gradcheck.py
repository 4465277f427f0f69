"""`gradcheck`: the whole function against finite differences, and each of its ops alone.

Both are needed. Only the first sees a path that `.data` has cut out of the graph, and
only the second can name a wrong rule, or test one whose effect is lost in rounding.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._support.notation import number, summary
from ..explain.edges import KINK, ZERO_FACTOR
from ..graph import ancestors
from ..modes import switch
from ..node import Node
from ..ops.operands import Array
from .audit import Audit, Fault, dependents
from .comparison import Comparison, Function, Outcome, Verdict, gradient_of, pull, random_weights
from .flat_vectors import flatten, locate
from .gradient_report import Convention, GradientError, Report, call_text, slopes_text, subscripted
from .subject import Subject

#: By order: how many outputs are compared one by one, and how many inputs in forward mode.
DETAIL = {1: 64, 2: 8}
#: How far to move off a kink, as a fraction of the input's size.
KINK_OFFSET = 1e-3


def gradcheck(
    f: Callable[..., object],
    *args: object,
    order: int = 2,
    forward: bool = True,
    elements: int = 1000,
) -> Report:
    """Check the derivatives of `f` at `args`. Return a report, or raise `GradientError`.

    Args:
        f: A function of `args`. If it or an argument is a Module, its parameters are checked too.
        *args: Numbers, arrays and nodes. All are differentiated, in float64, so let `f` close over
            labels and other constants.
        order: 1 leaves out second derivatives.
        forward: False leaves out forward mode.
        elements: How many numbers are moved one by one. All of them are also moved together.

    >>> cr.gradcheck(lambda x: cr.relu(x) + x * x, 0.0).kinks
    [Convention(kind='kink', op='relu', where='relu(0)')]
    """
    if order not in (1, 2) or elements < 1:
        raise ValueError(f"expected order 1 or 2 and elements ≥ 1, got {order!r} and {elements!r}")
    subject = Subject(f, args)
    if not subject.names:
        raise TypeError(
            "gradcheck got nothing to differentiate; pass numbers, arrays, nodes or a Module after "
            "the function, as in gradcheck(f, 3.0) or gradcheck(lambda m: loss(m(x), y), model)"
        )
    size = subject.point.size
    checks = ["reverse mode", *["forward mode"] * forward, *["second order"] * (order == 2)]
    report = Report(subject.names, size, min(size, elements), checks)
    with subject.restoring_modules(), switch(recording=True, lines=None), np.errstate(all="ignore"):
        _require_repeatable(subject, 4)
        try:
            first = Check(subject, report, forward)
            first.run(elements)
            if order == 2:
                Check(subject, report, forward, first).run(min(elements, DETAIL[2]))
        except GradientError:
            _require_repeatable(subject, 20)  # A few random choices can repeat by luck.
            raise
    return report


def _require_repeatable(subject: Subject, calls: int) -> None:
    first, *others = subject.repeated(calls)
    for again in others:
        if not np.array_equal(first, again, equal_nan=True):
            raise GradientError(
                "gradcheck cannot decide: the function is not deterministic. The same inputs gave "
                f"{summary(first.squeeze(), 7)} and then {summary(again.squeeze(), 7)}. Switch "
                "dropout off with model.eval(), or seed the random numbers inside the function.",
                undecided=True,
            ) from None


class Check:
    """The first derivatives of the subject; or, given that check as `first`, of its gradient."""

    def __init__(
        self, subject: Subject, report: Report, forward: bool, first: "Check | None" = None
    ) -> None:
        self.subject, self.report, self.first = subject, report, first
        self.order = 2 if first else 1
        self.function: Function = gradient_of(subject) if first else subject
        try:
            self.whole = Comparison(self.function, subject.point, forward, DETAIL[self.order])
        except (TypeError, ValueError, AttributeError):
            if first and (fault := first.audit.second_order_fault()):
                raise self._rule_failed(fault) from fault.cause
            raise
        self.audit: Audit = Audit(self.whole.variables, self.whole.outputs, forward)

    def run(self, elements: int) -> None:
        fault = self.audit.fault
        if fault and fault.cause:
            raise self._rule_failed(fault) from fault.cause
        if not self.whole.finite.all():
            what = "gradient" if self.first else "function's value"
            found = number(self.whole.result[self.whole.finite.argmin()])
            raise self._undecided(f"the {what} is {found} here. cr.detect_anomaly() finds the op.")
        conventions = self._conventions()
        unconfirmed = []
        for outcome in self.whole.outcomes(elements):
            single = outcome.elements.size == 1
            at_convention = bool(conventions or self.report.conventions)
            in_doubt = outcome.verdict not in (Verdict.AGREES, Verdict.FLAT)
            if not fault and (outcome.verdict is Verdict.KINK or (at_convention and in_doubt)):
                outcome = self._on_either_side(outcome)
            if outcome.verdict is Verdict.WRONG and (fault or np.isfinite(outcome.analytic)):
                raise self._wrong_slope(outcome)
            if outcome.verdict is Verdict.KINK:
                if single and not conventions and not self.report.conventions:
                    where = self._at(outcome) + ", in the gradient" * (self.order == 2)
                    self.report.conventions.append(Convention(KINK, None, where))
            elif outcome.verdict is not Verdict.AGREES:
                unconfirmed += [outcome] * single
            elif single and not self.first and abs(outcome.numeric) > 500 * outcome.error:
                difference = abs(outcome.analytic / outcome.numeric - 1)
                self.report.worst = max(self.report.worst, difference)
        if fault:
            raise self._wrong_slope(self.whole.probe(np.array([self._element_behind(fault)])))
        if not self.first:
            self.report.conventions += conventions
            self._require_a_graph()
        if unconfirmed:
            self._confirm_by_ops(unconfirmed)

    def _conventions(self) -> list[Convention]:
        """One for each kind and op: those that the table declares, and kinks that were measured."""
        found = {(KINK, str(op)): where for op, where in self.audit.kinks.items()}
        for edge in self.whole.edges:
            node = edge.output
            kind = edge.convention if edge.position in self.audit.nodes.get(node, ()) else None
            if kind in (KINK, ZERO_FACTOR):
                found.setdefault((kind, str(node.op)), call_text(node.op, node._history().seen))
        return [
            Convention(kind, op, where)
            for (kind, op), where in found.items()
            if kind == ZERO_FACTOR or (ZERO_FACTOR, op) not in found
        ]

    def _on_either_side(self, outcome: Outcome) -> Outcome:
        """A convention applies only at the point itself, so check the points beside it."""
        step = KINK_OFFSET * self.whole.direction(outcome.elements)
        sides = []
        for point in (self.whole.point + step, self.whole.point - step):
            try:
                beside = Comparison(self.function, point, self.whole.forward, 0)
            except (ArithmeticError, ValueError):  # That side is outside the function's domain.
                continue
            if beside.finite.all():
                sides.append(beside.probe(outcome.elements))
        verdicts = {side.verdict for side in sides}
        if Verdict.WRONG in verdicts:
            wrong = next(side for side in sides if side.verdict is Verdict.WRONG)
            return outcome if outcome.verdict is Verdict.WRONG else wrong
        # A convention must give a usable gradient, but that gradient may have any slope.
        usable = np.isfinite(outcome.analytic) or (self.first and self.report.conventions)
        accepted = usable and verdicts - {Verdict.UNRESOLVED, Verdict.UNSTABLE}
        consistent = outcome.verdict in (Verdict.KINK, Verdict.UNRESOLVED)
        doubt = Verdict.UNRESOLVED if consistent else Verdict.UNSTABLE
        return outcome._replace(verdict=Verdict.KINK if accepted else doubt)

    def _require_a_graph(self) -> None:
        variables = set(self.whole.variables)
        returned = any(isinstance(item, Node) and item in variables for item in self.whole.outputs)
        if not self.audit.nodes and not returned:
            raise self._undecided(
                "the result is not computed from any of the arguments, so there is nothing to "
                "check. Use the function's own arguments, and not nodes from outside it."
            )

    def _confirm_by_ops(self, unconfirmed: list[Outcome]) -> None:
        """If each op is right and the graph is the whole function, the chain rule does the rest."""
        unresolved = [outcome for outcome in unconfirmed if outcome.verdict is not Verdict.FLAT]
        unstable = [outcome for outcome in unresolved if outcome.verdict is Verdict.UNSTABLE]
        not_finite = [outcome for outcome in unresolved if not np.isfinite(outcome.analytic)]
        if not_finite:
            reason = "No wrong rule was found, but some op's slope is not finite here."
        elif unstable:
            reason = "The gradient is a difference of far larger numbers, and is lost in rounding."
        elif unresolved and self.audit.unresolved:
            reason = f"Nor can they resolve {next(iter(self.audit.unresolved.values()))} alone."
        elif self._constants_move(np.concatenate([outcome.elements for outcome in unconfirmed])):
            reason = "Part of the function is computed outside the graph, with .data or detach."
        else:
            if not self.first:
                self.report.confirmed_by_ops = [
                    self.subject.name(x.elements[0]) for x in unresolved
                ]
            return
        outcome = (not_finite or unstable or unresolved or unconfirmed)[0]
        text = f"{self._finding(outcome)}\n{reason} Try a point that is less extreme."
        raise self._undecided(text, **self._facts(outcome))

    def _constants_move(self, elements: Array) -> bool:
        """Whether numbers that the graph treats as constants change with the inputs.

        A mask may flip once as we leave a kink, so they must change on both of two steps.
        """

        def constants(steps: int) -> Array:
            step = 0.01 * KINK_OFFSET * self.whole.direction(elements, closely=True)
            nodes = dependents(*self.function(self.whole.point + steps * step))
            operands = ((nodes[node], enumerate(node._history().seen)) for node in nodes)
            return flatten([x for moving, seen in operands for i, x in seen if i not in moving])

        here, near, far = map(constants, range(3))
        if not here.shape == near.shape == far.shape:
            return near.shape != far.shape
        return bool(((abs(here - near) > 0) & (abs(near - far) > 0)).any())

    def _element_behind(self, fault: Fault) -> int:
        """The element that matters most to the faulty op."""
        operands = fault.node._history().operands
        moving = [operands[position] for position in self.audit.nodes[fault.node]]
        weights = random_weights(flatten(moving).size, seed=0)
        return int(abs(flatten(pull(self.whole.variables, moving, weights, False))).argmax())

    # The messages.

    def _at(self, outcome: Outcome) -> str:
        position = outcome.elements[0]
        place = f"{self.subject.name(position)} = {number(self.whole.point[position], 7)}"
        others = outcome.elements.size - 1
        return place + (f", moved together with {others:,} more elements" if others else "")

    def _finding(self, outcome: Outcome) -> str:
        outputs = self.whole.outputs
        if outcome.output is None:
            of = "a weighted sum of the " + ("gradient" if self.first else "outputs")
        elif self.first:
            of = f"the gradient for {self.subject.name(outcome.output)}"
        else:
            item, element = locate(outcome.output, outputs)
            of = subscripted("the output" if len(outputs) == 1 else f"output {item}", element)
        numbers = slopes_text(f"{outcome.mode} mode", *outcome[-3:])
        return f"at {self._at(outcome)}, for the slope of {of}, {numbers}"

    def _facts(self, outcome: Outcome) -> dict[str, Any]:
        name, element = self.subject.place(outcome.elements[0])
        numbers = {"analytic": outcome.analytic, "numeric": outcome.numeric}
        return {"input": name, "element": element, "mode": outcome.mode, **numbers}

    def _wrong_slope(self, outcome: Outcome) -> GradientError:
        fault = self.audit.fault or (self.first and self.first.audit.second_order_fault())
        text = self._finding(outcome)
        if outcome.verdict is not Verdict.WRONG:
            text += " That hides the fault, but checking each op alone shows it."
        cause = (
            fault.text
            if fault
            else "Each op's own rule is right, so look for a part of the function that is "
            "computed outside the graph: with .data, .item(), detach() or no_grad()."
        )
        return GradientError(
            f"wrong {'second derivative' if self.first else 'gradient'}: {text}\n{cause}",
            op=str(fault.node.op) if fault else None,
            order=self.order,
            **self._facts(outcome),
        )

    def _rule_failed(self, fault: Fault) -> GradientError:
        advice = ""
        if not isinstance(fault.cause, ValueError):
            advice = (
                "\nForward mode and second derivatives hand nodes to the rules: write them with "
                "operators and cr or np functions, or pass order=1, forward=False."
            )
        reached = set(ancestors([fault.node]))
        variables = zip(self.subject.names, (self.first or self).whole.variables, strict=True)
        name = next(name for name, variable in variables if variable in reached)
        message = f"no derivative for {name}. {fault.text}{advice}"
        return GradientError(message, input=name, op=str(fault.node.op), order=self.order)

    def _undecided(self, text: str, **facts: Any) -> GradientError:
        if self.first:
            text += " First derivatives agree; order=1 checks those alone."
        what = " on second derivatives" if self.first else ""
        message = f"gradcheck cannot decide{what}: {text}"
        return GradientError(message, undecided=True, order=self.order, **facts)
