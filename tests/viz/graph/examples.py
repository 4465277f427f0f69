"""Graphs that the drawing tests share, and ways to read a picture back."""

import random
from xml.etree import ElementTree

import numpy as np

import chainrule as cr
from chainrule import nn
from tests.examples import programs

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD_LABELS = [
    "<a> & <b>", "a->b", "{w}", r"\nabla", r"\N", '"q"', "it's", "가중치", "</script>", "$x$",
    "a|b", "<!--", "&amp;",
]  # fmt: skip


def named(node, label):
    node.label = label
    return node


def neuron():
    x, w, b = cr.Value(2.0, "x"), cr.Value(-0.5, "w"), cr.Value(1.5, "b")
    return (named(w * x, "u") + b).tanh()


def fan_out():
    """x reaches L by two paths, which bring 6·6 = 36 and 6."""
    x = cr.Value(3.0, "x")
    return named(6 * named(named(x**2, "u") + x, "v"), "L")


def network(seed=1):
    random.seed(seed)
    model = nn.MLP(2, [2, 1], activation="tanh")
    inputs = [cr.Value(random.uniform(-1, 1), label) for label in ("x₁", "x₂")]
    return nn.mse([model(inputs)], [1.0])


def classifier():
    nn.seed(0)
    probabilities = named(cr.softmax(nn.Linear(4, 3)(np.array([0.5, -1.0, 2.0, 0.1]))), "p")
    return named(-cr.log(probabilities[2]), "L")


def convolutional():
    nn.seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 10)
    )
    images = np.random.default_rng(0).normal(size=(8, 1, 8, 8))
    return nn.cross_entropy(model(images), np.arange(8))


def residual():
    nn.seed(0)
    blocks = [nn.Residual(nn.Linear(8, 8), nn.Tanh()) for _ in range(2)]
    return nn.Sequential(nn.Linear(8, 8), *blocks)(np.ones((5, 8))).sum()


def chain(steps=2000):
    h = cr.Value(0.5, "x")
    for _ in range(steps):
        h = h.sin()
    return h


def batch(widths=(4, 4, 1), examples=200):
    """A model, and its loss on many examples with a penalty on its parameters."""
    random.seed(0)
    model = nn.MLP(2, widths, activation="tanh")
    points = [(random.random(), random.random()) for _ in range(examples)]
    errors = [(model([cr.Value(a), cr.Value(b)]) - a * b) ** 2 for a, b in points]
    return model, named(sum(errors) + 1e-3 * sum(p * p for p in model.parameters()), "loss")


def tangle(rng, size):
    """A random graph with shared nodes and long wires."""
    nodes = [cr.Value(rng.uniform(-1, 1)) for _ in range(1 + size // 8)]
    for _ in range(size):
        a, b = rng.choice(nodes[-5:]), rng.choice(nodes[-5:] if rng.random() < 0.8 else nodes)
        nodes.append(rng.choice([a + b, a * b, a.tanh(), a - 1]))
    return sum(rng.sample(nodes, 3), nodes[-1])


def watched(name):
    """The graph of a course program, with its own names and functions."""
    loss = programs.load(name).loss
    with cr.watch():
        return loss()


def groups(svg, kind):
    """The lines of text in each "node" or "edge" of an SVG, or in the "rest" of it."""
    found = ElementTree.fromstring(svg).iterfind(f"{SVG}g[@class='{kind}']")
    return [["".join(text.itertext()) for text in group.iter(f"{SVG}text")] for group in found]


def boxes(drawing):
    """Each box's text on one line, by the box's name."""
    names = (box.name for box in drawing.scene.boxes)
    return dict(zip(names, map(" ".join, groups(drawing.svg, "node")), strict=True))


def labels(drawing):
    return [" ".join(lines) for lines in groups(drawing.svg, "edge")]


def footer(drawing):
    return " ".join(groups(drawing.svg, "rest")[0])


def random_graph(seed):
    """By turns: a tangle, a network of Values, Tensor layers with skips, and a loop."""
    rng = random.Random(seed)
    random.seed(seed)
    nn.seed(seed)
    if seed % 4 == 0:
        return tangle(rng, rng.randint(4, 30))
    if seed % 4 == 1:
        inputs = [cr.Value(rng.uniform(-1, 1)) for _ in range(rng.randint(1, 3))]
        widths = [rng.randint(1, 3) for _ in range(rng.randint(1, 2))]
        return (nn.MLP(len(inputs), [*widths, 1], activation="tanh")(inputs) - 1) ** 2
    if seed % 4 == 2:
        layers = [nn.Linear(3, 3) for _ in range(rng.randint(1, 4))]
        nodes = [layers[0](np.random.default_rng(seed).normal(size=(5, 3)))]
        for _ in range(rng.randint(2, 9)):
            h, earlier = nodes[-1], rng.choice(nodes)
            nodes.append(rng.choice([rng.choice(layers)(h), h.tanh(), h + earlier, h * earlier]))
        return nodes[-1].mean()
    w, u, b, h = (cr.Value(rng.uniform(-1, 1), name) for name in "wubh")
    outputs = []
    for _ in range(rng.randint(2, 5)):
        h = (w * h + u * cr.Value(rng.uniform(-1, 1)) + b).tanh()
        outputs += [h**2] * (rng.random() < 0.4)
    return sum(outputs, h)
