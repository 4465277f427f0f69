"""An answer form as it comes back: typed in an editor, or saved by a spreadsheet."""

import csv
import os
import re
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from .._support.typed_maths import INVISIBLE, MAX_LENGTH

LONGEST_TEXT, MOST_LINES, LONGEST_LINE = 1_000_000, 5_000, 100_000
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

#: The lines of a form that are not answers.
HEADINGS = ("title", "expression", "values", "name")
#: What a table may call its columns.
LABEL_COLUMN = re.compile(r"questions?|labels?|quantity|box", re.IGNORECASE)
ANSWER_COLUMN = re.compile(r"(my |your |final )?(answer|result)s?", re.IGNORECASE)

DELIMITERS = "\t;,|"
EQUALS = re.compile(r"=(?!>)|[:≈＝：]")
#: A label runs up to its = sign or to the end of its cell. It may have commas, as w₁,₁₂ does.
LABEL = re.compile(r"(?:\([^()=]*\)|\[[^][=]*\]|=>|,(?=[₀-₉])|[^=:≈＝：,;\t|])*+")
QUOTED = re.compile(r'"(?:[^"]|"")*+" *')
#: A bullet, a number in a list, or the mark of a quoted mail.
BULLET = re.compile(r"^(?:[-*•>]+|\d+[.)]) +")
#: 1/4 becomes a date and -a becomes #NAME? in a spreadsheet, so these are not comments.
COMMENT = re.compile(r"(?:^|\s)#(?!\d|#|[A-Z/0]+[?!]|N/A).*|^[\s,;\"]*(?:#|```|sep=).*")


class Entry(NamedTuple):
    """A line that may hold an answer."""

    number: int
    line: str
    label: str
    #: What follows the label. Only a row of a table has more than one cell.
    cells: list[str]
    delimiter: str = ""


@dataclass
class Form:
    headings: dict[str, str] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a small file."""
    import chardet

    path = Path(path).expanduser()
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file that can be read")
    with path.open("rb") as file:
        data = file.read(LONGEST_TEXT + 1)
    if len(data) > LONGEST_TEXT:
        raise ValueError(f"it is larger than the limit of {LONGEST_TEXT:,} bytes")
    encoding = chardet.detect(data, include_encodings=ENCODINGS)["encoding"]
    if encoding is None or data.startswith(b"{\\rtf"):
        raise ValueError("it is not plain text; save it as .txt or .csv")
    return data.decode(encoding)


def read_form(text: str) -> Form:
    """Split each line into its label and the rest. Which labels exist is up to the problem."""
    lines = _lines(text)
    own = {line: _row_delimiter(line) for line in lines.values()}
    form, shared = Form(), _shared_delimiter(own)
    columns, width = tuple[int, ...](), 0
    for number, line in lines.items():
        delimiter = own[line] or shared
        cells = _cells(line, delimiter) if delimiter else [line]
        if delimiter and (named := _columns(cells)):
            columns, width = named, len(cells)
            continue
        if columns and delimiter and len(cells) > columns[0]:
            # Other columns, such as the marks, are not answers. Cells past the last one may be.
            cells = [cells[i] for i in columns if i < len(cells)] + cells[width:]
        label, cells = _label_and_rest(cells)
        if label.lower() in HEADINGS:
            _add_heading(form, label.lower(), cells, delimiter)
        elif label and not label.startswith("#"):
            form.entries.append(Entry(number, line, label, cells, delimiter))
        elif not label and any(cells):
            form.entries.append(Entry(number, line, "", cells, delimiter))
    return form


def _lines(text: str) -> dict[int, str]:
    """The lines that say something, by their numbers."""
    if len(text) > LONGEST_TEXT:
        raise ValueError(
            f"the answers have {len(text):,} characters; the limit is {LONGEST_TEXT:,}"
        )
    lines = {}
    for number, line in enumerate(INVISIBLE.sub("", text).splitlines(), 1):
        if len(line) > LONGEST_LINE:
            raise ValueError(f"line {number} is over the limit of {LONGEST_LINE:,} characters")
        line = BULLET.sub("", COMMENT.sub("", line.replace("\xa0", " ")).strip(" "))
        if line.strip(DELIMITERS + ' "-:'):
            lines[number] = line
    if len(lines) > MOST_LINES:
        raise ValueError(f"the answers have {len(lines):,} lines; the limit is {MOST_LINES:,}")
    return lines


def _row_delimiter(line: str) -> str:
    """The delimiter, if this line is a row of a table whatever the other lines are."""
    first = QUOTED.match(line) or LABEL.match(line)
    following = line[first.end() : first.end() + 1] if first else ""
    if following and following in DELIMITERS:
        return following
    return "," if line.startswith('"') and not following else ""


def _shared_delimiter(lines: dict[str, str]) -> str:
    """The delimiter of a table that is made of the form's own lines, such as `gradient a =,5`."""
    for delimiter in "\t;,":
        beside = re.compile(f"[=:] *{delimiter}|{delimiter}$")
        count = sum(
            lines[x] == delimiter or bool(beside.search(x)) for x in lines if delimiter in x
        )
        if count > max(len(lines) / 2, 1):
            return delimiter
    return ""


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _columns(cells: list[str]) -> tuple[int, ...]:
    """For the header of a table, the positions of the labels and of the answers."""
    labels, answers = (
        [i for i, cell in enumerate(cells) if pattern.fullmatch(cell)]
        for pattern in (LABEL_COLUMN, ANSWER_COLUMN)
    )
    return (labels[0], answers[-1]) if labels and answers else ()


def _label_and_rest(cells: list[str]) -> tuple[str, list[str]]:
    # Skip an empty first column, or one that numbers the rows.
    cells = list(dropwhile(lambda cell: not cell or cell.isdigit(), cells)) or cells[-1:]
    label, *rest = EQUALS.split(cells[0], maxsplit=1)
    return label.strip(" \t\"'*"), [cell.strip() for cell in (*rest, *cells[1:]) if cell.strip()]


def _add_heading(form: Form, heading: str, cells: list[str], delimiter: str) -> None:
    """Put together what a spreadsheet has split into cells."""
    text = ", ".join(cells) if heading in ("title", "name") else delimiter.join(cells)
    if heading == "expression":
        text = ""
        for cell in cells[:MAX_LENGTH]:  # With more, it is too long to parse in any case.
            text += ("," if text.count("(") > text.count(")") else ";") * bool(text) + cell
    earlier = form.headings.get(heading)
    if earlier and text and earlier != text and heading in ("expression", "values"):
        raise ValueError(f"it states two problems: there is a second '{heading}:' line")
    form.headings[heading] = earlier or text.strip(" \t,;")
