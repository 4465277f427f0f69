import copy
import itertools
import pickle
import random

import numpy as np
import pytest

import chainrule as cr
from chainrule import nn
from chainrule.nn import logic


def rows(n):
    return list(itertools.product((0, 1), repeat=n))


def outputs(model):
    return [model(row).data for row in rows(model.nin)]


@pytest.mark.parametrize("n", range(1, 6))
def test_and_or_and_majority_with_every_choice_of_negated_inputs(n):
    for flips in rows(n):
        negated, plain = [i for i in range(n) if flips[i]], n - sum(flips)
        literals = [[bit ^ flip for bit, flip in zip(row, flips, strict=True)] for row in rows(n)]
        both, either = logic.AND(n, negated), logic.OR(n, negated)
        assert outputs(both) == list(map(all, literals))
        assert outputs(either) == list(map(any, literals))
        assert outputs(logic.majority(n, negated)) == [2 * sum(row) > n for row in literals]
        assert (both.thresholds, either.thresholds) == ([plain], [plain - n + 1])
        assert [w.data for w in both.neurons[0].w] == [1 - 2 * flip for flip in flips]
    assert logic.majority(n).thresholds == [n // 2 + 1]


def test_not_and_firing_at_the_threshold():
    assert outputs(logic.NOT()) == [1, 0]
    assert outputs(logic.threshold_unit([2, 1], 2)) == [0, 0, 1, 1]


@pytest.mark.parametrize(("skip", "units", "weights"), [(False, 3, 6), (True, 2, 5)])
def test_xor(skip, units, weights):
    xor = logic.XOR(skip=skip)
    assert outputs(xor) == [0, 1, 1, 0]
    assert (xor.units, xor.weights, xor.depth, xor.hidden_layers) == (units, weights, 2, 1)
    assert len(xor.parameters()) == units + weights


def test_a_circuit_runs_on_the_engine_and_its_steps_pass_no_gradient():
    xor = logic.XOR()
    out = xor([1, 0])
    assert isinstance(out, cr.Value)
    assert [str(node.op) for node in cr.explain(out).nodes if node.op].count("step") == 3
    out.backward()
    assert not any(parameter.grad for parameter in xor.parameters())
    xor.neurons[-1].b.data = -1
    assert outputs(xor) == [1, 1, 1, 1]


def test_depth_is_the_longest_path_in_any_dag():
    chance = random.Random(0)
    for _ in range(30):
        circuit = logic.Circuit(3)
        for signals in range(3, 11):
            sources = chance.sample(range(signals), chance.randint(1, 3))
            circuit.add(sources, [1] * len(sources))

        def longest(signal, circuit=circuit):
            return 0 if signal < 3 else 1 + max(map(longest, circuit.sources[signal - 3]))

        assert circuit.depths == list(map(longest, range(11)))
        assert circuit.depth == longest(10) == nn.summary(circuit, [[0, 0, 0]]).depth
        # Each unit is two operations: its weighted sum and its step.
        assert cr.explain(circuit([0, 1, 0])).depth == 2 * circuit.depth


@pytest.mark.parametrize(
    "bits",
    ["101", "1 0 1", (True, False, True), np.array([1, 0, 1]), [cr.Value(1), 0, np.int8(1)]],
    ids=repr,
)
def test_bits_as_people_write_them(bits):
    out = logic.AND(3, negated=1)(bits)
    assert isinstance(out, cr.Value)
    assert out.data == 1


def test_a_batch_gives_the_same_as_its_rows():
    model = logic.parity(4)
    for batch in (rows(4), np.array(rows(4), bool), cr.Tensor(rows(4))):
        assert model(batch).tolist() == outputs(model) == nn.predict(model, batch).tolist()
    assert logic.XOR()([[0, 1], [1, 1]]).tolist() == [1, 0]


def test_copies_work_and_building_draws_no_random_numbers():
    state = random.getstate()
    model = logic.parity(3)
    assert random.getstate() == state
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert outputs(twin) == outputs(model) == np.round(outputs(twin.smooth(50))).tolist()


@pytest.mark.parametrize(
    "model",
    [
        logic.XOR(),
        logic.XOR(skip=True),
        logic.OR(3, [0]),
        logic.from_truth_table("0000"),
        logic.from_truth_table("1111", minimise=True),
        logic.threshold_unit([0.5, 0.25, -0.25], 0.5),
        logic.threshold_unit([0.5, 0.25], 0),
        *(logic.parity(5, style) for style in ("dnf", "tree", "counting")),
    ],
    ids=repr,
)
def test_a_steep_sigmoid_computes_the_same_function(model):
    before = outputs(model)
    assert outputs(model.smooth(200)) == pytest.approx(before, abs=1e-6)
    assert outputs(model) == before


def test_a_smoothed_circuit_can_be_retrained_and_a_step_circuit_cannot():
    def trained(model, targets):
        optimizer = nn.Adam(model.parameters(), lr=0.1)
        for _ in range(150):
            model.zero_grad()
            nn.mse(model(rows(2)), np.array(targets)).backward()
            optimizer.step()
        return np.round(outputs(model)).tolist()

    assert trained(logic.XOR().smooth(2), [0, 1, 1, 1]) == [0, 1, 1, 1]
    assert trained(logic.XOR(), [0, 1, 1, 1]) == [0, 1, 1, 0]


def test_the_gradient_of_a_smoothed_circuit_matches_finite_differences():
    model = logic.XOR(skip=True).smooth(3)
    model([1, 0]).backward()
    for parameter in model.parameters():
        parameter.data += 1e-6
        above = model([1, 0]).data
        parameter.data -= 2e-6
        assert parameter.grad == pytest.approx((above - model([1, 0]).data) / 2e-6, abs=1e-6)
        parameter.data += 1e-6


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: logic.XOR()([1, -1]), "takes bits"),
        (lambda: logic.XOR()([[0, 1], [float("nan"), 1]]), "takes bits"),
        (lambda: logic.XOR()([1, 0, 1]), "takes 2 inputs"),
        (lambda: logic.XOR()(1), "takes 2 inputs"),
        (lambda: logic.AND(2, [2]), "count from 0"),
        (lambda: logic.AND(2, [True, False]), "whole number"),
        (lambda: logic.AND(0), "whole number"),
        (lambda: logic.AND(10**9), "1,000,000,000 inputs"),
        (lambda: logic.Circuit(2)([0, 1]), "no units"),
        (lambda: logic.Circuit("aa"), "different name"),
        (lambda: logic.Circuit(2).add([0, 2], [1, 1]), "earlier units"),
        (lambda: logic.Circuit(2).add([0, 1], [1]), "one weight for each"),
        (lambda: logic.Circuit(2).add([0], [float("inf")]), "finite"),
        (lambda: logic.XOR().smooth(0), "steepness"),
        (lambda: logic.XOR().smooth(1).smooth(2), "no step"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
