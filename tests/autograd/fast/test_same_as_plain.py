"""The shortcuts in `fast/` give the numbers and the graph that the plain engine gives."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chainrule as cr
from chainrule.autograd import backward, value

OPS = [
    *(operator.add, operator.add, operator.sub, operator.mul, operator.truediv, operator.pow),
    lambda a, b: a + b * a,
    lambda a, b: (lambda s: s + s * b)(a - b),
    lambda a, b: 2 - a * 0.5 + 3 / b,
    lambda a, b: a.relu() + cr.tanh(b),
    lambda a, b: cr.sqrt(a) * -b,
    lambda a, b: cr.where(a > b, a.log(), b),
    lambda a, b: cr.weighted_sum([a, b], [b, 2.0], a),
    lambda a, b: a * b.detach(),
    lambda a, b: cr.maximum(a, b) + cr.hypot(2, a) * cr.leaky_relu(b),
]
STEPS = st.lists(st.tuples(st.sampled_from(OPS), st.integers(1, 6), st.integers(1, 6)), max_size=12)
NUMBERS = st.lists(st.sampled_from([0.0, 1.0, -1.0, 0.3, 2.5, math.inf]), min_size=3, max_size=3)


def run(kind, numbers, steps, through_a_tensor):
    nodes = [kind(number, requires_grad=i > 0) for i, number in enumerate(numbers)]
    for op, first, second in steps:
        nodes.append(op(nodes[-first % len(nodes)], nodes[-second % len(nodes)]))
    out = cr.stack([nodes[-1], nodes[1]]).sum() if through_a_tensor else nodes[-1] + nodes[1]
    nodes[-1].data = 7.0  # The graph must go on seeing the old number.
    out.backward()
    assert {type(node) for node in nodes} == {kind}
    graph = cr.explain(out).nodes
    shape = [(node.op, [graph.index(x) for x in node.inputs if x.size == 1]) for node in graph[:-2]]
    return shape, np.hstack([x for node in graph for x in (node.data, node.grad)])


@settings(max_examples=200)
@given(NUMBERS, STEPS, st.booleans())
def test_random_programs(numbers, steps, through_a_tensor):
    fast = run(cr.Value, numbers, steps, through_a_tensor)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(value, "Value", cr.Value.__base__)
        patch.setattr(backward, "tuned_sweep", lambda output, seed: None)
        plain = run(cr.Value.__base__, numbers, steps, through_a_tensor)
    assert fast[0] == plain[0]
    np.testing.assert_allclose(fast[1], plain[1], rtol=1e-9, atol=1e-9)
