"""A filled-in form, as editors and spreadsheets save it."""

import csv
import io
import re


def _table(rows, delimiter=",", **options):
    file, width = io.StringIO(), max(map(len, rows))
    padded = (row + [""] * (width - len(row)) for row in rows)
    csv.writer(file, delimiter=delimiter, **options).writerows(padded)
    return file.getvalue()


def _split(text, pattern):
    return [
        [line] if line.startswith("#") else re.split(pattern, line, maxsplit=1)
        for line in text.splitlines()
    ]


def _two_columns(text):
    return _split(text, r": ?| = ")


def _beside(text):
    """The form's lines in the first column, and the answers in the second."""
    return [[x] if ":" in x or not x else _split(x, r"(?<= =) ")[0] for x in text.splitlines()]


def _each_answer(text, change):
    return re.sub(
        r"(?m)^((?:local|down|grad|value )[^=]*= )(.+)", lambda m: m[1] + change(m[2]), text
    )


def _with_commas(text):
    return _each_answer(text, lambda x: x.replace(".", ","))


def _with_working(text):
    return _table(_two_columns(_each_answer(text, lambda x: f"1*{x} = {x}")))


def _with_header(text):
    rows = [["7", *row[:1], "1", *row[1:]] for row in _split(text, " = ")[6:]]
    return "\n".join(
        [*text.splitlines()[:4], _table([["Week", "Question", "Marks", "Answer"], *rows])]
    )


def _chatty(text):
    text = _each_answer(text, lambda x: f"\u200e{x.replace('-', '−')} (I think)")
    return f"Sorry this is late\n{text}\nThanks, and see you: Monday\n"


def _split_on_opening(text, delimiter):
    """A spreadsheet also splits the heading and the comment at their commas and semicolons."""
    return _table([re.split("[,;]", line) for line in text.splitlines()], delimiter)


#: Each way to save: the suffix, the encoding, and what becomes of the text.
FORMATS = {
    "plain": (".txt", "utf-8", str),
    "Notepad": (".txt", "utf-8-sig", lambda text: text.replace("\n", "\r\n")),
    "old Notepad": (".txt", "cp1252", lambda text: _each_answer(text, "1 × {0} = {0}".format)),
    "PowerShell": (".txt", "utf-16", lambda text: text.replace("->", "→")),
    "UTF-16, no mark": (".txt", "utf-16-le", str),
    "decimal commas": (".txt", "utf-8", _with_commas),
    "chatty": (".txt", "utf-8", _chatty),
    "one column": (".csv", "cp1252", lambda text: _table([[x] for x in text.splitlines()])),
    "answers beside": (".csv", "utf-8-sig", lambda text: _table(_beside(text))),
    "two columns": (".csv", "utf-8", lambda text: _table(_two_columns(text))),
    "all quoted": (".csv", "utf-8", lambda x: _table(_two_columns(x), quoting=csv.QUOTE_ALL)),
    "with working": (".csv", "utf-8", _with_working),
    "with a header": (".csv", "utf-8", _with_header),
    "semicolons": (".csv", "cp1252", lambda text: _table(_beside(_with_commas(text)), ";")),
    "Unicode text": (".txt", "utf-16", lambda text: _table(_beside(text), "\t")),
    "split, commas": (".csv", "utf-8", lambda text: _split_on_opening(text, ",")),
    "split, semicolons": (".csv", "utf-8", lambda text: _split_on_opening(text, ";")),
}


def save(text, path, format):
    suffix, encoding, change = FORMATS[format]
    path = path.with_suffix(suffix)
    path.write_bytes(change(text).encode(encoding))
    return path
