"""A student with a pencil. The derivatives are written out here, apart from the op table."""

import math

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


def work(problem, mistake=None, at=None, carry=float):
    """Every answer, with one mistake at the edge `at` carried through.

    `carry` is applied to each number that is read off the sheet or used again.
    """
    name, answers = problem.explanation.name, {}
    arriving = {node: [] for node in problem.explanation.nodes}
    for node in reversed(problem.explanation.nodes):
        upstream = 1.0
        if node is not problem.output:
            kept = [x for edge, x in arriving[node] if (mistake, at) != ("overwritten", edge)]
            answers[f"gradient {name(node)}"] = sum(kept)
            upstream = carry(sum(kept))
        seen = [carry(number) for number in node._history().seen]
        for position, source in enumerate(node.inputs):
            edge = f"{name(node)}→{name(source)}"
            slip = mistake if edge == at else None
            local = float(SLOPES[node.op.name](*seen, carry(node.data))[position])
            local = {"sign": -local, "inputs swapped": seen[position]}.get(slip, local)
            downstream = carry(local) * (1 if slip == "upstream forgotten" else upstream)
            answers |= {f"local {edge}": local, f"downstream {edge}": downstream}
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
