"""Layers and losses with inputs that suit them, shared by several test files."""

import numpy as np

#: The name in `nn` and in `torch.nn`, its arguments, and the shape of an input.
LAYERS = [
    ("Linear", (3, 2), {}, (4, 3)),
    ("Linear", (3, 2), {"bias": False}, (3,)),
    ("Linear", (3, 2), {}, (2, 2, 3)),
    ("Flatten", (), {}, (2, 3, 2)),
    ("Flatten", (0, 1), {}, (2, 3, 2)),
    ("Conv2d", (2, 3, 3), {"padding": "same"}, (2, 2, 4, 3)),
    ("Conv2d", (1, 2, (3, 2)), {"stride": (2, 3), "padding": (1, 0)}, (2, 1, 6, 6)),
    ("Conv2d", (2, 1, 1), {"padding": 2, "bias": False}, (1, 2, 2, 2)),
    ("Conv2d", (1, 2, (2, 3)), {"padding": "valid"}, (1, 1, 3, 5)),
    ("MaxPool2d", (2,), {}, (2, 2, 5, 4)),
    ("MaxPool2d", ((2, 3),), {}, (2, 2, 4, 6)),
    ("Conv2d", (2, 2, 2, 2, 1), {}, (2, 2, 4, 4)),
    ("MaxPool2d", (3, 2, 1), {}, (1, 2, 5, 4)),
    ("AvgPool2d", (2,), {}, (2, 2, 5, 4)),
    ("AvgPool2d", ((3, 2), 1, 1), {}, (1, 2, 3, 4)),
    ("BatchNorm1d", (3,), {}, (4, 3)),
    ("BatchNorm1d", (3,), {"momentum": None, "affine": False}, (2, 3, 2)),
    ("BatchNorm2d", (2,), {"momentum": 0.3}, (2, 2, 3, 2)),
    ("LayerNorm", (3,), {}, (2, 3)),
    ("LayerNorm", ((2, 3),), {"elementwise_affine": False}, (2, 2, 3)),
    *((name, (), {}, (2, 3)) for name in ["Sigmoid", "Tanh", "ReLU", "GELU", "Softplus", "PReLU"]),
    ("LeakyReLU", (), {}, (2, 3)),
    ("ELU", (0.5,), {}, (2, 3)),
    ("PReLU", (3,), {}, (2, 3, 2)),
    ("Softmax", (0,), {}, (2, 3)),
]

_random = np.random.default_rng(0)
SCORES, SOFT = _random.normal(size=(4, 3)), _random.dirichlet(np.ones(3), 4)

#: The name in `nn`, a prediction, a target and further arguments.
LOSSES = [
    ("mse", SCORES, SOFT, {}),
    ("half_squared_error", SCORES, SOFT, {}),
    ("l1_loss", SCORES, SOFT, {}),
    ("hinge", SCORES[:, 0], np.array([1, -1, -1, 1]), {}),
    ("binary_cross_entropy", 0.1 + 0.8 * SOFT, SOFT[::-1], {}),
    ("binary_cross_entropy_with_logits", SCORES[:, 0], np.array([1, 0, 0, 1]), {}),
    ("cross_entropy", SCORES, np.array([2, 0, 1, 2]), {}),
    ("cross_entropy", SCORES, np.array([2, 0, 1, 2]), {"label_smoothing": 0.2}),
    ("cross_entropy", SCORES, SOFT, {"label_smoothing": 0.1}),
    ("cross_entropy", SCORES[0], np.array(1), {}),
    ("cross_entropy", SCORES.reshape(2, 3, 2), np.array([[0, 2], [1, 1]]), {}),
]

OPTIMIZERS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.01}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "nesterov": True}),
    ("RMSprop", {}),
    ("RMSprop", {"lr": 0.002, "alpha": 0.9, "momentum": 0.5, "weight_decay": 0.01}),
    ("Adam", {}),
    ("Adam", {"lr": 0.01, "betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.1}),
    ("AdamW", {"lr": 0.01}),
]


def convolutional(nn):
    """A model with every kind of state, from either library's `nn`."""
    return nn.Sequential(
        *(
            nn.Conv2d(1, 3, 3, padding=1, bias=False),
            nn.BatchNorm2d(3),
            nn.PReLU(),
            nn.MaxPool2d(2),
        ),
        *(nn.Flatten(), nn.Linear(12, 5), nn.LayerNorm(5), nn.Tanh(), nn.Linear(5, 3)),
    )


def same_state(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)
