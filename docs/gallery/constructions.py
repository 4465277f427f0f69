"""Draws the gallery's network diagrams, perceptrons, logic and approximations."""

import math
import random
from pathlib import Path

import numpy as np

from chainrule import nn, viz
from chainrule.nn import approximation, logic

HERE = Path(__file__).parent


def save(name, plot):
    plot.figure.savefig(HERE / f"{name}.png", dpi=100)


def wave(x):
    return math.sin(2 * math.pi * x)


def hill(x, y):
    return math.exp(-(x * x + 2 * y * y))


random.seed(1)
nn.seed(1)
save("network-gradients", viz.network(nn.MLP(2, [3, 2, 1], "tanh"), [1.0, -0.5], gradients=True))
block = nn.Residual(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 4))
save(
    "network-residual",
    viz.network(
        nn.Sequential(nn.Linear(784, 4), block, nn.Linear(4, 3), nn.Softmax()), most_units=6
    ),
)
save("network-xor", viz.network(logic.XOR(skip=True)))
save("network-parity", viz.network(logic.parity(5), [1, 0, 1, 1, 0]))

points = np.random.default_rng(4).uniform(-2, 2, (30, 2))
history = nn.Perceptron(2).fit(points, np.sign(points @ [1, 2] - 0.8))
save("perceptron", viz.perceptron_updates(history))
viz.animate_perceptron(history).save(HERE / "perceptron.gif")

save("karnaugh", viz.karnaugh_map(minterms=[0, 2, 4, 5, 8, 10, 12], inputs="WXYZ"))
six = logic.truth_table(
    lambda a, b, c, d, e, f: (not d and not f) or (a and c and f) or (b and not c and e)
)
save("karnaugh-six", viz.karnaugh_map(six))
save("parity-sizes", viz.parity_sizes(12))

turns = np.pi / 2 + 2 * np.pi * np.arange(5) / 5
pentagon = logic.polygon(np.column_stack([np.cos(turns), np.sin(turns)]))
save("polygon", viz.shape(pentagon, sums=True))
house = logic.union([(1, 0), (5, 0), (5, 3), (1, 3)], [(0, 3), (6, 3), (3, 6)])
save("polygon-union", viz.shape(house))

save("pulses", viz.approximation(approximation.pulses(wave, (0, 1), 10), wave))
save("relus", viz.approximation(approximation.relus(wave, (0, 1), 7), wave))
save("box", viz.approximation(approximation.box([(0, 1), (0, 1)])))
save("boxes", viz.approximation(approximation.boxes(hill, [(-2, 2), (-2, 2)], 11), hill))
save("approximation-error", viz.approximation_error(wave, (0, 1)))

x = np.linspace(0, 1, 200)[:, None]
trained = nn.Sequential(nn.Linear(1, 8), nn.ReLU(), nn.Linear(8, 1))
adam = nn.Adam(trained.parameters(), lr=0.01)
nn.fit(trained, x, np.sin(2 * np.pi * x), loss=nn.mse, optimizer=adam, epochs=200, progress=False)
built = approximation.relus(wave, (0, 1), 8)
save("fits", viz.fits({"built": built, "trained": trained}, wave, (0, 1)))
