"""Whole training runs: layers, losses and optimisers follow their eager paths."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from tests.compiler.agreement import assert_agrees, assert_trains_alike

OPTIMISERS = {
    "SGD": lambda p: nn.SGD(p, 0.1),
    "momentum": lambda p: nn.SGD(p, 0.05, 0.9, weight_decay=0.01),
    "Nesterov": lambda p: nn.SGD(p, 0.05, 0.9, nesterov=True),
    "RMSprop": lambda p: nn.RMSprop(p, 0.003, momentum=0.5),
    "Adam": lambda p: nn.Adam(p, 0.01, weight_decay=0.01),
    "AdamW": lambda p: nn.AdamW(p, 0.01),
}
sgd, adam = OPTIMISERS["SGD"], OPTIMISERS["Adam"]


@pytest.fixture(autouse=True)
def seeded():
    nn.seed(0)


def batches(count, shape=(6, 2), classes=3):
    rng = np.random.default_rng(1)
    return [(rng.normal(size=shape), rng.integers(0, classes, shape[0])) for _ in range(count)]


def network():
    return nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 3))


def classify(model, x, y):
    return nn.cross_entropy(model(x), y)


def classify_one_by_one(model, x, y):
    return nn.cross_entropy([model(row) for row in x], y)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_optimiser_on_tensors_for_100_steps(name):
    step = assert_trains_alike(network(), classify, OPTIMISERS[name], batches(100))
    assert step.compilations == 1


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_optimiser_on_values_for_100_steps(name):
    model = nn.MLP(2, [3, 3], activation="tanh")
    step = assert_trains_alike(model, classify_one_by_one, OPTIMISERS[name], batches(100, (2, 2)))
    assert step.compilations == 1


def test_float32_stays_float32():
    assert_trains_alike(network().astype("float32"), classify, adam, batches(20), tolerance=1e-4)


LOSSES = {
    "mse": nn.mse,
    "half_squared_error": lambda z, y: nn.half_squared_error(z, y, reduction="sum"),
    "l1_loss": nn.l1_loss,
    "hinge": lambda z, y: nn.hinge(z, 2 * y - 1),
    "with_logits": nn.binary_cross_entropy_with_logits,
    "binary": lambda z, y: nn.binary_cross_entropy(
        [each.sigmoid() for each in z] if isinstance(z, list) else z.sigmoid(), y
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss(name):
    loss, data = LOSSES[name], batches(4, classes=2)
    assert_trains_alike(nn.Linear(2, 1), lambda m, x, y: loss(m(x)[:, 0], y), sgd, data)
    assert_trains_alike(nn.MLP(2, [3, 1]), lambda m, x, y: loss([m(r) for r in x], y), sgd, data)


def test_soft_targets_smoothing_and_penalties():
    def loss(model, x, y):
        smoothed = nn.cross_entropy(model(x), y, label_smoothing=0.1)
        soft = nn.cross_entropy(model(x), cr.softmax(x @ np.ones((2, 3)) * [1, 2, 3]))
        return smoothed + soft + nn.elastic_net(model.parameters(), 0.1, 0.2)

    assert_trains_alike(network(), loss, sgd, batches(4))


ACTIVATIONS = nn.ReLU, nn.LeakyReLU, nn.PReLU, nn.ELU, nn.GELU, nn.Softplus, nn.Sigmoid, nn.Softmax
MODELS = {
    "activations": lambda: [x for kind in ACTIVATIONS for x in (nn.Linear(3, 3), kind())],
    "residual": lambda: [nn.Residual(nn.Linear(3, 3), nn.LayerNorm(3))],
    "dropout": lambda: [nn.Linear(3, 8), nn.Dropout(0.5, rng=3), nn.Linear(8, 3)],
    "batch norm": lambda: [nn.Linear(3, 3, bias=False), nn.BatchNorm1d(3)],
    "one batch norm twice": lambda: [nn.BatchNorm1d(3, momentum=None), nn.Tanh()] * 2,
}


@pytest.mark.parametrize("name", MODELS)
def test_layers_through_changes_of_mode(name):
    def toggle(model, optimizer, count):
        model.eval() if count % 3 == 2 else model.train()

    model = nn.Sequential(*MODELS[name]())
    assert assert_trains_alike(model, classify, sgd, batches(9, (5, 3)), toggle).compilations == 2


@pytest.mark.parametrize("shape", [(2, 1, 6, 6), (24, 1, 14, 14)])
def test_a_convolutional_network(shape):
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 3, 2),
        nn.AvgPool2d(2),
        nn.GlobalAvgPool2d(),
        nn.Flatten(),
    )
    assert_trains_alike(model, classify, sgd, batches(3, shape))


def test_an_embedding_checks_its_indices():
    data = [(y[::-1], y) for _, y in batches(4)]
    step = assert_trains_alike(nn.Embedding(4, 3), classify, adam, data)
    with pytest.raises(IndexError, match="got 4"):
        step(np.full(6, 4), np.zeros(6, int))


def test_dropout_on_values_draws_new_masks():
    model = nn.Sequential(nn.Layer(2, 4), nn.Dropout(0.5, rng=1), nn.Layer(4, 3, nonlin=False))
    assert_trains_alike(model, classify_one_by_one, sgd, batches(5, (2, 2)))


def test_a_last_short_batch_and_back_again():
    data = [*batches(2), *batches(1, (1, 2))] * 3
    assert assert_trains_alike(network(), classify, adam, data).compilations == 2


def test_a_schedule_needs_no_new_program():
    def decay(model, optimizer, count):
        optimizer.lr = 0.1 / (1 + count)

    assert assert_trains_alike(network(), classify, adam, batches(5), decay).compilations == 1


def test_whatever_happens_between_steps_takes_effect():
    saved = {}

    def meddle(model, optimizer, count):
        first, last = model[0], model[2]
        match count:
            case 1:
                saved[model] = model.state_dict(), optimizer.state_dict()
            case 2:
                alias = first.weight.data
                alias[0, 0] = 3.0
            case 3:
                last.bias.data = [1.0, 2.0, 3.0]
            case 4:
                model.load_state_dict(saved[model][0])
                optimizer.load_state_dict(saved[model][1])
            case 5:
                first.weight.requires_grad = False
            case 6:
                optimizer.momentum, optimizer.weight_decay = 0.0, 0.3
            case 7:
                first.weight.requires_grad = True
                optimizer.momentum = 0.5
            case 8:
                optimizer.zero_grad()
                classify(model, *batches(1)[0]).backward()
                optimizer.step()
            case 9:
                model.astype("float32")

    assert_trains_alike(network(), classify, OPTIMISERS["momentum"], batches(11), meddle, 1e-5)


def test_an_alias_of_the_data_is_read_on_every_call():
    w = cr.Tensor([1.0, 2.0])
    alias, step = w.data, cr.compile(lambda: (w * w).sum(), params=[w])
    assert step() == 5.0
    alias[1] = 3.0
    assert step() == 10.0


def test_a_parameter_that_the_loss_does_not_use():
    class Spare(nn.Module):
        def __init__(self):
            self.used, self.tensor, self.value = network(), cr.Tensor([1.0]), cr.Value(1.0)

    model = Spare()
    assert_trains_alike(model, lambda m, x, y: classify(m.used, x, y), adam, batches(3))
    assert (model.tensor.grad, model.value.grad) == (None, 0.0)


def test_a_transform_of_the_gradients():
    def halve(gradients):
        return [gradient * 0.5 for gradient in gradients]

    t, v = cr.Tensor([1.0, 2.0]), cr.Value(3.0)
    step = cr.compile(lambda: (t * v).sum(), nn.SGD([v, t], 1.0), transform=halve)
    assert step() == 9.0
    assert (t.grad.tolist(), v.grad) == ([1.5, 1.5], 1.5)
    assert (t.data.tolist(), v.data) == ([-0.5, 0.5], 1.5)


def test_earlier_graphs_and_arrays_keep_their_numbers():
    w = cr.Tensor([3.0])
    step = cr.compile(lambda: (w * w).sum(), nn.SGD([w], 0.25))
    step()
    square, data, gradient = (w * w).sum(), w.data, w._read_grad()
    for _ in range(3):
        step()
    w.grad = None
    square.backward()
    assert (w.grad[0], square.item(), data[0], gradient[0]) == (3.0, 2.25, 1.5, 6.0)


@pytest.mark.parametrize("label", [3, -1, 10**12])
def test_a_failed_check_changes_nothing(label):
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    optimizer, (x, y) = adam(model.parameters()), batches(1)[0]
    step = cr.compile(lambda x, y: classify(model, x, y), optimizer)
    step(x, y)
    before = model.state_dict(), optimizer.state_dict(), [p.grad for p in model.parameters()]
    y[2] = label
    with pytest.raises(ValueError) as compiled:
        step(x, y)
    after = model.state_dict(), optimizer.state_dict(), [p.grad for p in model.parameters()]
    np.testing.assert_equal(after, before)
    with pytest.raises(ValueError) as eager:
        classify(model, x, y)
    assert str(compiled.value) == str(eager.value)


def test_checks_on_values():
    p = cr.Value(0.5)
    step = cr.compile(lambda k: nn.binary_cross_entropy([p * k], [1.0]), params=[p])
    step(1.0)
    with pytest.raises(ValueError, match=r"probabilities in \[0, 1\], got 1.5"):
        step(3.0)


def test_the_micrograd_way_of_writing_a_loss():
    def loss(model, x, y):
        scores = [model(list(map(cr.Value, row))) for row in x]
        margins = [(1 + -(2 * label - 1) * s).relu() for label, s in zip(y, scores, strict=True)]
        return sum(margins) / len(margins) + 1e-4 * sum(p * p for p in model.parameters())

    assert_trains_alike(nn.MLP(2, [4, 4, 1]), loss, sgd, batches(5, classes=2))


def test_a_deep_chain_of_values():
    x = cr.Value(0.5)

    def chain():
        h = x
        for _ in range(5000):
            h = (h + x).sin()
        return h

    assert_agrees(chain, [x])


def test_threads_can_share_a_step():
    w = cr.Tensor(np.ones((70, 70)))
    step = cr.compile(lambda x: (x @ w).exp().log().mean(), params=[w])
    levels = [1, 2, 3] * 50
    with ThreadPoolExecutor(3) as pool:
        losses = list(pool.map(step, (np.full((70, 70), level / 70) for level in levels)))
    np.testing.assert_allclose(losses, levels)


def test_a_step_keeps_no_graph_alive():
    def tensors():
        gc.collect()
        return sum(issubclass(type(item), cr.Tensor) for item in gc.get_objects())

    w = cr.Tensor([1.0])
    step, before = cr.compile(lambda x: (w * x).sum(), params=[w]), tensors()
    step(np.ones(1))
    assert tensors() <= before
