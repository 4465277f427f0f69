"""A class, from the set that is given out to the gradebook."""

import csv
import random
import shutil
from pathlib import Path

import pytest

from chainrule import exercises
from chainrule.cli import main
from tests.exercises.saved_forms import FORMATS, save
from tests.exercises.student import LAZY, filled_in, lucky_boxes, with_slips, work

RELEASED = Path(__file__).parents[1] / "released" / "data"


@pytest.fixture(autouse=True)
def inbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inbox").mkdir()


def give_out(count, names=None, **options):
    """The forms of a class set. Drawing its sheets would only take time."""
    problems = exercises.variants(count, **options)
    Path("set").mkdir()
    for index, problem in enumerate(problems):
        form = problem.form(names[index] if names else "")
        Path(f"set/form-{index + 1:02}.txt").write_text(form, "utf-8")
    return problems


def hand_in(file, problem, name, answers=None):
    text = filled_in(problem.form(), work(problem) if answers is None else answers, name)
    Path("inbox", file).write_text(text, "utf-8")


def rows(path="grades.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def kinds(flags):
    return [flag.partition(":")[0] for flag in flags]


def flagged(class_set="set"):
    book = exercises.mark_class("inbox", class_set)
    return {x.file.name if x.file else x.form: kinds(x.flags) for x in book.rows if x.flags}


def test_a_class_of_thirty(capsys):
    names = [f"Élève {number:02}" for number in range(1, 31)]
    Path("class.txt").write_text("\n".join(["Name", *names]), "cp1252")
    main(["worksheet", "--names", "class.txt", "--seed", "3", "--format", "svg", "-o", "set"])
    assert "Élève 07" in Path("set/worksheet-07.svg").read_text("utf-8")
    problems = exercises.variants(30, seed=3)
    forms = [path.read_text("utf-8") for path in sorted(Path("set").glob("form-*.txt"))]
    full, chance, expected = len(problems[0].solution), random.Random(0), {}

    def submit(index, answers, score, flags=(), form=None):
        text = filled_in(form or forms[index], answers, names[index])
        save(text, Path("inbox", f"upload {index}"), list(FORMATS)[index % len(FORMATS)])
        expected[names[index]] = (str(score), list(flags))

    for index in range(8):
        submit(index, work(problems[index]), full)
    for index in range(8, 20):
        submit(index, with_slips(problems[index], 1 + index % 3, chance), full - 1 - index % 3)
    submit(20, dict(list(work(problems[20]).items())[:5]), 5)
    for index, kind in [(21, "1 in every box"), (22, "a guess on each edge, copied down")]:
        answers = LAZY[kind](problems[index], chance)
        submit(index, answers, lucky_boxes(problems[index], answers), ["no follow-through"])
    submit(23, {}, 0, ["no answers"])
    ones = dict.fromkeys(problems[0].values, 1)
    easier = exercises.from_expression(problems[0].expression, ones)
    for index, other, form, flag in [
        (24, easier, easier.form(), "changed problem"),
        (25, problems[0], forms[0], "changed problem"),
        (26, problems[1], forms[26], "other answers"),
    ]:
        submit(index, work(other), lucky_boxes(problems[index], work(other)), [flag], form)
    Path("inbox/form-28.docx").write_bytes(b"PK\x03\x04" + bytes(range(256)))
    expected |= {names[27]: ("", ["unreadable"])}
    expected |= dict.fromkeys(names[28:], ("", ["not handed in"]))

    main(["mark", "inbox", "--set", "set", "-o", "grades.csv"])
    found = {x["name"]: (x["score"], kinds(filter(None, x["flags"].split(" | ")))) for x in rows()}
    assert found == expected and len(rows()) == 30
    feedback = Path(rows()[8]["feedback"]).read_text("utf-8")
    assert f"Élève 09: {full - 3} of {full}" in feedback and "First slip" in feedback
    last = f"gradient a = {work(problems[20])['gradient a']:g}".replace("-", "−")
    assert last in Path(rows()[20]["feedback"]).read_text("utf-8")
    printed = capsys.readouterr().out
    assert "27 students" in printed and "sign" in printed and "Élève 29; Élève 30" in printed
    assert printed.count("\n") < 35


@pytest.mark.parametrize("class_set", ["set", None])
def test_a_copy_and_a_second_upload_are_flagged(class_set):
    for index, problem in enumerate(problems := give_out(5)):
        hand_in(f"{index}.txt", problem, f"Student {index}")
    hand_in("again.txt", problems[0], "STUDENT  0")
    hand_in("copy.txt", problems[1], "Student 9")
    twice = ["0.txt", "again.txt", "1.txt", "copy.txt"]
    assert flagged(class_set) == {file: ["handed in twice"] for file in twice}


def test_blank_forms_among_the_files_accuse_nobody():
    hand_in("a.txt", give_out(3)[0], "S")
    assert exercises.mark_class(".").rows[0].flags == []


def test_a_copy_under_ones_own_file_name_does_not_accuse_the_owner():
    first, _ = give_out(2)
    hand_in("form-01.txt", first, "Student 1")
    hand_in("form-02.txt", first, "Student 2")
    assert flagged() == {"form-02.txt": ["changed problem"]}


@pytest.mark.parametrize("class_set", ["set", None])
@pytest.mark.parametrize("forms", [1, 3])
def test_students_who_share_a_problem_may_share_right_answers_and_usual_slips(forms, class_set):
    problems = give_out(forms, expression="u = a*b; y = u*c")
    for index in range(9):
        problem = problems[index % forms]
        hand_in(f"{index}.txt", problem, f"S{index}", work(problem, "sign" * (index > 2), "y→u"))
    assert flagged(class_set) == {}


def test_the_same_unusual_wrong_answers_are_pointed_out():
    (problem,) = give_out(1, difficulty="hard")
    slips = dict.fromkeys(list(problem.solution)[-2:], lambda x: x + 17.5)
    for index in range(4):
        hand_in(
            f"{index}.txt", problem, f"S{index}", work(problem, slips=slips if index < 2 else {})
        )
    assert flagged() == {"0.txt": ["same wrong answers"], "1.txt": ["same wrong answers"]}


def test_slips_that_land_on_another_variant_are_only_slips():
    problems, chance = give_out(60, difficulty="easy"), random.Random(0)
    for index, problem in enumerate(problems):
        hand_in(f"{index}.txt", problem, f"S{index}", with_slips(problem, 2, chance))
    assert flagged() == {}


@pytest.mark.parametrize(
    ("old", "new", "flags"),
    [
        ("a*b", "a × b", []),
        ("c=2.0", "c = 2", []),
        ("no. 1", "mine", []),
        ("c=2.0", "c=1", ["changed problem"]),
        ("a*b", "a+b", ["changed problem"]),
        ("expression:", "#", ["no heading"]),
        ("name: S", "name:", ["no name"]),
    ],
)
def test_what_counts_as_a_changed_problem(old, new, flags):
    problem, _ = give_out(2, expression="u = a*b; y = u*c", values={"c": 2})
    text = filled_in(problem.form(), work(problem), "S")
    assert old in text
    Path("inbox/a.txt").write_text(text.replace(old, new), "utf-8")
    row, absent = exercises.mark_class("inbox", "set").rows
    assert (kinds(row.flags), row.form, absent.form) == (flags, "form-01", "form-02")


def test_a_problem_from_elsewhere_gets_no_score():
    give_out(2)
    hand_in("a.txt", exercises.from_expression("a + b"), "S")
    row = exercises.mark_class("inbox", "set").rows[0]
    assert row.report is None and kinds(row.flags) == ["changed problem"]


def test_deleting_the_forward_pass_does_not_shorten_the_problem():
    (problem,) = give_out(1, forward=True)
    lines = filled_in(problem.form(), work(problem), "S").splitlines()
    Path("inbox/a.txt").write_text("\n".join(x for x in lines if x[:6] != "value "), "utf-8")
    report = exercises.mark_class("inbox", "set").rows[0].report
    assert (report.out_of, len(report.unanswered)) == (len(problem.solution), 4)


def test_names_stay_text_and_each_gets_a_file_in_the_folder():
    names = ["=1+1", "+x", "-x", "@x", "a;=1", "007", "1-2", "../../up", "CON", "con", 'Z "Ë", 王']
    for index, problem in enumerate(give_out(len(names))):
        hand_in(f"={index}.txt", problem, names[index])
    exercises.mark_class("inbox", "set").save("grades.csv")
    safe = ["'=1+1", "'+x", "'-x", "'@x", "a;'=1", "'007", "'1-2", *names[7:]]
    assert sorted(row["name"] for row in rows()) == sorted(safe)
    files = {row["feedback"].casefold() for row in rows()}
    assert len(files) == len(list(Path("grades-feedback").iterdir())) == len(names)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_second_run_reads_none_of_our_files_and_keeps_what_it_replaces():
    first, second = give_out(2)
    hand_in("a.txt", first, "A")
    Path("inbox/.DS_Store").write_bytes(b"\0")
    command = ["mark", ".", "inbox/*.txt", "--set", "set", "-o", "grades.csv"]
    main(command)
    before = snapshot()
    main(command)
    assert snapshot() == before and [row["name"] for row in rows()] == ["A", ""]

    edited = Path("grades.csv").read_text("utf-8-sig").replace(",", ";").encode("utf-16")
    Path("grades.csv").write_bytes(edited)
    feedback = Path("grades-feedback/for-A-form-01.txt")
    feedback.write_bytes(comment := feedback.read_bytes() + b"Well done")
    hand_in("a.txt", first, "A B")
    hand_in("late.txt", second, "C")
    main(command)
    main(command)
    assert [row["name"] for row in rows()] == ["A B", "C"] and not feedback.exists()
    assert [path.read_bytes() for path in sorted(Path().glob("*earlier*/*"))] == [comment, edited]


@pytest.mark.parametrize("output", ["inbox/b.csv", "grades.xlsx", "absent/grades.csv"])
def test_a_bad_output_changes_nothing(output):
    (problem,) = give_out(1)
    hand_in("b.csv", problem, "B")
    before = snapshot()
    with pytest.raises(SystemExit):
        main(["mark", "inbox", "-o", output])
    assert snapshot() == before


def test_a_failed_save_leaves_the_earlier_marks(monkeypatch):
    (problem,) = give_out(1)
    hand_in("a.txt", problem, "A")
    exercises.mark_class("inbox").save("grades.csv")
    hand_in("b.txt", problem, "B")
    before, calls = snapshot(), iter(range(2))

    def full_disk(*_):
        if next(calls, None) is None:
            raise OSError("disk full")

    monkeypatch.setattr("shutil.copymode", full_disk)
    with pytest.raises(OSError, match="disk full"):
        exercises.mark_class("inbox").save("grades.csv")
    assert {k: v for k, v in snapshot().items() if "earlier" not in str(k)} == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["inbox"], "no filled-in forms"), (["set", "--set", "inbox"], "not a class set")],
)
def test_the_wrong_folder(words, cause, capsys):
    give_out(1)
    with pytest.raises(SystemExit):
        main(["mark", *words, "-o", "grades.csv"])
    assert cause in capsys.readouterr().err and not Path("grades.csv").exists()


def test_a_set_and_a_form_of_the_first_release():
    shutil.copy(RELEASED / "form_slip.txt", "inbox")
    shutil.copytree(RELEASED / "class_set", "set")
    (row,) = exercises.mark_class("inbox", "set").rows
    assert (row.name, row.report.score, row.report.out_of, row.flags) == ("Student 1", 10, 11, [])


@pytest.mark.parametrize(("names", "cause"), [(["A B", "b, a"], "twice"), ("AB", "is a list")])
def test_names_that_could_not_be_told_apart(names, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        exercises.write_class_set("set", names=names)


def test_a_class_list_with_other_columns_is_refused(capsys):
    Path("class.csv").write_text("name,id\nStudent 1,17\n", "utf-8")
    with pytest.raises(SystemExit):
        main(["worksheet", "--names", "class.csv"])
    assert "only the column of names" in capsys.readouterr().err
