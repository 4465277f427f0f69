"""From the same weights and batches in float64, `nn` follows PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from tests.nn.examples import LAYERS, LOSSES, OPTIMIZERS, convolutional

torch = pytest.importorskip("torch")
F = torch.nn.functional


def twins(build):
    nn.seed(0)
    ours, theirs = build(nn), build(torch.nn).double()
    for parameter in ours.parameters():
        parameter.data += nn.randomness.generator().normal(0, 0.1, parameter.shape)
    theirs.load_state_dict({name: torch.tensor(x) for name, x in ours.state_dict().items()})
    return ours, theirs


def assert_same_state(ours, theirs, tolerance=1e-9):
    assert list(ours.state_dict()) == list(theirs.state_dict())
    for name, array in ours.state_dict().items():
        assert_allclose(array, theirs.state_dict()[name], tolerance, tolerance, err_msg=name)


def assert_same_pass(ours, theirs, x, twin_x):
    y, twin_y = ours(x), theirs(twin_x)
    upstream = np.random.default_rng(1).normal(size=y.shape)
    y.backward(upstream)
    twin_y.backward(torch.tensor(upstream))
    assert_allclose(y.data, twin_y.detach(), 1e-10, 1e-12, strict=True)
    for parameter, twin in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert_allclose(parameter.grad, twin.grad, 1e-9, 1e-11, strict=True)


@pytest.mark.parametrize(("name", "args", "keywords", "shape"), LAYERS)
def test_layer(name, args, keywords, shape):
    ours, theirs = twins(lambda library: getattr(library, name)(*args, **keywords))
    for seed, training in enumerate([True, True, False]):
        data = np.random.default_rng(seed).normal(size=shape)
        x, twin_x = cr.Tensor(data), torch.tensor(data, requires_grad=True)
        assert_same_pass(ours.train(training), theirs.train(training), x, twin_x)
        assert_allclose(x.grad, twin_x.grad, 1e-9, 1e-11)
        assert_same_state(ours, theirs)


def test_embedding():
    indices = [[0, 3, 3], [1, 3, 0]]
    assert_same_pass(
        *twins(lambda library: library.Embedding(5, 2)), indices, torch.tensor(indices)
    )


@pytest.mark.parametrize(
    ("name", "args"), [("Linear", (50, 400)), ("Conv2d", (5, 400, 3)), ("Embedding", (50, 400))]
)
def test_default_initialisation(name, args):
    nn.seed(0)
    torch.manual_seed(0)
    ours, theirs = getattr(nn, name)(*args), getattr(torch.nn, name)(*args)
    for parameter, twin in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert parameter.data.std() == pytest.approx(twin.std().item(), rel=0.1)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("name", "prediction", "target", "keywords"),
    [case for case in LOSSES if case[0] not in ("hinge", "half_squared_error")],
)
def test_loss(name, prediction, target, keywords, reduction):
    x, twin_x = cr.Tensor(prediction), torch.tensor(prediction, requires_grad=True)
    twin_target = torch.tensor(
        target.copy(), dtype=None if name == "cross_entropy" else torch.double
    )
    loss = getattr(nn, name)(x, target, reduction, **keywords)
    twin = getattr(F, name.replace("mse", "mse_loss"))(
        twin_x, twin_target, reduction=reduction, **keywords
    )
    loss.sum().backward()
    twin.sum().backward()
    assert_allclose(loss.data, twin.detach(), 1e-12, strict=True)
    assert_allclose(x.grad, twin_x.grad, 1e-10)


def train_both(name, settings, after_backward=None, schedule=None):
    ours, theirs = twins(convolutional)
    sides = [
        (ours, nn, nn.cross_entropy, np.asarray, nn),
        (theirs, torch.optim, F.cross_entropy, torch.tensor, torch.optim.lr_scheduler),
    ]
    for model, library, loss_of, convert, schedules in sides:
        random = np.random.default_rng(0)
        optimizer = getattr(library, name)(model.parameters(), **settings)
        rates = schedule and schedule(schedules, optimizer)
        for _ in range(50):
            x, y = random.normal(size=(8, 1, 4, 4)), random.integers(3, size=8)
            optimizer.zero_grad()
            loss_of(model(convert(x)), convert(y)).backward()
            if after_backward:
                after_backward(model)
            optimizer.step()
            if rates:
                rates.step()
    return ours, theirs


@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS)
@pytest.mark.slow
def test_fifty_steps(name, settings):
    assert_same_state(*train_both(name, settings))


@pytest.mark.parametrize(
    "schedule",
    [
        lambda library, optimizer: library.StepLR(optimizer, 7, 0.5),
        lambda library, optimizer: library.CosineAnnealingLR(optimizer, 50, 0.01),
        lambda library, optimizer: (
            nn.Warmup(optimizer, 9)
            if library is nn
            else library.LinearLR(optimizer, 0.1, total_iters=9)
        ),
    ],
)
def test_schedule(schedule):
    assert_same_state(*train_both("SGD", {"lr": 0.1}, schedule=schedule))


def test_clipping():
    def clip(model):
        (nn if isinstance(model, nn.Module) else torch.nn.utils).clip_grad_norm_(
            model.parameters(), 0.5
        )

    # PyTorch adds 1e-6 to the norm.
    assert_same_state(*train_both("SGD", {"lr": 0.1}, clip), tolerance=1e-4)


def test_a_file_goes_to_pytorch_and_back(tmp_path):
    from safetensors.torch import load_file, save_file

    trained, _ = train_both("Adam", {})
    nn.save(trained, tmp_path / "out.safetensors")
    theirs, back = convolutional(torch.nn).double(), convolutional(nn)
    theirs.load_state_dict(load_file(tmp_path / "out.safetensors"))
    x = np.random.default_rng(5).normal(size=(3, 1, 4, 4))
    assert_allclose(theirs.eval()(torch.tensor(x)).detach(), nn.predict(trained, x), 1e-10)

    save_file(theirs.state_dict(), tmp_path / "back.safetensors")
    nn.load(back, tmp_path / "back.safetensors")
    assert_same_state(back, theirs, tolerance=0)
    assert back.state_dict()["1.num_batches_tracked"] == 50


def test_other_precisions_and_pickles(tmp_path):
    from safetensors.torch import save_file

    path, model, theirs = tmp_path / "weights", nn.Linear(2, 2), torch.nn.Linear(2, 2)
    save_file(theirs.half().state_dict(), path)
    nn.load(model, path)
    assert_same_state(model, theirs, tolerance=0)
    save_file(theirs.bfloat16().state_dict(), path)
    with pytest.raises(ValueError, match="BF16"):
        nn.load(model, path)
    torch.save(theirs.state_dict(), path)
    with pytest.raises(ValueError, match="Pickles"):
        nn.load(model, path)
