import os
import pickle

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import chainrule as cr
from chainrule import nn
from tests.nn.examples import OPTIMIZERS, convolutional, same_state


@pytest.fixture
def path(tmp_path):
    return tmp_path / "모델 weights.safetensors"


@pytest.mark.parametrize(
    "build",
    [
        lambda: convolutional(nn),
        lambda: convolutional(nn).astype("float32"),
        lambda: nn.MLP(2, [2, 1]),
    ],
)
def test_round_trip(build, path):
    model, twin = build(), build()
    nn.save(model, str(path))
    nn.load(twin, path)
    assert same_state(model.state_dict(), twin.state_dict())
    assert list(path.parent.iterdir()) == [path]
    with safe_open(path, "numpy") as file:
        assert file.metadata()["chainrule_format"] == "2"


def test_an_array_in_another_memory_order_is_saved_right(path):
    model, twin = nn.Linear(3, 2), nn.Linear(3, 2)
    model.weight.data = np.arange(6.0).reshape(3, 2).T
    nn.save(model, path)
    nn.load(twin, path)
    assert twin.weight.tolist() == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize("scalar", [False, True])
@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS)
def test_a_resumed_run_equals_an_unbroken_one(name, settings, scalar, path):
    def start(seed):
        nn.seed(seed)
        first = [nn.Layer(2, 3)] if scalar else [nn.Linear(2, 3), nn.BatchNorm1d(3)]
        last = nn.Layer(3, 2, False) if scalar else nn.Linear(3, 2)
        model = nn.Sequential(*first, nn.Dropout(0.2), nn.Dropout(0.2, rng=seed), last)
        if not scalar:
            model.astype("float32")
        optimizer = getattr(nn, name)(model.parameters(), **settings)
        return model, optimizer, nn.CosineAnnealingLR(optimizer, 4)

    def train(model, optimizer, schedule, epochs):
        x, y = nn.data.moons(8, rng=0)
        nn.fit(model, x, y, schedule=schedule, epochs=epochs, batch_size=4, progress=False)
        return model.state_dict()

    unbroken, first_half = train(*start(0), 4), start(0)
    train(*first_half, 2)
    nn.save(first_half[0], path, *first_half[1:])
    second_half = start(1)
    nn.load(second_half[0], path, *second_half[1:])
    assert same_state(train(*second_half, 2), unbroken)


def test_a_checkpoint_serves_as_plain_weights(path):
    model, twin = nn.Linear(2, 2), nn.Linear(2, 2)
    nn.save(model, path, nn.Adam(model.parameters()))
    nn.load(twin, path)
    assert same_state(model.state_dict(), twin.state_dict())


def assert_refused(path, message, optimizer=None):
    model = nn.Linear(2, 2)
    before = model.state_dict()
    with pytest.raises(ValueError, match=message) as caught:
        nn.load(model, path, optimizer and optimizer(model.parameters()))
    assert path.name in str(caught.value)
    assert same_state(model.state_dict(), before)


def test_a_file_cut_anywhere_is_refused(path):
    nn.save(nn.Linear(2, 2), path)
    content = path.read_bytes()
    for length in range(len(content)):
        path.write_bytes(content[:length])
        assert_refused(path, "cut short")


def test_a_file_that_does_not_fit_is_refused(path):
    model = nn.Linear(2, 2)
    nn.save(nn.Linear(2, 3), path)
    assert_refused(path, r"'weight' must have shape \(2, 2\)")
    nn.save(nn.Linear(2, 2, bias=False), path)
    assert_refused(path, "missing 'bias'")
    nn.save(model, path)
    assert_refused(path, "no optimizer", nn.Adam)
    nn.save(model, path, nn.SGD(model.parameters()))
    assert_refused(path, "is SGD, and this one is Adam", nn.Adam)
    saved = {f"optimizer/{key}": x for key, x in nn.SGD(model.parameters()).state_dict().items()}
    save_file(model.state_dict() | saved, path, {"random": "[]"})
    assert_refused(path, "random state", nn.SGD)
    save_file(model.state_dict(), path, {"chainrule_format": "3"})
    assert_refused(path, "upgrade")
    for columns in "[", "[1, 2]", "null":
        save_file(model.state_dict(), path, {"columns": columns})
        assert_refused(path, "cannot load")
    path.write_bytes(pickle.dumps(model.state_dict()))
    assert_refused(path, "Pickles")


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        nn.save(nn.Linear(2, 2), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])


