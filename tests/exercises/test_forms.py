"""Forms as they come back. Each is marked as the plain form is, or says what could not be read."""

import pytest

import chainrule as cr
from chainrule import exercises
from chainrule.exercises.forms import read_text
from tests.exercises.saved_forms import FORMATS, save
from tests.exercises.student import filled_in, work


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_read_as_the_plain_form(tmp_path, format):
    problem = exercises.variants(2, expression="u = max(a, b); v = u*c; y = tanh(v)")[1]
    answers = work(problem, "sign", "v→c")
    text = filled_in(problem.form(), answers, "Zoë, José")
    report = exercises.mark_file(save(text, tmp_path / "form", format))
    assert {x.name: x.given for x in report.marks} == pytest.approx(answers, rel=0.005)
    assert [mark.name for mark in report.slips] == ["local v→c"]
    assert report.title == "Backpropagation, no. 2, Zoë, José"
    assert bool(report.notes) == (format == "chatty")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["José", "Zoë", "O’Neil", "Søren Weiß"])
def test_short_files_are_decoded(tmp_path, name, encoding):
    for signs in ["", "2×3", "0·75", "–½", *["∂y/∂a = −3"] * (encoding != "cp1252")]:
        (tmp_path / "a.txt").write_bytes(f"name: {name}\n{signs}".encode(encoding))
        assert read_text(tmp_path / "a.txt") == f"name: {name}\n{signs}"


@pytest.fixture
def problem():
    return exercises.from_expression("y = a*b", {"a": 2, "b": 3})


def gradient_of_a(report):
    return next(mark for mark in report.marks if mark.name == "gradient a")


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        ("gradient a,1*3 = 3", ""),
        ("gradient a,1*3,3", ""),
        ("gradient a,=,3", ""),
        (",gradient a,3,,", ""),
        ("11,gradient a,3", ""),
        ("gradient a 3", ""),
        ("answer,marks,question\n3,1,gradient a\n,1,gradient b", ""),
        ("- gradient a = 3;", ""),
        ("| gradient a | 3 |", ""),
        ("gradient a = 3\ndy/db = 2\na = 3.0", ""),
        ("gradient a,3,I think", "line 1: the remark “I think”"),
        ("gradient a = 3 (I think)", "line 1: the remark “(I think)”"),
        ("Sorry this is late\ngradient a = 3", "line 1: “Sorry this is late”"),
        ("gradient a = 3\ngradient z = 2", "line 2: “gradient z = 2”"),
        ("a = 2\ngradient a = 3", "line 1: “a = 2” was not marked"),
        ("a = 3\na: the hard one", "line 2: “a: the hard one”"),
    ],
)
def test_the_answer_counts_and_the_rest_is_reported(problem, text, noted):
    report = problem.mark(text)
    assert gradient_of_a(report).status == "right" and not report.slips
    assert [noted in note for note in report.notes] == [True] * bool(noted)
    assert noted in repr(report)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("gradient a,3,4", "two cells"),
        ("question,answer\ngradient a,3,4", "two cells"),
        ("gradient a,-,3", "two cells"),
        ("gradient a;3;or 4", "two cells"),
        ("gradient a = ,3", "3 or 0.3"),
        ("gradient a = 0·75", "0.75 or 0*75"),
        ("gradient a = (3)", "3 or -3"),
        ("gradient a = 3-", "write -3"),
        ("gradient a,04-Jan", "date"),
        ("gradient a = #NAME?", "not a number"),
        ("gradient a = 3, gradient b = 2", "more than one answer"),
        ("gradient a = 3\ngradient a = 4", "lines 1 and 2"),
    ],
)
def test_two_readings_are_not_guessed_between(problem, text, reason):
    mark = gradient_of_a(problem.mark(text))
    assert mark.status == "unreadable" and reason in mark.message


def test_an_answer_that_has_lost_its_line_is_reported(problem):
    report = problem.mark("gradient a =\n3")
    assert report.score == 0 and "“3”" in report.notes[0]


def test_a_long_letter_gives_a_short_report(problem):
    report = problem.mark("Dear lecturer\n" * 3000 + "a = 3")
    assert report.score == 1 and len(report.notes) == 11


def test_labels_with_commas_and_matrices_in_rows():
    y = cr.Value(2.0, "w₁,₁₂") * cr.Value(3.0, "f(a, b)") * cr.Value(5.0, "cost, total")
    problem = exercises.Problem(y)
    assert problem.mark(filled_in(problem.form(), problem.solution)).score == len(problem.solution)
    problem = exercises.Problem((cr.Tensor([[1, 2], [3, 4]], "W") ** 2).sum())
    for text in ("W,[[2,4],[6,8]]", 'W,"[2 4; 6 8]"', "W;[2 4; 6 8]", "W = [2 4; 6 8] (I think)"):
        assert problem.mark(text).score == 1, text
