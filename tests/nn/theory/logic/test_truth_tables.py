import functools
import itertools
import random

import numpy as np
import pytest

from chainrule import nn
from chainrule.nn import logic
from chainrule.nn.theory.logic import batches, covers


def computed(model):
    return model(list(itertools.product((0, 1), repeat=model.nin))).tolist()


@functools.cache
def all_terms(n):
    """Every AND of literals, as (the set of its rows, its number of literals)."""
    rows = list(enumerate(itertools.product((0, 1), repeat=n)))
    return [
        (
            {i for i, row in rows if all(t in (None, b) for t, b in zip(term, row, strict=True))},
            n - term.count(None),
        )
        for term in itertools.product((0, 1, None), repeat=n)
    ]


def brute_force_minimum(outputs, n):
    """The least (terms, literals), searching all terms and not only the prime ones."""
    zeros = {row for row, output in enumerate(outputs) if output == 0}
    usable = [(rows, literals) for rows, literals in all_terms(n) if not rows & zeros]

    @functools.cache
    def best(left):
        if not left:
            return 0, 0
        options = [(best(left - rows), cost) for rows, cost in usable if min(left) in rows]
        return min((terms + 1, literals + cost) for (terms, literals), cost in options)

    return best(frozenset(row for row, output in enumerate(outputs) if output == 1))


def check_minimised(outputs, n):
    terms = logic.truth_table(outputs).terms(minimise=True)
    literals = sum(n - term.count("-") for term in terms)
    assert (len(terms), literals) == brute_force_minimum(outputs, n)
    found = computed(logic.from_truth_table(outputs, minimise=True))
    assert all(want in (None, got) for want, got in zip(outputs, found, strict=True))


def test_one_hidden_layer_computes_all_256_functions_of_three_inputs():
    for outputs in itertools.product((0, 1), repeat=8):
        model = logic.from_truth_table(outputs)
        assert [model(f"{row:03b}").data for row in range(8)] == list(outputs)
        assert (model.hidden_units, model.hidden_layers) == (sum(outputs), any(outputs))
        check_minimised(outputs, 3)


def test_every_table_of_one_or_two_inputs_with_dont_cares_is_minimised_exactly():
    for n in (1, 2):
        for outputs in itertools.product((0, 1, None), repeat=2**n):
            check_minimised(outputs, n)


@pytest.mark.parametrize(("n", "count"), [(3, 40), (4, 60), (5, 15)])
def test_random_tables_with_dont_cares_equal_a_brute_force_minimum(n, count):
    chance = random.Random(n)
    for _ in range(count):
        check_minimised(chance.choices((0, 1, None), (3, 4, 1), k=2**n), n)


def test_the_karnaugh_example_takes_three_terms():
    table = logic.truth_table(minterms={0, 2, 4, 5, 8, 10, 12}, inputs="WXYZ")
    assert table.formula(minimise=True) == "¬Y·¬Z + ¬X·¬Z + ¬W·X·¬Y"
    assert logic.from_truth_table(table).hidden_units == 7
    assert logic.from_truth_table(table, minimise=True).hidden_units == 3


@pytest.mark.parametrize("n", [2, 4, 6, 9])
def test_a_checkerboard_cannot_be_grouped(n):
    table = logic.truth_table(lambda bits: sum(bits) % 2, inputs=n)
    assert table.terms(minimise=True) == table.terms()
    assert len(table.terms()) == 2 ** (n - 1)


def test_a_majority_needs_every_one_of_its_prime_terms():
    assert len(logic.truth_table(logic.majority(9)).terms(minimise=True)) == 126  # 9 choose 5.


@pytest.mark.parametrize(
    "given",
    [
        {"outputs": [0, 0, 1, 0]},
        {"outputs": "0010"},
        {"outputs": " 0, 0, 1, 0\n"},
        {"outputs": ["0", "0", "1", "0"]},
        {"outputs": np.array([False, False, True, False])},
        {"outputs": (float(row == 2) for row in range(4))},
        {"outputs": lambda a, b: a and not b},
        {"outputs": lambda *bits: bits == (1, 0), "inputs": 2},
        {"outputs": lambda bits: bits[0] > bits[1], "inputs": "rain, cold"},
        {"outputs": logic.AND(2, negated=[1])},
        {"outputs": nn.Perceptron.from_threshold([1, -1], 1, "step")},
        {"minterms": [2, 2], "inputs": 2},
        {"minterms": np.array([2]), "inputs": ["p", "q"]},
    ],
)
def test_every_way_to_give_a_table_and_the_first_input_is_highest(given):
    assert computed(logic.from_truth_table(**given)) == [0, 0, 1, 0]


def test_dont_cares_and_constants():
    assert logic.truth_table("01x-").outputs == (0, 1, None, None)
    assert logic.truth_table(minterms=[1], dont_cares=[3], inputs="ab").formula(True) == "b"
    assert [logic.truth_table(t).formula(True) for t in ("00", "11", "xx")] == ["0", "1", "0"]


def test_a_table_prints_with_its_names_as_text():
    table = logic.truth_table("1x", inputs=["<b>"])
    assert repr(table) == "  <b>  out\n    0  1\n    1  x"
    assert ">&lt;b&gt;</th>" in table._repr_html_()
    assert repr(logic.truth_table([0] * 1024)).endswith("1,024 rows in all")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either"),
        ({"outputs": []}, "got 0"),
        ({"outputs": [0, 1, 1]}, "has 4 outputs, got 3"),
        ({"outputs": [0, 2, 4, 5]}, "got 2 in row 1"),
        ({"outputs": {0, 1}}, "minterms="),
        ({"outputs": [[0, 1], [1, 0]]}, "in row 0"),
        ({"outputs": lambda a, b: ~a | b}, "not a"),
        ({"outputs": lambda a, b: None}, "lack a return"),
        ({"outputs": lambda *bits: 1}, "inputs="),
        ({"outputs": itertools.repeat(0)}, "limit is 16"),
        ({"minterms": [1]}, "inputs="),
        ({"minterms": [4], "inputs": 2}, "below 4"),
        ({"minterms": [1], "dont_cares": [1], "inputs": 2}, "both"),
        ({"minterms": [1], "inputs": 40}, "1,099,511,627,776"),
        ({"outputs": lambda bits: 1 / 0, "inputs": 40}, r"2\^40"),
        ({"minterms": [1], "inputs": 13, "minimise": True}, "limit is 12"),
    ],
)
def test_refusals(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        logic.from_truth_table(**given)


def test_tabulating_a_huge_network_is_refused(monkeypatch):
    monkeypatch.setattr(batches, "MOST_PRODUCTS", 100)
    with pytest.raises(ValueError, match="18 weights on 16 examples"):
        logic.truth_table(logic.parity(4))


def test_a_search_that_runs_out_of_time_gives_no_answer(monkeypatch):
    monkeypatch.setattr(covers, "MOST_SECONDS", 1e-6)
    with pytest.raises(ValueError, match="1,680 prime terms"):
        logic.truth_table(lambda bits: 3 <= sum(bits) <= 6, inputs=9).terms(minimise=True)
