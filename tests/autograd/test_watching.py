"""`cr.watch` notes the user's functions and variables, and changes nothing else."""

import gc
import pickle
import sys
import threading
import weakref
from collections import namedtuple

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn, viz
from chainrule.autograd.loops import find_loops
from chainrule.autograd.variable_names import module_variable

GAIN = cr.Value(2.0)


def linear(x, w):
    return [sum(weight * item for weight, item in zip(row, x, strict=True)) for row in w]


def network(x, weights):
    hidden = [z.tanh() for z in linear(x, weights["first"])]
    (out,) = linear(hidden, weights["second"])
    return out * GAIN


def matrix(rows, columns):
    return [[cr.Value(0.1 * (i + j + 1)) for j in range(columns)] for i in range(rows)]


def calls(node, out):
    return [
        getattr(c.module, "name", type(c.module).__name__) for c in cr.explain(out).scopes[node]
    ]


def test_names_and_calls():
    weights = {"first": matrix(2, 2), "second": matrix(1, 2)}
    parameters = [p for rows in weights.values() for row in rows for p in row]
    plain = network([1.0, 2.0], weights)
    with cr.watch():
        score = network([1.0, 2.0], weights)
        for p in parameters:
            p.grad = 0
    explanation = cr.explain(score)
    named = {explanation.name(node): node for node in explanation.nodes}
    assert {"score", "out", "hidden[1]", "GAIN", "weights['second'][0][1]"} <= named.keys()
    assert calls(named["out"], score) == ["network", "linear"]
    assert calls(named["hidden[1]"], score) == ["network"]
    assert score.data == plain.data
    assert "linear" in viz.draw(score, level="modules").svg


def test_a_label_wins_and_a_later_watch_renames():
    x = cr.Value(1.0, "mine")
    with cr.watch():
        y = x * 2
    assert (x.label, y.label) == ("mine", "y")

    def later(old):
        with cr.watch():
            return old

    assert later(y).label == "old"
    assert type(pickle.loads(pickle.dumps(y)).label) is str


def test_attributes_of_modules_objects_and_named_tuples():
    class Scale(nn.Module):
        def __init__(self):
            self.gain, self.inner = cr.Tensor([2.0]), nn.Tanh()

        def forward(self, x):
            scaled = self.gain * x
            return self.inner(scaled)

    class Head:
        def __call__(self, x):
            return namedtuple("Pair", "low high")(x - 1, x + 1)

    @cr.watch()
    def run():
        pair = Head()(Scale()(np.ones(1)))
        return pair.high

    out = run()
    explanation = cr.explain(out)
    names = list(map(explanation.name, explanation.nodes))
    assert (names[0], names[1], names[-1]) == ("gain", "scaled", "pair.high")
    assert calls(explanation.nodes[1], out) == ["run", "Scale"]
    assert calls(out, out) == ["run", "Head"]


def test_recursion():
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    with cr.watch():
        y = power(cr.Value(2.0), 4)
    assert calls(cr.explain(y).nodes[1], y) == ["power"] * 3


def test_it_survives_exceptions_and_puts_hooks_back():
    def hook(*event):
        return None

    def failing(x):
        doubled = x * 2
        raise KeyError(doubled)

    before = sys.gettrace(), sys.getprofile()
    sys.settrace(hook), sys.setprofile(hook)
    try:
        with pytest.raises(KeyError) as caught, cr.watch(), cr.watch():
            failing(cr.Value(1.0))
        assert (sys.gettrace(), sys.getprofile()) == (hook, hook)
    finally:
        sys.settrace(before[0]), sys.setprofile(before[1])
    assert caught.value.args[0].label == "doubled"


def test_each_thread_has_its_own():
    results, barrier = {}, threading.Barrier(2)

    def square(x):
        barrier.wait(5)
        result = x * x
        barrier.wait(5)
        return result

    def work(key, f):
        results[key] = f(cr.Value(3.0))

    jobs = [("on", cr.watch(square)), ("off", square)]
    threads = [threading.Thread(target=work, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [calls(results[key], results[key]) for key in ("on", "off")] == [["square"], []]


def test_it_keeps_no_graph_alive_and_is_not_lost_in_data():
    @cr.watch()
    def run(x):
        endless = [x]
        endless.append(endless)
        rows = [[0.0]] * 10**6
        return x * len(rows) if endless.pop() else None

    gc.disable()
    try:
        result = weakref.ref(run(cr.Value(1.0)))
        assert result() is None
    finally:
        gc.enable()


def test_a_watched_function_compiles():
    pytest.importorskip("numba")
    w = cr.Tensor([1.0, 2.0])
    step = cr.compile(cr.watch(lambda x: (w * x).sum()), params=[w])
    assert (step(np.ones(2)), step(np.zeros(2)), step.compilations) == (3, 0, 1)


def test_calls_that_feed_each_other_and_share_weights_are_a_loop():
    def cell(h, w):
        return h @ w

    shared, own = cr.Tensor(np.eye(2)), [cr.Tensor(np.eye(2)) for _ in range(3)]
    with cr.watch():
        h, states = cr.Tensor(np.ones(2)), []
        for _ in range(5):
            states.append(cell(h, shared))
            h = states[-1].tanh()
        for w in own:
            h = cell(h, w)
        apart = [cell(np.ones(2), shared) for _ in range(2)]
        out = (h + apart[0] + apart[1]).sum()
    (loop,) = find_loops(cr.explain(out).scopes)
    assert (len(loop.steps), loop.shared) == (5, {shared})
    assert [state[0].label for state in loop.states] == [f"states[{i}]" for i in range(4)]


def test_plain_arrays_take_the_names_of_their_variables():
    def cell(column, h, w):
        return column * w + h

    def model(batch, w):
        h = zeros = np.zeros(2)  # noqa: F841 (an equal array under another name)
        first = cell(batch[0], h, w)
        return (cell(batch[1], first, w) + batch @ w + w @ batch).sum()

    with cr.watch():
        pixels = np.array([[1, 2], [3, 4]])
        loss = model(pixels, cr.Tensor([1.0, 2.0]))
    explanation = cr.explain(loss)
    names = [
        explanation.constant_name(node, position)
        for node in explanation.nodes
        for position, operand in enumerate(node._history().operands)
        if isinstance(operand, np.ndarray)
    ]
    assert names == ["column₁", "h", "column₂", "pixels", "pixels"]


def test_a_loop_variable_does_not_rename_a_weight_and_no_name_is_given_twice():
    pandas = pytest.importorskip("pandas")
    weights = [cr.Tensor(np.eye(2)), cr.Tensor(np.eye(2))]

    def model(h, y):
        for w in weights:
            h = h @ w
        return (h - y).sum()

    with cr.watch():
        results = iter([model(pandas.DataFrame(np.eye(2)), np.ones((2, 2)))])
    explanation = cr.explain(next(results))
    assert [explanation.name(w) for w in weights] == ["weights[0]", "weights[1]"]
    assert explanation.expression(explanation.output.inputs[0]) == "h − y"
    assert explanation.name(explanation.output) == "L"


def test_a_module_is_noted_under_its_variable_and_is_not_changed():
    readout = nn.Linear(2, 1)
    readout(np.ones(2))
    before = set(vars(readout))
    with cr.watch():
        readout(np.ones(2))
    assert module_variable(readout) == "readout" and set(vars(readout)) == before
    assert module_variable(nn.Linear(2, 1)) == ""
