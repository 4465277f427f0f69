"""Text and formulas as LaTeX that plain pdflatex sets, with only amsmath and amssymb.

No character is copied unless it is known to be harmless, so no label can run a command. The
result is ASCII, and does not depend on the document's input or font encoding.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence

from .notation import JOINERS, without_marks

# fmt: off
#: Characters that are set in math mode.
MATH = {
    "−": "-", "+": "+", "=": "=", "<": "<", ">": ">", "|": "|", "*": r"\ast", "∗": r"\ast",
    "\\": r"\backslash", "{": r"\{", "}": r"\}", "$": r"\$", "·": r"\cdot", "×": r"\times",
    "÷": r"\div", "±": r"\pm", "⊙": r"\odot", "⊕": r"\oplus", "⊗": r"\otimes", "∘": r"\circ",
    "≈": r"\approx", "≠": r"\neq", "≤": r"\leq", "≥": r"\geq", "∈": r"\in", "∂": r"\partial",
    "∇": r"\nabla", "√": r"\surd", "∞": r"\infty", "‖": r"\|", "∑": r"\Sigma", "∏": r"\Pi",
    "→": r"\rightarrow", "←": r"\leftarrow", "↑": r"\uparrow", "↓": r"\downarrow",
    "↔": r"\leftrightarrow", "…": r"\ldots", "⋯": r"\cdots", "†": r"\dagger", "•": r"\bullet",
    "′": r"{}^{\prime}", "°": r"{}^{\circ}", "ℓ": r"\ell", "⚠": r"\blacktriangle", "¬": r"\neg",
    "∧": r"\wedge", "∨": r"\vee", "■": r"\blacksquare", "□": r"\square", "µ": r"\mu",
    "λ": r"\lambda", "Λ": r"\Lambda", "ε": r"\varepsilon", "ϵ": r"\epsilon", "φ": r"\varphi",
    "ϕ": r"\phi", "ς": r"\varsigma", "ο": "o",
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{c: rf"\mathrm{{{like}}}" for c, like in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)},
}
#: Characters that are set in text mode. Braces stop ligatures, such as -- for a dash.
TEXT = {
    " ": "\\ ", "\N{EN SPACE}": r"\enspace{}", "\N{NO-BREAK SPACE}": "\\ ", "%": r"\%", "#": r"\#",
    "&": r"\&", "_": r"\_", "^": r"\^{}", "~": r"\~{}", '"': "{''}", "'": "{'}", "`": "{`}",
    "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "-": "{-}", "–": "{--}", "—": "{---}",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}",
    "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}",
    **{c: c for c in ".,:;!?()[]/@"},
}
ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d",
    "\u0327": "c",
}
# fmt: on

RAISED = "⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿⁱᵀ"
LOWERED = "₀-₉₊₋₍₎ₐₑₒₓₕ-ₜᵢ-ᵥⱼ"
SCRIPTS = rf"[{RAISED}]+|[{LOWERED}]+(?:,[{LOWERED}]+)*"
#: The middle of a longer name is left out of a formula, since TeX limits the width of a line.
LONGEST_NAME = 60

#: Defines \chainrulefit{width}{content}, which shrinks the content if it is wider than that.
FIT = (
    r"\def\chainrulefit#1#2{{\sbox0{#2}"
    r"\ifdim\wd0>#1\relax\resizebox{#1}{!}{\usebox0}\else\usebox0\fi}}%"
)


def text(plain: str) -> str:
    """LaTeX for text mode that shows `plain` as it is."""
    pieces = re.findall(f"{SCRIPTS}|.[\u0300-\u036f]*", without_marks(plain), re.DOTALL)
    return "".join(map(_text_piece, pieces))


def _text_piece(piece: str) -> str:
    if piece in TEXT or (piece.isascii() and piece.isalnum()):
        return TEXT.get(piece, piece)
    if piece in MATH:
        return f"${{{MATH[piece]}}}$"
    if re.fullmatch(SCRIPTS, piece):
        return f"${{}}{_script(piece)}$"
    letter, *accents = list(unicodedata.normalize("NFD", piece))
    if accents and all(accent in ACCENTS for accent in accents):
        base = _text_piece(letter)
        for accent in accents:
            base = f"\\{ACCENTS[accent]}{{{base}}}"
        return base
    return "".join(f"[U+{ord(c):04X}]" for c in piece if c not in JOINERS)


def _script(run: str) -> str:
    """A run of superscripts or subscripts."""
    plain = unicodedata.normalize("NFKC", run).replace("−", "-").replace("T", r"\top ")
    return f"{'^' if re.match(f'[{RAISED}]', run) else '_'}{{{plain}}}"


def formula(plain: str, names: Iterable[str] = ()) -> str:
    """LaTeX for math mode. These names stay text, whatever signs they hold."""
    word = f"[A-Za-z][A-Za-z0-9_]*(?:[{LOWERED}]+(?:,[{LOWERED}]+)*)?"
    unusual = {name for name in map(without_marks, names) if name and not re.fullmatch(word, name)}
    patterns = [*map(re.escape, sorted(unusual, key=len, reverse=True))]
    patterns += [r"\d+(?:\.\d+)?(?:e−?\d+)?", r"\+=", " (?:if|else|at|of) ", word, SCRIPTS, "."]
    return _math(re.findall("|".join(patterns), without_marks(plain), re.DOTALL), unusual)


def _math(tokens: Sequence[str], names: set[str]) -> str:
    pieces: list[str] = []
    position = 0
    while position < len(tokens):
        token, position = tokens[position], position + 1
        if token in names:
            piece = _name(token)
        elif token in ("^", "√"):
            end = _end_of_operand(tokens, position)
            operand, position = tokens[position:end], end
            bracketed = operand[:1] == ["("] and operand[-1:] == [")"]
            inner = _math(operand[1:-1] if bracketed else operand, names)
            piece = f"^{{{inner}}}" if token == "^" else rf"\sqrt{{{inner}}}"
        else:
            piece = _math_piece(token)
        if piece.startswith(("^", "_")):
            base = pieces.pop() if pieces else ""
            # TeX refuses two superscripts, or two subscripts, on one base.
            piece = (base if base and piece[0] not in base else f"{{{base}}}") + piece
        pieces += [piece] * bool(piece)
    return " ".join(pieces)


def _end_of_operand(tokens: Sequence[str], start: int) -> int:
    """Where x, (a + b), |x| or exp(x)[0] ends."""
    if tokens[start : start + 1] == ["|"] and "|" in tokens[start + 1 :]:
        return tokens.index("|", start + 1) + 1
    depth = 0
    for position in range(start, len(tokens)):
        depth += (tokens[position] in ("(", "[")) - (tokens[position] in (")", "]"))
        if depth <= 0 and tokens[position + 1 : position + 2] not in (["("], ["["]):
            return position + 1
    return len(tokens)


def _math_piece(token: str) -> str:
    if number := re.fullmatch(r"([0-9.]+)e(−?[0-9]+)", token):
        return rf"{number[1]} \times 10^{{{number[2].replace('−', '-')}}}"
    if re.fullmatch(r"[0-9.]+|[()\[\],/:]", token):
        return token
    if re.fullmatch(SCRIPTS, token):
        return _script(token)
    special = {" ": "", "+=": r"\mathrel{+}=", "inf": r"\infty"}
    return special[token] if token in special else MATH.get(token) or _name(token)


def _name(name: str) -> str:
    """One letter is a variable, with its subscript if it has one. Anything else is text."""
    letter, rest = name[0], name[1:]
    is_letter = letter.isalpha() and (letter.isascii() or letter in MATH)
    if is_letter and re.fullmatch(f"(?:[{LOWERED}][{LOWERED},]*)?", rest):
        return MATH.get(letter, letter) + (_script(rest) if rest else "")
    if is_letter and re.fullmatch("[0-9]{1,9}", rest):
        return MATH.get(letter, letter) + f" {rest}"
    short = name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 7]}…{name[-6:]}"
    return rf"\text{{{text(short)}}}"


def as_file(lines: Iterable[str]) -> bytes:
    """The bytes of a .tex file, with a warning if some characters had to be written as numbers."""
    source = "".join(f"{line}\n" for line in lines)
    if missing := re.search(r"\[U\+([0-9A-F]+)\]", source):
        warnings.warn(
            f"pdflatex cannot set {chr(int(missing[1], 16))!r}, so it is written as {missing[0]}; "
            "use Latin or Greek labels, or save a drawing as .pdf for \\includegraphics",
            stacklevel=2,
        )
    return source.encode("ascii")
