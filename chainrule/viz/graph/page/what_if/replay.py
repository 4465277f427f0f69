"""A graph of Values in the form that the page can run again."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .....autograd.explain.explanation import Explanation
from .....autograd.explain.printing import CONVENTIONS
from .....autograd.node import Node
from .....autograd.ops import TABLE, Elementwise
from .....autograd.value import Value
from ...collapse.survey import DATA_NAME
from ...compose import Composer
from .programs import Program, as_json

#: The most operands, over all of the graph's ops.
MOST_OPERANDS = 300_000
#: A user's op is compared with its program on this many of its nodes.
MOST_COMPARED = 50
WEIGHT_LETTER = re.compile(r"[wb](?![a-z])")


class NotReplayable(Exception):
    """Its message tells the page's reader why no number can be changed."""


def replay_data(composer: Composer, numbers: Mapping[Node, int]) -> dict[str, Any]:
    """The `Replay` of passes.js. Constants are numbered after the nodes."""
    explanation = composer.explanation
    _check_graph(explanation, list(numbers))
    groups: dict[tuple[Any, int], list[Node]] = defaultdict(list)
    for node in numbers:
        if node.op:
            groups[node.op, len(node._history().operands)].append(node)
    kinds = {key: index for index, key in enumerate(groups)}

    values = {node: float(explanation.value(node)) for node in numbers}
    constants: dict[str, int] = {}
    rows: list[Any] = []
    for node in numbers:
        operands, seen, _, _ = node._history()
        places = []
        for operand, value in zip(operands, seen, strict=True):
            if not isinstance(operand, Node):
                places.append(constants.setdefault(repr(value), len(numbers) + len(constants)))
            elif value == values[operand] or (math.isnan(value) and math.isnan(values[operand])):
                places.append(numbers[operand])
            else:
                name = composer.captions.name(operand)
                raise NotReplayable(f"{name} was changed while this graph was being recorded.")
        back = [numbers[node] - place for place in places]  # These are mostly small.
        rows.append(
            [kinds[node.op, len(places)], *runs(back)] if node.op else as_json(values[node])
        )

    leaves = [node for node in numbers if node.op is None]
    seed, learning = explanation.gradient(explanation.output), _learning(composer, leaves)
    return {
        "kinds": [_kind(op, count, nodes) for (op, count), nodes in groups.items()],
        "nodes": rows + [as_json(float(text)) for text in constants],
        "output": numbers[explanation.output],
        "name": composer.captions.name(explanation.output),
        "seed": as_json(float(seed)),
        "backward": composer.options.backward,
        "inputs": runs([numbers[leaf] for leaf in leaves]),
        "names": [composer.captions.name(leaf) for leaf in leaves],
        "frozen": runs([numbers[leaf] for leaf in leaves if not leaf.requires_grad]),
        "learning": runs([numbers[leaf] for leaf in learning]),
        "conventions": CONVENTIONS,
    }


def runs(numbers: Sequence[int]) -> list[Any]:
    """The numbers, with each evenly spaced stretch written as [first, step, count]."""
    found: list[Any] = []
    start = 0
    while start < len(numbers):
        stop = start + 2
        step = numbers[start + 1] - numbers[start] if stop <= len(numbers) else 0
        while stop < len(numbers) and numbers[stop] - numbers[stop - 1] == step:
            stop += 1
        count = stop - start if stop - start > 3 else 1
        found.append([numbers[start], step, count] if count > 1 else numbers[start])
        start += count
    return found


def _check_graph(explanation: Explanation, nodes: Sequence[Node]) -> None:
    if not all(isinstance(node, Value) for node in nodes):
        raise NotReplayable("Numbers can be changed in a graph of Values, and this has Tensors.")
    if explanation.stored:
        raise NotReplayable("This page shows .grad as it was stored, which no new pass would give.")
    if explanation.output.op is None:
        raise NotReplayable("This graph has no operation to run again.")
    if sum(map(len, explanation._all_inputs.values())) > MOST_OPERANDS:
        raise NotReplayable(f"Numbers can be changed in a graph of up to {MOST_OPERANDS:,} edges.")


def _learning(composer: Composer, leaves: Sequence[Node]) -> list[Node]:
    """The inputs that a gradient step moves, until the reader chooses others."""
    free = [leaf for leaf in leaves if leaf.requires_grad]
    survey = composer.survey
    if survey.holders:
        return [leaf for leaf in free if survey.is_parameter(leaf)] or free
    # In a·x + b, x is data; in (x + y)·z it is a variable like the others.
    if any(survey.is_parameter(leaf) or WEIGHT_LETTER.match(leaf.label) for leaf in free):
        return [leaf for leaf in free if not DATA_NAME.match(leaf.label)]
    return free


@np.errstate(all="ignore")
def _kind(op: Elementwise, count: int, nodes: Sequence[Node]) -> dict[str, Any]:
    """The programs of one op. A slope that no node needs is not traced, and is given as 0."""
    needed = sorted({position for node in nodes for position in node._tracked_inputs()})

    def slopes(of: Elementwise) -> Program:
        def traced(inputs: list[Any], output: Any) -> list[Any]:
            found = dict(zip(needed, of.locals(needed, inputs, output), strict=True))
            return [found.get(position, 0.0) for position in range(count)]

        return Program(count, traced)

    is_users = op.table is not TABLE
    try:
        forward, local = Program(count, lambda inputs, _: [op(*inputs)]), slopes(op)
        taught = slopes(op.as_taught()) if op.textbook else None
        kink = Program(count, lambda inputs, _: [op.kink(*inputs) if op.kink else 0.0])
        for node in nodes[: MOST_COMPARED * is_users]:
            _compare(node, needed, forward, local)
    except Exception as error:  # A user's function may fail on symbols in any way.
        raise NotReplayable(
            f"The op {op.name} cannot run in this page. Write it with operators and cr functions "
            "of its inputs alone, and with cr.where in place of if."
        ) from error
    return {
        "forward": forward.data(),
        "local": local.data(),
        "taught": taught and taught.data(),
        "kink": kink.data(),
        "piecewise": op.piecewise,
        "users": is_users,
    }


def _compare(node: Node, needed: Sequence[int], forward: Program, local: Program) -> None:
    """A user's op may read some state, or treat symbols and numbers differently."""
    assert isinstance(node.op, Elementwise)
    _, seen, output, _ = node._history()
    cells = [float(x) for x in (*seen, output)]
    slopes = local.run(cells)
    replayed = [*forward.run(cells), *(slopes[position] for position in needed)]
    recorded = [output, *node.op.locals(needed, seen, output)]
    if not np.allclose(replayed, recorded, rtol=1e-9, atol=0, equal_nan=True):
        raise ValueError("its program gives other numbers than it did")
