"""How much of a graph the inspector holds, and what it says of the rest."""

from collections import Counter
from itertools import chain

from .....autograd.explain.explanation import Explanation
from .....autograd.node import Node
from .....autograd.ops import Elementwise
from .....autograd.ops.operands import shape_of
from ...collapse.survey import Survey
from ...text import counted

MOST_NODES = 150_000
MOST_EDGES = 600_000
#: An edge between arrays takes about as long to pack as this many between single numbers.
ARRAY_EDGE = 40
#: The entries of all arrays: values, gradients, and local gradients that are no other array.
MOST_ENTRIES = 4_000_000
#: For ops whose terms are found by running their rules: the entries that those runs may touch.
MOST_WORK = 400_000_000


def is_scalar_op(node: Node) -> bool:
    return isinstance(node.op, Elementwise) and not shape_of(node)


class Held:
    """The nodes that the page holds. Of too many, it takes the leaves and the last operations."""

    def __init__(self, explanation: Explanation, survey: Survey) -> None:
        self.explanation, self.survey = explanation, survey
        leaves = [node for node in explanation.nodes if node.op is None]
        self.weights = set(filter(survey.is_parameter, leaves))
        leaves.sort(key=lambda leaf: leaf not in self.weights)
        kept = {explanation.output, *leaves[: MOST_NODES // 2]}
        #: The nodes that are held with their operands. The others are where the page's graph ends.
        self.opened: set[Node] = set()
        edges = 0
        for node in reversed(explanation.nodes):
            if node.op is None:
                continue
            edges += len(node._history().operands) * (1 if is_scalar_op(node) else ARRAY_EDGE)
            new = set(explanation.inputs[node]) - kept
            if edges > MOST_EDGES or len(kept) + len(new) > MOST_NODES:
                break
            kept |= new
            self.opened.add(node)
        self.nodes = [node for node in explanation.nodes if node in kept]
        closed = (x for node, x in explanation.inputs.items() if node not in self.opened)
        #: For each node, how many of its uses are left out.
        self.uses_left_out = Counter(filter(kept.__contains__, chain.from_iterable(closed)))


def left_out(held: Held, arrays: int, unsplit: int) -> str:
    """A sentence for the reader, or "" if the page holds everything."""
    nodes = held.explanation.nodes
    operations = sum(node.op is not None for node in nodes) - len(held.opened)
    leaves = sum(x.op is None for x in nodes) - sum(x.op is None for x in held.nodes)
    parts = [
        f"the first {counted(operations, 'operation')}" * bool(operations),
        counted(leaves, "input") * bool(leaves),
        f"the entries of {counted(arrays, 'array')}" * bool(arrays),
        f"the single terms of {counted(unsplit, 'edge')}" * bool(unsplit),
    ]
    if not any(parts):
        return ""
    return (
        f"This graph is too large for one page, which leaves out {'; '.join(filter(None, parts))}. "
        "A smaller batch would fit better."
    )
