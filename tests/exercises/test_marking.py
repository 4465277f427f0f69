"""Marking: follow-through, blame, and the naming of mistakes."""

import random
from collections import Counter

import numpy as np
import pytest

import chainrule as cr
from chainrule import exercises, nn
from tests.catalogue import CASES
from tests.exercises.student import (
    LAZY,
    lucky_boxes,
    possible_mistakes,
    three_figures,
    typed,
    with_slips,
    work,
)

LEVELS = ("easy", "medium", "hard")


def blamed(report):
    edge = report.first_slip.edge
    return f"{edge.explanation.name(edge.output)}→{edge.explanation.name(edge.input)}"


@pytest.fixture(scope="module")
def problems():
    return [exercises.generate(LEVELS[seed % 3], seed) for seed in range(1000)]


@pytest.mark.slow
def test_a_thousand_planted_slips_each_cost_one_mark_at_their_own_edge(problems):
    chance, planted = random.Random(0), Counter()
    for problem in problems:
        mistake, at = chance.choice(list(possible_mistakes(problem)))
        carry = chance.choice([float, three_figures])
        report = problem.mark(typed(work(problem, mistake, at, carry)))
        assert report.score == report.out_of - 1, (mistake, at, report)
        assert blamed(report) == at, (mistake, at, report)
        assert mistake in report.first_slip.mistakes, (mistake, at, report)
        planted[mistake] += 1
    assert len(planted) == 4 and min(planted.values()) > 50


@pytest.mark.slow
def test_right_answers_to_three_figures_are_never_blamed(problems):
    for problem in problems:
        ways = [typed(work(problem, carry=carry)) for carry in (float, three_figures)]
        for answers in ways[: 1 + (ways[0] != ways[1])]:
            report = problem.mark(answers)
            assert {mark.status for mark in report.marks} == {"right"}, report


@pytest.mark.slow
def test_a_slip_costs_one_mark_when_only_the_final_gradients_are_shown(problems):
    chance = random.Random(1)
    for problem in problems[:150]:
        mistake, at = chance.choice(list(possible_mistakes(problem)))
        answers = typed(work(problem, mistake, at))
        report = problem.mark({x: answers[f"gradient {x}"] for x in problem.values})
        assert len(report.slips) == 1, (mistake, at, report)
        assert mistake in report.first_slip.mistakes, (mistake, at, report)


@pytest.mark.slow
def test_a_wrong_number_with_right_ones_after_it_costs_one_mark(problems):
    for problem in problems[:12]:
        for name, right in problem.solution.items():
            report = problem.mark(problem.solution | {name: 1.7 * right + 0.33})
            assert [mark.name for mark in report.slips] == [name]


def test_a_slip_is_followed_through_from_the_digits_in_the_calculator():
    problem = exercises.from_expression("u = a*b; y = u*c - u", {"a": 1, "b": 30, "c": -1.0449})
    answers = {"v→u": "1.04", "gradient u": "0.0449", "u→a": "1.35"}
    assert [mark.name for mark in problem.mark(answers).slips] == ["downstream v→u"]


@pytest.fixture
def neuron():
    """The worked example of Stanford's CS231n."""
    values = {"v": 2, "w": -3, "a": -1, "b": -2, "c": -3}
    return exercises.from_expression("p = v*a; q = w*b; z = p + q + c; y = sigmoid(z)", values)


def test_two_slips_cost_two_marks(neuron):
    answers = work(neuron, "sign", "y→z")
    answers["downstream p→a"] = answers["gradient a"] = 7.0
    report = neuron.mark(answers)
    assert [mark.name for mark in report.slips] == ["local y→z", "downstream p→a"]
    assert [mark.mistake for mark in report.slips] == ["sign", None]
    assert {m.name: m.status for m in report.marks}["gradient w"] == "followed through"


def test_swapping_both_inputs_of_a_product_is_one_slip():
    problem = exercises.from_expression("a*b", {"a": 2, "b": 5})
    report = problem.mark({"local y→a": 2, "y→a": 2, "a": 2, "local y→b": 5, "y→b": 5, "b": 5})
    assert (report.score, report.out_of, report.first_slip.mistake) == (5, 6, "inputs swapped")


@pytest.mark.parametrize(
    ("name", "answer", "mistake"),
    [
        ("local p→v", 0.462, "value for slope"),
        ("p→v", 3, "local forgotten"),
        ("p→v", 3.786, "added"),
        ("local p→v", "0.8", "rounding"),
    ],
)
def test_other_mistakes(name, answer, mistake):
    problem = exercises.from_expression("p = tanh(v); 3*p", {"v": 0.5})
    assert problem.mark({name: answer}).first_slip.mistake == mistake


