"""The programs of examples/, each behind the same few names.

`load("lstm")` runs that file afresh, so every instance starts from the same seeded weights.
"""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

import chainrule as cr
from chainrule import nn

FOLDER = Path(__file__).parents[2] / "examples"


@dataclass
class Program:
    source: ModuleType  #: The example's own variables and functions.
    function: Callable  #: From a batch to the loss, or to (loss, state) if there is a state.
    batch: Callable  #: From a step's number to the arguments of `function`, without the state.
    parameters: list
    layers: tuple[str, ...]  #: The layers that the author would count, each time step's once.
    time_steps: int | None = None  #: How often the layers run in `loss()`, if they are in a loop.
    model: nn.Module | None = None
    state: object = None  #: The first state of a program that carries one between batches.

    def __post_init__(self):
        self.first_batch = self.batch(0)

    def loss(self):
        """Build the graph of the first batch, from the parameters as they are now."""
        if self.state is None:
            return self.function(*self.first_batch)
        return self.function(*self.first_batch, self.state)[0]


def sigmoid_neuron(m):
    return Program(m, m.neuron, lambda _: (m.x0, m.x1), [m.w0, m.w1, m.b], ("neuron",))


def circuit(m):
    inputs = [m.x, m.y, m.z, m.w]
    return Program(m, m.circuit, lambda _: inputs, inputs, ())


def with_model(m, function, batch, layers):
    return Program(m, function, batch, list(m.model.parameters()), layers, model=m.model)


def xor(m):
    return with_model(m, m.compute_loss, lambda _: (m.points, m.targets), ("hidden", "output"))


def two_moons(m):
    layers = ("hidden 1", "hidden 2", "output")
    return with_model(m, m.compute_loss, lambda _: (m.points, m.labels), layers)


BLOCK = ("query, key and value", "mix", "up", "down")


def value_transformer(m):
    def batch(step):
        return (m.names[step % len(m.names)],)

    layers = ("token and position", *BLOCK, "output")
    return Program(m, m.compute_loss, batch, m.parameters, layers, len(m.names[0]) + 1)


def next_character(m):
    layers = ("table", *(f"tanh {n}" for n in range(1, 6)), "output")
    return Program(m, m.compute_loss, lambda _: m.get_batch(), m.parameters, layers)


def rnn_last_step(m):
    layers = ("cell", "readout")  # The readout runs once, after the loop.
    return Program(m, m.compute_loss, lambda _: m.get_batch(), m.parameters, layers, m.steps)


def rnn_every_step(m):
    h = np.zeros((m.batch_size, m.hidden_size))
    layers = ("cell", "readout")
    return Program(m, m.compute_loss, m.get_batch, m.parameters, layers, m.steps, state=h)


def lstm(m):
    h = np.zeros((m.batch_size, m.hidden_size))
    layers = ("table", "gates", "readout")
    return Program(m, m.compute_loss, m.get_batch, m.parameters, layers, m.steps, state=(h, h))


def transformer(m):
    layers = ("token and position", *BLOCK, *BLOCK, "output")
    return with_model(m, m.compute_loss, lambda _: m.get_batch(), layers)


def physics_informed(m):
    return with_model(m, m.compute_loss, lambda _: (m.points,), ("hidden 1", "hidden 2", "output"))


def digits_convnet(m):
    def batch(step):
        rows = slice(32 * step, 32 * step + 32)
        return m.x_train[rows], m.y_train[rows]

    layers = ("convolution 1", "convolution 2", "output")
    return with_model(m, lambda x, y: nn.cross_entropy(m.model(x), y), batch, layers)


def logistic_regression(m):
    return Program(m, m.compute_loss, lambda _: (m.features, m.passed), [m.w, m.b], ("output",))


def gaussian_process(m):
    log_settings = cr.Tensor(m.start)
    return Program(m, m.negative_log_likelihood, lambda _: (log_settings,), [log_settings], ())


ADAPTORS = {
    adaptor.__name__: adaptor
    for adaptor in (
        sigmoid_neuron,
        circuit,
        xor,
        two_moons,
        value_transformer,
        next_character,
        rnn_last_step,
        rnn_every_step,
        lstm,
        transformer,
        physics_informed,
        digits_convnet,
        logistic_regression,
        gaussian_process,
    )
}
NAMES = list(ADAPTORS)


def load(name):
    spec = importlib.util.spec_from_file_location(name, FOLDER / f"{name}.py")
    source = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(source)
    return ADAPTORS[name](source)