def test_mistakes_in_the_call(path):
    model = nn.Linear(2, 2)
    with pytest.raises(FileNotFoundError):
        nn.load(model, path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        nn.save(model, path / "inside")
    with pytest.raises(TypeError, match="model first"):
        nn.save(model.state_dict(), path)


class Pair(nn.Module):
    def __init__(self, names):
        for name in names:
            setattr(self, name, nn.Linear(2, 2))
        self.b.bias = self.a.bias

    def forward(self, x):
        return self.b(self.a(x).tanh())


@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS)
def test_optimiser_state_follows_the_names_of_the_parameters(name, settings, path):
    def start(names):
        model, scale = Pair(names), cr.Tensor(1.0)
        held = [*model.parameters(), scale] if names == "ab" else [scale, *model.parameters()]
        return model, getattr(nn, name)(held, **settings), scale

    def train(model, optimizer, scale):
        x, y = nn.data.moons(8, rng=0)
        loss = lambda out, y: nn.cross_entropy(out * scale, y)  # noqa: E731
        nn.fit(model, x, y, loss, optimizer, epochs=2, progress=False, rng=0)
        return model.state_dict()

    first, second = start("ab"), start("ba")
    train(*first)
    nn.save(first[0], path, first[1])
    nn.load(second[0], path, second[1])
    second[2].data = first[2].data
    assert same_state(train(*second), train(*first))


def test_an_optimiser_of_other_layers_is_refused(path):
    model = Pair("ab")
    nn.save(model, path, nn.Adam([model.a.weight]))
    with pytest.raises(ValueError, match=r"missing 'b\.weight/step'"):
        nn.load(model, path, nn.Adam([model.b.weight]))


def test_optimisers_without_settings_are_told_apart(path):
    model = nn.Linear(2, 2)
    nn.save(model, path, type("Up", (nn.Optimizer,), {})(model, 0.1))
    assert_refused(path, "is Up, and", lambda p: type("Down", (nn.Optimizer,), {})(p, 0.1))


@pytest.mark.parametrize(
    "other",
    [
        lambda optimizer: nn.CosineAnnealingLR(optimizer, 2),
        lambda optimizer: nn.Warmup(optimizer, 2),
        lambda optimizer: nn.StepLR(optimizer, 2, 0.9),
        lambda optimizer: nn.StepLR(optimizer, 2, warmup=1),
    ],
)
def test_another_schedule_is_refused(other, path):
    model = nn.Linear(2, 2)
    saved, schedule = nn.StepLR(nn.SGD(model, 0.1), 2), other(nn.SGD(model, 0.5))
    rate = schedule.optimizer.lr
    nn.save(model, path, saved.optimizer, saved)
    with pytest.raises(ValueError, match="StepLR"):
        nn.load(model, path, schedule.optimizer, schedule)
    with pytest.raises(ValueError, match="StepLR"):
        schedule.load_state_dict(saved.state_dict())
    assert schedule.optimizer.lr == rate


def test_column_names_are_saved(path):
    x = pd.DataFrame(np.eye(2), columns=["키", 0])
    model, twin = nn.Linear(2, 2), nn.Linear(2, 2)
    nn.fit(model, x, [0, 1], epochs=1, progress=False)
    nn.save(model, path)
    nn.load(twin, path)
    assert np.allclose(nn.predict(twin, x[[0, "키"]]), nn.predict(model, np.eye(2)))
    nn.save(nn.Linear(2, 2), path)
    nn.load(twin, path)
    assert twin.input_columns is None
