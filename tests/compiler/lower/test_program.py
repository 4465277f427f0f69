"""What a program looks like: its listing, and the work that it leaves out."""

import gc

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.compiler.lower import thresholds
from tests.compiler.agreement import assert_agrees


def statements(step, *args):
    step(*args)
    return [line[:48].strip() for line in str(step).splitlines()]


def program(step, *args):
    step(*args)
    return step._entries[0].plan.program


def test_the_listing_of_tensors():
    w = cr.Tensor(np.ones((3, 2)), label="W")
    step = cr.compile(lambda x: (x @ w).exp().sum(), nn.SGD([w], 0.1))
    assert "call it once" in str(step)
    assert statements(step, np.ones((4, 3))) == [
        *("forward:", "t1 = x @ W", "t2 = exp(t1)", "t3 = sum(t2)"),
        *("backward:", "∂W = xᵀ @ t2"),
        *("update:", "t4 = −lr", "new W = ∂W × t4 + W"),
        *("results:", "loss = t3"),
    ]


def test_the_listing_of_values_uses_their_labels_and_is_cut_short():
    w, b = cr.Value(1.0, label="w"), cr.Value(2.0, label="b")
    lines = statements(cr.compile(lambda x: (w * x + b).tanh(), params=[w, b]), 3.0)
    assert any(line.endswith("= w × x + b") for line in lines[: lines.index("backward:")])
    assert any(line.endswith(" × x") for line in lines[lines.index("backward:") :])
    step = cr.compile(lambda: sum((w * k).sin() for k in range(2, 1002)), params=[w])
    assert len(statements(step)) < 100
    assert "1,000 sin" in str(step)


def test_dead_code_constants_and_repeated_work_leave_no_instructions():
    w, v = cr.Tensor([1.0, 2.0]), cr.Value(1.0)

    def function():
        w.tan(), v.tan()
        constant = cr.Tensor([0.5, 1.5]).log() * cr.Tensor(2.0).log()
        return (w.exp() * constant + w.exp()).sum() * v

    step = cr.compile(function, params=[w, v])
    text = "\n".join(statements(step))
    assert (text.count("exp("), text.count("tan("), text.count("log(")) == (1, 0, 0)


def test_buffers_are_reused():
    w = cr.Tensor(np.ones(100))

    def function(x):
        for _ in range(50):
            x = np.sqrt(x * x)
        return (w * x).sum()

    memory = program(cr.compile(function, params=[w]), np.ones(100)).memory
    assert len(memory) > 100
    assert len({id(array) for array in memory.values()}) < 10


def test_an_update_of_a_large_array_needs_no_large_temporary():
    w = cr.Tensor(np.ones((300, 1000)))
    step = cr.compile(lambda x: x[0] @ w[0], nn.Adam([w]))
    memory = program(step, np.ones((1, 1000))).memory
    assert max(array.size for array in memory.values()) <= thresholds.TILE


@pytest.mark.parametrize("batch", [(), (1,), (3,)])
def test_the_steps_of_a_loop_share_one_product_for_their_weights(batch):
    random = np.random.default_rng(0)
    w, h = cr.Tensor(random.normal(size=(37, 37)) / 6, "W"), random.normal(size=(*batch, 37))

    def function(h):
        for _ in range(6):
            h = cr.tanh(h @ w)
        return (h * h).sum() + (w * w).sum()

    step = assert_agrees(function, [w], (h,))
    backward = str(step).partition("backward:")[2]
    assert sum(" @ " in line and "37×37" in line for line in backward.splitlines()) == 1


def test_compiling_leaves_no_graph_for_the_collector_to_find():
    w = cr.Value(1.0)
    step = cr.compile(lambda x: sum(w * x * k for k in range(2000)), params=[w])
    gc.collect()
    gc.disable()
    try:
        step(2.0)
        assert gc.collect() < 1000
    finally:
        gc.enable()
