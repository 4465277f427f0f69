"""The runs behind the files in this folder, which commit 1988992 wrote by running this script."""

import pickle
from pathlib import Path

import pandas as pd

from chainrule import nn

FOLDER = Path(__file__).parent
X, Y = nn.data.moons(12, rng=0)


def tensors(seed):
    nn.seed(seed)
    layers = nn.Linear(2, 3), nn.BatchNorm1d(3), nn.ReLU(), nn.Dropout(0.2), nn.Linear(3, 2)
    model = nn.Sequential(*layers)
    optimizer = nn.SGD(model, 0.1, momentum=0.9)
    return model, optimizer, nn.StepLR(optimizer, 1, 0.5)


def values(seed):
    nn.seed(seed)
    model = nn.MLP(2, [2, 2], "tanh")
    optimizer = nn.Adam(model, 0.1)
    return model, optimizer, nn.CosineAnnealingLR(optimizer, 5, warmup=1)


def train(model, optimizer, schedule):
    nn.fit(model, X, Y, schedule=schedule, epochs=2, batch_size=4, max_norm=0.3, progress=False)


if __name__ == "__main__":
    for start in values, tensors:
        model, *rest = start(0)
        train(model, *rest)
        nn.save(model, FOLDER / f"{start.__name__}-halfway.safetensors", *rest)
        train(model, *rest)
        nn.save(model, FOLDER / f"{start.__name__}-finished.safetensors")
    model[3].eval()
    scale = nn.data.Whiten(pd.DataFrame(X, columns=["a", "b"]))
    saved = model, nn.predict(model, X), scale, scale(X)
    (FOLDER / "layers.pickle").write_bytes(pickle.dumps(saved))
