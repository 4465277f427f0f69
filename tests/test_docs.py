"""Every example in the manual and the docstrings runs, and so does every notebook."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import chainrule

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):

    monkeypatch.chdir(tmp_path)


@pytest.mark.course
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page(page):
    names = {"__name__": "__main__"}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), names)


def test_the_examples_in_docstrings():
    names = {"cr": chainrule, "nn": chainrule.nn, "viz": chainrule.viz, "np": np}
    found = [module.name for module in pkgutil.walk_packages(chainrule.__path__, "chainrule.")]
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs=names)
        for name in ["chainrule", *found]
        if not name.endswith("__main__")
    ]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


@pytest.mark.course
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook(path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert any(cell.outputs for cell in code), "outputs are kept, for readers who do not run it"
    assert path.stat().st_size < 1_000_000
    client = NotebookClient(notebook, timeout=300)
    # Do not play the browser for sliders: the replies can stall the kernel, and hide their errors.
    client.widget_registry.clear()
    client.execute()
    assert not [out.evalue for cell in code for out in cell.outputs if out.output_type == "error"]
