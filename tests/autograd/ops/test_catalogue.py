"""Every check that applies to every op, on every record of the catalogue."""

import itertools

import numpy as np
import pytest

import chainrule as cr
from chainrule import testing
from chainrule.autograd.ops import TABLE, Elementwise
from tests.catalogue import CASES

every_case = pytest.mark.parametrize("case", CASES, ids=repr)
ONE_PER_OP = list({case.op: case for case in reversed(CASES)}.values())
ELEMENTWISE = [case for case in CASES if isinstance(TABLE.get(case.op), Elementwise)]
TEXTBOOK = [case for case in CASES if case.op in TABLE and TABLE[case.op].textbook]


def weights_for(result, seed=7):
    return np.random.default_rng(seed).uniform(0.5, 1.5, np.shape(result)).astype(result.dtype)


def backpropagated(case, arrays):
    inputs = [cr.Tensor(array) for array in arrays]
    output = case.call(*inputs)
    output.backward(weights_for(output))
    return inputs, output


def nodes_of(case, output):
    nodes = cr.explain(output, weights_for(output)).nodes
    return [node for node in nodes if node.op is TABLE[case.op]]


def test_every_row_of_the_table_has_a_case():
    assert set(TABLE) - {case.op for case in CASES} == set()


@pytest.mark.parametrize("case", [case for case in CASES if case.op in TABLE], ids=repr)
def test_a_case_records_the_op_that_it_is_named_for(case):
    assert nodes_of(case, case.call(*map(cr.Tensor, case.sample())))


@every_case
def test_forward_is_numpys_on_tensors_and_on_arrays(case):
    arrays = case.sample()
    expected = np.asarray(case.reference(*arrays), float)
    for found in (case.call(*map(cr.Tensor, arrays)).data, np.asarray(case.call(*arrays), float)):
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14, strict=True)


@every_case
def test_backward_matches_plain_differences_of_the_reference(case):
    """This one owes nothing to gradcheck, nor to our forward functions."""
    arrays = case.sample()
    inputs, output = backpropagated(case, arrays)
    weights = weights_for(output)
    for i, (tensor, array) in enumerate(zip(inputs, arrays, strict=True)):
        direction = weights_for(array, seed=i)
        ends = [
            np.sum(weights * case.reference(*arrays[:i], array + h * direction, *arrays[i + 1 :]))
            for h in (1e-6, -1e-6)
        ]
        assert tensor.grad.shape == array.shape
        slope = np.sum(tensor.grad * direction)
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-6, abs=1e-7)


@every_case
def test_both_modes_and_second_order_raise_no_false_alarm(case):
    report = cr.gradcheck(case.call, *case.sample(seed=1))
    assert report.checks == ["reverse mode", "forward mode", "second order"]
    assert report.conventions == []


@pytest.mark.parametrize("case", ONE_PER_OP, ids=repr)
@pytest.mark.slow
def test_gradients_hold_as_a_property(case):
    strategies = [
        testing.tensors(item.shape, item.low, item.high).map(lambda x, f=item.prepare: f(x.data))
        for item in case.inputs
    ]
    assert testing.check_gradients(case.call, *strategies, max_examples=4, order=1).passed


@every_case
def test_float32_stays_float32(case):
    arrays = case.sample(dtype=np.float32)
    inputs, output = backpropagated(case, arrays)
    exact_inputs, exact = backpropagated(case, [array.astype(float) for array in arrays])
    tangent = cr.jvp(case.call, arrays, arrays)[1]
    recorded = cr.vjp(case.call, *inputs)[1](weights_for(output))
    results = [output, *(x.grad for x in inputs), *recorded, *[tangent] * bool(output.shape)]
    assert {result.dtype for result in results} == {np.dtype(np.float32)}
    np.testing.assert_allclose(output.data, exact.data, rtol=1e-4, atol=1e-5)
    for single, double in zip(inputs, exact_inputs, strict=True):
        np.testing.assert_allclose(single.grad, double.grad, rtol=1e-3, atol=1e-4)


@every_case
def test_nothing_that_is_passed_in_is_changed(case):
    arrays = case.sample()
    inputs = [cr.Tensor(array) for array in arrays]
    held = [tensor.data for tensor in inputs]
    output = case.call(*inputs)
    upstream = weights_for(output)
    case.call(*arrays)
    output.backward(upstream)
    cr.jvp(case.call, arrays, arrays)
    np.testing.assert_equal([arrays, held, upstream], [*[case.sample()] * 2, weights_for(output)])


