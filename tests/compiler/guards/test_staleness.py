"""Never a stale result: a change is seen, or the function is refused."""

import copy
import dataclasses
import functools
import itertools
import os
import random
import subprocess
import sys
import types

import ipywidgets
import numpy as np
import pandas as pd
import pytest

import chainrule as cr
from chainrule import nn

SCALE = 2.0


def scaled_by_a_global(x):
    return x * SCALE


@pytest.fixture
def w():
    return cr.Value(1.0)


def test_a_global_that_a_helper_names(w, monkeypatch):
    step = cr.compile(lambda: scaled_by_a_global(w), params=[w])
    assert step() == 2.0
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert (step(), w.grad) == (3.0, 3.0)


def test_a_closure(w):
    scale = 2.0
    step = cr.compile(lambda: w * scale, params=[w])
    assert step() == 2.0
    scale = 3.0
    assert step() == 3.0
    scale = float("2")
    assert (step(), step.compilations) == (2.0, 2)


@dataclasses.dataclass
class Settings:
    scale: float = 2.0

    @property
    def same(self):
        return self.scale

    def get(self):
        return self.same


class Slotted:
    __slots__ = ("scale",)

    def __init__(self):
        self.scale = 2.0


def set_item(key):
    return lambda holder: holder.__setitem__(key, 3.0)


def set_scale(holder):
    holder.scale = 3.0


def users_module():
    module = types.ModuleType("course_settings")
    module.scale = 2.0
    return module


