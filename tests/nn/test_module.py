from collections import deque

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from tests.nn.examples import convolutional, same_state


class Holder(nn.Module):
    def __init__(self, **attributes):
        vars(self).update(attributes)


def test_parameters_are_found_in_containers_once_each():
    shared = nn.Linear(1, 1, bias=False)
    model = Holder(
        rows=[(cr.Value(1.0),), {"key": shared}],
        again=shared,
        grid=np.array([[cr.Value(2.0)]], object),
        queue=deque([cr.Value(3.0)]),
        mean=nn.Buffer([0.0]),
    )
    model.result = shared([1.0])
    model.rows.append(model)
    names = ["rows.0.0", "rows.1.key.weight", "grid.0.0", "queue.0"]
    assert [name for name, _ in model.named_parameters()] == names
    assert set(model.state_dict()) == {*names, "again.weight", "mean"}


def test_a_subclass_in_micrograds_style():
    class Hidden(nn.Module):
        def __init__(self):
            weight = cr.Value(2.0)
            self.weight = lambda: weight

        def __call__(self, x):
            return self.weight() * x[0]

        def parameters(self):
            return [self.weight()]

    model, twin = Hidden(), Hidden()
    nn.fit(model, [[1.0]], [3.0], nn.mse, nn.SGD(model.parameters(), 0.5), progress=False)
    twin.load_state_dict(model.state_dict())
    assert twin([2.0]).data == 6


def test_modes_reach_every_layer_and_are_restored():
    model = convolutional(nn)
    model[1].eval()
    with nn.evaluating(model):
        assert not any(module.training for module in model.modules())
    assert [module for module in model.modules() if not module.training] == [model[1]]
    assert model.train()[1].training
    with pytest.raises(TypeError, match=r"nn\.fit"):
        model.train([[1.0]])


def test_a_frozen_layer_gets_no_gradient_and_is_still_saved():
    model = nn.Sequential(nn.Linear(2, 2).freeze(), nn.Linear(2, 1))
    model([1, 2]).backward()
    assert [p.grad is None for p in model.parameters()] == [True, True, False, False]
    assert "0.weight" in model.state_dict()
    model.unfreeze()([1, 2]).backward()
    assert model[0].weight.grad is not None


def test_astype_keeps_the_parameters_that_an_optimiser_holds():
    model = nn.Linear(2, 1)
    optimizer, before = nn.Adam(model.parameters()), model.state_dict()
    model.astype("float32")([1, 2]).backward()
    optimizer.step()
    assert model.weight.dtype == np.float32
    assert_allclose(model.weight.data, before["weight"] - 0.001, atol=1e-6)
    with pytest.raises(TypeError, match="to_matrix"):
        nn.MLP(1, [1]).astype("float32")
    with pytest.raises(TypeError, match="int"):
        model.astype(int)


def test_a_state_dict_shares_no_memory():
    model = nn.Linear(1, 1)
    state = model.state_dict()
    model.load_state_dict(state)
    state["weight"][:] = 9
    assert model.weight.item() != 9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("8.bias"), "missing '8.bias'"),
        (lambda state: state.update(extra=1), "unexpected 'extra'"),
        (lambda state: state.update({"8.bias": [1]}), r"'8.bias' must have shape \(3,\)"),
        (lambda state: state.update({"8.bias": list("abc")}), "'8.bias'.*strings"),
        (lambda state: state.update({"8.bias": [1e300] * 3}), "too large for float32"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(change, message):
    model, state = convolutional(nn).astype("float32"), convolutional(nn).state_dict()
    before = model.state_dict()
    change(state)
    with pytest.raises(ValueError, match=message):
        model.load_state_dict(state)
    assert same_state(model.state_dict(), before)


def test_a_shared_parameter_loads_under_either_name_but_not_with_two_values():
    shared = cr.Tensor(0.0)
    model = Holder(a=shared, b=shared)
    model.load_state_dict({"b": 2.0})
    assert shared.item() == 2
    with pytest.raises(ValueError, match="shared"):
        model.load_state_dict({"a": 1.0, "b": 3.0})


def test_depth():
    block = nn.Residual(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 2))
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), block, nn.Linear(2, 1))
    assert (model.depth, model.hidden_layers) == (4, 3)
    custom = Holder(block=block)
    with pytest.raises(AttributeError, match="summary"):
        _ = custom.depth
    custom.depth = 7
    assert custom.hidden_layers == 6


