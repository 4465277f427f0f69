"""Habits from other libraries that would leave a model untrained with no sign of it."""

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn


def test_a_scaled_tensor_is_not_taken_for_a_parameter():
    class Scaled(nn.Module):
        def __init__(self):
            self.weights = [cr.Tensor(np.ones(2)) * 0.01]

    with pytest.raises(TypeError, match=r"Scaled\.weights must be a leaf"):
        Scaled()


def test_a_module_may_keep_its_activations():
    class Keeping(nn.Module):
        def __init__(self):
            self.w = cr.Tensor(2.0)

        def forward(self, x):
            self.last = self.w * x
            return self.last

    model = Keeping()
    model(3.0)
    assert list(model.state_dict()) == ["w"]


def test_a_weight_can_only_be_replaced_by_a_leaf():
    layer = nn.Linear(2, 2)
    weight = layer.weight
    with pytest.raises(TypeError, match="must be a leaf"):
        layer.weight *= 0.1
    with pytest.raises(TypeError, match="must be a leaf"):
        layer.weight = np.ones((2, 2))
    with pytest.raises(TypeError, match=r"p\.data \*="), cr.no_grad():
        layer.weight *= 0.1
    assert layer.weight is weight
    layer.weight = tied = nn.Linear(2, 2).weight
    assert layer.parameters()[0] is tied


@pytest.mark.parametrize("kind", [cr.Value, cr.Tensor])
def test_pytorchs_manual_update_points_to_data(kind):
    p, total = kind(3.0), kind(0.0)
    (p * p).backward()
    with cr.no_grad():
        total -= p
        with pytest.raises(TypeError, match=r"p\.data -="):
            p -= 0.1 * p.grad
    assert total.item() == -3


def test_unfreezing_never_gives_part_of_a_gradient():
    t, u = cr.Tensor([1, 2], requires_grad=False), cr.Tensor([1, 1])
    y = (t * t * u + t).sum()
    t.requires_grad = True
    y.backward()
    assert t.grad is None
    (t * t * u + t).sum().backward()
    assert t.grad.tolist() == [3, 5]


def test_grad_refuses_a_function_that_goes_round_its_argument():
    layer = nn.Linear(2, 1)
    with pytest.raises(ValueError, match="ignores its argument"):
        cr.grad(lambda w: layer(np.ones(2)).sum())(layer.weight)
    x = cr.Value(2.0)
    assert [g.data for g in cr.grad(lambda a, b: a * a, (0, 1))(x, x)] == [4, 0]


def test_max_of_a_value_and_a_number_points_to_maximum():
    with pytest.raises(TypeError, match=r"cr\.maximum"):
        cr.max(cr.Value(-1.0), 0)


def test_fit_refuses_an_optimiser_made_for_replaced_layers():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    optimizer = nn.SGD(model.parameters(), 0.1)
    model[1] = nn.Linear(2, 2)
    with pytest.raises(ValueError, match=r"lacks '1\.weight'"):
        nn.fit(model, *nn.data.moons(10), optimizer=optimizer, progress=False)


def test_a_second_schedule_does_not_start_from_a_warming_rate():
    optimizer = nn.SGD([cr.Value(1)], 0.1)
    warmup = nn.Warmup(optimizer, 2)
    with pytest.raises(ValueError, match="warmup="):
        nn.CosineAnnealingLR(optimizer, 10)
    warmup.step()
    warmup.step()
    assert nn.CosineAnnealingLR(optimizer, 10).base_lr == 0.1


@pytest.mark.parametrize("other", [nn.Adam, lambda params: nn.AdamW(params, betas=(0.5, 0.9))])
def test_a_checkpoint_needs_the_optimiser_that_made_it(other, tmp_path):
    model = nn.Linear(1, 1)
    nn.save(model, tmp_path / "run", nn.Adam(model.parameters(), betas=(0.5, 0.9)))
    with pytest.raises(ValueError, match=r"Adam\.betas|this one is AdamW"):
        nn.load(model, tmp_path / "run", other(model.parameters()))
