"""Values beside micrograd and a minimal engine."""

import compileall
import math
import random
import statistics
import subprocess
import sys
import time
import tracemalloc
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from harness import OLDER, compare, duration, durations, isolated, main, options, row, table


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
    cases = {
        "`nn.MLP(2, [16, 16, 1])`, 100 points": ([16, 16, 1], 100),
        "`nn.MLP(2, [4, 4, 1])`, 20 points": ([4, 4, 1], 20),
    }
    compare("Network of Values", cases, our_mlp, {"micrograd": micrograd_mlp})


def bare():
    cases = {"65,000 nodes": ([16, 16, 1], 100), "1,500 nodes": ([4, 4, 1], 20)}
    compare("Bare operators", cases, our_bare, {"minimal engine": minimal_bare}, 0.4)


def example(name):
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
    return import_module(name)


def example_step(name, function, *arguments):
    """Forward and backward through a function of an example. Arguments name its variables."""
    variables = vars(example(name)) | {"name": "isabella"}
    given = [variables[argument] for argument in arguments]

    def step():
        output = variables[function](*given)
        output.backward()
        return output.data

    return step


def programs():
    cases = {
        "the sigmoid neuron": ("sigmoid_neuron", "neuron", "x0", "x1"),
        "the circuit": ("circuit", "circuit", "x", "y", "z", "w"),
        "XOR": ("xor", "compute_loss", "points", "targets"),
        "two moons": ("two_moons", "compute_loss", "points", "labels"),
        "the transformer of Values": ("value_transformer", "compute_loss", "name"),
    }
    compare("Example, forward and backward", cases, example_step, {})


def peak_megabytes(engine):
    step = engine([16, 16, 1], 100)
    tracemalloc.start()
    step()
    return tracemalloc.get_traced_memory()[1] / 1e6


def chain_seconds(length):
    from chainrule import Value

    def step():
        y = x = Value(0.5)
        for _ in range(length // 2):
            y = y * 1.0 + x
        y.backward()
        assert math.isclose(x.grad, length // 2 + 1)

    return statistics.median(durations(step, 0.5, 3))


def watched_seconds():
    import chainrule as cr

    value_transformer = example("value_transformer")

    def forward():
        return value_transformer.compute_loss("isabella")

    return [statistics.median(durations(step, 1, 5)) for step in (forward, cr.watch(forward))]


def import_seconds():
    """A new interpreter's time to import NumPy, and to import chainrule."""
    package = Path(find_spec("chainrule").origin).parent
    compileall.compile_dir(package, quiet=1)  # Installing does this, as it has done for NumPy.
    times = {"numpy": [], "chainrule": []}
    for _ in range(11):
        for module, found in times.items():
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", f"import {module}"], check=True, cwd=package.parent
            )
            found.append(time.perf_counter() - start)
    return list(map(statistics.median, times.values()))


def costs():
    def each(function, *args):
        return [isolated(function, *args, folder=folder) for folder in folders.values()]

    def times(title, other, pairs):
        cells = [f"{duration(ours)}, {ours / base:.2f}× {other}" for base, ours in pairs]
        row(title, *cells)

    folders = {"chainrule": None} | ({OLDER: options.older} if options.older else {})
    table("Other costs", *folders)
    theirs, peaks = isolated(peak_megabytes, micrograd_bare), each(peak_megabytes, our_bare)
    row("peak memory, 65,000 nodes", *(f"{p:.1f} MB, {p / theirs:.3f}× micrograd's" for p in peaks))
    chains = zip(each(chain_seconds, 100_000), each(chain_seconds, 1_000_000), strict=True)
    times("a chain of 1,000,000 nodes", "one of 100,000", chains)
    watched = [isolated(watched_seconds)]  # An older checkout may have no `watch`.
    times("`cr.watch()` on the transformer of Values, forward", "unwatched", watched)
    times("`import chainrule`", "`import numpy`", each(import_seconds))


if __name__ == "__main__":
    main({section.__name__: section for section in (mlp, bare, programs, costs)}, __doc__)
