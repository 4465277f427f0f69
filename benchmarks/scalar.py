"""Values beside micrograd and a minimal engine: `python benchmarks/scalar.py [section …]`."""

import compileall
import math
import random
import statistics
import subprocess
import sys
import time
import tracemalloc
from importlib.util import find_spec
from pathlib import Path

from harness import compare, duration, durations, isolated, row, verdict


class Minimal:
    """The least an engine can be: slots, and local gradients worked out on the way forward."""

    __slots__ = ("data", "grad", "parents", "slopes")

    def __init__(self, data, parents=(), slopes=()):
        self.data, self.grad, self.parents, self.slopes = data, 0, parents, slopes

    def __add__(self, other):
        other = other if isinstance(other, Minimal) else Minimal(other)
        return Minimal(self.data + other.data, (self, other), (1, 1))

    def __mul__(self, other):
        other = other if isinstance(other, Minimal) else Minimal(other)
        return Minimal(self.data * other.data, (self, other), (other.data, self.data))

    __radd__, __rmul__ = __add__, __mul__

    def relu(self):
        return Minimal(max(0, self.data), (self,), (float(self.data > 0),))

    def backward(self):
        order, seen = [], set()

        def walk(node):
            if node not in seen:
                seen.add(node)
                for parent in node.parents:
                    walk(parent)
                order.append(node)

        walk(self)
        self.grad = 1
        for node in reversed(order):
            for parent, slope in zip(node.parents, node.slopes):  # noqa: B905 (strict is slower)
                parent.grad += slope * node.grad


def points(count):
    generator = random.Random(0)
    xs = [[generator.uniform(-1, 1), generator.uniform(-1, 1)] for _ in range(count)]
    return xs, [1 if x * y > 0 else -1 for x, y in xs]


def training_step(value, predict, parameters, count):
    """Hinge loss with an L2 penalty, written with operators, and one step of descent."""
    xs, ys = points(count)

    def step():
        scores = [predict([value(x) for x in example]) for example in xs]
        losses = [(1 + -y * score).relu() for y, score in zip(ys, scores, strict=True)]
        loss = sum(losses) * (1 / count) + 1e-4 * sum(p * p for p in parameters)
        for p in parameters:
            p.grad = 0
        loss.backward()
        for p in parameters:
            p.data -= 0.01 * p.grad
        return [loss.data, *(p.grad for p in parameters)]

    return step


def mlp_step(value, mlp, widths, count):
    random.seed(0)
    model = mlp(2, widths)
    return training_step(value, model, model.parameters(), count)


def bare_step(value, widths, count):
    random.seed(0)
    layers = [
        [[value(random.uniform(-1, 1)) for _ in range(inputs + 1)] for _ in range(outputs)]
        for inputs, outputs in zip([2, *widths], widths, strict=False)
    ]

    def predict(x):
        for layer in layers:
            x = [sum((w * v for w, v in zip(unit, x)), unit[-1]) for unit in layer]  # noqa: B905
            if layer is not layers[-1]:
                x = [z.relu() for z in x]
        return x[0]

    return training_step(value, predict, [p for a in layers for b in a for p in b], count)


def our_mlp(*args):
    from chainrule import Value, nn

    return mlp_step(Value, nn.MLP, *args)


def micrograd_mlp(*args):
    from micrograd import engine, nn

    sys.setrecursionlimit(100_000)
    return mlp_step(engine.Value, nn.MLP, *args)


def our_bare(*args):
    from chainrule import Value

    return bare_step(Value, *args)


def micrograd_bare(*args):
    from micrograd.engine import Value

    sys.setrecursionlimit(100_000)
    return bare_step(Value, *args)


def minimal_bare(*args):
    sys.setrecursionlimit(100_000)
    return bare_step(Minimal, *args)


def mlp():
    main = "`nn.MLP(2, [16, 16, 1])`, 100 points"
    cases = {main: ([16, 16, 1], 100), "`nn.MLP(2, [4, 4, 1])`, 20 points": ([4, 4, 1], 20)}
    compare(cases, our_mlp, {"micrograd": micrograd_mlp}, {(main, "micrograd"): 35})


def bare():
    main = "bare operators, 65,000 nodes"
    cases = {main: ([16, 16, 1], 100), "bare operators, 1,500 nodes": ([4, 4, 1], 20)}
    compare(cases, our_bare, {"minimal engine": minimal_bare}, {(main, "minimal engine"): 2}, 1)


def peak_megabytes(engine):
    step = engine([16, 16, 1], 100)
    tracemalloc.start()
    step()
    return tracemalloc.get_traced_memory()[1] / 1e6


def memory():
    ours, theirs = isolated(peak_megabytes, our_bare), isolated(peak_megabytes, micrograd_bare)
    goal = f"≤ 0.25: {verdict(ours <= theirs / 4)}"
    cells = f"{theirs:.1f} MB", f"{ours:.1f} MB", f"{ours / theirs:.3f} of it", goal
    row("peak memory, 65,000 nodes", "micrograd", *cells)


def chain_seconds(length):
    from chainrule import Value

    def step():
        y = x = Value(0.5)
        for _ in range(length // 2):
            y = y * 1.0 + x
        y.backward()
        assert math.isclose(x.grad, length // 2 + 1)

    return statistics.median(durations(step, 1, 3))


def growth():
    small, large = isolated(chain_seconds, 100_000), isolated(chain_seconds, 1_000_000)
    cells = duration(small), duration(large), f"{large / small:.1f}× the time", "about 10×"
    row("a chain of 1,000,000 nodes", "the same with 100,000", *cells)


def watched_seconds():
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
    import value_transformer

    import chainrule as cr

    def forward():
        return value_transformer.compute_loss("isabella")

    return [statistics.median(durations(step, 2, 5)) for step in (forward, cr.watch(forward))]


def watch():
    plain, watched = isolated(watched_seconds)
    cells = duration(plain), duration(watched), f"{watched / plain:.2f}× the time"
    goal = f"≤ 3.4×: {verdict(watched <= 3.4 * plain)}"
    row("`cr.watch()` on the transformer of Values, forward", "unwatched", *cells, goal)


def startup():
    # Installing compiles the bytecode, as it has done for NumPy.
    compileall.compile_dir(Path(find_spec("chainrule").origin).parent, quiet=1)
    times = {"numpy": [], "chainrule": []}
    for _ in range(21):
        for module, found in times.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
            found.append(time.perf_counter() - start)
    theirs, ours = map(statistics.median, times.values())
    goal = f"≤ 1.3×: {verdict(ours <= 1.3 * theirs)}"
    cells = duration(theirs), duration(ours), f"{ours / theirs:.2f}× its time", goal
    row("`import chainrule`", "`import numpy`", *cells)


if __name__ == "__main__":
    sections = {
        section.__name__: section for section in (mlp, bare, memory, growth, watch, startup)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
