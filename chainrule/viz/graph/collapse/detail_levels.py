"""Levels of detail: the finest way to draw a graph in so many boxes.

Each way of folding is one linear pass, and none computes an edge's gradient. They are tried from
the most detailed to the least, and the last always fits.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

from ....autograd.module_calls import Call
from ....autograd.node import Node
from ....autograd.ops.operands import shape_of
from .outline import Outline
from .parts import Key, Kind, Part, depths, merge, users
from .repeats import fold_repeats
from .sections import FEW_STEPS
from .survey import Survey

LEVELS = ("operations", "units", "modules")
MOST_BOXES = 150
FEWEST_BOXES = 5
#: A program is opened up to this many boxes, or to a fifth of the limit if that is more.
READABLE = 30
#: Wires, and the columns that they cross, also slow the layout and make it harder to read.
WIRES_PER_BOX, CROSSINGS_PER_BOX = 3, 5
#: Where there is a choice of level, no column may hold more than one in this many of the boxes.
TALLEST = 15
#: More leaves than this, feeding the same boxes, are drawn as one.
FEW_INPUTS = 4
#: Looking for a loop that has no weights doubles the time, so a larger graph is not searched.
MOST_SEARCHED = 50_000


def neighbourhood(survey: Survey, focus: Node, radius: int) -> list[Node]:
    """The nodes within `radius` steps before or after `focus`, and its users' inputs."""
    consumers = survey.explanation.consumers
    found = {focus, *(source for user in consumers[focus] for source in survey.inputs[user])}
    for links in (survey.inputs, consumers):
        reached = ring = {focus}
        for _ in range(min(radius, len(consumers))):
            ring = {neighbour for node in ring for neighbour in links[node]} - reached
            reached |= ring
        found |= reached
    return [node for node in survey.explanation.nodes if node in found]


def last_call(survey: Survey, modules: Sequence[object]) -> list[Node]:
    """The operations of the last call of any of these modules or functions."""
    keys, nodes = set(map(id, modules)), survey.explanation.nodes
    calls = (
        call
        for node in reversed(nodes)
        for call in (*survey.scopes[node], survey.derivatives.get(node))
        if call and id(call.module) in keys
    )
    return [node for node in filter(next(calls).made, nodes) if node.op]


def fold(
    survey: Survey,
    nodes: Sequence[Node],
    outline: Outline | None,
    level: str | None,
    opened: Sequence[Any],
    focus: Node | None,
    limit: int,
) -> list[Part]:
    """At most `limit` parts that cover `nodes`, each after its inputs."""
    for parts in _attempts(survey, nodes, outline, level, opened, focus, limit):
        if _fits(parts, limit):
            break
    return parts


