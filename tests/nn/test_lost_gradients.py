"""Wherever `nn` takes plain numbers out of a node, the gradient passes or there is an error."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from tests.nn.examples import same_state

X, Y = nn.data.moons(6, rng=0)


def fit(*args, **settings):
    return nn.fit(*args, epochs=1, progress=False, **settings)


def differences(f, x):
    nudges = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(f(x + nudge) - f(x - nudge)) / 2e-6 for nudge in nudges], x.shape)


def plain(x):
    return x.data if isinstance(x, cr.Tensor) else x


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Tanh()),
        lambda: nn.MLP(2, [3, 2], "tanh"),
        lambda: nn.MLP(2, [1]).freeze(),
        lambda: nn.Perceptron.from_weights([1, 2], 0, "sigmoid"),
    ],
)
def test_grad_passes_through_predict(build):
    def f(x):
        return (nn.predict(model, x, batch_size=4) ** 2).sum()

    model = build()
    before = model.state_dict()
    assert_allclose(plain(cr.grad(f)(X)), differences(f, X), atol=1e-7)
    assert same_state(model.state_dict(), before)


def test_grad_reaches_a_weight_through_predict():
    def f(w):
        layer.weight = w
        return nn.predict(layer, X).sum()

    layer = nn.Linear(2, 1)
    assert_allclose(plain(cr.grad(f)(np.ones((1, 2)))), [X.sum(0)])


def test_predict_gives_an_array_where_there_is_nothing_to_differentiate():
    def f(w):
        with cr.no_grad():
            outputs.append(nn.predict(layer, X * w))
        outputs.append(nn.predict(layer.freeze(), X))
        return w

    layer = nn.Linear(2, 2)
    outputs = [nn.predict(layer, cr.Tensor(X) * 2)]
    cr.grad(f)(1.0)
    assert [type(output) for output in outputs] == [np.ndarray] * 3


def test_grad_passes_back_through_preprocessing():
    def f(z):
        return (whiten.inverse(z) ** 2).sum()

    whiten = nn.data.Whiten(X)
    assert_allclose(cr.grad(f)(X), differences(f, X), atol=1e-7)


@pytest.mark.parametrize(
    "use",
    [
        lambda w: nn.Linear(2, 1, bias=False).load_state_dict({"weight": w[None]}),
        lambda w: nn.Linear(1, 2).load_state_dict({"weight": np.ones((2, 1)), "bias": w}),
        lambda w: fit(nn.Linear(2, 2), X * w, Y),
        lambda w: nn.approximation.relu_through([0, 1], w),
        lambda w: nn.approximation.pulse(0, 1, w[0]),
        lambda w: nn.approximation.relus(lambda x: w[0] * x, (0, 1), 2),
        lambda w: nn.Perceptron(2, "sigmoid").predict(X * w),
        lambda w: nn.Perceptron(2).fit(X * w, Y),
        lambda w: nn.linear_regions(lambda x: cr.relu(x - 0.5 * w[0]), [(0, 1)]),
        lambda w: nn.folding.shallow([w], (0, 1)),
        lambda w: nn.data.Standardise(X * w),
        lambda w: nn.Neuron.from_weights(w),
        lambda w: nn.init.normal(nn.Linear(1, 1), w[0]),
    ],
)
def test_a_derivative_that_cannot_pass_is_refused(use):
    def f(w):
        use(w)
        return w.sum()

    with pytest.raises((TypeError, ValueError), match=r"gradient|graph|node already|a number in"):
        cr.grad(f)(np.array([1.0, 2.0]))


def test_loading_takes_parameters_but_not_results():
    model, twin = nn.Linear(2, 2), nn.Linear(2, 2)
    twin.load_state_dict(dict(model.named_parameters()))
    doubled = {name: 2 * p for name, p in model.named_parameters()}
    with pytest.raises(TypeError, match="no_grad"):
        twin.load_state_dict(doubled)
    assert same_state(model.state_dict(), twin.state_dict())
    with cr.no_grad():
        twin.load_state_dict(doubled)
    assert_allclose(twin.bias.data, 2 * model.bias.data)


@pytest.mark.parametrize("scalar", [False, True])
def test_fit_refuses_data_made_by_weights_that_it_should_train(scalar):
    encoder, head = nn.MLP(2, [2]) if scalar else nn.Linear(2, 2), nn.Linear(2, 2)
    features = [encoder(row) for row in X] if scalar else encoder(X)
    both = nn.Adam([*encoder.parameters(), *head.parameters()])
    with pytest.raises(ValueError, match=r"x was computed.*Sequential"):
        fit(head, features, Y, optimizer=both)
    with pytest.raises(ValueError, match="y was computed"):
        fit(head, X, features, nn.mse, both)
    assert fit(head, features, Y).loss  # Fixed features are fine,
    assert fit(head, X, head(X), nn.mse).loss  # and so are the model's own outputs as targets.


@pytest.mark.parametrize("settings", [{}, {"compile": True}, {"statistics": True}])
def test_fit_refuses_a_layer_that_only_a_lambda_holds(settings):
    hidden = nn.Linear(2, 2)
    model = nn.Sequential(nn.BatchNorm1d(2), lambda x: hidden(x).relu(), nn.Linear(2, 2))
    before = model.state_dict()
    with pytest.raises(ValueError, match="Linear that neither"):
        fit(model, X, Y, **settings)
    assert same_state(model.state_dict(), before)
    assert fit(model, X, Y, optimizer=nn.Adam(model.parameters() + hidden.parameters())).loss
    hidden.freeze()
    assert fit(model, X, Y, **settings).loss


def test_fit_refuses_a_layer_of_values_that_nothing_holds():
    hidden = nn.Layer(2, 2)
    with pytest.raises(ValueError, match="that neither"):
        fit(nn.Sequential(lambda x: hidden(x), nn.Layer(2, 2)), X, Y)


@pytest.mark.parametrize("compile", [False, True])
def test_fit_refuses_the_weights_of_a_layer_that_is_never_called(compile):
    hidden, constant = copy.deepcopy(nn.Linear(2, 2)), cr.Tensor(np.eye(2), "W")
    model = nn.Sequential(nn.Linear(2, 2), lambda x: x @ hidden.weight.T @ constant)
    with pytest.raises(ValueError, match="Linear that neither"):
        fit(model, X, Y, compile=compile)
    hidden.freeze()
    assert fit(model, X, Y, compile=compile).loss


def test_a_loss_may_compare_with_the_weights_of_another_model():
    old, new = nn.Linear(2, 2), nn.Linear(2, 2)

    def loss(out, y):
        return nn.cross_entropy(out, y) + ((new.weight - old.weight) ** 2).sum()

    assert fit(new, X, Y, loss).loss


def test_a_tensor_in_the_loss_is_a_constant():
    weights = cr.Tensor([1.0, 2.0])
    assert fit(nn.Linear(2, 2), X, Y, lambda out, y: nn.cross_entropy(out * weights, y)).loss
