"""A gradient reaches its parameter, or an error says why it cannot."""

import copy
import math
import operator
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import chainrule as cr
from chainrule import nn

# Derivatives keep their graph.

SLOPES = {
    "grad": lambda f: cr.grad(f)(2.0),
    "value_and_grad": lambda f: cr.value_and_grad(f)(2.0)[1],
    "jvp": lambda f: cr.jvp(f, 2.0, 1.0)[1],
    "vjp": lambda f: cr.vjp(f, 2.0)[1](1.0)[0],
    "jacobian": lambda f: cr.jacobian(f)(np.array([2.0])).sum(),
    "forward jacobian": lambda f: cr.jacobian(f, mode="forward")(2.0),
    "hessian": lambda f: 2 * cr.hessian(f)(2.0),
    "hvp": lambda f: cr.hvp(f, 2.0, 2.0),
    "nested": lambda f: 2 * cr.grad(cr.grad(f))(2.0),
}


@pytest.mark.parametrize("kind", [cr.Value, cr.Tensor])
@pytest.mark.parametrize("slope", SLOPES.values(), ids=SLOPES)
def test_a_derivative_trains_what_the_function_closes_over(slope, kind):
    w = kind(3.0)
    (slope(lambda x: w * x * x) ** 2 + w).backward()  # (4w)² + w
    assert w.grad == 97

    scaled = 1 * w
    assert slope(lambda x: scaled * x * x).requires_grad
    with cr.no_grad():
        assert isinstance(slope(lambda x: w * x * x), float)
    w.requires_grad = False
    assert isinstance(slope(lambda x: w * x * x), float)


def test_results_that_depend_on_no_trainable_node_are_plain():
    w = cr.Value(3.0)
    value, slope = cr.value_and_grad(lambda x: x * x + w)(2.0)
    assert (type(value), type(slope)) == (cr.Value, float)
    assert type(cr.grad(lambda x: (cr.Tensor([1, 2]) * x).sum())(np.ones(2))) is np.ndarray
    with cr.no_grad():
        assert cr.grad(lambda x: x * x)(w) == 6.0
        assert type(cr.grad(cr.grad(lambda x: x**3))(w)) is float
        assert cr.jvp(cr.sin, 0.0, w) == (0, 3)


def test_a_physics_informed_network_trains():
    nn.seed(0)
    model = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
    optimizer, points = nn.Adam(model.parameters(), lr=0.02), np.linspace(0, 1, 16)[:, None]
    first = cr.grad(lambda x: model(x).sum())
    second = cr.grad(lambda x: first(x).sum())
    for _ in range(400):
        residual = second(points) + math.pi**2 * np.sin(math.pi * points)
        loss = (residual**2).mean() + 10 * (model(points[[0, -1]]) ** 2).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    np.testing.assert_allclose(model(points).data, np.sin(math.pi * points), atol=0.05)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_variable_cannot_be_copied_out_of_its_derivative(copied):
    with pytest.raises(TypeError, match="cut out of the graph"):
        cr.grad(lambda x: copied(x) ** 2)(3.0)


# Updates in place


@pytest.mark.parametrize("kind", [cr.Value, cr.Tensor])
@pytest.mark.parametrize("start", [0.0, 2.0])
@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ipow"])
def test_an_update_that_would_be_lost_gives_the_fix(name, start, kind):
    with cr.no_grad(), pytest.raises(TypeError, match=r"p\.data \S+= x"):
        getattr(operator, name)(kind(start), 0.1)


@pytest.mark.parametrize("model", [nn.MLP(2, [1]), nn.Linear(2, 1)])
def test_so_does_an_update_of_a_models_parameter_that_records(model):
    for p in model.parameters():
        with pytest.raises(TypeError, match=r"p\.data -= x"):
            p -= 0.1
        total = p
        total += p * 2
        assert total.inputs[0] is p
    x = cr.Value(3.0)
    x -= 1
    assert x.data == 2


def test_a_module_refuses_a_set_of_layers():
    class Towers(nn.Module):
        def __init__(self):
            self.towers = {nn.Linear(1, 1)}

    with pytest.raises(TypeError, match="towers is a set"):
        Towers()


