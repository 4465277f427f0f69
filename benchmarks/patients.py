"""Seeded networks for `nn.diagnose`: healthy ones, and ones with a known fault at a known layer."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

import chainrule as cr
from chainrule import nn

FORMS = ("modules", "rows", "columns", "neurons", "values")
GAINS = {"relu": 2**0.5, "leaky_relu": 2**0.5, "elu": 1.2, "gelu": 2**0.5, "tanh": 1, "sigmoid": 1}

#: The choices of inputs, hidden width, hidden layers and batch size.
TUNED = {"inputs": (2, 5, 20), "width": (8, 16, 32), "depth": (1, 2, 3, 5), "batch": (32, 64)}
UNSEEN = {
    "inputs": (3, 9, 50),
    "width": (6, 12, 48, 100),
    "depth": (1, 2, 4, 7),
    "batch": (20, 150),
}


@dataclass
class Patient:
    activation: str
    weights: list
    biases: list
    x: np.ndarray
    y: np.ndarray
    #: The planted fault, the layers at which it may be reported, and the kinds that it also causes.
    kind: str | None = None
    layers: tuple = ()
    effects: tuple = ()

    def model(self):
        modules = []
        for weight, bias in zip(self.weights, self.biases, strict=True):
            modules += [nn.Linear(*weight.shape[::-1]), nn.Activation(getattr(cr, self.activation))]
            modules[-2].weight.data, modules[-2].bias.data = weight, bias
        return nn.Sequential(*modules[:-1])

    def loss(self, form="modules"):
        """The same loss, written in one of the five ways in FORMS."""
        if form == "modules":
            return nn.cross_entropy(self.model()(self.x), self.y)
        h = {"rows": self.x, "columns": self.x.T}.get(form, self.x.tolist())
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            f = getattr(cr, self.activation) if number < len(self.weights) else None
            if form == "rows":
                h = h @ cr.Tensor(weight.T) + cr.Tensor(bias)
            elif form == "columns":
                h = cr.Tensor(weight) @ h + cr.Tensor(bias[:, None])
            else:
                make = _written_out if form == "values" else nn.Neuron.from_weights
                units = [make(w, b, f) for w, b in zip(weight, bias, strict=True)]
                h = [[unit(example) for unit in units] for example in h]
                continue
            h = f(h) if f else h
        return nn.cross_entropy(h.T if form == "columns" else h, self.y)

    def forms(self):
        """The forms that are quick enough at this size."""
        small = sum(weight.size for weight in self.weights) * len(self.x) < 20_000
        return FORMS if small else FORMS[:3]

    def verdict(self, findings):
        """Whether the planted fault was found in its place, and any findings that have no cause."""
        hits = [f for f in findings if f.kind == self.kind and set(f.layers) & set(self.layers)]
        found = self.kind is None or any(set(f.layers) <= set(self.layers) for f in hits)
        return found, [f for f in findings if f not in hits and f.kind not in self.effects]


def _written_out(weights, bias, f):
    w, b = [cr.Value(weight) for weight in weights], cr.Value(bias)

    def unit(x):
        z = sum((wi * xi for wi, xi in zip(w, x, strict=True)), b)
        return f(z) if f else z

    return unit


def _network(random, shapes, activations=("relu", "leaky_relu", "elu", "gelu", "tanh"), depth=None):
    inputs, width, usual_depth, batch = (int(random.choice(shapes[key])) for key in TUNED)
    activation, classes = str(random.choice(activations)), int(random.integers(2, 5))
    sizes = [inputs, *[width] * (depth or usual_depth), classes]
    weights = [random.normal(0, GAINS[activation] / a**0.5, (b, a)) for a, b in pairwise(sizes)]
    x = random.normal(size=(batch, inputs))
    y = np.tanh(x @ random.normal(size=(inputs, classes))).argmax(1)
    return Patient(activation, weights, [np.zeros(size) for size in sizes[1:]], x, y)


def healthy(seed, shapes=TUNED):
    """In turn: Kaiming or LeCun weights, PyTorch's default ones, and a network after training."""
    random = np.random.default_rng(seed)
    shallow_sigmoid = seed % 10 == 9
    patient = (
        _network(random, shapes, ["sigmoid"], 1) if shallow_sigmoid else _network(random, shapes)
    )
    if seed % 3 == 0:
        return patient
    model = patient.model()
    layers = list(model)[::2]
    if seed % 3 == 2:
        nn.fit(
            model,
            patient.x,
            patient.y,
            optimizer=nn.Adam(model.parameters(), 0.01),
            epochs=30,
            batch_size=150,
            progress=False,
            rng=seed,
        )
    elif len(layers) <= 5:  # Deeper than this, the default weights really do lose the gradient.
        layers = [nn.Linear(*weight.shape[::-1], rng=random) for weight in patient.weights]
    patient.weights = [layer.weight.data for layer in layers]
    patient.biases = [layer.bias.data for layer in layers]
    return patient


