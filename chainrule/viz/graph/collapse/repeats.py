"""Finding repeats, such as the 200 examples of a loss, in one pass.

Two nodes repeat each other if they apply the same op to inputs that repeat each other. So each
node gets a signature made from its inputs' parts, and nodes with equal signatures share a part.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from ....autograd.node import Node
from ....autograd.ops.elementwise import add
from .parts import Kind, Part
from .survey import Survey

SHORTEST_SUM = 4
#: With this many or fewer, leaves that every example shares are weights, and each gets a box.
FEW_WEIGHTS = 24
NUMBERING = "0123456789₀₁₂₃₄₅₆₇₈₉_,.#[]() "


def fold_repeats(survey: Survey, nodes: Sequence[Node], focus: Node | None) -> list[Part]:
    leaves = _leaf_signatures(survey, nodes)
    sums = _long_sums(survey, nodes, focus)
    partial = {node for run in sums.values() for node in run[:-1]}
    parts: dict[Hashable, Part] = {}
    owner: dict[Node, Part] = {}
    for node in nodes:
        if node in partial:
            continue
        members = sums.get(node) or [node]
        sources = [owner[x] for member in members for x in survey.inputs[member] if x in owner]
        signature: Hashable
        if node is focus:
            signature = node
        elif node.op is None:
            signature = leaves[node]
        else:
            scope = survey.scopes[node]
            module = id(scope[-1].module) if scope else None
            # A penalty does the same to every parameter, so there they are all alike.
            penalty = (
                not scope
                and node not in sums
                and all(x in survey.holders for x in survey.inputs[node])
            )
            alike = [None] * len(sources) if penalty else sources
            signature = node.op, module, _shape(node), len(members), *alike
        inputs = dict.fromkeys(sources)
        if part := parts.get(signature):
            part.nodes += members
            if part.inputs != inputs:
                part.kind, part.inputs = Kind.PENALTY, {}
            elif part.kind is Kind.SINGLE:
                part.kind = Kind.REPEAT
        else:
            kind = Kind.SUM if node in sums else Kind.SINGLE
            part = parts[signature] = Part(members, node, inputs, kind)
        owner[node] = part
    return list(parts.values())


def _shape(node: Any) -> Hashable:
    return node.shape  # type: ignore[no-any-return]


def _leaf_signatures(survey: Survey, nodes: Sequence[Node]) -> dict[Node, Hashable]:
    """Each parameter is unique. Data leaves match if their names and uses match."""
    first_use: dict[Node, tuple[Node, int]] = {}
    for node in nodes:
        for position, source in enumerate(survey.inputs[node]):
            if source.op is None and source not in first_use:
                first_use[source] = node, position

    signatures: dict[Node, Hashable] = {node: node for node in nodes if node.op is None}
    data = [leaf for leaf in first_use if leaf in signatures and leaf not in survey.holders]
    for leaf in data:
        user, position = first_use[leaf]
        name = leaf.label.rstrip(NUMBERING)
        signatures[leaf] = name, _shape(leaf), survey.uses[leaf], user.op, position
    alike = Counter(signatures.values())
    for leaf in data:
        few = alike[signatures[leaf]] <= min(FEW_WEIGHTS, survey.uses[leaf])
        if few and not survey.scopes[first_use[leaf][0]]:
            signatures[leaf] = leaf
    return signatures


def _long_sums(survey: Survey, nodes: Sequence[Node], focus: Node | None) -> dict[Node, list[Node]]:
    """The chains that `sum(terms)` makes: each total, with the additions that only it uses."""
    additions = [node for node in nodes if node.op is add and node is not focus]
    total_of: dict[Node, Node] = {}
    for node in reversed(additions):
        total = total_of.setdefault(node, node)
        for source in survey.inputs[node]:
            if survey.uses[source] == 1 and survey.scopes[source] == survey.scopes[node]:
                total_of[source] = total
    runs = defaultdict(list)
    for node in additions:
        runs[total_of[node]].append(node)
    return {total: run for total, run in runs.items() if len(run) >= SHORTEST_SUM}
