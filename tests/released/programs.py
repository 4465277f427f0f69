"""The models and graphs behind the stored files. They use only public names."""

import numpy as np

import chainrule as cr
from chainrule import nn


def numbers(*shape):
    """Fixed numbers in (−1, 1), which do not depend on any random generator."""
    return np.sin(1.0 + 1.7 * np.arange(np.prod(shape))).reshape(shape)


def plain(result):
    """A node, a list of nodes or a missing gradient, in a form that JSON can hold."""
    if isinstance(result, list | tuple):
        return [plain(item) for item in result]
    return np.asarray(result.data if isinstance(result, cr.Value | cr.Tensor) else result).tolist()


def weighted_total(result):
    """One number that depends on every element of `result` in a different way."""
    if isinstance(result, list):
        return sum(weighted_total(item) * (index + 1) for index, item in enumerate(result))
    return (result * numbers(*result.shape)).sum() if getattr(result, "shape", ()) else result


POINTS = numbers(24, 2)
CLASSES = (POINTS[:, 0] * POINTS[:, 1] > 0).astype(int)


def tensor_network():
    return nn.Sequential(
        nn.Linear(2, 4, bias=False), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(0.25), nn.Linear(4, 2)
    )


def scalar_network():
    return nn.MLP(2, [3, 2], activation="tanh")


def training_run(build):
    """A model with its optimiser and schedule."""
    model = build()
    optimizer = nn.Adam(model.parameters(), lr=0.05)
    return model, optimizer, nn.CosineAnnealingLR(optimizer, T_max=8, warmup=2)


def train(model, optimizer, schedule, epochs=3):
    options = {"epochs": epochs, "batch_size": 8, "schedule": schedule, "progress": False}
    return nn.fit(model, POINTS, CLASSES, optimizer=optimizer, **options)


def describe_model(model):
    return {name: array.tolist() for name, array in model.state_dict().items()}


def run_module(model, x):
    """What a module holds, and what it computes in eval mode, forward and backward."""
    facts = {
        "class": type(model).__name__,
        "training": model.training,
        "state": describe_model(model),
        "labels": [parameter.label for parameter in model.parameters()],
        "trainable": [parameter.requires_grad for parameter in model.parameters()],
    }
    model.eval()
    model.zero_grad()
    x = np.array(x)
    if x.ndim > 1 and x.dtype == float:
        x = cr.Tensor(x)
    output = model(x)
    weighted_total(output).backward()
    leaves = [p for p in [*model.parameters(), x] if getattr(p, "requires_grad", False)]
    return facts | {"output": plain(output), "gradients": [plain(leaf.grad) for leaf in leaves]}


def run_graph(output, leaves):
    """What a graph holds, and its leaves' gradients after one more backward pass."""
    facts = {
        "output": plain(output),
        "classes": [type(node).__name__ for node in (output, *leaves)],
        "dtypes": [str(np.asarray(node.data).dtype) for node in (output, *leaves)],
        "labels": [node.label for node in (output, *leaves)],
        "trainable": [leaf.requires_grad for leaf in leaves],
        "data": plain(leaves),
        "stored gradients": [plain(leaf.grad) for leaf in leaves],
    }
    weighted_total(output).backward()
    return facts | {"gradients": [plain(leaf.grad) for leaf in leaves]}