def _any_hidden(random, patient):
    """Choose the layer for a fault, and return its index."""
    index = int(random.integers(len(patient.weights) - 1))
    patient.layers = (index + 1,)
    return index


def deep_sigmoid(random, shapes):
    patient = _network(random, shapes, ["sigmoid"], int(random.integers(7, 12)))
    patient.layers, patient.effects = range(1, len(patient.weights)), ("same-sign",)
    return "vanishing", patient


def all_weights_small(random, shapes):
    patient = _network(random, shapes, ["tanh", "relu"], int(random.integers(4, 8)))
    patient.weights = [random.normal(0, 0.01, weight.shape) for weight in patient.weights]
    patient.layers = range(1, len(patient.weights))
    return "vanishing", patient


def one_layer_tiny(random, shapes):
    patient = _network(random, shapes)
    index = _any_hidden(random, patient) + 1
    patient.weights[index] *= 1e-5
    patient.layers = (index + 1,)
    return "vanishing", patient


def all_weights_large(random, shapes):
    patient = _network(random, shapes, ["relu", "leaky_relu"], int(random.integers(6, 10)))
    patient.weights = [5 * weight for weight in patient.weights]
    patient.layers = range(1, len(patient.weights))
    return "exploding", patient


def one_layer_huge(random, shapes):
    patient = _network(random, shapes, ["relu", "leaky_relu"])
    index = _any_hidden(random, patient) + 1
    patient.weights[index] *= 1e5
    patient.layers = (index + 1,)
    return "exploding", patient


def large_weights_into_tanh(random, shapes):
    patient = _network(random, shapes, ["tanh"])
    patient.weights[_any_hidden(random, patient)] *= 30
    return "saturated", patient


def negative_bias(random, shapes):
    patient = _network(random, shapes, ["relu"])
    patient.biases[_any_hidden(random, patient)][:] = -30
    return "dead", patient


def half_the_biases_negative(random, shapes):
    patient = _network(random, shapes, ["relu"])
    patient.biases[_any_hidden(random, patient)][::2] = -30
    return "dead", patient


def constant_weights(random, shapes):
    patient = _network(random, shapes)
    index = _any_hidden(random, patient)
    patient.weights[index][:] = patient.weights[index][0]
    patient.weights[index + 1][:] = patient.weights[index + 1][:, :1]
    patient.effects = ("dead",)  # Copies of one unit leave half of the next layer no way to fire.
    return "symmetric", patient


def uncentred_inputs(random, shapes):
    patient = _network(random, shapes, ["relu", "leaky_relu", "elu"])
    patient.x, patient.layers = 1 + patient.x / 8, (1,)
    return "same-sign", patient


def nan_weight(random, shapes):
    patient = _network(random, shapes)
    patient.weights[_any_hidden(random, patient)][0, 0] = np.nan
    return "non-finite", patient


FAULTS = (
    deep_sigmoid, all_weights_small, one_layer_tiny, all_weights_large, one_layer_huge,
    large_weights_into_tanh, negative_bias, half_the_biases_negative, constant_weights,
    uncentred_inputs, nan_weight,
)  # fmt: skip


def broken(seed, shapes=TUNED):
    """A network with the fault FAULTS[seed % 11]."""
    kind, patient = FAULTS[seed % len(FAULTS)](np.random.default_rng(seed), shapes)
    patient.kind = kind
    return patient
