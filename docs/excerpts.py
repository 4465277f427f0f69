"""When the site is built, a link to a name in the source becomes that piece of the source.

The link stands alone on its line: `[Value._apply](../chainrule/autograd/value.py)`.
"""

import ast
import re
import textwrap
from pathlib import Path

from markdown import Extension
from markdown.preprocessors import Preprocessor

LINK = re.compile(r"^\[([\w., ]+)\]\((\.\./chainrule/[\w/]+\.py)\)$", re.M)


def excerpt(path, name):
    source = path.read_text(encoding="utf-8")
    node = ast.parse(source)
    for part in name.split("."):
        found = [child for child in node.body if part in names_of(child)]
        if not found:
            raise LookupError(f"the manual shows {name}, which {path.name} no longer has")
        node = found[0]
    return textwrap.dedent("\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno]))


def names_of(node):
    targets = getattr(node, "targets", [getattr(node, "target", None)])
    return [getattr(node, "name", None), *(getattr(target, "id", None) for target in targets)]


def as_code(link):
    path = Path(__file__).parent / link[2]
    code = "\n".join(excerpt(path, name) for name in link[1].split(", "))
    return f"```python\n# {link[2].removeprefix('../')}\n{code}\n```"


class Excerpts(Preprocessor):
    def run(self, lines):
        return LINK.sub(as_code, "\n".join(lines)).split("\n")


class ExcerptsExtension(Extension):
    def extendMarkdown(self, md):
        md.preprocessors.register(Excerpts(md), "excerpts", 100)  # Before code blocks are read.
