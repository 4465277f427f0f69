"""A student with a pencil. The derivatives are written out here, apart from the op table."""

import math
import operator

SLOPES = {
    "add": lambda a, b, y: (1, 1),
    "subtract": lambda a, b, y: (1, -1),
    "multiply": lambda a, b, y: (b, a),
    "divide": lambda a, b, y: (1 / b, -a / b**2),
    "power": lambda a, b, y: (b * a ** (b - 1),),
    "maximum": lambda a, b, y: (a > b, b > a),
    "relu": lambda x, y: (x > 0,),
    "tanh": lambda x, y: (1 - y**2,),
    "sigmoid": lambda x, y: (y * (1 - y),),
    "exp": lambda x, y: (y,),
    "log": lambda x, y: (1 / x,),
}


def three_figures(number):
    return float(f"{number:.3g}")


def work(problem, mistake=None, at=None, carry=float, slips=()):
    """Every answer, with one mistake at the edge `at` carried through.

    `carry` is applied to each number that is read off the sheet or used again. `slips` maps the
    names of any boxes to functions that spoil their numbers.
    """

    def write(box, number):
        answers[box] = dict(slips).get(box, float)(number)
        return answers[box]

    name, answers = problem.explanation.name, {}
    arriving = {node: [] for node in problem.explanation.nodes}
    for node in reversed(problem.explanation.nodes):
        upstream = 1.0
        if node is not problem.output:
            kept = [x for edge, x in arriving[node] if (mistake, at) != ("overwritten", edge)]
            upstream = carry(write(f"gradient {name(node)}", sum(kept)))
        seen = [carry(number) for number in node._history().seen]
        for position, source in enumerate(node.inputs):
            edge = f"{name(node)}→{name(source)}"
            slip = mistake if edge == at else None
            local = float(SLOPES[node.op.name](*seen, carry(node.data))[position])
            local = {"sign": -local, "inputs swapped": seen[position]}.get(slip, local)
            local = write(f"local {edge}", local)
            downstream = carry(local) * (1 if slip == "upstream forgotten" else upstream)
            downstream = write(f"downstream {edge}", downstream)
            arriving[source].append((edge, carry(downstream)))
    return answers


def possible_mistakes(problem):
    """Each mistake and edge at which it would change the number."""
    explanation = problem.explanation
    for edge in explanation.edges:
        at = f"{explanation.name(edge.output)}→{explanation.name(edge.input)}"
        if edge.downstream:
            yield "sign", at
            if not math.isclose(edge.upstream, 1, rel_tol=0.06):
                yield "upstream forgotten", at
        if edge.output.op.name == "multiply":
            yield "inputs swapped", at
        if len(explanation.edges_to(edge.input)) > 1:
            yield "overwritten", at


def typed(answers):
    return {name: f"{number:.3g}" for name, number in answers.items()}


SLIPS = [operator.neg, lambda x: 2 * x, lambda x: x + 1, lambda x: x - 2, lambda x: 10 * x]


def with_slips(problem, count, chance):
    """Honest work with `count` slips, each plain to see and each giving a number that is untrue."""
    truth = work(problem)
    while True:
        slips = {box: chance.choice(SLIPS) for box in chance.sample(list(truth), count)}
        answers = work(problem, slips=slips)
        unspoilt = {box: work(problem, slips=slips | {box: float})[box] for box in slips}
        if not any(
            math.isclose(answers[box], other[box], rel_tol=0.1, abs_tol=1e-9)
            for box in slips
            for other in (truth, unspoilt)
        ):
            return answers


def lucky_boxes(problem, answers):
    """How many answers are the true ones, to two figures."""
    truth = work(problem)
    return sum(math.isclose(answers[box], truth[box], rel_tol=0.05, abs_tol=1e-9) for box in truth)


def _guess(chance):
    return chance.randint(-5, 5)


def _with_locals(problem, guess):
    boxes = [box for box in problem.solution if box.startswith("local")]
    return work(problem, slips=dict.fromkeys(boxes, lambda _: guess()))


def _copied_down(problem, chance):
    """A guess on each edge, copied into the boxes below it."""
    answers, number = {}, None
    for box in problem.solution:
        answers[box] = number = _guess(chance) if box.startswith("local") else number
    return answers


def _values_copied(problem, _):
    values = {problem.explanation.name(node): node.data for node in problem.explanation.nodes}
    return {box: values[box.split()[1].rpartition("→")[2]] for box in problem.solution}


def _ones_but_one(problem, chance):
    return dict.fromkeys(problem.solution, 1) | {chance.choice(list(problem.solution)): 7}


#: Ways to fill in a sheet without working the problem.
LAZY = {
    "1 in every box": lambda p, _: dict.fromkeys(p.solution, 1),
    "0 in every box": lambda p, _: dict.fromkeys(p.solution, 0),
    "another number in every box": lambda p, c: dict.fromkeys(p.solution, c.choice([-1, 2, 0.5])),
    "1 in every box but one": _ones_but_one,
    "random, from −5 to 5": lambda p, c: {box: _guess(c) for box in p.solution},
    "random, from −1, 0 and 1": lambda p, c: {box: c.randint(-1, 1) for box in p.solution},
    "a guess on each edge, copied down": _copied_down,
    "the printed values, copied": _values_copied,
    "local gradients of 1, carried through": lambda p, _: _with_locals(p, lambda: 1),
    "random local gradients, carried through": lambda p, c: _with_locals(p, lambda: _guess(c)),
}


def filled_in(form, answers, name=None):
    """The text of a form, as a tidy student hands it in."""
    lines = []
    for line in form.splitlines():
        box = line.removesuffix(" = ").replace("->", "→")
        if box in answers:
            line += f"{answers[box]:.3g}"
        lines.append(f"name: {name}" if name is not None and line.startswith("name:") else line)
    return "\n".join([*lines, ""])
