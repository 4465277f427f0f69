"""More than one schedule on an optimiser."""

import copy
import gc
import weakref

import pytest

import chainrule as cr
from chainrule import nn

X, Y = nn.data.moons(8, rng=0)


def fit(model, optimizer, schedule=None):
    return nn.fit(model, X, Y, optimizer=optimizer, schedule=schedule, epochs=3, progress=False)


@pytest.mark.parametrize(
    "make",
    [
        lambda optimizer: nn.CosineAnnealingLR(optimizer, 3),
        lambda optimizer: nn.CosineAnnealingLR(optimizer, 3, 1e-9),
        lambda optimizer: nn.CosineAnnealingLR(optimizer, 9, warmup=5),
        lambda optimizer: nn.StepLR(optimizer, 1),
    ],
)
def test_running_a_cell_again_repeats_its_rates(make):
    model = nn.Linear(2, 2)
    optimizer = nn.SGD(model, 0.1)
    first, second = (fit(model, optimizer, make(optimizer)).learning_rate for _ in range(2))
    assert first == second
    assert min(second) > 0


def test_training_does_not_start_at_a_rate_that_has_run_out():
    model = nn.Linear(2, 2)
    optimizer = nn.SGD(model, 0.1)
    schedule = nn.CosineAnnealingLR(optimizer, 3)
    fit(model, optimizer, schedule)
    for again in schedule, None:
        with pytest.raises(ValueError, match="rate at 0"):
            fit(model, optimizer, again)
    with pytest.raises(ValueError, match="rate to 0"):
        nn.StepLR(optimizer, 2)
    optimizer.lr = 0.5
    assert fit(model, optimizer).learning_rate == [0.5] * 3
    assert nn.CosineAnnealingLR(optimizer, 3).base_lr == 0.5


def test_a_rate_of_zero_that_was_asked_for_is_allowed():
    class FromZero(nn.Schedule):
        def rate(self, count):
            return self.base_lr * (count // 2)

    model = nn.Linear(2, 2)
    assert fit(model, nn.SGD(model, 0.0)).learning_rate == [0] * 3
    assert fit(model, None, FromZero(nn.SGD(model, 0.1))).learning_rate == [0, 0, 0.1]


def test_a_schedule_of_another_kind_goes_on_and_replaces_the_first():
    model = nn.Linear(2, 2)
    optimizer = nn.SGD(model, 1.0)
    first = nn.StepLR(optimizer, 1, 0.5)
    first.step()
    nn.CosineAnnealingLR(optimizer, 2).step()
    for use in first.step, lambda: fit(model, optimizer, first):
        with pytest.raises(ValueError, match="replaced by a newer CosineAnnealingLR"):
            use()
    assert optimizer.lr == pytest.approx(0.25)


def test_a_copy_steps_and_the_original_is_freed():
    schedule = nn.StepLR(nn.SGD([cr.Value(0.0)], 1.0), 1, 0.5)
    twin, optimizer = copy.deepcopy(schedule), weakref.ref(schedule.optimizer)
    twin.step()
    assert (twin.optimizer.lr, schedule.optimizer.lr) == (0.5, 1)
    del schedule
    gc.collect()
    assert optimizer() is None
