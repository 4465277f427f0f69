"""A backward pass as a list of questions, each with the rule that gives it from earlier ones.

Marking runs those rules on a student's own answers. They come from the op table.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._support.notation import isolated, without_marks
from ..autograd.explain.edges import Edge
from ..autograd.explain.explanation import Explanation
from ..autograd.node import Node
from ..autograd.ops import Elementwise
from ..autograd.ops.kinds import chain
from ..autograd.ops.operands import written_out

Rule = Callable[..., Any]


@dataclass(eq=False)
class Question:
    #: "value", "local", "downstream" or "gradient".
    kind: str
    #: The name of its node, such as "x", or of its edge, such as "u→x".
    place: str
    answer: Any
    #: The node whose value or gradient it is. For an edge, the node that sends the gradient.
    node: Node
    edge: Edge | None = None
    rule: Rule | None = None
    inputs: Sequence["Question"] = field(default=(), repr=False)
    #: Whether the answer is printed on the sheet, and whether leaving it out costs a mark.
    given: bool = False
    required: bool = True

    @property
    def name(self) -> str:
        return without_marks(f"{self.kind} {self.place}")


def for_display(name: str) -> str:
    """A question's name with each node isolated, so that Hebrew labels do not turn the arrow."""
    kind, _, place = name.partition(" ")
    return f"{kind} {'→'.join(map(isolated, place.split('→')))}"


def operands(node: Node, values: Sequence[Any]) -> list[Any]:
    """The op's operands, with `values` in place of its input nodes."""
    remaining = iter(values)
    return [next(remaining) if isinstance(x, Node) else x for x in node._history().operands]


def _value_rule(node: Any) -> Rule:
    return lambda *values: node.op.evaluate(operands(node, values), node._history().options)


def local_rule(edge: Edge) -> Rule:
    op: Any = edge.output.op
    taught = op if op.each else op.as_taught()  # Students get tanh's slope from its output.
    return lambda output, *values: (
        1.0 * taught.locals([edge.position], operands(edge.output, values), output)[0]
    )


def _array_rule(edge: Edge) -> Rule:
    op: Any = edge.output.op

    def rule(upstream: Any, output: Any, *values: Any) -> Any:
        if isinstance(op, Elementwise) and np.shape(upstream) != np.shape(output):
            return upstream * local_rule(edge)(output, *values)  # After a slip in the shape.
        seen, options = operands(edge.output, values), edge.output._history().options
        return written_out(op.pull([edge.position], upstream, seen, output, options)[0])

    return rule


def ask(explanation: Explanation, forward: bool) -> list[Question]:
    """Every number of both passes, in the order that a student finds them."""
    name, output = explanation.name, explanation.output
    scalar = not any(np.ndim(explanation.value(node)) for node in explanation.nodes)

    values: dict[Node, Question] = {}
    for node in explanation.nodes:
        inputs, given = [values[source] for source in node.inputs], not (forward and node.op)
        answer, rule = explanation.value(node), _value_rule(node)
        values[node] = Question("value", name(node), answer, node, None, rule, inputs, given)
    questions = list(values.values())

    arriving: dict[Node, list[Question]] = {node: [] for node in explanation.nodes}
    for node in reversed(explanation.nodes):
        if (answer := explanation.gradient(node)) is None:
            continue
        terms = arriving[node]
        gradient = Question(
            "gradient", name(node), answer, node, terms[0].edge if len(terms) == 1 else None,
            lambda *terms: sum(terms), terms, given=node is output,
            required=scalar or node.op is None or bool(node.label),
        )  # fmt: skip
        questions.append(gradient)

        seen, uses = [values[node], *values[node].inputs], Counter[Node]()
        for edge in explanation.edges_from(node):
            uses[edge.input] += 1
            place = f"{name(node)}→{name(edge.input)}"
            place += f"#{uses[edge.input]}" * (Counter(node.inputs)[edge.input] > 1)
            rule, inputs = _array_rule(edge), [gradient, *seen]
            if edge.local is not None and not np.ndim(edge.upstream):
                local = Question("local", place, edge.local, node, edge, local_rule(edge), seen)
                local.required = scalar
                questions.append(local)
                rule, inputs = chain, [gradient, local]
            sent = Question("downstream", place, edge.downstream, node, edge, rule, inputs)
            sent.required = scalar
            questions.append(sent)
            arriving[edge.input].append(sent)
    return questions
