import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate

import chainrule as cr
from chainrule import nn
from tests.nn.examples import LAYERS, convolutional


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)


@pytest.mark.parametrize(("name", "args", "keywords", "shape"), LAYERS)
def test_gradients_and_float32(name, args, keywords, shape):
    layer = getattr(nn, name)(*args, **keywords)
    cr.gradcheck(layer, normal(*shape))
    exact, x = layer(normal(*shape) * cr.Tensor(1.0)), cr.Tensor(normal(*shape).astype("float32"))
    y = layer.astype("float32")(x)
    y.sum().backward()
    assert_allclose(y.data, exact.data, 1e-4, 1e-5)
    assert {y.dtype, x.grad.dtype, *(p.grad.dtype for p in layer.parameters())} == {
        np.dtype("float32")
    }


def test_gradients_of_the_other_layers():
    cr.gradcheck(lambda layer: layer([[0, 2], [2, 2]]) ** 2, nn.Embedding(3, 2))
    cr.gradcheck(nn.GlobalAvgPool2d(), normal(2, 2, 3, 2))
    cr.gradcheck(lambda x: nn.Dropout(rng=0)(x), normal(3, 3))
    cr.gradcheck(nn.BatchNorm1d(3).eval(), normal(2, 3))
    cr.gradcheck(nn.Residual(nn.Linear(3, 2), nn.Tanh(), shortcut=nn.Linear(3, 2)), normal(2, 3))


def test_a_linear_layer_is_one_node_with_the_lectures_formulas():
    loss = nn.Linear(3, 2)(cr.Tensor(normal(4, 3), "X")).sum()
    loss.label = "L"
    formulas = {edge.formula for edge in cr.explain(loss).edges}
    assert {"∂L/∂W = Gᵀ·X", "∂L/∂X = G·W", "∂L/∂b = sum(G, axis=0)"} < formulas


def test_a_float32_layer_stays_float32_on_any_data():
    layer = nn.Linear(2, 1).astype("float32")
    for x in [[1, 2]], np.ones((1, 2)), cr.Tensor([[1.0, 2.0]]), np.array([[True, False]]):
        assert layer(x).dtype == np.float32


def test_convolution_is_cross_correlation():
    layer, x = nn.Conv2d(2, 1, 3, stride=2, padding=1), normal(1, 2, 7, 6)
    padded = np.pad(x[0], [(0, 0), (1, 1), (1, 1)])
    expected = correlate(padded, layer.weight.data[0], "valid")[:, ::2, ::2] + layer.bias.data
    assert_allclose(layer(x).data[0], expected)


def test_max_pooling_splits_a_tie_and_pads_below_everything():
    x = cr.Tensor([[[[-1.0, -1.0], [-3.0, -2.0]]]])
    nn.MaxPool2d(2)(x).sum().backward()
    assert x.grad.ravel().tolist() == [0.5, 0.5, 0, 0]
    assert_array_equal(nn.MaxPool2d(2, padding=1)(x).data, x.data)


def test_a_write_after_the_forward_pass_changes_no_gradient():
    model, x = convolutional(nn), normal(3, 1, 4, 4)
    twin = copy.deepcopy(model)
    nn.cross_entropy(twin(x), [0, 1, 2]).backward()
    labels = np.array([0, 1, 2])
    loss = nn.cross_entropy(model(x), labels)
    x[:], labels[:] = 0, 0
    for parameter in model.parameters():
        parameter.data[...] = 7
    loss.backward()
    for parameter, expected in zip(model.parameters(), twin.parameters(), strict=True):
        assert_allclose(parameter.grad, expected.grad)


def test_models_and_their_graphs_can_be_pickled():
    model, x = convolutional(nn).append(nn.LeakyReLU(0.2)), normal(3, 1, 4, 4)
    twin, y = pickle.loads(pickle.dumps((model, model(x))))
    y.sum().backward()
    assert len(twin.buffers()) == 3
    assert twin[0].weight.grad is not None
    assert model[0].weight.grad is None
    assert_allclose(nn.predict(twin, x), nn.predict(model, x))


