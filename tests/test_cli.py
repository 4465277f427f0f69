import re
import subprocess
import sys
from pathlib import Path

import pytest

from chainrule import __version__
from chainrule.cli import main

COURSE = Path(__file__).parents[1] / "notebooks"
NEURON = ["explain", "tanh(w*x + b)", "w=-0.5", "x=2", "b=1.5"]


def test_the_readme_command(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "chainrule", *NEURON, "-o", "neuron.svg"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "∂y/∂w = 1.573" in done.stdout and not done.stderr
    assert "1 − y²" in (tmp_path / "neuron.svg").read_text(encoding="utf-8")


def test_a_leading_minus_stray_spaces_and_values_after_an_option(tmp_path, capsys):
    main(["explain", "-x^2*w", "x", "=", "-3", "-o", str(tmp_path / "a.dot"), "w=1", "q=0"])
    printed = capsys.readouterr()
    assert "∂y/∂x = 6" in printed.out and "does not use q" in printed.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (NEURON[:-1], "no value for b"),
        (["explain", "foo(x)", "x=1"], "unknown function foo"),
        (["explain", "2x", "x=1"], "2*x"),
        ([*NEURON, "-o", "a.docx"], ".docx"),
        ([*NEURON, "-o", "absent/a.svg"], "absent"),
        ([*NEURON, "--colour"], "--colour"),
        (["mark", "forms/*.txt"], "*.txt"),
        ([], "COMMAND"),
    ],
)
def test_a_mistake_gets_one_line(words, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        main(words)
    printed = capsys.readouterr()
    assert stopped.value.code == 2 and cause in printed.err and printed.err.count("\n") == 1
    assert not printed.out and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("flag", "text"), [("--help", "explain"), ("--version", __version__)])
def test_help_and_version(flag, text, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([flag])
    assert stopped.value.code == 0 and text in capsys.readouterr().out


def test_heavy_libraries_load_on_first_use():
    heavy = {"graphviz", "matplotlib", "scipy", "numba", "hypothesis", "tqdm"}
    program = "import sys, chainrule.nn, chainrule.viz, chainrule.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "chainrule.viz" in loaded and not heavy.intersection(loaded)


def test_copying_the_course_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "my course"
    main(["notebooks", str(folder)])
    first, second, *_ = copies = sorted(folder.iterdir())
    assert [copy.name for copy in copies] == sorted(path.name for path in COURSE.glob("*.ipynb"))
    first.write_text("my answers", encoding="utf-8")
    second.unlink()
    main(["notebooks", str(folder)])
    assert first.read_text(encoding="utf-8") == "my answers"
    assert second.read_bytes() == (COURSE / second.name).read_bytes()
    assert f"Kept your {first}" in capsys.readouterr().out


def test_a_class_set_is_written_once_and_marked(tmp_path, capsys):
    words = ["worksheet", "y = w*x", "x=3", "--count", "2", "-o", str(tmp_path)]
    main(words)
    assert (tmp_path / "keys.pdf").read_bytes().startswith(b"%PDF")
    form = tmp_path / "form-01.txt"
    filled = form.read_text(encoding="utf-8").replace("gradient w =", "gradient w = 3")
    form.write_text(filled, encoding="utf-8")
    with pytest.raises(SystemExit):
        main(words)
    with pytest.raises(SystemExit):
        main(["mark", str(tmp_path / "absent.txt"), str(form)])
    printed = capsys.readouterr()
    assert "✓ gradient w" in printed.out and "absent.txt" in printed.err


@pytest.mark.parametrize(
    ("pattern", "marked"),
    [
        ("week [1]/*.txt", "12"),
        ("week [1]/form-0?.txt", "12"),
        ("week [1]/form-02.txt", "2"),
        ("*/form-0[13].txt", "1"),
        ("**/form-*.txt", "12"),
    ],
)
def test_mark_expands_wildcards(pattern, marked, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["worksheet", "w*x", "--count", "2", "--format", "svg", "-o", "week [1]"])
    main(["mark", pattern])
    assert "".join(re.findall(r"form-0(\d)\.txt", capsys.readouterr().out)) == marked
