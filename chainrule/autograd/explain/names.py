"""A short name for every node. Names follow the order of the forward pass, so they are stable."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from operator import attrgetter

import numpy as np

from ..._support.notation import escaped, isolated, subscript, without_marks
from ..array_names import array_variables, name_of_array
from ..node import Node
from ..ops.roles import COMPARES
from ..tensor import Tensor

#: Letters that formulas do not use for anything else: c is for constants, and G is the upstream.
LEAF_LETTERS = "abdfhkmn"
RESULT_LETTERS = "uvpqrst"


def name_nodes(nodes: Sequence[Node]) -> dict[Node, str]:
    """Labels where there are any, numbered if they repeat, and unused letters for the rest.

    A right-to-left name is put between Unicode isolate marks, so it can be put in any formula.
    """
    labels = [label and without_marks(escaped(label)) for label in map(attrgetter("label"), nodes)]
    repeats, numbered = Counter(labels), Counter[str]()
    taken = set(labels) | array_variables(nodes)

    names = {}
    for node, label in zip(nodes, labels, strict=True):
        if label:
            name = label
            while repeats[label] > 1 and name in taken:
                name = _numbered(label, numbered)
            taken.add(name)
            names[node] = isolated(name)

    if nodes[-1] not in names and (free := [n for n in ("y", "L", "out") if n not in taken]):
        names[nodes[-1]] = free[0]
    leaves, results = _unused_names(LEAF_LETTERS, taken), _unused_names(RESULT_LETTERS, taken)
    for node in nodes:
        if node not in names:
            name = next(leaves if node.op is None else results)
            names[node] = name.upper() if isinstance(node, Tensor) and node.ndim > 1 else name
    return names


def name_constants(nodes: Sequence[Node], taken: Iterable[str]) -> dict[tuple[Node, int], str]:
    """Names for plain arrays, by node and position.

    An array has its variable's name if `watch` saw one. Else a loss's targets are called so, and
    the first of the rest is x, as it is usually data.
    """
    arrays = {
        (node, position): operand
        for node in nodes
        if isinstance(node, Tensor)
        for position, operand in enumerate(node._history().operands)
        if isinstance(operand, np.ndarray) and operand.ndim
    }
    used, numbered = set(taken), Counter[str]()
    watched = dict.fromkeys(filter(None, map(name_of_array, arrays.values())), "")
    repeats = Counter(variable for variable, _ in watched)
    for key in watched:
        name = label = without_marks(escaped(key.variable))
        while name in used or (name == label and repeats[key.variable] > 1):
            name = _numbered(label, numbered)
        used.add(name)
        watched[key] = isolated(name)

    data, others, targets = (_unused_names([stem], used) for stem in ("x", "c", "targets"))
    names: dict[tuple[Node, int], str] = {}
    for place, array in arrays.items():
        node, position = place
        if found := name_of_array(array):
            names[place] = watched[found]
        elif node.op and node.op.role is COMPARES and position == 1:
            names[place] = next(targets)
        else:
            name = next(others if names or watched else data)
            names[place] = name.upper() if array.ndim > 1 else name
    return names


def _numbered(label: str, numbered: Counter[str]) -> str:
    numbered[label] += 1
    return label + (subscript(numbered[label]) if label[-1].isalpha() else f"#{numbered[label]}")


def _unused_names(stems: Sequence[str], taken: set[str]) -> Iterator[str]:
    for repeat in count():
        suffix = subscript(repeat) if repeat else ""
        for stem in stems:
            name = stem + suffix
            if name not in taken and name.upper() not in taken:
                yield name
