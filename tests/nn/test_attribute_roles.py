"""Activations that a module keeps are not its parameters."""

import copy
import pickle

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from tests.nn.examples import same_state

X, Y = nn.data.moons(20, rng=0)
KEYS = ["layer.weight", "layer.bias"]


class Keeper(nn.Module):
    def __init__(self, keep):
        self.layer, self.keep = nn.Linear(2, 2), keep
        self.latest, self.log, self.slots = None, [], {"outputs": [None]}

    def forward(self, x):
        y = self.layer(x)
        self.keep(self, x, y)
        return y


WAYS = {
    "attribute": lambda model, x, y: setattr(model, "latest", y),
    "new attribute": lambda model, x, y: setattr(model, "pair", (y, y.relu())),
    "detached": lambda model, x, y: setattr(model, "latest", y.detach()),
    "new leaf": lambda model, x, y: setattr(model, "latest", cr.Tensor(y.data)),
    "on a layer": lambda model, x, y: setattr(model.layer, "out", y),
    "appended": lambda model, x, y: model.log.append(y),
    "in a slot": lambda model, x, y: model.slots["outputs"].__setitem__(0, y),
}


@pytest.mark.parametrize("keep", WAYS.values(), ids=WAYS)
def test_a_trained_model_loads_into_a_new_one(keep, tmp_path):
    model, twin = Keeper(keep), Keeper(keep)
    nn.fit(model, X, Y, epochs=1, progress=False)
    assert list(model.state_dict()) == list(copy.deepcopy(model).state_dict()) == KEYS
    assert model.parameters() == model.layer.parameters()
    assert repr(model) == repr(twin)
    nn.save(model, tmp_path / "weights")
    nn.load(twin, tmp_path / "weights")
    assert same_state(model.state_dict(), twin.state_dict())


def test_a_kept_input_is_not_a_parameter():
    model = Keeper(lambda model, x, y: setattr(model, "latest", x))
    model(cr.Tensor(X))
    assert list(model.state_dict()) == KEYS


def test_an_older_state_with_an_activation_in_it_loads():
    model = Keeper(WAYS["attribute"])
    state = Keeper(None).state_dict()
    model.load_state_dict(state | {"latest": nn.predict(model, X)})
    assert same_state(model.state_dict(), state)


def test_frozen_parameters_and_running_means_are_still_saved():
    class Centring(nn.Module):
        def __init__(self):
            self.mean, self.extras = cr.Tensor([0.0, 0.0], requires_grad=False), []

        def forward(self, x):
            self.mean = (self.mean + x.mean(0)) / 2
            return x - self.mean

    model = Centring()
    model(X)
    model.late = cr.Tensor(1.0, requires_grad=False)
    model.extras.append(cr.Tensor(2.0))
    assert set(model.freeze().state_dict()) == {"mean", "late", "extras.0"}
    np.testing.assert_allclose(model.state_dict()["mean"], X.mean(0) / 2)


def test_a_parameter_made_in_the_first_call_is_one():
    class Lazy(nn.Module):
        def forward(self, x):
            if not hasattr(self, "w"):
                self.w, self.out = cr.Tensor(np.ones(x.shape[1])), nn.Linear(2, 1)
            return self.out(x * self.w)

    model = Lazy()
    for _ in range(2):
        nn.predict(model, X)
    assert list(model.freeze().state_dict()) == ["w", "out.weight", "out.bias"]


def test_a_call_that_fails_ends_all_the_same():
    model = nn.Linear(3, 1)
    with pytest.raises(ValueError, match="3 inputs"):
        model(X)
    model.scale = cr.Tensor(1.0, requires_grad=False)
    assert "scale" in pickle.loads(pickle.dumps(model)).state_dict()


def test_forward_called_directly():
    model = Keeper(WAYS["attribute"])
    model.forward(X)
    with cr.no_grad():
        model.forward(X)
    assert list(model.state_dict()) == KEYS


def test_a_trainable_leaf_in_place_of_an_activation_counts_until_forward_replaces_it():
    model = Keeper(WAYS["detached"])
    model(X)
    model.latest = cr.Tensor(0.0)
    assert list(model.state_dict()) == [*KEYS, "latest"]
    model(X)
    assert list(model.state_dict()) == KEYS
