"""`explain`: a backward pass that keeps every step. Every table and picture is drawn from it."""

import copy
import itertools
import math
import os
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path as FilePath
from typing import Any, Literal

import numpy as np

from ..._support import atomic_files
from ..._support.argument_checks import whole
from .. import module_calls
from ..api.spellings import other_librarys_node
from ..backward import backward_pass
from ..graph import ancestors, depths
from ..node import Node
from ..ops import Elementwise, elementwise
from ..ops.operands import Data, Input, has_nan, read_only, shape_of
from . import derivation, formulas, printing
from .edges import Edge, Path
from .names import name_constants, name_nodes
from .rounding import Precision
from .stored import read_stored

MAX_PATHS = 1000


class Explanation:
    """A graph with its backward pass. It prints as a table, in a terminal or a notebook.

    Anything that costs more than the pass itself is worked out when it is first asked for.
    """

    def __init__(
        self,
        output: Node,
        upstream: Input | None = None,
        *,
        gradients: Literal["computed", "stored"] = "computed",
    ) -> None:
        if not isinstance(output, Node):
            fix = other_librarys_node(output) or (
                "pass the result of a computation on Values or Tensors, such as a loss, and not "
                "its .data"
            )
            raise TypeError(f"expected a Value or a Tensor, got {type(output).__name__}; {fix}")
        if gradients not in ("computed", "stored"):
            raise ValueError(f'gradients is "computed" or "stored"; got {gradients!r:.40}')
        self.output = output
        #: Whether the gradients are each node's `.grad`, and not those of a pass of our own.
        self.stored = gradients == "stored"
        if self.stored and upstream is not None:
            raise ValueError(
                'gradients="stored" starts from the output\'s .grad, so it takes no upstream; '
                "pass the upstream to backward()"
            )
        seed = output._read_grad() if self.stored else output._seed(upstream)
        #: Each node's inputs, kept because every walk of the graph needs them.
        self.inputs: dict[Node, tuple[Node, ...]] = {}
        #: Every node, in the order of the forward pass.
        self.nodes = ancestors([output], inputs_of=lambda n: self.inputs.setdefault(n, n.inputs))
        starts = output.requires_grad and seed is not None
        self._pass = backward_pass({output: seed} if starts else {})
        self._stored = read_stored(self.nodes, self._pass.pull) if self.stored else None
        self._gradients = (self._stored or self._pass).gradients
        #: These stay whole in a view that leaves nodes out, so names and depths do not change.
        self._all_nodes, self._all_inputs = self.nodes, self.inputs
        self._depths: dict[Node, int] = {}
        #: Nodes that are left out, each with the node that stands for it.
        self._skipped: dict[Node, Node] = {}
        self._edges: dict[Node, list[Edge]] = {}
        self._written: dict[tuple[Node, str], dict[int, formulas.Rule]] = {}

    def name(self, node: Node) -> str:
        """The node's label, or a short name that is the same every time."""
        return self._names[self._skipped.get(node, node)]

    def constant_name(self, node: Node, position: int) -> str:
        """The name that formulas give to a plain array among the node's operands."""
        return self._constant_names[node, position]

    def value(self, node: Node) -> Data:
        """The data that the forward pass saw, whatever has been written to `.data` since."""
        made = node._history().output
        return read_only(made if node.op else self._leaf_values.get(node, made))

    def gradient(self, node: Node) -> Data:
        """∂output/∂node, or None for a node that takes no gradient or has not been reached."""
        return read_only(self._gradients.get(node))

    def leftover(self, node: Node) -> Data:
        """What a stored `.grad` holds beyond the sum that its edges sent. None if they agree."""
        return read_only(self._stored.leftovers.get(node)) if self._stored else None

    @cached_property
    def is_seeded(self) -> bool:
        """Whether the pass starts from something other than 1, which then scales every gradient."""
        seed = self.gradient(self.output)
        return seed is not None and not (np.size(seed) == 1 and seed == 1)

    def expression(self, node: Node) -> str:
        """How the node was made, such as "w·x + b". It is empty for a leaf."""
        return formulas.expression(self, node)

    def definition(self, node: Node) -> str:
        """Such as "z = w·x + b". It is the name alone for a leaf, or if the name is "w*x + b"."""
        if node.op is None or formulas.is_named_by_expression(self, node):
            return self.name(node)
        return f"{self.name(node)} = {self.expression(node)}"

    def with_aliases(self, aliases: dict[Node, Node]) -> "Explanation":
        """A view in which each of these nodes goes by the name of the one that it maps to."""
        view = copy.copy(self)
        view._constant_names, view._edges, view._written = self._constant_names, {}, {}
        view._names = self._names | {node: self.name(other) for node, other in aliases.items()}
        vars(view).pop("edges", None)
        return view

    def without_sum_starts(self) -> "Explanation":
        """A view without the node 0 + u that Python's `sum` starts with. Other names stay."""
        skipped: dict[Node, Node] = {}
        for node in self.nodes[:-1]:
            if node.op is elementwise.add and len(self.inputs[node]) == 1 and not node.label:
                zero, term = node._history().operands
                is_zero = not isinstance(zero, Node) and not shape_of(zero) and zero == 0
                if is_zero and self.uses[node] == 1 and not self._is_unfinished(node):
                    skipped[node] = skipped.get(term, term)
        if not skipped:
            return self
        view = copy.copy(self)
        for cached in ("uses", "consumers", "edges", "layers"):
            vars(view).pop(cached, None)
        view._skipped, view._edges, view._written = self._skipped | skipped, {}, {}
        view.nodes = [node for node in self.nodes if node not in skipped]
        view.inputs = {node: self.inputs[node] for node in view.nodes}
        for node, inputs in view.inputs.items():
            if not skipped.keys().isdisjoint(inputs):
                view.inputs[node] = tuple(skipped.get(source, source) for source in inputs)
        return view

    @property
    def depths(self) -> dict[Node, int]:
        """For each node, the number of operations on the longest path from an input."""
        if not self._depths:
            self._depths.update(depths(self._all_nodes, self._all_inputs.__getitem__))
        return self._depths

    @property
    def depth(self) -> int:
        """The number of operations on the longest path from an input to the output."""
        return self.depths[self.output]

    @cached_property
    def layers(self) -> list[list[Node]]:
        """The nodes at each depth, starting with the inputs."""
        layers: list[list[Node]] = [[] for _ in range(self.depth + 1)]
        for node, depth in self.depths.items():
            layers[depth].append(node)
        return layers

    @cached_property
    def scopes(self) -> dict[Node, tuple[module_calls.Call, ...]]:
        """For each node, the module calls that it was made in, outermost first."""
        return module_calls.scopes(self.nodes)

    @cached_property
    def uses(self) -> Counter[Node]:
        """For each node, how many times an op took it. It fans out if that is twice or more."""
        return Counter(itertools.chain.from_iterable(self.inputs.values()))

    @cached_property
    def consumers(self) -> dict[Node, list[Node]]:
        """For each node, the nodes that use it, in backward order."""
        consumers: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in reversed(self.nodes):
            for source in dict.fromkeys(self.inputs[node]):
                consumers[source].append(node)
        return consumers

    @cached_property
    def edges(self) -> list[Edge]:
        """Every edge that carries a gradient, in backward order."""
        return [edge for node in reversed(self.nodes) for edge in self.edges_from(node)]

    def edges_from(self, node: Node) -> list[Edge]:
        """The edges on which `node` sends gradients to its inputs."""
        if node not in self._edges:
            self._edges[node] = self._find_edges(node)
        return self._edges[node]

    def edges_to(self, node: Node) -> list[Edge]:
        """The edges whose downstream gradients add up to `node`'s. It fans out if there are two."""
        senders = self.consumers[node]
        return [
            edge for sender in senders for edge in self.edges_from(sender) if edge.input is node
        ]

    def paths(self, source: Node, limit: int = MAX_PATHS) -> list[Path]:
        """Every path from `source` to the output. More than `limit` of them is an error."""
        if source not in self.consumers:
            raise ValueError(f"{source!r} is not in the graph of {self.name(self.output)}")
        onward: dict[Node, list[Edge]] = defaultdict(list)
        counts = {source: 1}
        for node in self.nodes:
            if any(operand in counts for operand in self.inputs[node]):
                edges = [edge for edge in self.edges_from(node) if edge.input in counts]
                counts[node] = min(sum(counts[edge.input] for edge in edges), limit + 1)
                for edge in edges:
                    onward[edge.input].append(edge)
        if counts[self.output] > limit:
            raise ValueError(
                f"there are more than {limit:,} paths from {self.name(source)} to the output; "
                "raise limit=, or start from a later node"
            )
        paths: list[Path] = []
        route: list[Edge] = []
        stack = [(0, edge) for edge in reversed(onward[source])]
        while stack:
            length, edge = stack.pop()
            route[length:] = [edge]
            if edge.output is self.output:
                paths.append(self._path(source, list(route)))
            stack += [(length + 1, following) for following in reversed(onward[edge.output])]
        return [self._path(source, [])] if source is self.output else paths

    def table(self, limit: int | None = printing.MAX_ROWS) -> str:
        """The text that `print` shows. `limit=None` leaves no row out."""
        return printing.as_text(self, limit)

    def save(
        self, path: str | os.PathLike[str], *, digits: int = 4, decimals: int | None = None
    ) -> FilePath:
        """Write both passes as aligned LaTeX equations, in a .tex file to `\\input`."""
        if FilePath(path).suffix.lower() != ".tex":
            raise ValueError(
                f"cannot save as {FilePath(path).name!r}: end the name in .tex. For a picture, "
                "use viz.draw(explanation).save"
            )
        places = None if decimals is None else whole("decimals", decimals, 0)
        precision, target = (
            Precision(whole("digits", digits, 1), places),
            atomic_files.writable(path),
        )
        atomic_files.write([target], [derivation.as_latex(self, precision)])
        return target

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return printing.as_html(self)

    @cached_property
    def _names(self) -> dict[Node, str]:
        return name_nodes(self._all_nodes)

    @cached_property
    def _constant_names(self) -> dict[tuple[Node, int], str]:
        return name_constants(self.nodes, self._names.values())

    @cached_property
    def _leaf_values(self) -> dict[Node, Any]:
        values = {}
        for node in self._all_nodes:
            operands, seen, _, _ = node._history()
            for operand, value in zip(operands, seen, strict=True):
                if isinstance(operand, Node) and operand.op is None:
                    values[operand] = value
        return values

    def _sources(self, node: Node) -> dict[int, Node]:
        """The nodes among the op's operands, by position."""
        operands = enumerate(node._history().operands)
        return {i: self._skipped.get(x, x) for i, x in operands if isinstance(x, Node)}

    def _is_unfinished(self, node: Node) -> bool:
        """Whether a stored gradient has stopped at this node, or did not come from its edges."""
        if not self.stored or node not in self._gradients:
            return False
        return self.leftover(node) is not None or not self.edges_from(node)

    def _rules(self, node: Node, upstream_name: str = "") -> dict[int, formulas.Rule]:
        if (node, upstream_name) not in self._written:
            positions = [edge.position for edge in self.edges_from(node)]
            self._written[node, upstream_name] = formulas.rules(
                self, node, positions, upstream_name
            )
        return self._written[node, upstream_name]

    @np.errstate(all="ignore")
    def _find_edges(self, node: Node) -> list[Edge]:
        if node.op is None or node not in self._gradients:
            return []
        operands, seen, output, _ = node._history()
        positions, upstream = node._tracked_inputs(), self.gradient(node)
        partials: Any = [None] * len(positions)
        if isinstance(node.op, Elementwise) and positions:
            careful = self._pass.careful
            exact = careful and careful.covers(node) and careful.local_gradients(node)
            partials = [
                np.asarray(local, output.dtype) if shape_of(local) else float(local)
                for local in exact or node.op.locals(positions, seen, output)
            ]
        sent, sources = self._pass.pull(node, upstream), self._sources(node)
        return [
            Edge(node, sources[i], i, upstream, read_only(local), gradient, self)
            for i, local, (_, gradient) in zip(positions, partials, sent, strict=True)
            if not self._stored or (node, operands[i]) in self._stored.sent
        ]

    def _path(self, source: Node, edges: list[Edge]) -> Path:
        if any(np.size(edge.upstream) != 1 or np.size(edge.downstream) != 1 for edge in edges):
            raise ValueError(
                "a path's product is a number only where every node on it is one number; "
                "for arrays, multiply each edge's jacobian()"
            )
        factors = [
            edge.local if type(edge.local) is float else edge.jacobian().item() for edge in edges
        ]
        factors += [np.asarray(self.gradient(self.output)).item()] if self.is_seeded else []
        product = math.prod(reversed(factors))
        if math.isnan(product) and not has_nan(self.gradient(source)):
            product = 0.0  # A zero factor won.
        nodes = [source, *(edge.output for edge in edges)]
        text = printing.path_text(self, source, edges, Precision().product(factors, product))
        return Path(nodes, edges, product, text, factors)


def explain(
    out: Node,
    upstream: Input | None = None,
    *,
    gradients: Literal["computed", "stored"] = "computed",
) -> Explanation:
    """Backpropagate from `out` and keep every step. No `.grad` is read or changed.

    A Tensor with several elements needs `upstream`, as it does for `backward`. With
    `gradients="stored"` it shows each `.grad` as it stands, and only the edges taken so far.
    """
    return Explanation(out, upstream, gradients=gradients)
