"""From typed text to a graph. The text is parsed and checked against a list; it is never run."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from ._support.typed_maths import INVISIBLE, NAME, NUMBER, TYPED_NAME, operand_spans, plain
from .autograd.api import functions
from .autograd.ops import elementwise, scientific
from .autograd.value import Value

ONE_INPUT = "exp expm1 log log1p sqrt sin cos tan tanh sigmoid softplus relu gelu step sign"
SCIENTIFIC = (
    "log2 log10 exp2 arcsin arccos arctan sinh cosh arcsinh arccosh arctanh erf "
    "arctan2 hypot logaddexp"
)
#: Each function, with the numbers of inputs that it takes.
FUNCTIONS: dict[str, tuple[Callable[..., Any], tuple[int, ...]]] = {
    **{name: (getattr(elementwise, name), (1,)) for name in ONE_INPUT.split()},
    **{name: (op := getattr(scientific, name), (len(op.rules),)) for name in SCIENTIFIC.split()},
    "abs": (elementwise.absolute, (1,)),
    "leaky_relu": (functions.leaky_relu, (1, 2)),
    "elu": (functions.elu, (1, 2)),
    "maximum": (elementwise.maximum, (2,)),
    "minimum": (elementwise.minimum, (2,)),
    "clip": (functions.clip, (3,)),
    "where": (elementwise.where, (3,)),
}
SYNONYMS = {"ln": "log", "σ": "sigmoid", "sigma": "sigmoid", "max": "maximum", "min": "minimum"}
SYNONYMS |= {f"a{name[3:]}": name for name in FUNCTIONS if name.startswith("arc")}
CONSTANTS = {"e": math.e, "pi": math.pi, "π": math.pi, "inf": math.inf}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: elementwise.add,
    ast.Sub: elementwise.subtract,
    ast.Mult: elementwise.multiply,
    ast.Div: elementwise.divide,
    ast.Pow: elementwise.power,
    ast.USub: elementwise.negative,
    ast.UAdd: lambda x: x,
    ast.Lt: elementwise.less,
    ast.LtE: elementwise.less_equal,
    ast.Gt: elementwise.greater,
    ast.GtE: elementwise.greater_equal,
}
TOKEN = re.compile(rf"{NUMBER}|{NAME}|\S")


@dataclass(frozen=True)
class Expression:
    """One or more steps such as `z = w*x + b; h = tanh(z)`. The last one is the output."""

    steps: list[tuple[str, ast.expr]]
    #: The names that stand for numbers, in order of appearance; `e` and `pi` among them.
    names: list[str]

    @property
    def variables(self) -> list[str]:
        """The names that must be given a value."""
        return [name for name in self.names if name not in CONSTANTS]

    def build(self, values: Mapping[str, float | Value]) -> Value:
        """The graph, with a labelled leaf for each name in `values` that it uses."""
        if missing := [name for name in self.variables if name not in values]:
            split = " (a product needs *)" if set(missing[0]) <= set(values) else ""
            raise ValueError(
                f"no value for {', '.join(missing)}{split}; add one, as in {missing[0]}=2"
            )
        known: dict[str, Any] = dict(CONSTANTS)
        for name in self.names:
            if name in values:
                given = values[name]
                known[name] = given if isinstance(given, Value) else Value(given, name)
        for name, tree in self.steps:
            known[name] = result = _evaluate(tree, known)
            if isinstance(result, Value) and not result.label:
                result.label = name
        if not isinstance(result, Value):
            raise ValueError("the expression has no variable to differentiate by, as x is in x^2")
        return result


def parse(text: str) -> Expression:
    """Read an expression as people type it, or paste it from a slide."""
    steps: list[tuple[str, ast.expr]] = []
    names: dict[str, None] = {}
    between_steps, lines = r";|\n(?=[^\n]*=)", plain(text).strip(" \r\n$")
    for typed in re.split(between_steps, INVISIBLE.sub("", text)):
        _check_products(typed)
    for line in re.split(between_steps, lines):
        if not line.strip():
            continue
        head = re.match(rf"\s*({NAME})\s*(?:\([^()]*\))?\s*:?=(?!=)", line)
        tree = _tree(line[head.end() :] if head else line)
        defined = [name for name, _ in steps]
        used = [_name(part) for part in _in_order(tree) if isinstance(part, ast.Name)]
        names |= dict.fromkeys(name for name in used if name not in defined)
        steps.append((head[1] if head else "", tree))
    if not steps:
        raise ValueError('the expression is empty; try "tanh(w*x + b)"')
    if not all(name for name, _ in steps[:-1]):
        raise ValueError('each step before the last needs a name, as in "z = w*x; tanh(z)"')
    return Expression(steps, list(names))


def parse_values(text: str) -> dict[str, float]:
    """Read "w=-0.5 x = 2, b=1/4" into a dict."""
    leftover, *pairs = re.split(rf"(?<![\w.])({NAME})\s*=", plain(text))
    if leftover.strip(" ,;"):
        raise ValueError(
            f"expected name=value, got {leftover.strip()!r}; an expression with spaces needs quotes"
        )
    values: dict[str, float] = {}
    for name, written in zip(pairs[::2], pairs[1::2], strict=True):
        if name in values:
            raise ValueError(f"{name} is given a value twice")
        values[name] = _number(name, written.strip(" ,;\r\n\t"))
    return values


def _number(name: str, text: str) -> float:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise ValueError(f"{name}={text} could be {readings}; write the one that you mean")
    try:
        return float(_evaluate(_tree(re.sub(r"^([-+]?\d+),(\d+)$", r"\1.\2", text)), CONSTANTS))
    except (ValueError, KeyError):
        raise ValueError(f"the value of {name} must be a number, got {text!r}") from None


def _tree(text: str) -> ast.expr:
    shown = " ".join(text.split())
    text = re.sub(r"\b(?:np|numpy|math|torch|cr)\.", "", shown)
    text = re.sub(r"\|([^|]+)\|", r" abs(\1)", text)
    text = re.sub(rf"√\s*({NUMBER}|(?>{NAME})(?!\s*\())", r"√(\1)", text).replace("√", " sqrt")
    tokens = TOKEN.findall(text)
    _check_tokens(tokens, shown)
    # An underscore before each name lets `lambda` be a variable, and rules out every keyword.
    text = TOKEN.sub(lambda token: _as_python(token[0]), text).strip()
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(
            f"cannot read {shown!r:.80}: a term is missing, or brackets are nested too deeply"
        ) from None


def _as_python(token: str) -> str:
    if re.fullmatch(NUMBER, token):
        return "1e999" if math.isinf(float(token)) else repr(float(token))
    return "**" if token == "^" else f"_{token}" if re.fullmatch(NAME, token) else token


def _check_tokens(tokens: list[str], shown: str) -> None:
    for token in tokens:
        if not re.fullmatch(rf"{NUMBER}|{NAME}|[-+*/^(),.<>=]", token):
            raise ValueError(f"cannot use {token!r} in an expression; the operators are + - * / ^")
    if tokens.count("(") != tokens.count(")"):
        raise ValueError(f"the brackets do not match in {shown!r:.80}")


def _check_products(typed: str) -> None:
    """Refuse two operands with nothing between them, and quote them as they were typed."""
    spans = list(operand_spans(typed))
    starting_at = dict(spans)  # The longest one comes last, and so is kept.
    for start, end in spans:
        after = len(typed) - len(typed[end:].lstrip())
        if after not in starting_at:
            continue
        left, right = typed[start:end], typed[after : starting_at[after]]
        head = re.match(f"({TYPED_NAME})?(.*)", left, re.DOTALL)
        name, rest = head.groups("") if head else ("", "")
        if _function_name(name) not in FUNCTIONS or rest.lstrip().startswith("("):
            raise ValueError(f"no operator between {left} and {right}; write {left}*{right}")
        call = name + (right if right.startswith("(") else f"({right})")
        if not rest:
            raise ValueError(f"{name} needs brackets: write {call}")
        inverse = f"; for its inverse, write arc{call}" * (rest in ("⁻¹", "^-1", "^(-1)"))
        raise ValueError(
            f"in {typed[start : starting_at[after]]}, the power goes last: write {call}{rest}"
            + inverse * (f"arc{name}" in FUNCTIONS)
        )


def _name(part: ast.Name | ast.Attribute) -> str:
    return (part.id if isinstance(part, ast.Name) else part.attr)[1:]


def _function_name(written: str) -> str:
    return SYNONYMS.get(written.lower(), written.lower())


def _operation(part: ast.expr) -> tuple[Callable[..., Any] | None, list[ast.expr]]:
    """The function that a piece of the tree stands for, and its inputs. This is the allow-list."""
    match part:
        case ast.Name() | ast.Constant(value=float()):
            return None, []
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
            return OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)], [operand]
        case ast.Call(ast.Name() as callee, inputs, []):
            return _function(_name(callee), inputs), inputs
        case ast.Call(ast.Attribute(owner) as callee, inputs, []):  # As in (w*x).tanh()
            return _function(_name(callee), [owner, *inputs]), [owner, *inputs]
        case ast.Tuple():
            raise ValueError("a comma can only separate a function's inputs; write 0,5 as 0.5")
    raise ValueError(
        "only numbers, names, + - * / ^, < > and functions such as tanh(x) are allowed"
    )


def _function(written: str, inputs: list[ast.expr]) -> Callable[..., Any]:
    name = _function_name(written)
    if name not in FUNCTIONS:
        if len(written) == 1:
            hint = f"for a product write {written}*(…)"
        else:
            hint = "try " + ", ".join(get_close_matches(name, FUNCTIONS) or FUNCTIONS)
        raise ValueError(f"unknown function {written}; {hint}")
    function, counts = FUNCTIONS[name]
    if len(inputs) not in counts:
        wanted = " or ".join(map(str, counts))
        raise ValueError(f"{written} takes {wanted} input(s), got {len(inputs)}")
    return function


def _in_order(tree: ast.expr) -> Iterator[ast.expr]:
    """Every piece, after its inputs and from left to right, without recursion."""
    order, stack = [], [tree]
    while stack:
        order.append(stack.pop())
        stack += _operation(order[-1])[1]
    return reversed(order)


def _evaluate(tree: ast.expr, known: Mapping[str, Any]) -> Any:
    results: dict[ast.expr, Any] = {}
    for part in _in_order(tree):
        function, inputs = _operation(part)
        operands = [results[source] for source in inputs]
        if function is elementwise.power and operands[0] is CONSTANTS["e"]:
            results[part] = elementwise.exp(operands[1])
        elif function:
            results[part] = function(*operands)
        elif isinstance(part, ast.Name):
            results[part] = known[_name(part)]
        else:
            results[part] = ast.literal_eval(part)
    return results[tree]
