"""The formulas of an explanation: a node's op and its rules, run on the names of its inputs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._support.notation import without_marks
from ..node import Node
from ..ops import Elementwise
from ..ops.operands import shape_of, written_out
from .symbols import ATOM, LOOSE, PRODUCT, SUM, Symbol, number_precedence, text_of, write

if TYPE_CHECKING:
    from .explanation import Explanation

#: What an operand is called, where an op takes one node twice. For any other op it is a "use".
OPERAND_NOUNS = {"multiply": "factor", "matmul": "factor", "add": "term", "subtract": "term"}


class Rule(NamedTuple):
    """An edge's formula in its parts, such as ∂h/∂z, = and 1 − h²."""

    left: str
    sign: str
    right: str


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


def tight(name: str) -> str:
    """The name, in brackets if a sign in front of it would apply to only a part of it."""
    return text_of(Symbol.named(name, None), ATOM)


def derivative(of: str, by: str) -> str:
    return f"∂{tight(of)}/∂{tight(by)}"


def nabla(name: str) -> str:
    return f"∇{tight(name)}"


def repeated_operands(explanation: "Explanation", node: Node) -> dict[int, str]:
    """Where an op takes one node twice, as x·x does, which is which: " (1st factor)"."""
    assert node.op is not None
    noun = OPERAND_NOUNS.get(node.op.name, "use")
    totals, counts, marks = Counter(explanation.inputs[node]), Counter[Node](), {}
    for position, source in explanation._sources(node).items():
        if totals[source] > 1:
            counts[source] += 1
            marks[position] = f" ({_ordinal(counts[source])} {noun})"
    return marks


def _ordinal(count: int) -> str:
    endings = {} if count % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{count}{endings.get(count % 10, 'th')}"


def _local_name(explanation: "Explanation", node: Node, source: Node, mark: str) -> str:
    """∂node/∂source along one edge, marked wherever it could be read as the sum over all edges."""
    if not mark and node is explanation.output and explanation.uses[source] > 1:
        mark = " (direct)"
    return derivative(explanation.name(node), explanation.name(source)) + mark


def expression(explanation: "Explanation", node: Node) -> str:
    if node.op is None:
        return ""
    return write(node.op, _symbols(explanation, node)[0], node._history().options)[0]


def filled_in(node: Node, texts: Mapping[int, str], name: Callable[[Node], str]) -> str:
    """The node's expression, with these texts in place of the operands at their positions."""
    operands, seen, _, options = node._history()
    symbols: list[Any] = list(seen)
    for position, (operand, value) in enumerate(zip(operands, seen, strict=True)):
        if text := texts.get(position):
            symbols[position] = Symbol(text, value, number_precedence(text))
        elif isinstance(operand, Node):
            symbols[position] = Symbol.named(name(operand), value)
    assert node.op is not None
    return write(node.op, symbols, options)[0]


def is_named_by_expression(explanation: "Explanation", node: Node) -> bool:
    """Whether the label already says how the node was made, as "x1*w1" does."""
    if node.op is None or not node.label:
        return False
    symbols, options = _symbols(explanation, node)[0], node._history().options
    for symbol in symbols:  # A label has only the brackets that arithmetic needs.
        if isinstance(symbol, Symbol) and symbol.precedence == LOOSE:
            symbol.precedence = SUM if re.search("[-−+]", symbol.text) else PRODUCT
    texts = list(map(text_of, symbols))
    spellings = [
        expression(explanation, node),
        write(node.op, symbols, options)[0],
        f"{node.op.name}({','.join(texts)})",
    ]
    if node.op.name == "multiply":  # We write x·2 as 2x.
        spellings.append("·".join(text_of(symbol, PRODUCT) for symbol in symbols))
    return _as_typed(node.label) in map(_as_typed, spellings)


def _as_typed(text: str) -> str:
    """One spelling for x**2, x^2 and x², and one for 2*x, 2·x and 2x."""
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", without_marks(text).replace("**", "^"))
    text = unicodedata.normalize("NFKC", text.replace("ᵀ", ".T")).replace("−", "-")
    return re.sub("[ *·×@⊙]", "", text)


@np.errstate(all="ignore")
def rules(
    explanation: "Explanation", node: Node, positions: Sequence[int], upstream_name: str = ""
) -> dict[int, Rule]:
    """For single numbers, each local gradient. For arrays, each whole downstream gradient."""
    assert node.op is not None
    op, name = node.op.as_taught(), explanation.name
    options = node._history().options
    inputs, output = _symbols(explanation, node)
    scalar = isinstance(op, Elementwise) and output.shape == ()
    try:
        if isinstance(op, Elementwise) and scalar:
            texts = list(map(text_of, op.locals(positions, inputs, output)))
        else:
            upstream = Symbol(upstream_name or nabla(name(node)), explanation.gradient(node))
            pulled = op.pull(positions, upstream, inputs, output, options)
            texts = [text_of(written_out(gradient)) for gradient in pulled]
    except (TypeError, AttributeError):
        # A user's rule that branches or calls `math` works on numbers, but cannot be written out.
        arguments = ", ".join(map(text_of, inputs))
        texts = [f"{op.name}′({arguments})" if scalar else f"vjp of {op.name}"] * len(positions)
    sources, marks, written = explanation._sources(node), repeated_operands(explanation, node), {}
    for position, text in zip(positions, texts, strict=True):
        source, mark = sources[position], marks.get(position, "")
        if scalar:
            written[position] = Rule(_local_name(explanation, node, source, mark), "=", text)
        else:
            # An array rule gives a whole gradient, unless something else adds to it.
            whole = explanation.uses[source] == 1 and explanation.leftover(source) is None
            total = derivative(name(explanation.output), name(source))
            left = total if upstream_name else nabla(name(source)) + mark
            written[position] = Rule(left, "=" if whole else "+=", text)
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
    mark = repeated_operands(explanation, node).get(position, "")
    return f"{_local_name(explanation, node, explanation._sources(node)[position], mark)} = {text}"
