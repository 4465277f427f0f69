"""Telling weights from data. Of the factors of a product, the one of highest rank is the weight."""

from collections.abc import Collection, Sequence
from typing import Any

from ...autograd.node import Node
from ...autograd.ops import Op
from ...autograd.ops.arrays import index
from ...autograd.ops.elementwise import multiply
from ...autograd.variable_names import VariableName

#: A signal is the input, or comes from an earlier sum. A named leaf has a label that starts with w,
#: and a parameter is a leaf that the model holds.
SIGNAL, CONSTANT, FROZEN, TRAINABLE, NAMED, PARAMETER = range(6)


class Ranks:
    def __init__(
        self, nodes: Sequence[Node], parameters: Collection[Node], inputs: Collection[Node]
    ) -> None:
        self.nodes, self.parameters = nodes, set(parameters)
        #: Each node's rank, and the leaf that it owes it to. An op that is missing is a signal.
        self.known: dict[Node, tuple[int, Any]] = dict.fromkeys(inputs, (SIGNAL, None))
        #: Whether the weight of some product had to be guessed.
        self.guessed = False
        self._usual_sides: dict[Op, int] = {}

    def of(self, operand: Any) -> tuple[int, Any]:
        if not isinstance(operand, Node):
            return CONSTANT, None
        if operand.op or operand in self.known:
            return self.known.get(operand, (SIGNAL, None))
        if operand in self.parameters:
            rank = PARAMETER
        elif operand.requires_grad:
            rank = NAMED if _is_named_weight(operand.label) else TRAINABLE
        else:
            rank = CONSTANT if self.parameters else FROZEN
        return self.known.setdefault(operand, (rank, operand))

    def pass_on(self, node: Any) -> None:
        """W.T is as much a weight as W is. W * mask and W[0] may be weights, or may be data."""
        ranked = [self.of(x) for x in node._history().operands if type(x) is not float]
        ranks = [rank for rank, _ in ranked]
        if ranks and SIGNAL not in ranks:
            if CONSTANT in ranks and node.size > sum(x.size for x in node.inputs):
                return  # Mostly data, as distances / length is.
            best, leaf = ranked[ranks.index(max(ranks))]
            kept = best == min(ranks) and node.op is not index
            self.known[node] = best if kept else min(best, TRAINABLE), leaf

    def weight_side(self, op: Op, factors: Sequence[Any]) -> int | None:
        """Which factor of a product is the weight, if any is."""
        ranks, leaves = zip(*map(self.of, factors), strict=True)
        best = max(ranks)
        if best < FROZEN or len(ranks) < 2:
            return None  # Such as queries times keys.
        if min(ranks) == PARAMETER and any(x.ndim for x in factors):
            return None  # A matrix of weights that is made of two others.
        if ranks.count(best) == 1 or len(ranks) > 2:
            return int(ranks.index(best))
        if leaves[0] is leaves[1]:
            return None  # w * w is a penalty.
        if op not in self._usual_sides:  # The other products decide, or else X @ W and w * x.
            pairs = (node._history().operands for node in self.nodes if node.op is op)
            votes = sum(_is_leaf(pair[-1]) - _is_leaf(pair[0]) for pair in pairs)
            self._usual_sides[op] = int(votes > 0 if votes else op is not multiply)
            self.guessed |= not votes or op is not multiply
        return self._usual_sides[op]


def _is_named_weight(label: str) -> bool:
    """The variable in weights["token"][3][0] may hold a layer's inputs as well as its weights."""
    return label[:1] in ("w", "W") and not (type(label) is VariableName and "[" in label)


def _is_leaf(operand: Any) -> bool:
    return isinstance(operand, Node) and operand.op is None
