"""Data frames are matched by column name."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from chainrule import nn

X = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), columns=["age", "height", 7])
Y = (X["age"] > 0).astype(int)
MIXED = X[[7, "age", "height"]]


def fit(model, x=X, y=Y, *args, **settings):
    return nn.fit(model, x, y, *args, epochs=2, progress=False, rng=0, **settings)


@pytest.fixture
def model():
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
    fit(model)
    return model


def test_validation_and_a_second_fit(model):
    fresh = nn.Linear(3, 2)
    for start, x in (fresh, X), (model, MIXED):
        expected = fit(copy.deepcopy(start), X.to_numpy(), validation=(X.to_numpy(), Y))
        found = fit(start, x, validation=(MIXED, Y))
        assert_allclose(found.validation_loss, expected.validation_loss)


def test_several_targets():
    model = nn.Linear(3, 3)
    expected = fit(copy.deepcopy(model), X, X, nn.mse, validation=(X, X))
    assert fit(model, X, X, nn.mse, validation=(X, MIXED)).validation_loss == pytest.approx(
        expected.validation_loss
    )
    assert fit(copy.deepcopy(model), X, MIXED, nn.mse).loss == pytest.approx(
        fit(model, X, X, nn.mse).loss
    )
    assert nn.accuracy(X, MIXED) == 1


@pytest.mark.parametrize(
    "derive",
    [
        lambda model: model,
        lambda model: model[:2],
        lambda model: nn.Sequential(model, nn.Softmax()),
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: nn.to_matrix(nn.to_scalar(model)),
        nn.folding.merge,
    ],
)
def test_using_a_fitted_model(model, derive):
    model = derive(model)
    expected = nn.predict(model, X.to_numpy())
    assert_allclose(nn.predict(model, MIXED), expected)
    assert_allclose(model(MIXED).data, expected)
    assert_allclose(model(MIXED.iloc[3]).data, expected[3])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (X.drop(columns="age"), r"missing \['age'\]"),
        (X.assign(label=Y), r"extra \['label'\]"),
        (X.rename(columns={"age": "Age"}), r"missing \['age'\]; extra \['Age'\]"),
        (X[["age", "age", "height", 7]], r"repeated \['age'\]"),
    ],
)
def test_wrong_columns_are_named(model, frame, message):
    for use in (
        lambda: nn.predict(model, frame),
        lambda: model(frame),
        lambda: fit(model, frame),
        lambda: fit(nn.Linear(3, 2), validation=(frame, Y)),
        lambda: nn.data.PCA(X)(frame),
    ):
        with pytest.raises(ValueError, match=message):
            use()


def test_a_model_can_be_moved_to_other_columns(model):
    model.input_columns = None
    fit(model, X.set_axis(list("abc"), axis=1))
    assert model.input_columns == list("abc")


def test_preprocessing():
    scale = nn.data.Standardise(X)
    assert_allclose(scale(MIXED.iloc[2]), scale(X)[2])
    assert_allclose(scale.inverse(MIXED), scale.inverse(X.to_numpy()))
    first, second = (nn.Sequential(scale, nn.Linear(3, 2, rng=0)) for _ in range(2))
    assert fit(first, MIXED).loss == pytest.approx(fit(second, X.to_numpy()).loss)


def test_a_perceptron():
    model = nn.Perceptron(3)
    assert model.fit(X, Y).converged
    assert model.predict(MIXED).tolist() == Y.tolist()
    assert model.fit(MIXED, Y).mistakes == [0]
