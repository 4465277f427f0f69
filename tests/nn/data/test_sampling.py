import numpy as np
import pandas as pd
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.nn.data import batches, circles, moons, spirals, train_test_split, xor

X, Y = np.arange(20.0).reshape(10, 2), np.arange(10)
FORMS = {
    "lists": (X.tolist(), Y.tolist()),
    "tuples": (tuple(map(tuple, X)), range(10)),
    "frames": (pd.DataFrame(X, index=Y[::-1]), pd.Series(Y, index=Y[::-1])),
    "nullable": (pd.DataFrame(X).convert_dtypes(), pd.Series(Y, dtype="Int64")),
}


def test_each_epoch_has_every_example_once_in_a_new_order():
    loader = batches(X, Y, size=4, rng=0)
    epochs = [np.concatenate([y for _, y in loader]).tolist() for _ in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == Y.tolist()
    assert epochs[0] != epochs[1]
    assert [len(x) for x, _ in loader] == [4, 4, 2]
    assert len(loader) == 3
    assert all((x == X[y]).all() for x, y in loader)


@pytest.mark.parametrize(("size", "lengths"), [(4, [4, 4]), (5, [5, 5]), (10, [10])])
def test_drop_last_drops_only_a_short_batch(size, lengths):
    assert [len(x) for x in batches(X, size=size, drop_last=True)] == lengths


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_data_gives_the_same_batches_and_split(form):
    pairs = zip(batches(*FORMS[form], size=3, rng=1), batches(X, Y, size=3, rng=1), strict=True)
    for found, expected in pairs:
        np.testing.assert_equal(found, expected)
    parts = [np.asarray(part, float) for part in train_test_split(*FORMS[form], rng=1)]
    np.testing.assert_equal(parts, train_test_split(X, Y, rng=1))


def test_writing_to_a_batch_leaves_the_data_alone():
    data = X.copy()
    for batch in batches(data, shuffle=False):
        batch[:] = 0
    assert (data == X).all()


def test_gradients_reach_a_tensor_through_its_batches():
    x = cr.Tensor(X)
    for batch in batches(x, size=3):
        batch.sum().backward()
    assert (x.grad == 1).all()


def test_one_seed_fixes_data_split_and_order():
    def run():
        nn.seed(3)
        return next(iter(batches(*train_test_split(*moons())[::2])))

    np.testing.assert_equal(run(), run())


@pytest.mark.parametrize(("test_size", "held"), [(0.2, 2), (0.3, 3), (1, 1), (9, 9)])
def test_a_split_is_a_partition(test_size, held):
    x_train, x_test, y_train, y_test = train_test_split(X, Y, test_size=test_size)
    assert len(y_test) == held
    assert sorted([*y_train, *y_test]) == Y.tolist()
    np.testing.assert_equal((x_train, x_test), (X[y_train], X[y_test]))


@pytest.mark.parametrize("seed", range(5))
def test_a_stratified_split_keeps_each_class_share(seed):
    names = ["cat"] * 80 + ["dog"] * 15 + ["eel"] * 5
    _, test = train_test_split(names, stratify=names, rng=seed)
    assert np.unique(test, return_counts=True)[1].tolist() == [16, 3, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: batches(X, Y[:9]), r"\[10, 9\]"),
        (lambda: batches([], []), "at least one example"),
        (lambda: batches(X, Y, 32), "size=32"),
        (lambda: batches(X, size=0), "size"),
        (lambda: batches(X, size=11, drop_last=True), "drop all 10"),
        (lambda: batches([[1, 2], [3]]), "ragged"),
        (lambda: train_test_split(X, test_size=20), "0.2"),
        (lambda: train_test_split(X, test_size=1.0), "each side"),
        (lambda: train_test_split(X, test_size=0.01), "each side"),
        (lambda: train_test_split(X, stratify=Y[:3]), r"\[10, 3\]"),
        (lambda: moons(noise=-1), "noise"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("make", [xor, moons, circles, spirals])
def test_toy_sets_are_balanced_and_no_line_separates_them(make):
    from scipy.optimize import linprog

    x, y = make(101, noise=0, rng=0)
    assert x.shape == (101, 2)
    assert sorted(np.bincount(y)) == [50, 51]
    margins = (2 * y - 1)[:, None] * np.column_stack([x, np.ones(101)])
    assert linprog(np.zeros(3), -margins, -np.ones(101), bounds=(None, None)).status == 2


def test_toy_sets_have_their_stated_shapes():
    x, y = xor(4, noise=0)
    assert sorted(zip(*x.T, y, strict=True)) == [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]
    x, y = circles(noise=0)
    np.testing.assert_allclose(np.hypot(*x.T), np.where(y, 0.5, 1))
    x, y = moons(noise=0)
    np.testing.assert_allclose(np.hypot(*(x - np.outer(y, [1, 0.5])).T), 1)
    assert np.bincount(spirals(90, classes=3)[1]).tolist() == [30, 30, 30]
