import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn

X = np.ones((4, 8))


def test_predictions_that_overlap_in_four_threads():
    entered, finished = threading.Barrier(4, timeout=30), threading.Event()

    def wait(x):
        if entered.wait():  # One thread finishes while three have yet to reach the dropout.
            assert finished.wait(30)
        return x

    def predict(_):
        try:
            return nn.predict(model, X)
        finally:
            finished.set()

    model = nn.Sequential(wait, nn.Dropout(0.5))
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(output, X) for output in pool.map(predict, range(4)))
    assert model.training
    assert model[1].training


def test_another_thread_keeps_training_during_an_evaluation():
    model = nn.Dropout(1.0)
    with nn.evaluating(model), ThreadPoolExecutor(1) as pool:
        assert pool.submit(model, X).result().sum() == 0
        assert model(X).all()


def test_another_thread_stays_in_eval_mode_during_fit():
    def look(x, y):
        with ThreadPoolExecutor(1) as pool:
            seen.append((model.training, pool.submit(lambda: model.training).result()))
        return x, y

    model, seen = nn.Linear(8, 2).eval(), []
    nn.fit(model, X, [0, 1, 0, 1], epochs=1, augment=look, progress=False)
    assert seen == [(True, False)]


def test_a_mode_set_inside_the_block_ends_with_it():
    model = nn.Sequential(nn.Dropout(), nn.Dropout().eval())
    with nn.evaluating(model):
        model[1].train()
        assert [layer.training for layer in model] == [False, True]
    assert [layer.training for layer in model] == [True, False]


def test_a_subclass_may_override_train():
    class AlwaysDropping(nn.Dropout):
        def train(self, mode=True):
            return super().train(True)

    assert not nn.predict(AlwaysDropping(1.0), X).any()


def test_a_compiled_step_sees_the_temporary_mode():
    w, dropout = cr.Tensor(np.ones(8)), nn.Dropout(1.0)
    step = cr.compile(lambda x: dropout(x * w).sum(), optimizer=nn.SGD([w], 0.0))
    assert step(X) == 0
    with nn.evaluating(dropout):
        assert step(X) == 32
    assert step(X) == 0


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_a_copy_has_the_lasting_mode(protocol):
    model = nn.Sequential(nn.Dropout(), nn.Dropout().eval())
    with nn.evaluating(model):
        copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model, protocol))
    assert [[layer.training for layer in twin] for twin in copies] == [[True, False]] * 2


def test_a_compiled_step_sees_the_temporary_mode_of_a_users_module():
    pytest.importorskip("numba")

    class Scaled(nn.Module):
        def __init__(self):
            self.w = cr.Tensor(1.0)

        def forward(self):
            return self.w * (2.0 if self.training else 3.0)

    model = Scaled()
    step = cr.compile(model, params=model)
    with nn.evaluating(model):
        assert step() == 3
    assert step() == 2
    with nn.evaluating(model):
        assert step() == 3
