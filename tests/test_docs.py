"""Every example in the manual and the docstrings runs."""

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
