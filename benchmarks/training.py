"""Training on Tensors, beside PyTorch eager.

Both engines get the same float32 weights and the same batch, and must agree on the loss after
three steps.
"""

import gc
import tracemalloc
from itertools import pairwise

import numpy as np
from course_engines import eager_stepper, first_losses
from harness import compare, isolated, main, row, table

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
    return first_losses(eager_stepper(lambda x, y: loss_of(model(x), y), optimizer, (x, y)))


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


def steps():
    cases = {
        "2-16-16-2, batch 100, SGD": ("dense", (2, 16, 16, 2), 100, "SGD"),
        "64-64-32-10, batch 32, SGD": ("dense", (64, 64, 32, 10), 32, "SGD"),
        "784-256-128-10, batch 128, SGD": ("dense", (784, 256, 128, 10), 128, "SGD"),
        "1024-1024-1024-10, batch 512, SGD": ("dense", (1024, 1024, 1024, 10), 512, "SGD"),
        "64-64-32-10, batch 32, Adam": ("dense", (64, 64, 32, 10), 32, "Adam"),
        "784-256-128-10, batch 128, Adam": ("dense", (784, 256, 128, 10), 128, "Adam"),
        "64-64-32-10 with batch norm, batch 32, SGD": ("batch norm", (64, 64, 32, 10), 32, "SGD"),
        "convolutional net on 8×8 images, batch 32, SGD": ("conv", (1, 8, 10), 32, "SGD"),
        "convolutional net on 28×28 images, batch 32, SGD": ("conv", (1, 28, 10), 32, "SGD"),
    }
    compare("Layers from `nn`", cases, our_step, {PEER: torch_step}, tolerance=1e-4)


def fit():
    work = f"`fit`, {EPOCHS} epochs of {TRAINING:,} examples, Adam, with validation"
    cases = {
        "64-64-32-10": ("dense", (64, 64, 32, 10)),
        "convolutional net on 8×8 images": ("conv", (1, 8, 10)),
    }
    compare(work, cases, our_fit, {PEER: torch_fit}, tolerance=1e-2)


def kilobytes_held():
    """With the cycle collector off, so that a graph which only it could free would show."""
    step, held = our_step("batch norm", (64, 64, 32, 10), 32, "Adam"), []
    gc.disable()
    tracemalloc.start()
    for steps in (1000, 9000):
        for _ in range(steps):
            step()
        held.append(tracemalloc.get_traced_memory()[0] / 1000)
    return held


def memory():
    table("Memory held", "After 1,000 steps", "After 10,000")
    row(
        "64-64-32-10 with batch norm, Adam",
        *(f"{size:.0f} kB" for size in isolated(kilobytes_held)),
    )


if __name__ == "__main__":
    main({section.__name__: section for section in (steps, fit, memory)}, __doc__)
