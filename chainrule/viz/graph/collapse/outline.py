"""Drawing a program by its own structure, opened from the outside in while there is room."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property

from ....autograd.module_calls import UserFunction
from ....autograd.node import Node
from .parts import Kind, Part
from .periods import FEWEST_ROUNDS
from .sections import Section, Steps
from .survey import Survey

#: A call with this share of the operations is the program itself, and may be opened alone.
MAIN_CALL = 0.75
#: Up to this many leaves of one box are drawn one by one.
FEW_LEAVES = 2


class Outline:
    def __init__(self, survey: Survey, operations: list[Node], opened: Sequence[object]) -> None:
        self.survey, self.opened = survey, opened
        self.root = Section(Kind.MODULE, [operations], survey)

    @property
    def is_divided(self) -> bool:
        """Whether the program has functions or derivatives, or was seen to have several lines."""
        if self.survey.has_functions or self.survey.derivatives:
            return True
        return self.survey.is_watched and len(self.root.children) > 1

    @cached_property
    def most_steps(self) -> int:
        """The length of the longest loop whose steps share weights, or 0."""
        # Such weights are used at many depths. Most graphs can stop at this check.
        survey, depths = self.survey, self.survey.explanation.depths
        used_at = defaultdict(set)
        shared = {x for x, uses in survey.uses.items() if uses >= FEWEST_ROUNDS and x.op is None}
        for node in self.root.nodes if shared else ():
            for leaf in survey.inputs[node]:
                if leaf in shared:
                    used_at[leaf].add(depths[node])
        if all(len(found) < FEWEST_ROUNDS for found in used_at.values()):
            return 0
        return max((len(loop.rounds) for loop in self.loops if loop.shared), default=0)

    @cached_property
    def loops(self) -> list[Steps]:
        """The loops over time, except those inside another."""
        sections = [self.root]
        for section in sections:  # The list grows as we go.
            if section.kind is Kind.MODULE:
                sections += section.children
        return [section.loop for section in sections if section.loop and section.loop.is_time]

    def parts(self, fits: Callable[[list[Part]], bool]) -> list[Part]:
        """The most detailed parts that fit; or if none do, the least detailed."""
        sections = self.root.children
        while wanted := [section for section in sections if self._is_wanted(section, sections)]:
            sections = _with_open(sections, wanted)
        parts = self._parts(sections)
        if not fits(parts) and not self.opened:
            parts = self._parts(sections, tight=True)
        while True:
            # Without room for boxes of weights, it is still better to see inside the main call.
            attempts = [(chosen, False) for chosen in self._choices(sections)]
            attempts += [(chosen, True) for chosen, _ in attempts if chosen == self._main(sections)]
            for chosen, tight in attempts:
                more = _with_open(sections, chosen)
                if fits(finer := self._parts(more, tight)):
                    sections, parts = more, finer
                    break
            else:
                return parts

    def _main(self, sections: Sequence[Section]) -> list[Section]:
        least = MAIN_CALL * len(self.root.nodes)
        return [s for s in sections if s.kind is Kind.MODULE and len(s.nodes) >= least]

    def _is_wanted(self, section: Section, sections: Sequence[Section]) -> bool:
        """Whether it must be opened: it is the whole program, or `open=` names something in it."""
        if section.kind in (Kind.SINGLE, Kind.OTHER_CALLS):
            return False
        if len(sections) == 1 and not self.opened and section.kind is not Kind.DERIVATIVE:
            return True
        if section.loop and section.kind is Kind.STEP:  # Of a loop, only the last step is opened.
            last = section.numbers[0] == len(section.loop.rounds) - 1
            return last and any(self._is_wanted(item, ()) for item in section.members)
        if not section.call:
            return any(self._is_wanted(item, ()) for item in section.members)
        key = id(section.call.module)
        return any(key == id(x) or key in self.survey.callers[id(x)] for x in self.opened)

    def _choices(self, sections: Sequence[Section]) -> Iterator[list[Section]]:
        """What to open next, best first. Sections of one rank open together or not at all."""
        calls = [section for section in sections if section.kind is Kind.MODULE]
        outer = [s for s in calls if s.call and not self.survey.is_unit(s.call.module)]
        folds = [s for s in sections if s.loop and len(s.loop.rounds) - 2 == len(s.numbers) > 1]
        layers = [s for s in sections if s.kind is Kind.LAYER and len(s.numbers) == 1]
        statements = [section for section in sections if section.is_one_formula]
        own = [s for s in calls if s.call and isinstance(s.call.module, UserFunction)]
        choices = [outer * (not self.opened), self._main(sections), folds]
        if (
            not outer
            and not self.opened
            and not any(section.kind is Kind.STEP for section in sections)
        ):
            # A function of one statement says more by its name than by a nameless result.
            own = [section for section in own if len(section.children) > 1]
            choices.append(layers or own or statements)
        return (chosen for chosen in choices if chosen and all(s.is_regular for s in chosen))

    def _parts(self, sections: Sequence[Section], tight: bool = False) -> list[Part]:
        """If `tight`, a leaf that only one folded part uses gets no box of its own."""
        parts = [_part(section) for section in sections]
        owner = {node: part for part in parts for node in part.nodes}
        users: dict[Node, list[Part]] = defaultdict(list)
        for part, section in zip(parts, sections, strict=True):
            for source in section.reads:
                if source not in owner:
                    users[source].append(part)
        for leaf, found in users.items():  # A penalty's wires would cross the whole picture.
            found[:] = [
                x for x in found if not x.section or leaf not in x.section.penalised
            ] or found
        leaves = self._leaves(users, tight)
        owner.update((node, part) for part in (*leaves, *parts) for node in part.nodes)
        # Where repeats are drawn as one, a late section can feed an early one of the next repeat.
        earlier = set(leaves)
        for part, section in zip(parts, sections, strict=True):
            sources = (x for x in section.reads if x not in users or part in users[x])
            part.inputs = {owner[x]: None for x in sources if owner[x] in earlier}
            earlier.add(part)
        return leaves + parts

    def _leaves(self, users: dict[Node, list[Part]], tight: bool) -> list[Part]:
        """Parts for the leaves. A module's parameters join its own part, if only that uses them."""
        survey = self.survey
        groups: dict[tuple[Kind, Hashable], list[Node]] = defaultdict(list)
        # If a module is called in several places, all of its parameters stand together.
        reused = {
            part.module
            for leaf, found in users.items()
            for part in found
            if len(found) > 1 and part.module in survey.holders.get(leaf, ())
        }
        for leaf in sorted(users, key=lambda node: node._time):
            found, holders = users[leaf], survey.holders.get(leaf, ())
            loops = (part.section.loop for part in found if part.section)
            folded = found[0].kind is not Kind.SINGLE
            inside = tight or found[0].kind is Kind.STEP or _holds(found[0], holders)
            if loop := next((each for each in loops if each and leaf in each.shared), None):
                groups[Kind.SHARED, loop].append(leaf)
            elif len(found) == 1 and folded and inside and found[0].module not in reused:
                found[0].nodes.append(leaf)
            elif module := next((part.module for part in found if part.module in holders), 0):
                groups[Kind.PARAMETERS, module].append(leaf)
            else:
                kind = Kind.PARAMETERS if survey.is_parameter(leaf) else Kind.INPUTS
                groups[kind, tuple(found)].append(leaf)

        parts = []
        for (kind, key), nodes in groups.items():
            in_formulas = all(
                part.kind in (Kind.SINGLE, Kind.STATEMENT) for part in users[nodes[0]]
            )
            if isinstance(key, Steps):
                section = Section(kind, [nodes], survey, loop=key)
                parts.append(Part(nodes, nodes[-1], {}, kind, section=section))
            elif len(nodes) <= (FEW_LEAVES if in_formulas else 1):
                parts += [Part([node], node, {}) for node in nodes]
            else:
                parts.append(Part(nodes, nodes[-1], {}, kind, key if isinstance(key, int) else 0))
        return parts


def _holds(part: Part, holders: Sequence[int]) -> bool:
    """Whether the part is a call of one of these modules, or a layer that calls one."""
    members = part.section.members if part.section and part.kind is Kind.LAYER else ()
    return part.module in holders or any(id(x.call.module) in holders for x in members if x.call)


def _with_open(sections: Sequence[Section], chosen: Sequence[Section]) -> list[Section]:
    wanted = set(chosen)
    return [
        x for section in sections for x in (section.children if section in wanted else [section])
    ]


def _part(section: Section) -> Part:
    part = Part(list(section.nodes), section.nodes[-1], {}, section.kind, section=section)
    if section.kind is Kind.SINGLE and len(section.copies) > 1:
        part.kind = Kind.STATEMENT
    elif section.call and section.kind is not Kind.DERIVATIVE:
        part.module = id(section.call.module)
    return part
