"""Pictures of folding and linear regions."""

from pathlib import Path

import numpy as np

from chainrule import nn, viz
from chainrule.nn import folding
from chainrule.viz.figures import panels


def save(figure, name):
    figure.savefig(Path(__file__).with_name(f"regions-{name}.png"), dpi=100)


nn.seed(0)

# The weights are from Prince, Understanding Deep Learning, notebook 4.1.
first = folding.shallow([(0, -1), (0, 1), (-0.67, 1)], output=(1, -2, -3, 9.3))
second = folding.shallow([(-0.6, -1), (0.2, 1), (-0.5, 1)], output=(0.5, -1, -1.5, 2))
save(viz.fold(first, second), "fold")
save(viz.joints(folding.merge(first, second)), "joints")

x, y = nn.data.spirals(300, noise=0.03)
classifier = folding.random_network(12, 3, inputs=2, outputs=2)
square = [(-1.2, 1.2)] * 2
figure, (before, after) = panels(1, 2, size=(10, 5.6))
viz.partition(nn.linear_regions(classifier, square), ax=before)
nn.fit(classifier, x, y, optimizer=nn.Adam(classifier, 0.01), epochs=150, progress=False)
viz.partition(nn.linear_regions(classifier, square), boundary=True, ax=after)
before.set_title(f"At random: {before.get_title()}")
after.set_title(f"Trained: {after.get_title()}")
save(figure, "partition")

shapes = [(width, layers) for width in (3, 5, 7, 10) for layers in (1, 2, 3, 5)]
inputs = np.linspace(0, 1, 128)[:, None]
trained = [folding.random_network(*shape) for shape in shapes]
for model in trained:
    targets, adam = np.sin(6 * np.pi * inputs), nn.Adam(model, 0.01)
    nn.fit(model, inputs, targets, loss=nn.mse, optimizer=adam, epochs=150, progress=False)
networks = {
    "sawtooth": [folding.sawtooth(*shape) for shape in shapes],
    "random": [folding.random_network(*shape) for shape in shapes],
    "trained on sin 6πx": trained,
}
save(viz.region_counts(networks).figure, "counts")
