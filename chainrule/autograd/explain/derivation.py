"""An explanation as LaTeX: the forward pass and the chain rule, as aligned equations."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._support import latex
from ..._support.notation import SMALL_ARRAY, shape_text
from ..node import Node
from ..ops.operands import Data, shape_of
from . import formulas, printing
from .rounding import Precision

if TYPE_CHECKING:
    from .edges import Edge
    from .explanation import Explanation

#: A page or a slide can break between blocks of this many rows.
BLOCK_ROWS = 6


def as_latex(explanation: "Explanation", precision: Precision) -> bytes:
    explanation = explanation.without_sum_starts()
    derivation = Derivation(explanation, precision)
    marked = {edge.convention for edge in explanation.edges}
    notes = printing.remarks(explanation, precision)
    notes += [f"{mark}: {text}." for mark, text in printing.CONVENTIONS.items() if mark in marked]
    return latex.as_file(
        [
            r"% Made by chainrule. Needs \usepackage{amsmath,amssymb,graphicx}.",
            r"\begingroup",
            latex.FIT,
            *_blocks("Forward", list(derivation.forward())),
            *_blocks("Backward", list(derivation.backward())),
            *(rf"\par\noindent {latex.text(note)}" for note in notes),
            r"\par\endgroup",
        ]
    )


def _blocks(title: str, rows: Sequence[str]) -> Iterator[str]:
    for start in range(0, len(rows), BLOCK_ROWS):
        yield rf"\par\noindent\textbf{{{title}}}\par\nopagebreak" if start == 0 else r"\par"
        yield r"\smallskip\noindent\chainrulefit{\linewidth}{$\begin{aligned}[b]"
        # The braces keep a row that starts with [ or * from being read as an option.
        yield " \\\\\n".join(f"  {{}}{row}" for row in rows[start : start + BLOCK_ROWS])
        yield r"\end{aligned}$}\par\smallskip"


class Derivation:
    def __init__(self, explanation: "Explanation", precision: Precision) -> None:
        self.explanation, self.precision = explanation, precision

    def forward(self) -> Iterator[str]:
        explanation = self.explanation
        for node in explanation.nodes:
            for position, operand in enumerate(node._history().operands):
                if isinstance(operand, np.ndarray) and operand.ndim:
                    name = latex.formula(explanation.constant_name(node, position))
                    yield f"{name} &{self._equals(operand)}"
            value, row = explanation.value(node), self._name(node) + " &"
            if node.op and not formulas.is_named_by_expression(explanation, node):
                row += "= " + self._formula(explanation.expression(node), node)
            if shape_of(value):
                yield f"{row} {self._equals(value)}"
            elif node.op is None or any(map(shape_of, node._history().seen)):
                yield f"{row} = {_number(printing.value_text(explanation, node, self.precision))}"
            else:
                positions, equation = self.precision.forward(node)
                texts = dict(zip(positions, equation.operands, strict=True))
                filled = formulas.filled_in(node, texts, explanation.name)
                yield f"{row} = {_number(f'{filled} {equation.sign} {equation.result}')}"

    def backward(self) -> Iterator[str]:
        """For each node, the edges that bring its gradient, and then their sum if there is one."""
        explanation = self.explanation
        for node in reversed(explanation.nodes):
            if (gradient := explanation.gradient(node)) is None:
                continue
            edges, name = explanation.edges_to(node), self._gradient(node)
            whole = len(edges) == explanation.uses[node] == 1 and explanation.leftover(node) is None
            yield from (self._edge(edge, whole) for edge in edges)
            if shape_of(gradient) and not whole:
                yield f"{name} &{self._equals(gradient)}"
            elif not whole:
                total = printing.gradient_sum(explanation, node, self.precision)
                yield f"{name} &= {_number(total)}"

    def _edge(self, edge: "Edge", whole: bool) -> str:
        left, sign, right = edge.rule_parts
        right = self._formula(right, edge.output)
        mark = rf" \quad\text{{({latex.text(edge.convention)})}}" if edge.convention else ""
        if not printing.is_product(edge):
            result = self._equals(edge.downstream) if whole else ""
            return (
                f"{self._formula(left, edge.output)} &{latex.formula(sign)} {right} {result}{mark}"
            )

        name = self.explanation.name
        which = left.removeprefix(formulas.derivative(name(edge.output), name(edge.input)))
        local = self._fraction(edge.output, edge.input) + rf"\text{{{latex.text(which)}}}" * bool(
            which
        )
        product = self.precision.product([edge.upstream, edge.local], edge.downstream)
        numbers = _number(
            f"{printing.product_text(product.operands)} {product.sign} {product.result}"
        )
        equals = latex.formula("=" if whole else "+=")
        chain = rf"{self._gradient(edge.output)} \cdot {local} = {numbers}"
        return f"{self._gradient(edge.input)} &{equals} {chain} & {local} &= {right}{mark}"

    def _formula(self, plain: str, node: Node) -> str:
        named = (node, *self.explanation.inputs[node])
        return latex.formula(plain, map(self.explanation.name, named))

    def _name(self, node: Node) -> str:
        return self._formula(self.explanation.name(node), node)

    def _fraction(self, of: Node, by: Node) -> str:
        top, bottom = (self._formula(formulas.tight(self.explanation.name(n)), n) for n in (of, by))
        return rf"\frac{{\partial {top}}}{{\partial {bottom}}}"

    def _gradient(self, node: Node) -> str:
        explanation = self.explanation
        if shape_of(node) or printing.gradient_name(explanation, node).startswith("∇"):
            return self._formula(formulas.nabla(explanation.name(node)), node)
        return self._fraction(explanation.output, node)

    def _equals(self, value: Data) -> str:
        """A number or a small array in full; for a large array, its shape."""
        array = np.asarray(value)
        if array.ndim == 0:
            return f"= {_number(self.precision.text(array))}"
        if array.ndim > 2 or not 0 < array.size <= SMALL_ARRAY or array.shape[-1] > 10:
            return rf"\in \mathbb{{R}}^{{{latex.formula(shape_text(array.shape))}}}"
        rows = (
            " & ".join(_number(self.precision.text(x)) for x in r) for r in np.atleast_2d(array)
        )
        return r"= \begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}"


def _number(plain: str) -> str:
    """Numbers and signs, with the few words that a sum of gradients may have among them."""
    return latex.formula(plain, [f" {printing.LEFT_OVER}", " so far", "sum of ", " edges"])
