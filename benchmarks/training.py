"""Training on Tensors, beside PyTorch eager: python benchmarks/training.py [SECTION ...].

Both engines get the same float32 weights and the same batch, and must agree on the loss after
three steps. The sections are sgd, layers, fit and memory.
"""

import gc
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
from harness import compare, row, verdict

PEER = "PyTorch eager"


def network(nn, kind, widths):
    """The same model from either library's `nn`."""
    if kind == "conv":
        channels, side, classes = widths
        return nn.Sequential(
            *(nn.Conv2d(channels, 16, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(32 * (side // 2) ** 2, classes)),
        )
    layers = []
    for nin, nout in pairwise(widths[:-1]):
        norm = [nn.BatchNorm1d(nout)] if kind == "batch norm" else []
        layers += [nn.Linear(nin, nout), *norm, nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(*widths[-2:]))


def problem(kind, widths, count):
    from chainrule import nn

    nn.seed(0)
    random = np.random.default_rng(0)
    shape = (widths[0], widths[1], widths[1]) if kind == "conv" else widths[:1]
    x = random.standard_normal((count, *shape), np.float32)
    return network(nn, kind, widths).astype("float32"), x, random.integers(widths[-1], size=count)


def torch_problem(kind, widths, count):
    import torch

    ours, x, y = problem(kind, widths, count)
    model = network(torch.nn, kind, widths)
    model.load_state_dict({name: torch.tensor(array) for name, array in ours.state_dict().items()})
    return model, torch.tensor(x), torch.tensor(y)


def stepper(model, loss_of, optimizer, x, y):
    def step():
        optimizer.zero_grad()
        loss = loss_of(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    step(), step()
    return step


def our_step(kind, widths, batch, name):
    from chainrule import nn

    model, x, y = problem(kind, widths, batch)
    return stepper(model, nn.cross_entropy, getattr(nn, name)(model.parameters(), 1e-3), x, y)


def torch_step(kind, widths, batch, name):
    import torch

    model, x, y = torch_problem(kind, widths, batch)
    fastest = {"fused": True} if name == "Adam" else {}
    optimizer = getattr(torch.optim, name)(model.parameters(), 1e-3, **fastest)
    return stepper(model, torch.nn.functional.cross_entropy, optimizer, x, y)


EPOCHS, TRAINING, HELD_OUT = 2, 1440, 360


def our_fit(kind, widths):
    from chainrule import nn

    model, x, y = problem(kind, widths, TRAINING + HELD_OUT)
    data, validation = (x[:TRAINING], y[:TRAINING]), (x[TRAINING:], y[TRAINING:])
    settings = {"epochs": EPOCHS, "validation": validation, "progress": False, "rng": 0}
    return lambda: nn.fit(model, *data, **settings).validation_loss[-1]


def torch_fit(kind, widths):
    """A hand-written loop that indexes tensors, which is quicker than a DataLoader."""
    import torch

    model, x, y = torch_problem(kind, widths, TRAINING + HELD_OUT)
    loss_of = torch.nn.functional.cross_entropy

    def fit():
        optimizer, random = (
            torch.optim.Adam(model.parameters(), fused=True),
            np.random.default_rng(0),
        )
        for _ in range(EPOCHS):
            for rows in torch.from_numpy(random.permutation(TRAINING)).split(32):
                optimizer.zero_grad()
                loss = loss_of(model(x[rows]), y[rows])
                loss.backward()
                optimizer.step()
                loss.item()
            with torch.no_grad():  # The same scores as `fit` reports.
                (model(x[:1000]).argmax(1) == y[:1000]).float().mean().item()
                outputs = model(x[TRAINING:])
                (outputs.argmax(1) == y[TRAINING:]).float().mean().item()
                score = loss_of(outputs, y[TRAINING:]).item()
        return score

    return fit


def sgd():
    sizes = [
        ((2, 16, 16, 2), 100, 2),
        ((64, 64, 32, 10), 32, 2),
        ((784, 256, 128, 10), 128, 1.1),
        ((1024, 1024, 1024, 10), 512, 0.95),
    ]
    cases, targets = {}, {}
    for widths, batch, target in sizes:
        title = f"Tensor MLP {'-'.join(map(str, widths))}, batch {batch}, SGD"
        cases[title], targets[title, PEER] = ("dense", widths, batch, "SGD"), target
    compare(cases, our_step, {PEER: torch_step}, targets, seconds=0.3, tolerance=1e-4)


def layers():
    cases = {
        "64-64-32-10, batch 32, Adam": ("dense", (64, 64, 32, 10), 32, "Adam"),
        "784-256-128-10, batch 128, Adam": ("dense", (784, 256, 128, 10), 128, "Adam"),
        "64-64-32-10 with batch norm, batch 32, SGD": ("batch norm", (64, 64, 32, 10), 32, "SGD"),
        "convolutional net on 8×8 images, batch 32, SGD": ("conv", (1, 8, 10), 32, "SGD"),
        "convolutional net on 28×28 images, batch 32, SGD": ("conv", (1, 28, 10), 32, "SGD"),
    }
    compare(cases, our_step, {PEER: torch_step}, seconds=0.25, tolerance=1e-4)


def fit():
    work = f"`fit`, {EPOCHS} epochs of {TRAINING:,} examples, Adam, with validation"
    cases = {
        f"{work}: 64-64-32-10": ("dense", (64, 64, 32, 10)),
        f"{work}: convolutional net on 8×8 images": ("conv", (1, 8, 10)),
    }
    compare(cases, our_fit, {PEER: torch_fit}, seconds=0.2, tolerance=1e-2)


def memory():
    """With the cycle collector off, so that a graph which only it could free would show."""
    step, held = our_step("batch norm", (64, 64, 32, 10), 32, "Adam"), []
    gc.disable()
    tracemalloc.start()
    for steps in (1000, 9000):
        for _ in range(steps):
            step()
        held.append(tracemalloc.get_traced_memory()[0] / 1000)
    tracemalloc.stop()
    gc.enable()
    sizes = f"{held[0]:.0f} kB, then {held[1]:.0f} kB"
    goal = f"flat: {verdict(held[1] < 1.05 * held[0])}"
    row("memory held after 1,000 and 10,000 steps (batch norm, Adam)", "", "", sizes, "", goal)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (sgd, layers, fit, memory)}
    for name in sys.argv[1:] or sections:
        sections[name]()
