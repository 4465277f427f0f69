"""A program as a tree of sections: its calls, the steps of its loops, and its statements.

Only the sections that get opened are ever divided, and dividing one is a pass over its nodes.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, pairwise

from ....autograd.loops import find_loops
from ....autograd.module_calls import DERIVATIVE, Call, UserFunction, calls_returning
from ....autograd.node import Node
from ....autograd.ops.elementwise import add, subtract
from ....autograd.ops.kinds import Affine, Multilinear
from .parts import Kind
from .periods import FEWEST_ROUNDS, Run, find_runs
from .survey import Survey

#: Three calls side by side are more often query, key and value than three examples.
FEWEST_ALIKE = 4
#: So many rounds are a loop, even if their operations take different kinds of input.
FEWEST_UNLIKE = 12
#: A loop with no more steps than this can show them all.
FEW_STEPS = 5
LONGEST_STATEMENT = 8
#: A step may be this many rounds of one pattern, as when it computes that many units.
MOST_UNITS = 64


@dataclass(eq=False)
class Section:
    kind: Kind
    #: Its operations. Code that ran once for each example has one list for each.
    copies: list[list[Node]]
    survey: Survey
    #: The last call that it stands for, if it is a call; and how many calls lie around its inside.
    call: Call | None = None
    depth: int = 0
    #: What it is made of, where that is known without dividing it.
    members: list["Section"] = field(default_factory=list)
    #: For one step or a fold of steps: the loop, and which of its steps these are.
    loop: "Steps | None" = None
    numbers: range = range(0)

    @cached_property
    def nodes(self) -> list[Node]:
        return list(chain.from_iterable(self.copies))

    @cached_property
    def reads(self) -> dict[Node, None]:
        """The nodes from outside that it uses, in order."""
        inside, inputs = set(self.nodes), self.survey.inputs
        return {x: None for node in self.nodes for x in inputs[node] if x not in inside}

    @property
    def start(self) -> Node:
        """The first operation of its last copy."""
        return self.members[0].start if self.members else self.copies[-1][0]

    @property
    def is_chain(self) -> bool:
        """Whether each copy of one operation takes the one before, as the additions of a sum do."""
        return not set(self.nodes).isdisjoint(self.survey.inputs[self.nodes[-1]])

    @property
    def repeats(self) -> int:
        """How many times it ran side by side."""
        last = self.members[-1] if self.kind is Kind.STATEMENT else self
        if last.kind is Kind.SINGLE and last.is_chain:  # Each sum counts once.
            return len(set(last.nodes).difference(*map(self.survey.inputs.__getitem__, last.nodes)))
        return len(last.copies)

    @property
    def is_one_formula(self) -> bool:
        """Whether it is a statement that ran once."""
        members = self.members or [self]
        return self.kind is Kind.STATEMENT and all(len(x.copies) == 1 for x in members)

    @cached_property
    def penalised(self) -> set[Node]:
        """The parameters that it treats all alike, as a penalty on their size does."""
        members = self.members if self.kind is Kind.STATEMENT else [self]
        alike = [
            x.reads for x in members if x.kind is Kind.SINGLE and len(x.reads) >= len(x.copies) > 2
        ]
        is_parameter = self.survey.is_parameter
        return {x for reads in alike if all(map(is_parameter, reads)) for x in reads}

    @cached_property
    def items(self) -> list[list["Section"]]:
        """For each copy, the calls and single operations directly in it."""
        return [list(_items(self, nodes)) for nodes in self.copies]

    @cached_property
    def is_regular(self) -> bool:
        """Whether every copy did the same. Attention over a growing list of keys does not."""
        return bool(self.members) or len({tuple(map(_token, row)) for row in self.items}) == 1

    @cached_property
    def children(self) -> list["Section"]:
        """What takes its place when it is opened, each after those that it uses."""
        if self.loop and len(self.numbers) > 1:
            return self.loop.shown(self.numbers)
        if self.kind is Kind.STATEMENT:
            return self.members
        if self.members:
            return _statements(_with_loops(self.members))
        if self.is_regular:
            items = _with_stacks(_with_loops(_overlaid(self.items)))
            return _statements(_with_forward_passes(items))
        others = Section(Kind.OTHER_CALLS, self.copies[:-1], self.survey, self.call)
        return [others, *_statements(_with_loops(self.items[-1]))]


@dataclass(eq=False)
class Steps:
    """The rounds of a loop in which each feeds the next: time steps, or else stacked layers."""

    rounds: list[list[Section]]
    #: The trainable leaves that every round uses.
    shared: set[Node]
    is_time: bool
    #: The states, where the rounds differ too much to tell them from what else is handed on.
    known_states: list[list[Node]] | None = None

    @cached_property
    def states(self) -> list[list[Node]]:
        """For each round, its nodes that the next one uses; for the last, those in their places."""
        if self.known_states:
            return self.known_states
        states = [_state(before, after) for before, after in pairwise(self.rounds)]
        before, last = (_nodes(members) for members in self.rounds[-2:])
        handed = set(states[-1])
        if [node.op for node in before] == [node.op for node in last]:
            return [*states, [x for node, x in zip(before, last, strict=True) if node in handed]]
        # What the last step made and nothing used is not in the graph, so the places differ.
        ops = {node.op for node in handed}
        made = [x for x in last if x.op in ops and calls_returning(x)]
        return [*states, made[-len(handed) :] or last[-1:]]

    def shown(self, numbers: range) -> list[Section]:
        """The first and last of these rounds, around a fold of the rest."""
        inner = len(numbers) < len(self.rounds)
        if len(numbers) <= 3 or (inner and (len(self.rounds) <= FEW_STEPS or not self.is_time)):
            return [self.section(numbers[i : i + 1]) for i in range(len(numbers))]
        return [self.section(part) for part in (numbers[:1], numbers[1:-1], numbers[-1:])]

    def section(self, numbers: range) -> Section:
        members = [member for number in numbers for member in self.rounds[number]]
        if not self.is_time and len(members) == 1:
            return members[0]
        step = _joined(Kind.STEP if self.is_time else Kind.LAYER, members)
        step.loop, step.numbers = self, numbers
        return step


def _items(section: Section, nodes: Sequence[Node]) -> Iterator[Section]:
    survey, depth = section.survey, section.depth
    derivatives = {} if section.kind is Kind.DERIVATIVE else survey.derivatives

    def call_of(node: Node) -> Call | None:
        scope, derivative = survey.scopes[node], derivatives.get(node)
        call = scope[depth] if len(scope) > depth else None
        return derivative if derivative and (not call or derivative.start < call.start) else call

    for _, group in groupby(nodes, key=lambda node: (call := call_of(node)) and call.start):
        made = list(group)
        if not (call := call_of(made[0])):
            yield from (Section(Kind.SINGLE, [[node]], survey) for node in made)
        elif call.module is DERIVATIVE:
            yield Section(Kind.DERIVATIVE, [made], survey, call, depth)
        else:
            yield Section(Kind.MODULE, [made], survey, call, depth + 1)


def _token(item: Section) -> Hashable:
    """Equal for two items that one line of code could have made."""
    return id(item.call.module) if item.call else item.copies[0][0].op


def are_alike(nodes: Sequence[Node]) -> bool:
    """Whether one formula could have made them all: at each position, the same kind of operand."""
    operands = (node._history().operands for node in nodes)
    return len({tuple(getattr(x, "op", None) for x in each) for each in operands}) < 2


def _nodes(sections: Sequence[Section]) -> list[Node]:
    return [node for section in sections for node in section.nodes]


def _joined(kind: Kind, members: list[Section]) -> Section:
    return Section(kind, [_nodes(members)], members[0].survey, members=members)


def _overlaid(rounds: Sequence[Sequence[Section]]) -> list[Section]:
    """One round that stands for them all."""
    if len(rounds) == 1:
        return list(rounds[0])
    result = []
    for column in zip(*rounds, strict=True):
        last, copies = column[-1], [copy for item in column for copy in item.copies]
        result.append(Section(last.kind, copies, last.survey, last.call, last.depth))
    return result


def _with_forward_passes(items: list[Section]) -> list[Section]:
    """Join what only derivatives use. The call that made it is unknown, if its result is unused."""
    result: list[Section] = []
    for item in items:
        if item.kind is Kind.DERIVATIVE:
            survey, members, inside = item.survey, list[Section](), set[Node]()
            while result and result[-1].kind is not Kind.DERIVATIVE:
                inside.update(nodes := result[-1].nodes)
                users = (user for node in nodes for user in survey.explanation.consumers[node])
                if not all(user in inside or user in survey.derivatives for user in users):
                    break
                members.append(result.pop())
            result += [_joined(Kind.DIFFERENTIATED, members[::-1])] if members[1:] else members
        result.append(item)
    return result


def _with_loops(items: list[Section]) -> list[Section]:
    result: list[Section] = []
    done = 0
    runs = find_runs([_token(item) for item in items])
    if uneven := _uneven_loop(items, runs):
        start, stop, steps = uneven
        shown = steps.shown(range(len(steps.rounds)))
        return _with_loops(items[:start]) + shown + _with_loops(items[stop:])
    for run in runs:
        start, rounds = _rounds(items, run)
        before = items[done:start]
        done = start + len(rounds) * len(rounds[0])
        result += _loop(before, rounds)
    return result + items[done:]


def _with_stacks(items: list[Section]) -> list[Section]:
    """Fold layers of one class that follow each other, as in a deep Sequential."""

    def token(item: Section) -> object:
        if item.call and item.kind is Kind.MODULE:
            is_function = isinstance(item.call.module, UserFunction)
            return _token(item) if is_function else type(item.call.module)
        return _token(item) if item.kind is Kind.SINGLE else item

    result, done = list[Section](), 0
    for start, stop, period in find_runs(list(map(token, items))):
        rounds = [items[i : i + period] for i in range(start, stop - period + 1, period)]
        is_stack = all(_state(*pair) for pair in pairwise(rounds)) and not _shared(rounds)
        if len(rounds) > FEW_STEPS and is_stack and any(x.call for x in rounds[0]):
            result += items[done:start] + Steps(rounds, set(), False).shown(range(len(rounds)))
            done = start + period * len(rounds)
    return result + items[done:]


def _uneven_loop(items: list[Section], runs: Sequence[Run]) -> tuple[int, int, Steps] | None:
    """A loop of calls with different work between them, and where it starts and stops."""
    places = defaultdict(list)
    for place, item in enumerate(items):
        if item.kind is Kind.MODULE and len(item.copies) == 1:
            places[_token(item)].append(place)

    def is_even(found: Sequence[int]) -> bool:
        return any(run.start <= found[1] and found[-2] < run.stop for run in runs)

    for found in places.values():
        if len(found) <= FEW_STEPS or is_even(found):
            continue
        calls = {call.start: (place, call) for place in found if (call := items[place].call)}
        scopes = {node: (call,) for place, call in calls.values() for node in items[place].nodes}
        for loop in find_loops(scopes):
            cuts = [calls[call.start][0] for call in loop.steps]
            if loop.shared and len(cuts) > FEW_STEPS and not is_even(cuts):
                rounds = [items[a:b] for a, b in pairwise([*cuts, cuts[-1] + 1])]
                held = (_weights(each) & items[0].survey.holders.keys() for each in rounds)
                if len(set(map(frozenset, held))) > len(rounds) // 2:
                    continue  # Most rounds have weights of their own, so these are layers.
                last = [
                    x
                    for x in items[cuts[-1]].nodes
                    if any(c.start == loop.steps[-1].start for c in calls_returning(x))
                ]
                return cuts[0], cuts[-1] + 1, Steps(rounds, loop.shared, True, [*loop.states, last])
    return None


def _rounds(items: list[Section], run: Run) -> tuple[int, list[list[Section]]]:
    """Cut a run into rounds that use the same weights, and hand on as little as they can."""

    def cut(start: int, period: int, number: int) -> list[Section]:
        return items[start + number * period : start + (number + 1) * period]

    def shared(start: int, period: int) -> set[Node]:
        last = (run.stop - start) // period - 1
        return _shared([cut(start, period, number) for number in (0, 1, last - 1, last)])

    def cost(start: int) -> tuple[int, int, bool]:
        first = cut(start, period, 0)
        handed = _state(first, cut(start, period, 1))
        return -len(shared(start, period)), len(handed), _starts_layer(first[-1])

    length = run.stop - run.start
    periods = range(run.period, length // FEWEST_ROUNDS + 1, run.period)[:MOST_UNITS]
    period = next((each for each in periods if shared(run.start, each)), run.period)
    starts = range(run.start + length % period, run.start - 1, -1)
    start = min((*starts[:MOST_UNITS], run.start), key=cost) if len(starts) > 1 else run.start
    rounds = [cut(start, period, number) for number in range(length // period)]
    if len(rounds) > FEWEST_ROUNDS and _state(*rounds[-2:]) and not _state(*rounds[-3:-1]):
        rounds.pop()  # It only looks like the others: it uses their total.
    return start, rounds


def _loop(before: list[Section], rounds: list[list[Section]]) -> list[Section]:
    """What is drawn for a loop's rounds, after the items `before` them."""
    first, body, shared = rounds[0], rounds[-1], _shared(rounds)
    state = _state(rounds[-2], body)
    # A step that reads all of the earlier ones, as attention does, has no one state to follow.
    remembers = not set(_nodes(first)).isdisjoint(x for item in body for x in item.reads)
    if not state or remembers or not (shared or len(body) > 1 or body[0].call):
        columns = zip(*rounds[1:], strict=True)
        singles = ([x.nodes[-1] for x in each] for each in columns if not each[0].call)
        # A few additions in a row may have nothing to do with each other.
        by_chance = len(rounds) < FEWEST_UNLIKE and not all(map(are_alike, singles))
        if not by_chance and (len(rounds) >= FEWEST_ALIKE or (shared and len(body) > 1)):
            return before + _with_loops(_overlaid(rounds))
        return before + list(chain.from_iterable(rounds))

    # A first step is shorter if there is no state to read yet.
    near = range(max(0, len(before) - len(body)), len(before))
    opening = [i for i in near if not shared.isdisjoint(before[i].reads)]
    if opening and _state(before[opening[0] :], first):
        before, rounds = before[: opening[0]], [before[opening[0] :], *rounds]
    steps = Steps(rounds, shared, is_time=bool(shared) or not _weights(body))
    return before + steps.shown(range(len(rounds)))


