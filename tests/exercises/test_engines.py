"""Marking students' engines, with the bugs that students write."""

import math

import pytest
from micrograd.engine import Value as Micrograd

import chainrule as cr
from chainrule import exercises


def engine(bug=None):
    class Value:
        def __init__(self, data, edges=()):
            self.data, self.grad, self.edges = data, 0.0, edges

        def __add__(self, other):
            return Value(self.data + other.data, [(self, 1), (other, int(bug != "add"))])

        def relu(self):
            return Value(max(self.data, 0), [(self, 0 if bug == "relu" else self.data > 0)])

        def __sub__(self, other):
            return Value(self.data - other.data, [(self, 1), (other, 1 if bug == "sign" else -1)])

        def __mul__(self, other):
            slopes = (self.data, other.data) if bug == "swap" else (other.data, self.data)
            return Value(self.data * other.data, list(zip((self, other), slopes, strict=True)))

        def tanh(self):
            y = math.sinh(self.data) if bug == "forward" else math.tanh(self.data)
            return Value(y, [(self, 1 - y if bug == "slope" else 1 - y * y)])

        def order(self, seen):
            if self not in seen or bug == "revisit":
                seen.add(self)
                for source, _ in self.edges:
                    yield from source.order(seen)
                yield self

        def backward(self):
            self.grad = {"seed": 0.0, "crash": None}.get(bug, 1.0)
            for node in reversed(list(self.order(set())) * (bug != "idle")):
                for source, local in node.edges:
                    sent = local * (1 if bug == "upstream" else node.grad)
                    source.grad = sent + (0 if bug == "overwrite" else source.grad)

    return Value


@pytest.mark.parametrize("value", [cr.Value, Micrograd, engine()])
def test_right_engines_pass(value):
    report = exercises.mark_engine(value)
    assert report.passed and report.score == report.out_of > 40


def test_what_is_not_written_yet_is_listed():
    assert exercises.mark_engine(Micrograd, 0).missing == ["tanh", "sigmoid", "exp", "log"]


@pytest.mark.parametrize(
    ("bug", "said"),
    [
        ("sign", "b.grad is 1, and not −1. Hint: the sign"),
        ("swap", "the other input"),
        ("forward", "y.data is 2.129"),
        ("slope", "local gradient of tanh"),
        ("relu", "Hint: check the local gradient of relu"),
        ("add", "Hint: check the local gradient of add"),
        ("idle", "must run each node's rule"),
        ("revisit", "visit each node once"),
        ("seed", "output's .grad to 1"),
        ("crash", "raised TypeError"),
        ("upstream", "multiply it by the upstream"),
        ("overwrite", "adds up all"),
    ],
)
@pytest.mark.slow
def test_bugs_are_named(bug, said):
    report = exercises.mark_engine(engine(bug), problems=3)
    assert not report.passed
    assert said in repr(report)
