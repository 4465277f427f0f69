"""Answers as people type and save them."""

import numpy as np
import pytest

from chainrule import exercises


def status(answer, right):
    report = exercises.from_expression("a*x", {"a": right, "x": 1}).mark({"local y→x": answer})
    return next(mark for mark in report.marks if mark.name == "local y→x").status


@pytest.mark.parametrize(
    ("right", "answers"),
    [
        (0.196612, ["0.20", "0.2", ".197", "0.196", "0,197", "+0.1966", 0.2, "≈ 0.197", "1.97E-1"]),
        (
            0.25,
            ["1/4", "¼", "1 / 4", "0.25.", " 0.250\u00a0", "0.5*0.5 = 0.25", "０.２５", "25e-2"],
        ),
        (-3, ["−3", "–3", "- 3", "(-3)", "-3.0", "-6/2", -3, np.int64(-3), "1 x -3", "'-3"]),
        (0.5, ["0,5", "½", ",5", np.float32(0.5)]),
        (-1.5, ["-1 1/2", "−1½", "-1,5"]),
        (-4.54e-5, ["-4.5e-5", "−4.54×10⁻⁵", "-4,5 x 10^-5", "-0.0000454"]),
        (1234.5, ["1230", "1234", "1.2e3", 1230, "1,234.5", "1 234,5"]),
        (0, ["0", "0.0", "-0", 0]),
        (0.75, ["\u200e0.75", "0.75 (I think)", "0.75, I think", "0.75?", "about 0.75", "“0.75”"]),
        (6, ["2 · 3", "6 (as b = 3)", "2*3 (chain rule) = 6", "b × c = 6", "2 x 3 = 6", "=6"]),
        (20, ["2 a b = 20", "max(10, b) * 2 = 20", "2 tanh(x) = 20", "20 ✓", "20 :)", "20 (?)"]),
        (20, ["$20$", "20 i think", "I think 20", "20 (e.g. both)", "20 🙂"]),
        (2.718, ["exp(1)", "e", "2.72 - from a calculator"]),
    ],
)
def test_right_answers(right, answers):
    assert {answer: status(answer, right) for answer in answers} == dict.fromkeys(answers, "right")


@pytest.mark.parametrize(
    ("right", "answers"),
    [
        (0.196612, ["0", "0.21", "0.19", "0.200", "0.199", "1/5", "-0.197", "1.97", "inf"]),
        (100, ["101", "99", 101, "100.1"]),
        (6.25, ["6", "6.26", 6]),
        (0.96, ["1", "1.0", 1]),
        (0.003, ["0", "0.00"]),
        (0, ["0.001", "1"]),
    ],
)
def test_wrong_answers(right, answers):
    assert {answer: status(answer, right) for answer in answers} == dict.fromkeys(answers, "wrong")


@pytest.mark.parametrize("blank", ["", "  ", None, "?", "___", "-", "—", "n/a", float("nan")])
def test_a_blank_is_not_zero(blank):
    assert status(blank, 0) == "unanswered"


@pytest.mark.parametrize(
    "text",
    [
        *("two", "1,234", "1..2", "3 4", "__import__('os')", "9" * 5000, {}, "0·75", "(3)", "3-"),
        *("3 or 4", "3 (or 4)", "2 squared", "3 times 4", "3, b = 4", "3 gradient b = 4", "2 pi"),
        *(
            "1/4/2027",
            "2027-01-04",
            "04-Jan",
            "75%",
            "3 as b = 4",
            "3 because b = 4",
            "3 ∂y/∂b = 4",
        ),
    ],
    ids=lambda text: ascii(text)[:20],
)
def test_what_cannot_be_read_is_not_guessed(text):
    assert status(text, 1.234) == "unreadable"


@pytest.fixture
def problem():
    return exercises.from_expression("u = w₁*x; y = u^2", {"w1": 3, "x": -0.5})


@pytest.mark.parametrize(
    ("question", "spellings"),
    [
        ("gradient w1", ["w1", "w₁", "∂y/∂w1", "dy / dw1", "dL/dw1", "dw1", "w1.grad", "Grad W1"]),
        ("downstream u→x", ["u→x", "u -> x", "x->u", "u to x", "u => x", "Downstream u–>x"]),
        ("local u→x", ["local u->x", "∂u/∂x", "du/dx", "LOCAL U->X"]),
    ],
)
def test_names(problem, question, spellings):
    for name in spellings:
        for answers in ({name: 77}, f"{name} = 77"):
            assert problem.mark(answers).first_slip.name == question