@pytest.mark.parametrize("index", [-1, 3, 0.5, np.nan])
def test_an_embedding_refuses_a_bad_index(index):
    with pytest.raises(IndexError, match="0 to 2"):
        nn.Embedding(3, 2)([0, index])


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        (nn.Linear(3, 2), (3, 4), r"3 inputs.*\(3, 4\)"),
        (nn.Linear(1, 2), (), "1 inputs"),
        (nn.Conv2d(1, 2, 3), (5, 8, 8), r"x\[:, None\]"),
        (nn.Conv2d(3, 2, 3), (5, 8, 8, 3), "channels come last"),
        (nn.Conv2d(1, 2, 3), (1, 1, 2, 8), "larger than its 2×8"),
        (nn.MaxPool2d(2), (1, 1, 1, 1), "larger"),
        (nn.BatchNorm1d(3), (1, 3), "eval"),
        (nn.BatchNorm1d(3), (4, 1), r"\(batch, 3\)"),
        (nn.BatchNorm2d(3), (4, 3), "height"),
        (nn.LayerNorm(3), (3, 1), "ends in"),
        (nn.PReLU(3), (3, 1), "PReLU"),
        (nn.Residual(nn.Linear(3, 1)), (2, 3), "shortcut"),
    ],
)
def test_a_wrong_shape_is_refused(layer, shape, message):
    with pytest.raises(ValueError, match=message):
        layer(np.ones(shape))


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Linear(0, 1),
        lambda: nn.Linear(2.5, 1),
        lambda: nn.Dropout(50),
        lambda: nn.Conv2d(1, 1, 2, padding="same"),
        lambda: nn.Conv2d(1, 1, 3, padding=-1),
        lambda: nn.MaxPool2d(2, padding=2),
        lambda: nn.BatchNorm1d(2, eps=0),
        lambda: nn.Sequential({"forward": nn.ReLU()}),
    ],
)
def test_a_bad_setting_is_refused(build):
    with pytest.raises(ValueError, match=r"must|needs|cannot"):
        build()


def test_sequential_is_a_sequence():
    model = nn.Sequential(nn.Linear(2, 3), cr.tanh, nn.Linear(3, 1))
    assert_allclose(model[2](model[:2]([1, 2])).data, model([1, 2]).data)
    assert list(model[1:].append(nn.PReLU()).state_dict()) == ["2.weight", "2.bias", "3.weight"]
    model[-1] = nn.Linear(3, 5)
    assert (len(model), model([1, 2]).shape, len(model.parameters())) == (3, (5,), 4)
    assert list(nn.Sequential({"head": nn.PReLU()}).state_dict()) == ["head.weight"]
    with pytest.raises(TypeError, match=r"ReLU\(…\)"):
        nn.Sequential(nn.ReLU)
    with pytest.raises(TypeError, match=r"\*"):
        nn.Sequential([nn.ReLU()])


def test_a_network_of_values_stays_scalar():
    layer = nn.Layer(2, 2, nonlin=False)
    model = nn.Sequential(nn.Residual(layer, nn.Tanh()), nn.Dropout(), nn.ELU(), nn.Neuron(2))
    assert all(type(node) is cr.Value for node in cr.explain(model([1.0, 2.0])).nodes)
    assert model.depth == 2


@pytest.mark.parametrize("side", [4, 5])
def test_windows_that_tile_the_image(side):
    x = normal(2, 2, side, side)
    tiles = x[:, :, :4, :4].reshape(2, 2, 2, 2, 2, 2)
    assert_allclose(nn.MaxPool2d(2)(x), tiles.max((3, 5)))
    for layer in nn.MaxPool2d(2), nn.AvgPool2d(2), nn.Conv2d(2, 2, 2, stride=2):
        cr.gradcheck(layer, x)
