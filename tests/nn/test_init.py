import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from tests.nn.examples import same_state


@pytest.mark.parametrize("uniform", [False, True])
@pytest.mark.parametrize(
    ("scheme", "variance"),
    [(nn.init.lecun, 1 / 36), (nn.init.glorot, 2 / 144), (nn.init.kaiming, 2 / 36)],
)
def test_variance_for_every_kind_of_layer(scheme, variance, uniform):
    for layer in nn.Linear(36, 108), nn.Conv2d(9, 27, 2), nn.Layer(36, 108):
        scheme(layer, uniform=uniform, bias=0.1, rng=0)
        matrix = nn.to_matrix(layer)[0] if isinstance(layer, nn.Layer) else layer
        assert matrix.weight.data.var() == pytest.approx(variance, rel=0.1)
        assert (abs(matrix.weight.data).max() <= np.sqrt(3 * variance)) == uniform
        assert (matrix.bias.data == 0.1).all()


def test_only_layers_of_units_are_set():
    model = nn.init.zeros(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)).astype("float32"))
    assert (model[0].weight.data.any(), model[1].weight.data.all()) == (False, True)
    assert model[0].weight.dtype == np.float32
    assert nn.init.normal(cr.Tensor(np.zeros((50, 50))), rng=0).data.std() == pytest.approx(
        0.01, rel=0.1
    )
    with pytest.raises(ValueError, match="Linear"):
        nn.init.kaiming(nn.ReLU())


def test_a_zeroed_block_is_the_identity_and_still_learns():
    x = np.random.default_rng(0).normal(size=(4, 2))
    for last in [], [nn.BatchNorm1d(2), nn.Dropout(0.1, rng=0)]:
        block = nn.init.zero_residuals(
            nn.Residual(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2), *last)
        )
        assert (block(x).data == x).all()
        (block(x) ** 2).sum().backward()
        assert block.parameters()[-2].grad.any()
    with pytest.raises(ValueError, match="never learn"):
        nn.init.zero_residuals(nn.Residual(nn.Linear(2, 2), nn.ReLU()))


def run(rng=None):
    model = nn.Sequential(nn.Linear(2, 4, rng=rng), nn.Dropout(rng=rng), nn.Linear(4, 2, rng=rng))
    nn.fit(model, *nn.data.moons(20, rng=0), epochs=2, batch_size=4, progress=False, rng=rng)
    return model.state_dict() | nn.MLP(1, [2], rng=rng).state_dict()


def test_one_call_seeds_weights_dropout_and_shuffling():
    nn.seed(3)
    first, second = run(), run()
    nn.seed(3)
    assert same_state(run(), first)
    assert not same_state(first, second)


def test_an_explicit_generator_is_all_that_counts():
    assert same_state(run(np.random.default_rng(1)), run(np.random.default_rng(1)))
    assert len({p.data for p in nn.MLP(1, [3, 1], rng=0).parameters()}) == 7