@pytest.mark.parametrize(
    "text",
    [
        "x = -9\nw1 = 1,5",
        "\ufeff# Mine\r\n\r\nx: −9  # hard\r\nw1: 3/2\r\ny = 1\r\n",
        'question,answer\nx,-9\nw1,"1,5"\nu,\n,\n',
        '"x";"-9";\n"w1";"1,5";',
        "x\t-9\nw1\t=\t1.5",
        "x = 3 * -3 = -9\nw1 ≈ 1.5\nu =",
    ],
)
def test_lines(problem, text):
    report = problem.mark(text)
    assert (report.score, len(report.unanswered)) == (2, report.out_of - 2)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"x": 1, "gradient z": 2}, "no question 'gradient z'; try 'gradient"),
        ({"x": 1, "dx": 2}, "gradient x is answered twice"),
        ("words\n" * 6000, "limit"),
        ("x = 1\n" * 200_000, "limit"),
        ([1, 2], "must be a dict"),
        (exercises.generate().form(), "another problem"),
    ],
    ids=range(6),
)
def test_refusals(problem, answers, message):
    with pytest.raises((ValueError, TypeError), match=message):
        problem.mark(answers)


def filled(problem):
    form = problem.form().replace("name:", "name: Zoë #1")
    for name, answer in problem.solution.items():
        form = form.replace(f"\n{name.replace('→', '->')} = ", f"\n{name} = {answer:.3g}")
    return form


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_form_carries_its_own_problem(tmp_path, encoding, forward):
    for problem in (
        exercises.generate("hard", 4, forward=forward),
        exercises.from_expression("z = θ·x²\n  + 1/3\ny = σ(z)", {"θ": 1 / 3}, forward=forward),
    ):
        (tmp_path / "mine.txt").write_text(filled(problem), encoding, newline="\r\n")
        report = exercises.mark_file(tmp_path / "mine.txt")
        assert report.score == report.out_of == len(problem.solution)
        assert report.title.endswith("Zoë #1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04" + bytes(range(256)), "not plain text"),
        (b"{\\rtf1\\ansi x = 1}", "not plain text"),
        (b"x = 1", "'expression:'"),
        (b"", "'expression:'"),
        (b"expression: x^2\nvalues: x=1\nvalues: x=2", "two problems"),
        (b"x = 1\n" * 200_000, "limit"),
    ],
    ids=range(6),
)
def test_files_that_cannot_be_marked(tmp_path, content, message):
    (tmp_path / "mine.txt").write_bytes(content)
    with pytest.raises(ValueError, match=f"mine.txt.*{message}"):
        exercises.mark_file(tmp_path / "mine.txt")


def test_a_marked_label_on_the_sheet_names_its_edge():
    problem = exercises.from_expression("x*x + x", {"x": 3})
    report = problem.mark("∂y/∂x (direct) = 1\n∂u/∂x (2nd factor) = 3")
    right = {mark.name for mark in report.marks if mark.status == "right"}
    assert right == {"local y→x", "local u→x#2"}


@pytest.mark.parametrize(
    "expression", ["u = a*b; y = u*a", "x*x + x", "da = a*A; L = da + a; y = L*L", "tanh(w*x + b)"]
)
def test_every_label_on_a_sheet_has_one_reading(expression):
    problem = exercises.from_expression(expression)
    explanation = problem.explanation
    answers = {edge.rule_parts.left: edge.local for edge in explanation.edges}
    assert all(label in problem.worksheet().svg for label in answers)
    answers |= {f"∇{explanation.name(x)}": explanation.gradient(x) for x in explanation.nodes[:-1]}
    for given in answers, "\n".join(f"{label} = {x}" for label, x in answers.items()):
        report = problem.mark(given)
        assert report.score == len(answers) and not report.notes
        assert {mark.name.split()[0] for mark in report.unanswered} == {"downstream"}


def test_the_plain_label_is_the_total_unless_the_total_has_its_own_line():
    problem = exercises.from_expression("u = a*b; y = u*a", {"a": 2, "b": 5})
    assert problem.mark("∂y/∂a = 20").score == 1
    assert problem.mark("∂y/∂a = 10\ngradient a = 20").score == 2
