"""Wrote the files in data/, with the code of commit 1988992.

The files stand for what users have saved, so never write them again with newer code. To repeat it,
run this script with a checkout of that commit on PYTHONPATH.
"""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import programs
from programs import numbers

import chainrule as cr
from chainrule import exercises, nn
from tests.catalogue import CASES

DATA = Path(__file__).parent / "data"
ACTIVATIONS = "linear relu leaky_relu elu gelu softplus sigmoid tanh step sign"
VALUE_OPS = (
    "abs cos elu exp expm1 gelu leaky_relu log log1p relu sigmoid sign sin softplus sqrt step "
    "tan tanh"
)
#: Those that work as a layer of a Sequential. Pickle stores a function by its module and name.
FUNCTIONS = (
    "abs cos cumsum elu exp expm1 flip gelu leaky_relu log_softmax logsumexp max mean min norm "
    "prod ravel relu sigmoid sign sin softmax softplus squeeze std step sum tan tanh transpose var"
)


def graphs():
    """Each graph's name, output and leaves."""
    yield "a lone Value", (a := cr.Value(2.5, label="a")), [a]
    yield "a lone Tensor", (t := cr.Tensor(numbers(2, 2), "T")), [t]

    a, b, frozen = (
        cr.Value(0.7, label="a"),
        cr.Value(-1.3, label="가중치"),
        cr.Value(2.0, label="c"),
    )
    frozen.requires_grad = False
    shared = a * b + frozen
    shared.label = "shared"
    y = shared * shared + (shared / a).tanh() - 2**a + (1 - b).log() * cr.maximum(a, b) ** 3
    y = y + cr.weighted_sum([a, b], [shared, 3.0], frozen).sigmoid() + abs(-a).sqrt()
    y.label = "y"
    y.backward()
    yield "Values that fan out, after backward", y, [a, b, frozen]

    y = a = cr.Value(0.5)
    for _ in range(400):
        y = y * 0.999
    yield "a long chain of Values", y, [a]

    for dtype in "float64", "float32":
        weight, bias = (
            cr.Tensor(numbers(*s).astype(dtype), n) for n, s in [("W", (2, 3)), ("b", (3,))]
        )
        x = cr.Tensor(numbers(4, 2).astype(dtype), "X", requires_grad=False)
        hidden = (x @ weight + bias).tanh()
        loss = nn.cross_entropy(hidden, [0, 2, 1, 0]) + (hidden[1:, ::2] ** 2).mean()
        loss.backward()
        yield f"{dtype} Tensors that fan out, after backward", loss, [weight, bias, x]

    a, t = cr.Value(0.3), cr.Tensor(numbers(3))
    yield "a Value among Tensors", (a * t).exp().sum() + a, [a, t]

    for build, x in (
        (programs.scalar_network, [0.5, -1.0]),
        (programs.tensor_network, numbers(4, 2)),
    ):
        model = build()
        output = programs.weighted_total(model(x))
        yield f"the output of {build.__name__}", output, list(model.parameters())

    for case in CASES:
        leaves = [cr.Tensor(array) for array in case.sample()]
        yield f"Tensor op {case.name}", case.call(*leaves), leaves
    for name in VALUE_OPS.split():
        yield f"Value op {name}", getattr(cr, name)(a := cr.Value(0.4)) * a, [a]
    a, b = cr.Value(0.4), cr.Value(1.5)
    yield "Value ops of two", cr.where(a < b, a**b, b) + cr.minimum(a, b) + cr.clip(b, 0, 1), [a, b]