def _attempts(
    survey: Survey,
    nodes: Sequence[Node],
    outline: Outline | None,
    level: str | None,
    opened: Sequence[Any],
    focus: Node | None,
    limit: int,
) -> Iterator[list[Part]]:
    # A long loop is always folded, and a short one rather than anything else.
    steps = outline.most_steps if outline else 0
    folds_loop = steps > (FEW_STEPS if len(nodes) <= limit else 0)
    if outline and (folds_loop or outline.is_divided):
        room = max(min(limit, READABLE), limit // 5)
        # A derivative's operations are not the user's own, so they are folded sooner.
        most = room if survey.derivatives else min(limit, 2 * room)
        if not opened and len(nodes) <= most and not folds_loop:
            yield _singles(survey, nodes)
        yield (parts := outline.parts(lambda parts: _fits(parts, room)))
    else:
        levels = [level] if level else ["modules"] if opened else LEVELS
        for parts in _by_level(survey, nodes, levels, opened, focus, limit):
            yield parts
        searched = len(nodes) <= MOST_SEARCHED
        if outline and (any(map(shape_of, outline.root.nodes)) or (searched and outline.loops)):
            yield outline.parts(lambda parts: _fits(parts, limit))
    yield (parts := _fold_inputs(parts, {focus}))
    if max(depths(parts).values()) < limit // 4:
        yield _fold_crowds(parts, 6, focus)
    yield (parts := _fold_inputs(_fold_middle(parts, 3, focus), {focus}, 1))
    yield _fold_crowds(parts, 6, focus)
    yield _fold_crowds(_fold_middle(parts, 1, focus), 1, focus)


def _by_level(
    survey: Survey,
    nodes: Sequence[Node],
    levels: Sequence[str],
    opened: Sequence[Any],
    focus: Node | None,
    limit: int,
) -> Iterator[list[Part]]:
    # Try showing every example only if that might fit.
    if levels[0] != "operations" or len(nodes) <= limit:
        yield _at_level(survey, _singles(survey, nodes), levels[0], opened, focus)
    repeats = fold_repeats(survey, nodes, focus)
    for level in levels:
        parts = _at_level(survey, repeats, level, opened, focus)
        # A column of many boxes, each wired to the next such column, reads better folded.
        if level == levels[-1] or (len(parts) <= limit and _tallest(parts) <= limit // TALLEST):
            yield parts


def _fits(parts: Sequence[Part], limit: int) -> bool:
    if len(parts) > limit or sum(len(part.inputs) for part in parts) > WIRES_PER_BOX * limit:
        return False
    arrays = sum(len(part.arrays) for part in parts)
    columns, following = _columns(parts), users(parts)
    crossings = sum(
        columns[part] - 1 - min(columns[user] for user in onward)
        for part, onward in following.items()
    )
    charts = len({p.section.loop for p in parts if p.section and p.kind is Kind.STEP})
    return len(parts) + arrays + charts <= limit and crossings <= CROSSINGS_PER_BOX * limit


def _columns(parts: Sequence[Part]) -> dict[Part, int]:
    """How many columns from the output each part will stand."""
    columns = dict.fromkeys(parts, 0)
    for part in reversed(parts):
        for source in part.inputs:
            columns[source] = max(columns[source], columns[part] + 1)
    return columns


def _tallest(parts: Sequence[Part]) -> int:
    return max(Counter(_columns(parts).values()).values())


def _singles(survey: Survey, nodes: Sequence[Node]) -> list[Part]:
    parts: dict[Node, Part] = {}
    for node in nodes:
        sources = dict.fromkeys(parts[x] for x in survey.inputs[node] if x in parts)
        parts[node] = Part([node], node, sources)
    return list(parts.values())


def _at_level(
    survey: Survey, parts: list[Part], level: str, opened: Sequence[Any], focus: Node | None
) -> list[Part]:
    """One part for each call of a unit or a layer, with its parameters."""
    if level == "operations" or not survey.modules:
        return parts
    open_ids = {key for module in opened for key in (id(module), *survey.callers[id(module)])}
    if focus is not None:
        open_ids.update(survey.holders.get(focus, ()), (id(c.module) for c in survey.scopes[focus]))

    def closed_call(scope: tuple[Call, ...]) -> Call | None:
        if level == "units":
            scope = tuple(call for call in scope if survey.is_unit(call.module))
        else:
            scope = scope[survey.layer_index(scope) :]
        return next((call for call in scope if id(call.module) not in open_ids), None)

    keys: dict[Part, Key] = dict.fromkeys(parts)
    for part in parts:
        scope = survey.scopes[part.node]
        if scope and part.node not in survey.holders and (call := closed_call(scope)):
            keys[part] = Kind.MODULE, id(call.module), call.start

    following = users(parts)
    for part in parts:
        if holders := survey.holders.get(part.node):
            uses = [keys[user] for user in following[part]]
            own = [key for key in dict.fromkeys(uses) if key and key[1] in holders]
            if own and part.node is not focus:
                # If it were used before its own call, drawing it in there would make a loop.
                keys[part] = own[0] if own == uses[:1] else (Kind.PARAMETERS, own[0][1])
    return _fold_inputs(merge(parts, list(keys.values())), {focus, *survey.holders})


def _fold_inputs(
    parts: list[Part], kept: Container[Node | None], few: int = FEW_INPUTS
) -> list[Part]:
    if sum(part.is_leaf for part in parts) <= few:
        return parts
    following = users(parts)
    keys: list[Key] = [
        (Kind.INPUTS, *following[part]) if part.is_leaf and part.node not in kept else None
        for part in parts
    ]
    sizes = Counter(keys)
    return merge(parts, [key if sizes[key] > few else None for key in keys])


def _fold_middle(parts: list[Part], ends: int, focus: Node | None) -> list[Part]:
    """Keep the first and last depths, and that of the focus, and fold what lies between."""
    depth = depths(parts)
    last = max(depth.values())
    kept = next((depth[part] for part in parts if part.node is focus), 0)
    parts = sorted(parts, key=depth.__getitem__)
    inside = [ends < depth[part] <= last - ends and depth[part] != kept for part in parts]
    pairs = zip(parts, inside, strict=True)
    return merge(parts, [(Kind.STRETCH, depth[p] < kept) if folds else None for p, folds in pairs])


def _fold_crowds(parts: list[Part], most: int, focus: Node | None) -> list[Part]:
    """Keep `most` parts at each depth, the last of which stands for all of the others."""
    depth = depths(parts)
    parts = sorted(parts, key=depth.__getitem__)
    seen = Counter[int]()
    keys: list[Key] = []
    for part in parts:
        seen[depth[part]] += 1
        shown = seen[depth[part]] < most or part.node is focus
        keys.append(None if shown else (Kind.CROWD, depth[part]))
    return merge(parts, keys)
