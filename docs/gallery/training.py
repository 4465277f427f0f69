"""Writes the gallery's pictures of data, training and diagnosis beside this file."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits

import chainrule as cr
from chainrule import nn, viz

HERE = Path(__file__).parent


def save(name, plot):
    plot.figure.savefig(HERE / f"training-{name}.png", dpi=100)
    pyplot.close("all")


def network(widths, activation):
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def descend(f, start, rate, steps, momentum=0.0):
    path, velocity = [np.array(start, float)], 0.0
    for _ in range(steps):
        velocity = momentum * velocity + cr.grad(f)(path[-1])
        path.append(path[-1] - rate * velocity)
    return path


nn.seed(0)
random = np.random.default_rng(0)
save(
    "activations",
    viz.activation_functions("sigmoid", "tanh", "relu", "elu", "gelu", bounds=(-3, 3)),
)

x, y = random.normal(size=(200, 100)), random.integers(0, 10, 200)
model = nn.init.normal(network([100] * 7 + [10], nn.Tanh), std=0.05)
save("histograms", viz.layer_histograms(nn.cross_entropy(model(x), y)))

widths = [100] * 12 + [10]
models = {
    "sigmoid": nn.init.lecun(network(widths, nn.Sigmoid)),
    "ReLU, default weights": network(widths, nn.ReLU),
    "ReLU, Kaiming": nn.init.kaiming(network(widths, nn.ReLU)),
    "ReLU, weights too large": nn.init.normal(network(widths, nn.ReLU), std=0.4),
}
save("flow", viz.gradient_flow({name: nn.cross_entropy(m(x), y) for name, m in models.items()}))

x, y = nn.data.spirals(450, noise=0.05, classes=3, turns=1)
x_train, x_test, y_train, y_test = nn.data.train_test_split(x, y, test_size=0.4)
model = nn.init.kaiming(network([2, 8, 32, 3], nn.Tanh))
history = nn.fit(
    model, x_train, y_train, optimizer=nn.Adam(model.parameters(), 0.01), epochs=200,
    validation=(x_test, y_test), statistics=8, snapshots=True, progress=False,
)  # fmt: skip
save("curves", viz.training_curves(history))
save("updates", viz.update_ratios(history))
save("boundary", viz.decision_boundary(model, x_train, y_train))
save("units", viz.unit_responses(model, x))
viz.animate_boundary(model, history, x_train, y_train).save(HERE / "training-boundary.gif")

penalised = {}
for name, penalty in {"no penalty": (0, 0), "L2": (0, 1e-3), "L1": (1e-3, 0)}.items():
    model = penalised[name] = nn.init.kaiming(network([2, 32, 32, 3], nn.ReLU), rng=0)

    def loss(outputs, targets, model=model, penalty=penalty):
        return nn.cross_entropy(outputs, targets) + nn.elastic_net(model, *penalty)

    nn.fit(model, x, y, loss, nn.Adam(model.parameters(), 0.005), epochs=150, progress=False)
save("weights", viz.weight_sizes(penalised))


def valley(p):
    return p[0] ** 2 + 10 * p[1] ** 2


def parabola(x):
    return x**2


figure, (left, right) = viz.figures.panels(1, 2, (10, 4.2))
rates = {f"rate {rate}": descend(parabola, 1, rate, 6) for rate in (0.2, 1.1)}
viz.descent(parabola, rates, ax=left)
paths = {
    "plain": descend(valley, [-4, 1], 0.09, 25),
    "momentum": descend(valley, [-4, 1], 0.02, 25, momentum=0.7),
}
save("descent", viz.descent(valley, paths, ax=right))
save("differences", viz.finite_difference_error(cr.tanh, 0.5))

cloud = random.normal(size=(300, 2)) @ [[2.2, 0.9], [0, 0.45]] + [3, 4]
save("preprocessing", viz.preprocessing(cloud))

digits = load_digits().images[:8]
variants = {
    "original": digits,
    "flipped": nn.data.flip(digits),
    "rotated": nn.data.rotate(digits, 20),
    "zoomed": nn.data.resize_and_crop(digits, 1.4),
    "random": nn.data.augment(digits, degrees=15, pixels=1),
    "mixup": nn.data.mixup(digits, range(8), alpha=8, classes=10)[0],
}
save("augmentation", viz.images(variants, range(8)))