def _weights(items: Sequence[Section]) -> set[Node]:
    return {x for item in items for x in item.reads if x.op is None and x.requires_grad}


def _shared(rounds: Sequence[Sequence[Section]]) -> set[Node]:
    return set.intersection(*map(_weights, rounds))


def _state(before: Sequence[Section], after: Sequence[Section]) -> list[Node]:
    """The nodes of one round that the next uses. A running total, such as a loss, is left out."""
    survey = after[0].survey
    read = {x for item in after for x in item.reads}
    added = {x for item in after if _adds(item) for x in item.reads if survey.uses[x] == 1}
    return [
        node
        for item in before
        for node in item.nodes
        if node in read and not (node in added and _adds(item))
    ]


def _adds(item: Section) -> bool:
    return item.kind is Kind.SINGLE and item.nodes[0].op in (add, subtract)


def _starts_layer(item: Section) -> bool:
    is_product = item.kind is Kind.SINGLE and isinstance(item.nodes[0].op, Multilinear | Affine)
    return is_product and bool(_weights([item]))


def _statements(items: list[Section]) -> list[Section]:
    """Join each operation that has no name and one user to that user, as a line of code does."""
    survey = items[0].survey
    owner = {node: item for item in items if item.kind is Kind.SINGLE for node in item.nodes}
    last: dict[Section, Section] = {}
    members: dict[Section, list[Section]] = defaultdict(list)
    for item in reversed(items):
        last[item] = item
        if item.kind is Kind.SINGLE and not any(node.label for node in item.nodes):
            consumers = survey.explanation.consumers
            users = {owner.get(user) for node in item.nodes for user in consumers[node]} - {item}
            user = users.pop() if len(users) == 1 else None
            if user and user in last and len(members[last[user]]) < LONGEST_STATEMENT:
                last[item] = item if _starts_layer(user) else last[user]
        members[last[item]].append(item)
    return [
        _joined(Kind.STATEMENT, members[item][::-1]) if len(members[item]) > 1 else item
        for item in items
        if last[item] is item
    ]