def test_a_node_used_twice_by_one_op():
    problem = exercises.from_expression("x*x", {"x": 3})
    report = problem.mark({"y→x#1": 3, "y->x#2": 3, "x": 3})
    assert (report.first_slip.name, report.first_slip.mistake) == ("gradient x", "overwritten")


def test_a_slip_in_the_forward_pass_is_followed_through_both_passes():
    problem = exercises.from_expression("u = a - b; y = u^2", {"a": 2, "b": 5}, forward=True)
    answers = {"value u": 3, "value y": 9, "local y→u": 6, "y→u": 6, "du": 6, "da": 6, "db": -6}
    report = problem.mark(answers)
    assert ([mark.name for mark in report.slips], report.score) == (["value u"], 6)
    with pytest.raises(ValueError, match="'gradient u' or 'value u'"):
        problem.mark({"u": 3})


def test_a_graph_of_ones_own_with_constants_and_frozen_inputs():
    nn.seed(0)
    model = nn.MLP(2, [2, 1], activation="tanh")
    loss = (model([cr.Value(0.5, requires_grad=False), -1.0]) - 1) ** 2
    problem = exercises.Problem(loss)
    assert all(parameter.grad == 0 for parameter in model.parameters())
    loss.backward()
    report = problem.mark({parameter: parameter.grad for parameter in model.parameters()})
    assert (report.score, report.slips) == (9, [])
    report = problem.mark(typed(problem.solution))
    assert report.score == report.out_of


def test_the_report_reads_well():
    problem = exercises.from_expression("u = a*b; y = u*a", {"a": 2, "b": 5})
    report = problem.mark("name: Ada\ny->u = 2\ny->a = 10\nu->a = 10\na = 10\nb = four")
    assert repr(report).splitlines()[:2] == [
        "Backpropagation, Ada: 3 of 11",
        "First slip: gradient a, from the edge u→a (overwritten)",
    ]
    assert "'four' is not a number" in repr(report)
    assert repr(report).endswith("local u→b, downstream u→b")


# Gradients of tensors, written by hand in NumPy


def by_hand(x, w, b, v, slip=None):
    z = x @ w + b
    h = np.tanh(z)
    dy = 2 * (h @ v)
    dh = dy @ (v if slip == "untransposed" else v.T)
    dz = (1 - h**2) * (1 if slip == "upstream" else dh)
    db = {"unsummed": dz, "mean": dz.mean(0), "first": dz[0]}.get(slip, dz.sum(0, keepdims=True))
    dw = dz.T @ x if slip == "transposed" else x.T @ dz
    return {"V": h.T @ dy, "h": dh, "z": dz, "W": dw, "b": -db if slip == "sign" else db}


@pytest.mark.parametrize("fused", [False, True], ids=["matmul", "linear"])
@pytest.mark.parametrize("only_parameters", [False, True])
@pytest.mark.parametrize(
    ("slip", "mistake"),
    [
        (None, None),
        ("unsummed", "broadcast not summed"),
        ("mean", "broadcast not summed"),
        ("first", "broadcast not summed"),
        ("sign", "sign"),
        ("transposed", "transposed"),
        ("untransposed", "transposed"),
        ("upstream", "upstream forgotten"),
    ],
)
def test_tensor_gradients(slip, mistake, only_parameters, fused):
    x, *arrays = map(np.random.default_rng(0).standard_normal, [(5, 4), (4, 3), (3,), (3, 3)])
    w, b, v = map(cr.Tensor, arrays, "WbV")
    z = cr.autograd.ops.learning.linear(x, w.T, b) if fused else x @ w + b
    h = z.tanh()
    z.label, h.label = "z", "h"
    problem = exercises.Problem(((h @ v) ** 2).sum())
    answers = by_hand(x, *arrays, slip)
    report = problem.mark({name: answers[name] for name in ("WbV" if only_parameters else answers)})
    assert [mark.mistake for mark in report.slips] == [mistake] * bool(slip)
    assert (report.out_of, len(report.unanswered)) == (5, 2 * only_parameters)


