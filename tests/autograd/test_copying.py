import copy
import pickle

import numpy as np
import pytest

import chainrule as cr
from chainrule import Tensor, Value

copiers = pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["deepcopy", "pickle"]
)


@copiers
@pytest.mark.parametrize("kind", [Value, Tensor])
def test_a_copy_has_its_own_leaves(copied, kind):
    x = kind(2.0, label="x")
    square = x**2
    y = 3 * square
    x.data = 10
    y2, x2, square2 = copied((y, x, square))
    y2.backward()
    assert (x2.grad, square2.grad, x2.data, x2.label) == (12, 3, 10, "x")
    assert not x.grad


@copiers
def test_a_long_chain_does_not_recurse(copied):
    chain = [Value(0)]
    for _ in range(10_000):
        chain.append(chain[-1] + 1)
    for _ in range(2):  # A second copy must not rely on what the first one stored.
        twins = copied(chain[::-1])
        twins[0].backward()
        assert (twins[0].data, twins[-1].grad) == (10_000, 1)


def test_two_picklers_at_once(tmp_path):
    y = Value(0)
    for _ in range(3000):
        y = y + 1
    with (tmp_path / "first").open("wb") as file:
        first = pickle.Pickler(file)
        first.dump(y)
        assert pickle.loads(pickle.dumps(y + 1)).data == 3001


@copiers
def test_flags_gradients_and_mixed_graphs_survive(copied):
    w, frozen = Value(2), Tensor(np.ones(3, np.float32), requires_grad=False)
    y = (frozen * cr.weighted_sum([w], [w]))[[0, 0]].sum()
    y.backward()
    w2, frozen2, y2 = copied((w, frozen, y))
    y2.backward()
    assert (w.grad, w2.grad, frozen2.grad, y2.dtype) == (8, 16, None, np.float32)


def test_a_users_op_is_stored_by_name():
    y = cr.define_op("twice", lambda x: 2 * x, lambda x, y: 2)(Value(1))
    assert pickle.loads(pickle.dumps(y)).op is y.op
    cr.define_op("twice", lambda x: 3 * x, lambda x, y: 3)
    with pytest.raises(pickle.PicklingError, match="defined again"):
        pickle.dumps(y)
    assert copy.deepcopy(y).op is y.op


def test_a_tensors_copy_passes_gradients_and_shares_no_writes():
    x = Tensor([1, 2])
    twin = x.copy()
    twin.data[0] = 5
    (twin * 3).sum().backward()
    assert (x.tolist(), x.grad.tolist()) == ([1, 2], [3, 3])
