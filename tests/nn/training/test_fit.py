import copy
import gc
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn
from tests.nn.examples import same_state

X, Y = nn.data.moons(40, rng=0)
VALIDATION = nn.data.moons(30, rng=1)


def fit(model, x=X, y=Y, *args, **settings):
    return nn.fit(model, x, y, *args, progress=False, **settings)


@pytest.fixture
def model():
    nn.seed(0)
    return nn.Sequential(
        nn.Linear(2, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, 2)
    )


def test_it_equals_a_hand_written_loop(model):
    twin = copy.deepcopy(model)
    nn.seed(1)
    schedule = nn.StepLR(nn.SGD(model.parameters(), 0.5), 2, 0.5)
    history = fit(
        model,
        epochs=3,
        schedule=schedule,
        schedule_every="step",
        max_norm=0.1,
        validation=VALIDATION,
        statistics=True,
    )
    nn.seed(1)
    optimizer, losses = nn.SGD(twin.parameters(), 0.5), []
    schedule = nn.StepLR(optimizer, 2, 0.5)
    for _ in range(3):
        for x, y in nn.data.batches(X, Y):
            loss = nn.cross_entropy(twin(x), y)
            optimizer.zero_grad()
            loss.backward()
            nn.clip_grad_norm_(twin.parameters(), 0.1)
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
    assert same_state(model.state_dict(), twin.state_dict())
    assert history.step_loss == losses
    assert history.learning_rate == [0.5, 0.5, 0.25, 0.25, 0.125, 0.125]
    assert history.loss[0] == pytest.approx((32 * losses[0] + 8 * losses[1]) / 40)
    outputs = twin.eval()(VALIDATION[0])
    assert history.validation_loss[-1] == pytest.approx(
        nn.cross_entropy(outputs, VALIDATION[1]).item()
    )
    assert history.validation_accuracy[-1] == np.mean(outputs.argmax(1) == VALIDATION[1])
    assert history.accuracy[-1] == np.mean(twin(X).argmax(1) == Y)


def test_values_learn_as_their_matrix_form_does():
    mlp = nn.MLP(2, [4, 1], "tanh", rng=0)
    matrix, signs = nn.to_matrix(mlp), 2 * Y - 1
    scalar = fit(mlp, X, signs, nn.hinge, validation=(X, signs), rng=0)
    whole = fit(matrix, X, signs[:, None], nn.hinge, validation=(X, signs[:, None]), rng=0)
    assert_allclose(scalar.validation_loss, whole.validation_loss)
    assert scalar.accuracy == whole.accuracy != []


def test_lists_and_data_frames(model):
    frame = pd.DataFrame(X, index=range(40, 0, -1)), pd.Series(Y, index=range(40, 0, -1))
    losses = []
    for x, y in (X, Y), (X.tolist(), Y.tolist()), frame, (cr.Tensor(X), Y):
        nn.seed(0)
        losses.append(fit(copy.deepcopy(model), x, y, epochs=2).loss)
    assert_allclose(losses, [losses[0]] * 4)


def test_evaluation_is_in_eval_mode_with_no_graph():
    class Spy(nn.Linear):
        def forward(self, x):
            y = super().forward(x)
            seen.add((self.training, y.op is not None))
            return y

    seen, spy = set(), Spy(2, 2).eval()
    fit(spy, validation=VALIDATION, epochs=1)
    assert seen == {(True, True), (False, False)}
    assert not spy.training


def test_a_layer_put_in_eval_mode_stays_there(model):
    model[1].eval()
    fit(model, epochs=1)
    assert model[1].num_batches_tracked.item() == 0


def test_batch_norm_is_spared_a_last_batch_of_one(model):
    assert len(fit(model, epochs=1, batch_size=13).step_loss) == 3
    assert len(fit(nn.Linear(2, 2), epochs=1, batch_size=13).step_loss) == 4


def test_early_stopping_puts_back_the_best_weights(model):
    wrong = VALIDATION[0], 1 - VALIDATION[1]
    history = fit(
        model,
        optimizer=nn.Adam(model, 0.01),
        validation=wrong,
        patience=3,
        epochs=99,
        snapshots=True,
    )
    assert history.best_epoch == np.argmin(history.validation_loss) + 1 == len(history.loss) - 3
    assert "validation loss" in history.stopped
    assert same_state(model.state_dict(), history.snapshots[history.best_epoch])