@pytest.mark.parametrize("activation", ["relu", "tanh", "leaky_relu", "elu", cr.sin, None])
def test_scalar_and_matrix_forms_agree(activation):
    mlp, x = nn.MLP(3, [4, 3, 2], activation, rng=0), np.random.default_rng(0).normal(size=(5, 3))
    matrix, y = nn.to_matrix(mlp), [0, 1, 1, 0, 1]
    back = nn.to_scalar(matrix)
    outputs = [list(map(mlp, x)), matrix(x), list(map(back, x))]
    losses = [nn.cross_entropy(output, y) for output in outputs]
    for loss in losses:
        loss.backward()
        assert loss.item() == pytest.approx(losses[0].item())
    linears = [layer for layer in matrix if isinstance(layer, nn.Linear)]
    expected = np.concatenate(
        [np.c_[layer.weight.grad, layer.bias.grad].ravel() for layer in linears]
    )
    for scalar in mlp, back:
        assert_allclose([p.grad for p in scalar.parameters()], expected, atol=1e-14)
    for form in mlp, matrix:
        found = nn.summary(form)
        assert (found.parameters, found.depth, found.width, found.capacity) == (39, 3, 4, 7)


def test_conversion_keeps_what_is_frozen_and_refuses_what_it_cannot_keep():
    mlp = nn.to_scalar(nn.Sequential(nn.Linear(1, 1, bias=False), nn.Sigmoid()))
    assert [p.requires_grad for p in nn.to_matrix(mlp).parameters()] == [True, False]
    linear = nn.Linear(2, 2)
    for layers in (
        (linear, nn.Dropout()),
        (linear, nn.PReLU()),
        (linear, linear),
        (linear, nn.Linear(3, 1)),
    ):
        with pytest.raises(ValueError, match=r"at most one|shares|comes after"):
            nn.to_scalar(nn.Sequential(*layers))
    layer = nn.Layer(1, 2)
    layer.neurons[0].activation = cr.tanh
    with pytest.raises(ValueError, match="one activation"):
        nn.to_matrix(layer)


@pytest.mark.parametrize("batch", [np.eye(2), cr.Tensor(np.eye(2)), [[1, 0], [0, 1]]])
def test_a_scalar_network_refuses_a_batch_that_happens_to_be_square(batch):
    with pytest.raises(ValueError, match="one example"):
        nn.MLP(2, [3, 1])(batch)


def test_print_lists_every_use_of_a_layer_and_every_function():
    relu = nn.ReLU()
    model = nn.Sequential(nn.Linear(2, 3), relu, nn.Sequential(relu, nn.BatchNorm1d(3)), cr.tanh)
    assert repr(model).splitlines() == [
        "Sequential(",
        "  (0): Linear(2, 3)",
        "  (1): ReLU()",
        "  (2): Sequential(",
        "    (0): ReLU()",
        "    (1): BatchNorm1d(3)",
        "  )",
        "  (3): tanh",
        ")",
    ]


def test_print_lists_bare_parameters():
    model = nn.Linear(2, 3)
    model.scales, model.mask = [cr.Tensor(np.ones(3))], nn.Buffer(np.ones((3, 2)))
    model.first = model.second = nn.ReLU()
    model.w = [cr.Value(0.0) for _ in range(1000)]
    assert repr(model).splitlines() == [
        "Linear(",
        "  2, 3",
        "  (scales.0): Tensor of shape (3,)",
        "  (mask): Buffer of shape (3, 2)",
        "  (first): ReLU()",
        "  (second): ReLU()",
        "  (w): 1,000 Values",
        ")",
    ]


def test_print_of_a_layer_that_holds_its_parent():
    model = nn.Sequential(nn.ReLU())
    model[0].parent = model
    assert "(parent): ..." in repr(model)
