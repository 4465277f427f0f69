"""A worksheet for everyone in a class, with keys; and reading such a set back."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

from .._support.atomic_files import write
from .forms import read_form, read_text
from .generator import variants
from .problem import Problem, problem_of
from .sheets import Look, Sheet, as_pdf

FORM_NUMBER = re.compile(r"(?<![a-z])form-\d{2,4}(?!\d)", re.IGNORECASE)
PRINTED = re.compile(r"(worksheet|key)(s|-\d+)\.(pdf|svg)")
FORMATS: dict[str, Callable[[Sheet], bytes]] = {
    "pdf": lambda sheet: as_pdf([sheet]),
    "svg": lambda sheet: sheet.svg.encode("utf-8"),
}


def write_class_set(
    folder: str | os.PathLike[str],
    count: int | None = None,
    *,
    names: Sequence[str] = (),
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
    left behind. With `names`, each student has a variant with their name on it; without them,
    `count` is 30 by default. The other arguments are those of `variants` and `Problem.worksheet`.
    """
    _check_names(names, count)
    count = (len(names) or 30) if count is None else count
    if format not in FORMATS:
        raise ValueError(f"format is one of {', '.join(FORMATS)}; got {format!r}")
    problems = variants(
        count, difficulty=difficulty, seed=seed, expression=expression, values=values,
        forward=forward,
    )  # fmt: skip
    names = [*names, *[""] * (count - len(names))]  # Any more than the names are spare.
    sheets = {
        "worksheet": [problem.worksheet(paper, **look) for problem in problems],
        "key": [problem.key(paper, **look) for problem in problems],
    }
    for pages in sheets.values():
        for page, name in zip(pages, names, strict=True):
            page.name = name
    folder = Path(folder).expanduser()
    makers: dict[Path, Callable[[], bytes]] = {}
    numbers = [str(number).zfill(max(len(str(count)), 2)) for number in range(1, count + 1)]
    for kind, pages in sheets.items():
        if separate or format != "pdf":
            for number, page in zip(numbers, pages, strict=True):
                makers[folder / f"{kind}-{number}.{format}"] = partial(FORMATS[format], page)
        else:
            makers[folder / f"{kind}s.pdf"] = partial(as_pdf, pages)
    for number, problem, name in zip(numbers, problems, names, strict=True):
        path = folder / f"{as_file_name(f'form {number} {name}')}.txt"
        makers[path] = partial(problem.form(name).encode, "utf-8")

    # Two sets in one folder could not be told apart when they are marked.
    if taken := [path for path in makers if os.path.lexists(path)] + _forms_in(folder):
        raise FileExistsError(
            f"{taken[0]} exists already, so nothing was written; use a new folder"
        )
    if folder.is_file():
        raise FileExistsError(f"{folder} is a file; give a folder to write into")
    contents = {path: make() for path, make in makers.items()}
    folder.mkdir(parents=True, exist_ok=True)
    write(list(contents), contents.values())
    return list(contents)


def _words(text: str) -> list[str]:
    """Runs of letters and digits, with the accents and vowel signs that belong to them."""
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()


def comparable(name: str) -> str:
    """The same for "Zoë Lee" and "LEE, Zoe"."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return " ".join(sorted(_words(unaccented.casefold())))


def as_file_name(text: str) -> str:
    """Only letters, digits and hyphens, which every system allows."""
    return "-".join(_words(text[:50]))


def read_names(path: str | os.PathLike[str]) -> list[str]:
    """A class list, with one name on each line. It may be one column saved by a spreadsheet."""
    try:
        lines = [line.strip(" \t,;") for line in read_text(path).splitlines()]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    columns = "[\t;,]" if Path(path).suffix.lower() == ".csv" else "[\t;]"
    for number, line in enumerate(lines, 1):
        if re.search(columns, re.sub('"[^"]*"', "", line)):
            raise ValueError(f"{path}, line {number}: keep only the column of names")
    names = [name for line in lines if (name := " ".join(line.strip('"').split()))]
    if names and re.fullmatch(r"(full |student )?names?|students?", names[0], re.IGNORECASE):
        del names[0]
    if not names:
        raise ValueError(f"{path} holds no names; write one on each line")
    return names


def _check_names(names: Sequence[str], count: int | None) -> None:
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"names is a list with a text for each student; got {names!r:.60}")
    if names and count is not None and count < len(names):
        raise ValueError(f"there are {len(names)} names, and count is only {count}; leave it out")
    uses = Counter(map(comparable, names))
    if twice := [name for name in names if uses[comparable(name)] > 1]:
        raise ValueError(f"{twice[0]!r} is in the names twice; add an initial or a student number")


def _forms_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("form-*.txt") if FORM_NUMBER.match(path.name))


def is_printed_sheet(file: Path) -> bool:
    """Whether it is a worksheet or a key that lies in its class set. A student has no keys."""
    key = file.name.replace("worksheet", "key")
    return bool(PRINTED.fullmatch(file.name)) and file.with_name(key).exists()


class Issued(NamedTuple):
    """A form as it was given out."""

    label: str
    name: str
    problem: Problem


class ClassSet:
    """The blank forms in a set's folder are the record of what each student was given."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.forms: list[Issued] = []
        self._blank: set[Path] = set()
        for path in _forms_in(Path(folder).expanduser()):
            try:
                form = read_form(read_text(path))
                problem = problem_of(form)
            except ValueError as error:
                raise ValueError(f"{path}, in the class set: {error}") from None
            name = ""
            if not any(entry.cells for entry in form.entries):
                self._blank.add(path.resolve())
                name = form.headings.get("name", "")
            self.forms.append(Issued("-".join(path.stem.split("-")[:2]), name, problem))
        if not self.forms:
            raise FileNotFoundError(
                f"{folder} is not a class set; give the folder that holds the blank form-01.txt"
            )
        self.untouched = len(self._blank) == len(self.forms)
        self.by_problem = {form.problem._statement: form for form in self.forms}
        self._names = {comparable(form.name): form for form in self.forms if comparable(form.name)}
        self._titles = {tuple(_words(form.problem.title)): form for form in self.forms}
        self._labels = {form.label: form for form in self.forms}

    def is_blank_original(self, file: Path) -> bool:
        return Path(os.path.realpath(file)) in self._blank

    def by_name(self, name: str) -> Issued | None:
        return self._names.get(comparable(name))

    def by_title(self, title: str) -> Issued | None:
        return self._titles.get(tuple(_words(title)))

    def by_file(self, file: Path) -> Issued | None:
        number = FORM_NUMBER.search(file.name)
        return self._labels.get(number[0].lower()) if number else None
