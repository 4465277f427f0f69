"""Shows the API reference what only exists at run time: ops, constructors and default values."""

import inspect
import re
from importlib import import_module

import griffe

import chainrule

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.M)


class RunTime(griffe.Extension):
    def on_package(self, *, pkg, **_):
        modules = [pkg, *(pkg[name] for name in chainrule._PACKAGES)]
        for module in modules:
            for name in module.exports:
                member = module[name].final_target if module[name].is_alias else module[name]
                found = getattr(import_module(module.path), name)
                if inspect.ismodule(found):
                    modules.append(member)
                    continue
                if member.is_module:  # A function named like its file, such as gradcheck.
                    member = member[name]
                    module.set_member(name, griffe.Alias(name, member))
                complete(member, found)
        # The operators and methods that only call a function, which has an entry of its own.
        for holder in pkg["autograd.api.operators"].classes.values():
            for name, member in {} if holder.is_alias else holder.attributes.items():
                if name in holder.members and "property" not in member.labels:
                    holder.del_member(name)

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)
        if obj.is_attribute:
            obj.value = obj.annotation = None


def complete(member, found):
    """Give `member` the signature of `found`, which is the same thing at run time."""
    if member.is_class:
        member.set_member("__init__", function("__init__", found, None))
        for name, method in member.all_members.items():
            if method.is_function and not name.startswith("_") and callable(getattr(found, name)):
                complete(method.final_target if method.is_alias else method, getattr(found, name))
    elif member.is_function:
        member.parameters = parameters(found)
    elif callable(found):
        member.parent.set_member(member.name, function(member.name, found, found.__doc__))


def function(name, found, text):
    docstring = griffe.Docstring(text, parser="google") if text else None
    return griffe.Function(name, parameters=parameters(found), docstring=docstring)


def parameters(found):
    try:
        listed = inspect.signature(found).parameters.values()
    except ValueError:  # An exception that keeps Python's own constructor.
        return griffe.Parameters(griffe.Parameter("args", kind=griffe.ParameterKind.var_positional))
    return griffe.Parameters(
        *(
            griffe.Parameter(
                each.name,
                kind=griffe.ParameterKind[each.kind.name.lower()],
                default=None if each.default is each.empty else as_text(each.default),
            )
            for each in listed
        )
    )


def as_text(default):
    text = getattr(default, "__name__", None) or repr(default)
    return "..." if text.startswith("<") else text
