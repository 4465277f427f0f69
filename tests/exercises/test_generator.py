"""Generated problems, their sheets, and class sets."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import chainrule as cr
from chainrule import exercises


def fan_outs(problem):
    explanation = problem.explanation
    return sum(max(len(explanation.edges_to(node)) - 1, 0) for node in explanation.nodes)


@pytest.mark.parametrize(
    ("difficulty", "steps", "reuses", "unit"),
    [("easy", 3, 0, 1), ("medium", 4, 1, 0.25), ("hard", 6, 2, None)],
)
def test_levels(difficulty, steps, reuses, unit):
    problems = [exercises.generate(difficulty, seed) for seed in range(40)]
    assert len({problem.expression for problem in problems}) > 20
    for problem in problems:
        assert (problem.expression.count("="), fan_outs(problem)) == (steps, reuses)
        assert not any(edge.convention for edge in problem.explanation.edges)
        for number in problem.solution.values():
            assert number == 0 or 0.05 <= abs(number) <= 100
            assert unit is None or number % unit == 0


def test_a_seed_gives_the_same_problem_in_another_process():
    code = "from chainrule import exercises; print(ascii(exercises.generate('hard', 7).form()))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == ascii(exercises.generate("hard", 7).form())


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_variants_share_a_graph_and_differ_in_numbers(difficulty):
    problems = exercises.variants(40, difficulty=difficulty, seed=1)
    assert len({problem.expression for problem in problems}) == 1
    assert len({str(problem.values) for problem in problems}) == 40


def test_values_are_drawn_where_the_expression_is_defined():
    problems = exercises.variants(30, expression="k * log(x - 1) + sqrt(w)", values={"k": 0.123})
    assert all(p.values["x"] > 1 and p.values["w"] > 0 and p.values["k"] == 0.123 for p in problems)
    assert abs(exercises.from_expression("tanh(w*x + b)").output.data) < 0.98


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exercises.generate("tricky"), "easy, medium, hard"),
        (lambda: exercises.variants(10**9), "at most 1,000"),
        (lambda: exercises.variants(2, values={"x": 1}), "need an expression"),
        (lambda: exercises.variants(2, expression="x^2", values={"x": 1}), "only 1 different"),
        (lambda: exercises.from_expression("x^2", {"X": 1}), "does not use X"),
        (lambda: exercises.from_expression("log(x)", {"x": -1}), "inf or nan"),
        (lambda: exercises.from_expression("log(x - 50)"), "give the values"),
        (lambda: exercises.from_expression("__import__('os')"), "cannot use"),
        (lambda: exercises.from_expression("x"), "from 1 to 200 edges"),
        (lambda: exercises.from_expression("+".join("x" * 200)), "has 398"),
        (lambda: exercises.from_expression("+".join("x" * 60)).worksheet(), "40 nodes"),
        (lambda: exercises.from_expression("*".join("x" * 30)).worksheet().svg, "too large"),
        (lambda: exercises.generate().worksheet("a9"), "a4, letter"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def words(sheet):
    return " ".join(ElementTree.fromstring(sheet.svg).itertext())


def test_the_worksheet_gives_no_answer_away():
    problem = exercises.from_expression("z = w*x; tanh(z)", {"w": 0.25, "x": 3})
    for answer in ("0.597", "1.79", "0.149", "1 − y²"):
        assert answer in words(problem.key())
        assert answer not in problem.worksheet().svg
    assert "0.635" in words(problem.worksheet())
    harder = exercises.from_expression(problem.expression, problem.values, forward=True)
    assert "0.635" not in words(harder.worksheet())


def test_titles_stay_text_and_tensors_have_sheets():
    problem = exercises.Problem((cr.Tensor([1, 2], "x") ** 2).sum(), title="<b> & $x$")
    assert "<b> & $x$" in words(problem.worksheet())
    assert "[2, 4]" in words(problem.key())
    assert "[2, 4]" not in words(problem.worksheet())


@pytest.mark.parametrize(("paper", "size"), [("a4", [842, 595]), ("Letter", [792, 612])])
def test_a_pdf_is_one_page_of_real_paper(tmp_path, paper, size):
    pdf = exercises.generate("hard", 1).worksheet(paper).save(tmp_path / "sheet.pdf").read_bytes()
    (box,) = re.findall(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", pdf)
    assert list(map(float, box)) == pytest.approx(size, abs=0.5)


def test_a_class_set(tmp_path):
    paths = exercises.write_class_set(tmp_path / "new" / "week 2", 2, difficulty="easy")
    assert sorted(paths) == sorted(paths[0].parent.iterdir())
    assert [p.name for p in paths] == ["worksheets.pdf", "keys.pdf", "form-01.txt", "form-02.txt"]
    assert paths[1].read_bytes().count(b"/MediaBox") == 2
    report = exercises.mark_file(paths[3])
    expected = exercises.variants(2, difficulty="easy")[1].solution
    assert {mark.name: mark.answer for mark in report.unanswered} == expected


def test_a_file_for_each_page(tmp_path):
    paths = exercises.write_class_set(tmp_path, 1, expression="x^2", separate=True)
    assert [path.name for path in paths] == ["worksheet-01.pdf", "key-01.pdf", "form-01.txt"]


def test_a_class_set_overwrites_nothing_and_leaves_nothing_half_done(tmp_path, monkeypatch):
    mine = tmp_path / "key-02.svg"
    mine.write_bytes(b"mine")
    with pytest.raises(FileExistsError, match="key-02"):
        exercises.write_class_set(tmp_path, 2, format="svg")
    assert (list(tmp_path.iterdir()), mine.read_bytes()) == ([mine], b"mine")

    def full_disk(_):
        if len(list(tmp_path.iterdir())) == 4:  # At the last of the three new files.
            raise OSError("disk full")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="disk full"):
        exercises.write_class_set(tmp_path, 1, format="svg")
    assert list(tmp_path.iterdir()) == [mine]


def test_sheets_take_the_options_of_a_drawing():
    problem = exercises.from_expression("z = w*x; tanh(z)", {"w": 0.25, "x": 3})
    for option, text in [("formulas", "∂z/∂w"), ("legend", "graph depth")]:
        assert text in words(problem.key()) and text not in words(problem.key(**{option: False}))
    slide = problem.worksheet(fit="slide").picture
    assert slide.width / slide.height == pytest.approx(16 / 9)
    assert "0.60" in words(problem.key(decimals=2))
    assert "rounded here" in words(problem.worksheet(decimals=2))
    assert "rounded here" not in words(problem.worksheet(decimals=3))
    with pytest.raises(ValueError, match=r"w = 0\.25 as another number"):
        problem.worksheet(decimals=1)


@pytest.mark.parametrize("paper", ["a4", "letter"])
@pytest.mark.parametrize(
    "expression",
    [
        "1/(1 + exp(-(w0*x0 + w1*x1 + w2)))",
        "z = w*x + b; p = sigmoid(z); L = -(t*log(p) + (1-t)*log(1-p))",
        "h1 = relu(w1*x + b1); h2 = relu(w2*x + b2); y = v1*h1 + v2*h2; L = (y-t)^2",
        "h1 = tanh(w1*x1 + w2*x2); h2 = tanh(w3*x1 + w4*x2); y = v1*h1 + v2*h2; L = (y-t)^2",
    ],
    ids=["neuron", "cross-entropy", "1-2-1", "2-2-1"],
)
def test_usual_problems_fit_a_page_and_their_keys_match(expression, paper):
    problem = exercises.from_expression(expression)
    sheet, key = problem.worksheet(paper), problem.key(paper)
    assert words(sheet).count("∂") == words(key).count("∂")
    assert sheet.drawing.picture.height < sheet.picture.height


def test_drawn_values_leave_a_network_something_to_work_out():
    text = "h1 = tanh(w1*x1 + w2*x2); h2 = tanh(w3*x1 + w4*x2); y = v1*h1 + v2*h2; L = (y-t)^2"
    for problem in exercises.variants(3, expression=text):
        tiny = sum(abs(number) < 1e-3 for number in problem.solution.values())
        assert tiny < len(problem.solution) / 10  # One unit may rest at tanh(0).


def test_a_form_names_the_steps_that_the_expression_does_not():
    form = exercises.from_expression("sigmoid(w*x - b)").form()
    assert "u = w*x; v = u - b; y = sigmoid(v)" in form and form.isascii()
