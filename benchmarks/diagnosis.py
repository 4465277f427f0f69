"""`nn.diagnose`: what it costs, and how often it is right.

python benchmarks/diagnosis.py [cost] [tuned] [unseen] [students] [blind]
"""

import statistics
import sys
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import patients
import students
from harness import duration, durations, row, table

import chainrule as cr
from chainrule import nn

BROKEN, HEALTHY = 220, 240


def dense(widths, batch, activation=nn.ReLU):
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
    model = nn.Sequential(*layers[:-1]).astype("float32")
    return classifier(model, np.random.default_rng(0).normal(size=(batch, widths[0])))


def convolutional():
    model = nn.Sequential(
        nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16, 10),
    )  # fmt: skip
    return classifier(model, np.random.default_rng(0).normal(size=(32, 1, 8, 8)))


def classifier(model, x):
    x, y = x.astype("float32"), np.arange(len(x)) % 2
    return model.parameters(), lambda: nn.cross_entropy(model(x), y)


def neurons(points, written_out=False):
    model, (x, y) = nn.MLP(2, [16, 16, 1]), nn.data.moons(points)
    x, y = x.tolist(), (2.0 * y - 1).tolist()

    def by_hand(h):
        for layer in model.layers:
            h = [sum((w * v for w, v in zip(n.w, h, strict=True)), n.b) for n in layer.neurons]
            h = h if layer is model.layers[-1] else [cr.relu(z) for z in h]
        return h[0]

    forward = by_hand if written_out else model
    return model.parameters(), lambda: nn.hinge([forward(point) for point in x], y)


CASES = {
    "2-16-16-2, batch 100": lambda: dense([2, 16, 16, 2], 100),
    "64-64-32-10, batch 32": lambda: dense([64, 64, 32, 10], 32),
    "784-256-128-10, batch 128": lambda: dense([784, 256, 128, 10], 128),
    "20 sigmoid layers of 32, batch 64": lambda: dense([32] * 21, 64, nn.Sigmoid),
    "convolutional, batch 32": convolutional,
    "`nn.MLP(2, [16, 16, 1])`, 100 points": lambda: neurons(100),
    "the same, 1,000 points": lambda: neurons(1000),
    "the same in bare operators, 100 points": lambda: neurons(100, written_out=True),
}


def cost():
    table("Network", "Training step (SGD)", "`nn.diagnose`", "In steps")
    for title, build in CASES.items():
        nn.seed(0)
        parameters, compute = build()
        optimizer, loss = nn.SGD(parameters, 0.01), compute()

        def step(optimizer=optimizer, compute=compute):
            optimizer.zero_grad()
            compute().backward()
            optimizer.step()

        one, look = (
            statistics.median(durations(work, 0.4, 4)[1:])
            for work in (step, lambda loss=loss: nn.diagnose(loss))
        )
        row(title, duration(one), duration(look), f"{look / one:.1f}")


def accuracy(title, shapes, first_seed):
    """Each network takes its turn at one of the ways of writing it."""
    counts = defaultdict(lambda: np.zeros(3, int))
    for make, number in (patients.broken, BROKEN), (patients.healthy, HEALTHY):
        for seed in range(first_seed, first_seed + number):
            patient = make(seed, shapes)
            form = patient.forms()[seed % 7 % len(patient.forms())]
            found, unfounded = patient.verdict(nn.diagnose(patient.loss(form)).findings)
            counts[patient.kind] += (1, found, bool(unfounded))
    row(title, "networks", "found at the right layer", "with a false alarm")
    row(*["---"] * 4)
    for kind, (total, found, alarms) in counts.items():
        row(kind or "healthy", total, found if kind else "", alarms)


def mistakes(first_seed=100_000):
    counts = defaultdict(lambda: np.zeros(3, int))
    for seed in range(first_seed, first_seed + 20 * len(students.MISTAKES)):
        name, kind, case = students.mistaken(seed)
        kinds = {finding.kind for finding in nn.diagnose(case.loss()).findings}
        counts[name] += (1, kind in kinds, bool(kinds - {kind}))
    for seed in range(first_seed, first_seed + 30 * len(students.SOUND)):
        name, case = students.sound(seed)
        counts[f"sound: {name}"] += (1, 0, bool(nn.diagnose(case.loss()).findings))
    row("in students' styles", "networks", "found", "with another finding")
    row(*["---"] * 4)
    for name, (total, found, alarms) in counts.items():
        row(name.replace("_", " "), total, "" if name.startswith("sound") else found, alarms)


def blind(seeds=range(4)):
    import blind_networks  # It loads scikit-learn, which would slow the collector in `cost`.

    def found(loss, model):
        return {finding.kind for finding in nn.diagnose(loss, model).findings}

    wrong, faulty, healthy = Counter(), [], []
    for name, loss, model, kinds in blind_networks.faulty(seeds):
        faulty.append(bool((reported := found(loss, model)) & kinds))
        wrong[f"missed: {name}", ", ".join(sorted(reported))] += not faulty[-1]
    for name, loss, model in blind_networks.healthy(seeds):
        healthy.append(bool(reported := found(loss, model)))
        wrong[f"false alarm: {name}", ", ".join(sorted(reported))] += healthy[-1]
    print(
        f"Found {sum(faulty)} of {len(faulty)}; false alarms on {sum(healthy)} of {len(healthy)}."
    )
    for (name, reported), times in (+wrong).items():
        row(name, reported or "no findings", times)


SECTIONS = {
    "cost": cost,
    "tuned": lambda: accuracy("seeds and shapes used in tuning", patients.TUNED, 0),
    "unseen": lambda: accuracy("other seeds and shapes", patients.UNSEEN, 100_000),
    "students": mistakes,
    "blind": blind,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
        print()
