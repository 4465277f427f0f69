"""One edge of an explained graph, and a path of such edges."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..node import Node
from ..ops import Linear
from ..ops.operands import Array, Data, has_nan, in_type_of, read_only, shape_of, written_out
from . import formulas

if TYPE_CHECKING:
    from .explanation import Explanation

MAX_JACOBIAN_SIZE = 1_000_000

KINK = "kink"
ZERO_FACTOR = "zero factor"
UNDEFINED = "0 × ∞"


@dataclass(eq=False)
class Edge:
    """One use of `input` by the op that made `output`: downstream = upstream × local."""

    output: Node
    input: Node
    #: Where `input` stands among the op's operands. In `x * x` two edges join the same nodes.
    position: int
    upstream: Data
    #: ∂output/∂input for an elementwise op. For any other it is None: see `jacobian`.
    local: Data | None
    _sent: Any = field(repr=False)
    explanation: "Explanation" = field(repr=False)

    @property
    def downstream(self) -> Data:
        """What is sent to `input`. For `x[i]` it is written out only now, as it is mostly zeros."""
        return read_only(
            in_type_of(self.output._history().seen[self.position], written_out(self._sent))
        )

    @property
    def rule(self) -> str:
        """As tables and drawings write it: ∂h/∂z = 1 − h², or for arrays ∇W = Xᵀ·∇Z."""
        return " ".join(self.rule_parts)

    @property
    def rule_parts(self) -> formulas.Rule:
        """The rule's left side, sign and right side."""
        return self.explanation._rules(self.output)[self.position]

    @property
    def formula(self) -> str:
        """The rule, but for arrays with G for the upstream gradient: ∂L/∂W = Xᵀ·G."""
        return " ".join(self.explanation._rules(self.output, "G")[self.position])

    @property
    @np.errstate(all="ignore")
    def convention(self) -> str | None:
        """Where the product alone gives no slope: "kink", "zero factor", or "0 × ∞" for a nan."""
        op: Any = self.output.op
        _, seen, output, options = self.output._history()
        careful = self.explanation._pass.careful
        if careful and not isinstance(op, Linear):
            lost = np.isnan(self.downstream)
            if lost.any() and not any(map(has_nan, (self.upstream, output))):
                return UNDEFINED
            if careful.at_tip(self.output, self.position):
                return KINK
        if op.kink and np.any(op.kink(*seen, **options)):
            return KINK
        if careful and not isinstance(op, Linear):
            plain = op.pull([self.position], self.upstream, seen, output, options)[0]
            if np.any(np.isnan(written_out(plain)) & ~lost):
                return ZERO_FACTOR
        return None

    def jacobian(self) -> Array:
        """The local Jacobian, with a row per element of the output and a column per input one."""
        op: Any = self.output.op
        _, seen, output, options = self.output._history()
        rows, columns = np.size(output), np.size(seen[self.position])
        if rows * columns > MAX_JACOBIAN_SIZE:
            raise ValueError(
                f"this Jacobian would be {rows} × {columns}, and the limit is "
                f"{MAX_JACOBIAN_SIZE:,} entries; explain a smaller input, or use cr.vjp"
            )
        matrix = np.zeros((rows, columns))
        with np.errstate(all="ignore"):
            for row in range(rows):
                unit = in_type_of(output, np.eye(1, rows, row).reshape(shape_of(output)))
                pulled = op.pull([self.position], unit, seen, output, options)
                matrix[row] = np.ravel(written_out(pulled[0]))
        return matrix

    @property
    def jacobian_formula(self) -> str | None:
        """The local Jacobian in symbols, such as diag(y) − y·yᵀ, for ops that have such a form."""
        return formulas.jacobian(self.explanation, self.output, self.position)


@dataclass(eq=False)
class Path:
    """One route from an input to the output. The products of all routes add up to the gradient."""

    nodes: list[Node]
    edges: list[Edge]
    product: float
    text: str
    #: The local gradient of each edge, and then the seed if there is one.
    factors: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.text
