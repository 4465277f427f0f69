"""What a check says to answers in every form, whatever the exercise."""

import inspect
import pkgutil
from fractions import Fraction
from importlib import import_module

import numpy as np
import pytest

import chainrule as cr
from chainrule import course, exercises
from chainrule.course import checks

#: The number of answers that each exercise takes.
EXERCISES = {
    f"{int(file.name[-2:])}.{name.removeprefix('exercise_')}": len(inspect.signature(f).parameters)
    for file in pkgutil.iter_modules(checks.__path__)
    for name, f in vars(import_module(f"{checks.__name__}.{file.name}")).items()
    if name.startswith("exercise_")
}
NONSENSE = [None, "", "?", [], {}, np.nan, np.inf, -1e300, [np.nan] * 3, object(), lambda *_: 0]


@pytest.mark.parametrize("exercise", EXERCISES)
def test_no_empty_or_senseless_answer_passes(exercise):
    assert "```python" in course.solution(exercise).markdown
    count = EXERCISES[exercise]
    assert course.check(exercise, *[...] * count).status == "blank"
    for answer in NONSENSE:
        assert course.check(exercise, *[answer] * count).status == "wrong", answer


@pytest.mark.parametrize(
    "answer",
    [-4, -4.0, "-4", " −4 ", [-4], np.float32(-4), Fraction(-8, 2), cr.Value(-4), cr.Tensor([-4])],
    ids=repr,
)
def test_a_number_in_any_form(answer):
    assert course.check("1.1", 6, answer)


def test_a_count_is_exact_and_a_fraction_may_be_rounded():
    assert not course.check("14.3", 11_531, "no")
    assert course.check("14.3", 11_530, False)
    assert course.check("10.3", 1, 0.564, 0.83)
    assert "three significant figures" in course.check("10.3", 1, 0.55, 0.83).message


def test_a_part_is_checked_before_the_rest_is_filled_in():
    assert course.check("1.1", 5, ...).status == "wrong"
    half = course.check("1.1", 6, ...)
    assert half.status == "blank" and "`gradient_of_b`" in half.message
    assert course.check("3.1", [1, ..., 1]).status == "blank"


def test_a_half_done_worksheet_is_marked_so_far():
    problem = exercises.from_expression("y = a*b", {"a": 2, "b": 5})
    boxes = problem.solution | {"gradient a": ...}
    verdict = course.check("2.1", problem, boxes)
    assert verdict.status == "blank"
    assert verdict.message == "5 of 6 marks. No slip so far. Still empty: `gradient a`."


def test_an_error_shows_the_students_line_as_text():
    def stepped(weight, rate):
        raise ValueError("<b>bold</b>")

    verdict = course.check("1.4", stepped)
    assert 'ValueError at `raise ValueError("<b>bold</b>")`' in verdict.message
    assert "<b>bold" not in verdict._repr_html_()


def test_a_solution_holds_one_exercise():
    assert course.solution(1.1) == course.solution("1.1")
    assert course.solution("1.1").markdown.count("Solution") == 1


@pytest.mark.parametrize("exercise", ["1.9", "16.1", "1", "", "../1.1"])
def test_an_exercise_that_does_not_exist(exercise):
    for ask in (course.check, course.solution):
        with pytest.raises(ValueError, match="no exercise"):
            ask(exercise)


def test_a_missing_argument_shows_the_line_to_write():
    with pytest.raises(TypeError, match=r'check\("1.1", gradient_of_a, gradient_of_b\)'):
        course.check("1.1", 6)
