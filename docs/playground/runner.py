"""What the playground does with an expression or a program. It runs in the browser, on Pyodide."""

import ast
import json
import linecache
import re
import sys
import textwrap
import traceback
import warnings
from dataclasses import asdict, dataclass
from importlib.util import find_spec

import chainrule as cr
from chainrule import viz
from chainrule.autograd.node import Node
from chainrule.expressions import parse, parse_values

FILE = "<program>"
LINES_OF_TRACEBACK = 6
#: A graph that is wider than this runs down the screen of a phone.
PHONE_WIDTH = 400
#: Options for `viz.step_through`.
Look = dict[str, object]

warnings.filterwarnings("ignore", "tqdm:disabling monitor")  # A browser's Python has no threads.


@dataclass
class Result:
    html: str = ""  #: The stepper's page.
    note: str = ""  #: A choice that was made for the user.
    values: str = ""  #: The values of an expression, if some were added.
    error: str = ""
    line: int | None = None


def run(request: str) -> str:
    """From the page's request to the `Result`, both as JSON."""
    asked = json.loads(request)
    look = {"style": asked["style"], **({"width": PHONE_WIDTH} if asked["narrow"] else {})}
    if "python" in asked:
        result = run_program(asked["python"], look)
    else:
        result = run_expression(asked["expression"], asked["values"], look)
    return json.dumps(asdict(result))


def run_expression(text: str, values: str, look: Look) -> Result:
    if re.search(r"^\s*(import|from|def) ", text, re.M):
        return Result(error="This looks like a program. Choose Python, above, and paste it there.")
    result = Result()
    try:
        expression, given = parse(text), parse_values(values)
        if not expression.names:
            raise ValueError("Write it with variables, as in x*y, and their numbers under Values.")
        # "wx" may be meant as w*x, so it gets the parser's message and no value.
        missing = [name for name in expression.variables if name not in given]
        if new := [name for name in missing if not set(name) <= set(given)]:
            result.values = " ".join([values.strip(), *(f"{name}=1" for name in new)]).strip()
            result.note = f"{', '.join(new)} had no value, so the playground chose 1."
        out = expression.build(given | dict.fromkeys(new, 1.0))
        result.html = viz.step_through(out, title=" ".join(text.split()), **look).html
    except (ValueError, RuntimeError) as error:
        return Result(error=str(error))
    return result


def run_program(source: str, look: Look) -> Result:
    source = textwrap.dedent(source)  # It may have been copied from inside a function.
    linecache.cache[FILE] = len(source), None, source.splitlines(keepends=True), FILE
    try:
        variables, last = execute(source)
        return show(variables, last, look)
    except BaseException as error:  # Even KeyboardInterrupt: the next run must still work.
        return failure(error)
    finally:
        sys.__stdout__.flush()
        sys.__stderr__.flush()
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__


def execute(source: str) -> tuple[dict[str, object], object]:
    """The program's variables, and the value of its last line, as in a notebook."""
    module = ast.parse(source, FILE)
    ends_in_value = module.body and isinstance(module.body[-1], ast.Expr)
    last = module.body.pop().value if ends_in_value else None
    # A real module, because dataclasses and pickle look a class's module up by name.
    sys.modules["__main__"] = main = type(sys)("__main__")
    variables = vars(main)

    def watched(code: object) -> object:
        # watch names the variables of the code that opens it, so that must be the program.
        variables["__run__"] = lambda: value.append(eval(code, variables))
        value: list[object] = []
        exec("with __import__('chainrule').watch(): __run__()", variables)
        return value[0]

    try:
        watched(compile(module, FILE, "exec"))
        return variables, last and watched(compile(ast.Expression(last), FILE, "eval"))
    except SystemExit as stop:
        if stop.code:
            raise
        return variables, None


def show(variables: dict[str, object], last: object, look: Look) -> Result:
    if isinstance(last, viz.Stepper):
        return Result(last.html)
    if isinstance(last, viz.Drawing):
        return Result(f'<body style="margin:16px;text-align:center">{last._repr_html_()}')
    if isinstance(last, Node | cr.Explanation):
        return Result(viz.step_through(last, **look).html)
    if last is not None:
        print(repr(last))
    computed = {name: v for name, v in variables.items() if isinstance(v, Node) and v.op}
    if not computed:
        return Result(note="No graph to show. End the program with a Value or a Tensor.")
    name = "loss" if "loss" in computed else max(computed, key=lambda name: computed[name]._time)
    note = f"This is {name}. To see another result, put it on the last line."
    return Result(viz.step_through(computed[name], **look).html, note)


def failure(error: BaseException) -> Result:
    """The error, with the lines of the user's program that led to it and none of ours."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == FILE]
    if isinstance(error, RecursionError):
        frames = frames[:-1] or frames  # The last call may not have begun its first line.
    places = [(frame.lineno, frame.line) for frame in frames[-LINES_OF_TRACEBACK:]]
    if isinstance(error, SyntaxError) and error.filename == FILE:
        places = [(error.lineno, linecache.getline(FILE, error.lineno or 0).strip())]
        message = f"{type(error).__name__}: {error.msg}"
    elif package := absent_package(error):
        message = (
            f"This needs {package}, which the playground does not have. It has chainrule, NumPy "
            "and Python's standard library. For the rest, install chainrule on your computer."
        )
    else:
        message = "".join(traceback.format_exception_only(error)).strip()
    lines = [f"Line {number}: {text}" for number, text in dict.fromkeys(places)]
    return Result(error="\n".join([message, *lines]), line=places[-1][0] if places else None)


def absent_package(error: BaseException) -> str | None:
    name = error.name if isinstance(error, ImportError) else None
    package = (name or "").partition(".")[0]
    return package if package == "scipy" or (package and not find_spec(package)) else None
