"""Shows the API reference what only exists at run time: the docstrings of ops."""

import inspect
import re

import griffe

from chainrule.autograd.ops import Op

HOLDS_OPS = (
    "chainrule.autograd.ops.elementwise.",
    "chainrule.autograd.ops.linalg.",
    "chainrule.autograd.api.operators.",
)


class RunTime(griffe.Extension):
    def on_attribute_instance(self, *, attr, **_):
        if attr.docstring is None and attr.path.startswith(HOLDS_OPS) and attr.value:
            found = griffe.dynamic_import(attr.path)
            if isinstance(found, Op) or inspect.isfunction(found):
                attr.docstring = griffe.Docstring(found.__doc__ or "")
                attr.labels = set()
        attr.value = None

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            example = r"^>>> .*(?:\n.+)*"
            obj.docstring.value = re.sub(
                example, r"```pycon\n\g<0>\n```", obj.docstring.value, flags=re.M
            )