@every_case
def test_no_gradient_or_result_shares_memory(case):
    inputs, output = backpropagated(case, case.sample())
    upstream = weights_for(output)
    output.backward(upstream)
    value, pull = cr.vjp(case.call, *case.sample())
    arrays = [upstream, value, *pull(upstream)]
    arrays += [array for node in [*inputs, output] for array in (node.data, node.grad)]
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))


@every_case
def test_writes_after_the_forward_pass_do_not_reach_the_gradient(case):
    expected, _ = backpropagated(case, case.sample())
    inputs = [cr.Tensor(array) for array in case.sample()]
    alias = inputs[0].data
    output = case.call(*inputs)
    for array in [alias, output.data, *(tensor.data for tensor in inputs)]:
        array[...] = np.nan
    output.backward(weights_for(output))
    np.testing.assert_equal([x.grad for x in inputs], [x.grad for x in expected])


@every_case
def test_gradients_reach_values_that_were_stacked(case):
    arrays = case.sample()
    expected, _ = backpropagated(case, arrays)
    values = [[cr.Value(number) for number in array.flat] for array in arrays]
    output = case.call(*(cr.stack(v).reshape(a.shape) for v, a in zip(values, arrays, strict=True)))
    output.backward(weights_for(output))
    for row, tensor in zip(values, expected, strict=True):
        np.testing.assert_allclose([value.grad for value in row], tensor.grad.ravel(), atol=1e-14)


def in_values(array):
    return np.array([cr.Value(number) for number in array.flat]).reshape(array.shape)


def same_sum_in_values(case, function):
    arrays = case.sample()
    tensors, output = backpropagated(case, arrays)
    values = list(map(in_values, arrays))
    total = sum(weights_for(output).ravel() * np.asarray(function(*values), object).ravel())
    assert isinstance(total, cr.Value)
    total.backward()
    assert total.data == pytest.approx(np.sum(weights_for(output) * output.data))
    for grid, tensor in zip(values, tensors, strict=True):
        np.testing.assert_allclose([v.grad for v in grid.flat], tensor.grad.ravel(), atol=1e-12)


@pytest.mark.parametrize("case", [c for c in ELEMENTWISE if c.name != "where"], ids=repr)
def test_an_elementwise_op_is_the_same_on_values(case):
    def one_at_a_time(*grids):
        elements = np.broadcast(*grids)
        rows = elements if len(grids) > 1 else ((x,) for x in grids[0].flat)
        return np.array([case.call(*row) for row in rows]).reshape(elements.shape)

    same_sum_in_values(case, one_at_a_time)


#: NumPy can run these references on arrays of Values, with no tensor rule involved.
ON_OBJECTS = "sum mean prod max min cumsum matmul outer index transpose reshape flip scatter"


@pytest.mark.parametrize("case", [c for c in CASES if c.op in ON_OBJECTS.split()], ids=repr)
def test_an_array_op_is_the_same_sum_in_values(case):
    same_sum_in_values(case, case.reference)


@pytest.mark.parametrize("case", TEXTBOOK, ids=repr)
def test_the_rule_that_is_printed_equals_the_one_that_is_computed(case):
    arrays = case.sample()
    if "cross_entropy" in case.op and "binary" not in case.op:
        # The textbook's softmax(z) − t is for targets that add up to 1.
        if case.op == "cross_entropy":
            arrays[1] /= arrays[1].sum(1, keepdims=True)
        else:
            arrays[2:] = arrays[2:] / np.sum(arrays[2:], axis=0)
    for node in nodes_of(case, case.call(*map(cr.Tensor, arrays))):
        _, seen, output, options = node._history()
        arguments = (range(len(seen)), weights_for(output), seen, output, options)
        pairs = zip(node.op.as_taught().pull(*arguments), node.op.pull(*arguments), strict=True)
        for taught, computed in pairs:
            np.testing.assert_allclose(taught, computed, rtol=1e-9, atol=1e-12)


@every_case
def test_every_edge_has_a_formula(case):
    output = case.call(*map(cr.Tensor, case.sample()))
    for edge in cr.explain(output, weights_for(output)).edges:
        assert edge.formula.startswith("∂") and "vjp of" not in edge.formula
