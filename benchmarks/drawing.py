"""Drawing and stepping: `python benchmarks/drawing.py [large] [growth] [stepper] [small] [wires]`.

Each time runs from the output node to the finished SVG or HTML, and includes `explain`.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import duration, isolated, row, table

import chainrule as cr
from chainrule import nn, viz


def examples(nodes):
    """A 2-16-16-1 network's loss. Each example adds 68 nodes."""
    model = nn.MLP(2, [16, 16, 1])
    points = [(random.random(), random.random()) for _ in range(nodes // 68)]
    return sum((model(point) - 1) ** 2 for point in points)


def operators(nodes):
    """Least squares with bare operators. Each example adds 5 nodes."""
    w, b = cr.Value(0.5, "w"), cr.Value(0.1, "b")
    return sum((w * random.random() + b - random.random()) ** 2 for _ in range(nodes // 5))


def parameters(nodes):
    """One example through a network with about this many weights."""
    model = nn.MLP(784, [nodes // 797, 10])
    return nn.cross_entropy(model([random.random() for _ in range(784)]), 3)


def chain(nodes):
    h = cr.Value(0.5, "x")
    for _ in range(nodes - 1):
        h = h.sin()
    return h


def network(nodes):
    """A 4-10-8-1 network, padded with a short chain to `nodes`."""
    out = nn.MLP(4, [10, 8, 1], activation="tanh")([cr.Value(random.random()) for _ in range(4)])
    for _ in range(nodes - len(cr.explain(out).nodes)):
        out = out.sin()
    return out


def two_two_one(_):
    return nn.MLP(2, [2, 1])([cr.Value(1.0), cr.Value(2.0)])


def svg(out):
    return viz.draw(out).svg


def html(out):
    return viz.step_through(out).html


def timed(render, graph, nodes, repeats):
    """The median time, and the size of the result in bytes."""
    random.seed(0)
    out, times = graph(nodes), []
    for _ in range(repeats):
        start = time.perf_counter()
        text = render(out)
        times.append(time.perf_counter() - start)
    return statistics.median(times), len(text.encode())


def large():
    titles = {
        examples: "a loss over 1,470 examples",
        operators: "a loss in bare operators",
        parameters: "a loss over 99,000 weights",
        chain: "a chain",
    }
    for graph, title in titles.items():
        seconds, _ = isolated(timed, svg, graph, 100_000, 3)
        row(f"draw 100,000 nodes: {title}", duration(seconds))


def growth():
    small, _ = isolated(timed, svg, examples, 100_000, 1)
    big, _ = isolated(timed, svg, examples, 1_000_000, 1)
    row("draw 1,000,000 nodes", f"{duration(big)}, {big / small:.1f}× the time of 100,000")


def stepper():
    for graph in (network, chain):
        seconds, size = isolated(timed, html, graph, 200, 1)
        row(f"stepper of a 200-node {graph.__name__}", f"{duration(seconds)}, {size / 1e3:.0f} kB")


def small():
    row("draw a 2-2-1 network", duration(isolated(timed, svg, two_two_one, 0, 21)[0]))


def graphviz_paths(source):
    """The edges that `dot` draws for this source, in our pixels."""
    output = subprocess.run(["dot", "-Tjson"], input=source.encode(), capture_output=True).stdout
    for edge in json.loads(output).get("edges", []):
        for points in (step["points"] for step in edge["_draw_"] if step["op"] == "b"):
            yield [points[:1], *(points[i : i + 3] for i in range(1, len(points), 3))]


def wires():
    """Crossings and total wire length, beside Graphviz's for the same boxes and labels."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.examples import programs
    from tests.viz.graph import measures
    from tests.viz.graph.examples import random_graph, watched

    graphs = {
        "200 random graphs": map(random_graph, range(200)),
        "the course programs": map(watched, programs.NAMES),
    }
    table("Graphs", "Crossings", "Graphviz's", "Total length", "Graphviz's")
    for title, outputs in graphs.items():
        drawings = [viz.draw(out) for out in outputs]
        layouts = (
            [[a.path for _, a in measures.wires(d.picture)] for d in drawings],
            [list(graphviz_paths(d.source)) for d in drawings],
        )
        crossings = [f"{sum(map(measures.crossings, paths)):,}" for paths in layouts]
        lengths = [f"{sum(map(measures.length, paths)):,.0f} px" for paths in layouts]
        row(title, *crossings, *lengths)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (large, growth, stepper, small, wires)}
    table("Drawing", "Time")
    for name in sys.argv[1:] or sections:
        sections[name]()
