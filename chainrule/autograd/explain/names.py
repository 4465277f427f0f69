"""A short name for every node. Names follow the order of the forward pass, so they are stable."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from ..._support.notation import escaped, isolated, subscript, without_marks
from ..node import Node
from ..tensor import Tensor

#: Letters that formulas do not use for anything else: c is for constants, and G is the upstream.
LEAF_LETTERS = "abdfhkmn"
RESULT_LETTERS = "uvpqrst"


def name_nodes(nodes: Sequence[Node]) -> dict[Node, str]:
    """Labels where there are any, numbered if they repeat, and unused letters for the rest.

    A right-to-left name is put between Unicode isolate marks, so it can be put in any formula.
    """
    labels = [without_marks(escaped(node.label)) if node.label else "" for node in nodes]
    repeats, numbered = Counter(labels), Counter[str]()
    taken = set(labels)

    names = {}
    for node, label in zip(nodes, labels, strict=True):
        if label:
            name = label
            while repeats[label] > 1 and name in taken:
                numbered[label] += 1
                plain = label[-1].isalpha()
                name = label + (subscript(numbered[label]) if plain else f"#{numbered[label]}")
            taken.add(name)
            names[node] = isolated(name)

    if nodes[-1] not in names and (free := [n for n in ("y", "L", "out") if n not in taken]):
        names[nodes[-1]] = free[0]
    leaves, results = _unused_names(LEAF_LETTERS, taken), _unused_names(RESULT_LETTERS, taken)
    for node in nodes:
        if node not in names:
            name = next(leaves if node.op is None else results)
            names[node] = name.upper() if len(getattr(node, "shape", ())) > 1 else name
    return names


def name_constants(nodes: Sequence[Node], taken: Iterable[str]) -> dict[tuple[Node, int], str]:
    """Names for plain arrays, by node and position: x for the first, as it is usually data."""
    used = set(taken)
    data, others = _unused_names("x", used), _unused_names("c", used)
    names: dict[tuple[Node, int], str] = {}
    for node in nodes:
        if isinstance(node, Tensor):
            for position, operand in enumerate(node._history().operands):
                if isinstance(operand, np.ndarray) and operand.ndim:
                    name = next(others if names else data)
                    names[node, position] = name.upper() if operand.ndim > 1 else name
    return names


def _unused_names(letters: str, taken: set[str]) -> Iterator[str]:
    for repeat in count():
        for letter in letters:
            name = letter + (subscript(repeat) if repeat else "")
            if name not in taken and name.upper() not in taken:
                yield name
