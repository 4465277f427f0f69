"""Fairness and speed of marking: `python benchmarks/marking.py [fairness] [speed]`.

The students are simulated, with derivatives that are written out apart from the op table.
"""

import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import duration, main, row, table

sys.path.append(str(Path(__file__).parents[1]))
from chainrule import exercises
from tests.exercises.student import LAZY, filled_in, lucky_boxes, typed, with_slips, work

LEVELS = ("easy", "medium", "hard")
FORMS = 1000


def fairness(count=600):
    problems = [exercises.generate(LEVELS[seed % 3], seed) for seed in range(count)]
    boxes, chance = sum(len(problem.solution) for problem in problems), random.Random(0)
    table("Sheet", "Earned", "Lucky boxes", "Sheets that earn more than those")
    for title, fill in LAZY.items():
        sheets = [(problem, fill(problem, chance)) for problem in problems]
        earned = [problem.mark(typed(answers)).score for problem, answers in sheets]
        lucky = [lucky_boxes(*sheet) for sheet in sheets]
        more = sum(a > b for a, b in zip(earned, lucky, strict=True))
        row(title, f"{sum(earned) / boxes:.1%}", f"{sum(lucky) / boxes:.1%}", f"{more} of {count}")
    table("Slips", "Lose just that many marks", "Lose fewer", "Lose more")
    for slips in range(1, 6):
        reports = [problem.mark(typed(with_slips(problem, slips, chance))) for problem in problems]
        lost = [report.out_of - report.score for report in reports]
        fewer, more = sum(x < slips for x in lost), sum(x > slips for x in lost)
        row(slips, f"{lost.count(slips)} of {count}", fewer, more)


def time_class(difficulty):
    """The whole command, with a different problem for each student, and feedback for each."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        given, inbox = Path(scratch, "set"), Path(scratch, "inbox")
        given.mkdir(), inbox.mkdir()
        for number, problem in enumerate(exercises.variants(FORMS, difficulty=difficulty), 1):
            if number % 10:
                answers = with_slips(problem, number % 4, chance) if number % 4 else work(problem)
            else:
                answers = chance.choice(list(LAZY.values()))(problem, chance)
            (given / f"form-{number:04}.txt").write_text(problem.form(), "utf-8")
            text = filled_in(problem.form(), answers, f"Student {number:04} é")
            encoding = chance.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
            (inbox / f"{number}.txt").write_text(text, encoding)
        grades = Path(scratch, "grades.csv")
        command = [sys.executable, "-m", "chainrule", "mark", inbox, "--set", given, "-o", grades]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        with grades.open(encoding="utf-8-sig", newline="") as file:
            assert sum(bool(line["score"]) for line in csv.DictReader(file)) == FORMS
        assert len(list(Path(scratch, "grades-feedback").iterdir())) == FORMS
    return seconds


def speed():
    table(f"{FORMS:,} forms", "chainrule mark")
    for difficulty in ("medium", "hard"):
        row(difficulty, duration(time_class(difficulty)))


if __name__ == "__main__":
    main({"fairness": fairness, "speed": speed}, __doc__)
