"""The API pages list names as users write them: `::: cr.grad nn.fit nn.data.*`.

This turns each into an entry for mkdocstrings, with that name as its heading.
"""

import json
import re
from pkgutil import resolve_name

from markdown import Extension
from markdown.preprocessors import Preprocessor

NAMES = re.compile(r"^::: (.+)$", re.M)
#: Their base classes are private, so these show what they inherit.
WITH_INHERITED = {"cr.Value", "cr.Tensor"}


def entries(written):
    package, _, name = written.rpartition(".")
    module = resolve_name("chainrule" if package == "cr" else f"chainrule.{package}")
    for each in module.__all__ if name == "*" else [name]:
        title = f"{package}.{each}"
        options = {"heading": title, "toc_label": title}
        options["inherited_members"] = title in WITH_INHERITED
        yield f"::: {module.__name__}.{each}\n    options: {json.dumps(options)}\n"


def as_entries(line):
    return "\n".join(entry for written in line[1].split() for entry in entries(written))


class ApiPages(Preprocessor):
    def run(self, lines):
        return NAMES.sub(as_entries, "\n".join(lines)).split("\n")


class ApiExtension(Extension):
    def extendMarkdown(self, md):
        md.preprocessors.register(ApiPages(md), "api_pages", 100)