HOLDERS = {
    "list": (lambda: [2.0], lambda h: h[0], set_item(0)),
    "longer list": (lambda: [2.0], lambda h: sum(h), lambda h: h.append(1.0)),
    "set": (lambda: {2.0}, lambda h: sum(h), lambda h: h.add(1.0)),
    "dict": (lambda: {"k": 2.0}, lambda h: h["k"], set_item("k")),
    "new key": (dict, lambda h: h.get("k", 2.0), set_item("k")),
    "nested": (lambda: ({"k": [2.0]},), lambda h: h[0]["k"][0], lambda h: set_item(0)(h[0]["k"])),
    "array": (lambda: np.full(3, 2.0), lambda h: h[1], set_item(1)),
    "view": (lambda: np.full(4, 2.0)[::2], lambda h: h[1], lambda h: h.base.fill(3.0)),
    "Series": (lambda: pd.Series([2.0]), lambda h: h.iloc[0], set_item(0)),
    "object": (Settings, lambda h: h.get(), set_scale),
    "getattr": (Settings, lambda h: dataclasses.asdict(h)["scale"], set_scale),
    "slots": (Slotted, lambda h: h.scale, set_scale),
    "namespace": (lambda: types.SimpleNamespace(scale=2.0), lambda h: h.scale, set_scale),
    "nested namespaces": (
        lambda: functools.reduce(lambda x, _: types.SimpleNamespace(scale=x), range(4), 2.0),
        lambda h: h.scale.scale.scale.scale,
        lambda h: set_scale(h.scale.scale.scale),
    ),
    "slider": (
        lambda: ipywidgets.FloatSlider(2.0),
        lambda h: h.value,
        lambda h: setattr(h, "value", 3.0),
    ),
    "class": (lambda: type("Config", (), {"scale": 2.0}), lambda h: h.scale, set_scale),
    "class of an object": (
        lambda: type("Config", (), {"scale": 2.0})(),
        lambda h: h.scale,
        lambda h: set_scale(type(h)),
    ),
    "module": (users_module, lambda h: h.scale, set_scale),
    "method": (lambda: Settings().get, lambda h: h(), lambda h: set_scale(h.__self__)),
    "partial": (
        lambda: functools.partial(sum, [2.0]),
        lambda h: h(),
        lambda h: h.args[0].append(1.0),
    ),
    "default": (
        lambda: lambda k=[2.0]: k[0],
        lambda h: h(),
        lambda h: set_item(0)(h.__defaults__[0]),
    ),
    "layer": (
        lambda: nn.Sequential(nn.LeakyReLU(2.0)),
        lambda h: -h(-1.0),
        lambda h: setattr(h[0], "negative_slope", 3.0),
    ),
    "Value": (lambda: cr.Value(2.0), lambda h: h, lambda h: setattr(h, "data", 3.0)),
    "Tensor": (lambda: cr.Tensor([2.0]), lambda h: h[0], lambda h: set_item(0)(h.data)),
    "gradient": (lambda: cr.Value(0.0), lambda h: h.grad + 2, lambda h: setattr(h, "grad", 1.0)),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_change_in_something_captured(w, name):
    make, read, change = HOLDERS[name]
    holder = make()
    step = cr.compile(lambda: w * read(holder), params=[w])
    assert (step(), step(), step.compilations) == (2.0, 2.0, 1)
    change(holder)
    assert (step(), w.grad) == (3.0, 3.0)


def test_a_layer_that_is_swapped():
    model = nn.Sequential(nn.Linear(1, 1, rng=0), nn.Linear(1, 1, rng=1))
    step = cr.compile(lambda x: model(x).sum(), params=model[0])
    step(np.ones(1))
    model[1].weight = cr.Tensor([[7.0]])
    assert step(np.ones(1)) == pytest.approx(model(np.ones(1)).item())
    assert model[0].bias.grad == [7.0]


def test_a_method_of_an_object_that_holds_the_step_and_the_optimiser(w):
    class Trainer:
        def __init__(self):
            self.optimizer = nn.Adam([w], 0.1)
            self.step = cr.compile(self.loss, self.optimizer)

        def loss(self):
            return w * w

    trainer = Trainer()
    for _ in range(5):
        trainer.step()
    assert trainer.step.compilations == 1


def test_a_function_that_reads_the_learning_rate(w):
    optimizer = nn.SGD([w], 0.0)
    step = cr.compile(lambda: w + optimizer.lr, optimizer)
    assert step() == 1.0
    optimizer.lr = 0.5
    assert (step(), w.data) == (1.5, 0.5)


def test_an_item_that_moves_between_two_lists(w):
    ours, theirs = [1.0], [2.0, 4.0]
    step = cr.compile(lambda: w * sum(ours) - sum(theirs), params=[w])
    assert step() == -5.0
    ours.append(theirs.pop(0))
    assert step() == -1.0


def test_compiling_again_and_again_is_pointed_out(w):
    beta = 0.0
    step = cr.compile(lambda: w * beta, params=[w])
    with pytest.warns(UserWarning, match="beta keeps changing"):
        for count in range(15):
            beta = count / 10
            assert step() == beta


STEERED = {
    "if": lambda w, x: w if w > 0 else -w,
    "if on an argument": lambda w, x: w if x[0] > 0 else -w,
    "max": lambda w, x: max(w, 2 * w),
    "data": lambda w, x: w * w.data,
    "item": lambda w, x: w * (w * 2).item(),
    "float": lambda w, x: w * float(x[0]),
    "asarray": lambda w, x: (w * np.asarray(x)).sum(),
    "argmax": lambda w, x: (w * x)[x.argmax()],
    "format": lambda w, x: w * len(f"{w:.1f}"),
    "copy": lambda w, x: w * copy.deepcopy(w),
    "lookup in a dict": lambda w, x: w * {5.0: 2.0}.get(x[0], 1.0),
    "mask": lambda w, x: (w * x)[x > 0].sum(),
    "lookup in an array": lambda w, x: (w * np.eye(2)[(x > 0).astype(int)]).sum(),
    "unsupported function": lambda w, x: (w * np.cbrt(x)).sum(),
    "unsupported method": lambda w, x: (w * x.round()).sum(),
    "narrow integers": lambda w, x: (w * ((x > 0).astype(np.uint8) - 1)).sum(),
}


@pytest.mark.parametrize("name", STEERED)
def test_what_could_be_steered_by_data_is_refused_at_its_line(w, name):
    function = STEERED[name]
    with pytest.raises(cr.CompileError, match=f"line {function.__code__.co_firstlineno}: "):
        cr.compile(lambda x: function(w, x), params=[w])(np.array([1.0, -1.0]))


def test_a_refusal_cannot_be_swallowed(w):
    def function():
        try:
            return w * w.data
        except RuntimeError:
            return w * 1.0

    with pytest.raises(cr.CompileError, match="reads a number"):
        cr.compile(function, params=[w])()


def test_a_constant_made_inside_may_be_read(w):
    assert cr.compile(lambda: w * cr.Value(4.0).data, params=[w])() == 4.0


def counting(w):
    calls = 0

    def function():
        nonlocal calls
        calls += 1
        return w * (calls > 100)

    return function


def keeping(w):
    kept = []
    return lambda: kept.append(w * 2) or kept[-1]


UNREPEATABLE = {
    "NumPy's generator": lambda w: lambda rng=np.random.default_rng(0): w * rng.normal(),  # noqa: B008
    "a new generator": lambda w: lambda: w * np.random.default_rng().normal(),
    "a rare draw": lambda w: lambda: w * (np.random.rand() < 1e-9),
    "Python's generator": lambda w: lambda: w * (random.random() < 1e-9),
    "an iterator": lambda w: lambda count=itertools.count(): w * (next(count) > 100),  # noqa: B008
    "a counter": counting,
    "a log": keeping,
}


@pytest.mark.parametrize("name", UNREPEATABLE)
def test_a_function_that_does_not_repeat_itself_is_refused(w, name):
    with pytest.raises(cr.CompileError, match="does not do the same each time"):
        cr.compile(UNREPEATABLE[name](w), params=[w])()


def test_two_programs_with_one_loss_are_refused():
    w, generator = cr.Value(0.0), np.random.default_rng(0)
    with pytest.raises(cr.CompileError, match="two different programs"):
        cr.compile(lambda: w * generator.normal(), params=[w])()


def test_a_test_of_an_arguments_type_is_refused(w):
    step = cr.compile(lambda x: w * (2 if isinstance(x, np.ndarray) else 3), params=[w])
    with pytest.raises(cr.CompileError, match="returned 2, and then 3"):
        step(np.ones(1))


def test_a_difference_in_the_gradient_alone_is_refused():
    z = cr.Tensor(np.zeros(2))
    step = cr.compile(lambda x: (z * x).sum() * (1 + isinstance(x, np.ndarray)), params=[z])
    with pytest.raises(cr.CompileError, match="gradients were different"):
        step(np.ones(2))


def test_one_array_given_twice(w):
    a, b = np.ones(1), np.ones(1)
    assert cr.compile(lambda x, y: w * x + y, params=[w])(a, a) == 2.0
    step = cr.compile(lambda x, y: w * x * (2 if x is y else 1), params=[w])
    assert step(a, b) == 1.0
    with pytest.raises(cr.CompileError):
        step(a, a)


def test_a_model_that_was_built_again_is_refused():
    model = nn.Linear(1, 1)
    step = cr.compile(lambda x: model(x).sum(), nn.SGD(model.parameters()))
    step(np.ones(1))
    model = nn.Linear(1, 1)
    with pytest.raises(cr.CompileError, match="none of the parameters"):
        step(np.ones(1))


def test_globals_by_name_and_the_environment(w, monkeypatch):
    monkeypatch.setenv("FACTOR", "1")
    step = cr.compile(lambda: w * globals()["SCALE"] * float(os.environ["FACTOR"]), params=[w])
    assert step() == 2.0
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert step() == 3.0
    monkeypatch.setenv("FACTOR", "2")
    assert step() == 6.0


def test_writes_are_refused(w):
    def normalising(x):
        x /= 2
        return (w * x).sum()

    def resetting(x):
        loss = (w * x).sum()
        w.data = 1.0
        return loss

    def doing_it_all(x):
        loss = (w * x).sum()
        loss.backward()
        return loss

    x = np.ones(2)
    for function, text in (
        (normalising, "an array"),
        (resetting, "data"),
        (doing_it_all, "backward"),
    ):
        with pytest.raises(cr.CompileError, match=text):
            cr.compile(function, params=[w])(x)
    assert (x.tolist(), w.grad) == ([1.0, 1.0], 0.0)


def test_a_graph_from_outside_is_refused(w):
    doubled = w * 2
    with pytest.raises(cr.CompileError, match="recorded outside"):
        cr.compile(lambda: doubled * w, params=[w])()
    with pytest.raises(cr.CompileError, match="an argument is the result of multiply"):
        cr.compile(lambda h: h * w, params=[w])(doubled)


def test_the_functions_own_errors_come_through(w):
    with pytest.raises(ValueError, match="shape"):
        cr.compile(lambda x: nn.mse(w * x, x[:, None]), params=[w])(np.ones(3))


@pytest.mark.parametrize("result", [lambda w: None, lambda w: w * np.ones(2), cr.Value.detach])
def test_the_result_must_be_a_loss(w, result):
    with pytest.raises(cr.CompileError, match="must return the loss"):
        cr.compile(lambda: result(w), params=[w])()


@pytest.mark.parametrize("mode", [cr.no_grad, cr.detect_anomaly])
def test_modes_that_a_program_would_ignore(w, mode):
    step = cr.compile(lambda: w * w, params=[w])
    step()
    with mode(), pytest.raises(cr.CompileError, match=mode.__name__):
        step()


def test_optimisers_that_a_program_would_not_follow(w):
    class Stepping(nn.SGD):
        def step(self):
            pass

    class Branching(nn.Optimizer):
        def update(self, parameter, gradient, state, lr):
            return (parameter - lr if gradient > 0 else parameter + lr), state

    class Normalising(nn.Optimizer):
        def update(self, parameter, gradient, state, lr):
            return parameter - lr * gradient / cr.norm(gradient), state

    v = cr.Value(2.0)
    for kind in Stepping, Branching, Normalising:
        with pytest.raises(cr.CompileError, match=kind.__name__):
            cr.compile(lambda: w * v, kind([w, v], 0.1))()


def test_bad_calls_of_compile(w):
    for arguments, keywords, text in [
        ((w * w,), {"params": [w]}, "lambda"),
        ((abs,), {}, "either"),
        ((abs, nn.SGD([w])), {"params": [w]}, "either"),
        ((abs, [w]), {}, "params="),
    ]:
        with pytest.raises(TypeError, match=text):
            cr.compile(*arguments, **keywords)
    with pytest.raises(ValueError, match="leaf"):
        cr.compile(abs, params=[w * 2])


def test_the_globals_of_a_script():
    script = (
        "import chainrule as cr; w, k = cr.Value(1.0), 2.0; "
        "step = cr.compile(lambda: w * k, params=[w]); step(); k = 3.0; print(step())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8") == "3.0\n"


def test_without_numba_it_says_what_to_install():
    script = (
        "import sys; sys.modules['numba'] = None; import chainrule as cr; "
        "cr.CompileError; cr.compile(abs, params=[cr.Value(1.0)])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert "chainrule[fast]" in result.stderr.splitlines()[-1]
