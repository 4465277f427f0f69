"""Held-out accuracy on scikit-learn's 8×8 digits: python benchmarks/digits.py [test] [choose].

A fifth of the 1,797 images is held out. `choose` never sees it: it tries each candidate on a
validation split of the rest, and names the one with the lowest validation loss. `test`, the
default, trains those choices on all of the rest, and scores them on the held-out fifth.
The images are the UCI optical digits of E. Alpaydin and C. Kaynak.
"""

import sys
import time
from itertools import product

import numpy as np
from harness import duration, row, table
from sklearn.datasets import load_digits

from chainrule import nn

SEEDS, EPOCHS = range(5), 40
CANDIDATES = list(product([0.003, 0.01], [0.0, 0.5, 1.0]))  # Learning rate, and pixels of jitter.
CHOSEN = {"MLP": (0.01, 0.5), "convolutional net": (0.003, 0.5)}


def network(kind):
    if kind == "MLP":
        return nn.Sequential(
            *(nn.Flatten(), nn.Linear(64, 128), nn.ReLU()),
            *(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 10)),
        )
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(32 * 4 * 4, 10)),
    )


def trained(kind, settings, seed, x, y):
    lr, pixels = settings
    nn.seed(seed)
    model = network(kind).astype("float32")
    schedule = nn.CosineAnnealingLR(nn.AdamW(model.parameters(), lr), EPOCHS)

    def jitter(images, labels):
        return nn.data.augment(images, pixels=pixels, degrees=10 * pixels), labels

    augment = jitter if pixels else None
    nn.fit(model, x, y, epochs=EPOCHS, schedule=schedule, augment=augment, progress=False)
    return model


def split(x, y):
    x_kept, x_held, y_kept, y_held = nn.data.train_test_split(x, y, stratify=y, rng=0)
    return (x_kept, y_kept), (x_held, y_held)


def digits():
    data = load_digits()
    return split((data.images[:, None] / 16).astype("float32"), data.target)


def choose():
    training, (x, y) = split(*digits()[0])
    for kind in CHOSEN:
        losses = {}
        for settings in CANDIDATES:
            outputs = nn.predict(trained(kind, settings, 0, *training), x)
            losses[settings] = loss = nn.cross_entropy(outputs, y)
            row(kind, settings, f"validation loss {loss:.4f}", f"{nn.accuracy(outputs, y):.2%}")
        row(kind, min(losses, key=losses.get), "chosen", "")


def test():
    training, (x, y) = digits()
    table("Digits", "Mean accuracy of five seeds (range)", "Slowest run")
    for kind in CHOSEN:
        scores, times = [], []
        for seed in SEEDS:
            start = time.perf_counter()
            model = trained(kind, CHOSEN[kind], seed, *training)
            times.append(time.perf_counter() - start)
            scores.append(nn.accuracy(nn.predict(model, x), y))
        row(
            kind,
            f"{np.mean(scores):.2%} ({min(scores):.2%} to {max(scores):.2%})",
            duration(max(times)),
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["test"]:
        {"choose": choose, "test": test}[name]()
