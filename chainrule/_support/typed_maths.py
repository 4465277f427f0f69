"""Mathematics as people type it, or paste it from a slide."""

import re
import unicodedata
from collections.abc import Iterator

MAX_LENGTH = 2000

SIGNS = str.maketrans(
    dict.fromkeys("×·⋅∙•∗", "*")
    | dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("[{", "(")
    | dict.fromkeys("]}", ")")
    | {"≤": "<=", "≥": ">=", "\u2062": "*"}
)

NAME = r"[^\W\d]\w*"
NUMBER = r"(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"

#: These come along with text that is pasted from slides, documents and mail.
INVISIBLE = re.compile(
    "[\x1a\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2061\u2066-\u2069\ufeff]"
)
SUPERSCRIPTS, FRACTIONS = "⁰¹²³⁴-⁹⁺⁻ⁿˣ", "¼-¾⅐-⅞"
#: 0·75 is a decimal in some countries, and a product in others. 4·10⁻⁵ has one reading.
RAISED_DOT = re.compile(rf"(?<![\w.,^])(\d+)[·⋅∙•](\d+)(?![\d.{SUPERSCRIPTS}]|\s*(?:\^|\*\*))")
TYPED_NAME = rf"(?!\d)[^\W{SUPERSCRIPTS}{FRACTIONS}]+"
TYPED_OPERAND = rf"{NUMBER}|[{FRACTIONS}]|{TYPED_NAME}|\|[^|]+\|"
TYPED_TOKEN = re.compile(rf"(?P<operand>{TYPED_OPERAND})|(?P<power>[{SUPERSCRIPTS}]+)|\*\*|\S")


def plain(text: str) -> str:
    """Typeset mathematics in keyboard characters: 2·x² − 𝑦 becomes 2*x^(2) - y."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the text has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    text = INVISIBLE.sub("", text)
    if mixed := re.search(rf"\d[{FRACTIONS}]", text):
        raise ValueError(f"write {mixed[0]} as a decimal")
    if dot := RAISED_DOT.search(text):
        readings = dot.expand(r"\1.\2 or \1*\2")
        raise ValueError(f"{dot[0]} could be {readings}; write the one that you mean")
    text = re.sub(f"[{SUPERSCRIPTS}]+", r"^(\g<0>)", text)
    text = re.sub(f"[{FRACTIONS}]", r"(\g<0>)", text)
    return unicodedata.normalize("NFKC", text).translate(SIGNS)


def operand_spans(typed: str) -> Iterator[tuple[int, int]]:
    """Where each operand starts and ends, with its brackets, arguments and power."""
    opened: list[int] = []
    start = end = None
    attached = False  # Whether the last sign, such as ^ or √, binds the next operand to it.
    for token in TYPED_TOKEN.finditer(typed):
        sign = token[0].translate(SIGNS)
        called = sign == "(" and start is not None and re.fullmatch(TYPED_NAME, typed[start:end])
        if token["power"] or sign in ("^", "**"):
            end, attached = token.end(), not token["power"]
            continue
        if not (attached or called or start is None or end is None):
            yield start, end
            start = None
        if sign == ")":
            start, end = opened.pop() if opened else None, token.end()
        elif sign == "(":
            opened.append(token.start() if start is None else start)
            start = None
        elif token["operand"] or sign == "√":
            start, end = token.start() if start is None else start, token.end()
        attached = sign == "√" or (attached and sign == "-")
    if start is not None and end is not None:
        yield start, end
