"""Compiling saved .tex files as a user would, for the tests of drawings and of derivations."""

import shutil
import subprocess

import pytest

#: Each would run a command, or end a group or a line, if it were copied as it is.
AWKWARD_LABELS = [
    r"\typeout{RAN}", "a}b{", "$x$", "50%", "#1", "w_1_2", "a^b^c", "~", "a&b", "\\", r"\\[1pt]",
    "^^5cundefined", "[h]", "*", "a--b", '"q"', "<|>", "!`", r"\end{aligned}", "x²³₁₂ᵀ²", "²", "₁",
    "θ₁", "Δλ", "größe", "Nguyễn", "(", ")", "√", "^", " ", "a\nb", "1e5", "∇", "x′′", "é²",
]  # fmt: skip


def compiled(folder, files, document_class="article", packages="tikz,amssymb"):
    """The text of the PDF that pdflatex makes from these files, each on a page of its own."""
    for program in ("pdflatex", "pdftotext"):
        shutil.which(program) or pytest.skip(f"needs {program} on PATH")
    page = r"\input{%s}\clearpage"
    if document_class == "beamer":
        page = r"\begin{frame}[allowframebreaks]{Title}\input{%s}\end{frame}"
    lines = [
        rf"\documentclass{{{document_class}}}\usepackage{{{packages}}}\begin{{document}}",
        *(page % file.name for file in files),
        r"\end{document}",
    ]
    (folder / "main.tex").write_text("\n".join(lines), encoding="ascii")
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    run = subprocess.run(["pdflatex", *options, "main.tex"], cwd=folder, capture_output=True)
    log = (folder / "main.log").read_text(encoding="latin-1")
    assert run.returncode == 0, log[-1500:]
    assert "RAN" not in log.split() and "Missing character" not in log
    assert "Overfull" not in log, log[log.index("Overfull") :][:500]
    text = subprocess.check_output(["pdftotext", "-layout", "main.pdf", "-"], cwd=folder)
    return "".join(text.decode("utf-8").split())
