"""Finding the weighted sums in a graph: products of weights and inputs, added up with a bias.

Only ops are looked at, so `nn.Linear`, `x @ W + b` and `w1*x1 + w2*x2 + b` are all recognised.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...autograd.module_calls import is_derivative
from ...autograd.node import Node
from ...autograd.ops.arrays import index
from ...autograd.ops.elementwise import add, exp, multiply, subtract
from ...autograd.ops.operands import shape_of
from ...autograd.ops.roles import WEIGHS_PAIRS, Activation, Product, Weighs
from .long_sums import LongSum, long_sum
from .table_rows import TableRows
from .weight_ranks import CONSTANT, FROZEN, NAMED, SIGNAL, Ranks


class Term(NamedTuple):
    """What one op multiplies: its weight operands, their numbers, and those of its inputs."""

    weights: Sequence[Any]
    values: Sequence[Any]
    inputs: Sequence[Any]
    #: The axes of the weights that run over the units, and of the inputs that are summed over.
    weight_axes: tuple[int, ...] = ()
    input_axes: tuple[int, ...] = ()


@dataclass(eq=False, slots=True)
class WeightedSum:
    """One use of some weights: a matrix on a batch, or a single unit on an example."""

    node: Any
    #: All of its products and additions, of which `node` is the last.
    parts: list[Any]
    terms: list[Term]
    #: The axes of `node` that run over the units. There are none if it is one unit.
    axes: tuple[int, ...] = ()
    biases: tuple[Any, ...] = ()
    #: The leaf behind its first weight. Sums that have the same one share their weights.
    leaf: Node | None = None
    #: Whether it is a single unit with a Value for each weight, and whether it may be no unit.
    single: bool = False
    doubtful: bool = False

    # `read_layers` fills in the rest. The activation takes z and gives h. Here z is the sum itself,
    # unless something such as batch norm comes between.
    z: Any = None
    h: Any = None
    activation: str | None = None
    role: Activation | None = None
    #: The deepest sum that this one is computed from, and whether any is computed from this one.
    before: "WeightedSum | None" = None
    hidden: bool = False
    depth: int = 1
    #: In a loop: its time step, from 1, and whether its weights feed themselves.
    step: int | None = None
    recurrent: bool = False
    #: The units that z holds, if this is one gate of a wider sum.
    units: range | None = None
    #: Whether the loss uses only its derivatives, so that the graph does not hold its outputs.
    unused: bool = False

    @property
    def weights(self) -> Sequence[Any]:
        terms = self.terms
        return terms[0].weights if len(terms) == 1 else [x for term in terms for x in term.weights]

    @property
    def values(self) -> Sequence[Any]:
        terms = self.terms
        return terms[0].values if len(terms) == 1 else [x for term in terms for x in term.values]

    @property
    def width(self) -> int:
        return math.prod([self.node.shape[axis] for axis in self.axes])


class Graph:
    """The `sums` among `nodes`, which are in forward order. `inputs` are leaves that hold data."""

    def __init__(
        self, nodes: Sequence[Node], parameters: Collection[Node], inputs: Collection[Node] = ()
    ) -> None:
        self.inputs, self.ranks = inputs, Ranks(nodes, parameters, inputs)
        #: For each op, the ops that it reads and those that read it.
        self.reads: dict[Node, list[Node]] = {}
        self.readers: dict[Node, list[Node]] = defaultdict(list)
        long_sums, inside = dict[Node, LongSum](), set[Node]()
        for node in reversed(nodes):
            if node.op and node not in inside:
                # With `inputs` the graph is one example, and a diagram needs all of its nodes.
                if node.op is add and not inputs and (run := long_sum(node, self.readers)):
                    long_sums[node] = run
                    inside.update(run.parts)
                    operands: Any = [run.rest, *run.factors]
                else:
                    operands = node._history().operands
                self.reads[node] = [x for x in operands if getattr(x, "op", None)]
                for source in self.reads[node]:
                    self.readers[source].append(node)
        self.reads = dict(reversed(self.reads.items()))

        self.sums: dict[Node, WeightedSum] = {}
        self._table_rows = TableRows(self.ranks, self.readers)
        #: The ops that `cr.grad` recorded. They apply the weights again, but add no layers.
        self.derivatives = derivatives = dict[Node, None]()
        #: The ops that feed no sum, which make up the loss. `read_layers` fills this in.
        self.loss_ops: list[Node] = []
        for node, reads in self.reads.items():
            found, role = None, node.op and node.op.role
            if is_derivative(node) or (derivatives and not derivatives.keys().isdisjoint(reads)):
                derivatives[node] = None
            elif node in long_sums:
                found = self._start_long(node, long_sums[node])
            elif node.op is add or node.op is subtract:
                found = self._extend(node)
            elif node.op is multiply or (role and not isinstance(role, Activation)):
                found = self.start_sum(node)
            if found:
                self.sums[node] = found
            elif all(map(self.ranks.known.__contains__, reads)):
                self.ranks.pass_on(node)
        # A lone w * x, or a mean, is a unit only if an activation follows.
        for node in [node for node, found in self.sums.items() if found.doubtful]:
            if not any(isinstance(x.op and x.op.role, Activation) for x in self.readers[node]):
                del self.sums[node]

    def start_sum(self, node: Any) -> WeightedSum | None:
        """A sum of one term, if this op applies weights."""
        role = node.op.role
        operands, seen, _, options = node._history()
        axes: tuple[int, ...] = ()
        biases: tuple[Any, ...] = ()
        if role is WEIGHS_PAIRS:
            count = len(seen) // 2
            if not count or node.ndim > 1 or operands[0] is operands[count]:
                return None  # w * w is a penalty.
            term, biases = Term(operands[:count], seen[:count], seen[count:-1]), (seen[-1],)
        elif isinstance(role, Weighs):  # The inputs come before the weights; an embedding has none.
            at, axes, summed = role.weight, (role.axis,), tuple(range(role.axis, 0))
            term = Term([operands[at]], [seen[at]], seen[:at], (role.weight_axis,), summed)
            biases = () if role.bias is None else (seen[role.bias],)
        elif node.op is index and self._table_rows.is_embedding(node):
            term, axes = Term(operands, seen, (), (1,)), (-1,)
        elif node.op is multiply or isinstance(role, Product):
            if (side := self.ranks.weight_side(node.op, operands)) is None:
                return None
            weight, x = seen[side], seen[side == 0]
            term = Term((operands[side],), (weight,), (x,))
            if isinstance(role, Product):
                # The units are those axes of the weights that are still there in the result.
                letters, result = role.letters(*seen, **options)
                own, other = letters[side], letters[side == 0]
                sizes, last = dict(zip(own, np.shape(weight), strict=True)), range(-len(result), 0)
                axes = tuple(i for i in last if sizes.get(result[i]) == node.shape[i])
                summed = tuple(i for i, letter in enumerate(other) if letter in own)
                term = Term(*term[:3], tuple(own.index(result[i]) for i in axes), summed)
            elif shape_of(x)[-1:] == (1,) and np.size(weight) == node.shape[-1] > 1:
                term, axes = Term(*term[:3], (-1,), (-1,)), (-1,)  # One input times a row.
            elif type(weight) is not float or node.ndim > 1 or self._only_scales(node, term):
                return None
        else:
            return None
        rank, leaf = self.ranks.of(term.weights[0])
        single = role is WEIGHS_PAIRS or not (role or axes)
        doubtful = single and rank < (FROZEN if biases else NAMED)
        return WeightedSum(node, [node], [term], axes, biases, leaf, single, doubtful)

    def _start_long(self, node: Node, run: LongSum) -> WeightedSum | None:
        side = self.ranks.weight_side(multiply, run.factors[:2])
        if side is None:
            return None
        term = Term(run.factors[side::2], run.seen[side::2], run.seen[1 - side :: 2])
        found = WeightedSum(
            node, run.parts, [term], (), (), self.ranks.of(term.weights[0])[1], True
        )
        if self._is_open(run.rest) and self._join(self.sums[run.rest], found):
            found = self.sums.pop(run.rest)
            found.node = node
        else:
            self._add_bias(found, run.rest, run.value)
        return found

    def _only_scales(self, node: Node, term: Term) -> bool:
        """As in (0.1 * w) * x, or in 0.1 * penalty."""
        if (readers := self.readers[node]) and readers[0].op is multiply:
            return True
        return term.weights[0].op is not None and len(node.inputs) == 1

    def _is_open(self, operand: Any) -> bool:
        """Whether this is a sum that only one op reads, so that it may go on."""
        return isinstance(operand, Node) and operand in self.sums and len(self.readers[operand]) < 2

    def _extend(self, node: Node) -> WeightedSum | None:
        """An open sum goes on if another one is added to it, or a bias is."""
        operands, seen, _, _ = node._history()
        first, other = (0, 1) if self._is_open(operands[0]) or node.op is subtract else (1, 0)
        if not self._is_open(operands[first]):
            return None
        found = self.sums[operands[first]]
        if node.op is subtract:  # After a bias, z - y starts a loss; exp(z - max), a softmax.
            goes_on = not found.biases and all(x.op is not exp for x in self.readers[node])
            goes_on = goes_on and self._add_bias(found, operands[1], -seen[1])
        elif self._is_open(operands[other]):
            goes_on = self._join(found, self.sums[operands[other]])
        else:
            goes_on = self._add_bias(found, operands[other], seen[other])
        if not goes_on:
            return None
        found.node = node
        found.parts.append(node)
        return self.sums.pop(operands[first])

    def _join(self, found: WeightedSum, second: WeightedSum) -> bool:
        """A total of finished units, or of several examples, is not one sum."""
        apart = found.biases and second.biases if found.single else found.leaf is second.leaf
        kinds = [(x.single, x.axes, x.width) for x in (found, second)]
        if apart or kinds[0] != kinds[1]:
            return False
        self.sums.pop(second.node, None)
        found.parts += second.parts
        found.terms += second.terms
        found.biases += second.biases
        found.doubtful &= found.leaf is None
        return True

    def _add_bias(self, found: WeightedSum, operand: Any, value: Any) -> bool:
        rank = self.ranks.of(operand)[0]
        if rank == SIGNAL or (type(value) is not float and value.size > found.width):
            return False  # A skip connection.
        if found.single and rank != CONSTANT and operand.op and len(operand.inputs) > 1:
            return False  # So is token + position, which comes from no sum.
        if rank == CONSTANT and found.biases:
            return False  # The start of a loss, as in 1 + z.
        if rank != CONSTANT or type(value) is not float or value:  # Python's sum starts from 0.
            found.biases += (value,)
        found.doubtful &= rank == CONSTANT or found.leaf is None
        return True
