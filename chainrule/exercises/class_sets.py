"""A worksheet for everyone in a class, with keys."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Unpack

from .._support.atomic_files import write
from .generator import variants
from .sheets import Look, Sheet, as_pdf

FORMATS: dict[str, Callable[[Sheet], bytes]] = {
    "pdf": lambda sheet: as_pdf([sheet]),
    "svg": lambda sheet: sheet.svg.encode("utf-8"),
}


def write_class_set(
    folder: str | os.PathLike[str],
    count: int = 30,
    *,
    difficulty: str = "medium",
    seed: int = 0,
    expression: str | None = None,
    values: Mapping[str, float] | None = None,
    forward: bool = False,
    format: str = "pdf",
    paper: str = "a4",
    separate: bool = False,
    **look: Unpack[Look],
) -> list[Path]:
    """Write `count` variants of one problem into `folder`, and return the paths.

    Each has a page of worksheets.pdf, a page of keys.pdf, and a form for typed answers. With
    `separate`, or as SVG, each page is a file. No file is overwritten, and after an error none is
    left behind. The other arguments are those of `variants` and of `Problem.worksheet`.
    """
    if format not in FORMATS:
        raise ValueError(f"format is one of {', '.join(FORMATS)}; got {format!r}")
    problems = variants(
        count, difficulty=difficulty, seed=seed, expression=expression, values=values,
        forward=forward,
    )  # fmt: skip
    sheets = {
        "worksheet": [problem.worksheet(paper, **look) for problem in problems],
        "key": [problem.key(paper, **look) for problem in problems],
    }
    folder = Path(folder).expanduser()
    makers: dict[Path, Callable[[], bytes]] = {}
    numbers = [str(number).zfill(max(len(str(count)), 2)) for number in range(1, count + 1)]
    for kind, pages in sheets.items():
        if separate or format != "pdf":
            for number, page in zip(numbers, pages, strict=True):
                makers[folder / f"{kind}-{number}.{format}"] = partial(FORMATS[format], page)
        else:
            makers[folder / f"{kind}s.pdf"] = partial(as_pdf, pages)
    for number, problem in zip(numbers, problems, strict=True):
        makers[folder / f"form-{number}.txt"] = partial(problem.form().encode, "utf-8")

    if taken := [path for path in makers if os.path.lexists(path)]:
        raise FileExistsError(
            f"{taken[0]} exists already, so nothing was written; use a new folder"
        )
    if folder.is_file():
        raise FileExistsError(f"{folder} is a file; give a folder to write into")
    contents = {path: make() for path, make in makers.items()}
    folder.mkdir(parents=True, exist_ok=True)
    write(list(contents), contents.values())
    return list(contents)
