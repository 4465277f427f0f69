"""What can be opened: the calls of the program, the folds of its picture, and tables of Values.

Nodes and groups are numbered together, as *items*. A node's number is its row, and the groups
come after the last row.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .....autograd.module_calls import DERIVATIVE, Call
from .....autograd.node import Node
from ...collapse.parts import LEAVES, Kind, Part
from ...compose import Composer
from ...scene import Box
from ...text import counted
from .node_table import NodeTable
from .packing import Pack
from .value_sheets import Sheet, sheets

NOWHERE = -1
FEW_NAMES = 3


@dataclass(eq=False, slots=True)
class Group:
    name: str
    children: list[int] = field(default_factory=list)
    #: How many nodes lie in it, at any depth.
    size: int = 0
    sheet: Sheet | None = None


class Groups:
    def __init__(self, nodes: NodeTable, composer: Composer) -> None:
        self.nodes, self.composer, self.survey = nodes, composer, composer.survey
        #: The number of the first group.
        self.first = len(nodes.names)
        self.groups: list[Group] = []
        #: For each item, the call or sheet that it lies in.
        self.parents = [NOWHERE] * self.first
        #: An item that lies in a time step has that step as its place, before its parent.
        self._steps: dict[int, int] = {}
        #: For a time step, as in the picture: a sign such as ∇h, and the rows that it hands on.
        self._states: dict[int, tuple[str, list[int]]] = {}
        self._bundles: dict[tuple[int, ...], int] = {}
        for sheet in sheets(nodes.held):
            rows = [nodes.rows[cell] for cell in sheet.cells if cell is not None]
            self._adopt(self._add(Group(sheet.name, sheet=sheet)), rows)
        self._add_calls()
        self._boxes = {box: self._fold(part, box) for part, box in composer.boxes.items()}

        operations = [node for node in nodes.held.nodes if node.op]
        children = self._cover(operations)
        shown = [item for box, item in self._boxes.items() if any(x.op for x in box.nodes)]
        if len(children) == 1 and children[0] >= self.first:
            children = self[children[0]].children
        if any(item >= self.first for item in shown) and not composer.selection.subject:
            children = [item for item in shown if item != NOWHERE]
        self.root = self._add(Group("Whole program", children, len(operations)))

    def __getitem__(self, item: int) -> Group:
        return self.groups[item - self.first]

    def of_box(self, box: Box) -> int:
        """What a click on this box opens. A chart opens nothing."""
        return self._boxes.get(box, self.nodes.plain.get(box.name, NOWHERE))

    def bundle(self, nodes: Sequence[Node]) -> int:
        """One item for some nodes that a group reads."""
        rows = tuple(self.nodes.rows[node] for node in nodes)
        if rows not in self._bundles:
            noun = "weight" if nodes[0] in self.nodes.held.weights else "input"
            names = [self.nodes.names[row] for row in rows[: FEW_NAMES + 1]]
            name = ", ".join(names) if len(rows) <= FEW_NAMES else counted(len(rows), noun)
            if (home := self.parents[rows[0]]) != NOWHERE and self[home].sheet and rows[1:]:
                name = f"part of {self[home].name}"
            self._bundles[rows] = self._group(
                name, list(rows) if nodes[0].op else self._cover(nodes)
            )
        return self._bundles[rows]

    def data(self, pack: Pack) -> dict[str, Any]:
        places, rows = list(self.parents), self.nodes.rows
        for item, step in self._steps.items():
            places[item], places[step] = step, self.parents[item]
        # A call that holds the whole program tells no two places apart.
        everything = self[self.root].size
        whole = {
            i for i, x in enumerate(self.groups, self.first) if x.size == everything and not x.sheet
        }
        places = [NOWHERE if place in whole else place for place in places]
        return {
            "root": self.root,
            "names": [group.name for group in self.groups],
            "counts": pack.integers([len(group.children) for group in self.groups]),
            "children": pack.integers([item for group in self.groups for item in group.children]),
            "parents": pack.integers(places),
            "states": self._states,
            "sheets": {
                item: {
                    "shape": sheet.shape,
                    "cells": pack.integers(
                        [NOWHERE if x is None else rows[x] for x in sheet.cells]
                    ),
                    "note": sheet.note,
                }
                for item, group in enumerate(self.groups, self.first)
                if (sheet := group.sheet)
            },
        }

    def _add(self, group: Group) -> int:
        self.groups.append(group)
        self.parents.append(NOWHERE)
        return len(self.parents) - 1

    def _adopt(self, parent: int, rows: Sequence[int]) -> None:
        self[parent].children += rows
        for row in rows:
            self.parents[row] = parent
        while parent != NOWHERE:
            self[parent].size += len(rows)
            parent = self.parents[parent]

    def _add_calls(self) -> None:
        """A group for each call. Calls with one name in one place are numbered."""
        survey, items, names = self.survey, dict[int, int](), dict[int, str]()
        scopes, derivatives = survey.scopes, survey.derivatives
        before: object = None
        run: list[int] = []
        parent = NOWHERE

        def enter(calls: Iterable[Call]) -> int:
            outer = NOWHERE
            for call in sorted(calls, key=lambda call: call.start):
                if call.start not in items:
                    if (key := id(call.module)) not in names:
                        is_sweep = call.module is DERIVATIVE
                        names[key] = "derivative" if is_sweep else survey.call_name(call.module)
                    item = items[call.start] = self._add(Group(names[key]))
                    self.parents[item] = outer
                    if outer != NOWHERE:
                        self[outer].children.append(item)
                outer = items[call.start]
            return outer

        for node, row in self.nodes.rows.items():
            if node.op is None:
                continue
            sweep = derivatives.get(node)
            if (place := (id(scopes[node]), sweep)) != before:
                if parent != NOWHERE:
                    self._adopt(parent, run)
                before, run, parent = place, [], enter(filter(None, (*scopes[node], sweep)))
            run.append(row)
        if parent != NOWHERE:
            self._adopt(parent, run)

        alike = defaultdict(list)
        for item in items.values():
            alike[self.parents[item], self[item].name].append(self[item])
        for calls in alike.values():
            for number, call in enumerate(calls if len(calls) > 1 else (), 1):
                call.name += f" #{number}"

    def _cover(self, nodes: Iterable[Node]) -> list[int]:
        """The fewest items that hold just these nodes, in forward order."""
        parents = self.parents
        rows = sorted(row for row in map(self.nodes.rows.get, nodes) if row is not None)
        homes, inside = Counter(map(parents.__getitem__, rows)), Counter[int]()
        for item, count in homes.items():
            while item != NOWHERE:
                inside[item] += count
                item = parents[item]
        largest = {}
        for home in homes:
            item = home
            while item != NOWHERE and inside[item] == self[item].size:
                largest[home], item = item, parents[item]
        return list(dict.fromkeys(largest.get(parents[row], row) for row in rows))

    def _fold(self, part: Part, box: Box) -> int:
        if not box.folded:
            return self.nodes.rows.get(part.nodes[0], NOWHERE)
        section, rows = part.section, self.nodes.rows
        if section and (loop := section.loop) and section.numbers:
            steps = []
            for number in section.numbers:
                one, name = range(number, number + 1), f"layer {number + 1}"
                if loop.is_time:
                    name = self.composer.folded.loop(loop).name(one)
                inside = (node for member in loop.rounds[number] for node in member.nodes)
                if (step := self._group(name, self._cover(inside), new=loop.is_time)) != NOWHERE:
                    steps.append(step)
                    if part.kind is Kind.STEP:
                        self._steps |= dict.fromkeys(self[step].children, step)
                        state = [rows[node] for node in loop.states[number] if node in rows]
                        self._states[step] = self.composer.folded.loop(loop).sign, state
            fold = self._group(box.name, steps)
            if steps and steps[-1] in self._states:
                self._states[fold] = self._states[steps[-1]]
            return fold
        # A weight is not listed inside a fold of operations, but among what that fold uses.
        children = self._cover([x for x in part.nodes if x.op] or part.nodes)
        are_calls = part.module and all(item >= self.first for item in children)
        repeats = f" × {len(children):,}" if are_calls and part.kind not in LEAVES else ""
        return self._group(box.name + repeats, children)

    def _group(self, name: str, children: list[int], new: bool = False) -> int:
        """A group of these items. Where there is only one, that one will do unless `new`."""
        if len(children) < 2 - new:
            return children[0] if children else NOWHERE
        size = sum(self[item].size if item >= self.first else 1 for item in children)
        return self._add(Group(name, children, size))
