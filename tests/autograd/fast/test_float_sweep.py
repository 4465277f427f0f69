"""The totals that the quick sweep keeps in the nodes never reach another sweep."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import chainrule as cr
from chainrule.autograd.fast import float_sweep


def graph(w, u, through=lambda x: x):
    shared = (w * u).tanh()
    return through(shared * w) + shared * u + w


def slopes(w, u):
    t = math.tanh(w * u)
    return pytest.approx([(1 - t * t) * x * (w + u) + t + extra for x, extra in ((u, 1), (w, 0))])


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_sweep_leaves_nothing_behind(error):
    errors = [error]

    def partial(x, y):
        if errors:
            raise errors.pop()
        return 1.0

    w, u = cr.Value(0.5), cr.Value(-1.5)
    out = graph(w, u, cr.define_op("fails_once", lambda x: x, partial))
    with pytest.raises(error):
        out.backward()
    assert (w.grad, u.grad) == (0, 0)
    out.backward()
    assert [w.grad, u.grad] == slopes(0.5, -1.5)


def test_a_rule_may_run_a_backward_pass_over_the_same_leaves():
    w, u = cr.Value(0.5), cr.Value(-1.5)
    nested = cr.define_op("nested", lambda x: x, lambda x, y: graph(w, u).backward() or 1.0)
    graph(w, u, nested).backward()
    assert [w.grad / 2, u.grad / 2] == slopes(0.5, -1.5)


def test_threads_may_sweep_one_graph_at_once():
    w, u = cr.Value(0.5), cr.Value(-1.5)
    out, interval = sum(graph(w, u) for _ in range(20)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: out.backward(), range(100)))
    finally:
        sys.setswitchinterval(interval)
    assert [w.grad / 2000, u.grad / 2000] == slopes(0.5, -1.5)


def test_a_finished_sweep_holds_no_node():
    graph(cr.Value(0.5), cr.Value(-1.5)).backward()
    assert not float_sweep.LEAVES and not float_sweep.INNER


def test_the_rules_of_a_product_come_from_the_table(monkeypatch):
    w, u = cr.Value(2.0), cr.Value(3.0)
    out = w * u
    monkeypatch.setattr(out.op, "rules", (lambda a, b, y: 7.0, lambda a, b, y: y))
    out.backward()
    assert (w.grad, u.grad) == (7, 6)


def test_grad_stops_at_its_variable_and_sets_no_grad():
    w, u = cr.Value(0.5), cr.Value(-1.5)
    older, made = graph(w, u), []

    def f(x):
        made.append(x * older)
        return made[0] + older

    with cr.no_grad():
        assert cr.grad(f)(2.0) == older.data
    assert (w.grad, older.grad, made[0].grad) == (0, 0, 0)
    (older * 1).backward()
    assert [w.grad, u.grad] == slopes(0.5, -1.5)