def modules(trained):
    """Each module's name, the module, and an input for it."""
    rows, images, point = numbers(3, 4), numbers(2, 2, 4, 4), [0.5, -1.0]
    for_rows = [
        nn.Linear(4, 2), nn.Dropout(0.3), nn.Dropout(0.3, rng=1), nn.BatchNorm1d(4),
        nn.LayerNorm(4), nn.Sigmoid(), nn.Tanh(), nn.ReLU(), nn.LeakyReLU(0.2), nn.PReLU(4),
        nn.ELU(0.5), nn.GELU(), nn.Softplus(), nn.Softmax(), nn.Activation(cr.sin),
        nn.Residual(nn.Linear(4, 4), nn.Tanh()),
        nn.Residual(nn.Linear(4, 2), shortcut=nn.Linear(4, 2)),
    ]  # fmt: skip
    for_images = [
        nn.Conv2d(2, 2, 3, padding="same"), nn.Conv2d(2, 1, 2, stride=2), nn.MaxPool2d(2),
        nn.AvgPool2d(2), nn.GlobalAvgPool2d(), nn.BatchNorm2d(2), nn.Flatten(),
    ]  # fmt: skip
    layers = [(layer, rows) for layer in for_rows] + [(layer, images) for layer in for_images]
    for index, (layer, x) in enumerate([*layers, (nn.Embedding(3, 2), [[0, 2], [2, 1]])]):
        layer(x)  # This moves the running statistics of batch norm.
        yield f"{type(layer).__name__} {index}", layer, x
        yield f"{type(layer).__name__} {index} in a Sequential", nn.Sequential(layer), x
    for name in FUNCTIONS.split():
        yield f"cr.{name} in a Sequential", nn.Sequential(getattr(cr, name)), rows
    for name in ACTIVATIONS.split():
        yield f"Neuron with {name}", nn.Neuron(2, activation=name), point
    yield "Layer", nn.Layer(2, 3), point
    yield "MLP", nn.MLP(2, [3, 3, 1]), point
    yield "Perceptron", nn.Perceptron.from_weights([1.0, -2.0], 0.5), point
    yield "Circuit", nn.logic.parity(3), [1, 0, 0]
    yield "Circuit of ReLUs", nn.approximation.relus(np.sin, (0, 3), 3), [1.2]
    yield "sawtooth", nn.folding.sawtooth(), abs(numbers(3, 1))
    yield "named layers", nn.Sequential({"first": nn.Linear(4, 2), "then": nn.ReLU()}), rows
    yield "float32", nn.Linear(4, 2).astype("float32"), rows
    partly_frozen = nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 2))
    partly_frozen[0].freeze()
    partly_frozen.eval()
    yield "partly frozen, in eval mode", partly_frozen, rows
    yield "trained tensor_network", trained["tensor_network"], numbers(3, 2)
    yield "trained scalar_network", trained["scalar_network"], point


def write_networks(expected):
    trained = {}
    for build in programs.tensor_network, programs.scalar_network:
        name = build.__name__
        model, optimizer, schedule = programs.training_run(build)
        programs.train(model, optimizer, schedule)
        nn.save(model, DATA / f"{name}.safetensors")
        nn.save(model, DATA / f"{name}_checkpoint.safetensors", optimizer, schedule)
        expected["weights"][name] = {
            "state": programs.describe_model(model),
            "predictions": nn.predict(model, programs.POINTS).tolist(),
        }
        history = programs.train(model, optimizer, schedule)  # The run goes on, unbroken.
        expected["checkpoints"][name] = {
            "losses": history.step_loss,
            "rates": history.learning_rate,
            "state": programs.describe_model(model),
        }
        trained[name] = model
    return trained


def write_forms():
    """One form with every answer right, and one with a slip in a gradient that nothing follows."""
    typed = exercises.from_expression("u = a*b; y = u*a", {"a": 2, "b": 5})
    generated = exercises.generate("hard", 1, forward=True)
    for name, problem, slips in ("slip", typed, {"gradient b": -4}), ("right", generated, {}):
        text = problem.form().replace("name:", "name: Student 1")
        for question, answer in (problem.solution | slips).items():
            line = f"\n{question.replace('→', '->')} = "
            text = text.replace(line, f"{line}{answer:.3g}")
        (DATA / f"form_{name}.txt").write_text(text, encoding="utf-8")
    (DATA / "class_set").mkdir(exist_ok=True)
    (DATA / "class_set" / "form-01.txt").write_text(typed.form(), encoding="utf-8")


def main():
    DATA.mkdir(exist_ok=True)
    nn.seed(0)
    expected = {"weights": {}, "checkpoints": {}, "graphs": {}, "modules": {}}
    # Each object is a pickle of its own, so that a failure names the one that does not open.
    pickles = {"graphs": {}, "modules": {}}
    for name, model, x in modules(write_networks(expected)):
        pickles["modules"][name] = pickle.dumps((model, programs.plain(x)))
        expected["modules"][name] = programs.run_module(*pickle.loads(pickles["modules"][name]))
    for name, output, leaves in graphs():
        pickles["graphs"][name] = pickle.dumps((output, leaves))
        expected["graphs"][name] = programs.run_graph(output, leaves)
    write_forms()
    (DATA / "pickles.pickle.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))
    (DATA / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))


if __name__ == "__main__":
    main()
