"""Each notebook runs untouched. Then, in the same kernel, its exercises are answered."""

import re
import tomllib
from pathlib import Path

import pytest

from chainrule import course

pytestmark = pytest.mark.course

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
ATTEMPTS = tomllib.loads(Path(__file__).with_name("attempts.toml").read_text(encoding="utf-8"))
CHECK = re.compile(r'^course\.check\("([\d.]+)".*\)\Z', re.M)

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    import nbformat

    return nbformat.read(path, as_version=4)


def exercises_in(notebook):
    """The cell of each exercise, by its number."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return {found[1]: cell for cell in code if (found := CHECK.search(cell.source))}


def answers_to(exercise):
    """The solution's code and each other attempt, with what the check should say to it."""
    blocks = re.findall(r"^```python\n(.*?)^```", course.solution(exercise).markdown, re.M | re.S)
    yield "".join(blocks), "✓"
    for old, new, words in ATTEMPTS[exercise]:
        # Blocks before the changed one are experiments, which need not run again.
        start = max(place for place, block in enumerate(blocks) if old in block)
        yield "".join(blocks[start:]).replace(old, new) if old else f"{new}\n", words


def verdict(cell):
    (result,) = [output for output in cell.outputs if output.output_type == "execute_result"]
    return result.data["text/plain"]


@each_notebook
def test_blanks_solutions_and_wrong_answers(path, tmp_path, monkeypatch):
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell

    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.chdir(tmp_path)  # The notebook needs no file beside it.
    notebook = read(path)
    exercises = exercises_in(notebook)
    attempts = [
        (new_code_cell(code + CHECK.search(cell.source)[0]), words)
        for exercise, cell in exercises.items()
        for code, words in answers_to(exercise)
    ]
    notebook.cells += [cell for cell, _ in attempts]
    NotebookClient(notebook, timeout=300).execute()

    assert {verdict(cell)[0] for cell in exercises.values()} == {"○"}
    surprises = [
        f"{cell.source}\nshould say {words!r}, and says: {verdict(cell)}"
        for cell, words in attempts
        if words not in verdict(cell) or verdict(cell)[0] != ("✓" if words == "✓" else "✗")
    ]
    assert not surprises, "\n\n".join(surprises)


@each_notebook
def test_every_exercise_has_a_cell_and_a_wrong_attempt(path):
    notebook = read(path)
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    headings = re.findall(r"^### Exercise ([\d.]+):", text, re.M)
    assert len(headings) >= 4
    assert headings == list(exercises_in(notebook))
    assert headings == [name for name in ATTEMPTS if name.startswith(f"{int(path.name[:2])}.")]
    assert all({words for *_, words in ATTEMPTS[name]} - {"✓"} for name in headings)


@each_notebook
def test_the_stored_outputs_can_be_read_without_a_kernel(path):
    notebook = read(path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert "text/html" in kinds
    assert not [kind for kind in kinds if "widget" in kind], 'it would say "model not found"'
    assert not [out for out in outputs if out.output_type == "error" or out.get("name") == "stderr"]
    assert {verdict(cell)[0] for cell in exercises_in(notebook).values()} == {"○"}
    assert path.stat().st_size < 1_000_000