def test_snapshots_statistics_and_update_ratios(model):
    history = fit(model, epochs=5, batch_size=None, snapshots=True, statistics=2)
    assert (list(history.snapshots), list(history.statistics)) == ([0, 1, 2, 3, 4, 5], [1, 2, 4, 5])
    old, new = (history.snapshots[epoch]["0.weight"] for epoch in (1, 2))
    assert history.update_ratios[2]["0.weight"] == pytest.approx(
        np.linalg.norm(new - old) / np.linalg.norm(old)
    )
    assert [layer.width for layer in history.statistics[1]] == [8, 2]


def test_augmentation_sees_every_batch(model):
    history = fit(model, augment=lambda x, y: nn.data.mixup(x, y, classes=2), epochs=2)
    assert len(history.accuracy) == 2
    flipped = fit(model, optimizer=nn.Adam(model, 0.05), augment=lambda x, y: (x, 1 - y))
    assert flipped.accuracy[-1] < 0.3


@pytest.mark.parametrize("compile", [False, True])
def test_a_nan_stops_it_at_the_last_weights_with_a_finite_loss(model, compile):
    def spoil(x, y):
        return x * (np.nan if next(steps) == 4 else 1), y

    steps, optimizer = itertools.count(1), nn.Adam(model.parameters())
    with pytest.warns(UserWarning, match="nan at step 4"):
        history = fit(
            model,
            optimizer=optimizer,
            batch_size=None,
            augment=spoil,
            compile=compile,
            snapshots=True,
        )
    assert "step 4" in history.stopped
    assert len(history.loss) == 3
    assert same_state(model.state_dict(), history.snapshots[2])
    assert optimizer.state[0]["step"] == 2


def test_a_learning_rate_that_is_too_high():
    model = nn.MLP(2, [1], rng=0)
    with pytest.warns(UserWarning, match="lower learning rate"):
        fit(model, X, Y, nn.mse, nn.SGD(model, 1e9), epochs=99, batch_size=None)
    assert np.isfinite(nn.mse(nn.predict(model, X), Y))


def test_weights_spoiled_by_the_very_last_step():
    model = nn.init.zeros(nn.Linear(2, 1))
    with pytest.warns(UserWarning, match="a weight became"):
        fit(model, loss=lambda out, y: out.sum().sqrt(), epochs=1, batch_size=None)
    assert not model.weight.data.any()


def test_ctrl_c_in_the_middle_of_a_step(model):
    class Interrupted(nn.Adam):
        def update(self, *args):
            if next(updates) == 2 * len(self.params) + 3:
                raise KeyboardInterrupt
            return super().update(*args)

    updates, optimizer = itertools.count(), Interrupted(model.parameters())
    with pytest.warns(UserWarning, match="interrupted after step 2"):
        history = fit(model, optimizer=optimizer, batch_size=None, snapshots=True)
    assert len(history.loss) == 2
    assert same_state(model.state_dict(), history.snapshots[2])
    assert {state["step"] for state in optimizer.state} == {2}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": Y[1:]}, "same number"),
        ({"x": np.where(np.arange(40)[:, None] == 7, np.nan, X)}, "row 7"),
        ({"y": np.where(np.arange(40) == 39, 2, Y), "batch_size": 2}, "0 to 1"),
        ({"validation": 0.2}, "pair"),
        ({"validation": (X[:, :1], Y)}, "2 inputs"),
        ({"patience": 2}, "needs validation"),
        ({"loss": "mse"}, "function such as"),
        ({"loss": lambda out, y: out.sum(1)}, "one number"),
        ({"y": Y[:, None]}, r"\(40, 1\)"),
        ({"epochs": 0}, "epochs"),
        ({"optimizer": nn.Adam(nn.Linear(2, 2))}, "none of this model"),
        ({"optimizer": nn.Adam}, "expected an optimiser"),
        ({"schedule_every": "batch"}, "schedule_every"),
    ],
)
def test_mistakes_are_refused_before_anything_changes(model, settings, message):
    before = model.state_dict()
    with pytest.raises((TypeError, ValueError), match=message):
        fit(model, **settings)
    assert same_state(model.state_dict(), before)