def test_an_unsummed_broadcast_is_followed_through():
    b = cr.Tensor([1.0, 2.0], "b")
    u = b * 3
    u.label = "u"
    problem = exercises.Problem(u + np.ones((2, 2)), upstream=[[1, 2], [3, 4]])
    report = problem.mark("y->u = [1 2; 3 4]\nu = [[1, 2], [3, 4]]\nb = [[3,6],[9,12]]")
    assert [mark.status for mark in report.marks] == ["wrong", *["followed through"] * 2]
    assert report.first_slip.mistake == "broadcast not summed"
    assert problem.mark({"u": "4,0 6,0", b: cr.Tensor([12, 18])}).score == 2
    assert problem.mark({"u": [1, 2, 3], "b": [[1], [2, 3]]}).first_slip.mistake == "shape"


def test_small_errors_in_computed_gradients_are_not_taken_for_rounding():
    x = cr.Tensor(np.random.default_rng(0).normal(size=500), "x")
    problem = exercises.Problem((x * x).mean())
    assert problem.mark({x: (2 * x.data / 500).astype("float32")}).score == 1
    assert problem.mark({x: 2 * x.data / 499}).score == 0


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_every_op_can_be_marked(case):
    """Its rule follows a slip through, and no wrong shape upsets the marker."""
    inputs = [cr.Tensor(array, f"x{i}") for i, array in enumerate(case.sample())]
    result = case.call(*inputs)
    result.label = "r"
    weights = np.random.default_rng(0).uniform(1, 2, result.shape)
    problem = exercises.Problem((result * weights).sum())
    negated = {name: -answer for name, answer in problem.solution.items()}
    assert [mark.mistake for mark in problem.mark(negated).slips] == ["sign"]
    for junk in (7.0, np.ones((7, 1, 2)), []):
        assert problem.mark(dict.fromkeys(negated, junk)).first_slip


@pytest.fixture(scope="module")
def few_problems():
    problems = [exercises.generate(LEVELS[seed % 3], seed) for seed in range(1000, 1024)]
    return [*problems, exercises.from_expression("u = w*x; z = u + b; y = tanh(z)")]


# Guesses that are carried through rightly can be the very same sheet as a few slips.
@pytest.mark.parametrize("kind", [kind for kind in LAZY if "carried" not in kind])
def test_a_sheet_that_ignores_the_problem_earns_its_lucky_boxes(few_problems, kind):
    chance = random.Random(0)
    for problem in few_problems:
        answers = LAZY[kind](problem, chance)
        report = problem.mark(typed(answers))
        assert report.score <= lucky_boxes(problem, answers), report
        assert report.score >= sum(answers[box] == x for box, x in problem.solution.items())


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_slips_cost_only_themselves(few_problems, count):
    chance = random.Random(count)
    for problem in few_problems * 2:
        report = problem.mark(typed(with_slips(problem, count, chance)))
        assert (report.score, report.withheld) == (report.out_of - count, ""), report


def test_guessed_local_gradients_earn_nothing_by_being_carried_through():
    problem = exercises.from_expression("u = a*b; y = u*c", {"a": 2, "b": 5, "c": 3})
    for guess in (1, 7):
        slips = {box: lambda _, x=guess: x for box in problem.solution if "local" in box}
        report = problem.mark(work(problem, slips=slips))
        assert report.score == 0 and "No follow-through" in repr(report)


def test_one_mistake_made_everywhere_keeps_its_follow_through():
    problem = exercises.from_expression("u = a*b; v = u*c; y = v*d")
    signs = {box: lambda x: -x for box in problem.solution if "local" in box}
    report = problem.mark(work(problem, slips=signs))
    assert report.score == report.out_of - 6


def test_giving_up_halfway_keeps_the_marks_up_to_there():
    problem = exercises.from_expression("u = a*b; y = u*c", {"a": 2, "b": 5, "c": 3})
    start = {"local y→u": -3, "downstream y→u": -3, "local y→c": 10, "downstream y→c": 10}
    assert problem.mark(dict.fromkeys(problem.solution, 1) | start).score == 3


def test_a_constant_forward_pass_and_constant_arrays_earn_nothing():
    problem = exercises.from_expression("u = a*b; y = u*c", {"a": 2, "b": 5, "c": 3}, forward=True)
    assert problem.mark(dict.fromkeys(problem.solution, 1)).score == 0
    u = cr.Tensor([1.0, 2.0], "x") + cr.Tensor([3.0, 5.0], "b")
    u.label = "u"
    problem = exercises.Problem((u * u).sum())
    assert problem.mark(dict.fromkeys(problem.solution, np.ones(2))).score == 0


def test_a_last_figure_may_be_cut_off_but_not_rounded_the_wrong_way():
    problem = exercises.from_expression("x^3", {"x": 7.1})  # The gradient is 151.23.
    assert [problem.mark({"x": answer}).score for answer in ("151", "152")] == [1, 0]