def test_so_does_adding_a_node_to_a_parameter():
    w = cr.Tensor(np.zeros(3))
    with cr.no_grad(), pytest.raises(TypeError, match=r"p\.data \+= x"):
        w += cr.Tensor(np.ones(3))


def test_running_sums_still_work_under_no_grad():
    class Unit(nn.Module):
        def __init__(self):
            self.w, self.b = cr.Value(2.0), cr.Value(1.0)

        def forward(self, x):
            total = self.b
            total += self.w * x
            return total

    unit = Unit()
    with cr.no_grad():
        total = cr.Value(0.0)
        for x in (1.0, 2.0):
            total += unit(x)
        total /= 2
    assert (total.data, unit.b.data) == (4, 1)


def test_an_update_inside_forward_gives_the_fix():
    class Normalised(nn.Module):
        def __init__(self):
            self.w = cr.Tensor([3.0, 4.0])

        def forward(self, x):
            with cr.no_grad():
                self.w /= self.w.norm()
            return x @ self.w

    with pytest.raises(TypeError, match=r"p\.data /= x"):
        Normalised()(np.ones(2))


# Threads and generators


@pytest.mark.parametrize("leaf", [cr.Value(1.0), cr.Tensor(np.ones(20_000))])
def test_threads_that_share_a_leaf_lose_no_gradient(leaf):
    def work():
        for _ in range(100):
            cr.sum(leaf * 1.0).backward()
            assert leaf.grad is not None

    threads, interval = [threading.Thread(target=work) for _ in range(4)], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert np.all(leaf.grad == 400)


@pytest.mark.parametrize("decorator", [cr.no_grad, cr.no_grad()])
def test_no_grad_follows_a_generator_and_not_its_caller(decorator):
    w, recorded = cr.Value(1.0), []

    @decorator
    def samples():
        try:
            factor = yield w * 2
            yield w * factor
        finally:
            recorded.append((w * 1).requires_grad)

    generator = samples()
    assert not next(generator).requires_grad
    assert (w * 2).requires_grad
    assert generator.send(5).data == 5
    generator.close()
    assert recorded == [False]


def test_detect_anomaly_follows_a_generator():
    @cr.detect_anomaly()
    def samples():
        yield cr.Value(0.0).log()

    with pytest.raises(cr.AnomalyError):
        list(samples())


def test_no_grad_refuses_an_async_function():
    async def sample():
        pass

    with pytest.raises(TypeError, match="async"):
        cr.no_grad()(sample)


# Spellings from other libraries


@pytest.mark.parametrize(
    "make",
    [
        lambda: cr.Value(9.0, (cr.Value(3.0),)),
        lambda: cr.Value(9.0, True),
        lambda: cr.Tensor(3, 4),
        lambda: cr.Tensor([1, 2], np.float32),
        lambda: setattr(cr.Value(1.0), "label", None),
    ],
)
def test_a_label_is_text(make):
    with pytest.raises(TypeError, match="a label is text"):
        make()


@pytest.mark.parametrize(
    ("shape", "axes"), [((2, 3), (0, 1)), ((2, 2), (-2, -1)), ((2, 3, 4), (1, 2))]
)
def test_transpose_does_not_pass_for_a_swap_of_two_axes(shape, axes):
    with pytest.raises(ValueError, match=r"\.swapaxes.*\.T"):
        cr.Tensor(np.zeros(shape)).transpose(*axes)


def test_transpose_in_numpys_spelling():
    x = cr.Tensor(np.zeros((2, 3)))
    assert x.transpose(1, 0).shape == x.transpose(-1, -2).shape == (3, 2)
    assert x.transpose((0, 1)).shape == (2, 3)


def test_a_data_frame_times_a_tensor():
    frame, w = pd.DataFrame({"a": [1, 2], "b": [3.0, 5.0]}), cr.Tensor([1.0, 10.0])
    assert (frame @ w).tolist() == frame.dot(w).tolist() == [31, 52]
    ((frame @ w).sum() + frame["a"] @ w + (w @ frame).sum()).backward()
    assert w.grad.tolist() == [3 + 1 + 4, 8 + 2 + 7]
    assert isinstance(frame @ np.ones(2), pd.Series)
