"""Build your own engine."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...autograd.value import Value
from ...exercises import Problem, mark_engine
from ...exercises.mistakes import ADVICE
from ..student_answer import Answer, Blank, Wrong, require


def _worksheet(problem: Answer, boxes: Answer) -> str:
    written = boxes.instance_of(dict, "a dict with a number for each box")
    filled = {name: number for name, number in written.items() if number is not ...}
    if written and not filled:
        raise Blank(f"Replace each `...` in `{boxes.name}` with a number, and run the cell again.")
    report = problem.instance_of(Problem, "the problem").mark(filled)
    score = f"{report.score} of {report.out_of} marks."

    def key(name: str) -> str:
        return f"`{name.replace('→', '->')}`"

    if slip := report.first_slip:
        advice = ADVICE[slip.mistake] if slip.mistake else "work it out again from the boxes before"
        raise Wrong(f"{score} The first slip is in {key(slip.name)}: {advice}.")
    for mark in report.marks:
        require(mark.status != "unreadable", f"{score} {key(mark.name)}: {mark.message}")
    if left := ", ".join(key(mark.name) for mark in report.unanswered):
        raise Blank(f"{score} No slip so far. Still empty: {left}.")
    require(report.score == report.out_of, f"{score} Work through the boxes again, in order.")
    return f"{score} Every box is right."


def exercise_1(problem: Answer, boxes: Answer) -> str:
    return _worksheet(problem, boxes)


def _passes_the_marker(engine: Any) -> None:
    for problem, fault in mark_engine(engine).failures[:1]:
        raise Wrong(f"{problem}\n{fault}")


def exercise_2(Complete: Answer) -> str:
    engine = Complete.instance_of(type, "a class")
    methods: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
        "__truediv__": (lambda a, b: a / b, "a/b is a·b⁻¹. Both inputs need an edge."),
        "__pow__": (lambda a, b: a**3, "The slope of xⁿ is n·xⁿ⁻¹."),
        "log": (lambda a, b: a.log(), "The slope of log x comes from x, and not from the result."),
        "sigmoid": (lambda a, b: a.sigmoid(), "For y = 1/(1 + exp(−x)), the slope is y·(1 − y)."),
    }
    for method, (use, hint) in methods.items():
        theirs, ours = (engine(2.5), engine(4.0)), (Value(2.5), Value(4.0))
        result, right = Answer(method, use(*theirs)), use(*ours)
        node: Any = result.instance_of(engine, "a new `Complete`")
        require(math.isclose(node.data, right.data), f"`{method}` gives the wrong value.")
        node.backward()
        right.backward()
        for their, our in zip(theirs, ours, strict=True):
            slip = f"`{method}` gives a wrong local gradient. {hint}"
            require(math.isclose(their.grad, our.grad or 0.0), slip)
    _passes_the_marker(engine)
    return "Four more operations, and `backward` did not change."


def exercise_3(Forgetful: Answer, trap: Answer) -> str:
    def gradients(engine: Any) -> list[float]:
        a, b = engine(2.0), engine(5.0)
        trap(a, b).instance_of(engine, "computed from a and b").backward()
        return [a.grad or 0.0, b.grad or 0.0]

    require(
        not all(map(math.isclose, gradients(Forgetful.value), gradients(Value))),
        "`Forgetful` gets that one right. When does a node receive more than one gradient?",
    )
    return "`=` keeps only the last gradient to arrive, so it fails where a node is used twice."


def exercise_4(after_two: Answer, Repeatable: Answer) -> str:
    after_two.equals(
        45,
        "Follow u = 3x through both passes. What is `u.grad` when the second pass leaves it?",
        (15, "`+=` adds to what the first pass left."),
        (30, "That is what it should be. But the inner node u = 3x also kept its old gradient."),
    )
    engine = Repeatable.instance_of(type, "a class")
    x = engine(2.0)
    y = x * engine(3.0) * engine(5.0)
    y.backward()
    y.backward()
    Answer("Repeatable", x.grad).equals(
        30,
        "Each pass should add the same gradient to x.",
        (45, "It still gives 45. Before a pass, clear the gradients of the inner nodes."),
        (15, "You cleared the leaves too. They have no `edges`, and should go on adding up."),
        (0, "Clear the gradients before you set the output's to 1."),
    )
    _passes_the_marker(engine)
    return "Inner nodes start each pass from 0, and leaves add up, as in chainrule."


class _Node:
    """A node like the notebook's. It stops a walk that would never end."""

    def __init__(self, *inputs: "_Node") -> None:
        self.inputs, self.visits = inputs, 0

    @property
    def edges(self) -> list[tuple["_Node", float]]:
        self.visits += 1
        require(self.visits < 100, "You visit one node again and again. Remember where you were.")
        return [(source, 1.0) for source in self.inputs]


def _is_ordered(in_order: Answer, nodes: Sequence[_Node]) -> None:
    try:
        listed = list(in_order(nodes[-1]).value)
    except RecursionError:
        raise Wrong("It overflows the stack on a long chain. Keep a list of your own.") from None
    places = {node: place for place, node in enumerate(listed)}
    require(set(places) == set(nodes), "List every node of the graph, the output included.")
    require(len(listed) == len(nodes), "A node that is used twice must still be listed only once.")
    require(listed[0] is not nodes[-1], "The output comes first. It should come last.")
    require(
        all(places[source] < places[node] for node in nodes for source in node.inputs),
        "A node comes before one of its inputs. List it only when all of them are listed.",
    )


def exercise_5(in_order: Answer) -> str:
    for direction in (1, -1):  # Whichever input is taken first, the shared node must wait.
        a = _Node()
        u = _Node(a)
        v = _Node(_Node(u))
        _is_ordered(in_order, [a, u, *v.inputs, v, _Node(*(u, v)[::direction])])
    chain = [_Node()]
    for _ in range(5000):
        chain.append(_Node(chain[-1], chain[-1]))
    _is_ordered(in_order, chain)
    return "It orders a chain of 5,000 nodes, each of which is used twice."


def exercise_6(harder: Answer, harder_boxes: Answer) -> str:
    return _worksheet(harder, harder_boxes)
