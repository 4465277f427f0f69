"""Our scripts and style sheets, made small enough for every notebook output to carry a copy.

The scripts are ES modules, which tools can check one by one. A page has no files to import from,
so here each module becomes a function that returns its exports. A module may use only
`import { a, b } from "./path.js"`, and `export` before `const`, `function` or `class`.
"""

import posixpath
import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files

IMPORT = re.compile(r'^import (?:(\{[^}]*\}) from )?"([^"]+)";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:const|function|class) (\w+))", re.MULTILINE)
#: A comment on lines of its own, or the type in a cast.
COMMENT = re.compile(r"^ *(//[^\n]*|/\*.*?\*/)|/\*\* @type .*?\*/ ?", re.MULTILINE | re.DOTALL)


@cache
def asset(path: str) -> str:
    """One of this package's files, without its comments and indentation."""
    text = files(__package__).joinpath(*path.split("/")).read_text(encoding="utf-8")
    return "".join(f"{row.strip()}\n" for row in COMMENT.sub("", text).splitlines() if row.strip())


@cache
def script(*entries: str) -> str:
    """These modules and all that they import, as one script. The entries run in this order."""
    order: dict[str, None] = {}
    for entry in entries:
        imports, waiting = {}, [entry]
        while waiting:
            if (path := waiting.pop()) not in imports:
                imports[path] = [_beside(path, name) for _, name in IMPORT.findall(asset(path))]
                waiting += imports[path]
        order |= dict.fromkeys(TopologicalSorter(imports).static_order())
    numbers = {path: number for number, path in enumerate(order)}
    return "".join(_module(path, numbers) for path in order)


def _beside(importer: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), name))


def _module(path: str, numbers: dict[str, int]) -> str:
    def imported(found: re.Match[str]) -> str:
        names, module = found[1], numbers[_beside(path, found[2])]
        return f"const {names.replace(' as ', ': ')} = module{module};" if names else ""

    text = asset(path)
    exports = ", ".join(name for _, name in EXPORT.findall(text))
    body = EXPORT.sub(r"\1", IMPORT.sub(imported, text))
    return f"const module{numbers[path]} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"
