"""An edge's terms, written out as a Jacobian, against finite differences and `.grad`."""

import math

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.autograd.explain.probing import NoTerms
from chainrule.autograd.explain.terms import TermFinder
from tests.catalogue import CASES

PLENTY = 10**9


def listed(terms, position):
    """Every term: its input entry, its output entry and its local gradient."""
    points = np.array(list(np.ndindex(*terms.sizes)), int)
    points = points.reshape(int(np.prod(terms.sizes)), len(terms.sizes))

    def entries(index):
        offsets = points @ np.array(index.strides, int)
        return offsets if index.table is None else index.table[offsets]

    def product(factors):
        return math.prod((np.ravel(x)[entries(i)] for x, i in factors), start=np.ones(len(points)))

    local, real = product(terms.factors), np.ones(len(points), bool)
    if terms.across:
        is_own = entries(terms.operands[position]) == entries(terms.output)
        local = np.where(is_own, local, sum(map(product, terms.across)))
    for index in terms.operands.values():
        real &= entries(index) >= 0
    return entries(terms.operands[position])[real], entries(terms.output)[real], local[real]


def terms_of(node, work=PLENTY, most=PLENTY):
    edges = cr.explain(node, np.ones(node.shape)).edges_from(node)
    return TermFinder(work).terms(edges, most)


def jacobians(output, inputs):
    """∂output/∂input for each input, by multiplying the terms along every path."""
    explanation, finder = cr.explain(output, np.ones(output.shape)), TermFinder(PLENTY)
    found = {node: np.zeros((output.size, node.size)) for node in explanation.nodes}
    found[output] = np.eye(output.size)
    for node in reversed(explanation.nodes):
        edges = explanation.edges_from(node)
        for edge, terms in zip(edges, finder.terms(edges, PLENTY) if edges else [], strict=True):
            columns, rows, local = listed(terms, edge.position)
            np.add.at(found[edge.input].T, columns, (found[node][:, rows] * local).T)
    return [found[node] for node in inputs]


def differences(function, arrays, position):
    columns = []
    for nudge in np.eye(arrays[position].size):
        ends = [
            function(*arrays[:position], arrays[position] + step, *arrays[position + 1 :])
            for step in np.multiply.outer([1e-6, -1e-6], nudge.reshape(arrays[position].shape))
        ]
        columns.append(np.ravel(np.asarray(ends[0], float) - ends[1]) / 2e-6)
    return np.transpose(columns)


def check(call, reference, arrays):
    inputs = [cr.Tensor(array) for array in arrays]
    output = call(*inputs)
    upstream = np.random.default_rng(1).normal(size=output.shape)
    output.backward(upstream)
    for position, jacobian in enumerate(jacobians(output, inputs)):
        expected = differences(reference, arrays, position).reshape(jacobian.shape)
        np.testing.assert_allclose(jacobian, expected, rtol=1e-5, atol=1e-6)
        total = upstream.ravel() @ jacobian
        np.testing.assert_allclose(total, inputs[position].grad.ravel(), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_terms_of_every_op_are_its_jacobian_and_add_up_to_grad(case):
    check(case.call, case.reference, case.sample())


ROLL = cr.define_op(
    "neighbours",
    lambda x: x * np.roll(x, 1, -1),
    vjps=lambda g, x, y: g * np.roll(x, 1, -1) + np.roll(g * x, -1, -1),
)
CUBE = cr.define_op(
    "scaled cube", lambda x, a: a * x**3, [lambda x, a, y: 3 * a * x**2, lambda x, a, y: x**3]
)
OTHERS = {
    "a user's vjp": (ROLL, [(5, 4)]),
    "a user's partials, broadcast": (CUBE, [(2, 1, 3), (4, 1)]),
    "a diagonal": (lambda a, b: np.einsum("iji,j->i", a, b), [(3, 2, 3), (2,)]),
    "a batch of one": (lambda a, b: a @ b, [(1, 2, 3), (4, 3, 2)]),
    "repeated picks": (lambda a: a[[2, 2, 0], 1:], [(3, 3)]),
    "one node twice": (lambda a: np.concatenate([a, a @ a]), [(2, 2)]),
    "a long softmax": (lambda a: cr.softmax(a, axis=1), [(5, 3, 6)]),
    "no entries": (lambda a: (a[:0] * 2).sum(0) + np.concatenate([a[:0], a]).sum(0), [(2, 3)]),
}


@pytest.mark.parametrize("name", OTHERS)
def test_terms_of_other_shapes_and_of_users_ops(name):
    call, shapes = OTHERS[name]
    check(call, call, [np.random.default_rng(3).normal(size=shape) for shape in shapes])


def test_a_batch_costs_no_more_calls_than_one_example_and_its_bits():
    calls = []
    op = cr.define_op(
        "counted", lambda x: x.cumsum(1), vjps=lambda g, x, y: calls.append(1) or g @ np.tri(3)
    )
    (terms,) = terms_of(op(cr.Tensor(np.ones((1000, 3)))))
    assert terms.sizes == (6000,)
    assert len(calls) < 40


def test_an_entry_that_is_switched_off_keeps_its_term():
    pooled = nn.MaxPool2d(2)(cr.Tensor(np.arange(8.0).reshape(1, 1, 2, 4)))
    inputs, outputs, local = listed(terms_of(pooled)[0], 0)
    assert (inputs.tolist(), outputs.tolist()) == (list(range(8)), [0, 0, 1, 1] * 2)
    assert local.tolist() == [0, 0, 0, 0, 0, 1, 0, 1]


def test_a_row_of_nan_spoils_only_its_own_terms():
    x = cr.Tensor([[0.5, 1.0], [np.nan, 1.0], [2.0, 3.0]])
    inputs, outputs, local = listed(terms_of(ROLL(x))[0], 0)
    assert (inputs // 2 == outputs // 2).all() and len(inputs) == 12
    assert set(inputs[np.isnan(local)] // 2) == {1}


@pytest.mark.parametrize("function", [cr.softmax, cr.log_softmax])
def test_a_class_that_is_nearly_sure_keeps_the_digits_of_its_slope(function):
    *_, local = listed(terms_of(function(cr.Tensor([0.0, -50.0])))[0], 0)
    assert local[0] == pytest.approx(math.exp(-50), rel=1e-12, abs=0)


def test_a_rule_that_is_not_linear_in_its_upstream_gets_no_made_up_terms():
    clipped = cr.define_op("clip gradient", lambda x: x, vjps=lambda g, x, y: np.clip(g, -1, 1))
    y = clipped(cr.Tensor([1.0, 2.0]))
    (found,) = TermFinder(PLENTY).terms(cr.explain(y, [5.0, 0.5]).edges_from(y), PLENTY)
    assert isinstance(found, NoTerms) and "no sum" in str(found)


@pytest.mark.parametrize("limits", [{"work": 500_000}, {"most": 100}])
def test_too_many_terms_are_refused(limits):
    (found,) = terms_of(cr.cumsum(cr.Tensor(np.zeros(50))), **limits)
    assert isinstance(found, NoTerms) and "too many" in str(found)
