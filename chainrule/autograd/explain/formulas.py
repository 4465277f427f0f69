"""The formulas of an explanation: a node's op and its rules, run on the names of its inputs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..node import Node
from ..ops import Elementwise
from ..ops.operands import shape_of, written_out
from .symbols import ATOM, Symbol, text_of, write

if TYPE_CHECKING:
    from .explanation import Explanation

#: In a rule for arrays, the upstream gradient.
UPSTREAM = "G"


def _symbols(explanation: "Explanation", node: Node) -> tuple[list[Any], Symbol]:
    operands, seen, output, _ = node._history()
    symbols: list[Any] = []
    for position, (operand, value) in enumerate(zip(operands, seen, strict=True)):
        if isinstance(operand, Node):
            symbols.append(Symbol.named(explanation.name(operand), value))
        elif shape_of(value):
            symbols.append(Symbol(explanation.constant_name(node, position), value))
        else:
            symbols.append(float(value))
    return symbols, Symbol.named(explanation.name(node), output)


def _derivative(explanation: "Explanation", of: Node, by: Node) -> str:
    return "/".join(f"∂{text_of(Symbol.named(explanation.name(n), None), ATOM)}" for n in (of, by))


def expression(explanation: "Explanation", node: Node) -> str:
    if node.op is None:
        return ""
    return write(node.op, _symbols(explanation, node)[0], node._history().options)[0]


@np.errstate(all="ignore")
def rules(explanation: "Explanation", node: Node, positions: Sequence[int]) -> dict[int, str]:
    """For single numbers, each local gradient. For arrays, each whole downstream gradient."""
    assert node.op is not None
    op = node.op.as_taught()
    operands, _, _, options = node._history()
    inputs, output = _symbols(explanation, node)
    scalar = isinstance(op, Elementwise) and output.shape == ()
    try:
        if isinstance(op, Elementwise) and scalar:
            texts = list(map(text_of, op.locals(positions, inputs, output)))
        else:
            upstream = Symbol(UPSTREAM, explanation.gradient(node))
            pulled = op.pull(positions, upstream, inputs, output, options)
            texts = [text_of(written_out(gradient)) for gradient in pulled]
    except (TypeError, AttributeError):
        # A user's rule that branches or calls `math` works on numbers, but cannot be written out.
        arguments = ", ".join(map(text_of, inputs))
        texts = [f"{op.name}′({arguments})" if scalar else f"vjp of {op.name}"] * len(positions)
    written = {}
    for position, text in zip(positions, texts, strict=True):
        source = operands[position]
        # An array rule gives a whole gradient, but where the input fans out it is only one part.
        sign = "=" if scalar or explanation.uses[source] == 1 else "+="
        derivative = _derivative(explanation, node if scalar else explanation.output, source)
        written[position] = f"{derivative} {sign} {text}"
    return written


def jacobian(explanation: "Explanation", node: Node, position: int) -> str | None:
    op: Any = node.op
    inputs, output = _symbols(explanation, node)
    if op.jacobian and output.ndim == 1:
        text = text_of(op.jacobian(*inputs, output))
    elif isinstance(op, Elementwise) and shape_of(inputs[position]) == output.shape:
        text = text_of(op.as_taught().locals([position], inputs, output)[0])
        text = f"diag({text})" if output.shape else text
    else:
        return None
    return f"{_derivative(explanation, node, node._history().operands[position])} = {text}"
