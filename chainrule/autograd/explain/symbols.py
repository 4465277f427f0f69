"""Formulas, made by handing the op table's own rules a `Symbol` in place of a number.

Nothing here knows a derivative. It only knows how to write each op down; an op that is not
listed in `NOTATION` is written as a function call.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._support.notation import SUPERSCRIPTS, escaped, isolated, number, shape_text, subscript
from ..api.operators import ArrayArithmetic
from ..array_names import name_of_array
from ..ops import TABLE, Op, arrays, elementwise
from ..ops.operands import Data, Options, Shape, dtype_of, shape_of

# The precedence of a piece of text, which decides where brackets go.
LOOSE, SUM, SIGNED, PRODUCT, POWER, ATOM = range(6)
Text = tuple[str, int]

#: Longer sums and argument lists are cut short with an ellipsis.
MAX_TERMS = 3


class Symbol(ArrayArithmetic):
    """A formula, with its value carried along so that rules can ask for its shape."""

    __slots__ = ("counts_ties", "precedence", "text", "value")
    _priority = 3

    def __init__(self, text: str, value: Data, precedence: int = ATOM) -> None:
        self.text, self.value, self.precedence = text, value, precedence
        #: Whether it is a test for equality, such as [a = b], or a multiple or a sum of one.
        self.counts_ties = False

    @classmethod
    def named(cls, name: str, value: Data) -> "Symbol":
        """A label such as "x1*w1" needs brackets inside any formula; "w['a b'][-1]" does not."""
        outside = re.sub(r"\[[^][]*\]|\([^()]*\)", "", name)
        if re.search(r"[-−+*/·×^@=<> ]|^[0-9]+[^\W\d]", outside):  # The last is for "2x".
            return cls(name, value, LOOSE)
        return cls(name, value, POWER if re.search("[⁰¹²³⁴-⁹]$", name) else ATOM)

    @property
    def shape(self) -> Shape:
        return shape_of(self.value)

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of([self.value])

    def _apply(self, op: Op, operands: Sequence[Any], options: Options) -> "Symbol":
        value = op(*(x.value if isinstance(x, Symbol) else x for x in operands), **options)
        first, last = operands[0], operands[-1]
        ties = isinstance(last, Symbol) and last.counts_ties
        # Where there is no tie, a rule's term for ties adds 0 or divides by 1, and is left out.
        neutral = 0 if op is elementwise.add else 1 if op is elementwise.divide else None
        no_tie = ties and neutral is not None and np.all(last.value == neutral)
        if no_tie or (op is elementwise.subtract and _is_constant(last, 0.0)):
            text, precedence = _written(first)
        else:
            text, precedence = write(op, operands, options)
        result = Symbol(text, value, precedence)
        scaled = op is arrays.total or (op is elementwise.multiply and type(first) is float)
        result.counts_ties = op is elementwise.equal or (ties and scaled)
        return result

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on its inputs")


def write(op: Op, operands: Sequence[Any], options: Options) -> Text:
    """`op` applied to symbols and constants, as text."""
    if op.name in NOTATION and op.table is TABLE:
        return NOTATION[op.name](*operands, **options)
    return _call(op.name)(*operands, **options)


def text_of(x: Any, precedence: int = LOOSE) -> str:
    """`x` as text, in brackets if its own precedence is lower than `precedence`."""
    text, own = _written(x)
    return text if own >= precedence else f"({text})"


def _written(x: Any) -> Text:
    if isinstance(x, Symbol):
        return x.text, x.precedence
    if shape_of(x):
        return f"[{shape_text(x.shape)} constant]", ATOM
    text = constant_text(x)
    return text, number_precedence(text)


def constant_text(constant: Data) -> str:
    """A constant as it was typed, if that is short. Otherwise rounded, but never 1 for 1.00001."""
    exact, short = number(constant, 12), number(constant)
    looks_exact = short == number(constant, 2)
    return exact if looks_exact or exact == number(constant, 7) else short


def number_precedence(text: str) -> int:
    """−2 and 1e5 need brackets under a power."""
    return SIGNED if "−" in text or "e" in text else ATOM


def _is_constant(x: Any, constant: float) -> bool:
    return type(x) is float and x == constant


def _shortened(texts: Sequence[str]) -> Sequence[str]:
    return texts if len(texts) <= MAX_TERMS else [texts[0], "…", texts[-1]]


def _call(name: str) -> Callable[..., Text]:
    def call(*operands: Any, **options: Any) -> Text:
        arguments = list(_shortened([text_of(x) for x in operands]))
        axis = options.get("axis")
        if isinstance(axis, tuple) and len(axis) == 1:
            axis = axis[0]
        if axis is not None and max(len(shape_of(x)) for x in operands) > 1:
            arguments.append(f"axis={axis}".replace("-", "−"))
        if "shape" in options:
            shape = options["shape"]  # Its −1 is worked out, as 32×−1 would read badly.
            rest = math.prod(shape_of(operands[0])) // (abs(math.prod(shape)) or 1)
            arguments.append(shape_text(tuple(rest if size < 0 else size for size in shape)))
        return f"{name}({', '.join(arguments)})", ATOM

    return call


def _plus(left: str, right: Any) -> str:
    text = text_of(right, SUM)
    return f"{left} − {text[1:]}" if text.startswith("−") else f"{left} + {text}"


def _negative(x: Any) -> Text:
    return f"−{text_of(x, PRODUCT)}", SIGNED


def _multiply(a: Any, b: Any) -> Text:
    if type(b) is float:
        a, b = b, a
    if _is_constant(a, 1.0):
        return _written(b)
    if _is_constant(a, -1.0):
        return _negative(b)
    if a is b:
        return _power(a, 2.0)
    left, right = text_of(a, SIGNED), text_of(b, PRODUCT)
    if shape_of(a) and shape_of(b):
        # Brackets keep the elementwise product apart from any matrix product beside it.
        return f"{text_of(a, POWER)} ⊙ {text_of(b, POWER)}", PRODUCT
    if right.startswith("1/"):
        sign, right = "", right[1:]
    else:
        one_letter = re.fullmatch(r"[a-df-zA-Z][₀-₉⁰¹²³⁴-⁹⁻]*", right)
        sign = "" if type(a) is float and left[-1].isdigit() and one_letter else "·"
    left = f"({left})" if "/" in left and _written(a)[1] in (SIGNED, PRODUCT) else left
    return left + sign + right, SIGNED if left.startswith("−") else PRODUCT


def _divide(a: Any, b: Any) -> Text:
    text = f"{text_of(a, SIGNED)}/{text_of(b, POWER)}"
    return text, SIGNED if text.startswith("−") else PRODUCT


def _power(base: Any, exponent: Any) -> Text:
    if _is_constant(exponent, 1.0):
        return _written(base)
    if type(exponent) is float and exponent.is_integer() and abs(exponent) < 1000:
        return text_of(base, ATOM) + str(int(exponent)).translate(SUPERSCRIPTS), POWER
    return f"{text_of(base, ATOM)}^{text_of(exponent, ATOM)}", POWER


def _weighted_sum(*operands: Any) -> Text:
    count = len(operands) // 2
    products = map(_multiply, operands[:count], operands[count:-1])
    terms = list(_shortened([text for text, _ in products]))
    if not terms or not _is_constant(operands[-1], 0.0):
        terms.append(text_of(operands[-1], SUM))
    text = terms[0]
    for term in terms[1:]:
        text = _plus(text, Symbol(term, None))
    return text, SUM


def _compare(sign: str) -> Callable[[Any, Any], Text]:
    return lambda a, b: (f"[{text_of(a)} {sign} {text_of(b)}]", ATOM)


def _where(condition: Any, a: Any, b: Any) -> Text:
    test = re.sub(r"^\[((?:[^][]|\[[^][]*\])*)\]$", r"\1", text_of(condition))  # [x > 0] is x > 0.
    return f"{text_of(a, SUM)} if {test} else {text_of(b)}", LOOSE


def _transpose(x: Any, axes: tuple[int, ...]) -> Text:
    if len(axes) > 1 and axes == (*range(len(axes) - 2), len(axes) - 1, len(axes) - 2):
        return f"{text_of(x, ATOM)}ᵀ", POWER
    return f"transpose({text_of(x)}, {axes})", ATOM


def _key_text(key: Sequence[Any]) -> str:
    several = sum(isinstance(part, np.ndarray) for part in key) > 1

    def part_text(position: int, part: Any) -> str:
        if isinstance(part, slice):
            ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
            return ":".join(ends).removesuffix(":")
        if isinstance(part, np.ndarray):
            if watched := name_of_array(part):
                return isolated(escaped(watched.variable))
            small = part.size <= 6
            if not small and np.array_equal(part, np.arange(part.size)):
                return f"arange({part.size})"
            name = "indices" + subscript(position) * several
            return "mask" if part.dtype == bool else str(part.tolist()) if small else name
        return "…" if part is ... else str(part)

    return ", ".join(map(part_text, range(1, len(key) + 1), key)).replace("-", "−")


def _scatter(*pieces: Any, keys: Sequence[Any], shape: Shape) -> Text:
    places = [f"{text_of(x)} at [{_key_text(key)}]" for x, key in zip(pieces, keys, strict=True)]
    return f"scatter({', '.join(_shortened(places))})", ATOM


def _einsum(*operands: Any, terms: Sequence[str], result: str) -> Text:
    return f"einsum({','.join(terms)}→{result}, {', '.join(map(text_of, operands))})", ATOM


def _matmul(a: Any, b: Any) -> Text:
    left = text_of(a, POWER if " ⊙ " in text_of(a) else PRODUCT)
    return f"{left}·{text_of(b, POWER)}", PRODUCT


def _affine(product: Text, bias: Any) -> Text:
    absent = shape_of(bias) == () and not isinstance(bias, Symbol) and bias == 0
    return product if absent else (_plus(product[0], bias), SUM)


def _linear(x: Any, weight: Any, bias: Any) -> Text:
    if len(shape_of(x)) == 1:
        return _affine(_matmul(weight, x), bias)
    return _affine((f"{text_of(x, PRODUCT)}·{text_of(weight, ATOM)}ᵀ", PRODUCT), bias)


def _list(*items: Any, **_: Any) -> Text:
    return f"[{', '.join(_shortened([text_of(x) for x in items]))}]", ATOM


def _example_cross_entropy(*operands: Any) -> Text:
    half = len(operands) // 2
    return f"cross_entropy({_list(*operands[:half])[0]}, {_list(*operands[half:])[0]})", ATOM


def _roll(x: Any, shift: tuple[int, ...], axis: Any) -> Text:
    return _call("roll")(x, Symbol(", ".join(map(str, shift)).replace("-", "−"), None), axis=axis)


def _triangle(name: str) -> Callable[..., Text]:
    return lambda x, k: _call(name)(x, *[float(k)] * bool(k))


NOTATION: dict[str, Callable[..., Text]] = {
    "identity": _written,
    "negative": _negative,
    "add": lambda a, b: (_plus(text_of(a, SUM), b), SUM),
    "subtract": lambda a, b: (f"{text_of(a, SUM)} − {text_of(b, PRODUCT)}", SUM),
    "multiply": _multiply,
    "masked_product": _multiply,
    "divide": _divide,
    "power": _power,
    "weighted_sum": _weighted_sum,
    "sqrt": lambda x: (f"√{text_of(x, ATOM)}", POWER),
    "abs": lambda x: (f"|{text_of(x)}|", ATOM),
    "sigmoid": _call("σ"),
    "normal_cdf": _call("Φ"),
    "normal_pdf": _call("φ"),
    "sech_squared": _call("sech²"),
    "maximum": _call("max"),
    "minimum": _call("min"),
    "broadcast_to": _call("broadcast"),
    "where": _where,
    "less": _compare("<"),
    "less_equal": _compare("≤"),
    "greater": _compare(">"),
    "greater_equal": _compare("≥"),
    "equal": _compare("="),
    "not_equal": _compare("≠"),
    "matmul": _matmul,
    "outer": lambda a, b: (f"{text_of(a, POWER)}·{text_of(b, ATOM)}ᵀ", PRODUCT),
    "inv": lambda a: (f"{text_of(a, ATOM)}⁻¹", POWER),
    "log_abs_det": lambda a: (f"log|det {text_of(a, ATOM)}|", PRODUCT),
    "exp2": lambda x: _power(2.0, x),
    "roll": _roll,
    "tril": _triangle("tril"),
    "triu": _triangle("triu"),
    "sort": lambda x, order, axis: _call("sort")(x, axis=axis),
    "transpose": _transpose,
    "index": lambda x, key: (f"{text_of(x, ATOM)}[{_key_text(key)}]", ATOM),
    "scatter": _scatter,
    "einsum": _einsum,
    "stack": _list,
    "linear": _linear,
    "conv2d": lambda x, w, b, **_: _affine((f"{text_of(x, POWER)} ∗ {text_of(w, POWER)}", SUM), b),
    "cross_entropy": lambda logits, targets, **_: _call("cross_entropy")(logits, targets),
    "example_cross_entropy": _example_cross_entropy,
}
