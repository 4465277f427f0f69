"""Drawings of computation graphs, and a screenshot of the stepper (which needs Chromium)."""

import random
import shutil
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import chainrule as cr
from chainrule import nn, viz

HERE = Path(__file__).parent


def named(node, label):
    node.label = label
    return node


def neuron():
    w, x, b = cr.Value(-0.5, "w"), cr.Value(2.0, "x"), cr.Value(1.5, "b")
    h = named(named(cr.weighted_sum([w], [x], b), "z").tanh(), "h")
    return named(3 * h + x, "y")


def network():
    random.seed(4)
    model = nn.MLP(2, [2, 1], activation="tanh")
    return model([cr.Value(0.5, "x₁"), cr.Value(-1.0, "x₂")])


def softmax():
    weight = cr.Tensor([[0.5, -1.0], [1.0, 0.5], [-0.5, 2.0]], "W")
    scores = named(weight @ np.array([1.0, 0.5]), "z")
    probabilities = named(cr.softmax(scores), "p")
    return named(-cr.log(named(probabilities[1], "t")), "L")


@cr.watch()
def tensors():
    rng = np.random.default_rng(0)
    W1, b1 = cr.Tensor(rng.normal(size=(2, 5))), cr.Tensor(np.zeros(5))
    W2, b2 = cr.Tensor(rng.normal(size=(5, 3))), cr.Tensor(np.zeros(3))
    x = cr.Tensor(rng.normal(size=(4, 2)), requires_grad=False)
    z = x @ W1 + b1
    h = z.relu()
    logits = h @ W2 + b2
    return named(nn.cross_entropy(logits, [0, 1, 2, 1]), "loss")


def convolutional():
    nn.seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 10)
    )
    images = np.random.default_rng(0).normal(size=(8, 1, 8, 8))
    return named(nn.cross_entropy(model(images), np.arange(8)), "L")


def chain():
    h = cr.Value(0.5, "x")
    for _ in range(2000):
        h = h.sin()
    return h


def batch():
    random.seed(0)
    model = nn.MLP(2, [16, 16, 1])
    x, y = nn.data.moons(200, rng=0)
    errors = [(model(point) - target) ** 2 for point, target in zip(x, y, strict=True)]
    return named(sum(errors) / len(errors), "L")


def findings():
    nn.seed(0)
    hidden = [layer for _ in range(5) for layer in (nn.Linear(16, 16), nn.ReLU())]
    model = nn.Sequential(*hidden, nn.Linear(16, 1))
    model[4].bias.data -= 5
    return named(
        nn.mse(model(np.random.default_rng(0).normal(size=(64, 16))), np.ones((64, 1))), "L"
    )


def screenshot(stepper, step, path):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 720}, reduced_motion="reduce")
        page.set_content(stepper.html)
        page.get_by_role("button", name="What if").click()
        page.get_by_label("Learning rate").fill("0.02")
        for _ in range(8):
            page.get_by_text("Gradient step").click()
        page.get_by_label("Step", exact=True).fill(str(step))
        page.evaluate("document.activeElement.blur()")
        page.screenshot(path=path)


for graph in (neuron, network, chain, batch):
    viz.draw(graph()).save(HERE / f"graph-{graph.__name__}.svg")
for graph in (tensors, convolutional):
    viz.draw(graph(), fit="slide").save(HERE / f"graph-{graph.__name__}.svg")
viz.draw(softmax(), jacobians=True).save(HERE / "graph-softmax.svg")
loss = findings()
viz.draw(loss, level="modules", findings=nn.diagnose(loss)).save(HERE / "graph-findings.svg")

w, x, b = cr.Value(-0.5, "w"), cr.Value(2.0, "x"), cr.Value(1.5, "b")
h = named(named(cr.weighted_sum([w], [x], b), "z").tanh(), "h")
stepper = viz.step_through(named((h + 0.5) ** 2, "loss"))
through_tanh = next(index for index, step in enumerate(stepper.steps) if "From h" in step.text)
screenshot(stepper, through_tanh, HERE / "graph-stepper.png")