def test_the_progress_bar(model, capsys):
    nn.fit(model, X, Y, epochs=2)
    assert "4/4" in capsys.readouterr().err


def test_accuracy():
    assert nn.accuracy([[1, 2], [np.nan, 0], [3, 1]], [[0.2, 0.8], [1, 0], [0, 1]]) == 1 / 3
    assert nn.accuracy([cr.Value(0.3), cr.Value(-2.0)], [1, -1], threshold=0) == 1
    for outputs, targets in ([[1], [2]], [0, 1]), ([[1, 2]] * 2, [[0], [1]]), ([[1, 2]], [2]):
        with pytest.raises(ValueError, match="class"):
            nn.accuracy(outputs, targets)


def test_memory_stays_flat_without_the_cycle_collector(model):
    optimizer, held = nn.Adam(model.parameters()), []
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(3):
            for _ in range(100):
                optimizer.zero_grad()
                nn.cross_entropy(model(X), Y).backward()
                optimizer.step()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held[2] - held[1] < 10_000  # One leaked graph is larger than this.


@pytest.mark.parametrize("scalar", [False, True])
def test_compiled_equals_eager(model, scalar):
    runs = []
    for compile in False, True:
        nn.seed(1)
        twin = nn.MLP(2, [3, 2], "tanh") if scalar else copy.deepcopy(model)
        schedule = nn.CosineAnnealingLR(nn.SGD(twin, 0.1, momentum=0.9), 3)
        settings = {"schedule": schedule, "max_norm": 0.2, "validation": VALIDATION}
        runs.append(fit(twin, epochs=3, statistics=3, compile=compile, **settings))
    assert_allclose(runs[0].step_loss, runs[1].step_loss)
    assert_allclose(runs[0].validation_loss, runs[1].validation_loss)


@pytest.mark.filterwarnings("ignore:fit")
@pytest.mark.parametrize("every", ["epoch", "step"])
@pytest.mark.parametrize("ending", ["nan", "ctrl-c", "patience"])
def test_patience_puts_back_the_best_epoch_however_training_ends(model, ending, every):
    def disturb(x, y):
        late = next(steps) == 10
        if late and ending == "ctrl-c":
            raise KeyboardInterrupt
        return x * (np.nan if late and ending == "nan" else 1), y

    steps, optimizer = itertools.count(1), nn.Adam(model, 0.05)
    schedule = nn.StepLR(optimizer, 1, 0.9)
    wrong = VALIDATION[0], 1 - VALIDATION[1]
    settings = {"schedule": schedule, "schedule_every": every, "augment": disturb}
    history = fit(model, validation=wrong, patience=6, snapshots=True, epochs=99, **settings)
    best = history.best_epoch
    assert best < len(history.loss) == (best + 6 if ending == "patience" else 4)
    assert same_state(model.state_dict(), history.snapshots[best])
    assert optimizer.state[0]["step"] == 2 * best
    assert schedule.count == (best if every == "epoch" else 2 * best)
    assert optimizer.lr == history.learning_rate[2 * best]


def test_patience_and_a_nan_in_the_first_epoch():
    model = nn.Linear(2, 1, rng=0)
    before, data = model.state_dict(), (X, Y[:, None])
    with pytest.warns(UserWarning, match="in epoch 1. The best"):
        fit(model, *data, nn.mse, nn.SGD(model, 1e30), batch_size=2, validation=data, patience=2)
    assert same_state(model.state_dict(), before)


def test_the_schedule_goes_back_with_the_last_finite_weights(model):
    steps, schedule = itertools.count(1), nn.StepLR(nn.Adam(model), 1, 0.5)
    with pytest.warns(UserWarning, match="nan at step 4"):
        fit(
            model,
            schedule=schedule,
            schedule_every="step",
            augment=lambda x, y: (x * (np.nan if next(steps) == 4 else 1), y),
        )
    assert schedule.count == schedule.optimizer.state[0]["step"] == 2
    assert schedule.optimizer.lr == 0.001 / 4
